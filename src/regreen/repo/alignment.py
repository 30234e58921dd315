"""Which lines are new, which old line became which, and which names were changed on the way."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from regreen.frozen import frozen

ALIKE = 0.4
NAME = re.compile(rb"[A-Za-z_]\w*")
_TOKEN = re.compile(rb"\w+|\S")
_MAX_PAIRS = 10_000  # a larger block is not searched for its best pair


@frozen
class Span:
    """Lines of the older file, and the newer file's lines in their place; counted from 0."""

    old: range
    new: range


class Line(NamedTuple):
    number: int
    text: str


def split_lines(content: bytes) -> list[bytes]:
    """Lines as git counts them, with their endings."""
    return re.findall(rb"[^\n]*\n|[^\n]+", content)


@lru_cache(maxsize=50_000)
def _tokens(line: bytes) -> frozenset[bytes]:
    return frozenset(_TOKEN.findall(line))


def similarity(one: bytes, other: bytes) -> float:
    ours, theirs = _tokens(one), _tokens(other)
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)


def lines_only_in(text: str, other: str) -> list[Line]:
    """Linear where a diff is not. The common ends go first, so that numbers point at the edit."""
    lines, others = text.split("\n"), other.split("\n")
    start, limit = 0, min(len(lines), len(others))
    while start < limit and lines[start] == others[start]:
        start += 1
    while min(len(lines), len(others)) > start and lines[-1] == others[-1]:
        del lines[-1], others[-1]
    spare, found = Counter(others[start:]), []
    for number, line in enumerate(lines[start:], start + 1):
        spare[line] -= 1
        if spare[line] < 0 and line.strip():
            found.append(Line(number, line))
    return found


def align(old: Sequence[bytes], new: Sequence[bytes]) -> list[Span]:
    """Cut two blocks into pairs of like lines and the runs between them, in order."""
    found, pending = [], [Span(range(len(old)), range(len(new)))]
    while pending:
        block = pending.pop()
        if pair := _best_pair(old, new, block):
            at, to = pair
            found.append(Span(range(at, at + 1), range(to, to + 1)))
            pending.append(Span(range(block.old.start, at), range(block.new.start, to)))
            pending.append(Span(range(at + 1, block.old.stop), range(to + 1, block.new.stop)))
        elif block.old or block.new:
            found.append(block)
    return sorted(found, key=lambda span: (span.new.start, span.old.start))


def _best_pair(old: Sequence[bytes], new: Sequence[bytes], block: Span) -> tuple[int, int] | None:
    if not block.old or not block.new:
        return None
    middle = len(block.old) // 2
    if len(block.old) * len(block.new) > _MAX_PAIRS:
        return block.old[middle], block.new[len(block.new) // 2]
    # Of equal pairs, the one that has moved least; then the one that halves the block.
    likeness, *_, at, to = max(
        (similarity(old[at], new[to]), -abs(i - j), -abs(i - middle), at, to)
        for i, at in enumerate(block.old)
        for j, to in enumerate(block.new)
    )
    return (at, to) if likeness >= ALIKE else None


def swapped_names(pairs: Iterable[tuple[bytes, bytes]]) -> Counter[tuple[bytes, bytes]]:
    """On how many of these pairs of lines one name gave way to another."""
    return Counter(swap for old, new in pairs for swap in dict.fromkeys(_swapped_names(old, new)))


def _swapped_names(old: bytes, new: bytes) -> Iterator[tuple[bytes, bytes]]:
    ours, theirs = _TOKEN.findall(old[:400]), _TOKEN.findall(new[:400])
    for kind, at, at_end, to, to_end in difflib.SequenceMatcher(None, ours, theirs).get_opcodes():
        if kind == "replace" and at_end - at == to_end - to:
            swaps = zip(ours[at:at_end], theirs[to:to_end], strict=True)
            yield from (swap for swap in swaps if all(map(NAME.fullmatch, swap)))


def renamed(line: bytes, names: Mapping[bytes, bytes]) -> bytes:
    return NAME.sub(lambda name: names.get(name[0], name[0]), line) if names else line
