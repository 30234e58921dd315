"""The commit's edits and the patch's, and the parts of the commit that could be its fault."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher, get_close_matches
from functools import cached_property

from regreen.frozen import frozen
from regreen.proof.behaviour.functions import Versions, code_of, literals, strings, tokens
from regreen.repo.trees import Tree
from regreen.source.index import index_of

_MOST_LINES, _MOST_PIECES = 5000, 100  # of a file, and of a hunk or a line that is taken apart
_MOST_SMALL, _MOST_WHOLE = 3, 2  # words or lines, and hunks, that are suspected
_MOST_HUNKS = 10  # that are taken apart
_PIECE = re.compile(r"\s+|\d+\.\d+|\w+|[-+*/%<>=!&|^~?]+|.")
ASSIGNED = re.compile(r"(\w+) [-+*/]?= ")
_BRACKETS = (("(", ")"), ("[", "]"), ("{", "}"))
_COMPARES = ("<", ">", "<=", ">=", "==", "===", "!=", "!==")
_DEFAULTS = ("get", "getattr", "except", "catch", "?", "??")
_DECIDES = ("if", "elif", "while", "?", "case", "min", "max", "filter", "and", "or", "&&", "||")


@frozen
class Edit:
    """One that leads from the red text of a file to another version's."""

    path: str
    start: int
    end: int
    red: str
    other: str


@frozen
class Part:
    """Some of the commit's edits."""

    edits: tuple[Edit, ...]

    @property
    def added(self) -> Counter[str]:
        return tokens(self._code("red")) - tokens(self._code("other"))

    @property
    def dropped(self) -> Counter[str]:
        return tokens(self._code("other")) - tokens(self._code("red"))

    @property
    def is_feature(self) -> bool:
        """It adds a step or a case, and so is meant to change some result. The rest rewrite."""
        decisions = sum(self.added[each] - self.dropped[each] for each in _DECIDES)
        grows = self.added.total() > self.dropped.total() and not self.loses_something
        return decisions > 0 or grows

    @property
    def loses_something(self) -> bool:
        return bool(self.dropped.keys() - tokens(self._code("red")).keys())

    @property
    def rewords(self) -> bool:
        """It brings in text, as a new format does, and not only a name."""
        red, other = (set(strings(self._code(side))) for side in ("red", "other"))
        return not all(map(str.isidentifier, red - other))

    def undone(self, red: Tree) -> Tree:
        texts = index_of(red).texts({edit.path for edit in self.edits})
        for edit in sorted(self.edits, key=lambda each: -each.start):
            text = texts[edit.path]
            texts[edit.path] = text[: edit.start] + edit.other + text[edit.end :]
        return red.with_files({path: text.encode() for path, text in texts.items()})

    def _code(self, side: str) -> str:
        return "\n".join(code_of(getattr(edit, side)) for edit in self.edits)


