"""`fix`: collect, reproduce, locate, propose, prove, publish."""

import shlex
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

from regreen.errors import InputError, RegreenError
from regreen.evidence import Evidence, Stop, Stopped
from regreen.proof.online_tests import apart_from_the_network
from regreen.proof.prover import Base, Prover
from regreen.proof.verdict import Reproduction
from regreen.repair import approvals, handoff, memory, templates
from regreen.repair.as_of import Drift, find_drift
from regreen.repair.collect import collect
from regreen.repair.deliver import delivery
from regreen.repair.description import grouped
from regreen.repair.failing import Failing
from regreen.repair.loop import repair
from regreen.repair.red_jobs import unverified_jobs
from regreen.repair.report import result_of
from regreen.repair.request import Caller, Request
from regreen.repair.result import FixResult, stopped
from regreen.repair.rounds import Rounds
from regreen.repair.run import Run
from regreen.repair.whole_job import first_red_step
from regreen.repo.checkout import typed_command
from regreen.repo.trees import Tree
from regreen.trace import open_store
from regreen.workflow import JobPlan, other_jobs, plan_job, plan_named
from regreen.workflow.environment import Jobs, is_at_hand
from regreen.workspace import open_workspace

_UNREAD_NOTE = "A note is for a model or an agent, and none was named: add --model or --agent."
_TODAYS_TOOLS = (
    "A tool that the job does not pin is today's release. If CI passed on this code, pin the "
    "version that its log shows."
)


def fix(request: Request, caller: Caller, resumed: handoff.Packet | None = None) -> FixResult:
    try:
        with collect("fix", request, caller) as run:
            assert run.tree, "collect finds a repository for fix, or says that there is none"
            try:
                result = _steps(run, run.tree, resumed)
            except Stopped as early:
                result = stopped(early.stop)
                handoff.leave(run, run.tree, result)
            except KeyboardInterrupt as interrupt:
                interrupt.add_note(f"Start it again: regreen fix --resume {run.id}")
                raise
            return _finish(run, run.tree, result)
    except Stopped as nothing_red:
        store = caller.store or open_store(on_failure=caller.progress)
        trace = store.start("fix", str(nothing_red), "", id=caller.run_id)
        result = replace(stopped(nothing_red.stop), run=trace.id)
        trace.finish(result.as_json())
        return result


def _steps(run: Run, red: Tree, resumed: handoff.Packet | None) -> FixResult:
    if stop := _settled_by_ci(run):
        raise Stopped(stop)
    carried = handoff.take_up(resumed, run, red) if resumed else handoff.Carried()
    rounds = Rounds(run, carried.items)  # a wrong model or agent shows before any work is spent
    plan = whole = _plan(run, red)
    with open_workspace(red.repository, run.settings, run.on_command, Jobs(run.seen)) as workspace:
        run.notes = workspace.notes
        workspace.while_waiting(  # a tenth of a short fix
            partial(import_module, "regreen.proof.rules"), partial(templates.load, "pull_request")
        )
        listeners = (run.outputs.get, run.on_tests_passed, partial(run.step, "prove"))
        prover = Prover(workspace, run.settings, run.redactor, *listeners)

        seen = apart_from_the_network(run.seen) if run.seen and not run.seen.passed else None
        if _is_whole_job(run):
            plan, seen = first_red_step(run, prover, red, plan)
        found = _reproduce(run, prover, red, plan, seen)
        if ending := _needs_no_patch(run, red, found):
            handoff.leave(run, red, ending)
            return ending
        deliver = delivery(run, prover, red, found)

        failing = Failing(run, prover, red, found)  # locates, as far as a proposer needs it
        if _is_whole_job(run) and not run.caller.inside:
            failing.drift = find_drift(run, prover.cache, red, whole, found.evidence)
        jobs = other_jobs(plan, run.settings)
        base = Base(red, found, plan.later, jobs=jobs, is_unmatched=plan.job is None)
        done = repair(base, failing, rounds, carried)
        result = replace(result_of(failing, done), had_author=rounds.author is not None)
        if failing.drift:
            result = _with_its_cause(result, failing.drift)
        elif _is_whole_job(run) and found.is_static and result.outcome != "fixed":
            result = replace(result, notes=(*result.notes, _TODAYS_TOOLS))
        if run.request.notes and not result.had_author and result.outcome != "fixed":
            result = replace(result, notes=(_UNREAD_NOTE, *result.notes))
        handoff.leave(run, red, result, done.best)
        if result.outcome != "fixed" or done.best is None:
            return result

        approvals.record(run, done.best.base.tree, done.best.tree, done.best.approved)
        memory.remember_fix(run, red, found.evidence, found.command.text, done.best.tree)
        return deliver(done.best, result)


