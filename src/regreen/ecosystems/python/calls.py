"""A watched function gets one more decorator, below its own."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from regreen.ecosystems.calls import Calls, Insertion
from regreen.ecosystems.runner import Variable
from regreen.ecosystems.setup import IN_SETUP

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_HOOK = "_regreen_calls"
# A step of the job's set-up may import the code too, and no hook watches that.
_PRELUDE = f"""try:
    import {_HOOK}
except ImportError:
    if "{IN_SETUP}" not in __import__("os").environ:
        raise

    class {_HOOK}:
        ran = saw = watch = staticmethod(lambda *_: lambda function: function)


"""


def _name(node: SgNode) -> str | None:
    name = node.field("name")
    return name.text() if name else None


def _watch(function: SgNode, id: str) -> Iterator[Insertion]:
    start, root = function.range().start, function.get_root().root()
    indent = root.text()[: start.index - root.range().start.index].rpartition("\n")[2]
    yield start.index, f"@{_HOOK}.watch({id})\n{indent}"


def _prelude(root: SgNode) -> Insertion:
    """After the docstring and the imports that have to come first."""
    leading = ("comment", "future_import_statement")
    first = next(
        node
        for node in root.children()
        if node.kind() not in leading and [part.kind() for part in node.children()] != ["string"]
    )
    return first.range().start.index, _PRELUDE


CALLS = Calls(
    functions=("function_definition",),
    classes=("class_definition",),
    block="block",
    name=_name,
    watch=_watch,
    mark=_HOOK + ".ran({}); ",
    note=_HOOK + ".saw({}, lambda: {}); ",
    prelude=_prelude,
    hook={
        f"{_HOOK}.py": Path(__file__).with_name("calls_hook.py"),
        "_regreen_values.py": Path(__file__).with_name("values_hook.py"),
        "_regreen_driver.py": Path(__file__).with_name("driver_hook.py"),
    },
    variable=lambda folder: Variable("PYTHONPATH", str(folder), os.pathsep),
    driver=("python3", "-m", "_regreen_driver"),
)
