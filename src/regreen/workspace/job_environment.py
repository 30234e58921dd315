"""CI's environment for a tree: the job's set-up, replayed once and kept as a layer."""

import hashlib
import itertools
import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from regreen.ecosystems.commands import launched, purposes
from regreen.ecosystems.fetching import fetch_of
from regreen.ecosystems.grants import Grant
from regreen.ecosystems.install import Source
from regreen.ecosystems.setup import (
    ASKED_ORIGIN,
    SHIMS,
    SYSTEM_INSTALLERS,
    JobNeeds,
    Provision,
    has_conflict,
    lacking_runtime,
    lacks_network,
    owner_of,
    setups,
)
from regreen.ecosystems.tasks import followed
from regreen.evidence import NOT_RUN, Command
from regreen.repo.trees import Tree
from regreen.shell import Call, inline_script
from regreen.workspace import layers
from regreen.workspace.copies import Copy
from regreen.workspace.job import Job
from regreen.workspace.layers import JobLayer
from regreen.workspace.records import Execution, PreparationFailed
from regreen.workspace.replay import Replay
from regreen.workspace.run import Runner
from regreen.workspace.steps import GET_RUNTIME, NOT_FOUND, Steps, settings_setup

_NO_ORIGIN = (
    "failed here after it asked git for `origin`, which the sandbox cannot reach. "
    "If CI fails in the same way, give `fix` the job's log."
)


class JobLayers:
    """The layers of one job, for every tree that a workspace runs."""

    def __init__(
        self,
        job: Job,
        runner: Runner,
        folder: Path,
        new_copy: Callable[[Tree], AbstractContextManager[Copy]],
        note: Callable[[str], None],
    ) -> None:
        self.job = job
        self._runner = runner
        self._folder = folder
        self._new_copy = new_copy
        self._note = note
        self._numbers = itertools.count()
        self._online: dict[str, list[JobLayer]] = {}  # by key
        self._offline: dict[Path, list[JobLayer]] = {}  # by the online layer's folder
        self._found: dict[tuple[str, str | None], tuple[JobLayer, Provision] | Execution] = {}
        self._failed: dict[str, Execution] = {}
        self._provision = cache(self._provide)

    @cached_property
    def has_setup(self) -> bool:
        """A job that sets nothing up counts on the machine, and so may use this one."""
        scripts = ((inline_script(c.argv) or "", c.directory) for c in self._commands())
        fetches = (
            fetch_of(script, Source(self.job.tree).text, folder) for script, folder in scripts
        )
        steps = (self.job.step(index, ()).command for index in self.job.setup)
        return bool(self.job.tools or self.job.services) or any(steps) or any(fetches)

    def find(self, tree: Tree) -> tuple[JobLayer, Provision]:
        if (key := (tree.id, tree.commit)) not in self._found:
            try:
                self._found[key] = self._for(tree)
            except PreparationFailed as failed:
                self._found[key] = failed.execution
        if isinstance(found := self._found[key], Execution):
            raise PreparationFailed(found)
        return found

    def for_an_agent(self, tree: Tree) -> Grant:
        """It has the user's own network and caches."""
        layer, provision = self.find(tree)
        mounts = (each for each in layer.mounts() if each.kind != "cache")
        programs = (each for each in provision.grant.programs if not each.endswith(SHIMS))
        return Grant(tuple(mounts), programs=tuple(programs))

    def _for(self, tree: Tree) -> tuple[JobLayer, Provision]:
        trusted = _without_proposed_code(tree)
        provision = self._provision(trusted)
        key = self._key(provision)
        if key not in self._online:
            self._online[key] = sorted(layers.saved(key), key=lambda layer: layer.made)
        fitting = [
            layer
            for layer in self._online[key]
            if layer.has_downloads_for(trusted, self.job.definition)
        ]
        base = fitting[-1] if fitting else self._replayed(trusted, provision, key)
        try:
            layer = self._brought_up_to(tree, base, provision)
        except PreparationFailed as failed:
            if not (failed.execution.wants_network and base.outdated_by(trusted)):
                raise
            base = self._replayed(trusted, provision, key)
            layer = self._brought_up_to(tree, base, provision)
        if (base.folder / "ready").exists():
            os.utime(base.folder / "ready")
        self._describe(base, provision)
        return layer, provision

    def _replayed(self, trusted: Tree, provision: Provision, key: str) -> JobLayer:
        """With CI's versions if they can be had, else with today's."""
        if trusted.id in self._failed:
            raise PreparationFailed(self._failed[trusted.id])
        layer = None
        for is_held in (True, False) if provision.held else (False,):
            folder = self._folder / str(next(self._numbers))
            try:
                with self._new_copy(trusted) as copy:
                    layer = Replay(copy, Source(trusted), self.job, provision).online(
                        folder, is_held=is_held
                    )
            except PreparationFailed as failed:
                if is_held and has_conflict(failed.execution.tail()):
                    continue
                execution = failed.execution
                if (
                    self._online[key]
                    and trusted.uncommitted
                    and not lacks_network(execution.tail())
                ):
                    execution = replace(execution, blocked="")  # the changed manifests are at fault
                self._failed[trusted.id] = execution
                raise PreparationFailed(execution) from None
            if not any(has_conflict(fetch.tail()) for fetch in layer.failed_fetches.values()):
                break
        assert layer
        if not layer.failed_fetches:  # else the next run tries them again
            layer = layers.save(layer, key)
        self._online[key].append(layer)
        return layer

    def _brought_up_to(self, tree: Tree, base: JobLayer, provision: Provision) -> JobLayer:
        known = self._offline.setdefault(base.folder, [base])
        if layer := next((each for each in known if not each.outdated_by(tree)), None):
            return layer
        with self._new_copy(tree) as copy:
            replay = Replay(copy, Source(tree), self.job, provision)
            known.append(replay.offline(self._folder / str(next(self._numbers)), base))
        return known[-1]

    def _commands(self) -> Iterator[Command]:
        steps = (self.job.step(index, ()) for index in (*self.job.setup, *self.job.checks))
        return (step.command for step in steps if step.command)

    def _provide(self, tree: Tree) -> Provision:
        source, ci = Source(tree), self.job.ci
        calls = [
            call for c in self._commands() for call in followed(source.text, c.argv, c.directory)
        ]
        words = (word for call in calls for word in (*call.runs[:1], *launched(call.words)[:1]))
        programs = frozenset(word.rpartition("/")[2] for word in words)
        paths_vary = not self._runner.sandbox.mounts
        needs = JobNeeds(
            source, self.job.tools, programs, ci.runtimes, ci.packages, ci.date, paths_vary
        )
        if self.job.lacks_action or programs & set(SYSTEM_INSTALLERS):
            needs = replace(needs, unexplained=_unexplained(calls).difference(dict(needs.tools)))
        provision = Provision(Grant(programs=(f"../home/{SHIMS}",)))
        for each in setups():
            provision |= each.provide(needs)
        return provision

    def _key(self, provision: Provision) -> str:
        runner = self._runner
        # A path in a compiled file can be replaced only by one of the same length.
        where = (runner.checkout, runner.sandbox.mounts or len(str(self._folder.parent)))
        settings = (runner.settings.env, runner.settings.setup, runner.settings.services)
        parts = (self.job.definition, provision, where, settings)
        return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]

    def _describe(self, layer: JobLayer, provision: Provision) -> None:
        how = "the versions that CI had" if self.job.ci.packages else "packages as of CI's date"
        held = f", with {how}" if layer.is_held else ""
        self._note(f"Environment: built from the set-up steps of CI's job {self.job.title}{held}.")
        if provision.held and not layer.is_held:
            self._note("Not all of CI's package versions could be installed, so today's were.")
        said = (note for step in layer.steps for note in step.notes)
        for note in (*(f"{NOT_RUN}{step}." for step in self.job.skipped), *provision.notes, *said):
            self._note(note)


