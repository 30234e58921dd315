"""All that regreen knows about each language and its tools, one folder each.

A folder holds any of the parts that docs/architecture.md lists. A part is imported when it is
first asked for, so reading a log loads no grammar and no installer.
"""

import importlib
import importlib.util
from functools import cache
from typing import Any

# Where two of them claim the same line or file, the earlier one has it.
NAMES = (
    "python", "javascript", "jvm", "go", "rust", "c", "ruby", "php", "dotnet", "elixir", "generic",
)  # fmt: skip


@cache
def offered(part: str, name: str) -> dict[str, Any]:
    """The value of `name` in each ecosystem's `part` module, where there is one."""
    paths = {each: f"{__name__}.{each}.{part}" for each in NAMES}
    modules = {
        each: importlib.import_module(path)
        for each, path in paths.items()
        if importlib.util.find_spec(path)
    }
    return {each: vars(module)[name] for each, module in modules.items() if name in vars(module)}


def gathered(part: str, name: str) -> tuple[Any, ...]:
    """Every ecosystem's rows of one table, such as `gathered("formats", "FORMATS")`."""
    return tuple(row for rows in offered(part, name).values() for row in rows)
