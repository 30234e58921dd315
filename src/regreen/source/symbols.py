"""The definitions in one file, from its syntax tree."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from regreen.ecosystems import roles
from regreen.ecosystems.language import Files, Language, language_named
from regreen.frozen import frozen

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_NAME_FIELDS = ("name", "declarator", "left", "property")
_NAME = re.compile(r"[#~]?[\w$]+[?!=]?|operator\W+|`.+`")
_MAX_SIGNATURE = 400
_MAX_STATEMENTS_ON_A_LINE = 500


@frozen
class Definition:
    name: str
    kind: str  # function, method, class, impl, type, constant, variable, module or macro
    lines: tuple[int, int]  # with its decorators and doc comment; 1-based, split at LF
    signature: str  # on one line; a variable's holds no value
    public: bool
    parent: str | None  # the class or module that it is a member of
    line: int  # where its name is

    @property
    def qualified(self) -> str:
        return f"{self.parent}.{self.name}" if self.parent else self.name

    def holds(self, line: int) -> bool:
        return self.lines[0] <= line <= self.lines[1]


def decode(source: str | bytes) -> str:
    return source if isinstance(source, str) else source.decode("utf-8-sig", errors="replace")


def definitions(path: str, source: str | bytes) -> list[Definition]:
    """A file's definitions and their members, in order; nothing that is local to a function."""
    return list(_parse(roles.language_of(path), decode(source)))


def find_definitions(path: str, source: str | bytes, name: str) -> list[Definition]:
    """The definitions called `name`, `Class.name` or `Class::name`."""
    wanted = re.sub(r"::|(?<=\w)#", ".", name)
    found = [d for d in definitions(path, source) if f".{d.qualified}".endswith(f".{wanted}")]
    return [d for d in found if d.qualified == wanted] or found


def definers(files: Files, name: str) -> list[str]:
    """The files that define a name at their top level."""
    return [
        path
        for path, text in files.holding(name).items()
        if any(each.name == name and not each.parent for each in definitions(path, text))
    ]


def innermost(found: Iterable[Definition], line: int) -> Definition | None:
    around = [definition for definition in found if definition.holds(line)]
    return around[-1] if around else None


def has_syntax_error(path: str, source: bytes) -> bool:
    root = syntax_tree(path, decode(source))
    return root is not None and root.find(kind="ERROR") is not None


def syntax_tree(path: str, text: str) -> SgNode | None:
    return _root(roles.language_of(path), text)


def _root(grammar: str | None, text: str) -> SgNode | None:
    if grammar is None or _is_minified(text):
        return None
    from ast_grep_py import SgRoot

    return SgRoot(text.encode(errors="replace").decode(), grammar).root()


def _is_minified(text: str) -> bool:
    """Nobody edits such code, and the parser's columns take quadratic time on its lines."""
    return any(line.count(";") > _MAX_STATEMENTS_ON_A_LINE for line in text.split("\n"))


@lru_cache(maxsize=512)
def _parse(grammar: str | None, text: str) -> tuple[Definition, ...]:
    language, root = language_named(grammar), _root(grammar, text)
    if language is None or root is None:
        return ()
    found = list(_walk(root, language))
    exported = language.exported(text)
    return tuple(replace(d, public=True) if d.qualified in exported else d for d in found)


def _walk(root: SgNode, language: Language) -> Iterator[Definition]:
    """Depth first, with a stack of its own: generated code nests deeper than Python may."""
    stack: list[tuple[SgNode, Definition | None]] = [(root, None)]
    while stack:
        node, parent = stack.pop()
        syntax = node.kind()
        if syntax in language.closures:
            continue
        if syntax in language.kinds and (own := _definition(node, language, parent)):
            yield own
            if own.kind in ("function", "method", "macro"):
                continue
            parent = own
        stack += [(child, parent) for child in reversed(node.children()) if child.is_named()]


