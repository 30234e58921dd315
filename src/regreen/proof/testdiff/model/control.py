"""Evaluating statements: branches, loops, exits, and code that catches errors."""

from collections.abc import Callable
from contextlib import suppress

from regreen.ecosystems.syntax.nodes import Node, walk
from regreen.proof.testdiff.model import assertions, calls
from regreen.proof.testdiff.model.claims import raising
from regreen.proof.testdiff.model.expressions import assign
from regreen.proof.testdiff.model.folding import indexed, items_of, negate, operate, truth
from regreen.proof.testdiff.model.machine import IN_A_CALLBACK, Exit, Machine, Rule, Scope
from regreen.proof.testdiff.model.records import Place
from regreen.proof.testdiff.model.terms import FALSE, NONE, Term, listed, symbol, term

_CATCH_A_FAILED_CHECK = {"AssertionError", "BaseException", "Throwable", "Error"}
_SWALLOWED = "its failure is caught and ignored"


def _block(run: Machine, node: Node, scope: Scope) -> Term:
    value = NONE
    for line, statement in zip(node.label, node.parts, strict=True):
        if line:
            run.place = Place(scope.path, line)
        checks, run.promise = len(run.test.checks), None
        value = run.evaluate(statement, scope)
        if (
            statement.kind == "call"
            and value is run.promise
            and not _is_value(run, node, statement)
        ):
            run.void_since(checks, "nothing awaits it")
        is_call = statement.kind in ("call", "await")
        if is_call and not _is_value(run, node, statement):
            calls.note_effect(run, value)
    return value


def _is_value(run: Machine, block: Node, statement: Node) -> bool:
    """Whether a statement is the expression that its function returns."""
    returning = run.frames[-1].returning
    return returning is not None and statement is block.parts[-1] and _ends_in(returning, block)


def _ends_in(outer: Node, block: Node) -> bool:
    while outer is not block and outer.kind == "block" and outer.parts:
        outer = outer.parts[-1]
    return outer is block


def _return(run: Machine, node: Node, scope: Scope) -> Term:
    run.frames[-1].returning = node.parts[0]
    raise Exit("return", run.evaluate(node.parts[0], scope))


def _jump(_run: Machine, node: Node, _scope: Scope) -> Term:
    raise Exit(node.label)


def _raise(run: Machine, node: Node, scope: Scope) -> Term:
    error = run.evaluate(node.parts[0], scope)
    if error.dotted.endswith(("SkipTest", "skip.Exception", "TestAbortedException")):
        run.skip("raises a skip")
    elif IN_A_CALLBACK in run.guards and "AssertionError" not in error.dotted:
        run.effect(term("raise", error), frozenset())
    else:
        run.fail()
    raise Exit("end", error)


def _assert(run: Machine, node: Node, scope: Scope) -> Term:
    return run.check(run.evaluate(node.parts[0], scope))


def _yield(run: Machine, node: Node, scope: Scope) -> Term:
    frame, place = run.frames[-1], run.place
    value = run.evaluate(node.parts[0], scope)
    if (carry_on := frame.on_yield) is None:
        frame.yielded.append(term("if", *run.guards[-1:], value) if run.guards else value)
    else:
        frame.on_yield = None
        carry_on(value)
        run.place = place
    return NONE


def _defer(run: Machine, node: Node, scope: Scope) -> Term:
    if any(part.kind == "name" and part.label == "recover" for part in walk(node)):
        run.skip("recovers from panics", symbol("the code panics"))
    run.frames[-1].deferred.append((node.parts[0], scope))
    return NONE


def _if(run: Machine, node: Node, scope: Scope) -> Term:
    condition = run.evaluate(node.parts[0], scope)
    if (known := truth(condition)) is not None:
        return run.evaluate(node.parts[1 if known else 2], scope)
    then, otherwise = (_later(run, part, scope) for part in node.parts[1:])
    return fork(run, condition, then, otherwise)


def _later(run: Machine, node: Node, scope: Scope) -> Callable[[], Term]:
    return lambda: run.evaluate(node, scope)


