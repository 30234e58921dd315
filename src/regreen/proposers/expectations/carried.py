"""The change's own edit of a text, a number or an error's class, made in the failing tests too."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from regreen.ecosystems.fixer import Replacement
from regreen.ecosystems.language import language_of
from regreen.ecosystems.remedy import Source, span_of
from regreen.ecosystems.roles import is_source
from regreen.repo.trees import Tree
from regreen.source.intent import code_lines

_ERROR = r"\b[A-Z]\w*(?:Error|Exception)\b"
_VALUE = re.compile(rf"""(["'`])(.*?)(?<!\\)\1|(?<![\w.])\d+(?:\.\d+)?(?![\w.])|{_ERROR}""")
_HOLE = re.compile(r"\$?\{[^{}]*\}|%[\d.]*[a-z]")
_NUMBER = re.compile(r"[\d.]+")
_SHORTEST_TEXT, _MOST_SWAPS, _MOST_FILES, _BLOCK_LINES = 4, 3, 20, 2


def swaps_between(green: Tree, red: Tree) -> dict[str, str]:
    """Each value that the source has exchanged for another. Many are no one decision."""
    paths = [path for path in green.changed_paths(red) if language_of(path)]
    swaps: dict[str, str] = {}
    for path in [path for path in paths if is_source(red, path)][:_MOST_FILES]:
        before, after = code_lines(green.read(path)), code_lines(red.read(path))
        was, now = _values(before - after), _values(after - before)
        for kind, at, end, first, last in SequenceMatcher(None, was, now, False).get_opcodes():
            if kind == "replace" and end - at == last - first:
                swaps.update(zip(was[at:end], now[first:last], strict=True))
    return swaps if len(swaps) <= _MOST_SWAPS else {}


def _values(lines: Iterable[str]) -> list[str]:
    """Numbers, classes of error, and the fixed stretches of each string."""
    found = (each for line in lines for each in _VALUE.finditer(line))
    return [part for each in found for part in (_HOLE.split(each[2]) if each[1] else [each[0]])]


def carried(source: Source, swaps: dict[str, str], failing: list[int]) -> Iterator[Replacement]:
    """A text is replaced in every string; anything else, only where a test fails."""
    for old, new in swaps.items():
        # A block that expects an error opens just above the line that raises it.
        above = _BLOCK_LINES if re.fullmatch(_ERROR, old) else 0
        is_telling = len(old.strip()) >= _SHORTEST_TEXT and not (above or _NUMBER.fullmatch(old))
        start, end = (r"(?<![\w.])" * old[:1].isalnum(), r"(?!\w)" * old[-1:].isalnum())
        start = rf"(?:(?<=\\n)|{start})"
        for hit in re.finditer(start + re.escape(old) + end, source.text) if old.strip() else ():
            is_failing = any(0 <= line - source.line_at(hit.start()) <= above for line in failing)
            if _is_in_a_string(source, hit.start()) if is_telling else is_failing:
                yield Replacement(*hit.span(), new)


def _is_in_a_string(source: Source, at: int) -> bool:
    nodes = (node for node in source.nodes(source.line_at(at)) if "string" in node.kind())
    return any(start < at < end for start, end in map(span_of, nodes))
