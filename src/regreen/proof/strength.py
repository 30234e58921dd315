"""Whether edited tests still catch what the original ones caught."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from regreen.evidence import Finding
from regreen.proof.bench import QUICK_SECONDS, Allowance, Bench, Trial
from regreen.proof.mutants import mutants_for
from regreen.proof.originals import overlaid
from regreen.proof.records import some
from regreen.proof.reproduction import Reproduction
from regreen.repo.trees import Tree
from regreen.settings import Settings

_SHARE_OF_TIME = 0.05  # of max_seconds
_CONFIRMING, _DECIDING = 3, 10  # mutants, when reading found nothing and when it is in doubt


@dataclass(frozen=True)
class Strength:
    caught: int = 0  # faults that the edited tests noticed
    weaker: Finding | None = None


@dataclass(frozen=True)
class Edit:
    """A patch whose source passes both the original tests and the edited ones."""

    original: Tree
    edited: Tree
    paths: Sequence[str]
    original_run: Trial
    edited_run: Trial


def on_the_old_fault(bench: Bench, red: Tree, edit: Edit, before: Reproduction) -> Strength:
    """The edited tests have to fail on the source that the original ones failed on."""
    if before.status != "red":
        return Strength()
    trial = bench.run(overlaid(red, edit.edited, edit.paths), "edited tests, unpatched source")
    blind = before.report.ids("failed") & trial.report.ids("passed")
    taken_over = trial.report.ids("failed") - before.report.ids("failed")
    if not trial.is_green and (taken_over or not blind):
        return Strength(caught=1)
    message = (
        f"as edited, {some(sorted(blind)) or 'the tests'} would pass without the fix: the edit "
        "takes away what caught the fault. Leave the test as it was"
    )
    return Strength(weaker=Finding("no_test_weakening", edit.paths[0], None, message))


def on_mutants(bench: Bench, edit: Edit, settings: Settings, *, in_doubt: bool) -> Strength:
    runs = (edit.original_run, edit.edited_run)
    cases = [case for run in runs for case in run.report.cases]
    touched = [case for case in cases if case.file in edit.paths]
    only = touched if edit.edited_run.seconds > QUICK_SECONDS else []
    files = [case.file for case in touched or cases if case.file]
    tests = list(dict.fromkeys([*edit.paths, *files]))[:20]
    allowance = Allowance(settings.max_seconds * _SHARE_OF_TIME)
    limit = 10 + 3 * max(run.seconds for run in runs)
    caught, cost = 0, 0.0
    mutants = mutants_for(edit.original, tests)
    for mutant in itertools.islice(mutants, _DECIDING if in_doubt else _CONFIRMING):
        if not allowance.covers(cost):
            break
        fault = {mutant.path: mutant.content}
        new = bench.run(
            edit.edited.with_files(fault), "edited tests, a mutant", only=only, timeout=limit
        )
        cost = new.seconds
        if _noticed(new):
            caught += 1
        elif not new.report.having("failed") and not new.timed_out:
            tree = edit.original.with_files(fault)
            if _noticed(bench.run(tree, "original tests, a mutant", only=only, timeout=limit)):
                message = (
                    f"the original tests catch {mutant.fault} at {mutant.path}:{mutant.line}, "
                    "and the edited ones do not"
                )
                path = touched[0].scope if touched else edit.paths[0]
                return Strength(
                    caught, Finding("no_test_weakening", path, None, message, "ask", "test_change")
                )
    return Strength(caught)


def _noticed(trial: Trial) -> bool:
    """By a test that failed: a mutant that does not compile shows nothing."""
    if trial.report.cases:
        return any(not case.broken for case in trial.report.having("failed"))
    return not (trial.is_green or trial.timed_out) and trial.evidence.category != "build"
