"""What a build returns, and the log of every cut that it made."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from regreen.context.items import Item, area_of
from regreen.text import CountTokens

Disposition = Literal[
    "withheld",  # another tenant's, classified too high, or claiming more authority than it may
    "excluded",
    "out_of_scope",
    "deferred",  # no question has asked for it
    "superseded",
    "stale",
    "cleared",  # by a change of phase
    "background",
    "outranked",
    "duplicate",
    "dropped",  # for the budget
    "deleted",
    "shrunk",  # this and the next leave the item in the package
    "redacted",
]
PARTIAL = ("shrunk", "redacted")


@dataclass(frozen=True, slots=True)
class Cut:
    id: str
    decision: Disposition
    reason: str
    tokens: int  # taken out
    area: str


@dataclass(frozen=True, slots=True)
class Event:
    event: Literal["context_admit", "context_evict", "decision"]
    id: str
    reason: str  # for a decision: its result
    tokens: int = 0
    source: str | None = None
    authority: str | None = None
    scope: dict[str, str] = field(default_factory=dict)
    freshness: str | None = None
    evidence: tuple[str, ...] = ()
    reverses: str | None = None
    cause: str | None = None


@dataclass(frozen=True)
class Conflict:
    subject: str
    claims: dict[str, str]  # by item id


@dataclass(frozen=True)
class Section:
    title: str
    tokens: int
    items: tuple[str, ...]


@dataclass(frozen=True)
class CacheUnit:
    """A stretch of the text with one lifetime. Its hash covers all that stands before it, too."""

    name: str
    hash: str
    end: int  # in characters of the text
    tokens: int
    items: tuple[str, ...]
    checked: tuple[str, ...]  # the conditions that would have invalidated it
    reused: bool


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user"]
    text: str
    cache: bool  # a provider may cache everything up to the end of this message


@dataclass(frozen=True)
class Tokens:
    fetched: int = 0
    admitted: int = 0
    cached: int = 0
    discarded: int = 0
    generated: int = 0


@dataclass(frozen=True)
class Call:
    """The figures of one package. It holds none of the text."""

    phase: str | None
    offered: int
    passed: int  # items that got through admission, whether or not they then fitted
    admitted: tuple[str, ...]
    conflicts: int
    tokens: Tokens
    areas: dict[str, Tokens]


@dataclass(frozen=True)
class Stop:
    reason: Literal["evidence_conflict", "budget"]
    message: str


@dataclass(frozen=True)
class Package:
    text: str
    tokens: int
    limit: int
    hash: str
    admitted: tuple[str, ...]
    trim_log: tuple[Cut, ...]
    warnings: tuple[str, ...]
    conflicts: tuple[Conflict, ...]
    stop: Stop | None
    sections: tuple[Section, ...]
    units: tuple[CacheUnit, ...]
    admissions: tuple[Event, ...]
    call: Call

    @property
    def events(self) -> tuple[Event, ...]:
        evictions = (
            Event("context_evict", cut.id, f"{cut.decision}: {cut.reason}", cut.tokens)
            for cut in self.trim_log
            if cut.decision not in PARTIAL
        )
        return (*self.admissions, *evictions)

    @property
    def messages(self) -> tuple[Message, ...]:
        """The same bytes as `text`, cut at the cache units."""
        messages, start = [], 0
        for unit in self.units:
            role: Literal["system", "user"] = "system" if unit.name == "policy" else "user"
            messages.append(Message(role, self.text[start : unit.end], cache=True))
            start = unit.end
        return (*messages, Message("user", self.text[start:], cache=False))


Objection = tuple[Disposition, str] | None


class TrimLog:
    def __init__(self, count: CountTokens) -> None:
        self.count = count
        self.cuts: list[Cut] = []

    def cut(
        self, item: Item, decision: Disposition, reason: str, tokens: int | None = None
    ) -> None:
        size = self.count(item.text) if tokens is None else max(tokens, 0)
        self.cuts.append(Cut(item.id, decision, reason, size, area_of(item)))

    def shrink(self, item: Item, text: str, reason: str) -> Item:
        self.cut(item, "shrunk", reason, self.count(item.text) - self.count(text))
        return replace(item, text=text)

    def sift(self, items: Iterable[Item], objection: Callable[[Item], Objection]) -> list[Item]:
        """The items that nothing speaks against."""
        kept = []
        for item in items:
            if found := objection(item):
                self.cut(item, *found)
            else:
                kept.append(item)
        return kept
