"""Rank the rows of the steps that failed by how much a reader needs them."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from regreen.ecosystems.format import pattern
from regreen.logs.analysis import Analysis
from regreen.logs.counts import summary_rows
from regreen.logs.facts import short_name
from regreen.logs.failures import Found
from regreen.logs.noise import is_noise
from regreen.logs.wording import LIKELY, STRONG

Place = tuple[int, int]  # which analysis, and which row of its view

_FOREIGN_FRAME = pattern("foreign_frame")
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
_KEY_LINE = pattern("gutter", r"> |\S+:\d+: |\s*(?:Expected|Received|left|right)\b")


def ranked_places(analyses: Sequence[Analysis]) -> Iterator[Place]:
    """The most needed first; the brief takes as many as it has room for."""
    cause = analyses[0]
    others = {i: one for i, one in enumerate(analyses) if i and one.found}
    failed = {i: one for i, one in others.items() if one.step and one.step.status != "passed"}
    yield from ((0, row) for row in _essentials(cause))
    if not cause.found:
        return
    for index, other in others.items():
        yield from ((index, row) for row in _block(other, other.found[0])[:4])
    yield from ((0, row) for row in _details(cause) if not _is_distraction(cause, row))
    for index, other in (failed if cause.found[0].failure.confidence > 0.9 else others).items():
        yield from ((index, row) for row in _block(other, other.found[0])[:14])
    yield from ((0, row) for row in _surroundings(cause) if not _is_distraction(cause, row))
    for index, other in failed.items():
        rows = chain(_essentials(other), _details(other), _surroundings(other))
        yield from ((index, row) for row in rows)


def _essentials(analysis: Analysis) -> Iterator[int]:
    block = _block(analysis, analysis.found[0]) if analysis.found else []
    yield from block[:14]
    yield from _tail(analysis)[:5]
    yield from _early_errors(analysis)
    yield from _logged_just_before(analysis)
    yield from summary_rows(analysis.view)[-4:]
    yield from block[:28]


def _details(analysis: Analysis) -> Iterator[int]:
    view, found = analysis.view, analysis.found
    yield from _tail(analysis)[:8]
    for one in found[:3]:  # a runner's closing list often has the shortest account of a failure
        names = [short_name(test) for test in one.failure.tests[:1] if len(short_name(test)) > 5]
        yield from view.rows_with(names)[-1:]
    least = STRONG if found[0].failure.tests else LIKELY  # test names are full of error words
    for hit in analysis.asides[:3]:
        yield from [row for row in hit.rows if analysis.weights.get(row, 0) >= least][:2]
    commonest = sorted(found[4:], key=lambda one: -one.failure.count)[:16]
    for one in chain(found[1:4], commonest):
        yield from _block(analysis, one)[: 1 if one.failure.category == "lint" else 3]
    for one in found[1:4]:
        yield from _block(analysis, one)[:10]
    for rows in [rows for one in found[:4] for rows in one.repeats][:12]:
        yield from view.filled(rows[:4])[:2]


def _surroundings(analysis: Analysis) -> Iterator[int]:
    """A known format has said it all. Otherwise the explanation may be anywhere nearby."""
    view, tail = analysis.view, _tail(analysis)
    rows, known = analysis.found[0].rows, analysis.found[0].failure.confidence > 0.9
    yield from view.filled(rows[:22])
    yield from view.filled(range(rows.start - 1, rows.start - 4, -1))
    yield from tail[:12]
    if known and len(rows) > 1:
        return
    yield from view.filled(range(rows.stop, rows.stop + 8))
    yield from view.filled(range(rows.start - 1, rows.start - 16, -1))
    if known:
        return
    yield from tail[:25]
    yield from view.filled(rows[:80])
    for hit in analysis.asides[:6]:
        yield from view.filled(range(hit.rows.start - 1, hit.rows.stop + 3))[:12]
    yield from tail[:45]


def _is_distraction(analysis: Analysis, row: int) -> bool:
    """Beside a failure that a format has pinned down, a warning is only counted."""
    if row not in analysis.weights and _DIGEST.search(analysis.view.bare[row]):
        return True  # progress, and dear in tokens
    return (
        analysis.found[0].failure.confidence > 0.9
        and is_noise(analysis.view.bare[row])
        and not any(row in one.rows for one in analysis.found)
    )


def _tail(analysis: Analysis) -> list[int]:
    rows = analysis.view.filled(range(len(analysis.view) - 1, len(analysis.view) - 120, -1))
    return rows[:2] + [row for row in rows[2:] if row not in analysis.green]


def _block(analysis: Analysis, found: Found) -> list[int]:
    """A failure's rows: its message and heading, then the lines nearest to them."""
    view = analysis.view
    rows = [r for r in view.filled(found.rows[:2000]) if not _FOREIGN_FRAME.match(view.bare[r])]
    errors = {view.bare[row]: row for row in rows[::-1] if analysis.weights.get(row) == STRONG}
    telling = sorted(errors.values())[:4]
    top = found.failure.frames[0] if found.failure.frames else None

    def need(row: int) -> float:
        text = view.bare[row]
        distance = min(abs(row - found.anchor), (row - found.rows.start) * 1.5)
        if row in telling or (top and f"{top.line}" in text and top.path[-12:] in text):
            return min(distance, 2)
        return distance / 4 if _KEY_LINE.match(text) else distance

    return list(dict.fromkeys([found.anchor, *sorted(rows, key=need)]))


def _early_errors(analysis: Analysis) -> Iterator[int]:
    """The step's first real errors, which may be the set-up fault behind a later failure."""
    before = analysis.found[0].rows.start if analysis.found else 0
    rows = (row for row, value in analysis.weights.items() if value == STRONG and row < before)
    return islice(rows, 2)


def _logged_just_before(analysis: Analysis) -> list[int]:
    """A test's exception may only refer to the reason, which was logged as it failed."""
    start = analysis.found[0].rows.start if analysis.found else 0
    near = (hit for hit in analysis.asides if start - 6 <= hit.rows.stop and hit.rows.start < start)
    return [row for hit in islice(near, 1) for row in hit.rows if row in analysis.weights][:4]
