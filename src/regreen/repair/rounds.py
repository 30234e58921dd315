"""What a proposer is shown in one round of a repair."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from regreen.context import Item
from regreen.ecosystems.roles import is_test_path
from regreen.evidence import Evidence
from regreen.proof.reproduce import Reproduction
from regreen.proof.rules import constraints_for
from regreen.proposers.protocol import Briefing
from regreen.repair import prompt
from regreen.repair.authors import Reader
from regreen.repair.briefer import Briefer
from regreen.repair.collect import Case
from regreen.repair.locate import Suspects, locate
from regreen.repair.memory import recall
from regreen.repair.meter import Meter
from regreen.repair.templates import render
from regreen.repo.trees import Tree

_OBJECTIVE = "Turn the red command green without weakening any check."
_SMALL_CONTEXT = 1000


@dataclass
class Rounds:
    """Carries facts from round to round, and never a conversation."""

    case: Case
    meter: Meter
    reader: Reader
    tree: Tree
    reproduction: Reproduction
    log: str | None
    suspects: Suspects
    carried: Sequence[Item] = ()  # from the run that this one resumes
    fetched: list[Item] = field(default_factory=list)
    attempts: list[prompt.Attempt] = field(default_factory=list)
    uncovered: Evidence | None = None  # what stayed red once the latest patch mended the rest

    @cached_property
    def _briefer(self) -> Briefer:
        is_small = self.reader == "small model"
        budget = _SMALL_CONTEXT if is_small else self.case.settings.context_tokens
        return Briefer(self.meter, _OBJECTIVE, budget)

    @property
    def evidence(self) -> Evidence:
        return self.reproduction.evidence

    @property
    def shown(self) -> tuple[str, ...]:
        """The ids of the items in the latest context."""
        return self._briefer.latest.admitted if self._briefer.latest else ()

    @property
    def left(self) -> int:
        return self.case.settings.rounds - len(self.attempts)

    def briefing(self) -> Briefing:
        memories, versions = recall(self.case, self.tree, self.evidence, self.suspects.located)
        request, items = self._plain() if self.reader == "small model" else self._full(memories)
        items += prompt.note_items(self.case.request.notes)
        package = self._briefer.build(request, items, versions, f"patch {len(self.attempts) + 1}")
        return Briefing(package, prompt.files_shown(package.admitted))

    def _full(self, memories: Sequence[Item]) -> tuple[str, list[Item]]:
        settings, spent = self.case.settings, self.meter.spent
        request = render(
            "round",
            command=self.reproduction.command.text,
            attempts=self.attempts,
            rounds=self.left,
            reads=settings.max_reads - spent.reads if self.reader == "model" else None,
        )
        has_newer_output = any(attempt.ran for attempt in self.attempts[-1:])
        return request, [
            _policy("policy", render("repair", constraints=constraints_for(settings)), "goal"),
            _policy("actions", render(f"{self.reader}_actions"), "tools"),
            Item("environment", self._environment(), "state", "runtime", area="goal", layer="task"),
            prompt.failure_item(self.evidence, self.log, short=has_newer_output),
            *prompt.source_items(self.tree, self.evidence, self.suspects),
            *self._uncovered_code(),
            *memories,
            *self.carried,
            *self.fetched,
            *prompt.attempt_items(self.attempts),
        ]

    def _plain(self) -> tuple[str, list[Item]]:
        """A small model gets the failure, the test and one function at a time."""
        units = [
            unit
            for unit in self.suspects.located.units
            if unit.name and not is_test_path(unit.path)
        ]
        unit = units[len(self.attempts) % len(units)] if units else None
        items = [
            _policy("policy", render("small"), "goal"),
            prompt.plain_failure_item(self.evidence),
            *prompt.plain_code_items(self.tree, self.suspects.located, unit),
        ]
        return render("small_round", function=unit.name if unit else "the code"), items

    def _environment(self) -> str:
        runtime = self.case.seen.runtime if self.case.seen else {}
        facts = [f"Source: {self.case.source}", f"Directory: {self.reproduction.command.directory}"]
        return ". ".join([*facts, *(f"CI's {name}: {value}" for name, value in runtime.items())])

    def _uncovered_code(self) -> list[Item]:
        if self.uncovered is None:
            return []
        located = locate(self.case, self.tree, self.uncovered).located
        return [item for item in prompt.code_items(self.tree, located) if not item.left_out]


def _policy(name: str, text: str, area: str) -> Item:
    return Item(name, text, "instructions", "policy", area=area)
