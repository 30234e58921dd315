"""Small faults to plant in source, to see whether tests still notice them."""

import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from regreen.ecosystems import language
from regreen.ecosystems.roles import is_check_path, language_of
from regreen.ecosystems.rules import table
from regreen.frozen import frozen
from regreen.repo.trees import Tree
from regreen.source.symbols import definitions

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_PAIRS = (("==", "!="), ("===", "!=="), ("<", "<="), (">", ">="), ("+", "-"), ("+=", "-="))
_LOGIC = (("and", "or"), ("&&", "||"), ("true", "false"), ("True", "False"))
_SWAPS = {"*": "+", "/": "*", "//": "*"} | {
    one: other for pair in _PAIRS + _LOGIC for one, other in (pair, pair[::-1])
}
_OPERATIONS = re.compile(r"binary_|comparison_|boolean_op|augmented_|compound_assign|assignment_st")
_NUMBERS = ("integer", "number", "int_literal", "integer_literal", "decimal_integer_literal")
_MAX_FILES = 6


@frozen
class Mutant:
    path: str
    line: int
    fault: str
    content: bytes


def mutants_for(tree: Tree, tests: Sequence[str]) -> Iterator[Mutant]:
    """Faults in the code that these tests name, taking turns among its functions."""
    text = "\n".join((tree.read(path) or b"").decode(errors="replace") for path in tests)
    words = set(re.findall(r"\w+", text))
    groups = [
        group
        for path in _subjects(tree, tests, text, words)
        for group in _by_function(path, tree.read(path) or b"", words)
    ]
    return filter(None, itertools.chain.from_iterable(itertools.zip_longest(*groups)))


def _subjects(tree: Tree, tests: Sequence[str], text: str, words: set[str]) -> list[str]:
    folders = {posixpath.dirname(test) for test in tests}
    languages = {language_of(test) for test in tests} - {None}

    def distance(path: str) -> int | None:
        folder, name = posixpath.split(path)
        stem = name.partition(".")[0]
        if (known := language.language_of(path)) and stem in known.barrels:
            return 2 if posixpath.basename(folder) in {*words, "src", ""} else None
        if any(stem in posixpath.basename(test) for test in tests):
            return 0
        named = stem in words or f"/{stem}" in text
        return 1 if named else 3 if folder in folders else None

    sources = (p for p in tree.entries if language_of(p) in languages and not is_check_path(p))
    near = sorted((far, path) for path in sources if (far := distance(path)) is not None)
    return [path for _, path in near[:_MAX_FILES]]


def _by_function(path: str, content: bytes, words: set[str]) -> Iterator[Iterator[Mutant]]:
    from ast_grep_py import SgRoot

    source, grammar = content.decode(errors="replace"), language_of(path) or ""
    root = SgRoot(source, grammar).root()
    nodes = root.find_all(regex=r"^(?:return\b|[-+*/<>=!&|]+$|\d+$|(?i:and|or|true|false)$)")
    faults = [(node, fault) for node in nodes if (fault := _fault(node, grammar))]
    faults.sort(key=lambda pair: pair[0].kind() != "return_statement")
    for definition in definitions(path, source):
        first, last = definition.lines
        is_implicit = definition.name.startswith("__") and definition.parent in words
        if (definition.name in words or is_implicit) and definition.kind != "class":
            inside = [pair for pair in faults if first <= pair[0].range().start.line + 1 <= last]
            yield (_mutant(path, source, node, fault) for node, fault in inside)


def _fault(node: "SgNode", grammar: str) -> str | None:
    text, parent = node.text(), node.parent()
    # Only an exact assertion notices a result of the right type and size.
    if node.kind() == "return_statement" and (near_miss := table("near_misses").get(grammar)):
        value = text.removeprefix("return").removesuffix(";").strip()
        ending = ";" if text.endswith(";") else ""
        return f"return {near_miss.format(value)}{ending}" if value else None
    if node.kind() in _NUMBERS:
        return str(int(text) + 1)
    is_operator = parent is not None and _OPERATIONS.match(parent.kind())
    is_truth = node.kind().lower() in ("true", "false")
    return _SWAPS.get(text) if node.is_leaf() and (is_operator or is_truth) else None


def _mutant(path: str, source: str, node: "SgNode", fault: str) -> Mutant:
    span = node.range()
    content = source[: span.start.index] + fault + source[span.end.index :]
    is_return = node.kind() == "return_statement"
    described = "a slightly wrong result" if is_return else f"`{node.text()}` turned into `{fault}`"
    return Mutant(path, span.start.line + 1, described, content.encode())
