"""Evaluating names, literals, operators, assignments and definitions."""

from collections.abc import Iterable
from dataclasses import replace

from regreen.ecosystems.syntax.nodes import Node, dotted, outline
from regreen.proof.testdiff.model import assertions, calls
from regreen.proof.testdiff.model.folding import decided, items_of, operate, truth
from regreen.proof.testdiff.model.machine import Closure, Machine, Rule, Scope, Type
from regreen.proof.testdiff.model.records import Override
from regreen.proof.testdiff.model.terms import NONE, Term, const, entries, symbol, term

# Decorators that say how a function is run. Any other hands it to the product.
_MARKS = {"fixture", "staticmethod", "classmethod", "property", "cached_property", "wraps"}
_MARKS |= {"contextmanager", "asynccontextmanager", "cache", "lru_cache", "hookimpl"}


def _name(run: Machine, node: Node, scope: Scope) -> Term:
    value = scope.get(node.label) or run.on_unknown(node.label)
    if value is None:
        return run.project.unknown(node.label, run.language)
    if value.op in ("list", "map") and max(value.objects, default=-1) in run.lent:
        return term("changed", value)
    return value


def _attr(run: Machine, node: Node, scope: Scope) -> Term:
    return attribute(run, run.evaluate(node.parts[0], scope), node.label)


def attribute(run: Machine, owner: Term, name: str) -> Term:
    if owner.op == "expectation":
        return assertions.word_of_expectation(run, owner, name)
    if owner.op in ("namespace", "class", "instance") and (found := _member(run, owner, name)):
        return found
    if owner.op == "module":
        return run.project.imported(run, owner.label, name)
    if owner.op == "error" and name in ("value", "exception"):
        return owner
    if name == "length":
        return operate("len", owner)
    if owner.op == "map" and (run.language != "python" or owner.label):
        zero = const(False) if owner.label == "struct" else None  # Go: a field that a row omits
        if found := entries(owner).get(name, zero):
            return found
    return Term("attr", run.project.renamed.get(name, name), (owner,))


def _member(run: Machine, owner: Term, name: str) -> Term | None:
    if owner.op == "namespace":
        return owner.label.get(name)  # type: ignore[no-any-return]
    is_instance = owner.op == "instance"
    if is_instance and name in owner.label.fields.values:
        is_lent = owner.objects & run.lent and owner.text != "self"
        return None if is_lent else owner.label.fields.values[name]
    kind: Type = owner.label.type if is_instance else owner.label
    found = kind.member(name)
    if found is None or found.op != "closure":
        return found
    marks = {dotted(mark).rpartition(".")[2] for mark in found.label.marks}
    if "staticmethod" in marks or not (is_instance or "classmethod" in marks):
        return found
    method = Term("closure", replace(found.label, bound=(owner,)), text=found.text)
    return calls.call(run, method, ()) if marks & {"property", "cached_property"} else method


def each(run: Machine, nodes: Iterable[Node], scope: Scope) -> list[Term]:
    """Values, with spreads of known collections laid out."""
    values: list[Term] = []
    for node in nodes:
        value = run.evaluate(node, scope)
        if value.op == "spread" and value.args and items_of(value.args[0]) is not None:
            values += value.args[0].args
        else:
            values.append(decided(value) if node.kind == "name" else value)
    return values


def _composite(run: Machine, node: Node, scope: Scope) -> Term:
    built = Term(node.kind, node.label, each(run, node.parts, scope))
    return built.as_new_object() if node.kind in ("list", "map") else built


def _pair(run: Machine, node: Node, scope: Scope) -> Term:
    return term("pair", *(run.evaluate(part, scope) for part in node.parts))


def _op(run: Machine, node: Node, scope: Scope) -> Term:
    if node.label in ("and", "or") and len(node.parts) == 2:
        left = run.evaluate(node.parts[0], scope)
        if truth(left) is (node.label == "or"):
            return left
        going_on = left if node.label == "and" else operate("not", left)
        with run.assuming(*([going_on] if truth(left) is None else [])):
            return operate(node.label, left, run.evaluate(node.parts[1], scope))
    return operate(node.label, *(run.evaluate(part, scope) for part in node.parts))


def _call(run: Machine, node: Node, scope: Scope) -> Term:
    callee, *arguments = node.parts
    if callee.kind == "name" and (overload := scope.get(f"{callee.label}/{len(arguments)}")):
        function = overload
    else:
        function = run.evaluate(callee, scope)
    values = [_as_argument(value) for value in each(run, arguments, scope)]
    if function.op == "attr" and (grown := _grown(function.args[0], function.label, values)):
        assign(run, callee.parts[0] if callee.kind == "attr" else callee, grown, scope)
        return NONE
    return calls.call(run, function, values)


def _as_argument(value: Term) -> Term:
    if value.op == "pair" and isinstance(value.args[0].label, str):  # from `**options`
        return Term("keyword", value.args[0].label, value.args[1:])
    return value


def _grown(owner: Term, method: str, values: list[Term]) -> Term | None:
    """One of the test's own collections after a method that changes it."""
    if owner.op not in ("list", "map"):
        return None
    if method in ("append", "push", "add"):
        return Term("list", owner.label, (*owner.args, *values)).as_new_object()
    if method in ("extend", "update") and len(values) == 1 and values[0].op == owner.op:
        return Term(owner.op, owner.label, owner.args + values[0].args).as_new_object()
    return Term(owner.op, owner.label).as_new_object() if method == "clear" else None


