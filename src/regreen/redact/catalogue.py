"""Kingfisher's rules for hundreds of vendors. They load only when one of their patterns fires."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from regreen.redact.rules import COLOUR, is_stock

# The rules expect a token between spaces or quotes. In a log it also stands after an escape or a
# colour code, and before any punctuation.
TOKEN_START, TOKEN_END = r"(?:\b|\\[nrt]|%[23].|[\d\[]m)", r"(?:\W|$)"
_THEIR_START = re.compile(r"^(\(\?i\))?\\b")
_THEIR_END = r"""(?:\\?['"\x60]|[\s;]|\\[nr]|$)"""
_SEPARATOR = re.compile(rb"\\+[nrt]?|%[23][0-9A-F]|[,()\[\]{}<>&?|#]|[.:!](?!\w)")
_ADDRESS = re.compile(rb"""(?:://|\s/)[^\s"']*""")
_CONTEXT = 2048  # bytes on each side of a match: some rules want a vendor's name nearby
_SHORTEST = 12


def triggers() -> list[str]:
    rules = _scanner().rules
    details = (rules.detail(rule["id"]) for rule in rules.metadata() if rule["visible"])
    patterns = (detail["detection_regex"] for detail in details if not detail["path"])
    patterns = (pattern for pattern in patterns if "PRIVATE KEY" not in pattern)
    loosened = (_THEIR_START.sub(lambda m: (m[1] or "") + TOKEN_START, each) for each in patterns)
    return [pattern.replace(_THEIR_END, TOKEN_END) for pattern in loosened]


def secrets_near(data: bytes, ends: Sequence[int]) -> dict[bytes, str]:
    """The secrets that the rules confirm around the triggers' matches, each with its kind."""
    found: dict[bytes, str] = {}
    for window in _windows(data, ends):
        text = COLOUR.sub(b"", window)
        spaced = _SEPARATOR.sub(b" ", _ADDRESS.sub(lambda m: m[0].replace(b"/", b" "), text))
        for finding in (*_scanner().scan(text), *_scanner().scan(spaced)):
            secret = finding.secret.encode()
            if finding.visible and _is_maskable(secret):
                name = finding.rule_id.lower().partition(".")[2]
                found.setdefault(secret, re.sub("[^a-z0-9]+", "-", name).strip("-") or "secret")
    return found


def _is_maskable(secret: bytes) -> bool:
    # Stars stand for an earlier mask, and a private key is masked line by line.
    is_plain = not re.search(rb"\n|\*\*\*|PRIVATE KEY", secret)
    return _SHORTEST <= len(secret) <= 2 * _CONTEXT and is_plain and not is_stock(secret)


def _windows(data: bytes, ends: Sequence[int]) -> Iterator[bytes]:
    start = stop = 0
    for end in sorted(ends):
        if end - _CONTEXT > stop:
            yield data[start:stop]
            start = end - _CONTEXT
        stop = end + _CONTEXT
    if stop:
        yield data[start:stop]


@cache
def _scanner() -> Any:
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)
