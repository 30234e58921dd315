"""`fix`: collect, reproduce, locate, propose, prove, publish."""

from dataclasses import replace
from pathlib import Path

from regreen.errors import InputError
from regreen.evidence import Stop
from regreen.proof.reproduce import Reproduction, reproduce
from regreen.proof.verdict import Gate, Status
from regreen.remote.collect import NothingRed, rerun, rerun_hint
from regreen.repair import handoff, memory
from regreen.repair.authors import choose_author
from regreen.repair.collect import Case, collect
from regreen.repair.deliver import deliver, destination_of
from regreen.repair.description import describe, grouped
from regreen.repair.judge import Judge
from regreen.repair.loop import Repair, repair
from regreen.repair.meter import Meter, Stopped
from regreen.repair.other_jobs import blocking, job_statuses, unverified_jobs
from regreen.repair.request import Caller, Request
from regreen.repair.result import FixResult
from regreen.repo.checkout import typed_command
from regreen.repo.trees import Tree
from regreen.trace import open_store
from regreen.workflow import JobPlan, plan_job
from regreen.workspace import open_workspace

_NA: Status = "not_applicable"
_NO_GATE = Gate(_NA, _NA, _NA, _NA, _NA)


def fix(request: Request, caller: Caller, resumed: handoff.Packet | None = None) -> FixResult:
    try:
        with collect("fix", request, caller) as case:
            assert case.tree, "collect finds a repository for fix, or says that there is none"
            meter = Meter(case.settings, case.recorder)
            try:
                result = _before_running(case) or _work(case, case.tree, meter, resumed)
            except Stopped as stopped:
                result = _asking(stopped.stop)
                handoff.leave(case, case.tree, result)
            return _finish(case, case.tree, replace(result, spent=meter.spent))
    except NothingRed as nothing:
        run = (caller.store or open_store()).start("fix", str(nothing), "", id=caller.run_id)
        result = FixResult(nothing.outcome, str(nothing), gate=_NO_GATE, run=run.id)
        run.finish(result.as_json())
        return result


def _before_running(case: Case) -> FixResult | None:
    """What the log and the forge settle by themselves."""
    seen, remote = case.seen, case.remote
    if remote and (halt := remote.halt):
        return FixResult(halt.outcome, halt.message, halt.reason)
    if seen and seen.passed and not case.request.command:
        return FixResult("already_green", "The log is of a run that passed.", gate=_NO_GATE)
    if seen and seen.retry:
        advice = f"A patch would not help ({seen.retry_reason or 'flaky'}): run the job again."
        if remote and case.caller.confirm_rerun(f"{advice} Rerun its failed jobs now?"):
            rerun(remote, case.caller.access)
            return FixResult("retry", f"The failed jobs are running again: {remote.url}")
        return FixResult("retry", f"{advice} {rerun_hint(remote)}" if remote else advice)
    if remote and remote.fork and not case.settings.trust_fork:
        question = "This is a fork's code, so none of it ran. To run it, pass --trust-fork."
        raise Stopped(Stop("approval", question))
    return None


def _work(case: Case, red: Tree, meter: Meter, resumed: handoff.Packet | None) -> FixResult:
    recorder, settings = case.recorder, case.settings
    carried = handoff.take_up(resumed, case, red) if resumed else handoff.Carried()
    author = choose_author(meter, case.caller.proposer)
    plan = _plan(case, red)
    assert plan.command
    with open_workspace(red.repository, settings, meter.on_command) as workspace:
        recorder.step("reproduce", f"running {plan.command.text} (sandbox: {workspace.sandbox})")
        found = reproduce(
            workspace,
            red,
            plan.command,
            settings,
            redactor=recorder.redactor,
            seen_in_ci=None if case.seen and case.seen.passed else case.seen,
            hints=plan.hints,
            after_building=plan.after_building,
        )
        recorder.handover(
            "reproduce", evidence=found.evidence, log=meter.red_output, reproduction=found
        )
        if ending := _without_a_patch(case, red, found):
            return replace(ending, runs=grouped(found.runs))
        destination = destination_of(case, found)
        judge = Judge(case, meter, workspace, red, found, plan.later)
        done = repair(judge, author, carried)
        result = _result(judge, done)
        proposals = done.best.proposals if done.best else ()
        handoff.leave(case, red, result, proposals, done.approved, done.green)
        if result.outcome != "fixed" or done.best is None:
            return result
        memory.remember_fix(case, red, found.evidence, found.command.text, done.best.tree)
        return deliver(replace(judge, approved=done.approved), done.best, result, destination)


