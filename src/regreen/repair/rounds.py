"""The rounds of a model or an agent. Facts carry over between them, and never a conversation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from regreen.context import Item
from regreen.ecosystems.roles import is_test_path
from regreen.evidence import Evidence, Stop, Stopped
from regreen.frozen import frozen
from regreen.locate.executed import NOT_RUN
from regreen.proof.specs import spec_dispute
from regreen.proposers.protocol import Author, Briefing, Miss, Proposal
from regreen.repair import prompt
from regreen.repair.attempt import Attempt
from regreen.repair.failing import Failing
from regreen.repair.failure_text import failure_text
from regreen.repair.locate import locate
from regreen.repair.lookups import Lookups
from regreen.repair.memory import recall
from regreen.repair.options import run_if_approved
from regreen.repair.prompt_source import next_items, places_of, plain_code_items, source_items
from regreen.repair.run import Run
from regreen.repair.session import RecordedSession
from regreen.repair.templates import render
from regreen.text import first_line

_OBJECTIVE = "Turn the red command green without weakening any check."
_SMALL_CONTEXT = 1000


@frozen
class Named:
    """The model or agent that the user named."""

    name: str
    reader: Literal["model", "small model", "agent"]
    answer: Author


class Rounds:
    def __init__(self, run: Run, carried: Sequence[Item]) -> None:
        self._run, self._carried = run, carried
        self._refusals: list[prompt.Refusal] = []
        self._made = 0  # rounds
        self._question: Stop | None = None  # that came without a patch
        self._logs: dict[str, str] = {}  # what the command printed with each round's patch
        self.author = self._named()
        self._reader = self.author.reader if self.author else "model"
        ceiling = _SMALL_CONTEXT if self._reader == "small model" else run.settings.context_tokens
        self._session = RecordedSession(run, _OBJECTIVE, ceiling)

    @property
    def summary(self) -> str:
        last = first_line(self._refusals[-1].why) if self._refusals else ""
        return last and f"No patch passed in {self._made} round(s). The last: {last}"

    def proposals(self, failing: Failing) -> Iterator[Proposal]:
        if self._made == self._run.settings.rounds:
            return
        if self.author:
            failing.prepare_a_first_attempt()
        elif not failing.reproduction.is_static:
            _ = failing.culprit
        self._open(failing)
        if self.author is None:
            self._briefing(failing)  # stored all the same, so that it can be put to a model later
            return
        yield from self._patches(self.author, failing)
        if self._question:
            raise Stopped(self._question)

    def _patches(self, author: Named, failing: Failing) -> Iterator[Proposal]:
        tried: set[str] = set()
        while self._made < self._run.settings.rounds:
            answer = self._ask(author, failing)
            self._made += 1
            if isinstance(answer, Stop):
                self._ask_for_its_patch(answer)
                continue
            if isinstance(answer, Miss):
                self._refuse("", answer.advice)
                continue
            if answer.patch in tried and not answer.question:
                if self._reader == "small model":
                    continue  # its next draw may differ, and costs nothing
                return  # it has nothing else to offer, and each call costs money
            tried.add(answer.patch)
            yield answer
            self._learn(failing, answer, failing.refused[-1])

    def _ask_for_its_patch(self, stop: Stop) -> None:
        """A question about a test should come with its answer, so that is asked for once."""
        if stop.reason != "test_change" or self._question or self._reader != "model":
            raise Stopped(stop)
        self._question = stop
        self._refuse("", render("bare_question", question=stop.message))

    def _learn(self, failing: Failing, answer: Proposal, tried: Attempt) -> None:
        proof = tried.proof
        why, log, left = proof.refusal, proof.log, proof.remaining
        if answer.question and not log and (left := run_if_approved(failing, tried)):
            # The rule that held it is the one that it asks about. What it needs is the run.
            output = failure_text(left.evidence, tried.tree)
            why, log = render("still_red", output=output), left.log
        elif not answer.question and proof.stop and proof.stop.reason == "test_change":
            why = render("changes_a_test", why=why)
        if left:  # the gate quotes the brief, which is written for a person
            why = why.replace(left.evidence.brief, failure_text(left.evidence, tried.tree))
        self._refuse(answer.patch, why)
        if self._reader == "small model":
            return  # any more to read only leads it astray
        if log:  # the refusal quotes newer output
            self._logs[str(self._made)] = log
            self._session.show([self._failure(failing, short=True)])
        if left and not _is_shown(failing, left.evidence):
            suspects = locate(self._run, failing.tree, left.evidence)
            self._session.show(next_items(failing.tree, left.evidence, suspects))

    def _named(self) -> Named | None:
        run, settings = self._run, self._run.settings
        if run.caller.proposer:
            return Named("the caller's proposer", "model", run.caller.proposer)
        if settings.agent:
            from regreen.proposers.agent import AgentProposer, find_agent

            agent = find_agent(settings.agent, settings.max_cost / settings.rounds)
            return Named("the agent", "agent", AgentProposer(agent, run.seconds_left, run.on_agent))
        if settings.model:
            from regreen.proposers.chat import connect
            from regreen.proposers.model import ModelProposer

            chat = connect(settings.model, settings.model_url)
            model = ModelProposer(
                lambda package: self._session.send(chat, package), run.redactor.redact, chat.small
            )
            return Named(chat.name, "small model" if chat.small else "model", model)
        return None

    def _ask(self, author: Named, failing: Failing) -> Proposal | Miss | Stop:
        """One round, with as many look-ups as it takes."""
        lookups = Lookups(
            self._run, failing.tree, failing.suspects, failing.reproduction.log, self._logs
        )
        while True:
            self._run.step("propose", f"round {self._made + 1}: asking {author.name}")
            briefing = self._briefing(failing)
            match author.answer(failing.task, briefing):
                case tuple() as asked:
                    lookups.fetch(asked, self._session)
                case Proposal() as proposal:
                    return replace(proposal, shown=briefing.package.admitted)
                case missed:
                    return missed or Miss("There was no answer.")

    def _refuse(self, patch: str, why: str) -> None:
        self._run.step("prove", f"refused: {' '.join(why.split()):.160}")
        self._refusals.append(prompt.Refusal(self._made, *self._run.safe((patch, why))))
        if self._reader != "small model":
            self._session.show(prompt.refusal_items(self._refusals))

    def _open(self, failing: Failing) -> None:
        from regreen.proof.rules import constraints_for
        from regreen.repair.runtime import execution, runtime_items

        run, tree, evidence = self._run, failing.tree, failing.reproduction.evidence
        located = failing.suspects.located
        memories, versions = recall(run, tree, evidence, located)
        if self._reader == "small model":
            items = [prompt.policy("policy", render("small")), prompt.plain_failure_item(evidence)]
        else:
            rules = render("repair", constraints=constraints_for(run.settings))
            failure = self._failure(failing)
            executed = execution(failing) if self.author else NOT_RUN
            items = [
                prompt.policy("policy", rules),
                prompt.policy("actions", render(f"{self._reader}_actions"), "tools"),
                *prompt.environment_items(run, failing.reproduction.command),
                failure,
                *(runtime_items(failing, executed, failure.text) if self.author else ()),
                *source_items(tree, evidence, failing.suspects, executed),
                *prompt.kept_items(run.tree or tree, tree),
                *memories,
                *self._carried,
            ]
        notes = list(prompt.note_items(run.request.notes))
        if dispute := spec_dispute(tree, evidence, located):
            items += prompt.dispute_items(dispute)
            if notes and self._carried:  # the person's answer outranks both sides
                notes[-1] = replace(notes[-1], subject=dispute.subject)
        self._session.show([*items, *notes], versions | prompt.version_of(tree))

    def _failure(self, failing: Failing, *, short: bool = False) -> Item:
        found = failing.reproduction
        return prompt.failure_item(found.evidence, found.log, failing.tree, short=short)

    def _briefing(self, failing: Failing) -> Briefing:
        settings, made = self._run.settings, self._made
        if self._reader == "small model":
            request = self._one_function(failing)
        else:
            reads = settings.max_reads - self._run.spent.reads
            request = render(
                "round",
                command=failing.reproduction.command.text,
                is_refused=bool(self._refusals and failing.refused),
                rounds=settings.rounds - made,
                reads=reads if self._reader == "model" else None,
            )
        package = self._session.package(request, f"patch {made + 1}")
        if package.stop:
            reason = "spec_conflict" if package.conflicts else package.stop.reason
            raise Stopped(Stop(reason, package.stop.message))
        admitted = package.admitted
        return Briefing(package, prompt.files_shown(admitted), prompt.spans_shown(admitted))

    def _one_function(self, failing: Failing) -> str:
        """A small model gets the failure, the test and one function at a time."""
        located, made = failing.suspects.located, self._made
        units = [unit for unit in located.units if unit.name and not is_test_path(unit.path)]
        unit = units[made % len(units)] if units else None
        turn = {"round": str(made + 1)}
        items = plain_code_items(failing.tree, located, unit)
        self._session.show((replace(item, valid_for=turn) for item in items), turn)
        return render("small_round", function=unit.name if unit else "the code")


def _is_shown(failing: Failing, left: Evidence) -> bool:
    """Whether a patch left the first failure where it was, and brought no other."""
    before, after = (
        [(each.tests, places_of(failing.tree, each)) for each in evidence.failures]
        for evidence in (failing.reproduction.evidence, left)
    )
    return after[:1] == before[:1] and all(each in before for each in after)
