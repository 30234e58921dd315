"""What the parts of a workspace hand each other."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

from regreen.evidence import Command

Limit = Literal["time", "memory", "output"]
_T = TypeVar("_T")


@dataclass(frozen=True)
class Execution:
    """One command that ran."""

    command: Command
    purpose: str
    tree: str
    exit_code: int
    seconds: float
    timed_out: bool
    output: Path  # stdout and stderr, until the workspace closes
    limit: Limit | None = None  # the one that ended it


class PreparationFailed(Exception):
    """An install or set-up command failed, so the command that needed it did not run."""

    def __init__(self, execution: Execution) -> None:
        self.execution = execution


@dataclass(frozen=True)
class Cell:
    """The only places where a command may write."""

    folder: Path

    @property
    def tree(self) -> Path:
        return self.folder / "tree"

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def tmp(self) -> Path:
        return self.folder / "tmp"

    @property
    def reports(self) -> Path:
        return self.folder / "reports"

    @property
    def builds(self) -> Path:
        return self.folder / "builds"

    @property
    def parts(self) -> tuple[Path, ...]:
        return (self.tree, self.home, self.tmp, self.reports, self.builds)


@dataclass(frozen=True)
class Layer:
    """Files that a copy is lent. Whatever it writes there, the source stays as it is."""

    source: Path
    target: str  # relative to the copy's root
    origin: Path  # the root that absolute paths inside it refer to


@dataclass(frozen=True)
class Overlay:
    source: Path
    changes: Path
    work: Path
    target: Path


@dataclass(frozen=True)
class Grant:
    """What a command gets beyond a bare copy and the toolchain."""

    layers: tuple[Layer, ...] = ()
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    programs: tuple[str, ...] = ()  # directories for the front of PATH, absolute or in the copy
    env: dict[str, str] = field(default_factory=dict)
    home: dict[str, Path] = field(default_factory=dict)  # links to make in HOME
    setup: tuple[Command, ...] = ()

    def __or__(self, other: "Grant") -> "Grant":
        return Grant(
            _joined(self.layers, other.layers),
            _joined(self.readable, other.readable),
            _joined(self.writable, other.writable),
            _joined(self.programs, other.programs),
            self.env | other.env,
            self.home | other.home,
            self.setup + tuple(step for step in other.setup if step not in self.setup),
        )


def _joined(first: tuple[_T, ...], second: tuple[_T, ...]) -> tuple[_T, ...]:
    return tuple(dict.fromkeys(first + second))
