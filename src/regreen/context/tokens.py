"""A token count that needs no vocabulary, and errs on the high side."""

import math
import re
from collections.abc import Callable

Counter = Callable[[str], int]

# The pieces that a BPE pre-tokenizer makes, cut where a vocabulary usually runs out.
_PIECES = re.compile(
    r" ?(?:[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[!-/:-@\[-`{-~]{1,2}\n?)"
    r"|[0-9]{1,3}|\n{1,4}| {1,16}(?= )|.",
    re.DOTALL,
)
_MARGIN = 1.02


def count_tokens(text: str) -> int:
    return math.ceil(len(_PIECES.findall(text)) * _MARGIN)


def scaled(count: Counter, scale: float) -> Counter:
    return count if scale == 1 else lambda text: math.ceil(count(text) * scale)
