"""Remedies for what ESLint and the TypeScript compiler report and do not fix."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from regreen.ecosystems.fixer import Replacement
from regreen.ecosystems.layout import join
from regreen.ecosystems.remedy import (
    Diagnostic,
    Fix,
    Imports,
    Remedies,
    Source,
    lines_of,
    replacing,
    span_of,
)

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_IMPORT = re.compile(
    r"""(?m)^import (?P<type>type )?(?P<default>[\w$]+)?,? ?(?:\* as (?P<all>[\w$]+)"""
    r"""|\{(?P<named>[^{}]*)\})? from (?P<quote>["'])(?P<module>[^"'\n]+)["'](?P<end>;?).*\n"""
)
_UNUSED = re.compile(r"""['"]([\w$]+)['"] is (?:defined|declared) but (?:its value is )?never""")
_ACTS = re.compile(r"(?m)^(?!module\.|exports\.)[\w$]+([.(\[]|\s=)")  # at the top level
_LISTS = ("arguments", "array", "object", "named_imports", "formal_parameters", "object_pattern")


def _unused_imports(source: Source, found: Sequence[Diagnostic]) -> Iterator[Fix]:
    for each in found:
        name = _UNUSED.search(each.message)
        statements = [n for n in source.nodes(each.line) if n.kind() == "import_statement"]
        if not (name and statements):
            continue
        bound = statements[0].find_all(kind="identifier")
        specifiers = statements[0].find_all(kind="import_specifier")
        own = next((s for s in specifiers if s.text().split()[-1] == name[1]), None)
        if own and len(bound) > len(own.find_all(kind="identifier")):
            yield Fix([_without_item(own)], "Remove unused imports")
        elif own or len(bound) == 1:
            lines = lines_of(statements[0])
            whole = Replacement(source.start(lines.start), source.start(lines.stop), "")
            if source.text[whole.start : whole.end].strip() == statements[0].text():
                yield Fix([whole], "Remove unused imports")


def _without_item(item: "SgNode") -> Replacement:
    siblings = [each for each in (item.parent() or item).children() if each.is_named()]
    spans = [span_of(each) for each in siblings]
    at = spans.index(span_of(item))
    if at + 1 < len(spans):
        return Replacement(spans[at][0], spans[at + 1][0], "")
    return Replacement(spans[at - 1][1] if at else spans[at][0], spans[at][1], "")


def _long_lines(source: Source, found: Sequence[Diagnostic]) -> Iterator[Fix]:
    """The longest list on the line gets a line for each item, or else an operator gets a break."""
    unit = re.search(r"(?m)^(\t| {2,4})(?=[^\s*])", source.text)
    for each in (each for each in found if each.line_limit):
        outer = source.indent(each.line)
        inner = outer + (unit[1] if unit else "  ")
        nodes = [
            n for n in source.nodes(each.line) if lines_of(n) == range(each.line, each.line + 1)
        ]
        breaks = [
            n for n in nodes if n.kind() in (*_LISTS, "binary_expression", "ternary_expression")
        ]
        node = max(breaks, key=lambda one: len(one.text()), default=None)
        if node is None or node.find(kind="comment") or node.inside(kind="template_string"):
            continue
        parts = [child.text() for child in node.children() if child.is_named()]
        if node.kind() == "ternary_expression":
            text = f"{parts[0]}\n{inner}? {parts[1]}\n{inner}: {parts[2]}"
        elif node.kind() == "binary_expression":
            text = f"{parts[0]} {node.children()[1].text()}\n{inner}{parts[1]}"
        elif parts and not re.search(r"[\[,] *,", node.text()):  # an array's holes are items too
            rows = ",\n".join(inner + part for part in parts)
            text = f"{node.text()[0]}\n{rows}\n{outer}{node.text()[-1]}"
        else:
            continue
        yield Fix([replacing(node, text)], "Wrap long lines")


def _bound(path: str, text: str) -> Iterator[tuple[str, str]]:
    """An origin is `CLAUSE from MODULE`. A module of the project's starts with a slash."""
    for found in _IMPORT.finditer(text):
        module = found["module"]
        module = f"/{join(path, '..', module)}" if module.startswith(".") else module
        kind = found["type"] or ""
        if found["default"]:
            yield found["default"], f"{kind}{found['default']} from {module}"
        if found["all"]:
            yield found["all"], f"{kind}* as {found['all']} from {module}"
        for item in filter(None, map(str.split, (found["named"] or "").split(","))):
            yield item[-1], f"{kind}{{ {' '.join(item)} }} from {module}"


def _add(source: Source, _name: str, origin: str) -> list[Replacement]:
    clause, _, module = origin.rpartition(" from ")
    if module.startswith("/"):
        module = posixpath.relpath(module, f"/{posixpath.dirname(source.path)}")
        module = module if module.startswith(".") else f"./{module}"
    others = list(_IMPORT.finditer(source.text))
    for found in others:
        if found["module"] == module and found["named"] and clause[0] == "{" and not found["type"]:
            at = found.start("named") + len(found["named"].rstrip(", \n"))
            return [Replacement(at, at, f", {clause[2:-2]}")]
    if not others and not re.search(r"(?m)^export ", source.text):
        return []  # not a module of this kind
    quote, end = others[-1].group("quote", "end") if others else ('"', ";")
    head = re.match(r"""(?:(?://|#!|["']use ).*\n)*""", source.text)
    at = others[-1].end() if others else head.end() if head else 0
    statement = f"import {clause} from {quote}{module}{quote}{end}\n"
    return [Replacement(at, at, statement if others else f"{statement}\n")]


def _doubt(source: Source, after: str) -> str | None:
    """A module that is no longer imported no longer runs."""
    old, new = (
        {m["module"] for m in _IMPORT.finditer(t) if not m["type"]} for t in (source.text, after)
    )
    for module in sorted(old - new):
        start = join(source.path, "..", module.removesuffix(".js"))
        own = [
            p for p in source.files.imports(source.path) if re.match(rf"{re.escape(start)}[./]", p)
        ]
        if own and _ACTS.search(source.files.text(own[0])):
            return f"{source.path} may need its import of {module}: importing it has an effect"
    return None


_BUILT_IN = """Array Boolean Error JSON Math Number Object Promise RegExp String TypeError console
concat endsWith entries every filter find floor forEach includes indexOf isArray join keys match
parse parseFloat parseInt push reduce replace round slice some sort splice split startsWith
stringify substring toLowerCase toString toUpperCase trim values"""

REMEDIES = Remedies(
    findings=(_unused_imports, _long_lines),
    doubt=_doubt,
    imports=Imports(_bound, _add),
    built_in=_BUILT_IN.split(),
    undefined=r"'?([\w$]+)'? is not defined|Cannot find name '([\w$]+)'",
    unknown=r"(?:has no exported member(?: named)?|does not provide an export named) '([\w$]+)'"
    r"|Property '([\w$]+)' does not exist|([\w$]+)\)? is not a (?:function|constructor)"
    r"|'([\w$]+)' does not exist in type",
    suggested=r"Did you mean(?: to write)? '([\w$]+)'\?",
    suppression=r"// *(?:@ts-(?:expect-error|ignore)"
    r"|eslint-disable-(?:next-)?line|prettier-ignore).*",
    unused_suppression=r"Unused '@ts-expect-error'",
)
