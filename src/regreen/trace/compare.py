"""Two contexts side by side: by section, by item and by line."""

import difflib
from dataclasses import dataclass

from regreen.errors import InputError
from regreen.trace.records import ContextPackage, RenderedContext, StoredRun
from regreen.trace.story import admitted


@dataclass(frozen=True)
class Context:
    package: ContextPackage
    sent: RenderedContext


@dataclass(frozen=True)
class SectionChange:
    name: str
    tokens: tuple[int, int]
    added: tuple[str, ...]
    removed: tuple[str, ...]
    changed: tuple[str, ...]


@dataclass(frozen=True)
class Comparison:
    identical: bool
    sections: tuple[SectionChange, ...]
    diff: str


def contexts(run: StoredRun) -> list[Context]:
    """Each package with the text that was sent for it. A killed run's last may have none."""
    found, package = [], None
    for entry in run.entries:
        if isinstance(entry.record, ContextPackage):
            package = entry.record
        elif isinstance(entry.record, RenderedContext) and package:
            found.append(Context(package, entry.record))
            package = None
    return found


def context_of(run: StoredRun, round: int | None) -> Context:
    """The last context of that round, or of the run."""
    found = [c for c in contexts(run) if round in (None, c.package.round)]
    if not found:
        which = "no context" if round is None else f"no context in round {round}"
        raise InputError(f"run {run.summary.id} built {which}: see 'regreen runs show'")
    return found[-1]


def compare(before: Context, after: Context, labels: tuple[str, str]) -> Comparison:
    names = dict.fromkeys([*before.package.sections, *after.package.sections])
    sections = tuple(_section(name, before.package, after.package) for name in names)
    old, new = before.sent.text, after.sent.text
    lines = difflib.unified_diff(old.split("\n"), new.split("\n"), *labels, lineterm="")
    return Comparison(old == new, sections, "\n".join(lines))


def _section(name: str, before: ContextPackage, after: ContextPackage) -> SectionChange:
    old, new = _texts(before, name), _texts(after, name)
    return SectionChange(
        name,
        (before.sections.get(name, 0), after.sections.get(name, 0)),
        added=tuple(item for item in new if item not in old),
        removed=tuple(item for item in old if item not in new),
        changed=tuple(item for item in new if old.get(item, new[item]) != new[item]),
    )


def _texts(package: ContextPackage, section: str) -> dict[str, object]:
    """Each item's size counts too: the same text may have been shortened differently."""
    texts = {item["id"]: item.get("text") for item in package.items}
    return {a.id: (texts.get(a.id), a.tokens) for a in admitted(package) if a.section == section}
