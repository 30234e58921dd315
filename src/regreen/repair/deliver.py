"""Publish: a proved patch goes to the checkout or to a pull request, if that was asked for."""

from dataclasses import replace

from regreen.errors import InputError
from regreen.proof.reproduce import Reproduction, reproduce
from regreen.redact import MASK
from regreen.remote.publish import Publication, local_destination, prepare, publish
from regreen.remote.red_run import Destination, Halt, cause_of
from regreen.repair.collect import Case
from regreen.repair.description import Description, describe
from regreen.repair.judge import Judge, Judged
from regreen.repair.meter import Stopped
from regreen.repair.result import FixResult
from regreen.repo.apply import apply_to_checkout
from regreen.repo.trees import Tree


def destination_of(case: Case, found: Reproduction) -> Destination | None:
    """Asked before any patch is sought, so that a missing token wastes no work."""
    if case.request.then != "pr" or case.tree is None:
        return None
    if case.remote:
        return case.remote.destination
    cause = cause_of(found.evidence) or found.command.text
    return local_destination(case.tree.repository.root, cause, case.caller.access)


def deliver(
    judge: Judge, judged: Judged, result: FixResult, destination: Destination | None
) -> FixResult:
    if destination:
        return _open_request(judge, judged, result, destination)
    return _apply(judge, judged, result) if judge.case.request.then == "apply" else result


def _apply(judge: Judge, judged: Judged, result: FixResult) -> FixResult:
    recorder = judge.case.recorder
    recorder.step("publish", "applying the patch to the checkout")
    is_what_was_proved = judge.red.repository.working_tree().id == judge.red.id
    try:
        apply_to_checkout(judge.red, judged.tree)
    except InputError as error:
        raise InputError(
            f"{error}. The patch is kept: regreen runs show {recorder.run.id}"
        ) from error
    differs = (
        f"Other files in the checkout differ from {judge.case.source}, on which it was proved."
    )
    return replace(
        result, applied=True, notes=(*result.notes, *[differs] * (not is_what_was_proved))
    )


def _open_request(
    judge: Judge, judged: Judged, result: FixResult, destination: Destination
) -> FixResult:
    case, run, access = judge.case, judge.case.recorder.run, judge.case.caller.access

    def publication(by: Judge, of: Judged) -> Publication | Halt:
        if MASK.search(of.patch) and of.patch != of.proof.patch:
            said = "The patch removes a secret, which a request would show. Rotate it; use --apply."
            return Halt("needs_person", "approval", said)
        words = describe(by, of, tuple(dict.fromkeys((*result.notes, *of.proof.notes))))
        draft = any(each.proposer == "restore" for each in of.proposals)
        return Publication(destination, of.patch, of.tree.id, words.title, words.body, draft)

    def prove_again(head: Tree, patched: Tree) -> Publication | Halt:
        case.recorder.step("prove", f"proving it again on the head of {destination.branch}")
        before, redactor = judge.reproduction, case.recorder.redactor
        found = reproduce(
            judge.workspace,
            head,
            before.command,
            case.settings,
            redactor=redactor,
            seen_in_ci=before.evidence,
        )
        if found.status != "red":
            said = f"The head of {destination.branch} does not fail in this way by itself"
            advice = "push your work, or update the branch from its base, and run regreen again"
            return Halt("needs_person", "validation_incomplete", f"{said}: {advice}.")
        on_head = replace(judge, red=head, reproduction=found)
        again = on_head(patched, judged.proposals, minimise=False)
        if not again.is_proved:
            why = again.proof.refusal or (again.proof.stop.question if again.proof.stop else "")
            said = f"The patch did not pass on the head of {destination.branch}. {why}"
            return Halt("needs_person", "validation_incomplete", said)
        return publication(on_head, again)

    ready = publication(judge, judged)
    if isinstance(ready, Publication):
        try:
            ready = prepare(ready, judge.red.repository, prove_again, trace=run, access=access)
        except Stopped as stopped:
            ready = Halt("needs_person", stopped.stop.reason, stopped.stop.question)
    if isinstance(ready, Halt):
        return _halted(result, ready)
    words = Description(ready.title, ready.body)
    result = replace(result, patch=ready.patch, pull_request=words)
    done = publish(ready, case.caller.approve, trace=run, access=access)
    if isinstance(done, Halt):
        return _halted(result, done)
    return replace(
        result, pull_request=replace(words, url=done.url), notes=(*result.notes, *done.notes)
    )


def _halted(result: FixResult, halt: Halt) -> FixResult:
    return replace(result, outcome=halt.outcome, reason=halt.reason, message=halt.message)
