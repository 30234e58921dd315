"""Reads for a model or a person: whole units with line numbers, pinned to a blob."""

import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from regreen.ecosystems.layout import is_under, join, nearest_first
from regreen.ecosystems.roles import is_test_path
from regreen.errors import InputError
from regreen.evidence import Candidate
from regreen.frozen import frozen
from regreen.locate.call_graph import unit_at
from regreen.locate.located import Located, Unit
from regreen.repo.trees import SUBMODULE, SYMLINK, Tree
from regreen.source.index import Index, index_of
from regreen.source.symbols import find_definitions
from regreen.text import indent_of

_WHOLE_FILE = 40  # lines; a file this short is shown whole
_LONG_UNIT, _SHORT_UNIT, _MAX_RANGE = 120, 16, 400
_UNITS_PER_FILE, _MAX_EXCERPTS, _MAX_SYMBOLS, _MAX_PARSED = 3, 8, 5, 200
_MAX_TESTS, _NEAR = 3, 2  # excerpts of test files; steps from where the evidence points
_MAX_SEARCHED, _HITS_PER_FILE = 10, 8
_LEAD_IN = 10  # lines above one that matters, which say more than a long unit's first
_MAX_LINE, _MAX_LISTED = 400, 200
_ASSERTION = re.compile(r"\s*(?:(?:self\.)?assert(?:[A-Z]\w*|_\w+)?[ (.!]|expect\()")


@frozen
class Excerpt:
    path: str
    lines: tuple[int, int]
    blob: str
    text: str  # numbered lines
    short_text: str  # the signature, the call sites and the failing lines
    reason: str


def excerpts(tree: Tree, located: Located, most: int = _LONG_UNIT) -> list[Excerpt]:
    """The units nearest to the failure, read from `tree`; the best of each file first."""
    index = index_of(tree)
    readable = index.texts(candidate.path for candidate in located.candidates)
    words = [*located.terms, *sorted({u.name.rpartition(".")[2] for u in located.units if u.name})]
    ranked = []
    for rank, candidate in enumerate(located.candidates):
        units = _units(index, candidate, located) if readable.get(candidate.path) else []
        for place, unit in enumerate(units):
            if unit.depth <= _NEAR or not (rank or place):
                ranked.append((rank + 2 * place, candidate, unit, place))
    found: list[Excerpt] = []
    for _, candidate, unit, place in sorted(ranked, key=lambda row: row[0]):
        # One fault can fail a hundred tests, and a few of them say all that the rest would.
        tests = sum(is_test_path(each.path) for each in found)
        is_vague = unit.name is None and unit.lines[1] - unit.lines[0] >= _WHOLE_FILE
        if is_test_path(unit.path) and (tests >= _MAX_TESTS or (tests and is_vague)):
            continue
        later = f"used by {unit.via}" if unit.via else "on the failing path"
        focus = [*candidate.lines, *_lines_naming(index, unit, words)]
        found.append(
            excerpt(index, unit.path, unit.lines, later if place else candidate.reason, focus, most)
        )
    return found[:_MAX_EXCERPTS]


def _units(index: Index, candidate: Candidate, located: Located) -> list[Unit]:
    path = candidate.path
    whole = Unit(path, None, (1, len(index.lines(path))), 0)
    if whole.lines[1] <= _WHOLE_FILE:
        return [whole]
    own = [unit for unit in located.units if unit.path == path]
    pointed = [
        next((u for u in own if u.name and u.lines[0] <= line <= u.lines[1]), None)
        or unit_at(index, path, line)
        for line in candidate.lines
    ]
    nearest = [replace(unit, depth=0) for unit in pointed if unit]
    reached = [_afresh(index, unit) for unit in [*nearest, *own]]
    matched = (
        unit_at(index, path, line) for line in _lines_naming(index, whole, located.terms)[:2]
    )
    units: list[Unit] = []
    for unit in [*filter(None, reached)] or [*filter(None, matched)] or [whole]:
        if not any(u.lines[0] <= unit.lines[1] and unit.lines[0] <= u.lines[1] for u in units):
            units.append(unit)
    return units[:_UNITS_PER_FILE]


