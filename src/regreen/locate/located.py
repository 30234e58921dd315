"""What the locate step hands on."""

from regreen.evidence import Candidate
from regreen.frozen import frozen

ON_THE_PATH = 4  # the least nearness of a change that touches a unit


@frozen
class Unit:
    """A stretch of code on the failing path."""

    path: str
    name: str | None  # None for lines that no definition holds
    lines: tuple[int, int]
    depth: int  # 0 where the evidence points, 1 for what that code uses, and so on
    via: str | None = None  # the unit that uses it


@frozen
class Located:
    candidates: tuple[Candidate, ...] = ()  # the best first
    excluded: tuple[Candidate, ...] = ()
    units: tuple[Unit, ...] = ()  # the nearest to the failure first
    package: str | None = None  # the directory of the package that owns the failure; "" is the root
    terms: tuple[str, ...] = ()  # names and values that the failure spells out

    def nearness(self, path: str, lines: tuple[int, int], text: str) -> float:
        """How close a change to these lines is to the failure; 0 is off the failing path."""
        first, last = lines
        touched = [
            unit.depth
            for unit in self.units
            if unit.path == path and first <= unit.lines[1] and unit.lines[0] <= last
        ]
        ranked = [(rank, c) for rank, c in enumerate(self.candidates) if c.path == path]
        pointed_at = any(first <= line <= last for _, c in ranked for line in c.lines)
        return (
            (ON_THE_PATH + 2 / (1 + min(touched)) if touched else 0)
            + 2 * pointed_at
            + min(2, sum(term in text for term in self.terms))
            + sum(0.9 / (1 + rank) for rank, _ in ranked)
        )
