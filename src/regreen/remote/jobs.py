"""From a run's jobs to groups of evidence: which are red, their logs, and what they share."""

import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from regreen.errors import InputError
from regreen.evidence import Evidence
from regreen.forges.protocol import CiJob, CiRun, Runs
from regreen.forges.refusals import ForgeError
from regreen.logs import read_log
from regreen.redact import Redactor
from regreen.remote.red_run import JobGroup, RedJob, cause_of, nothing_red
from regreen.remote.reports import stated, with_annotations, with_ending, with_reports
from regreen.workflow.github.jobs import waits_for_failures

_SIDE_BY_SIDE = 8
_DETAILED_GROUPS = 3  # later ones make do with their logs, to spare the rate limit
_LEG = re.compile(r"(.*?)(?: \((.+)\)|: \[(.+)\])")


def red_jobs(jobs: Sequence[CiJob], wanted: int | str | None) -> list[CiJob]:
    """The primary first. Where a rerun has replaced every failure, the last ones that failed."""
    failed = sorted((job for job in jobs if job.status == "red"), key=lambda job: job.id)
    red = [job for job in failed if not job.superseded] or list(
        {j.name: j for j in failed}.values()
    )
    if wanted is None or not red:
        return red
    named = [job for job in (*red, *failed) if wanted in (job.id, job.name)]
    named = named or [job for job in red if str(wanted).lower() in job.name.lower()]
    if not named:
        names = ", ".join(repr(job.name) for job in red[:8])
        raise InputError(f"job {wanted!r} is not among the red ones: choose one of {names}")
    first = named[0]
    replaces = {job for job in red if job.name == first.name and job.attempt != first.attempt}
    return [first, *(job for job in red if job != first and job not in replaces)]


def passed_in_another_attempt(job: CiJob, jobs: Sequence[CiJob]) -> bool:
    """Every job of that name must have: the legs of a matrix can share one."""
    namesakes = [other for other in jobs if other.name == job.name]
    not_green = {other.attempt for other in namesakes if other.status != "green"}
    return any(other.attempt not in not_green for other in namesakes)


def only_reports(job: CiJob, evidence: Evidence, workflow: str) -> bool:
    """Whether it is a job such as "all checks passed", which is red because others are."""
    is_unknown = all(failure.tool == "unknown" for failure in evidence.failures)
    return is_unknown and waits_for_failures(workflow, job.name)


def shared_by(group: Sequence[CiJob], jobs: Sequence[CiJob]) -> str:
    """What the failing legs of a matrix have in common that no passing leg has."""
    names = {_leg(job)[0] for job in group}
    matrix = [job for job in jobs if _leg(job)[0] in names and not job.superseded]
    if len(names) > 1 or len(matrix) < 2:
        return ""
    passing = [_leg(job)[1] for job in matrix if job.status == "green"]
    legs = [_leg(job)[1] for job in group]
    common = [value for value in legs[0] if all(value in leg for leg in legs)]
    telling = [value for value in common if not any(value in leg for leg in passing)]
    count = f"{len(group)} of {len(matrix)} jobs of the matrix fail this way"
    if not passing:
        return f"{count}, and none passed."
    if common and not any(set(common) <= set(leg) for leg in passing):
        return f"{count}: those with {' and '.join(telling or common)}, which no passing job has."
    return f"{count}; no value of the matrix sets them apart."


def _leg(job: CiJob) -> tuple[str, list[str]]:
    leg = _LEG.fullmatch(job.name)
    return (leg[1], (leg[2] or leg[3]).split(", ")) if leg else (job.name, [])


