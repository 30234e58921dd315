"""What every proposer is given, and what it may answer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

from regreen.evidence import Candidate, Command, Evidence, Stop

if TYPE_CHECKING:
    from regreen.context import Package
    from regreen.repo.trees import Tree
    from regreen.workspace import Workspace

Origin = Literal["fixer", "restore", "expectation", "model", "agent"]


@dataclass(frozen=True)
class Briefing:
    package: Package
    files: frozenset[str]  # those that it shows, and so the only existing ones that a model edits


@dataclass(frozen=True)
class Task:
    red: Tree
    workspace: Workspace
    command: Command  # red on `red`, with `evidence` as its output
    evidence: Evidence
    candidates: tuple[Candidate, ...]
    briefing: Callable[[], Briefing]  # builds and records what a model or agent gets to see


@dataclass(frozen=True)
class Proposal:
    proposer: Origin
    patch: str  # against the task's red tree
    summary: str  # one line for the pull request; from a model, a claim that proves nothing
    reverts: str | None = None  # the commit of which this is a partial revert


@dataclass(frozen=True)
class LookUp:
    """A request to see more before proposing."""

    kind: Literal["file", "symbol", "directory", "diff", "log"]
    reason: str
    target: str = ""  # a path or a name
    lines: tuple[int, int] | None = None


@dataclass(frozen=True)
class Miss:
    """An answer that gave no patch, with what to do better."""

    advice: str


# None: this proposer has nothing to offer for this failure.
Answer = Proposal | Stop | tuple[LookUp, ...] | Miss | None


class Proposer(Protocol):
    def __call__(self, task: Task, /) -> Answer: ...
