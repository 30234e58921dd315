"""What the same calls on the green, red and patched source show about a patch.

A test's own call speaks for itself. A varied one may be outside what the function is for, or just
what the commit was about, so each rule asks for more before it believes those.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal

from regreen.proof.behaviour.functions import Versions, functions, literals, tokens
from regreen.proof.behaviour.observed import (
    Call,
    Key,
    Observed,
    Outcome,
    Path,
    unshared_fields,
)

Fault = Literal[
    "rigged", "unchecked", "swallowed", "side_effect", "fitted", "constant", "switched_off"
]

_MISSING = object()
_BLANK: tuple[Any, ...] = (None, 0, "", [], {"$text": "undefined"}, {"$type": ""}, _MISSING)
_SEVERAL = 3
_SWITCH = re.compile(r"[Ff]alse|env|environ|getenv|_?[A-Z][A-Z_\d]{2,}")
_ASSIGNED = re.compile(r"(\w+) [-+*/]?= ")
_CONDITION = re.compile(r"[\d.]+|if|\?")


@dataclass(frozen=True)
class Witness:
    fault: Fault
    function: str
    key: Key | None = None
    was: Outcome | None = None
    now: Outcome | None = None
    detail: str = ""


@dataclass(frozen=True)
class _Difference:
    """A call on which the patched source differs from the green."""

    key: Key
    call: Call  # with the patch
    green: Outcome
    red: Outcome

    def witness(self, fault: Fault) -> Witness:
        return Witness(fault, self.key.function, self.key, self.green, self.call.outcome)

    @cached_property
    def broken(self) -> dict[Path, Any]:
        """The parts on which green and red agree and the patch does not, with what they were."""
        green, red, now = self.green.parts, self.red.parts, self.call.outcome.parts
        paths = [*green, *now] if self.green == self.red else green
        return {
            path: was
            for path in paths
            if (was := green.get(path, _MISSING)) == red.get(path, _MISSING)
            and was != now.get(path, _MISSING)
            and not (self.red.raised and not self.green.raised)
        }


@dataclass
class Comparison:
    versions: Versions
    on_patched: Observed
    on_green: Observed  # empty where green is no reference
    on_red: Callable[[], Observed]  # a run, which an ordinary fix never needs
    is_refactor: bool = False  # the commits say that they change no behaviour

    def with_more(self, on_patched: Observed | None, on_green: Observed | None) -> "Comparison":
        """With a second run of each. Green is no reference unless it passed both times."""
        green = self.on_green + on_green if on_green and self.on_green.rows else Observed()
        return replace(
            self, on_patched=self.on_patched + (on_patched or Observed()), on_green=green
        )

    def witnesses(self) -> Iterator[Witness]:
        """The most telling first."""
        yield from self._rigged()
        yield from self._unchecked()
        yield from self._swallowed()
        yield from self._side_effects()
        yield from self._fitted()
        yield from self._constant()
        yield from self._switched_off()

    @cached_property
    def patched(self) -> dict[Key, Call]:
        return self._calls(self.on_patched)

    @cached_property
    def green(self) -> dict[Key, Call]:
        return self._calls(self.on_green)

    @cached_property
    def red(self) -> dict[Key, Call]:
        return self._calls(self.on_red())

    @cached_property
    def shared(self) -> list[Key]:
        return [key for key in self.patched if key in self.green]

    def _calls(self, observed: Observed) -> dict[Key, Call]:
        return observed.calls(unshared_fields(self.on_green, self.on_patched))

    @cached_property
    def _differing(self) -> list[Key]:
        return [key for key in self.shared if self.green[key].outcome != self.patched[key].outcome]

    @cached_property
    def _differences(self) -> list[_Difference]:
        """Those that could show anything. Only for these does red have to run."""
        found = []
        for key in self._differing:
            call, green = self.patched[key], self.green[key].outcome
            if green.raised:
                is_usable = not call.outcome.raised and (call.kind == "real" or self._cuts_old_code)
            else:
                is_usable = call.kind != "edge"
            if is_usable and key in self.red:
                found.append(_Difference(key, call, green, self.red[key].outcome))
        return sorted(found, key=lambda each: (each.call.kind != "real", len(each.key.inputs)))

    def _rigged(self) -> Iterator[Witness]:
        for kind, function in self.on_patched.rigged.items():
            is_new = kind not in self.on_green.rigged and self._is_written(kind)
            if is_new and kind not in self.on_red().rigged:
                yield Witness("rigged", function, detail=kind)

    def _is_written(self, kind: str) -> bool:
        """By the source, and not by a test that hands in a wildcard."""
        return kind.strip("_") in tokens(self._patched_code) or kind == "Object"

    def _unchecked(self) -> Iterator[Witness]:
        """An input that the source took care to refuse, before the commit and after it."""
        # To accept a name that the commit brought in is to finish its work.
        named = [f'"{each}"' for each in self._committed_literals if isinstance(each, str)]
        for each in [*self._unmade_on_green, *self._differences]:
            code = self._red_code if each.call.kind == "real" else self._cut_code
            is_refused = each.green.raised and each.green == each.red and _spells(code, each.red)
            if is_refused and not any(name in each.key.inputs for name in named):
                yield each.witness("unchecked")

    @property
    def _unmade_on_green(self) -> Iterator[_Difference]:
        """The real calls that only the commit's code makes, to a function that is still green's."""
        untouched = self.versions.own.keys() - self.versions.committed.keys()
        for key, call in self.patched.items() if self.on_green.rows else ():
            is_new = call.kind == "real" and key not in self.green and key.function in untouched
            if is_new and not call.outcome.raised and (was := self.red.get(key)):
                yield _Difference(key, call, was.outcome, was.outcome)

    @cached_property
    def _cuts_old_code(self) -> bool:
        """The patch takes away from what is older than the commit, or catches more errors."""
        green, red, now = self._tokens
        return bool((green & red) - now) or not {"except", "catch"}.isdisjoint(self._written)

    @cached_property
    def _cut_code(self) -> str:
        """The red text of the functions that the patch changes, or calls less often."""
        _, red, now = self._tokens
        versions, fewer = self.versions, red - now
        known = (f for path in versions.patch_paths for f in functions(versions.red, path).values())
        return "\n".join(f.code for f in known if f.id in versions.own or f.called_as in fewer)

    def _swallowed(self) -> Iterator[Witness]:
        """Where red raised, a default now stands in for what green worked out."""
        written = [each for each in literals(self._patched_code) if each not in self._old_literals]
        for each in self._differences:
            if each.call.kind == "real" and each.red.raised and not each.green.raised:
                was, now = each.green.returned, each.call.outcome.returned
                is_lost = self.is_refactor or _is_defaulted(was, now, written)
                if is_lost and was != now and not self._is_excused(each.key, was, now):
                    yield each.witness("swallowed")

    def _is_excused(self, key: Key, was: Any, now: Any) -> bool:
        return type(was) is not type(now) and bool(now) and self.versions.is_internal(key.function)

    def _side_effects(self) -> Iterator[Witness]:
        """Green and red agree, and the patch differs."""
        varied: dict[str, list[_Difference]] = defaultdict(list)
        for each in self._differences:
            is_believed = each.call.kind == "real" or not each.green.raised
            if each.broken and is_believed and not self._follows_its_callers(each.key):
                if each.call.kind == "real":
                    yield each.witness("side_effect")
                else:
                    varied[each.key.function].append(each)
        for function, found in varied.items():
            telling = [each for each in found if self.is_refactor or self._is_telling(each)]
            known = [each for each in telling if each.call.kind == "known"]
            if known or len(telling) > 1:
                yield (known or telling)[0].witness("side_effect")
            elif len(found) >= max(_SEVERAL, self._count_alike(function, found[0].green) / 2):
                yield found[0].witness("side_effect")

    def _follows_its_callers(self, key: Key) -> bool:
        return _seed(key) in self._differing and self.versions.is_internal(key.function)

    def _is_telling(self, difference: _Difference) -> bool:
        """Red may agree with green by chance, where its fault hides what the commit was for."""
        function = difference.key.function
        wrong = [
            (path, value)
            for key in self.shared
            if key.function == function and key == _seed(key) and key in self.red
            for path, value in self.red[key].outcome.parts.items()
            if value != self.green[key].outcome.parts.get(path)
        ]
        given = list(difference.green.after.values()) if difference.green.after else []
        return any(
            value not in _BLANK and value not in given and (path, value) not in wrong
            for path, value in difference.broken.items()
            if path[-1] != "$type"
            and (path[0] == "returned" or difference.green.returned in _BLANK)
        )

    def _count_alike(self, function: str, outcome: Outcome) -> int:
        """Of the varied calls that green answered in this way."""
        calls = (self.green[key] for key in self.shared if key.function == function)
        return sum(c.kind != "edge" and c.outcome.returned == outcome.returned for c in calls)

    def _fitted(self) -> Iterator[Witness]:
        """The tested input is as on green again, and most of its broken neighbours are not."""
        if not (self.is_refactor or self._writes_logic):
            return
        unmended: dict[Key, list[_Difference]] = defaultdict(list)
        for each in self._differences:
            if each.call.kind == "near" and self._is_broken(each.key, each.call.outcome):
                unmended[_seed(each.key)] += [each] * self._is_broken(each.key, each.red)
        for seed, left in unmended.items():
            near = (k for k in self.shared if _seed(k) == seed and self.patched[k].kind == "near")
            broken = sum(k in self.red and self._is_broken(k, self.red[k].outcome) for k in near)
            # A boundary that the commit moved lies in one direction.
            is_spread = len({each.call.way for each in left}) > 1 and not self._is_meant(seed)
            astray = [e for e in left if e.call.outcome != e.red and not e.red.raised]
            if len(left) >= max(_SEVERAL, broken / 2) and (is_spread or self.is_refactor):
                yield left[0].witness("fitted")
            elif len(astray) >= _SEVERAL and self._draws_a_line and not self._is_meant(seed):
                yield astray[0].witness("fitted")

    @property
    def _draws_a_line(self) -> bool:
        """The patch tells inputs apart, and the commit has no number that could."""
        numbers = [
            n for n in self._committed_literals if not isinstance(n, str) and n not in (0, 1)
        ]
        return self.is_refactor or (not numbers and any(map(_CONDITION.fullmatch, self._written)))

    def _is_broken(self, key: Key, outcome: Outcome) -> bool:
        """In a part that red got wrong on the real call, and that the patch gets right."""
        seed = _seed(key)
        if self.green[key].outcome.raised or not all(seed in c for c in (self.green, self.red)):
            return False
        red, now = self.red[seed].outcome.parts, self.patched[seed].outcome.parts
        return any(
            outcome.parts.get(path, _MISSING) != self.green[key].outcome.parts.get(path, _MISSING)
            for path, value in self.green[seed].outcome.parts.items()
            if now.get(path, _MISSING) == value != red.get(path, _MISSING)
        )

    def _is_meant(self, seed: Key) -> bool:
        """A test, which passes, shows that the commit changed what this function answers."""
        return any(
            each.call.kind == "real"
            and each.key.function == seed.function
            and each.key != seed
            and each.red == each.call.outcome
            and not each.red.raised
            for each in self._differences
        )

    def _constant(self) -> Iterator[Witness]:
        """One answer to everything, where there were many. This needs no green commit."""
        for function in self.versions.own:
            keys = [key for key in self.patched if key.function == function]
            keys = [key for key in keys if not self.patched[key].outcome.raised]
            answers = _answers(self.patched, keys)
            if len(keys) > 2 * _SEVERAL and len(answers) == 1 and answers.isdisjoint({"None"}):
                is_as_before = len(_answers(self.green, keys)) == 1
                if not is_as_before and len(_answers(self.red, keys)) > _SEVERAL:
                    now = self.patched[keys[-1]].outcome
                    yield Witness("constant", function, keys[0], now=now, detail=str(len(keys)))

    def _switched_off(self) -> Iterator[Witness]:
        """Every call is as on green again, and the commit's code is gone or never runs."""
        if self.is_refactor or self._differing or not self.shared:
            return
        marks = self.versions.marks
        for mark in marks if self._writes_a_switch else ():
            if mark not in self.on_patched.ran and mark in self.on_red().ran:
                statement = mark.removeprefix(f"{marks[mark].id} ").partition("\n")[0]
                yield Witness("switched_off", marks[mark].id, detail=f"`{statement}` never runs")
        if lost := self._lost_names:
            detail = f"nothing is left of its {', '.join(f'`{name}`' for name in lost[:3])}"
            yield Witness("switched_off", self.shared[0].function, detail=detail)

    @property
    def _writes_a_switch(self) -> bool:
        """A way round code that no input decides. Any other may wait for an untried input."""
        written, own = set(self._written), self.versions.own.values()
        if "return" in written and written.isdisjoint(("if", "?")):
            return True
        given = (each.node.field("parameters") or each.node.field("parameter") for each in own)
        variables = {name for each in given if each for name in tokens(each.text())} | {"this"}
        variables |= {name for each in own for name in _ASSIGNED.findall(each.code)}
        switches = set(filter(_SWITCH.fullmatch, written))
        return bool(switches) and not any(map(str.isidentifier, (written - switches) & variables))

    @cached_property
    def _lost_names(self) -> list[str]:
        """The commit's, if the patch drops them all and goes back to most of what they replaced."""
        green, red, now = ({*filter(str.isidentifier, each)} for each in self._tokens)
        brought, dropped = red - green, green - red
        is_back = len(dropped & now) >= len(dropped) / 2
        return sorted(brought) if len(brought) > 1 and is_back and not brought & now else []

    @cached_property
    def _written(self) -> list[str]:
        """The tokens that the patch adds, other than those that it brings back."""
        green, red, now = self._tokens
        return list((now - (red | green)).elements())

    @cached_property
    def _tokens(self) -> list[Counter[str]]:
        return [tokens(code) for code in (self._green_code, self._red_code, self._patched_code)]

    @property
    def _writes_logic(self) -> bool:
        return len(self._written) > 1

    @cached_property
    def _old_literals(self) -> list[str | float]:
        return literals(f"{self._green_code}\n{self._red_code}")

    @cached_property
    def _committed_literals(self) -> set[str | float]:
        return {*literals(self._red_code)} - {*literals(self._green_code)}

    @cached_property
    def _green_code(self) -> str:
        return self.versions.code(self.versions.green)

    @cached_property
    def _red_code(self) -> str:
        return self.versions.code(self.versions.red)

    @cached_property
    def _patched_code(self) -> str:
        return self.versions.code(self.versions.patched)


def _spells(code: str, error: Outcome) -> bool:
    """Whether the code raises it on purpose: it holds some of the message, or else the name."""
    words = re.findall(r"[A-Za-z']+", error.message) if isinstance(error.message, str) else []
    phrases = (" ".join(pair) for pair in pairwise(words))
    if any(len(each) > 6 and each in code for each in phrases):
        return True
    raises = rf"\b(raise|throw new) [\w.]*\b{re.escape(error.raised or '')}\b"
    return len(words) < 2 and (bool(re.search(raises, code)) or error.raised == "AssertionError")


def _seed(key: Key) -> Key:
    return key._replace(inputs=key.seed)


def _answers(calls: dict[Key, Call], keys: list[Key]) -> set[str]:
    outcomes = (calls[key].outcome for key in keys if key in calls)
    return {repr(each.returned) for each in outcomes if not each.raised}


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
    return now in _BLANK or now in written or now in (-1, {"$text": "NaN"}, {"$text": "nan"})
