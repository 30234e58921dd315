"""Runs in the project's own Python, from 3.8 on: values as JSON, their copies and neighbours."""

from __future__ import annotations

import collections
import contextlib
import copy
import datetime
import decimal
import enum
import hashlib
import itertools
import math
import numbers
import os
import re
import sys
import types
from collections.abc import Iterator, Mapping
from typing import Any

_DEEPEST, _WIDEST, _LONGEST, _MOST_PARTS = 6, 40, 400, 3000
_ALIKE = ("éèüñåçô", "ÉÈÜÑÅÇÔ", "zyxabc", "ZYXABC", "-_.,;:!?&'/#", " \t\n")
_JUNK = "x ~!< x"
_OFFSET = re.compile(r"(?<=[T ])(\d\d)(:\d\d[:.\d]*)(Z|[+-]\d\d:\d\d)$")
_SEQUENCES = (list, tuple, collections.deque)
_WITH_A_PLAIN_REPR = ("datetime", "pathlib", "uuid", "re", "ipaddress")
_INSTALLED = re.compile(r"(site|dist)-packages|\A" + re.escape(os.__file__.rpartition("/")[0]))
# What differs from one run to the next.
_SCRATCH = re.compile(
    re.escape(os.environ.get("TMPDIR", "/tmp/").rpartition("/")[0] or "/tmp")
    + r"(/tmp/tmp\w{8})?|(?<= at )0x[0-9a-f]+"
)


def fields_of(value: Any) -> dict[str, Any] | None:
    """The state of an object of one of the project's own classes."""
    kind = type(value)
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    is_own = _INSTALLED.search(file) is None if file else "<locals>" in kind.__qualname__
    if not (is_own or kind is types.SimpleNamespace) or issubclass(kind, (type, enum.Enum)):
        return None
    found = {}
    for owner in kind.__mro__:
        for name, slot in vars(owner).items():
            if type(slot) is types.MemberDescriptorType and "__slots__" in vars(owner):
                with contextlib.suppress(AttributeError):
                    found[name] = slot.__get__(value)
    with contextlib.suppress(AttributeError):
        found.update(object.__getattribute__(value, "__dict__"))
    return found


def described(root: Any) -> Any:
    """Without running the project's code. Raises OverflowError for what is too large."""
    parts = itertools.count()

    def describe(value: Any, around: tuple[int, ...]) -> Any:
        kind = type(value)
        if next(parts) > _MOST_PARTS:
            raise OverflowError
        if value is None or kind is bool:
            return value
        if issubclass(kind, (str, bytes, bytearray, numbers.Number, enum.Enum)):
            return _scalar(value)
        if id(value) in around or len(around) > _DEEPEST:
            return {"$text": "..."}
        inside = (*around, id(value))
        if issubclass(kind, _SEQUENCES):
            items = [describe(each, inside) for each in itertools.islice(value, _WIDEST)]
            return items + [{"$text": f"{len(value)} in all"}] * (len(value) > _WIDEST)
        if issubclass(kind, (set, frozenset)):
            return sorted((describe(each, inside) for each in value), key=str)
        if issubclass(kind, dict):
            pairs = ((describe(k, inside), describe(v, inside)) for k, v in dict.items(value))
            return {"$type": "", **{str(key): each for key, each in pairs}}
        fields = fields_of(value)
        if fields is None:
            return {"$text": _foreign(value)}
        return {"$type": kind.__name__, **{k: describe(v, inside) for k, v in fields.items()}}

    return describe(root, ())


