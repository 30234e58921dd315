"""Which lines of some files the failing tests run, and the values at the lines where they fail."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from regreen.ecosystems.calls import Calls, Insertion, calls_in
from regreen.ecosystems.fixer import Replacement, replaced
from regreen.ecosystems.remedy import lines_of, span_of
from regreen.ecosystems.runner import Case
from regreen.locate.call_graph import unit_at
from regreen.locate.executed import NOT_RUN, Executed
from regreen.proof.behaviour.calls import Watch
from regreen.proof.behaviour.functions import functions
from regreen.proof.behaviour.observed import observed
from regreen.proof.runs import Trials
from regreen.repo.trees import Tree
from regreen.source.index import index_of
from regreen.source.symbols import syntax_tree

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_MOST_NAMES = 8  # in one statement
_DOTTED = re.compile(r"[A-Za-z_$][\w$]*(?:\.[A-Za-z_$][\w$]*)*")
_SUBTEST = re.compile(r"\bsubTest\(|\bsubtests\.test\(|\bexpect\.soft\(")
# By a node's kind, the field that is written and not read: it still holds the pass before.
_TARGETS = {
    "assignment": "left",
    "assignment_expression": "left",
    "variable_declarator": "name",
    "keyword_argument": "name",
}
_SCOPES = {"for_in_clause": "left", "lambda": "parameters", "arrow_function": "parameters"}

Place = tuple[str, int]


def lines_run(
    trials: Trials, tree: Tree, tests: Sequence[Case], paths: Iterable[str]
) -> dict[str, set[int]]:
    return dict(watch_lines(trials, tree, tests, paths).lines)


def watch_lines(
    trials: Trials,
    tree: Tree,
    tests: Sequence[Case],
    paths: Iterable[str],
    faults: Collection[tuple[str, int]] = (),
    timeout: float | None = None,
) -> Executed:
    """Inside functions, from one run. A file of which nothing can be told is left out."""
    marked, found = {}, {}
    for path in paths:
        text = index_of(tree).text(path)
        if not (calls := calls_in(path)) or not (root := syntax_tree(path, text)):
            continue
        own = [(f.node, list(_statements(calls, f.node))) for f in functions(tree, path).values()]
        starts = {span_of(node)[0] for _, nodes in own for node in nodes}
        marks = [(at, calls.mark.format(json.dumps(f"{path} {at}"))) for at in starts]
        marks += [each for at in faults if at[0] == path for each in _notes(calls, root, *at)]
        if marks:
            found[path] = own
            parts = (Replacement(at, at, code) for at, code in [calls.prelude(root), *marks])
            marked[path] = replaced(text, parts).encode()
    if not marked:
        return NOT_RUN
    hook, purpose = Watch(tuple(marked), "{}"), "see which lines run"
    trial = trials.run(tree.with_files(marked), purpose, only=tests, timeout=timeout, hook=hook)
    if tests and not trial.report.ids("failed") & {test.id for test in tests}:
        return NOT_RUN  # this run shows something other than the failure
    ran = observed(trial.calls).ran
    lines = {path: _lines(path, parsed, ran) for path, parsed in found.items() if ran}
    goes_on = any(_is_in_a_subtest(tree, *place) for place in faults)
    is_alone = len(trial.report.ids("failed") | trial.report.ids("passed")) == 1
    values, passes = {}, {}
    for place, seen in _values(trial.calls, faults).items():
        values[place] = _at_the_failure(seen, is_last=is_alone and not goes_on)
        passes[place] = max(map(len, seen.values()))
    return Executed(lines, values, passes)


def _lines(
    path: str, parsed: Iterable[tuple["SgNode", Sequence["SgNode"]]], ran: Collection[str]
) -> set[int]:
    entered, skipped = set[int](), set[int]()
    for function, nodes in parsed:
        idle = [node for node in nodes if f"{path} {span_of(node)[0]}" not in ran]
        if len(idle) < len(nodes):
            entered.update(lines_of(function))
            idle += _in_idle_blocks(path, function, ran)
        skipped.update(line for node in idle for line in lines_of(node))
    return entered - skipped


def _in_idle_blocks(path: str, function: "SgNode", ran: Collection[str]) -> Iterator["SgNode"]:
    """The conditions and loops in a branch that was not taken."""
    calls = calls_in(path)
    assert calls
    for block in function.find_all(kind=calls.block):
        own = [node for node in block.children() if _is_simple(calls, node)]
        if own and not any(f"{path} {span_of(n)[0]}" in ran for n in _statements(calls, block)):
            yield from (node for node in block.children() if node.is_named())


def _statements(calls: Calls, function: "SgNode") -> Iterator["SgNode"]:
    for block in function.find_all(kind=calls.block):
        yield from (node for node in block.children() if _is_simple(calls, node))


def _is_simple(calls: Calls, node: "SgNode") -> bool:
    """A statement with no block inside, and no docstring."""
    is_statement = node.kind().endswith(("_statement", "_declaration"))
    return is_statement and not node.find(kind=calls.block) and node.text()[0] not in "\"'"


def _notes(calls: Calls, root: "SgNode", path: str, line: int) -> Iterator[Insertion]:
    for node in (each for each in _statements(calls, root) if line in lines_of(each)):
        own = set(_local_names(node))
        read = (name for name in _names(node) if name.partition(".")[0] not in own)
        for name in list(dict.fromkeys(read))[:_MOST_NAMES]:
            yield span_of(node)[0], calls.note.format(json.dumps(f"{path}:{line} {name}"), name)


def _names(node: "SgNode") -> Iterator[str]:
    """The variables and fields that a statement reads. Of a method, the object that has it."""
    if not _DOTTED.fullmatch(text := node.text()):
        target = node.field(_TARGETS[node.kind()]) if node.kind() in _TARGETS else None
        for child in (each for each in node.children() if each.is_named()):
            if not (
                target and span_of(target) == span_of(child) and _DOTTED.fullmatch(child.text())
            ):
                yield from _names(child)
    elif node.kind() == "identifier" or "." in text:
        after = node.next()
        name = text.rpartition(".")[0] if after and after.text().startswith("(") else text
        yield from [name] * (bool(name) and name.partition(".")[0] not in ("super", "import"))


def _local_names(node: "SgNode") -> Iterator[str]:
    """Those of a comprehension or a lambda. Before it, they hold something else or nothing."""
    if kind := _SCOPES.get(node.kind()):
        bound = node.field(kind) or node.field("parameter")
        yield from re.findall(r"[\w$]+", bound.text() if bound else "")
    for child in node.children():
        yield from _local_names(child)


def _is_in_a_subtest(tree: Tree, path: str, line: int) -> bool:
    """Such a test goes on after it fails."""
    index = index_of(tree)
    unit = unit_at(index, path, line)
    return bool(unit and _SUBTEST.search("\n".join(index.lines(path)[unit.lines[0] - 1 : line])))


def _values(reports: bytes, faults: Collection[Place]) -> dict[Place, dict[str, list[str]]]:
    """On each pass. The project's code could have written anything there."""
    places = {f"{path}:{line}": (path, line) for path, line in faults}
    seen: dict[Place, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for row in (row for row in reports.splitlines() if row.endswith(b'"saw"]')):
        with suppress(ValueError, LookupError, RecursionError):
            mark, text, _ = json.loads(row)
            place, _, name = str(mark).rpartition(" ")
            seen[places[place]][name].append(str(text or ""))
    return seen


def _at_the_failure(passes: Mapping[str, list[str]], *, is_last: bool) -> dict[str, str]:
    """Unless the last pass is known to be the one that failed, only what never changed."""
    known = {name: texts for name, texts in passes.items() if is_last or len(set(texts)) == 1}
    return {name: texts[-1] for name, texts in known.items() if texts[-1]}
