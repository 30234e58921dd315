"""The grammars of JavaScript and TypeScript."""

from ast_grep_py import SgNode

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


def _template(lower: Lowering, source: SgNode) -> Node:
    pieces = (
        rules.first(lower, piece)
        if piece.kind() == "template_substitution"
        else const(rules.unescape(piece.text()))
        for piece in children(source)
    )
    return op("format", *pieces)


def _call(lower: Lowering, source: SgNode) -> Node:
    callee = lower(source.field("function") or source.field("constructor"))
    arguments = source.field("arguments")
    if arguments is not None and arguments.kind() == "template_string":
        return call(callee, Node("list", "template", _template(lower, arguments).parts))
    return call(callee, *lower.each(arguments))


def _key(lower: Lowering, source: SgNode | None) -> Node:
    key = lower(source)
    return const(key.label) if source and source.kind() == "property_identifier" else key


def _entry(lower: Lowering, source: SgNode) -> Node:
    if source.kind() in ("pair", "pair_pattern"):
        return Node("pair", None, (_key(lower, source.field("key")), lower.field(source, "value")))
    if source.kind() == "method_definition":
        return Node("pair", None, (_key(lower, source.field("name")), lower(source)))
    entry = lower(source)
    return Node("pair", None, (const(entry.label), entry)) if entry.kind == "name" else entry


def _object(lower: Lowering, source: SgNode) -> Node:
    return Node("map", None, tuple(_entry(lower, entry) for entry in children(source)))


def _parameter(lower: Lowering, source: SgNode) -> Parameter:
    pattern = source.field("pattern") or source.field("left") or source
    default = source.field("value") or source.field("right")
    if pattern.kind() == "rest_pattern":
        return Parameter(rules.first(lower, pattern), rest="*")
    return Parameter(lower(pattern), lower(default) if default else None)


def _function(lower: Lowering, source: SgNode) -> Node:
    listed = children(source.field("parameters")) or source.field_children("parameter")
    body = source.field("body")
    is_expression = body is not None and body.kind() != "statement_block"
    parameters = [_parameter(lower, parameter) for parameter in listed]
    return lower.function(source, parameters, returns_body=is_expression)


def _class(lower: Lowering, source: SgNode) -> Node:
    bases, line = tuple(map(lower, of_kind(source, "class_heritage"))), rules.line_of(source)
    return Node("class", Class(text_of(source, "name"), bases, lower.body(source), line))


def _for_in(lower: Lowering, source: SgNode) -> Node:
    items = lower.field(source, "right")
    if text_of(source, "operator") == "in":
        items = call(Node("attr", "keys", (name("Object"),)), items)
    return Node("for", None, (lower.field(source, "left"), items, lower.body(source)))


def _for(lower: Lowering, source: SgNode) -> Node:
    head = (lower.field(source, field) for field in ("initializer", "condition", "increment"))
    start, condition, step = head
    return rules.counting_loop(start, condition, step, lower.body(source))


def _switch(lower: Lowering, source: SgNode) -> Node:
    subject = lower.field(source, "value")
    chain = rules.choice(
        (
            op("is", subject, lower.field(case, "value")) if case.field("value") else None,
            lower.block(case.field_children("body")),
        )
        for case in children(source.field("body"))
    )
    return Node("for", None, (NOTHING, Node("list", "list", (NOTHING,)), chain))  # for `break`


def _try(lower: Lowering, source: SgNode) -> Node:
    handlers = [
        Node("handler", text_of(clause, "parameter"), (Node("list", "list"), lower.body(clause)))
        for clause in source.field_children("handler")
    ]
    final = sequence(*map(lower.body, source.field_children("finalizer")))
    return Node("try", None, (lower.body(source), final, *handlers))


def _import(_lower: Lowering, source: SgNode) -> Node:
    module, found = text_of(source, "source")[1:-1], []
    for clause in of_kind(source, "import_clause"):
        for item in children(clause):
            if item.kind() == "named_imports":
                names = ((text_of(s, "name"), text_of(s, "alias")) for s in children(item))
                found += [Import(module, target, alias or target) for target, alias in names]
            elif item.kind() == "identifier":
                found.append(Import(module, "default", item.text()))
            else:
                found.append(Import(module, None, item.text().split()[-1]))
    return sequence(*(Node("import", entry) for entry in found))


def _export(lower: Lowering, source: SgNode) -> Node:
    exported = lower(source.field("declaration") or source.field("value"))
    is_default = any(child.kind() == "default" for child in source.children())
    return Node("assign", True, (name("default"), exported)) if is_default else exported


def _jsx_text(_lower: Lowering, source: SgNode) -> Node:
    return const(" ".join(source.text().split()))


def _jsx(lower: Lowering, source: SgNode) -> Node:
    return op("jsx", *(part for part in lower.each(source) if part != const("")))


_FUNCTIONS = (
    "arrow_function",
    "function_declaration",
    "function_expression",
    "generator_function",
    "generator_function_declaration",
    "method_definition",
)
_BLOCKS = ("program", "statement_block", "class_body", "lexical_declaration")
_TYPES = ("type_alias_declaration", "interface_declaration", "ambient_declaration")

LANGUAGES = ("javascript", "typescript", "tsx")
LOWERING = Lowering(
    rules.COMMON
    | dict.fromkeys(_FUNCTIONS, _function)
    | dict.fromkeys((*_BLOCKS, "variable_declaration", "sequence_expression"), rules.block)
    | dict.fromkeys((*_TYPES, "type_annotation", "hash_bang_line"), rules.fixed(EMPTY))
    | dict.fromkeys(("as_expression", "non_null_expression", "satisfies_expression"), rules.first)
    | dict.fromkeys(("this", "import", "shorthand_property_identifier_pattern"), rules.word)
    | dict.fromkeys(("call_expression", "new_expression"), _call)
    | dict.fromkeys(("array", "array_pattern"), rules.parts("list", "list"))
    | dict.fromkeys(("object", "object_pattern"), _object)
    | dict.fromkeys(("class", "class_declaration"), _class)
    | dict.fromkeys(("assignment_pattern", "object_assignment_pattern"), rules.through("left"))
    | {
        "null": rules.fixed(NOTHING),
        "undefined": rules.fixed(op("undefined")),
        "number": rules.number,
        "string": rules.quoted,
        "template_string": _template,
        "regex": lambda _lower, source: op("regex", const(source.text())),
        "jsx_text": _jsx_text,
        "jsx_element": _jsx,
        "member_expression": rules.member("object", "property"),
        "subscript_expression": rules.fields("op", "object", "index", label="index"),
        "computed_property_name": rules.first,
        "spread_element": rules.parts("spread"),
        "augmented_assignment_expression": rules.assignment,
        "yield_expression": rules.wrapping("yield"),
        "for_in_statement": _for_in,
        "for_statement": _for,
        "do_statement": rules.while_loop,
        "switch_statement": _switch,
        "try_statement": _try,
        "import_statement": _import,
        "export_statement": _export,
    }
)
