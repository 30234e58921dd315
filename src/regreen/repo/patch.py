"""What differs between two trees: files, lines and names. Git does the comparing, once a pair."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Literal

from regreen.frozen import frozen
from regreen.repo.alignment import Span, align, split_lines, swapped_names
from regreen.repo.plumbing import split_names
from regreen.repo.trees import Tree

MAX_FILE_BYTES = 2_000_000  # a larger file is not read by lines

Status = Literal["added", "deleted", "renamed", "modified"]

_STATUS: dict[str, Status] = {"A": "added", "D": "deleted", "R": "renamed"}
_DIFF = ("-c", f"core.bigFileThreshold={MAX_FILE_BYTES}", "diff-tree", "-r", "-M", "--histogram")
_HEADERS = re.compile(rb"(?m)^(?:index (\w+)\.\.(\w+)|@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)")
_PATHS_PER_COMMAND = 500


@frozen
class ChangedFile:
    path: str
    old_path: str  # the same, unless it was renamed
    status: Status
    added: int
    deleted: int


@frozen
class Hunk:
    """One run of changed lines, with their endings and no context."""

    path: str
    span: Span
    removed: tuple[bytes, ...]
    added: tuple[bytes, ...]


class Patch:
    """Get one from `between`. Each fact is worked out when it is first asked for."""

    def __init__(self, older: Tree, newer: Tree) -> None:
        self.older, self.newer = older, newer
        self._spans: dict[str, list[Span]] = {}

    @staticmethod
    @lru_cache(maxsize=32)
    def between(older: Tree, newer: Tree) -> "Patch":
        return Patch(older, newer)

    @cached_property
    def files(self) -> tuple[ChangedFile, ...]:
        self.older.repository.has_files(self.older.id)
        fields = iter(split_names(self._diff("-z", "--raw", "--numstat")))
        named, counted = [], []
        for field in fields:
            if field.startswith(":"):
                status, old_path = _STATUS.get(field.split()[-1][0], "modified"), next(fields)
                named.append((next(fields) if status == "renamed" else old_path, old_path, status))
            else:
                *counts, name = field.split("\t", 2)
                counted.append([int(count) if count != "-" else 0 for count in counts])
                if not name:  # a rename's two names follow
                    next(fields), next(fields)
        return tuple(ChangedFile(*n, *counts) for n, counts in zip(named, counted, strict=True))

    @cached_property
    def paths(self) -> list[str]:
        """Every path that differs; both names of a renamed file."""
        return sorted({path for file in self.files for path in (file.path, file.old_path)})

    def file(self, path: str) -> ChangedFile | None:
        """By its old name or its new."""
        return self._by_path.get(path)

    def spans(self, files: Iterable[ChangedFile] | None = None) -> dict[str, list[Span]]:
        """Where each file changed, by its new path. A binary or huge file has no spans."""
        wanted = self.files if files is None else list(files)
        unread = [file for file in wanted if file.path not in self._spans]
        for start in range(0, len(unread), _PATHS_PER_COMMAND):
            self._spans.update(self._read_spans(unread[start : start + _PATHS_PER_COMMAND]))
        return {file.path: self._spans[file.path] for file in wanted}

    def hunks(self, files: Iterable[ChangedFile] | None = None) -> list[Hunk]:
        """The spans with their lines, in order."""
        spans = self.spans(files)
        with_lines = [self._by_path[path] for path, own in spans.items() if own]
        before = self.older.read_many(file.old_path for file in with_lines)
        after = self.newer.read_many(file.path for file in with_lines)
        hunks = []
        for file in with_lines:
            old = tuple(split_lines(before.get(file.old_path, b"")))
            new = tuple(split_lines(after.get(file.path, b"")))
            hunks += [
                Hunk(file.path, s, old[s.old.start : s.old.stop], new[s.new.start : s.new.stop])
                for s in spans[file.path]
            ]
        return hunks

    def renames(
        self, files: Iterable[ChangedFile] | None = None, at_least: int = 2
    ) -> list[tuple[bytes, bytes]]:
        """Names that gave way to the same other name on so many lines, the commonest first."""
        counts = swapped_names(pair for hunk in self.hunks(files) for pair in _paired(hunk))
        return [swap for swap, count in counts.most_common() if count >= at_least]

    def text(self, file: ChangedFile) -> str:
        """One file's unified diff, to be read."""
        return self._diff("-p", paths=(file.old_path, file.path)).decode(errors="replace")

    @cached_property
    def _by_path(self) -> dict[str, ChangedFile]:
        return {file.old_path: file for file in self.files} | {f.path: f for f in self.files}

    def _diff(self, *options: str, paths: Iterable[str] = ()) -> bytes:
        trees = (self.older.id, self.newer.id)
        words = (*_DIFF, "--ignore-submodules=none", *options, *trees, "--", *paths)
        return self.older.repository.git(*words)

    def _read_spans(self, files: Sequence[ChangedFile]) -> dict[str, list[Span]]:
        """Sections are matched by blob, so no name has to be parsed."""
        paths = sorted({path for file in files for path in (file.path, file.old_path)})
        diff = self._diff("-p", "-U0", "--full-index", paths=paths)
        by_blobs: dict[tuple[str, str], list[Span]] = {}
        spans: list[Span] = []
        for old, new, *numbers in _HEADERS.findall(diff):
            if old:
                spans = by_blobs[old.decode(), new.decode()] = []
            else:
                spans.append(Span(_range(*numbers[:2]), _range(*numbers[2:])))
        keys = {f.path: (_blob(self.older, f.old_path), _blob(self.newer, f.path)) for f in files}
        return {path: by_blobs.get(key, []) for path, key in keys.items()}


def spliced(lines: Sequence[bytes], changes: Iterable[tuple[range, Sequence[bytes]]]) -> bytes:
    """A file's content, with each range of its lines replaced."""
    result: list[bytes] = []
    done = 0
    for at, new in sorted(changes, key=lambda change: (change[0].start, change[0].stop)):
        result += [*lines[done : at.start], *new]
        done = max(done, at.stop)
    result += lines[done:]
    # A line that was the file's last may be so no longer.
    ended = [line if line.endswith(b"\n") else line + b"\n" for line in result[:-1]]
    return b"".join([*ended, *result[-1:]])


def line_numbers(lines: range) -> tuple[int, int]:
    """A range as 1-based line numbers; an empty one as the two lines around it."""
    return (lines.start + 1, lines.stop) if lines else (max(1, lines.start), lines.start + 1)


def _paired(hunk: Hunk) -> Iterator[tuple[bytes, bytes]]:
    for span in align(hunk.removed, hunk.added):
        if len(span.old) == len(span.new):
            for at, to in zip(span.old, span.new, strict=True):
                yield hunk.removed[at], hunk.added[to]


def _blob(tree: Tree, path: str) -> str:
    return tree.entries[path].blob if path in tree.entries else "0" * len(tree.id)


def _range(first: bytes, count: bytes) -> range:
    length = int(count or 1)
    start = int(first) - 1 if length else int(first)
    return range(start, start + length)