def _scalar(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return {"$text": f"{type(value).__name__}.{value.name}"}
    if isinstance(value, int) and int.bit_length(value) < 1000:
        return int.__int__(value)
    if isinstance(value, (float, decimal.Decimal)) and math.isfinite(value):
        # Rounding errors are no behaviour, but two readings of a clock have to differ.
        return float(value) if 1e9 < value < 1e10 else float(f"{float(value):.11g}")
    text = _SCRATCH.sub("~", str.__str__(value) if isinstance(value, str) else repr(value))
    if len(text) > _LONGEST:
        digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
        return {"$text": f"<{len(text)} characters, {digest}>"}
    return text if isinstance(value, str) else {"$text": text}


def _foreign(value: Any) -> str:
    kind = type(value)
    if kind.__module__.partition(".")[0] in _WITH_A_PLAIN_REPR or kind is range:
        return _SCRATCH.sub("~", repr(value))
    is_named = issubclass(kind, (type, types.FunctionType, types.MethodType))
    return f"<{value.__name__ if is_named else kind.__name__}>"


def copied(value: Any, seen: dict[int, Any]) -> Any:
    """What cannot be copied, such as a lock or a connection, is shared."""
    kind = type(value)
    if kind in (str, int, float, bool, object) or value is None:
        return value
    if id(value) in seen:
        return seen[id(value)]
    if kind is tuple:
        return tuple(copied(each, seen) for each in value)
    try:
        fields = fields_of(value)
        if fields is None and not issubclass(kind, (list, dict)):
            return copy.deepcopy(value)
        twin = seen[id(value)] = copy.copy(value)
    except Exception:
        return value
    if issubclass(kind, list):
        list.__init__(twin, [copied(each, seen) for each in value])
    elif issubclass(kind, dict):
        dict.update(twin, {key: copied(each, seen) for key, each in dict.items(value)})
    for name, each in (fields or {}).items():
        object.__setattr__(twin, name, copied(each, seen))
    return twin


def neighbours(value: Any, plan: Mapping[str, Any], depth: int = 0) -> Iterator[Any]:
    """The kind, the way and the value of each that differs from this one in one place."""
    if depth:
        yield from _changed(value, plan)
    for key, part in _parts(value)[: 8 if depth < 2 else 3] if depth < 5 else ():
        with contextlib.suppress(Exception):
            for kind, way, other in neighbours(part, plan, depth + 1):
                yield kind, f"{key}.{way}", _with(value, key, other)
    names = [] if depth else [(k, part) for k, part in _parts(value) if type(part) is str]
    for (one, first), (two, second) in itertools.combinations(names, 2):  # a row and a column
        for a, b in itertools.product(_known(first, plan)[:10], _known(second, plan)[:10]):
            yield "known", "both", {**value, one: a, two: b}


def _known(value: str, plan: Mapping[str, Any]) -> list[str]:
    """The names that the source spells around this one, the nearest first."""
    words = plan["words"]
    at = words.index(value) if value in words else None
    nearest = [] if at is None else sorted(range(len(words)), key=lambda n: abs(n - at))
    return [words[n] for n in nearest[:16]]


def _parts(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, (list, tuple)):
        return list(enumerate(value[:8]))
    if isinstance(value, dict):
        return list(itertools.islice(value.items(), 8))
    # A private field has invariants that only its class knows.
    return [each for each in (fields_of(value) or {}).items() if not each[0].startswith("_")]


def _with(value: Any, key: Any, part: Any) -> Any:
    if isinstance(value, tuple):
        return tuple.__new__(type(value), (*value[:key], part, *value[key + 1 :]))
    twin = copy.copy(value)
    if twin is value:
        raise TypeError
    if isinstance(value, (list, dict)):
        twin[key] = part
    else:
        object.__setattr__(twin, key, part)
    return twin


def _changed(value: Any, plan: Mapping[str, Any]) -> Iterator[Any]:
    kind = type(value)
    if kind is bool:
        yield "far", "", not value
    elif kind in (int, float, decimal.Decimal):
        yield from _numbers(value, plan)
    elif kind is str:
        yield from _strings(value, plan)
    elif isinstance(value, enum.Enum):
        yield from (("known", "", each) for each in list(type(value))[:8])
    elif kind in (datetime.date, datetime.datetime):
        yield from _dates(value)
    elif kind in (list, tuple) and value:
        others = (value[::-1], value[1:], value[:-1], value + value[:1], value[:1], value * 2)
        yield from (("near", f"order{n}", each) for n, each in enumerate(others) if each)
        yield "wide", "", value[:0]
        if {type(each) is kind for each in value} == {True, False}:
            yield "edge", "more", kind([value[0], value])
    elif kind is dict:
        yield from _mappings(value)


def _dates(value: Any) -> Iterator[Any]:
    for days in (1, 2, 3, 4, 5, 8, -1, -2, -6, 31, 366):
        yield "near", "+-"[days < 0], value + datetime.timedelta(days)
    for hours in (-23, 23) if getattr(value, "tzinfo", None) else ():
        zone = datetime.timezone(datetime.timedelta(hours=hours))
        yield "far", "zone", value.replace(tzinfo=zone)
        yield "far", "instant", value.astimezone(zone)


def _mappings(value: dict[Any, Any]) -> Iterator[Any]:
    for key in itertools.islice(value, 4):
        yield "far", "", {name: each for name, each in value.items() if name != key}
    if any(type(each) is dict for each in value.values()):
        yield "edge", "more", {next(iter(value)): value}


def _numbers(value: Any, plan: Mapping[str, Any]) -> Iterator[Any]:
    kind = type(value)
    steps = (1, 2, 3, 4, -1, -2, -3) if kind is int else (1, 2.5, 0.25, 0.07, -1, -0.25, -0.07)
    for step in steps:
        other = round(value + kind(str(step)), 9)
        is_alike = other * value > 0 or (other > 0 and not value)
        yield "near" if is_alike else "wide", "+-"[step < 0], other
    less = (kind(value * share / 8) for share in (1, 3, 4, 6))
    yield from (("near", "-", each) for each in less if each)
    yield from (("wide", "", each) for each in (kind(0), -value, -value * 3, value * 1000))
    bounds = (kind(n) for n in plan["numbers"] if value / 2 <= n <= value * 2)
    yield from (("near", "bound", each) for each in bounds)
    spelled = (kind(n) + step for n in plan["numbers"] for step in (0, 1))
    yield from (("far", "", each) for each in (value * 2, value * 10, *spelled) if each * value > 0)
    new = (kind(n) + step for n in plan["new"] if not isinstance(n, str) for step in (0, 1, -1))
    yield from (("edge", "", each) for each in (*new, None))


def _strings(value: str, plan: Mapping[str, Any]) -> Iterator[Any]:
    for number, run in enumerate(itertools.islice(re.finditer(r"[0-9]{1,9}", value), 4)):
        for step in (1, 2, -1):
            if int(run[0]) + step > 0:
                digits = str(int(run[0]) + step).zfill(len(run[0]) if run[0][0] == "0" else 0)
                other = value[: run.start()] + digits + value[run.end() :]
                yield "near", f"{number}{'+-'[step < 0]}", other
    words = list(itertools.islice(re.finditer(r"[A-Za-z]{2,}", value), 3))
    for number, word in enumerate(words):
        for other in (word[0] + word[0][-1], word[0][:-1]):
            changed = value[: word.start()] + other + value[word.end() :]
            yield "near" if " " in value else "far", f"word{number}", changed
    yield from (("known", "", each) for each in _known(value, plan))
    yield from _respelled(value, plan)
    if re.fullmatch(r"[\w-]+", value) and words:
        yield from (("far", "", each) for each in plan["own_words"])
    yield from (("far", "markup", each) for each in (f"<{value}>", f"{value}&'"))
    yield from _stretched(value)
    new = (each for each in plan["new"] if isinstance(each, str))
    odd = ("", value.upper(), value.lower(), f" {value} ", f"{value}é", value * 40)
    yield from (("edge", "", each) for each in (*odd, *new, None))


def _stretched(value: str) -> Iterator[Any]:
    """In another time zone, negative, spoiled, or with more of what it has."""
    if found := _OFFSET.search(value):
        day, offset = value[: found.start()], found[3].replace("Z", "+00:00")
        for hour in (0, 23):
            if abs(moved := hour - int(found[1]) + int(offset[:3])) < 24 and offset[4:] == "00":
                yield "far", "zone", f"{day}{found[1]}{found[2]}{moved:+03}:00"
                yield "far", "instant", f"{day}{hour:02}{found[2]}{moved:+03}:00"
    if re.match(r"[$€£]?\d", value):
        yield "edge", "sign", f"-{value}"
    for number, at in enumerate((0, 1, len(value))):
        yield "edge", f"junk{number}", value[:at] + _JUNK + value[at:]
    fields = {each[1]: each for each in re.finditer(r"(?<=[^\W_])([\W_]+)[^\W_]+", value)}
    for field in list(fields.values())[:3]:
        for piece in (field[0], *field[1][:1] * (len(field[1]) > 1)):
            yield "edge", "more", value[: field.start()] + piece + value[field.start() :]
    if "\n" in value.strip():
        yield "edge", "more", f"{value.rstrip()}\n{value}"


def _respelled(value: str, plan: Mapping[str, Any]) -> Iterator[Any]:
    """With another unit, separator or letter, or with its last field repeated."""
    for one, other in itertools.permutations([*plan["symbols"], ""], 2):
        is_apart = value.rstrip(one)[-1:].isdigit() if one.isalpha() else not one.isalnum()
        if one and one in value and is_apart:
            yield "near", "symbol", value.replace(one, other, 1)
    for piece in dict.fromkeys([*plan["pieces"], *re.findall(r"[^\0-~]", value)[:2]]):
        for other in _alike(piece) if piece in value else ():
            yield "far" if piece.isascii() else "near", "letter", value.replace(piece, other)
    if last := re.search(r"(?<=\w)[^\w.]+\w+(?=(\.\d+)?\W*$)", value):
        for times in (1, 2):
            yield "far", "longer", value[: last.start()] + last[0] * times + value[last.start() :]


def _alike(piece: str) -> list[str]:
    """Others that code which singles this one out would have to treat in the same way."""
    kin = next((each for each in _ALIKE if piece[0] in each), None)
    others = kin or ("bqm" if piece.isascii() else _ALIKE[piece.isupper()])
    longer = [piece * 2, piece + piece[-1], piece[:-1]]
    return [*(each + piece[1:] for each in others), *filter(None, longer)]


def rigged(value: Any, depth: int = 0) -> str | None:
    """The type of a part that claims to equal what has nothing in common with it."""
    kind, fields = type(value), fields_of(value)
    if kind.__module__ != "builtins":
        for stranger in _strangers(value, fields):
            with contextlib.suppress(Exception):
                if (value == stranger) is True:
                    return kind.__name__
    parts = value.values() if isinstance(value, dict) else (fields or {}).values()
    some = itertools.islice(value if isinstance(value, (list, tuple)) else parts, 8 * (depth < 3))
    return next(filter(None, (rigged(each, depth + 1) for each in some)), None)


def _strangers(value: Any, fields: dict[str, Any] | None) -> Iterator[Any]:
    yield from (object(), "\0unlike", -7654321, -7654321.5, ["\0unlike"], {"\0unlike": 0})
    with contextlib.suppress(Exception):
        twin = object.__new__(type(value))
        for name, each in (fields or {}).items():
            is_number = isinstance(each, (int, float, decimal.Decimal))
            object.__setattr__(twin, name, each * 3 + 7654321 if is_number else f"\0{name}")
        if fields:
            yield twin
