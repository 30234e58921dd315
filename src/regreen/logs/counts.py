"""How many tests passed, failed and were skipped, by the runner's own summary."""

import re
from collections import Counter
from collections.abc import Iterable

from regreen.ecosystems.format import pattern
from regreen.evidence import Counts
from regreen.logs.view import View

_HINTS = (
    "passed", "failed", "passing", "failing", "pending", "skipped", " error", "failures",
    "errors=", "ran ", "pass ", "fail ", "ok (", "assertions:", "done ", " problem",
)  # fmt: skip
_SUMMARY = pattern("totals")
_TALLY = pattern("tally", r"Found \d+ errors?\b")
_SUCCESS = pattern("success")
_ANY_FAILED = re.compile(r"\b[1-9]\d* (?:failed|errors?)\b")
_KINDS = {
    "pass": "passed", "fail": "failed", "error": "failed", "skip": "skipped", "pending": "skipped",
    "ignored": "skipped", "expected fail": "skipped",
    "test": "total", "run": "total", "example": "total", "total": "total",
}  # fmt: skip
_WORD = rf"(?P<word>{'|'.join(_KINDS)})[a-z]*"
_NUMBER_FIRST = re.compile(rf"(?P<number>\d{{1,9}}) {_WORD}", re.I)
_WORD_FIRST = re.compile(rf"\b{_WORD}(?:[:=] *| )(?P<number>\d{{1,9}})", re.I)


def summary_rows(view: View) -> list[int]:
    """Rows in which a test runner or a checker sums up."""
    rows = view.rows_with(_HINTS, any_case=True)
    return [row for row in rows if _SUMMARY.match(view.bare[row]) or _TALLY.match(view.bare[row])]


def last_green_totals(view: View) -> int | None:
    """The row of the last totals, if every test passed."""
    rows = summary_rows(view)
    counts = count_tests(view.bare[row] for row in rows)
    near = (text for row in rows[-200:] for text in view.bare[max(0, row - 2) : row + 3])
    if not counts or not counts.passed or counts.failed or any(map(_ANY_FAILED.search, near)):
        return None
    return max(row for row in rows if _SUMMARY.match(view.bare[row]))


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
    return count_tests(view.bare[row] for row in view.rows_with(_HINTS, any_case=True))


def count_tests(lines: Iterable[str]) -> Counts | None:
    """Summed over every runner's totals among these cleaned lines; None if there are none."""
    totals = list(filter(_SUMMARY.match, lines))
    sums: Counter[str] = Counter()
    for text in totals:
        for found in list(_NUMBER_FIRST.finditer(text)) or _WORD_FIRST.finditer(text):
            sums[_KINDS[found["word"].lower()]] += int(found["number"])
    rest = max(0, sums["total"] - sums["failed"] - sums["skipped"])
    return Counts(sums["passed"] or rest, sums["failed"], sums["skipped"]) if totals else None
