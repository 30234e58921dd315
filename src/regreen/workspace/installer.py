"""Installs have the network, so they see manifests and no code of the project."""

import fcntl
import hashlib
import re
import time
from contextlib import suppress
from pathlib import Path

from regreen.ecosystems.grants import Grant, cache_folder, without_logins
from regreen.ecosystems.install import Installed, Recipe
from regreen.errors import ServiceError
from regreen.evidence import Command
from regreen.scratch import remove_tree, scratch_dir
from regreen.workspace.records import Execution, PreparationFailed, RunDir
from regreen.workspace.run import Invocation, Runner

_KEPT, _KEPT_DAYS = 20, 14
_DAY = 24 * 3600
_UNREACHABLE = re.compile(
    rb"(?i)could not resolve host|ENOTFOUND|EAI_AGAIN|ECONNRE\w+|ETIMEDOUT|dns error|dial tcp"
    rb"|failure in name resolution|connection refused|operation timed out|\bE401\b|401 Unauthorized"
    rb"|Bad Gateway|Service Unavailable|Gateway Time-?out|certificate verify failed"
)


class Installer:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    def install(self, tree: str, recipe: Recipe) -> Installed:
        """The recipe's result, made once for each set of manifests and locks."""
        environments = cache_folder("environments")
        run_dir = RunDir(environments / self._key(recipe))
        ready = run_dir.folder / "ready"
        with run_dir.folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not ready.exists():
                remove_tree(run_dir.folder)
                prune(environments)
                try:
                    self._follow(run_dir, tree, recipe, "install")
                except BaseException:
                    remove_tree(run_dir.folder)
                    raise
                for leftover in (*run_dir.parts[1:], run_dir.launch):
                    remove_tree(leftover)
            ready.touch()
        return Installed(run_dir.tree, self._runner.root(run_dir))

    def resolve(
        self, tree: str, recipe: Recipe, purpose: str, locks: re.Pattern[str] | None
    ) -> tuple[Execution, dict[str, bytes]]:
        """Run the recipe and keep only the lock files that it changed."""
        with scratch_dir() as folder:
            run_dir = RunDir(folder)
            execution = self._follow(run_dir, tree, recipe, purpose)
            beside = (run_dir.tree / recipe.steps[-1].directory).iterdir()
            names = {*recipe.files, *(file.relative_to(run_dir.tree).as_posix() for file in beside)}
            files = {name: run_dir.tree / name for name in names if locks and locks.search(name)}
            after = {
                n: f.read_bytes() for n, f in files.items() if f.resolve() == f and f.is_file()
            }
        return execution, {
            name: new for name, new in after.items() if new != recipe.files.get(name)
        }

    def _follow(self, run_dir: RunDir, tree: str, recipe: Recipe, purpose: str) -> Execution:
        run_dir.create(recipe.files)

        def run(step: Command, grant: Grant) -> Execution:
            return self._runner.run(run_dir, Invocation(step, purpose, tree, grant, fetching=True))

        public = without_logins(recipe.registry)
        guard = Grant(env=recipe.no_code if public != recipe.registry else {})
        for step in recipe.steps:
            execution = run(step, recipe.registry | recipe.caches | guard)
            if execution.exit_code and guard.env:
                remove_tree(run_dir.home)
                run_dir.home.mkdir()
                execution = run(step, public | recipe.caches)
            if execution.exit_code:
                _blame_the_registry(execution)
                raise PreparationFailed(execution)
        remove_tree(run_dir.home)  # and the links to logins with it
        run_dir.home.mkdir()
        for step in recipe.builds:
            run(step, recipe.caches)
        return execution

    def _key(self, recipe: Recipe) -> str:
        # Installers write absolute paths, so the result holds for one checkout and one sandbox.
        where = (self._runner.checkout, self._runner.sandbox.mounts, self._runner.settings.env)
        parts = (sorted(recipe.files.items()), recipe.steps, recipe.toolchain, where)
        return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


def _blame_the_registry(execution: Execution) -> None:
    if found := _UNREACHABLE.search(execution.tail()):
        raise ServiceError(
            f"{execution.command.argv[0]} could not reach its registry "
            f"({found[0].decode()}): check the network and the login, then try again"
        )


def prune(environments: Path) -> None:
    """Drop the least recently used, but none that a run in progress may hold."""
    with suppress(OSError):
        marks = [(time.time() - f.stat().st_mtime, f.parent) for f in environments.glob("*/ready")]
        for rank, (age, folder) in enumerate(sorted(marks)):
            if age > _KEPT_DAYS * _DAY or (rank >= _KEPT and age > _DAY):
                (folder / "ready").unlink()
                remove_tree(folder)
                folder.with_suffix(".lock").unlink(missing_ok=True)
