"""Where the tested inputs are as on green again, and others are not.

The burden is on the patch: it has to answer as green did, unless the commit's purpose accounts for
the difference. The less it looks like a repair, the further from the tests' inputs that holds.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from regreen.frozen import frozen
from regreen.proof.behaviour.comparison import Comparison, Difference, Witness
from regreen.proof.behaviour.functions import functions
from regreen.proof.behaviour.observed import BLANK, Call, Key, Path, holes, leaves

_SEVERAL = 3
_FIELD = re.compile(r"\b(?:self|this)\.(#?\w+)")


@frozen
class _Stray(Difference):
    paths: tuple[Path, ...]  # the parts in which it counts

    @cached_property
    def is_unmended(self) -> bool:
        """It is still as on red: the fault, or else what the commit was for."""
        return all(self.red.agrees(self.call.outcome, path) for path in self.paths)

    @cached_property
    def pairs(self) -> list[tuple[Any, Any]]:
        """Each value of the tested input, with the one that stands in its place here."""
        tested, varied = (leaves(json.loads(text)) for text in (self.key.seed, self.key.inputs))
        return list(zip(tested, varied, strict=False))


class Strays:
    def __init__(self, compared: Comparison) -> None:
        self._of, self._edits = compared, compared.edits

    def witnesses(self) -> Iterator[Witness]:
        by_function: dict[str, list[_Stray]] = defaultdict(list)
        for each in self._of.differences:
            stray = _Stray(each.key, each.call, each.green, each.red, tuple(self._paths(each)))
            if stray.paths and self._is_fair(stray):
                by_function[each.key.function].append(stray)
        for found in filter(self._are_enough, by_function.values()):
            if not self._of.is_refactor:
                found = [each for each in found if not self._is_the_authors(each)]
                if found and self._is_in_a_feature(found[0]):
                    found = self._despite_a_feature(found)
            if self._are_enough(found):
                yield found[0].witness("side_effect" if found[0].broken else "fitted")

    def _paths(self, each: Difference) -> list[Path]:
        """Where it differs from green, though the test's call that it was made from does not."""
        seed, now = each.key.real, each.call.outcome
        if seed not in self._of.green or self._of.follows_its_callers(seed):
            return []
        if each.call.kind == "real":  # a test that looks at little, and a third answer
            paths = () if each.green.raised else each.green.parts
            return [p for p in paths if not (now.agrees(each.green, p) or now.agrees(each.red, p))]
        was, tested = self._of.green[seed].outcome, self._of.patched[seed].outcome
        if each.green.raised:  # then the input is invalid, unless to be refused is what is tested
            return [("raised",)] * (was.raised == tested.raised == each.green.raised)
        parts = each.green.parts | (now.parts if was == tested else {})
        return [p for p in parts if was.agrees(tested, p) and not each.green.agrees(now, p)]

    def _is_fair(self, each: _Stray) -> bool:
        """Whether the input is one that any true fix has to get right."""
        edits, is_refactor = self._edits, self._of.is_refactor
        if holes(each.green) or self._upsets_its_receiver(each):
            return False
        if self._is_still_lost(each):
            return True
        if not is_refactor and (edits.only_brings_back or (each.is_unmended and not edits.written)):
            return False  # the patch only takes back, and the rest may be meant
        if each.call.kind == "real":
            return is_refactor or edits.works_around or edits.adds_a_default
        if each.call.kind == "far":
            is_plain = each.broken and (is_refactor or each.green.returned not in BLANK)
            falls_back = edits.adds_a_default and each.red.raised
            return bool(is_plain or falls_back or edits.works_around or self._is_singled_out(each))
        return each.call.kind != "wide" or bool(each.broken)

    def _upsets_its_receiver(self, each: _Stray) -> bool:
        """One field is varied, and the function now reads another, which may follow from it."""
        if not each.call.way.startswith(("0.", "this.")):
            return False
        id, versions = each.key.function, self._of.versions
        found = (
            functions(t, id.rpartition(":")[0]).get(id) for t in (versions.green, versions.patched)
        )
        was, now = ({*_FIELD.findall(function.code if function else "")} for function in found)
        return bool(now - was)

    def _are_enough(self, found: list[_Stray]) -> bool:
        """One input from a test or the source, or two others."""
        ways = {each.call.way for each in found if each.is_unmended}
        # A bound that the commit moved, or the end of what is valid, lies in one direction.
        is_a_bound = len(ways) == 1 and ways.pop().endswith(("+", "-"))
        is_the_patchs = self._numbers and self._edits.draws_a_line
        if is_a_bound and not (self._of.is_refactor or is_the_patchs):
            found = [each for each in found if not each.is_unmended]
        inputs = {each.key.inputs for each in found}
        return len(inputs) > 1 or any(each.call.kind in ("real", "known") for each in found)

    def _is_the_authors(self, each: _Stray) -> bool:
        """The commit changes this answer even with its fault undone."""
        if self._without_fault is None:
            return False
        call = self._without_fault.get(each.key)
        return not (call and any(call.outcome.agrees(each.green, path) for path in each.paths))

    @cached_property
    def _without_fault(self) -> dict[Key, Call] | None:
        _, calls = self._of.without_fault()
        return None if calls is None else self._of.calls(calls)

    def _is_in_a_feature(self, first: _Stray) -> bool:
        """The fault may be part of what the commit is for, so green is out of date somewhere."""
        fault, calls = self._of.without_fault()
        if fault.rewords and first.call.kind == "real":
            return True
        if self._edits.works_around and fault.loses_something and not self._edits.draws_a_line:
            return False  # it neither narrows a feature nor touches what was rewritten
        is_tested = any(
            each.call.kind == "real"
            and each.key.function == first.key.function
            and each.red == each.call.outcome
            and not each.red.raised
            for each in self._of.differences
        )
        return fault.is_feature or len(fault.edits) > 1 or (calls is None and is_tested)

    def _despite_a_feature(self, found: list[_Stray]) -> list[_Stray]:
        """Those that no feature explains."""
        edits, mends_few = self._edits, self._mends_few(found)

        def is_unexplained(each: _Stray) -> bool:
            if (
                self._is_singled_out(each)
                or self._is_still_lost(each)
                or self._ignores_its_input(each)
            ):
                return True
            if each.is_unmended:
                return mends_few and each.call.kind == "near"
            return not edits.stays_in_the_commit and (edits.adds_a_default or not each.red.raised)

        return list(filter(is_unexplained, found))

    def _mends_few(self, found: list[_Stray]) -> bool:
        """With a number of its own, the patch leaves most neighbours as red has them."""
        left = [each for each in found if each.call.kind == "near" and each.is_unmended]
        seeds, green, red = {each.key.seed for each in left}, self._of.green, self._of.red
        near = (key for key, call in green.items() if key.seed in seeds and call.kind == "near")
        broken = sum(key in red and red[key].outcome != green[key].outcome for key in near)
        return len(left) >= max(_SEVERAL, broken / 2) and bool(self._numbers)

    def _is_singled_out(self, each: _Stray) -> bool:
        """The patch spells a value or a piece of the tested input, which this input lacks."""
        pieces = self._of.versions.pieces
        return any(
            any(piece in value and piece not in str(other) for piece in pieces)
            if isinstance(value, str)
            else value in self._numbers and value != other
            for value, other in each.pairs
        )

    def _is_still_lost(self, each: _Stray) -> bool:
        """The patch spells the tested name, and not another that the commit silently lost."""
        now, (_, red, patched) = each.call.outcome, self._edits.tokens
        is_lost = each.green.returned not in BLANK and (now.raised or now.returned in BLANK)
        if not (each.call.kind == "known" and is_lost and each.is_unmended):
            return False
        swaps = [(old, new) for old, new in each.pairs if old != new]
        said = self._of.said.lower()
        return any(patched[old] > red[old] and str(new).lower() not in said for old, new in swaps)

    def _ignores_its_input(self, each: _Stray) -> bool:
        """As a cache with too short a key does."""
        answer, tested = (
            each.call.outcome.returned,
            self._of.patched[each.key.real].outcome.returned,
        )
        is_a_value = answer is not None and not isinstance(answer, bool)
        return each.call.kind != "real" and is_a_value and answer == tested != each.green.returned

    @cached_property
    def _numbers(self) -> list[float]:
        return [each for each in self._edits.new_literals if not isinstance(each, str) and each > 1]
