"""Runs per day by outcome, laid out as a bar chart."""

import time
from collections import Counter
from dataclasses import dataclass

from regreen.trace import Store
from regreen.trace.store import DAY
from regreen.trace.story import Tone, tone

DAYS = 30
LEGEND: dict[Tone, str] = {
    "good": "green",
    "wait": "needs a person or a retry",
    "bad": "still red",
    "plain": "explained or unfinished",
}


@dataclass(frozen=True)
class Block:
    """One outcome's part of one day's bar. Lengths are percent of the chart."""

    day: float  # its first second, UTC
    tone: Tone
    runs: int
    left: float
    top: float
    height: float


@dataclass(frozen=True)
class Trends:
    runs: int
    fixed: int
    seconds: float
    tokens: int
    cost: float
    blocks: tuple[Block, ...]


def trends(store: Store, search: str) -> Trends:
    since = (time.time() // DAY - DAYS + 1) * DAY
    totals = [total for total in store.daily(search, since=since) if total.day < DAYS]
    days: list[Counter[Tone]] = [Counter() for _ in range(DAYS)]
    for total in totals:
        days[total.day][tone(total.outcome)] += total.runs
    return Trends(
        runs=sum(total.runs for total in totals),
        fixed=sum(total.runs for total in totals if total.outcome == "fixed"),
        seconds=sum(total.seconds for total in totals),
        tokens=sum(total.tokens for total in totals),
        cost=sum(total.cost for total in totals),
        blocks=_stacked(days, since),
    )


def _stacked(days: list[Counter[Tone]], since: float) -> tuple[Block, ...]:
    busiest, blocks = max(day.total() for day in days), []
    for number, day in enumerate(days):
        top = 100.0
        for name in (name for name in LEGEND if day[name]):
            height = 100 * day[name] / busiest
            top -= height
            left = 100 * number / DAYS
            blocks.append(Block(since + number * DAY, name, day[name], left, top, height))
    return tuple(blocks)
