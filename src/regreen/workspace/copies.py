"""A workspace hands out scratch copies of trees, and runs commands in them."""

import itertools
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from regreen import process
from regreen.errors import InputError
from regreen.evidence import Command
from regreen.repo.trees import Repository, Tree
from regreen.scratch import remove_tree, scratch_dir
from regreen.settings import Settings
from regreen.workspace import lending, variables
from regreen.workspace.clones import Clones
from regreen.workspace.records import Cell, Execution, Grant, Layer, Overlay, PreparationFailed
from regreen.workspace.redirect import redirected
from regreen.workspace.runner import Job, Runner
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
        self._first: Tree | None = None

    def run(self, tree: Tree, command: Command, purpose: str) -> Execution:
        """Run one command in a fresh copy."""
        with self.copy(tree) as copy:
            return copy.run(command, purpose)

    @contextmanager
    def copy(self, tree: Tree) -> Iterator["Copy"]:
        with self._copy(tree, confined=True) as copy:
            yield copy

    @contextmanager
    def checkout(self, tree: Tree) -> Iterator[Checkout]:
        checkout = self._runner.checkout
        with self._copy(tree, confined=False) as copy:
            grant = Grant()
            copy.receive(grant)
            env = process.user_environment() | {"PWD": str(checkout)}
            env = variables.prepended(env, "PATH", *(checkout / name for name in grant.programs))
            env = {name: variables.relocated(env[name], checkout, copy.path) for name in env}
            env = redirected(env, copy.reports, checkout, copy.path)
            yield Checkout(copy.path, env, copy.capture)

    @contextmanager
    def _copy(self, tree: Tree, *, confined: bool) -> Iterator["Copy"]:
        self._first = self._first or tree
        with self._cell() as cell, ExitStack() as loans:
            self._clones.create(tree, cell)
            yield Copy(self, tree, cell, loans, confined)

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
        self._lent: list[str] = []
        self._overlays: list[Overlay] = []
        self._done: list[Command] = []
        self._service_data: Path | None = None

    def run(self, command: Command, purpose: str, timeout: float | None = None) -> Execution:
        """Run a command. If preparing for it fails, the answer is the step that failed."""
        if not command.argv:
            raise InputError("the command is empty: give one after --")
        try:
            self._set_up()
        except PreparationFailed as failed:
            return failed.execution
        return self._runner.run(self._cell, self._job(command, purpose, timeout))

    def environment(self, command: Command) -> dict[str, str]:
        return self._runner.environment(self._cell, Job(command, "", self.tree.id, self._grant))

    def capture(self) -> Tree:
        """What is there now, less caches and droppings. The copy's own .git has no say."""
        return self._workspace._clones.capture(self.tree, self._cell, self._lent)

    def receive(self, grant: Grant) -> None:
        self._grant |= grant
        for layer in grant.layers:
            if layer.target not in self._lent:
                self._lent.append(layer.target)
                self._lend(layer)

    def _lend(self, layer: Layer) -> None:
        place = self.path / layer.target
        if place.is_symlink() and layer.target in self.tree.entries:
            self._workspace._clones.leave_out(self._cell, layer.target)
            place.unlink()
        if place.resolve() != place or os.path.lexists(place) or not place.parent.is_dir():
            return
        if layer.source.is_file():
            shutil.copy2(layer.source, place)
        elif self._can_overlay:
            folder = self._cell.folder / f"layer{len(self._lent)}"
            self._overlays += lending.overlays(layer, folder, self.root / layer.target)
        else:
            self._loans.enter_context(self._workspace._stock.lent(layer, place, self.root))

    def _set_up(self) -> None:
        scripts = self._runner.settings.setup
        own = [Command(("sh", "-ec", script), script=script) for script in scripts]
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
