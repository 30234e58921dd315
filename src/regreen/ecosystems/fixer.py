"""Tools that can fix what they report, as data. Each ecosystem's `fixers.py` lists its own."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from regreen.ecosystems import gathered
from regreen.frozen import frozen

NEVER = r"(?!)"


@dataclass(frozen=True, order=True)
class Replacement:
    start: int
    end: int
    text: str


@frozen
class Suggestion:
    """A fix that a tool printed. Offsets count bytes."""

    path: str  # as printed
    parts: Sequence[Replacement]
    is_safe: bool


@frozen
class Fixer:
    """Patterns are regular expressions. Linters come before formatters, which tidy after them."""

    name: str  # the words that call it, or its usual ones
    fix: str  # the arguments that make it fix, safely
    files: str  # the ends of the paths that it handles
    says: str = NEVER  # output that shows it at work, where the command does not
    older: tuple[str, ...] = ()  # in place of `fix`, for versions that refuse its options
    unsafe: str | None = None  # the same for the fixes that it does not call safe; "" is `fix`
    options: str = NEVER  # those of the job's own call that carry over, with a value
    flags: str = NEVER  # and those without
    also_called: str | None = None  # other words that mean the same check
    home: str | None = None  # without the job's call, it runs beside the nearest such file
    takes_files: bool = True
    lists: str | None = None  # a flag for a list of files, which jobs often swallow
    prose_only: bool = False  # in a name or a string, its change could alter the program
    suggestions: Callable[[str], Iterable[Suggestion]] | None = None  # reads its output


@frozen
class Lock:
    """A lock file that has fallen behind its manifest, and the command that moves it least."""

    says: str
    refresh: str
    file: str


@frozen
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


def apart(fixes: Iterable[Sequence[Replacement]]) -> Iterator[int]:
    """The numbers of those that overlap no earlier one. The others wait for the next round."""
    taken: list[Replacement] = []
    for number, parts in enumerate(fixes):
        pairs = ((part, other) for part in parts for other in taken)
        if all(a.start != b.start and (a.end <= b.start or b.end <= a.start) for a, b in pairs):
            taken += parts
            yield number


def replaced(text: str, parts: Iterable[Replacement]) -> str:
    pieces, done = [], 0
    for part in sorted(parts):
        pieces += [text[done : part.start], part.text]
        done = part.end
    return "".join([*pieces, text[done:]])
