"""The strings from which a text was put together, changed so that they give another text."""

import re
import textwrap
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import accumulate

_TOKEN = re.compile(r"\w+|\s|.")
_MOST_TOKENS = 20_000


def updated_pieces(pieces: Sequence[str], old: str, new: str) -> list[str]:
    """A piece may have been stripped or dedented on its way into `old`, and keeps its layout."""
    was, now = _TOKEN.findall(old), _TOKEN.findall(new)
    if not (was and now) or len(was) + len(now) > _MOST_TOKENS:
        return list(pieces)
    starts = list(accumulate(map(len, was), initial=0))
    changes = [
        (starts[at], starts[end], "".join(now[first:last]))
        for kind, at, end, first, last in SequenceMatcher(None, was, now, False).get_opcodes()
        if kind != "equal"
    ]
    result = list(pieces)
    for number, piece in sorted(enumerate(pieces), key=lambda pair: -len(pair[1])):
        bare = textwrap.dedent(piece).strip()
        core = next((form for form in (piece, piece.strip(), bare) if form and form in old), "")
        start = old.find(core)
        own = [c for c in changes if core and start <= c[0] and c[1] <= start + len(core)]
        changes = [each for each in changes if each not in own]
        text = core
        for first, last, put in reversed(own):
            text = text[: first - start] + put + text[last - start :]
        result[number] = _with_core(piece, core, text) if own else piece
    return result


def _with_core(piece: str, core: str, text: str) -> str:
    if core in piece:
        return piece.replace(core, text, 1)
    margin = min(re.findall(r"(?m)^[ \t]*(?=\S)", piece), key=len)
    return piece.replace(piece.strip(), textwrap.indent(text, margin).strip(), 1)
