"""Kingfisher's rules for hundreds of vendors. They load only when one of their patterns fires."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from regreen.redact.rules import is_stock, uncoloured

# The rules expect a token between spaces or quotes. In a log it also stands after an escape or a
# colour code, and before any punctuation.
_TOKEN_START, _TOKEN_END = r"(?:\b|\\[nrt]|%[23].|[\d\[]m)", r"(?:\W|$)"
_THEIR_START = re.compile(r"^(\(\?i\))?\\b")
_THEIR_END = r"""(?:\\?['"\x60]|[\s;]|\\[nr]|$)"""
# Each choice starts with a plain character, which lets `re` skip all the others.
_SEPARATOR = re.compile(rb"\\\\*[nrt]?|%[23][0-9A-F]|\.(?!\w)|:(?!\w)|!(?!\w)")
_PUNCTUATION = bytes.maketrans(marks := b",()[]{}<>&?|#", b" " * len(marks))
_ADDRESS = re.compile(rb"""/(?:(?<=\s/)|(?<=:/)/)[^\s"']*""")
_CONTEXT = 2048  # bytes on each side of a match: some rules want a vendor's name nearby
_SHORTEST = 12

# Patterns with no word to search for cost more than all the others together. One of these triggers
# matches wherever the rule with that piece does, and several times faster. Hyperscan stops at each
# literal, so 256 of three characters cost less than a lone dot.
_HEX_PAIRS = [f"{byte:02x}" for byte in range(256)]
_STAND_INS = {
    r"\d{15,16}(\||%)[0-9a-z\-_]{27,40}": [r"\d{15}[|%][\w-]{27}"],
    r"(?:[0-9A-Fa-f]){32}\.(?:[0-9A-Za-z]){16}": [
        rf"(?i)[0-9a-f]{{30}}{pair}\." for pair in _HEX_PAIRS
    ],
}
# Most passwords in a log's URLs are a short mask or a variable's name. Neither is ever masked.
_THEIR_PASSWORD = r"""(?P<password>[^/@\s'"\x60]{1,256})"""
_NO_VARIABLE = r"\$(?:[A-Z_]*[^A-Z_{@]|[A-Z_]+\{|\{[A-Z_]*(?:[^A-Z_}]|\}[^@]))"
_PASSWORD = rf"://[^:/@\s]*:(?:[^$/@\s][^/@\s]{{{_SHORTEST - 1},}}@|{_NO_VARIABLE})"
REWRITES = (_TOKEN_START, _TOKEN_END, _STAND_INS, _PASSWORD)  # a change outdates cached triggers


class Trigger(NamedTuple):
    pattern: str
    needs: list[str]  # more patterns that must match nearby, such as the id that goes with a key


def triggers() -> Iterator[Trigger]:
    rules = _scanner().rules
    details = {rule["id"]: rules.detail(rule["id"]) for rule in rules.metadata()}
    for rule in details.values():
        if rule["visible"] and not rule["path"] and "PRIVATE KEY" not in rule["detection_regex"]:
            # Kingfisher insists only on the parts for which a rule gives a distance.
            parts = (p for p in rule["depends_on_rule"] if p.get("within") and not p["optional"])
            needs = [details[part["rule_id"]]["detection_regex"] for part in parts]
            if _THEIR_PASSWORD in rule["detection_regex"]:
                needs.append(_PASSWORD)
            if any(piece in rule["detection_regex"] for piece in _STAND_INS):
                needs.append(rule["detection_regex"])
            yield from (Trigger(each, needs) for each in _for_logs(rule["detection_regex"]))


def _for_logs(pattern: str) -> list[str]:
    for theirs, ours in _STAND_INS.items():
        if theirs in pattern:
            return ours
    pattern = _THEIR_START.sub(lambda match: (match[1] or "") + _TOKEN_START, pattern)
    return [pattern.replace(_THEIR_END, _TOKEN_END)]


def texts_near(data: bytes, ends: Sequence[int]) -> Iterator[bytes]:
    """Each stretch around these places: as a terminal shows it, and with its tokens set apart."""
    for window in _windows(data, ends):
        yield (text := uncoloured(window))
        opened = _ADDRESS.sub(lambda address: address[0].replace(b"/", b" "), text)
        yield _SEPARATOR.sub(b" ", opened).translate(_PUNCTUATION)


def secrets_in(text: bytes) -> Iterator[tuple[bytes, str]]:
    """The secrets that the rules confirm, each with its kind."""
    for finding in _scanner().scan(text):
        secret = finding.secret.encode()
        if finding.visible and _is_maskable(secret):
            name = finding.rule_id.lower().partition(".")[2]
            yield secret, re.sub("[^a-z0-9]+", "-", name).strip("-") or "secret"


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
