"""JSON bodies whose long strings live among the raws, so that each is compressed and kept once.

A file excerpt that ten rounds and a hundred runs share then costs the space of one.
"""

import io
import json
from collections.abc import Callable
from typing import Any

from regreen.trace import raws
from regreen.trace.database import Transaction
from regreen.trace.records import Json

_LONG = 512
# Every string of a body starts with one of these, so no text can pass for a reference.
_LITERAL, _REFERENCE = "=", "@"


def dump(tx: Transaction, run_id: str, values: list[Json]) -> list[str]:
    packed: dict[str, raws.Packed] = {}

    def shorten(text: str) -> str:
        if len(text) < _LONG:
            return _LITERAL + text
        one = raws.pack([text.encode("utf-8", "surrogatepass")], io.BytesIO())
        packed[one.raw.ref] = one
        return _REFERENCE + one.raw.ref

    dumped = [json.dumps(_map_strings(value, shorten), separators=(",", ":")) for value in values]
    for ref in sorted(packed):  # in one order, so that two writers cannot deadlock
        raws.attach(tx, run_id, packed[ref])
    return dumped


def load(tx: Transaction, dumped: list[str]) -> list[Json]:
    texts: dict[str, str] = {}

    def restore(text: str) -> str:
        if text.startswith(_LITERAL):
            return text[1:]
        if text not in texts:
            texts[text] = raws.whole(tx, text[1:]).decode("utf-8", "surrogatepass")
        return texts[text]

    return [_map_strings(json.loads(body), restore) for body in dumped]


def _map_strings(value: Any, convert: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return convert(value)
    if isinstance(value, dict):
        return {key: _map_strings(inner, convert) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_map_strings(inner, convert) for inner in value]
    return value
