"""The search for the smallest part of a change whose undoing makes the command green."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import TypeVar

from regreen.locate.baseline import IsRed
from regreen.locate.located import ON_THE_PATH
from regreen.locate.undo import LineUndo, Part, Undoing
from regreen.repo.trees import Tree

T = TypeVar("T")

_FIRST_LINES, _FIRST_HUNKS, _FIRST_FILES, _LINES_IN_A_HUNK = 3, 2, 3, 6


class Probe:
    """Asks about each tree once, and about no more trees than its limit and its time allow."""

    def __init__(self, is_red: IsRed, limit: int, seconds: float = math.inf) -> None:
        self.limit = limit
        self._end = time.monotonic() + seconds  # an old tree may need a set-up of its own
        self._is_red = is_red
        self._verdicts: dict[str, bool | None] = {}

    @property
    def runs(self) -> int:
        return len(self._verdicts)

    @property
    def spent(self) -> bool:
        return self.runs >= self.limit or time.monotonic() > self._end

    def __call__(self, tree: Tree) -> bool | None:
        if tree.id not in self._verdicts and not self.spent:
            self._verdicts[tree.id] = self._is_red(tree)
        return self._verdicts.get(tree.id)


def bisect(holds: Callable[[int], bool], no: int, yes: int) -> int:
    """A number where `holds` begins, given that it does not at `no` and does at `yes`."""
    while yes - no > 1:
        middle = (no + yes) // 2
        no, yes = (no, middle) if holds(middle) else (middle, yes)
    return yes


def shrink(parts: Sequence[T], suffices: Callable[[Sequence[T]], bool]) -> list[T]:
    """The needed ones among parts that suffice together. The answer is always seen to suffice.

    The shortest sufficient prefix ends in a needed part, so k of n take about k log n questions,
    and fewer when the likely ones come first.
    """
    needed: list[T] = []
    rest = list(parts)

    def holds(count: int) -> bool:
        return suffices([*needed, *rest[:count]])

    while rest and not (needed and holds(0)):
        no, yes = 0, 1
        while yes < len(rest) and not holds(yes):
            no, yes = yes, yes * 4
        *rest, last = rest[: bisect(holds, no, min(yes, len(rest)))]
        needed.append(last)
    return needed


def smallest_undoing(undoings: Sequence[Undoing], probe: Probe) -> Tree | None:
    """A tree that `probe` saw green and that differs from red as little as it could find."""
    for stage in (_likely, _unlikely):
        for undoing in undoings:
            for parts in stage(undoing):
                if _is_green(undoing, probe, parts):
                    least = _refined(undoing, probe, parts)
                    whole = undoing.widened(least)
                    return undoing.tree(whole if _is_green(undoing, probe, whole) else least)
                if probe.spent:
                    return None
    return None


def _is_green(undoing: Undoing, probe: Probe, parts: Sequence[Part]) -> bool:
    tree = undoing.tree(parts) if parts else None
    return tree is not None and tree.id != undoing.red.id and probe(tree) is False


def _likely(undoing: Undoing) -> Iterator[Sequence[Part]]:
    hunks = undoing.hunks()
    yield from ([single] for single in undoing.single_lines[:_FIRST_LINES] if single.promise > 0)
    yield from ([hunk] for hunk in hunks[:_FIRST_HUNKS] if hunk.promise > 0)
    yield hunks


def _unlikely(undoing: Undoing) -> Iterator[Sequence[Part]]:
    """For when undoing everything is not green, as when new tests need some of the new code."""
    hunks = undoing.hunks()
    edits = [hunk for hunk in hunks if isinstance(hunk, LineUndo)]
    yield undoing.hunks(keep_renames=False)
    yield [edit for edit in edits if edit.lines]  # keeps all that was only added
    yield [edit for edit in edits if edit.promise >= ON_THE_PATH]
    yield [single for single in undoing.single_lines if single.at and single.lines]
    for path in list(dict.fromkeys(edit.path for edit in edits))[:_FIRST_FILES]:
        yield [edit for edit in edits if edit.path == path]
    # Every line of new code could be deleted, and hardly any such deletion is a fix.
    deletions = [single for single in undoing.single_lines if not single.lines][_FIRST_LINES:]
    single_lines = [single for single in undoing.single_lines if single not in deletions]
    singles = _alternating(single_lines, hunks, undoing.hunks(keep_renames=False))
    yield from ([part] for part in singles)


def _alternating(*rankings: Sequence[Part]) -> Iterable[Part]:
    return dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*rankings))))


def _refined(undoing: Undoing, probe: Probe, parts: Sequence[Part]) -> Sequence[Part]:
    """From parts that are green to the hunks that are needed, and from those to lines."""

    def suffices(some: Sequence[Part]) -> bool:
        return not probe.spent and _is_green(undoing, probe, some)

    parts = shrink(parts, suffices)
    if len(parts) == 1 and _is_one_line(parts[0]):
        return parts
    # Hunks that only need each other can hide the one line that matters.
    inside = [
        single
        for single in undoing.single_lines
        if any(_belongs_to(single, part) for part in parts)
    ]
    for single in _alternating(inside[:_LINES_IN_A_HUNK], parts[::-1][:_FIRST_HUNKS]):
        if [single] != parts and suffices([single]):
            parts = [single]
            break
    pieces = undoing.pieces(parts)
    fewer = shrink(pieces, suffices)
    return fewer if len(fewer) < len(pieces) else parts


def _is_one_line(part: Part) -> bool:
    return isinstance(part, LineUndo) and max(len(part.at), len(part.lines)) == 1


def _belongs_to(single: LineUndo, part: Part) -> bool:
    """Whether a single is within a part, or brings back one of its lines somewhere else."""
    if not isinstance(part, LineUndo):
        return any(path == single.path for path, _ in part.entries)
    within = single.path == part.path and part.at.start <= single.at.start <= part.at.stop
    return within or any(line.strip() in map(bytes.strip, part.lines) for line in single.lines)
