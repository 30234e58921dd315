"""What must never get in: other tenants, classified data, secrets, and tools posing as policy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from regreen.context import fields
from regreen.context.items import RANK, SENSITIVITY, Item
from regreen.context.package import TrimLog
from regreen.context.plan import Plan
from regreen.redact import Redactor, records

T = TypeVar("T")


def screen(plan: Plan, items: Sequence[Item], redactor: Redactor, log: TrimLog) -> list[Item]:
    """Runs before anything compares or ranks. The log gets the decision, never the value."""
    safe = []
    for item in items:
        if reason := why_withheld(plan, item):
            unnamed = replace(item, id=redactor.redact(item.id), area=None)
            log.cut(unnamed, "withheld", f"{reason} (policy {plan.policy_version})", tokens=0)
            continue
        cleared = _without_classified_fields(plan, item)
        safe.append(masked := _without_secrets(cleared, redactor))
        if cleared is not item:
            names = redactor.redact(", ".join(_classified_fields(plan, item)))
            reason = f"fields above {plan.clearance}: {names} (policy {plan.policy_version})"
            log.cut(masked, "redacted", reason, log.count(item.text) - log.count(cleared.text))
        if masked is not cleared:
            log.cut(masked, "redacted", f"secrets masked (policy {plan.policy_version})", tokens=0)
    return safe


def why_withheld(plan: Plan, item: Item) -> str | None:
    if not is_own_tenant(item.scope, plan.scope):
        return "it belongs to another tenant"
    if SENSITIVITY[item.classification] > SENSITIVITY[plan.clearance]:
        return f"it is classified {item.classification}, above {plan.clearance}"
    if item.source == "tool" and (item.layer == "policy" or RANK[item.authority] < RANK["runtime"]):
        return "tool output cannot write policy or speak for the user"
    if classified := _classified_fields(plan, item):
        # A misspelt path must not let the field through.
        payload = fields.parse(item.text)
        if payload is None:
            return "it has classified fields, but is not JSON"
        if any(fields.without(payload, [path]) == payload for path in classified):
            return "one of its classified_fields is not in it: correct the path"
    return None


def is_own_tenant(scope: Mapping[str, str], task: Mapping[str, str]) -> bool:
    return "tenant" not in scope or scope["tenant"] == task.get("tenant")


def _classified_fields(plan: Plan, item: Item) -> list[str]:
    allowed = SENSITIVITY[plan.clearance]
    return sorted(p for p, level in item.classified_fields.items() if SENSITIVITY[level] > allowed)


def _without_classified_fields(plan: Plan, item: Item) -> Item:
    if not item.classified_fields or not (classified := _classified_fields(plan, item)):
        return item
    text = fields.dump(fields.without(fields.parse(item.text), classified))
    # The short form was written from the whole payload.
    return replace(item, text=text, short_text=None, classified_fields={})


def _without_secrets(item: Item, redactor: Redactor) -> Item:
    """Most items hold none, so one scan of all that can be shown settles them."""
    shown = [item.text, item.short_text, item.id, item.origin, item.area, item.answers, item.reads]
    shown += [
        item.subject,
        item.claim,
        item.left_out,
        *item.scope.values(),
        *item.valid_for.values(),
    ]
    if item.observation:
        shown += [item.observation.command, item.observation.environment]
    joined = "\n".join(filter(None, shown))
    return item if redactor.redact(joined) == joined else redacted(item, redactor)


def redacted(value: T, redactor: Redactor) -> T:
    """A record with every free string in it masked."""
    return records.redacted(value, redactor, but=_NOT_FREE)


_NOT_FREE = frozenset(
    "source authority layer kind classification classified_fields clearance "  # noqa: SIM905
    "expires now redact stop_when".split()
)
