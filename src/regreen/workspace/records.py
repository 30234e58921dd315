"""What the parts of a workspace hand each other."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from regreen.ecosystems.install import InstallFailed
from regreen.evidence import Command
from regreen.frozen import frozen

Limit = Literal["time", "memory", "output"]
TEMP = "../home/temp"  # where a job's steps leave files for each other
_TAIL_BYTES = 16384


@frozen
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
    wants_network: bool = False  # it failed, and says that it could not download something
    blocked: str = ""  # for the user, if the failure may be this machine's and not the code's
    is_a_step: bool = False  # of a job, in whichever environment
    failed_fetch: "Execution | None" = None  # what set-up tried to download for it

    def tail(self) -> bytes:
        with self.output.open("rb") as output:
            output.seek(max(0, self.output.stat().st_size - _TAIL_BYTES))
            return output.read()


class PreparationFailed(InstallFailed):
    """An install or set-up command failed, so the command that needed it did not run."""

    def __init__(self, execution: Execution) -> None:
        self.execution = execution


@frozen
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

    @property
    def history(self) -> Path:
        """Lists the stores of git objects that a command may read."""
        return self.folder / "history"

    def locate(self, target: str, root: Path, home: Path | None = None) -> Path:
        """A path in the tree, which is seen at `root`, or with "../" beside it."""
        if home and target.startswith("../home/"):
            return home / target.removeprefix("../home/")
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


@frozen
class Overlay:
    source: Path
    changes: Path
    work: Path
    target: Path
