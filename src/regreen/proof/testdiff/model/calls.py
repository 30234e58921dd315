"""Evaluating a call: into the tests' own code, to an assertion, or out to code that is unknown."""

import re
from collections.abc import Callable, Sequence

from regreen.ecosystems.syntax.nodes import Node, dotted, name, outline
from regreen.proof.testdiff.model import assertions
from regreen.proof.testdiff.model.folding import (
    function_result,
    indexed,
    items_of,
    method_result,
    operate,
    truth,
)
from regreen.proof.testdiff.model.machine import (
    IN_A_CALLBACK,
    Closure,
    Exit,
    Frame,
    Instance,
    Machine,
    Scope,
)
from regreen.proof.testdiff.model.records import Override
from regreen.proof.testdiff.model.terms import (
    NONE,
    Term,
    const,
    digest,
    keywords,
    listed,
    positional,
    symbol,
    term,
)

_MAX_DEPTH = 16
# Calls that change nothing that a check could see.
_INERT = re.compile(
    r"""^(print|pprint\..*|console\.\w+|(logging|logger|log)\.\w+|fmt\.Print\w*|e?println!|dbg!|done
    |System\.(out|err)\.\w+|sys\.path\.\w+|\w+\.(Helper|Parallel|Logf?|diagnostic))$
    |(^|\.)(?i:sleep|wait\w*|poll\w*|eventually|await\w*)$""",
    re.VERBOSE,
)
# Library functions that call what they are given, and fail if it fails.
_CALLS_BACK = {"waitFor", "act", "assertAll", "untilAsserted", "assertSoftly", "block_on"}
_CALLS_BACK |= {"assertTimeout", "assertTimeoutPreemptively", "Cleanup", "addfinalizer"}
_MOCKS = re.compile(
    r"(^|\.)(patch(\.object)?|setattr|(jest|vi)\.(do)?[mM]ock|mock\.(method|module)|sinon\.stub"
    r"|spyOn\.mock(Return|Resolved|Implementation)\w*|mockStatic|unstable_mockModule)$"
)
_OVER_ITEMS = {"forEach", "for_each", "map", "filter", "every", "some", "all", "any"}


def call(run: Machine, callee: Term, args: Sequence[Term]) -> Term:
    if callee.op == "closure":
        return _call_closure(run, callee, args)
    if callee.op == "class" and (instance := _instantiate(run, callee, args)):
        return instance
    if callee.op == "instance" and (method := callee.label.type.member("__call__")):
        return call(run, method, (callee, *args))
    if callee.op == "partial":
        return call(run, callee.args[0], (*callee.args[1:], *args))
    if callee.dotted in ("require", "import") and args and isinstance(args[0].label, str):
        return run.project.module(run, args[0].label, run.place.path)
    known = (
        run.on_call(callee, args)
        or assertions.recognise(run, callee, args, lambda action, given: call(run, action, given))
        or _library_call(run, callee, args)
    )
    return known or _unknown_call(run, callee, args)


def _library_call(run: Machine, callee: Term, args: Sequence[Term]) -> Term | None:
    path = callee.dotted
    if path == "functools.partial" and args:
        return term("partial", *args)
    if path == "asyncio.run" and args:
        return args[0]
    if callee.name in _CALLS_BACK and any(arg.op == "closure" for arg in args):
        return [call(run, arg, ()) for arg in args if arg.op == "closure"][-1]
    if callee.op != "attr" or callee.args[0].op == "symbol":
        return function_result(path, args) if callee.op != "product" or not callee.label else None
    if callee.label in _OVER_ITEMS and len(args) == 1 and args[0].op == "closure":
        return _over_items(run, callee.args[0], callee.label, args[0])
    return method_result(callee.args[0], callee.label, args)


