"""What it takes to describe a test runner: how it starts, reports, narrows and fails on purpose."""

import json
import math
import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from functools import cache
from pathlib import Path
from typing import Literal

from regreen.ecosystems import gathered
from regreen.frozen import frozen

Outcome = Literal["failed", "passed", "skipped"]

# A hook sets this once a test begins, so that a runner that the test starts is part of that test.
INSIDE_A_TEST = "REGREEN_INSIDE_A_RUNNER"
_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed"}
_RUNS_NOTHING = re.compile(r"--(?:collect-only|co|no-run|list[\w-]*|version)|-[cN]|-?list")
_ONLY_NAMES_IT = ("install", "add", "echo", "which")


@frozen
class Case:
    """One test in one run."""

    runner: str
    scope: str  # its file, package or class; empty where the runner does not say
    name: str
    outcome: Outcome
    file: str | None = None  # relative to the repository's root
    broken: bool = False  # no test, but a scope that failed to load or to set up
    hung: bool = False  # it was still running when the time was up

    @property
    def id(self) -> str:
        if runner_named(self.runner).names_are_whole:
            return self.name
        return "::".join(filter(None, (self.scope, self.name)))

    @property
    def title(self) -> str:
        """Its name without the number that a report gives to a namesake."""
        return re.sub(r" #\d+$", "", self.name)

    @property
    def is_in_a_test_file(self) -> bool:
        return not self.broken and bool(re.match(runner_named(self.runner).own_tests, self.name))


@frozen
class Place:
    """Where a command runs."""

    root: Path  # of the copy, as the command sees it
    checkout: Path  # which stands for `root` in what the command printed
    directory: str  # the command's own, inside the root
    paths: Collection[str]  # the tree's files
    folder: Path  # for hooks and reports; outside the tree, and the same inside the sandbox
    read: Callable[[str], bytes | None] = lambda _: None  # one of those files
    seconds: float = math.inf  # the command's time limit

    def tracked(self, path: str) -> str | None:
        """The tree's file for a path from the command's directory or from the root."""
        paths = (posixpath.normpath(posixpath.join(start, path)) for start in (self.directory, "."))
        return next((each for each in paths if each in self.paths), None)


@frozen
class Variable:
    """A value to put in front of what the variable holds already."""

    name: str
    value: str
    separator: str = " "


@frozen
class Hook:
    """What makes a runner report. Variables do it, as they reach through any wrapper."""

    variables: tuple[Variable, ...] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)  # to put in the place's folder
    pipe: str = ""  # a pipe to make there, which takes the JUnit XML of any number of sessions
    # For what no variable can say: a pattern and its replacement, in a direct call of the runner.
    rewrite: tuple[str, str] | None = None


@frozen
class Listing:
    """Makes a runner report every test and run none. Where that has no effect, they all run."""

    hook: Callable[[Place], Hook] = lambda _: Hook(files={"listing": b""})  # for regreen's hooks
    shows_skips: bool = False  # it calls a test skipped only if a real run would


@frozen
class Files:
    """How to start a runner on test files of regreen's choosing."""

    takes: str  # matches their paths
    # Given the command's later words and the paths, the words to put there. None if it runs them.
    words: Callable[[Sequence[str], list[str]], Sequence[str] | None] = lambda _, paths: paths
    start: tuple[str, ...] = ()  # the words that start it, where no command of the project does


@frozen
class Plant:
    """A test that must fail, for the end of a file of tests."""

    takes: str  # matches that file's path
    source: Callable[[str, str], str]  # given the test's name and the file's text
    prefix: str = "test_"  # of the name
    # Text in the file that defines a test of this name, for a runner that names no file.
    defined_by: Callable[[str], str] | None = None


@frozen
class Stack:
    """How a process whose time is up says where it is: in its output, or in a `*.stack` file."""

    process: str  # matches its name
    signal: int
    heading: str  # matches the start of one thread's stack
    frame: str  # with groups `path`, `line` and `symbol`
    mark: str = ""  # shows that a stack is this runner's, where the command does not
    needs: tuple[Variable, ...] = ()  # what only a run that is known to hang can be given


