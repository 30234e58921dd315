"""Which lines of some files the failing tests run."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from regreen.ecosystems.calls import Calls, calls_in
from regreen.ecosystems.fixer import Replacement, replaced
from regreen.ecosystems.remedy import lines_of, span_of
from regreen.ecosystems.runner import Case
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


def lines_run(
    trials: Trials, tree: Tree, tests: Sequence[Case], paths: Iterable[str]
) -> dict[str, set[int]]:
    return dict(watch_lines(trials, tree, tests, paths).lines)


def watch_lines(
    trials: Trials,
    tree: Tree,
    tests: Sequence[Case],
    paths: Iterable[str],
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
    return Executed(lines)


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
