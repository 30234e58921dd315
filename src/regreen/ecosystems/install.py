"""The `install` part of an ecosystem: where its tools live, and how its packages are installed."""

import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import field, fields
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from regreen.ecosystems import offered
from regreen.ecosystems.grants import Build, Grant, Layer
from regreen.evidence import Command
from regreen.frozen import frozen
from regreen.repo.trees import Tree

# Files that compilers of several languages generate code from.
SCHEMAS = r"\.(proto|graphql|gql|prisma|thrift|capnp|fbs|g4|y|l|ui|qrc)$|(openapi|swagger)[^/]*$"


class InstallFailed(Exception):
    pass


@frozen
class Recipe:
    """Package-manager commands, to run with the network on `files` and nothing else."""

    files: dict[str, bytes]
    steps: tuple[Command, ...]
    caches: Grant  # where downloads go
    registry: Grant  # how to reach the user's registries, logins included
    builds: tuple[Command, ...] = ()  # run packages' own scripts: no logins, and they may fail
    # Variables that keep steps from running packages' code. One that needs to gets no logins.
    no_code: dict[str, str] = field(default_factory=dict)
    toolchain: str = ""  # whatever else the result depends on


@frozen
class Installed:
    files: Path  # the recipe's files, with whatever the install added
    origin: Path  # where the install saw them


@frozen
class Source:
    """A tree's files."""

    tree: Tree

    def read(self, path: str) -> bytes | None:
        entry = self.tree.entries.get(path)
        return self.tree.read(path) if entry and entry.mode.startswith("100") else None

    def matching(self, pattern: re.Pattern[str], under: str = ".") -> dict[str, bytes]:
        paths = [path for path in self.tree.entries if pattern.search(path)]
        return {path: self.read(path) or b"" for path in paths if is_under(path, under)}

    def text(self, path: str) -> str:
        return (self.read(posixpath.normpath(path)) or b"").decode("utf-8-sig", "replace")

    def toml(self, path: str) -> dict[str, Any]:
        """Empty if it is broken: the project's own tools will say so better."""
        try:
            return tomllib.loads(self.text(path))
        except ValueError:
            return {}

    def holders(self, directory: str, names: Iterable[str]) -> Iterator[str]:
        """Directories from `directory` up that hold one of `names`."""
        start = PurePosixPath(directory)
        for folder in (start, *start.parents):
            if any(str(folder / name) in self.tree.entries for name in names):
                yield str(folder)


@frozen
class Need:
    source: Source  # the tree that the command is to run on
    base: Source  # the commit under it, which no proposer has touched
    working: Callable[[], Source]  # the checkout as it stands
    checkout: Path
    scratch: Path  # lasts as long as the workspace
    directory: str
    script: str  # the command, and the set-up before it
    wanted: bool  # the command uses this ecosystem, so an install is worth its time
    products: tuple[str, ...]  # the build products that the checkout has for this tree
    is_short: bool  # a command has failed for want of a package
    note: Callable[[str], None]  # tells the user which environment is used
    install: Callable[[Recipe], Installed]
    ask: Callable[[Command, dict[str, bytes]], str | None]  # a tool, in the sandbox, beside files

    @property
    def words(self) -> tuple[str, ...]:
        return words_of(self.script)


@frozen
class Product:
    """An ignored file or directory that a build makes, and that code cannot run without."""

    path: str  # a pattern; a directory ends in "/"
    inputs: str  # a pattern for the paths that it may have been made from
    build: Build | None = None  # makes it again


@frozen
class BuildCache:
    """A compiler's cache, which the copies of a workspace need not each fill."""

    variable: str = ""  # that says where it is
    place: str = ""  # where it is anyway, as a layer's target
    is_shared: bool = False  # it goes by content alone, so that all copies can use one

    @property
    def target(self) -> str:
        return self.place or f"../builds/{self.variable}"


