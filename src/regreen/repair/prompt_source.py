"""Chooses the source and the changes that a model sees. Both are read afresh, from the tree."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, groupby, islice

from regreen.context import Item, count_tokens
from regreen.ecosystems.roles import is_test_path
from regreen.evidence import Evidence, Failure
from regreen.locate.call_graph import first_code_line, unit_at
from regreen.locate.changes import ShownHunk, related_hunks, summarize_changes
from regreen.locate.documents import conventions, find_specs
from regreen.locate.excerpts import Excerpt, excerpt, excerpts
from regreen.locate.executed import NOT_RUN, Executed, functions_run
from regreen.locate.located import Located, Unit
from regreen.locate.repo_map import repository_map
from regreen.repair.locate import Suspects, paths_of
from regreen.repair.prompt import (
    code_item,
    document_item,
    files_shown,
    repository_item,
    version_of,
)
from regreen.repo.trees import Tree
from regreen.source.graph import resolve_path
from regreen.source.index import index_of
from regreen.source.intent import commits_since
from regreen.source.symbols import innermost

_MAP_TOKENS, _HUNK_TOKENS, _NAMED_TOKENS = 150, 400, 250
_RAN_TOKENS, _PINNED_TOKENS = 400, 200
_MOST_PLACES, _MOST_NAMED, _MOST_FILES = 4, 2, 30
_HEAD_LINES, _LONGEST_RUN, _LONGEST_MESSAGE = 40, 16, 400
_LONGEST_UNIT, _LATER_UNIT = 40, 16  # lines; of a longer one, those around the failing lines
_BY_A_PLAIN_WORD = re.compile(r"contains '[a-z]+'")
_A_BARE_CLASS = re.compile(r"\d+\| class .*")
_AN_IMPORT = re.compile(r"(?:import|from|use|using|#include) ")
_ABOUT_A_NAME = re.compile(r"(?i)import|undefined|not defined|cannot find|unresolved")
_COMPOUND_NAME = re.compile(r"\b\w*(?:[a-z]_[a-z]|[a-z][A-Z])\w*")
_NO_STATEMENT = re.compile(r"(?m)^(?:[\w-]+-by: .*|Change-Id: .*|-*)\n")
_BEHIND_WHAT_RAN = 20  # places in the order of the optional items

Lines = Mapping[str, set[int]]  # by path


def source_items(
    tree: Tree, evidence: Evidence, suspects: Suspects, executed: Executed = NOT_RUN
) -> list[Item]:
    """Those with a priority above zero are shown whole. The rest share what room there is."""
    located, is_finding = suspects.located, evidence.category == "lint"
    # Of a long table of cases, the rows that failed.
    rows = (re.search(r"\[(.{4,})\]$", test) for f in evidence.failures for test in f.tests[:3])
    located = replace(located, terms=(*(row[1] for row in rows if row), *located.terms))
    places = _place_items(tree, evidence)
    hunks = [] if is_finding else _ranked_hunks(tree, suspects, executed)
    if is_finding:  # a linter names its lines, and what they call has no bearing on it
        code = places or code_items(tree, located)
    elif executed.lines and evidence.failures:
        code = [*code_items(tree, located, executed), *places]
        shown = _lines_shown(code)
        ran = _ran_items(tree, evidence.failures[0], located, executed, hunks, shown)
        if suspects.is_pinned_down:  # the lines at fault are shown anyway, as hunks
            code += [*_needed_within(_PINNED_TOKENS, ran[:1], always=0), *_best_first(ran[1:], 1)]
        else:
            code += _needed_within(_RAN_TOKENS, ran)
    else:
        code = [*code_items(tree, located), *places]
    named = [] if is_finding else _named_items(tree, evidence, suspects, hunks)
    items = [*_without_overlaps([*code, *named])]
    if not is_finding:
        specs = (document_item("spec", each, "conventions") for each in find_specs(tree, evidence))
        items += _hunk_items(tree, hunks, suspects, _lines_shown(items))
        items += [*_best_first(specs), *_change_items(tree, suspects, hunks)]
    if not (is_finding or suspects.is_pinned_down or executed.lines):
        overview = repository_map(tree, located, _MAP_TOKENS, count_tokens)
        items += [repository_item("map", overview, "code", kind="map", priority=-100)]
    items += [
        repository_item(f"file:{each.path}", each.path, "code", left_out=each.reason)
        for each in located.excluded[:20]
    ]
    # A guide for contributors is about the project's process; one for agents is about its code.
    command = evidence.failures[0].command if evidence.failures else None
    guides = conventions(tree, paths_of(located.candidates[:3]), command).documents
    for_agents = (each for each in guides if "CONTRIBUTING" not in each.path)
    return [
        *(replace(item, valid_for=version_of(tree)) for item in items),
        *(replace(document_item("guide", g, "conventions"), stable=True) for g in for_agents),
    ]


def code_items(tree: Tree, located: Located, executed: Executed = NOT_RUN) -> list[Item]:
    """The likeliest source and one failing test always, and the rest as far as there is room."""
    found = excerpts(tree, located, _LONGEST_UNIT)
    on_path = {unit.path for unit in located.units}
    found = [each for each in found if not _is_a_bystander(each, on_path)] or found
    # Where a run was watched, it knows better than reading which source matters.
    found = [each for each in found if not _is_outdone(tree, each, executed)]
    if len(tests := [each for each in found if is_test_path(each.path)]) > 1 and executed.lines:
        found = [f for f in found if f not in tests[1:] or not executed.touches(f.path, f.lines)]
    sure = [each for each in found if is_test_path(each.path) or each.path not in executed.lines]
    firsts = {is_test_path(each.path): each for each in reversed(sure)}
    needed = [replace(code_item(each), priority=1) for each in found if each in firsts.values()]
    others = [code_item(each) for each in found if each not in firsts.values()]
    if executed.lines:
        others = [replace(each, short_text=None) for each in others]
    rest = _best_first(others, _BEHIND_WHAT_RAN * bool(executed.lines))
    return [replace(item, valid_for=version_of(tree)) for item in (*needed, *rest)]


def next_items(tree: Tree, evidence: Evidence, suspects: Suspects) -> list[Item]:
    """For the failure that a refused patch left."""
    named = _named_items(tree, evidence, suspects, ())
    items = _without_overlaps([*code_items(tree, suspects.located), *named])
    return [replace(item, valid_for=version_of(tree)) for item in items]


def plain_code_items(tree: Tree, located: Located, suspect: Unit | None) -> list[Item]:
    """The test and one function, without the line numbers that a small model would copy."""
    if suspect is None:
        return code_items(tree, located)
    tests = [unit for unit in located.units if is_test_path(unit.path)]
    items = []
    for unit in (*tests[:1], suspect):
        lines = (tree.read(unit.path) or b"").decode(errors="replace").split("\n")
        first, last = unit.lines
        text, name = "\n".join(lines[first - 1 : last]), f"code:{unit.path}:{first}-{last}"
        items.append(repository_item(name, text, "code", key=unit is suspect, priority=1))
    return items


def places_of(tree: Tree, failure: Failure) -> list[tuple[str, int]]:
    """Its frames that are lines of this tree, the nearest to the fault first."""
    frames = ((resolve_path(tree, frame.path), frame.line) for frame in failure.frames)
    return [(p, n) for p, n in frames if p and n and n <= len(index_of(tree).lines(p))]


def _said(tree: Tree, failure: Failure) -> str:
    """What the failure says itself, without the source that its runner lists."""
    index = index_of(tree)
    stack = {row.strip() for path, _ in places_of(tree, failure) for row in index.lines(path)}
    rows = (row for row in failure.excerpt.split("\n") if row.strip("> ") not in stack)
    return " ".join([failure.message, *rows])


def _is_a_bystander(found: Excerpt, on_path: set[str]) -> bool:
    """It shares a plain word with the failure, or only changed; its hunks are shown anyway."""
    has_source = not all(map(is_test_path, on_path))
    only_changed = re.fullmatch(r"changed since \w+", found.reason) and found.path not in on_path
    return bool(_BY_A_PLAIN_WORD.fullmatch(found.reason) or (has_source and only_changed))


def _is_outdone(tree: Tree, found: Excerpt, executed: Executed) -> bool:
    """It did not run, is ranked with all that did, or is only an outline or a heading."""
    path, span = found.path, found.lines
    is_heading = (
        _A_BARE_CLASS.fullmatch(found.text) or found.reason == "imported by the failing test"
    )
    if executed.lines and is_heading:
        return True
    if executed.clears(index_of(tree), path, span):
        return found.reason != "failing test"
    is_outline = span[0] == 1 and span[1] > _LONGEST_UNIT and path in executed.lines
    return is_outline or (not is_test_path(path) and executed.touches(path, span))


def _ran_items(
    tree: Tree,
    failure: Failure,
    located: Located,
    executed: Executed,
    hunks: Sequence[ShownHunk],
    shown: Lines,
) -> list[Item]:
    said = " ".join([*failure.tests[:1], _said(tree, failure)])
    unseen = {path: lines - shown.get(path, set()) for path, lines in executed.lines.items()}
    found = functions_run(tree, Executed(unseen), said, located, hunks)
    return [replace(code_item(each), short_text=None) for each in found]


def _place_items(tree: Tree, evidence: Evidence) -> list[Item]:
    """The code around the line at which each failure shows, and the imports that it may lack."""
    index, found = index_of(tree), list[Excerpt]()
    for failure in evidence.failures[:_MOST_PLACES]:
        path, line = next(iter(places_of(tree, failure)), (None, 0))
        if path and (unit := unit_at(index, path, line)):
            most = _LATER_UNIT if found and failure.tests else _LONGEST_UNIT
            found.append(excerpt(index, path, unit.lines, "where it fails", [line], most))
            first = min((each.lines[0] for each in index.definitions(path)), default=0)
            if _ABOUT_A_NAME.search(failure.message) and 1 < first <= unit.lines[0]:
                head = (min(first_code_line(index.lines(path)), first - 1), first - 1)
                found.append(excerpt(index, path, head, "the file's head", most=_HEAD_LINES))
    return [replace(code_item(each), priority=1) for each in found]


def _named_items(
    tree: Tree, evidence: Evidence, suspects: Suspects, hunks: Sequence[ShownHunk]
) -> list[Item]:
    """Definitions that the failure names outside its stack, in files that are suspect or new."""
    index, located = index_of(tree), suspects.located
    names = {name for f in evidence.failures[:1] for name in _COMPOUND_NAME.findall(_said(tree, f))}
    paths = [*paths_of((*located.candidates, *located.excluded)), *(h.path for h in hunks)]
    names -= {unit.name.rpartition(".")[2] for unit in located.units if unit.name}
    # Tests that fail alike are one failure, but a fix to one of them leaves the others red.
    alike = (test for failure in evidence.failures[:1] for test in failure.tests[1:])
    names |= {name for test in alike for name in re.findall(r"(\w+)(?:[\[ ].*)?$", test)}
    found = (
        excerpt(index, path, each.lines, "named by the failure", most=_LATER_UNIT)
        for path in index.texts(list(dict.fromkeys(paths))[:_MOST_FILES])
        for each in index.definitions(path)
        if each.name in names
        if each.kind in ("function", "method") or not (each.parent or is_test_path(path))
    )
    items = (replace(code_item(each), short_text=None) for each in islice(found, _MOST_NAMED))
    return _needed_within(_NAMED_TOKENS, items)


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


def _best_first(items: Iterable[Item], behind: int = 0) -> list[Item]:
    return [replace(item, priority=-place) for place, item in enumerate(items, behind)]


def _needed_within(tokens: int, items: Iterable[Item], always: int = 1) -> list[Item]:
    """The first are `always` shown, and so is each later one for which these tokens are enough."""
    ranked: list[Item] = []
    for item in _best_first(items):
        cost = count_tokens(f"{item.id} {item.origin} {item.text}")
        is_needed = cost <= tokens or len(ranked) < always
        tokens -= cost * is_needed
        ranked.append(replace(item, priority=1) if is_needed else item)
    return ranked


def _ranked_hunks(tree: Tree, suspects: Suspects, executed: Executed) -> list[ShownHunk]:
    """The nearest to the failure first. Those that running found at fault stand alone."""
    located, culprit = suspects.located, suspects.culprit
    if culprit and suspects.is_pinned_down:
        return list(culprit.hunks)
    if suspects.baseline is None:
        return []
    green = tree.repository.tree(suspects.baseline.commit)
    return related_hunks(green, tree, located, executed, is_the_cause=culprit is not None)


def _lines_shown(code: Iterable[Item]) -> Lines:
    """By the items that are sure to be shown."""
    shown: dict[str, set[int]] = defaultdict(set)
    for item in (each for each in code if each.priority > 0):
        for path in files_shown([item.id]):
            shown[path] |= set(map(int, re.findall(r"(?m)^ *(\d+)\|", item.text)))
    return shown


def _hunk_items(
    tree: Tree, hunks: Sequence[ShownHunk], suspects: Suspects, shown: Lines
) -> list[Item]:
    """One item for each file's best hunks, and one for its others."""
    around = 3 if len(hunks) <= 2 else 1
    room = _HUNK_TOKENS
    groups: dict[tuple[str, bool], dict[int, str]] = defaultdict(dict)
    for hunk in hunks:
        text = _short_hunk(tree, hunk, shown.get(hunk.path, set()), around)
        is_telling = suspects.is_pinned_down or not all(map(_AN_IMPORT.match, hunk.edited_code))
        fits = not groups or (is_telling and count_tokens(text) <= room)
        is_needed = bool(suspects.culprit) and fits
        room -= count_tokens(text) * is_needed
        groups[hunk.path, is_needed][hunk.lines[0]] = text
    origin = "it fails with this, and not without it" if suspects.is_pinned_down else ""
    return [
        repository_item(
            f"hunk:{path}:{min(texts)}",
            "\n".join(texts[line] for line in sorted(texts)),
            "diff",
            origin=origin,
            priority=1 if is_needed else -place,
        )
        for place, ((path, is_needed), texts) in enumerate(groups.items())
    ]


