"""pytest and unittest: collection, marks, parametrisation and fixtures."""

import itertools
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from regreen.ecosystems.syntax.nodes import Node, dotted
from regreen.frozen import frozen
from regreen.proof.testdiff.model.calls import columns, invoke, note_effect, over_rows
from regreen.proof.testdiff.model.expressions import attribute
from regreen.proof.testdiff.model.folding import MAX_ITEMS, negate, truth
from regreen.proof.testdiff.model.machine import Closure, Instance, Machine, Scope, Type
from regreen.proof.testdiff.model.records import Place, Skip, Test
from regreen.proof.testdiff.model.terms import (
    NONE,
    Term,
    const,
    keywords,
    listed,
    positional,
    symbol,
    term,
)

_COLLECTED = re.compile(r"(^|/)(test[^/]*|[^/]*_test)\.py$")
_SET_UP = ("setUpClass", "setup_class", "setUp", "asyncSetUp", "setup_method", "setup")
_TEAR_DOWN = ("tearDown", "asyncTearDown", "teardown_method", "tearDownClass")
_Case = dict[str, Term]  # values by parameter; those of a fixture's `params` under "name.param"


@frozen
class _Group:
    """A module or class of tests, with what it gives to each."""

    prefix: str
    fixtures: Mapping[str, Closure]
    marks: tuple[tuple[Node, Scope], ...] = ()
    type: Type | None = None


def tests(run: Machine, path: str) -> Iterator[Test]:
    fixtures: dict[str, Closure] = {}
    folders = path.split("/")[:-1]
    for depth in range(len(folders) + 1):
        conftest = posixpath.join(*folders[:depth], "conftest.py")
        if conftest in run.project.files.paths and conftest != path:
            fixtures |= _fixtures(run.project.load(run, conftest).label.values)
    run.test.checks.clear()
    scope: Scope = run.project.load(run, path).label
    if not _COLLECTED.search(path):
        run.test.skips.append(
            Skip("the runner is told of this file", "is not named test_*", run.place)
        )
    if truth(scope.values.get("__test__", const(True))) is not False:
        yield from _collect(run, scope.values, _Group("", fixtures, _listed_marks(scope)))


def _listed_marks(scope: Scope) -> tuple[tuple[Node, Scope], ...]:
    return ((Node("name", "pytestmark"), scope),) if "pytestmark" in scope.values else ()


def _fixture_mark(closure: Closure) -> Node | None:
    return next((mark for mark in closure.marks if dotted(mark).endswith("fixture")), None)


def _option(closure: Closure, name: str) -> Node | None:
    parts = (_fixture_mark(closure) or Node("const")).parts
    return next((p.parts[0] for p in parts if (p.kind, p.label) == ("keyword", name)), None)


def _fixtures(values: Mapping[str, Term]) -> dict[str, Closure]:
    return {
        (_option(value.label, "name") or Node("const", name)).label: value.label
        for name, value in values.items()
        if value.op == "closure" and _fixture_mark(value.label)
    }


def _collect(run: Machine, values: Mapping[str, Term], outer: _Group) -> Iterator[Test]:
    group = replace(outer, fixtures={**outer.fixtures, **_fixtures(values)})
    for name, value in list(values.items()):
        if value.op == "closure" and name.startswith("test") and not _fixture_mark(value.label):
            yield from _cases(run, group.prefix + name, value.label, group)
        elif value.op == "class" and _is_collected(name, value.label) and name not in group.prefix:
            lineage = value.label.lineage()[::-1]
            marks = [(d, t.scope) for t in lineage for d in t.definition.decorators]
            marks += [mark for t in lineage for mark in _listed_marks(t.scope)]
            inner = _Group(
                f"{group.prefix}{name}.", group.fixtures, (*group.marks, *marks), value.label
            )
            yield from _collect(
                run, {k: v for t in lineage for k, v in t.scope.values.items()}, inner
            )


def _is_collected(name: str, kind: Type) -> bool:
    if truth(kind.member("__test__") or const(True)) is False:
        return False
    bases = [base for ancestor in kind.lineage() for base in ancestor.bases]
    if any(base.op not in ("class", "keyword") and base.name != "object" for base in bases):
        return True  # a TestCase, or a base that may be one
    return name.startswith("Test") and kind.member("__init__") is None


def _cases(run: Machine, name: str, closure: Closure, group: _Group) -> Iterator[Test]:
    function = closure.function
    shared = Test(name, Place(closure.scope.path, function.line), function.extent)
    shared.inherit(run.test)
    tables: list[list[_Case]] = []
    wanted = [n for n, f in group.fixtures.items() if (_option(f, "autouse") or NONE).label is True]

    def read_marks() -> None:
        for node, scope in (*group.marks, *((mark, closure.scope) for mark in closure.marks)):
            value = run.evaluate(node, scope)
            for mark in value.args if value.op == "list" else (value,):
                _apply_mark(run, mark, tables, wanted)
        for needed in _needed([*wanted, *_parameters(closure)], group.fixtures):
            fixture = group.fixtures[needed]
            if params := _option(fixture, "params"):
                rows = over_rows(run.evaluate(params, fixture.scope))
                tables.append([_row([f"{needed}.param"], row) for row in rows])

    run.run_test(shared, read_marks)
    if len(list(itertools.islice(itertools.product(*tables), MAX_ITEMS + 1))) > MAX_ITEMS:
        tables = [[_any_row(table)] for table in tables]
    for rows in itertools.product(*tables):
        test = Test(name, shared.place, shared.text)
        test.inherit(shared)
        case = {key: value for row in rows for key, value in row.items()}
        yield run.planned(test, partial(_run, run, closure, group, case, wanted))


