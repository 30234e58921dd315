"""Reasons to read a file, each with a weight. A file's score is the sum over kinds of reason."""

import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from posixpath import dirname

from regreen.ecosystems.language import language_of
from regreen.ecosystems.layout import ancestors, join, nearest_first
from regreen.ecosystems.roles import (
    is_document,
    is_lock_file,
    is_manifest,
    is_test_path,
    is_tool_config,
    is_workflow,
    why_dormant,
    why_foreign,
)
from regreen.evidence import Candidate, Evidence, Step
from regreen.frozen import frozen
from regreen.locate.call_graph import failing_path
from regreen.locate.changes import hunks_of
from regreen.locate.clues import Clues, Place, mentioned, read_clues
from regreen.locate.located import ON_THE_PATH, Located, Unit
from regreen.repo.patch import Patch
from regreen.repo.trees import Tree
from regreen.source.graph import holds_tests, subject_of
from regreen.source.index import Index, index_of

# Reasons that show a file to be in use, whatever its directory is called.
LIVE = ("diagnostic", "cited", "helper", "test", "frame", "used")

_PLACES = {
    "diagnostic": (12.0, "named by {tool}"),
    "cited": (7.0, "named in the failure's message"),
    "helper": (1.5, "test support code in the stack"),
    "test": (4.5, "failing test"),
    "frame": (5.0, "stack frame"),
    "mention": (1.5, "named in the log"),
}
MAX_HITS = 12  # a term that more files hold points at none of them
_MAX_DIFFED = 40


@frozen
class Signal:
    path: str
    kind: str
    weight: float
    reason: str
    line: int | None = None


def from_places(places: Sequence[Place], evidence: Evidence) -> Iterator[Signal]:
    tool = next((f.tool for f in evidence.failures if f.tool != "unknown"), "the failing tool")
    direct = {place.path for place in places if place.kind != "mention"}
    for place in places:
        weight, reason = _PLACES[place.kind]
        if not direct:  # a tool that no format describes: its mentions are all that there is
            weight *= 3 if place.line else 2
        if place.kind != "mention" or place.path not in direct:
            faded = weight / (1 + 0.25 * place.failure + 0.4 * place.rank)
            yield Signal(place.path, place.kind, faded, reason.format(tool=tool), place.line)


def from_failing_path(
    index: Index, places: Sequence[Place], units: Sequence[Unit]
) -> Iterator[Signal]:
    direct = {place.path for place in places}
    tests = list(dict.fromkeys(place.path for place in places if place.kind == "test"))
    for unit in units:
        if unit.depth and unit.path not in direct:
            weight = 2.5 / unit.depth * (0.5 if is_test_path(unit.path) else 1)
            yield Signal(unit.path, "used", weight, f"defines {unit.name}, which {unit.via} uses")
    for test in tests[:8]:
        yield from _seen_by(index, test)
        subject, reached = subject_of(test), [*index.imports(test), *(unit.path for unit in units)]
        for path in reached:
            if subject_of(path) == subject and not is_test_path(path):
                yield Signal(path, "subject", 1.5, "the failing test is named after it")


def _seen_by(index: Index, test: str) -> Iterator[Signal]:
    """Some tests see their whole directory, other tests included, without asking for any of it."""
    language = language_of(test)
    for path in index.imports(test):
        if not (language and language.sees_directory and dirname(path) == dirname(test)):
            yield Signal(path, "used", 0.7, "imported by the failing test")
        elif not is_test_path(path):
            yield Signal(path, "used", 0.7, "in the failing test's package")


def from_changes(green: Tree, red: Tree, so_far: Located) -> Iterator[Signal]:
    """Being changed counts for less among many changes, and for more on the failing path."""
    files = [file for file in Patch.between(green, red).files if not is_document(file.path)]
    for file in files:
        verb = "changed" if file.status == "modified" else file.status
        is_code = language_of(file.path) and not is_manifest(file.path)
        weight = (2 if is_code else 1) + 2 / math.sqrt(len(files))
        yield Signal(file.path, "changed", weight, f"{verb} since {green.commit!s:.7}")
    on_path = {candidate.path for candidate in so_far.candidates}
    diffed = sorted(files, key=lambda file: file.path not in on_path)[:_MAX_DIFFED]
    for hunk in hunks_of(green, red, diffed):
        nearness = so_far.nearness(hunk.path, hunk.lines, hunk.text)
        if nearness >= ON_THE_PATH:
            yield Signal(
                hunk.path,
                "hunk",
                0.5 + nearness / 2,
                "the change is on the failing path",
                hunk.lines[0],
            )
        elif terms := [term for term in so_far.terms if term in hunk.text]:
            reason = f"the change mentions {terms[0]!r}"
            yield Signal(hunk.path, "hunk", min(2, len(terms)), reason, hunk.lines[0])


