"""How many tests passed, failed and were skipped, by the runner's own summary."""

# ruff: noqa: RUF001  (tools print these look-alike characters)

import re
from collections import Counter

from regreen.evidence import Counts
from regreen.logs.view import View

_HINTS = (
    "passed", "failed", "passing", "failing", "pending", "skipped", " error", "failures",
    "errors=", "ran ", "pass ", "fail ", "ok (", "assertions:", " problem",
)  # fmt: skip
_SUMMARY = re.compile(
    r"=* ?\d+ (?:passed|failed|errors?|skipped)\b.* in [\d.]+ ?s"  # pytest
    r"|\s*Tests:? +\d|test result: |\s*Summary \[|\s+\d+ (?:passing|failing|pending)\b"
    r"|\s+\d+ (?:passed|failed|skipped)(?: \(.*\))?$|[#ℹ] (?:pass|fail|skipped) \d+$"
    r"|Ran \d+ tests? in |(?:FAILED|OK) \((?:\w+=)?\d|(?:\[\w+\] )?Tests run: (?!.*Time elapsed)"
    r"|\d+ (?:examples?|runs|tests?)(?: completed)?, |(?:Failed|Passed)! +- "
)
_TALLY = re.compile(r"Found \d+ errors?\b|✖ \d+ problems?|.{1,80}\.{5}Failed$")
_SUCCESS = re.compile(r"All checks passed|Success: no issues|All matched files use|ok  \t|PASS$")
_KINDS = {
    "pass": "passed", "fail": "failed", "error": "failed", "skip": "skipped", "pending": "skipped",
    "ignored": "skipped", "test": "total", "run": "total", "example": "total", "total": "total",
}  # fmt: skip
_WORD = rf"(?P<word>{'|'.join(_KINDS)})[a-z]*"
_NUMBER_FIRST = re.compile(rf"(?P<number>\d{{1,9}}) {_WORD}", re.I)
_WORD_FIRST = re.compile(rf"(?<!expected )\b{_WORD}(?:[:=] *| )(?P<number>\d{{1,9}})", re.I)


def summary_rows(view: View) -> list[int]:
    """Rows in which a test runner or a checker sums up."""
    rows = view.rows_with(_HINTS, any_case=True)
    return [row for row in rows if _SUMMARY.match(view.bare[row]) or _TALLY.match(view.bare[row])]


def ends_green(view: View) -> bool:
    """The output closes with a runner's word that all was well."""
    last = view.filled(range(len(view) - 12, len(view)))[-6:]
    if last and _SUCCESS.match(view.bare[last[-1]]):
        return True
    closing = [row for row in last if _SUMMARY.match(view.bare[row])]
    if not closing or re.search(r"(?i)error|fail|fatal", "".join(view.bare[closing[-1] + 1 :])):
        return False
    counts = counts_in(view)
    return bool(counts and counts.passed and not counts.failed)


def counts_in(view: View) -> Counts | None:
    """Summed over the step, which may run several suites."""
    sums: Counter[str] = Counter()
    for row in view.rows_with(_HINTS, any_case=True):
        if _SUMMARY.match(text := view.bare[row]):
            for found in list(_NUMBER_FIRST.finditer(text)) or _WORD_FIRST.finditer(text):
                sums[_KINDS[found["word"].lower()]] += int(found["number"])
    if not sums:
        return None
    rest = max(0, sums["total"] - sums["failed"] - sums["skipped"])
    return Counts(sums["passed"] or rest, sums["failed"], sums["skipped"])
