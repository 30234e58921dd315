"""The identity and outcome of each test in one run of a command."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

Outcome = Literal["failed", "passed", "skipped"]
Runner = Literal[
    "pytest", "unittest", "jest", "vitest", "mocha", "tap", "go", "cargo", "ctest", "junit"
]

_WORST_FIRST: tuple[Outcome, ...] = ("failed", "passed", "skipped")
_TITLES_MAY_REPEAT = ("jest", "vitest", "mocha", "tap", "cargo")


@dataclass(frozen=True)
class Case:
    runner: Runner
    scope: str  # its file, package or class; empty where the runner does not say
    name: str
    outcome: Outcome
    file: str | None = None  # relative to the repository's root
    broken: bool = False  # no test, but a scope that failed to load or to set up

    @property
    def id(self) -> str:
        if self.runner == "unittest":  # its names start with the module
            return self.name
        return "::".join(filter(None, (self.scope, self.name)))


@dataclass(frozen=True)
class Report:
    cases: tuple[Case, ...] = ()
    counted: int | None = None  # tests run by the summary line, for when there are no identities

    @property
    def saw_tests(self) -> bool:
        return bool(self.cases or self.counted)

    def having(self, outcome: Outcome) -> list[Case]:
        return [case for case in self.cases if case.outcome == outcome]

    def ids(self, outcome: Outcome) -> set[str]:
        return {case.id for case in self.having(outcome)}


def merged(sessions: Iterable[Iterable[Case]]) -> tuple[Case, ...]:
    """One command may start a runner often, as tox does: a test counts by its worst outcome."""
    cases: dict[str, Case] = {}
    for session in sessions:
        seen: Counter[str] = Counter()
        for case in session:
            seen[case.id] += 1
            if seen[case.id] > 1 and case.runner in _TITLES_MAY_REPEAT and not case.broken:
                case = replace(case, name=f"{case.name} #{seen[case.id]}")
            rivals = (case, cases.get(case.id, case))
            cases[case.id] = min(rivals, key=lambda rival: _WORST_FIRST.index(rival.outcome))
    return tuple(cases.values())
