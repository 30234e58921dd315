"""How far a patch reaches, measured against red, which is a reference even for a new test.

The test's own calls show what had to change. Around them, a patch may go too far: let junk through,
stop heeding an input, or bend older code. Or not far enough: the symptom is back a step further on.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from regreen.proof.behaviour.comparison import Comparison, Witness
from regreen.proof.behaviour.functions import Function, functions
from regreen.proof.behaviour.observed import Call, Key, Outcome, holes, leaves

_SEVERAL = 3
_JUNK = "~!<"
_MORE = ("more", "longer", "order3", "order5", "letter")
_GAP = re.compile(r"\A\s*\Z|,,|,\n|,\Z|\n\s*\n")
_NAMED = {"zone": "time zone", "instant": "clock", "sign": "sign"}


class _Part(NamedTuple):
    """Of a function's input."""

    place: str
    what: str

    def parameter(self, function: Function) -> str:
        first, names = self.place.partition(".")[0], list(function.defaults)
        return names[int(first)] if first.isdecimal() and int(first) < len(names) else first


class Reach:
    def __init__(self, compared: Comparison) -> None:
        self._of, self._versions = compared, compared.versions
        self._now = {key: call.outcome for key, call in compared.patched.items()}

    def witnesses(self) -> Iterator[Witness]:
        yield from self._left_behind()
        if self._of.on_green.rows and not self._of.differing:
            return
        for function in self._versions.own.values():
            yield from self._lax(function)
            yield from self._blind(function)
            yield from self._unfinished(function)
            yield from self._bent(function)

    @cached_property
    def _red(self) -> dict[Key, Outcome]:
        """This takes a run, so each search first asks what it can of the patched source alone."""
        return {key: call.outcome for key, call in self._of.red.items()}

    def _way(self, key: Key) -> str:
        return self._of.patched[key].way.rpartition(".")[2]

    def _varied(self, function: Function) -> list[Key]:
        """Less those that the patch answers as green does."""
        green = self._of.green
        keys = (key for key in self._now if key.function == function.id and key != key.real)
        return [key for key in keys if key not in green or green[key].outcome != self._now[key]]

    def _mended(self, function: Function) -> list[Key]:
        keys = self._of.real_calls(self._of.patched, function.id)
        return [key for key, now in keys.items() if self._red.get(key, now) != now]

    def _left_behind(self) -> Iterator[Witness]:
        """A function that no test calls worked on green, and has the symptom that is fixed."""
        for key, now in self._now.items():
            if self._way(key) != "lent" or not (worked := self._worked(key)) or now in worked:
                continue
            for function in self._versions.own.values():
                is_alike = any(self._shares(key, each) for each in self._mended(function))
                if is_alike and self._red.get(key) == now:
                    yield Witness("left_behind", key.function, key, now=now, detail=function.name)

    def _worked(self, key: Key) -> list[Outcome]:
        """On green, with these arguments or else with those that the tests gave then."""
        ours = ((k, call) for k, call in self._of.green.items() if k.function == key.function)
        calls = {each: call.outcome for each, call in ours if call.kind == "real"}
        found = [calls[key]] if key in calls else calls.values()
        return [each for each in found if not (each.raised or holes(each))]

    def _shares(self, key: Key, mended: Key) -> bool:
        now, was, versions = self._now[key], self._red[mended], self._versions
        if now.raised or holes(now):
            return (now.raised, now.message, holes(now)) == (was.raised, was.message, holes(was))
        green = self._of.green
        is_restored = mended in green and green[mended].outcome == self._now[mended]
        is_made_up_for = versions.committed.keys().isdisjoint([key.function, *versions.own])
        return key in green and is_restored and is_made_up_for and not was.raised

    def _lax(self, function: Function) -> Iterator[Witness]:
        """Red refused junk, and the patch takes it."""
        keys = [key for key in self._varied(function) if self._way(key).startswith("junk")]
        for key in keys:
            now = self._now[key]
            if now.raised or now.returned is False:
                continue
            was = self._red.get(key)
            is_taken = was and (was.raised or (_refuses(was) and not _refuses(now)))
            if is_taken and self._was_for_junk(key, keys) and not self._is_asked_for(function, key):
                yield Witness("lax", function.id, key, was, now)

    def _was_for_junk(self, key: Key, junk: list[Key]) -> bool:
        """Red's refusal, which may instead be the very fault that is mended."""
        tested, calls = self._red.get(key.real), self._of.patched
        if tested and not _refuses(tested):
            return True
        if not self._red[key].raised:
            return False
        alike = (self._red.get(each) for each in junk if calls[each].way == calls[key].way)
        is_named = _JUNK in str(self._red[key].message) or len(_texts(key)) == 1
        return is_named and all(map(_refuses, filter(None, alike)))

    def _is_asked_for(self, function: Function, key: Key) -> bool:
        edits, mended, was = self._of.edits, self._mended(function), self._red[key]
        if edits.adds_a_default:  # a bad value may want a fallback for all; an empty one does not
            return not (mended and all(any(map(_is_a_gap, _inputs(each))) for each in mended))
        if was.raised and not was.is_raised_by(edits.red):
            return True
        # A test with loose text may want something picked out of it.
        answer = self._now[key].returned
        is_whole = len(_texts(key)) == 1 and (answer is True or _JUNK in str(answer))
        return not is_whole and any(" " in text for each in mended for text in _texts(each))

    def _blind(self, function: Function) -> Iterator[Witness]:
        """No change to some part of the input changes the answer, and one should."""
        parts: dict[_Part, list[Key]] = defaultdict(list)
        for key, call in self._of.patched.items():
            both = (call.outcome, self._now[key.real])
            is_told = all(not each.raised and each.returned is not None for each in both)
            if key.function == function.id and is_told and (part := _part(call)):
                parts[part].append(key)
        heeded = {part: keys for part, keys in parts.items() if any(map(self._matters, keys))}
        unsettled = set(self._varied(function))
        for part in (part for part in parts if part not in heeded):
            keys = [key for key in parts[part] if key in unsettled]
            if keys and (lost := self._should_matter(function, part, keys, heeded)):
                detail = f"the {part.what} in `{part.parameter(function)}`"
                yield Witness("blind", function.id, lost[0], now=self._now[lost[0]], detail=detail)

    def _should_matter(
        self, function: Function, part: _Part, keys: list[Key], heeded: dict[_Part, list[Key]]
    ) -> list[Key]:
        if part.what == "time zone":  # the same moment, told in another zone, has another answer
            is_local = _Part(part.place, "clock") in heeded
            return [key for key in keys if is_local and self._red_minded(key)]
        if part.what == "sign":
            numbers = (key for key in keys if type(self._now[key].returned) in (int, float))
            return list(filter(self._red_used, numbers))
        if part.what in ("clock", "length") or len(keys) < _SEVERAL:
            return []
        if self._is_new(function, name := part.parameter(function)):
            used = [each.what for each in heeded if each.parameter(function) == name]
            return keys if part.what == "values" and used == ["length"] else []
        # Yes or no changes only at a bound, which the patch may have moved out of reach.
        keys = [key for key in keys if type(self._now[key].returned) is not bool]
        lost = [k for k in keys if self._red_used(k) and not (heeded and self._red_passed_on(k))]
        # To read the right field in place of the wrong one is no loss.
        fields = (keys for each, keys in heeded.items() if each.what != "length")
        gains = (not any(map(self._red_minded, each)) for each in fields)
        return lost if len(lost) > 1 and not any(gains) else []

    def _matters(self, key: Key) -> bool:
        return bool(self._now[key].returned != self._now[key.real].returned)

    def _red_minded(self, key: Key) -> bool:
        was, tested = self._red.get(key), self._red.get(key.real)
        return bool(was and tested and (was.raised or was.returned != tested.returned))

    def _red_used(self, key: Key) -> bool:
        return self._red_minded(key) and not (self._red[key].raised or self._red[key.real].raised)

    def _red_passed_on(self, key: Key) -> bool:
        """Into its answer, from which a test may want a field left out."""
        pairs = zip(_inputs(key.real), _inputs(key), strict=False)
        said = str(self._red[key].returned).lower()
        answers = (self._red[key].returned, self._now[key].returned)
        is_a_number = all(isinstance(each, int | float) for each in answers)
        return not is_a_number and any(
            old != new and str(new).lower() in said for old, new in pairs
        )

    def _is_new(self, function: Function, parameter: str) -> bool:
        """The commit gave it to a function that did without."""
        trees = (self._versions.green, self._versions.red)
        old, red = (functions(tree, function.path).get(function.id) for tree in trees)
        if not (old and red and red.defaults.keys() > old.defaults.keys()):
            return False
        return parameter in red.defaults.keys() - old.defaults.keys()

    def _unfinished(self, function: Function) -> Iterator[Witness]:
        """What red failed to get rid of is back when the input has more of it."""
        answers = self._of.real_calls(self._of.patched, function.id).values()
        allowed = {mark for each in answers for mark in _marks(each.returned)}
        for key in (key for key in self._varied(function) if self._way(key) in _MORE):
            now, given = self._now[key], json.loads(key.seed).values()
            marks = _marks(now.returned) & {mark for each in given for mark in _marks(each)}
            if marks - allowed and (was := self._red.get(key.real)):
                marks = (marks - allowed) & _marks(was.returned)
                if marks and _only_tidies(was.returned, self._now[key.real].returned):
                    yield Witness("unfinished", function.id, key, now=now, detail=min(marks))

    def _bent(self, function: Function) -> Iterator[Witness]:
        """The commit's code calls a helper, which now answers its older callers otherwise."""
        versions = self._versions
        callers = {each.id for each in versions.callers[function.id]}
        older = callers - versions.committed.keys() - versions.own.keys()
        is_shared = older and callers & versions.committed.keys()
        if self._of.on_green.rows or function.id in versions.committed or not is_shared:
            return
        found = [
            key
            for key, now in self._now.items()
            if key.function in (function.id, *older) and not self._way(key).startswith("junk")
            if self._red.get(key.real) == self._now[key.real]
            if (was := self._red.get(key)) and not (was.raised or now.raised or holes(was))
            if was.returned != now.returned
        ]
        if len({key.inputs for key in found}) > 1:
            key = min(found, key=lambda each: (each.function not in older, len(each.inputs)))
            yield Witness("bent", key.function, key, self._red[key], self._now[key], function.name)


