"""Ignored build products: the checkout's while they fit the tree, else built once for each tree."""

import os
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from regreen.ecosystems.grants import Build, Grant, Layer
from regreen.ecosystems.install import SCHEMAS, Source, is_under, layers_in, toolchains
from regreen.frozen import frozen
from regreen.repo.repository import Repository
from regreen.repo.trees import Tree
from regreen.settings import Settings
from regreen.workspace.copies import Copy
from regreen.workspace.mounts import duplicate
from regreen.workspace.records import Execution, RunDir

_CODE = tuple(toolchains().source_suffixes.split())
_GENERATED = re.compile(rb"(?i)generated|do not edit")
_NEVER = re.compile(
    r"(?i)(^|/)(\.env[^/]*|[^/]*(secret|credential|settings|config|conftest)[^/]*)$"
)


class Products:
    def __init__(self, repository: Repository, settings: Settings) -> None:
        self._repository = repository
        self._checkout = repository.root.resolve()
        self._readable = settings.readable

    def grant(self, source: Source, working: Callable[[], Source]) -> Grant:
        fresh = [path for path, inputs in self._found if self._fits(path, inputs, source, working)]
        builds = []
        for declared in toolchains().declared_products:
            for product in declared(source, self._ignored):
                if self._fits(product.path, re.compile(product.inputs), source, working):
                    fresh.append(product.path)
                elif product.build:
                    builds.append(product.build)
        layers = layers_in(self._checkout, (*fresh, *self._asked_for()), self._checkout)
        return Grant(layers, builds=tuple(builds))

    def _asked_for(self) -> list[str]:
        paths = [self._checkout / Path(name).expanduser() for name in self._readable]
        inside = [path for path in paths if self._checkout in path.resolve().parents]
        return [
            path.resolve().relative_to(self._checkout).as_posix()
            for path in inside
            if path.exists()
        ]

    @cached_property
    def _ignored(self) -> list[str]:
        asked = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return os.fsdecode(self._repository.git(*asked)).split("\0")[:-1]

    @cached_property
    def _found(self) -> list[tuple[str, re.Pattern[str]]]:
        found = []
        for path in self._ignored:
            kinds = [kind.inputs for kind in toolchains().products if re.search(kind.path, path)]
            inputs = "|".join(kinds) or None
            if inputs is None and path.endswith(_CODE) and self._says_generated(path):
                inputs = SCHEMAS
            if inputs and not _NEVER.search(path) and (self._checkout / path).exists():
                found.append((path.rstrip("/"), re.compile(inputs)))
        return found

    def _says_generated(self, path: str) -> bool:
        if not (file := self._checkout / path).is_file():
            return False
        with file.open("rb") as content:
            return bool(_GENERATED.search(content.read(400)))

    def _fits(
        self, product: str, inputs: re.Pattern[str], source: Source, working: Callable[[], Source]
    ) -> bool:
        """Whether the product was made after its inputs, and the tree has the same inputs."""
        ours = {path: entry for path, entry in source.tree.entries.items() if inputs.search(path)}
        if not ours:
            return True
        if ours != {
            path: entry for path, entry in working().tree.entries.items() if inputs.search(path)
        }:
            return False
        made = self._checkout / product
        newest = max(path.lstat().st_mtime for path in (made, *made.glob("*")))
        sources = (self._checkout / path for path in ours if not is_under(path, product))
        return all(path.lstat().st_mtime <= newest for path in sources if path.exists())


@frozen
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
    """A proof runs one tree many times. Only the first copy with a build's inputs pays for it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._built: list[tuple[Tree, Built]] = []

    def find(self, tree: Tree, build: Build) -> Built | None:
        """A build that failed is tried again on any other tree."""
        for earlier, built in (each for each in self._built if each[1].build == build):
            inputs = re.compile("" if built.execution.exit_code else build.inputs)
            if earlier.id == tree.id or not any(map(inputs.search, earlier.changed_paths(tree))):
                return built
        return None

    def keep(self, build: Build, execution: Execution, copy: Copy) -> Built:
        """Set the outputs aside from the copy."""
        folder, layers = self._folder / str(len(self._built)), []
        for made in {path for pattern in build.outputs for path in copy.path.glob(pattern)}:
            target = made.relative_to(copy.path)
            # A build may leave a link to anywhere.
            if made.resolve() == made and not any(map(target.is_relative_to, copy.mounted)):
                (folder / target).parent.mkdir(parents=True, exist_ok=True)
                duplicate(made, folder / target)
                layers.append(Layer(folder / target, target.as_posix(), copy.root))
        built = Built(build, execution, tuple(layers))
        self._built.append((copy.tree, built))
        return built


class BuildCaches:
    """Where copies cannot share a compiler's cache, each starts from that of the first tree, which
    is older than any of its files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._first_tree: str | None = None

    def grant(self, tree: str, root: Path) -> Grant:
        self._first_tree = self._first_tree or tree
        self._folder.mkdir(exist_ok=True)
        grant = Grant()
        for number, cache in enumerate(toolchains().build_caches):
            kept = self._folder / str(number)
            if cache.is_shared:
                kept.mkdir(exist_ok=True)
                grant |= Grant(writable=(kept,), sandbox_env={cache.variable: str(kept)})
            else:
                layers = (Layer(kept, cache.target, root),) if kept.exists() else ()
                grant |= Grant(
                    layers, places={cache.variable: cache.target} if cache.variable else {}
                )
        return grant

    def in_home(self, tree: str, root: Path) -> Grant:
        """For a job, whose set-up has placed the caches that a variable names."""
        layers = self.grant(tree, root).layers
        return Grant(tuple(each for each in layers if each.target.startswith("../home/")))

    def keep(self, tree: str, run_dir: RunDir) -> None:
        for number, cache in enumerate(toolchains().build_caches):
            built, kept = run_dir.locate(cache.target, run_dir.tree), self._folder / str(number)
            is_own = built.is_dir() and built.resolve() == built
            if is_own and tree == self._first_tree and not kept.exists():
                built.rename(kept)
