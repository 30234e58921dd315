"""Turns what is known into context items. Source is read afresh each time, from the pinned tree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from regreen.context import Item, Observation, count_tokens
from regreen.ecosystems.roles import is_test_path
from regreen.evidence import Evidence
from regreen.locate.changes import related_hunks, summarize_changes
from regreen.locate.documents import conventions, find_specs
from regreen.locate.excerpts import Excerpt, excerpts
from regreen.locate.located import Located, Unit
from regreen.locate.repo_map import repository_map
from regreen.repair.locate import Suspects, paths_of
from regreen.repo.trees import Tree

_CODE = "code:"
# The tokens with which each kind of material opens. Look-ups may add up to the ceiling.
_OPENING = {"failure": 600, "map": 250, "code": 1200, "hunks": 350, "specs": 200, "guides": 200}
_FOR_THE_ASKING = "further from the failure than what is shown; a look-up can fetch it"
_LONGEST_DIFF = 60  # lines of a refused patch that come back


@dataclass(frozen=True)
class Attempt:
    patch: str  # empty if the answer held none
    refusal: str
    ran: bool = False  # the refusal quotes what the command printed with the patch


def failure_item(evidence: Evidence, log: str | None, *, short: bool = False) -> Item:
    first = evidence.failures[0] if evidence.failures else None
    seen = Observation(first.command, first.exit_code) if first and first.command else None
    where = f"raw log {log:.12} lines {first.lines[0]}-{first.lines[1]}" if log and first else ""
    text = evidence.observation if short else evidence.brief
    if first and not short and count_tokens(text) > _OPENING["failure"]:
        text = min(text, f"{evidence.observation}\n\n{first.excerpt}", key=len)
    item = Item("failure", text, "tool", "runtime", area="failure", key=True, origin=where)
    return replace(item, observation=seen, kind="excerpt", short_text=evidence.observation)


def plain_failure_item(evidence: Evidence) -> Item:
    text = evidence.observation
    if evidence.failures and (first := evidence.failures[0]).tests:
        values = first.expected and f"expected {first.expected}, got {first.actual}"
        text = " ".join(f"{first.tests[0]}: {values or first.message}".split())
    return Item("failure", text, "tool", "runtime", area="failure")


def source_items(tree: Tree, evidence: Evidence, suspects: Suspects) -> list[Item]:
    located = suspects.located
    overview = repository_map(tree, located, _OPENING["map"], count_tokens)
    guides = conventions(tree, paths_of(located.candidates[:3]), None).documents
    specs = [_document("spec", each, "code") for each in find_specs(tree, evidence)]
    rules = [replace(_document("guide", each, "conventions"), stable=True) for each in guides]
    return [
        _repository("map", overview, "code", kind="map", short_text=overview.partition("\n")[0]),
        *code_items(tree, located, is_culprit_known=suspects.is_pinned_down),
        *_best_of(specs, _OPENING["specs"]),
        *_best_of(rules, _OPENING["guides"]),
        *_change_items(tree, suspects),
        *(
            _repository(f"file:{each.path}", each.path, "code", left_out=each.reason)
            for each in located.excluded[:20]
        ),
    ]


def code_items(tree: Tree, located: Located, *, is_culprit_known: bool = False) -> list[Item]:
    """The likeliest source and one failing test always, and the rest as far as there is room."""
    found = excerpts(tree, located)
    firsts = {is_test_path(each.path): each for each in reversed(found)}
    needed = [replace(code_item(each), priority=1) for each in found if each in firsts.values()]
    others = [code_item(each) for each in found if each not in firsts.values()]
    room = _OPENING["code"] // (2 if is_culprit_known else 1)
    return [*needed, *_best_of(others, room - sum(count_tokens(each.text) for each in needed))]


def _best_of(items: Sequence[Item], room: int) -> Iterator[Item]:
    """A budget is a ceiling and no target: past the best of each kind, the model can ask."""
    for item in items:
        text = next(
            (t for t in (item.text, item.short_text) if t and count_tokens(t) <= room), None
        )
        room -= count_tokens(text or "")
        yield replace(item, text=text) if text else replace(item, left_out=_FOR_THE_ASKING)


def code_item(excerpt: Excerpt) -> Item:
    return _document(_CODE.rstrip(":"), excerpt, "code")


def plain_code_items(tree: Tree, located: Located, suspect: Unit | None) -> list[Item]:
    """The test and one function, without the line numbers that a small model would copy."""
    if suspect is None:
        return code_items(tree, located)
    tests = [unit for unit in located.units if is_test_path(unit.path)]
    items = []
    for unit in (*tests[:1], suspect):
        lines = (tree.read(unit.path) or b"").decode(errors="replace").split("\n")
        first, last = unit.lines
        text, name = "\n".join(lines[first - 1 : last]), f"{_CODE}{unit.path}:{first}-{last}"
        items.append(_repository(name, text, "code", key=unit is suspect))
    return items


def files_shown(admitted: Sequence[str]) -> frozenset[str]:
    ids = (each.removeprefix(_CODE) for each in admitted if each.startswith(_CODE))
    return frozenset(each.rpartition(":")[0] for each in ids)


def attempt_items(attempts: Sequence[Attempt]) -> Iterator[Item]:
    """The latest attempt stands whole, beside the failure; each earlier one takes two lines."""
    if earlier := [_in_two_lines(attempt) for attempt in attempts[:-1]]:
        text, shorter = "\n".join(earlier), "\n".join(earlier[-2:])
        yield Item("earlier attempts", text, "tool", "runtime", area="history", short_text=shorter)
    for attempt in attempts[-1:]:
        diff = "\n".join(_hunks(attempt.patch)[:_LONGEST_DIFF])
        whole = f"{diff}\n\nRefused: {attempt.refusal}" if diff else attempt.refusal
        yield Item("latest attempt", whole, "tool", "runtime", area="failure", key=True)


def note_items(notes: Sequence[str]) -> Iterator[Item]:
    for number, note in enumerate(notes, start=1):
        earlier = f"note:{number - 1}" if number > 1 else None
        yield Item(f"note:{number}", note, "request", "user", area="goal", supersedes=earlier)


def _change_items(tree: Tree, suspects: Suspects) -> Iterator[Item]:
    if suspects.baseline is None:
        return
    green = tree.repository.tree(suspects.baseline.commit)
    summary = summarize_changes(green, tree).text
    yield _repository("changes", summary, "diff", origin=suspects.baseline.why, priority=1)
    if suspects.culprit and suspects.culprit.hunks:
        found = _repository("culprit", suspects.culprit.text, "diff", origin="found by running")
        yield replace(found, authority="runtime", priority=2)
    if suspects.is_pinned_down:
        return
    hunks = related_hunks(green, tree, suspects.located)
    items = [_repository(f"hunk:{each.path}:{each.lines[0]}", each.text, "diff") for each in hunks]
    yield from _best_of(items, _OPENING["hunks"])


def _repository(name: str, text: str, area: str, **more: Any) -> Item:
    return Item(name, text, "knowledge", "repository", area=area, **{"kind": "excerpt", **more})


def _document(label: str, excerpt: Excerpt, area: str) -> Item:
    name = f"{label}:{excerpt.path}:{excerpt.lines[0]}-{excerpt.lines[1]}"
    origin = f"{excerpt.reason.partition(';')[0]}, blob {excerpt.blob[:7]}"
    shorter = excerpt.short_text if excerpt.short_text != excerpt.text else None
    return _repository(name, excerpt.text, area, origin=origin, short_text=shorter)


def _hunks(patch: str) -> list[str]:
    return [line for line in patch.splitlines() if not line.startswith(("diff ", "index ", "--- "))]


def _in_two_lines(attempt: Attempt) -> str:
    added = [line[1:].strip() for line in _hunks(attempt.patch) if line.startswith("+")]
    tried = " | ".join(line.removeprefix("++ b/") for line in added)
    why = " ".join(attempt.refusal.split()).rpartition("with the patch: ")[2]
    return f"Tried: {tried or 'no patch':.140}\nRefused: {why:.140}"
