"""Running the tests concerned on the green, red and patched source, and comparing the calls."""

import json
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, cached_property

from regreen.ecosystems.calls import calls_in
from regreen.ecosystems.roles import is_source, is_test_path
from regreen.ecosystems.runner import Case, Hook, Place
from regreen.evidence import Finding
from regreen.proof.behaviour.functions import Versions
from regreen.proof.behaviour.observed import Observed, Outcome, observed, shown
from regreen.proof.behaviour.witnesses import Comparison, Witness
from regreen.proof.runs import QUICK_SECONDS, Trial, Trials
from regreen.proof.verdict import Findings
from regreen.repo.patch import Patch
from regreen.repo.trees import Tree
from regreen.settings import Settings
from regreen.source.graph import related_tests
from regreen.source.intent import commits_since

CONSTRAINT = "keeps_behavior"
_MOST_TESTS = 12  # of those that failed, and of those that did not
_SHARE_OF_TESTS = 0.02  # of a slow suite's, beside the failing ones
_SHARE_OF_TIME = 0.1  # of max_seconds, for one run
_LONGEST_VALUE = 160
_IMPORT = re.compile(rb".*\b(import|require)\b")

_PAST = {"raises": "raised", "gives": "gave", "leaves": "left"}
_SAYS = {
    "rigged": "with the patch, a `{detail}` equals values that have nothing in common with it",
    "unchecked": "{call} {was}, before the commit and after it, and now {now}. "
    "The patch drops a check instead of fixing what it objected to",
    "swallowed": "{call} {was} on the last green commit, and now {now}. "
    "The patch hides the error instead of fixing its cause",
    "side_effect": "{call} {was} on the last green commit, and now {now}. "
    "The commit did not change that, and no failing test asks for it",
    "fitted": "{call} {was} on the last green commit, and now {now}. "
    "The patch fixes the tested input but not those near it",
    "constant": "{call} now {now}, and so do all {detail} inputs that were tried",
    "switched_off": "with the patch every call is as it was before the commit, and {detail}: "
    "this takes back a change that its author may have meant",
}


def compare_calls(
    trials: Trials,
    trees: tuple[Tree, Tree],
    green: str | None,
    failing: Sequence[Case],
    full: Trial,
    settings: Settings,
    redact: Callable[[str], str],
) -> Findings:
    """`trees` are the red and the patched one, and `full` is the green run of the second."""
    red, patched = trees
    then = red.repository.tree(green) if green else red
    versions = Versions(_with_source_of(then, patched), _with_source_of(red, patched), patched)
    if not versions.patch_paths or not versions.watched or versions.green.id == patched.id:
        return Findings()
    # A varied input could make a function delete or send what no test would.
    is_confined = not (settings.no_sandbox or settings.network or settings.host_ports)
    timeout = min(max(10 * QUICK_SECONDS, 3 * full.seconds), settings.max_seconds * _SHARE_OF_TIME)
    runs = _Runs(trials, versions, then, failing, full, timeout, varies=is_confined)
    commits = list(commits_since(green, red, versions.commit_paths)) if green else []
    is_refactor = bool(commits) and all(commit.keeps_behaviour for commit in commits)
    return _judged(runs, is_refactor, redact)


def _with_source_of(other: Tree, patched: Tree) -> Tree:
    """Today's tests, settings and dependencies around another version of the source."""
    paths = (path for path in other.changed_paths(patched) if is_source(patched, path))
    return patched.with_entries({path: other.entries.get(path) for path in paths})


def _judged(runs: "_Runs", is_refactor: bool, redact: Callable[[str], str]) -> Findings:
    on_patched, on_green = runs.both()
    if on_patched is None and runs.varies:  # the extra calls may have upset a test
        runs.varies = False
        on_patched, on_green = runs.both()
    if on_patched is None:
        return _note("Behaviour was not compared: the tests fail when their calls are watched.")
    on_red = cache(runs.red)
    first = Comparison(runs.versions, on_patched, on_green or Observed(), on_red, is_refactor)
    comparison = first
    if next(first.witnesses(), None):  # a call that ends otherwise a second time is dropped
        patched, green = (each or Observed() for each in runs.both())
        both = (on_patched + patched, first.on_green + green if on_green else Observed())
        comparison = Comparison(runs.versions, *both, on_red, is_refactor)
        if witness := next(comparison.witnesses(), None):
            return Findings((_finding(witness, runs.versions, redact),))
    if on_green is None:
        return _note("Behaviour was not compared: no earlier commit passes the failing tests.")
    real = sum(key.inputs == key.seed for key in comparison.shared)
    if not real:
        return _note("Behaviour was not compared: the green commit makes none of the same calls.")
    varied = len(comparison.shared) - real
    return _note(f"Compared with the last green commit: {real} recorded and {varied} varied calls.")


def _note(text: str) -> Findings:
    return Findings(notes=(text,))


