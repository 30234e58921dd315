"""Which lines of some files the failing tests run."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from regreen.ecosystems.calls import Calls, calls_in
from regreen.ecosystems.fixer import Replacement, replaced
from regreen.ecosystems.remedy import lines_of, span_of
from regreen.ecosystems.runner import Case
from regreen.proof.behaviour.calls import Watch
from regreen.proof.behaviour.functions import functions
from regreen.proof.behaviour.observed import observed
from regreen.proof.runs import Trials
from regreen.repo.trees import Tree
from regreen.source.index import index_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode


def lines_run(
    trials: Trials, tree: Tree, tests: Sequence[Case], paths: Iterable[str]
) -> dict[str, set[int]]:
    """Inside functions, from one run. A file of which nothing can be told is left out."""
    marked, found = {}, {}
    for path in paths:
        if (calls := calls_in(path)) and (own := list(functions(tree, path).values())):
            found[path] = [(each.node, list(_statements(calls, each.node))) for each in own]
            starts = {span_of(node)[0] for _, nodes in found[path] for node in nodes}
            marks = [(at, calls.mark.format(json.dumps(f"{path} {at}"))) for at in starts]
            insertions = [calls.prelude(own[0].node.get_root().root()), *marks]
            parts = (Replacement(at, at, text) for at, text in insertions)
            marked[path] = replaced(index_of(tree).text(path), parts).encode()
    if not marked:
        return {}
    hook = Watch(tuple(marked), "{}")
    trial = trials.run(tree.with_files(marked), "see which lines run", only=tests, hook=hook)
    ran, lines = observed(trial.calls).ran, {}
    for path, parsed in found.items() if ran else ():
        entered, skipped = set[int](), set[int]()
        for function, nodes in parsed:
            idle = [node for node in nodes if f"{path} {span_of(node)[0]}" not in ran]
            entered.update(lines_of(function) if len(idle) < len(nodes) else ())
            skipped.update(line for node in idle for line in lines_of(node))
        lines[path] = entered - skipped
    return lines


def _statements(calls: Calls, function: "SgNode") -> Iterator["SgNode"]:
    """Those with no block inside, less docstrings."""
    for block in function.find_all(kind=calls.block):
        for node in block.children():
            is_statement = node.kind().endswith(("_statement", "_declaration"))
            if is_statement and not node.find(kind=calls.block) and node.text()[0] not in "\"'":
                yield node
