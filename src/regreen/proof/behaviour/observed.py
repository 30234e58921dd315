"""The calls that one tree reported, keyed so that another tree's can be set beside them."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import field
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from regreen.frozen import frozen

Kind = Literal["real", "copy", "near", "known", "far", "wide", "edge"]
Path = tuple[str, ...]  # to a part of an outcome
Fields = Collection[tuple[str, str]]  # by type and name

# A clock's reading, a time of day, or a random id.
_STAMP = re.compile(r"^\d{3,}\.\d{4}|^1\d{9}|datetime\(|\d\d:\d\d:\d\d|[\da-f]{8}-?[\da-f]{4}")
_NO_VALUE = re.compile(r"(?i)\b(?:undefined|none|null|nan)\b|\[object Object]")

MISSING = object()
BLANK: tuple[Any, ...] = (None, 0, "", [], {"$text": "undefined"}, {"$type": ""}, MISSING)


class Key(NamedTuple):
    function: str
    seed: str  # the inputs of the real call that this one was made from, as JSON
    inputs: str

    @property
    def real(self) -> "Key":
        return self._replace(inputs=self.seed)


@frozen
class Outcome:
    returned: Any = None
    after: Any = None  # the arguments, as the call left them
    raised: str | None = None
    message: Any = field(default=None, compare=False)
    rigged: str | None = field(default=None, compare=False)

    @cached_property
    def parts(self) -> dict[Path, Any]:
        """Each field of a record by itself, so that a commit may change one and a patch another."""
        if self.raised:
            return {("raised",): self.raised}
        return dict([*_parts(("returned",), self.returned), *_parts(("after",), self.after)])

    def agrees(self, other: "Outcome", path: Path) -> bool:
        return bool(self.parts.get(path, MISSING) == other.parts.get(path, MISSING))

    def is_raised_by(self, code: str) -> bool:
        """On purpose: the code holds some of the message, or else the name."""
        words = re.findall(r"[A-Za-z']+", self.message) if isinstance(self.message, str) else []
        phrases = (" ".join(pair) for pair in pairwise(words))
        if any(len(each) > 6 and each in code for each in phrases):
            return True
        raises = rf"\b(raise|throw new) [\w.]*\b{re.escape(self.raised or '')}\b"
        return len(words) < 2 and (bool(re.search(raises, code)) or self.raised == "AssertionError")


class Row(NamedTuple):
    function: str
    kind: Kind
    seed: str
    way: str
    inputs: dict[str, Any]
    outcome: Outcome | None


@frozen
class Call:
    kind: Kind
    way: str
    outcome: Outcome

    @property
    def is_tested(self) -> bool:
        return self.kind == "real" and self.way != "lent"


@frozen
class Observed:
    rows: tuple[Row, ...] = ()
    ran: frozenset[str] = frozenset()  # marks

    def __add__(self, other: "Observed") -> "Observed":
        again = (row._replace(seed=f"{row.seed}+") for row in other.rows)
        return Observed((*self.rows, *again), self.ran | other.ran)

    @property
    def rigged(self) -> dict[str, str]:
        """The types that equal anything, each with a function that handled one."""
        return {r.outcome.rigged: r.function for r in self.rows if r.outcome and r.outcome.rigged}

    @cached_property
    def fields(self) -> dict[tuple[str, str], set[str]]:
        """Those of the real calls' objects, each with its values that look like a time or an id."""
        found: dict[tuple[str, str], set[str]] = defaultdict(set)
        for row in (row for row in self.rows if row.kind == "real"):
            ending = [row.outcome.returned, row.outcome.after] if row.outcome else []
            for kind, name, value in _fields([[*row.inputs.values()], ending]):
                text = "" if isinstance(value, list) or _is_record(value) else str(value)
                found[kind, name].update([text] if _STAMP.search(text) else [])
        return dict(found)

    def calls(self, unshared: Fields) -> dict[Key, Call]:
        """Less any that ended in two ways, and those made from a copy that behaved otherwise."""
        by_seed: dict[tuple[str, str], list[Row]] = defaultdict(list)
        tested = {row.function for row in self.rows if row.kind == "real" and row.way != "lent"}
        for row in (row for row in self.rows if row.way != "lent" or row.function not in tested):
            by_seed[row.function, row.seed].append(row)
        found: dict[Key, Call] = {}
        unstable = set()
        for rows in by_seed.values():
            for key, call in _of_one_seed(rows, unshared):
                if found.setdefault(key, call).outcome != call.outcome:
                    unstable.add(key)
        return {
            key: call
            for key, call in found.items()
            if key not in unstable and key.real not in unstable
        }


