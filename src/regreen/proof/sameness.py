"""Whether two runs failed for the same reason, on different machines or on different trees."""

import re
from difflib import SequenceMatcher

from regreen.evidence import Evidence, Failure

# What differs from run to run: directories, addresses, durations and other numbers.
_INCIDENTAL = re.compile(r"(?:[\w.:@~-]*[/\\])+|0x[0-9a-f]+|\d+(?:\.\d+)?")
_ERROR_TYPE = re.compile(r"\b[A-Z]\w*(?:Error|Exception)\b")
_ALIKE = 0.7


def causes(evidence: Evidence) -> list[Failure]:
    return [failure for failure in evidence.failures if not failure.consequence]


def shows_cause(evidence: Evidence, seen: Evidence) -> bool:
    """Whether `evidence` holds a failure that `seen` names as a cause."""
    return any(is_same(one, other) for one in causes(seen) for other in causes(evidence))


def is_same(one: Failure, other: Failure) -> bool:
    if one.fingerprint == other.fingerprint:
        return True
    if one.tests and other.tests:
        return _share_a_test(one, other) and _are_compatible(one, other)
    return _are_alike(one.message, other.message) or _quotes(one, other) or _quotes(other, one)


def names_test(failure: Failure, identity: str) -> bool:
    """Logs and reports spell a test's name differently, so compare the words at its end."""
    words = _words(identity)
    return any(_overlap(_words(test), words) for test in failure.tests)


def _share_a_test(one: Failure, other: Failure) -> bool:
    return any(names_test(one, test) for test in other.tests)


def _overlap(one: list[str], other: list[str]) -> bool:
    shorter, longer = sorted((one, other), key=len)
    return bool(shorter) and set(shorter) <= set(longer)


def _words(name: str) -> list[str]:
    return [word for word in re.findall(r"\w+", name) if word not in ("py", "__main__")]


def _are_compatible(one: Failure, other: Failure) -> bool:
    """The same test may fail here for want of a service, and in CI on an assertion."""
    if _are_alike(one.message, other.message) or _quotes(one, other) or _quotes(other, one):
        return True
    if one.assertion and other.assertion:
        return _are_alike(one.assertion, other.assertion)
    kinds = [set(_ERROR_TYPE.findall(failure.message)) for failure in (one, other)]
    return bool(kinds[0] & kinds[1] - {"AssertionError"})


def _quotes(one: Failure, other: Failure) -> bool:
    message = _essence(other.message)
    return len(message) > 12 and message in _essence(one.excerpt)


def _are_alike(one: str, other: str) -> bool:
    first, second = (_essence(text[:600]).split() for text in (one, other))
    return SequenceMatcher(None, first, second).ratio() >= _ALIKE


def _essence(text: str) -> str:
    return " ".join(_INCIDENTAL.sub("", text[:8000]).split())
