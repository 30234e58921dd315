"""A workspace hands out scratch copies of trees."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from regreen import process
from regreen.ecosystems.grants import Grant
from regreen.errors import ServiceError
from regreen.evidence import Command
from regreen.repo.trees import Repository, Tree
from regreen.scratch import remove_tree, scratch_dir
from regreen.settings import Settings
from regreen.workspace import variables
from regreen.workspace.clones import Clones
from regreen.workspace.copies import Copy, Shared
from regreen.workspace.dependencies import Dependencies
from regreen.workspace.mounts import Duplicates
from regreen.workspace.products import BuildCaches, Builds
from regreen.workspace.records import Execution, PreparationFailed, RunDir
from regreen.workspace.run import Runner, granted_variables
from regreen.workspace.sandboxes import choose_sandbox
from regreen.workspace.services import ServiceData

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
            Duplicates(folder),
            Builds(folder / "built"),
            Dependencies(repository, runner, folder),
            ServiceData(runner.start_services, folder / "services"),
        )
        self._build_caches = BuildCaches(folder / "caches")

    def run(self, tree: Tree, command: Command, purpose: str) -> Execution:
        """Run one command in a fresh copy."""
        with self.copy(tree) as copy:
            return copy.run(command, purpose)

    def relock(self, tree: Tree, command: Command) -> Tree:
        """The tree after a package manager's command, run with the network on manifests alone."""
        try:
            return tree.with_files(self._shared.dependencies.resolve(tree, command, "relock")[1])
        except PreparationFailed:
            return tree

    @contextmanager
    def copy(self, tree: Tree) -> Iterator[Copy]:
        with self._clone(tree) as run_dir, ExitStack() as cleanup:
            copy = Copy(self._shared, tree, run_dir, cleanup, confined=True)
            copy.receive(self._build_caches.grant(tree.id, copy.root))
            yield copy
            self._build_caches.keep(tree.id, run_dir)

    @contextmanager
    def checkout(self, tree: Tree, command: Command = _NOTHING) -> Iterator[Checkout]:
        """A copy in which the user's program can run `command` for itself."""
        checkout = self._shared.runner.checkout
        with self._clone(tree) as run_dir, ExitStack() as cleanup:
            copy = Copy(self._shared, tree, run_dir, cleanup, confined=False)
            grant = self._for_an_agent(tree, command)
            copy.receive(grant)
            own = granted_variables(run_dir, grant, checkout) | {"PWD": str(checkout)}
            env = variables.merged(process.user_environment(), own)
            env = {name: variables.relocated(env[name], checkout, copy.path) for name in env}
            yield Checkout(
                copy.path,
                variables.redirected(env, run_dir.reports, checkout, copy.path),
                copy.capture,
            )

    def _for_an_agent(self, tree: Tree, command: Command) -> Grant:
        try:
            grant = self._shared.dependencies.grant(tree, [command])
        except (PreparationFailed, ServiceError):  # that may be what it is asked to mend
            grant = self._shared.dependencies.grant(tree, [_NOTHING])
        for build in grant.builds:
            if built := self._shared.builds.find(tree.id, build):
                grant |= Grant(built.layers)
        return grant

    @contextmanager
    def _clone(self, tree: Tree) -> Iterator[RunDir]:
        """In the first free run directory: a duplicate fits one path, so paths are reused."""
        for number in itertools.count():
            run_dir = RunDir(self._folder / str(number))
            with suppress(FileExistsError):
                run_dir.folder.mkdir()
                break
        try:
            run_dir.create()
            self._shared.clones.create(tree, run_dir)
            yield run_dir
        finally:
            remove_tree(run_dir.folder)
