"""A test that contradicts a spec is for a person to settle, whoever would write the patch."""

import re

from regreen.evidence import Evidence, Failure, Stop
from regreen.locate.documents import find_specs
from regreen.locate.excerpts import read_range
from regreen.locate.located import Located
from regreen.repo.trees import Tree

# Shorter values, such as 0 or 42, turn up in prose by chance.
_DISTINCT = re.compile(r"""["']?(?P<value>(?=.*\d)[\w.,%$/-]{3,40})["']?""")


def spec_conflict(tree: Tree, evidence: Evidence, located: Located) -> Stop | None:
    """A section about the failing case gives the value that the code gave, and not the test's."""
    failure = evidence.failures[0] if evidence.failures else None
    actual = failure and failure.expected and _DISTINCT.fullmatch(failure.actual or "")
    if not failure or not actual:
        return None
    tests = [read_range(tree, unit.path, unit.lines) for unit in located.units if not unit.depth]
    if any(_line_with(actual["value"], test.text) for test in tests):
        return None  # it is one of the inputs, which a spec's example would name as well
    sections = find_specs(tree, evidence)
    if any(_line_with(failure.expected or "", each.text) for each in sections):
        return None
    for section in sections:
        if line := _line_with(actual["value"], section.text):
            return Stop("spec_conflict", _question(failure, section.path, line))
    return None


def _line_with(value: str, numbered: str) -> str | None:
    pattern = re.compile(rf"(?<![\w.,]){re.escape(value.strip(chr(34) + chr(39)))}(?![\w]|[.,]\d)")
    lines = (re.sub(r"^ *\d+[:|]? ", "", line) for line in numbered.split("\n"))
    return next((line.strip() for line in lines if pattern.search(line)), None)


def _question(failure: Failure, path: str, line: str) -> str:
    test = failure.tests[0] if failure.tests else "The test"
    return (
        f"The code gives {failure.actual}, as the spec says, and the test expects "
        f"{failure.expected}. Which is right?\n"
        f'- {test}: "{failure.assertion or failure.message}"\n- {path}: "{line}"'
    )
