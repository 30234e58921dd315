"""Source as immutable git trees: reading them, editing them and comparing them."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from regreen.evidence import FileChange, Pin
from regreen.frozen import frozen
from regreen.git import GitError
from regreen.repo.plumbing import (
    as_text,
    check_path,
    split_names,
)

if TYPE_CHECKING:
    from regreen.repo.repository import Repository

SUBMODULE, SYMLINK, EXECUTABLE, REGULAR = "160000", "120000", "100755", "100644"


class Entry(NamedTuple):
    mode: str
    blob: str


@frozen
class Tree:
    repository: "Repository"
    id: str
    commit: str | None  # the commit that it is, or that it was derived from

    @property
    def pin(self) -> Pin:
        return Pin(self.commit, self.id)

    @cached_property
    def uncommitted(self) -> bool:
        """Whether this tree differs from its commit's."""
        return self.commit is None or self.repository.tree(self.commit).id != self.id

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return self.repository.entries_of(self.id)

    def read(self, path: str) -> bytes | None:
        return self.read_many([path]).get(path)

    def read_many(self, paths: Iterable[str], max_bytes: int | None = None) -> dict[str, bytes]:
        """The contents of those paths that are files or links, less those above `max_bytes`."""
        entries = self.entries
        blobs = {p: entries[p].blob for p in paths if p in entries and entries[p].mode != SUBMODULE}
        contents = self.repository.read_blobs(blobs.values(), max_bytes)
        return {path: contents[blob] for path, blob in blobs.items() if blob in contents}

    def with_files(self, files: Mapping[str, bytes | None]) -> "Tree":
        """This tree with files written, or removed where the content is None."""
        written = {path: content for path, content in files.items() if content is not None}
        blobs = self.repository.write_blobs(list(written.values()))
        entries: dict[str, Entry | None] = dict.fromkeys(files)
        for path, blob in zip(written, blobs, strict=True):
            mode = self.entries[path].mode if path in self.entries else REGULAR
            entries[path] = Entry(REGULAR if mode == SUBMODULE else mode, blob)
        return self.with_entries(entries)

    def with_entries(self, entries: Mapping[str, Entry | None]) -> "Tree":
        """This tree with entries set, or removed where the entry is None."""
        rows = []
        for path, entry in sorted(entries.items(), key=lambda item: item[1] is not None):
            check_path(path)
            details = f"{entry.mode} {entry.blob}" if entry else f"0 {'0' * len(self.id)}"
            rows.append(os.fsencode(f"{details}\t{path}\0"))
        return self._edited("update-index", "-z", "--index-info", stdin=b"".join(rows))

    def overlaid(self, source: "Tree", paths: Iterable[str]) -> "Tree":
        """With these paths as they are in `source`, modes and absence included."""
        return self.with_entries({path: source.entries.get(path) for path in paths})

    def apply(self, patch: str) -> "Tree":
        options = ("--cached", "--unidiff-zero", "--whitespace=nowarn")
        return self._edited("apply", *options, stdin=patch.encode())

    def merged(self, base: "Tree", other: "Tree") -> "Tree | None":
        """This tree plus the change from `base` to `other`; None if the two conflict."""
        patch = self.repository.git(
            "diff-tree", "-p", "--binary", "--full-index", base.id, other.id
        )
        try:
            return self._edited("apply", "--cached", "--3way", "--whitespace=nowarn", stdin=patch)
        except GitError:
            return None

    def _edited(self, *words: str, stdin: bytes) -> "Tree":
        if not stdin:
            return self
        with self.repository.index(self.id) as env:
            self.repository.git(*words, stdin=stdin, env=env)
            return Tree(self.repository, self.repository.write_tree(env), self.commit)

    def diff(self, later: "Tree", context: int = 3) -> str:
        """The patch from this tree to `later`. `apply` takes it back, byte for byte."""
        words = ("diff-tree", "-p", "--binary", f"-U{context}", self.id, later.id)
        try:
            return self.repository.about_trees(*words).decode()
        except UnicodeDecodeError:
            patch = self.repository.git(*words, "--full-index")
            return as_text(patch, lambda blob: self.repository.git("cat-file", "blob", blob))

    def changed_paths(self, later: "Tree") -> list[str]:
        words = (
            "diff-tree",
            "-r",
            "-z",
            "--name-only",
            "--ignore-submodules=none",
            self.id,
            later.id,
        )
        return split_names(self.repository.about_trees(*words)) if self.id != later.id else []

    def changes(self, later: "Tree") -> list[FileChange]:
        paths = self.changed_paths(later)
        before, after = self.read_many(paths), later.read_many(paths)
        return [FileChange(path, before.get(path), after.get(path)) for path in paths]