def _inputs(key: Key) -> list[Any]:
    return list(leaves(_untyped(json.loads(key.inputs))))


def _texts(key: Key) -> list[str]:
    return [each for each in _inputs(key) if isinstance(each, str)]


def _untyped(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _untyped(each) for name, each in value.items() if name != "$type"}
    return list(map(_untyped, value)) if isinstance(value, list) else value


def _refuses(outcome: Outcome) -> bool:
    return bool(outcome.raised) or outcome.returned is False or outcome.returned is None


def _is_a_gap(value: Any) -> bool:
    return value is None or (isinstance(value, str) and bool(_GAP.search(value)))


def _part(call: Call) -> _Part | None:
    place, _, word = call.way.rpartition(".")
    place = re.sub(r"\.\d+\b", "", place)  # a list's items count as one
    if word in _NAMED:
        return _Part(place, _NAMED[word])
    if not place or call.kind == "edge" or (word, call.kind) == ("", "wide"):
        return None
    if word.startswith("order"):
        return _Part(place, "length")
    if word.startswith("word") or call.kind == "known":
        return _Part(place, "words")
    return _Part(place, "values") if word[-1:] in ("", "+", "-") or word == "bound" else None


def _marks(value: Any) -> set[str]:
    """What an answer may be meant to be free of."""
    if isinstance(value, str):
        marks = {f"`{each}`" for each in re.findall(r"(?a)[^\w\n\x80-\U0010ffff]|_", value)}
        marks |= {f"`{each * 2}`" for each in re.findall(r"([\W_])\1", value)}
        marks |= {"accents"} if re.search("[À-ž]", value) else set()
        return marks | _marks([*filter(None, value.split("\n"))] if "\n" in value else None)
    if not isinstance(value, dict | list):
        return set()
    items = list(_untyped(value).values()) if isinstance(value, dict) else value
    marks = {"nesting"} if any(type(each) is type(value) for each in items) else set()
    is_repeated = isinstance(value, list) and len({*map(repr, items)}) < len(items)
    return marks | {"repeats"} if is_repeated else marks


def _only_tidies(was: Any, now: Any) -> bool:
    """Text is not cut at a separator, which may rightly be the first or the last alone."""
    if not isinstance(was, str):
        return type(was) is type(now)
    kept = iter(str(now).lower())
    return isinstance(now, str) and all(
        each in kept for each in re.findall("[a-z0-9]", was.lower())
    )
