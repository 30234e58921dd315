"""A watched function is rewritten in its source, so any runner, bundler or compiler loads it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from regreen.ecosystems.calls import Calls, Insertion
from regreen.ecosystems.runner import Variable

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_HOOK = Path(__file__).with_name("calls_hook.cjs")
_GLOBAL = "globalThis.process.regreenCalls"  # `process` is what Jest lets into its sandbox
# A command may lint before it tests, and xo has a rule against the first of these.
_NO_LINT = "/* eslint-disable */ /* eslint unicorn/no-abusive-eslint-disable: off */"
_VALUES = ("arrow_function", "function_expression", "generator_function")
_STATEMENTS = ("function_declaration", "generator_function_declaration", "method_definition")


def _name(node: SgNode) -> str | None:
    holder = node.parent()
    if holder is None or holder.kind() == "export_statement":
        return name.text() if (name := node.field("name")) else "default"
    given = (holder.field(each) for each in ("name", "key", "left", "property"))
    is_value = node.kind() in (*_VALUES, "class")
    name = (next(filter(None, given), None) if is_value else None) or node.field("name")
    if name is None and holder.kind() in ("return_statement", "arrow_function"):
        return "returned"
    return name.text() if name else None


def _watch(function: SgNode, id: str) -> Iterator[Insertion]:
    parameters, body = function.field("parameters"), function.field("body")
    if function.kind() in _VALUES and function.field("name") is None:
        yield function.range().start.index, f"{_GLOBAL}.watch({id}, "
        yield function.range().end.index, ")"
    elif parameters and body and _can_move(function, parameters):
        words = [child.kind() for child in function.children()]
        inner = f"{'async ' * ('async' in words)}function{'*' * ('*' in words)} {parameters.text()}"
        ending = "return yield*" if "*" in words else "return"
        yield body.range().start.index, f"{{ {ending} {_GLOBAL}.watch({id}, {inner} "
        yield body.range().end.index, ").apply(this, arguments); }"


def _can_move(function: SgNode, parameters: SgNode) -> bool:
    """Whether its body means the same inside a plain function."""
    is_tied = function.find(kind="super") or "new.target" in function.text()
    return not (is_tied or parameters.find(kind="decorator") or _name(function) == "constructor")


def _prelude(root: SgNode) -> Insertion:
    first = next(node for node in root.children() if node.kind() != "hash_bang_line")
    return first.range().start.index, f"// @ts-nocheck\n{_NO_LINT}\n"


CALLS = Calls(
    functions=(*_VALUES, *_STATEMENTS),
    classes=("class_declaration", "abstract_class_declaration", "class"),
    block="statement_block",
    name=_name,
    watch=_watch,
    mark=_GLOBAL + ".ran({}); ",
    note=_GLOBAL + ".saw({}, () => {}); ",
    prelude=_prelude,
    hook={_HOOK.name: _HOOK, "values_hook.cjs": _HOOK.with_name("values_hook.cjs")},
    variable=lambda folder: Variable(
        "NODE_OPTIONS", f"--require={json.dumps(str(folder / _HOOK.name))}"
    ),
)
