"""What a proved patch means for each red job of the run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from regreen.evidence import Command
from regreen.proof.prover import prove
from regreen.proof.reproduce import reproduce
from regreen.remote.red_run import JobGroup, RedJob, RemoteRun
from regreen.repair.judge import Judge, Judged
from regreen.repair.meter import Stopped
from regreen.repair.result import JobStatus
from regreen.workflow import JobCheck, plan_job


def job_statuses(judge: Judge, judged: Judged) -> tuple[JobStatus, ...]:
    statuses, groups = [], judge.case.remote.groups if judge.case.remote else ()
    for number, group in enumerate(part for whole in groups for part in _by_place(judge, whole)):
        first, *rest = group.jobs
        if number == 0 or _is_mended_too(judge, judged, group):
            statuses.append(JobStatus(first.name, first.url, "proved"))
            statuses += [JobStatus(job.name, job.url, "same_cause") for job in rest]
        else:
            statuses += [JobStatus(job.name, job.url, "unverified") for job in group.jobs]
    return tuple(statuses)


def _by_place(judge: Judge, group: JobGroup) -> list[JobGroup]:
    """Two packages of one repository can fail in the same words, each for a fault of its own."""
    places: dict[str | None, list[RedJob]] = {}
    for job in group.jobs:
        command = plan_job(judge.red, group.evidence, judge.case.settings, job.name).command
        places.setdefault(command.directory if command else None, []).append(job)
    return [replace(group, jobs=tuple(jobs)) for jobs in places.values()]


def unverified_jobs(remote: RemoteRun | None) -> tuple[JobStatus, ...]:
    jobs = [job for group in remote.groups for job in group.jobs] if remote else []
    return tuple(JobStatus(job.name, job.url, "unverified") for job in jobs)


def blocking(jobs: Sequence[JobStatus], remote: RemoteRun | None) -> list[JobStatus]:
    """A job that only lost its runner says nothing about the patch."""
    groups = remote.groups if remote else ()
    passing_faults = {job.url for group in groups if group.evidence.retry for job in group.jobs}
    return [job for job in jobs if job.status == "unverified" and job.url not in passing_faults]


def _is_mended_too(judge: Judge, judged: Judged, group: JobGroup) -> bool:
    """One fault often shows in two ways, say to the tests and to the type checker."""
    settings, recorder, name = judge.case.settings, judge.case.recorder, group.jobs[0].name
    plan = plan_job(judge.red, group.evidence, settings, name)
    if plan.stop or plan.command is None or group.evidence.retry:
        return False
    recorder.step("prove", f"trying the patch on {name}")
    with suppress(Stopped):  # out of budget, the job stays unverified and the patch is kept
        return _proves(judge, judged, group, plan.command, plan.later)
    return False


def _proves(
    judge: Judge, judged: Judged, group: JobGroup, command: Command, later: Sequence[JobCheck]
) -> bool:
    settings, recorder = judge.case.settings, judge.case.recorder
    workspace, red, redactor = judge.workspace, judge.red, recorder.redactor
    found = reproduce(
        workspace, red, command, settings, redactor=redactor, seen_in_ci=group.evidence
    )
    if found.status != "red":
        return False
    proof = prove(
        workspace,
        red,
        judged.tree,
        found,
        settings,
        redactor=redactor,
        later=later,
        minimise=False,
    )
    return proof.verdict == "passed"
