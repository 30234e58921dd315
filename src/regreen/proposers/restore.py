"""Restore: put back the smallest part of the change since green that makes the tests pass."""

from regreen.ecosystems.roles import is_test_path
from regreen.proposers.protocol import Proposal, Task


def restore(task: Task) -> Proposal | None:
    """The culprit's undoing as a partial revert. The failing tests were seen to pass with it."""
    if task.is_static and task.evidence.category != "dependency":
        return None  # a finding is about the new lines, and deleting them is no answer
    red, culprit = task.red, task.culprit()
    if culprit is None or not culprit.patch:
        return None
    paths = red.changed_paths(red.apply(culprit.patch))
    if any(map(is_test_path, paths)):
        return None
    where = ", ".join([f"{hunk.path}:{hunk.lines[0]}" for hunk in culprit.hunks[:3]] or paths[:3])
    summary = f"Restore {where} as it was before {culprit.name}"
    return Proposal("restore", culprit.patch, summary, reverts=culprit.commit)
