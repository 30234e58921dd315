"""The first proposer: the failing tool's own fixer, on the files that it complained of."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from regreen.ecosystems.fixer import (
    Fixer,
    Replacement,
    apply_suggestions,
    fixers,
    locks,
    only_reports,
    rewriters,
)
from regreen.ecosystems.layout import join
from regreen.ecosystems.tasks import followed
from regreen.errors import InputError
from regreen.evidence import Command
from regreen.proposers.fixers.calls import fixing_words, position
from regreen.proposers.protocol import Proposal, Task
from regreen.repo.trees import Tree
from regreen.shell import Call
from regreen.source.index import index_of
from regreen.source.prose import prose_only
from regreen.text import without_escapes
from regreen.workspace import Execution

_OUTPUT_BYTES = 16 << 20
_FILES_PER_CALL = 500


@dataclass(frozen=True)
class _Complaint:
    """What the red command said in full, which evidence only sums up."""

    output: str
    calls: list[Call]
    files: list[str]


def propose(task: Task) -> Proposal | None:
    calls = followed(index_of(task.red).text, task.command.argv, task.command.directory)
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
    tree, used = _what_the_job_wrote(task.red, left, complaint, script)
    for lock in locks():
        if re.search(lock.says, output):
            start = f"{directories[-1]}/{lock.file}"
            directory = _nearest(tree, start, lock.file) or directories[-1]
            refreshed = task.workspace.relock(tree, Command(tuple(lock.refresh.split()), directory))
            used += [lock.refresh] * (refreshed.id != tree.id)
            tree = refreshed
    for fixer in fixers():
        fixed = _run_fixer(task, tree, fixer, complaint)
        used += [fixer.name] * (fixed.id != tree.id)
        tree = fixed
    if tree.id == task.red.id:
        return None
    return Proposal("fixer", task.red.diff(tree), f"Apply {' and '.join(used)}")


def _listing_calls(calls: list[Call]) -> list[Call]:
    return [
        call
        for call in calls
        for fixer in fixers()
        if fixer.lists in call.words and fixer.fix not in call.words and position(fixer, call) == 0
    ]


def _is_worth_a_run(task: Task, calls: list[Call], script: str) -> bool:
    """Failing tests are for other proposers, and running them again is not free."""
    failures = task.evidence.failures
    rewriting = [each for each in rewriters() if re.search(each.runs, script)]
    may_fix = not failures or any(not only_reports(failure.tool) for failure in failures)
    is_static = task.evidence.category in ("lint", "dependency")
    if any(each.says for each in rewriting) or (is_static and may_fix):
        return True
    if task.evidence.category == "test" and any(failure.tests for failure in failures):
        return False
    said = "\n".join([task.evidence.brief, *(failure.excerpt for failure in failures)])
    return (
        any(re.search(fixer.says, said) for fixer in fixers())
        or any(re.search(lock.says, said) for lock in locks())
        or any(position(fixer, call) is not None for fixer in fixers() for call in calls)
        or bool(rewriting)
    )


def _what_the_job_wrote(
    red: Tree, left: Tree, complaint: _Complaint, script: str
) -> tuple[Tree, list[str]]:
    for each in rewriters():
        if re.search(each.says, complaint.output) if each.says else re.search(each.runs, script):
            changed = red.changed_paths(left)
            named = [] if each.says else [path for path in changed if path in complaint.output]
            paths = named or [path for path in changed if path in red.entries]
            return _taking(red, left, paths), [each.what] * bool(paths)
    return red, []


def _run_fixer(task: Task, tree: Tree, fixer: Fixer, complaint: _Complaint) -> Tree:
    files = [path for path in complaint.files if re.search(f"({fixer.files})$", path)]
    for command in _commands(task, fixer, complaint, files):
        try:
            with task.workspace.copy(tree) as copy:
                execution = copy.run(command, "fixer")
                after = copy.capture()
        except InputError:  # the tool is not installed, so it is not the one that complained
            return tree
        if fixer.suggestions:
            after = _with_suggestions(
                tree, fixer.suggestions(_output(execution)), command.directory
            )
        changes = {
            c.path: c for c in tree.changes(after) if c.path in files and c.after is not None
        }
        kept = {path: change.after for path, change in changes.items()}
        if fixer.prose_only:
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


def _with_suggestions(
    tree: Tree, suggestions: Iterable[tuple[str, list[Replacement]]], directory: str
) -> Tree:
    found: dict[str, list[list[Replacement]]] = defaultdict(list)
    for printed, parts in suggestions:
        if path := index_of(tree).layout.resolve(printed, [f"{directory}/"], directory):
            found[path].append(parts)
    return tree.with_files({p: apply_suggestions(tree.read(p) or b"", found[p]) for p in found})


def _files_named(tree: Tree, output: str, directories: list[str]) -> list[str]:
    """A name that is exact from no directory stands for every file that ends in it."""
    layout, found = index_of(tree).layout, set()
    for word in set(re.findall(r"[^\s:,'\"`=]+", output)):
        printed = posixpath.normpath(word.strip("()").rstrip(".") or ".")
        if layout.named(posixpath.basename(printed)):
            exact = {join(folder, printed) for folder in ("", *directories)} & tree.entries.keys()
            found |= exact or set(layout.ending(printed) or filter(None, [layout.resolve(printed)]))
    found |= {path for path in tree.entries if re.search(r"[\s:,'=]", path) and path in output}
    return sorted(path for path in found if tree.entries[path].mode.startswith("100"))


def _nearest(tree: Tree, path: str, name: str | None) -> str | None:
    folders = PurePosixPath(path).parents if name else ()
    return next((str(f) for f in folders if str(f / str(name)) in tree.entries), None)


def _taking(tree: Tree, other: Tree, paths: list[str]) -> Tree:
    return tree.with_files({path: other.read(path) for path in paths}) if paths else tree


def _output(execution: Execution) -> str:
    with execution.output.open("rb") as file:
        return without_escapes(file.read(_OUTPUT_BYTES).decode(errors="replace"))
