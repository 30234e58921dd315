"""Plain text: what it costs in tokens, and what in it a terminal or a page must not be given."""

import math
import re
from collections.abc import Callable

import stringzilla

CountTokens = Callable[[str], int]

# The pieces that a BPE pre-tokenizer makes, cut where a vocabulary usually runs out.
_PIECES = re.compile(
    r" ?(?:[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[!-/:-@\[-`{-~]{1,2}\n?)"
    r"|[0-9]{1,3}|\n{1,4}| {1,16}(?= )|.",
    re.DOTALL,
)
_MARGIN = 1.02

# A console note of Jenkins, a colour or a cursor's move, a title or a link, a character set.
_ESCAPE = re.compile(
    r"\x1b(?:\[8mha:[\w/+=]*+|\[[0-?]*+[ -/]?[@-~]|[\]_][^\x07\x1b\n]*+(?:\x07|\x1b\\)"
    r"|[()][A-Z0-9]|[=>78M])?"
)
# Control characters, direction overrides, and the stand-ins for undecodable bytes.
UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def count_tokens(text: str) -> int:
    """Needs no vocabulary, and errs on the high side."""
    return math.ceil(len(_PIECES.findall(text)) * _MARGIN)


def without_escapes(text: str) -> str:
    return _ESCAPE.sub("", text)


def printable(text: str) -> str:
    return UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def count_newlines(data: bytes) -> int:
    return int(stringzilla.count(data, b"\n"))  # over three times as fast as `bytes.count`


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0]
