"""One scratch copy: what is mounted in it, how it is prepared, and the commands that run in it."""

import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from regreen.ecosystems.grants import Build, Grant, Layer
from regreen.errors import InputError
from regreen.evidence import Command
from regreen.repo.trees import Tree
from regreen.workspace import mounts
from regreen.workspace.clones import Clones
from regreen.workspace.dependencies import Dependencies, split_installs
from regreen.workspace.products import Builds, Built
from regreen.workspace.records import Execution, Overlay, PreparationFailed, RunDir
from regreen.workspace.run import Invocation, Runner
from regreen.workspace.services import ServiceData


@dataclass(frozen=True)
class Shared:
    """What all the copies of a workspace draw on."""

    runner: Runner
    clones: Clones
    duplicates: mounts.Duplicates
    builds: Builds
    dependencies: Dependencies
    service_data: ServiceData


class Copy:
    """One tree on disk. Commands that run in it see what earlier ones left."""

    def __init__(
        self, shared: Shared, tree: Tree, run_dir: RunDir, cleanup: ExitStack, *, confined: bool
    ) -> None:
        self.tree = tree
        self.path = run_dir.tree
        self.reports = run_dir.reports  # outside the tree, writable, and at the same path inside
        self.root = (
            shared.runner.root(run_dir) if confined else run_dir.tree
        )  # `path`, as seen inside
        self._shared = shared
        self._cell = run_dir
        self._cleanup = cleanup
        self._can_overlay = confined and shared.runner.sandbox.overlays
        self._grant = Grant()
        self._locked = tree  # with lock files as the command's own installs left them
        self._mounted: list[str] = []
        self._overlays: list[Overlay] = []
        self._done: list[Command] = []
        self._built: dict[Build, Built] = {}
        self._service_data: Path | None = None

    def run(self, command: Command, purpose: str, timeout: float | None = None) -> Execution:
        """Run a command. If preparing for it fails, the answer is the step that failed."""
        if not command.argv:
            raise InputError("the command is empty: give one after --")
        installs, rest = split_installs(command)
        try:
            done = [self._resolve(install, purpose) for install in installs]
            if rest is not None:
                self._prepare([*installs, rest])
                done.append(self._execute(rest, purpose, timeout))
        except PreparationFailed as failed:
            return failed.execution
        for built in self._built.values():
            if built.is_missed_by(done[-1]):
                return built.execution
        return replace(done[-1], command=command, purpose=purpose, tree=self.tree.id)

    def capture(self) -> Tree:
        """What is there now, less caches and leftovers. The copy's own .git has no say."""
        return self._shared.clones.capture(self.tree, self._cell, self._mounted)

    def receive(self, grant: Grant) -> None:
        self._grant = grant | self._grant | grant  # the newest comes first on PATH, and wins
        for layer in grant.layers:
            if layer.target not in self._mounted:
                self._mounted.append(layer.target)
                self._mount(layer)

    def _mount(self, layer: Layer) -> None:
        place = self._cell.locate(layer.target, self.path)
        # An earlier command may have left a link on the way there.
        if place.parent.resolve() != place.parent:
            return
        if place.is_symlink() and layer.target in self.tree.entries:
            self._shared.clones.leave_out(self._cell, layer.target)
            place.unlink()
        if os.path.lexists(place) or any(parent.is_file() for parent in place.parents):
            return
        place.parent.mkdir(parents=True, exist_ok=True)
        if layer.source.is_file():
            shutil.copy2(layer.source, place)
        elif self._can_overlay:
            place.mkdir()
            inside = self._cell.locate(layer.target, self.root)
            folder = self._cell.folder / f"layer{len(self._mounted)}"
            self._overlays += mounts.overlays(layer, folder, inside)
        else:
            self._cleanup.enter_context(self._shared.duplicates.mounted(layer, place, self.root))

    def _resolve(self, install: Command, purpose: str) -> Execution:
        execution, changed = self._shared.dependencies.resolve(self._locked, install, purpose)
        self._locked = self._locked.with_files(changed) if changed else self._locked
        for name, content in changed.items():
            if (file := self.path / name).resolve() == file and file.is_file():
                file.write_bytes(content)
        return execution

    def _prepare(self, commands: list[Command]) -> None:
        own = []
        for script in self._shared.runner.settings.setup:
            installs, rest = split_installs(Command(("sh", "-ec", script), script=script))
            for install in installs:
                self._resolve(install, "setup")
            commands = [*commands, *installs]
            own += [rest] if rest else []
        self.receive(self._shared.dependencies.grant(self._locked, [*commands, *own]))
        self._set_up(self._grant.setup)
        for build in self._grant.builds:
            if build not in self._built:
                self._built[build] = self._build(build)
        self._set_up(own)

    def _set_up(self, steps: Sequence[Command]) -> None:
        for step in steps:
            if step not in self._done:
                if (execution := self._execute(step, "setup", None)).exit_code:
                    raise PreparationFailed(execution)
                self._done.append(step)

    def _build(self, build: Build) -> Built:
        """A failure stops nothing yet: the command may never import this package's output."""
        builds = self._shared.builds
        if built := builds.find(self.tree.id, build):
            self.receive(Grant(built.layers))
            return built
        self.receive(Grant(build.tools))
        command = Command(build.argv, build.directory)
        execution = self._execute(command, f"build {build.package}", None)
        return builds.keep(build, execution, self.path, self.root, self._mounted)

    def _execute(self, command: Command, purpose: str, timeout: float | None) -> Execution:
        runner, grant = self._shared.runner, self._grant
        if runner.settings.services and self._service_data is None:
            self._service_data = self._cleanup.enter_context(self._shared.service_data.fresh())
        call = Invocation(command, purpose, self.tree.id, grant, tuple(self._overlays), timeout)
        execution = runner.run(self._cell, replace(call, service_data=self._service_data))
        if (
            execution.exit_code
            and grant.shortfall
            and grant.shortfall.is_missed(execution.tail(), self.tree)
        ):
            raise grant.shortfall.cause
        return execution
