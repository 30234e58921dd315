"""A CI job as the workspace sees it. `workflow` reads it from the repository's files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from regreen.evidence import Command
from regreen.frozen import frozen
from regreen.repo.trees import Tree


@frozen
class StepResult:
    """What a step left for later ones: the text that it wrote to each of the runner's files."""

    index: int
    exit_code: int = 0
    env: str = ""
    outputs: str = ""
    path: str = ""


@frozen
class ReplayStep:
    name: str
    command: Command | None
    tolerated: bool = False
    checks: bool = False  # it also tests or lints, so it gets no network
    only_installs: bool = False
    values: Command | None = None  # the part that sets variables and outputs, in any environment


@frozen
class CiVersions:
    """What CI's log says about the run. It can hold a version, and add no package."""

    runtimes: dict[str, str] = field(default_factory=dict)
    packages: dict[str, str] = field(default_factory=dict)
    date: str = ""


@dataclass(frozen=True, eq=False)
class Job:
    title: str
    tree: Tree  # the one whose workflow defines it
    definition: str  # of all that set-up follows
    setup: tuple[int, ...]  # the steps to replay
    checks: tuple[int, ...]  # the steps that run offline afterwards
    step: Callable[[int, Sequence[StepResult]], ReplayStep]
    bound: Callable[[Tree, Command, Sequence[StepResult]], Command]  # a check, ready to run
    tools: tuple[tuple[str, str], ...] = ()
    services: dict[str, int] = field(default_factory=dict)  # with their ports
    service_env: dict[str, str] = field(default_factory=dict)
    skipped: tuple[str, ...] = ()  # earlier steps that cannot run here, each with the reason
    ci: CiVersions = field(default_factory=CiVersions)
    lacks_action: bool = False  # an unknown one is among its steps


Jobs = Callable[[Tree, Command], Job | None]  # finds the job that a command is a step of
