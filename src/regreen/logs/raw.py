"""A log as bytes on disk: searched in bulk, read in pieces, and never held whole."""

from __future__ import annotations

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
from regreen.threads import map_ahead

Span = tuple[int, int]  # byte offsets; the end is left out

_BLOCK = 1 << 18  # small enough to stay in the processor's cache
_STRETCH = 16 * _BLOCK  # a thread's share at a time
_SAMPLE = 1 << 17
_OVERLAP = 256  # longer than any marker, so none is lost between two blocks
_LINE_REACH = 4096  # how far from a marker the ends of its line are looked for


class RawLog:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.size = os.fstat(descriptor).st_size
        self._lines_before = [0]  # for each block that has been counted
        self._newlines: dict[int, int] = {}  # in each block that a search has read, by its start

    def read(self, start: int, end: int) -> bytes:
        return os.pread(self._descriptor, max(0, end - max(0, start)), max(0, start))

    def search(
        self, patterns: Sequence[str], span: Span, *, sample: bool = False
    ) -> list[Sequence[int]]:
        """For each pattern, the offset of each match's last byte; with `sample`, one in 128 kB."""
        database, size = _compile(tuple(patterns), sample), _SAMPLE if sample else _BLOCK

        def in_stretch(start: int) -> list[array[int]]:
            found = [array("q") for _ in patterns]
            scratch = hyperscan.Scratch(database)  # our own: other threads share the database

            def note(pattern: int, _start: int, end: int, _flags: int, _context: object) -> None:
                if (offset := base + end - 1) >= first:
                    found[pattern].append(offset)

            for first in range(start, min(start + _STRETCH, span[1]), size):
                base = max(span[0], first - _OVERLAP)
                data = self.read(base, min(first + size, span[1]))
                database.scan(data, match_event_handler=note, scratch=scratch)
                self._count(first, data, first - base)
            return found

        offsets = [array("q") for _ in patterns]
        for found in map_ahead(in_stretch, range(*span, _STRETCH), threads=2):
            for known, more in zip(offsets, found, strict=True):
                known.extend(more)
        return list(offsets)

    def _count(self, start: int, data: bytes, overlap: int) -> None:
        """Spares `line_at` from reading a block again."""
        if len(data) - overlap == _BLOCK:
            self._newlines[start] = count_newlines(data) - count_newlines(data[:overlap])

    def line_at(self, offset: int) -> int:
        """The 1-based number of the line that holds this byte."""
        block = offset // _BLOCK
        while len(self._lines_before) <= block:
            start = (len(self._lines_before) - 1) * _BLOCK
            newlines = self._newlines.get(start) or count_newlines(self.read(start, start + _BLOCK))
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
