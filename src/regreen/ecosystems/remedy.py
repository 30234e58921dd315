"""Fixes for what a tool reports and cannot fix. Each ecosystem's `remedies.py` has `REMEDIES`."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from typing import TYPE_CHECKING

from regreen.ecosystems import offered
from regreen.ecosystems.fixer import NEVER, Replacement
from regreen.ecosystems.language import Files
from regreen.ecosystems.roles import ecosystem_of
from regreen.frozen import frozen
from regreen.text import indent_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_LINE_LIMIT = re.compile(
    r"(?i)too long\W+\d+ ?[>/] ?(\d+)|maximum (?:line length of|allowed is) (\d+)"
)


@frozen
class Diagnostic:
    """One thing that a tool says of one line."""

    path: str
    line: int
    column: int  # from 1; 0 where the tool gives none
    code: str  # the rule's; may be empty
    message: str

    @property
    def line_limit(self) -> int | None:
        """If it is about a line's length."""
        found = _LINE_LIMIT.search(self.message)
        return int(found[1] or found[2]) if found else None


@frozen
class Fix:
    """Taken whole or not at all. Offsets count characters."""

    parts: Sequence[Replacement]
    what: str  # starts a sentence: "Wrap a long line"
    doubt: str | None = None  # why only a person may accept it


@frozen
class Source:
    """A file with LF line endings, and the tree that it is in."""

    path: str
    text: str
    root: SgNode | None
    files: Files
    before: str = ""  # its text at the last green commit

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    def start(self, line: int) -> int:
        return self._starts[max(0, line - 1)] if line <= len(self._starts) else len(self.text)

    def line(self, number: int) -> str:
        return self.text[self.start(number) : self.start(number + 1)].removesuffix("\n")

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def indent(self, number: int) -> str:
        return indent_of(self.line(number))

    def nodes(self, line: int) -> Iterator[SgNode]:
        """Those that touch a line, each before its children."""
        stack = [self.root] if self.root else []
        while stack:
            yield (node := stack.pop())
            stack += [child for child in reversed(node.children()) if line in lines_of(child)]

    def with_line(self, number: int, new: str) -> Replacement:
        start = self.start(number)
        return Replacement(start, start + len(self.line(number)), new)

    def changes_to(self, text: str) -> Iterator[Replacement]:
        """Another tool's version of this file, as runs of whole lines."""
        old, new = (re.findall(r".*\n|.+", each) for each in (self.text, text))
        for kind, at, end, first, last in SequenceMatcher(None, old, new, False).get_opcodes():
            if kind != "equal":
                yield Replacement(self.start(at + 1), self.start(end + 1), "".join(new[first:last]))


Remedy = Callable[[Source, Sequence[Diagnostic]], Iterable[Fix]]


@frozen
class Imports:
    """An origin is any text that says where a name comes from, the same from every file."""

    bound: Callable[[str, str], Iterable[tuple[str, str]]]  # from a path and text: name, origin
    add: Callable[[Source, str, str], Sequence[Replacement]]  # given the name and its origin
    standard: Callable[[Source, str], str | None] = lambda _source, _name: None


@frozen
class Remedies:
    findings: tuple[Remedy, ...] = ()  # for a linter's findings
    # Why a fixer's version of a file may do more than tidy it.
    doubt: Callable[[Source, str], str | None] = lambda _source, _after: None
    imports: Imports | None = None
    built_in: Collection[str] = ()  # names and members that code uses without defining them
    # Patterns. In the first three, the group that matches is a name.
    undefined: str = NEVER  # a name that nothing in scope defines
    unknown: str = NEVER  # a member, export or keyword that its owner lacks
    suggested: str = NEVER  # the tool's one guess at what was meant
    suppression: str = NEVER  # a comment that silences a tool; its codes follow it
    unused_suppression: str = NEVER  # in a message


def remedies_for(path: str) -> Remedies:
    found: Remedies = offered("remedies", "REMEDIES").get(ecosystem_of(path) or "", Remedies())
    return found


def span_of(node: SgNode) -> tuple[int, int]:
    where = node.range()
    return where.start.index, where.end.index


def lines_of(node: SgNode) -> range:
    """Counted from 1."""
    where = node.range()
    return range(where.start.line + 1, where.end.line + 2)


def replacing(node: SgNode, text: str) -> Replacement:
    return Replacement(*span_of(node), text)
