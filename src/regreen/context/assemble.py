"""From a plan and items to a package and its warnings. The same input gives the same bytes."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from regreen.context import fields, layout, render
from regreen.context.admission import admit, describe, distinct, may_replace, settle
from regreen.context.boundaries import redacted, screen
from regreen.context.figures import call_figures
from regreen.context.items import Item, area_of, is_trusted, terms
from regreen.context.layout import Block, Form, Part, fit
from regreen.context.package import Conflict, Event, Package, Section, Stop, TrimLog
from regreen.context.plan import Plan, check_items
from regreen.context.render import condensed, past_window
from regreen.redact import Redactor
from regreen.text import CountTokens, count_tokens


def build(
    plan: Plan,
    items: Iterable[Item],
    *,
    previous: Package | None = None,
    redactor: Redactor | None = None,
    count: CountTokens = count_tokens,
) -> Package:
    """`previous` is the last call's package: it informs the figures and warnings, never the text.

    The default redactor does not read the environment, so a rebuild elsewhere gives the same.
    """
    offered = list(items)
    check_items(plan, offered)
    redactor = (redactor or Redactor(environ={})).including(plan.redact)
    count = _scaled(count, plan.token_scale)
    log = TrimLog(count)

    safe = screen(plan, offered, redactor, log)
    plan = redacted(plan, redactor)
    current = admit(plan, safe, log)
    losers, conflicts = settle(current, plan.scope)
    upheld = log.sift(current, lambda item: losers.get(item.id))
    disputed = {id for conflict in conflicts for id in conflict.claims}
    passed = distinct(upheld, log, plan.paraphrase)

    old = past_window(plan, passed)
    deferred = [cut.id for cut in log.cuts if cut.decision == "deferred"]
    blocks = layout.own_blocks(plan, conflicts, deferred, count)
    for item in passed:
        is_old = item.id in old
        blocks.append(layout.item_block(condensed(item, is_old, log), plan, is_old, count))
    shown, parts = _laid_out(blocks, layout.ranked(blocks, plan, disputed), plan, count)
    squeezed = _log_budget_cuts(blocks, shown, log)

    text = "".join(part.text for part in parts)
    tokens = count(text)
    sections = layout.sections(parts, count)
    units = layout.cache_units(parts, plan, previous.units if previous else (), count)
    admitted = [pair for part in parts for pair in part.shown]
    ids = dict.fromkeys(item.id for item, _ in admitted)
    warnings = (
        *over_budget(sum(block.whole.tokens for block in blocks), plan, squeezed),
        *buried_evidence(parts, sections),
        *raw_payloads([item for item in passed if item.id in ids], plan),
        *repetitive_history(current),
        *refused_corrections(current),
        *growth(sections, previous.sections if previous else ()),
    )
    return Package(
        text=text,
        tokens=tokens,
        limit=plan.limit,
        hash=layout.digest(text),
        admitted=tuple(ids),
        trim_log=tuple(log.cuts),
        warnings=warnings,
        conflicts=tuple(conflicts),
        stop=_stop(plan, conflicts, tokens),
        sections=sections,
        units=units,
        admissions=tuple(_admission(item, form, plan) for item, form in admitted),
        call=call_figures(
            plan, len(offered), len(passed), admitted, log.cuts, units, len(conflicts), tokens
        ),
    )


def _scaled(count: CountTokens, scale: float) -> CountTokens:
    return count if scale == 1 else lambda text: math.ceil(count(text) * scale)


def _laid_out(
    blocks: Sequence[Block], ranked: Sequence[Block], plan: Plan, count: CountTokens
) -> tuple[dict[Block, Form], list[layout.Part]]:
    """A tokenizer may count the whole above the sum of its parts, so the whole is checked."""
    limit = plan.limit - count(render.PREAMBLE)
    while True:
        shown = fit(ranked, plan, limit, count)
        parts = layout.parts(blocks, shown)
        excess = count("".join(part.text for part in parts)) - plan.limit
        if excess <= 0:
            return shown, parts
        limit -= excess


def _log_budget_cuts(blocks: Sequence[Block], shown: Mapping[Block, Form], log: TrimLog) -> int:
    before = len(log.cuts)
    for block in blocks:
        form = shown.get(block)
        if block.item and form is not block.whole:
            reason = f"the budget for {area_of(block.item)} is used up"
            lost = block.whole.tokens - (form.tokens if form else 0)
            log.cut(block.item, "shrunk" if form else "dropped", reason, lost)
    return len(log.cuts) - before


def _admission(item: Item, form: Form, plan: Plan) -> Event:
    reason = "current, in scope and new"
    if item.pinned:
        reason = "must stay"
    elif item.answers:
        reason = f"answers: {item.answers}"
    return Event(
        "context_admit",
        item.id,
        reason,
        form.tokens,
        source=item.source,
        authority=item.authority,
        scope=item.scope,
        freshness=", ".join(render.freshness(item, plan)) or None,
        evidence=item.evidence,
    )


def _stop(plan: Plan, conflicts: Sequence[Conflict], tokens: int) -> Stop | None:
    if conflicts and "evidence_conflicts" in plan.stop_when:
        claims = describe(conflicts).replace("\n", ". ")
        return Stop("evidence_conflict", f"Equal sources disagree on {claims}. Which is right?")
    if (left := plan.limit - tokens) < plan.least_remaining:
        return Stop(
            "budget",
            f"Only {left} tokens of the budget remain, below {plan.least_remaining}: "
            "raise budget_tokens, or narrow the task.",
        )
    return None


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


def _by_title(sections: Sequence[Section]) -> Counter[str]:
    tally: Counter[str] = Counter()
    for section in sections:
        tally[section.title] += section.tokens
    return tally
