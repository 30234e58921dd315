"""What an ecosystem is asked, and how it describes an install."""

import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from regreen.evidence import Command
from regreen.repo.trees import Tree
from regreen.workspace.records import Grant, Layer

_DEPENDENCY_MARKS = ("pyvenv.cfg", "conda-meta", ".package-lock.json", ".modules.yaml")


@dataclass(frozen=True)
class Recipe:
    """Package-manager commands, to run with the network on `files` and nothing else."""

    files: dict[str, bytes]
    steps: tuple[Command, ...]
    caches: Grant  # where downloads go
    registry: Grant  # how to reach the user's registries, logins included
    builds: tuple[Command, ...] = ()  # run packages' own scripts: no logins, and they may fail
    toolchain: str = ""  # whatever else the result depends on


@dataclass(frozen=True)
class Installed:
    files: Path  # the recipe's files, with whatever the install added
    origin: Path  # where the install saw them


@dataclass(frozen=True)
class Source:
    """A tree's files."""

    tree: Tree
    read: Callable[[str], bytes | None]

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


@dataclass(frozen=True)
class Need:
    source: Source  # the tree that the command is to run on
    base: Source  # the commit under it, which no proposer has touched
    working: Callable[[], Source]  # the checkout as it stands
    checkout: Path
    scratch: Path  # lasts as long as the workspace
    directory: str
    script: str  # the command, and the set-up before it
    wanted: bool  # the command uses this ecosystem, so an install is worth its time
    lent: tuple[str, ...]  # the build products that the checkout has for this tree
    install: Callable[[Recipe], Installed]
    ask: Callable[[Command, dict[str, bytes]], str | None]  # a tool, in the sandbox, beside files

    @property
    def words(self) -> tuple[str, ...]:
        return words_of(self.script)


@dataclass(frozen=True)
class Ecosystem:
    manifests: re.Pattern[str]  # of paths
    programs: re.Pattern[str]
    provide: Callable[[Need], Grant]
    recipe: Callable[[Need, Command], Recipe]  # for one of its package manager's commands
    installs: re.Pattern[str] | None = None  # commands that cannot work without a registry


def borrowed(root: Path, targets: Iterable[str], origin: Path) -> tuple[Layer, ...]:
    """Those that exist. A link is followed only to something of its kind, never to a secret."""
    layers = []
    for target in targets:
        source = (root / target).resolve()
        is_dependencies = source.name.startswith("node_modules") or any(
            (source / mark).exists() for mark in _DEPENDENCY_MARKS
        )
        is_library = ".so" in source.suffixes or source.suffix == ".dylib"
        if source.exists() and (source == root / target or is_dependencies or is_library):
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
