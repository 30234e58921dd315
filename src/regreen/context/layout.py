"""Turn admitted items into ranked blocks, and the blocks that fit into text."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from regreen.context import render
from regreen.context.budget import Block, Form, Tier
from regreen.context.conflicts import describe, standing
from regreen.context.items import Item, is_observation
from regreen.context.plan import Plan
from regreen.context.records import CacheUnit, Conflict, Section
from regreen.context.tokens import Counter
from regreen.context.words import terms

_MOST_OFFERED = 20


@dataclass(frozen=True)
class Part:
    """A section as it stands in the text."""

    place: render.Place
    text: str
    shown: list[tuple[Item, Form]]


def item_block(item: Item, plan: Plan, is_old: bool, count: Counter) -> Block:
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
    plan: Plan, conflicts: Sequence[Conflict], deferred: Sequence[str], count: Counter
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


def _form(text: str, count: Counter) -> Form:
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


def sections(laid_out: Sequence[Part], count: Counter) -> tuple[Section, ...]:
    return tuple(
        Section(
            part.place.title or "Preamble", count(part.text), tuple(i.id for i, _ in part.shown)
        )
        for part in laid_out
    )


def cache_units(
    laid_out: Sequence[Part], plan: Plan, earlier: Sequence[CacheUnit], count: Counter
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
