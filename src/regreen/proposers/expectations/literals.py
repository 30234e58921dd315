"""Values as source text spells them, and the least edit that makes one spell another."""

from __future__ import annotations

import json
import re
import textwrap
import warnings
from collections.abc import Hashable
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cached_property
from typing import TYPE_CHECKING

from regreen.ecosystems.expectation import operands
from regreen.ecosystems.remedy import span_of
from regreen.frozen import frozen
from regreen.source.symbols import syntax_tree

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_STRING = re.compile(r"""(?is)(?P<prefix>[rbu]*)(?P<quote>"{3}|'{3}|["'`])(?P<body>.*)(?P=quote)""")
_QUOTED = re.compile(r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\"""")
_NUMBER = re.compile(r"-?\d[\d_]*(\.\d*)?(e[-+]?\d+)?")
_CONSTANT = re.compile(r"(?i)true|false|none|null|nil|undefined")
_COLLECTIONS = ("list", "tuple", "array", "dictionary", "object", "hash", "set")
_UNORDERED = ("dictionary", "object", "hash", "set")
_HOLES = ("interpolation", "template_substitution")
_MAX_TEXT = 200_000


@frozen
class Literal:
    kind: str  # string, atom, a collection or pair as its grammar calls it, or else code
    text: str
    start: int = 0
    string: str = ""
    items: tuple[Literal, ...] = ()  # of a string: the pieces that it is written in

    @cached_property
    def key(self) -> Hashable:
        """The same for every spelling of one value."""
        if self.kind == "string":
            return self.kind, self.is_bytes, self.string
        if self.kind in ("atom", "code"):
            is_number = _NUMBER.fullmatch(self.text)
            return float(self.text.replace("_", "")) if is_number else "".join(self.text.split())
        keys = [item.key for item in self.items]
        return self.kind, frozenset(keys) if self.kind in _UNORDERED else tuple(keys)

    @property
    def is_bytes(self) -> bool:
        return bool(re.match(r"""(?i)r?br?["']""", self.text))

    @property
    def name(self) -> Hashable:
        """What it is found by in its collection."""
        return self.items[0].key if self.kind == "pair" else self.key


def read(node: SgNode) -> Literal:
    kind, text, start, parts = node.kind(), node.text(), span_of(node)[0], operands(node)
    if kind == "parenthesized_expression" and len(parts) == 1:
        return read(parts[0])
    if kind == "concatenated_string":
        pieces = tuple(map(read, parts))
        if all(piece.kind == "string" for piece in pieces):
            return Literal("string", text, start, "".join(p.string for p in pieces), pieces)
    elif "string" in kind and (string := _decoded(text)) is not None:
        return Literal("string", text, start, string)
    elif kind == "property_identifier":
        return Literal("string", text, start, text)
    elif kind in (*_COLLECTIONS, "pair"):
        return Literal(kind, text, start, items=tuple(map(read, parts)))
    is_atom = _NUMBER.fullmatch(text) or _CONSTANT.fullmatch(text)
    return Literal("atom" if is_atom else "code", text, start)


def parse(path: str, text: str) -> Literal:
    """A printed value, in the language of the file at `path`."""
    if _QUOTED.fullmatch(text) and (string := _decoded(text)) is not None:
        return Literal("string", text, 0, string)
    root = syntax_tree(path, f"x = {text}") if len(text) < _MAX_TEXT else None
    stack = [root] if root and not root.find(kind="ERROR") else []
    while stack:
        if span_of(node := stack.pop()) == (4, 4 + len(text)) and node.is_named():
            return read(node)
        stack += node.children()[-1:] if len(operands(node)) != 1 else operands(node)
    return Literal("atom" if _NUMBER.fullmatch(text) or _CONSTANT.fullmatch(text) else "code", text)


def of_string(string: str) -> Literal:
    return Literal("string", json.dumps(string, ensure_ascii=False), 0, string)


