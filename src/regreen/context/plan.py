"""What a package is for, what it may cost, and the state of the world it is built in."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import translate

from regreen.context.items import SOURCES, STRICT, Classification, Item, moment
from regreen.errors import InputError

SOURCE_AREAS: Mapping[str, float] = {
    "instructions": 10,
    "memory": 10,
    "history": 15,
    "knowledge": 35,
    "tool": 20,
    "state": 10,
}
REPAIR_AREAS: Mapping[str, float] = {
    "goal": 10,
    "tools": 5,
    "conventions": 10,
    "history": 5,
    "diff": 15,
    "code": 40,
    "failure": 15,
}
UNLISTED_SHARE = 0.1  # of the sum of the shares, for an area that the plan does not list


@dataclass(frozen=True)
class Plan:
    """Holds everything that a build depends on, so that it never asks a clock or the machine."""

    __pydantic_config__ = STRICT

    objective: str
    request: str
    budget_tokens: int
    reserve_for_response: int = 0
    scope: dict[str, str] = field(default_factory=dict)

    # Each entry is an id, a glob of ids, a source or an area.
    always_include: tuple[str, ...] = ()
    retrieve_on_demand: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    stop_when: tuple[str | dict[str, int], ...] = ("evidence_conflicts",)

    areas: dict[str, float] = field(default_factory=lambda: dict(SOURCE_AREAS))
    questions: tuple[str, ...] = ()
    versions: dict[str, str] = field(default_factory=dict)
    now: str | None = None
    phase: str | None = None
    recent_turns: int = 6
    recent_observations: int = 3
    min_confidence: float = 0.5
    paraphrase: bool = False
    clearance: Classification = "internal"
    policy_version: str = "1"
    redact: tuple[str, ...] = ()
    token_scale: float = 1.0

    def __post_init__(self) -> None:
        for holds, complaint in (
            (self.request.strip(), "request is empty: give the user's words"),
            (self.budget_tokens > 0, "budget_tokens must be above zero"),
            (self.reserve_for_response >= 0, "reserve_for_response must be zero or more"),
            (self.limit > 0, "reserve_for_response takes all of budget_tokens: lower it"),
            (all(share > 0 for share in self.areas.values()), "areas: shares must be above zero"),
            (self.recent_turns >= 0, "recent_turns must be zero or more"),
            (self.recent_observations >= 0, "recent_observations must be zero or more"),
            (0 <= self.min_confidence <= 1, "min_confidence must be from 0 to 1"),
            (0.1 <= self.token_scale <= 10, "token_scale must be from 0.1 to 10"),
            (
                all(_is_stop_rule(rule) for rule in self.stop_when),
                "stop_when takes `evidence_conflicts` and `budget_remaining_below: TOKENS`",
            ),
        ):
            if not holds:
                raise InputError(complaint)
        if self.now:
            moment(self.now, "now")

    @property
    def limit(self) -> int:
        return self.budget_tokens - self.reserve_for_response

    @property
    def least_remaining(self) -> int:
        rules = [rule for rule in self.stop_when if isinstance(rule, dict)]
        return max((rule["budget_remaining_below"] for rule in rules), default=0)

    def share(self, area: str) -> float:
        return self.areas.get(area) or UNLISTED_SHARE * (sum(self.areas.values()) or 1)


def _is_stop_rule(rule: str | dict[str, int]) -> bool:
    if isinstance(rule, str):
        return rule == "evidence_conflicts"
    return list(rule) == ["budget_remaining_below"] and rule["budget_remaining_below"] >= 0


def selector(names: Sequence[str]) -> Callable[[Item], bool]:
    exact = frozenset(names)
    globs = [translate(name) for name in names if "*" in name or "?" in name]
    glob = re.compile("|".join(globs)).match if globs else lambda _: None
    return lambda item: bool(
        item.id in exact or item.source in exact or item.area in exact or glob(item.id)
    )


def check_items(plan: Plan, items: Sequence[Item]) -> None:
    """Refuse what no build could honour."""
    ids: set[str] = set()
    for item in items:
        if item.id in ids:
            raise InputError(f"two items have the id {item.id!r}: rename one, or use supersedes")
        if item.expires and not plan.now:
            raise InputError(f"item {item.id!r} expires, so the plan needs `now`: set it")
        ids.add(item.id)
    known = {*ids, *SOURCES, *plan.areas, *(item.area for item in items if item.area)}
    for name in plan.always_include:
        if name in plan.exclude:
            raise InputError(f"always_include and exclude both name {name!r}: remove one")
        if name not in known and "*" not in name and "?" not in name:
            raise InputError(f"always_include names {name!r}, but no item has that id: add it")
    _refuse_circles({item.id: item.supersedes for item in items if item.supersedes})


def _refuse_circles(links: dict[str, str]) -> None:
    reached_from: dict[str, str] = {}
    for start in links:
        current = start
        while current in links and current not in reached_from:
            reached_from[current], current = start, links[current]
        if reached_from.get(current) == start:
            raise InputError(
                f"supersedes goes in a circle at {current!r}: keep it on the newer one"
            )
