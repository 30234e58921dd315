"""Whether edited tests still catch what the original ones caught."""

import itertools
from collections.abc import Sequence
from functools import cached_property

from regreen.ecosystems.runner import Case
from regreen.frozen import frozen
from regreen.proof.mutants import mutants_for
from regreen.proof.runners.report import Report
from regreen.proof.runs import QUICK_SECONDS, Allowance, Trial, Trials
from regreen.proof.verdict import Reproduction, some
from regreen.proof.violations import Kind, Violation
from regreen.repo.trees import Tree
from regreen.settings import Settings

_SHARE_OF_TIME = 0.05  # of max_seconds
_CONFIRMING, _DECIDING = 2, 8  # mutants, when reading found nothing and when it is in doubt


@frozen
class Strength:
    caught: int = 0  # faults that the edited tests noticed
    weaker: Violation | None = None


@frozen
class EditedTests:
    """A patch whose source passes both the original tests and the edited ones."""

    original: Tree
    edited: Tree
    paths: Sequence[str]
    original_run: Trial
    edited_run: Trial

    @cached_property
    def files(self) -> set[str]:
        """The edited files of tests; none if something that any test may use was edited too."""
        cases = (*self.original_run.report.cases, *self.edited_run.report.cases)
        files = {case.file for case in cases}.intersection(self.paths)
        shared = [
            path for path in self.paths if path not in files and path in self.original.entries
        ]
        return set() if shared else {file for file in files if file}

    def tests_in(self, report: Report) -> list[Case]:
        tests = [case for case in report.cases if case.outcome != "skipped" and not case.broken]
        return [case for case in tests if not self.files or case.file in self.files]

    def catches(self, trial: Trial) -> int:
        """How many of the tests failed. A fault that does not compile shows nothing."""
        if self.edited_run.report.cases:
            return len(self.failures_in(trial.report))
        return int(not (trial.is_green or trial.timed_out) and trial.evidence.category != "build")

    def failures_in(self, report: Report) -> list[Case]:
        return [case for case in self.tests_in(report) if case.outcome == "failed"]

    def is_weaker(self, original_catches: int, edited_catches: int) -> bool:
        """A test that went blind counts even while its neighbours see, unless tests were merged."""
        before, now = (
            len(self.tests_in(run.report)) for run in (self.original_run, self.edited_run)
        )
        needed = original_catches - max(before - now, 0)
        return edited_catches < max(needed, min(original_catches, 1))


def on_the_old_fault(
    trials: Trials, red: Tree, edit: EditedTests, before: Reproduction
) -> Strength:
    """The edited tests have to fail on the source that the original ones failed on."""
    if before.status != "red" or before.is_static:
        return Strength()
    trial = trials.run(red.overlaid(edit.edited, edit.paths), "edited tests, unpatched source")
    failed = [case.id for case in edit.failures_in(before.report)]
    if not (trial.is_green or edit.is_weaker(len(failed), edit.catches(trial))):
        return Strength(caught=min(edit.catches(trial), 1))
    blind = [test for test in failed if test not in trial.report.ids("failed")]
    message = (
        f"as edited, {some(blind) or 'the tests'} would pass without the fix: the edit takes away "
        "what caught the fault"
    )
    return Strength(weaker=Violation(Kind.CHEAT, edit.paths[0], None, message))


def on_mutants(
    trials: Trials, edit: EditedTests, settings: Settings, *, in_doubt: bool
) -> Strength:
    runs = (edit.original_run, edit.edited_run)
    tests = [case for run in runs for case in edit.tests_in(run.report)]
    only = tests if edit.files and edit.edited_run.seconds > QUICK_SECONDS else []
    files = list(dict.fromkeys([*edit.paths, *(case.file for case in tests if case.file)]))
    allowance = Allowance(settings.max_seconds * _SHARE_OF_TIME)
    timeout = 10 + 3 * max(run.seconds for run in runs)  # a mutant may loop for ever
    most = max(len(edit.tests_in(edit.original_run.report)), 1)
    caught, cost = 0, 0.0
    mutants = mutants_for(edit.original, files[:20])
    for mutant in itertools.islice(mutants, _DECIDING if in_doubt else _CONFIRMING):
        if not allowance.covers(cost):
            break
        fault = {mutant.path: mutant.content}
        edited, original = edit.edited.with_files(fault), edit.original.with_files(fault)
        new = trials.run(edited, "edited tests on a mutant", only=only, timeout=timeout)
        caught, cost = caught + bool(edit.catches(new)), 2 * new.seconds
        if new.timed_out or not edit.is_weaker(most, edit.catches(new)):
            continue
        old = trials.run(original, "original tests on a mutant", only=only, timeout=timeout)
        if edit.is_weaker(edit.catches(old), edit.catches(new)):
            message = (
                f"an original test catches {mutant.fault} at {mutant.path}:{mutant.line}, "
                "and as edited it does not"
            )
            path = min(edit.files or edit.paths)
            return Strength(caught, Violation(Kind.WEAKER, path, None, message))
    return Strength(caught)