def spells(written: Literal, value: Literal) -> bool:
    """Inside a collection, code may stand for any value."""
    if written.key == value.key:
        return True
    if written.kind == value.kind == "string":
        lines = textwrap.dedent(written.string).strip()
        return "\n" in written.text and bool(lines) and lines == value.string.strip()
    if written.kind != value.kind or not value.items or len(written.items) != len(value.items):
        return False
    pairs = [(_counterpart(written, value, at), item) for at, item in enumerate(value.items)]
    known = [(one, other) for one, other in pairs if one is None or one.kind != "code"]
    return bool(known) and all(one is not None and spells(one, other) for one, other in known)


def respelt(
    written: Literal, old: Literal, new: Literal, elsewhere: list[tuple[Literal, Literal]]
) -> str:
    """`written`, which spells `old`, made to spell `new`. Computed parts go in `elsewhere`."""
    if old.key == new.key:
        return written.text
    if written.kind == "code" and written.key != old.key:
        elsewhere.append((old, new))
        return written.text
    if written.kind == new.kind == "string" and written.is_bytes == new.is_bytes:
        return _respelt_string(written, old, new)
    if written.kind != new.kind or new.kind == "string" or not (written.items and new.items):
        return _styled(new.text, written)
    rows: list[tuple[str, Literal | None]] = []
    for at, item in _aligned(written, old, new):
        own = None if at is None else _counterpart(written, old, at)
        text = respelt(own, old.items[at], item, elsewhere) if own and at is not None else None
        rows.append((text or _styled(item.text, written), own))
    return _rebuilt(written, rows)


def _counterpart(written: Literal, value: Literal, at: int) -> Literal | None:
    if written.kind not in _UNORDERED:
        return written.items[at]
    return next((item for item in written.items if item.name == value.items[at].name), None)


def _aligned(written: Literal, old: Literal, new: Literal) -> list[tuple[int | None, Literal]]:
    """Each new item, with the place of the old one that it continues."""
    was, now = ([item.name for item in each.items] for each in (old, new))
    if old.kind in _UNORDERED:  # in the order written, and a new one after its neighbour
        order = [item.name for item in written.items if item.name in now]
        for at, name in enumerate(now):
            if name not in order:
                order.insert(order.index(now[at - 1]) + 1 if at else 0, name)
        return [(was.index(n) if n in was else None, new.items[now.index(n)]) for n in order]
    return [
        (at + step if at + step < end else None, item)
        for _, at, end, first, last in SequenceMatcher(None, was, now, False).get_opcodes()
        for step, item in enumerate(new.items[first:last])
    ]


def _rebuilt(written: Literal, rows: list[tuple[str, Literal | None]]) -> str:
    """A collection with other items, and its own brackets, line breaks and comments."""
    edges = [
        (item.start - written.start, item.start - written.start + len(item.text))
        for item in written.items
    ]
    head, tail = written.text[: edges[0][0]], written.text[edges[-1][1] :]
    gaps = {
        id(item): written.text[one[1] : other[0]]
        for item, one, other in zip(written.items, edges, edges[1:], strict=False)
    }
    usual = "," + (found[0] if (found := re.search(r"\n[ \t]*$", head)) else " ")
    usual = usual if written.kind != "string" else next(iter(gaps.values()))
    middle = "".join(text + gaps.get(id(own), usual) for text, own in rows[:-1])
    if written.kind == "tuple" and "\n" not in tail:
        tail = "," * (len(rows) == 1) + tail.lstrip(",")
    return head + middle + rows[-1][0] + tail


