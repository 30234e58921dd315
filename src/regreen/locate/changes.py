"""What changed from green to red: a summary first, then only the hunks on the failing path."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from regreen.errors import InputError
from regreen.locate.located import Located
from regreen.repo.plumbing import split_names
from regreen.repo.trees import Tree
from regreen.source.index import MAX_FILE_BYTES, index_of

_STATUS = {"A": "added", "D": "deleted", "R": "renamed"}
_DIFF = ("-c", f"core.bigFileThreshold={MAX_FILE_BYTES}", "diff-tree", "-r", "-M", "--histogram")
_HEADERS = re.compile(rb"(?m)^(?:index (\w+)\.\.(\w+)|@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)")
_CONTEXT = 3
_MAX_HUNKS, _MAX_HUNK_LINES = 12, 60
_MAX_SUBJECTS, _MAX_ROWS = 5, 20
_PATHS_PER_COMMAND = 500


@dataclass(frozen=True)
class ChangedFile:
    path: str
    old_path: str  # the same, unless it was renamed
    status: str  # added, deleted, renamed or modified
    added: int
    deleted: int


@dataclass(frozen=True)
class Span:
    """Lines of the older file, and the newer file's lines in their place; counted from 0."""

    old: range
    new: range


@dataclass(frozen=True)
class Hunk:
    path: str
    lines: tuple[int, int]  # in the red file
    text: str  # as a unified diff from green to red


@dataclass(frozen=True)
class ChangeSummary:
    commits: int
    subjects: tuple[str, ...]  # of the newest commits
    uncommitted: bool
    files: tuple[ChangedFile, ...]

    @property
    def text(self) -> str:
        added, deleted = sum(f.added for f in self.files), sum(f.deleted for f in self.files)
        work = " and uncommitted work" if self.uncommitted else ""
        head = f"{len(self.files)} file(s) changed (+{added} -{deleted})"
        rows = [f"{head} in {self.commits} commit(s){work}"]
        rows += [f"  commit {subject}" for subject in self.subjects]
        for file in self.files[:_MAX_ROWS]:
            name = f"{file.old_path} -> {file.path}" if file.status == "renamed" else file.path
            rows.append(f"  {file.status} {name} (+{file.added} -{file.deleted})")
        if len(self.files) > _MAX_ROWS:
            rows.append(f"  and {len(self.files) - _MAX_ROWS} more files")
        return "\n".join(rows)


@lru_cache(maxsize=8)
def changed_files(older: Tree, newer: Tree) -> tuple[ChangedFile, ...]:
    older.repository.complete(older.id)
    words = (*_DIFF, "-z", "--raw", "--numstat", older.id, newer.id)
    fields = iter(split_names(older.repository.git(*words)))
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
    return tuple(ChangedFile(*name, *counts) for name, counts in zip(named, counted, strict=True))


def changed_spans(older: Tree, newer: Tree, files: Sequence[ChangedFile]) -> dict[str, list[Span]]:
    """Where each text file changed. Sections are matched by blob, so no name has to be parsed."""
    by_blobs: dict[tuple[str, str], list[Span]] = {}
    for start in range(0, len(files), _PATHS_PER_COMMAND):
        batch = files[start : start + _PATHS_PER_COMMAND]
        paths = {path for file in batch for path in (file.path, file.old_path)}
        words = (*_DIFF, "-p", "-U0", "--full-index", older.id, newer.id, "--", *sorted(paths))
        spans: list[Span] = []
        for old, new, *numbers in _HEADERS.findall(older.repository.git(*words)):
            if old:
                spans = by_blobs[old.decode(), new.decode()] = []
            else:
                spans.append(Span(_range(*numbers[:2]), _range(*numbers[2:])))
    keys = {file.path: (_blob(older, file.old_path), _blob(newer, file.path)) for file in files}
    return {path: by_blobs.get(key, []) for path, key in keys.items()}


