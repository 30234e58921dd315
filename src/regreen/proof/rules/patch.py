"""A patch as constraints see it: two sets of files and the lines in which they differ."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import NamedTuple

from regreen.evidence import FileChange
from regreen.git import GitError
from regreen.repo.trees import Tree

_RECENT_COMMITS = 10


class Line(NamedTuple):
    number: int
    text: str


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Edit:
    """One changed file. A line that only moved within it is neither added nor removed."""

    path: str
    before: str
    after: str
    created: bool
    deleted: bool

    @cached_property
    def added(self) -> list[Line]:
        return _lines_only_in(self.after, self.before)

    @cached_property
    def removed(self) -> list[Line]:
        return _lines_only_in(self.before, self.after)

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


@dataclass(frozen=True)
class Patch:
    before: Files
    after: Files
    edits: tuple[Edit, ...]
    history: Callable[[str], Sequence[str]] = lambda _path: ()  # a file's earlier texts

    @classmethod
    def between(cls, before: Tree, after: Tree) -> "Patch":
        sides = Files(before.entries, before.read_many), Files(after.entries, after.read_many)
        patch = cls.of(*sides, before.changes(after))
        return replace(patch, history=cache(partial(_earlier_texts, before)))

    @classmethod
    def of(cls, before: Files, after: Files, changes: Sequence[FileChange]) -> "Patch":
        edits = []
        for change in changes:
            old = before._texts[change.path] = _decode(change.before)
            new = after._texts[change.path] = _decode(change.after)
            edits.append(Edit(change.path, old, new, change.before is None, change.after is None))
        return cls(before, after, tuple(edits))

    def where(self, chosen: Callable[[str], bool]) -> list[Edit]:
        return [edit for edit in self.edits if chosen(edit.path)]

    def restores(self, edit: Edit) -> bool:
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


def _lines_only_in(text: str, other: str) -> list[Line]:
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
