"""Propose and prove, until a patch passes or only a person can go on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from regreen.evidence import Stop, Stopped
from regreen.proof.prover import Base
from regreen.proposers.protocol import Proposal
from regreen.repair import options
from regreen.repair.attempt import Attempt, attempt
from regreen.repair.failing import Failing
from regreen.repair.handoff import Carried
from regreen.repair.locate import paths_of
from regreen.repair.proposers import Proposer, in_order
from regreen.repair.result import Option
from regreen.repair.rounds import Rounds

_MOST_STACKED = 6  # patches on top of one another
_NO_AUTHOR = "Name a model (--model) or your own agent (--agent) to try a new patch."


@dataclass(frozen=True)
class Ending:
    failing: Failing  # the last that was worked on
    best: Attempt | None = None  # proved, or left for a person
    stop: Stop | None = None  # unless it is proved
    options: tuple[Option, ...] = ()


def repair(base: Base, failing: Failing, rounds: Rounds, carried: Carried) -> Ending:
    loop = _Loop(base, failing)
    if ending := loop.resumed(carried):
        return ending
    try:
        best = loop.search(failing, in_order(rounds))
    except Stopped as stopped:
        if stopped.stop.reason != "budget" or not loop.askable:
            return Ending(loop.latest, stop=stopped.stop)
        best = None
    if best:
        return Ending(loop.latest, best, best.proof.stop)
    return loop.without_a_fix(rounds)


@dataclass
class _Loop:
    base: Base
    latest: Failing
    attempts: list[Attempt] = field(default_factory=list)
    offers: list[Option] = field(default_factory=list)

    @property
    def askable(self) -> Attempt | None:
        """The last patch that a person's consent would let through."""
        return next((a for a in reversed(self.attempts) if a.proof.stop or a.is_proved), None)

    def resumed(self, carried: Carried) -> Ending | None:
        """The earlier patch comes first, and one that a person chose has the last word."""
        if carried.tree is None:
            return None
        failing, base = self.latest, replace(self.base, green=carried.green or self.latest.green)
        run, prover, proposals = failing.run, failing.prover, carried.proposals
        again = attempt(run, prover, base, carried.tree, proposals, approved=carried.approved)
        if again.is_proved:
            return Ending(failing, again)
        stop = again.proof.stop or Stop(None, again.proof.refusal, "not_fixed")
        return Ending(failing, again, stop) if carried.is_chosen else None

    def search(self, failing: Failing, proposers: Sequence[Proposer]) -> Attempt | None:
        """The first patch that is not refused."""
        for proposer in proposers:
            if proposer.only_asks and not self._is_disputed:
                continue
            for proposal in proposer.proposals(failing):
                if proposal.needs:
                    self.offers.append(options.offered(self.base, failing, proposal))
                    continue
                tried = self._prove(failing, proposal)
                if (left := tried.proof.remaining) and len(tried.proposals) < _MOST_STACKED:
                    after = failing.after(tried, left)
                    if proposer.is_mechanical and tried.is_refused:
                        self.latest = after if len(proposers) > 1 else self.latest
                        return self.search(after, proposers)
                    tried = self._finished(tried, after, proposers)
                if not tried.is_refused:
                    return tried
                failing.refused.append(tried)
        return None

    def without_a_fix(self, rounds: Rounds) -> Ending:
        best, failing = self.askable, self.latest
        if best is None:
            return Ending(failing, stop=Stop(None, rounds.summary or self._why_not(), "not_fixed"))
        return Ending(failing, best, best.proof.stop, options.answers(best, self.offers))

    def _prove(self, failing: Failing, proposal: Proposal) -> Attempt:
        if proposal.summary:
            failing.run.step("propose", proposal.summary)
        on_path = tuple(paths_of(failing.suspects.located.candidates))
        base = replace(self.base, green=self.latest.green, on_path=on_path)
        patched, stack = failing.tree.apply(proposal.patch), (*failing.proposals, proposal)
        self.attempts.append(attempt(failing.run, failing.prover, base, patched, stack))
        return self.attempts[-1]

    def _finished(self, tried: Attempt, after: Failing, proposers: Sequence[Proposer]) -> Attempt:
        """A patch that is right but for its formatting, say, gets the fixers' help."""
        helped = self.search(after, [each for each in proposers if each.is_mechanical])
        return helped if helped and (helped.is_proved or tried.is_refused) else tried

    @property
    def _is_disputed(self) -> bool:
        return bool(self.askable and options.takes_back(self.askable))

    def _why_not(self) -> str:
        failing = self.latest
        if failing.refused:
            last = failing.refused[-1]
            source = last.proposals[-1].proposer
            return f"The patch from {source} was refused: {last.proof.refusal}\n{_NO_AUTHOR}"
        if failing.reproduction.is_static:
            return f"No fixer applies to this finding. {_NO_AUTHOR}"
        culprit = failing.suspects.culprit
        why = "restoring source does not fix it" if culprit else "no green commit was found"
        return f"No fixer applies, and {why}. {_NO_AUTHOR}"
