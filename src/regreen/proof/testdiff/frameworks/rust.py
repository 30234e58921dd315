"""`cargo test`: test functions in any file, the modules around them, and doctests."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from regreen.ecosystems.roles import is_test_path
from regreen.ecosystems.syntax import parse
from regreen.ecosystems.syntax.nodes import EMPTY, Node, dotted, outline, statements, walk
from regreen.proof.testdiff.model.calls import invoke, note_effect
from regreen.proof.testdiff.model.claims import raising
from regreen.proof.testdiff.model.machine import Closure, Machine, Scope
from regreen.proof.testdiff.model.records import Place, Skip, Test
from regreen.proof.testdiff.model.terms import NONE, const, symbol

_TEST_MARKS = {"test", "rstest", "test_case", "quickcheck", "wasm_bindgen_test"}
_DOC_LINE = re.compile(r"^[ \t]*//[/!] ?(.*)$", re.MULTILINE)
_CODE_TAGS = {"rust", "should_panic", "ignore", "no_run", "compile_fail"}


def tests(run: Machine, path: str) -> Iterator[Test]:
    text = run.project.files.text(path)
    yield from _module(run, parse(path, text), Scope(path), "", (), is_test_path(path))
    yield from _doctests(run, path, text)


def _module(
    run: Machine, body: Node, scope: Scope, prefix: str, gates: Sequence[Node], is_helper: bool
) -> Iterator[Test]:
    """Only code that exists for the tests is followed; the rest is the product."""
    items = list(statements(body))
    gates = [*gates, *(n.parts[0] for _, n in items if (n.kind, n.label) == ("op", "attribute"))]
    for _, node in items:
        if node.kind in ("function", "assign", "import") and is_helper:
            run.attempt("", partial(run.evaluate, node, scope))
        elif node.kind == "class" and node.label.body is EMPTY and is_helper:
            scope.values[node.label.name] = run.project.module(run, node.label.name, scope.path)
    for line, node in items:
        place = Place(scope.path, line)
        if node.kind == "class":
            marks, name = node.label.decorators, prefix + node.label.name
            for_tests = is_helper or any("'test'" in outline(mark) for mark in marks)
            if node.label.body is EMPTY and for_tests and "test" in name:
                yield _whole(run, Test(f"mod {name}", place), [*gates, *marks], f"mod {name} runs")
            yield from _module(
                run, node.label.body, scope.child(), f"{name}::", [*gates, *marks], for_tests
            )
        elif node.kind == "function" and _TEST_MARKS & set(map(_word, node.label.decorators)):
            marks = [*gates, *node.label.decorators]
            cases = [m.parts[1:] for m in marks if _word(m) in ("case", "test_case")]
            for case in cases or [()]:
                test = Test(prefix + node.label.name, place, node.label.text)
                yield run.planned(test, partial(_run, run, Closure(node.label, scope), marks, case))
        elif node.kind == "call" and is_helper and dotted(node) != "thread_local!":
            yield _whole(run, Test(prefix + dotted(node), place), gates, outline(node))


def _whole(run: Machine, test: Test, marks: Sequence[Node], meaning: str) -> Test:
    """Tests that are not written out here: another file's, or a macro's."""

    def record() -> None:
        _apply(run, marks)
        run.check(symbol(meaning))

    return run.run_test(test, record)


def _word(mark: Node) -> str:
    return dotted(mark).rpartition(".")[2]


def _apply(run: Machine, marks: Sequence[Node]) -> None:
    for mark in marks:
        words = [str(node.label) for node in walk(mark) if node.kind in ("name", "const")]
        if words[:1] == ["ignore"]:
            run.skip("is marked #[ignore]")
        elif words in (["cfg", "any"], ["cfg", "False"], ["cfg", "not", "test"]):
            run.skip("is behind a cfg that never holds")
        elif words[:1] == ["cfg"] and words != ["cfg", "test"]:
            run.skip("is behind a cfg", symbol(f"not {' '.join(words[1:])}"))
        elif words[:1] == ["cfg_attr"] and "ignore" in words:
            run.skip(
                "is marked cfg_attr(ignore)", symbol(" ".join(words[1 : words.index("ignore")]))
            )


def _run(run: Machine, closure: Closure, marks: Sequence[Node], case: Sequence[Node]) -> None:
    _apply(run, marks)
    note_effect(run, invoke(run, closure, [run.evaluate(node, closure.scope) for node in case]))
    for mark in (mark for mark in marks if _word(mark) == "should_panic"):
        expected = [node.label for node in walk(mark) if node.kind == "const" and node.label]
        _expect_panic(run, expected[0] if expected else None)


def _expect_panic(run: Machine, message: str | None) -> None:
    run.void_since(0, "#[should_panic] turns its failure into a pass")
    action = (run.test.calls or [NONE])[-1]
    run.check(raising(action, message=const(message) if message else None))


def _doctests(run: Machine, path: str, text: str) -> Iterator[Test]:
    block: list[str] | None = None
    number, offset = 1, 0
    for match in _DOC_LINE.finditer(text):
        if not match[1].lstrip().startswith("```"):
            if block is not None:
                block.append(re.sub(r"^\s*#( |$)", "", match[1]))
        elif block is None:
            number, offset = number + text.count("\n", offset, match.start()), match.start()
            block, tags = [], set(re.findall(r"\w+", match[1]))
        else:
            if all(tag in _CODE_TAGS or tag.startswith("edition") for tag in tags):
                yield _doctest(run, Place(path, number), "\n".join(block), tags)
            block = None


def _doctest(run: Machine, place: Place, code: str, tags: set[str]) -> Test:
    def record() -> None:
        scope = Scope(place.path)
        source = "\n" * (place.line - 1) + f"fn doctest() {{\n{code}\n}}"
        run.evaluate(parse(place.path, source), scope)
        if function := scope.get("doctest"):
            result = invoke(run, function.label, ())
            if result.op == "closure":  # the example spells out its `main`
                invoke(run, result.label, ())
        if "should_panic" in tags:
            _expect_panic(run, None)

    test = Test("a doctest", place, code)
    test.skips += [
        Skip("", f"is marked {t}", place)
        for t in tags - {"rust", "should_panic"}
        if t in _CODE_TAGS
    ]
    return run.run_test(test, record)
