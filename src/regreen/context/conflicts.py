"""Items that disagree: authority settles it, then the narrower scope, and otherwise a person."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from regreen.context.items import RANK, Item
from regreen.context.records import Conflict
from regreen.context.trimlog import Objection
from regreen.context.words import one_line


def standing(item: Item) -> tuple[int, int]:
    """The lower wins."""
    narrowness = len(item.scope) + item.scope.get("path", "").strip("/").count("/")
    return RANK[item.authority], -narrowness


def settle(
    items: Sequence[Item], scope: Mapping[str, str]
) -> tuple[dict[str, Objection], list[Conflict]]:
    """The items that lose, by id, and the disagreements that nothing here can settle."""
    groups = defaultdict(list)
    for item in items:
        if item.subject:
            # Claims about two regions are no dispute while the task names neither region.
            unsettled = sorted(pair for pair in item.scope.items() if pair[0] not in scope)
            groups[item.subject, *unsettled].append(item)
    losers: dict[str, Objection] = {}
    conflicts = []
    for (subject, *_), group in groups.items():
        best = min(group, key=standing)
        leaders = [item for item in group if standing(item) == standing(best)]
        upheld = {_claim(item) for item in leaders}
        for item in group:
            if _claim(item) not in upheld:
                why = "a narrower scope" if item.authority == best.authority else "more authority"
                losers[item.id] = "outranked", f"{best.id} has {why} on {subject}"
        if len(upheld) > 1 and best.authority != "inference":
            claims = {item.id: one_line(item.claim or item.text, 120) for item in leaders}
            conflicts.append(Conflict(str(subject), claims))
    return losers, conflicts


def _claim(item: Item) -> str:
    return " ".join((item.claim or item.text).casefold().split())


def describe(conflicts: Sequence[Conflict]) -> str:
    """A few lines, however many there are."""
    lines = [
        f"{one_line(conflict.subject, 80)}: "
        + "; ".join(f'{id} says "{claim}"' for id, claim in list(conflict.claims.items())[:3])
        for conflict in conflicts[:3]
    ]
    return "\n".join(lines + [f"and {len(conflicts) - 3} more"] * (len(conflicts) > 3))
