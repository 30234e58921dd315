"""Reasons to read a file, each with a weight. A file's score is the sum over kinds of reason."""

import math
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from regreen.evidence import Evidence
from regreen.repo.changes import changed_files, hunks_of
from regreen.repo.clues import Clues, Place, mentioned
from regreen.repo.graph import subject_of
from regreen.repo.index import Index
from regreen.repo.layout import ancestors, nearest_first
from regreen.repo.located import Located, Unit
from regreen.repo.roles import (
    is_document,
    is_lock_file,
    is_manifest,
    is_test_path,
    is_tool_config,
    is_workflow,
)
from regreen.repo.trees import Tree

# Reasons that show a file to be in use, whatever its directory is called.
LIVE = ("diagnostic", "test", "frame", "used", "imported")

_PLACES = {
    "diagnostic": (12.0, "named by {tool}"),
    "test": (4.0, "failing test"),
    "frame": (5.0, "stack frame"),
    "mention": (1.5, "named in the log"),
}
_MAX_HITS = 12  # a term that more files hold points at none of them
_MAX_DIFFED = 100


@dataclass(frozen=True)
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
            weight = 3.0 / unit.depth * (0.5 if is_test_path(unit.path) else 1)
            yield Signal(unit.path, "used", weight, f"defines {unit.name}, which {unit.via} uses")
    for test in tests[:8]:
        for path in index.imports(test):
            yield Signal(path, "imported", 0.7, "imported by the failing test")
        subject, reached = subject_of(test), [*index.imports(test), *(unit.path for unit in units)]
        for path in reached:
            if subject_of(path) == subject and not is_test_path(path):
                yield Signal(path, "subject", 1.5, "the failing test is named after it")


def from_changes(green: Tree, red: Tree, so_far: Located) -> Iterator[Signal]:
    """Being changed counts for less among many changes, and for more on the failing path."""
    files = [file for file in changed_files(green, red) if not is_document(file.path)]
    for file in files:
        verb = "changed" if file.status == "modified" else file.status
        yield Signal(file.path, "changed", 2 + 3 / math.sqrt(len(files)), f"{verb} since green")
    on_path = {candidate.path for candidate in so_far.candidates}
    diffed = sorted(files, key=lambda file: file.path not in on_path)[:_MAX_DIFFED]
    for hunk in hunks_of(green, red, diffed):
        nearness = so_far.nearness(hunk.path, hunk.lines, hunk.text)
        if nearness >= 4:
            yield Signal(
                hunk.path, "hunk", nearness / 2, "the change is on the failing path", hunk.lines[0]
            )
        elif terms := [term for term in so_far.terms if term in hunk.text]:
            reason = f"the change mentions {terms[0]!r}"
            yield Signal(hunk.path, "hunk", min(2, len(terms)), reason, hunk.lines[0])


def from_search(hits: dict[str, list[str]], clues: Clues) -> Iterator[Signal]:
    for term, paths in hits.items():
        if len(paths) <= _MAX_HITS and term not in clues.tests:
            for path in paths:
                yield Signal(path, "search", 2.5 / math.sqrt(len(paths)), f"contains {term!r}")


def from_category(index: Index, evidence: Evidence, package: str) -> Iterator[Signal]:
    """For a failure that is not in code, the files that set up the job."""
    if evidence.category not in ("dependency", "config"):
        return
    homes = {*ancestors(f"{package}/")}
    nearby = [
        p
        for p in index.layout.paths
        if posixpath.dirname(p).removesuffix("requirements").rstrip("/") in homes
    ]
    workflows = [path for path in index.layout.paths if is_workflow(path)]
    is_dependency = evidence.category == "dependency"
    for path in nearest_first(filter(is_manifest, nearby), [f"{package}/"]):
        weight = (5.0 if is_dependency else 1.0) * (0.5 if is_lock_file(path) else 1)
        own = posixpath.dirname(path) == package
        yield Signal(path, "setup", weight + 0.5 * own, "declares the dependencies")
    if not is_dependency:
        yield from (
            Signal(p, "setup", 1.0, "configures a tool") for p in nearby if is_tool_config(p)
        )
    step = evidence.step
    marks = (
        [text.strip().split("\n")[0] for text in (step.command, step.name) if text] if step else []
    )
    for path, text in index.texts(workflows).items():
        weight = 2.0 if is_dependency else 4.0
        if any(mark.removeprefix("Run ") in text for mark in marks):
            yield Signal(path, "setup", weight + 2, "defines the failing step")
        else:
            yield Signal(path, "setup", weight, "defines the CI jobs")


def from_notes(index: Index, notes: Sequence[str]) -> Iterator[Signal]:
    for path, _ in mentioned(index.layout, "\n".join(notes)):
        yield Signal(path, "note", 0.1, "mentioned only in an old note")
