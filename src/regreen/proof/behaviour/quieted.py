"""A lint or type finding may point at a real fault. A patch must not just make it go quiet."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from regreen.ecosystems.calls import calls_in
from regreen.errors import InputError
from regreen.evidence import Command, Finding
from regreen.frozen import frozen
from regreen.proof.behaviour.calls import CallCheck, Watch
from regreen.proof.behaviour.comparison import Witness
from regreen.proof.behaviour.edits import Edits
from regreen.proof.behaviour.functions import Function, functions, tokens
from regreen.proof.behaviour.messages import CONSTRAINT, finding
from regreen.proof.behaviour.observed import Call, Key, holes, observed
from regreen.proof.runs import Trials
from regreen.proof.verdict import Findings
from regreen.repo.trees import Tree

_ASSIGNS = re.compile(r"(?m)^\s*(?:(?:const|let|var) +)?(\w+)(?:: [^=\n]+)? = (.*[^,\n])$")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}")
_SECONDS = 20


@frozen
class QuietCheck(CallCheck):
    """No test is at hand, so the changed functions are called with made-up arguments."""

    may_run: bool = True  # a tool's own fixer is only read

    def ask(self, trials: Trials) -> Findings:
        if not self.versions.own:
            return Findings()
        for lost in self._lost:
            if why := self._why_needed(lost):
                message = f"this drops the value of `{lost.name}` instead of using it, and {why}"
                place = (lost.now.path, lost.now.line)
                return Findings((Finding(CONSTRAINT, *place, message, stop="behavior_change"),))
        if not (self.may_run and self.is_confined):
            return Findings()
        with suppress(InputError):  # the language itself is not installed
            if first := list(self._witnesses(trials, 1)):  # and again, for time and chance
                for witness in (each for each in self._witnesses(trials, 2) if each in first):
                    return Findings(
                        (finding(witness, self.versions, trials.cache.redactor.redact),)
                    )
        return Findings()

    @cached_property
    def _lost(self) -> list["_Lost"]:
        """The variables that red assigns and never reads, and that the patch does not have."""
        found = []
        for id, now in self.versions.own.items():
            green, red = (functions(t, now.path).get(id) for t in (self.versions.green, self.red))
            for name, value in _unread(red) if red else ():
                if red and not now.mentions([name]) and _only_drops(red, now, value):
                    was_read = green is not None and tokens(green.code)[name] > 1
                    found.append(_Lost(name, value, now, was_read))
        return found

    def _why_needed(self, lost: "_Lost") -> str:
        versions, now = self.versions, lost.now
        if lost.was_read and self._is_announced(lost):
            return ""
        if any(value == lost.value for _, value in _unread(now)):
            return "still works it out"
        if self._is_announced(lost) and lost.value not in now.code:
            return "the commit's message speaks of it"
        given = now.node.field("parameters") or now.node.field("parameter")
        names = tokens(given.text() if given else "").keys() - {"self", "cls"}
        green, everywhere = (tokens(versions.code(t)) for t in (versions.green, self.patched))
        for name in filter(str.isidentifier, tokens(lost.value)):
            is_idle = name in names and tokens(now.code)[name] == 1
            if is_idle or (everywhere[name] == 1 and not (green[name] or now.mentions([name]))):
                return f"nothing else uses `{name}`"
        is_void = versions.green.id != self.red.id and green == everywhere
        return "nothing else of the commit is left" * (is_void and not self.is_refactor)

    def _is_announced(self, lost: "_Lost") -> bool:
        said = " ".join(commit.message for commit in self.commits).lower()
        words = [word.lower() for word in _WORD.findall(lost.name)]
        return bool(words) and all(re.search(rf"\b{word[:6]}", said) for word in words)

    def _witnesses(self, trials: Trials, turn: int) -> Iterator[Witness]:
        versions = self.versions
        trees = (versions.green, versions.red, versions.patched)
        green, red, now = trials.side_by_side(
            [partial(self._calls, trials, t, turn) for t in trees]
        )
        has_green = versions.green.id != versions.red.id  # else red itself would be the reference
        spelled = holes(versions.patched_strings)
        edits = Edits(versions)
        has_numbers = any(not isinstance(n, str) and n > 1 for n in edits.committed_literals)
        is_feature = edits.commit.is_feature or edits.commit.rewords or has_numbers
        slips = {
            each.now.id for each in self._lost if each.was_read and not self._is_announced(each)
        }
        for key, call in now.items():
            if key not in red or call.outcome.raised:
                continue
            is_now, was_red = call.outcome, red[key].outcome
            was = green[key].outcome if key in green else was_red
            if holes(is_now) - holes(was) - holes(was_red) - spelled:
                yield Witness("garbled", key.function, key, was_red, is_now)
            is_alike = type(was.returned) is type(is_now.returned) and not was.raised
            is_wrong = key.function in slips or (
                is_now != was_red and (self.is_refactor or not is_feature)
            )
            if (
                has_green
                and key in green
                and is_alike
                and is_wrong
                and was.returned != is_now.returned
            ):
                yield Witness("quieted", key.function, key, was, is_now)

    def _calls(self, trials: Trials, tree: Tree, turn: int) -> dict[Key, Call]:
        watched = self.versions.watched.values()
        driver = next((c.driver for f in watched if (c := calls_in(f.path)) and c.driver), None)
        if driver is None:
            return {}
        hook = Watch(tuple(sorted({f.path for f in watched})), json.dumps(self.versions.plans))
        command = replace(trials.command, argv=driver, script=None, directory=".")
        trial = trials.run(
            self.versions.watching(tree),
            "call the changed functions",
            command=command if command.step else Command(driver, may_install=False),
            timeout=_SECONDS,
            turn=turn,
            hook=hook,
        )
        return observed(trial.calls).calls(())


@frozen
class _Lost:
    name: str
    value: str
    now: Function
    was_read: bool  # on the last green commit


def _only_drops(red: Function, now: Function, value: str) -> bool:
    """And does not move the value to where it is used."""
    idle = re.compile(rf"\s*((const |let |var )?_\w* = )?{re.escape(value)}|\s*pass")
    return all(map(idle.fullmatch, set(now.code.split("\n")) - set(red.code.split("\n"))))


def _unread(function: Function) -> list[tuple[str, str]]:
    counts = tokens(function.code)
    return [(name, value) for name, value in _ASSIGNS.findall(function.code) if counts[name] == 1]
