"""`go test`: test functions, subtests, examples, suites and build tags."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import partial

from regreen.ecosystems.syntax import parse
from regreen.ecosystems.syntax.nodes import statements
from regreen.proof.testdiff.model.calls import invoke
from regreen.proof.testdiff.model.machine import Closure, Machine, Scope
from regreen.proof.testdiff.model.records import Place, Skip, Test
from regreen.proof.testdiff.model.terms import NONE, Term, const, listed, symbol, term

_RUN = re.compile(r"(Test|Fuzz|Example)($|[^a-z])")
_BUILD_TAG = re.compile(r"^// ?(?:go:build|\+build) (.+)", re.MULTILINE)
_OUTPUT = re.compile(r"// *(Unordered output|Output):(.*)", re.DOTALL | re.IGNORECASE)
_PLATFORM = re.compile(r"_(windows|darwin|linux|plan9|js|wasm|freebsd|arm64|386)_test\.go$")


def tests(run: Machine, path: str) -> Iterator[Test]:
    if not path.endswith("_test.go") or re.search(r"(^|/)(testdata/|[._])", path):
        return
    text = run.project.files.text(path)
    run.on_unknown = partial(_from_the_package, run, path, {})
    scope: Scope = run.project.load(run, path).label
    run.on_call = partial(_on_call, run, scope)
    for tag in filter(None, (_BUILD_TAG.search(text), _PLATFORM.search(path))):
        place = Place(path, text.count("\n", 0, tag.start()) + 1 if tag.re is _BUILD_TAG else 1)
        condition = "" if tag[1].strip() == "ignore" else f"not ({tag[1].strip()})"
        run.test.skips.append(Skip(condition, "is behind a build constraint", place))
    for line, node in statements(parse(path, text)):
        if (
            node.kind == "function"
            and _RUN.match(node.label.name)
            and node.label.name != "TestMain"
        ):
            test = Test(node.label.name, Place(path, line), node.label.text)
            test.inherit(run.test)
            yield run.planned(test, partial(_run, run, Closure(node.label, scope)))


def _run(run: Machine, closure: Closure) -> None:
    function = closure.function
    invoke(run, closure, [symbol("suite" if function.decorators else "t")])
    if function.name.startswith("Example") and (output := _OUTPUT.search(function.text)):
        printed = [call for call in run.test.calls if call.dotted.startswith("fmt.Print")]
        expected = " ".join(output[2].replace("//", " ").rstrip("} \n").split())
        run.check(term(output[1].lower(), listed(printed), const(expected)))
    elif function.name.startswith("Example"):
        run.skip("has no Output comment, so it is only compiled")


def _on_call(run: Machine, scope: Scope, callee: Term, args: Sequence[Term]) -> Term | None:
    if callee.dotted in ("t.Run", "suite.Run", "t.Fuzz") and args and args[-1].op == "closure":
        invoke(run, args[-1].label, [symbol("t")])
        return NONE
    if callee.dotted == "suite.T":
        return symbol("t")
    if callee.op == "attr" and callee.args[0].text == "suite":
        method = scope.get(callee.label)
        if method and method.op == "closure" and method.label.function.decorators:
            return invoke(run, method.label, (callee.args[0], *args))
    return None


def _from_the_package(run: Machine, path: str, homes: dict[str, str], name: str) -> Term | None:
    """A helper, table or constant that another test file of the package defines."""
    if not homes:
        folder, files = posixpath.dirname(path), run.project.files
        others = [
            p for p in files.paths if p.endswith("_test.go") and posixpath.dirname(p) == folder
        ]
        homes[""] = ""
        for other, text in files.texts(others).items():
            defined = re.findall(r"^(?:func|var|const) (\w+)|^\t(\w+) += ", text, re.MULTILINE)
            homes |= {"".join(words): other for words in defined if other != path}
    if name not in homes:
        return None
    found: Term | None = run.project.load(run, homes[name]).label.get(name)
    return found
