"""Map, query, fetch: material comes in only as the answer to a question."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from regreen.context.admission import admit
from regreen.context.boundaries import why_withheld
from regreen.context.conflicts import settle
from regreen.context.items import Item
from regreen.context.plan import Plan
from regreen.context.trimlog import TrimLog

_USABLE, _CONFIDENT = 0.3, 0.6


@dataclass(frozen=True)
class Hit:
    id: str
    confidence: float


class Retriever(Protocol):
    """`map` and `query` must keep to what the plan's scope and clearance allow, before ranking."""

    def map(self, plan: Plan) -> str:
        """Where evidence lives, without the evidence."""

    def query(self, question: str, plan: Plan) -> Sequence[Hit]:
        """Best first."""

    def fetch(self, id: str) -> Item: ...

    def forget(self, id: str) -> None:
        """Never return this item again."""


def map_item(retriever: Retriever, plan: Plan) -> Item:
    text = retriever.map(plan)
    lines = text.splitlines()
    short = "\n".join([*lines[:5], f"and {len(lines) - 5} more"]) if len(lines) > 5 else None
    return Item("documents:map", text, "knowledge", "runtime", kind="map", short_text=short)


def retrieve(
    retriever: Retriever, question: str, plan: Plan, held: Sequence[Item] = (), limit: int = 4
) -> list[Item]:
    """New items for a question: one at most when confidence is low, and none past a conflict."""
    hits = [hit for hit in retriever.query(question, plan) if hit.confidence >= _USABLE]
    confident = [hit for hit in hits if hit.confidence >= _CONFIDENT]
    known = {item.id: item for item in held}
    plan = replace(plan, questions=(*plan.questions, question))
    found: list[Item] = []
    for hit in confident[:limit] or hits[:1]:
        item = replace(retriever.fetch(hit.id), answers=question)
        if item.id not in known or known[item.id].valid_for != item.valid_for:
            found.append(item)
            known[item.id] = item
        if item.subject and _is_disputed(item.subject, list(known.values()), plan):
            break  # more passages do not settle a dispute between authorities
    return found


def _is_disputed(subject: str, items: list[Item], plan: Plan) -> bool:
    current = admit(plan, [item for item in items if not why_withheld(plan, item)], TrimLog(len))
    return any(conflict.subject == subject for conflict in settle(current, plan.scope)[1])