@dataclass
class LogReader:
    runs: Runs
    directory: Path
    redactor: Redactor
    budget: int
    logs: dict[int, Path] = field(default_factory=dict)

    def download(self, jobs: Iterable[CiJob]) -> dict[int, ForgeError]:
        """Fetch the logs side by side, and return why any is missing."""
        paths = {job: self.directory / f"{job.id}.log" for job in jobs}
        missing = {}
        pool = ThreadPoolExecutor(_SIDE_BY_SIDE)
        try:
            started = {job: pool.submit(self.runs.save_log, job, paths[job]) for job in paths}
            for job, future in started.items():
                try:
                    future.result()
                except ForgeError as error:
                    if error.status not in (404, 410):
                        raise
                    missing[job.id] = error
                else:
                    if paths[job].stat().st_size:
                        self.logs[job.id] = paths[job]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return missing

    def read(self, job: CiJob, green: Path | None = None) -> Evidence:
        if job.id not in self.logs:
            return self._without_log(job)
        log = self.logs[job.id]
        evidence = read_log(log, redactor=self.redactor, budget=self.budget, green=green)
        return with_ending(evidence, job, self.redactor, self.budget)

    def _without_log(self, job: CiJob) -> Evidence:
        if job.fault or job.timeout:
            said = self.redactor.redact(job.fault or job.timeout)
            return stated("infra", said, retry=True)
        if job.step is not None:
            return stated("inconclusive", "The job's log is gone.")
        # No step ran, so it was refused: by billing, a protection rule or its own definition.
        said = " ".join(note.message for note in self.runs.annotations(job))
        if not said:
            return stated("inconclusive", "The job left no log.")
        return stated("config", self.redactor.redact(f"The job never started. {said}"))

    def counterpart(self, job: CiJob, run: CiRun, status: str) -> CiJob | None:
        """The job of the same name in another run, with its log fetched. It is only a help."""
        with suppress(ForgeError):
            for other in self.runs.jobs(run):
                if (other.name, other.status) == (job.name, status):
                    self.download([other])
                    return other if other.id in self.logs else None
        return None

    def grouped(self, red: Sequence[CiJob], named: bool) -> list[tuple[list[CiJob], Evidence]]:
        missing = self.download(red)
        groups: dict[object, tuple[list[CiJob], Evidence]] = {}
        for job in red:
            evidence = self.read(job)
            groups.setdefault(cause_of(evidence), ([], evidence))[0].append(job)
        # A lost runner or an unreadable log must not hide a failure that a patch can fix.
        ordered = sorted(
            groups.values(),
            key=lambda group: (
                not (named and red[0] in group[0]),
                group[1].retry or group[1].category == "inconclusive",
            ),
        )
        (primary, *_), evidence = ordered[0]
        if primary.id in missing and evidence.category == "inconclusive":
            raise ForgeError(
                f"the log of {primary.name!r} has expired or was removed: run the job again, "
                "or use regreen fix -- COMMAND",
                missing[primary.id].status,
            )
        return ordered

    def described(
        self,
        rank: int,
        group: Sequence[CiJob],
        evidence: Evidence,
        run: CiRun,
        jobs: Sequence[CiJob],
    ) -> JobGroup:
        first, redact = group[0], self.redactor.redact
        if rank < _DETAILED_GROUPS and first.id in self.logs and not evidence.retry:
            others = [job for job in jobs if job.name not in {member.name for member in group}]
            reports = self.runs.reports(run, first, others, self.directory / "artifact")
            with suppress(ForgeError):
                evidence = with_reports(evidence, reports, self.redactor, self.budget)
                notes = self.runs.annotations(first)
                evidence = with_annotations(evidence, notes, self.redactor, self.budget)
        members = (RedJob(j.id, redact(j.name), j.url, j.step and redact(j.step)) for j in group)
        return JobGroup(tuple(members), evidence, redact(shared_by(group, jobs)))


def never_started(run: CiRun, jobs: Sequence[CiJob], redactor: Redactor) -> JobGroup:
    if run.status != "red":
        state = {"green": "is green", "pending": "has not ended", "cancelled": "was cancelled"}
        doubt = next((f" ({job.reason})" for job in jobs if job.reason), "")
        raise nothing_red(
            f"run {run.id} {state.get(run.status, 'was skipped')} and no job of it has failed"
            f"{doubt}: give a red run",
            passed=run.status == "green",
        )
    why = run.problem or "it is probably invalid, or calls something that is not allowed"
    said = redactor.redact(f"The run never started. See {run.workflow_path}: {why}.")
    evidence = stated("config", said, path=run.workflow_path)
    return JobGroup((RedJob(0, redactor.redact(run.workflow), run.url, None),), evidence)