def _short_hunk(tree: Tree, hunk: ShownHunk, shown: set[int], around: int) -> str:
    """With that many lines `around` it, and without the long runs that are shown as code anyway."""
    (first, last), rows = hunk.lines, hunk.text.split("\n")[1:]
    changed = [at for at, row in enumerate(rows) if row.startswith(("+", "-"))] or [0]
    around *= not shown.issuperset(range(first, last + 1))
    rows = rows[max(0, changed[0] - around) : changed[-1] + around + 1]
    numbers, kept = count(first), []
    for is_shown, group in groupby(rows, lambda row: row[:1] == "+" and next(numbers) in shown):
        run = list(group)
        if is_shown and len(run) > 3:
            run = [f"+... {len(run)} lines, as shown"]
        elif len(run) > _LONGEST_RUN and is_test_path(hunk.path):
            run = [*run[: _LONGEST_RUN // 2], "..."]
        kept += run
    owner = innermost(index_of(tree).definitions(hunk.path), first)
    return "\n".join([f"@@ line {first} @@ {owner.qualified if owner else ''}".strip(), *kept])


def _change_items(tree: Tree, suspects: Suspects, hunks: Sequence[ShownHunk]) -> Iterator[Item]:
    if (baseline := suspects.baseline) is None:
        return
    culprit, paths = suspects.culprit, list(dict.fromkeys(hunk.path for hunk in hunks))
    summary = summarize_changes(tree.repository.tree(baseline.commit), tree)
    commits = islice(commits_since(baseline.commit, tree, paths), 3)
    said = [_NO_STATEMENT.sub("", f"{commit.message}\n").strip() for commit in commits]
    quoted = culprit.subject if culprit and culprit.hunks else ""
    if more := [each for each in said if each and each != quoted]:
        text = "\n---\n".join(f"{each:.{_LONGEST_MESSAGE}}" for each in more)
        origin = "what the authors said of these files"
        yield repository_item("intent", text, "diff", origin=origin, priority=1)
    unsaid = (s for s in summary.subjects if not any(s.partition(" ")[2] in each for each in said))
    summary = replace(summary, subjects=tuple(unsaid))
    if summary.subjects or summary.uncommitted or any(f.path not in paths for f in summary.files):
        yield repository_item("changes", summary.text, "diff", origin=baseline.why)
    if culprit and culprit.hunks:
        text = culprit.text.partition("\n")[0]
        found = repository_item("culprit", text, "diff", origin="found by running")
        yield replace(found, authority="runtime", priority=2)
