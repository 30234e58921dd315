"""The job's own tools, run so that they fix the files that they complained of."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from regreen.ecosystems.commands import purposes
from regreen.ecosystems.fixer import Fixer, Replacement, apart, fixers, locks, replaced, rewriters
from regreen.ecosystems.layout import join
from regreen.errors import InputError
from regreen.evidence import Command
from regreen.proposers.diagnostics import Step, output_of
from regreen.proposers.fixers.calls import fixing_words, position, unchecked
from regreen.proposers.protocol import Task, Trial
from regreen.repo.trees import Tree
from regreen.shell import Call
from regreen.source.index import index_of
from regreen.source.prose import prose_only
from regreen.source.same_syntax import same_syntax

_FILES_PER_CALL = 500
_BAD_OPTION = re.compile(
    r"(?i)(unexpected|unrecognized|invalid|unknown|no such) (argument|option|flag)"
    r"|wasn't expected|is not expected in this context"
)


@dataclass
class Tools:
    task: Task
    step: Step
    trial: Trial  # red on the step's tree
    calls: Sequence[Call]

    @property
    def only_tests_fail(self) -> bool:
        evidence = self.trial.evidence
        has_tests = evidence.category == "test" and any(f.tests for f in evidence.failures)
        return has_tests and not any(
            re.search(each.says, self._output) for each in rewriters() if each.says
        )

    def safe_fixes(self) -> Step:
        step = self._known_rewrites()
        for lock in locks():
            if re.search(lock.says, self._output):
                last = self.calls[-1].directory if self.calls else self.task.command.directory
                directory = _nearest(step.tree, f"{last}/{lock.file}", lock.file) or last
                refresh = Command(tuple(lock.refresh.split()), directory)
                step = step.then(
                    self.task.workspace.relock(step.tree, refresh), f"Apply {lock.refresh}"
                )
        for fixer in fixers():
            step = step.then(self._fixed(step.tree, fixer, unsafe=False), f"Apply {fixer.name}")
        return step

    def unsafe_fixes(self) -> Step:
        for fixer in fixers():
            if fixer.unsafe is not None:
                tree = self._fixed(self.step.tree, fixer, unsafe=True)
                if tree.id != self.step.tree.id:  # one tool's at a time: it may be enough
                    doubt = "This could change what the code does"
                    return self.step.then(tree, f"Apply the unsafe fixes of {fixer.name}", doubt)
        return self.step

    def own_rewrites(self) -> Step:
        """Some tools fix the files that they are given, name them, and fail for that reason."""
        tree = self.step.tree
        taken = _kept(tree, self._left(), self._files, is_prose=False) if self._files else tree
        return self.step.then(taken, "Apply the command's own changes")

    def by_convention(self, *, bold: bool) -> Step:
        """An unknown tool: without its `--check`, or with the `--fix` that its output suggests."""
        tree = self.step.tree
        for call in self.calls:
            if any(position(fixer, call) is not None for fixer in fixers()):
                continue
            is_invited = "--fix" in self._output and "lint" in purposes(call.words)
            words = unchecked(call) or ((*call.words, "--fix") if is_invited else ())
            if not words or not call.is_literal or purposes(call.words) & {"deploy", "install"}:
                continue
            with suppress(InputError), self.task.workspace.copy(tree) as copy:
                copy.run(self._command(words, call.directory), "fixer")
                after = _kept(tree, copy.capture(), self._files or tree.entries, is_prose=False)
                is_safe = words[-1] == "--fix" or same_syntax(tree, after)
                if after.id != tree.id and (is_safe or bold):
                    doubt = None if is_safe else "It changes more than layout"
                    return self.step.then(after, f"Apply {shlex.join(words)}", doubt)
        return self.step

    def _known_rewrites(self) -> Step:
        tree, script = self.step.tree, "\n".join(" ".join(call.words) for call in self.calls)
        for each in rewriters():
            if re.search(each.says, self._output) if each.says else re.search(each.runs, script):
                left = self._left()
                changed = tree.changed_paths(left)
                named = [] if each.says else [path for path in changed if path in self._output]
                paths = named or [path for path in changed if path in tree.entries]
                return self.step.then(tree.overlaid(left, paths), f"Apply {each.what}")
        return self.step

    def _left(self) -> Tree:
        with self.task.workspace.copy(self.step.tree) as copy:
            copy.run(self.task.command, "fixer")
            return copy.capture()

    @cached_property
    def _output(self) -> str:
        """With the lists of files that the job swallowed."""
        output = output_of(self.trial)
        for call in self.calls:
            if any(_only_lists(fixer, call) for fixer in fixers()):
                with suppress(InputError):
                    command = self._command(call.words, call.directory)
                    output += output_of(self.task.workspace.run(self.step.tree, command, "fixer"))
        return output

    @cached_property
    def _files(self) -> list[str]:
        return _files_named(self.step.tree, self._output, {call.directory for call in self.calls})

    def _command(self, words: Sequence[str], directory: str) -> Command:
        return replace(self.task.command, argv=tuple(words), directory=directory, script=None)

    def _fixed(self, tree: Tree, fixer: Fixer, *, unsafe: bool) -> Tree:
        files = [path for path in self._files if re.search(f"({fixer.files})$", path)]
        spellings = (fixer.unsafe or fixer.fix,) if unsafe else (fixer.fix, *fixer.older)
        for call, directory, batch in self._plans(fixer, files):
            for arguments in spellings:
                words = (*fixing_words(fixer, call, arguments), *batch)
                try:
                    with self.task.workspace.copy(tree) as copy:
                        output = output_of(copy.run(self._command(words, directory), "fixer"))
                        after = copy.capture()
                except InputError:  # it is not installed, so it is not the one that complained
                    return tree
                if after.id != tree.id or not _BAD_OPTION.search(output):
                    break
            after = _with_suggestions(after, fixer, output, directory, unsafe=unsafe)
            tree = _kept(tree, after, files, is_prose=fixer.prose_only and not unsafe)
        return tree

    def _plans(
        self, fixer: Fixer, files: list[str]
    ) -> Iterator[tuple[Call | None, str, list[str]]]:
        plans: dict[tuple[Call | None, str], list[str]] = defaultdict(list)
        own = [call for call in self.calls if position(fixer, call) is not None]
        for call in {(fixing_words(fixer, c, ""), c.directory): c for c in own}.values():
            inside = [path for path in files if PurePosixPath(path).is_relative_to(call.directory)]
            plans[call, call.directory] = inside
        if not own and re.search(fixer.says, self._output):
            for path in files:
                home = _nearest(self.step.tree, path, fixer.home) or self.task.command.directory
                plans[None, home].append(path)
        for (start, directory), paths in plans.items():
            relative = [f"./{posixpath.relpath(path, directory)}" for path in paths]
            for at in range(0, len(relative), _FILES_PER_CALL):
                batch = relative[at : at + _FILES_PER_CALL]
                yield start, directory, batch if fixer.takes_files else []


def _only_lists(fixer: Fixer, call: Call) -> bool:
    return fixer.lists in call.words and fixer.fix not in call.words and position(fixer, call) == 0


def _kept(tree: Tree, after: Tree, files: Collection[str], *, is_prose: bool) -> Tree:
    changes = [c for c in tree.changes(after) if c.path in files and c.after is not None]
    is_all = [c.path for c in changes] == tree.changed_paths(after)
    if is_all and not is_prose and _modes(tree) == _modes(after):
        return after
    kept = {
        c.path: prose_only(c.path, c.before or b"", c.after or b"") if is_prose else c.after
        for c in changes
    }
    return tree.with_files(kept) if kept else tree


def _modes(tree: Tree) -> dict[str, str]:
    return {path: entry.mode for path, entry in tree.entries.items()}


def _with_suggestions(
    tree: Tree, fixer: Fixer, output: str, directory: str, *, unsafe: bool
) -> Tree:
    found: dict[str, list[Sequence[Replacement]]] = defaultdict(list)
    for each in fixer.suggestions(output) if fixer.suggestions else ():
        path = index_of(tree).layout.resolve(each.path, [f"{directory}/"], directory)
        if path and (unsafe or each.is_safe):
            found[path].append(each.parts)
    files = {}
    for path, fixes in found.items():
        # As Latin-1, each byte is one character.
        parts = [part for number in apart(fixes) for part in fixes[number]]
        recoded = (replace(part, text=part.text.encode().decode("latin-1")) for part in parts)
        files[path] = replaced((tree.read(path) or b"").decode("latin-1"), recoded).encode(
            "latin-1"
        )
    return tree.with_files(files) if files else tree


def _files_named(tree: Tree, output: str, directories: set[str]) -> list[str]:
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
