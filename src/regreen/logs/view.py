"""The part of a log that Python reads: cleaned, redacted rows that know their raw line numbers."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from regreen.ecosystems.format import Hit, either, listed
from regreen.logs.clean import ERROR_MARK, last_drawn, marked_lines
from regreen.logs.raw import RawLog, Span
from regreen.logs.reports import decode

Redact = Callable[[str], str]

_ROW_START, _ROW_END = 900, 150
_REDACTED_ENDS = 1 << 16  # of a longer line; far more than is kept, and than any secret
_LONGEST_WORD = 1 << 12
_REPORT = re.compile(rb"\W{0,3}(?:<\?xml|<testsuite)|[{[]\s*\n|\[?\{[^\n]*$")
_REPORT_BYTES = 32 << 20
_KEY_EDGE = re.compile(rb"-----(BEGIN|END) [A-Z ]*PRIVATE KEY")

# What a wrapper puts before each line of the tool that it runs.
_CLOCK = r"\[\d\d:\d\d:\d\d\]:? |\d\d:\d\d:\d\d "
_WRAPPER = re.compile(rf"\n(?:{either('prefix', _CLOCK)})")

WHOLE_BYTES = 4 << 20
_WHOLE_LINES = 100_000
_TAIL_BYTES = 256 << 10
_BEFORE, _AFTER = 4 << 10, 12 << 10
_MOST_WINDOWS = 40

# Plain words that seldom appear unless something failed. Each is searched for by itself, so that
# one that a log repeats ten thousand times cannot hide another that it prints once.
_MARKERS = (
    "##[error]", "FAILED", "FAIL:", "FAIL ", "FAILURE", "✖ ", "✗ ", "AssertionError", "Error: ",
    "Exception: ", "error: ", "ERROR: ", "[ERROR]", "[error]", "fatal: ", "fatal error", "FATAL",
    "Segmentation fault", "command not found", "No such file", "No space left", "Permission denied",
    *listed("markers"),
)  # fmt: skip


class View:
    def __init__(
        self,
        numbers: Sequence[int],
        marked: Sequence[str],
        reported: Sequence[Hit] = (),
        checkout: Path | None = None,
    ) -> None:
        self.reported = reported  # the failures of reports that were decoded into rows
        self.checkout = checkout
        self.numbers = numbers
        self.flagged = {row for row, line in enumerate(marked) if line.startswith(ERROR_MARK)}
        self.texts = [clip_row(line.removeprefix(ERROR_MARK)) for line in marked]
        # Rows are quoted from `texts` and matched in `bare`, which has no wrapper's prefix.
        self.joined = _WRAPPER.sub("\n", "\n".join(["", *self.texts, ""]))[1:]
        self.bare = self.joined.split("\n")[:-1]
        self.offsets = [0, *accumulate(len(line) + 1 for line in self.bare)]
        self._folded = self.joined.encode("ascii", "replace").decode().lower()

    def __len__(self) -> int:
        return len(self.texts)

    def row_at(self, offset: int) -> int:
        return bisect_right(self.offsets, offset) - 1

    def has(self, words: str) -> bool:
        """A newline at the start of `words` stands for the start of a row."""
        return words in self.joined or self.joined.startswith(words.removeprefix("\n"))

    def rows_with(self, words: Iterable[str], *, any_case: bool = False) -> list[int]:
        """Rows that hold one of these plain words (given in lower case, for `any_case`)."""
        text = self._folded if any_case else self.joined
        rows = set()
        for word in words:
            offset = text.find(word)
            while offset >= 0:
                row = self.row_at(offset)
                rows.add(row)
                offset = text.find(word, self.offsets[row + 1])
        return sorted(rows)

    def filled(self, rows: Iterable[int]) -> list[int]:
        """Those of `rows` that exist and are not blank."""
        return [row for row in rows if 0 <= row < len(self.bare) and self.bare[row].strip()]


def clip_row(line: str) -> str:
    """The middle of a very long line is not looked at, which bounds the work of every pattern."""
    if len(line) <= _ROW_START + _ROW_END:
        return line
    return f"{line[:_ROW_START]}…{line[-_ROW_END:]}"


def spans_to_read(raw: RawLog, step: Span) -> list[Span]:
    """Of a huge step: its start, its end, and the surroundings of its rarest error markers."""
    start, end = step
    first, last = raw.lines(step)
    if end - start <= _TAIL_BYTES or (end - start <= WHOLE_BYTES and last - first <= _WHOLE_LINES):
        return [step]
    if end - start <= _REPORT_BYTES and _REPORT.match(raw.read(start, start + _TAIL_BYTES)):
        return [step]  # it can only be parsed whole
    tail = end - _TAIL_BYTES
    found = raw.search([_literal(marker) for marker in _MARKERS], (start, tail), sample=True)
    found.sort(key=len)
    # The rarest first; and the first and last place of each before its second and second last.
    turns = [offsets[turn] for turn in (0, -1) for offsets in found if offsets]
    turns += [offsets[turn] for turn in (1, -2) for offsets in found if len(offsets) > 2]
    centres = list(dict.fromkeys(turns))[:_MOST_WINDOWS]
    windows = [(max(start, at - _BEFORE), min(end, at + _AFTER)) for at in [start, *centres]]
    return _merged([*windows, (tail, end)])


def _literal(text: str) -> str:
    return re.sub(r"[\[\]()*]", r"\\\g<0>", text)


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def read_view(
    raw: RawLog, spans: Iterable[Span], redact: Redact, checkout: Path | None = None
) -> View:
    """Redaction comes before clipping and matching, so nothing later can hold part of a secret."""
    decoded = decode([row for span in spans for row in _rows(raw, span)])
    if not decoded.rows:
        return View([], [])
    lines = redact("\n".join(_ends(text) for _, text in decoded.rows)).split("\n")
    reported = [_redacted(hit, redact) for hit in decoded.hits]
    return View([number for number, _ in decoded.rows], lines, reported, checkout)


def _ends(line: str) -> str:
    if len(line) <= 2 * _REDACTED_ENDS:
        return line
    return f"{line[:_REDACTED_ENDS]} {line[-_REDACTED_ENDS:]}"


def _redacted(hit: Hit, redact: Redact) -> Hit:
    test, file, message = (text and redact(text) for text in (hit.test, hit.file, hit.message))
    return replace(
        hit, test=test, file=file, message=message, anchor=hit.rows.start if message else None
    )


def _rows(raw: RawLog, span: Span) -> Iterator[tuple[int, str]]:
    start, data = _without_cut_ends(raw, span)
    return enumerate(map(last_drawn, marked_lines(data)), raw.line_at(start))


def _without_cut_ends(raw: RawLog, span: Span) -> tuple[int, bytes]:
    """A span may begin or end within a line; half a word could be half a secret."""
    start, end = span
    data = raw.read(start, end)
    if end < raw.size:
        data = data[: _last_break(data)]
    if start == 0 or raw.read(start - 1, start) == b"\n":
        return start, data
    key = _KEY_EDGE.search(data, 0, 1 << 14)  # without its first line, no redactor knows a key
    skip = key.end() if key and key[1] == b"END" else 0
    cut = data.find(b"\n", skip, -1) + 1 or data.find(b" ", skip) + 1 or len(data)
    return start + cut, data[cut:]


def _last_break(data: bytes) -> int:
    """A line that fills much of a span is kept, and so is the start of an endless word."""
    breaks = (data.rfind(mark) + 1 for mark in (b"\n", b" "))
    return next((at for at in breaks if len(data) - at < _LONGEST_WORD), len(data))
