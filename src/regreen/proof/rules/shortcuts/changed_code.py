"""The code in which a source file differs, as syntax trees, and the constants in such code."""

import operator
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from regreen.ecosystems.rules import pattern
from regreen.ecosystems.syntax import parse
from regreen.ecosystems.syntax.lowering import unescape
from regreen.ecosystems.syntax.nodes import Function, Node, const, dotted, outline
from regreen.frozen import frozen
from regreen.proof.diff import FileDiff

Value = str | float

_STRING = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\\n]){0,300}+)\1""")
_NUMBER = re.compile(r"(?<![\w.])\d[\d_]{0,30}+(?:\.\d{1,30})?")
_SPELLED_NUMBERS = re.compile(r"[\d\s,.()\[\]-]+")
_ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
}


class Unit(NamedTuple):
    """A function, or all that a file does outside its functions."""

    name: str
    line: int
    body: Node
    bases: tuple[str, ...] = ()  # of its class

    def nodes(self) -> Iterator[tuple[int, Node]]:
        """Each node with the line of its statement, those of inner functions included."""
        pending = [(self.line, self.body)]
        while pending:
            line, node = pending.pop()
            yield line, node
            lines = node.label if node.kind == "block" else (0,) * len(node.parts)
            inner = [(own or line, part) for own, part in zip(lines, node.parts, strict=True)]
            pending += reversed(inner)
            is_inner = node.kind == "class" or (node.kind == "function" and self.name)
            if is_inner and not _is_for_tests(node):
                pending.append((node.label.line, node.label.body))


@frozen
class ChangedCode:
    edit: FileDiff

    @cached_property
    def old(self) -> list[Unit]:
        return self._differing(self.edit.before, self.edit.after)

    @cached_property
    def new(self) -> list[Unit]:
        return self._differing(self.edit.after, self.edit.before)

    def _differing(self, text: str, other: str) -> list[Unit]:
        same = {function.text for function, *_ in _functions(parse(self.edit.path, other))}
        tree = parse(self.edit.path, text)
        changed = (
            Unit(name, function.line, function.body, bases)
            for function, name, bases in _functions(tree)
            if function.text not in same
        )
        return [Unit("", 1, tree), *changed]

    @cached_property
    def earlier_names(self) -> set[str]:
        return set(re.findall(r"\w+", self.edit.before))

    @cached_property
    def bound(self) -> dict[str, Node]:
        """What each name that the patch brings in is set to, if it is set once."""
        found: dict[str, Node] = {}
        again = {""}
        for _, node in (each for unit in self.new for each in unit.nodes()):
            if node.kind == "assign" and (word := word_of(node.parts[0])) not in self.earlier_names:
                again.add(word if word in found or node.parts[0].kind == "op" else "")
                found[word] = node.parts[1]
        return {word: value for word, value in found.items() if word not in again}

    def constant(self, node: Node, depth: int = 0) -> set[Value] | None:
        """The values in an expression that depends on nothing; otherwise None."""
        if node.kind in ("name", "attr") and depth < 4 and word_of(node) in self.bound:
            return self.constant(self.bound[word_of(node)], depth + 1)
        if (node.kind, node.label) == ("op", "tokens"):  # a Rust pattern
            return values_in(node.parts[0].label) or None
        if (folded := _folded(node)).kind == "const":
            return _values(folded.label)
        parts = node.parts
        if node.kind == "call":
            if not calls_one_of(node, "conversions"):
                return None
            is_method = parts[0].kind == "attr" and parts[0].parts[0].kind == "const"
            parts = (*parts[0].parts, *parts[1:]) if is_method else parts[1:]
        elif node.kind not in ("list", "map", "pair", "keyword", "op", "block", "return"):
            return set() if node == Node("name", "None") else None
        inner = [self.constant(part, depth) for part in parts]
        return None if None in inner else {v for values in inner for v in values or ()}


def word_of(node: Node) -> str:
    """The last word of a name or attribute, or of the thing that it indexes."""
    while (node.kind, node.label) == ("op", "index") and node.parts:
        node = node.parts[0]
    return str(node.label) if node.kind in ("name", "attr") else ""


def calls_one_of(node: Node, name: str) -> bool:
    """Whether it calls a function or method that this field of `Rules` lists."""
    return node.kind == "call" and bool(pattern(name).fullmatch(dotted(node).rpartition(".")[2]))


def values_in(text: str) -> set[Value]:
    """The strings and numbers that some code spells out."""
    strings = (value for match in _STRING.finditer(text) for value in _values(unescape(match[2])))
    return {*strings, *(float(number.replace("_", "")) for number in _NUMBER.findall(text))}


def _values(value: object) -> set[Value]:
    if isinstance(value, bool):
        return {str(value).lower()}
    if isinstance(value, int | float):
        return {float(min(abs(value), 1e300))}
    if isinstance(value, str) and _SPELLED_NUMBERS.fullmatch(value):
        return values_in(value) or {value}
    return {value} if isinstance(value, str) else set()


def _folded(node: Node) -> Node:
    """The 700 of `350 * 2`, and a string that is put together from pieces."""
    if node.kind != "op" or node.label not in (*_ARITHMETIC, "format"):
        return node
    values = [part.label if part.kind == "const" else None for part in map(_folded, node.parts)]
    if node.label in ("+", "format") and all(isinstance(value, str) for value in values):
        return const("".join(map(str, values)))
    numbers = [value for value in values if isinstance(value, int | float) and abs(value) < 1e100]
    is_sum = node.label in _ARITHMETIC and len(values) == len(numbers) == 2 and numbers[1]
    return const(_ARITHMETIC[node.label](*numbers)) if is_sum else node


def _functions(tree: Node) -> Iterator[tuple[Function, str, tuple[str, ...]]]:
    """The outermost functions, each with the name that it goes by and its class's bases."""
    pending: list[tuple[Node, str, tuple[str, ...]]] = [(tree, "", ())]
    while pending:
        node, name, bases = pending.pop()
        if node.kind == "function" and not _is_for_tests(node):
            yield node.label, node.label.name or name or "a function", bases
        elif node.kind == "class" and not _is_for_tests(node):
            pending.append((node.label.body, "", tuple(map(dotted, node.label.bases))))
        elif node.kind in ("assign", "pair") and node.parts:
            given = word_of(node.parts[0]) or str(node.parts[0].label)
            pending.append((node.parts[-1], given, bases))
        else:
            pending += [(part, "", bases) for part in reversed(node.parts)]


def _is_for_tests(node: Node) -> bool:
    """Rust keeps tests beside the product."""
    return any("'test'" in outline(mark) for mark in node.label.decorators)


def reached(block: Node) -> list[Node]:
    """A function's own statements, up to the first that returns."""
    found, pending = [], [block]
    while pending:
        node = pending.pop()
        if node.kind == "block" or (node.kind == "return" and node.parts[0].kind == "block"):
            pending += reversed(node.parts)
            continue
        found.append(node)
        if node.kind == "return":
            break
    return found
