"""Runners' totals."""

import re

SUMS_UP = r"\s*(?:test\s|Ran\s|OK|FAILED\s\(|Tests:?\s|DONE\s|=*\s?\d+[\s.])"
_SUMMARY = re.compile(
    r"""(?:=+\s)?(?:\d+\s\w+,\s)*\d+\s\w+\sin\s[\d.]+s  # pytest
      | \s*Tests:?\s+\d | \s+\d+\s(?:passing|failing)   # jest, vitest; mocha
      | test\sresult: | Ran\s\d+\stests?\sin | (?:OK|FAILED)\s\( | DONE\s\d+\stests""",
    re.VERBOSE,
)
_RAN = re.compile(r"(\d+) (?:passed|failed|passing|failing|tests?)\b")
_NOT_RUN = re.compile(r"(?:skipped|expected failures)=(\d+)|(?<= tests, )(\d+) skipped")


def counted(lines: list[str]) -> int | None:
    """How many tests ran, by the runners' summary lines."""
    summaries = "\n".join(line for line in lines if _SUMMARY.match(line))
    skipped = sum(int(one or other) for one, other in _NOT_RUN.findall(summaries))
    return sum(map(int, _RAN.findall(summaries))) - skipped if summaries else None
