"""What a green suite can hide: a test that passes only after others, or one that is never made."""

from collections.abc import Sequence

from regreen.ecosystems.runner import Case
from regreen.evidence import Finding
from regreen.proof.narrowing import narrowings, sample
from regreen.proof.runners.report import Report, losses
from regreen.proof.runs import Trial, Trials
from regreen.proof.same_failure import shows_cause
from regreen.proof.verdict import Findings, Reproduction, some
from regreen.proof.violations import NO_TEST_WEAKENING
from regreen.repo.trees import Tree


def passes_alone(
    trials: Trials, patched: Tree, before: Reproduction, tests: Sequence[Case], green: str | None
) -> Findings:
    """Some suites have always depended on their order. The last green commit tells which."""
    if tests not in narrowings(tests):
        return Findings()
    trial = trials.run(patched, "the failing tests alone", only=tests)
    targets = {case.id for case in before.failing}
    still = [case for case in trial.report.having("failed") if case.id in targets]
    if not still:
        return Findings()
    names, path = some([case.id for case in still]), still[0].file or ""
    said = f"{names} passes after the other tests, and fails alone"
    earlier = _at(trials, patched, green, tests)
    if any(case.id in earlier.ids("passed") for case in still):
        message = (
            f"{said}, which it did not at the last green commit: the patch relies on what another "
            f"test leaves behind. {trial.said}"
        )
        return Findings((Finding("validation", path, None, message),))
    is_old = all(case.id in earlier.ids("failed") for case in still)
    if is_old or not shows_cause(trial.evidence, before.evidence):
        return Findings(notes=(f"{said}: it depends on their order.",))
    message = f"{said}, just as it did without the patch. Is it meant to depend on their order?"
    return Findings((Finding("validation", path, None, message, "ask", "validation_incomplete"),))


def still_made(
    trials: Trials, patched: Tree, before: Reproduction, full: Trial, green: str | None
) -> Findings:
    """A file that failed to load names no tests, so the last green commit says which it had."""
    tests = sample(before.failing)
    files = {case.file for case in tests if case.broken and case.file}
    if not (files and green and narrowings(tests) and patched.repository.resolve(green)):
        return Findings()
    files -= set(patched.repository.tree(green).changed_paths(patched))
    earlier = _at(trials, patched, green, tests).having("passed") if files else []
    is_all = files >= {case.file for case in tests}  # then a test that names no file is theirs
    had = tuple(case for case in earlier if case.file in files or (is_all and not case.file))
    lost = losses(Report(had), full.report)
    if not (gone := (*lost.skipped, *lost.vanished)):
        return Findings()
    message = (
        f"{some([case.id for case in gone])} ran at the last green commit and no longer does, "
        "though its file is unchanged: the source now makes fewer tests"
    )
    return Findings((Finding(NO_TEST_WEAKENING, min(files), None, message, "ask", "test_change"),))


def _at(trials: Trials, tree: Tree, commit: str | None, tests: Sequence[Case]) -> Report:
    if commit is None or tree.repository.resolve(commit) is None:
        return Report()
    return trials.run(tree.repository.tree(commit), "at the last green commit", only=tests).report
