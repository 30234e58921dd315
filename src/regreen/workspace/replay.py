"""Running a job's set-up in one copy: with the network at first, and offline for a patched tree."""

import itertools
import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

from regreen.ecosystems.fetching import fetch_of
from regreen.ecosystems.install import Source, holds_dependencies
from regreen.ecosystems.setup import (
    IN_SETUP,
    LISTING,
    NOTE,
    Provision,
    has_conflict,
    is_unlisted,
    is_unverified,
    lacking_runtime,
    lacks_network,
    setups,
)
from regreen.evidence import Command
from regreen.frozen import frozen
from regreen.shell import inline_script
from regreen.workspace.accesses import Accesses, Tracker
from regreen.workspace.copies import Copy
from regreen.workspace.job import Job, ReplayStep
from regreen.workspace.layers import Done, JobLayer, entries_of, take_files
from regreen.workspace.mounts import move
from regreen.workspace.records import Execution, PreparationFailed
from regreen.workspace.steps import GET_RUNTIME, NOT_FOUND, Steps, purpose_of, settings_setup

_MAX_NOTES = 5
_LAST_LINES = 12
_MAX_RUNNERS = 3  # that start one another


@frozen
class _Task:
    kind: Literal["before", "step", "after", "fetch"]
    index: int = -1  # of the job's step; below zero, of the `setup` setting's commands


