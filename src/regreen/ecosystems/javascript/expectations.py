"""`expect`, `assert`, and the runners' snapshots."""

import re
from typing import TYPE_CHECKING

from regreen.ecosystems.expectation import PROBE, Assertion, Expectations, UpdateMode, operands

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_MATCHER = re.compile(
    r"\.(?:to(?:Be|Equal|StrictEqual)|to(?:\.be)?(?:\.deep)?\.(?:equal|eql)|(toContain))"
)
_FUNCTION = re.compile(r"(?:assert|t)\.(?:(?:deep)?(?:[sS]trict)?[eE]qual|is|same)")
# On one line, so that one directive covers it where the tests are type-checked.
_PROBE = (
    "// @ts-ignore\n"
    f"function {PROBE}(number, isPart, actual, expected, given) {{"
    "const text = (v) => { try { return JSON.stringify(v) ?? 'undefined' } catch { return '?' } };"
    "if (isPart ? actual.includes(expected) : text(actual) === text(expected)) return;"
    "const fs = typeof require === 'function' ? require('fs') : process.getBuiltinModule('fs');"
    "const values = [actual, expected, ...given].map(text);"
    "fs.appendFileSync(OUTPUT, JSON.stringify([number, ...values]) + '\\n') }\n"
)


def _assertion(node: "SgNode") -> Assertion | None:
    callee = node.field("function") if node.kind() == "call_expression" else None
    given = operands(node.field("arguments")) if callee else []
    if not (callee and given) or given[0].kind() == "spread_element":
        return None
    if _FUNCTION.fullmatch(callee.text()) and len(given) > 1:
        return Assertion(node, given[0], given[1])
    start = callee
    while start.kind() == "member_expression":
        start = operands(start)[0]
    matcher = _MATCHER.fullmatch("".join(callee.text().removeprefix(start.text()).split()))
    subject = operands(start.field("arguments")) if start.text().startswith("expect(") else []
    return Assertion(node, subject[0], given[0], bool(matcher[1])) if matcher and subject else None


EXPECTATIONS = Expectations(
    _assertion,
    _PROBE,
    wrong_messages=(r'Expected substring: (?P<pattern>".+")\nReceived message: +(?P<text>".+")',),
    update_modes=(
        UpdateMode(r"\d+ snapshots? failed", runner="jest", arguments=("--updateSnapshot",)),
        UpdateMode(r"Snapshot `.*` mismatched", runner="vitest", arguments=("--update",)),
    ),
)
