"""A log as bytes on disk: searched in bulk, read in pieces, and never held whole."""

import os
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import hyperscan

from regreen.errors import InputError
from regreen.settings import MAX_LOG_BYTES
from regreen.text import count_newlines

Span = tuple[int, int]  # byte offsets; the end is left out

_BLOCK = 1 << 17  # small enough to stay in the processor's cache
_STRETCH = 1 << 20  # searched at a time: each call may have to wait for another thread
_OVERLAP = 256  # longer than any marker, so none is lost between two blocks
_LINE_REACH = 4096  # how far from a marker the ends of its line are looked for


class RawLog:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.size = os.fstat(descriptor).st_size
        self._lines_before = [0]  # for each block that has been counted

    def read(self, start: int, end: int) -> bytes:
        return os.pread(self._descriptor, max(0, end - max(0, start)), max(0, start))

    def search(
        self, patterns: Sequence[str], span: Span, *, sample: bool = False
    ) -> list[Sequence[int]]:
        """For each pattern, the offset of every match's last byte; with `sample`, one a block."""
        found = [array("q") for _ in patterns]
        database = _compile(tuple(patterns), sample)
        scratch = hyperscan.Scratch(database)  # our own: other threads share the database

        def note(pattern: int, _start: int, end: int, _flags: int, _context: object) -> None:
            offset = base + end - 1
            if offset >= first:
                found[pattern].append(offset)

        size = _BLOCK if sample else _STRETCH
        for first in range(span[0], span[1], size):
            base = max(span[0], first - _OVERLAP)
            data = self.read(base, min(first + size, span[1]))
            database.scan(data, match_event_handler=note, scratch=scratch)
        return list(found)

    def line_at(self, offset: int) -> int:
        """The 1-based number of the line that holds this byte."""
        block = offset // _BLOCK
        while len(self._lines_before) <= block:
            start = (len(self._lines_before) - 1) * _BLOCK
            newlines = count_newlines(self.read(start, start + _BLOCK))
            self._lines_before.append(self._lines_before[-1] + newlines)
        return self._lines_before[block] + count_newlines(self.read(block * _BLOCK, offset)) + 1

    def lines(self, span: Span) -> tuple[int, int]:
        return self.line_at(span[0]), self.line_at(max(span[0], span[1] - 1))

    def line_start(self, offset: int) -> int:
        before = self.read(offset - _LINE_REACH, offset)
        return offset - len(before) + before.rfind(b"\n") + 1

    def line_end(self, offset: int) -> int:
        after = self.read(offset, offset + _LINE_REACH)
        return offset + (after.find(b"\n") + 1 or len(after))


@contextmanager
def open_raw(path: Path) -> Iterator[RawLog]:
    with path.open("rb", buffering=0) as file:
        raw = RawLog(file.fileno())
        check_size(raw.size)
        yield raw


def check_size(size: int) -> None:
    if size > MAX_LOG_BYTES:
        raise InputError(
            f"the log is larger than the limit of {MAX_LOG_BYTES / 1024**3:g} GB: "
            "give the failing job's log alone, or its end (tail -c 1G)"
        )


@cache
def _compile(patterns: tuple[str, ...], once: bool) -> hyperscan.Database:
    database = hyperscan.Database()
    database.compile(
        expressions=[pattern.encode() for pattern in patterns],
        ids=list(range(len(patterns))),
        flags=hyperscan.HS_FLAG_SINGLEMATCH if once else 0,
    )
    return database
