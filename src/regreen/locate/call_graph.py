"""The failing path: the code where the evidence points, and what that code uses, outwards."""

import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from regreen.ecosystems.language import language_of
from regreen.ecosystems.layout import stem
from regreen.ecosystems.roles import is_test_path, why_foreign
from regreen.locate.clues import Place
from regreen.locate.located import Unit
from regreen.source.graph import is_comment
from regreen.source.index import Index
from regreen.source.spelling import WORD
from regreen.source.symbols import Definition, innermost
from regreen.text import indent_of

_MAX_DEPTH, _MAX_UNITS, _MAX_STARTS, _MAX_FILES = 4, 120, 16, 120
_MAX_NAMESAKES = 3  # a name that more files define says nothing about which is meant
_AROUND = 8  # lines shown around one that no definition holds
_CONTAINERS = ("class", "impl", "module")
_TEST_BLOCK = re.compile(r"\s*(it|test|specify|scenario)\b[\w.]*[( ]")
_SET_UP = re.compile(r"(?i)(set_?up|before_?(each|all)?)(_?(class|method))?")


def failing_path(index: Index, places: Sequence[Place], tests: Sequence[str]) -> list[Unit]:
    units = dict.fromkeys(_starts(index, places, tests))
    seen = {(unit.path, unit.lines) for unit in units}
    walker, queue = _Walker(index), deque(units)
    while queue and len(units) < _MAX_UNITS:
        unit = queue.popleft()
        for path, used in walker.used_by(unit) if unit.depth < _MAX_DEPTH else ():
            if (path, lines := _own_lines(index, path, used)) not in seen:
                seen.add((path, lines))
                reached = Unit(
                    path, used.qualified, lines, unit.depth + 1, unit.name or stem(unit.path)
                )
                units[reached] = None
                queue.append(reached)
    return list(units)[:_MAX_UNITS]


def _starts(index: Index, places: Sequence[Place], tests: Sequence[str]) -> list[Unit]:
    index.texts(place.path for place in places)
    units: list[Unit] = []
    for place in dict.fromkeys(places):
        if len(units) >= _MAX_STARTS or why_foreign(place.path):
            continue
        if place.line is not None:
            own = [unit_at(index, place.path, place.line)]
        else:
            lines = islice(_test_lines(index, place.path, tests), _MAX_STARTS)
            own = [unit_at(index, place.path, line) for line in lines]
            if not own and not any(p.path == place.path and p.line for p in places):
                own = [Unit(place.path, None, (1, len(index.lines(place.path))), 0)]
        units += [unit for unit in own if unit and unit not in units]
    return units


def _test_lines(index: Index, path: str, tests: Sequence[str]) -> Iterator[int]:
    yield from (d.line for d in index.definitions(path) if d.name in tests)
    is_data = language_of(path) is None
    for number, line in enumerate(index.lines(path), 1):
        if is_data and any(test in line for test in tests):
            yield number
        title = _TEST_BLOCK.match(line) and re.search(r"""(["'`])(.+?)\1""", line)
        if title and not is_data and any(test.endswith(title[2]) for test in tests):
            yield number


def unit_at(index: Index, path: str, line: int) -> Unit | None:
    """The definition or test block that holds a line, else the lines around it."""
    lines = index.lines(path)
    if not 1 <= line <= len(lines):
        return None
    around = innermost(index.definitions(path), line)
    if around and around.kind not in _CONTAINERS:
        return Unit(path, around.qualified, around.lines, 0)
    window = (
        max(min(line, first_code_line(lines)), line - _AROUND),
        min(len(lines), line + _AROUND),
    )
    return Unit(path, None, _test_block(lines, line) or window, 0)


def is_set_up(name: str) -> bool:
    return bool(_SET_UP.fullmatch(name.rpartition(".")[2]))


def first_code_line(lines: Sequence[str]) -> int:
    """Below the licence."""
    return next((n for n, line in enumerate(lines, 1) if line.strip() and not is_comment(line)), 1)


def _test_block(lines: Sequence[str], line: int) -> tuple[int, int] | None:
    """An `it(...)` block is a call, not a definition; its indentation shows where it ends."""
    first = next((n for n in range(line, 0, -1) if _TEST_BLOCK.match(lines[n - 1])), None)
    if first is None:
        return None
    depth = len(indent_of(lines[first - 1]))
    for number, text in enumerate(lines[first:], first + 1):
        if text.strip() and len(indent_of(text)) <= depth:
            last = number if re.match(r"\s*([})]|end\b)", text) else number - 1
            return (first, last) if line <= last else None
    return first, len(lines)