def _over_items(run: Machine, collection: Term, method: str, function: Term) -> Term | None:
    rows = indexed(collection)
    if rows is None:
        if method not in ("forEach", "for_each"):
            return None
        with run.assuming(term("some", collection)):
            note_effect(run, call(run, function, (term("each", collection),)))
        return NONE
    results = [call(run, function, row.args[::-1]) for row in rows]
    if method == "filter":
        if None in (verdicts := list(map(truth, results))):
            return None
        return listed([row.args[1] for row, kept in zip(rows, verdicts, strict=True) if kept])
    if method in ("forEach", "for_each"):
        for result in results:
            note_effect(run, result)
    reduction = {"every": "all", "some": "any"}.get(method, method)
    return function_result(reduction, [listed(results)]) or listed(results)


def _call_closure(run: Machine, callee: Term, args: Sequence[Term]) -> Term:
    closure: Closure = callee.label
    if any(dotted(mark).endswith("contextmanager") for mark in closure.marks):
        return term("manager", callee, *args)
    depth = sum(frame.function is closure.function for frame in run.frames)
    if depth > 3 or len(run.frames) > _MAX_DEPTH:
        body = const(outline(closure.function.body))
        return _unknown_call(run, term(callee.text, body), args)
    result = invoke(run, closure, args)
    if closure.function.is_async:
        run.promise = result = Term(result.op, result.label, result.args, result.text)
    return result


def invoke(
    run: Machine,
    closure: Closure,
    args: Sequence[Term],
    on_yield: Callable[[Term], None] | None = None,
) -> Term:
    """Step into a function. `on_yield` runs where a fixture or context manager yields."""
    scope, frame, place = closure.scope.child(), Frame(closure.function, on_yield), run.place
    _bind(run, closure, (*closure.bound, *args), scope)
    run.frames.append(frame)
    result = NONE
    try:
        with run.assuming():
            run.evaluate(closure.function.body, scope)
    except Exit as leaving:
        if leaving.how == "end":
            raise
        result = leaving.value
    finally:
        run.frames.remove(frame)
        run.place = place
    for node, where in reversed(frame.deferred):
        run.evaluate(node, where)
    for condition, value in reversed(frame.returns):
        result = result if value.text == result.text else term("if", condition, value, result)
    return listed(frame.yielded) if frame.yielded else result


def _bind(run: Machine, closure: Closure, args: Sequence[Term], scope: Scope) -> None:
    given, named = positional(args), keywords(args)
    for number, (target, default, rest) in enumerate(closure.function.parameters):
        if rest == "*":
            value, given = listed(given), []
        elif rest:
            value = Term("map", None, [term("pair", const(k), v) for k, v in named.items()])
        elif target.kind == "name" and target.label in named:
            value = named.pop(target.label)
        elif given:
            value = given.pop(0)
        elif default:
            value = run.evaluate(default, scope)
        else:
            value = term("undefined") if args else symbol(f"argument{number + 1}")
        if target.kind == "name":
            scope.values[target.label] = value
        else:
            scope.values[" "] = value
            run.evaluate(Node("assign", True, (target, name(" "))), scope)


def _instantiate(run: Machine, kind: Term, args: Sequence[Term]) -> Term | None:
    bases = [base for ancestor in kind.label.lineage() for base in ancestor.bases]
    if any(base.op != "class" and base.name not in ("object", "NamedTuple") for base in bases):
        return None
    fields = Scope(kind.label.scope.path)
    instance = Term("instance", Instance(kind.label, fields), (kind, *args)).as_new_object()
    if initialiser := kind.label.member("__init__"):
        call(run, initialiser, (instance, *args))
    else:
        fields.values.update(keywords(args))
    return instance


