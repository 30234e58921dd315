"""One piece of material that a model might get to see, and the words in it."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import Literal, get_args

from regreen.errors import InputError

Source = Literal["instructions", "request", "history", "knowledge", "tool", "memory", "state"]
Authority = Literal["policy", "user", "runtime", "repository", "document", "inference"]
Layer = Literal["policy", "task", "evidence", "scratch"]
Kind = Literal["note", "excerpt", "search_hit", "map"]
Classification = Literal["public", "internal", "personal", "restricted"]

SOURCES: tuple[str, ...] = get_args(Source)
RANK: dict[str, int] = {name: rank for rank, name in enumerate(get_args(Authority))}  # 0 wins
SENSITIVITY: dict[str, int] = {name: n for n, name in enumerate(get_args(Classification))}

# For pydantic: a misspelt field is an error, and `tenant: 7` means "7".
STRICT = {"extra": "forbid", "coerce_numbers_to_str": True, "allow_inf_nan": False}


@dataclass(frozen=True, slots=True)
class Observation:
    """How something was seen, as against inferred."""

    __pydantic_config__ = STRICT

    command: str
    exit_code: int | None = None
    environment: str = ""
    time: str = ""


@dataclass(frozen=True, slots=True)
class Item:
    """Give items oldest first: order decides what is recent, and breaks ties."""

    __pydantic_config__ = STRICT

    id: str
    text: str
    source: Source
    authority: Authority
    scope: dict[str, str] = field(default_factory=dict)
    supersedes: str | None = None

    # Its place in the package
    area: str | None = None  # whose share of the budget it spends; by default its source's
    layer: Layer | None = None  # by default from its source and authority
    kind: Kind = "note"
    short_text: str | None = None  # what to show when the whole does not fit, or is old
    priority: int = 0  # within an area, the higher stays longer
    pinned: bool = False  # whole, or the build fails
    key: bool = False  # goes next to the request
    stable: bool = False  # goes in the cached prefix
    left_out: str | None = None  # the caller's own reason to keep it out, for the trim log

    # Where it is from, and what ends it
    origin: str = ""
    observation: Observation | None = None
    valid_for: dict[str, str] = field(default_factory=dict)  # named versions, as in Plan.versions
    expires: str | None = None
    reads: str | None = None  # a later item that reads the same thing replaces this one
    evidence: tuple[str, ...] = ()  # the ids that a summary depends on
    phase: str | None = None
    confidence: float = 1.0

    # What it says
    answers: str | None = None  # the question that it was fetched for
    subject: str | None = None
    claim: str | None = None  # what it says of the subject; by default its text

    # Who may see what
    classification: Classification = "internal"
    classified_fields: dict[str, Classification] = field(default_factory=dict)
    keep_fields: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.id.strip():
            raise InputError("an item's id is empty: give it a name")
        if self.source not in SOURCES:
            raise InputError(f"item {self.id!r}: source must be one of {', '.join(SOURCES)}")
        if self.authority not in RANK:
            raise InputError(f"item {self.id!r}: authority must be one of {', '.join(RANK)}")
        if not 0 <= self.confidence <= 1:
            raise InputError(f"item {self.id!r}: confidence must be from 0 to 1")
        if self.expires:
            moment(self.expires, f"item {self.id!r}: expires")


def area_of(item: Item) -> str:
    return item.area or item.source


def layer_of(item: Item) -> Layer:
    if item.layer:
        return item.layer
    if is_trusted(item):
        return "policy" if item.authority == "policy" and item.source != "request" else "task"
    return "scratch" if (item.source, item.authority) == ("state", "inference") else "evidence"


def is_trusted(item: Item) -> bool:
    """Only the operator's and the user's own instructions are shown outside a fence."""
    return item.source in ("instructions", "request") and item.authority in ("policy", "user")


def is_correction(item: Item) -> bool:
    return item.source == "request" or (item.authority == "user" and bool(item.supersedes))


def is_observation(item: Item) -> bool:
    return item.observation is not None or (item.source == "tool" and item.kind == "note")


def moment(text: str, name: str) -> datetime:
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError as error:
        raise InputError(f"{name} must be a time such as 2030-01-31T12:00:00Z") from error
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)


_WORD = re.compile(r"[-+]?\d+(?:[.,:]\d+)*\w*|\w+(?:[-./:']\w+)*|[^\w\s.,;:'\"`*#()!?-]|!=")
_FILLER = frozenset(
    "a an the is are be been am do does please which of it its this that just also note".split()  # noqa: SIM905
)
_COMMON = _FILLER | frozenset(
    """about and any as at but by can could did for from get had has have how i if in me my no not
    on or our should so them then there they to us was we were what when where who why will with
    would you your""".split()  # noqa: SIM905
)


def words(text: str) -> list[str]:
    """Words, numbers, identifiers and operators as written, without articles and the like."""
    return [word for word in _WORD.findall(text) if word.lower() not in _FILLER or word == "A"]


def terms(text: str) -> set[str]:
    """Rough stems of the words that say what a text is about."""
    return {_stem(word) for word in set(re.findall(r"[^\W_]+", text.lower())) - _COMMON}


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    if not word.isalpha() or len(word) < 4:
        return word
    return word.removesuffix("ing").removesuffix("ed").removesuffix("s").rstrip("eiy") or word


def one_line(text: str, length: int) -> str:
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length and len(text) <= length * 4 else line[:length] + "…"
