"""The recipes of make and just."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from regreen.ecosystems.tasks import Read, TaskRunner

_LONGEST_VALUE = 10_000  # each may hold the one before it several times


def _recipes(program: str, files: str, read: Read, targets: Sequence[str]) -> Iterator[str]:
    text = next(filter(None, map(read, files.split())), "")
    values = {"PWD": ".", "CURDIR": "."}
    for name, value in re.findall(r"(?m)^(\w+) *[:?]?= *(.*?)\s*$", text):
        values[name] = _expanded(value, values)[:_LONGEST_VALUE]
    for target in targets:
        # Other targets of the same rule may stand beside it, or just's parameters after it.
        before, after = (
            (r"(?:[\w.-]+ +)*", r"[\w. -]*") if program == "make" else ("@?", r"[^:\n]*")
        )
        head = rf"{before}{re.escape(target)}(?: {after})?"
        rule = rf"(?m)^{head}:(?!=)([^#\n]*).*\n((?:\n*[\t ].*\n?)*)"
        if found := re.search(rule, text):
            # Each line has a shell of its own, so a `cd` lasts no longer.
            lines = re.sub(r"\\\r?\n", " ", f"{program} {found[1]}\n{found[2]}").splitlines()
            for line in lines:
                yield _expanded(line.lstrip().lstrip("@-"), values)


def _expanded(text: str, values: dict[str, str]) -> str:
    """An unknown variable is most often named after its program, as in $(MAKE)."""
    return re.sub(r"\$[({](\w+)[)}]", lambda m: values.get(m[1], m[1].lower()), text)


TASK_RUNNERS = (
    TaskRunner(("make", "gmake"), partial(_recipes, "make", "GNUmakefile makefile Makefile")),
    TaskRunner(("just",), partial(_recipes, "just", "justfile Justfile .justfile")),
)
