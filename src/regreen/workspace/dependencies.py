"""What a tree needs installed. A new ecosystem is one module and one entry in ECOSYSTEMS."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path, PurePosixPath

from regreen.ecosystems.generic.install import PRE_COMMIT
from regreen.ecosystems.go.install import GO
from regreen.ecosystems.install import Ecosystem, Need, Source, joined, words_of
from regreen.ecosystems.javascript.install import NODE
from regreen.ecosystems.python.install import PYTHON
from regreen.ecosystems.rust.install import CARGO
from regreen.evidence import Command
from regreen.repo.trees import Repository, Tree
from regreen.workspace.build_products import Products
from regreen.workspace.installer import Installer
from regreen.workspace.records import Execution, Grant
from regreen.workspace.run import Runner

ECOSYSTEMS = (PYTHON, NODE, GO, CARGO, PRE_COMMIT)
_ANYTHING = re.compile(r"make|just|task|rake|[\w.-]+\.(sh|bash)")  # may call any tool
_CHANGE_DIRECTORY = re.compile(
    r"(?:\bcd|--prefix|--dir|--cwd|--directory|--project|-C)[ =]+([\w./-]+)"
)
_PREAMBLE = re.compile(r"cd (?P<to>[\w./-]+)|(set|echo|(python3? -m )?pip3? install) [^;|$`<>\\]*")
_FIRST_COMMAND = re.compile(r"(?:\s*#.*\n)*\s*([^\n&]*?)[ \t]*(?:&&|\r?\n|$)")


class Supplies:
    def __init__(self, repository: Repository, runner: Runner, scratch: Path) -> None:
        self._scratch = scratch
        self._repository = repository
        self._runner = runner
        self._installer = Installer(runner)
        self._products = Products(repository, runner.settings)
        self._blob = cache(partial(repository.git, "cat-file", "blob"))
        self._commit = cache(repository.tree)
        self._grants: dict[object, Grant] = {}
        self._rehearsals: dict[object, tuple[Execution, dict[str, bytes]]] = {}

    def grant(self, tree: Tree, commands: Sequence[Command]) -> Grant:
        """What these commands need, as one environment."""
        script = "\n".join(map(_script, commands))
        words = words_of(script)
        names = [PurePosixPath(word).name for word in words]
        known = [e for e in ECOSYSTEMS if any(map(e.programs.fullmatch, names))]
        is_own_program = not known and any(re.match(r"[^/]+/", word) for word in words[:1])
        opaque = is_own_program or any(map(_ANYTHING.fullmatch, names))
        directories = dict.fromkeys(name for command in commands for name in _directories(command))
        grant, products = Grant(), self._products.grant(self._source(tree), lambda: self._working)
        lent = tuple(layer.target for layer in products.layers)
        for ecosystem in ECOSYSTEMS:
            wanted = ecosystem in known or (opaque and ecosystem != PRE_COMMIT)
            for directory in directories:
                key = (ecosystem, _manifests(ecosystem, tree), directory, script, wanted, lent)
                if key not in self._grants:
                    self._grants[key] = ecosystem.provide(
                        self._need(tree, directory, script, wanted, lent)
                    )
                grant |= self._grants[key]
        return grant | products

    def rehearse(
        self, tree: Tree, command: Command, purpose: str
    ) -> tuple[Execution, dict[str, bytes]]:
        """Run a package manager's own command, with the network, on the manifests alone."""
        name = PurePosixPath(command.argv[0]).name
        ecosystem = next(e for e in ECOSYSTEMS if e.programs.fullmatch(name))
        need = self._need(tree, command.directory, command.text, wanted=True)
        recipe = ecosystem.recipe(need, command)
        key = (tuple(recipe.files.items()), command.argv, command.directory)
        if key not in self._rehearsals:
            self._rehearsals[key] = self._installer.rehearse(tree.id, recipe, purpose)
        return self._rehearsals[key]

    def _need(
        self, tree: Tree, directory: str, script: str, wanted: bool, lent: tuple[str, ...] = ()
    ) -> Need:
        return Need(
            source=self._source(tree),
            base=self._source(self._commit(tree.commit)) if tree.commit else self._working,
            working=lambda: self._working,
            checkout=self._runner.checkout,
            scratch=self._scratch,
            directory=directory,
            script=script,
            wanted=wanted,
            lent=lent,
            install=partial(self._installer.install, tree.id),
            ask=self._runner.ask,
        )

    @cached_property
    def _working(self) -> Source:
        return self._source(self._repository.working_tree())

    def _source(self, tree: Tree) -> Source:
        def read(path: str) -> bytes | None:
            entry = tree.entries.get(path)
            return self._blob(entry.blob) if entry and entry.mode.startswith("100") else None

        return Source(tree, read)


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
    return any(e.installs and e.installs.fullmatch(text) for e in ECOSYSTEMS)


def _script(command: Command) -> str:
    is_shell = PurePosixPath(command.argv[0]).name in ("sh", "bash", "zsh", "dash")
    return command.script or (" ".join(command.argv[1:]) if is_shell else command.text)


def _directories(command: Command) -> list[str]:
    named = _CHANGE_DIRECTORY.findall(command.text)
    found = dict.fromkeys(joined(command.directory, name) for name in named or ["."])
    return [name for name in found if not name.startswith(("..", "/"))] or ["."]


def _manifests(ecosystem: Ecosystem, tree: Tree) -> tuple[tuple[str, str], ...]:
    entries = tree.entries
    return tuple((path, entries[path].blob) for path in entries if ecosystem.manifests.search(path))
