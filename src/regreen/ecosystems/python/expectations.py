"""`assert`, unittest's assertions, doctests, and pytest's snapshot plug-ins."""

import re
from typing import TYPE_CHECKING

from regreen.ecosystems.expectation import PROBE, Assertion, Expectations, UpdateMode, operands

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_METHOD = re.compile(
    r"(?:\w+\.)?(?:assert(?:[A-Z]\w*(?<!Not)(?<!Almost)(?<!Count))?Equals?|(assertIn))"
)
_EXAMPLE = r"Expected:\n(?P<old>(?:    .*\n)+)Got:\n(?P<new>(?:    .*\n)+)"
_PROBE = f"""
def {PROBE}(number, is_part, actual, expected, arguments):
    import json, os
    def plain(value):
        if type(value).__name__.startswith("Approx"):
            return plain(value.expected)
        if isinstance(value, dict):
            return {{key: plain(item) for key, item in value.items()}}
        if isinstance(value, list):
            return [plain(item) for item in value]
        return "".join(value) if isinstance(value, str) else value
    if not (expected in actual if is_part else actual == expected):
        values = [repr(plain(value)) for value in (actual, expected, *arguments)]
        file = os.open(OUTPUT, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        os.write(file, json.dumps([number, *values]).encode() + b"\\n")
        os.close(file)
"""


def _assertion(node: "SgNode") -> Assertion | None:
    if node.kind() == "assert_statement":
        test = operands(node)[0]
        test = operands(test)[0] if test.kind() == "parenthesized_expression" else test
        sides, words = operands(test), [c.text() for c in test.children() if not c.is_named()]
        if test.kind() != "comparison_operator" or words not in (["=="], ["in"]):
            return None
        is_part = words == ["in"]
    elif node.kind() == "call" and (method := _METHOD.fullmatch(node.children()[0].text())):
        sides, is_part = operands(node.field("arguments"))[:2], bool(method[1])
        if len(sides) < 2 or any(re.search("keyword|splat", side.kind()) for side in sides):
            return None
        if re.search("Greater|Less", method[0]):
            return None
    else:
        return None
    actual, expected = sides[::-1] if is_part else sides
    return Assertion(node, actual, expected, is_part)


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
