"""Write the brief within its budget, then check that the facts that matter are in it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from regreen.evidence import Dropped
from regreen.logs.analysis import Analysis
from regreen.logs.facts import base_name
from regreen.logs.quoting import ranked_rows
from regreen.logs.view import View

CountTokens = Callable[[str], int]
Range = tuple[int, int]

_WIDTH, _ANCHOR_WIDTH = 160, 400
_MOST_ALIKE = 3
_PIECE = re.compile(r"[A-Z]?[a-z]{1,8}|[A-Z]{1,3}|\d{1,3}|[!-/:-@\[-`{-~]{1,2}|\n| {2,}|\S")


@dataclass(frozen=True)
class Brief:
    text: str
    shown: tuple[Range, ...]
    must_keep: dict[str, str]
    lost: tuple[str, ...]
    widened: bool = False


def estimate_tokens(text: str) -> int:
    """Errs high: it splits more finely than the tokenizers of current models do."""
    return len(_PIECE.findall(text))


def write_brief(
    heading: Sequence[str], analysis: Analysis, total_lines: int, budget: int, count: CountTokens
) -> Brief:
    """`heading` is in order of importance, and gets at most half of the budget."""
    head = _fitted(heading, budget // 2, count)
    view = analysis.view
    must_keep = _must_keep(analysis)
    anchors = {found.anchor for found in analysis.found[:3]}

    def attempt(pinned: dict[int, str], widened: bool) -> Brief:
        rows = _unrepeated(view, ranked_rows(analysis))
        wanted = chain(pinned.items(), ((r, _clip(view.texts[r], r in anchors)) for r in rows))
        quotes = _affordable(wanted, budget - count(head), count)
        while True:
            excerpt, shown = _excerpt(analysis, quotes, total_lines)
            text = "\n".join(filter(None, [head, excerpt]))
            if not quotes or count(text) <= budget:
                break
            quotes.popitem()
        lost = [k for k, v in must_keep.items() if v not in (head if k == "exit_code" else excerpt)]
        return Brief(text, shown, must_keep, tuple(lost), widened)

    brief = attempt({}, widened=False)
    if brief.lost:
        brief = attempt(_rows_holding(analysis, must_keep.values()), widened=True)
    return brief


def dropped_sections(
    shown: Sequence[Range], analysis: Analysis, total_lines: int
) -> tuple[Dropped, ...]:
    first, last = analysis.step.lines if analysis.step else (1, total_lines)
    read = set(analysis.view.numbers)
    borders = sorted(
        {1, first, last + 1, total_lines + 1, *(n for a, b in shown for n in (a, b + 1))}
    )
    dropped = []
    for start, stop in zip(borders, borders[1:], strict=False):
        if any(a <= start <= b for a, b in shown) or start > total_lines:
            continue
        if not first <= start <= last:
            reason = f"{'before' if start < first else 'after'} the failing step"
        elif sum(start <= number < stop for number in read) < stop - start and start > first:
            reason = "searched for error markers only: the step is very large"
        else:
            reason = "less telling than the lines shown"
        dropped.append(Dropped((start, stop - 1), reason))
    return tuple(dropped)


def _must_keep(analysis: Analysis) -> dict[str, str]:
    """Each fact as the log spells it, so that finding it in the brief means something."""
    if not analysis.found:
        return {}
    failure = analysis.found[0].failure
    spelled = {"message": analysis.view.bare[analysis.found[0].anchor].strip()[:60]}
    if failure.tests:
        spelled["test"] = re.split(r"::|[.>› ]", failure.tests[0].split("[")[0].strip())[-1][:80]
    if failure.frames:
        spelled["stack_top"] = base_name(failure.frames[0].path)[:80]
    kept = {name: text for name, text in spelled.items() if text and text in analysis.view.joined}
    if failure.exit_code is not None:
        kept["exit_code"] = f"exit code {failure.exit_code}"
    return kept


def _rows_holding(analysis: Analysis, words: Iterable[str]) -> dict[int, str]:
    """For each word, its row nearest to the failure, clipped around the word if need be."""
    view, anchor = analysis.view, analysis.found[0].anchor
    reach: dict[int, int] = {}
    for word in words:
        if rows := view.rows_with([word]):
            row = min(rows, key=lambda row: abs(row - anchor))
            reach[row] = max(reach.get(row, _WIDTH), view.texts[row].find(word) + len(word))
    return {row: _cut(view.texts[row], width) for row, width in reach.items()}


def _clip(text: str, wide: bool) -> str:
    return _cut(text, _ANCHOR_WIDTH if wide else _WIDTH + len(text) - len(text.lstrip()))


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[:width] + "…"


def _unrepeated(view: View, rows: Iterable[int]) -> Iterable[int]:
    seen: Counter[str] = Counter()
    for row in dict.fromkeys(rows):
        text = view.bare[row].strip()
        seen[text] += 1
        if seen[text] <= (1 if len(text) > 25 else _MOST_ALIKE) and re.search(r"[\w^]", text):
            yield row


def _affordable(
    wanted: Iterable[tuple[int, str]], tokens: int, count: CountTokens
) -> dict[int, str]:
    quotes: dict[int, str] = {}
    for row, text in wanted:
        if row not in quotes and (cost := count(text + "\n")) <= tokens:
            quotes[row] = text
            tokens -= cost
    return quotes


def _excerpt(
    analysis: Analysis, quotes: dict[int, str], total_lines: int
) -> tuple[str, tuple[Range, ...]]:
    view = analysis.view
    runs: list[list[int]] = []
    for row in sorted(quotes):
        if runs and _adjoin(view, runs[-1][-1], row):
            runs[-1].append(row)
        else:
            runs.append([row])
    if not runs:
        return "", ()
    shown = tuple((view.numbers[run[0]], view.numbers[run[-1]]) for run in runs)
    labels = [f"{first}-{last}" if last > first else f"{first}" for first, last in shown]
    listed = ", ".join(labels if len(labels) <= 6 else [*labels[:4], "…", labels[-1]])
    lines = [f"----- log ({total_lines} lines, showing {listed}) -----"]
    for label, run in zip(labels, runs, strict=True):
        lines += [f"[{label}]", *(quotes[row] for row in run)]
    return "\n".join(lines), shown


def _adjoin(view: View, above: int, below: int) -> bool:
    """Only blank lines and rulers lie between them."""
    gap = range(above + 1, below)
    near = view.numbers[below] - view.numbers[above] <= min(5, below - above)
    return near and not any(re.search(r"[^\W_]", view.bare[row]) for row in gap)


def _fitted(lines: Sequence[str], tokens: int, count: CountTokens) -> str:
    kept = list(lines)
    while len(kept) > 1 and count("\n".join(kept)) > tokens:
        kept.pop()
    text = "\n".join(kept)
    while text and count(text) > tokens:
        text = text[: len(text) * 3 // 4]
    return text
