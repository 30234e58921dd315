"""Fields of a JSON payload, by dotted path. A path passes through lists, and `*` is any key."""

import json
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

_DEEPEST = 100
Paths = list[list[str]]


def parse(text: str) -> Any | None:
    """None unless the text is a JSON object or list. Amounts keep every digit."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        value = json.loads(text, parse_float=Decimal)
    except (ValueError, RecursionError):
        return None
    return value if all(len(path) < _DEEPEST for path, _ in leaves(value)) else None


def dump(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{dump(key)}: {dump(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(dump, value)) + "]"
    return str(value) if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)


def leaves(value: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each plain value with its path, in which a list is the empty step."""
    pending: list[tuple[tuple[str, ...], Any]] = [((), value)]
    while pending:
        path, inner = pending.pop()
        if inner and isinstance(inner, dict):
            pending += (((*path, key), child) for key, child in reversed(inner.items()))
        elif inner and isinstance(inner, list):
            pending += (((*path, ""), child) for child in reversed(inner))
        else:
            yield path, inner


def only(value: Any, paths: Iterable[str]) -> Any:
    return _filtered(value, [path.split(".") for path in paths], keep=True)


def without(value: Any, paths: Iterable[str]) -> Any:
    return _filtered(value, [path.split(".") for path in paths], keep=False)


def _filtered(value: Any, paths: Paths, keep: bool) -> Any:
    if isinstance(value, list):
        inner = [v for v in value if isinstance(v, dict | list) or not keep]
        return [_filtered(element, paths, keep) for element in inner]
    if not isinstance(value, dict):
        return value
    result = {}
    for key, child in value.items():
        rests = [path[1:] for path in paths if path[0] in (key, "*")]
        if rests and all(rests) and isinstance(child, dict | list):
            result[key] = _filtered(child, rests, keep)
        elif ([] in rests) == keep:
            result[key] = child
    return result
