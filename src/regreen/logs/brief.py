"""Write the brief within its budget, check that it has the facts that matter, say what is cut."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

from regreen.evidence import Dropped
from regreen.frozen import frozen
from regreen.logs.analysis import Analysis
from regreen.logs.facts import base_name, short_name
from regreen.logs.quoting import Place, ranked_places
from regreen.logs.view import View
from regreen.text import CountTokens

Range = tuple[int, int]  # raw line numbers, both included

_WIDTH, _MESSAGE_WIDTH = 160, 400
_MOST_ALIKE = 3


@frozen
class Brief:
    text: str
    shown: tuple[Range, ...]
    must_keep: dict[str, str]
    lost: tuple[str, ...]
    widened: bool


def write_brief(
    heading: Sequence[str],
    analyses: Sequence[Analysis],
    total_lines: int,
    budget: int,
    count: CountTokens,
) -> Brief:
    """`heading` is in order of importance, and gets at most half of the budget."""
    head = _fitted(heading, budget // 2, count)
    facts = _must_keep(analyses[0])

    def attempt(pinned: dict[Place, str], widened: bool) -> Brief:
        wanted = chain(pinned.items(), _clipped(analyses))
        quotes = _affordable(wanted, budget - count(head), count)
        while True:
            excerpt, shown = _excerpt(analyses, quotes, total_lines)
            text = "\n".join(filter(None, [head, excerpt]))
            if not quotes or count(text) <= budget:
                break
            quotes.popitem()
        lost = [k for k, v in facts.items() if v not in (head if k == "exit_code" else excerpt)]
        return Brief(text, shown, facts, tuple(lost), widened)

    brief = attempt({}, widened=False)
    if brief.lost:
        brief = attempt(_rows_holding(analyses[0], facts.values()), widened=True)
    return brief


def _clipped(analyses: Sequence[Analysis]) -> Iterator[tuple[Place, str]]:
    """The ranked rows as they would be quoted, less rulers and repetitions."""
    messages = {(0, found.anchor) for found in analyses[0].found[:3]}
    seen: Counter[str] = Counter()
    for index, row in dict.fromkeys(ranked_places(analyses)):
        text, bare = analyses[index].view.texts[row], analyses[index].view.bare[row].strip()
        seen[bare] += 1
        if seen[bare] <= (1 if len(bare) > 25 else _MOST_ALIKE) and re.search(r"[\w^]", bare):
            width = _WIDTH + min(40, len(text) - len(text.lstrip()))
            yield (index, row), _cut(text, _MESSAGE_WIDTH if (index, row) in messages else width)


def _rows_holding(cause: Analysis, words: Iterable[str]) -> dict[Place, str]:
    """For each word, its row nearest to the failure, long enough to hold the word."""
    view, anchor = cause.view, cause.found[0].anchor
    reach: dict[int, int] = {}
    for word in words:
        if rows := view.rows_with([word]):
            row = min(rows, key=lambda row: abs(row - anchor))
            reach[row] = max(reach.get(row, _WIDTH), view.texts[row].find(word) + len(word))
    return {(0, row): _cut(view.texts[row], width) for row, width in reach.items()}


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[:width] + "…"


def _affordable(
    wanted: Iterable[tuple[Place, str]], tokens: int, count: CountTokens
) -> dict[Place, str]:
    quotes: dict[Place, str] = {}
    for place, text in wanted:
        if place not in quotes and (cost := count(text + "\n")) <= tokens:
            quotes[place] = text
            tokens -= cost
    return quotes


def _excerpt(
    analyses: Sequence[Analysis], quotes: dict[Place, str], total_lines: int
) -> tuple[str, tuple[Range, ...]]:
    runs: list[list[Place]] = []
    for index, row in sorted(quotes):
        if (
            runs
            and runs[-1][-1][0] == index
            and _adjoin(analyses[index].view, runs[-1][-1][1], row)
        ):
            runs[-1].append((index, row))
        else:
            runs.append([(index, row)])
    if not runs:
        return "", ()
    numbers = [[analyses[index].view.numbers[row] for index, row in run] for run in runs]
    shown = tuple((run[0], run[-1]) for run in numbers)
    labels = [f"{first}-{last}" if last > first else f"{first}" for first, last in shown]
    listed = ", ".join(labels if len(labels) <= 6 else [*labels[:4], "…", labels[-1]])
    lines = [f"----- log ({total_lines} lines, showing {listed}) -----"]
    for label, run in zip(labels, runs, strict=True):
        lines += [
            f"[{label}]{' another step:' if run[0][0] else ''}",
            *map(quotes.__getitem__, run),
        ]
    return "\n".join(lines), shown


def _adjoin(view: View, above: int, below: int) -> bool:
    """Only blank lines and rulers lie between them."""
    near = view.numbers[below] - view.numbers[above] <= below - above <= 5
    return near and not any(re.search(r"[^\W_]", text) for text in view.bare[above + 1 : below])


def _fitted(lines: Sequence[str], tokens: int, count: CountTokens) -> str:
    kept = list(lines)
    while len(kept) > 1 and count("\n".join(kept)) > tokens:
        kept.pop()
    text = "\n".join(kept)
    while text and count(text) > tokens:
        text = text[: len(text) * 3 // 4]
    return text


def _must_keep(cause: Analysis) -> dict[str, str]:
    """Each fact as the log spells it, so that finding it among the quoted lines means something."""
    if not cause.found:
        return {}
    failure = cause.found[0].failure
    spelled = {"message": cause.view.bare[cause.found[0].anchor].strip()[:60]}
    if failure.tests:
        spelled["test"] = short_name(failure.tests[0])
    if failure.frames:
        spelled["stack_top"] = base_name(failure.frames[0].path)[:80]
    facts = {
        k: text for k, text in spelled.items() if re.search(r"\w", text) and cause.view.has(text)
    }
    if failure.exit_code is not None:
        facts["exit_code"] = f"exit code {failure.exit_code}"
    return facts


def dropped_sections(shown: Sequence[Range], cause: Analysis, total: int) -> Iterator[Dropped]:
    first, last = cause.step.lines if cause.step else (1, total)
    unread = [(a + 1, b - 1) for a, b in pairwise(cause.view.numbers) if b > a + 1 and b <= last]
    ranges = [(1, total), (first, last), *shown, *unread]
    borders = sorted({min(line, total + 1) for a, b in ranges for line in (a, b + 1)})
    for start, stop in pairwise(borders):
        if _within(start, shown):
            continue
        if not first <= start <= last:
            reason = f"{'before' if start < first else 'after'} the failing step"
        elif _within(start, unread):
            reason = "only searched for error markers: the step is very large"
        else:
            reason = "less telling than the lines shown"
        yield Dropped((start, stop - 1), reason)


def _within(line: int, ranges: Sequence[Range]) -> bool:
    return any(first <= line <= last for first, last in ranges)
