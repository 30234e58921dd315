"""The code that the failing tests really ran, the likeliest to be at fault first."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import field
from itertools import accumulate, groupby
from typing import TYPE_CHECKING

from regreen.ecosystems.roles import is_test_path
from regreen.frozen import frozen
from regreen.locate.call_graph import is_set_up
from regreen.locate.excerpts import Excerpt, excerpt
from regreen.locate.located import Located
from regreen.repo.trees import Tree
from regreen.source.graph import is_comment
from regreen.source.index import Index, index_of
from regreen.source.symbols import Definition, innermost

if TYPE_CHECKING:
    from regreen.locate.changes import ShownHunk

_FUNCTIONS = ("function", "method")
# Lines. A function that is not shown whole loses its comments and what did not run.
_LONGEST, _LATER = 26, 12  # for the likeliest, and for the others
_MOST_SHOWN, _MOST_GUESSED, _MOST_FOCUSED = 6, 3, 4
_A_NEW_LINE, _A_RARE_WORD = 2, 0.5  # where a word that no other function has counts as 1
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}")
_HANDS_ON = re.compile(r"\s*(?:self\.|this\.)?_*(\w+)\s*(?::[^=]+=|[=:])\s*\1[,;]?\s*")
_DOCSTRING = re.compile(r'(?ms)^[ \t]*r?""".*?"""')


@frozen
class Executed:
    # For each file that was watched: the lines of the functions entered, less skipped statements.
    lines: Mapping[str, set[int]] = field(default_factory=dict)
    # By path and line: what each name in that statement held, the last time that it was reached.
    values: Mapping[tuple[str, int], Mapping[str, str]] = field(default_factory=dict)
    passes: Mapping[tuple[str, int], int] = field(default_factory=dict)  # how often it was

    def touches(self, path: str, span: tuple[int, int]) -> bool:
        return not self.lines.get(path, set()).isdisjoint(range(span[0], span[1] + 1))

    def clears(self, index: Index, path: str, span: tuple[int, int]) -> bool:
        """Whether these lines lie in a function, and were seen not to run."""
        if path not in self.lines or self.touches(path, span):
            return False
        around = innermost(index.definitions(path), span[1])
        return around is not None and around.kind in _FUNCTIONS and around.holds(span[0])


NOT_RUN = Executed()


@frozen
class _Function:
    path: str
    definition: Definition
    ran: Mapping[int, set[str]]  # the words of each line; none where it only hands a value on


def functions_run(
    tree: Tree, executed: Executed, said: str, located: Located, hunks: Sequence["ShownHunk"]
) -> list[Excerpt]:
    """Ranked by changed lines that ran, the failing path, and words that few of them share with
    what the failure `said` or with the change: code that relied on what changed spells it too."""
    index = index_of(tree)
    functions = list(_functions(index, executed))
    spread = Counter(word for each in functions for word in set().union(*each.ran.values()))
    edited = " ".join(row for h in hunks if not is_test_path(h.path) for row in h.edited_code)
    clues = (_words(said), _words(edited))
    # A test cannot be read without the helpers that it calls.
    called = (unit for unit in located.units if unit.depth == 1 and is_test_path(unit.path))
    helpers = {(unit.path, unit.name) for unit in called if not is_set_up(unit.name or "")}

    def is_new(path: str, line: int) -> bool:
        return any(h.path == path and h.lines[0] <= line <= h.lines[1] for h in hunks)

    def likeness(words: set[str], clue: set[str]) -> float:
        return sum(1 / spread[word] for word in words & clue if spread[word])

    def weights(each: _Function) -> dict[int, float]:
        """A changed line is like the change for no better reason than that."""
        return {
            line: _A_NEW_LINE + likeness(words, clues[0])
            if is_new(each.path, line)
            else sum(likeness(words, clue) for clue in clues)
            for line, words in each.ran.items()
            if words
        }

    def score(each: _Function) -> float:
        name = likeness(_words(each.definition.name), clues[0])
        # They all ran, so that reading also leads to one says less than a single rare word.
        nearness = located.nearness(each.path, each.definition.lines, "") / 8
        is_helper = (each.path, each.definition.qualified) in helpers
        return min(4, max(weights(each).values(), default=0)) + name + nearness + is_helper

    def focus(each: _Function) -> list[int]:
        pointed = [n for c in located.candidates if c.path == each.path for n in c.lines]
        weight = weights(each)
        alike = sorted((n for n in weight if weight[n] >= _A_RARE_WORD), key=lambda n: -weight[n])
        return list(dict.fromkeys(n for n in (*pointed, *alike[:_MOST_FOCUSED]) if n in weight))

    ranked = enumerate(sorted(functions, key=score, reverse=True)[:_MOST_SHOWN])
    best = [f for at, f in ranked if at < _MOST_GUESSED or max(weights(f).values(), default=0) >= 1]
    return [
        _shown(index, f, focus(f), _LATER if place else _LONGEST) for place, f in enumerate(best)
    ]


def _functions(index: Index, executed: Executed) -> Iterator[_Function]:
    for path, ran in executed.lines.items():
        for each in index.definitions(path):
            if each.kind in _FUNCTIONS and each.line in ran:
                code = set(_code_lines(index, path, each)) & ran
                code -= _parameter_lines(index, path, each)
                rows = ((n, index.lines(path)[n - 1]) for n in sorted(code))
                own = {n: set() if _HANDS_ON.fullmatch(row) else _words(row) for n, row in rows}
                yield _Function(path, each, own)


def _shown(index: Index, function: _Function, focus: Sequence[int], most: int) -> Excerpt:
    path, definition, ran = function.path, function.definition, set(function.ran)
    first, last = definition.lines
    if last - first >= most:
        hidden, reason = set(range(first, last + 1)) - ran, "the failing test ran these lines"
        return excerpt(index, path, definition.lines, reason, focus, most, hidden)
    body = set(_code_lines(index, path, definition)) - _parameter_lines(index, path, definition)
    skipped = ", ".join(_ranges({n for n in body - ran if n > definition.line}))
    reason = "the failing test ran it" + f", but not {skipped}" * bool(skipped)
    return excerpt(index, path, definition.lines, reason)


def _parameter_lines(index: Index, path: str, function: Definition) -> set[int]:
    """Those of a signature that is long enough to crowd out the body."""
    lines = index.lines(path)[function.line - 1 : function.lines[1]]
    depths = accumulate(line.count("(") - line.count(")") for line in lines)
    rows = next((count for count, depth in enumerate(depths) if depth <= 0), 0)
    return set(range(function.line + 1, function.line + rows + 1)) if rows > 2 else set()


def _code_lines(index: Index, path: str, function: Definition) -> list[int]:
    first, last = function.lines
    text = "\n".join(index.lines(path)[first - 1 : last])
    lines = _DOCSTRING.sub(lambda found: "\n" * found[0].count("\n"), text).split("\n")
    return [n for n, line in enumerate(lines, first) if line.strip() and not is_comment(line)]


def _ranges(numbers: Collection[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in run)
        yield f"{first}-{rest[-1]}" if rest else str(first)


def _words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)}
