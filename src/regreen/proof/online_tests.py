"""Tests that need the internet. They passed in CI, and here they are left out of both sides."""

from dataclasses import replace

from regreen.ecosystems.runner import Case, runner_named
from regreen.ecosystems.setup import lacks_network
from regreen.evidence import Command, Evidence
from regreen.proof import baseline
from regreen.proof.reproduce import observed
from regreen.proof.runners.listen import with_variables
from regreen.proof.runs import Trial, Trials
from regreen.proof.same_failure import among, causes
from regreen.proof.verdict import Reproduction
from regreen.repo.trees import Tree


def apart_from_the_network(seen: Evidence) -> Evidence:
    """Where CI lacked the internet too, no patch can mend those tests, and no commit broke them."""
    kept = tuple(f for f in seen.failures if not (f.tests and lacks_network(f.message.encode())))
    return replace(seen, failures=kept) if any(each.tests for each in kept) else seen


def run_without(trials: Trials, red: Tree, before: Reproduction, patched: Tree) -> Trial:
    """The command on a candidate, which such tests must not keep red."""
    purpose = "try a candidate"
    full = trials.run(patched, purpose)
    if (failed := full.report.having("failed")) and _lack_network(failed, full):
        whole = baseline.completed(trials, red, before, patched, full)
        whole = replace(whole, totals_in_ci=before.totals_in_ci)
        if rest := left_out(trials, red, whole, patched, full):
            return trials.run(patched, purpose, command=rest.command)
    return full


def left_out(
    trials: Trials, red: Tree, before: Reproduction, patched: Tree, full: Trial
) -> Reproduction | None:
    """`before` with a command that lacks them, if they are all that keeps `full` red.

    That command has to pass as a whole: with them in it, whatever follows the tests never runs.
    """
    online, here, in_ci = full.report.having("failed"), before.report.totals, before.totals_in_ci
    ids = {case.id for case in online}
    if not (online and ids == set(before.only_here) and in_ci and here):
        return None
    # CI ran them too, and its log names every test that failed there.
    if in_ci.failed > len(before.failing) or in_ci.passed < here.passed + len(online):
        return None
    if not {case.file for case in online}.isdisjoint(red.changed_paths(patched)):
        return None
    whole = trials.run(red, "without the patch")
    if not (_lack_network(online, whole) and _lack_network(online, full)):
        return None
    if (command := _without(before.command, online)) is None:
        return None
    rest = trials.run(red, "without the tests that need the internet", command=command)
    outcomes = {(case.id, case.outcome) for case in whole.report.cases if case.id not in ids}
    if {(case.id, case.outcome) for case in rest.report.cases} != outcomes:
        return None
    return replace(observed(rest, None), repeats=before.repeats, only_in_ci=before.only_in_ci)


def _lack_network(tests: list[Case], trial: Trial) -> bool:
    failures = (f for f in causes(trial.evidence) if lacks_network(f.message.encode()))
    ids = [case.id for case in tests if not case.broken]
    return len(among(ids, (test for each in failures for test in each.tests))) == len(tests)


def _without(command: Command, tests: list[Case]) -> Command | None:
    names = {case.runner for case in tests}
    without = runner_named(tests[0].runner).without if len(names) == 1 else None
    return with_variables(command, [without(tests)]) if without else None
