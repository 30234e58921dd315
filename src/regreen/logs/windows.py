"""Which bytes of a step to read. A step of ordinary size is read whole."""

import re

from regreen.logs.raw import RawLog, Span

WHOLE_BYTES = 4 << 20
_WHOLE_LINES = 100_000
_TAIL_BYTES = 256 << 10
_BEFORE, _AFTER = 4 << 10, 12 << 10
_MOST_WINDOWS = 40

# Plain words that seldom appear unless something failed. Each is searched for by itself, so that
# one that a log repeats ten thousand times cannot hide another that it prints once.
_MARKERS = (
    "##[error]", "= FAILURES =", "= ERRORS =", "\nE   ", "short test summary", "FAILED", "FAIL:",
    "FAIL ", "FAILURE", "● ", "✖ ", "✗ ", " failing", "not ok ", "***Failed", "Failure/Error",
    "Traceback (most", "AssertionError", "Error: ", "Exception: ", "Exception in thread",
    "error: ", "error[E", "error TS", "  error  ", "ERROR: ", "[ERROR]", "[error]", "ERR!",
    "npm error", "fatal: ", "fatal error", "FATAL", "panic: ", "panicked at", "undefined reference",
    "Segmentation fault", "command not found", "No such file", "No space left", "Permission denied",
)  # fmt: skip


def spans_to_read(raw: RawLog, step: Span) -> list[Span]:
    """Of a huge step: its start, its end, and the surroundings of its rarest error markers."""
    start, end = step
    first, last = raw.lines(step)
    if end - start <= _TAIL_BYTES or (end - start <= WHOLE_BYTES and last - first <= _WHOLE_LINES):
        return [step]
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
