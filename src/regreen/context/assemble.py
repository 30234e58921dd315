"""From a plan and items to a package. The same input always gives the same bytes."""

from collections.abc import Iterable, Mapping, Sequence

from regreen.context import layout, render, review
from regreen.context.admission import admit
from regreen.context.boundaries import redacted, screen
from regreen.context.budget import Block, Form, fit
from regreen.context.conflicts import describe, settle
from regreen.context.duplicates import distinct
from regreen.context.figures import call_figures
from regreen.context.items import Item, area_of
from regreen.context.plan import Plan, check_items
from regreen.context.records import Conflict, Event, Package, Stop
from regreen.context.shrinking import condensed, past_window
from regreen.context.tokens import Counter, count_tokens, scaled
from regreen.context.trimlog import TrimLog
from regreen.redact import Redactor


def build(
    plan: Plan,
    items: Iterable[Item],
    *,
    previous: Package | None = None,
    redactor: Redactor | None = None,
    count: Counter = count_tokens,
) -> Package:
    """`previous` is the last call's package: it informs the figures and warnings, never the text.

    The default redactor does not read the environment, so a rebuild elsewhere gives the same.
    """
    offered = list(items)
    check_items(plan, offered)
    redactor = (redactor or Redactor(environ={})).including(plan.redact)
    count = scaled(count, plan.token_scale)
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
        *review.over_budget(sum(block.whole.tokens for block in blocks), plan, squeezed),
        *review.buried_evidence(parts, sections),
        *review.raw_payloads([item for item in passed if item.id in ids], plan),
        *review.repetitive_history(current),
        *review.refused_corrections(current),
        *review.growth(sections, previous.sections if previous else ()),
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


def _laid_out(
    blocks: Sequence[Block], ranked: Sequence[Block], plan: Plan, count: Counter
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
