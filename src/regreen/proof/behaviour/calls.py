"""Running the tests concerned on the green, red and patched source, and comparing the calls."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, partial

from regreen.ecosystems.calls import calls_in
from regreen.ecosystems.roles import is_source, is_test_path
from regreen.ecosystems.runner import Case, Hook, Place
from regreen.frozen import frozen
from regreen.proof.behaviour.edits import Edits, Part
from regreen.proof.behaviour.functions import Versions
from regreen.proof.behaviour.messages import finding
from regreen.proof.behaviour.observed import Observed, observed
from regreen.proof.behaviour.witnesses import Search
from regreen.proof.narrowing import narrowings, sample, stand_ins
from regreen.proof.runs import QUICK_SECONDS, Trial, Trials
from regreen.proof.verdict import Findings, Reproduction
from regreen.repo.patch import Patch
from regreen.repo.trees import Tree
from regreen.settings import Settings
from regreen.source.graph import related_tests
from regreen.source.intent import Commit, commits_since

_MOST_TESTS = 12  # of those that failed, and of those that did not
_SHARE_OF_TESTS = 0.02  # of a slow suite's, beside the failing ones
_SHARE_OF_TIME = 0.05  # of max_seconds, for one run
_IMPORT = re.compile(rb".*\b(import|require)\b")


@frozen
class CallCheck:
    """For one patch."""

    red: Tree
    patched: Tree
    green: str | None
    before: Reproduction
    settings: Settings

    def ahead(self, trials: Trials) -> list[Callable[[], object]]:
        """The runs that `judge` starts with, for making while the whole command runs."""
        runs = self._runs(trials, None)
        return [*runs.first()] if runs else []

    def judge(self, trials: Trials, full: Trial) -> Findings:
        """`full` is the whole command's run with the patch, which was green."""
        if (runs := self._runs(trials, full)) is None:
            return Findings()
        if not (runs.tests or full.seconds < runs.timeout):
            return _not_compared("the command is slow, and its runner cannot choose tests")
        on_patched, on_green = runs.both()
        if on_patched is None and runs.varies:  # the extra calls may have upset a test
            runs = replace(runs, varies=False)
            on_patched, on_green = runs.both()
        if on_patched is None:
            return _not_compared("regreen could not record the calls that these tests make")
        edits = Edits(runs.versions)
        later = (cache(runs.red), cache(partial(runs.without_fault, edits)))
        said = "\n".join(commit.message for commit in self.commits)
        found = Search(edits, on_patched, on_green or Observed(), *later, self.is_refactor, said)
        if next(found.witnesses(), None):  # a call that ends otherwise a second time is dropped
            found = found.with_more(*replace(runs, turn=2).both())
            if witness := next(found.witnesses(), None):
                return Findings((finding(witness, runs.versions, trials.cache.redactor.redact),))
        if on_green is None:
            why = "no earlier commit is known to pass the failing tests"
            return Findings(notes=(f"Calls were not compared with a green commit: {why}.",))
        if not (real := sum(key.inputs == key.seed for key in found.shared)):
            return _not_compared("the last green commit makes no steady call that the patch does")
        counts = f"{real} recorded and {len(found.shared) - real} varied"
        return Findings(notes=(f"Calls compared with the last green commit: {counts}.",))

    @cached_property
    def _then(self) -> Tree:
        repository = self.red.repository
        return (
            repository.tree(self.green)
            if self.green and repository.resolve(self.green)
            else self.red
        )

    @cached_property
    def versions(self) -> Versions:
        sources = (_with_source_of(tree, self.patched) for tree in (self._then, self.red))
        return Versions(next(sources), next(sources), self.patched)

    @cached_property
    def commits(self) -> list[Commit]:
        paths = self.versions.commit_paths
        return list(commits_since(self.green, self.red, paths)) if self.green else []

    @property
    def is_refactor(self) -> bool:
        return bool(self.commits) and all(commit.keeps_behaviour for commit in self.commits)

    @property
    def is_confined(self) -> bool:
        """Otherwise an input that no test gave could make a function delete or send something."""
        return not (self.settings.no_sandbox or self.settings.network or self.settings.host_ports)

    def _runs(self, trials: Trials, full: Trial | None) -> "_Runs | None":
        versions, settings = self.versions, self.settings
        if not versions.patch_paths or versions.green.id == self.patched.id or not versions.watched:
            return None
        failing = sample(self.before.failing)[:_MOST_TESTS]
        failing = stand_ins(failing, full.report) if full else failing
        tests = [*failing, *self._more_tests(failing, full)] if narrowings(failing) else []
        timeout = settings.max_seconds * _SHARE_OF_TIME
        return _Runs(trials, versions, self._then, failing, tests, timeout, self.is_confined)

    def _more_tests(self, failing: list[Case], full: Trial | None) -> list[Case]:
        """A few that pass, for the inputs that they bring."""
        suite = full if full and full.seconds < QUICK_SECONDS else self.before
        ids, versions = {case.id for case in failing}, self.versions
        passed = [case for case in suite.report.having("passed") if case.id not in ids]
        is_quick = suite.seconds < QUICK_SECONDS
        count = _MOST_TESTS if is_quick else min(_MOST_TESTS, int(len(passed) * _SHARE_OF_TESTS))
        if not (count and passed):
            return []
        files = [
            *(case.file for case in failing),
            *related_tests(self.patched, versions.patch_paths),
            None,  # node:test names no file for a test that passed
        ]
        words = {each.called_as.strip("_").lower() for each in versions.own.values()}
        return sorted(
            (case for case in passed if case.file in files),
            key=lambda c: (not any(word in c.id.lower() for word in words), files.index(c.file)),
        )[:count]


