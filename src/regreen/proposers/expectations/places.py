"""Where a test spells the value that it expects, and the edit that updates it."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING

from regreen.ecosystems.expectation import operands
from regreen.ecosystems.fixer import Replacement
from regreen.ecosystems.remedy import Source, lines_of, remedies_for, replacing, span_of
from regreen.proposers.expectations.literals import (
    Literal,
    of_string,
    read,
    refilled,
    requoted,
    respelt,
    spells,
)
from regreen.proposers.expectations.mismatches import Mismatch, parameters
from regreen.proposers.expectations.pieces import updated_pieces
from regreen.source.symbols import definitions

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_EXPECTED = re.compile(r"(?i)expect|want|golden")
_BINDS = re.compile(r"assignment|declarator|var_declaration|_spec$|pair|keyed_element|keyword_arg")
_CONTEXTS = (24, 8, 0)  # characters around a difference, to find it by
_MAX_DEPTH, _MAX_ROW_LINES = 3, 60
_TELLING = 12  # a longer literal is unlikely to be there by chance


@dataclass
class Places:
    source: Source

    def edits(self, found: Mismatch, test: range) -> list[Replacement]:
        """The surest reading first. Many assertions do not say which side is the expected one."""
        site = found.assertion
        sides = [(site.expected if site else None, found.expected, found.actual)]
        if not (site and site.part):
            sides.append((site.actual if site else None, found.actual, found.expected))
        sides.sort(key=lambda side: not (side[0] and self._looks_expected(side[0])))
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
        fragments = (self._fragment(old, new, *span) for span in spans)
        return (
            self._template(old, new, test)
            or (self._pieces(old, new, operand, found, test) if operand else [])
            or next(filter(None, fragments), [])
        )

    def _looks_expected(self, operand: "SgNode") -> bool:
        """By its name, or as a literal that only passes through a library, such as `dedent`."""
        names = _names(operand)
        if any(map(_EXPECTED.search, names)):
            return True
        imports, files = remedies_for(self.source.path).imports, self.source.files
        bound = dict(imports.bound(self.source.path, self.source.text)) if imports else {}
        members = set(re.findall(r"\.\s*(\w+)(?=\()", operand.text()))
        if not (names and names - members <= bound.keys() and any(_literals_in(operand))):
            return False
        used = names | members
        homes = {path: text for name in used for path, text in files.holding(name).items()}
        return not any(d.name in used for path in homes for d in definitions(path, homes[path]))

    def _pieces(
        self, old: Literal, new: Literal, operand: "SgNode", found: Mismatch, test: range
    ) -> list[Replacement]:
        """However code builds the expected text, each string that goes into it gets its share."""
        pieces = list(self._strings_behind(operand, found, test))
        changes = updated_pieces([piece.string for piece in pieces], old.string, new.string)
        return [
            edit
            for piece, text in zip(pieces, changes, strict=True)
            if text != piece.string
            for edit in self._respelt(piece, piece, of_string(text), found, test, _MAX_DEPTH)
        ]

    def _strings_behind(self, operand: "SgNode", found: Mismatch, test: range) -> Iterator[Literal]:
        """Those in it, and those that its names stand for, unless the test also passes them on."""
        passed = {
            node.text()
            for line in test
            for node in self.source.nodes(line)
            if node.kind() == "identifier" and _is_argument(node) and not _is_in(node, operand)
        }
        names = {name for name in _names(operand) if name not in passed or _EXPECTED.search(name)}
        strings = [(node, literal) for node, literal in self._literals if literal.kind == "string"]
        yield from (literal for node, literal in strings if _is_in(node, operand))
        site = found.assertion
        given = dict(zip(parameters(site), found.arguments, strict=False)) if site else {}
        for name in sorted(names):
            if name in given:  # a cell of the test's table
                rows = [(n, cell) for n, cell in strings if spells(cell, given[name])]
                best = max(rows, key=lambda row: _fit(row[0], row[1], found), default=None)
                yield from best[1:] if best else ()
            else:
                bound = [(n, literal) for n, literal in strings if name in _bound_to(n)]
                own = [literal for node, literal in bound if lines_of(node).start in test]
                yield from own or (literal for _, literal in bound)

    def _template(self, old: Literal, new: Literal, test: range) -> list[Replacement]:
        """An f-string or a template in the test that gave the old value keeps its holes."""
        for line in test if old.string and new.string else ():
            for node in self.source.nodes(line):
                if "string" in node.kind() and (text := refilled(node, old.string, new.string)):
                    return [replacing(node, text)]
        return []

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


def _names(node: "SgNode") -> set[str]:
    return {
        each.text()
        for each in (node, *node.find_all(kind="identifier"))
        if each.kind() == "identifier"
    }


def _is_in(node: "SgNode", outer: "SgNode") -> bool:
    return span_of(outer)[0] <= span_of(node)[0] < span_of(outer)[1]


def _bound_to(node: "SgNode") -> set[str]:
    """The names that its statement assigns."""
    statement = takewhile(lambda each: "block" not in each.kind(), node.ancestors())
    bindings = (each for each in statement if re.search("assignment|declarator", each.kind()))
    return {operands(each)[0].text() for each in bindings}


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
    binding = next((n for n in around[:4] if _BINDS.search(n.kind())), None)
    names = set(re.findall(r"\w+", operands(binding)[0].text())) if binding else set()
    is_named = bool(names & set(re.findall(r"\w+", operand.text()))) if operand else False
    is_expected = any(map(_EXPECTED.search, names)) or (
        is_named and site and operand is site.expected
    )
    fit = _fit(node, literal, found)
    is_here = is_operand or (site is None and line == found.line)
    if not (is_here or is_expected or fit > 0):
        is_far = line not in test and not is_named and len(literal.text) <= _TELLING
        if is_far or _is_argument(node):
            return None
    nearness = -abs(line - found.line)
    return is_here, line in test, bool(is_named or is_expected), fit, nearness, literal.start


def _fit(node: "SgNode", literal: Literal, found: Mismatch) -> int:
    """How well the row around a literal matches the failing test's arguments and name."""
    rows = (n for n in node.ancestors() if len(operands(n)) > 1 and not _BINDS.search(n.kind()))
    row = next(rows, node)
    if len(lines_of(row)) > _MAX_ROW_LINES:
        return 0
    given = {argument.key for argument in found.arguments}
    cells = [c for c in map(read, operands(row)) if c.kind != "code" and c.start != literal.start]
    titles = re.findall(r"""["']([^"'\n]{2,})["']""", row.text())
    endings = [(title, f"{title}]", title.replace(" ", "_")) for title in titles]
    by_name = sum(any(name.endswith(each) for name in found.tests) for each in endings)
    return by_name + sum(1 if cell.key in given else -1 for cell in cells if given)


def _is_argument(node: "SgNode") -> bool:
    """Of a call in the test, and not of a decorator, which may hold its table."""
    kinds = [each.kind() for each in node.ancestors()]
    statement = list(takewhile(lambda kind: "block" not in kind, kinds))
    return any("argument" in kind for kind in statement) and "decorator" not in statement
