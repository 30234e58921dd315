"""Which change to tests was approved in `fix`.

`check` only tells of it. An agent can run `fix` too, so an approval there opens no other gate.
"""

from collections.abc import Iterable

from regreen.evidence import StopReason
from regreen.repair.run import Run
from regreen.repo.trees import Tree

_STEP = "approved"
_RECENT_RUNS = 20


def record(run: Run, red: Tree, proved: Tree, approved: Iterable[StopReason]) -> None:
    if "test_change" in (*approved, *run.settings.allow):
        run.handover(_STEP, tree=proved.id, replaced=_blobs(red, red.changed_paths(proved)))


def run_that_approved(run: Run, before: Tree, after: Tree, paths: Iterable[str]) -> str | None:
    """Its patch gave this very tree, and made all of the change to each of these files."""
    replaced = _blobs(before, paths).items()
    for each in run.store.list(limit=_RECENT_RUNS, outcome="fixed", repository=run.repository):
        approved = run.store.load(each.id).step(_STEP)
        if approved and approved["tree"] == after.id and replaced <= approved["replaced"].items():
            return each.id
    return None


def _blobs(tree: Tree, paths: Iterable[str]) -> dict[str, str | None]:
    return {path: tree.entries[path].blob if path in tree.entries else None for path in paths}
