"""Edits to what a project depends on. An ecosystem's `packages.py` has them as `PACKAGES`."""

from collections.abc import Callable

from regreen.ecosystems import offered
from regreen.frozen import frozen
from regreen.repo.trees import Tree


@frozen
class Packages:
    """An edit takes the command's directory, and gives the same tree where it cannot be made."""

    providing: Callable[[str], str | None]  # the package that usually holds a module
    added: Callable[[Tree, str, str, bool], Tree]  # given a package, and if only tests need it
    capped: Callable[[Tree, str, str, str], Tree]  # given a package, and a bound such as "<2.1"
    version: Callable[[str], tuple[str, ...]]  # a command that prints the installed one


def packages() -> dict[str, Packages]:
    return offered("packages", "PACKAGES")