class JobEnvironment:
    """One copy, on its job's layer."""

    def __init__(self, copy: Copy, job_layers: JobLayers) -> None:
        self._copy = copy
        self._job = job_layers.job
        self._layer, provision = job_layers.find(copy.tree)
        self._steps = Steps(copy, self._job, provision)
        self._steps.begin(self._layer, is_held=self._layer.is_held)
        for command in settings_setup(copy):
            if (execution := self._steps.run(command, "setup", None)).exit_code:
                raise PreparationFailed(execution)

    def run(self, command: Command, purpose: str, timeout: float | None) -> Execution:
        index = command.step.index if command.step else None
        bound = self._job.bound(self._copy.tree, command, self._steps.results)
        asked_origin = self._copy.run_dir.tmp / ASKED_ORIGIN
        asked_origin.unlink(missing_ok=True)
        done = self._steps.run(bound, purpose, index, timeout=timeout)
        if done.exit_code and asked_origin.exists():
            return replace(done, blocked=f"{bound.title} {_NO_ORIGIN}")
        fetch = self._layer.failed_fetches.get(-1 if index is None else index)
        outputs = (each.tail() for each in (done, fetch) if each and done.exit_code)
        if said := lacking_runtime(b"\n".join(outputs)):
            return replace(done, blocked=f"{bound.title} failed here: {said}\n{GET_RUNTIME}")
        if done.wants_network and fetch and not fetch.wants_network:
            return fetch  # with the network, it failed for a reason of its own
        if done.exit_code == NOT_FOUND and self._job.skipped and not done.wants_network:
            said = done.tail().decode(errors="replace").strip().rpartition("\n")[2][:200]
            return replace(
                done,
                blocked=f"`{bound.text}` lacks a program ({said}), perhaps because this "
                f"did not run: {'; '.join(self._job.skipped)}. Install it, then try again.",
            )
        return replace(done, is_a_step=True, failed_fetch=fetch)


def _unexplained(calls: list[Call]) -> frozenset[str]:
    """The programs that come from PATH, and that no install names."""
    installs = (launched(call.words) for call in calls if "install" in purposes(call.words))
    named = (word for words in installs if words[0] not in SYSTEM_INSTALLERS for word in words[1:])
    programs = frozenset(program for call in calls for program in call.runs[:1])
    return programs - {re.split(r"[^\w-]", word)[0] for word in named}


def _without_proposed_code(tree: Tree) -> Tree:
    """The commit, with those of the tree's manifests that differ only in their dependencies."""
    if not (tree.commit and tree.uncommitted):
        return tree
    commit = tree.repository.tree(tree.commit)
    before, after = Source(commit), Source(tree)
    taken = {
        path: tree.entries[path]
        for path in commit.changed_paths(tree)
        if (owner := owner_of(path)) and after.read(path) is not None
        if owner.besides_dependencies(path, before.text(path))
        == owner.besides_dependencies(path, after.text(path))
    }
    return commit.with_entries(taken)
