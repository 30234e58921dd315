"""Publish: a proved patch goes to a pull request."""

from dataclasses import replace

from regreen.evidence import Stop, Stopped
from regreen.proof.prover import Prover
from regreen.proof.verdict import Reproduction
from regreen.redact import MASK
from regreen.remote.publish import Publication, local_destination, prepare, publish
from regreen.remote.red_run import Destination, cause_of
from regreen.repair.attempt import Attempt, attempt
from regreen.repair.description import Description, describe
from regreen.repair.result import FixResult
from regreen.repair.run import Run
from regreen.repo.trees import Tree
from regreen.workflow import JobPlan


def destination_of(run: Run, red: Tree, found: Reproduction) -> Destination:
    if run.remote:
        return run.remote.destination
    cause = cause_of(found.evidence) or found.command.text
    return local_destination(red.repository.root, cause, run.caller.access)


def open_request(
    run: Run, prover: Prover, best: Attempt, result: FixResult, destination: Destination
) -> FixResult:
    access = run.caller.access

    def publication(of: Attempt | Stop) -> Publication | Stop:
        if isinstance(of, Stop):
            return of
        if MASK.search(of.patch) and of.patch != of.proof.patch:
            said = "The patch removes a secret, which a request would show. Rotate it; use --apply."
            return Stop("approval", said)
        notes = tuple(dict.fromkeys((*result.notes, *of.proof.notes)))
        words = describe(run, of, prover.workspace.sandbox, notes)
        draft = any(each.proposer == "restore" for each in of.proposals)
        return Publication(destination, of.patch, of.tree.id, words.title, words.body, draft)

    def prove_again(head: Tree, patched: Tree) -> Publication | Stop:
        return publication(_on_the_head(run, prover, best, head, patched, destination.branch))

    ready = publication(best)
    if isinstance(ready, Publication):
        repository = best.tree.repository
        try:
            ready = prepare(ready, repository, prove_again, trace=run.trace, access=access)
        except Stopped as stopped:
            ready = stopped.stop
    if isinstance(ready, Stop):
        return _held_back(result, ready)
    words = Description(ready.title, ready.body)
    result = replace(result, patch=ready.patch, pull_request=words)
    done = publish(ready, run.caller.approve, trace=run.trace, access=access)
    if isinstance(done, Stop):
        return _held_back(result, done)
    return replace(
        result, pull_request=replace(words, url=done.url), notes=(*result.notes, *done.notes)
    )


def _on_the_head(
    run: Run, prover: Prover, best: Attempt, head: Tree, patched: Tree, branch: str
) -> Attempt | Stop:
    run.step("prove", f"proving it again on the head of {branch}")
    before = best.base.before
    found = prover.reproduce(head, JobPlan(before.command), before.evidence)
    if found.status != "red":
        said = f"The head of {branch} does not fail in this way by itself"
        advice = "push your work, or update the branch from its base, and run regreen again"
        return Stop("validation_incomplete", f"{said}: {advice}.")
    base = replace(best.base, tree=head, before=found)
    again = attempt(
        run, prover, base, patched, best.proposals, approved=best.approved, minimise=False
    )
    if again.is_proved:
        return again
    why = again.proof.refusal or (again.proof.stop.message if again.proof.stop else "")
    return Stop("validation_incomplete", f"The patch did not pass on the head of {branch}. {why}")


def _held_back(result: FixResult, stop: Stop) -> FixResult:
    return replace(result, outcome=stop.outcome, reason=stop.reason, message=stop.message)
