"""Map, query, fetch: material comes in only as the answer to a question."""

import difflib
import math
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from regreen.context.admission import admit, misfit, settle
from regreen.context.boundaries import why_withheld
from regreen.context.items import Item, terms
from regreen.context.layout import digest
from regreen.context.loading import parse_yaml, read_text, validated
from regreen.context.package import TrimLog
from regreen.context.plan import Plan
from regreen.errors import InputError

_USABLE, _CONFIDENT = 0.3, 0.6


@dataclass(frozen=True)
class Hit:
    id: str
    confidence: float


class Retriever(Protocol):
    """`map` and `query` must keep to what the plan's scope and clearance allow, before ranking."""

    def map(self, plan: Plan) -> str:
        """Where evidence lives, without the evidence."""

    def query(self, question: str, plan: Plan) -> Sequence[Hit]:
        """Best first."""

    def fetch(self, id: str) -> Item: ...

    def forget(self, id: str) -> None:
        """Never return this item again."""


def map_item(retriever: Retriever, plan: Plan) -> Item:
    text = retriever.map(plan)
    lines = text.splitlines()
    short = "\n".join([*lines[:5], f"and {len(lines) - 5} more"]) if len(lines) > 5 else None
    return Item("documents:map", text, "knowledge", "runtime", kind="map", short_text=short)


def retrieve(
    retriever: Retriever, question: str, plan: Plan, held: Sequence[Item] = (), limit: int = 4
) -> list[Item]:
    """New items for a question: one at most when confidence is low, and none past a conflict."""
    hits = [hit for hit in retriever.query(question, plan) if hit.confidence >= _USABLE]
    confident = [hit for hit in hits if hit.confidence >= _CONFIDENT]
    known = {item.id: item for item in held}
    plan = replace(plan, questions=(*plan.questions, question))
    found: list[Item] = []
    for hit in confident[:limit] or hits[:1]:
        item = replace(retriever.fetch(hit.id), answers=question)
        if item.id not in known or known[item.id].valid_for != item.valid_for:
            found.append(item)
            known[item.id] = item
        if item.subject and _is_disputed(item.subject, list(known.values()), plan):
            break  # more passages do not settle a dispute between authorities
    return found


def _is_disputed(subject: str, items: list[Item], plan: Plan) -> bool:
    current = admit(plan, [item for item in items if not why_withheld(plan, item)], TrimLog(len))
    return any(conflict.subject == subject for conflict in settle(current, plan.scope)[1])


_SUFFIXES = (".md", ".markdown", ".txt")
_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_FRONT_FIELDS = (
    *("authority", "scope", "classification", "valid_for", "expires"),
    *("subject", "claim", "confidence"),
)
_GUARDS = {
    "scope": "`scope`",
    "tenant": "`scope: {tenant: ...}`",
    "classification": "`classification`",
}
_PRECONDITIONS = re.compile(r"(?i)#+ (?:pre-?(?:conditions?|requisites?)|before you|requirements)")


