"""What the parts of a workspace hand each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

from regreen.evidence import Command

Limit = Literal["time", "memory", "output"]
_TAIL_BYTES = 16384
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

    def tail(self) -> bytes:
        with self.output.open("rb") as output:
            output.seek(max(0, self.output.stat().st_size - _TAIL_BYTES))
            return output.read()


class PreparationFailed(Exception):
    """An install or set-up command failed, so the command that needed it did not run."""

    def __init__(self, execution: Execution) -> None:
        self.execution = execution


@dataclass(frozen=True)
class RunDir:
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
    def launch(self) -> Path:
        """Read-only for the command: the script that starts it, and hooks."""
        return self.folder / "launch"

    def locate(self, target: str, root: Path) -> Path:
        """A path in the tree, which is seen at `root`, or with "../" elsewhere in the cell."""
        return self.folder / target[3:] if target.startswith("../") else root / target

    @property
    def parts(self) -> tuple[Path, ...]:
        return (self.tree, self.home, self.tmp, self.reports, self.builds)

    def create(self, files: Mapping[str, bytes] | None = None) -> None:
        for part in self.parts:
            part.mkdir(parents=True)
        for name, content in (files or {}).items():
            (self.tree / name).parent.mkdir(parents=True, exist_ok=True)
            (self.tree / name).write_bytes(content)


@dataclass(frozen=True)
class Layer:
    """Files that a copy is lent. Whatever it writes there, the source stays as it is."""

    source: Path
    target: str  # see RunDir.locate
    origin: Path  # the root that absolute paths inside it refer to


@dataclass(frozen=True)
class Overlay:
    source: Path
    changes: Path
    work: Path
    target: Path


@dataclass(frozen=True)
class Build:
    """Makes ignored files that a package cannot be imported without."""

    package: str
    argv: tuple[str, ...]
    directory: str
    outputs: tuple[str, ...]  # globs
    missed: str  # matches what a command says when it lacks them
    tools: tuple[Layer, ...] = ()


@dataclass(frozen=True)
class Grant:
    """What a command gets beyond a bare copy and the toolchain."""

    layers: tuple[Layer, ...] = ()
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    programs: tuple[str, ...] = ()  # targets for the front of PATH
    superseded: tuple[str, ...] = ()  # directories whose programs give way to those
    env: dict[str, str] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)  # variables that hold a target
    home: dict[str, Path] = field(default_factory=dict)  # links to make in HOME
    setup: tuple[Command, ...] = ()
    builds: tuple[Build, ...] = ()
    shortfall: Exception | None = None  # why some declared packages are not there

    def __or__(self, other: "Grant") -> "Grant":
        return Grant(
            _joined(self.layers, other.layers),
            _joined(self.readable, other.readable),
            _joined(self.writable, other.writable),
            _joined(self.programs, other.programs),
            _joined(self.superseded, other.superseded),
            self.env | other.env,
            self.places | other.places,
            self.home | other.home,
            self.setup + tuple(step for step in other.setup if step not in self.setup),
            _joined(self.builds, other.builds),
            other.shortfall or self.shortfall,
        )


def _joined(first: tuple[_T, ...], second: tuple[_T, ...]) -> tuple[_T, ...]:
    return tuple(dict.fromkeys(first + second))
