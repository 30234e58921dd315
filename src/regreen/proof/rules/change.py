"""The proposed-change record: what a patch touches, and whom that puts at risk."""

from dataclasses import dataclass

from regreen.ecosystems.roles import is_test_path
from regreen.proof.rules.definitions import changed_definitions
from regreen.proof.rules.patch import Patch
from regreen.proof.rules.risks import api_changes
from regreen.repo.trees import Tree
from regreen.source.graph import callers

_MOST_NAMES = 10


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
    api = tuple(f"{each.edit.path}: {each.old.qualified}" for each in api_changes(patch))
    changed = [each.old for each in changed_definitions(patch) if each.old.kind != "class"]
    users = (place.path for each in changed[:_MOST_NAMES] for place in callers(before, each.name))
    others = tuple(path for path in dict.fromkeys(users) if path not in files)
    return ProposedChange(files, summary, tuple(filter(is_test_path, files)), api, others)
