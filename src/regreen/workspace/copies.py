"""One scratch copy: what is mounted in it, and the commands that run in it."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Literal, Protocol

from regreen.ecosystems.grants import Grant, Layer
from regreen.errors import InputError
from regreen.evidence import Command
from regreen.frozen import frozen
from regreen.repo.trees import Tree
from regreen.scratch import remove_tree
from regreen.workspace import mounts
from regreen.workspace.clones import Clones
from regreen.workspace.records import Execution, Overlay, PreparationFailed, RunDir
from regreen.workspace.run import Invocation, Runner
from regreen.workspace.services import ServiceData

Use = Literal["commands", "setup", "agent"]
# Other kinds of layer are duplicated. In a copy for set-up, that keeps what a step changes in them.
_OVERLAID = {"commands": ("packages", "cache"), "setup": ("cache",), "agent": ()}


class Environment(Protocol):
    """A job's or the user's. It prepares the copy for each command."""

    def run(self, command: Command, purpose: str, timeout: float | None) -> Execution: ...


@frozen
class Shared:
    """What all the copies of a workspace draw on."""

    runner: Runner
    clones: Clones
    duplicates: mounts.Duplicates
    service_data: ServiceData
    environment_for: Callable[["Copy", Command], Environment]


class Copy:
    """One tree on disk. Commands that run in it see what earlier ones left."""

    def __init__(
        self, shared: Shared, tree: Tree, run_dir: RunDir, cleanup: ExitStack, use: Use
    ) -> None:
        runner = shared.runner
        self.tree = tree
        self.run_dir = run_dir
        self.path = run_dir.tree
        self.reports = run_dir.reports  # outside the tree, writable, and at the same path inside
        # The tree and HOME, as commands see them.
        self.root = run_dir.tree if use == "agent" else runner.root(run_dir)
        self.home = run_dir.home if use == "agent" else runner.home(run_dir)
        self.checkout = runner.checkout
        self.settings = runner.settings
        self.grant = Grant()
        self.mounted: list[str] = []
        self.service_data: Path | None = None
        # Called before a command starts over, once `reports` is a copy of what it was before.
        self.on_restart: Callable[[], None] = lambda: None
        self._shared = shared
        self._cleanup = cleanup
        self._overlaid = _OVERLAID[use] if runner.sandbox.overlays else ()
        self._overlays: list[Overlay] = []
        self._services: dict[str, int | None] = {}
        self._environment: Environment | None = None
        self._purpose: str | None = None  # of the command that it was last asked to run

    def run(self, command: Command, purpose: str, timeout: float | None = None) -> Execution:
        """Run a command. If preparing for it fails, the answer is the step that failed."""
        if not command.argv:
            raise InputError("the command is empty: give one after --")
        self._purpose = purpose
        try:
            self._environment = self._environment or self._shared.environment_for(self, command)
            done = self._environment.run(command, purpose, timeout)
        except PreparationFailed as failed:
            return failed.execution
        return replace(done, command=command, purpose=purpose, tree=self.tree.id)

    def capture(self) -> Tree:
        """What is there now, less caches and leftovers. The copy's own .git has no say."""
        return self._shared.clones.capture(self.tree, self.run_dir, self.mounted)

    def execute(
        self,
        command: Command,
        purpose: str,
        timeout: float | None,
        *,
        online: bool = False,
        in_job: bool = False,
    ) -> Execution:
        """Run it as the copy stands."""
        call = Invocation(
            command,
            purpose,
            self.tree.id,
            self.grant,
            tuple(self._overlays),
            timeout,
            fetching=online,
            in_job=in_job,
            services=self._services,
            service_data=self.service_data,
            is_main=purpose == self._purpose and not online,
        )
        return self._shared.runner.run(self.run_dir, call)

    def use_services(self, ports: dict[str, int], data: Path | None) -> None:
        """These and the ones in the settings, starting from `data` if there is any."""
        self._services = dict.fromkeys(self.settings.services) | ports
        if self._services:
            fresh = self._shared.service_data.fresh(self._services, data)
            self.service_data = self._cleanup.enter_context(fresh)

    def name_origin(self) -> None:
        self._shared.clones.name_origin(self.run_dir)

    def edit(self, folder: Path, paths: Sequence[str]) -> None:
        """Make the tree's files as they are in `folder`, and no part of what is captured."""
        for path in (path for path in paths if _is_direct(self.path / path)):
            place = self.path / path
            if place.is_dir() and not place.is_symlink():
                remove_tree(place)
            elif os.path.lexists(place):
                place.unlink()
            if os.path.lexists(folder / path):
                mounts.copy_file(folder / path, place)
        if tracked := [path for path in paths if path in self.tree.entries]:
            self._shared.clones.leave_out(self.run_dir, *tracked)

    def receive(self, grant: Grant) -> None:
        self.grant = grant | self.grant | grant  # the newest comes first on PATH, and wins
        for layer in grant.layers:
            if layer.target not in self.mounted:
                self.mounted.append(layer.target)
                self._mount(layer)

    def _mount(self, layer: Layer) -> None:
        place = self.run_dir.locate(layer.target, self.path)
        if not _is_direct(place):
            return
        if place.is_symlink() and layer.target in self.tree.entries:
            self._shared.clones.leave_out(self.run_dir, layer.target)
            place.unlink()
        if os.path.lexists(place) or any(parent.is_file() for parent in place.parents):
            return
        place.parent.mkdir(parents=True, exist_ok=True)
        if layer.source.is_symlink() or not layer.source.is_dir():
            mounts.copy_file(layer.source, place)
            mounts.relocate(layer, place, self.root, self.home)
        elif layer.kind in self._overlaid:
            place.mkdir()
            inside = self.run_dir.locate(layer.target, self.root, self.home)
            folder = self.run_dir.folder / f"layer{len(self.mounted)}"
            self._overlays += mounts.overlays(layer, folder, inside)
        else:
            duplicate = self._shared.duplicates.mounted(layer, place, self.root, self.home)
            self._cleanup.enter_context(duplicate)


def _is_direct(place: Path) -> bool:
    """An earlier command may have left a link on the way there."""
    return place.parent.resolve() == place.parent
