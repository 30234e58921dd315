"""Whether a name that nothing defines is another name, mistyped."""

import re
from posixpath import commonprefix
from typing import Literal

from regreen.ecosystems.language import Files

WORD = re.compile(r"[A-Za-z_$][\w$]*")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_SHORTEST = 4  # letters: shorter words are all one key apart


def likeness(written: str, meant: str) -> Literal["slip", "near"] | None:
    """One key apart. A letter at either end, or one for another, often makes a word of its own."""
    shorter, longer = sorted((written, meant), key=len)
    if written == meant or len(longer) < _SHORTEST or len(longer) - len(shorter) > 1:
        return None
    at = len(commonprefix([written, meant]))
    if len(shorter) < len(longer):
        if longer[at + 1 :] != shorter[at:]:
            return None
        return "slip" if _is_inside_a_word(longer, at) else "near"
    if written[at + 1 :] == meant[at + 1 :]:
        return "near"
    pair = written[at : at + 2]
    if written[:at] + pair[::-1] + written[at + 2 :] != meant:
        return None
    return "slip" if pair.isalpha() and _word_at(written, at) else "near"


def _word_at(name: str, at: int) -> re.Match[str] | None:
    """None in a short one: MB and MIB, or get and gte, are different words."""
    words = (each for each in _PART.finditer(name) if len(each[0]) >= _SHORTEST)
    return next((each for each in words if each.start() <= at < each.end()), None)


def _is_inside_a_word(name: str, at: int) -> bool:
    """Or it repeats the letter before it."""
    word = _word_at(name, at)
    if not (word and at > word.start() and name[at].isalpha()):
        return False
    return at < word.end() - 1 or name[at] == name[at - 1]


def is_misspelling(written: str, meant: str, files: Files) -> bool:
    """A slip that gives a word which the project has no other use for."""
    if likeness(written, meant) != "slip":
        return False
    strays = set(_PART.findall(written)) - set(_PART.findall(meant))
    own = files.holding(written).keys()
    return len(own) == 1 and all(files.holding(word).keys() <= own for word in strays)
