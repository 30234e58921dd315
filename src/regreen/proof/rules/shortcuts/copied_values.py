"""Values that a repair can only have taken from the tests, wherever it puts them."""

import re
from collections.abc import Iterator
from functools import cached_property
from http import HTTPStatus
from itertools import islice

from regreen.ecosystems.language import language_of
from regreen.ecosystems.roles import is_test_path
from regreen.ecosystems.syntax import is_product_code
from regreen.ecosystems.syntax.nodes import Node, dotted, walk
from regreen.frozen import frozen
from regreen.proof.diff import FileDiff, TextPatch
from regreen.proof.rules.shortcuts.changed_code import ChangedCode, Unit, Value, values_in
from regreen.proof.violations import Kind, Violation

MOST_LOOK_UPS = 200  # for one file; each goes through every test
_MOST_TEST_FILES = 2000
_MOST_MENTIONS = 200
_REACH = 8  # lines within which a test gives an input and expects a result
STATUSES = {float(status) for status in HTTPStatus}
_FAMILIAR = {*range(13), 24, 60, 180, 360, 365, 3600, 86400, 0.5, *STATUSES}
_FAMILIAR |= {10.0**n for n in range(-9, 10)} | {2.0**n - d for n in range(65) for d in (0, 1)}
_LOOKS_FOR = re.compile(r"(?i)(replace\w{0,5}|sub|match\w{0,6}|search|test|find|index\w{0,2})$")


@frozen
class KnownCases:
    """Only tests from before the patch: new code may well come with tests that spell it out."""

    patch: TextPatch

    @cached_property
    def _texts(self) -> list[str]:
        files = self.patch.before
        paths = [path for path in files.paths if is_test_path(path)][:_MOST_TEST_FILES]
        inline = map(_inline_tests, self.patch.where(is_product_code))
        return [text for text in (*inline, *files.texts(paths).values()) if "\0" not in text]

    def around(self, value: Value) -> Iterator[set[Value]]:
        """All that the tests spell out near each mention of a value or a name."""
        mention = _mention(value)
        found = ((text, m.start()) for text in self._texts for m in mention.finditer(text))
        for text, start in islice(found, _MOST_MENTIONS):
            above = text[max(start - 500, 0) : start].split("\n")[-3:]
            near = "\n".join(above) + "\n".join(text[start : start + 1500].split("\n")[:_REACH])
            spelled = {*values_in(near), *re.findall(r"\w+", near), "true", "false"}
            if isinstance(value, str) and len(value) > 3 and value in near:
                yield spelled | {value}  # part of a longer string
            elif value in spelled:
                yield spelled


def _inline_tests(edit: FileDiff) -> str:
    start = (language := language_of(edit.path)) and language.inline_tests
    found = re.search(start.decode(), edit.before) if start else None
    return edit.before[found.end() :] if found else ""


def _mention(value: Value) -> re.Pattern[str]:
    if isinstance(value, float):
        digits = "_?".join(str(int(value))) if value.is_integer() else re.escape(str(value))
        return re.compile(rf"{digits}(?![1-9])")
    piece = re.escape(max(re.split(r"[\n\t\\'\"]", value), key=len) or "\\")
    # The look-behind follows the literal, so that the search can skip ahead to it.
    return re.compile(rf"{piece}(?<!\w{piece})(?!\w)" if value.isalnum() else piece)


def copied_values(code: ChangedCode, cases: KnownCases) -> Iterator[Violation]:
    """To correct a constant is honest; to bring one in beside the old ones is in doubt."""
    old, new = ([each for unit in side for each in _stated(unit)] for side in (code.old, code.new))
    if len(new) <= len(old):
        return
    known = values_in(code.edit.before) | _FAMILIAR
    fresh = [(line, value) for line, value in new if value not in known]
    for line, value in fresh[:MOST_LOOK_UPS]:
        if any(cases.around(value)):
            spelled = f"{value:g}" if isinstance(value, float) else f"'{value:.80}'"
            message = f"This brings in {spelled}, which only a test vouches for."
            yield Violation(Kind.UPKEEP, code.edit.path, line, message)
            return


def _stated(unit: Unit) -> Iterator[tuple[int, Value]]:
    """Numbers other than limits, and phrases that are looked for."""
    limits: set[int] = set()
    for line, node in unit.nodes():
        if node.kind == "raise" or (node.kind == "op" and node.label in ("<", "<=", ">", ">=")):
            limits |= {id(part) for part in walk(node, into_definitions=False)}
        elif node.kind == "const" and type(node.label) in (int, float):
            if id(node) not in limits:
                yield line, float(min(node.label, 1e300))
        elif node.kind == "call" and _LOOKS_FOR.search(dotted(node)):
            yield from ((line, text) for part in node.parts[1:] if (text := _phrase(part)))


def _phrase(node: Node) -> str:
    text = node.label if node.kind == "const" and isinstance(node.label, str) else ""
    return text if len(text) > 7 and not text.isidentifier() else ""
