"""Tools that can fix what they report, as data. Each ecosystem's `fixers.py` lists its own."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from regreen.ecosystems import gathered

NEVER = r"(?!)"


@dataclass(frozen=True, order=True)
class Replacement:
    start: int  # in bytes
    end: int
    text: str


@dataclass(frozen=True)
class Fixer:
    """Patterns are regular expressions. Linters come before formatters, which tidy after them."""

    name: str  # the words that call it, or its usual ones
    fix: str  # the arguments that make it fix, safely
    files: str  # the ends of the paths that it handles
    says: str = NEVER  # output that shows it at work, where the command does not
    options: str = NEVER  # those of the job's own call that carry over, with a value
    flags: str = NEVER  # and those without
    also_called: str | None = None  # other words that mean the same check
    home: str | None = None  # without the job's call, it runs beside the nearest such file
    takes_files: bool = True
    lists: str | None = None  # a flag for a list of files, which jobs often swallow
    prose_only: bool = False  # in a name or a string, its change could alter the program
    # For a tool that prints its fixes: each one's file, as printed, and its parts.
    suggestions: Callable[[str], Iterable[tuple[str, list[Replacement]]]] | None = None


@dataclass(frozen=True)
class Lock:
    """A lock file that has fallen behind its manifest, and the command that moves it least."""

    says: str
    refresh: str
    file: str


@dataclass(frozen=True)
class Rewriter:
    """A command that writes the right files, and then fails because they had to change."""

    what: str  # completes "Apply ..."
    runs: str  # a pattern for its call
    says: str | None = None  # if it has one, its output has to show that it wrote


def fixers() -> tuple[Fixer, ...]:
    return gathered("fixers", "FIXERS")


def locks() -> tuple[Lock, ...]:
    return gathered("fixers", "LOCKS")


def rewriters() -> tuple[Rewriter, ...]:
    return gathered("fixers", "REWRITERS")


def only_reports(tool: str) -> bool:
    """Whether a tool is known to be slow and to fix nothing."""
    return tool in gathered("fixers", "ONLY_REPORT")


def apply_suggestions(source: bytes, suggestions: Iterable[list[Replacement]]) -> bytes:
    """Each is taken whole or not at all; one that touches another waits for the next round."""
    taken: list[Replacement] = []
    for parts in suggestions:
        if all(
            part.end < other.start or other.end < part.start for part in parts for other in taken
        ):
            taken += parts
    for part in sorted(taken, reverse=True):
        source = source[: part.start] + part.text.encode() + source[part.end :]
    return source
