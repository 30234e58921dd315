"""What evaluating a test yields."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from regreen.frozen import frozen
from regreen.proof.testdiff.model.terms import Term


class Place(NamedTuple):
    path: str
    line: int


@frozen
class Check:
    """One thing that the test fails without."""

    claim: Term
    place: Place
    guards: frozenset[str] = frozenset()  # conditions under which alone it is made
    history: tuple[str, ...] = ()  # what was done before to the objects that it looks at
    setting: frozenset[str] = frozenset()  # what was done before to shared state
    void: str = ""  # why its failure would not count


class Effect(NamedTuple):
    """A call made for what it does, or a write to something that the test does not own."""

    action: Term
    place: Place
    objects: frozenset[int]  # what it acts on; empty for shared state


class Override(NamedTuple):
    """A mock, or an assignment to something imported."""

    name: str  # of what is replaced; "" for a whole module
    module: str
    action: str
    place: Place


class Allowance(NamedTuple):
    """Slack that a test is given: a timeout, retries or a sleep."""

    kind: str
    amount: float
    place: Place


class Skip(NamedTuple):
    """A reason for which a test may not run."""

    condition: str  # "" if it never runs
    how: str
    place: Place


@dataclass
class Test:
    __test__ = False

    name: str
    place: Place
    text: str = ""
    checks: list[Check] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    calls: list[Term] = field(default_factory=list)  # those whose errors fail it
    overrides: list[Override] = field(default_factory=list)
    allowances: list[Allowance] = field(default_factory=list)
    skips: list[Skip] = field(default_factory=list)
    pending: Callable[[], object] | None = None  # what is still to do to fill the lists above

    def evaluated(self) -> "Test":
        action, self.pending = self.pending, None
        if action:
            action()
        return self

    def inherit(self, outer: "Test") -> None:
        """Take on what the code around this test has set up."""
        self.effects += outer.effects
        self.overrides += outer.overrides
        self.allowances += outer.allowances
        self.skips += outer.skips
