"""A workspace hands out scratch copies of trees."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from regreen import process
from regreen.errors import ServiceError
from regreen.evidence import Command
from regreen.repo.trees import Repository, Tree
from regreen.scratch import remove_tree, scratch_dir
from regreen.settings import Settings
from regreen.workspace import variables
from regreen.workspace.builds import Builds
from regreen.workspace.clones import Clones
from regreen.workspace.copies import Copy, Shared
from regreen.workspace.dependencies import Supplies
from regreen.workspace.mounts import Stock
from regreen.workspace.records import Execution, Grant, Layer, PreparationFailed, RunDir
from regreen.workspace.redirect import redirected
from regreen.workspace.run import Runner, granted_variables
from regreen.workspace.sandboxes import choose_sandbox
from regreen.workspace.service_data import ServiceData

_NOTHING = Command(("true",))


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
        self._folder = folder
        self._shared = Shared(
            runner,
            Clones(repository, folder),
            Stock(folder),
            Builds(folder / "built"),
            Supplies(repository, runner, folder),
            ServiceData(runner, folder / "services"),
        )
        self._first_tree: str | None = None
        self._cargo_builds = folder / "cargo"
        self._go_builds = folder / "go"
        self._go_builds.mkdir()

    def run(self, tree: Tree, command: Command, purpose: str) -> Execution:
        """Run one command in a fresh copy."""
        with self.copy(tree) as copy:
            return copy.run(command, purpose)

    def relock(self, tree: Tree, command: Command) -> Tree:
        """The tree after a package manager's command, run with the network on manifests alone."""
        try:
            return tree.with_files(self._shared.supplies.rehearse(tree, command, "relock")[1])
        except PreparationFailed:
            return tree

    @contextmanager
    def copy(self, tree: Tree) -> Iterator[Copy]:
        self._first_tree = self._first_tree or tree.id
        with self._clone(tree) as cell, ExitStack() as loans:
            copy = Copy(self._shared, tree, cell, loans, confined=True)
            copy.receive(self._build_caches(copy.root))
            yield copy
            built = cell.builds / "cargo"
            is_own = built.is_dir() and not built.is_symlink()
            if is_own and tree.id == self._first_tree and not self._cargo_builds.exists():
                built.rename(self._cargo_builds)

    @contextmanager
    def checkout(self, tree: Tree, command: Command = _NOTHING) -> Iterator[Checkout]:
        """A copy in which the user's program can run `command` for itself."""
        checkout = self._shared.runner.checkout
        with self._clone(tree) as cell, ExitStack() as loans:
            copy = Copy(self._shared, tree, cell, loans, confined=False)
            grant = self._for_an_agent(tree, command)
            copy.receive(grant)
            own = granted_variables(cell, grant, checkout) | {"PWD": str(checkout)}
            env = variables.merged(process.user_environment(), own)
            env = {name: variables.relocated(env[name], checkout, copy.path) for name in env}
            yield Checkout(
                copy.path, redirected(env, cell.reports, checkout, copy.path), copy.capture
            )

    def _for_an_agent(self, tree: Tree, command: Command) -> Grant:
        try:
            grant = self._shared.supplies.grant(tree, [command])
        except (PreparationFailed, ServiceError):  # that may be what it is asked to mend
            grant = self._shared.supplies.grant(tree, [_NOTHING])
        for build in grant.builds:
            if built := self._shared.builds.find(tree.id, build):
                grant |= Grant(built.layers)
        # It has the user's own Go caches, and must not write to those that proofs read.
        return replace(grant, env={k: v for k, v in grant.env.items() if not k.startswith("GO")})

    def _build_caches(self, root: Path) -> Grant:
        """Go files its builds by content, so copies can share them. Cargo goes by times, so each
        copy starts from the first tree's builds, which are older than any of its files."""
        warm = [Layer(self._cargo_builds, "../builds/cargo", root)] * self._cargo_builds.exists()
        return Grant(
            tuple(warm),
            writable=(self._go_builds,),
            env={"GOCACHE": str(self._go_builds)},
            places={"CARGO_BUILD_BUILD_DIR": "../builds/cargo"},
        )

    @contextmanager
    def _clone(self, tree: Tree) -> Iterator[RunDir]:
        """In the first free cell. Duplicates in stock fit a cell's path, so paths are reused."""
        for number in itertools.count():
            cell = RunDir(self._folder / str(number))
            with suppress(FileExistsError):
                cell.folder.mkdir()
                break
        try:
            cell.create()
            self._shared.clones.create(tree, cell)
            yield cell
        finally:
            remove_tree(cell.folder)
