"""Packages that regreen builds unasked, because a command may import them from their output."""

import posixpath
import re
from dataclasses import dataclass
from pathlib import Path

from regreen.workspace.lending import duplicate
from regreen.workspace.records import Build, Execution, Layer

_NOT_FOUND = re.compile(
    r"(?i)cannot find|not found|(failed to|could not|can't) resolve|no such file"
)


@dataclass(frozen=True)
class Built:
    build: Build
    execution: Execution
    layers: tuple[Layer, ...]  # its output, if it left any

    def is_missed_by(self, execution: Execution) -> bool:
        """Whether the build failed, and a command then failed for want of its output."""
        if not (self.execution.exit_code and execution.exit_code):
            return False
        names = (self.build.package, f"/{posixpath.basename(self.build.output)}")
        lines = execution.tail().decode(errors="replace").splitlines()
        return any(_NOT_FOUND.search(line) and name in line for line in lines for name in names)


class Builds:
    """A proof runs one tree many times. Only its first copy pays for the build."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._built: dict[tuple[str, Build], Built] = {}

    def find(self, tree: str, build: Build) -> Built | None:
        return self._built.get((tree, build))

    def keep(self, build: Build, execution: Execution, copy: Path, root: Path) -> Built:
        """Set the output aside from the copy, which commands see at `root`."""
        made, kept = copy / build.output, self._folder / str(len(self._built)) / build.output
        if made.resolve() == made and made.exists():  # a build may leave a link to anywhere
            kept.parent.mkdir(parents=True)
            duplicate(made, kept)
        layers = (Layer(kept, build.output, root),) if kept.exists() else ()
        built = self._built[execution.tree, build] = Built(build, execution, layers)
        return built
