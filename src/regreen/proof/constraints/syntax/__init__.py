"""Source in five languages, parsed by ast-grep into one kind of tree."""

import importlib
from functools import lru_cache
from typing import TYPE_CHECKING

from regreen.proof.constraints.paths import language_of
from regreen.proof.constraints.syntax.nodes import EMPTY, Node

if TYPE_CHECKING:
    from ast_grep_py import SgNode

MAX_SOURCE_CHARACTERS = 2_000_000


def family_of(path: str) -> str:
    """The language, with TypeScript counted as JavaScript."""
    language = language_of(path) or ""
    return "javascript" if language in ("typescript", "tsx") else language


@lru_cache(maxsize=16)
def concrete_tree(path: str, text: str) -> "SgNode":
    from ast_grep_py import SgRoot

    return SgRoot(text, language_of(path) or "").root()


@lru_cache(maxsize=64)
def parse(path: str, text: str) -> Node:
    """The file as a block. Broken syntax gives a tree too."""
    if not text:
        return EMPTY
    lower = importlib.import_module(f"{__name__}.{family_of(path)}").LOWERING
    tree: Node = lower.block([concrete_tree(path, text)])
    return tree