class Replay:
    def __init__(self, copy: Copy, source: Source, job: Job, provision: Provision) -> None:
        self._copy = copy
        self._source = source
        self._job = job
        self._provision = provision
        self._tracker = Tracker(copy.run_dir)
        self._steps = Steps(copy, job, provision)
        self._failed_fetches: dict[int, Execution] = {}
        self._numbers = itertools.count()
        # Else git would read every file that is as new as its index, to see if it has changed.
        os.utime(copy.path / ".git/index", (time.time() + 1,) * 2)

    def online(self, folder: Path, *, is_held: bool) -> JobLayer:
        """Only for a tree that holds no proposed code."""
        for name, text in self._provision.files.items():
            file = self._copy.run_dir.home / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
            file.chmod(0o755)
        self._steps.begin(None, is_held=is_held)
        self._tracker.changes()
        return self._layer([self._run(task, online=True) for task in self._tasks()], folder)

    def offline(self, folder: Path, earlier: JobLayer) -> JobLayer:
        """From what set-up left on another tree, with the steps that this one outdates."""
        outdated = earlier.outdated_by(self._copy.tree)
        redone = frozenset().union(*(earlier.steps[at].accesses.written for at in outdated))
        edits = tuple(path for path in earlier.edits if path not in redone)
        self._steps.begin(replace(earlier, edits=edits), is_held=earlier.is_held)
        self._steps.results, self._failed_fetches = [], earlier.failed_fetches
        done = []
        for at, (task, before) in enumerate(zip(self._tasks(), earlier.steps, strict=True)):
            again = self._again(task, before, outdated[at]) if at in outdated else None
            if again is None and before.result:
                self._steps.results.append(before.result)
            done.append(again or before)
        return replace(self._layer(done, folder), first=earlier)

    def _tasks(self) -> Iterator[_Task]:
        yield _Task("before")
        for index in self._job.setup:
            yield from (_Task("fetch", index), _Task("step", index))
        yield _Task("after")
        own = range(-len(settings_setup(self._copy)), 0)
        yield from (_Task("fetch", index) for index in (*own, *self._job.checks))

    def _again(self, task: _Task, before: Done, is_touched: bool) -> Done | None:
        """None if the step downloads something, and what it left before still holds."""
        aside = self._set_aside([*before.accesses.made, *before.copies])
        self._tracker.changes()
        known = len(self._steps.results)
        try:
            done = self._run(task, online=False)
        except PreparationFailed as failed:
            if is_touched or not failed.execution.wants_network:
                raise
            self._set_aside(self._tracker.changes().made)
            for place, kept in aside.items():
                if not os.path.lexists(place) and place.parent.resolve() == place.parent:
                    move(kept, place)
            del self._steps.results[known:]
            return None
        now, then = done.accesses, before.accesses
        accesses = Accesses(now.read | then.read, now.written | then.written, now.made)
        return replace(done, accesses=accesses)

    def _run(self, task: _Task, *, online: bool) -> Done:
        step = self._step_of(task)
        if step is None or step.command is None:
            return Done()
        copies = self._installed_copies()
        if online and task.kind == "fetch":
            execution = self._download(step, step.command, task, _MAX_RUNNERS)
        else:
            execution = self._execute(step, step.command, task, online)
        if execution.exit_code and not step.tolerated:
            raise PreparationFailed(_explained(execution, step.name, self._job.title, online))
        if execution.exit_code and online and task.kind == "fetch":
            is_the_trees = _shows_a_fault(execution.tail(), step)
            self._failed_fetches[task.index] = replace(execution, wants_network=not is_the_trees)
        accesses = self._tracker.changes()
        notes = re.findall(rf"(?m)^{NOTE}(.{{1,300}})", execution.tail().decode(errors="replace"))
        done = Done(accesses, notes=tuple(notes[:_MAX_NOTES]))
        if task.kind != "step" and not step.only_installs:
            self._set_aside(accesses.made)  # the check makes these from the patched source
            self._tracker.changes()
            return done
        return replace(
            done,
            again="if_touched" if step.only_installs else "after_another",
            copies=tuple(p for p, at in self._installed_copies().items() if copies.get(p) != at),
            result=self._steps.results[-1] if task.kind == "step" else None,
        )

    def _download(self, step: ReplayStep, command: Command, task: _Task, depth: int) -> Execution:
        """A task runner lists the commands that it left out, and each may download in its turn."""
        listing = self._copy.reports / f"listing-{next(self._numbers)}"
        listed = replace(command, env=command.env | {LISTING: str(listing)})
        runs = [self._execute(step, listed, task, online=True)]
        for each in self._listed(listing, command) if depth else ():
            if fetch := fetch_of(each.text, self._source.text, each.directory):
                inner = replace(each, argv=("bash", "-c", fetch.script), script=fetch.script)
                runs.append(self._download(step, inner, task, depth - 1))
        return next((each for each in runs if each.exit_code), runs[0])

    def _listed(self, listing: Path, runner: Command) -> Iterator[Command]:
        yield replace(runner, script=self._steps.text(listing.with_suffix(".sh")) or ":")
        for line in dict.fromkeys(self._steps.text(listing).split("\n")[:-1]):
            argv, place, env = json.loads(line)
            yield Command(tuple(argv), os.path.relpath(place, self._copy.checkout), env)

    def _execute(self, step: ReplayStep, command: Command, task: _Task, online: bool) -> Execution:
        command = replace(command, env=command.env | {IN_SETUP: str(self._copy.checkout)})
        purpose = purpose_of(step)
        index = task.index if task.kind == "step" else None
        online = online and not step.checks
        if online and self._job.services and task.kind == "step" and not step.only_installs:
            # With the network, `localhost` is this machine, where the user's own database may be.
            tried = self._steps.run(command, purpose, index)
            if not tried.wants_network:
                return tried
            self._steps.results.pop()
        return self._steps.run(command, purpose, index, online=online)

    def _step_of(self, task: _Task) -> ReplayStep | None:
        if task.kind in ("before", "after"):
            script = getattr(self._provision, task.kind)
            command = Command(("sh", "-ec", script), script=script) if script else None
            name = "the job's tools" if task.kind == "before" else "downloads for offline use"
            return ReplayStep(name, command, tolerated=task.kind == "after")
        if task.index < 0:
            step = ReplayStep("the setup setting", settings_setup(self._copy)[task.index])
        else:
            step = self._job.step(task.index, self._steps.results)
        if task.kind == "step":
            return step
        if step.command is None or (task.index in self._job.setup and not step.checks):
            return None
        script = inline_script(step.command.argv)
        fetch = fetch_of(script or "", self._source.text, step.command.directory)
        if fetch is None:
            return None
        argv = (*step.command.argv[:-1], fetch.script)
        command = replace(step.command, argv=argv, script=fetch.script)
        return ReplayStep(f"downloads for {step.name}", command, True, only_installs=fetch.installs)

    def _installed_copies(self) -> dict[str, int]:
        """With the time at which each was written."""
        run_dir = self._copy.run_dir
        packages = [run_dir.locate(name, run_dir.tree) for name in self._tracker.packages]
        found = (
            Path(os.path.normpath(path))
            for each in setups()
            for path in each.installed_copies(self._source, run_dir.home, packages)
        )
        inside = (p for p in found if p.is_relative_to(run_dir.folder) and os.path.lexists(p))
        return {f"../{p.relative_to(run_dir.folder)}": p.lstat().st_ctime_ns for p in inside}

    def _set_aside(self, targets: Iterable[str]) -> dict[Path, Path]:
        """Take a step's products away, so that none outlives its source. Packages stay."""
        run_dir, aside = self._copy.run_dir, {}
        places = [run_dir.locate(target, run_dir.tree) for target in sorted(targets)]
        packages = [place for place in places if holds_dependencies(place)]
        kept = {parent for place in packages for parent in (place, *place.parents)}
        for place in places:
            if (
                place not in kept
                and os.path.lexists(place)
                and place.parent.resolve() == place.parent
            ):
                aside[place] = run_dir.folder / "aside" / str(next(self._numbers))
                move(place, aside[place])
        return aside

    def _layer(self, done: list[Done], folder: Path) -> JobLayer:
        copy = self._copy
        products, edits = take_files(copy.run_dir, self._tracker, done, folder)
        if copy.service_data:
            move(copy.service_data, folder / "services")
        return JobLayer(
            folder,
            entries_of(copy.tree),
            copy.root,
            copy.home,
            tuple(done),
            products,
            edits,
            self._steps.is_held,
            time.time(),
            self._failed_fetches,
        )