def from_search(hits: dict[str, list[str]], clues: Clues) -> Iterator[Signal]:
    # The terms come from the failing test, so finding them there says nothing.
    tests = {place.path for place in clues.places if place.kind == "test"}
    for term, paths in hits.items():
        if len(paths) <= MAX_HITS and term not in clues.tests:
            weight = 2.5 / math.sqrt(len(paths) or 1)
            yield from (
                Signal(p, "search", weight, f"contains {term!r}") for p in paths if p not in tests
            )


def from_set_up(index: Index, evidence: Evidence, clues: Clues, package: str) -> Iterator[Signal]:
    """For a failure that may not be in code, the files that set up the job."""
    category, homes = evidence.category, list(ancestors(f"{package}/"))
    nearby = [
        path
        for home in homes
        for path in (*index.layout.inside(home), *index.layout.inside(join(home, "requirements")))
    ]
    message = evidence.failures[0].message if evidence.failures else ""
    in_no_file = not clues.tests and all(place.kind == "mention" for place in clues.places)
    reason = "declares the dependencies"
    if clues.missing:
        weight, reason = 13.0, f"should declare {clues.missing}, which cannot be imported"
    elif category == "dependency" or (in_no_file and "dependenc" in message.lower()):
        weight = 5.0
    elif in_no_file and category == "build":
        weight, reason = 2.0, "sets up the build, which failed outside any source file"
    else:
        weight = 0
    for path in filter(is_manifest, nearby) if weight else ():
        distance = homes.index(index.layout.package_of(path)) if "/" in path else len(homes) - 1
        yield Signal(path, "setup", weight / (1 + is_lock_file(path) + 0.3 * distance), reason)
    if category == "config":
        yield from (
            Signal(p, "setup", 1.0, "configures a tool") for p in nearby if is_tool_config(p)
        )
    if category in ("config", "dependency"):
        yield from _workflows(index, evidence.step, 4.0 if category == "config" else 2.0)


def _workflows(index: Index, step: Step | None, weight: float) -> Iterator[Signal]:
    printed = filter(None, (step.command, step.name) if step else ())
    marks = [text.strip().split("\n")[0].removeprefix("Run ") for text in printed]
    for path, text in index.texts(filter(is_workflow, index.layout.paths)).items():
        if any(mark in text for mark in marks):
            yield Signal(path, "setup", weight + 2, "defines the failing step")
        else:
            yield Signal(path, "setup", weight, "defines the CI jobs")


def from_notes(index: Index, notes: Sequence[str]) -> Iterator[Signal]:
    for path, _ in mentioned(index.layout, "\n".join(notes)):
        yield Signal(path, "note", 0.1, "mentioned only in an old note")


_MAX_SEARCHED = 2000  # files; in a larger repository, those nearest to the failure
_MAX_CANDIDATES, _MAX_EXCLUDED, _MAX_JUDGED = 12, 12, 80
_PRIORITY_FLOORS = (4.0, 2.5, 1.2, 0.3)  # the least score of priorities 1 to 4


def rank_files(
    tree: Tree, evidence: Evidence, baseline: Tree | None, notes: Sequence[str] = ()
) -> Located:
    index = index_of(tree)
    clues = read_clues(index, evidence)
    anchors = [place.path for place in clues.places if place.kind != "mention"]
    changed = baseline.changed_paths(tree) if baseline else []
    near = anchors or [place.path for place in clues.places] or changed
    if is_local := _is_found_where_it_changed(evidence, clues.places, changed):
        clues = replace(clues, terms=())  # they are the linter's words, not the project's
    hits = index.search([*clues.tests, *clues.terms], _search_scope(index, near[:8]))
    places = [*clues.places, *_tests_found_by_name(clues, hits, near[:8])]
    direct = [place for place in places if place.kind != "mention"]
    units = failing_path(index, direct or [p for p in places if p.line], clues.tests)
    package = _owner(index, direct, evidence)
    found = [
        *from_places(places, evidence),
        *from_failing_path(index, direct, units),
        *from_search(hits, clues),
        *from_set_up(index, evidence, clues, package or ""),
    ]
    rare = (term for term in clues.terms if len(hits[term]) <= MAX_HITS)
    located = Located(units=tuple(units), package=package, terms=tuple(rare))
    if baseline:
        so_far = tuple(_candidate(path, own) for path, own in _by_file(found).items())
        changes = from_changes(baseline, tree, replace(located, candidates=so_far))
        if is_local:
            related = {candidate.path for candidate in so_far}
            changes = (signal for signal in changes if signal.path in related)
        found += changes
    known = {signal.path for signal in found}
    found += (signal for signal in from_notes(index, notes) if signal.path not in known)
    return _sorted_out(index, located, _by_file(found))


def _is_found_where_it_changed(
    evidence: Evidence, places: Sequence[Place], changed: Sequence[str]
) -> bool:
    """Only a finding in an untouched file needs another change to explain it, as of a setting."""
    named = {place.path for place in places if place.kind == "diagnostic"}
    return evidence.category == "lint" and bool(named) and named.issubset(changed)


