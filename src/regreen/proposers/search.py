"""A slip in new code: one token on a changed line that the failing tests run."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

from regreen.ecosystems.expectation import operands
from regreen.ecosystems.fixer import Replacement
from regreen.ecosystems.language import language_of
from regreen.ecosystems.remedy import Fix, Source, lines_of, replacing, span_of
from regreen.ecosystems.roles import is_source
from regreen.locate.located import ON_THE_PATH
from regreen.proposers.diagnostics import Step, source_of, with_fixes
from regreen.proposers.protocol import Proposal, Task
from regreen.repo.patch import Patch
from regreen.source.index import index_of
from regreen.source.symbols import definitions, innermost

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_MOST_RUNS, _MOST_LINES, _MOST_FILES = 24, 60, 20
# The members of a group are mistaken for one another, the nearer ones more often.
_GROUPS = (
    "<= < > >=", "== !=", "=== !==", "+ - *", "* / //", "+= -=", "and or", "&& ||", "| &",
    "True False", "true false", "min max", "any all", "some every", "floor ceil",
    "startswith endswith", "startsWith endsWith", "lstrip strip rstrip", "break continue",
)  # fmt: skip
_NEGATION = re.compile(r"not\b\s*|!(?!=)")
_A_GUESS = "It was found by trial, so read it first"


def propose(task: Task) -> Proposal | None:
    if task.is_static or task.baseline is None:
        return None
    edits = sorted(_edits(task), key=lambda edit: edit[0])
    for _, source, part in edits[: min(_MOST_RUNS, task.spare_runs())]:
        old, line = source.text[part.start : part.end], source.line_at(part.start)
        what = f"Change `{old}` to `{part.text}` at {source.path}:{line}"
        step = with_fixes(Step(task.red), source, [Fix([part], what, _A_GUESS)])
        if task.failing_tests_pass(step.tree) and task.run(step.tree).is_green:
            return Proposal("search", task.red.diff(step.tree), step.summary, needs="approval")
    return None


def _edits(task: Task) -> Iterator[tuple[float, Source, Replacement]]:
    """Each with its cost: how unlikely that slip is, and how far its line is from the failure."""
    assert task.baseline
    patch, located = Patch.between(task.baseline, task.red), task.located
    files = [f for f in patch.files if language_of(f.path) and is_source(task.red, f.path)]
    files.sort(key=lambda file: -located.nearness(file.path, (1, 10**9), ""))
    spans = patch.spans(files[:_MOST_FILES])
    changed = [(path, n + 1) for path in spans for span in spans[path] for n in span.new]
    ran = task.lines_run(list(spans)) if changed else {}
    nearness = {(path, n): located.nearness(path, (n, n), "") for path, n in changed}

    def is_reached(path: str, line: int) -> bool:
        around = innermost(index_of(task.red).definitions(path), line)
        if path in ran and around and around.kind in ("function", "method"):
            return line in ran[path]
        return line in ran.get(path, ()) or nearness[path, line] >= ON_THE_PATH

    reached = [place for place in changed if is_reached(*place)]
    sources = {path: source_of(task, task.red, path) for path in dict(reached)}
    for path, line in sorted(reached, key=lambda place: -nearness[place])[:_MOST_LINES]:
        for cost, part in slips(sources[path], line):
            yield cost - nearness[path, line] / 2, sources[path], part


def slips(source: Source, line: int) -> Iterator[tuple[float, Replacement]]:
    names = _names_in_scope(source, line)
    for node in source.nodes(line):
        if lines_of(node) != range(line, line + 1):
            continue
        if node.is_leaf() and not re.search("string|comment", node.kind()):
            yield from ((cost, replacing(node, new)) for cost, new in _others(node, names))
        elif (negation := _NEGATION.match(node.text())) and re.match("not_|unary_", node.kind()):
            yield 1, replacing(node, node.text()[negation.end() :])
        elif "argument" in node.kind() and len(pair := operands(node)) == 2:
            yield from _swapped(source, *pair)


def _others(node: "SgNode", names: set[str]) -> Iterator[tuple[float, str]]:
    text = node.text()
    for group in map(str.split, _GROUPS):
        if text in group:
            steps = ((abs(at - group.index(text)), other) for at, other in enumerate(group))
            yield from ((distance - 1, other) for distance, other in steps if distance)
    if text.isdecimal() and len(text) < 4:
        yield from ((1.5, str(int(text) + step)) for step in (-1, 1) if int(text) + step >= 0)
    parent = node.parent()
    is_use = parent and not re.search("definition|declarat|parameter", parent.kind())
    if node.kind() == "identifier" and text in names and is_use:
        for other in sorted(names - {text}):
            yield 3 - 2 * SequenceMatcher(None, text, other).ratio(), other


def _swapped(source: Source, one: "SgNode", other: "SgNode") -> Iterator[tuple[float, Replacement]]:
    if one.text() != other.text() and "keyword" not in other.kind():
        gap = source.text[span_of(one)[1] : span_of(other)[0]]
        yield 2, Replacement(span_of(one)[0], span_of(other)[1], other.text() + gap + one.text())


def _names_in_scope(source: Source, line: int) -> set[str]:
    """The parameters of the function around a line, and what it has assigned by then."""
    around = innermost(definitions(source.path, source.text), line)
    if around is None:
        return set()
    body = source.text[source.start(around.line + 1) : source.start(line)]
    parameters = re.findall(r"[(,]\s*(\w+)", around.signature)
    return {*parameters, *re.findall(r"(?<![\w.])([A-Za-z_]\w*) (?::?=|in|of) ", body)}
