"""A plan with its items, as a file or as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, asdict, fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from regreen.context.boundaries import redacted, screen, why_withheld
from regreen.context.items import Item
from regreen.context.loading import parse_json, parse_yaml, read_text, validated
from regreen.context.package import TrimLog
from regreen.context.plan import REPAIR_AREAS, Plan
from regreen.context.retrieval import DocumentFolder, map_item, retrieve
from regreen.errors import InputError
from regreen.redact import Redactor


def load_plan(path: Path | str) -> tuple[Plan, list[Item]]:
    """Here, and not in `build`, the clock is read and the `documents` folder is searched."""
    path = Path(path)
    parse = parse_json if path.suffix.lower() == ".json" else parse_yaml
    data = parse(read_text(path), str(path))
    if isinstance(data, dict) and list(data) == ["context_plan"]:
        data = data["context_plan"]
    if not isinstance(data, dict):
        raise InputError(f"{path} holds no plan: give objective, request, budget_tokens and items")
    folder = data.pop("documents", None)
    plan, items = parse_plan(data)
    if folder is not None:
        documents = DocumentFolder(path.parent / str(folder))
        items.append(map_item(documents, plan))
        for question in plan.questions:
            items += retrieve(documents, question, plan, items)
    if not plan.now and any(item.expires for item in items):
        plan = replace(plan, now=datetime.now(UTC).isoformat(timespec="seconds"))
    return plan, items


def parse_plan(data: Mapping[str, Any]) -> tuple[Plan, list[Item]]:
    given = dict(data)
    entries = given.pop("items", None) or []
    if not isinstance(entries, list):
        raise InputError("items must be a list: start each item with `- id:`")
    if given.get("areas") == "repair":
        given["areas"] = REPAIR_AREAS
    elif isinstance(given.get("areas"), list):  # as `dump_plan` writes them
        given["areas"] = _as_mapping(given["areas"])
    plan = validated(Plan, given)
    return plan, [validated(Item, entry, f"items[{n}]") for n, entry in enumerate(entries)]


def _as_mapping(pairs: list[Any]) -> dict[Any, Any]:
    try:
        return dict(pairs)
    except (TypeError, ValueError) as error:
        raise InputError("areas must be a mapping, such as {code: 40}, or `repair`") from error


def dump_plan(
    plan: Plan, items: Sequence[Item], redactor: Redactor | None = None
) -> dict[str, Any]:
    """Data that is safe to store, from which `build(*parse_plan(data))` gives the same text."""
    redactor = (redactor or Redactor(environ={})).including(plan.redact)
    safe = iter(screen(plan, items, redactor, TrimLog(len)))
    stored = [_stub(item, redactor) if why_withheld(plan, item) else next(safe) for item in items]
    # The order of areas is the order of sections, and a store may sort the keys of a mapping.
    areas = [list(pair) for pair in plan.areas.items()]
    return asdict(redacted(plan, redactor)) | {"areas": areas, "items": list(map(_brief, stored))}


def _stub(item: Item, redactor: Redactor) -> Item:
    return Item(redactor.redact(item.id), "", item.source, item.authority, {"tenant": "(withheld)"})


def _brief(item: Item) -> dict[str, Any]:
    data = asdict(item)
    return {
        field.name: data[field.name]
        for field in fields(Item)
        if data[field.name] != field.default
        and (field.default_factory is MISSING or data[field.name])
    }
