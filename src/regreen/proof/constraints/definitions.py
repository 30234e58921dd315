"""Which of the product's definitions a patch removes, renames or changes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from regreen.proof.constraints.patch import Edit, Patch
from regreen.proof.constraints.paths import is_source
from regreen.repo import Definition, definitions


class Changed(NamedTuple):
    edit: Edit
    old: Definition
    new: Definition | None


def changed_definitions(patch: Patch) -> Iterator[Changed]:
    for edit in patch.where(is_source):
        now = {each.qualified: each for each in definitions(edit.path, edit.after)}
        for old in definitions(edit.path, edit.before):
            new = now.get(old.qualified)
            if new is None or _body(edit.before, old) != _body(edit.after, new):
                yield Changed(edit, old, new)


def removed_names(patch: Patch) -> set[str]:
    """Those that no changed file defines any more, nor does so under another name."""
    edits = patch.where(is_source)
    remaining = {each.name for edit in edits for each in definitions(edit.path, edit.after)}
    gone = {old.name for _, old, new in changed_definitions(patch) if new is None}
    return gone - remaining - renames(patch).keys()


def renames(patch: Patch) -> dict[str, str]:
    """A definition that went while one of the same shape came."""
    found = {}
    for edit in patch.where(is_source):
        before, after = definitions(edit.path, edit.before), definitions(edit.path, edit.after)
        gone = [each for each in before if each.name not in {new.name for new in after}]
        come = [each for each in after if each.name not in {old.name for old in before}]
        for old in gone:
            same = (n for n in come if _shape(edit.after, n) == _shape(edit.before, old))
            if new := next(same, come[0] if len(gone) == len(come) == 1 else None):
                found[old.name] = new.name
    return found


def _body(text: str, definition: Definition) -> str:
    first, last = definition.lines
    return "".join("".join(text.split("\n")[first - 1 : last]).split())


def _shape(text: str, definition: Definition) -> str:
    return re.sub(re.escape(definition.name), "", _body(text, definition))
