"""Where a test spells the value that it expects, and the edit that updates it."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from regreen.ecosystems.expectation import operands
from regreen.ecosystems.fixer import Replacement
from regreen.ecosystems.remedy import Source, lines_of, span_of
from regreen.proposers.expectations.literals import Literal, read, requoted, respelt, spells
from regreen.proposers.expectations.mismatches import Mismatch

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_EXPECTED = re.compile(r"(?i)expect|want|golden")
_BINDS = re.compile(r"assignment|declarator|var_declaration|_spec$|pair|keyed_element|keyword_arg")
_CONTEXTS = (24, 8, 0)  # characters around a difference, to find it by
_MAX_DEPTH = 3


@dataclass
class Places:
    source: Source

    def edits(self, found: Mismatch, test: range) -> list[Replacement]:
        """The surest reading first. Many assertions do not say which side is the expected one."""
        site = found.assertion
        sides = [(site.expected if site else None, found.expected, found.actual)]
        if not (site and site.is_part):
            sides.append((site.actual if site else None, found.actual, found.expected))
        sides.sort(key=lambda side: not (side[0] and _EXPECTED.search(side[0].text())))
        for operand, old, new in sides:
            if operand and spells(read(operand), old):
                return self._respelt(read(operand), old, new, found, test, 0)
        for number, (operand, old, new) in enumerate(sides):
            # A call's arguments are the test's input, but on the expected side.
            if operand and number and "call" in operand.kind():
                continue
            if edits := self._wherever(old, new, operand, found, test, 0):
                return edits
        operand, old, new = sides[0]
        line = (self.source.start(found.line), self.source.start(found.line + 1))
        whole = (self.source.start(test.start), self.source.start(test.stop))
        spans = [span_of(operand)] if operand else [line, whole]
        return next(filter(None, (self._fragment(old, new, *span) for span in spans)), [])

    def _respelt(
        self, written: Literal, old: Literal, new: Literal, found: Mismatch, test: range, depth: int
    ) -> list[Replacement]:
        computed: list[tuple[Literal, Literal]] = []
        text = respelt(written, old, new, computed)
        if not re.search("[\"']", written.text):
            text = requoted(text, self.source.text)
        edits = [Replacement(written.start, written.start + len(written.text), text)]
        edits = edits if text != written.text else []
        for was, now in computed if depth < _MAX_DEPTH else ():
            edits += self._wherever(was, now, None, found, test, depth + 1)
        return edits

    def _wherever(
        self,
        old: Literal,
        new: Literal,
        operand: "SgNode | None",
        found: Mismatch,
        test: range,
        depth: int,
    ) -> list[Replacement]:
        ranked = [
            (rank, literal)
            for node, literal in self._literals
            if literal.kind == old.kind and spells(literal, old)
            if (rank := _rank(node, literal, operand, found, test))
        ]
        if not ranked:
            return []
        return self._respelt(max(ranked, key=lambda row: row[0])[1], old, new, found, test, depth)

    def _fragment(self, old: Literal, new: Literal, start: int, end: int) -> list[Replacement]:
        """For a value that code puts together, or that is printed as no source would spell it."""
        was, now = (each.string or each.text for each in (old, new))
        head = len(re.sub(r"\w+$", "", posixpath.commonprefix([was, now])))
        tail = len(
            re.sub(r"\w+$", "", posixpath.commonprefix([was[head:][::-1], now[head:][::-1]]))
        )
        before, after = was[head : len(was) - tail], now[head : len(now) - tail]
        # Inside a string, a quote or an escape would have to be spelled anew.
        if re.search(r"""["'\\\n]""" if old.string else r"\.\.\.", before + after):
            return []
        after = requoted(after, self.source.text)
        for context in _CONTEXTS:
            left, right = was[max(0, head - context) : head], was[len(was) - tail :][:context]
            pattern = rf"(?<!\w){_loosely(left)}({_loosely(before)}){_loosely(right)}(?!\w)"
            hits = list(re.finditer(pattern, self.source.text[start:end]))
            if len(hits) == 1 and hits[0][0]:
                return [Replacement(start + hits[0].start(1), start + hits[0].end(1), after)]
        return []

    @cached_property
    def _literals(self) -> list[tuple["SgNode", Literal]]:
        return list(_literals_in(self.source.root)) if self.source.root else []


def _loosely(text: str) -> str:
    """A pattern for it with either quote, and with a line break for any space."""
    return re.sub("[\"']", "[\"']", re.escape(text)).replace("\\ ", r"\s+")


def _literals_in(root: "SgNode") -> Iterator[tuple["SgNode", Literal]]:
    stack = [root]
    while stack:
        literal = read(node := stack.pop())
        if literal.kind != "code" and node.kind() != "parenthesized_expression":
            yield node, literal
        if literal.kind not in ("string", "atom"):
            stack += operands(node)


def _rank(
    node: "SgNode", literal: Literal, operand: "SgNode | None", found: Mismatch, test: range
) -> tuple[object, ...] | None:
    """How likely a literal is the expected value. None if it is another assertion's, or input."""
    around = node.ancestors()
    inside = {span_of(each) for each in (node, *around)}
    is_operand = bool(operand and span_of(operand) in inside)
    site, line = found.assertion, lines_of(node).start
    if site and span_of(site.whole) in inside and not is_operand:
        return None
    row = next((n for n in around if len(operands(n)) > 1 and not _BINDS.search(n.kind())), node)
    binding = next((n for n in around[:4] if _BINDS.search(n.kind())), None)
    names = set(re.findall(r"\w+", operands(binding)[0].text())) if binding else set()
    is_named = bool(names & set(re.findall(r"\w+", operand.text()))) if operand else False
    is_named = is_named or any(map(_EXPECTED.search, names))
    cells = [read(cell) for cell in operands(row)]
    given = {argument.key for argument in found.arguments}
    fit = sum(
        1 if c.key in given else -1
        for c in cells
        if given and c.kind != "code" and c.start != literal.start
    )
    titles = (
        re.findall(r"""["']([^"'\n]{2,})["']""", row.text()[:500])
        if len(lines_of(row)) < 30
        else []
    )
    fit += sum(
        any(name.endswith((title, f"{title}]", title.replace(" ", "_"))) for name in found.tests)
        for title in titles
    )
    is_in_test = line in test
    if not (is_operand or is_in_test or is_named or fit > 0 or len(literal.text) > 12):
        return None
    is_here = site is None and line == found.line
    return is_operand or is_here, is_in_test, is_named, fit, -abs(line - found.line), literal.start
