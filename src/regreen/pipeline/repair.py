"""The loop of propose and prove: fixers first, then a model or an agent, else restore."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from regreen.context import Item
from regreen.evidence import Evidence, Stop
from regreen.pipeline.briefer import Briefer
from regreen.pipeline.culprit import find_culprit
from regreen.pipeline.judge import Judge, Judged
from regreen.pipeline.locate import Scene, locate, paths_of, record
from regreen.pipeline.lookups import Shelf
from regreen.pipeline.meter import Meter
from regreen.pipeline.rounds import SMALL_CONTEXT, Reader, Rounds
from regreen.pipeline.specs import spec_conflict
from regreen.pipeline.workbench import Attempt
from regreen.proof.reproduction import reproduce
from regreen.proposers import fixers
from regreen.proposers.agent import AgentProposer, agent_script
from regreen.proposers.protocol import Briefing, Miss, Proposal, Proposer, Task
from regreen.proposers.restore import restore
from regreen.repo.trees import Tree

_MOST_FIXERS = 6
_NO_PROPOSER = "Name a model (--model) or your own agent (--agent) to try a new patch."


@dataclass(frozen=True)
class Author:
    """The model or agent that the user named."""

    name: str
    reader: Reader
    propose: Proposer


@dataclass(frozen=True)
class Repair:
    scene: Scene
    best: Judged | None = None  # proved, or left for a person
    stop: Stop | None = None
    failure: str = ""  # why there is neither
    notes: tuple[str, ...] = ()


def choose_author(meter: Meter, given: Proposer | None) -> Author | None:
    settings = meter.settings
    if given:
        return Author("the caller's proposer", "model", given)
    if settings.agent:
        script = agent_script(settings.agent, settings.max_cost / settings.rounds)
        return Author(
            "the agent", "agent", AgentProposer(script, meter.seconds_left, meter.on_agent)
        )
    if settings.model:
        from regreen.proposers.chat import connect
        from regreen.proposers.model import ModelProposer

        chat = connect(settings.model, settings.model_url)
        redact = meter.recorder.redactor.redact
        proposer = ModelProposer(lambda package: meter.ask(chat, package), redact, chat.small)
        return Author(chat.name, "small model" if chat.small else "model", proposer)
    return None


def repair(
    judge: Judge, author: Author | None, carried: Sequence[Item], earlier: Proposal | None
) -> Repair:
    """`carried` and `earlier` come from the run that this one resumes."""
    case, meter = judge.case, judge.meter
    tree, reproduction, log = judge.red, judge.reproduction, meter.red_output
    scene = locate(case, tree, reproduction.evidence)
    record(case, scene)

    if (
        earlier
        and (again := judge(tree.apply(earlier.patch), (earlier,))).proof.verdict == "passed"
    ):
        return Repair(scene, again)
    mended = _run_fixers(judge, scene, tree, (), reproduction.evidence)
    if mended and mended.proof.verdict != "refused":
        return Repair(scene, mended, mended.proof.stop)
    stack: tuple[Proposal, ...] = ()
    if mended and mended.proof.remaining:
        tree, stack = mended.tree, mended.proposals
        redactor = case.recorder.redactor
        rest = reproduce(
            judge.workspace, tree, reproduction.command, case.settings, redactor=redactor
        )
        reproduction = (
            rest if rest.status == "red" else replace(rest, evidence=mended.proof.remaining)
        )
        scene, log = locate(case, tree, reproduction.evidence), meter.red_output

    scene, notes = find_culprit(judge, tree, reproduction, scene)
    record(case, scene)
    reader = author.reader if author else "model"
    budget = SMALL_CONTEXT if reader == "small model" else case.settings.context_tokens
    briefer = Briefer(meter, "Turn the red command green without weakening any check.", budget)
    evidence = reproduction.evidence
    rounds = Rounds(
        case, briefer, reader, reproduction.command, tree, evidence, log, scene, carried
    )
    conflict = (
        None if carried and case.request.notes else spec_conflict(tree, evidence, scene.located)
    )
    if conflict or author is None:
        rounds.briefing()  # stored all the same: it shows the evidence, and can be put to a model
    if conflict:
        return Repair(scene, stop=conflict, notes=notes)
    done = _converse(judge, rounds, stack, author) if author else _restore(judge, rounds, stack)
    return replace(done, notes=notes)


def _restore(judge: Judge, rounds: Rounds, stack: tuple[Proposal, ...]) -> Repair:
    scene = rounds.scene
    judge.case.recorder.step("propose", "no model or agent is named: restoring part of the change")
    answer = restore(rounds.tree, scene.culprit)
    if isinstance(answer, Stop):
        return Repair(scene, stop=answer)
    if answer is None:
        why = (
            "no part of the change since green mends it"
            if scene.culprit
            else "no green commit was found"
        )
        return Repair(scene, failure=f"No fixer applies, and {why}. {_NO_PROPOSER}")
    judged = _judge(judge, rounds, (*stack, answer))
    if judged.proof.verdict != "refused":
        return Repair(scene, judged, judged.proof.stop)
    return Repair(
        scene, failure=f"The partial revert was refused: {judged.proof.refusal}\n{_NO_PROPOSER}"
    )


def _converse(judge: Judge, rounds: Rounds, stack: tuple[Proposal, ...], author: Author) -> Repair:
    case, scene = judge.case, rounds.scene
    task = _task(judge, scene, rounds.tree, rounds.evidence, rounds.briefing)
    shelf = Shelf(judge.meter, rounds.tree, scene, rounds.log)
    tried: dict[str, int] = {}
    for_a_person: Judged | None = None
    while rounds.left:
        number = len(rounds.attempts) + 1
        case.recorder.step("propose", f"round {number}: asking {author.name}")
        match author.propose(task):
            case Stop() as stop:
                return Repair(scene, stop=stop)
            case tuple() as lookups:
                rounds.fetched += shelf.fetch(lookups)
                continue
            case Proposal(patch=patch) if patch in tried:
                earlier = rounds.attempts[tried[patch] - 1].refusal
                attempt = Attempt(patch, f"The same patch as attempt {tried[patch]}. {earlier}")
            case Proposal() as proposal:
                judged = _judge(judge, rounds, (*stack, proposal))
                if judged.proof.verdict != "refused":
                    return Repair(scene, judged, judged.proof.stop)
                tried[proposal.patch] = number
                for_a_person = judged if judged.proof.stop else for_a_person
                rounds.uncovered = judged.proof.remaining
                attempt = Attempt(
                    proposal.patch, judged.proof.refusal, judged.proof.gate.full == "failed"
                )
            case missed:
                attempt = Attempt("", missed.advice if isinstance(missed, Miss) else "No answer.")
        case.recorder.step("prove", f"refused: {' '.join(attempt.refusal.split()):.160}")
        rounds.attempts.append(attempt)
    if for_a_person:
        return Repair(scene, for_a_person, for_a_person.proof.stop)
    last = rounds.attempts[-1].refusal
    return Repair(
        scene, failure=f"No patch passed in {len(rounds.attempts)} round(s). The last: {last}"
    )


def _judge(judge: Judge, rounds: Rounds, proposals: tuple[Proposal, ...]) -> Judged:
    """A patch that is right but for its formatting gets the fixers' help."""
    scene, latest = rounds.scene, rounds.briefer.latest
    patched = rounds.tree.apply(proposals[-1].patch)
    judged = judge(
        patched, proposals, paths_of(scene.located.candidates), latest.admitted if latest else ()
    )
    if remaining := judged.proof.remaining:
        helped = _run_fixers(judge, scene, patched, proposals, remaining)
        return helped if helped and helped.proof.verdict != "refused" else judged
    return judged


def _run_fixers(
    judge: Judge, scene: Scene, tree: Tree, stack: tuple[Proposal, ...], evidence: Evidence
) -> Judged | None:
    """One fixer after another, for as long as each uncovers a further cause."""
    progress = None
    for _ in range(_MOST_FIXERS):
        proposal = fixers.propose(_task(judge, scene, tree, evidence, _no_briefing))
        if proposal is None:
            break
        judge.case.recorder.step("propose", proposal.summary)
        tree, stack = tree.apply(proposal.patch), (*stack, proposal)
        judged = judge(tree, stack, paths_of(scene.located.candidates), ())
        if judged.proof.verdict != "refused":
            return judged
        if judged.proof.remaining is None:
            break
        progress, evidence = judged, judged.proof.remaining
    return progress


def _task(
    judge: Judge, scene: Scene, tree: Tree, evidence: Evidence, briefing: Callable[[], Briefing]
) -> Task:
    command = judge.reproduction.command
    return Task(tree, judge.workspace, command, evidence, scene.located.candidates, briefing)


def _no_briefing() -> Briefing:
    raise AssertionError("a fixer reads no context")
