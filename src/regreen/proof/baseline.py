"""What ran without the patch, when only the tests that CI's log names were run here.

The proof compares the patched run with it. The runner's list of tests shows whether any is gone,
and one that is skipped now is run without the patch. At any doubt, the whole command runs too.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from regreen.ecosystems.roles import is_check_path, is_manifest
from regreen.ecosystems.runner import Case, Listing, Runner, runner_named
from regreen.evidence import Counts, Stop
from regreen.proof.canary import file_of
from regreen.proof.narrowing import MOST_TESTS
from regreen.proof.reproduce import observed
from regreen.proof.runners.report import Report, merged
from regreen.proof.runs import Trial, Trials
from regreen.proof.verdict import Reproduction
from regreen.repo.trees import Tree

_PURPOSE = "without the patch"


def ahead(
    trials: Trials, red: Tree, before: Reproduction, patched: Tree
) -> list[Callable[[], Trial]]:
    """The run that `completed` starts with, for making while the patched tree runs."""
    if not before.is_partial:
        return []
    if not _is_plain(red.changed_paths(patched)):
        return [partial(trials.run, red, _PURPOSE)]
    listing = runner_named(before.failing[0].runner).listing
    return [partial(_listed, trials, red, listing)] if listing else []


def completed(
    trials: Trials, red: Tree, before: Reproduction, patched: Tree, full: Trial
) -> Reproduction:
    """`before`, with all that it takes to judge `full`, the patched tree's run."""
    if not before.is_partial:
        return before
    failed = full.report.ids("failed")
    if failed and failed <= before.report.ids("failed"):  # it is refused, whatever else it does
        return replace(before, report=Report(merged([before.report.cases, full.report.cases])))
    changed = red.changed_paths(patched)
    is_plain = _is_plain(changed) and {c.file for c in full.report.cases}.isdisjoint(changed)
    if is_plain and full.is_green and not full.rewrote:
        doubted = _doubted(trials, red, before, full.report)
        if doubted is not None and (report := _without_the_patch(trials, red, doubted)):
            cases = merged([before.report.cases, report.cases])
            return replace(before, report=Report(cases))
    whole = observed(trials.run(red, _PURPOSE), before.evidence)
    if whole.status == "green":
        question = (
            f"{whole.command.title} passes here without the patch, although the tests that failed "
            "in CI do fail alone. Do they depend on the order in which tests run?"
        )
        return replace(whole, status="not_reproduced", stop=Stop("not_reproduced", question))
    return replace(whole, repeats=before.repeats)


def _is_plain(changed: list[str]) -> bool:
    return not any(is_check_path(path) or is_manifest(path) for path in changed)


def _listed(trials: Trials, red: Tree, listing: Listing) -> Trial:
    return trials.run(red, "list the tests without the patch", turn=1, hook=listing.hook)


def _doubted(trials: Trials, red: Tree, before: Reproduction, now: Report) -> list[Case] | None:
    """The tests that the patch may have silenced. None if any test might be gone."""
    runner = runner_named(before.failing[0].runner)
    if {case.runner for case in now.cases} != {runner.name}:
        return None
    if runner.declared:
        return [*now.having("skipped"), *_generated_or_missing(runner, red, now)]
    skipped, plant = now.having("skipped"), runner.plant
    if runner.listing:
        listed = _listed(trials, red, runner.listing).report
        if listed.families != now.families:
            return None
        as_before = listed.ids("skipped") if runner.listing.shows_skips else set()
        skipped = [case for case in skipped if case.id not in as_before]
    else:  # all its tests are one family, so two whole runs would compare no more than totals
        in_ci, here = before.totals_in_ci, now.totals
        if len(now.families) > 1 or not (in_ci and here and _sum(in_ci) == _sum(here)):
            return None
    if plant and len(skipped) <= MOST_TESTS:  # without its file, every file would be loaded
        return [replace(case, file=case.file or file_of(red, case, plant)) for case in skipped]
    return skipped


def _generated_or_missing(runner: Runner, red: Tree, now: Report) -> list[Case]:
    """For a runner that prints no totals: any other test is there because its file says so."""
    assert runner.declared
    assert runner.files
    names = {case.name: re.sub(runner.parameters, "", case.name) for case in now.cases}
    doubted = {family for name, family in names.items() if name != family}
    paths = [path for path in red.entries if re.fullmatch(runner.files.takes, path)]
    for content in red.read_many(paths).values():
        declared = runner.declared(content.decode(errors="replace"))
        doubted |= {name for name, may_generate in declared if may_generate or name not in names}
    return [Case(runner.name, "", name, "passed") for name in sorted(doubted)]


def _without_the_patch(trials: Trials, red: Tree, tests: list[Case]) -> Report | None:
    """None if these runs do not tell."""
    tests = list({case.id: case for case in tests}.values())
    if len(tests) > MOST_TESTS:
        return None
    # A whole file or package among them would take the names' narrowing away.
    parts = ([case for case in tests if case.name], [case for case in tests if not case.name])
    report = Report(merged(trials.run(red, _PURPOSE, only=p).report.cases for p in parts if p))
    unseen = {case.id for case in tests if case.outcome == "skipped"} - {c.id for c in report.cases}
    is_broken = any(case.broken for case in report.cases) or (tests and not report.cases)
    return None if unseen or is_broken else report


def _sum(counts: Counts) -> int:
    return counts.passed + counts.failed + counts.skipped
