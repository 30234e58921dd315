"""Go's grammar."""

from ast_grep_py import SgNode

from regreen.ecosystems.syntax import lowering as rules
from regreen.ecosystems.syntax.lowering import Lowering, children, of_kind, text_of
from regreen.ecosystems.syntax.nodes import (
    EMPTY,
    NOTHING,
    Import,
    Node,
    Parameter,
    call,
    const,
    name,
    op,
    sequence,
)


def _expressions(lower: Lowering, source: SgNode) -> Node:
    items = lower.each(source)
    return items[0] if len(items) == 1 else Node("list", "tuple", items)


def _call(lower: Lowering, source: SgNode) -> Node:
    return call(lower.field(source, "function"), *lower.each(source.field("arguments")))


def _composite(lower: Lowering, source: SgNode) -> Node:
    return _literal(lower, source.field("body"), source.field("type"))


def _literal(lower: Lowering, body: SgNode | None, declared: SgNode | None) -> Node:
    declared = _underlying(lower, declared)
    kind = declared.kind() if declared else ""
    element = declared and (declared.field("element") or declared.field("value"))
    keyed, plain = [], []
    for item in children(body):
        if item.kind() == "keyed_element":
            key = lower.field(item, "key")
            key = const(key.label) if key.kind == "name" and kind != "map_type" else key
            keyed.append(Node("pair", None, (key, _element(lower, item.field("value"), element))))
        else:
            plain.append(_element(lower, item, element))
    if element and kind != "map_type":
        return Node("list", "list", (*plain, *keyed))
    names = _field_names(declared) if kind == "struct_type" else []
    names += map(str, range(len(names), len(plain)))
    keyed += [Node("pair", None, (const(n), v)) for n, v in zip(names, plain, strict=False)]
    label = None if kind == "map_type" else "struct" if kind == "struct_type" else "record"
    literal = Node("map", label, tuple(keyed))
    return call(lower(declared), literal) if label == "record" and declared else literal


def _element(lower: Lowering, source: SgNode | None, declared: SgNode | None) -> Node:
    value = next(iter(children(source)), None)
    is_bare = value is not None and value.kind() == "literal_value"
    return _literal(lower, value, declared) if is_bare else lower(value)


def _underlying(lower: Lowering, declared: SgNode | None) -> SgNode | None:
    """A struct declared nearby for a table's rows is as good as one spelled out in place."""
    if declared is None or declared.kind() != "type_identifier":
        return declared
    for scope in declared.ancestors():
        if scope.kind() in ("statement_list", "source_file"):
            if (end := scope.range().end.index) not in lower.types:
                specs = (s for each in of_kind(scope, "type_declaration") for s in children(each))
                lower.types[end] = {text_of(spec, "name"): spec.field("type") for spec in specs}
            if found := lower.types[end].get(declared.text()):
                return found
    return declared


def _field_names(struct: SgNode | None) -> list[str]:
    fields = [field for listed in children(struct) for field in children(listed)]
    return [word.text() for field in fields for word in field.field_children("name")]


def _spec(lower: Lowering, source: SgNode) -> Node:
    names = tuple(name(word.text()) for word in source.field_children("name") if word.is_named())
    if source.field("value") is None:
        zero = call(name("new"), lower.field(source, "type"))
        return sequence(*(Node("assign", True, (target, zero)) for target in names))
    target = names[0] if len(names) == 1 else Node("list", "tuple", names)
    return Node("assign", True, (target, lower.field(source, "value")))


def _if(lower: Lowering, source: SgNode) -> Node:
    return sequence(lower.body(source, "initializer"), rules.if_statement(lower, source))


def _for(lower: Lowering, source: SgNode) -> Node:
    head, body = children(source)[0], lower.body(source)
    if head.kind() == "range_clause":
        targets = Node("list", "tuple", lower.each(head.field("left")))
        return Node("for", "pairs", (targets, lower.field(head, "right"), body))
    if head.kind() == "for_clause":
        start, condition = lower.field(head, "initializer"), lower.field(head, "condition")
        return rules.counting_loop(start, condition, lower.field(head, "update"), body)
    return Node("while", None, (const(True) if head.kind() == "block" else lower(head), body))


def _switch(lower: Lowering, source: SgNode) -> Node:
    subject, cases = source.field("value"), list[tuple[Node | None, Node]]()
    for case in (child for child in children(source) if child.kind().endswith("_case")):
        body = lower.block(of_kind(case, "statement_list"))
        tests = [lower(child) for child in children(case) if child.kind() != "statement_list"]
        if subject:
            tests = [op("==", lower(subject), test) for test in tests]
        cases.append((op("or", *tests) if tests else None, body))
    once = Node("for", None, (NOTHING, Node("list", "list", (NOTHING,)), rules.choice(cases)))
    return sequence(lower.body(source, "initializer"), once)


def _function(lower: Lowering, source: SgNode) -> Node:
    parameters = []
    for listed in (*children(source.field("receiver")), *children(source.field("parameters"))):
        rest = "*" if listed.kind().startswith("variadic") else ""
        names = [word.text() for word in listed.field_children("name") if word.is_named()]
        parameters += [Parameter(name(word), rest=rest) for word in names or ["_"]]
    marks = (name("method"),) if source.field("receiver") else ()
    return lower.function(source, parameters, marks)


def _import(_lower: Lowering, source: SgNode) -> Node:
    package = text_of(source, "path")[1:-1].rpartition("/")[2]
    return Node("import", Import(package, None, text_of(source, "name") or package))


_BLOCKS = (
    "source_file",
    "statement_list",
    "import_declaration",
    "import_spec_list",
    "var_declaration",
    "var_spec_list",
    "const_declaration",
)
_SWITCHES = ("expression_switch_statement", "type_switch_statement", "select_statement")

LANGUAGES = ("go",)
LOWERING = Lowering(
    rules.COMMON
    | dict.fromkeys(_BLOCKS, rules.block)
    | dict.fromkeys(_SWITCHES, _switch)
    | dict.fromkeys(("function_declaration", "method_declaration", "func_literal"), _function)
    | dict.fromkeys(("package_clause", "type_declaration"), rules.fixed(EMPTY))
    | dict.fromkeys(("literal_element", "go_statement"), rules.first)
    | dict.fromkeys(("interpreted_string_literal", "rune_literal"), rules.quoted)
    | dict.fromkeys(("int_literal", "float_literal"), rules.number)
    | dict.fromkeys(("inc_statement", "dec_statement"), rules.increment)
    | dict.fromkeys(("var_spec", "const_spec"), _spec)
    | {
        "nil": rules.fixed(NOTHING),
        "raw_string_literal": lambda _lower, source: const(source.text()[1:-1]),
        "interface_type": rules.fixed(name("any")),
        "expression_list": _expressions,
        "selector_expression": rules.member("operand", "field"),
        "qualified_type": rules.member("package", "name"),
        "index_expression": rules.parts("op", "index"),
        "call_expression": _call,
        "variadic_argument": rules.parts("spread"),
        "composite_literal": _composite,
        "short_var_declaration": rules.fields("assign", "left", "right", label=True),
        "assignment_statement": rules.assignment,
        "labeled_statement": rules.last,
        "if_statement": _if,
        "for_statement": _for,
        "defer_statement": rules.wrapping("defer"),
        "import_spec": _import,
    }
)