def _assign(run: Machine, node: Node, scope: Scope) -> Term:
    value = run.evaluate(node.parts[1], scope)
    if node.parts[0] == Node("name", "_") and run.frames[1:]:
        calls.note_effect(run, value)
    assign(run, node.parts[0], value, scope, declare=node.label)
    return value


def assign(run: Machine, target: Node, value: Term, scope: Scope, *, declare: bool = False) -> None:
    if target.kind == "name":
        is_local = declare and target.label not in scope.shared
        run.write(scope if is_local else scope.owner(target.label) or scope, target.label, value)
        if declare is False and scope.owner(target.label) is scope and target.label == "expect":
            _override(run, symbol("expect"), "expect", value)
    elif target.kind == "map":
        for pair in (part for part in target.parts if part.kind == "pair"):
            field = attribute(run, value, str(pair.parts[0].label))
            assign(run, pair.parts[1], field, scope, declare=declare)
    elif target.kind == "attr" or (target.kind, target.label) == ("op", "index"):
        _store(run, target, value, scope)
    else:
        for number, part in enumerate(target.parts):
            assign(run, part, operate("index", value, const(number)), scope, declare=declare)


def _store(run: Machine, target: Node, value: Term, scope: Scope) -> None:
    owner = run.evaluate(target.parts[0], scope)
    key = const(target.label) if target.kind == "attr" else run.evaluate(target.parts[-1], scope)
    if target.kind == "attr" and owner.op in ("namespace", "instance", "class"):
        holder = owner.label.fields if owner.op == "instance" else owner.label
        run.write(holder.scope if owner.op == "class" else holder, target.label, value)
    elif owner.op == "map" and key.is_concrete:
        kept = [pair for pair in owner.args if pair.args[:1] and pair.args[0].text != key.text]
        changed = Term("map", owner.label, (*kept, term("pair", key, value))).as_new_object()
        assign(run, target.parts[0], changed, scope)
    elif owner.op == "closure" and target.label == "__test__" and truth(value) is False:
        assign(run, target.parts[0], NONE, scope)
    else:
        action = term("=", term("index", owner, key), calls.handed_over(run, value))
        run.effect(action, owner.objects)
        run.lent |= owner.objects
        if not owner.objects:
            _override(run, owner, str(key.label), action)


def _override(run: Machine, owner: Term, name: str, action: Term) -> None:
    module = owner.label if owner.op in ("module", "product") else owner.dotted
    run.test.overrides.append(Override(name, module, action.text, run.place))


def _function(run: Machine, node: Node, scope: Scope) -> Term:
    function = node.label
    marks = tuple(d for d in function.decorators if _is_mark(run, d, function.name, scope))
    value = Term("closure", Closure(function, scope, marks), text=function.name or "function")
    for decorator in reversed(function.decorators):
        if decorator not in marks:
            value = calls.call(run, run.evaluate(decorator, scope), (value,))
    if value.op == "closure" and value.label.function is not function:
        value = Term("closure", replace(value.label, marks=marks), text=value.text)
    if function.name:
        run.write(scope, function.name, value)
        if run.language == "java":
            run.write(scope, f"{function.name}/{len(function.parameters)}", value)
    return value


def _is_mark(run: Machine, decorator: Node, function: str, scope: Scope) -> bool:
    words = dotted(decorator).split(".")
    local = scope.get(words[0])
    if run.language == "python" and local is not None and local.op == "closure":
        return False
    return run.language != "python" or function.startswith("test") or words[-1] in _MARKS


def _class(run: Machine, node: Node, scope: Scope) -> Term:
    definition, inner = node.label, scope.child()
    if run.language == "python":
        bases = tuple(run.evaluate(base, scope) for base in definition.bases)
        run.evaluate(definition.body, inner)
        value = Term("class", Type(definition, inner, bases), text=definition.name)
    else:  # nothing here is gained by following its methods
        value = term(definition.name or "class", const(outline(node)))
    run.write(scope, definition.name, value)
    return value


def _shared(_run: Machine, node: Node, scope: Scope) -> Term:
    scope.shared.update(part.label for part in node.parts)
    return NONE


def _import(run: Machine, node: Node, scope: Scope) -> Term:
    module, name, alias = node.label
    value = run.project.module(run, module, scope.path)
    if name == "*":
        for word, member in value.label.values.items() if value.op == "namespace" else ():
            run.write(scope, word, member)
    elif name == "default" and run.language == "javascript":
        own = value.label.values.get(name) if value.op == "namespace" else None
        run.write(scope, alias, own or value)
    else:
        run.write(scope, alias, run.project.member(run, value, name) if name else value)
    return NONE


RULES: dict[str, Rule] = {
    "const": lambda _run, node, _scope: const(node.label),
    "name": _name,
    "attr": _attr,
    "op": _op,
    "call": _call,
    "list": _composite,
    "map": _composite,
    "keyword": _composite,
    "spread": _composite,
    "pair": _pair,
    "assign": _assign,
    "function": _function,
    "class": _class,
    "shared": _shared,
    "import": _import,
}