def _any_row(table: list[_Case]) -> _Case:
    return {key: term("each", listed([row.get(key, NONE) for row in table])) for key in table[0]}


def _apply_mark(run: Machine, mark: Term, tables: list[list[_Case]], wanted: list[str]) -> None:
    word, args = mark.dotted.rpartition(".")[2], mark.args[1:] if mark.op == "call" else ()
    given, named = positional(args), keywords(args)
    condition = given[0] if given else named.get("condition")
    if word in ("skip", "expectedFailure"):
        run.skip(f"is marked {word}")
    elif word in ("skipif", "skipIf", "xfail"):
        is_code = condition and condition.op == "const" and isinstance(condition.label, str)
        run.skip(f"is marked {word}", term("eval", *given[:1]) if is_code else condition)
    elif word == "skipUnless" and condition:
        run.skip("is marked skipUnless", negate(condition))
    elif word == "parametrize":
        names, rows = (
            *given,
            *(named[k] for k in ("argnames", "argvalues") if k in named),
            NONE,
            NONE,
        )[:2]
        tables.append([_row(_names(names), row) for row in over_rows(rows)])
    elif word == "usefixtures":
        wanted += [str(name.label) for name in given]
    elif word in ("flaky", "retry", "timeout"):
        run.allow("timeout" if word == "timeout" else "retries", listed(args or [const(1)]))
    elif ".mark." not in mark.dotted or word == "filterwarnings":
        note_effect(run, mark)
    elif re.search(rf"\bnot {re.escape(word)}\b", run.project.settings_text):
        run.skip(f"is marked {word}, which the settings leave out", symbol(f"{word} is left out"))


def _names(names: Term) -> list[str]:
    if names.op == "list":
        return [str(name.label) for name in names.args] + [""] * (len(names.args) == 1)
    return re.findall(r"\w+", str(names.label))


def _row(names: Sequence[str], row: Term) -> _Case:
    if row.op == "call" and row.dotted == "pytest.param":
        marks = keywords(row.args).get("marks", listed(()))
        return dict(zip(names, positional(row.args[1:]), strict=False)) | {f"marks {names}": marks}
    return dict(zip(names, [row] if len(names) == 1 else columns(row, len(names)), strict=True))


def _parameters(closure: Closure) -> list[str]:
    return [p.target.label for p in closure.function.parameters if not p.default and not p.rest]


def _needed(names: Sequence[str], fixtures: Mapping[str, Closure]) -> list[str]:
    """The fixtures that some names lead to, each after those that it uses."""
    order: dict[str, None] = {}

    def visit(name: str, trail: frozenset[str]) -> None:
        if name in fixtures and name not in order and name not in trail:
            for inner in _parameters(fixtures[name]):
                visit(inner, trail | {name})
            order[name] = None

    for name in names:
        visit(name, frozenset())
    return list(order)


def _run(run: Machine, closure: Closure, group: _Group, case: _Case, wanted: list[str]) -> None:
    values = dict(case)
    for marks in (value for key, value in case.items() if key.startswith("marks ")):
        for mark in marks.args if marks.op == "list" else (marks,):
            _apply_mark(run, mark, [], [])
    if group.type:
        fields = Scope(closure.scope.path)
        values["self"] = values["cls"] = Term("instance", Instance(group.type, fields), text="self")

    def enter(function: Closure, name: str, on_yield: Callable[[Term], None] | None = None) -> Term:
        request = Term(
            "map", "request", [term("pair", const("param"), values.get(f"{name}.param", NONE))]
        )
        known = {"request": request if f"{name}.param" in values else symbol("request"), **values}
        args = [Term("keyword", n, [known.get(n) or _builtin(n)]) for n in _parameters(function)]
        return invoke(run, function, args, on_yield)

    def set_up(names: Sequence[str]) -> None:
        if not names:
            _lifecycle(run, values.get("self"), _SET_UP)
            note_effect(run, enter(closure, ""))
            _lifecycle(run, values.get("self"), _TEAR_DOWN)
            return

        def carry_on(value: Term) -> None:
            values[names[0]] = value
            set_up(names[1:])

        result = enter(group.fixtures[names[0]], names[0], carry_on)
        if names[0] not in values:
            carry_on(result)

    usable = {name: fixture for name, fixture in group.fixtures.items() if name not in case}
    set_up(_needed([*wanted, *_parameters(closure)], usable))


def _builtin(name: str) -> Term:
    """A fixture of pytest's or of a plug-in's."""
    return symbol(name) if name in ("monkeypatch", "mocker") else symbol(name).as_new_object()


def _lifecycle(run: Machine, instance: Term | None, names: Sequence[str]) -> None:
    for name in names if instance else ():
        if instance and (method := attribute(run, instance, name)).op == "closure":
            invoke(run, method.label, ())
