"""Where the tokens went, and whether the context served the decisions."""

from collections import Counter as Tally
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from itertools import pairwise
from typing import Literal

from regreen.context.items import Item, area_of
from regreen.context.layout import Form
from regreen.context.package import CacheUnit, Call, Cut, Event, Package, Tokens
from regreen.context.plan import Plan
from regreen.errors import InputError

Cause = Literal[
    "stale_evidence",
    "missing_evidence",
    "wrong_scope",
    "missing_authority",
    "lost_correction",
    "truncated_output",
    "refused",
]


@dataclass(frozen=True)
class Figures:
    """A ratio is None where there was nothing to divide by."""

    tokens: Tokens
    areas: dict[str, Tokens]
    admission_yield: float | None  # offered items that got through admission
    evidence_use: float | None  # admitted items that a decision cited
    carry_over: float | None  # a phase's items that the next phase showed again
    conflict_rate: float | None  # calls with an open conflict
    rework_rate: float | None  # decisions that were reversed
    rework_causes: dict[str, int]


def decision(
    id: str,
    result: str,
    evidence: Sequence[str],
    reverses: str | None = None,
    cause: Cause | None = None,
) -> Event:
    if reverses and not cause:
        raise InputError(f"decision {id!r} reverses {reverses!r}: give the cause")
    return Event("decision", id, result, evidence=tuple(evidence), reverses=reverses, cause=cause)


def with_usage(call: Call, generated: int, cached: int | None = None) -> Call:
    """Add what the provider reported. Its count of cached tokens replaces our expectation."""
    cached = call.tokens.cached if cached is None else cached
    return replace(call, tokens=replace(call.tokens, generated=generated, cached=cached))


def calibrated(plan: Plan, package: Package, reported: int) -> Plan:
    """The plan for the next call, given the provider's count of this package's tokens.

    The scale only rises: the budget is a ceiling, and the next text may be denser.
    """
    scale = plan.token_scale * reported / package.tokens
    return replace(plan, token_scale=min(max(plan.token_scale, round(scale + 0.005, 2)), 10))


def measure(calls: Sequence[Call], events: Sequence[Event] = ()) -> Figures:
    decisions = [event for event in events if event.event == "decision"]
    admitted = {id for call in calls for id in call.admitted}
    cited = {id for made in decisions for id in made.evidence}
    changes = [(set(a.admitted), b.admitted) for a, b in pairwise(calls) if a.phase != b.phase]
    carried = sum(len(before.intersection(after)) for before, after in changes)
    areas = sorted({area for call in calls for area in call.areas})
    return Figures(
        tokens=_total([call.tokens for call in calls]),
        areas={area: _total([c.areas[area] for c in calls if area in c.areas]) for area in areas},
        admission_yield=_ratio(sum(c.passed for c in calls), sum(c.offered for c in calls)),
        evidence_use=_ratio(len(admitted & cited), len(admitted)),
        carry_over=_ratio(carried, sum(len(before) for before, _ in changes)),
        conflict_rate=_ratio(sum(call.conflicts > 0 for call in calls), len(calls)),
        rework_rate=_ratio(len({d.reverses for d in decisions if d.reverses}), len(decisions)),
        rework_causes=dict(Tally(made.cause for made in decisions if made.cause)),
    )


def _total(counts: Sequence[Tokens]) -> Tokens:
    return Tokens(*map(sum, zip(*map(astuple, counts), strict=True)))


def _ratio(part: int, whole: int) -> float | None:
    return round(part / whole, 3) if whole else None


def call_figures(
    plan: Plan,
    offered: int,
    passed: int,
    admitted: Sequence[tuple[Item, Form]],
    cuts: Sequence[Cut],
    units: Sequence[CacheUnit],
    conflicts: int,
    tokens: int,
) -> Call:
    """The call's totals also count the request and the headings, which belong to no area."""
    reused = [unit for unit in units if unit.reused]
    reused_ids = {id for unit in reused for id in unit.items}
    kept, cached, lost = Tally[str](), Tally[str](), Tally[str]()
    for item, form in admitted:
        kept[area_of(item)] += form.tokens
        cached[area_of(item)] += form.tokens * (item.id in reused_ids)
    for cut in cuts:
        lost[cut.area] += cut.tokens
    areas = {a: Tokens(kept[a] + lost[a], kept[a], cached[a], lost[a]) for a in sorted(kept | lost)}
    total = Tokens(tokens + lost.total(), tokens, sum(u.tokens for u in reused), lost.total())
    ids = tuple(item.id for item, _ in admitted)
    return Call(plan.phase, offered, passed, ids, conflicts, total, areas)
