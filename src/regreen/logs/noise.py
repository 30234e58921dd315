"""Lines that did not fail the run: counted and sampled, so that a reader knows of them."""

import re
from collections.abc import Iterator, Set
from pathlib import Path

from regreen.evidence import Noise
from regreen.logs.clean import clean_lines
from regreen.logs.fingerprint import steady
from regreen.logs.view import View, clip_row

TOLERATED = "earlier error"  # in a step that passed, or that was allowed to fail

_KINDS = {
    "deprecation": ("deprecat",),
    "retry": ("retrying", "will retry", "trying again"),
    "warning": ("warning:", "warning ", "warn ", "[warn"),
    "download": ("downloading ", "downloaded ", "collecting ", "fetching ", "unpacking "),
}
# Tests are collected as packages are, and a download that failed is no progress line.
_NO_DOWNLOAD = re.compile(r"(?i)collecting \.\.\.|\b(?:error|failed):? (?:\w+ )?\w+ing ")
_PIECE = 1 << 20


def noise_in(view: View, blocking: Set[int], green: Set[int]) -> list[Noise]:
    kinds = {kind: view.rows_with(words, any_case=True) for kind, words in _KINDS.items()}
    kinds["download"] = [r for r in kinds["download"] if not _NO_DOWNLOAD.search(view.bare[r])]
    seen = set(blocking)
    noise = []
    for kind, rows in ({"also in the passing run": view.filled(sorted(green))} | kinds).items():
        if fresh := [row for row in rows if row not in seen]:
            sample = view.texts[fresh[0]].strip()[:160]
            noise.append(Noise(kind, len(fresh), sample, view.numbers[fresh[0]]))
            seen.update(fresh)
    return noise


def is_noise(text: str) -> bool:
    kinds = {kind for kind, words in _KINDS.items() if any(word in text.lower() for word in words)}
    return bool(kinds - {"download"} if kinds and _NO_DOWNLOAD.search(text) else kinds)


def rows_also_in(green: Path, view: View) -> set[int]:
    """Rows that a passing run printed too, times and paths aside."""
    shapes = [steady(text) for text in view.texts]
    printed = set(shapes).intersection(_shapes(green))
    return {row for row, shape in enumerate(shapes) if shape in printed}


def _shapes(log: Path) -> Iterator[str]:
    with log.open("rb") as file:
        while piece := file.read(_PIECE) + file.readline(_PIECE):
            yield from map(steady, set(map(clip_row, clean_lines(piece))))
