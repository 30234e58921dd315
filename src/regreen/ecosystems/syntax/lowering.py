"""From a grammar's concrete tree to `nodes`. Each language supplies a table of rules."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from regreen.ecosystems.syntax.nodes import (
    EMPTY,
    NOTHING,
    Function,
    Node,
    Parameter,
    const,
    name,
    op,
    sequence,
)

if TYPE_CHECKING:
    from ast_grep_py import SgNode

Rule = Callable[["Lowering", "SgNode"], Node]

_OPERATORS = {"&&": "and", "||": "or", "!": "not", "===": "is", "!==": "is not"}
_ESCAPE = re.compile(r"\\(u\{[0-9a-fA-F]{1,5}\}|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "0": "\0", "\n": ""}
_NUMBER_SUFFIX = re.compile(r"_|[iuf](8|16|32|64|128|size)$|[lLn]$")


@dataclasses.dataclass(frozen=True)
class Lowering:
    rules: Mapping[str, Rule]
    # The types that one file declares, by where their scope ends.
    types: dict[int, dict[str, "SgNode | None"]] = dataclasses.field(default_factory=dict)

    def __call__(self, source: "SgNode | None") -> Node:
        if source is None:
            return NOTHING
        kind = source.kind()
        if rule := self.rules.get(kind):
            return rule(self, source)
        if kind.endswith("identifier"):
            return name(source.text())
        # Syntax without a rule keeps its parts, so a change inside it still shows.
        parts = self.each(source)
        return op(kind, *parts) if parts else op("".join(source.text().split()))

    def field(self, source: "SgNode", field: str) -> Node:
        return self(source.field(field))

    def each(self, source: "SgNode | None") -> tuple[Node, ...]:
        return tuple(map(self, children(source)))

    def block(self, sources: Iterable["SgNode | None"]) -> Node:
        present = [source for source in sources if source is not None]
        return Node("block", tuple(map(line_of, present)), tuple(map(self, present)))

    def body(self, source: "SgNode", field: str = "body") -> Node:
        return self.block([source.field(field)])

    def function(
        self,
        source: "SgNode",
        parameters: Iterable[Parameter],
        decorators: tuple[Node, ...] = (),
        *,
        returns_body: bool = False,
    ) -> Node:
        def body() -> Node:
            lowered = self.body(source)
            return sequence(Node("return", None, (lowered,))) if returns_body else lowered

        text = source.text()
        is_async = text.startswith(("async ", "async(", "pub async "))
        details = (tuple(parameters), body, line_of(source), text, _extent(source), decorators)
        return Node("function", Function(text_of(source, "name"), *details, is_async))


def _extent(function: "SgNode") -> str:
    outer = function.parent()
    if outer is not None and outer.kind() == "arguments":
        return (outer.parent() or outer).text()
    return (outer if outer and outer.kind() == "decorated_definition" else function).text()


def children(source: "SgNode | None") -> list["SgNode"]:
    if source is None:
        return []
    return [child for child in source.named_children() if not child.kind().endswith("comment")]


def of_kind(source: "SgNode | None", *kinds: str) -> list["SgNode"]:
    return [child for child in children(source) if child.kind() in kinds]


def line_of(source: "SgNode") -> int:
    return source.range().start.line + 1


def text_of(source: "SgNode", field: str) -> str:
    child = source.field(field)
    return child.text() if child else ""


def unescape(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code[1:].strip("{}"), 16)) if len(code) > 1 else _ESCAPED.get(code, code)

    return _ESCAPE.sub(character, text)


def fields(kind: str, *names: str, label: object = None) -> Rule:
    """A node made of the named fields."""
    return lambda lower, source: Node(kind, label, tuple(lower.field(source, n) for n in names))


def parts(kind: str, label: object = None) -> Rule:
    """A node made of all children."""
    return lambda lower, source: Node(kind, label, lower.each(source))


def wrapping(kind: str) -> Rule:
    """A node around one child, which may be absent."""
    return lambda lower, source: Node(kind, None, lower.each(source)[:1] or (NOTHING,))


def fixed(node: Node) -> Rule:
    return lambda _lower, _source: node


def member(owner: str, field: str) -> Rule:
    return lambda lower, source: Node("attr", text_of(source, field), (lower.field(source, owner),))


def through(field: str) -> Rule:
    """Syntax that only wraps one of its fields."""
    return lambda lower, source: lower.field(source, field)


def first(lower: Lowering, source: "SgNode") -> Node:
    return lower(next(iter(children(source)), None))


def last(lower: Lowering, source: "SgNode") -> Node:
    return lower(next(reversed(children(source)), None))


def block(lower: Lowering, source: "SgNode") -> Node:
    return lower.block(children(source))


def word(_lower: Lowering, source: "SgNode") -> Node:
    return name(source.text())


def quoted(_lower: Lowering, source: "SgNode") -> Node:
    return const(unescape(source.text()[1:-1]))


def number(_lower: Lowering, source: "SgNode") -> Node:
    digits = _NUMBER_SUFFIX.sub("", source.text())
    for read in (lambda: int(digits, 0), lambda: float(digits.rstrip("fFdD"))):
        try:
            return const(read())
        except ValueError:
            continue
    return op(digits.lower())


def binary(lower: Lowering, source: "SgNode") -> Node:
    operator = text_of(source, "operator")
    operands = lower.field(source, "left"), lower.field(source, "right")
    return op(_OPERATORS.get(operator, operator), *operands)


def unary(lower: Lowering, source: "SgNode") -> Node:
    operator, operand = source.children()[0].text(), last(lower, source)
    if operator in ("&", "*"):  # a reference stands for its value
        return operand
    return op("neg" if operator == "-" else _OPERATORS.get(operator, operator), operand)


def assignment(lower: Lowering, source: "SgNode") -> Node:
    target, value = lower.field(source, "left"), lower.field(source, "right")
    if operator := text_of(source, "operator").removesuffix("="):
        value = op(operator, target, value)
    return Node("assign", False, (target, value))


def increment(lower: Lowering, source: "SgNode") -> Node:
    target = first(lower, source)
    step = op("+" if "++" in source.text() else "-", target, const(1))
    return Node("assign", False, (target, step))


def declarator(lower: Lowering, source: "SgNode") -> Node:
    return Node("assign", True, (lower.field(source, "name"), lower.field(source, "value")))


def if_statement(lower: Lowering, source: "SgNode") -> Node:
    branches = lower.body(source, "consequence"), lower.body(source, "alternative")
    return Node("if", None, (lower.field(source, "condition"), *branches))


def while_loop(lower: Lowering, source: "SgNode") -> Node:
    return Node("while", None, (lower.field(source, "condition"), lower.body(source)))


def counting_loop(start: Node, condition: Node, step: Node, body: Node) -> Node:
    """`for (i = a; i < b; i++)` as a loop over a range, where it has that form."""
    while start.kind == "block" and len(start.parts) == 1:
        start = start.parts[0]
    if start.kind == "assign" and condition.label == "<" and step.kind == "assign":
        counter = start.parts[0]
        if condition.parts[0] == counter and step.parts[1] == op("+", counter, const(1)):
            return Node("for", None, (counter, op("..", start.parts[1], condition.parts[1]), body))
    return sequence(start, Node("while", None, (condition, sequence(body, step))))


def choice(cases: Iterable[tuple[Node | None, Node]]) -> Node:
    """A chain of `if`s from conditions and bodies; None stands for the default."""
    chain = EMPTY
    for condition, body in sorted(cases, key=lambda case: case[0] is None)[::-1]:
        chain = body if condition is None else Node("if", None, (condition, body, chain))
    return chain


COMMON: dict[str, Rule] = {
    "true": fixed(const(True)),
    "false": fixed(const(False)),
    "block": block,
    "expression_statement": first,
    "parenthesized_expression": first,
    "empty_statement": fixed(EMPTY),
    "binary_expression": binary,
    "unary_expression": unary,
    "assignment_expression": assignment,
    "update_expression": increment,
    "variable_declarator": declarator,
    "ternary_expression": fields("if", "condition", "consequence", "alternative"),
    "if_statement": if_statement,
    "else_clause": block,
    "while_statement": while_loop,
    "return_statement": wrapping("return"),
    "throw_statement": wrapping("raise"),
    "assert_statement": wrapping("assert"),
    "await_expression": wrapping("await"),
    "break_statement": fixed(Node("jump", "break")),
    "continue_statement": fixed(Node("jump", "continue")),
}
