"""Source in five languages, parsed by ast-grep into one kind of tree."""

from dataclasses import replace
from functools import lru_cache

from regreen.ecosystems import offered
from regreen.ecosystems.roles import ecosystem_of, is_check_path, language_of
from regreen.ecosystems.syntax.nodes import EMPTY, Node

_MOST_CHARACTERS = 1_000_000
_MOST_STATEMENTS_ON_A_LINE = 500  # the parser takes quadratic time to find their columns


def is_readable(text: str) -> bool:
    """Whether source is neither huge nor minified."""
    return len(text) <= _MOST_CHARACTERS and all(
        line.count(";") <= _MOST_STATEMENTS_ON_A_LINE for line in text.split("\n")
    )


def family_of(path: str) -> str:
    """The language that the file's is a dialect of, or its own. Empty if it cannot be parsed."""
    languages = offered("syntax", "LANGUAGES").get(ecosystem_of(path) or "", ())
    return languages[0] if language_of(path) in languages else ""


def is_product_code(path: str) -> bool:
    """Whether the file can be parsed, and is no test or other check."""
    return bool(family_of(path)) and not is_check_path(path)


@lru_cache(maxsize=64)
def parse(path: str, text: str) -> Node:
    """The file as a block. Broken syntax gives a tree too."""
    if not text:
        return EMPTY
    if not is_readable(text):
        raise OverflowError(path)
    from ast_grep_py import SgRoot

    lower = replace(offered("syntax", "LOWERING")[ecosystem_of(path) or ""], types={})
    tree: Node = lower.block([SgRoot(text, language_of(path) or "").root()])
    return tree
