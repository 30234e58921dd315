"""A workspace hands out scratch copies of trees."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from regreen import process
from regreen.ecosystems.grants import Grant
from regreen.errors import ServiceError
from regreen.evidence import Command
from regreen.frozen import frozen
from regreen.repo.repository import Repository
from regreen.repo.trees import Tree
from regreen.scratch import removing, scratch_dir
from regreen.settings import Settings
from regreen.workspace import parallel, variables
from regreen.workspace.clones import Clones
from regreen.workspace.copies import Copy, Environment, Shared, Use
from regreen.workspace.dependencies import Dependencies
from regreen.workspace.job import Job, Jobs, StepResult
from regreen.workspace.job_environment import JobEnvironment, JobLayers
from regreen.workspace.mounts import Duplicates
from regreen.workspace.own_environment import OwnEnvironment
from regreen.workspace.products import BuildCaches, Builds
from regreen.workspace.records import Execution, PreparationFailed, RunDir
from regreen.workspace.run import Runner, granted_variables
from regreen.workspace.sandboxes import choose_sandbox
from regreen.workspace.sandboxes.policy import PYTHON
from regreen.workspace.services import ServiceData
from regreen.workspace.steps import values_of

_NOTHING = Command(("true",))
_T = TypeVar("_T")


@contextmanager
def open_workspace(
    repository: Repository,
    settings: Settings,
    on_run: Callable[[Execution], None] = lambda _: None,
    jobs: Jobs = lambda *_: None,
) -> Iterator["Workspace"]:
    """`on_run` sees every command after it ends, installs and set-up included, and may raise."""
    sandbox = choose_sandbox(settings)
    with scratch_dir() as folder, removing(folder / "removed") as remove:
        runner = Runner(sandbox, settings, repository.root.resolve(), folder, on_run)
        yield Workspace(repository, runner, folder, jobs, remove)


@frozen
class Checkout:
    """A copy for the user's own program, which runs there outside any sandbox."""

    path: Path
    environment: dict[str, str]  # the user's, with paths into the checkout moved to this copy
    capture: Callable[[], Tree]


