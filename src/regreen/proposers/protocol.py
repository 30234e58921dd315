"""What every proposer is given, and what it may answer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from regreen.evidence import Candidate, Command, Evidence, Stop, StopReason
from regreen.frozen import frozen
from regreen.locate.located import Located

if TYPE_CHECKING:
    from regreen.context import Package
    from regreen.locate.culprit import Culprit
    from regreen.repo.trees import Tree
    from regreen.workspace import Workspace

Origin = Literal["fixer", "remedy", "restore", "expectation", "search", "drift", "model", "agent"]


@frozen
class Briefing:
    package: Package
    files: frozenset[str]  # those that it shows, and so the only existing ones that a model edits
    spans: tuple[tuple[str, int, int], ...] = ()  # of the code shown: path, first and last line


class Printed(Protocol):
    @property
    def output(self) -> Path: ...


class Trial(Printed, Protocol):
    """One run of the command."""

    @property
    def is_green(self) -> bool: ...

    @property
    def evidence(self) -> Evidence: ...


@frozen
class Task:
    red: Tree
    workspace: Workspace
    command: Command  # red on `red`, with `evidence` as its output
    evidence: Evidence
    candidates: tuple[Candidate, ...]
    is_static: bool  # a linter, a compiler or an installer failed, and no test
    culprit: Callable[[], Culprit | None]  # the first call takes many runs
    run: Callable[[Tree], Trial]  # the command, once for each tree
    baseline: Tree | None = None  # the last green commit, or the best guess at it
    located: Located = field(default_factory=Located)
    spare_runs: Callable[[], int] = lambda: 0  # what the budget leaves for a search
    failing_tests_pass: Callable[[Tree], bool] = lambda _: True  # alone, under a short time limit
    # By the failing tests, in those of these files whose language can be watched.
    lines_run: Callable[[Sequence[str]], dict[str, set[int]]] = lambda _: {}
    seen: Evidence | None = None  # in CI's log


@frozen
class Proposal:
    proposer: Origin
    patch: str  # against the task's red tree
    summary: str  # one line for the pull request; from a model, a claim that proves nothing
    reverts: str | None = None  # the commit of which this is a partial revert
    needs: StopReason | None = None  # it was seen green, and is only an option for a person
    question: str = ""  # with `needs`: its author asks this, and nobody has run the patch yet
    shown: tuple[str, ...] = ()  # the ids of the context items that its author saw


@frozen
class LookUp:
    """A request to see more before proposing."""

    kind: Literal["file", "symbol", "directory", "search", "diff", "log"]
    reason: str
    target: str = ""  # a path, a name, text to search for, or an attempt's number
    lines: tuple[int, int] | None = None


@frozen
class Miss:
    """An answer that gave no patch, with what to do better."""

    advice: str


# None: this proposer has nothing to offer for this failure.
Answer = Proposal | Stop | tuple[LookUp, ...] | Miss | None


class Author(Protocol):
    """A proposer that reads a context: a model or an agent. The others take the task alone."""

    def __call__(self, task: Task, briefing: Briefing, /) -> Answer: ...
