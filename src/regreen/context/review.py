"""Warnings on a built package. Each starts with its kind and ends with what to do."""

from collections import Counter as Tally
from collections.abc import Iterator, Sequence

from regreen.context import fields
from regreen.context.admission import may_replace
from regreen.context.items import Item, is_trusted
from regreen.context.layout import Part
from regreen.context.plan import Plan
from regreen.context.records import Section
from regreen.context.words import terms

_FAR_FROM_AN_EDGE = 1000  # tokens
_LARGE_PAYLOAD = 20  # fields
_LONG_HISTORY = 6  # turns
_NOTABLE_GROWTH = 200  # tokens, and half as much again


def over_budget(wanted: int, plan: Plan, cuts: int) -> Iterator[str]:
    if cuts:
        yield (
            f"over_budget: the admitted items come to {wanted} tokens against {plan.limit}, so "
            f"{cuts} were shrunk or dropped; raise budget_tokens, or offer less"
        )


def buried_evidence(parts: Sequence[Part], sections: Sequence[Section]) -> Iterator[str]:
    total, start = sum(section.tokens for section in sections), 0
    far = max(_FAR_FROM_AN_EDGE, total // 4)
    for part, section in zip(parts, sections, strict=True):
        before = start
        for item, form in part.shown:
            after = total - before - form.tokens
            if (item.key or item.pinned) and not is_trusted(item) and min(before, after) > far:
                advice = "mark fewer items as key" if item.key else "set `key: true` on it"
                yield (
                    f"buried_evidence: {item.id} has {before} tokens before it and {after} after, "
                    f"where models attend least; {advice}"
                )
            before += form.tokens
        start += section.tokens


def raw_payloads(items: Sequence[Item], plan: Plan) -> Iterator[str]:
    asked = terms(" ".join([plan.objective, plan.request, *plan.questions]))
    for item in (item for item in items if item.source == "tool"):
        found = list(fields.leaves(fields.parse(item.text)))
        if item.keep_fields:
            yield from _missing_fields(item)
        elif len(found) >= _LARGE_PAYLOAD:
            # Every field sits under the outermost name, so that name tells nothing apart.
            skipped = 1 if len({path[:1] for path, _ in found}) == 1 else 0
            useful = [p for p, value in found if asked & terms(f"{' '.join(p[skipped:])} {value}")]
            if len(useful) <= len(found) / 3:
                names = list(dict.fromkeys(".".join(filter(None, path)) for path in useful))
                yield (
                    f"raw_tool_output: {item.id} has {len(found)} fields, and {len(useful)} bear "
                    f"on the request; set `keep_fields: [{', '.join(names[:6]) or 'a.path'}]` on it"
                )


def _missing_fields(item: Item) -> Iterator[str]:
    payload = fields.parse(item.text)
    for path in item.keep_fields:
        if payload is None or fields.without(payload, [path]) == payload:
            yield f"missing_field: {item.id} has no JSON field {path}; correct its keep_fields"


def repetitive_history(items: Sequence[Item]) -> Iterator[str]:
    turns = [item for item in items if item.source == "history"][-200:]
    said: set[str] = set()
    repeats = 0
    for about in (terms(turn.text) for turn in turns):
        repeats += bool(about) and len(about & said) >= 0.7 * len(about)
        said |= about
    if len(turns) >= _LONG_HISTORY and repeats >= len(turns) / 3:
        yield (
            f"repetitive_history: {repeats} of the last {len(turns)} turns mostly restate earlier "
            "ones; give a summary that cites them as its `evidence`, and exclude them"
        )


def refused_corrections(items: Sequence[Item]) -> Iterator[str]:
    by_id = {item.id: item for item in items}
    for item in items:
        if (old := by_id.get(item.supersedes or "")) and not may_replace(item, old):
            yield (
                f"cannot_supersede: {item.id} ({item.authority}) has less authority than {old.id} "
                f"({old.authority}), which stays; remove {old.id} if it is really out of date"
            )


def growth(sections: Sequence[Section], earlier: Sequence[Section]) -> Iterator[str]:
    before, now = _by_title(earlier), _by_title(sections)
    for title, tokens in now.items():
        if before[title] and tokens - before[title] >= max(_NOTABLE_GROWTH, before[title] / 2):
            yield (
                f"section_grew: {title} went from {before[title]} to {tokens} tokens since the "
                "last call; replace old items rather than add to them"
            )


def _by_title(sections: Sequence[Section]) -> Tally[str]:
    tally: Tally[str] = Tally()
    for section in sections:
        tally[section.title] += section.tokens
    return tally
