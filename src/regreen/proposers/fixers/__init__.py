"""The first proposer: the failing tool's own fixer, then remedies for what that leaves."""

from collections.abc import Callable
from functools import partial

from regreen.ecosystems.remedy import remedies_for
from regreen.ecosystems.tasks import followed
from regreen.proposers.diagnostics import (
    Step,
    output_of,
    read_diagnostics,
    remedied,
    source_of,
    until_green,
)
from regreen.proposers.fixers.findings import fixes_for
from regreen.proposers.fixers.tools import Tools
from regreen.proposers.protocol import Proposal, Task, Trial
from regreen.source.index import index_of

_MOST_ROUNDS = 8


def propose(task: Task) -> Proposal | None:
    """Only fixes that cannot change what the program does. They may leave the command red."""
    step, _ = until_green(task, partial(advance, task, bold=False), _MOST_ROUNDS)
    return Proposal("fixer", task.red.diff(step.tree), step.summary) if step.whats else None


def propose_unsafe(task: Task) -> Proposal | None:
    """With the fixes that could, as an option."""
    step, is_green = until_green(task, partial(advance, task, bold=True), _MOST_ROUNDS)
    if not (is_green and step.doubts):
        return None
    return Proposal("fixer", task.red.diff(step.tree), step.summary, needs="approval")


def advance(task: Task, step: Step, trial: Trial, *, bold: bool) -> Step:
    """The surest way that changes anything. Line numbers hold only until something has."""
    calls = followed(index_of(step.tree).text, task.command.argv, task.command.directory)
    tools = Tools(task, step, trial, calls)
    if tools.only_tests_fail:
        return step
    found = read_diagnostics(step.tree, output_of(trial), task.command.directory)
    ways: list[Callable[[], Step]] = [
        tools.safe_fixes,
        lambda: remedied(task, step, found, fixes_for, bold=False),
        *([] if found else [tools.own_rewrites]),
        lambda: tools.by_convention(bold=bold),
    ]
    if bold:
        ways += [tools.unsafe_fixes, lambda: remedied(task, step, found, fixes_for, bold=True)]
    for way in ways:
        if (after := _vetted(task, step, way(), bold=bold)).tree.id != step.tree.id:
            return after
    return step


def _vetted(task: Task, before: Step, after: Step, *, bold: bool) -> Step:
    """A tool may call a fix safe that is not, such as dropping an import that registers a thing."""
    changed = before.tree.changed_paths(after.tree) if after is not before else []
    doubts = {
        path: doubt
        for path, text in index_of(after.tree).texts(changed).items()
        if path in before.tree.entries
        if (doubt := remedies_for(path).doubt(source_of(task, before.tree, path), text))
    }
    if bold:
        return Step(after.tree, after.whats, (*after.doubts, *doubts.values()))
    kept = after.tree.overlaid(before.tree, doubts)
    return Step(kept, after.whats)
