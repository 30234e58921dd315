"""`expect`, `assert`, and the runners' snapshots."""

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

_MATCHER = re.compile(
    r"\.(?:to(?:Be|Equal|StrictEqual)|to(?:\.be)?(?:\.deep)?\.(?:equal|eql)"
    r"|(toContain|toMatch|to\.match))"
)
_FUNCTION = re.compile(r"(?:assert|t)\.(?:(?:deep)?(?:[sS]trict)?[eE]qual|is|same|(match))")
_PARTS: dict[str, Part] = {"includes": "anywhere", "startsWith": "start", "endsWith": "end"}
# A call that asserts its first argument, with that argument as `_` and no spaces.
_ASSERTS_IT = re.compile(
    r"(?:assert(?:\.ok|\.isTrue)?|t\.(?:ok|true|truthy|assert))\(_[,)]"
    r"|(?:assert|t)\.(?:strictEqual|equal|is)\(_,true[,)]"
    r"|expect\(_\)\.(?:to(?:Be|Equal)\(true\)|toBeTruthy\(\)|to\.be\.(?:true|ok))"
)
# A regular expression with the text's numbers, or else one of its words, in place of its own.
# It stays as it is unless exactly one place in the text fits.
_REFIT = (
    "const refit = () => {"
    r"const parts = expected.source.split(/(\\(?:u\w{4}|x\w\w|.)|\[(?:\\.|[^\]])*\]|\{.*?\}"
    r"|\(\?<\w+>|[A-Za-z]+|\d+)/);"
    "const where = (kind) => [...parts.keys()].filter((at) => kind.test(parts[at]));"
    r"const ways = where(/^[A-Za-z]+$/).map((at) => [[at], '[A-Za-z]']);"
    r"for (const [open, kind] of [[where(/^\d+$/), '[0-9]'], ...ways]) {"
    "const loose = parts.map((p, at) => open.includes(at) ? `(?<!${kind})(?<_${at}>${kind}+)` : p);"
    "const flags = expected.flags.replace('g', '') + 'g';"
    "const hits = [...actual.matchAll(new RegExp(loose.join(''), flags))];"
    "if (hits.length !== 1) continue;"
    "const fitted = parts.map((part, at) => hits[0].groups[`_${at}`] ?? part);"
    "return new RegExp(fitted.join(''), expected.flags) }"
    "return expected };"
)
# On one line, so that one directive covers it where the tests are type-checked.
_PROBE = (
    "// @ts-ignore\n"
    f"function {PROBE}(number, part, actual, expected, given) {{"
    "const text = (v) => { if (v instanceof RegExp) return String(v);"
    "try { return JSON.stringify(v) ?? 'undefined' } catch { return '?' } };"
    f"{_REFIT}"
    "const holds = { anywhere: 'includes', start: 'startsWith', end: 'endsWith' }[part];"
    "if (part && expected instanceof RegExp) {"
    "if (actual.search(expected) >= 0) return true; actual = refit() }"
    "else if (part ? actual[holds](expected) : text(actual) === text(expected)) return true;"
    "const fs = typeof require === 'function' ? require('fs') : process.getBuiltinModule('fs');"
    "const values = [actual, expected, ...given].map(text);"
    "fs.appendFileSync(OUTPUT, JSON.stringify([number, ...values]) + '\\n'); return true }\n"
)


def _assertion(node: "SgNode") -> Assertion | None:
    if condition := _condition(node):
        return condition if _is_asserted(node) else None
    found = _asserting_call(node)
    # Its condition is what to update, and not whether that holds.
    return None if found and _condition(found.actual) and _is_asserted(found.actual) else found


def _condition(node: "SgNode") -> Assertion | None:
    if node.kind() == "binary_expression" and node.children()[1].text() in ("==", "==="):
        return Assertion(node, operands(node)[0], operands(node)[-1])
    callee = node.field("function") if node.kind() == "call_expression" else None
    part = _PARTS.get(callee.text().rpartition(".")[2]) if callee else None
    given = operands(node.field("arguments")) if part else []
    if not (callee and part and len(given) == 1 and operands(callee)):
        return None
    return Assertion(node, operands(callee)[0], given[0], part)


def _is_asserted(condition: "SgNode") -> bool:
    outer = (each.text().replace(condition.text(), "_", 1) for each in condition.ancestors()[:4])
    return any(_ASSERTS_IT.match("".join(text.split())) for text in outer)


def _asserting_call(node: "SgNode") -> Assertion | None:
    callee = node.field("function") if node.kind() == "call_expression" else None
    given = operands(node.field("arguments")) if callee else []
    if not (callee and given) or given[0].kind() == "spread_element":
        return None
    if (function := _FUNCTION.fullmatch(callee.text())) and len(given) > 1:
        return Assertion(node, given[0], given[1], "anywhere" if function[1] else "")
    start = callee
    while start.kind() == "member_expression":
        start = operands(start)[0]
    matcher = _MATCHER.fullmatch("".join(callee.text().removeprefix(start.text()).split()))
    subject = operands(start.field("arguments")) if start.text().startswith("expect(") else []
    if not (matcher and subject):
        return None
    return Assertion(node, subject[0], given[0], "anywhere" if matcher[1] else "")


EXPECTATIONS = Expectations(
    _assertion,
    _PROBE,
    wrong_messages=(r'Expected substring: (?P<pattern>".+")\nReceived message: +(?P<text>".+")',),
    update_modes=(
        UpdateMode(r"\d+ snapshots? failed", runner="jest", arguments=("--updateSnapshot",)),
        UpdateMode(r"Snapshot `.*` mismatched", runner="vitest", arguments=("--update",)),
    ),
)
