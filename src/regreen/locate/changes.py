"""What changed from green to red: a summary first, then only the hunks on the failing path."""

from collections.abc import Sequence

from regreen.errors import InputError
from regreen.frozen import frozen
from regreen.locate.executed import NOT_RUN, Executed
from regreen.locate.located import ON_THE_PATH, Located
from regreen.repo.patch import ChangedFile, Patch, line_numbers
from regreen.repo.trees import Tree
from regreen.source.graph import is_comment
from regreen.source.index import index_of

_CONTEXT = 3
_MAX_HUNKS, _MAX_HUNK_LINES = 20, 60
_MAX_SUBJECTS, _MAX_ROWS = 5, 20


@frozen
class ShownHunk:
    path: str
    lines: tuple[int, int]  # in the red file
    text: str  # as a unified diff from green to red

    @property
    def edited_code(self) -> list[str]:
        """The lines that it adds or removes, less comments and blank ones."""
        rows = (row[1:] for row in self.text.split("\n") if row.startswith(("+", "-")))
        return [row for row in rows if row.strip() and not is_comment(row)]


@frozen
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
        if earlier := self.commits - len(self.subjects):
            rows.append(f"  and {earlier} earlier")
        for file in self.files[:_MAX_ROWS]:
            name = f"{file.old_path} -> {file.path}" if file.status == "renamed" else file.path
            rows.append(f"  {file.status} {name} (+{file.added} -{file.deleted})")
        if len(self.files) > _MAX_ROWS:
            rows.append(f"  and {len(self.files) - _MAX_ROWS} more files")
        return "\n".join(rows)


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
    return ChangeSummary(len(subjects), newest, red.uncommitted, Patch.between(green, red).files)


def hunks_of(green: Tree, red: Tree, files: Sequence[ChangedFile]) -> list[ShownHunk]:
    older, newer = index_of(green), index_of(red)
    older.texts(file.old_path for file in files)
    newer.texts(file.path for file in files)
    spans, hunks = Patch.between(green, red).spans(files), []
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
            hunks.append(ShownHunk(file.path, line_numbers(span.new), "\n".join(rows)))
    return hunks


def _header(lines: range, before: list[str], after: list[str]) -> str:
    count = len(before) + len(lines) + len(after)
    return f"{lines.start - len(before) + bool(count)},{count}"


def _marked(mark: str, lines: list[str]) -> list[str]:
    shown = [mark + line[:500] for line in lines[:_MAX_HUNK_LINES]]
    left_out = len(lines) - len(shown)
    return [*shown, f"{mark}... {left_out} more lines"] if left_out else shown


def related_hunks(
    green: Tree,
    red: Tree,
    located: Located,
    executed: Executed = NOT_RUN,
    *,
    is_the_cause: bool = False,
) -> list[ShownHunk]:
    """The hunks that touch the failing path, the nearest first. Size counts for nothing."""
    on_path = {candidate.path for candidate in located.candidates}
    on_path |= {path for path, lines in executed.lines.items() if lines}
    files = Patch.between(green, red).files
    near_files = [file for file in files if file.path in on_path]
    hunks = hunks_of(green, red, near_files or files[: _MAX_ROWS * is_the_cause])

    def score(hunk: ShownHunk) -> float:
        if executed.clears(index_of(red), hunk.path, hunk.lines):
            return 0
        if hunk.path in executed.lines and not hunk.edited_code:
            return 0
        ran = ON_THE_PATH * executed.touches(hunk.path, hunk.lines)
        return ran + located.nearness(hunk.path, hunk.lines, hunk.text)

    nearness = {hunk: score(hunk) for hunk in hunks}
    ranked = sorted(hunks, key=lambda hunk: -nearness[hunk])
    # Below 1, only a hunk's file is on the path. That is enough where there is no better hunk, or
    # where a run has shown that the failure came with this change.
    near = [hunk for hunk in ranked if nearness[hunk] >= 1 or (is_the_cause and nearness[hunk])]
    return (near or ranked)[:_MAX_HUNKS]


def file_diff(green: Tree, red: Tree, path: str) -> str:
    """All that changed in one file."""
    patch = Patch.between(green, red)
    if file := patch.file(path):
        return patch.text(file)
    raise InputError(f"{path} has not changed since green: the summary lists the files that have")
