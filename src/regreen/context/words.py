"""The words of a text that carry its meaning, for matching questions and finding copies."""

import re
from functools import lru_cache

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
