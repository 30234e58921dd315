"""Runs over time by outcome, laid out as a bar chart."""

import math
import time
from collections import Counter, defaultdict

from regreen.frozen import frozen
from regreen.trace import Store
from regreen.trace.store import DAY, Filters
from regreen.trace.story import Tone, tone

_USUAL_DAYS = 30
_MOST_BARS = 60
LEGEND: dict[Tone, str] = {
    "good": "green",
    "wait": "needs a person or a retry",
    "bad": "still red",
    "plain": "other",
}


@frozen
class Block:
    """One outcome's part of one bar. Lengths are percent of the chart."""

    day: float  # the bar's first second, UTC
    tone: Tone
    runs: int
    left: float
    top: float
    width: float
    height: float


@frozen
class Trends:
    runs: int
    fixed: int
    seconds: float
    tokens: int
    cost: float
    tones: Counter[Tone]
    first: float  # the first and last day's first second, UTC
    last: float
    days_per_bar: int
    busiest: int  # the runs in the highest bar
    blocks: tuple[Block, ...]


def trends(store: Store, search: str, only: Filters) -> Trends | None:
    """Of exactly the runs that the history lists. `since` and `before` are midnights, UTC."""
    if not (totals := store.daily(search, **only)):
        return None
    since, before = only.get("since"), only.get("before")
    origin = int((since or 0) // DAY)
    days = [origin + total.day for total in totals]
    last = max(*days, int((time.time() if before is None else before - 1) // DAY))
    first = min(*days, last - _USUAL_DAYS + 1) if since is None else origin
    step = math.ceil((last - first + 1) / _MOST_BARS)
    bars: dict[int, Counter[Tone]] = defaultdict(Counter)
    for day, total in zip(days, totals, strict=True):
        bars[(day - first) // step][tone(total.outcome)] += total.runs
    busiest = max(bar.total() for bar in bars.values())
    slot, blocks = 100 / ((last - first) // step + 1), []
    for number, bar in bars.items():
        top, start = 100.0, (first + number * step) * DAY
        for name in (name for name in LEGEND if bar[name]):
            height = 100 * bar[name] / busiest
            top -= height
            left = (number + 0.1) * slot
            blocks.append(Block(start, name, bar[name], left, top, 0.8 * slot, height))
    return Trends(
        runs=sum(total.runs for total in totals),
        fixed=sum(total.runs for total in totals if total.outcome == "fixed"),
        seconds=sum(total.seconds for total in totals),
        tokens=sum(total.tokens for total in totals),
        cost=sum(total.cost for total in totals),
        tones=sum(bars.values(), Counter()),
        first=first * DAY,
        last=last * DAY,
        days_per_bar=step,
        busiest=busiest,
        blocks=tuple(blocks),
    )
