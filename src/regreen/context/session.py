"""The working set of one task, from call to call: who may write what, and what outlives it."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from regreen.context.admission import admit, settle
from regreen.context.assemble import build
from regreen.context.boundaries import redacted, screen
from regreen.context.figures import Cause, Figures, calibrated, decision, measure, with_usage
from regreen.context.handoff import Handoff, is_sourced
from regreen.context.items import RANK, SENSITIVITY, Authority, Item, Layer, layer_of
from regreen.context.package import Call, Event, Package, TrimLog
from regreen.context.plan import Plan
from regreen.context.retrieval import Retriever, map_item, retrieve
from regreen.errors import InputError
from regreen.redact import MASK, Redactor

Writer = Literal["operator", "user", "tool", "model"]

# The layers that each may write, and the most authority that it may claim.
_RIGHTS: dict[Writer, tuple[tuple[Layer, ...], Authority]] = {
    "operator": (("policy", "task", "evidence", "scratch"), "policy"),
    "user": (("task", "evidence"), "user"),
    "tool": (("evidence",), "runtime"),
    "model": (("scratch",), "inference"),
}


class Session:
    """`events` and `calls` hold ids and counts only, so they may outlive the task."""

    def __init__(
        self,
        plan: Plan,
        items: Iterable[Item] = (),
        retriever: Retriever | None = None,
        *,
        redactor: Redactor | None = None,
    ) -> None:
        self.plan = plan
        self.events: list[Event] = []
        self.calls: list[Call] = []
        self._retriever = retriever
        self._redactor = redactor or Redactor(plan.redact)
        self._items: dict[str, Item] = {}
        self._proposed: dict[str, Item] = {}
        self._last: Package | None = None
        for item in items:
            self.put(item, "operator")

    @property
    def items(self) -> list[Item]:
        """All that it holds, oldest first. With the plan, they rebuild the next package."""
        return list(self._items.values())

    def put(self, item: Item, writer: Writer) -> None:
        """An item with a known id replaces the old one, and the summaries of that expire."""
        layers, highest = _RIGHTS[writer]
        old = self._items.get(item.id)
        for touched in filter(None, (item, old, self._items.get(item.supersedes or ""))):
            if layer_of(touched) not in layers or RANK[touched.authority] < RANK[highest]:
                raise InputError(
                    f"a {writer} may not write {touched.id!r} ({layer_of(touched)} layer, "
                    f"{touched.authority} authority): it writes {' and '.join(layers)}, "
                    f"with {highest} authority at most"
                )
        if old and old.text != item.text:
            self._remove(item.id, "superseded: replaced by a newer version")
        self._items.pop(item.id, None)
        self._items[item.id] = replace(item, phase=item.phase or self.plan.phase)

    def ask(self, question: str) -> list[str]:
        """Form a question. Returns the ids that the retriever added for it."""
        self.plan = replace(self.plan, questions=(*self.plan.questions, question))
        if not self._retriever:
            return []
        found = retrieve(self._retriever, question, self.plan, list(self._items.values()))
        for item in found:
            self.put(item, "operator")
        return [item.id for item in found]

    def build(self) -> Package:
        overview = [map_item(self._retriever, self.plan)] if self._retriever else []
        items = [*overview, *self._items.values()]
        self._last = build(self.plan, items, previous=self._last, redactor=self._redactor)
        self.events += self._last.events
        self.calls.append(self._last.call)
        return self._last

    def report_usage(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> None:
        """What the provider counted for the package just built."""
        if self._last:
            self.calls[-1] = with_usage(self.calls[-1], output_tokens, cached_tokens)
            self.plan = calibrated(self.plan, self._last, input_tokens)

    def decide(
        self,
        id: str,
        result: str,
        evidence: Sequence[str],
        reverses: str | None = None,
        cause: Cause | None = None,
    ) -> None:
        shown = {id for call in self.calls for id in call.admitted}
        if unseen := [cited for cited in evidence if cited not in shown]:
            raise InputError(f"decision {id!r} cites {unseen[0]!r}, which no package has shown")
        self.events.append(decision(id, self._redactor.redact(result), evidence, reverses, cause))

    def enter_phase(self, phase: str) -> None:
        """Scratch, unused search hits and passing logs stay behind; cited evidence comes along."""
        cited = {id for e in self.events if e.event == "decision" for id in e.evidence}
        for id in cited & self._items.keys():
            if layer_of(self._items[id]) != "scratch":
                self._items[id] = replace(self._items[id], phase=phase)
        self.plan = replace(self.plan, phase=phase)

    def handoff(
        self,
        next_action: str,
        *,
        acceptance: Sequence[str] = (),
        steps: Sequence[str] = (),
        changes: Sequence[str] = (),
        files: Mapping[str, str] | None = None,
    ) -> Handoff:
        """Takes the sourced evidence that fits the budget now, and the plan's versions."""
        package = build(self.plan, self._items.values(), redactor=self._redactor)
        shown = set(package.admitted)
        sourced = [item for item in self.current() if item.id in shown and is_sourced(item)]
        packet = Handoff(
            self.plan.objective,
            next_action,
            acceptance=tuple(acceptance),
            plan=tuple(steps),
            observations=tuple(replace(item, answers=None, phase=None) for item in sourced),
            changes=tuple(changes),
            conflicts=package.conflicts,
            files=dict(files or {}),
            environment=self.plan.versions | self.plan.scope,
        )
        return redacted(packet, self._redactor)

    def propose_memory(self, id: str, text: str, evidence: Sequence[str] = ()) -> None:
        """A model's wish to remember something. `end` decides."""
        text, scope = self._redactor.redact(text), self.plan.scope
        self._proposed[id] = Item(id, text, "memory", "inference", scope, evidence=tuple(evidence))

    def delete(self, id: str) -> None:
        """Remove an item, its copies and all that was made from it, here and in the retriever."""
        text = self._items[id].text.strip() if id in self._items else None
        for copy in dict.fromkeys(
            [id, *(i.id for i in self._items.values() if i.text.strip() == text)]
        ):
            self._remove(copy, "deleted: on request")
            if self._retriever:
                self._retriever.forget(copy)
        self._last = None
        kept = tuple(name for name in self.plan.always_include if name != id)
        self.plan = replace(self.plan, always_include=kept)

    def figures(self) -> Figures:
        return measure(self.calls, self.events)

    def end(self, approved: Collection[str] = ()) -> list[Item]:
        """Drop all working state. Returns the memories that may outlive it, in this task's scope.

        A memory lasts if a person `approved` its id, or if it quotes evidence that it cites.
        """
        current = {item.id: item for item in self.current()}
        memories = [
            replace(memory, evidence=(), authority="user" if id in approved else "inference")
            for id, memory in self._proposed.items()
            if id in approved or _is_grounded(memory, current)
        ]
        self._items, self._proposed, self._last = {}, {}, None
        self.plan = Plan("", "The task has ended.", self.plan.budget_tokens)
        return memories

    def current(self) -> list[Item]:
        """The items that are safe, in scope and still true, whatever the budget."""
        log = TrimLog(len)
        safe = screen(self.plan, list(self._items.values()), self._redactor, log)
        current = admit(self.plan, safe, log)
        losers, _ = settle(current, self.plan.scope)
        return [item for item in current if item.id not in losers]

    def _remove(self, id: str, reason: str) -> None:
        gone = [id]
        for removed in gone:  # grows, as summaries of summaries expire
            for held in (self._items, self._proposed):
                if held.pop(removed, None):
                    self.events.append(Event("context_evict", removed, reason))
                gone += [i.id for i in held.values() if removed in i.evidence and i.id not in gone]


def _is_grounded(memory: Item, current: Mapping[str, Item]) -> bool:
    """Anyone can write in a tool's output or a document, so neither can plant a memory."""
    cited = [current[id] for id in memory.evidence if id in current]
    return not MASK.search(memory.text) and any(
        memory.text.strip() in _sentences(item.text)
        and item.authority in ("policy", "user")
        and SENSITIVITY[item.classification] < SENSITIVITY["personal"]
        for item in cited
    )


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?:])\s+|\s*\n\s*", text.strip())