def _with_its_cause(result: FixResult, drift: Drift) -> FixResult:
    if result.outcome == "fixed":
        return replace(result, notes=(drift.text, *result.notes))
    return replace(result, message=f"{drift.text}\n{result.message}")


def _settled_by_ci(run: Run) -> Stop | None:
    """What the log and the forge settle by themselves."""
    seen, remote = run.seen, run.remote
    if remote and remote.stop:
        return remote.stop
    if seen and seen.passed and not run.request.command:
        return Stop(None, "The log is of a run that passed.", "already_green")
    if seen and seen.retry:
        from regreen.remote.collect import rerun, rerun_hint

        advice = f"A patch would not help ({seen.retry_reason or 'flaky'}): run the job again."
        if remote and run.caller.confirm_rerun(f"{advice} Rerun its failed jobs now?"):
            rerun(remote, run.caller.access)
            return Stop(None, f"The failed jobs are running again: {remote.url}", "retry")
        return Stop(None, f"{advice} {rerun_hint(remote)}" if remote else advice, "retry")
    if remote and remote.fork and not run.settings.trust_fork:
        question = "This is a fork's code, so none of it ran. To run it, pass --trust-fork."
        return Stop("approval", question)
    return None


def _is_whole_job(run: Run) -> bool:
    return run.seen is None and not run.request.command


def _plan(run: Run, red: Tree) -> JobPlan:
    if run.caller.inside:
        return run.caller.inside
    if _is_whole_job(run):
        return plan_named(red, run.request.job or "", run.settings, is_at_hand)
    words, start = run.request.command, Path(run.request.repo or ".")
    own = typed_command(words, start, red.repository.root) if words else None
    job = run.remote.groups[0].jobs[0].name if run.remote else run.request.job
    plan = plan_job(red, run.seen, run.settings, job, own)
    if plan.stop and not (plan.command and run.caller.confirm(plan.stop.message)):
        raise Stopped(plan.stop)
    if plan.command is None:
        raise InputError(_no_command(run))
    return plan


def _no_command(run: Run) -> str:
    again = f"regreen fix {shlex.quote(run.request.target or 'LOG')} -- COMMAND"
    if run.seen and run.seen.failures:
        return f"the log does not say which command printed it, so add that: {again}"
    return (
        "the log shows no failure: its run may have passed, or it may be cut short. "
        "To try a command here: regreen fix -- COMMAND"
    )


def _reproduce(
    run: Run, prover: Prover, red: Tree, plan: JobPlan, seen: Evidence | None
) -> Reproduction:
    assert plan.command
    run.step("reproduce", f"running {plan.command.title} (sandbox: {prover.workspace.sandbox})")
    found = prover.reproduce(red, plan, seen)
    if found.status == "not_reproduced" and run.seen:
        found = _outside_the_job(prover, red, plan, run.seen) or found
    run.handover("reproduce", evidence=found.evidence, log=found.log, reproduction=found)
    return found


def _outside_the_job(
    prover: Prover, red: Tree, plan: JobPlan, seen: Evidence
) -> Reproduction | None:
    """The user's environment may have what the job's set-up could not get here."""
    workspace = prover.workspace
    if plan.command and workspace.leave_job(red, plan.command):
        prover.cache.known.clear()
        notes = list(workspace.notes)
        with suppress(RegreenError):
            if (found := prover.reproduce(red, plan, seen)).status == "red":
                workspace.notes[:] = [
                    "The job's set-up did not lead to CI's failure here. Your environment did, "
                    "so commands ran in that."
                ]
                return found
        workspace.notes[:] = notes
    return None


def _needs_no_patch(run: Run, red: Tree, found: Reproduction) -> FixResult | None:
    evidence = found.evidence if run.seen is None or run.seen.passed else run.seen
    stop = found.stop
    if found.status == "green":
        stop = Stop(None, f"{found.command.title} passes.", "already_green")
    elif found.status == "unstable":
        memory.remember_flaky(run, red, evidence)
    elif evidence.retry and not stop:
        advice = f"The failure is not in the code ({evidence.retry_reason}): run it again."
        if not run.settings.network:
            advice += " The sandbox has no network unless you set network = true."
        stop = Stop(None, advice, "retry")
    brief = "" if found.status == "green" else evidence.brief
    return replace(stopped(stop), brief=brief, runs=grouped(found.runs)) if stop else None


def _finish(run: Run, red: Tree, result: FixResult) -> FixResult:
    brief = result.brief or (run.seen.brief if run.seen else "")
    result = replace(
        result,
        run=run.id,
        source=run.source,
        commit=red.commit,
        brief=brief.replace(f"{red.repository.root.resolve()}/", ""),
        jobs=result.jobs or unverified_jobs(run.remote),
        notes=(*(run.remote.notes if run.remote else ()), *result.notes, *run.notes),
        spent=run.spent,
    )
    run.decide(result.reason or result.outcome, result.message)
    return run.finish(result)
