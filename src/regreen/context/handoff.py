"""Bounded packets between workers, or between a run and its resumption. Never a transcript."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

from regreen.context.items import RANK, STRICT, Item
from regreen.context.loading import parse_json, validated
from regreen.context.package import Conflict
from regreen.errors import InputError


@dataclass(frozen=True)
class Handoff:
    """A cache of what was known, not fresh truth: `load_handoff` checks that it still holds."""

    __pydantic_config__ = STRICT

    objective: str
    next_action: str
    acceptance: tuple[str, ...] = ()
    plan: tuple[str, ...] = ()
    observations: tuple[Item, ...] = ()
    changes: tuple[str, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    files: dict[str, str] = field(default_factory=dict)  # a hash for each path that it relies on
    environment: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for item in self.observations:
            if not is_sourced(item):
                raise InputError(
                    f"a handoff holds only sourced observations, and {item.id!r} is not one: "
                    "give it an origin or an observation, or leave it out"
                )

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def mismatches(
        self, objective: str, files: Mapping[str, str], environment: Mapping[str, str]
    ) -> list[str]:
        found = ["the task has changed"] * (objective != self.objective)
        for then, now in ((self.files, files), (self.environment, environment)):
            found += [f"{name} has changed" for name in then if now.get(name) != then[name]]
        return found

    def items(self, area: str | None = None) -> list[Item]:
        """The packet as material for the receiver's next package."""
        disputes = [f"{c.subject}: {' or '.join(c.claims.values())}" for c in self.conflicts]
        lists = {
            "Acceptance": self.acceptance,
            "Plan": self.plan,
            "Changes so far": self.changes,
            "Open conflicts": disputes,
            "Next permitted action": [self.next_action],
        }
        text = "\n".join(f"{title}: {'; '.join(own)}" for title, own in lists.items() if own)
        state = Item("handoff", text, "state", "runtime", area=area, layer="task", pinned=True)
        return [state, *self.observations]


def is_sourced(item: Item) -> bool:
    return item.authority != "inference" and bool(item.observation or item.origin)


def load_handoff(
    text: str, *, objective: str, files: Mapping[str, str], environment: Mapping[str, str]
) -> Handoff:
    """The keywords describe the present, which the packet must still match."""
    handoff = validated(Handoff, parse_json(text, "the handoff"), "handoff")
    if found := handoff.mismatches(objective, files, environment):
        raise InputError(f"the handoff is out of date ({', '.join(found[:5])}): start afresh")
    return handoff


@dataclass(frozen=True)
class Finding:
    claim: str
    evidence: tuple[str, ...]


@dataclass(frozen=True)
class ReturnPacket:
    """A worker's answer: claims that cite the handoff's observations or new ones."""

    findings: tuple[Finding, ...]
    observations: tuple[Item, ...] = ()

    def items(self, handoff: Handoff, worker: str) -> list[Item]:
        """The cited observations, and each claim as an inference that expires with them."""
        given = {item.id for item in handoff.observations}
        new = {i.id: i for i in self.observations if is_sourced(i) and i.id not in given}
        claims = []
        for number, finding in enumerate(self.findings, start=1):
            if not finding.evidence or not set(finding.evidence) <= {*given, *new}:
                raise InputError(f"finding {number} of {worker} must cite sourced observations")
            id = f"{worker}:{number}"
            claims.append(
                Item(id, finding.claim, "knowledge", "inference", evidence=finding.evidence)
            )
        cited = {id for claim in claims for id in claim.evidence}
        return [*(_as_evidence(item) for item in new.values() if item.id in cited), *claims]


def _as_evidence(item: Item) -> Item:
    """A worker reports what it saw. It gives no orders, and retires nobody's items."""
    authority = item.authority if RANK[item.authority] >= RANK["runtime"] else "runtime"
    return replace(item, authority=authority, layer="evidence", pinned=False, supersedes=None)