class Workspace:
    def __init__(
        self,
        repository: Repository,
        runner: Runner,
        folder: Path,
        jobs: Jobs,
        remove: Callable[[Path], None],
    ) -> None:
        self.sandbox = runner.sandbox.name
        self.notes: list[str] = []  # which environment was used, and what it lacks
        self.settings = runner.settings
        self._folder = folder
        self._runner = runner
        self._jobs = jobs
        self._remove = remove
        self._shared = Shared(
            runner,
            Clones(repository, folder, self._note),
            Duplicates(folder),
            ServiceData(runner.start_services, folder / "services"),
            self._environment_for,
        )
        self._dependencies = Dependencies(repository, runner, folder, self._note)
        self._builds = Builds(folder / "built")
        self._build_caches = BuildCaches(folder / "caches")
        self._layers: dict[tuple[object, ...], JobLayers] = {}
        self._first: list[Job | None] = []  # commands of no job run where the first one did
        self._left: set[str] = set()
        self._values: dict[str, list[StepResult]] = {}  # of the jobs that were left

    @cached_property
    def width(self) -> int:
        """How many commands may run at once. Where they could meet at a port or a path, one."""
        sandbox, settings = self._shared.runner.sandbox, self.settings
        is_apart = sandbox.private_network and not (settings.network or settings.host_ports)
        return parallel.capacity() if is_apart and sandbox.mounts else 1

    def run(self, tree: Tree, command: Command, purpose: str) -> Execution:
        """Run one command in a fresh copy."""
        return self.in_copy(tree, lambda copy: copy.run(command, purpose))

    def in_copy(self, tree: Tree, work: Callable[[Copy], _T]) -> _T:
        """In a fresh copy, and once more in another if the sandbox's mounts made it fail."""
        while True:
            before = self._runner.has_tmp_in_copy
            with self.copy(tree) as copy:
                result = work(copy)
            if self._runner.has_tmp_in_copy == before:
                return result

    def while_waiting(self, *chores: Callable[[], object]) -> None:
        """Warming up for later. Each of the next commands does one while it runs."""
        self._runner.chores += chores

    def run_helper(self, files: dict[str, bytes]) -> str | None:
        """Run the first file on regreen's own Python, among these alone. None if it fails."""
        return self._shared.runner.ask(Command((*PYTHON, next(iter(files)))), files)

    def relock(self, tree: Tree, command: Command) -> Tree:
        """The tree after a package manager's command, run with the network on manifests alone."""
        try:
            return tree.with_files(self._dependencies.resolve(tree, command, "relock")[1])
        except PreparationFailed:
            return tree

    def fails_to_set_up(self, tree: Tree, command: Command) -> bool:
        job = self._jobs(tree, command)
        try:
            if job and (layers := self._layers_of(job)):
                layers.find(tree)
        except PreparationFailed:
            return True
        return False

    def unpinned_packages(self, tree: Tree, command: Command) -> set[tuple[str, str]]:
        """The names and versions that the command's job installs, unless locks decide them."""
        job = self._jobs(tree, command)
        with suppress(PreparationFailed):
            if job and (layers := self._layers_of(job)):
                layer, provision = layers.find(tree)
                return layer.packages() if provision.is_unlocked else set()
        return set()

    def leave_job(self, tree: Tree, command: Command) -> bool:
        """From now on, run this job's steps in the user's environment. False if they did before."""
        job = self._jobs(tree, command)
        if job is None or self._layers_of(job) is None:
            return False
        self._left.add(job.title)
        return True

    @contextmanager
    def copy(self, tree: Tree) -> Iterator[Copy]:
        with self._copy(tree, "commands") as copy:
            yield copy
            self._build_caches.keep(tree.id, copy.run_dir)

    @contextmanager
    def checkout(self, tree: Tree, command: Command = _NOTHING) -> Iterator[Checkout]:
        """A copy in which the user's program can run `command` for itself."""
        checkout = self._runner.checkout
        with self._copy(tree, "agent") as copy:
            grant = self._for_an_agent(tree, command)
            copy.receive(grant)
            own = granted_variables(copy.run_dir, grant, checkout) | {"PWD": str(checkout)}
            env = variables.merged(process.user_environment(), own)
            env = {
                name: variables.placed(env[name], checkout, copy.path, copy.home) for name in env
            }
            env = variables.redirected(env, copy.reports, checkout, copy.path)
            yield Checkout(copy.path, env, copy.capture)

    def _environment_for(self, copy: Copy, command: Command) -> Environment:
        job = self._job_of(copy.tree, command)
        if job and (layers := self._layers_of(job)):
            environment = JobEnvironment(copy, layers)
            copy.receive(self._build_caches.in_home(copy.tree.id, copy.root))
            return environment
        copy.receive(self._build_caches.grant(copy.tree.id, copy.root))
        values = self._values_of(job) if job and job.title in self._left else []
        return OwnEnvironment(copy, job, values, self._dependencies, self._builds)

    def _values_of(self, job: Job) -> list[StepResult]:
        if job.definition not in self._values:
            with self._copy(job.tree, "setup") as copy:
                self._values[job.definition] = values_of(copy, job)
        return self._values[job.definition]

    def _job_of(self, tree: Tree, command: Command) -> Job | None:
        job = self._jobs(tree, command)
        self._first = self._first or [job]
        return job or self._first[0]

    def _layers_of(self, job: Job) -> JobLayers | None:
        # Rows of a matrix may have the very same steps.
        if (key := (job.title, job.tools, job.definition)) not in self._layers:
            folder = self._folder / f"job{len(self._layers)}"
            new_copy = partial(self._copy, use="setup")
            self._layers[key] = JobLayers(job, self._runner, folder, new_copy, self._note)
        layers = self._layers[key]
        return layers if job.title not in self._left and layers.has_setup else None

    def _for_an_agent(self, tree: Tree, command: Command) -> Grant:
        job = self._job_of(tree, command)
        try:
            if job and (layers := self._layers_of(job)):
                return layers.for_an_agent(tree)
            grant = self._dependencies.grant(tree, [command])
        except (PreparationFailed, ServiceError):  # that may be what it is asked to fix
            grant = self._dependencies.grant(tree, [_NOTHING])
        for build in grant.builds:
            if built := self._builds.find(tree, build):
                grant |= Grant(built.layers)
        return grant

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    @contextmanager
    def _copy(self, tree: Tree, use: Use) -> Iterator[Copy]:
        """In the first free run directory: a duplicate fits one path, so paths are reused."""
        for number in itertools.count():
            run_dir = RunDir(self._folder / f"{number:03}")
            with suppress(FileExistsError):
                run_dir.folder.mkdir()
                break
        try:
            run_dir.create()
            self._shared.clones.create(tree, run_dir)
            with ExitStack() as cleanup:
                yield Copy(self._shared, tree, run_dir, cleanup, use)
        finally:
            self._remove(run_dir.folder)
