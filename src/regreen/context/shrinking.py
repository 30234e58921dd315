"""Smaller forms of an item: its useful fields, its gist, its head and tail."""

from collections.abc import Callable, Sequence

from regreen.context import fields
from regreen.context.items import Item, is_observation
from regreen.context.plan import Plan
from regreen.context.trimlog import TrimLog
from regreen.context.words import one_line

_GIST = 140  # characters


def past_window(plan: Plan, items: Sequence[Item]) -> set[str]:
    """The turns and observations that are no longer recent."""
    plain = [item for item in items if not (item.pinned or item.key or item.evidence)]
    observations = [item.id for item in plain if is_observation(item)]
    turns = [item.id for item in plain if item.source == "history" and not is_observation(item)]
    return {*observations[::-1][plan.recent_observations :], *turns[::-1][plan.recent_turns :]}


def condensed(item: Item, is_old: bool, log: TrimLog) -> Item:
    if item.keep_fields and (payload := fields.parse(item.text)) is not None:
        kept = fields.dump(fields.only(payload, item.keep_fields))
        item = log.shrink(item, kept, f"kept only {', '.join(item.keep_fields)}")
    if is_old and len(gist := item.short_text or _gist(item)) < len(item.text):
        item = log.shrink(item, gist, "older than the recent window")
    return item


def _gist(item: Item) -> str:
    if len(item.text) <= _GIST:
        return item.text
    first, *rest = item.text.strip().splitlines()
    if is_observation(item) and rest:  # a command ends with its verdict
        return f"{one_line(first, _GIST // 2)}\n[…]\n{one_line(rest[-1], _GIST)}"
    return one_line(item.text, _GIST)


def can_clip(item: Item) -> bool:
    """Output is still of use in part. A rule without its exception misleads."""
    return item.key or item.source in ("tool", "history")


def clipped(text: str, fits: Callable[[str], bool]) -> str | None:
    """As much of the head and tail as fits, in whole lines where there are lines."""
    best, low, high = None, _GIST, len(text) - 1
    while low <= high:
        size = min((low + high) // 2, low * 4)  # grows from below, so a huge text costs little
        head, tail = text[: size * 2 // 3], text[-(size // 3) :]
        head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
        attempt = f"{head}\n[… {len(text) - len(head) - len(tail)} characters cut …]\n{tail}"
        if fits(attempt):
            best, low = attempt, size + 1 + size // 50
        else:
            high = size - 1
    return best
