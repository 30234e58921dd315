"""Java's grammar."""

import textwrap

from ast_grep_py import SgNode

from regreen.ecosystems.syntax import lowering as rules
from regreen.ecosystems.syntax.lowering import Lowering, children, of_kind, text_of
from regreen.ecosystems.syntax.nodes import (
    EMPTY,
    NOTHING,
    Class,
    Node,
    Parameter,
    call,
    const,
    name,
    op,
    sequence,
)


def _string(lower: Lowering, source: SgNode) -> Node:
    if source.text().startswith('"""'):
        return const(rules.unescape(textwrap.dedent(source.text()[3:-3]).lstrip("\n")))
    return rules.quoted(lower, source)


def _member(lower: Lowering, source: SgNode) -> Node:
    owner, word = source.field("object"), text_of(source, "name") or text_of(source, "field")
    if owner is None or owner.kind() == "this":
        return name(word)
    return Node("attr", word, (lower(owner),))


def _invocation(lower: Lowering, source: SgNode) -> Node:
    return call(_member(lower, source), *lower.each(source.field("arguments")))


def _creation(lower: Lowering, source: SgNode) -> Node:
    overrides = [op("overriding", *lower.each(body)) for body in of_kind(source, "class_body")]
    return call(lower.field(source, "type"), *lower.each(source.field("arguments")), *overrides)


def _reference(lower: Lowering, source: SgNode) -> Node:
    return Node("attr", source.text().rpartition("::")[2], (rules.first(lower, source),))


def _annotations(lower: Lowering, source: SgNode) -> tuple[Node, ...]:
    return tuple(
        call(name(text_of(a, "name").rpartition(".")[2]), *lower.each(a.field("arguments")))
        for modifiers in of_kind(source, "modifiers")
        for a in of_kind(modifiers, "annotation", "marker_annotation")
    )


def _element_value(lower: Lowering, source: SgNode) -> Node:
    return Node("keyword", text_of(source, "key"), (lower.field(source, "value"),))


def _parameter(source: SgNode) -> Parameter:
    if source.kind() == "spread_parameter":
        return Parameter(name(text_of(children(source)[-1], "name")), rest="*")
    return Parameter(name(text_of(source, "name") or source.text()))


def _method(lower: Lowering, source: SgNode) -> Node:
    listed, body = source.field("parameters"), source.field("body")
    each = [listed] if listed and listed.kind() == "identifier" else children(listed)
    is_expression = body is not None and body.kind() not in ("block", "constructor_body")
    annotations = _annotations(lower, source)
    return lower.function(source, map(_parameter, each), annotations, returns_body=is_expression)


def _class(lower: Lowering, source: SgNode) -> Node:
    details = lower.each(source.field("superclass")), lower.body(source), rules.line_of(source)
    is_abstract = any("abstract" in m.text().split() for m in of_kind(source, "modifiers"))
    marks = (*_annotations(lower, source), *([call(name("abstract"))] if is_abstract else []))
    return Node("class", Class(text_of(source, "name"), *details, marks))


def _declaration(lower: Lowering, source: SgNode) -> Node:
    return sequence(*map(lower, of_kind(source, "variable_declarator")))


def _variable(lower: Lowering, source: SgNode) -> Node:
    if source.field("value"):
        return rules.declarator(lower, source)
    # A field without a value may be filled by the framework, as a mock is.
    unknown = call(name("declared"), const(text_of(source, "name")))
    return Node("assign", True, (lower.field(source, "name"), unknown))


def _for(lower: Lowering, source: SgNode) -> Node:
    start, condition, step = (lower.field(source, f) for f in ("init", "condition", "update"))
    return rules.counting_loop(start, condition, step, lower.body(source))


def _switch(lower: Lowering, source: SgNode) -> Node:
    subject = lower.field(source, "condition")
    chain = rules.choice(
        (op("matches", subject, rules.first(lower, case)), lower.block(children(case)[1:]))
        for case in children(source.field("body"))
    )
    return Node("for", None, (NOTHING, Node("list", "list", (NOTHING,)), chain))  # for `break`


def _try(lower: Lowering, source: SgNode) -> Node:
    handlers = []
    for clause in of_kind(source, "catch_clause"):
        caught = children(clause)[0]
        types = tuple(t for listed in of_kind(caught, "catch_type") for t in lower.each(listed))
        parts = Node("list", "list", types), lower.body(clause)
        handlers.append(Node("handler", text_of(caught, "name"), parts))
    body = sequence(*lower.each(source.field("resources")), lower.body(source))
    final = sequence(*(rules.last(lower, clause) for clause in of_kind(source, "finally_clause")))
    return Node("try", None, (body, final, *handlers))


_NUMBERS = ("decimal_integer_literal", "hex_integer_literal", "decimal_floating_point_literal")
_METHODS = ("method_declaration", "constructor_declaration", "lambda_expression")

LANGUAGES = ("java",)
LOWERING = Lowering(
    rules.COMMON
    | dict.fromkeys(("program", "class_body", "constructor_body"), rules.block)
    | dict.fromkeys(("package_declaration", "import_declaration"), rules.fixed(EMPTY))
    | dict.fromkeys(_NUMBERS, rules.number)
    | dict.fromkeys(_METHODS, _method)
    | dict.fromkeys(("local_variable_declaration", "field_declaration"), _declaration)
    | dict.fromkeys(("try_statement", "try_with_resources_statement"), _try)
    | dict.fromkeys(("class_literal", "generic_type"), rules.first)
    | dict.fromkeys(
        ("array_initializer", "element_value_array_initializer"), rules.parts("list", "list")
    )
    | {
        "null_literal": rules.fixed(NOTHING),
        "string_literal": _string,
        "character_literal": rules.quoted,
        "this": rules.word,
        "field_access": _member,
        "scoped_type_identifier": rules.last,
        "method_invocation": _invocation,
        "method_reference": _reference,
        "object_creation_expression": _creation,
        "array_creation_expression": rules.last,
        "array_access": rules.parts("op", "index"),
        "cast_expression": rules.through("value"),
        "instanceof_expression": rules.fields("op", "left", "right", label="instanceof"),
        "element_value_pair": _element_value,
        "variable_declarator": _variable,
        "resource": rules.declarator,
        "class_declaration": _class,
        "enhanced_for_statement": rules.fields("for", "name", "value", "body"),
        "for_statement": _for,
        "do_statement": rules.while_loop,
        "switch_expression": _switch,
    }
)
