"""The state of a symbolic evaluation: scopes, open conditions, and the test being recorded."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from regreen.ecosystems.syntax.nodes import Class, Function, Node
from regreen.frozen import frozen
from regreen.proof.testdiff.model.claims import claims_of
from regreen.proof.testdiff.model.folding import negate, operate, truth
from regreen.proof.testdiff.model.records import Allowance, Check, Effect, Place, Skip, Test
from regreen.proof.testdiff.model.terms import FALSE, NONE, Term, digest, symbol, term

if TYPE_CHECKING:
    from regreen.proof.testdiff.model.project import Project

MAX_STEPS = 30_000  # of one test; past it, any change to the test counts as a change of meaning
_MAX_STEPS_IN_ALL = 1_500_000  # of one side of a patch; past it, the rest goes to a person
IN_A_CALLBACK = symbol("a callback is called")


@dataclass(eq=False)
class Scope:
    path: str
    parent: "Scope | None" = None
    values: dict[str, Term] = field(default_factory=dict)
    shared: set[str] = field(default_factory=set)

    def owner(self, name: str) -> "Scope | None":
        scope: Scope | None = self
        while scope is not None and name not in scope.values:
            scope = scope.parent
        return scope

    def get(self, name: str) -> Term | None:
        owner = self.owner(name)
        return owner.values[name] if owner else None

    def child(self) -> "Scope":
        return Scope(self.path, self)


@frozen
class Closure:
    function: Function
    scope: Scope
    marks: tuple[Node, ...] = ()  # decorators that say how to run it
    bound: tuple[Term, ...] = ()


@frozen
class Type:
    """A class that the tests define."""

    definition: Class
    scope: Scope
    bases: tuple[Term, ...]

    def lineage(self) -> list["Type"]:
        found = [self]
        for base in self.bases:
            found += base.label.lineage()[:20] if base.op == "class" else []
        return found

    def member(self, name: str) -> Term | None:
        return next((t.scope.values[name] for t in self.lineage() if name in t.scope.values), None)


@frozen
class Instance:
    type: Type
    fields: Scope


@dataclass(eq=False)
class Frame:
    function: Function | None = None
    on_yield: Callable[[Term], None] | None = None
    yielded: list[Term] = field(default_factory=list)
    returns: list[tuple[Term, Term]] = field(default_factory=list)  # under which condition, what
    deferred: list[tuple[Node, Scope]] = field(default_factory=list)
    returning: Node | None = None


class Exit(Exception):
    """Control leaves by `return`, `break`, `continue`, or `end` of the whole test."""

    def __init__(self, how: str, value: Term = NONE) -> None:
        self.how, self.value = how, value


class Exhausted(Exception):
    pass


Rule = Callable[["Machine", Node, Scope], Term]
Hook = Callable[[Term, Sequence[Term]], Term | None]


class Machine:
    def __init__(self, project: "Project", path: str, language: str, rules: Mapping[str, Rule]):
        self.project, self.language, self._rules = project, language, rules
        self.place = Place(path, 1)
        self.test = Test("the file's top level", self.place)
        self.guards: list[Term] = []
        self.frames = [Frame()]
        self.journal: list[tuple[Scope, str, Term | None]] = []  # each write, and the old value
        self.modules: dict[str, Term] = {}
        self.lent: set[int] = set()  # objects that other code may have changed
        self.promise: Term | None = None  # the last value that needs awaiting
        self.on_call: Hook = lambda _callee, _args: None  # for a framework's own functions
        self.on_unknown: Callable[[str], Term | None] = lambda _name: None
        self._steps = 0

    def evaluate(self, node: Node, scope: Scope) -> Term:
        self.spend(1)
        return self._rules[node.kind](self, node, scope)

    def spend(self, steps: int) -> None:
        self._steps += steps
        self.project.steps += steps
        if self.project.steps > _MAX_STEPS_IN_ALL:
            raise OverflowError
        if self._steps > MAX_STEPS:
            raise Exhausted

    def write(self, scope: Scope, name: str, value: Term) -> None:
        self.journal.append((scope, name, scope.values.get(name)))
        scope.values[name] = value

    def undo(self, mark: int) -> dict[tuple[Scope, str], Term]:
        """Take back the writes since `mark`, and give their last values."""
        written: dict[tuple[Scope, str], Term] = {}
        while len(self.journal) > mark:
            scope, name, old = self.journal.pop()
            written.setdefault((scope, name), scope.values[name])
            if old is None:
                del scope.values[name]
            else:
                scope.values[name] = old
        return written

    @contextmanager
    def assuming(self, *conditions: Term) -> Iterator[None]:
        """Conditions, and those that early exits add, hold until the block ends."""
        depth = len(self.guards)
        self.guards += conditions
        try:
            yield
        finally:
            del self.guards[depth:]

    def check(self, condition: Term) -> Term:
        if truth(condition) is False and condition.is_scalar:
            return self.fail()
        self._record(condition, self.guards)
        return NONE

    def fail(self) -> Term:
        """Failing here is a check that the innermost condition does not hold."""
        if self.guards and self.guards[-1] is not IN_A_CALLBACK:
            self._record(negate(self.guards[-1]), self.guards[:-1])
        else:
            self._record(FALSE, self.guards)
        return FALSE

    def _record(self, condition: Term, guards: Sequence[Term]) -> None:
        self.spend(len(self.test.effects) // 8)
        effects, texts = self.test.effects, frozenset(guard.text for guard in guards)
        setting = frozenset(e.action.text for e in effects if not e.objects)
        for claim in claims_of(condition, typed=self.language in ("go", "rust", "java")):
            history = tuple(e.action.text for e in effects if e.objects & claim.objects)
            self.test.checks.append(Check(claim, self.place, texts, history, setting))

    def void_since(self, count: int, why: str) -> None:
        self.test.checks[count:] = [replace(c, void=why) for c in self.test.checks[count:]]

    def guard_since(self, count: int, condition: str) -> None:
        later = self.test.checks[count:]
        self.test.checks[count:] = [replace(c, guards=c.guards | {condition}) for c in later]

    def effect(self, action: Term, objects: frozenset[int]) -> None:
        if conditions := [guard for guard in self.guards if guard is not IN_A_CALLBACK]:
            action = term("when", *conditions, action)
        self.test.effects.append(Effect(action, self.place, objects))

    def skip(self, how: str, condition: Term | None = None) -> None:
        conditions = [*self.guards, *([condition] if condition else [])]
        whole = operate("and", *conditions) if conditions else None
        known = True if whole is None else truth(whole)
        if known is not False:
            self.test.skips.append(Skip("" if known or not whole else whole.text, how, self.place))

    def allow(self, kind: str, amount: Term | None) -> None:
        for part in amount.subterms() if amount else ():
            if type(part.label) in (int, float):
                self.test.allowances.append(Allowance(kind, part.label, self.place))

    def attempt(self, source: str, action: Callable[[], object]) -> None:
        """Evaluate on a fresh budget. What cannot be followed stands as its `source`."""
        self._steps, frames = 0, len(self.frames)
        try:
            with self.assuming(), suppress(Exit):
                action()
        except (Exhausted, RecursionError):
            tokens = "".join(source.replace("'", '"').replace(",", "").split())
            self.test.checks.append(Check(symbol(f"code …{digest(tokens)}"), self.test.place))
        del self.frames[frames:]

    def planned(self, test: Test, action: Callable[[], object]) -> Test:
        """A test that is evaluated only if it is asked for: most are the same on both sides."""
        test.pending = lambda: self.run_test(test, action)
        return test

    def run_test(self, test: Test, action: Callable[[], object]) -> Test:
        """Record one test, and leave no trace of it for the next."""
        saved = self.test, self.place, set(self.lent), self._steps
        mark, self.test, self.place = len(self.journal), test, test.place
        self.attempt(test.text, action)
        if not test.checks:  # all that it demands is that nothing raises
            made = [call for call in test.calls if self.project.is_product(call)]
            test.checks += [Check(negate(term("raises", call)), test.place) for call in made]
        self.undo(mark)
        self.test, self.place, self.lent, self._steps = saved
        return test