def fork(run: Machine, condition: Term, *branches: Callable[[], Term]) -> Term:
    """Follow both sides of a condition that depends on the product, and join what they leave."""
    place, open_ends, exits = run.place, [], []
    for assumed, branch in zip((condition, negate(condition)), branches, strict=True):
        mark, checks, skips = len(run.journal), len(run.test.checks), len(run.test.skips)
        run.place = place
        try:
            with run.assuming(assumed):
                open_ends.append((branch(), run.undo(mark)))
        except Exit as leaving:
            run.undo(mark)
            has_ended_test = skips < len(run.test.skips) or _has_failed(run, checks, assumed)
            exits.append((assumed, leaving, has_ended_test))
    if not open_ends:
        if exits[0][1].how == "return":
            run.frames[-1].returns.append((condition, exits[0][1].value))
        raise exits[1][1] if exits[1][1].how != "end" else exits[0][1]
    for assumed, way_out, has_ended_test in exits:
        if way_out.how == "return":
            run.frames[-1].returns.append((assumed, way_out.value))
        if not has_ended_test:  # otherwise, what follows loses nothing by being left out
            run.guards.append(negate(assumed))
    (first, first_writes), (second, second_writes) = open_ends[0], open_ends[-1]
    for scope, name in {**first_writes, **second_writes}:
        old = scope.values.get(name)
        one, other = (w.get((scope, name), old) for w in (first_writes, second_writes))
        run.write(scope, name, _either(condition, one or other or NONE, other or one or NONE))
    return _either(condition, first, second)


def _has_failed(run: Machine, checks: int, assumed: Term) -> bool:
    return any(assumed.text not in check.guards for check in run.test.checks[checks:])


def _either(condition: Term, one: Term, other: Term) -> Term:
    return one if one.text == other.text else term("if", condition, one, other)


def _for(run: Machine, node: Node, scope: Scope) -> Term:
    target, source, body = node.parts
    collection = run.evaluate(source, scope)
    items = indexed(collection) if node.label == "pairs" else items_of(collection)
    with run.assuming(*([term("some", collection)] if items is None else [])):
        for item in [term("each", collection)] if items is None else items:
            inner = scope if run.language == "python" else scope.child()
            assign(run, target, item, inner, declare=True)
            if not _goes_on(run, body, inner):
                break
    return NONE


def _goes_on(run: Machine, body: Node, scope: Scope) -> bool:
    try:
        with run.assuming():
            run.evaluate(body, scope)
    except Exit as leaving:
        if leaving.how not in ("break", "continue"):
            raise
        return leaving.how == "continue"
    return True


def _while(run: Machine, node: Node, scope: Scope) -> Term:
    def once() -> Term:
        _goes_on(run, node.parts[1], scope)
        return NONE

    for _ in range(20):
        condition = run.evaluate(node.parts[0], scope)
        if truth(condition) is None or node.parts[0].kind == "const":
            break
        if not truth(condition) or not _goes_on(run, node.parts[1], scope):
            return NONE
    if truth(condition) is False:
        return NONE
    return fork(run, term("repeatedly", condition), once, lambda: NONE)


def _comprehension(run: Machine, node: Node, scope: Scope) -> Term:
    element, inner = node.parts[0], scope.child()

    def expand(clauses: tuple[Node, ...]) -> list[Term]:
        if not clauses:
            return [run.evaluate(element, inner)]
        value = run.evaluate(clauses[0].parts[-1], inner)
        if clauses[0].kind == "if":
            if (known := truth(value)) is None:
                return [term("spread", term("if", value, *expand(clauses[1:])))]
            return expand(clauses[1:]) if known else []
        found = []
        for item in calls.over_rows(value):
            assign(run, clauses[0].parts[0], item, inner, declare=True)
            found += expand(clauses[1:])
        return found if items_of(value) is not None else [term("spread", value, *found)]

    return Term(node.label, "list" if node.label == "list" else None, expand(node.parts[1:]))


def _try(run: Machine, node: Node, scope: Scope) -> Term:
    body, final, *handlers = node.parts
    checks, made, leaving = len(run.test.checks), len(run.test.calls), None
    try:
        action = assertions.action_of(run, lambda: run.evaluate(body, scope), keep=True)
    except Exit as early:
        action, leaving = (run.test.calls[made:] or [NONE])[-1], early
    expects_error = any(check.claim is FALSE for check in run.test.checks[checks:])
    counted = len(run.test.checks)
    for handler in handlers:
        caught = [run.evaluate(kind, scope) for kind in handler.parts[0].parts]
        if handler.label:
            run.write(scope, handler.label, term("error", action))
        if expects_error and not (run.language == "python" and _catches_checks(run, caught)):
            _expect_error(run, checks, action, caught)
            run.evaluate(handler.parts[1], scope)
            leaving = None
        elif not _handle(run, handler.parts[1], scope, action, range(checks, counted), caught):
            del run.test.calls[made:]
            leaving = None if leaving and leaving.how == "end" else leaving
    run.evaluate(final, scope)
    if leaving:
        raise leaving
    return NONE


