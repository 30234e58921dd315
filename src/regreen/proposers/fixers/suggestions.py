"""Applying the suggestions that rustc and clippy themselves mark as safe for a machine to apply."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Replacement:
    start: int  # in bytes
    end: int
    text: str


def read_suggestions(output: str) -> Iterator[tuple[str, list[Replacement]]]:
    """For each error in cargo's JSON output that has exactly one remedy: its file, and that."""
    for line in output.splitlines():
        with suppress(ValueError, KeyError, TypeError):
            message = json.loads(line)["message"]
            remedies = [
                [span for span in child["spans"] if span["suggested_replacement"] is not None]
                for child in message["children"]
            ]
            (spans,) = filter(None, remedies)
            (path,) = {span["file_name"] for span in spans}
            is_safe = all(span["suggestion_applicability"] == "MachineApplicable" for span in spans)
            if is_safe and message["level"] == "error":
                parts = [
                    (s["byte_start"], s["byte_end"], s["suggested_replacement"]) for s in spans
                ]
                yield path, [Replacement(*part) for part in parts]


def apply_suggestions(source: bytes, suggestions: Iterable[list[Replacement]]) -> bytes:
    """Each is taken whole or not at all; one that touches another waits for the next round."""
    taken: list[Replacement] = []
    for parts in suggestions:
        if all(
            part.end < other.start or other.end < part.start for part in parts for other in taken
        ):
            taken += parts
    for part in sorted(taken, reverse=True):
        source = source[: part.start] + part.text.encode() + source[part.end :]
    return source