@frozen
class Runner:
    """One that gives no way to read its results is only known by name."""

    name: str
    program: str = ""  # matches the name of the program or module that starts it,
    verb: str = ""  # and this, if given, a later word
    # Given this runner's tests to narrow the run to, or none for all. It may run more than those.
    # One with no name stands for its file or scope. A hook finds them in `only-NAME.tsv`.
    listen: Callable[[Place, Sequence[Case]], Hook] | None = None
    narrows: bool = False
    # Makes it leave these tests out. It may leave out more, or fewer.
    without: Callable[[Sequence[Case]], Variable] | None = None
    none_found: int = 0  # its exit code when it is narrowed to tests that are not there
    logged_as: str = ""  # the tool of its log format, if that is not its name
    not_in_name: str = ""  # matches what a log adds to a test's name
    # Its results: in files named `*.NAME` in the folder, in lines that it prints, or in JUnit XML.
    written: Callable[[bytes, str, Place], Iterable[Case]] | None = None
    prints: str = ""  # matches the start of each line that `printed` needs
    printed: Callable[[list[str], Place], Iterable[Case]] | None = None
    junit: Callable[[Place], Callable[[str, str, Outcome], Case | None]] | None = None
    listing: Listing | None = None
    files: Files | None = None
    plant: Plant | None = None
    stack: Stack | None = None
    # For one that prints no totals: the tests in a file's text, and whether each may make more.
    declared: Callable[[str], Iterable[tuple[str, bool]]] | None = None
    parameters: str = ""  # matches the part of a test's name that follows its input
    own_tests: str = ""  # matches a test's name, where the runner also finds tests in source
    examples: tuple[str, str] | None = None  # match the paths and the text of those in source
    names_are_whole: bool = False  # a name holds its scope
    names_repeat: bool = False  # two tests of one scope may have one name
    scopes_may_be_empty: bool = False  # it reports on a scope that has no tests


@frozen
class Wrapper:
    """A program that starts the project's runner for it, as a package's `test` script does."""

    name: str
    program: str
    verb: str = ""
    passes: Callable[[Sequence[str]], Variable] | None = None  # makes it hand these variables on


@frozen
class Start:
    """Where a command's words start tests."""

    tool: Runner | Wrapper
    verb: str
    end: int  # the first word after the program and the verb


def runners() -> tuple[Runner, ...]:
    return gathered("runner", "RUNNERS")


def wrappers() -> tuple[Wrapper, ...]:
    return gathered("runner", "WRAPPERS")


@cache
def runner_named(name: str) -> Runner:
    return next(runner for runner in runners() if runner.name == name)


def find_start(words: Sequence[str]) -> Start | None:
    """The runner or wrapper that one simple command starts, behind any launcher."""
    for at, word in enumerate(words):
        if word in _ONLY_NAMES_IT:
            break
        for tool in _started_by(posixpath.basename(word)):
            if not tool.verb:
                return Start(tool, "", at + 1)
            for end, later in enumerate(words[at + 1 :], at + 2):
                if re.fullmatch(tool.verb, later):
                    return Start(tool, later, end)
    return None


def must_report(words: Sequence[str]) -> bool:
    """Whether this command runs tests, and in a way that regreen would see."""
    start = find_start(words)
    is_read = start and isinstance(start.tool, Runner) and (start.tool.listen or start.tool.printed)
    return bool(is_read) and not any(map(_RUNS_NOTHING.fullmatch, words))


def outcome_of(word: str) -> Outcome:
    return _OUTCOMES.get(word, "skipped")


def hook_cases(content: bytes, runner: str, place: Place) -> Iterator[Case]:
    """regreen's own hooks write a line of JSON for each test."""
    for line in content.splitlines():
        path, name, outcome, broken = json.loads(line)
        file = os.path.relpath(path, place.root) if path else None
        scope = file if file and not file.startswith("..") else ""
        yield Case(runner, scope, str(name), outcome_of(outcome), scope or None, broken)


def _started_by(program: str) -> Iterator[Runner | Wrapper]:
    return (tool for pattern, tool in _programs() if pattern.fullmatch(program))


@cache
def _programs() -> list[tuple[re.Pattern[str], Runner | Wrapper]]:
    tools: list[Runner | Wrapper] = [*runners(), *wrappers()]
    return [(re.compile(tool.program), tool) for tool in tools if tool.program]