@frozen
class Toolchain:
    """What tools need in order to run in a sandbox. A text field is a list, split at spaces."""

    variables: str = ""  # patterns for those of the user's that are passed on
    from_logs: str = ""  # variables that load no code and pick no tests, so a log may set them
    search_paths: str = ""  # variables whose values add up, joined as in PATH
    option_lists: str = ""  # variables whose values add up, joined by a space
    private: dict[str, str] = field(default_factory=dict)  # keeps files in {home} and {tmp}
    offline: dict[str, str] = field(default_factory=dict)  # so that nothing waits for a network
    no_stale_results: dict[str, str] = field(default_factory=dict)  # turns result caches off
    build_caches: tuple[BuildCache, ...] = ()

    system: str = ""  # globs from the root, for what the system installed
    settings: str = ""  # the system's files that are shown unless they hold a login
    in_home: str = ""  # installations under HOME
    packages_in_home: str = ""  # packages that the user downloaded there
    credentials_in_home: str = ""
    credentials: str = ""  # as found in installations and in other projects' directories
    installation_settings: str = ""  # an installation's files that may hold a login
    installation_marks: str = ""  # beside `bin`, they tell an installation from somebody's files
    self_contained: str = ""  # from a directory on PATH, they show that no link leads far from it
    scripts: str = ""  # suffixes of files that a command may name by their full path
    leads_to: tuple[Callable[[Path], Iterable[Path]], ...] = ()  # what else a needed path needs

    dependency_marks: str = ""  # in a directory of installed packages; with "/", its own name
    result_caches: str = ""  # DIRECTORY/NAME: in installed packages, and never mounted
    pointers: str = ""  # globs for installed files that hold absolute paths
    # Given a folder, the checkout and a copy: variables that make imports come from the copy.
    redirects: tuple[Callable[[Path, Path, Path], dict[str, str]], ...] = ()
    leftovers: str = ""  # gitignore patterns for what its tools leave, which no patch holds
    source_suffixes: str = ""  # of files that may say that they were generated
    products: tuple[Product, ...] = ()
    # Given a tree and the ignored paths: products that its manifests name, in the order to build.
    declared_products: tuple[Callable[[Source, list[str]], Iterable[Product]], ...] = ()


@frozen
class PackageManager:
    manifests: re.Pattern[str]  # of paths
    programs: re.Pattern[str]
    provide: Callable[[Need], Grant]
    recipe: Callable[[Need, Command], Recipe]  # for one of its own commands
    installs: re.Pattern[str] | None = None  # commands that cannot work without a registry
    locks: re.Pattern[str] | None = None  # the paths that those commands may rewrite
    only_by_name: bool = False  # a script or a Makefile is not presumed to use it


@frozen
class Install:
    """Each ecosystem's `install.INSTALL`."""

    toolchain: Toolchain = field(default_factory=Toolchain)
    manager: PackageManager | None = None


def installs() -> dict[str, Install]:
    return offered("install", "INSTALL")


def managers() -> list[PackageManager]:
    return [install.manager for install in installs().values() if install.manager]


@cache
def toolchains() -> Toolchain:
    """Every ecosystem's toolchain as one."""
    merged = vars(Toolchain())
    for install in installs().values():
        for name in (each.name for each in fields(Toolchain)):
            more = getattr(install.toolchain, name)
            if isinstance(more, dict):
                merged[name] |= more
            else:
                merged[name] += f" {more}" if isinstance(more, str) else more
    return Toolchain(**merged)


def holds_dependencies(folder: Path) -> bool:
    marks = toolchains().dependency_marks.split()
    return any(
        folder.match(mark[:-1]) if mark.endswith("/") else (folder / mark).exists()
        for mark in marks
    )


def layers_in(root: Path, targets: Iterable[str], origin: Path) -> tuple[Layer, ...]:
    """Those that exist. A link is followed only to something of its kind, never to a secret."""
    layers = []
    for target in targets:
        source = (root / target).resolve()
        is_library = ".so" in source.suffixes or source.suffix == ".dylib"
        if source.exists() and (
            source == root / target or holds_dependencies(source) or is_library
        ):
            layers.append(Layer(source, target, origin))
    return tuple(layers)


def words_of(script: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\s'\";|&()`]+", script))


def is_under(path: str, directory: str) -> bool:
    return directory in (".", path) or path.startswith(f"{directory}/")


def joined(*parts: str) -> str:
    return posixpath.normpath(posixpath.join(*parts))


def named(*names: str) -> re.Pattern[str]:
    """Matches the paths of files with these names, which are regular expressions."""
    return re.compile(rf"(?:^|/)(?:{'|'.join(names)})$")
