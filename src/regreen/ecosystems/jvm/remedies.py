"""Remedies for names that javac and kotlinc cannot find."""

import re
from collections.abc import Iterator

from regreen.ecosystems.fixer import Replacement
from regreen.ecosystems.remedy import Imports, Remedies, Source

_IMPORT = re.compile(r"(?m)^import ((?:static )?[\w.]+\.(\w+));?$")


def _bound(_path: str, text: str) -> Iterator[tuple[str, str]]:
    return ((name, origin) for origin, name in _IMPORT.findall(text))


def _add(source: Source, _name: str, origin: str) -> list[Replacement]:
    statement = f"import {origin}{';' * source.path.endswith('.java')}\n"
    if others := list(_IMPORT.finditer(source.text)):
        at = next((each.start() for each in others if each[1] > origin), others[-1].end() + 1)
        return [Replacement(at, at, statement)]
    package = re.search(r"(?m)^package .*\n", source.text)
    at = package.end() if package else 0
    return [Replacement(at, at, f"\n{statement}" if package else f"{statement}\n")]


REMEDIES = Remedies(
    imports=Imports(_bound, _add),
    undefined=r"symbol: +(?:class|variable|method) (\w+)|[Uu]nresolved reference:? '?(\w+)",
)