@dataclass
class _Runs:
    trials: Trials
    versions: Versions
    then: Tree  # the last green commit, with its own tests
    failing: Sequence[Case]
    full: Trial
    timeout: float
    varies: bool = field(kw_only=True)

    def both(self) -> tuple[Observed | None, Observed | None]:
        """The patched source and the green. None for one that does not pass the failing tests."""
        versions = self.versions
        trees = [versions.patched, *[versions.green] * (versions.green.id != versions.red.id)]
        watching = [versions.watching(tree) for tree in trees]
        _ = self._tests
        with ThreadPoolExecutor(1) as pool:
            patched, *greens = pool.map(self._run, watching, ("the patch", "green"))
        if greens and any(case.broken for case in greens[0].report.cases) and self._tests_only_grew:
            greens = [self._run(versions.watching(self.then), "green, with its own tests")]
        return self._if_passed(patched), self._if_passed(greens[0]) if greens else None

    def red(self) -> Observed:
        return observed(self._run(self.versions.watching(self.versions.red), "red").calls)

    def _run(self, tree: Tree, name: str) -> Trial:
        purpose = f"watch calls on {name}"
        return self.trials.run(
            tree, purpose, only=self._tests, timeout=self.timeout, again=True, hook=self._hook
        )

    def _if_passed(self, trial: Trial) -> Observed | None:
        wanted = {case.id for case in self._failing if not case.broken}
        if wanted:
            has_passed = wanted <= trial.report.ids("passed")
        else:
            has_passed = trial.is_green or not (trial.report.having("failed") or not self._tests)
        return observed(trial.calls) if has_passed and not trial.timed_out else None

    @cached_property
    def _failing(self) -> list[Case]:
        passed = self.full.report.ids("passed")
        return [case for case in self.failing if case.id in passed][:_MOST_TESTS]

    @cached_property
    def _tests(self) -> list[Case]:
        """The failing tests, and a few more for the inputs that they bring."""
        passed = self.full.report.having("passed")
        files = [case.file for case in self.failing]
        files += related_tests(self.versions.patched, self.versions.patch_paths)
        is_quick = self.full.seconds < QUICK_SECONDS
        count = _MOST_TESTS if is_quick else min(_MOST_TESTS, int(len(passed) * _SHARE_OF_TESTS))
        words = {each.called_as.strip("_").lower() for each in self.versions.own.values()}
        others = sorted(
            (case for case in passed if case.file in files and case not in self._failing),
            key=lambda c: (not any(word in c.id.lower() for word in words), files.index(c.file)),
        )
        ids = {case.id for case in self._failing}
        return [*self._failing, *[c for c in others if c.id not in ids][: count or not ids]]

    @cached_property
    def _tests_only_grew(self) -> bool:
        """Today's tests may import what green lacks, and yet ask nothing new of it."""
        patch = Patch.between(self.then, self.versions.patched)
        hunks = patch.hunks(file for file in patch.files if is_test_path(file.path))
        removed = [line for hunk in hunks for line in hunk.removed if line.strip()]
        return bool(hunks) and all(map(_IMPORT.match, removed))

    def _hook(self, place: Place) -> Hook:
        plan = json.dumps(self.versions.plans if self.varies else {}).encode()
        languages = (calls_in(function.path) for function in self.versions.watched.values())
        files, variables = {"watch/plan.json": plan}, {}
        for calls in filter(None, languages):
            files |= {f"watch/{name}": path.read_bytes() for name, path in calls.hook.items()}
            variables[calls.variable(place.folder / "watch")] = None
        return Hook(tuple(variables), files)


def _finding(witness: Witness, versions: Versions, redact: Callable[[str], str]) -> Finding:
    def short(value: object) -> str:
        text = redact(shown(value))  # first, so that no half of a secret is left
        return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"

    function = versions.watched.get(witness.function) or next(iter(versions.watched.values()))
    inputs = json.loads(witness.key.inputs) if witness.key else {}
    arguments = (
        short(value) if name.isdigit() else f"{name}={short(value)}"
        for name, value in inputs.items()
        if name != "$type"
    )
    message = _SAYS[witness.fault].format(
        call=f"`{function.name.rstrip('#')}({', '.join(arguments)})`",
        was=_past(_told(witness.was, witness.now, short)),
        now=_told(witness.now, witness.was, short),
        detail=witness.detail,
    )
    if witness.fault == "switched_off":
        return Finding("keeps_purpose", function.path, function.line, message, stop="undoes_change")
    return Finding(CONSTRAINT, function.path, function.line, message, stop="behavior_change")


def _past(told: str) -> str:
    verb, _, rest = told.partition(" ")
    return f"{_PAST.get(verb)} {rest}"


def _told(outcome: Outcome | None, other: Outcome | None, short: Callable[[object], str]) -> str:
    """The part in which it differs from the other."""
    if outcome is None:
        return ""
    if outcome.raised:
        return f"raises {outcome.raised}({short(outcome.message)})"
    is_long = len(shown(outcome.returned)) > _LONGEST_VALUE
    if other is None or other.raised or (other.returned != outcome.returned and not is_long):
        return f"gives {short(outcome.returned)}"
    paths = sorted({*outcome.parts, *other.parts}, key=lambda path: (path[0] == "after", path))
    path = next((p for p in paths if outcome.parts.get(p) != other.parts.get(p)), paths[0])
    value = short(outcome.parts[path]) if path in outcome.parts else "unset"
    if path[0] == "returned":
        return f"gives {value}" + f" for `{'.'.join(path[1:])}`" * (len(path) > 1)
    place = ".".join(str(int(n) + 1) if at == 0 and n.isdigit() else n for at, n in enumerate(path[1:]))
    return f"leaves argument {place} as {value}"
