"""The context engine's session for one run: every package that it builds goes into the trace."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from regreen.context import REPAIR_AREAS, Item, Package, Plan, Session, count_tokens
from regreen.context.layout import BudgetTooSmall
from regreen.proposers.chat import Chat, Reply
from regreen.repair.run import Run
from regreen.trace import ContextPackage
from regreen.trace.packages import package_records

# A budget is a ceiling and no target. Beyond what must be shown, the best of the rest gets what
# is left of a small context, within these bounds. The reader can ask for more.
_SMALL_CONTEXT, _LEAST_OPTIONAL, _MOST_OPTIONAL = 1850, 100, 600
_HEADING_TOKENS = 25  # of one item


class RecordedSession(Session):
    def __init__(self, run: Run, objective: str, ceiling: int) -> None:
        plan = Plan(objective, objective, ceiling, areas=dict(REPAIR_AREAS))
        super().__init__(plan, redactor=run.redactor)
        self._run, self._ceiling = run, ceiling

    def show(self, items: Iterable[Item], versions: Mapping[str, str] | None = None) -> None:
        """Items that were read at other `versions` expire."""
        self.plan = replace(self.plan, versions={**self.plan.versions, **(versions or {})})
        for item in items:
            self.put(item, "operator")

    def answer(self, question: str, items: Iterable[Item]) -> None:
        self.ask(question)
        for item in items:
            self.put(replace(item, answers=question), "tool")

    def package(self, request: str, phase: str) -> Package:
        self.enter_phase(phase)
        self.plan = replace(self.plan, request=request)
        needed, tokens = self._needed()
        optional = min(max(_SMALL_CONTEXT - tokens, _LEAST_OPTIONAL), _MOST_OPTIONAL)
        budget = min(self._ceiling, tokens + optional)
        self.plan = replace(self.plan, budget_tokens=budget, always_include=needed)
        try:
            package = self.build()
        except BudgetTooSmall as error:  # our budget was an estimate; only the ceiling binds
            budget = min(self._ceiling, error.enough + _LEAST_OPTIONAL)
            self.plan = replace(self.plan, budget_tokens=budget)
            package = self.build()
        run = self._run
        number = len(run.trace.load().all(ContextPackage)) + 1
        run.trace.add(*package_records(number, self.plan, self.items, package, run.redactor))
        return package

    def send(self, chat: Chat, package: Package) -> Reply:
        reply = self._run.ask(chat, package)
        if (used := reply.usage).input_tokens:
            self.report_usage(used.input_tokens, used.output_tokens, used.cached_tokens)
        return reply

    def _needed(self) -> tuple[tuple[str, ...], int]:
        """The items to show whole, as far as the ceiling allows, and the tokens that all want."""
        current = self.current()
        fixed = [item for item in current if item.authority in ("policy", "user")]
        wanted = [item for item in current if item.priority > 0 or item.key]
        tokens = count_tokens(self.plan.request) + sum(map(self._cost, fixed))
        whole = []
        for item in sorted(wanted, key=lambda item: (item.key, item.priority), reverse=True):
            tokens += self._cost(item)
            if tokens <= self._ceiling * 0.8:
                whole.append(item.id)
        return tuple(whole), tokens

    def _cost(self, item: Item) -> int:
        return int((count_tokens(item.text) + _HEADING_TOKENS) * self.plan.token_scale)