def _afresh(index: Index, unit: Unit) -> Unit | None:
    """The unit where it is in this tree: a fixer may have moved it since it was located."""
    same = [d for d in index.definitions(unit.path) if d.qualified == unit.name]
    if same and all(d.lines[0] != unit.lines[0] for d in same):
        return Unit(unit.path, unit.name, same[0].lines, unit.depth, unit.via)
    return unit if unit.lines[0] <= len(index.lines(unit.path)) else None


def _lines_naming(index: Index, unit: Unit, words: Iterable[str]) -> list[int]:
    if not (choice := "|".join(map(re.escape, words))):
        return []
    pattern, (first, last) = re.compile(rf"(?<!\w)(?:{choice})(?!\w)"), unit.lines
    numbered = enumerate(index.lines(unit.path)[first - 1 : last], first)
    return [number for number, line in numbered if pattern.search(line)]


def excerpt(
    index: Index,
    path: str,
    span: tuple[int, int],
    reason: str,
    focus: Sequence[int] = (),
    most: int = _LONG_UNIT,
    hidden: Collection[int] = (),
) -> Excerpt:
    """Lines of a file. Past `most` of them, the signatures and those around `focus` stay."""
    lines = index.lines(path)
    span = (span[0], min(span[1], len(lines)))
    inside = range(span[0], span[1] + 1)
    signatures = [d.line for d in index.definitions(path) if d.line in inside]
    wanted = [line for line in focus if line in inside]

    # In a test that is too long to show, the assertions that held are the first to go.
    is_long_test = wanted and len(inside) > most and is_test_path(path)
    held = set(_assertions(lines, range(span[0], wanted[0]))) if is_long_test else set()
    above = [line - step for step in range(1, _LEAD_IN + 1) for line in wanted[:3]]
    rest = [line for line in (*above, *inside) if line not in held]

    def shown(room: int, reach: int) -> str:
        around = [line + step for line in wanted for step in range(-reach, reach + 1)]
        order = [*signatures[:1], *wanted[:3], *around, *signatures, *rest]
        kept = [line for line in dict.fromkeys(order) if line in inside and line not in hidden]
        return _numbered(lines, inside, set(kept[:room]))

    short = shown(min(_SHORT_UNIT, max(4, len(inside) // 2)), 1)
    return Excerpt(path, span, index.tree.entries[path].blob, shown(most, 4), short, reason)


def _assertions(lines: Sequence[str], among: range) -> Iterator[int]:
    depth = None  # of the assertion that is open
    for number in among:
        line = lines[number - 1]
        own = len(indent_of(line))
        if _ASSERTION.match(line):
            depth = own
        elif depth is not None and own <= depth and not line.lstrip().startswith((")", "]", "}")):
            depth = None
        if depth is not None:
            yield number


def _numbered(lines: Sequence[str], inside: range, kept: Collection[int]) -> str:
    width, rows = len(str(inside.stop - 1)), []
    for number in inside:
        if number in kept:
            line = lines[number - 1]
            cut = line if len(line) <= _MAX_LINE else f"{line[:_MAX_LINE]} [line cut]"
            rows.append(f"{number:>{width}}| {cut}" if cut else f"{number:>{width}}|")
        elif number == inside.start or number - 1 in kept:
            rows.append("...")
    return "\n".join(rows)


def read_range(tree: Tree, path: str, lines: tuple[int, int] | None = None) -> Excerpt:
    """Part of a file, 400 lines at most."""
    index = index_of(tree)
    found = index.layout.resolve(path) if path not in tree.entries else path
    if found is None:
        raise InputError(f"this commit has no file {path}{_suggestion(path, index.layout.paths)}")
    if why := index.why_unreadable(found):
        raise InputError(f"{found} is {why}: it has no text to read")
    total = len(index.lines(found))
    first, last = lines or (1, total)
    first = max(1, first)
    if total and not first <= min(last, total):
        raise InputError(f"{found} has lines 1-{total}: ask for a range within them")
    span = (first, min(last, first + _MAX_RANGE - 1))
    return excerpt(index, found, span, f"asked for; the file has {total} lines", most=_MAX_RANGE)


def list_directory(tree: Tree, path: str = "") -> list[str]:
    """A directory's entries; a subdirectory's name ends in a slash."""
    directory = join(path.strip("/"))
    inside = {
        p.removeprefix(directory).lstrip("/"): e
        for p, e in tree.entries.items()
        if is_under(p, directory)
    }
    if directory and not inside:
        hint = _suggestion(directory, index_of(tree).layout.by_directory)
        raise InputError(f"this commit has no directory {path}{hint}")
    notes = {SUBMODULE: " (submodule)", SYMLINK: " (symbolic link)"}
    names = sorted(
        {
            f"{n.partition('/')[0]}/" if "/" in n else n + notes.get(e.mode, "")
            for n, e in inside.items()
        }
    )
    more = len(names) - _MAX_LISTED
    return [*names[:_MAX_LISTED], f"... {more} more"] if more > 0 else names


def _suggestion(path: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(path, list(known), n=1)
    return f": did you mean {close[0]}?" if close else ": list a directory to see what there is"


def search_text(tree: Tree, text: str, near: Sequence[str] = ()) -> list[Excerpt]:
    """The lines that hold some text, in the files nearest to the failure."""
    if len(text.strip()) < 2 or "\n" in text:
        raise InputError("search for two or more characters of one line")
    index, needle = index_of(tree), text.encode(errors="replace")
    holders = [path for path, content in index.scan(index.layout.paths) if needle in content]
    foreign, found = index.foreign(holders), []
    for path in sorted(nearest_first(holders, near), key=foreign.__contains__)[:_MAX_SEARCHED]:
        lines = index.lines(path)
        hits = [number for number, line in enumerate(lines, 1) if text in line]
        if hits:
            span, kept = (hits[0], hits[-1]), hits[:_HITS_PER_FILE]
            shown = _numbered(lines, range(span[0], span[1] + 1), set(kept))
            reason = f"{len(hits)} line(s) here; {len(holders)} file(s) hold it"
            found.append(Excerpt(path, span, tree.entries[path].blob, shown, shown, reason))
    return found


def search_symbols(tree: Tree, name: str, near: Sequence[str] = ()) -> list[Excerpt]:
    """The five likeliest definitions of a name; where there is none, text that holds it."""
    index, word = index_of(tree), re.split(r"\.|::|#", name.strip().removesuffix("()"))[-1]
    if not word:
        return []
    holders = nearest_first(index.search([word], index.layout.paths)[word], near)
    # A file named after the symbol, or one that declares it, is worth parsing before its users.
    declares = re.compile(
        rf"\b(def|class|fn|func|fun|function|type|struct|const)\s+{re.escape(word)}\b".encode()
    )
    likely = {p for p, content in index.scan(holders) if declares.search(content) or word in p}
    parsed = index.texts(sorted(holders, key=lambda path: path not in likely)[:_MAX_PARSED])
    foreign = index.foreign(parsed)
    paths = sorted(
        nearest_first(parsed, near), key=lambda path: (path in foreign, is_test_path(path))
    )
    for wanted in dict.fromkeys((name.strip().removesuffix("()"), word)):
        defined = [
            (path, d) for path in paths for d in find_definitions(path, parsed[path], wanted)
        ]
        if defined:
            return [
                excerpt(index, p, d.lines, f"defines {d.qualified}")
                for p, d in defined[:_MAX_SYMBOLS]
            ]
    found = []
    for path in paths[:_MAX_SYMBOLS]:
        lines = _lines_naming(index, Unit(path, None, (1, len(index.lines(path))), 0), [word])
        if lines and (unit := unit_at(index, path, lines[0])):
            found.append(excerpt(index, path, unit.lines, f"contains {word!r}", lines))
    return found
