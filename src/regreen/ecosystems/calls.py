"""What it takes to watch a language's functions while its tests run, and its modules load.

A hook reads `Plan` from `plan.json` beside it, and writes a line of JSON for each call to a file
named `*.calls` in the folder above:

    [function, kind, seed, way, inputs, outcome]

`kind` is "real" for a test's own call, and "copy" for the same call on copied arguments. The rest
vary one value in those arguments, in the `way` named: "near" by a little, "known" to another name
from the same table in the source, "far" by more, "wide" to zero, another sign or an empty list,
and "edge" to a value that may well be invalid. A way is the path to that value, and then a word.
Some words have a meaning: "zone" is the same clock time in another time zone, "instant" the same
moment there, "sign" a minus before a number in text, "junk0" to "junk2" text that no format allows,
and "more" one more of a field, a line or a level. A call of a sibling is "real", in the way "lent".
`seed` is the same for a real call and all that was made from it. `outcome` has `returned` or
`raised` and `message`; `after`, the arguments as the call left them; and `rigged`, the name of a
type whose values claim to equal anything. A marked statement that ran is `[mark, "ran"]`,
and a noted value is `[mark, text, "saw"]`, with no text where it has none worth reading.

Values are JSON. An object or a map names its `$type`, and what JSON cannot hold is `{"$text": …}`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from regreen.ecosystems import offered
from regreen.ecosystems.roles import ecosystem_of
from regreen.ecosystems.runner import Variable
from regreen.frozen import frozen

if TYPE_CHECKING:
    from ast_grep_py import SgNode

Insertion = tuple[int, str]  # where in a file's text, and what


class Plan(TypedDict):
    """For each function whose calls are to be varied, the values that the source spells."""

    own_words: list[str]  # in the function itself
    words: list[str]  # in its file, in order
    numbers: list[float]
    symbols: list[str]  # short strings in the function, such as units, which stand for each other
    pieces: list[str]  # strings that only the patch has, to be swapped wherever an input holds one
    new: list[str | float]  # by the commit or the patch, so that only they can be expected to know
    siblings: dict[str, list[str]]  # functions that no test calls, and the arguments they need


@frozen
class Calls:
    """An ecosystem's `calls.py` offers one as `CALLS`. Nodes are named as in the grammar."""

    functions: tuple[str, ...]
    classes: tuple[str, ...]
    block: str
    name: Callable[[SgNode], str | None]  # of a function or class; None for a mere callback
    watch: Callable[[SgNode, str], Iterable[Insertion]]  # given a function and its id, as JSON
    mark: str  # goes before a statement, with the mark as JSON for `{}`
    note: str  # likewise, given a mark and then an expression whose value is to be reported
    prelude: Callable[[SgNode], Insertion]  # what a file with either needs, given its root
    hook: Mapping[str, Path]  # the files to put beside the plan, by name
    variable: Callable[[Path], Variable]  # loads the hook, given that folder
    driver: tuple[str, ...] = ()  # a command that calls each planned function, where no test does


def calls_in(path: str) -> Calls | None:
    found: Calls | None = offered("calls", "CALLS").get(ecosystem_of(path) or "")
    return found
