"""Rust's grammar. A macro's arguments are parsed again, as the expressions that they mostly are."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ast_grep_py import SgNode, SgRoot

from regreen.ecosystems.syntax import lowering as rules
from regreen.ecosystems.syntax.lowering import Lowering, children, of_kind, text_of
from regreen.ecosystems.syntax.nodes import (
    EMPTY,
    NOTHING,
    Class,
    Import,
    Node,
    Parameter,
    call,
    const,
    name,
    op,
    sequence,
)

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|//.*|\w+|\S')


def _items(lower: Lowering, source: SgNode) -> Node:
    """A block in which attributes are attached to the item that follows them."""
    lines, parts, attributes = [], [], list[Node]()
    for child in children(source):
        node = lower(child)
        if child.kind() == "attribute_item":
            attributes.append(node)
            continue
        if node.kind in ("function", "class") and attributes:
            node = Node(node.kind, replace(node.label, decorators=tuple(attributes)))
        lines.append(rules.line_of(child))
        parts.append(node)
        attributes = []
    return Node("block", tuple(lines), tuple(parts))


def _arguments(lower: Lowering, tokens: SgNode | None) -> tuple[Node, ...]:
    if tokens is None:
        return ()
    inside = tokens.text()[1:-1]
    parsed = SgRoot(f"const _: () = [{inside}\n];", "rust").root()
    array = parsed.find(kind="array_expression")
    if array is not None and not array.field("length") and not parsed.find(kind="ERROR"):
        return lower.each(array)
    return (_tokens(inside),)


def _tokens(text: str) -> Node:
    kept = (token for token in _TOKEN.findall(text) if token != "," and token[:2] != "//")
    return op("tokens", const(" ".join(kept)))


def _attribute(lower: Lowering, source: SgNode) -> Node:
    return call(rules.first(lower, source), *_arguments(lower, source.field("arguments")))


def _macro(lower: Lowering, source: SgNode) -> Node:
    macro, tokens = text_of(source, "macro").rpartition("::")[2], children(source)[-1]
    if macro.endswith("matches"):
        commas = [token for token in tokens.children() if token.kind() == ","]
        if commas:  # what follows the first is a pattern, in which `_` and `..` matter
            cut = commas[0].range().start.index - tokens.range().start.index
            subject = SgRoot(f"const _: () = {tokens.text()[1:cut]};", "rust").root()
            value = lower.field(children(subject)[0], "value")
            test = op("matches", value, _tokens(tokens.text()[cut + 1 : -1]))
            return test if macro == "matches" else Node("assert", None, (test,))
    arguments = _arguments(lower, tokens)
    if macro == "vec":
        return Node("list", "list", arguments)
    return call(name(f"{macro}!"), *arguments)


def _call(lower: Lowering, source: SgNode) -> Node:
    return call(lower.field(source, "function"), *lower.each(source.field("arguments")))


def _field(lower: Lowering, source: SgNode) -> Node:
    owner, field = lower.field(source, "value"), text_of(source, "field")
    return (
        op("index", owner, const(int(field))) if field.isdigit() else Node("attr", field, (owner,))
    )


def _struct(lower: Lowering, source: SgNode) -> Node:
    pairs = [
        Node("pair", None, (const(children(field)[0].text()), rules.last(lower, field)))
        for field in children(source.field("body"))
        if children(field)
    ]
    return Node("map", text_of(source, "name"), tuple(pairs))


def _range(lower: Lowering, source: SgNode) -> Node:
    return op("".join(c.text() for c in source.children() if not c.is_named()), *lower.each(source))


def _matching(lower: Lowering, value: Node, pattern: SgNode | None) -> Node:
    """Binds the pattern's names, and stands for whether it matches."""
    test = op("matches", value, _tokens(pattern.text() if pattern else ""))
    return sequence(Node("assign", True, (lower(pattern), value)), test)


def _let_condition(lower: Lowering, source: SgNode) -> Node:
    return _matching(lower, lower.field(source, "value"), source.field("pattern"))


def _let(lower: Lowering, source: SgNode) -> Node:
    if source.field("alternative"):
        otherwise = lower.body(source, "alternative")
        return Node("if", None, (_let_condition(lower, source), EMPTY, otherwise))
    return Node("assign", True, (lower.field(source, "pattern"), lower.field(source, "value")))


