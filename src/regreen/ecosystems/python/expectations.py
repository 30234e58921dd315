"""`assert`, unittest's assertions, doctests, and pytest's snapshot plug-ins."""

import re
from typing import TYPE_CHECKING

from regreen.ecosystems.expectation import (
    PROBE,
    Assertion,
    Expectations,
    Part,
    UpdateMode,
    operands,
)

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_METHOD = re.compile(
    r"(?:\w+\.)?(?:assert(?:[A-Z]\w*(?<!Not)(?<!Almost)(?<!Count))?Equals?|(assertIn))"
)
_EDGES: dict[str, Part] = {"startswith": "start", "endswith": "end"}
_EXAMPLE = r"Expected:\n(?P<old>(?:    .*\n)+)Got:\n(?P<new>(?:    .*\n)+)"
_PROBE = f"""
def {PROBE}(number, part, actual, expected, arguments):
    import json, os
    def plain(value):
        if type(value).__name__.startswith("Approx"):
            return plain(value.expected)
        if isinstance(value, dict):
            return {{key: plain(item) for key, item in value.items()}}
        if isinstance(value, list):
            return [plain(item) for item in value]
        return "".join(value) if isinstance(value, str) else value
    if part in ("start", "end"):
        holds = getattr(actual, part + "swith")(expected)
    else:
        holds = expected in actual if part else actual == expected
    if not holds:
        values = [repr(plain(value)) for value in (actual, expected, *arguments)]
        file = os.open(OUTPUT, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        os.write(file, json.dumps([number, *values]).encode() + b"\\n")
        os.close(file)
    return True
"""


def _assertion(node: "SgNode") -> Assertion | None:
    if node.kind() == "comparison_operator" and _is_asserted(node):
        words = [child.text() for child in node.children() if not child.is_named()]
        return (
            _between(node, operands(node), words == ["in"]) if words in (["=="], ["in"]) else None
        )
    if node.kind() != "call":
        return None
    callee, given = node.children()[0], operands(node.field("arguments"))[:2]
    if any(re.search("keyword|splat", each.kind()) for each in given):
        return None
    edge = _EDGES.get(callee.text().rpartition(".")[2]) if callee.kind() == "attribute" else None
    if edge and len(given) == 1:
        return Assertion(node, operands(callee)[0], given[0], edge) if _is_asserted(node) else None
    method = _METHOD.fullmatch(callee.text())
    if not method or len(given) < 2 or re.search("Greater|Less", method[0]):
        return None
    return _between(node, given, bool(method[1]))


def _between(node: "SgNode", sides: list["SgNode"], is_in: bool) -> Assertion:
    left, right = sides
    return Assertion(node, right, left, "anywhere") if is_in else Assertion(node, left, right)


def _is_asserted(condition: "SgNode") -> bool:
    """The test fails unless it holds."""
    for outer in condition.ancestors():
        words = [child.text() for child in outer.children()]
        if outer.kind() == "assert_statement" or words[0].endswith("assertTrue"):
            return True
        if not ("and" in words or words[0] in ("(", "all")):
            return False
    return False


def _pytest(says: str, option: str) -> UpdateMode:
    return UpdateMode(says, {"PYTEST_ADDOPTS": option})


EXPECTATIONS = Expectations(
    _assertion,
    _PROBE,
    wrong_messages=(
        r"(?:Regex|Expected regex): (?P<pattern>.+)\n.*(?:Input|Actual message): (?P<text>.+)",
        r'AssertionError: (?P<pattern>".+") does not match (?P<text>".+")',
    ),
    wrong_examples=(
        rf"{_EXAMPLE}\n?(?P<path>[^\s:]+):(?P<line>\d+): DocTestFailure",
        rf'File "(?P<path>.+)", line (?P<line>\d+), in .*\n'
        rf"Failed example:\n(?:    .*\n)+{_EXAMPLE}",
    ),
    update_modes=(
        _pytest(r"\d+ snapshots? failed|--snapshot-update", "--snapshot-update"),
        _pytest(r"--inline-snapshot=", "--inline-snapshot=fix"),
        _pytest(r"FILES DIFFER|--force-regen", "--regen-all"),
    ),
)
