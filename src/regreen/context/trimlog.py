"""Every cut that a build makes, with its size and reason."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from regreen.context.items import Item, area_of
from regreen.context.records import Cut, Disposition
from regreen.context.tokens import Counter

Objection = tuple[Disposition, str] | None


class TrimLog:
    def __init__(self, count: Counter) -> None:
        self.count = count
        self.cuts: list[Cut] = []

    def cut(
        self, item: Item, decision: Disposition, reason: str, tokens: int | None = None
    ) -> None:
        size = self.count(item.text) if tokens is None else max(tokens, 0)
        self.cuts.append(Cut(item.id, decision, reason, size, area_of(item)))

    def shrink(self, item: Item, text: str, reason: str) -> Item:
        self.cut(item, "shrunk", reason, self.count(item.text) - self.count(text))
        return replace(item, text=text)

    def sift(self, items: Iterable[Item], objection: Callable[[Item], Objection]) -> list[Item]:
        """The items that nothing speaks against."""
        kept = []
        for item in items:
            if found := objection(item):
                self.cut(item, *found)
            else:
                kept.append(item)
        return kept
