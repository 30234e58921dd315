"""Python's grammar."""

from dataclasses import replace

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
    const,
    op,
    sequence,
)


def _string(lower: Lowering, source: SgNode) -> Node:
    start, *pieces = children(source)[:-1]
    prefix, parts = start.text().lower(), []
    for piece in pieces:
        if piece.kind() == "interpolation":
            value = lower.field(piece, "expression")
            style = "".join(child.text() for child in children(piece)[1:])
            parts.append(op(style, value) if style else value)
        else:
            parts.append(const(piece.text() if "r" in prefix else rules.unescape(piece.text())))
    text = parts[0] if len(parts) == 1 and "f" not in prefix else op("format", *parts)
    return op("bytes", text) if "b" in prefix else text


def _call(lower: Lowering, source: SgNode) -> Node:
    arguments = source.field("arguments")
    is_list = arguments is not None and arguments.kind() == "argument_list"
    values = lower.each(arguments) if is_list else (lower(arguments),)
    return Node("call", None, (lower.field(source, "function"), *values))


def _keyword(lower: Lowering, source: SgNode) -> Node:
    return Node("keyword", text_of(source, "name"), (lower.field(source, "value"),))


def _comparison(lower: Lowering, source: SgNode) -> Node:
    operands = lower.each(source)
    operators = [" ".join(c.text().split()) for c in source.children() if not c.is_named()]
    links = [op(*link) for link in zip(operators, operands, operands[1:], strict=False)]
    return links[0] if len(links) == 1 else op("and", *links)


def _conditional(lower: Lowering, source: SgNode) -> Node:
    then, condition, otherwise = (*lower.each(source), NOTHING, NOTHING)[:3]
    return Node("if", None, (condition, then, otherwise))


def _slice(lower: Lowering, source: SgNode) -> Node:
    bounds, place = [NOTHING] * 3, 0
    for child in source.children():
        if child.kind() == ":":
            place += 1
        elif child.kind() != "comment":
            bounds[place] = lower(child)
    return op("slice", *bounds)


def _comprehension(lower: Lowering, source: SgNode) -> Node:
    label = "map" if source.kind() == "dictionary_comprehension" else "list"
    built = Node("comprehension", label, lower.each(source))
    return op("set", built) if source.kind() == "set_comprehension" else built


def _assignment(lower: Lowering, source: SgNode) -> Node:
    if source.field("right") is None:
        return EMPTY
    return Node("assign", True, (lower.field(source, "left"), lower.field(source, "right")))


def _if(lower: Lowering, source: SgNode) -> Node:
    return rules.choice(
        (None, lower.body(clause))
        if clause.kind() == "else_clause"
        else (lower.field(clause, "condition"), lower.body(clause, "consequence"))
        for clause in (source, *source.field_children("alternative"))
    )


def _match(lower: Lowering, source: SgNode) -> Node:
    subject = lower.field(source, "subject")
    return rules.choice(
        (op("matches", subject, *lower.each(case)[:-1]), lower.body(case, "consequence"))
        for case in of_kind(source.field("body"), "case_clause")
    )


def _aliased(lower: Lowering, source: SgNode | None) -> tuple[Node, Node]:
    if source is not None and source.kind() == "as_pattern":
        return rules.first(lower, source), lower.field(source, "alias")
    return lower(source), NOTHING


def _try(lower: Lowering, source: SgNode) -> Node:
    handlers = []
    for clause in of_kind(source, "except_clause"):
        types, alias = _aliased(lower, clause.field("value"))
        listed = types.parts if types.kind == "list" else () if types is NOTHING else (types,)
        caught = Node("list", "list", listed)
        handlers.append(Node("handler", alias.label, (caught, rules.last(lower, clause))))
    body = sequence(lower.body(source), *map(lower.body, of_kind(source, "else_clause")))
    final = sequence(*(rules.last(lower, clause) for clause in of_kind(source, "finally_clause")))
    return Node("try", None, (body, final, *handlers))


def _with(lower: Lowering, source: SgNode) -> Node:
    body = lower.body(source)
    for clause in of_kind(source, "with_clause"):
        for item in reversed(children(clause)):
            body = Node("with", None, (*_aliased(lower, item.field("value")), body))
    return body


