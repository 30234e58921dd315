"""The code that the failing tests really ran, the likeliest to be at fault first."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from regreen.evidence import Failure
from regreen.locate.excerpts import Excerpt, excerpt
from regreen.locate.located import Located
from regreen.repo.trees import Tree
from regreen.source.graph import is_comment
from regreen.source.index import Index, index_of
from regreen.source.symbols import Definition, innermost

_FUNCTIONS = ("function", "method")
_WHOLE, _LONGEST = 20, 28  # lines; a longer function loses its comments and what did not run
_MOST_SHOWN = 6
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}")
_DOCSTRING = re.compile(r'(?ms)^[ \t]*r?""".*?"""')


@dataclass(frozen=True)
class Executed:
    # For each file that was watched: the lines of the functions entered, less skipped statements.
    lines: Mapping[str, set[int]] = field(default_factory=dict)
    # By path and line: what each name in that statement held, the last time that it was reached.
    values: Mapping[tuple[str, int], Mapping[str, str]] = field(default_factory=dict)

    def touches(self, path: str, span: tuple[int, int]) -> bool:
        return not self.lines.get(path, set()).isdisjoint(range(span[0], span[1] + 1))

    def clears(self, index: Index, path: str, span: tuple[int, int]) -> bool:
        """Whether these lines lie in a function, and were seen not to run."""
        if path not in self.lines or self.touches(path, span):
            return False
        around = innermost(index.definitions(path), span[1])
        return around is not None and around.kind in _FUNCTIONS and around.holds(span[0])


NOT_RUN = Executed()


def functions_run(
    tree: Tree,
    executed: Executed,
    failure: Failure,
    located: Located,
    changed: Mapping[str, Collection[int]],
) -> list[Excerpt]:
    """Ranked by changed lines that ran, the failing path, and rare words of the failure."""
    index = index_of(tree)
    code = {
        (path, each): [n for n in _code_lines(index, path, each) if n in ran]
        for path, ran in executed.lines.items()
        for each in index.definitions(path)
        if each.kind in _FUNCTIONS and each.line in ran
    }
    said = _words(" ".join([*failure.tests[:1], failure.message, failure.excerpt]))
    words = {
        (path, each): _words(" ".join(index.lines(path)[n - 1] for n in lines))
        for (path, each), lines in code.items()
    }
    spread = Counter(word for own in words.values() for word in own)

    def new_lines(path: str, each: Definition) -> list[int]:
        return [n for n in code[path, each] if n in changed.get(path, ())]

    def score(key: tuple[str, Definition]) -> float:
        path, each = key
        shared = [*(words[key] & said), *(_words(each.name) & said & words[key])]
        likeness = sum(1 / spread[word] for word in shared) / max(1, len(words[key]) / 25)
        nearness = located.nearness(path, each.lines, "") / 2
        return 4 * bool(new_lines(path, each)) + nearness + min(4, 2 * likeness)

    def focus(path: str, each: Definition) -> list[int]:
        pointed = [n for c in located.candidates if c.path == path for n in c.lines]
        rare = {word for word in said if spread[word] <= 2}
        alike = [n for n in code[path, each] if _words(index.lines(path)[n - 1]) & rare]
        return [*pointed, *new_lines(path, each), *alike]

    best = sorted(code, key=score, reverse=True)[:_MOST_SHOWN]
    return [_shown(index, *key, code[key], focus(*key)) for key in best]


def _shown(
    index: Index, path: str, function: Definition, ran: Sequence[int], focus: Sequence[int]
) -> Excerpt:
    first, last = function.lines
    if last - first >= _WHOLE:
        hidden = set(range(first, last + 1)) - set(ran)
        reason = "the failing test ran these lines"
        return excerpt(index, path, function.lines, reason, focus, _LONGEST, hidden)
    skipped = ", ".join(_ranges(set(_code_lines(index, path, function)) - set(ran)))
    reason = "the failing test ran it" + f", but not {skipped}" * bool(skipped)
    return excerpt(index, path, function.lines, reason)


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