@frozen
class Edits:
    versions: Versions

    @cached_property
    def commit(self) -> Part:
        return Part(tuple(_hunks(self.versions, self.versions.green, self.versions.commit_paths)))

    @cached_property
    def patch(self) -> list[Edit]:
        return _hunks(self.versions, self.versions.patched, self.versions.patch_paths)

    @property
    def suspects(self) -> list[Part]:
        """Words, lines and hunks of the commit: those that the patch touches, then the least."""

        def ranked(edits: Iterable[Edit]) -> list[Edit]:
            return sorted(filter(_may_be_at_fault, dict.fromkeys(edits)), key=rank)

        def rank(edit: Edit) -> tuple[bool, int]:
            return not any(_touch(edit, each) for each in self.patch), len(edit.red + edit.other)

        hunks = ranked(self.commit.edits)
        lines = [line for hunk in hunks[:_MOST_HUNKS] for line in _lines(hunk)]
        small = ranked([*lines, *(word for line in lines for word in _words(line))])
        # To undo the use of a variable that the commit works out is to undo all that went into it.
        own = set(ASSIGNED.findall(self.red)) - self.tokens[0].keys()
        small = [edit for edit in small if own.isdisjoint(Part((edit,)).added)]
        return [Part((edit,)) for edit in (*small[:_MOST_SMALL], *hunks[:_MOST_WHOLE])]

    @cached_property
    def stays_in_the_commit(self) -> bool:
        """The patch edits no line that is older than the commit, though it may add definitions."""

        def is_inside(edit: Edit) -> bool:
            return any(_touch(edit, h) and _rows(edit) <= _rows(h) for h in self.commit.edits)

        outside = [edit for edit in self.patch if not is_inside(edit)]
        return outside != self.patch and all(not e.red and e.other[:1] != " " for e in outside)

    @cached_property
    def only_brings_back(self) -> bool:
        """Some of green's code, into the commit's lines."""
        _, red, now = self.tokens
        is_back = bool(now - red) and not (self.written or self.cuts_old_code)
        return is_back and self.stays_in_the_commit

    @cached_property
    def works_around(self) -> bool:
        """The patch only adds to red: nothing that green had, and more than the commit's words."""
        _, red, now = self.tokens
        if red - now:
            return False
        added = now - red
        is_back = any(each[0].isalnum() or each in "%//" for each in added & self.commit.dropped)
        return not is_back and bool(added.keys() - self.commit.added.keys())

    @cached_property
    def cuts_old_code(self) -> bool:
        """The patch takes away from what is older than the commit, or catches more errors."""
        green, red, now = self.tokens
        return bool((green & red) - now) or not {"except", "catch"}.isdisjoint(self.written)

    @property
    def draws_a_line(self) -> bool:
        return not {*_DECIDES, *_COMPARES}.isdisjoint(self.written)

    @property
    def adds_a_default(self) -> bool:
        return not {*_DEFAULTS}.isdisjoint(self.written)

    @cached_property
    def written(self) -> list[str]:
        """The tokens that the patch adds, other than those that it brings back."""
        green, red, now = self.tokens
        return list((now - (red | green)).elements())

    @cached_property
    def new_literals(self) -> list[str | float]:
        old = literals(f"{self.green}\n{self.red}")
        return [each for each in literals(self.patched) if each not in old]

    @cached_property
    def committed_literals(self) -> set[str | float]:
        return {*literals(self.red)} - {*literals(self.green)}

    @cached_property
    def tokens(self) -> list[Counter[str]]:
        return [tokens(code) for code in (self.green, self.red, self.patched)]

    @cached_property
    def green(self) -> str:
        return self.versions.code(self.versions.green)

    @cached_property
    def red(self) -> str:
        return self.versions.code(self.versions.red)

    @cached_property
    def patched(self) -> str:
        return self.versions.code(self.versions.patched)


def _rows(edit: Edit) -> set[str]:
    return {line.strip() for line in edit.red.splitlines()} - {""}


def _touch(one: Edit, other: Edit) -> bool:
    return one.path == other.path and one.start <= other.end and other.start <= one.end


def _may_be_at_fault(edit: Edit) -> bool:
    """Undoing it changes some code, and leaves the brackets paired."""

    def unpaired(text: str) -> list[int]:
        return [text.count(opening) - text.count(closing) for opening, closing in _BRACKETS]

    is_code = code_of(edit.red).split() != code_of(edit.other).split()
    return is_code and unpaired(edit.red) == unpaired(edit.other)


def _hunks(versions: Versions, other: Tree, paths: Sequence[str]) -> list[Edit]:
    found: list[Edit] = []
    for path in (path for path in paths if path in versions.red.entries):
        red, then = (index_of(tree).text(path).splitlines(True) for tree in (versions.red, other))
        found += _edits(path, 0, red, then) if len(red) < _MOST_LINES else ()
    return found


def _lines(hunk: Edit) -> Iterator[Edit]:
    """Each line of a hunk that resembles one which it replaced."""
    at, others = hunk.start, hunk.other.splitlines(True)[:_MOST_PIECES]
    for line in hunk.red.splitlines(True)[:_MOST_PIECES]:
        for other in get_close_matches(line, others, 1, 0.5):
            yield Edit(hunk.path, at, at + len(line), line, other)
        at += len(line)


def _words(line: Edit) -> Iterator[Edit]:
    red, other = (_PIECE.findall(text)[:_MOST_PIECES] for text in (line.red, line.other))
    return _edits(line.path, line.start, red, other)


def _edits(path: str, start: int, red: list[str], other: list[str]) -> Iterator[Edit]:
    for tag, i, j, k, m in SequenceMatcher(None, red, other).get_opcodes():
        text = "".join(red[i:j])
        if tag != "equal":
            yield Edit(path, start, start + len(text), text, "".join(other[k:m]))
        start += len(text)
