"""A name that cannot be found: a rename that was missed, a missing import, or a typing slip."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from regreen.ecosystems.fixer import Replacement
from regreen.ecosystems.language import any_language
from regreen.ecosystems.layout import stem
from regreen.ecosystems.remedy import Diagnostic, Fix, Source, remedies_for, replacing
from regreen.ecosystems.roles import ecosystem_of, is_test_path
from regreen.evidence import Failure
from regreen.proposers import fixers, imports
from regreen.proposers.diagnostics import (
    Step,
    output_of,
    read_diagnostics,
    remedied,
    until_green,
)
from regreen.proposers.protocol import Proposal, Task, Trial
from regreen.repo.patch import Patch
from regreen.repo.trees import Tree
from regreen.source.graph import is_comment
from regreen.source.index import Index, index_of
from regreen.source.intent import code_lines, keeps_test_values
from regreen.source.spelling import WORD, is_misspelling, likeness
from regreen.source.symbols import definitions, find_definitions

_MOST_ROUNDS, _MOST_NAMES, _MOST_FILES = 6, 20, 200
_TOKEN = re.compile(r"[\w$]+|[^\s,]")  # a longer name may wrap a line, which adds a comma


def propose(task: Task) -> Proposal | None:
    """With any doubt about which name was meant, it is an option."""
    names = _Names(task)
    step, is_green = until_green(task, names.advance, _MOST_ROUNDS)
    if names.has_followed and not is_green:
        # One import in another's place looks like a rename, and both may be needed.
        other, is_green = until_green(task, _Names(task, may_follow=False).advance, _MOST_ROUNDS)
        if is_green:
            return Proposal("remedy", task.red.diff(other.tree), other.summary, needs="approval")
    if not step.whats or ((step.doubts or names.has_guessed) and not is_green):
        return None
    patch = task.red.diff(step.tree)
    return Proposal("remedy", patch, step.summary, needs="approval" if step.doubts else None)


@dataclass
class _Names:
    task: Task
    may_follow: bool = True  # what looks like a rename
    has_followed: bool = False
    has_guessed: bool = False  # with no hint from the tool, so only a green run bears it out

    def advance(self, step: Step, trial: Trial) -> Step:
        directory = self.task.command.directory
        found = [
            *self._thrown(step, trial),
            *read_diagnostics(step.tree, output_of(trial), directory),
        ]
        for bold in (False, True):
            if (after := remedied(self.task, step, found, self._fixes, bold=bold)) is not step:
                return after
        return fixers.advance(self.task, step, trial, bold=False) if step.whats else step

    def _fixes(self, source: Source, found: Sequence[Diagnostic]) -> Iterator[Fix]:
        remedies = remedies_for(source.path)
        for each in found[:_MOST_NAMES]:
            undefined = _name_in(remedies.undefined, each.message)
            if name := undefined or _name_in(remedies.unknown, each.message):
                fix = (
                    self._renamed(source, each, name)
                    or (imports.missing(source, name) if undefined else None)
                    or _respelt(source, each, name)
                    or self._guessed(source, name)
                )
                yield from filter(None, [fix])
            elif any_language("missing_module").search(each.message):
                yield from imports.from_elsewhere(source, each)
                # In any doubt, it is a package that nobody has declared.
                module = "".join(WORD.findall(each.message.partition(";")[0])[-1:])
                if fix := self._guessed(source, module, may_doubt=False):
                    yield fix

    def _thrown(self, step: Step, trial: Trial) -> Iterator[Diagnostic]:
        """An error in a test run, at the project's frame nearest to it."""
        index, directory = index_of(step.tree), self.task.command.directory
        for failure in trial.evidence.failures:
            for frame in failure.frames[:1]:
                if frame.line and (path := index.layout.resolve(frame.path, (), directory)):
                    found = Diagnostic(path, frame.line, 0, "", failure.message)
                    yield self._where_it_is_used(index, found)

    def _where_it_is_used(self, index: Index, found: Diagnostic) -> Diagnostic:
        """A test that catches an error shows no frame of it. One changed file may hold its name."""
        name, older = missing_name(found.path, found.message), self.task.baseline
        if not (name and older) or name in WORD.findall(index.text(found.path)):
            return found
        paths = index.holding(name).keys() & set(older.changed_paths(self.task.red))
        if len(paths) != 1:
            return found
        lines = enumerate(index.lines(path := paths.pop()), 1)
        line = next((number for number, text in lines if name in WORD.findall(text)), 1)
        return replace(found, path=path, line=line)

    def _guessed(self, source: Source, name: str, *, may_doubt: bool = True) -> Fix | None:
        """A word that is one key away from a name that the file can see."""
        parts = _respelling(source, name, name, None)
        near = [word for word in _vocabulary(source) if likeness(name, word)] if parts else []
        slips = [word for word in near if is_misspelling(name, word, source.files)]
        # An older name may have lost its definition, and a repeated one may be waiting for it.
        is_sure = len(slips) == len(parts) == 1 and name not in WORD.findall(source.before)
        if not (is_sure or (near and may_doubt)):
            return None
        meant, self.has_guessed = (slips or near)[0], True
        doubt = None if is_sure else f"{meant} is only the nearest name"
        return Fix(_respelling(source, name, meant, None), f"Write {meant} for {name}", doubt)

    def _renamed(self, source: Source, found: Diagnostic, name: str) -> Fix | None:
        """The change gave a definition another name, and left this use behind."""
        new = self._renames.get(name)
        if new is None or not self.may_follow:
            return None
        self.has_followed = True
        is_gone = not any(name in _defined(source, path) for path in source.files.holding(name))
        # While something of that name is still defined, other lines may mean that.
        parts = _respelling(source, name, new, None if is_gone else found.line)
        doubt = None if self._is_only_renamed(name, new) else "More than a name may have changed"
        return Fix(parts, f"Follow the rename of {name} to {new}", doubt) if parts else None

    def _is_only_renamed(self, name: str, new: str) -> bool:
        """Another unit or order of parameters shows in its definition, or in the tests' values."""
        older, red = self.task.baseline, self.task.red
        assert older
        changes = older.changes(red)
        paths = {change.path for change in changes}
        is_same = self._code_of(name, older, paths) == self._code_of(new, red, paths)
        return is_same and keeps_test_values(changes)

    def _code_of(self, name: str, tree: Tree, paths: set[str]) -> list[str]:
        """The tokens of its definitions in these files, under today's names."""
        lines = [
            line
            for path, text in index_of(tree).holding(name).items()
            if path in paths
            for each in find_definitions(path, text, name)
            for line in text.split("\n")[each.lines[0] - 1 : each.lines[1]]
            if not is_comment(line.strip())
        ]
        return [self._renames.get(token, token) for token in _TOKEN.findall("\n".join(lines))]

    @cached_property
    def _renames(self) -> dict[str, str]:
        """Old names that gave way to one new name only."""
        older, red = self.task.baseline, self.task.red
        if older is None:
            return {}
        patch = Patch.between(older, red)
        files = [file for file in patch.files if ecosystem_of(file.path)][:_MOST_FILES]
        swaps = [(old.decode(), new.decode()) for old, new in patch.renames(files, at_least=1)]
        counts = Counter(old for old, _ in swaps)
        before = index_of(older).texts(file.old_path for file in files)
        # A name that was already in use is another thing, and not this one under a new name.
        taken = {word for text in before.values() for word in re.findall(r"\w+", text)}
        return {old: new for old, new in swaps if counts[old] == 1 and new not in taken}