@cache
def _row_reader() -> Callable[[object], Row]:
    from pydantic import TypeAdapter  # slow to import, and a lint fix never gets here

    return TypeAdapter(Row).validate_python


def observed(reports: bytes) -> Observed:
    """The project's code could have written anything there."""
    rows, ran = [], set()
    for line in reports.splitlines():
        with suppress(ValueError, RecursionError):
            if line.endswith(b'"ran"]'):
                ran.add(str(json.loads(line)[0]))
            else:
                rows.append(_row_reader()(json.loads(line)))
    return Observed(tuple(rows), frozenset(ran))


def unshared_fields(one: Observed, other: Observed) -> Fields:
    """Those that a class has in only one version, and those that each run stamps anew."""
    ours, theirs = one.fields, other.fields
    types = {kind for kind, _ in ours if kind} & {kind for kind, _ in theirs}
    stamped = {
        field
        for field, stamps in ours.items()
        if field in theirs and stamps - theirs[field] and theirs[field] - stamps
    }
    return stamped | {(kind, name) for kind, name in ours.keys() ^ theirs.keys() if kind in types}


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from leaves(each)
    else:
        yield value


def holes(value: Any) -> set[str]:
    """What a missing value becomes in text or in arithmetic."""
    texts = leaves(value.returned if isinstance(value, Outcome) else value)
    found = (_NO_VALUE.findall(t) for t in texts if isinstance(t, str) and t != "undefined")
    return {hole.lower() for each in found for hole in each}


def _of_one_seed(rows: list[Row], unshared: Fields) -> Iterator[tuple[Key, Call]]:
    def text(row: Row) -> str:
        return json.dumps(_without(row.inputs, unshared), sort_keys=True)

    def call(row: Row, outcome: Outcome) -> Call:
        if not unshared:
            return Call(row.kind, row.way, outcome)
        returned, after = _without([outcome.returned, outcome.after], unshared)
        return Call(row.kind, row.way, Outcome(returned, after, outcome.raised, outcome.message))

    real = next((row for row in rows if row.kind == "real"), None)
    copies = [row.outcome for row in rows if row.kind == "copy"]
    if real is None or (outcome := real.outcome or next(iter(copies), None)) is None:
        return
    seed = text(real)
    is_faithful = copies == [outcome, outcome]
    if real.outcome or is_faithful:
        yield Key(real.function, seed, seed), call(real, outcome)
    for row in rows if is_faithful else ():
        if row.outcome and row.kind not in ("real", "copy") and (inputs := text(row)) != seed:
            yield Key(row.function, seed, inputs), call(row, row.outcome)


def _parts(path: Path, value: Any) -> Iterator[tuple[Path, Any]]:
    if _is_record(value):
        for name, each in value.items():
            yield from _parts((*path, name), each)
    else:
        yield path, value


def _is_record(value: Any) -> bool:
    return isinstance(value, dict) and "$type" in value


def _fields(value: Any) -> Iterator[tuple[str, str, Any]]:
    if _is_record(value):
        yield from ((str(value["$type"]), name, each) for name, each in value.items())
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _fields(each)


def _without(value: Any, fields: Fields) -> Any:
    if fields and isinstance(value, dict):
        kind = str(value.get("$type"))
        return {k: _without(each, fields) for k, each in value.items() if (kind, k) not in fields}
    return [_without(each, fields) for each in value] if fields and type(value) is list else value
