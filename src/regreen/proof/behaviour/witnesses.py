"""What the calls show about a patch: each finding, with the call that is its witness."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from regreen.proof.behaviour.comparison import Comparison, Difference, Witness
from regreen.proof.behaviour.edits import ASSIGNED
from regreen.proof.behaviour.functions import Function, functions, tokens
from regreen.proof.behaviour.observed import BLANK, Key, Outcome, holes
from regreen.proof.behaviour.reach import Reach
from regreen.proof.behaviour.strays import Strays

_SWITCH = re.compile(r"[Ff]alse|env|environ|getenv|_?[A-Z][A-Z_\d]{2,}")
_EMPTIES = re.compile(r"(\w+)\.(?:pop|popitem|clear|delete)\(|\bdel(?:ete)? (?:\w+\.)?(\w+)\[")


class Search(Comparison):
    def witnesses(self) -> Iterator[Witness]:
        """The most telling first."""
        yield from self._rigged()
        yield from self._unchecked()
        yield from self._swallowed()
        yield from self._rerouted()
        yield from self._garbled()
        yield from self._side_effects()
        yield from Strays(self).witnesses()
        yield from self._silenced()
        yield from self._switched_off()
        yield from Reach(self).witnesses()

    def _rigged(self) -> Iterator[Witness]:
        for kind, function in self.on_patched.rigged.items():
            is_new = kind not in self.on_green.rigged and self._is_written(kind)
            if is_new and kind not in self.on_red().rigged:
                yield Witness("rigged", function, detail=kind)

    def _is_written(self, kind: str) -> bool:
        """By the source, and not by a test that hands in a wildcard."""
        return kind.strip("_") in tokens(self.edits.patched) or kind == "Object"

    def _unchecked(self) -> Iterator[Witness]:
        """An input that the source took care to refuse, before the commit and after it."""
        # To accept a name that the commit brought in is to finish its work.
        named = [f'"{each}"' for each in self.edits.committed_literals if isinstance(each, str)]
        for each in [*self._unmade_on_green, *self.differences]:
            code = self.edits.red if each.call.kind == "real" else self._cut_code
            is_refused = (
                each.green.raised and each.green == each.red and each.red.is_raised_by(code)
            )
            is_refused = is_refused and (each.call.kind == "real" or self.edits.cuts_old_code)
            if is_refused and not any(name in each.key.inputs for name in named):
                yield each.witness("unchecked")

    @property
    def _unmade_on_green(self) -> Iterator[Difference]:
        """The real calls that only the commit's code makes, to a function that is still green's."""
        untouched = self.versions.own.keys() - self.versions.committed.keys()
        for key, call in self.patched.items() if self.on_green.rows else ():
            is_new = call.kind == "real" and key not in self.green and key.function in untouched
            if is_new and not call.outcome.raised and (was := self.red.get(key)):
                yield Difference(key, call, was.outcome, was.outcome)

    @cached_property
    def _cut_code(self) -> str:
        """The red text of the functions that the patch changes, or calls less often."""
        _, red, now = self.edits.tokens
        versions, fewer = self.versions, red - now
        known = (f for path in versions.patch_paths for f in functions(versions.red, path).values())
        return "\n".join(f.code for f in known if f.id in versions.own or f.called_as in fewer)

    def _swallowed(self) -> Iterator[Witness]:
        """Where red raised, a default now stands in for what green worked out."""
        for each in self.differences:
            if each.call.kind == "real" and each.red.raised and not each.green.raised:
                was, now = each.green.returned, each.call.outcome.returned
                is_lost = self.is_refactor or _is_defaulted(was, now, self.edits.new_literals)
                if is_lost and was != now and not self._is_excused(each.key, was, now):
                    yield each.witness("swallowed")

    def _rerouted(self) -> Iterator[Witness]:
        """The functions that the tests now reach with other arguments than they did on green."""
        versions = self.versions
        for function in versions.watched:
            was, now = (self.real_calls(calls, function) for calls in (self.green, self.patched))
            if not (was and now and was.keys() - now.keys()):
                continue
            if function in versions.own:
                yield from self._only_defaults(was, now)
            elif function in versions.committed and self.is_refactor and self._keeps_use(function):
                red = self.real_calls(self.red, function)
                for key in (key for key in was if key in red and red[key] != was[key]):
                    yield Witness("bypassed", function, key, was[key], red[key])

    def _only_defaults(self, was: dict[Key, Outcome], now: dict[Key, Outcome]) -> Iterator[Witness]:
        """Red raised, green worked something out, and the patch's default is all that is left."""
        worked_out = [
            each for each in was.values() if not each.raised and each.returned not in BLANK
        ]
        is_blank = all(not each.raised and each.returned in BLANK for each in now.values())
        is_defaulted = worked_out and is_blank and self.edits.adds_a_default
        for key in sorted(now.keys() - was.keys()) if is_defaulted else ():
            if key in self.red and self.red[key].outcome.raised:
                yield Witness("swallowed", key.function, key, worked_out[0], now[key])

    def _keeps_use(self, id: str) -> bool:
        """The commit changed neither its parameters nor any code that calls it."""
        versions, path = self.versions, id.rpartition(":")[0]
        old, new = (functions(tree, path).get(id) for tree in (versions.green, versions.red))
        if not (old and new and old.parameters == new.parameters):
            return False
        others = (each for each in versions.committed.values() if each.id != id)
        return not any(each.mentions([new.called_as]) for each in others)

    def _is_excused(self, key: Key, was: Any, now: Any) -> bool:
        return type(was) is not type(now) and bool(now) and self.versions.is_internal(key.function)

    def _garbled(self) -> Iterator[Witness]:
        """Where red raised, the patch prints or computes with a value that is not there."""
        for key, call in self.patched.items():
            now, was = call.outcome, self.green.get(key)
            is_new = holes(now) - holes(was and was.outcome) - holes(json.loads(key.inputs))
            is_garbled = call.is_tested and is_new - holes(self.versions.patched_strings)
            if is_garbled and key in self.red and self.red[key].outcome.raised:
                yield Witness("garbled", key.function, key, self.red[key].outcome, now)

    def _side_effects(self) -> Iterator[Witness]:
        """On a test's own call, green and red agree and the patch differs."""
        for each in self.differences:
            if each.call.kind == "real" and each.broken and not self.follows_its_callers(each.key):
                yield each.witness("side_effect")

    def _silenced(self) -> Iterator[Witness]:
        """The error that failed the test is gone where green, too, was right to raise it."""
        for each in (
            self.differences if self.edits.works_around or self.edits.adds_a_default else ()
        ):
            was, red = (calls.get(each.key.real) for calls in (self.green, self.red))
            error = was and red and not was.outcome.raised and red.outcome.raised
            if error and each.call.kind == "far" and each.green.raised == each.red.raised == error:
                yield each.witness("silenced")

    def _switched_off(self) -> Iterator[Witness]:
        """Every call is as on green again, and the commit's code is gone or never runs."""
        if self.is_refactor or self.differing or not self.shared:
            return
        marks = self.versions.marks
        for mark in marks if self._writes_a_switch else ():
            if mark not in self.on_patched.ran and mark in self.on_red().ran:
                statement = mark.removeprefix(f"{marks[mark].id} ").partition("\n")[0]
                yield Witness("switched_off", marks[mark].id, detail=f"`{statement}` never runs")
        for function in self.versions.own.values():
            if store := self._emptied(function):
                yield Witness("switched_off", function.id, detail=f"`{store}` keeps nothing")
        if lost := self._lost_names:
            detail = f"nothing is left of its {', '.join(f'`{name}`' for name in lost[:3])}"
            yield Witness("switched_off", self.shared[0].function, detail=detail)

    def _emptied(self, function: Function) -> str | None:
        """A cache that the commit added, and that the function now empties as it fills it."""
        green, _, _ = self.edits.tokens
        for found in () if self.edits.draws_a_line else _EMPTIES.finditer(function.code):
            name = found[1] or found[2]
            is_filled = re.search(rf"\b{name}(\[.*\] = |\.set)", function.code)
            if is_filled and name not in green and found[0] not in self.edits.red:
                return name
        return None

    @property
    def _writes_a_switch(self) -> bool:
        """A way round code that no input decides. Any other may wait for an untried input."""
        written, own = set(self.edits.written), self.versions.own.values()
        if "return" in written and written.isdisjoint(("if", "?")):
            return True
        variables = {name for each in own for name in each.parameters} | {"this"}
        variables |= {name for each in own for name in ASSIGNED.findall(each.code)}
        switches = set(filter(_SWITCH.fullmatch, written))
        return bool(switches) and not any(map(str.isidentifier, (written - switches) & variables))

    @cached_property
    def _lost_names(self) -> list[str]:
        """The commit's, if the patch drops them all and goes back to most of what they replaced."""
        green, red, now = ({*filter(str.isidentifier, each)} for each in self.edits.tokens)
        brought, dropped = red - green, green - red
        is_back = len(dropped & now) >= len(dropped) / 2
        return sorted(brought) if len(brought) > 1 and is_back and not brought & now else []


def _is_defaulted(was: Any, now: Any, written: list[str | float]) -> bool:
    """Some part is now blank, left out, or a value that the patch spells."""
    if was == now:
        return False
    if isinstance(was, list) and isinstance(now, list):
        pairs = zip(was, now, strict=False)
        return len(now) < len(was) or any(_is_defaulted(a, b, written) for a, b in pairs)
    if isinstance(was, dict) and isinstance(now, dict) and "$type" in was:
        kept = [name for name in was if name in now]
        is_cut = len(kept) < len(was) and len(now) == len(kept)
        return is_cut or any(_is_defaulted(was[name], now[name], written) for name in kept)
    return now in BLANK or now in written or now in (-1, {"$text": "NaN"}, {"$text": "nan"})
