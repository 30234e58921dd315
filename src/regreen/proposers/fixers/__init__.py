"""The first proposer: the failing tool's own fixer, on the files that it complained of."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from regreen.errors import InputError
from regreen.evidence import Command
from regreen.proposers.fixers.calls import Call, calls_in, fixing_words, position
from regreen.proposers.fixers.catalogue import (
    FIXERS,
    FRESHNESS_CHECKS,
    HOOK_RUNNERS,
    HOOKS_SAY,
    LOCKS,
    Fixer,
)
from regreen.proposers.fixers.spelling import prose_only
from regreen.proposers.fixers.suggestions import Replacement, apply_suggestions, read_suggestions
from regreen.proposers.protocol import Proposal, Task
from regreen.repo.trees import Tree
from regreen.workspace import Execution

_OUTPUT_BYTES = 16 << 20
_FILES_PER_CALL = 500
_TYPE_CHECKERS = ("mypy", "pyright", "tsc")  # slow, and they mend nothing
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]|\x1b\]8;[^\x1b\x07]*(?:\x07|\x1b\\)")


@dataclass(frozen=True)
class _Complaint:
    """What the red command said in full, which evidence only sums up."""

    output: str
    calls: list[Call]
    files: list[str]


def propose(task: Task) -> Proposal | None:
    calls = calls_in(task.red, task.command)
    script = "\n".join(" ".join(call.words) for call in calls)
    if not _is_worth_a_run(task, calls, script):
        return None
    with task.workspace.copy(task.red) as copy:
        output = _output(copy.run(task.command, "fixer"))
        left = copy.capture()
        for call in _listing_calls(calls):
            with suppress(InputError):
                output += _output(copy.run(Command(call.words, call.directory), "fixer"))
    directories = [call.directory for call in calls]
    complaint = _Complaint(output, calls, _files_named(task.red, output, directories))
    tree, used = _what_the_job_mended(task.red, left, complaint, script)
    for lock in LOCKS:
        if re.search(lock.says, output):
            start = f"{directories[-1]}/{lock.file}"
            directory = _nearest(tree, start, lock.file) or directories[-1]
            refreshed = task.workspace.relock(tree, Command(tuple(lock.refresh.split()), directory))
            used += [lock.refresh] * (refreshed.id != tree.id)
            tree = refreshed
    for fixer in FIXERS:
        mended = _run_fixer(task, tree, fixer, complaint)
        used += [fixer.name] * (mended.id != tree.id)
        tree = mended
    if tree.id == task.red.id:
        return None
    return Proposal("fixer", task.red.diff(tree), f"Apply {' and '.join(used)}")


def _listing_calls(calls: list[Call]) -> list[Call]:
    listers = [fixer for fixer in FIXERS if fixer.lists]
    plain = [call for call in calls if "-l" in call.words and "-w" not in call.words]
    return [call for call in plain if any(position(fixer, call) == 0 for fixer in listers)]


def _is_worth_a_run(task: Task, calls: list[Call], script: str) -> bool:
    """Failing tests are for other proposers, and running them again is not free."""
    failures = task.evidence.failures
    may_mend = not failures or any(failure.tool not in _TYPE_CHECKERS for failure in failures)
    is_static = task.evidence.category in ("lint", "dependency")
    if re.search(HOOK_RUNNERS, script) or (is_static and may_mend):
        return True
    if task.evidence.category == "test" and any(failure.tests for failure in failures):
        return False
    said = "\n".join(failure.excerpt for failure in failures)
    return (
        any(re.search(fixer.says, said) for fixer in FIXERS)
        or any(re.search(lock.says, said) for lock in LOCKS)
        or any(position(fixer, call) is not None for fixer in FIXERS for call in calls)
        or bool(re.search(FRESHNESS_CHECKS, script))
    )


def _what_the_job_mended(
    red: Tree, left: Tree, complaint: _Complaint, script: str
) -> tuple[Tree, list[str]]:
    """Hooks and generators write the right files, and fail because those had to change."""
    hooks = re.search(HOOKS_SAY, complaint.output)
    if not hooks and not re.search(FRESHNESS_CHECKS, script):
        return red, []
    changed = [change.path for change in red.changes(left)]
    named = [path for path in changed if path in complaint.output]
    tracked = [path for path in changed if path in red.entries]
    paths = tracked if hooks else named or tracked
    what = "the pre-commit hooks' changes" if hooks else "the job's own generator"
    return _taking(red, left, paths), [what] * bool(paths)


def _run_fixer(task: Task, tree: Tree, fixer: Fixer, complaint: _Complaint) -> Tree:
    files = [path for path in complaint.files if re.search(f"({fixer.files})$", path)]
    for command in _commands(task, fixer, complaint, files):
        try:
            with task.workspace.copy(tree) as copy:
                execution = copy.run(command, "fixer")
                after = copy.capture()
        except InputError:  # the tool is not installed, so it is not the one that complained
            return tree
        if fixer.method == "suggestions":
            after = _with_suggestions(tree, _output(execution), command.directory)
        changes = {
            c.path: c for c in tree.changes(after) if c.path in files and c.after is not None
        }
        kept = {path: change.after for path, change in changes.items()}
        if fixer.method == "spelling":
            kept = {p: prose_only(p, c.before or b"", c.after or b"") for p, c in changes.items()}
        tree = tree.with_files(kept) if kept else tree
    return tree


def _commands(
    task: Task, fixer: Fixer, complaint: _Complaint, files: list[str]
) -> Iterator[Command]:
    plans: dict[tuple[tuple[str, ...], str], list[str]] = defaultdict(list)
    own = [call for call in complaint.calls if position(fixer, call) is not None]
    for call in own:
        inside = [path for path in files if PurePosixPath(path).is_relative_to(call.directory)]
        plans[fixing_words(fixer, call), call.directory] = inside
    if not own and re.search(fixer.says, complaint.output):
        for path in files:
            home = _nearest(task.red, path, fixer.home) or task.command.directory
            plans[fixing_words(fixer, None), home].append(path)
    for (words, directory), paths in plans.items():
        relative = [f"./{posixpath.relpath(path, directory)}" for path in paths]
        for start in range(0, len(relative), _FILES_PER_CALL):
            batch = relative[start : start + _FILES_PER_CALL] if fixer.takes_files else []
            yield Command((*words, *batch), directory, task.command.env)


def _with_suggestions(tree: Tree, output: str, directory: str) -> Tree:
    found: dict[str, list[list[Replacement]]] = defaultdict(list)
    start = PurePosixPath(directory)
    for printed, parts in read_suggestions(output):
        # Cargo's paths start at the workspace, which may be above the directory.
        paths = (str(folder / printed) for folder in (start, *start.parents))
        if path := next((path for path in paths if path in tree.entries), None):
            found[path].append(parts)
    return tree.with_files({p: apply_suggestions(tree.read(p) or b"", found[p]) for p in found})


def _files_named(tree: Tree, output: str, directories: list[str]) -> list[str]:
    """The tree's files that the output names: in full, from a directory, or by a path's end."""
    by_name: dict[str, list[str]] = defaultdict(list)
    for path in tree.entries:
        by_name[posixpath.basename(path)].append(path)
    root, found = f"{tree.repository.root.resolve()}/", set()
    for word in set(re.findall(r"[^\s:,'\"`=]+", output)):
        printed = word.removeprefix("//").removeprefix(root).strip("()").rstrip(".")
        if same_name := by_name.get(posixpath.basename(printed)):
            exact = {posixpath.normpath(f"{folder}/{printed}") for folder in (".", *directories)}
            ending = posixpath.normpath(printed)
            near = [p for p in same_name if f"/{p}".endswith(f"/{ending}") or ending[2:] == p]
            found |= exact.intersection(same_name) or set(near)
    found |= {path for path in tree.entries if re.search(r"[\s:,'=]", path) and path in output}
    return sorted(path for path in found if tree.entries[path].mode.startswith("100"))


def _nearest(tree: Tree, path: str, name: str | None) -> str | None:
    folders = PurePosixPath(path).parents if name else ()
    return next((str(f) for f in folders if str(f / str(name)) in tree.entries), None)


def _taking(tree: Tree, other: Tree, paths: list[str]) -> Tree:
    return tree.with_files({path: other.read(path) for path in paths}) if paths else tree


def _output(execution: Execution) -> str:
    with execution.output.open("rb") as file:
        return _COLOUR.sub("", file.read(_OUTPUT_BYTES).decode(errors="replace"))
