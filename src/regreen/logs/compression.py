"""What a brief has to keep, and an account of what it left out."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from regreen.evidence import Dropped
from regreen.logs.analysis import Analysis
from regreen.logs.facts import base_name, short_name

Range = tuple[int, int]  # raw line numbers, both included


def must_keep(cause: Analysis) -> dict[str, str]:
    """Each fact as the log spells it, so that finding it among the quoted lines means something."""
    if not cause.found:
        return {}
    failure = cause.found[0].failure
    spelled = {"message": cause.view.bare[cause.found[0].anchor].strip()[:60]}
    if failure.tests:
        spelled["test"] = short_name(failure.tests[0])
    if failure.frames:
        spelled["stack_top"] = base_name(failure.frames[0].path)[:80]
    facts = {
        k: text for k, text in spelled.items() if re.search(r"\w", text) and cause.view.has(text)
    }
    if failure.exit_code is not None:
        facts["exit_code"] = f"exit code {failure.exit_code}"
    return facts


def dropped_sections(shown: Sequence[Range], cause: Analysis, total: int) -> Iterator[Dropped]:
    first, last = cause.step.lines if cause.step else (1, total)
    unread = [(a + 1, b - 1) for a, b in pairwise(cause.view.numbers) if b > a + 1 and b <= last]
    ranges = [(1, total), (first, last), *shown, *unread]
    borders = sorted({min(line, total + 1) for a, b in ranges for line in (a, b + 1)})
    for start, stop in pairwise(borders):
        if _within(start, shown):
            continue
        if not first <= start <= last:
            reason = f"{'before' if start < first else 'after'} the failing step"
        elif _within(start, unread):
            reason = "only searched for error markers: the step is very large"
        else:
            reason = "less telling than the lines shown"
        yield Dropped((start, stop - 1), reason)


def _within(line: int, ranges: Sequence[Range]) -> bool:
    return any(first <= line <= last for first, last in ranges)