def _expect_error(run: Machine, checks: int, action: Term, caught: list[Term]) -> None:
    """`try: f(); fail() except E` is a check that f raises E."""
    run.test.checks[checks:] = [c for c in run.test.checks[checks:] if c.claim is not FALSE]
    run.test.effects[:] = [effect for effect in run.test.effects if effect.action is not action]
    run.check(
        raising(action, caught[0] if len(caught) == 1 else listed(caught) if caught else None)
    )


def _handle(
    run: Machine, handler: Node, scope: Scope, action: Term, inside: range, caught: list[Term]
) -> bool:
    """Evaluate a handler, and mark the checks that it shields. True if it fails the test."""
    checks, writes, raised = len(run.test.checks), len(run.journal), term("raises", action)
    fork(run, raised, _later(run, handler, scope), lambda: NONE)
    if _has_failed(run, checks, raised):
        return True
    later, run.test.checks[inside.stop :] = run.test.checks[inside.stop :], []
    if (
        _catches_checks(run, caught)
        and writes == len(run.journal)
        and checks == len(later) + inside.stop
    ):
        run.void_since(inside.start, _SWALLOWED)
    else:
        run.guard_since(inside.start, "no error is caught")
    run.test.checks += later
    return False


def _catches_checks(run: Machine, caught: list[Term]) -> bool:
    names = _CATCH_A_FAILED_CHECK | ({"Exception"} if run.language == "python" else set())
    return not caught or any(kind.name in names for kind in caught)


def _with(run: Machine, node: Node, scope: Scope) -> Term:
    manager, checks = run.evaluate(node.parts[0], scope), len(run.test.checks)
    exits: list[Exit] = []

    def body(value: Term) -> Term:
        assign(run, node.parts[1], value, scope, declare=True)
        return run.evaluate(node.parts[2], scope)

    def inside_generator(value: Term) -> None:
        try:
            calls.note_effect(run, body(value))
        except Exit as leaving:
            exits.append(leaving)

    if manager.op == "manager":
        calls.invoke(run, manager.args[0].label, manager.args[1:], inside_generator)
    elif manager.op == "expecting":
        action = assertions.action_of(run, lambda: body(manager))
        if manager.args and manager.args[0].name == "AssertionError":
            run.void_since(checks, "it is expected to fail")
        run.check(assertions.expected_error(manager, action))
        assign(run, node.parts[1], term("error", action), scope, declare=True)
    elif manager.op == "instance":
        _with_instance(run, manager, body)
    else:
        _with_unknown(run, manager, body)
    if exits:
        raise exits[0]
    return NONE


def _with_instance(run: Machine, manager: Term, body: Callable[[Term], Term]) -> None:
    enter, leave = (manager.label.type.member(name) for name in ("__enter__", "__exit__"))
    checks = len(run.test.checks)
    body(calls.call(run, enter, (manager,)) if enter else manager)
    shielded = run.test.checks[checks:]
    if leave and shielded:
        failure = (manager, symbol("AssertionError"), symbol("error"), symbol("traceback"))
        with run.assuming(symbol("a check fails")), suppress(Exit):
            if truth(operate("not", calls.call(run, leave, failure))) is False:
                run.void_since(checks, _SWALLOWED)
            return
    elif leave:
        calls.call(run, leave, (manager, NONE, NONE, NONE))


def _with_unknown(run: Machine, manager: Term, body: Callable[[Term], Term]) -> None:
    checks, made = len(run.test.checks), len(run.test.calls)
    if not manager.dotted.endswith(("subTest", "subtests.test", "nullcontext")):
        calls.note_effect(run, manager)
    body(manager)
    if manager.dotted.endswith("suppress"):
        del run.test.calls[made:]
        if _catches_checks(run, list(manager.args[1:])):
            run.void_since(checks, _SWALLOWED)
        else:
            run.guard_since(checks, "no error is caught")


RULES: dict[str, Rule] = {
    "block": _block,
    "if": _if,
    "for": _for,
    "while": _while,
    "comprehension": _comprehension,
    "try": _try,
    "with": _with,
    "return": _return,
    "jump": _jump,
    "raise": _raise,
    "assert": _assert,
    "yield": _yield,
    "defer": _defer,
    "await": lambda run, node, scope: run.evaluate(node.parts[0], scope),
}
