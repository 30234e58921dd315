"""From a failure to the files worth reading, and those left out, each with its reason."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from regreen.evidence import Candidate, Evidence
from regreen.repo import signals
from regreen.repo.clues import Clues, Place, read_clues
from regreen.repo.graph import holds_tests
from regreen.repo.index import Index, index_of
from regreen.repo.languages import language_of
from regreen.repo.layout import nearest_first
from regreen.repo.located import Located
from regreen.repo.reach import failing_path
from regreen.repo.roles import is_document, is_lock_file, is_test_path, why_dormant, why_foreign
from regreen.repo.signals import Signal
from regreen.repo.trees import Tree

_MAX_SEARCHED = 2000  # files; in a larger repository, those nearest to the failure
_MAX_CANDIDATES, _MAX_EXCLUDED, _MAX_JUDGED = 12, 12, 80
_PRIORITY_FLOORS = (4.0, 2.5, 1.2, 0.3)  # the least score of priorities 1 to 4


def locate(
    tree: Tree, evidence: Evidence, baseline: Tree | None, notes: Sequence[str] = ()
) -> Located:
    index = index_of(tree)
    clues = read_clues(index, evidence)
    anchors = [place.path for place in clues.places if place.kind != "mention"]
    changed = baseline.changed_paths(tree) if baseline else []
    near = anchors or [place.path for place in clues.places] or changed
    hits = index.search([*clues.tests, *clues.terms], _search_scope(index, near[:8]))
    places = [*clues.places, *_tests_found_by_name(clues, hits, near[:8])]
    direct = [place for place in places if place.kind != "mention"]
    units = failing_path(index, direct or [p for p in places if p.line], clues.tests)
    package = _owner(index, direct, evidence)
    found = [
        *signals.from_places(places, evidence),
        *signals.from_failing_path(index, direct, units),
        *signals.from_search(hits, clues),
        *signals.from_set_up(index, evidence, clues, package or ""),
    ]
    rare = (term for term in clues.terms if len(hits[term]) <= signals.MAX_HITS)
    located = Located(units=tuple(units), package=package, terms=tuple(rare))
    if baseline:
        so_far = tuple(_candidate(path, own) for path, own in _by_file(found).items())
        found += signals.from_changes(baseline, tree, replace(located, candidates=so_far))
    known = {signal.path for signal in found}
    found += (signal for signal in signals.from_notes(index, notes) if signal.path not in known)
    return _sorted_out(index, located, _by_file(found))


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
    if kinds.intersection(signals.LIVE):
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