def _definition(node: SgNode, language: Language, parent: Definition | None) -> Definition | None:
    name_node = _name_node(node, language)
    if name_node is None or (node.kind() in language.needs_body and not node.field("body")):
        return None
    written = re.sub(f"<.*>|{language.not_in_name}", "", name_node.text())
    *owners, name = re.split(r"::|\.", written)
    kind = _kind(node, language, name)
    if not _NAME.fullmatch(name) or (owners and kind in ("variable", "constant")):
        return None
    owner = ".".join(owners) or _receiver(node) or (parent.qualified if parent else None)
    if kind == "function" and owner and not (parent and parent.kind == "module"):
        kind = "method"
    whole = _wrapped(node, language)
    signature = _signature(node, whole, kind, language)
    public = language.is_public(name, signature, owner is not None)
    if parent and re.search(r"\b(interface|trait) |^impl.* for ", parent.signature):
        public = "private " not in signature
    end = whole.range().end
    lines = (_first_line(whole, language), end.line + 1 if end.column else end.line)
    public = public and (parent is None or parent.public)
    return Definition(name, kind, lines, signature, public, owner, name_node.range().start.line + 1)


def _name_node(node: SgNode, language: Language) -> SgNode | None:
    if field := language.name_fields.get(node.kind()):
        return node.field(field)
    name = next(filter(None, map(node.field, _NAME_FIELDS)), None)
    while name is not None and name.kind().endswith("_declarator"):
        name = name.field("declarator") or next((c for c in name.children() if c.is_named()), None)
    name = name or next((c for c in node.children() if c.kind() in language.name_nodes), None)
    return name.child(0) if name and name.kind().endswith("_declaration") else name


def _function_value(node: SgNode, language: Language) -> SgNode | None:
    value = node.field("value") or node.field("right")
    return value if value is not None and value.kind() in language.function_values else None


def _kind(node: SgNode, language: Language, name: str) -> str:
    kind = language.kinds[node.kind()]
    if kind != "variable":
        return kind
    return "function" if _function_value(node, language) else "constant" if name.isupper() else kind


def _receiver(node: SgNode) -> str | None:
    receiver = node.field("receiver")
    found = re.search(r"(\w+)(\[.*\])?\s*\)$", receiver.text()) if receiver else None
    return found[1] if found else None


def _wrapped(node: SgNode, language: Language) -> SgNode:
    """The node with its `export`, decorators or keyword, unless it shares them with others."""
    while (outer := node.parent()) is not None and outer.kind() in language.wrappers:
        neighbours = filter(None, (node.prev(), node.next()))
        if any(neighbour.kind() in (",", "(", ")", node.kind()) for neighbour in neighbours):
            break
        node = outer
    return node


def _signature(node: SgNode, whole: SgNode, kind: str, language: Language) -> str:
    if (above := node.prev()) and above.kind() in language.preamble:
        whole = node
    holder = _function_value(node, language) or node
    unnamed = (child for child in holder.children() if child.kind().endswith("_body"))
    body = holder.field("body") or next(unnamed, None)
    text = whole.text()
    if body is not None:
        head = text[: body.range().start.index - whole.range().start.index]
    else:
        head = re.split(r"\n|=" if kind in ("variable", "constant") else r"\n", text, maxsplit=1)[0]
    bare = re.sub(r"(?m)(^|\s)(# |// ).*", " ", head[: 4 * _MAX_SIGNATURE])
    return " ".join(bare.split()).rstrip(" :;{")[:_MAX_SIGNATURE]


def _first_line(node: SgNode, language: Language) -> int:
    """Where the comments and attributes directly above a definition begin."""
    first = node.range().start.line
    # A comment above a body's first member lies outside the body.
    body = node.parent()
    above = node.prev() or (body.prev() if body else None)
    while above is not None and (
        above.kind().endswith("comment") or above.kind() in language.preamble
    ):
        span, before = above.range(), above.prev()
        last = span.end.line if span.end.column else span.end.line - 1
        end = before.range().end if before else None
        trails_code = end is not None and end.column > 0 and end.line == span.start.line
        if last < first - 1 or trails_code or above.text().startswith("#!"):
            break
        first, above = span.start.line, before
    return first + 1
