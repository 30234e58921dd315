"""The identity and outcome of each test in one run of a command."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from regreen.ecosystems.runner import Case, Outcome, runner_named
from regreen.evidence import Counts
from regreen.frozen import frozen

_WORST_FIRST: tuple[Outcome, ...] = ("failed", "passed", "skipped")


@frozen
class Report:
    cases: tuple[Case, ...] = ()
    totals: Counts | None = None  # by the runner's summary, for when there are no identities

    @property
    def counted(self) -> int | None:
        """How many tests ran."""
        return self.totals.passed + self.totals.failed if self.totals else None

    @property
    def saw_tests(self) -> bool:
        return bool(self.cases or self.counted)

    @property
    def hung(self) -> list[Case]:
        return [case for case in self.cases if case.hung]

    @property
    def families(self) -> Counter[str]:
        """How many tests each has. Within a family, one test may stand in for another."""
        return Counter(map(_family, self.cases))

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
            if seen[case.id] > 1 and runner_named(case.runner).names_repeat and not case.broken:
                case = replace(case, name=f"{case.name} #{seen[case.id]}")
            rivals = (case, cases.get(case.id, case))
            cases[case.id] = min(rivals, key=lambda rival: _WORST_FIRST.index(rival.outcome))
    return tuple(cases.values())


@frozen
class Losses:
    """Tests that ran before, and do not run now."""

    skipped: tuple[Case, ...]
    vanished: tuple[Case, ...]

    def __bool__(self) -> bool:
        return bool(self.skipped or self.vanished)


def losses(before: Report, after: Report, *, may_rename: bool = False) -> Losses:
    """A name can follow the source, as a parameter's does, so a new sibling may stand in.

    With `may_rename`, the tests were edited and any new test may stand in.
    """
    now = {case.id: case for case in after.cases}
    known = {case.id for case in before.cases}
    newcomers = [case for case in after.having("passed") if case.id not in known]
    spare = Counter("" if may_rename else _family(case) for case in newcomers)
    skipped, vanished = [], []
    for case in sorted(before.cases, key=lambda case: case.outcome != "failed"):
        family = "" if may_rename else _family(case)
        if case.outcome == "skipped":
            continue
        if case.id in now:
            skipped += [case] if now[case.id].outcome == "skipped" else []
        elif case.broken:
            vanished += [] if _loads_now(case, before, after) else [case]
        elif spare[family]:
            spare[family] -= 1
        else:
            vanished.append(case)
    return Losses(tuple(skipped), tuple(vanished))


def newly_failing(before: Report, after: Report) -> list[Case]:
    passed = before.ids("passed")
    return [case for case in after.having("failed") if case.id in passed]


def _family(case: Case) -> str:
    parameters = runner_named(case.runner).parameters
    return f"{case.scope}::{re.sub(parameters, '', case.name)}"


def _loads_now(broken: Case, before: Report, after: Report) -> bool:
    if broken.hung and broken.name:
        passed = (case.name for case in after.having("passed") if case.file in (None, broken.file))
        return any(re.search(rf"\b{re.escape(broken.name)}\b", name) for name in passed)
    if not broken.scope:
        no_new_skip = after.ids("skipped") <= before.ids("skipped")
        return bool(after.ids("passed") - before.ids("passed")) or (no_new_skip and after.saw_tests)
    outcomes = {case.outcome for case in after.cases if case.scope == broken.scope}
    may_be_empty = runner_named(broken.runner).scopes_may_be_empty
    return bool(outcomes - {"skipped"}) or (may_be_empty and not outcomes)
