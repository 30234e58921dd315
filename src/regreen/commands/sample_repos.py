"""A git repository made from data, for the demo and for replay sets."""

from collections.abc import Sequence
from dataclasses import field
from pathlib import Path

from regreen import git, process
from regreen.errors import InputError
from regreen.frozen import frozen
from regreen.repo.apply import apply_to_checkout
from regreen.repo.repository import open_repository
from regreen.repo.trees import Tree

_IDENTITY = ("-c", "user.name=regreen", "-c", "user.email=regreen@example.com")


@frozen
class Change:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    message: str = "Change"
    files: dict[str, str] = field(default_factory=dict)
    edits: tuple[tuple[str, str, str], ...] = ()  # path, old text, new text

    def on(self, tree: Tree) -> Tree:
        contents = {path: text.encode() for path, text in self.files.items()}
        for path, old, new in self.edits:
            content = contents.get(path) or tree.read(path) or b""
            if old.encode() not in content:
                raise InputError(f"an edit looks for {old!r} in {path}, which lacks it: correct it")
            contents[path] = content.replace(old.encode(), new.encode(), 1)
        return tree.with_files(contents)


def build_history(root: Path, changes: Sequence[Change]) -> None:
    """One commit for each change, on a branch `main`."""
    plain_git(root.parent, "init", "-q", "-b", "main", root.name)
    for change in changes:
        commit(root, change)


def commit(root: Path, change: Change) -> None:
    write(root, change)
    plain_git(root, "add", "-A")
    plain_git(root, *_IDENTITY, "commit", "-qm", change.message)


def write(root: Path, change: Change) -> None:
    with open_repository(root) as repository:
        tree = repository.working_tree()
        apply_to_checkout(tree, change.on(tree))


def plain_git(where: Path, *words: str) -> str:
    """Whatever the user's own configuration says of signing, hooks and line endings."""
    env = process.user_environment() | git.NO_USER_CONFIG
    return git.run(where, *words, env=env).stdout.decode()
