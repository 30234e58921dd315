"""Ignored build products that a copy borrows, unless the tree has outgrown them."""

import glob
import os
import posixpath
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from regreen.ecosystems.install import Source, borrowed, is_under, joined
from regreen.ecosystems.javascript.manifests import (
    install_root,
    package_manager,
    read_package,
    table,
)
from regreen.repo.trees import Repository
from regreen.settings import Settings
from regreen.workspace.records import Build, Grant

_SCHEMAS = r"\.(proto|graphql|gql|prisma|thrift|capnp|fbs|g4|y|l|ui|qrc)$|(openapi|swagger)[^/]*$"
# The path of a product, and the paths of what it may have been made from.
_PRODUCTS = (
    (r"\.(so|dylib|node|wasm)$", r"\.(c|cc|cpp|cxx|h|hpp|pyx|pxd|rs|f90|zig)$"),
    (r"(^|/)(_?version\.py|_version\.pyi|[^/]+\.egg-info/)$", r"(?!)"),
    (r"\.mo$", r"\.po$"),
    (r"(^|/)vendor/$", r"(^|/)(go\.mod|composer\.lock|Gemfile\.lock|Cargo\.lock)$"),
    (r"(^|/)(__)?generated(__)?/$|(_pb2(_grpc)?|[._]pb|[._]gen|[._]generated)\.\w+$", _SCHEMAS),
)
_CODE = (".py", ".pyi", ".js", ".mjs", ".ts", ".go", ".rs", ".c", ".h", ".java")
_GENERATED = re.compile(rb"(?i)generated|do not edit")
_NEVER = re.compile(
    r"(?i)(^|/)(\.env[^/]*|[^/]*(secret|credential|settings|config|conftest)[^/]*)$"
)
_NOT_FOUND = r"cannot find|not found|(failed to|could not|can't) resolve|no such file"
_ENTRY_POINTS = ("main", "module", "types", "bin", "exports")


class Products:
    def __init__(self, repository: Repository, settings: Settings) -> None:
        self._repository = repository
        self._checkout = repository.root.resolve()
        self._readable = settings.readable

    def grant(self, source: Source, working: Callable[[], Source]) -> Grant:
        lent = [path for path, inputs in self._found if self._fits(path, inputs, source, working)]
        builds: list[Build] = []
        for folder, output in self._package_outputs(source):
            inputs = re.compile(
                rf"^{re.escape(f'{folder}/'.removeprefix('./'))}(?!.*\.(test|spec)\.)"
            )
            if self._fits(output, inputs, source, working):
                lent.append(output)
            elif "build" in table(read_package(source, folder), "scripts"):
                builds.append(_build(source, folder, output))
        layers = borrowed(self._checkout, (*lent, *self._asked_for()), self._checkout)
        return Grant(layers, builds=_in_order(source, builds))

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
            inputs = next((inputs for name, inputs in _PRODUCTS if re.search(name, path)), None)
            if inputs is None and path.endswith(_CODE) and self._says_generated(path):
                inputs = _SCHEMAS
            if inputs and not _NEVER.search(path) and (self._checkout / path).exists():
                found.append((path.rstrip("/"), re.compile(inputs)))
        return found

    def _says_generated(self, path: str) -> bool:
        if not (file := self._checkout / path).is_file():
            return False
        with file.open("rb") as content:
            return bool(_GENERATED.search(content.read(400)))

    def _package_outputs(self, source: Source) -> list[tuple[str, str]]:
        """Ignored directories that JavaScript packages are imported from, with their packages."""
        found = []
        for path in self._ignored:
            folder, name = posixpath.split(path.rstrip("/"))
            if name != "node_modules" and joined(folder, "package.json") in source.tree.entries:
                package = read_package(source, folder)
                entries = str([package.get(key) for key in _ENTRY_POINTS])
                if re.search(rf"'(\./)?{re.escape(name)}['/]", entries):
                    found.append((folder or ".", path.rstrip("/")))
        return found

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


def _build(source: Source, folder: str, output: str) -> Build:
    manager = package_manager(source, install_root(source, folder) or folder)
    name = str(read_package(source, folder).get("name") or output)
    missed = rf"(?im)^(?=.*({_NOT_FOUND})).*({re.escape(name)}|/{re.escape(Path(output).name)})"
    return Build(name, (manager, "run", "build"), folder, (glob.escape(output),), missed)


def _in_order(source: Source, builds: list[Build]) -> tuple[Build, ...]:
    """Each package is built after those that it depends on."""
    waiting = {build.directory: build for build in builds}
    packages = {folder: read_package(source, folder) for folder in waiting}
    done: dict[str, Build] = {}

    def visit(folder: str) -> None:
        if build := waiting.pop(folder, None):
            uses = table(packages[folder], "dependencies") | table(
                packages[folder], "devDependencies"
            )
            for other in packages:
                if packages[other].get("name") in uses:
                    visit(other)
            done[folder] = build

    for folder in packages:
        visit(folder)
    return tuple(done.values())
