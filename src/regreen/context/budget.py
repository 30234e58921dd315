"""Share the room among areas, and choose the form in which each item is shown."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from regreen.context.items import Item, area_of
from regreen.context.plan import Plan
from regreen.context.render import Place, rendered
from regreen.context.shrinking import can_clip, clipped
from regreen.context.tokens import Counter
from regreen.errors import InputError


class Tier(IntEnum):
    """The last is dropped first."""

    REQUIRED = 0
    ORDINARY = 1
    OLD_OBSERVATION = 2
    SEARCH_HIT = 3


@dataclass(frozen=True, slots=True)
class Form:
    text: str
    tokens: int


@dataclass(frozen=True, eq=False, slots=True)
class Block:
    """Something to show. The engine's own blocks, such as the request, have no item."""

    place: Place
    tier: Tier
    whole: Form
    least: Form
    item: Item | None = None


def fit(ranked: Sequence[Block], plan: Plan, limit: int, count: Counter) -> dict[Block, Form]:
    """Blocks come best first. What the result leaves out is dropped."""
    page = _Page(plan, count)
    required = [block for block in ranked if block.tier == Tier.REQUIRED]
    for block in required:
        page.put(block, block.least)
    if page.used > limit:
        raise _too_small(required, plan, page.used + plan.limit - limit)

    areas: dict[str, list[Block]] = defaultdict(list)
    for block in ranked:
        if block.item and block.tier <= Tier.ORDINARY:
            areas[area_of(block.item)].append(block)
    wanted = {area: page.cost_of_whole(blocks) for area, blocks in areas.items()}
    for area, allowance in _allowances(wanted, plan, limit - page.used).items():
        page.fill(areas[area], ceiling=page.used + allowance)

    # Whole items seldom fill a share exactly. The rest goes to whoever can use it.
    for area in sorted(areas, key=plan.share, reverse=True):
        page.fill(areas[area], limit)
    for tier in (Tier.OLD_OBSERVATION, Tier.SEARCH_HIT):
        page.fill([block for block in ranked if block.tier == tier], limit)
    return page.shown


def _allowances(wanted: Mapping[str, int], plan: Plan, room: int) -> dict[str, int]:
    """The modest areas are served first, and what they leave swells the others' shares."""
    shares = {area: plan.share(area) for area in wanted}
    unserved = sum(shares.values())
    allowances = {}
    for area in sorted(wanted, key=lambda area: wanted[area] / shares[area]):
        allowances[area] = min(wanted[area], int(room * shares[area] / max(unserved, shares[area])))
        room -= allowances[area]
        unserved -= shares[area]
    return allowances


class _Page:
    def __init__(self, plan: Plan, count: Counter) -> None:
        self._plan, self._count = plan, count
        self._unopened: dict[Place, int] = {}
        self.shown: dict[Block, Form] = {}
        self.used = 0

    def put(self, block: Block, form: Form) -> None:
        self.used += self._cost(block, form.tokens)
        self.shown[block] = form
        self._unopened[block.place] = 0

    def cost_of_whole(self, blocks: Sequence[Block]) -> int:
        shown = sum(self.shown[block].tokens for block in blocks if block in self.shown)
        headings = sum(self._heading(place) for place in {block.place for block in blocks})
        return sum(block.whole.tokens for block in blocks) - shown + headings

    def fill(self, blocks: Sequence[Block], ceiling: int) -> None:
        """Shrink before dropping: all get their least form before any gets its whole."""
        may_clip = True
        for block in blocks:
            if block in self.shown and self.shown[block] in (block.least, block.whole):
                continue
            if self.used + self._cost(block, block.least.tokens) <= ceiling:
                self.put(block, block.least)
            elif may_clip and block.item and can_clip(block.item):
                may_clip = False  # one fragment is of use; many are noise
                self._clip(block, block.item, ceiling, others=blocks)
        for block in blocks:
            if block in self.shown and self.used + self._cost(block, block.whole.tokens) <= ceiling:
                self.put(block, block.whole)

    def _clip(self, block: Block, item: Item, ceiling: int, others: Iterable[Block]) -> None:
        waiting = sum(b.least.tokens for b in others if b not in self.shown and b is not block)
        room = ceiling - self.used - self._cost(block, 0)
        room -= 0 if item.key else min(waiting, room // 2)

        def form(text: str) -> Form:
            shown = rendered(item, text, self._plan)
            return Form(shown, self._count(shown))

        text = clipped(item.short_text or item.text, lambda text: form(text).tokens <= room)
        if text and (block not in self.shown or form(text).tokens > self.shown[block].tokens):
            self.put(block, form(text))

    def _cost(self, block: Block, tokens: int) -> int:
        already = self.shown[block].tokens if block in self.shown else 0
        return tokens - already + self._heading(block.place)

    def _heading(self, place: Place) -> int:
        if place not in self._unopened:
            self._unopened[place] = self._count(f"{place.heading}\n")
        return self._unopened[place]


def _too_small(required: Sequence[Block], plan: Plan, needed: int) -> InputError:
    largest = max(required, key=lambda block: block.least.tokens)
    name = largest.item.id if largest.item else f"the {largest.place.title.lower()}"
    return InputError(
        f"what must stay takes {needed} tokens (the largest part is {name}), but budget_tokens "
        f"less reserve_for_response leaves {plan.limit}: raise budget_tokens to "
        f"{needed + plan.reserve_for_response}, or keep less"
    )
