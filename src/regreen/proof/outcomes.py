"""Comparing two reports by the identity and outcome of each test, never by totals alone."""

import re
from collections import Counter
from dataclasses import dataclass

from regreen.proof.runners.report import Case, Report

_PARAMETERS = {"pytest": r"\[.*", "junit": r"[\[({].*", "go": r"/.*", "unittest": r" .*"}


@dataclass(frozen=True)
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
    if case.runner == "cargo":
        return case.id
    if case.runner in _PARAMETERS:
        return f"{case.scope}::{re.sub(_PARAMETERS[case.runner], '', case.name)}"
    return case.scope  # a JavaScript title is any string


def _loads_now(broken: Case, before: Report, after: Report) -> bool:
    if not broken.scope:
        no_new_skip = after.ids("skipped") <= before.ids("skipped")
        return bool(after.ids("passed") - before.ids("passed")) or (no_new_skip and after.saw_tests)
    outcomes = {case.outcome for case in after.cases if case.scope == broken.scope}
    # A Go package that failed to build need not have tests.
    return bool(outcomes - {"skipped"}) or (not outcomes and broken.runner == "go")
