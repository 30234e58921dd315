"""A workspace hands out scratch copies of trees, and runs commands in them."""

import itertools
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from regreen import process
from regreen.errors import InputError
from regreen.evidence import Command
from regreen.repo.trees import Repository, Tree
from regreen.scratch import remove_tree, scratch_dir
from regreen.settings import Settings
from regreen.workspace import lending, variables
from regreen.workspace.clones import Clones
from regreen.workspace.dependencies import Supplies, split_installs
from regreen.workspace.records import Cell, Execution, Grant, Layer, Overlay, PreparationFailed
from regreen.workspace.redirect import redirected
from regreen.workspace.runner import Job, Runner, granted_variables
from regreen.workspace.sandboxes import choose_sandbox


@contextmanager
def open_workspace(
    repository: Repository,
    settings: Settings,
    on_run: Callable[[Execution], None] = lambda _: None,
) -> Iterator["Workspace"]:
    """`on_run` sees every command after it ends, installs and set-up included, and may raise."""
    sandbox = choose_sandbox(settings)
    with scratch_dir() as folder:
        runner = Runner(sandbox, settings, repository.root.resolve(), folder, on_run)
        yield Workspace(repository, runner, folder)


@dataclass(frozen=True)
class Checkout:
    """A copy for the user's own program, which runs there outside any sandbox."""

    path: Path
    environment: dict[str, str]  # the user's, with paths into the checkout moved to this copy
    capture: Callable[[], Tree]


class Workspace:
    def __init__(self, repository: Repository, runner: Runner, folder: Path) -> None:
        self.sandbox = runner.sandbox.name
        self._runner = runner
        self._folder = folder
        self._clones = Clones(repository, folder)
        self._stock = lending.Stock(folder)
        self._supplies = Supplies(repository, runner)
        self._first: Tree | None = None
        self._builds = folder / "builds"

    def run(self, tree: Tree, command: Command, purpose: str) -> Execution:
        """Run one command in a fresh copy."""
        with self.copy(tree) as copy:
            return copy.run(command, purpose)

    def relock(self, tree: Tree, command: Command) -> Tree:
        """The tree after a package manager's command, run with the network on manifests alone."""
        try:
            return tree.with_files(self._supplies.rehearse(tree, command, "relock")[1])
        except PreparationFailed:
            return tree

    @contextmanager
    def copy(self, tree: Tree) -> Iterator["Copy"]:
        with self._copy(tree, confined=True) as copy:
            yield copy

    @contextmanager
    def checkout(self, tree: Tree) -> Iterator[Checkout]:
        checkout = self._runner.checkout
        with self._copy(tree, confined=False) as copy:
            grant = self._supplies.grant(tree, [Command(("agent",))], may_install=False)
            copy._receive(grant)
            own = granted_variables(copy._cell, grant, checkout) | {"PWD": str(checkout)}
            env = variables.merged(process.user_environment(), own)
            env = {name: variables.relocated(env[name], checkout, copy.path) for name in env}
            env = redirected(env, copy.reports, checkout, copy.path)
            yield Checkout(copy.path, env, copy.capture)

    @contextmanager
    def _copy(self, tree: Tree, *, confined: bool) -> Iterator["Copy"]:
        self._first = self._first or tree
        with self._cell() as cell, ExitStack() as loans:
            self._clones.create(tree, cell)
            copy = Copy(self, tree, cell, loans, confined)
            is_warm = self._builds.exists()
            if is_warm and confined:
                cell.builds.rmdir()
                copy._lend(Layer(self._builds, "../builds", copy.root))
            yield copy
            if not is_warm and tree.id == self._first.id:
                self._keep_builds(cell)

    def _keep_builds(self, cell: Cell) -> None:
        """Later copies start from the first tree's compiler caches, and never add to them.

        So no proposed code can plant a result, and every later copy's files are newer than them.
        """
        if not self._builds.exists() and any(cell.builds.iterdir()):
            cell.builds.rename(self._builds)

    @contextmanager
    def _cell(self) -> Iterator[Cell]:
        """The first free one. Duplicates in stock fit a cell's path, so paths are reused."""
        for number in itertools.count():
            cell = Cell(self._folder / str(number))
            with suppress(FileExistsError):
                cell.folder.mkdir()
                break
        try:
            for part in cell.parts:
                part.mkdir()
            yield cell
        finally:
            remove_tree(cell.folder)