def _own_lines(index: Index, path: str, definition: Definition) -> tuple[int, int]:
    """Of a class, only the part before its methods: each of those is a unit by itself."""
    members = (d for d in index.definitions(path) if d.kind in ("method", "function"))
    starts = [d.lines[0] for d in members if definition.line < d.lines[0] <= definition.lines[1]]
    is_cut = starts and definition.kind in _CONTAINERS
    return (definition.lines[0], starts[0] - 1) if is_cut else definition.lines


class _Walker:
    """Matches the names in a unit with definitions in the files that its file can see."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._defined: dict[str, dict[str, list[Definition]]] = {}
        self._visible: dict[str, list[str]] = {}

    def used_by(self, unit: Unit) -> Iterator[tuple[str, Definition]]:
        lines = self._index.lines(unit.path)[unit.lines[0] - 1 : unit.lines[1]]
        code = re.sub(r'(?s:""".*?""")|(^|\s)(# |// ).*', "", "\n".join(lines), flags=re.M)
        words = dict.fromkeys(WORD.findall(code))
        members = set(re.findall(r"(?:\.|->|::)\s*([\w$]+)", code))
        visible = self._sees(unit.path)
        # An object may come from a fixture or a factory, so its class may be one seen earlier.
        known = list(dict.fromkeys([*visible, *self._defined]))
        if unit.depth == 0 and is_test_path(unit.path):
            own = self._index.definitions(unit.path)
            yield from ((unit.path, d) for d in own if is_set_up(d.name))
        for word in words:
            found = self._meanings(word, known if word in members else visible)
            for path, definition in _most_likely(found, unit, word in members, words):
                yield path, definition
                built = self._constructors(path) if definition.kind == "class" else ()
                yield from ((path, d) for d in built if d.parent == definition.qualified)

    def _meanings(self, word: str, paths: Iterable[str]) -> list[tuple[str, Definition]]:
        return [(path, d) for path in paths for d in self._defined.get(path, {}).get(word, ())]

    def _constructors(self, path: str) -> list[Definition]:
        words = language.constructors if (language := language_of(path)) else ()
        return [d for word in words for d in self._defined[path].get(word, ())]

    def _sees(self, path: str) -> list[str]:
        if path not in self._visible:
            self._visible[path] = visible = _visible_from(self._index, path)
            room = max(0, _MAX_FILES - len(self._defined))
            for other in self._index.texts([p for p in visible if p not in self._defined][:room]):
                by_name = self._defined[other] = {}
                for definition in _own_definitions(self._index, other):
                    by_name.setdefault(definition.name, []).append(definition)
        return self._visible[path]


def _own_definitions(index: Index, path: str) -> list[Definition]:
    language, lines = language_of(path), index.lines(path)
    found = index.definitions(path)
    return [d for d in found if not (language and language.is_import(lines[d.line - 1]))]


def _most_likely(
    found: list[tuple[str, Definition]], unit: Unit, is_member: bool, words: Collection[str]
) -> list[tuple[str, Definition]]:
    """Without types, a member is taken for the unit's own class's, or that of a class it names."""
    scope = f"{unit.name}."
    owned, others = [], []
    for path, definition in found:
        owner = definition.parent
        if (path, definition.qualified) == (unit.path, unit.name):
            continue
        is_own = path == unit.path and (scope.startswith(f"{owner}.") if owner else not is_member)
        if is_own or (is_member and (owner or stem(path)).rpartition(".")[2] in words):
            owned.append((path, definition))
        elif not owner or (is_member and definition.kind == "method"):
            others.append((path, definition))
    likely = owned or others
    return likely if len(likely) <= _MAX_NAMESAKES else []


def _visible_from(index: Index, path: str) -> list[str]:
    """A file, its imports, what their barrels hand on, and for a test its fixtures."""
    visible = [path, *index.imports(path)]
    language = language_of(path)
    if language and language.fixture_file and is_test_path(path):
        visible += filter(None, [index.layout.above(path, language.fixture_file)])
    barrels = [other for other in visible[1:] if index.is_barrel(other)]
    for _ in range(2):
        handed_on = [
            p for barrel in index.texts(barrels[:_MAX_STARTS]) for p in index.imports(barrel)
        ]
        barrels = [p for p in dict.fromkeys(handed_on) if p not in visible and index.is_barrel(p)]
        visible += handed_on
    return [p for p in dict.fromkeys(visible) if language_of(p) and not why_foreign(p)]
