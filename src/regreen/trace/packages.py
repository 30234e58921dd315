"""The records of one built context. Apart from the rest, since the engine is slow to import."""

from collections.abc import Sequence
from dataclasses import asdict

from regreen import __version__
from regreen.context import Item, Package, Plan, dump_plan
from regreen.redact import Redactor
from regreen.trace.entries import ContextPackage, Event, Json, RenderedContext


def package_records(
    round: int, plan: Plan, items: Sequence[Item], package: Package, redactor: Redactor
) -> tuple[ContextPackage, RenderedContext, *tuple[Event, ...]]:
    """For `RunWriter.add`. `package` is the build of this plan, items and redactor."""
    inputs = dump_plan(plan, items, redactor)
    stored_items = tuple(inputs.pop("items"))
    sections = dict.fromkeys((section.title for section in package.sections), 0)
    for section in package.sections:
        sections[section.title] += section.tokens
    record = ContextPackage(
        version=__version__,
        round=round,
        plan=inputs,
        items=stored_items,
        tokens=package.tokens,
        budget=package.limit,
        sections=sections,
        admitted=package.admitted,
        admissions=_admissions(package),
        trim_log=tuple(map(asdict, package.trim_log)),
        warnings=package.warnings,
        figures=asdict(package.call),
    )
    events = (
        Event(event.event.removeprefix("context_"), event.id, event.reason, event.tokens, round)
        for event in package.events
    )
    return record, RenderedContext(round, package.text, package.hash), *events


def _admissions(package: Package) -> tuple[Json, ...]:
    section_of = {item: section.title for section in package.sections for item in section.items}
    return tuple(
        {"id": e.id, "section": section_of.get(e.id, ""), "tokens": e.tokens, "reason": e.reason}
        for e in package.admissions
    )
