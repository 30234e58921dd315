"""The general path: which lines hold the cause, for tools that no format describes."""

# ruff: noqa: RUF001  (tools print these look-alike characters)

import re
from collections.abc import Set

from regreen.ecosystems.format import Hit
from regreen.logs import wording
from regreen.logs.fingerprint import steady
from regreen.logs.hits import UNKNOWN, indent
from regreen.logs.view import View
from regreen.logs.wording import FAINT, LIKELY, STRONG

_FAILED_TEST = re.compile(r"\s*([✗✘×✕]|\[-\]|FAIL(?:ED)?:?) ")
_WARNINGS_FAILED_IT = re.compile(
    r"(?i)warnings? (?:\w+ )?(?:treated )?as errors|too many warnings|warnings? in strict mode"
)
_COMPLAINT = re.compile(r"(?!info|help)[a-z][\w.-]+: ")  # by convention, under the program's name
_EXCUSED = re.compile(r"(?i)\W*(?:(?:\w+ )?(?:skipped|pending|warnings)(?: \w+)?:$|warn(?:ing)?\b)")
_QUOTED_SOURCE = re.compile(r"\W*\d+ \|")
_GIVES_UP = re.compile(r"(?i)\bfailed to [^:]*(?:://\S*)?$|\bfailed\W*$")

_NEAR = 12  # lines between two errors of one block
_RECENT = 60  # a shell stops at the first failing command, so the cause tends to be near the end
_CLOSING = 6


def weigh(view: View, harmless: Set[int]) -> dict[int, int]:
    """Rows that look like errors, in order, each with its weight."""
    rows = {*view.rows_with(wording.WORDS, any_case=True), *view.rows_with(wording.SYMBOLS)}
    ending = view.filled(range(len(view) - _RECENT, len(view)))
    closing = {*ending[-_CLOSING:], *(r for r in ending[-20:] if _COMPLAINT.match(view.bare[r]))}
    weights = {
        row: wording.weight(view.bare[row], row in view.flagged, closing=row in closing)
        for row in rows.union(view.flagged, ending)
    }
    for row in view.rows_with(("skip", "pending", "warn"), any_case=True):
        if _EXCUSED.match(view.bare[row]):
            weights |= dict.fromkeys(range(row + 1, _end(view, row)), 0)
    for row in [row for row, value in weights.items() if value == FAINT]:
        if (below := _introduced(view, row)) is not None:
            explicit = row in view.flagged or wording.is_error(view.bare[row])
            value = STRONG if explicit and wording.has_reason(view.bare[below]) else LIKELY
            weights[below] = max(weights.get(below, 0), value)
    if any(_WARNINGS_FAILED_IT.search(view.bare[row]) for row in closing):
        for row in view.rows_with(["warn"], any_case=True):
            is_verdict = _WARNINGS_FAILED_IT.search(view.bare[row])
            if is_verdict or wording.WARNING.search(view.bare[row]):
                weights[row] = FAINT if is_verdict else STRONG
    return {row: weights[row] for row in sorted(weights) if weights[row] and row not in harmless}


def _introduced(view: View, row: int) -> int | None:
    """The line that a bare heading such as "1 error:" leads to."""
    text = view.bare[row]
    if not (text.endswith((":", ":(")) and wording.is_vague(text)):
        return None
    if not re.search(r"(?i)err|fail|wrong|problem", text):
        return None
    below = [r for r in view.filled(range(row + 1, row + 7)) if not wording.is_vague(view.bare[r])]
    below = [r for r in below if not wording.is_relay(view.bare[r])]
    return next(
        (r for r in below[:2] if wording.has_reason(view.bare[r])), min(below, default=None)
    )


def general_hits(view: View, weights: dict[int, int]) -> list[Hit]:
    """Blocks of error lines, the likeliest cause first."""
    blocks: list[list[int]] = []
    reach = 0  # what is indented below an error belongs to it, however long
    for row in (row for row, value in weights.items() if value >= LIKELY):
        if blocks and (row < reach or view.numbers[row] - view.numbers[blocks[-1][-1]] <= _NEAR):
            blocks[-1].append(row)
        else:
            blocks.append([row])
        reach = _end(view, row) if row >= reach else reach

    def rank(block: list[int]) -> tuple[float, int]:
        distance = len(view) - _end(view, block[-1])
        late = 1.5 if distance <= 15 else 0.75 if distance <= _RECENT else 0
        if distance <= 3 and any(wording.has_reason(view.bare[row]) for row in block[-20:]):
            late = 2  # last words that give a reason outrank an error that the step outlived
        return -(max(weights[row] for row in block) + late), distance

    def kind(block: list[int]) -> str:
        text = view.bare[max(block, key=weights.__getitem__)]
        mark = _FAILED_TEST.match(text)
        return mark[1] if mark else steady(text)

    ranked = sorted(blocks[:1000] + blocks[1000:][-1000:], key=rank)[:8]
    if ranked and STRONG in map(weights.get, ranked[0]):
        # The same thing went wrong several times: begin with the first
        first = next(block for block in blocks[-200:] + ranked if kind(block) == kind(ranked[0]))
        ranked = [first, *(block for block in ranked if block is not first)]
    hits = [_hit(view, block, weights) for block in ranked]
    if hits and (detailed := _reported_earlier(view, hits[0], blocks, weights)):
        hits.insert(0, detailed)
    return hits


def _reported_earlier(
    view: View, summary: Hit, blocks: list[list[int]], weights: dict[int, int]
) -> Hit | None:
    """A closing table only names what failed. The reason stands where the name did before."""
    said = summary.message or ""
    names = sorted(wording.names_in(said), key=len)[-1:]
    if not (names and wording.only_names(said)):
        return None
    mentions = [row for row in view.rows_with(names) if row < summary.rows.start]
    for mention in reversed(mentions[-10:]):
        for block in blocks:
            near = [row for row in block if mention <= row < min(mention + 30, summary.rows.start)]
            if any(weights[r] == STRONG and not wording.only_names(view.bare[r]) for r in near):
                return _hit(view, near, weights)
    return None


def _hit(view: View, rows: list[int], weights: dict[int, int]) -> Hit:
    anchor = max(rows, key=weights.__getitem__)
    if not wording.has_reason(said := view.bare[anchor]):
        gives_up = _GIVES_UP.search(said)  # "failed to push" follows the line that says why
        near = [
            row
            for row in rows
            if (0 < anchor - row <= 4 and gives_up)
            or (0 < row - anchor <= 2 and weights[row] == STRONG)
        ]
        anchor = next((row for row in near if wording.has_reason(view.bare[row])), anchor)
    span = range(rows[0], min(_end(view, rows[-1]), rows[-1] + 30))
    return Hit(UNKNOWN, span, message=view.bare[anchor].strip(), anchor=anchor)


def _end(view: View, row: int) -> int:
    """The row after a line and what is indented below it."""
    depth, stop = indent(view.bare[row]), min(len(view), row + 200)
    deeper = (r for r in range(row + 1, stop) if _starts_anew(view.bare[r], depth))
    return (view.filled(range(row, next(deeper, stop))) or [row])[-1] + 1


def _starts_anew(text: str, depth: int) -> bool:
    return bool(text) and indent(text) <= depth and not _QUOTED_SOURCE.match(text)
