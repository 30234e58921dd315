"""Remedies for what Go's compiler refuses."""

import re
from collections.abc import Iterator, Sequence

from regreen.ecosystems.fixer import Replacement
from regreen.ecosystems.remedy import Diagnostic, Fix, Imports, Remedies, Source

_IMPORTS = re.compile(r'(?m)^import\s*(\([^()]*\)|[\w. ]*"[^"\n]+")')
_SPEC = re.compile(r'(?:(\w+) )?"(?:[^"\n]*/)??([\w-]+)(?:/v\d+)?"')
_STANDARD = "bufio bytes context errors fmt io log math os regexp sort strconv strings sync time"


def _unused_imports(source: Source, found: Sequence[Diagnostic]) -> Iterator[Fix]:
    """One that is there for its effect is named `_`, and is not reported."""
    for each in found:
        if re.search(r"imported (as \w+ )?and not used", each.message):
            line = Replacement(source.start(each.line), source.start(each.line + 1), "")
            yield Fix([line], "Remove unused imports")


def _bound(_path: str, text: str) -> Iterator[tuple[str, str]]:
    for spec in _SPEC.finditer("\n".join(_IMPORTS.findall(text))):
        yield spec[1] or spec[2], spec[0]


def _add(source: Source, _name: str, origin: str) -> list[Replacement]:
    found = _IMPORTS.search(source.text)
    if found is None:
        clause = re.search(r"(?m)^package .*\n", source.text)
        return [Replacement(clause.end(), clause.end(), f"\nimport {origin}\n")] if clause else []
    if not found[1].startswith("("):
        specs = sorted([found[1], origin], key=lambda spec: spec.split()[-1])
        return [Replacement(*found.span(1), "(\n\t{}\n\t{}\n)".format(*specs))]
    later = (s for s in _SPEC.finditer(found[1]) if s[0].split()[-1] > origin.split()[-1])
    at = found.start(1) + next((spec.start() for spec in later), len(found[1]) - 1)
    start = source.start(source.line_at(at))
    return [Replacement(start, start, f"\t{origin}\n")]


def _standard(source: Source, name: str) -> str | None:
    return f'"{name}"' if name in _STANDARD.split() and f"{name}." in source.text else None


REMEDIES = Remedies(
    findings=(_unused_imports,),
    imports=Imports(_bound, _add, _standard),
    undefined=r"undefined: (\w+)(?!\S)",
    unknown=r"undefined: \w+\.(\w+)|has no field or method (\w+)|unknown field (\w+)",
    suggested=r"but (?:does have (?:field |method )?|have )(\w+)",
    suppression=r"//(?:nolint|lint:ignore|go:).*",
)