def _with_source_of(other: Tree, patched: Tree) -> Tree:
    """Today's tests, settings and dependencies around another version of the source."""
    changed = other.changed_paths(patched)
    paths = [path for path in changed if is_source(patched, path) and is_source(other, path)]
    if paths == changed:
        return other
    return patched.with_entries({path: other.entries.get(path) for path in paths})


def _not_compared(why: str) -> Findings:
    return Findings(notes=(f"Behaviour was not compared: {why}.",))


@frozen
class _Runs:
    trials: Trials
    versions: Versions
    then: Tree  # the last green commit, with its own tests
    failing: list[Case]
    tests: list[Case]  # none for all
    timeout: float
    varies: bool
    turn: int = 1

    def first(self) -> list[Callable[[], Trial]]:
        versions = self.versions
        runs: list[Callable[[], Trial]] = [partial(self._run, versions.patched, "the patch")]
        is_older = versions.green.id != versions.red.id
        return runs + [partial(self._run, versions.green, "green")] * is_older

    def both(self) -> tuple[Observed | None, Observed | None]:
        """The patched source and the green. None for one that does not pass the failing tests."""
        patched, *greens = self.trials.side_by_side(self.first())
        if greens and any(case.broken for case in greens[0].report.cases) and self._tests_only_grew:
            greens = [self._run(self.then, "green, with its own tests")]
        return self._if_passed(patched), self._if_passed(greens[0]) if greens else None

    def red(self) -> Observed:
        return observed(self._run(self.versions.red, "red").calls)

    def without_fault(self, edits: Edits) -> tuple[Part, Observed | None]:
        """The commit's fault, and the calls with only that undone. Failing that, all of it."""
        versions = self.versions
        for part in edits.suspects:
            if (tree := part.undone(versions.red)).id == versions.green.id:
                break  # that is all of the commit
            if calls := self._if_passed(self._run(tree, "red, less a part of the commit")):
                return part, calls
        return edits.commit, None

    def _run(self, tree: Tree, name: str) -> Trial:
        return self.trials.run(
            self.versions.watching(tree),
            f"watch calls on {name}",
            only=self.tests,
            timeout=self.timeout,
            turn=self.turn,
            hook=self._hook,
        )

    def _if_passed(self, trial: Trial) -> Observed | None:
        """A part of a suite may miss a coverage limit, so the exit code comes second."""
        wanted = {case.id for case in self.failing if not case.broken}
        has_passed = wanted <= trial.report.ids("passed") if wanted else trial.is_green
        return observed(trial.calls) if has_passed and not trial.timed_out else None

    @property
    def _tests_only_grew(self) -> bool:
        """Today's tests may import what green lacks, and yet ask nothing new of it."""
        patch = Patch.between(self.then, self.versions.patched)
        hunks = patch.hunks(file for file in patch.files if is_test_path(file.path))
        removed = [line for hunk in hunks for line in hunk.removed if line.strip()]
        return bool(hunks) and all(map(_IMPORT.match, removed))

    @property
    def _hook(self) -> "Watch":
        paths = sorted({function.path for function in self.versions.watched.values()})
        return Watch(tuple(paths), json.dumps(self.versions.plans if self.varies else {}))


@frozen
class Watch:
    paths: tuple[str, ...]
    plan: str

    def __call__(self, place: Place) -> Hook:
        files, variables = {"watch/plan.json": self.plan.encode()}, set()
        for calls in filter(None, map(calls_in, self.paths)):
            files |= {f"watch/{name}": path.read_bytes() for name, path in calls.hook.items()}
            variables.add(calls.variable(place.folder / "watch"))
        return Hook(tuple(variables), files)