def _parameter(lower: Lowering, source: SgNode) -> Parameter:
    if source.kind() == "typed_parameter":
        return _parameter(lower, children(source)[0])
    if source.kind().endswith("splat_pattern"):
        stars = "*" if source.kind().startswith("list") else "**"
        return Parameter(rules.first(lower, source), rest=stars)
    if source.kind().endswith("default_parameter"):
        return Parameter(lower.field(source, "name"), lower.field(source, "value"))
    return Parameter(lower(source))


def _function(lower: Lowering, source: SgNode) -> Node:
    listed = [p for p in children(source.field("parameters")) if "separator" not in p.kind()]
    parameters = [_parameter(lower, parameter) for parameter in listed]
    return lower.function(source, parameters, returns_body=source.kind() == "lambda")


def _class(lower: Lowering, source: SgNode) -> Node:
    bases, line = lower.each(source.field("superclasses")), rules.line_of(source)
    return Node("class", Class(text_of(source, "name"), bases, lower.body(source), line))


def _decorated(lower: Lowering, source: SgNode) -> Node:
    plain = lower.field(source, "definition")
    decorators = tuple(rules.first(lower, d) for d in of_kind(source, "decorator"))
    return Node(plain.kind, replace(plain.label, decorators=decorators))


def _import(_lower: Lowering, source: SgNode) -> Node:
    module, found = text_of(source, "module_name"), []
    for item in (*source.field_children("name"), *of_kind(source, "wildcard_import")):
        alias = text_of(item, "alias")
        target = text_of(item, "name") if alias else item.text()
        if module:
            found.append(Import(module, target, alias or target))
        else:
            bound = target if alias else target.partition(".")[0]
            found.append(Import(bound, None, alias or bound))
    return sequence(*(Node("import", entry) for entry in found))


LANGUAGES = ("python",)
LOWERING = Lowering(
    rules.COMMON
    | dict.fromkeys(("list", "list_pattern"), rules.parts("list", "list"))
    | dict.fromkeys(
        ("tuple", "tuple_pattern", "pattern_list", "expression_list"), rules.parts("list", "tuple")
    )
    | dict.fromkeys(("list_splat", "dictionary_splat"), rules.parts("spread"))
    | dict.fromkeys(("binary_operator", "boolean_operator"), rules.binary)
    | dict.fromkeys(("unary_operator", "not_operator"), rules.unary)
    | dict.fromkeys(("import_statement", "import_from_statement"), _import)
    | dict.fromkeys(("pass_statement", "future_import_statement"), rules.fixed(EMPTY))
    | dict.fromkeys(("list_comprehension", "set_comprehension"), _comprehension)
    | dict.fromkeys(("dictionary_comprehension", "generator_expression"), _comprehension)
    | {
        "module": rules.block,
        "none": rules.fixed(NOTHING),
        "integer": rules.number,
        "float": rules.number,
        "string": _string,
        "concatenated_string": rules.parts("op", "format"),
        "attribute": rules.member("object", "attribute"),
        "call": _call,
        "keyword_argument": _keyword,
        "comparison_operator": _comparison,
        "conditional_expression": _conditional,
        "subscript": rules.parts("op", "index"),
        "slice": _slice,
        "set": rules.parts("list", "set"),
        "dictionary": rules.parts("map"),
        "pair": rules.fields("pair", "key", "value"),
        "for_in_clause": rules.fields("for", "left", "right"),
        "if_clause": rules.parts("if"),
        "assignment": _assignment,
        "augmented_assignment": rules.assignment,
        "named_expression": rules.declarator,
        "as_pattern_target": rules.first,
        "nonlocal_statement": rules.parts("shared"),
        "global_statement": rules.parts("shared"),
        "if_statement": _if,
        "match_statement": _match,
        "for_statement": rules.fields("for", "left", "right", "body"),
        "try_statement": _try,
        "with_statement": _with,
        "raise_statement": rules.wrapping("raise"),
        "await": rules.wrapping("await"),
        "yield": rules.wrapping("yield"),
        "function_definition": _function,
        "lambda": _function,
        "class_definition": _class,
        "decorated_definition": _decorated,
    }
)