def _shows_a_fault(said: bytes, fetch: ReplayStep) -> bool:
    """A download that was cut out of a check may fail just because the rest is left out."""
    is_as_in_ci = fetch.only_installs or has_conflict(said)
    is_the_machines = lacks_network(said) or is_unverified(said)
    return is_unlisted(said) or (is_as_in_ci and not is_the_machines)


def _explained(execution: Execution, step: str, job: str, online: bool) -> Execution:
    """Offline, a step that fails does so because of the tree, unless it wants to download."""
    if not (online or execution.wants_network):
        return execution
    lines = execution.tail().decode(errors="replace").strip().splitlines()[-_LAST_LINES:]
    shown = "".join(f"    {line[:300]}\n" for line in lines)
    if not online:
        advice = "It has to run again for the changed files, and proposed code gets no network."
    elif lacking_runtime(execution.tail()):
        advice = GET_RUNTIME
    elif is_unlisted(execution.tail()):
        advice = "The registry lacks a package or version that it asks for: see if a mirror lags."
    elif is_unverified(execution.tail()):
        advice = (
            "The registry did not give the signature or date by which a package is verified. "
            "Mirrors often leave those out: use one that has them."
        )
    elif lacks_network(execution.tail()):
        advice = "It could not reach a server. Check the network, then try again."
    elif re.search(r"\bE?40[13]\b", shown):
        advice = "Set-up runs without your logins, so it cannot use a private registry."
    elif execution.exit_code == NOT_FOUND:
        advice = "It needs a program that this machine lacks. Install that, then try again."
    else:
        advice = "Run the step in a fresh clone to see what this machine lacks."
    return replace(
        execution,
        blocked=f"The set-up of the job {job} failed here, at the step `{step}` "
        f"(exit {execution.exit_code}), so none of its checks ran.\n{shown}{advice} "
        "To use your own environment instead, give the command after `--`.",
    )
