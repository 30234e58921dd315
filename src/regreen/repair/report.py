"""From how the loop ended to what `fix` answers."""

from dataclasses import replace

from regreen.proof.violations import NO_TEST_WEAKENING
from regreen.repair.attempt import Attempt
from regreen.repair.description import describe, grouped
from regreen.repair.failing import Failing
from regreen.repair.loop import Ending
from regreen.repair.red_jobs import blocking, job_statuses
from regreen.repair.result import FixResult, stopped


def result_of(red: Failing, ending: Ending) -> FixResult:
    suspects, best = ending.failing.suspects, ending.best
    result = replace(
        stopped(ending.stop) if ending.stop else FixResult("fixed", ""),
        brief=red.reproduction.evidence.brief,
        culprit=suspects.culprit.text if suspects.culprit else None,
        candidates=suspects.located.candidates,
        excluded=suspects.located.excluded,
        runs=grouped(red.reproduction.runs),
        notes=ending.failing.notes,
    )
    if best:
        result = _with_patch(result, best)
    if ending.options:
        return replace(result, options=ending.options, patch=ending.options[0].patch)
    return _for_the_whole_run(result, red, best) if best and best.is_proved else result


def _with_patch(result: FixResult, best: Attempt) -> FixResult:
    proof = best.proof
    noted = [each for each in proof.findings if each.severity == "note"]
    if "test_change" in best.approved:  # whoever chose this patch has seen what it does to tests
        noted = [each for each in noted if each.constraint != NO_TEST_WEAKENING]
    remarks = [f"{each.path}: {each.message}" for each in noted]
    if best.patch != proof.patch:
        remarks.append("A secret is near the change, so the patch is shown with less around it.")
    return replace(
        result,
        patch=best.patch,
        gate=proof.gate,
        proposers=tuple(each.proposer for each in best.proposals),
        reverts=best.reverts,
        findings=proof.findings,
        runs=grouped((*best.base.before.runs, *proof.runs)),
        notes=(*result.notes, *proof.notes, *remarks),
    )


def _for_the_whole_run(result: FixResult, red: Failing, best: Attempt) -> FixResult:
    run = red.run
    jobs = job_statuses(run, red.prover, best)
    notes = (*result.notes, *(f"Not verified: {j.name}" for j in jobs if j.status == "unverified"))
    request = describe(run, best, red.prover.workspace.sandbox, notes)
    result = replace(result, jobs=jobs, notes=notes, pull_request=request)
    names = ", ".join(job.name for job in blocking(jobs, run.remote))
    if names and not run.request.job:
        question = f"The patch fixes {jobs[0].name}, but not {names}. To take it alone, pass --job."
        return replace(
            result, outcome="needs_person", reason="validation_incomplete", message=question
        )
    extent = "reverts all the code" if best.reverts_all else "is a partial revert"
    summary = f"It {extent} of {best.reverts:.12}." if best.reverts else ""
    message = f"{red.reproduction.command.title} was red and passes with this patch. {summary}"
    return replace(result, message=message.strip())