def missing_name(path: str, message: str) -> str | None:
    remedies = remedies_for(path)
    return _name_in(remedies.undefined, message) or _name_in(remedies.unknown, message)


def is_crash(failure: Failure) -> bool:
    """The code itself stops at a name. Where a test does, that test may be behind the code."""
    return any(
        missing_name(frame.path, failure.message)
        and (not is_test_path(frame.path) or "(caused by " in failure.message)
        for frame in failure.frames[:1]
    )


def _vocabulary(source: Source) -> list[str]:
    """The nearest first: the file's own names, its imports', its neighbours, the language's."""
    files = source.files
    code = code_lines(f"{source.text}\n{source.before}".encode(errors="replace"))
    own = WORD.findall("\n".join(code))
    imported = (
        name for path in files.imports(source.path) for name in sorted(_defined(source, path))
    )
    folder = posixpath.dirname(source.path)
    beside = (stem(path) for path in files.layout.paths if posixpath.dirname(path) == folder)
    built_in = sorted(remedies_for(source.path).built_in)
    return list(dict.fromkeys([*own, *imported, *beside, *built_in]))


def _name_in(pattern: str, message: str) -> str | None:
    found = re.search(pattern, message)
    return found[found.lastindex or 0] if found else None


def _defined(source: Source, path: str) -> set[str]:
    return {each.name for each in definitions(path, source.files.text(path))}


def _respelling(source: Source, name: str, new: str, line: int | None) -> list[Replacement]:
    """On one line, or on all."""
    if line or source.root is None:
        nodes = list(source.nodes(line or 0))
    else:
        nodes = source.root.find_all(regex=f"^{re.escape(name)}$")
    words = (node for node in nodes if node.is_leaf() and "string" not in node.kind())
    return [replacing(node, new) for node in words if node.text() == name]


def _respelt(source: Source, found: Diagnostic, name: str) -> Fix | None:
    meant = _name_in(remedies_for(source.path).suggested, found.message)
    parts = _respelling(source, name, meant, found.line) if meant else []
    if not (meant and parts):
        return None
    is_slip = name.lower() == meant.lower() or likeness(name, meant) == "slip"
    doubt = None if is_slip else f"{meant} is only the tool's guess"
    return Fix(parts, f"Write {meant} for {name}", doubt)
