"""JUnit 3 to 5 and TestNG: annotations, lifecycle methods, inheritance and argument sources."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import partial

from regreen.ecosystems.roles import is_test_path
from regreen.ecosystems.syntax import parse
from regreen.ecosystems.syntax.nodes import Class, Function, Node, dotted, statements
from regreen.frozen import frozen
from regreen.proof.testdiff.model.calls import columns, invoke, over_rows
from regreen.proof.testdiff.model.claims import raising
from regreen.proof.testdiff.model.folding import truth
from regreen.proof.testdiff.model.machine import Closure, Machine, Scope
from regreen.proof.testdiff.model.records import Place, Skip, Test
from regreen.proof.testdiff.model.terms import NONE, TRUE, Term, const, keywords, positional, symbol

_TESTS = {"Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "RetryingTest", "Property"}
_SET_UP = {"BeforeAll", "BeforeClass", "BeforeEach", "Before", "BeforeMethod"}
_TEAR_DOWN = {"AfterEach", "After", "AfterMethod"}
_COLLECTED = re.compile(r"^Test|(Tests?|TestCase|IT)$")
_HELPERS = re.compile(r"Assert|Helper|Util|Support|Fixture|Base|Abstract|Test")


@frozen
class _Loaded:
    definition: Class
    scope: Scope
    methods: tuple[Closure, ...]  # its own and those that it inherits
    marks: tuple[Node, ...]


def tests(run: Machine, path: str) -> Iterator[Test]:
    classes: dict[str, _Loaded | None] = {}
    run.on_unknown = partial(_helper_class, run, classes)
    for _, node in statements(parse(path, run.project.files.text(path))):
        if node.kind == "class":
            if not _COLLECTED.search(node.label.name):
                place = Place(path, node.label.line)
                run.test.skips.append(Skip("the runner is told of it", "is not named *Test", place))
            yield from _collect(run, _load(run, classes, node.label, Scope(path)), classes, ())


def _named(run: Machine, classes: dict[str, _Loaded | None], name: str) -> _Loaded | None:
    if name not in classes:
        classes[name] = None
        homes = (
            p for p in run.project.files.paths if p.endswith(f"/{name}.java") and is_test_path(p)
        )
        if path := next(homes, None):
            for _, node in statements(parse(path, run.project.files.text(path))):
                if node.kind == "class" and node.label.name == name:
                    classes[name] = _load(run, classes, node.label, Scope(path))
    return classes[name]


def _helper_class(run: Machine, classes: dict[str, _Loaded | None], name: str) -> Term | None:
    loaded = _named(run, classes, name) if name[0].isupper() and _HELPERS.search(name) else None
    return Term("namespace", loaded.scope, text=name) if loaded else None


def _load(
    run: Machine, classes: dict[str, _Loaded | None], definition: Class, outer: Scope
) -> _Loaded:
    base = _named(run, classes, dotted(definition.bases[0].parts[0])) if definition.bases else None
    scope = Scope(outer.path, base.scope if base and not outer.values else outer)
    members, mark = [node for _, node in statements(definition.body)], len(run.journal)
    for kind in ("function", "assign"):
        for node in members:
            if node.kind == kind and (kind == "assign" or node.label.name != definition.name):
                run.attempt("", partial(run.evaluate, node, scope))
    del run.journal[mark:]
    own = [Closure(node.label, scope) for node in members if node.kind == "function"]
    names = {method.function.name for method in own}
    inherited = [m for m in base.methods if m.function.name not in names] if base else []
    return _Loaded(definition, scope, (*inherited, *own), definition.decorators)


def _collect(
    run: Machine, loaded: _Loaded, classes: dict[str, _Loaded | None], outer: Sequence[_Loaded]
) -> Iterator[Test]:
    chain, definition = [*outer, loaded], loaded.definition
    is_junit3 = any("TestCase" in dotted(part) for base in definition.bases for part in base.parts)
    for method in loaded.methods:
        function = method.function
        is_hidden = re.match(r"(@\w+(\(.*?\))?\s+)*(private|static) ", function.text)
        if (
            _words(function) & _TESTS or (is_junit3 and function.name[:4] == "test")
        ) and not is_hidden:
            yield from _cases(run, method, chain)
    for _, node in statements(definition.body):
        if node.kind == "class" and "Nested" in map(dotted, node.label.decorators):
            yield from _collect(run, _load(run, classes, node.label, loaded.scope), classes, chain)


def _words(function: Function) -> set[str]:
    return {dotted(annotation) for annotation in function.decorators}


def _cases(run: Machine, method: Closure, chain: Sequence[_Loaded]) -> Iterator[Test]:
    function = method.function
    name = ".".join([*(loaded.definition.name for loaded in chain), function.name])
    shared = Test(name, Place(method.scope.path, function.line), function.text)
    shared.inherit(run.test)
    rows: list[Sequence[Term]] = []
    expected: list[Term] = []

    def read_annotations() -> None:
        for mark in (*(mark for loaded in chain for mark in loaded.marks), *function.decorators):
            args = [run.evaluate(part, method.scope) for part in mark.parts[1:]]
            _apply(run, dotted(mark), args)
            rows.extend(_rows(run, dotted(mark), args, method))
            expected.extend(
                v for k, v in keywords(args).items() if k in ("expected", "expectedExceptions")
            )

    run.run_test(shared, read_annotations)
    for row in rows or [()]:
        test = Test(name, shared.place, shared.text)
        test.inherit(shared)
        yield run.planned(test, partial(_run, run, method, chain, row, expected))


def _apply(run: Machine, word: str, args: Sequence[Term]) -> None:
    named = keywords(args)
    if word in ("Disabled", "Ignore") or truth(named.get("enabled", TRUE)) is False:
        run.skip(f"is marked @{word}" if word != "Test" else "has enabled = false")
    elif word.startswith(("Disabled", "Enabled", "abstract")):
        run.skip(f"is marked {word}", symbol(f"{word}({', '.join(arg.text for arg in args)})"))
    elif word in ("Tag", "Category") and args:
        tag = str(args[0].label or args[0].name)
        if re.search(
            rf"exclude\w*(Tags|Groups)\b.*\b{re.escape(tag)}\b", run.project.settings_text
        ):
            run.skip(f"has the tag {tag}, which the build leaves out", symbol(f"{tag} is left out"))
    elif word in ("Timeout", "RetryingTest"):
        run.allow("timeout" if word == "Timeout" else "retries", (*args, NONE)[0])
    run.allow("timeout", named.get("timeout"))


def _rows(run: Machine, word: str, args: Sequence[Term], method: Closure) -> list[Sequence[Term]]:
    count = len(method.function.parameters)
    given = (*positional(args), *keywords(args).values(), const(method.function.name))[0]
    values = over_rows(given) if given.op == "list" else [given]
    if word == "ValueSource":
        return [[value] for value in values]
    if word == "CsvSource":
        lines = [line.strip() for value in values for line in str(value.label).splitlines()]
        table = csv.reader(filter(None, lines), quotechar="'", skipinitialspace=True)
        return [[_cell(cell.strip()) for cell in row] for row in table]
    if (
        word == "MethodSource"
        and (source := method.scope.get(str(given.label)))
        and source.op == "closure"
    ):
        found = over_rows(invoke(run, source.label, ()))
        return [columns(row, count) if count > 1 or row.op == "list" else [row] for row in found]
    if word.endswith("Source"):
        return [columns(symbol(f"{word}({', '.join(arg.text for arg in args)})"), count)]
    return []


def _cell(text: str) -> Term:
    if re.fullmatch(r"-?\d{1,18}(\.\d+)?", text):
        return const(float(text) if "." in text else int(text))
    return const({"true": True, "false": False, "": None}.get(text, text))


def _run(
    run: Machine,
    method: Closure,
    chain: Sequence[_Loaded],
    row: Sequence[Term],
    expected: list[Term],
) -> None:
    methods = [other for loaded in chain for other in loaded.methods]
    for other in methods:
        if _words(other.function) & _SET_UP or other.function.name == "setUp":
            invoke(run, other, ())
    invoke(run, method, row)
    if expected:
        run.guard_since(0, "no error comes first")
        if expected[0].name in ("AssertionError", "Throwable"):
            run.void_since(0, "the test is expected to fail")
        run.check(raising((run.test.calls or [NONE])[-1], expected[0]))
    for other in methods:
        if _words(other.function) & _TEAR_DOWN:
            invoke(run, other, ())
