"""The loop of propose and prove: fixers first, then a model or an agent, else restore."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from regreen.evidence import Evidence, Stop, StopReason
from regreen.proof.reproduce import Reproduction, reproduce
from regreen.proposers import fixers
from regreen.proposers.protocol import Briefing, Miss, Proposal, Task
from regreen.proposers.restore import restore
from regreen.repair.authors import Author
from regreen.repair.culprit import with_culprit
from regreen.repair.handoff import Carried
from regreen.repair.judge import Judge, Judged
from regreen.repair.locate import Suspects, locate, paths_of, record
from regreen.repair.lookups import Lookups
from regreen.repair.meter import Stopped
from regreen.repair.options import both_answers
from regreen.repair.prompt import Attempt
from regreen.repair.result import Option
from regreen.repair.rounds import Rounds
from regreen.repair.specs import spec_conflict
from regreen.repo.trees import Tree

Stack = tuple[Proposal, ...]  # each on top of the one before

_MOST_FIXERS = 6
_NO_AUTHOR = "Name a model (--model) or your own agent (--agent) to try a new patch."


@dataclass(frozen=True)
class Repair:
    suspects: Suspects
    best: Judged | None = None  # proved, or left for a person
    stop: Stop | None = None
    failure: str = ""  # why there is neither
    notes: tuple[str, ...] = ()
    options: tuple[Option, ...] = ()
    approved: tuple[StopReason, ...] = ()  # for `best`
    green: str | None = None


def repair(judge: Judge, author: Author | None, carried: Carried) -> Repair:
    case, tree, found = judge.case, judge.red, judge.reproduction
    suspects, log = locate(case, tree, found.evidence), judge.meter.red_output
    record(case, suspects)
    guess = suspects.baseline.commit if suspects.baseline else None
    judge = replace(judge, green=carried.green or guess)
    if done := _proved_again(judge, suspects, carried):
        return done

    mended = _run_fixers(judge, suspects, tree, (), found.evidence)
    if mended and not mended.is_refused:
        return _ended(suspects, mended)
    if mended and mended.proof.remaining:
        tree, found = mended.tree, _what_is_left(judge, mended.tree, mended.proof.remaining)
        suspects, log = locate(case, tree, found.evidence), judge.meter.red_output

    suspects, notes = with_culprit(judge, tree, found, suspects)
    record(case, suspects)
    if suspects.culprit and suspects.culprit.commit:
        judge = replace(judge, green=suspects.culprit.green or f"{suspects.culprit.commit}^")
    reader = author.reader if author else "model"
    rounds = Rounds(case, judge.meter, reader, tree, found, log, suspects, carried.items)
    is_answered = carried.items and case.request.notes
    conflict = None if is_answered else spec_conflict(tree, found.evidence, suspects.located)
    if conflict or author is None:
        rounds.briefing()  # stored all the same: it shows the evidence, and can be put to a model
    if conflict:
        return Repair(suspects, stop=conflict, notes=notes)
    stack = mended.proposals if mended else ()
    if author:
        done = _converse(judge, rounds, stack, author)
    elif found.is_static and found.evidence.category != "dependency":
        done = Repair(suspects, failure=f"No fixer applies to this finding. {_NO_AUTHOR}")
    else:
        done = _restore(judge, rounds, stack)
    if done.best and done.stop and done.stop.reason == "undoes_change":
        done = replace(done, options=both_answers(judge, done.best))
    return replace(done, notes=notes, green=judge.green)


def _proved_again(judge: Judge, suspects: Suspects, carried: Carried) -> Repair | None:
    if carried.tree is None:
        return None
    again = replace(judge, approved=carried.approved)(carried.tree, carried.proposals)
    if not (again.is_proved or carried.is_chosen):
        return None
    done = Repair(suspects, again, again.proof.stop, again.proof.refusal)
    return replace(done, approved=carried.approved, green=judge.green)


def _restore(judge: Judge, rounds: Rounds, stack: Stack) -> Repair:
    suspects = rounds.suspects
    judge.case.recorder.step("propose", "no model or agent is named: restoring part of the change")
    answer = restore(rounds.tree, suspects.culprit)
    if answer is None:
        why = (
            "restoring source does not mend it" if suspects.culprit else "no green commit was found"
        )
        return Repair(suspects, failure=f"No fixer applies, and {why}. {_NO_AUTHOR}")
    judged = _try(judge, rounds, (*stack, answer))
    if judged.is_refused and not judged.is_held:
        refusal = judged.proof.refusal
        return Repair(suspects, failure=f"The partial revert was refused: {refusal}\n{_NO_AUTHOR}")
    return _ended(suspects, judged)


def _converse(judge: Judge, rounds: Rounds, stack: Stack, author: Author) -> Repair:
    """A refusal goes back to the author first; a person is asked last."""
    refused: dict[str, Judged] = {}  # by the patch that was proposed
    try:
        while rounds.left:
            if done := _round(judge, rounds, stack, author, refused):
                return done
    except Stopped:
        if not any(judged.proof.stop for judged in refused.values()):
            raise
    if askable := [judged for judged in refused.values() if judged.proof.stop]:
        return _ended(rounds.suspects, askable[-1])
    count, last = len(rounds.attempts), rounds.attempts[-1].refusal
    return Repair(rounds.suspects, failure=f"No patch passed in {count} round(s). The last: {last}")


def _round(
    judge: Judge, rounds: Rounds, stack: Stack, author: Author, refused: dict[str, Judged]
) -> Repair | None:
    recorder, suspects = judge.case.recorder, rounds.suspects
    recorder.step("propose", f"round {len(rounds.attempts) + 1}: asking {author.name}")
    match author.propose(_task(judge, suspects, rounds.tree, rounds.evidence, rounds.briefing)):
        case Stop() as stop:
            return Repair(suspects, stop=stop)
        case tuple() as lookups:
            rounds.fetched += Lookups(judge.meter, rounds.tree, suspects, rounds.log).fetch(lookups)
            return None
        case Proposal(patch=patch) if patch in refused:
            why = f"This patch was tried before. {refused[patch].proof.refusal}"
            attempt = Attempt(recorder.safe(patch), why)
        case Proposal(patch=patch) as proposal:
            judged = _try(judge, rounds, (*stack, proposal))
            if not judged.is_refused:
                return _ended(suspects, judged)
            refused[patch], proof = judged, judged.proof
            rounds.uncovered = proof.remaining
            attempt = Attempt(recorder.safe(patch), proof.refusal, proof.gate.full == "failed")
        case missed:
            advice = missed.advice if isinstance(missed, Miss) else "There was no answer."
            attempt = Attempt("", recorder.safe(advice))
    recorder.step("prove", f"refused: {' '.join(attempt.refusal.split()):.160}")
    rounds.attempts.append(attempt)
    return None


def _try(judge: Judge, rounds: Rounds, stack: Stack) -> Judged:
    """A patch that is right but for its formatting gets the fixers' help."""
    patched = rounds.tree.apply(stack[-1].patch)
    judged = judge(patched, stack, paths_of(rounds.suspects.located.candidates), rounds.shown)
    if judged.proof.red_steps:
        return _with_steps_mended(judge, rounds.suspects, judged)
    if remaining := judged.proof.remaining:
        helped = _run_fixers(judge, rounds.suspects, patched, stack, remaining)
        return helped if helped and not helped.is_refused else judged
    return judged


