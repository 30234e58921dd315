"""Propose and prove, until a patch passes or only a person can go on."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from regreen.errors import InputError
from regreen.evidence import Stop, Stopped, source_of_patch
from regreen.frozen import frozen
from regreen.proof.prover import Base
from regreen.proof.runs import Trials
from regreen.proposers.protocol import Proposal
from regreen.repair import options
from regreen.repair.attempt import Attempt, attempt
from regreen.repair.failing import Failing
from regreen.repair.handoff import Carried
from regreen.repair.locate import paths_of
from regreen.repair.mistyped import mistyped_word
from regreen.repair.proposers import Proposer, in_order
from regreen.repair.result import Option
from regreen.repair.rounds import Rounds
from regreen.text import first_line

_MOST_STACKED = 6  # patches on top of one another
_NOT_TAKEN = "The option that you chose has not been taken yet. Its proof found more:"
_NO_AUTHOR = "Name a model (--model) or your own agent (--agent) to try a new patch."


@frozen
class Ending:
    failing: Failing  # the last that was worked on
    best: Attempt | None = None  # proved, or left for a person
    stop: Stop | None = None  # unless it is proved
    options: tuple[Option, ...] = ()


def repair(base: Base, failing: Failing, rounds: Rounds, carried: Carried) -> Ending:
    loop, proposers = _Loop(base, failing), in_order(rounds)
    if ending := loop.resumed(carried):
        return ending
    try:
        best, question = loop.search(failing, proposers), None
    except Stopped as stopped:
        best, question = None, stopped.stop
    if best and best.is_proved:
        return Ending(loop.latest, best)
    if best is None:
        with suppress(Stopped):  # out of budget, the question goes with the answers that it has
            loop.collect_options(proposers)
    return loop.asking(best or loop.askable, question, rounds.summary)


@dataclass
class _Loop:
    base: Base
    latest: Failing
    attempts: list[Attempt] = field(default_factory=list)
    offers: list[Option] = field(default_factory=list)

    @property
    def askable(self) -> Attempt | None:
        """The last patch that a person's consent would let through, else the last that helped."""
        held = [each for each in self.attempts if each.proof.stop]
        return max(reversed(held), key=options.needs_only_consent, default=None)

    def resumed(self, carried: Carried) -> Ending | None:
        """The earlier patch comes first, and one that a person chose has the last word."""
        failing, proposals = self.latest, carried.proposals
        granted = (None, *carried.approved, *failing.run.settings.allow)
        if carried.tree is None or any(each.needs not in granted for each in proposals):
            return None
        # Whoever chose the patch has seen which files it changes.
        chosen = failing.tree.changed_paths(carried.tree) if carried.is_chosen else ()
        on_path = tuple(chosen or paths_of(failing.suspects.located.candidates))
        run = failing.run
        base = replace(self.base, green=carried.green or failing.green, on_path=on_path)
        again = attempt(
            run, failing.prover, base, carried.tree, proposals, approved=carried.approved
        )
        if again.is_proved:
            return Ending(failing, again)
        if not carried.is_chosen:
            return None
        ending = self.asking(again, None, again.proof.refusal)
        assert ending.stop
        message = f"{_NOT_TAKEN}\n{ending.stop.message}"
        return replace(ending, stop=replace(ending.stop, message=message))

    def search(self, failing: Failing, proposers: Sequence[Proposer]) -> Attempt | None:
        """The first patch that is not refused. One that helps is kept, and built on."""
        for proposer in (each for each in proposers if not each.only_asks):
            for tried in self._attempts(failing, proposer):
                if not tried.is_refused:
                    return tried
                if (left := tried.proof.remaining) and len(tried.proposals) < _MOST_STACKED:
                    after = failing.after(tried, left)
                    if tried.proof.helped or (proposer.is_mechanical and not tried.breaks_a_step):
                        self.latest = after if failing is self.latest else self.latest
                        return self.search(after, proposers)
                    # A patch that is right but for its formatting, say, gets the fixers' help.
                    if done := self.search(after, [p for p in proposers if p.is_mechanical]):
                        return done
                failing.refused.append(tried)
        return None

    def _attempts(self, failing: Failing, proposer: Proposer) -> Iterator[Attempt]:
        for proposal in proposer.proposals(failing):
            if proposal.question:
                yield self._with_its_question(failing, proposal)
            elif proposal.needs:
                self.offers.append(options.offered(self.base, failing, proposal))
            else:
                yield self._prove(failing, proposal)

    def collect_options(self, proposers: Sequence[Proposer]) -> None:
        self.latest.run.step("propose", "looking for patches that a person could approve")
        for proposer in (each for each in proposers if each.only_asks):
            for proposal in proposer.proposals(self.latest):
                self.offers.append(options.offered(self.base, self.latest, proposal))

    def asking(self, held: Attempt | None, question: Stop | None, why_not: str) -> Ending:
        """A question comes with its answers, and a patch that helps is never dropped."""
        failing = self.latest
        is_ready = held is not None and options.is_ready(failing, held)
        answers = options.answers(held if is_ready else None, self.offers)
        stop = held.proof.stop if held and (is_ready or not answers) else None
        if question and not (question.reason == "budget" and stop):
            stop = question
        if stop:
            stop = options.with_its_question(stop, answers, failing.reproduction.evidence)
        else:
            stop = options.question(answers, why_not)
        return Ending(
            failing, held, stop or Stop(None, why_not or self._why_not(), "not_fixed"), answers
        )

    def _prove(self, failing: Failing, proposal: Proposal) -> Attempt:
        if proposal.summary:
            failing.run.step("propose", proposal.summary)
        on_path = tuple(paths_of(failing.suspects.located.candidates))
        patched, stack = failing.tree.apply(proposal.patch), (*failing.proposals, proposal)
        if proposal.proposer in ("model", "agent"):
            self.latest.look_behind(patched)
        base = replace(self.base, green=self.latest.green, on_path=on_path)
        self.attempts.append(attempt(failing.run, failing.prover, base, patched, stack))
        return self.attempts[-1]

    def _with_its_question(self, failing: Failing, proposal: Proposal) -> Attempt:
        """A harmless change to a test needs nobody. Any other patch that works is an answer."""
        if proposal.needs == "test_change":
            tried = self._prove(failing, replace(proposal, needs=None))
            if tried.is_proved:
                return tried
        else:
            tried = self._prove(failing, proposal)
        if tried.is_proved or options.is_ready(failing, tried):
            self.offers.append(options.offered(self.base, failing, proposal))
            raise Stopped(Stop(proposal.needs, proposal.question))
        return tried

    def _why_not(self) -> str:
        failing = self.latest
        if failing.refused:
            last = failing.refused[-1]
            source = source_of_patch(last.proposals[-1].proposer)
            why = first_line(last.proof.refusal)
            return f"The patch from {source} was refused: {why}\n{_NO_AUTHOR}"
        evidence = failing.reproduction.evidence
        if failing.run.request.command and not failing.suspects.culprit:
            _refuse_a_mistyped_word(failing)
        if failing.reproduction.is_static:
            return f"No fixer applies to this finding. {_NO_AUTHOR}"
        if failing.drift:
            return f"No fixer applies, and no cap on a declared package fixes it. {_NO_AUTHOR}"
        culprit = failing.suspects.culprit
        if evidence.category == "inconclusive" and not culprit:
            return f"The output names no failure: is the command right?\n{_NO_AUTHOR}"
        why = "restoring source does not fix it" if culprit else "no green commit was found"
        return f"No fixer applies, and {why}. {_NO_AUTHOR}"


def _refuse_a_mistyped_word(failing: Failing) -> None:
    found, word = failing.reproduction, None
    with suppress(Stopped):  # at a limit, the result stands as it is
        word = mistyped_word(Trials(failing.prover.cache, found.command), failing.tree, found)
    if word:
        said = found.evidence.failures[0].message
        raise InputError(f"check the command, which stops at its argument `{word}`: {said}")