def _plan(case: Case, red: Tree) -> JobPlan:
    words, start = case.request.command, Path(case.request.repo or ".")
    own = typed_command(words, start, red.repository.root) if words else None
    job = case.remote.groups[0].jobs[0].name if case.remote else case.request.job
    plan = plan_job(red, case.seen, case.settings, job, own)
    if plan.stop and not (plan.command and case.caller.confirm(plan.stop.question)):
        raise Stopped(plan.stop)
    if plan.command is None:
        raise InputError("the log names no command to run: add it, as in regreen fix LOG -- pytest")
    return plan


def _without_a_patch(case: Case, red: Tree, found: Reproduction) -> FixResult | None:
    if found.status == "green":
        return FixResult("already_green", f"`{found.command.text}` passes.", gate=_NO_GATE)
    evidence = found.evidence if case.seen is None or case.seen.passed else case.seen
    if found.status == "unstable":
        memory.remember_flaky(case, red, evidence)
    if found.stop:
        result = replace(_asking(found.stop), brief=evidence.brief)
        handoff.leave(case, red, result)
        return result
    if evidence.retry:
        advice = f"The failure is not in the code ({evidence.retry_reason}): run it again."
        if not case.settings.network:
            advice += " The sandbox has no network unless you set network = true."
        return FixResult("retry", advice, brief=evidence.brief)
    return None


def _result(judge: Judge, done: Repair) -> FixResult:
    suspects, best = done.suspects, done.best
    result = replace(
        _asking(done.stop) if done.stop else FixResult("not_fixed", done.failure),
        brief=judge.reproduction.evidence.brief,
        culprit=suspects.culprit.text if suspects.culprit else None,
        candidates=suspects.located.candidates,
        excluded=suspects.located.excluded,
        runs=grouped(judge.reproduction.runs),
        notes=done.notes,
    )
    if best is None:
        return result
    proof = best.proof
    remarks = [f"{each.path}: {each.message}" for each in proof.findings if each.severity == "note"]
    if best.patch != proof.patch:
        remarks.append("A secret is near the change, so the patch is shown with less around it.")
    result = replace(
        result,
        patch=best.patch,
        gate=proof.gate,
        proposers=tuple(each.proposer for each in best.proposals),
        reverts=best.reverts,
        findings=proof.findings,
        runs=grouped((*judge.reproduction.runs, *proof.runs)),
        notes=(*done.notes, *proof.notes, *remarks),
    )
    if done.options:
        return replace(result, options=done.options, patch=done.options[0].patch)
    if proof.verdict != "passed":
        return result
    jobs = job_statuses(judge, best)
    notes = (*result.notes, *(f"Not verified: {j.name}" for j in jobs if j.status == "unverified"))
    result = replace(result, jobs=jobs, notes=notes, pull_request=describe(judge, best, notes))
    names = ", ".join(job.name for job in blocking(jobs, judge.case.remote))
    if names and not judge.case.request.job:
        question = f"The patch mends {jobs[0].name}, but not {names}. To take it alone, pass --job."
        return replace(
            result, outcome="needs_person", reason="validation_incomplete", message=question
        )
    summary = f"It is a partial revert of {best.reverts:.12}." if best.reverts else ""
    if red := ", ".join(f"`{step.command.text}`" for step in proof.red_steps):
        summary = f"Expect the job to stay red: {red} fails with and without it. {summary}"
    message = f"`{judge.reproduction.command.text}` was red and passes with this patch. {summary}"
    return replace(result, outcome="fixed", message=message.strip())


def _asking(stop: Stop) -> FixResult:
    return FixResult("needs_person", stop.question, stop.reason)


def _finish(case: Case, red: Tree, result: FixResult) -> FixResult:
    recorder, remote = case.recorder, case.remote
    result = replace(
        result,
        run=recorder.run.id,
        source=case.source,
        commit=red.commit,
        brief=result.brief or (case.seen.brief if case.seen else ""),
        jobs=result.jobs or unverified_jobs(remote),
        notes=(*(remote.notes if remote else ()), *result.notes),
    )
    recorder.decide(result.reason or result.outcome, result.message)
    return recorder.finish(result)
