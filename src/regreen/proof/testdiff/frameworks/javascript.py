"""Jest, Vitest, Mocha, Playwright, AVA and node:test: suites that register themselves."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from regreen.proof.testdiff.model.calls import columns, invoke, note_effect, over_rows
from regreen.proof.testdiff.model.folding import negate, truth
from regreen.proof.testdiff.model.machine import Machine
from regreen.proof.testdiff.model.records import Skip, Test
from regreen.proof.testdiff.model.terms import NONE, Term, const, entries, symbol, term

_TESTS = {"test", "it", "specify", "fit", "xit", "xtest"}
_SUITES = {"describe", "suite", "context", "fdescribe", "xdescribe", "xcontext"}
_BEFORE = {"beforeEach", "beforeAll", "before"}
_AFTER = {"afterEach", "afterAll", "after"}
_OFF = {
    "skip",
    "todo",
    "failing",
    "fails",
    "fixme",
    "fail",
    "xit",
    "xtest",
    "xdescribe",
    "xcontext",
}
_ONLY = {"only", "fit", "fdescribe"}
_COLLECTED = re.compile(r"[._-](test|spec|cy)\.\w+$|(^|/)(__tests__|test)/|(^|/)test\.\w+$")


@dataclass
class _Suite:
    record: Test
    outer: "_Suite | None" = None
    body: Term | None = None  # of a test; a suite's has been run
    arguments: Sequence[Term] = ()
    is_focused: bool = False
    hooks: list[tuple[bool, Term]] = field(default_factory=list)  # whether it runs before, and it

    def chain(self) -> list["_Suite"]:
        return [*(self.outer.chain() if self.outer else []), self]


class _Registry:
    def __init__(self, run: Machine) -> None:
        self.run, self.suite = run, _Suite(run.test)
        self.tests: list[_Suite] = []
        self.focus: list[Test] = []
        self.is_collecting = True

    def on_call(self, callee: Term, args: Sequence[Term]) -> Term | None:
        words = callee.dotted.removeprefix("test.").split(".")
        if callee.dotted.startswith("test.") and words[0] not in _SUITES | _BEFORE | _AFTER:
            words = words if words[0] in _TESTS else ["test", *words]
        body = next((arg for arg in args if arg.op == "closure"), None)
        if (
            words[-1] in ("retryTimes", "retries", "setTimeout", "timeout")
            and words[0] != "setTimeout"
        ):
            self.run.allow("retries" if "retr" in words[-1] else "timeout", (*args, NONE)[0])
        elif body and not self.is_collecting and words[-1] in ("test", "step", "it"):
            note_effect(self.run, invoke(self.run, body.label, [symbol("t")]))
        elif body and words[0] in _BEFORE | _AFTER:
            self.suite.hooks.append((words[0] in _BEFORE, body))
        elif words[0] in _TESTS | _SUITES and body:
            for arguments in _rows(callee):
                self._register(words, callee, args, body, arguments)
        elif words[0] in _TESTS and words[-1] in _OFF and not self.is_collecting:
            self.run.skip(f"calls {callee.dotted}", args[0] if args else None)
        else:
            return None
        return NONE

    def _register(
        self, words: list[str], callee: Term, args: Sequence[Term], body: Term, row: Sequence[Term]
    ) -> None:
        run, outer = self.run, self.suite
        title = str(args[0].label) if args[0].op == "const" else args[0].text
        name = f"{outer.record.name} > {title}" if outer.outer else title
        options = {k: v for arg in args for k, v in entries(arg).items()}
        is_focused = bool(_ONLY & set(words)) or truth(options.get("only", NONE)) is True
        entry = _Suite(
            Test(name, run.place, body.label.function.extent), outer, body, row, is_focused
        )
        self.focus += [entry.record] * is_focused
        self.suite, run.test = entry, entry.record
        try:
            _apply_options(run, words, callee, options, args[-1])
            if words[0] in _SUITES:
                run.attempt(entry.record.text, partial(invoke, run, body.label, row))
                outer.record.checks += entry.record.checks
            else:
                self.tests.append(entry)
        finally:
            self.suite, run.test = outer, outer.record


def _apply_options(
    run: Machine, words: list[str], callee: Term, options: dict[str, Term], last: Term
) -> None:
    if run.guards:
        run.test.skips.append(Skip(negate(run.guards[-1]).text, "is conditional", run.place))
    with_no_guards, run.guards = run.guards, []
    for word in _OFF & set(words):
        run.skip(f"is marked {word}")
    for word in sorted(options.keys() & {"skip", "todo"}):
        run.skip(f"is marked {word}", options[word])
    for link in (part for part in callee.subterms() if part.op == "call" and part.args[1:]):
        if link.args[0].name in ("skipIf", "runIf"):
            condition = link.args[1] if link.args[0].name == "skipIf" else negate(link.args[1])
            run.skip(f"is marked {link.args[0].name}", condition)
    run.guards = with_no_guards
    run.allow("timeout", last if last.op == "const" else options.get("timeout"))
    run.allow("retries", options.get("retry") or options.get("retries"))


def _rows(callee: Term) -> list[Sequence[Term]]:
    """The arguments of each case of `each`; one empty row for a plain test."""
    if callee.op != "call" or callee.args[0].name not in ("each", "for") or not callee.args[1:]:
        return [()]
    table = callee.args[1]
    if table.label == "template":
        names = re.findall(r"\w+", "".join(str(part.label) for part in table.args[:1]))
        cells = [p for p in table.args[1:] if not re.fullmatch(r"'(\\n|[ |])*'", p.text)]
        pairs = [
            term("pair", const(names[i % len(names)]), c) for i, c in enumerate(cells) if names
        ]
        return [
            [Term("map", None, pairs[i : i + len(names)])]
            for i in range(0, len(pairs), len(names) or 1)
        ]
    is_spread = callee.args[0].name == "each"
    return [
        row.args
        if row.op == "list" and is_spread
        else [row, *columns(row, 8)[1:] * (row.op == "each")]
        for row in over_rows(table)
    ]


def tests(run: Machine, path: str) -> Iterator[Test]:
    registry = _Registry(run)
    run.on_call = registry.on_call
    run.project.load(run, path)
    registry.is_collecting = False
    if not _COLLECTED.search(path):
        run.test.skips.append(
            Skip("the runner is told of this file", "is not named *.test", run.place)
        )
    for entry in registry.tests:
        chain, record = entry.chain(), entry.record
        test = Test(record.name, record.place, record.text)
        for suite in chain:
            test.inherit(suite.record)
        if registry.focus and not any(suite.is_focused for suite in chain):
            test.skips.append(Skip("", "is left out by .only", registry.focus[0].place))
        yield run.planned(test, partial(_run, run, entry))


def _run(run: Machine, entry: _Suite) -> None:
    hooks = [hook for suite in entry.chain() for hook in suite.hooks]
    steps = [(hook, ()) for is_before, hook in hooks if is_before]
    steps += [(entry.body or NONE, entry.arguments)]  # type: ignore[list-item]
    steps += [(hook, ()) for is_before, hook in reversed(hooks) if not is_before]
    for function, arguments in steps:
        context = "done" if "done" in function.label.function.text.partition(")")[0] else "t"
        note_effect(run, invoke(run, function.label, (*arguments, symbol(context))))