def _unknown_call(run: Machine, callee: Term, args: Sequence[Term]) -> Term:
    if callee.op == "call" and callee.dotted == "functools.wraps" and args:
        return args[0]
    given = [handed_over(run, arg) for arg in args]
    given.sort(key=lambda arg: arg.label if arg.op == "keyword" else "")
    for arg in args:
        if arg.op in ("list", "map") and not arg.args:  # there to be filled
            run.lent |= arg.objects
    result = term("call", handed_over(run, callee), *given)
    run.spend(len(result.as_new_object().objects) // 32)
    run.test.calls.append(result)
    if callee.name in ("then", "catch") and run.language == "javascript":
        run.promise = result
    if callee.name.lower() == "sleep" and args:
        run.allow("sleep", args[0])
    if _MOCKS.search(callee.dotted):
        _note_mock(run, result)
    return result


def _note_mock(run: Machine, mock: Term) -> None:
    inner = mock.args[0].args[0] if mock.args[0].op == "attr" else mock
    target, *rest = positional((inner if inner.op == "call" else mock).args[1:]) or [NONE]
    if isinstance(target.label, str) and target.op == "const":
        module, _, word = target.label.rpartition(".")
        module, word = (module, word) if run.language == "python" else (target.label, "")
    elif target.op in ("module", "product", "symbol", "attr"):
        module = target.label if target.op in ("module", "product") else target.dotted
        word = str(rest[0].label) if rest else target.name
    else:
        return
    run.test.overrides.append(Override(word, module, mock.text, run.place))


def note_effect(run: Machine, result: Term) -> None:
    """Record a call whose result nothing uses."""
    if result.op != "call" or _INERT.search(result.dotted):
        return
    if run.test.effects and run.test.effects[-1].action is result:
        return
    acted_on = frozenset[int]().union(*(arg.objects for arg in result.args))
    for arg in (*result.args[1:], *result.args[0].args[:1]):
        run.lent |= {max(arg.objects)} if arg.op in ("list", "map") and arg.objects else set()
    run.effect(result, acted_on)


def handed_over(run: Machine, value: Term) -> Term:
    """A value as unknown code gets it: the tests' own functions stand for what they do."""
    if not value.holds_code:
        return value
    run.spend(1 + len(value.args) // 8)
    if value.op == "closure":
        return _as_callback(run, value)
    if value.op == "class":
        body = value.label.definition.outline
        return term(
            f"{value.text}…{digest(body)}", *(handed_over(run, b) for b in value.label.bases)
        )
    if value.text == "self":
        return symbol("self")
    args = [handed_over(run, arg) for arg in value.args]
    if value.op == "instance":
        run.lent |= value.objects
    rebuilt = term("call", *args) if value.op == "instance" else Term(value.op, value.label, args)
    rebuilt.objects = value.objects | rebuilt.objects
    return rebuilt


def _as_callback(run: Machine, function: Term) -> Term:
    closure: Closure = function.label
    if any(frame.function is closure.function for frame in run.frames):
        return symbol(function.text)
    if len(run.frames) > _MAX_DEPTH:
        return term("function", const(outline(closure.function.body)))
    mark, effects, result = len(run.journal), len(run.test.effects), NONE
    count = len(closure.function.parameters) - len(closure.bound)
    arguments = [symbol(f"argument{number + 1}") for number in range(count)]
    try:
        with run.assuming(IN_A_CALLBACK):
            result = invoke(run, closure, arguments)
    except Exit as leaving:
        result = leaving.value
    done = [effect.action for effect in run.test.effects[effects:]]
    del run.test.effects[effects:]
    callback = term("function", *done, handed_over(run, result)).as_new_object()
    for (scope, word), new in run.undo(mark).items():
        if (old := scope.values.get(word)) is not None:
            maybe = term("if", IN_A_CALLBACK, new, old)
            maybe.objects |= callback.objects
            run.write(scope, word, maybe)
    return callback


def over_rows(rows: Term) -> list[Term]:
    """A table's rows; where they are not known, one that stands for all."""
    known = items_of(rows)
    return [term("each", rows)] if known is None else known


def columns(row: Term, count: int) -> list[Term]:
    return [operate("index", row, const(number)) for number in range(count)]
