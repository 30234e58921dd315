"""What a proved patch means for each red job of the run."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from regreen.evidence import Stopped
from regreen.proof.prover import Base, Prover
from regreen.repair.attempt import Attempt
from regreen.repair.result import JobStatus
from regreen.repair.run import Run
from regreen.repo.trees import Tree
from regreen.workflow import plan_job

if TYPE_CHECKING:
    from regreen.remote.red_run import JobGroup, RedJob, RemoteRun


def job_statuses(run: Run, prover: Prover, best: Attempt) -> tuple[JobStatus, ...]:
    statuses, groups = [], run.remote.groups if run.remote else ()
    parts = (part for whole in groups for part in _by_place(run, best.base.tree, whole))
    for number, group in enumerate(parts):
        first, *rest = group.jobs
        if number == 0 or _is_fixed_too(run, prover, best, group):
            statuses.append(JobStatus(first.name, first.url, "proved"))
            statuses += [JobStatus(job.name, job.url, "same_cause") for job in rest]
        else:
            statuses += [JobStatus(job.name, job.url, "unverified") for job in group.jobs]
    return tuple(statuses)


def _by_place(run: Run, red: Tree, group: JobGroup) -> list[JobGroup]:
    """Two packages of one repository can fail in the same words, each for a fault of its own."""
    places: dict[str | None, list[RedJob]] = {}
    for job in group.jobs:
        command = plan_job(red, group.evidence, run.settings, job.name).command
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


def _is_fixed_too(run: Run, prover: Prover, best: Attempt, group: JobGroup) -> bool:
    """One fault often shows in two ways, say to the tests and to the type checker."""
    red, name = best.base.tree, group.jobs[0].name
    plan = plan_job(red, group.evidence, run.settings, name)
    if plan.stop or plan.command is None or group.evidence.retry:
        return False
    run.step("prove", f"trying the patch on {name}")
    with suppress(Stopped):  # out of budget, the job stays unverified and the patch is kept
        found = prover.reproduce(red, plan, group.evidence)
        if found.status == "red":
            base, authors = Base(red, found, plan.later), [p.proposer for p in best.proposals]
            proof = prover.prove(base, best.tree, authors, approved=best.approved, minimise=False)
            return proof.verdict == "passed"
    return False