class DocumentFolder:
    """Front matter sets item fields, such as `scope` or `authority`, on every unit of its file."""

    def __init__(self, folder: Path | str) -> None:
        root = Path(folder)
        if not root.is_dir():
            raise InputError(f"documents: {root} is not a folder; check the path")
        self._units = {
            unit.id: unit
            for path in sorted(root.rglob("*"))
            if path.suffix.lower() in _SUFFIXES and path.is_file() and not path.is_symlink()
            for unit in _units(path.relative_to(root).as_posix(), read_text(path))
        }

    def map(self, plan: Plan) -> str:
        anchors = defaultdict(list)
        for unit in self._visible(plan):
            anchors[unit.origin].append(unit.id.removeprefix(unit.origin))
        return "\n".join(f"{name} {' '.join(own)}".strip() for name, own in anchors.items())

    def query(self, question: str, plan: Plan) -> list[Hit]:
        """Confidence is the share of the question that a unit covers, rare words counting more."""
        units, asked = self._visible(plan), sorted(terms(question))
        if not units or not asked:
            return []
        # An index of the visible units alone: what is hidden cannot even sway the ranking.
        with closing(sqlite3.connect(":memory:")) as index:
            index.execute("CREATE VIRTUAL TABLE units USING fts5(id UNINDEXED, terms)")
            rows = ((unit.id, " ".join(sorted(terms(unit.text)))) for unit in units)
            index.executemany("INSERT INTO units VALUES (?, ?)", rows)
            search = "SELECT id FROM units WHERE units MATCH ? ORDER BY rank, id"
            holders = [{id for (id,) in index.execute(search, [f'"{term}"'])} for term in asked]
            ranked = index.execute(search, [" OR ".join(f'"{t}"' for t in asked)]).fetchall()
        weighted = [(ids, math.log(1 + len(units) / max(len(ids), 1))) for ids in holders]
        whole = sum(weight for _, weight in weighted)
        hits = [Hit(id, sum(w for ids, w in weighted if id in ids) / whole) for (id,) in ranked]
        return sorted(hits, key=lambda hit: -hit.confidence)

    def fetch(self, id: str) -> Item:
        if id not in self._units:
            raise InputError(f"no document has the id {id!r}: take one from the map")
        return self._units[id]

    def forget(self, id: str) -> None:
        """Units that quote this one, as a step quotes its preconditions, go with it."""
        if gone := self._units.pop(id, None):
            own = gone.text.rpartition("\n#")[2]
            kept = (u for u in self._units.values() if u.origin != gone.origin or own not in u.text)
            self._units = {unit.id: unit for unit in kept}

    def _visible(self, plan: Plan) -> list[Item]:
        return [
            unit
            for unit in self._units.values()
            if not why_withheld(plan, unit) and not misfit(unit.scope, plan.scope)
        ]


@dataclass
class _Section:
    heading: str
    level: int
    lines: list[str]
    preconditions: str = ""  # for the subsections that follow them

    @property
    def body(self) -> str:
        return "\n".join(self.lines).strip()


def _units(name: str, content: str) -> Iterator[Item]:
    front = _FRONT_MATTER.match(content)
    given = parse_yaml(front[1], name) if front else None
    chosen = _own_fields(given, name) if isinstance(given, dict) else {}
    base = {"id": name, "text": "", "source": "knowledge", "authority": "document"}
    template = validated(Item, base | {"kind": "excerpt", "origin": name} | chosen, name)
    if template.subject and not template.claim:
        raise InputError(f"{name} has a subject but no claim: add `claim:` to its front matter")
    used: dict[str, int] = defaultdict(int)
    for heading, text in _whole_sections(content[front.end() if front else 0 :]):
        anchor = re.sub(r"\W+", "-", heading.lower()).strip("-")
        used[anchor] += 1
        id = f"{name}#{anchor}".rstrip("#") + (f"~{used[anchor]}" if used[anchor] > 1 else "")
        version = {f"file:{name}": digest(content)[7:19]}
        yield replace(template, id=id, text=text, valid_for=version | template.valid_for)


def _own_fields(front: dict[Any, Any], name: str) -> dict[str, Any]:
    """Other tools' fields pass. A slip in one that keeps a document private must not."""
    for key in map(str, front):
        meant = difflib.get_close_matches(key.lower(), _GUARDS, n=1, cutoff=0.85)
        if meant and key not in _FRONT_FIELDS:
            raise InputError(f"{name} has `{key}` in its front matter: write {_GUARDS[meant[0]]}")
    return {key: front[key] for key in _FRONT_FIELDS if key in front}


def _whole_sections(content: str) -> Iterator[tuple[str, str]]:
    """Each section under the headings above it, and with the preconditions that govern it."""
    above = [_Section("", -1, [])]
    for section in _sections(content):
        while above[-1].level >= section.level:
            above.pop()
        if section.body:
            lead = [part for parent in above for part in (parent.heading, parent.preconditions)]
            yield section.heading, "\n".join(filter(None, [*lead, section.heading, section.body]))
        if _PRECONDITIONS.match(section.heading):
            above[-1].preconditions = f"{section.heading}\n{section.body}"
        elif re.match(r"(?i)\W*(?:pre-?(?:conditions?|requisites?)|before|only)\b", section.body):
            section.preconditions = section.body
        above.append(section)


def _sections(content: str) -> list[_Section]:
    sections, in_code = [_Section("", 0, [])], False
    for line in content.split("\n"):
        in_code ^= line.lstrip().startswith(("```", "~~~"))
        if not in_code and (marks := re.match(r"(#{1,6}) ", line)):
            sections.append(_Section(line, len(marks[1]), []))
        else:
            sections[-1].lines.append(line)
    return sections
