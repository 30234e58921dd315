"""Rank a step's rows by how much a reader needs them."""

import re
from collections.abc import Iterator

from regreen.logs.analysis import Analysis
from regreen.logs.failures import Found
from regreen.logs.signals import LIKELY, STRONG
from regreen.logs.view import View

_FOREIGN_FRAME = re.compile(
    r"\s+at .*(?:node_modules|node:|\b(?:java|jdk|sun|org\.junit|org\.gradle)[./])|\s+at /rustc/"
)
_KEY_LINE = re.compile(r"E  |> |\S+:\d+: |\s*(?:Expected|Received|left|right)\b")


def ranked_rows(analysis: Analysis) -> Iterator[int]:
    """Rows to quote, the most needed first; the brief takes as many as it has room for."""
    view, found = analysis.view, analysis.found
    tail = view.filled(range(len(view) - 120, len(view)))[::-1]
    known = bool(found) and found[0].failure.confidence > 0.9
    if found:
        yield found[0].anchor
        yield from _block(view, found[0])[:14]
    yield from tail[:5]
    yield from _early_error(analysis)
    if found:
        yield from _block(view, found[0])[:30]
    yield from tail[:10]
    for one in found[1:4]:
        yield from _block(view, one)[:10]
    for rows in [rows for one in found[:4] for rows in one.repeats][:12]:
        yield from view.filled(rows)[:2]
    for one in found[4:20]:
        yield from _block(view, one)[:3]
    if found:
        yield from view.filled(range(found[0].rows.start - 1, found[0].rows.start - 4, -1))
    for hit in analysis.asides[:3]:
        yield from [row for row in hit.rows if analysis.weights.get(row, 0) >= LIKELY][:3]
    if known:
        return
    if found:
        rows = found[0].rows
        yield from view.filled(range(rows.stop, rows.stop + 8))
        yield from view.filled(range(rows.start - 1, rows.start - 10, -1))
    yield from (row for row in tail[:25] if row not in analysis.green)
    for hit in analysis.asides[:4]:
        yield from view.filled(range(hit.rows.start - 1, hit.rows.stop + 3))[:12]
    yield from (row for row in tail[:45] if row not in analysis.green)


def _block(view: View, found: Found) -> list[int]:
    """A failure's rows: its heading and message, then the lines nearest to them."""
    rows = view.filled(found.rows[:2000])
    if len(rows) > 20:
        rows = [row for row in rows if not _FOREIGN_FRAME.match(view.bare[row])]
    top = found.failure.frames[0] if found.failure.frames else None

    def need(row: int) -> float:
        text = view.bare[row]
        distance = min(abs(row - found.anchor), (row - found.rows.start) * 1.5)
        if top and f"{top.line}" in text and top.path.rpartition("/")[2] in text:
            return min(distance, 2)
        return distance / 4 if _KEY_LINE.match(text) else distance

    return sorted(rows, key=need)


def _early_error(analysis: Analysis) -> list[int]:
    """The step's first real error, which may be the set-up fault behind a later failure."""
    before = analysis.found[0].rows.start if analysis.found else 0
    rows = (row for row, value in analysis.weights.items() if value == STRONG and row < before)
    return [row for row, _ in zip(rows, range(2), strict=False)]
