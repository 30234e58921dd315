"""The same calls on the green, red and patched source, side by side."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

from regreen.frozen import frozen
from regreen.proof.behaviour.edits import Edits, Part
from regreen.proof.behaviour.functions import Versions
from regreen.proof.behaviour.observed import (
    MISSING,
    Call,
    Key,
    Observed,
    Outcome,
    Path,
    unshared_fields,
)

Fault = Literal[
    "rigged",
    "unchecked",
    "swallowed",
    "silenced",
    "garbled",
    "quieted",
    "side_effect",
    "fitted",
    "switched_off",
    "bypassed",
    "left_behind",
    "lax",
    "blind",
    "unfinished",
    "bent",
]
_UNLOADED = Outcome(raised="an error on loading")


@frozen
class Witness:
    fault: Fault
    function: str
    key: Key | None = None
    was: Outcome | None = None
    now: Outcome | None = None
    detail: str = ""


@frozen
class Difference:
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
            if (was := green.get(path, MISSING)) == red.get(path, MISSING)
            and was != now.get(path, MISSING)
            and not (self.red.raised and not self.green.raised)
        }


@dataclass
class Comparison:
    edits: Edits
    on_patched: Observed
    on_green: Observed  # empty where green is no reference
    on_red: Callable[[], Observed]  # a run, which an ordinary fix never needs
    without_fault: Callable[[], tuple[Part, Observed | None]]  # a few more
    is_refactor: bool = False  # the commits say that they change no behaviour
    said: str = ""  # by the commits

    def with_more(self, on_patched: Observed | None, on_green: Observed | None) -> Self:
        """With a second run of each. Green is no reference unless it passed both times."""
        green = self.on_green + on_green if on_green and self.on_green.rows else Observed()
        return replace(
            self, on_patched=self.on_patched + (on_patched or Observed()), on_green=green
        )

    @property
    def versions(self) -> Versions:
        return self.edits.versions

    @cached_property
    def patched(self) -> dict[Key, Call]:
        return self.calls(self.on_patched)

    @cached_property
    def green(self) -> dict[Key, Call]:
        return self.calls(self.on_green)

    @cached_property
    def red(self) -> dict[Key, Call]:
        return self.calls(self.on_red())

    @cached_property
    def shared(self) -> list[Key]:
        """Less the siblings' calls, which no test vouches for."""
        return [k for k, call in self.patched.items() if k in self.green and call.way != "lent"]

    def calls(self, observed: Observed) -> dict[Key, Call]:
        return observed.calls(unshared_fields(self.on_green, self.on_patched))

    @cached_property
    def differing(self) -> list[Key]:
        return [key for key in self.shared if self.green[key].outcome != self.patched[key].outcome]

    @cached_property
    def differences(self) -> list[Difference]:
        """Those that could show anything. Only for these does red have to run."""
        found = []
        for key in self.differing:
            call, green = self.patched[key], self.green[key].outcome
            if green.raised:
                is_plain = call.kind not in ("wide", "edge")
                is_usable = not call.outcome.raised and (is_plain or self.edits.cuts_old_code)
            else:
                is_usable = call.kind != "edge" and (call.kind != "wide" or self.edits.works_around)
            if is_usable and (red := self._red_outcome(key)):
                found.append(Difference(key, call, green, red))
        return sorted(found, key=lambda each: (each.call.kind != "real", len(each.key.inputs)))

    def _red_outcome(self, key: Key) -> Outcome | None:
        """Where red cannot even load, only a fallback or a refactor is held to green's answers."""
        if key in self.red:
            return self.red[key].outcome
        is_held = self.is_refactor or self.edits.adds_a_default
        return _UNLOADED if is_held and not self.real_calls(self.red, key.function) else None

    def real_calls(self, calls: dict[Key, Call], function: str) -> dict[Key, Outcome]:
        ours = ((key, call) for key, call in calls.items() if key.function == function)
        return {key: call.outcome for key, call in ours if call.is_tested}

    def follows_its_callers(self, key: Key) -> bool:
        return key.real in self.differing and self.versions.is_internal(key.function)