def _search_scope(index: Index, near: Sequence[str]) -> list[str]:
    paths = list(index.layout.paths)
    if len(paths) > _MAX_SEARCHED:
        directories = nearest_first((f"{d}/" for d in index.layout.by_directory), near)
        paths = [path for d in directories for path in index.layout.inside(d[:-1])][:_MAX_SEARCHED]
    return [path for path in paths if not is_lock_file(path)]


def _tests_found_by_name(
    clues: Clues, hits: dict[str, list[str]], near: Sequence[str]
) -> list[Place]:
    """Some runners print no file, and some tests are data in a file that no frame names."""
    named = {place.path for place in clues.places if place.kind == "test"}
    places = []
    for number, test in enumerate(clues.tests):
        holders = [p for p in hits[test] if not (is_document(p) or why_foreign(p))]
        holders = [path for path in holders if is_test_path(path)] or holders
        if named.isdisjoint(holders) and 0 < len(holders) <= 3:
            places.append(Place(nearest_first(holders, near)[0], None, "test", number))
    return places


def _owner(index: Index, places: Sequence[Place], evidence: Evidence) -> str | None:
    """The package of the failing test or file, else the one that the message or the step names."""
    own = [place for place in places if not why_foreign(place.path)]
    if own:
        return index.layout.package_of(min(own, key=lambda place: place.kind != "test").path)
    words = re.findall(r"[\w-]+", evidence.failures[0].message[:1000]) if evidence.failures else []
    named = [home for home in index.layout.packages if posixpath.basename(home) in words]
    if len(named) == 1:
        return named[0]
    directory = posixpath.normpath(evidence.step.directory or ".") if evidence.step else "."
    return directory if directory in index.layout.packages else None


def _by_file(found: Iterable[Signal]) -> dict[str, list[Signal]]:
    """Each file's signals, the strongest first, and the files from the highest score down."""
    by_file = defaultdict(list)
    for signal in sorted(found, key=lambda signal: -signal.weight):
        by_file[signal.path].append(signal)
    return dict(sorted(by_file.items(), key=lambda item: -_score(item[1])))


def _strongest(own: Sequence[Signal]) -> list[Signal]:
    """One signal of each kind."""
    return sorted({s.kind: s for s in reversed(own)}.values(), key=own.index)


def _score(own: Sequence[Signal]) -> float:
    return sum(signal.weight for signal in _strongest(own))


def _candidate(path: str, own: Sequence[Signal]) -> Candidate:
    priority = 1 + sum(_score(own) < floor for floor in _PRIORITY_FLOORS)
    lines = tuple(dict.fromkeys(signal.line for signal in own if signal.line))[:8]
    return Candidate(path, "; ".join(s.reason for s in _strongest(own)[:4]), priority, lines)


def _sorted_out(index: Index, located: Located, by_file: dict[str, list[Signal]]) -> Located:
    noted = [path for path, own in by_file.items() if own[0].kind == "note"][:3]
    judged = list(dict.fromkeys([*list(by_file)[:_MAX_JUDGED], *noted]))
    foreign = index.foreign([path for path in judged if path in index.layout.paths])
    knows_the_test = any(signal.kind == "test" for own in by_file.values() for signal in own)
    candidates, excluded = [], []
    for path in judged:
        candidate = _candidate(path, by_file[path])
        kinds = {signal.kind for signal in by_file[path]}
        why = foreign.get(path) or _why_not(index, path, kinds, located.package)
        if not why and knows_the_test and kinds == {"search"} and _is_a_suite(index, path):
            why = "other tests"
        if why:
            excluded.append(Candidate(path, f"{why}; {candidate.reason}"))
        else:
            candidates.append(candidate)
    kept = [c for rank, c in enumerate(candidates) if rank < _MAX_CANDIDATES or c.path in noted]
    units = tuple(unit for unit in located.units if unit.path not in foreign)
    return replace(
        located, candidates=tuple(kept), excluded=tuple(excluded[:_MAX_EXCLUDED]), units=units
    )


def _is_a_suite(index: Index, path: str) -> bool:
    return is_test_path(path) and holds_tests(index, path)


def _why_not(index: Index, path: str, kinds: set[str], package: str | None) -> str | None:
    if path not in index.layout.paths:
        return "not in this commit"
    if unreadable := index.why_unreadable(path):
        return unreadable
    if kinds.intersection(LIVE):
        return None
    if dormant := why_dormant(path):
        return f"{dormant}, and the failing code does not import it"
    if kinds != {"search"}:
        return None
    if is_document(path):
        return "a document, not code"
    if package is not None and language_of(path):
        home = index.layout.package_of(path)
        if home != package:
            return f"outside {package or 'the root package'}, which owns the failure"
    return None
