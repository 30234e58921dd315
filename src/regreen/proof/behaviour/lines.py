"""Which lines of some files the failing tests run, and the values at the lines where they fail."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from regreen.ecosystems.calls import Calls, Insertion, calls_in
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

_MOST_NAMES = 8  # in one statement
_DOTTED = re.compile(r"[A-Za-z_$][\w$]*(?:\.[A-Za-z_$][\w$]*)*")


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
    return Executed(lines, _values(trial.calls, faults))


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
        for name in list(dict.fromkeys(_names(node)))[:_MOST_NAMES]:
            yield span_of(node)[0], calls.note.format(json.dumps(f"{path}:{line} {name}"), name)


def _names(node: "SgNode") -> Iterator[str]:
    """The variables and fields that a statement reads. Of a method, the object that has it."""
    if not _DOTTED.fullmatch(text := node.text()):
        yield from (name for child in node.children() if child.is_named() for name in _names(child))
    elif node.kind() == "identifier" or "." in text:
        after = node.next()
        name = text.rpartition(".")[0] if after and after.text().startswith("(") else text
        yield from [name] * (bool(name) and name.partition(".")[0] not in ("super", "import"))


def _values(
    reports: bytes, faults: Collection[tuple[str, int]]
) -> dict[tuple[str, int], dict[str, str]]:
    """The project's code could have written anything there."""
    places = {f"{path}:{line}": (path, line) for path, line in faults}
    last: dict[tuple[str, int], dict[str, str]] = defaultdict(dict)
    for row in (row for row in reports.splitlines() if row.endswith(b'"saw"]')):
        with suppress(ValueError, LookupError, RecursionError):
            mark, text, _ = json.loads(row)
            place, _, name = str(mark).rpartition(" ")
            last[places[place]][name] = str(text or "")
    return {place: {k: text for k, text in own.items() if text} for place, own in last.items()}
