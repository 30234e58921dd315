"""One small syntax tree for every language, free of layout, comments and type annotations.

| kind                | label              | parts                                  |
|---------------------|--------------------|----------------------------------------|
| const, name         | the value, name    |                                        |
| attr, keyword       | the name           | object, or value                       |
| call                |                    | callee, arguments...                   |
| op                  | the operator       | operands...                            |
| list, map           | the type           | items..., or pairs and spreads         |
| pair, spread        |                    | key and value; the collection          |
| comprehension       | "list" or "map"    | element, then `for` and `if` clauses   |
| function, class     | a Function, Class  |                                        |
| import              | an Import          |                                        |
| block               | each part's line   | statements...                          |
| assign              | True if it declares| target, value                          |
| if                  |                    | condition, then, otherwise             |
| for                 | "pairs" in Go      | target, collection, body               |
| while               |                    | condition, body                        |
| try                 |                    | body, finally, handlers...             |
| handler             | the error's name   | list of types, body                    |
| with                |                    | manager, target, body                  |
| return, raise, assert, yield, await, defer | | value                               |
| jump                | break or continue  |                                        |
| shared              |                    | names that are an outer scope's        |
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple


class Node(NamedTuple):
    kind: str
    label: Any = None
    parts: tuple["Node", ...] = ()


NOTHING = Node("const", None)
EMPTY = Node("block", ())


class Parameter(NamedTuple):
    target: Node  # a name, or a pattern that takes the argument apart
    default: Node | None = None
    rest: str = ""  # "*" or "**"


class Import(NamedTuple):
    module: str
    name: str | None  # None for the module itself, "*" for all of its names
    alias: str


@dataclass(frozen=True, eq=False)
class Function:
    name: str
    parameters: tuple[Parameter, ...]
    lower_body: Callable[[], Node]
    line: int
    text: str
    extent: str  # with its decorators, or the call that it is handed to
    decorators: tuple[Node, ...] = ()
    is_async: bool = False

    @cached_property
    def body(self) -> Node:
        """Lowered on first use: most functions of a changed file are never looked into."""
        return self.lower_body()


@dataclass(frozen=True, eq=False)
class Class:
    """A class, or a Rust module or `impl`."""

    name: str
    bases: tuple[Node, ...]
    body: Node
    line: int
    decorators: tuple[Node, ...] = ()

    @cached_property
    def outline(self) -> str:
        return outline(self.body)


def name(word: str) -> Node:
    return Node("name", word)


def const(value: object) -> Node:
    return Node("const", value)


def op(operator: str, *operands: Node) -> Node:
    return Node("op", operator, operands)


def call(callee: Node, *arguments: Node) -> Node:
    return Node("call", None, (callee, *arguments))


def sequence(*statements: Node) -> Node:
    """A block whose statements all stand on the line of the statement that holds it."""
    return Node("block", (0,) * len(statements), statements)


def walk(node: Node, *, into_definitions: bool = True) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(node.parts))
        if into_definitions and node.kind in ("function", "class"):
            pending.append(node.label.body)


def statements(block: Node) -> Iterator[tuple[int, Node]]:
    """Each statement with its line, nested blocks flattened."""
    for line, part in zip(block.label, block.parts, strict=True):
        if part.kind == "block":
            yield from ((inner or line, node) for inner, node in statements(part))
        else:
            yield line, part


def outline(node: Node) -> str:
    """Text that is the same for two pieces of code exactly if they differ only in layout."""
    label, parts = node.label, node.parts
    if node.kind == "function":
        defaults = [parameter.default for parameter in label.parameters if parameter.default]
        label, parts = label.name, (*label.decorators, *defaults, label.body)
    elif node.kind == "class":
        label, parts = label.name, (*label.decorators, *label.bases, label.body)
    elif node.kind == "block":
        label, parts = "", tuple(part for part in parts if part.kind != "const" or len(parts) == 1)
    return f"{node.kind}:{label!r}({','.join(map(outline, parts))})"


def dotted(node: Node) -> str:
    """`a.b.c` for a chain of names and calls, and "" for anything else."""
    if node.kind == "attr":
        return f"{dotted(node.parts[0])}.{node.label}".lstrip(".")
    if node.kind == "call":
        return dotted(node.parts[0])
    return str(node.label) if node.kind == "name" else ""
