"""Reasons to read a file, each with a weight. A file's score is the sum over kinds of reason."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from posixpath import dirname

from regreen.evidence import Evidence, Step
from regreen.repo.changes import changed_files, hunks_of
from regreen.repo.clues import Clues, Place, mentioned
from regreen.repo.graph import subject_of
from regreen.repo.index import Index
from regreen.repo.languages import language_of
from regreen.repo.layout import ancestors, join
from regreen.repo.located import ON_THE_PATH, Located, Unit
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
    """A Go test sees its whole directory, other tests included, without asking for any of it."""
    for path in index.imports(test):
        if not (test.endswith(".go") and dirname(path) == dirname(test)):
            yield Signal(path, "used", 0.7, "imported by the failing test")
        elif not is_test_path(path):
            yield Signal(path, "used", 0.7, "in the failing test's package")


def from_changes(green: Tree, red: Tree, so_far: Located) -> Iterator[Signal]:
    """Being changed counts for less among many changes, and for more on the failing path."""
    files = [file for file in changed_files(green, red) if not is_document(file.path)]
    for file in files:
        verb = "changed" if file.status == "modified" else file.status
        is_code = language_of(file.path) and not is_manifest(file.path)
        weight = (2 if is_code else 1) + 2 / math.sqrt(len(files))
        yield Signal(file.path, "changed", weight, f"{verb} since green")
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
