"""How an ecosystem's tests state what they expect. Its `expectations.py` has `EXPECTATIONS`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import field
from typing import TYPE_CHECKING, Literal

from regreen.ecosystems import offered
from regreen.ecosystems.roles import ecosystem_of
from regreen.frozen import frozen

if TYPE_CHECKING:
    from ast_grep_py import SgNode

PROBE = "_regreen_probe"
Part = Literal["", "anywhere", "start", "end"]


@frozen
class Assertion:
    whole: SgNode  # a call that asserts, or a condition that is asserted
    actual: SgNode  # by convention; many tests have the two the other way round
    expected: SgNode
    part: Part = ""  # where in the actual text the expected one has to be, unless it is all of it


@frozen
class UpdateMode:
    """A runner's own way to rewrite its snapshots."""

    says: str  # a pattern for output that shows a stale snapshot
    env: Mapping[str, str] = field(default_factory=dict)
    runner: str = ""  # whose call takes these arguments
    arguments: tuple[str, ...] = ()


@frozen
class Expectations:
    assertion: Callable[[SgNode], Assertion | None] = lambda _node: None
    # Runners cut long values short, so a scratch copy calls this in place of each assertion:
    # PROBE(number, part, actual, expected, [the test's arguments]). It returns true. Where the
    # check fails, it appends a JSON list of the number and each value's source text to OUTPUT.
    # Against a regular expression, the actual value is that expression, changed to match.
    probe: str = ""
    # Patterns for a message that was not the one expected: groups `pattern` and `text`.
    wrong_messages: tuple[str, ...] = ()
    # Patterns for a stale example in a document: `path`, `line`, and the blocks `old` and `new`.
    wrong_examples: tuple[str, ...] = ()
    update_modes: tuple[UpdateMode, ...] = ()


def expectations_for(path: str) -> Expectations:
    known: dict[str, Expectations] = offered("expectations", "EXPECTATIONS")
    return known.get(ecosystem_of(path) or "", Expectations())


def update_modes() -> list[UpdateMode]:
    known = offered("expectations", "EXPECTATIONS").values()
    return [mode for each in known for mode in each.update_modes]


def wrong_examples() -> list[str]:
    known = offered("expectations", "EXPECTATIONS").values()
    return [shape for each in known for shape in each.wrong_examples]


def operands(node: SgNode | None) -> list[SgNode]:
    """A node's own parts, without punctuation and comments."""
    children = node.children() if node else []
    return [child for child in children if child.is_named() and "comment" not in child.kind()]
