"""What a tree needs installed. Each ecosystem's package manager answers for its own."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path, PurePosixPath

from regreen.ecosystems.grants import Grant
from regreen.ecosystems.install import (
    Installed,
    Need,
    PackageManager,
    Recipe,
    Source,
    joined,
    managers,
    words_of,
)
from regreen.errors import InputError
from regreen.evidence import Command
from regreen.repo.repository import Repository
from regreen.repo.trees import Tree
from regreen.workspace.installer import Installer
from regreen.workspace.products import Products
from regreen.workspace.records import Execution
from regreen.workspace.run import Runner

_ANYTHING = re.compile(r"make|just|task|rake|[\w.-]+\.(sh|bash)")  # may call any tool
_CHANGE_DIRECTORY = re.compile(
    r"(?:\bcd|--prefix|--dir|--cwd|--directory|--project|-C)[ =]+([\w./-]+)"
)
_PREAMBLE = re.compile(r"cd (?P<to>[\w./-]+)|(set|echo|([\w.-]+ )+install) [^;|$`<>\\]*")
_FIRST_COMMAND = re.compile(r"(?:\s*#.*\n)*\s*([^\n&]*?)[ \t]*(?:&&|\r?\n|$)")


class Dependencies:
    def __init__(
        self, repository: Repository, runner: Runner, scratch: Path, note: Callable[[str], None]
    ) -> None:
        self.is_short = False
        self._note = note
        self._scratch = scratch
        self._repository = repository
        self._runner = runner
        self._installer = Installer(runner)
        self._products = Products(repository, runner.settings)
        self._commit = cache(repository.tree)
        self._grants: dict[object, Grant] = {}
        self._installed: list[tuple[Recipe, Installed]] = []
        self._resolved: dict[object, tuple[Execution, dict[str, bytes]]] = {}

    def grant(self, tree: Tree, commands: Sequence[Command]) -> Grant:
        """What these commands need, as one environment."""
        script = "\n".join(map(_script, commands))
        words = words_of(script)
        names = [PurePosixPath(word).name for word in words]
        known = [e for e in managers() if any(map(e.programs.fullmatch, names))]
        is_own_program = not known and any(re.match(r"[^/]+/", word) for word in words[:1])
        opaque = is_own_program or any(map(_ANYTHING.fullmatch, names))
        directories = dict.fromkeys(name for command in commands for name in _directories(command))
        grant, products = Grant(), self._products.grant(Source(tree), lambda: self._working)
        mounted = tuple(layer.target for layer in products.layers)
        may_install = self.is_short or all(command.may_install for command in commands)
        for manager in managers():
            wanted = manager in known or (opaque and not manager.only_by_name)
            for directory in directories:
                key = (
                    manager,
                    _manifests(manager, tree),
                    directory,
                    script,
                    wanted,
                    mounted,
                    self.is_short,
                    may_install,
                )
                if key not in self._grants:
                    need = self._need(tree, directory, script, wanted, mounted)
                    need = need if may_install else replace(need, install=self._reuse)
                    self._grants[key] = manager.provide(need)
                grant |= self._grants[key]
        return grant | products

    def resolve(
        self, tree: Tree, command: Command, purpose: str
    ) -> tuple[Execution, dict[str, bytes]]:
        """Run a package manager's own command, with the network, on the manifests alone."""
        name = PurePosixPath(command.argv[0]).name
        manager = next(e for e in managers() if e.programs.fullmatch(name))
        need = self._need(tree, command.directory, command.text, wanted=True)
        recipe = manager.recipe(need, command)
        key = (tuple(recipe.files.items()), command.argv, command.directory)
        if key not in self._resolved:
            self._resolved[key] = self._installer.resolve(tree.id, recipe, purpose, manager.locks)
        return self._resolved[key]

    def _need(
        self, tree: Tree, directory: str, script: str, wanted: bool, mounted: tuple[str, ...] = ()
    ) -> Need:
        return Need(
            source=Source(tree),
            base=Source(self._commit(tree.commit)) if tree.commit else self._working,
            working=lambda: self._working,
            checkout=self._runner.checkout,
            scratch=self._scratch,
            directory=directory,
            script=script,
            wanted=wanted,
            products=mounted,
            is_short=self.is_short,
            note=self._note,
            install=partial(self._install, tree),
            ask=self._runner.ask,
        )

    def _install(self, tree: Tree, recipe: Recipe) -> Installed:
        self._installed.append((recipe, installed := self._installer.install(tree.id, recipe)))
        return installed

    def _reuse(self, wanted: Recipe) -> Installed:
        """A command that nobody asked for gets only what another has had installed."""
        for recipe, installed in self._installed:
            if recipe == wanted:
                return installed
        raise InputError("it needs packages that are not installed here")

    @cached_property
    def _working(self) -> Source:
        return Source(self._repository.working_tree())


def split_installs(command: Command) -> tuple[list[Command], Command | None]:
    """The installs that a command starts with, which need a registry, and the rest of it."""
    installs, kept, rest, directory = [], "", command.text, command.directory
    while first := _FIRST_COMMAND.match(rest):
        if _is_install(first[1]):
            installs.append(Command(tuple(shlex.split(first[1])), directory))
        elif preamble := _PREAMBLE.fullmatch(first[1]):
            kept, directory = kept + first[0], joined(directory, preamble["to"] or ".")
        else:
            break
        rest = rest[first.end() :]
    if not installs or directory.startswith(("..", "/")):
        return [], command
    if not rest.strip() and "install" not in kept:
        return installs, None
    script = kept + rest if rest.strip() else f"{kept.rstrip('& ')}\n"
    argv = tuple(word.replace(command.text, script) for word in command.argv)
    return installs, replace(command, argv=argv, script=script)


def _is_install(text: str) -> bool:
    return any(e.installs and e.installs.fullmatch(text) for e in managers())


def _script(command: Command) -> str:
    is_shell = PurePosixPath(command.argv[0]).name in ("sh", "bash", "zsh", "dash")
    return command.script or (" ".join(command.argv[1:]) if is_shell else command.text)


def _directories(command: Command) -> list[str]:
    named = _CHANGE_DIRECTORY.findall(command.text)
    found = dict.fromkeys(joined(command.directory, name) for name in named or ["."])
    return [name for name in found if not name.startswith(("..", "/"))] or ["."]


def _manifests(manager: PackageManager, tree: Tree) -> tuple[tuple[str, str], ...]:
    entries = tree.entries
    return tuple((path, entries[path].blob) for path in entries if manager.manifests.search(path))
