"""Installs: the one step with the network. Its cell holds manifests, and no code of the project."""

import fcntl
import hashlib
import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from regreen.ecosystems.install import Installed, Recipe, joined, named
from regreen.errors import ServiceError
from regreen.evidence import Command
from regreen.scratch import remove_tree, scratch_dir
from regreen.settings import home
from regreen.workspace.records import Execution, Grant, PreparationFailed, RunDir
from regreen.workspace.run import Job, Runner

_KEPT, _KEPT_DAYS = 20, 14
_DAY = 24 * 3600
_LOCK_FILES = named(r"[\w-]+(\.lock|-lock\.\w+)", r"npm-shrinkwrap\.json", r"go\.(mod|sum)")
_PROXIES = r"(?i:(https?|all|no)_proxy)"
_UNREACHABLE = re.compile(
    rb"(?i)could not resolve host|ENOTFOUND|EAI_AGAIN|ECONNRE\w+|ETIMEDOUT|dns error|dial tcp"
    rb"|failure in name resolution|connection refused|operation timed out|\bE401\b|401 Unauthorized"
    rb"|Bad Gateway|Service Unavailable|Gateway Time-?out|certificate verify failed"
)


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("REGREEN_CACHE") or home() / "cache") / name
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder.resolve()


def registry_access(variables: str, files: Iterable[str]) -> Grant:
    """The user's settings for one kind of registry: variables, and files under HOME."""
    pattern = re.compile(f"{variables}|{_PROXIES}")
    env = {name: value for name, value in os.environ.items() if pattern.fullmatch(name)}
    links = {name: Path.home() / name for name in (".netrc", *files)}
    present = {name: path for name, path in links.items() if path.exists()}
    return with_local_paths(env) | Grant(home=present)


def with_local_paths(env: dict[str, str]) -> Grant:
    """The variables, and the registries on this machine that they name."""
    local = re.findall(r"(?:^|[\s,|]|file://)(/[^\s,|]+)", " ".join(env.values()))
    # A Python index's pages are in "simple", and the files that they link to are beside it.
    folders = (Path(re.sub(r"/simple/?$", "", unquote(path))) for path in local)
    return Grant(env=env, readable=tuple(folders))


class Installer:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    def install(self, tree: str, recipe: Recipe) -> Installed:
        """The recipe's result, made once for each set of manifests and locks."""
        environments = cache_folder("environments")
        cell = RunDir(environments / self._key(recipe))
        ready = cell.folder / "ready"
        with cell.folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not ready.exists():
                remove_tree(cell.folder)
                _prune(environments)
                try:
                    self._follow(cell, tree, recipe, "install")
                except BaseException:
                    remove_tree(cell.folder)
                    raise
                for leftover in (*cell.parts[1:], cell.launch):
                    remove_tree(leftover)
            ready.touch()
        return Installed(cell.tree, self._runner.root(cell))

    def rehearse(
        self, tree: str, recipe: Recipe, purpose: str
    ) -> tuple[Execution, dict[str, bytes]]:
        """Run the recipe and keep only the lock files that it changed."""
        with scratch_dir() as folder:
            cell = RunDir(folder)
            execution = self._follow(cell, tree, recipe, purpose)
            names = {*recipe.files, joined(recipe.steps[-1].directory, "go.sum")}
            files = {name: cell.tree / name for name in names if _LOCK_FILES.search(name)}
            after = {
                n: f.read_bytes() for n, f in files.items() if f.resolve() == f and f.is_file()
            }
        return execution, {
            name: new for name, new in after.items() if new != recipe.files.get(name)
        }

    def _follow(self, cell: RunDir, tree: str, recipe: Recipe, purpose: str) -> Execution:
        cell.create(recipe.files)

        def run(step: Command, grant: Grant) -> Execution:
            return self._runner.run(cell, Job(step, purpose, tree, grant, fetching=True))

        for step in recipe.steps:
            execution = run(step, recipe.registry | recipe.caches)
            if execution.exit_code:
                _blame_the_registry(execution)
                raise PreparationFailed(execution)
        remove_tree(cell.home)  # and the links to logins with it
        cell.home.mkdir()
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


def _prune(environments: Path) -> None:
    """Drop the least recently used, but none that a run in progress may hold."""
    with suppress(OSError):
        marks = [(time.time() - f.stat().st_mtime, f.parent) for f in environments.glob("*/ready")]
        for rank, (age, folder) in enumerate(sorted(marks)):
            if age > _KEPT_DAYS * _DAY or (rank >= _KEPT and age > _DAY):
                (folder / "ready").unlink()
                remove_tree(folder)
                folder.with_suffix(".lock").unlink()
