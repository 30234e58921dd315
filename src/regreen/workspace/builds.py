"""Packages that regreen builds unasked, because a command may import what the build makes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from regreen.workspace.mounts import duplicate
from regreen.workspace.records import Build, Execution, Layer


@dataclass(frozen=True)
class Built:
    build: Build
    execution: Execution
    layers: tuple[Layer, ...]  # what it made

    def is_missed_by(self, execution: Execution) -> bool:
        """Whether the build failed, and a command then failed for want of its output."""
        if not (self.execution.exit_code and execution.exit_code):
            return False
        return bool(re.search(self.build.missed, execution.tail().decode(errors="replace")))


class Builds:
    """A proof runs one tree many times. Only its first copy pays for the build."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._built: dict[tuple[str, Build], Built] = {}

    def find(self, tree: str, build: Build) -> Built | None:
        return self._built.get((tree, build))

    def keep(
        self, build: Build, execution: Execution, copy: Path, root: Path, lent: Sequence[str]
    ) -> Built:
        """Set the outputs aside from the copy, which commands see at `root`."""
        folder, layers = self._folder / str(len(self._built)), []
        for made in {path for pattern in build.outputs for path in copy.glob(pattern)}:
            target = made.relative_to(copy)
            # A build may leave a link to anywhere.
            if made.resolve() == made and not any(map(target.is_relative_to, lent)):
                (folder / target).parent.mkdir(parents=True, exist_ok=True)
                duplicate(made, folder / target)
                layers.append(Layer(folder / target, target.as_posix(), root))
        built = self._built[execution.tree, build] = Built(build, execution, tuple(layers))
        return built