def _match(lower: Lowering, source: SgNode) -> Node:
    subject, arms = name("matched value"), of_kind(source.field("body"), "match_arm")
    chain = rules.choice(
        (
            None if arm == arms[-1] else _matching(lower, subject, arm.field("pattern")),
            lower.body(arm, "value"),
        )
        for arm in arms
    )
    return sequence(Node("assign", True, (subject, lower.field(source, "value"))), chain)


def _function(lower: Lowering, source: SgNode) -> Node:
    listed = [p for p in children(source.field("parameters")) if p.kind() != "attribute_item"]
    parameters = [Parameter(lower(p.field("pattern") or p)) for p in listed]
    return lower.function(source, parameters, returns_body=True)


def _module(lower: Lowering, source: SgNode) -> Node:
    title = text_of(source, "name") or text_of(source, "type")
    traits = tuple(map(lower, source.field_children("trait")))
    body = lower.body(source) if source.field("body") else EMPTY
    return Node("class", Class(title, traits, body, rules.line_of(source)))


def _used(source: SgNode, prefix: str) -> Iterator[Import]:
    if source.kind() in ("use_list", "scoped_use_list"):
        within = f"{prefix}::{text_of(source, 'path')}"
        for item in children(source.field("list") or source):
            yield from _used(item, within)
        return
    path = text_of(source, "path") if source.kind() == "use_as_clause" else source.text()
    module, _, target = f"{prefix}::{path}".rpartition("::")
    yield Import(module.strip(":"), target, text_of(source, "alias") or target)


def _use(_lower: Lowering, source: SgNode) -> Node:
    used = (entry for item in source.field_children("argument") for entry in _used(item, ""))
    return sequence(*(Node("import", entry) for entry in used))


def _raw_string(_lower: Lowering, source: SgNode) -> Node:
    return const(source.text().lstrip("br").strip("#")[1:-1])


_TYPES = ("struct_item", "enum_item", "type_item", "trait_item", "extern_crate_declaration")

LANGUAGES = ("rust",)
LOWERING = Lowering(
    rules.COMMON
    | dict.fromkeys(("source_file", "block", "declaration_list"), _items)
    | dict.fromkeys(_TYPES, rules.fixed(EMPTY))
    | dict.fromkeys(("integer_literal", "float_literal"), rules.number)
    | dict.fromkeys(("string_literal", "char_literal"), rules.quoted)
    | dict.fromkeys(("tuple_expression", "tuple_pattern"), rules.parts("list", "tuple"))
    | dict.fromkeys(("function_item", "closure_expression"), _function)
    | dict.fromkeys(("mod_item", "impl_item"), _module)
    | dict.fromkeys(("const_item", "static_item"), rules.declarator)
    | dict.fromkeys(("reference_expression", "reference_pattern", "mut_pattern"), rules.last)
    | dict.fromkeys(("attribute_item", "unsafe_block", "match_pattern"), rules.first)
    | {
        "boolean_literal": lambda _lower, source: const(source.text() == "true"),
        "raw_string_literal": _raw_string,
        "unit_expression": rules.fixed(NOTHING),
        "self": rules.word,
        "attribute": _attribute,
        "inner_attribute_item": rules.parts("op", "attribute"),
        "macro_invocation": _macro,
        "macro_definition": lambda _lower, source: op("macro", _tokens(source.text())),
        "call_expression": _call,
        "generic_function": rules.through("function"),
        "scoped_identifier": rules.member("path", "name"),
        "field_expression": _field,
        "index_expression": rules.parts("op", "index"),
        "array_expression": rules.parts("list", "list"),
        "struct_expression": _struct,
        "range_expression": _range,
        "type_cast_expression": rules.through("value"),
        "try_expression": lambda lower, s: call(Node("attr", "unwrap", lower.each(s))),
        "compound_assignment_expr": rules.assignment,
        "let_declaration": _let,
        "let_condition": _let_condition,
        "if_expression": rules.if_statement,
        "match_expression": _match,
        "for_expression": rules.fields("for", "pattern", "value", "body"),
        "while_expression": rules.while_loop,
        "loop_expression": lambda lower, s: Node("while", None, (const(True), lower.body(s))),
        "return_expression": rules.wrapping("return"),
        "break_expression": rules.fixed(Node("jump", "break")),
        "continue_expression": rules.fixed(Node("jump", "continue")),
        "use_declaration": _use,
    }
)
