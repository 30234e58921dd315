"""Rank items as blocks, share the budget among areas, and lay out the blocks that fit."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import groupby

from regreen.context import render
from regreen.context.admission import describe, standing
from regreen.context.items import Item, area_of, is_observation, terms
from regreen.context.package import CacheUnit, Conflict, Section
from regreen.context.plan import Plan
from regreen.context.render import Place, can_clip, clipped, rendered
from regreen.errors import InputError
from regreen.text import CountTokens


class BudgetTooSmall(InputError):
    def __init__(self, message: str, enough: int) -> None:
        super().__init__(message)
        self.enough = enough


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


def fit(ranked: Sequence[Block], plan: Plan, limit: int, count: CountTokens) -> dict[Block, Form]:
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
    def __init__(self, plan: Plan, count: CountTokens) -> None:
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


def _too_small(required: Sequence[Block], plan: Plan, needed: int) -> BudgetTooSmall:
    largest = max(required, key=lambda block: block.least.tokens)
    name = largest.item.id if largest.item else f"the {largest.place.title.lower()}"
    enough = needed + plan.reserve_for_response
    return BudgetTooSmall(
        f"what must stay takes {needed} tokens (the largest part is {name}), but budget_tokens "
        f"less reserve_for_response leaves {plan.limit}: raise budget_tokens to {enough}, "
        "or keep less",
        enough,
    )


_MOST_OFFERED = 20


@dataclass(frozen=True)
class Part:
    """A section as it stands in the text."""

    place: render.Place
    text: str
    shown: list[tuple[Item, Form]]


def item_block(item: Item, plan: Plan, is_old: bool, count: CountTokens) -> Block:
    whole = least = _form(render.rendered(item, item.text, plan), count)
    if item.short_text and not item.pinned:
        short = _form(render.rendered(item, item.short_text, plan), count)
        least = short if short.tokens < whole.tokens else whole
    return Block(render.place_of(item, plan), _tier(item, is_old), whole, least, item)


def _tier(item: Item, is_old: bool) -> Tier:
    if item.pinned or item.kind == "map":
        return Tier.REQUIRED
    if item.kind == "search_hit" and item.answers is None and not item.key:
        return Tier.SEARCH_HIT
    return Tier.OLD_OBSERVATION if is_old and is_observation(item) else Tier.ORDINARY


def own_blocks(
    plan: Plan, conflicts: Sequence[Conflict], deferred: Sequence[str], count: CountTokens
) -> list[Block]:
    texts = {render.REQUEST: plan.request}
    if plan.objective:
        texts[render.TASK] = f"{plan.objective}\n"
    if conflicts:
        texts[render.CONFLICTS] = render.fenced(describe(conflicts), "claims")
    if deferred:
        more = [f"and {len(deferred) - _MOST_OFFERED} more"] * (len(deferred) > _MOST_OFFERED)
        texts[render.ON_REQUEST] = render.fenced(
            ", ".join([*deferred[:_MOST_OFFERED], *more]), "ids"
        )
    forms = {place: _form(text, count) for place, text in texts.items()}
    return [
        Block(place, Tier.SEARCH_HIT if place == render.ON_REQUEST else Tier.REQUIRED, form, form)
        for place, form in forms.items()
    ]


def _form(text: str, count: CountTokens) -> Form:
    return Form(text, count(text))


def ranked(blocks: Sequence[Block], plan: Plan, disputed: Collection[str]) -> list[Block]:
    """Best first. Excerpts keep the caller's order; of turns and output, the newest wins."""
    asked = terms(" ".join([plan.objective, plan.request, *plan.questions]))

    def rank(numbered: tuple[int, Block]) -> tuple[object, ...]:
        index, item = numbered[0], numbered[1].item
        if item is None:
            return (3,)
        first = (0 if item.key else 1 if item.id in disputed else 2, -item.priority)
        if item.source == "history" or is_observation(item):
            return (*first, False, 0, 0, 0, not item.evidence, -index)
        if item.kind != "note":
            return (*first, False, 1, 0, 0, 0, index)
        shared = len(asked & terms(item.text))
        return (*first, not shared, 2, *standing(item), -shared, index)

    return [block for _, block in sorted(enumerate(blocks), key=rank)]


def parts(blocks: Sequence[Block], shown: Mapping[Block, Form]) -> list[Part]:
    """Within a section, blocks keep the order in which they were given."""
    result = [Part(render.Place(render.INSTRUCTIONS.band, -1, ""), render.PREAMBLE, [])]
    chosen = sorted((block for block in blocks if block in shown), key=lambda block: block.place)
    for place, grouped in groupby(chosen, key=lambda block: block.place):
        group = list(grouped)
        text = place.heading + "".join(shown[block].text for block in group)
        ending = "" if place == render.REQUEST else "\n"
        result.append(Part(place, text + ending, [(b.item, shown[b]) for b in group if b.item]))
    return result


def sections(laid_out: Sequence[Part], count: CountTokens) -> tuple[Section, ...]:
    return tuple(
        Section(
            part.place.title or "Preamble", count(part.text), tuple(i.id for i, _ in part.shown)
        )
        for part in laid_out
    )


def cache_units(
    laid_out: Sequence[Part], plan: Plan, earlier: Sequence[CacheUnit], count: CountTokens
) -> tuple[CacheUnit, ...]:
    units, prefix = [], ""
    for band, name in render.CACHE_UNITS.items():
        own = [part for part in laid_out if part.place.band == band]
        if text := "".join(part.text for part in own):
            prefix += text
            items = [item for part in own for item, _ in part.shown]
            checked = sorted({held for item in items for held in render.freshness(item, plan)})
            unit_hash = digest(prefix)
            reused = any(unit.hash == unit_hash for unit in earlier)
            ids = tuple(item.id for item in items)
            units.append(
                CacheUnit(name, unit_hash, len(prefix), count(text), ids, (*checked,), reused)
            )
    return tuple(units)


def digest(text: str) -> str:
    return "sha256:" + hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
