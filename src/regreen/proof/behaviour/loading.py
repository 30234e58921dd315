"""A lint fix may drop or move an import that was there for its effect."""

from collections.abc import Mapping

from regreen.ecosystems.loading import loadings
from regreen.ecosystems.roles import ecosystem_of
from regreen.evidence import Finding
from regreen.proof.behaviour.messages import CONSTRAINT
from regreen.proof.verdict import Findings, some
from regreen.repo.trees import Tree
from regreen.source.index import index_of
from regreen.source.same_syntax import is_same
from regreen.workspace import Workspace


def compare_loading(workspace: Workspace, red: Tree, patched: Tree) -> Findings:
    def run(files: Mapping[str, bytes]) -> str | None:
        return workspace.run_helper(dict(files))

    changed = [
        change.path
        for change in red.changes(patched)
        if change.before and change.after and ecosystem_of(change.path) and not is_same(change)
    ]
    changes = [
        change
        for ecosystem, loading in loadings().items()
        if (paths := [path for path in changed if ecosystem_of(path) == ecosystem])
        for change in loading(index_of(red), index_of(patched), paths, run)
    ]
    findings = (
        Finding(CONSTRAINT, each.path, None, f"with the patch, {each.text}", stop="behavior_change")
        for each in changes
        if each.is_shown
    )
    unchecked = [f"{each.text} ({each.path})" for each in changes if not each.is_shown]
    unread = [path for path in changed if ecosystem_of(path) not in loadings()]
    unchecked += [f"what loading {some(unread)} does"] * bool(unread)
    return Findings(tuple(findings), (f"Not checked: {some(unchecked)}.",) * bool(unchecked))
