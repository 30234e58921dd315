"""A patch as text to be read: its two sides, and the lines and definitions that differ."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import field, replace
from functools import cache, cached_property, lru_cache, partial
from typing import NamedTuple

from regreen.ecosystems.syntax import is_product_code, is_readable
from regreen.evidence import FileChange
from regreen.frozen import frozen
from regreen.git import GitError
from regreen.repo.alignment import Line, lines_only_in
from regreen.repo.trees import Tree
from regreen.source.symbols import Definition, definitions

_RECENT_COMMITS = 10


@frozen
class Files:
    """One side of a patch."""

    paths: Collection[str]
    read_many: Callable[[Sequence[str]], Mapping[str, bytes]]
    _texts: dict[str, str] = field(default_factory=dict)

    def text(self, path: str) -> str:
        """Empty where the file does not exist."""
        return self.texts([path])[path]

    def texts(self, paths: Sequence[str]) -> dict[str, str]:
        if missing := [path for path in paths if path not in self._texts]:
            found = self.read_many(missing)
            self._texts.update({path: _decode(found.get(path)) for path in missing})
        return {path: self._texts[path] for path in paths}


@frozen
class FileDiff:
    """One changed file. A line that only moved within it is neither added nor removed."""

    path: str
    before: str
    after: str
    created: bool
    deleted: bool

    @cached_property
    def added(self) -> list[Line]:
        return lines_only_in(self.after, self.before)

    @cached_property
    def removed(self) -> list[Line]:
        return lines_only_in(self.before, self.after)

    @property
    def first_line(self) -> int:
        return (self.added or self.removed or [Line(1, "")])[0].number

    @property
    def is_binary(self) -> bool:
        return "\0" in self.before or "\0" in self.after

    def newest(self, lines: Sequence[int]) -> int:
        """Of some lines of the new text, one that the edit adds or that comes just before such."""
        added = {line.number for line in self.added}
        return next((n for n in lines if not added.isdisjoint(range(n, n + 3))), lines[0])

    def line_of(self, *words: str) -> int:
        """Where to point for a change that involves the first of `words` that can be found."""
        for lines in (self.added, self.removed):
            for word in filter(None, words):
                for line in lines:
                    if word in line.text:
                        return line.number
        return self.first_line


@frozen
class TextPatch:
    before: Files
    after: Files
    edits: tuple[FileDiff, ...]
    history: Callable[[str], Sequence[str]] = lambda _path: ()  # a file's earlier texts

    @classmethod
    def between(cls, before: Tree, after: Tree) -> "TextPatch":
        sides = Files(before.entries, before.read_many), Files(after.entries, after.read_many)
        patch = cls.of(*sides, before.changes(after))
        return replace(patch, history=cache(partial(_earlier_texts, before)))

    @classmethod
    def of(cls, before: Files, after: Files, changes: Sequence[FileChange]) -> "TextPatch":
        edits = []
        for change in changes:
            old = before._texts[change.path] = _decode(change.before)
            new = after._texts[change.path] = _decode(change.after)
            edits.append(
                FileDiff(change.path, old, new, change.before is None, change.after is None)
            )
        return cls(before, after, tuple(edits))

    @cached_property
    def size(self) -> int:
        return sum(len(edit.added) + len(edit.removed) for edit in self.edits)

    def with_before(self, texts: Mapping[str, str]) -> "TextPatch":
        """The same result, reached from other texts of some changed files."""
        before = replace(self.before, _texts={**self.before._texts, **texts})
        edits = (replace(e, before=texts[e.path]) if e.path in texts else e for e in self.edits)
        return replace(self, before=before, edits=tuple(edits))

    def where(self, chosen: Callable[[str], bool]) -> list[FileDiff]:
        return [edit for edit in self.edits if chosen(edit.path)]

    def restores(self, edit: FileDiff) -> bool:
        """Whether an edit only puts back lines that one recent version of its file had."""
        added = Counter(line.text.strip() for line in edit.added)
        if not added:
            return False
        wanted = Counter(filter(added.__contains__, map(str.strip, edit.after.split("\n"))))
        versions = (Counter(map(str.strip, t.split("\n"))) for t in self.history(edit.path))
        return any(wanted <= version for version in versions)


def _earlier_texts(tree: Tree, path: str) -> list[str]:
    if tree.commit is None:
        return []
    words = ("log", f"--max-count={_RECENT_COMMITS}", "--format=", "--raw", "--no-abbrev")
    try:
        rows = tree.repository.git(*words, "--no-renames", tree.commit, "--", path).split(b"\n")
        blobs = (blob for row in rows for blob in row.split()[2:4] if blob.strip(b"0"))
        found = tree.repository.read_blobs(blob.decode() for blob in blobs)
    except GitError:  # a partial clone without its remote
        return []
    return [_decode(content) for content in found.values()]


def _decode(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


class Changed(NamedTuple):
    edit: FileDiff
    old: Definition
    new: tuple[Definition, ...]  # all of that name: overloads, or a property and its setter


def changed_definitions(patch: TextPatch) -> Iterator[Changed]:
    for edit in filter(_is_parsed, patch.edits):
        now, bodies = defaultdict(list), set()
        for each in definitions(edit.path, edit.after):
            now[each.qualified].append(each)
            bodies.add((each.qualified, _body(edit.after, each)))
        for old in definitions(edit.path, edit.before):
            if (old.qualified, _body(edit.before, old)) not in bodies:
                yield Changed(edit, old, tuple(now[old.qualified]))


def removed_names(patch: TextPatch) -> set[str]:
    """Those that no changed file defines any more, nor does so under another name."""
    edits = filter(_is_parsed, patch.edits)
    remaining = {each.name for edit in edits for each in definitions(edit.path, edit.after)}
    gone = {old.name for _, old, new in changed_definitions(patch) if not new}
    return gone - remaining - renames(patch).keys()


def renames(patch: TextPatch) -> dict[str, str]:
    """A definition that went while one of the same shape came."""
    found = {}
    for edit in _shrunk(patch):
        before, after = definitions(edit.path, edit.before), definitions(edit.path, edit.after)
        had, has = ({each.name for each in side} for side in (before, after))
        gone = [each for each in before if each.name not in has]
        come = {_shape(edit.after, each): each for each in after if each.name not in had}
        only = next(iter(come.values())) if len(gone) == len(come) == 1 else None
        for old in gone:
            if new := come.get(_shape(edit.before, old), only):
                found[old.name] = new.name
    return found


def _shrunk(patch: TextPatch) -> Iterator[FileDiff]:
    """Source that may have lost a name: parsing the rest would be wasted."""
    for edit in filter(_is_parsed, patch.edits):
        had, has = (
            Counter(re.findall(r"\w+", " ".join(n.text for n in side)))
            for side in (edit.removed, edit.added)
        )
        if had - has:
            yield edit


def _is_parsed(edit: FileDiff) -> bool:
    return is_product_code(edit.path) and is_readable(edit.before) and is_readable(edit.after)


@lru_cache(maxsize=4)
def _lines(text: str) -> list[str]:
    return text.split("\n")


def _body(text: str, definition: Definition) -> str:
    first, last = definition.lines
    return "".join("".join(_lines(text)[first - 1 : last]).split())


def _shape(text: str, definition: Definition) -> str:
    return _body(text, definition).replace(definition.name, "")
