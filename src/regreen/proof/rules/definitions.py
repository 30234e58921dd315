"""Which of the product's definitions a patch removes, renames or changes."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from regreen.ecosystems.syntax import is_product_code, is_readable
from regreen.proof.rules.patch import Edit, Patch
from regreen.source.symbols import Definition, definitions


class Changed(NamedTuple):
    edit: Edit
    old: Definition
    new: tuple[Definition, ...]  # all of that name: overloads, or a property and its setter


def changed_definitions(patch: Patch) -> Iterator[Changed]:
    for edit in filter(_is_parsed, patch.edits):
        now, bodies = defaultdict(list), set()
        for each in definitions(edit.path, edit.after):
            now[each.qualified].append(each)
            bodies.add((each.qualified, _body(edit.after, each)))
        for old in definitions(edit.path, edit.before):
            if (old.qualified, _body(edit.before, old)) not in bodies:
                yield Changed(edit, old, tuple(now[old.qualified]))


def removed_names(patch: Patch) -> set[str]:
    """Those that no changed file defines any more, nor does so under another name."""
    edits = filter(_is_parsed, patch.edits)
    remaining = {each.name for edit in edits for each in definitions(edit.path, edit.after)}
    gone = {old.name for _, old, new in changed_definitions(patch) if not new}
    return gone - remaining - renames(patch).keys()


def renames(patch: Patch) -> dict[str, str]:
    """A definition that went while one of the same shape came."""
    found = {}
    for edit in _shrunk(patch):
        before, after = definitions(edit.path, edit.before), definitions(edit.path, edit.after)
        had, has = ({each.name for each in side} for side in (before, after))
        gone = [each for each in before if each.name not in has]
        come = {_shape(edit.after, each): each for each in after if each.name not in had}
        only = next(iter(come.values())) if len(gone) == len(come) == 1 else None
        for old in gone:
            if new := come.get(_shape(edit.before, old), only):
                found[old.name] = new.name
    return found


def _shrunk(patch: Patch) -> Iterator[Edit]:
    """Source that may have lost a name: parsing the rest would be wasted."""
    for edit in filter(_is_parsed, patch.edits):
        had, has = (
            Counter(re.findall(r"\w+", " ".join(n.text for n in side)))
            for side in (edit.removed, edit.added)
        )
        if had - has:
            yield edit


def _is_parsed(edit: Edit) -> bool:
    return is_product_code(edit.path) and is_readable(edit.before) and is_readable(edit.after)


@lru_cache(maxsize=4)
def _lines(text: str) -> list[str]:
    return text.split("\n")


def _body(text: str, definition: Definition) -> str:
    first, last = definition.lines
    return "".join("".join(_lines(text)[first - 1 : last]).split())


def _shape(text: str, definition: Definition) -> str:
    return _body(text, definition).replace(definition.name, "")