class Copy:
    """One tree on disk. Commands that run in it see what earlier ones left."""

    def __init__(
        self, workspace: Workspace, tree: Tree, cell: Cell, loans: ExitStack, confined: bool
    ) -> None:
        self.tree = tree
        self.path = cell.tree
        self.reports = cell.reports
        self.root = workspace._runner.root(cell) if confined else cell.tree
        self._workspace = workspace
        self._runner = workspace._runner
        self._cell = cell
        self._loans = loans
        self._can_overlay = confined and self._runner.sandbox.overlays
        self._grant = Grant()
        self._locked = tree  # with lock files as the command's own installs left them
        self._lent: list[str] = []
        self._overlays: list[Overlay] = []
        self._done: list[Command] = []
        self._service_data: Path | None = None

    def run(self, command: Command, purpose: str, timeout: float | None = None) -> Execution:
        """Run a command. If preparing for it fails, the answer is the step that failed."""
        if not command.argv:
            raise InputError("the command is empty: give one after --")
        installs, rest = split_installs(command)
        try:
            done = [self._rehearse(install, purpose) for install in installs]
            if rest is None:
                return replace(done[-1], command=command, purpose=purpose, tree=self.tree.id)
            self._prepare(rest)
        except PreparationFailed as failed:
            return failed.execution
        return replace(
            self._runner.run(self._cell, self._job(rest, purpose, timeout)), command=command
        )

    def environment(self, command: Command) -> dict[str, str]:
        return self._runner.environment(self._cell, Job(command, "", self.tree.id, self._grant))

    def capture(self) -> Tree:
        """What is there now, less caches and droppings. The copy's own .git has no say."""
        return self._workspace._clones.capture(self.tree, self._cell, self._lent)

    def _rehearse(self, install: Command, purpose: str) -> Execution:
        execution, changed = self._workspace._supplies.rehearse(self._locked, install, purpose)
        self._locked = self._locked.with_files(changed) if changed else self._locked
        for name, content in changed.items():
            if (file := self.path / name).resolve() == file and file.is_file():
                file.write_bytes(content)
        return execution

    def _receive(self, grant: Grant) -> None:
        self._grant = grant | self._grant | grant  # the newest comes first on PATH, and wins
        for layer in grant.layers:
            if layer.target not in self._lent:
                self._lent.append(layer.target)
                self._lend(layer)

    def _lend(self, layer: Layer) -> None:
        place = self._cell.locate(layer.target, self.path)
        if place.is_symlink() and layer.target in self.tree.entries:
            self._workspace._clones.leave_out(self._cell, layer.target)
            place.unlink()
        if place.resolve() != place or os.path.lexists(place):
            return
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
        except OSError:  # this tree has a file in the way
            return
        if layer.source.is_file():
            shutil.copy2(layer.source, place)
        elif self._can_overlay:
            folder = self._cell.folder / f"layer{len(self._lent)}"
            place.mkdir()
            self._overlays += lending.overlays(
                layer, folder, self._cell.locate(layer.target, self.root)
            )
        else:
            self._loans.enter_context(self._workspace._stock.lent(layer, place, self.root))

    def _prepare(self, command: Command) -> None:
        own = []
        for script in self._runner.settings.setup:
            installs, rest = split_installs(Command(("sh", "-ec", script), script=script))
            for install in installs:
                self._rehearse(install, "setup")
            own += [rest] if rest else []
        self._receive(self._workspace._supplies.grant(self._locked, [command, *own]))
        for step in (*self._grant.setup, *own):
            if step not in self._done:
                execution = self._runner.run(self._cell, self._job(step, "setup", None))
                if execution.exit_code:
                    raise PreparationFailed(execution)
                self._done.append(step)

    def _job(self, command: Command, purpose: str, timeout: float | None) -> Job:
        if self._runner.settings.services and self._service_data is None:
            self._service_data = self._loans.enter_context(scratch_dir())
            self._service_data.parent.chmod(0o711)  # Postgres may run as another user
        overlays = tuple(self._overlays)
        data = self._service_data
        return Job(
            command, purpose, self.tree.id, self._grant, overlays, timeout, service_data=data
        )
