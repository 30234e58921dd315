"""Running only the tests concerned, and telling what such a run shows."""

import re
from collections.abc import Sequence
from dataclasses import replace

from regreen.ecosystems.runner import Case, runner_named, runners
from regreen.evidence import Evidence
from regreen.proof.runners.report import Report, losses
from regreen.proof.runs import Trial
from regreen.proof.same_failure import causes, shows_cause
from regreen.repo.trees import Tree
from regreen.source.index import index_of

MOST_TESTS = 200  # with more, they are run by their files
_FEW_FILES = 3


def narrowings(tests: Sequence[Case]) -> list[Sequence[Case]]:
    """Ever wider parts of the suite that hold these tests. None if their runner cannot choose."""
    if not tests or not all(runner_named(test.runner).narrows for test in tests):
        return []
    parts = [tests] if len(tests) <= MOST_TESTS else []
    if all(test.file or test.scope for test in tests) and not all(test.broken for test in tests):
        files = {(test.file, test.scope): replace(test, name="", broken=True) for test in tests}
        parts += [list(files.values())] if len(files) <= MOST_TESTS else []
    return parts


def sample(tests: Sequence[Case]) -> list[Case]:
    """One fault often keeps every file from loading, and then a few files show it."""
    left_out = [test for test in tests if test.broken][_FEW_FILES:]
    return [test for test in tests if test not in left_out]


def stand_ins(tests: Sequence[Case], green: Report) -> list[Case]:
    """To load a file that failed to load, it is enough to run one of its tests."""
    first = {case.file or case.scope: case for case in reversed(green.having("passed"))}
    first.pop("", None)
    unloaded = [t for t in tests if t.broken and not (t.hung or (t.name and t.scope))]
    return [first.get(t.file or t.scope, t) if t in unloaded else t for t in tests]


def outcome_alone(trial: Trial, tests: Sequence[Case], failure: Evidence | None) -> bool | None:
    """Whether the tests passed in a narrowed run, whose exit code may be a coverage limit's.

    None if they did not all run, or if they failed and not with `failure`.
    """
    report = trial.report
    if trial.timed_out or report.having("failed"):
        return False if failure is None or shows_cause(trial.evidence, failure) else None
    if not report.cases or losses(Report(tuple(tests)), report):
        return None
    return True


def named_in(seen: Evidence, tree: Tree, directory: str) -> list[Case]:
    """The tests that a log says failed, if it holds no other failure and their runner is known."""
    known = {each.logged_as or each.name: each for each in runners() if each.narrows}
    tests = []
    for failure in causes(seen):
        runner = known.get(failure.tool)
        if not (runner and failure.tests and (seen.counts or runner.declared)):
            return []
        for number, logged in enumerate(failure.tests):
            # Tests that fail alike are one failure, with the file of the first.
            printed = failure.test_file if number == 0 else "." in logged and logged
            file = index_of(tree).layout.resolve(printed, (), directory) if printed else None
            tests.append(
                Case(runner.name, "", re.sub(runner.not_in_name, "", logged), "failed", file)
            )
    return tests if len(tests) <= MOST_TESTS and all(test.name for test in tests) else []