def _blob(tree: Tree, path: str) -> str:
    return tree.entries[path].blob if path in tree.entries else "0" * len(tree.id)


def _range(first: bytes, count: bytes) -> range:
    length = int(count or 1)
    start = int(first) - 1 if length else int(first)
    return range(start, start + length)


def line_numbers(lines: range) -> tuple[int, int]:
    """A range as 1-based line numbers; an empty one as the two lines around it."""
    return (lines.start + 1, lines.stop) if lines else (max(1, lines.start), lines.start + 1)


def summarize_changes(green: Tree, red: Tree) -> ChangeSummary:
    subjects: list[str] = []
    if green.commit and red.commit:
        words = (
            "log",
            "-z",
            "--no-merges",
            "--format=%h %s",
            f"{green.commit}..{red.commit}",
            "--",
        )
        subjects = red.repository.git(*words).decode(errors="replace").split("\0")[:-1]
    newest = tuple(subject[:100] for subject in subjects[:_MAX_SUBJECTS])
    return ChangeSummary(len(subjects), newest, red.uncommitted, changed_files(green, red))


def hunks_of(green: Tree, red: Tree, files: Sequence[ChangedFile]) -> list[Hunk]:
    older, newer = index_of(green), index_of(red)
    older.texts(file.old_path for file in files)
    newer.texts(file.path for file in files)
    spans, hunks = changed_spans(green, red, files), []
    for file in files:
        old, new = older.lines(file.old_path), newer.lines(file.path)
        own = spans[file.path] if old or new else []
        # A hunk's context stops where its neighbours' changes begin.
        floors = [0, *(span.new.stop for span in own)]
        ceilings = [*(span.new.start for span in own[1:]), len(new)]
        for span, floor, ceiling in zip(own, floors, ceilings, strict=False):
            before = new[max(floor, span.new.start - _CONTEXT) : span.new.start]
            after = new[span.new.stop : min(ceiling, span.new.stop + _CONTEXT)]
            rows = [
                f"@@ -{_header(span.old, before, after)} +{_header(span.new, before, after)} @@",
                *_marked(" ", before),
                *_marked("-", old[span.old.start : span.old.stop]),
                *_marked("+", new[span.new.start : span.new.stop]),
                *_marked(" ", after),
            ]
            hunks.append(Hunk(file.path, line_numbers(span.new), "\n".join(rows)))
    return hunks


def _header(lines: range, before: list[str], after: list[str]) -> str:
    count = len(before) + len(lines) + len(after)
    return f"{lines.start - len(before) + bool(count)},{count}"


def _marked(mark: str, lines: list[str]) -> list[str]:
    shown = [mark + line[:500] for line in lines[:_MAX_HUNK_LINES]]
    left_out = len(lines) - len(shown)
    return [*shown, f"{mark}... {left_out} more lines"] if left_out else shown


def related_hunks(green: Tree, red: Tree, located: Located) -> list[Hunk]:
    """The hunks that touch the failing path, the nearest first. Size counts for nothing."""
    on_path = {candidate.path for candidate in located.candidates}
    hunks = hunks_of(green, red, [f for f in changed_files(green, red) if f.path in on_path])
    nearness = {hunk: located.nearness(hunk.path, hunk.lines, hunk.text) for hunk in hunks}
    ranked = sorted(hunks, key=lambda hunk: -nearness[hunk])
    # Below 1, only a hunk's file is on the path: such hunks are shown where there is no better.
    return ([hunk for hunk in ranked if nearness[hunk] >= 1] or ranked)[:_MAX_HUNKS]


def file_diff(green: Tree, red: Tree, path: str) -> str:
    """All that changed in one file."""
    for file in changed_files(green, red):
        if path in (file.path, file.old_path):
            words = (*_DIFF, "-p", green.id, red.id, "--", file.old_path, file.path)
            return red.repository.git(*words).decode(errors="replace")
    raise InputError(f"{path} has not changed since green: the summary lists the files that have")
