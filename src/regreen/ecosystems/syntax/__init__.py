"""Source in five languages, parsed by ast-grep into one kind of tree."""

from dataclasses import replace
from functools import lru_cache

from regreen.ecosystems import offered
from regreen.ecosystems.syntax.nodes import EMPTY, Node
from regreen.proof.rules.paths import language_of

_MOST_CHARACTERS = 1_000_000
_MOST_STATEMENTS_ON_A_LINE = 500  # the parser takes quadratic time to find their columns


def is_readable(text: str) -> bool:
    """Whether source is neither huge nor minified."""
    return len(text) <= _MOST_CHARACTERS and all(
        line.count(";") <= _MOST_STATEMENTS_ON_A_LINE for line in text.split("\n")
    )


def family_of(path: str) -> str:
    """The language, with TypeScript counted as JavaScript."""
    language = language_of(path) or ""
    return "javascript" if language in ("typescript", "tsx") else language


@lru_cache(maxsize=64)
def parse(path: str, text: str) -> Node:
    """The file as a block. Broken syntax gives a tree too."""
    if not text:
        return EMPTY
    if not is_readable(text):
        raise OverflowError(path)
    from ast_grep_py import SgRoot

    folder = "jvm" if family_of(path) == "java" else family_of(path)
    lower = replace(offered("syntax", "LOWERING")[folder], types={})
    tree: Node = lower.block([SgRoot(text, language_of(path) or "").root()])
    return tree
