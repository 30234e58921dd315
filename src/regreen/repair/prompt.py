"""Turns what is known into context items. Source is read afresh each time, from the pinned tree."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import Any

from regreen.context import Item, Observation, count_tokens
from regreen.ecosystems.roles import is_test_path
from regreen.evidence import Command, Evidence, Failure
from regreen.locate.call_graph import unit_at
from regreen.locate.changes import related_hunks, summarize_changes
from regreen.locate.documents import conventions, find_specs
from regreen.locate.drift import describe_upgrades
from regreen.locate.excerpts import Excerpt, excerpt, excerpts
from regreen.locate.located import Located, Unit
from regreen.locate.repo_map import repository_map
from regreen.proof.specs import Dispute
from regreen.repair.locate import Suspects, paths_of
from regreen.repair.run import Run
from regreen.repo.trees import Tree
from regreen.source.graph import resolve_path
from regreen.source.index import index_of
from regreen.source.intent import commits_since

_CODE = "code:"
_LONG_FAILURE, _MAP_TOKENS = 500, 150  # tokens
_MOST_FAILURES, _MOST_PLACES, _HEAD_LINES, _LONGEST_MESSAGE = 12, 4, 40, 400
_LONGEST_UNIT = 40  # lines; of a longer one, those around the failing lines are shown
_BY_A_PLAIN_WORD = re.compile(r"contains '[a-z]+'")
_ABOUT_A_NAME = re.compile(r"(?i)import|undefined|not defined|cannot find|unresolved")
_LONGEST_DIFF = 60  # lines of a refused patch that come back


@dataclass(frozen=True)
class Refusal:
    round: int
    patch: str  # empty if the answer held none
    why: str


def version_of(tree: Tree) -> dict[str, str]:
    """What was read from a tree expires when the work moves on to another."""
    return {"tree": tree.id[:7]}


def policy(name: str, text: str, area: str = "goal") -> Item:
    return Item(name, text, "instructions", "policy", area=area)


def environment_item(run: Run, command: Command) -> Item:
    runtime = run.seen.runtime if run.seen else {}
    facts = [f"Source: {run.source}", f"Directory: {command.directory}"]
    text = ". ".join([*facts, *(f"CI's {name}: {value}" for name, value in runtime.items())])
    if upgrades := run.seen and describe_upgrades(run.seen):
        text += f". {upgrades}"
    return Item("environment", text, "state", "runtime", area="goal", layer="task", priority=1)


def dispute_items(dispute: Dispute) -> list[Item]:
    """Two claims of equal authority, which the engine will not choose between."""
    return [
        _repository(source, claim, "failure", subject=dispute.subject, priority=1)
        for source, claim in dispute.claims.items()
    ]


def failure_item(
    evidence: Evidence, log: str | None, tree: Tree | None, *, short: bool = False
) -> Item:
    first = evidence.failures[0] if evidence.failures else None
    seen = Observation(first.command, first.exit_code) if first and first.command else None
    where = f"raw log {log:.12} lines {first.lines[0]}-{first.lines[1]}" if log and first else ""
    text = evidence.observation if short else evidence.brief
    if first and not short and count_tokens(text) > _LONG_FAILURE:
        text = min(text, _each_failure(evidence), key=len)
    if tree and first and first.tests:
        text = _without_source(text, tree, first)
    item = Item("failure", text, "tool", "runtime", area="failure", key=True, origin=where)
    return replace(item, observation=seen, kind="excerpt", short_text=evidence.observation)


def _without_source(text: str, tree: Tree, failure: Failure) -> str:
    """Some runners print the whole test, which is shown anyway."""
    path = resolve_path(tree, failure.test_file) if failure.test_file else None
    source = set(map(str.strip, index_of(tree).lines(path))) if path else set()
    rows = text.split("\n")
    runs = [list(run) for _, run in groupby(rows, lambda row: row.strip() in source)]
    is_listing = (len(run) > 2 and run[0].strip() in source for run in runs)
    return "\n".join(row for run in runs for row in (["    ..."] if next(is_listing) else run))


def _each_failure(evidence: Evidence) -> str:
    """The first in full, and a line for every other cause."""
    first, *others = (
        each for each in evidence.failures if not each.consequence or each is evidence.failures[0]
    )
    rows = []
    for failure in others[:_MOST_FAILURES]:
        place = next((f"{f.path}:{f.line}" for f in failure.frames if f.line), "")
        named = ": ".join(filter(None, [*failure.tests[:1], place, f"{failure.message:.200}"]))
        rows.append(f"- {named} (log line {failure.lines[0]})")
    head = evidence.observation if not rows else evidence.observation.partition("\n")[0]
    return "\n".join([head, first.excerpt, *["Also failing:"] * bool(rows), *rows])


def kept_items(red: Tree, tree: Tree) -> list[Item]:
    if tree.id == red.id:
        return []
    diff = "\n".join(_hunks(red.diff(tree, 1))[:_LONGEST_DIFF])
    text = f"This much helped, and is kept: the files are shown with it.\n{diff}"
    item = Item("kept", text, "tool", "runtime", area="history", priority=1)
    return [replace(item, valid_for=version_of(tree))]


def plain_failure_item(evidence: Evidence) -> Item:
    text = evidence.observation
    if evidence.failures and (first := evidence.failures[0]).tests:
        values = first.expected and f"expected {first.expected}, got {first.actual}"
        text = " ".join(f"{first.tests[0]}: {values or first.message}".split())
    return Item("failure", text, "tool", "runtime", area="failure")


def source_items(tree: Tree, evidence: Evidence, suspects: Suspects) -> list[Item]:
    """Those with a priority above zero are shown whole. The rest share what room there is."""
    located, is_finding = suspects.located, evidence.category == "lint"
    places = _place_items(tree, evidence)
    # A linter names its lines, and what they call has no bearing on it.
    code = [] if is_finding and places else code_items(tree, located)
    items = [*_without_overlaps([*places, *code] if is_finding else [*code, *places])]
    if not is_finding:
        specs = (_document("spec", each, "conventions") for each in find_specs(tree, evidence))
        items += [*_best_first(specs), *_change_items(tree, suspects)]
    if not (is_finding or suspects.is_pinned_down):
        overview = repository_map(tree, located, _MAP_TOKENS, count_tokens)
        head = overview.partition("\n")[0]
        items += [_repository("map", overview, "code", kind="map", short_text=head, priority=-100)]
    items += [
        _repository(f"file:{each.path}", each.path, "code", left_out=each.reason)
        for each in located.excluded[:20]
    ]
    # A guide for contributors is about the project's process; one for agents is about its code.
    command = evidence.failures[0].command if evidence.failures else None
    guides = conventions(tree, paths_of(located.candidates[:3]), command).documents
    for_agents = (each for each in guides if "CONTRIBUTING" not in each.path)
    return [
        *(replace(item, valid_for=version_of(tree)) for item in items),
        *(replace(_document("guide", g, "conventions"), stable=True) for g in for_agents),
    ]


def code_items(tree: Tree, located: Located) -> list[Item]:
    """The likeliest source and one failing test always, and the rest as far as there is room."""
    found = excerpts(tree, located, _LONGEST_UNIT)
    on_path = {unit.path for unit in located.units}
    found = [each for each in found if not _is_a_bystander(each, on_path)] or found
    firsts = {is_test_path(each.path): each for each in reversed(found)}
    needed = [replace(code_item(each), priority=1) for each in found if each in firsts.values()]
    others = _best_first(code_item(each) for each in found if each not in firsts.values())
    return [replace(item, valid_for=version_of(tree)) for item in (*needed, *others)]


def _is_a_bystander(found: Excerpt, on_path: set[str]) -> bool:
    """It shares a plain word with the failure, or only changed; its hunks are shown anyway."""
    has_source = not all(map(is_test_path, on_path))
    only_changed = found.reason == "changed since green" and found.path not in on_path
    return bool(_BY_A_PLAIN_WORD.fullmatch(found.reason)) or (has_source and only_changed)


def _place_items(tree: Tree, evidence: Evidence) -> list[Item]:
    """The code around the line at which each failure shows, and the imports that it may lack."""
    index, found = index_of(tree), []
    for failure in evidence.failures[:_MOST_PLACES]:
        frames = ((resolve_path(tree, f.path), f.line) for f in failure.frames if f.line)
        path, line = next(((p, n) for p, n in frames if p and n <= len(index.lines(p))), (None, 0))
        if path and (unit := unit_at(index, path, line)):
            found.append(
                excerpt(index, path, unit.lines, "where it fails", [line], most=_LONGEST_UNIT)
            )
            first = min((each.lines[0] for each in index.definitions(path)), default=0)
            if _ABOUT_A_NAME.search(failure.message) and 1 < first <= unit.lines[0]:
                head = (1, first - 1)
                found.append(excerpt(index, path, head, "the file's head", most=_HEAD_LINES))
    return [replace(code_item(each), priority=1) for each in found]


def _without_overlaps(items: Sequence[Item]) -> Iterator[Item]:
    """One that lies within an earlier one only makes that one needed."""
    kept: list[Item] = []
    for item in items:
        lines = set(item.text.split("\n")) - {"..."}
        same_file = (n for n, k in enumerate(kept) if files_shown([k.id]) == files_shown([item.id]))
        bare = {line.strip() for line in lines}
        at = next(
            (n for n in same_file if bare <= set(map(str.strip, kept[n].text.split("\n")))), None
        )
        if at is None:
            kept += [item] * (item.id not in {each.id for each in kept})
        else:
            kept[at] = replace(kept[at], priority=max(kept[at].priority, item.priority))
    yield from kept


def _best_first(items: Iterable[Item]) -> list[Item]:
    return [replace(item, priority=-place) for place, item in enumerate(items)]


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
        items.append(_repository(name, text, "code", key=unit is suspect, priority=1))
    return items


def files_shown(admitted: Sequence[str]) -> frozenset[str]:
    ids = (each.removeprefix(_CODE) for each in admitted if each.startswith(_CODE))
    return frozenset(each.rpartition(":")[0] for each in ids)


def refusal_items(refusals: Sequence[Refusal]) -> Iterator[Item]:
    """The latest attempt stands whole, beside the failure; each earlier one takes two lines."""
    if earlier := [_in_two_lines(refusal) for refusal in refusals[:-1]]:
        text, shorter = "\n".join(earlier), "\n".join(earlier[-2:])
        yield Item(
            "earlier attempts",
            text,
            "tool",
            "runtime",
            area="history",
            short_text=shorter,
            priority=1,
        )
    for refusal in refusals[-1:]:
        diff = "\n".join(_hunks(refusal.patch)[:_LONGEST_DIFF])
        whole = (
            f"{diff}\n\nRefused (attempt {refusal.round}): {refusal.why}" if diff else refusal.why
        )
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
    yield _repository("changes", summary, "diff", origin=suspects.baseline.why)
    yield from _intent_items(tree, suspects.baseline.commit, paths_of(suspects.located.candidates))
    if suspects.culprit and suspects.culprit.hunks:
        text = suspects.culprit.text  # a new test only reveals the fault, and is shown as code
        text = text if suspects.is_pinned_down else text.partition("\n")[0]
        found = _repository("culprit", text, "diff", origin="found by running")
        yield replace(found, authority="runtime", priority=2)
    if suspects.is_pinned_down:
        return
    hunks = related_hunks(green, tree, suspects.located)
    items = [_repository(f"hunk:{each.path}:{each.lines[0]}", each.text, "diff") for each in hunks]
    yield from _best_first(items)


def _intent_items(tree: Tree, green: str, paths: Sequence[str]) -> Iterator[Item]:
    commits = islice(commits_since(green, tree, paths), 3)
    if said := [
        f"{commit.message.strip():.{_LONGEST_MESSAGE}}" for commit in commits if commit.message
    ]:
        origin = "what the authors said of these files"
        yield _repository("intent", "\n---\n".join(said), "diff", origin=origin, priority=1)


def _repository(name: str, text: str, area: str, **more: Any) -> Item:
    return Item(name, text, "knowledge", "repository", area=area, **{"kind": "excerpt", **more})


def _document(label: str, excerpt: Excerpt, area: str) -> Item:
    name = f"{label}:{excerpt.path}:{excerpt.lines[0]}-{excerpt.lines[1]}"
    origin = excerpt.reason.partition(";")[0]
    shorter = excerpt.short_text if excerpt.short_text != excerpt.text else None
    return _repository(name, excerpt.text, area, origin=origin, short_text=shorter)


def _hunks(patch: str) -> list[str]:
    return [line for line in patch.splitlines() if not line.startswith(("diff ", "index ", "--- "))]


def _in_two_lines(refusal: Refusal) -> str:
    added = [line[1:].strip() for line in _hunks(refusal.patch) if line.startswith("+")]
    tried = " | ".join(line.removeprefix("++ b/") for line in added)
    why = " ".join(refusal.why.split()).rpartition("with the patch: ")[2]
    return f"Tried: {tried or 'no patch':.140}\nRefused: {why:.140}"
