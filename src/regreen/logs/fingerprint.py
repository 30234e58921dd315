"""An identity for a failure that is the same on another machine, day or verbosity."""

import hashlib
import re

_VARYING = re.compile(
    r"(?<![\w.@~+-])(?:[A-Za-z]:)?(?:[\w.@~+-]*+[/\\])++"  # directories
    r"|\b0x[0-9a-fA-F]+|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}\b|\b\d{9,}\b"
    r"|\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d\S*|\b\d\d:\d\d:\d\d(?:[.,]\d+)?"
    r"|\b\d+(?:\.\d+)? ?(?:[mµn]?s|secs?|seconds?)\b"
    r"|(?<=\w)(?::\d+)+\b|\(\d+[,:] ?\d+\)|\b(?:line|pid|PID|port|process)[ =:]+\d+"
    r"|\btmp[\w.]{6,}|\[REDACTED[^\]]*\]|\*\*\*"
)
# Some reporters print the class of an assertion error, and some leave it out.
_CLASS = re.compile(r"^AssertionError(?: \[\w+\])?: ")
_ASSERTION = re.compile(
    r"(?i)assert|\bexpect|\bwant\b|\bshould\b|^Failed: |ComparisonFailure|not equal|timed? ?out"
)


def steady(text: str) -> str:
    """The text without paths, addresses, times, line numbers and spacing."""
    return " ".join(_VARYING.sub("", text).split())


def is_assertion(message: str) -> bool:
    return bool(_ASSERTION.search(message))


def gist(message: str) -> str:
    """Runners shorten long values unless verbose, so only the start of each side counts."""
    message = _CLASS.sub("", message)
    if not message.startswith("assert "):
        return steady(message)[:160]
    sides = re.split(r" (==|!=|not in|in|is) ", message.removeprefix("assert "), maxsplit=1)
    return " ".join("path" if "/" in side[:12] else steady(side)[:10] for side in sides)


def steady_name(test: str) -> str:
    """A test's name without its parameters, its file's directory or its place in the file."""
    return re.sub(r"\S*[/\\](?=[\w.-]+\.\w)|:\d+:\d+|(?<=\w)\[.*", "", test)


def fingerprint(*parts: str | None) -> str:
    text = "\0".join(part or "" for part in parts)
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:16]