def _run_fixers(
    judge: Judge, suspects: Suspects, tree: Tree, stack: Stack, evidence: Evidence
) -> Judged | None:
    """One fixer after another, for as long as each uncovers a further cause."""
    progress = None
    for _ in range(_MOST_FIXERS):
        proposal = fixers.propose(_task(judge, suspects, tree, evidence, _no_briefing))
        if proposal is None:
            break
        judge.case.recorder.step("propose", proposal.summary)
        tree, stack = tree.apply(proposal.patch), (*stack, proposal)
        judged = judge(tree, stack, paths_of(suspects.located.candidates))
        judged = _with_steps_mended(judge, suspects, judged)
        if not judged.is_refused:
            return judged
        if judged.proof.remaining is None:
            break
        progress, evidence = judged, judged.proof.remaining
    return progress


def _with_steps_mended(judge: Judge, suspects: Suspects, judged: Judged) -> Judged:
    """Another step of the job is red with the patch, so its own fixer gets one try."""
    tree, stack = judged.tree, judged.proposals
    with suppress(Stopped):  # out of budget, the patch stands as it was judged
        for step in judged.proof.red_steps:
            task = _task(judge, suspects, tree, step.evidence, _no_briefing)
            if proposal := fixers.propose(replace(task, command=step.command)):
                judge.case.recorder.step("propose", proposal.summary)
                tree, stack = tree.apply(proposal.patch), (*stack, proposal)
        if stack != judged.proposals:
            again = judge(tree, stack, paths_of(suspects.located.candidates))
            return again if again.is_proved else judged
    return judged


def _what_is_left(judge: Judge, mended: Tree, remaining: Evidence) -> Reproduction:
    """The command may be green by now, and one of the job's later checks red."""
    case, command = judge.case, judge.reproduction.command
    redactor = case.recorder.redactor
    found = reproduce(judge.workspace, mended, command, case.settings, redactor=redactor)
    return found if found.status == "red" else replace(found, evidence=remaining)


def _ended(suspects: Suspects, judged: Judged) -> Repair:
    return Repair(suspects, judged, judged.proof.stop)


def _task(
    judge: Judge,
    suspects: Suspects,
    tree: Tree,
    evidence: Evidence,
    briefing: Callable[[], Briefing],
) -> Task:
    command = judge.reproduction.command
    return Task(tree, judge.workspace, command, evidence, suspects.located.candidates, briefing)


def _no_briefing() -> Briefing:
    raise AssertionError("a fixer reads no context")
