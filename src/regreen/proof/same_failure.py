"""Whether two runs failed for the same reason, on different machines or on different trees."""

import re
from collections.abc import Iterable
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
        return bool(among(one.tests, other.tests)) and _are_compatible(one, other)
    return _are_alike(one.message, other.message) or _quotes(one, other) or _quotes(other, one)


def among(names: Iterable[str], others: Iterable[str]) -> list[str]:
    """The tests in `names` that `others` has too. A log may leave out a test's file or class."""
    by_last_word: dict[str, list[set[str]]] = {}
    for words in filter(None, map(_words, others)):
        by_last_word.setdefault(words[-1], []).append(set(words))

    def is_known(words: list[str]) -> bool:
        rivals = by_last_word.get(words[-1], ()) if words else ()
        return any(rival <= set(words) or rival >= set(words) for rival in rivals)

    return [name for name in names if is_known(_words(name))]


def _words(name: str) -> list[str]:
    title = re.sub(r" #\d+$", "", name)  # a report numbers namesakes, and a log does not
    return [word for word in re.findall(r"\w+", title) if word not in ("py", "__main__")]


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