def _respelt_string(written: Literal, old: Literal, new: Literal) -> str:
    if written.items:  # the pieces at both ends stay
        pieces, rest = list(written.items), new.string
        before: list[tuple[str, Literal | None]] = []
        after: list[tuple[str, Literal | None]] = []
        while len(pieces) > 1 and rest.startswith(pieces[0].string):
            rest = rest.removeprefix(pieces[0].string)
            before.append((pieces[0].text, pieces.pop(0)))
        while len(pieces) > 1 and rest.endswith(pieces[-1].string):
            rest = rest.removesuffix(pieces[-1].string)
            after.insert(0, (pieces[-1].text, pieces.pop()))
        width = max(40, *(len(piece.string) + 8 for piece in written.items))
        cut = re.findall(rf".{{0,{width}}}(?:\n|$)|.{{1,{width}}} |\S+ ?", rest)
        prefix = "b" * written.is_bytes
        middle = [(prefix + _styled(of_string(p).text, written), None) for p in cut if p]
        return _rebuilt(written, [*before, *middle, *after]) if new.string else new.text
    parts = _STRING.fullmatch(written.text)
    if parts is None:
        return new.text
    body, quote = parts["body"], parts["quote"]
    spans_lines = len(quote) == 3 or quote == "`"
    is_verbatim = ("\\" not in new.string or "r" in parts["prefix"]) and quote not in new.string
    if is_verbatim and (new.string.replace("\n", "") if spans_lines else new.string).isprintable():
        margin = min(re.findall(r"(?m)^ *(?=\S)", written.string) or [""], key=len)
        for indent in ("", margin):
            was, now = (
                textwrap.indent(each.string.strip("\n") if indent else each.string, indent)
                for each in (old, new)
            )
            if was and was in body:
                return parts["prefix"] + quote + body.replace(was, now, 1) + quote
    return _styled(new.text, written)


def refilled(node: SgNode, old: str, new: str) -> str | None:
    """A template that gives `old`, made to give `new` from the same values."""
    holes = [each.text() for each in node.children() if each.kind() in _HOLES]
    parts = re.fullmatch(r"""(?s)(\w*)("{3}|'{3}|["'`])(\\\n)?(.*)\2""", node.text())
    if not holes or parts is None:
        return None
    prefix, quote, lead, body = parts.groups("")

    def spelt(text: str) -> str:
        text = text if quote == "`" else text.replace("{", "{{").replace("}", "}}")
        return text.replace("\n", "\\n") if "\n" not in body else text

    pieces = _between(body, holes)
    values = pieces and _between(spelt(old), pieces, whole=True)
    fresh = values and _between(spelt(new), values[1:-1])
    if not fresh or quote in new or "\\" in new:
        return None
    filled = "".join(piece + hole for piece, hole in zip(fresh, [*holes, ""], strict=True))
    return prefix + quote + lead + filled + quote


def _between(text: str, marks: list[str], *, whole: bool = False) -> list[str] | None:
    """What is around these marks, in order. With `whole`, the outer two are the text's ends."""
    gaps = []
    for number, mark in enumerate(marks):
        at = text.rfind(mark) if whole and number == len(marks) - 1 else text.find(mark)
        if at < 0 or not (mark or whole):
            return None
        gaps.append(text[:at])
        text = text[at + len(mark) :]
    return None if whole and (gaps[0] or text) else [*gaps, text]


def requoted(text: str, model: str) -> str:
    """With the quotes that the model mostly has."""
    quote = max("\"'", key=model.count)

    def one(string: re.Match[str]) -> str:
        inner = string[0][1:-1]
        return f"{quote}{inner}{quote}" if quote in model and quote not in inner else string[0]

    return _QUOTED.sub(one, text)


def _styled(text: str, model: Literal) -> str:
    if model.kind == "object" and not re.match(r"""\{\s*["']""", model.text):
        text = re.sub(r'(^|[{,])"([A-Za-z_]\w*)":', r"\1\2: ", text)
    return requoted(text, model.text)


def _decoded(text: str) -> str | None:
    parts = _STRING.fullmatch(text)
    if parts is None or (parts["quote"] == "`" and "${" in text):
        return None
    if "r" in parts["prefix"].lower() or parts["quote"] == "`":
        return parts["body"]
    with suppress(UnicodeError), warnings.catch_warnings(action="ignore"):
        return parts["body"].encode("latin-1", "backslashreplace").decode("unicode_escape")
    return None
