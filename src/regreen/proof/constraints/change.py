"""The proposed-change record: what a patch touches, and whom that puts at risk."""

from dataclasses import dataclass

from regreen.proof.constraints.patch import Patch
from regreen.proof.constraints.paths import is_test_file
from regreen.repo.trees import Tree


@dataclass(frozen=True)
class ProposedChange:
    files: tuple[str, ...]
    summary: str
    tests_touched: tuple[str, ...]
    public_api: tuple[str, ...]  # "path: name" of each public definition removed or re-declared
    callers: tuple[str, ...]  # other files that use a changed definition


def describe_change(before: Tree, after: Tree) -> ProposedChange:
    patch = Patch.between(before, after)
    files = tuple(edit.path for edit in patch.edits)
    added = sum(len(edit.added) for edit in patch.edits)
    removed = sum(len(edit.removed) for edit in patch.edits)
    summary = f"{len(files)} file{'s' * (len(files) != 1)}, +{added} -{removed}"
    return ProposedChange(files, summary, tuple(filter(is_test_file, files)), (), ())
