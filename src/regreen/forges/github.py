"""GitHub Actions: runs, jobs, logs, annotations and artifacts."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from time import sleep

from regreen.forges.api import Api
from regreen.forges.artifacts import MAX_ARTIFACT_BYTES, artifacts_of, xml_files
from regreen.forges.github_pulls import GitHubPulls, fork_of, status_of
from regreen.forges.protocol import Annotation, CiJob, CiRun, Project, PullRequest, Status
from regreen.forges.refusals import ForgeError
from regreen.forges.replies import Json
from regreen.frozen import frozen

_FAIL_FAST_SECONDS = 120  # a job cancelled this soon after another failed was cancelled for it
_TIMEOUT = "exceeded the maximum execution time"
_RUNNER_FAULT = re.compile(
    "lost communication with the server|runner has received a shutdown signal"
    "|was not acquired by Runner|Actions has encountered an internal error"
)
_NO_CHECKS = (
    "it may have run out of time, which only a token with 'checks: read' can see, "
    "and a fine-grained personal token cannot have that"
)
_FILTERS: dict[Status | None, str] = {"red": "failure", "green": "success"}


def headers(token: str | None) -> dict[str, str]:
    fixed = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
    return fixed | ({"Authorization": f"Bearer {token}"} if token else {})


def adapters(api: Api, project: Project) -> tuple[GitHubPulls, "GitHubRuns"]:
    return GitHubPulls(api, project), GitHubRuns(api, f"/repos/{project.path}")


@frozen
class GitHubRuns:
    api: Api
    root: str

    def run(self, run_id: int, attempt: int | None = None) -> CiRun:
        pinned = f"/attempts/{attempt}" if attempt else ""
        return _run(self.api.get(f"{self.root}/actions/runs/{run_id}{pinned}"))

    def run_of_job(self, job_id: int) -> CiRun:
        job = self.api.get(f"{self.root}/actions/jobs/{job_id}")
        return self.run(job["run_id"].number, _attempt(job))

    def recent(self, branch: str | None, status: Status | None, like: CiRun | None) -> list[CiRun]:
        scope = f"/workflows/{like.workflow_id}" if like else ""
        return self._list(scope, branch=branch, status=_FILTERS.get(status))

    def of_pull_request(self, pull: PullRequest) -> list[CiRun]:
        runs = self._list("", head_sha=pull.head) or self._list("", branch=pull.branch)
        own = (run for run in runs if (run.branch, run.fork) == (pull.branch, pull.fork))
        return [replace(run, pull_request=pull.number) for run in own]

    def _list(self, scope: str, **query: object) -> list[CiRun]:
        page = self.api.get(f"{self.root}/actions{scope}/runs", per_page=100, **query)
        return sorted(map(_run, page["workflow_runs"]), key=lambda run: -run.id)

    def jobs(self, run: CiRun) -> list[CiJob]:
        rows = list(self.api.pages(f"{self.root}/actions/runs/{run.id}/jobs", "jobs", filter="all"))
        failed_at = [_ended(row) for row in rows if row["conclusion"].text_or_empty == "failure"]
        jobs = list(map(_job, rows))
        # A rerun of one job need not list the others again.
        until_now = sorted((j for j in jobs if j.attempt <= run.attempt), key=lambda j: j.attempt)
        current = {job.name: job.attempt for job in until_now}
        for index, row in enumerate(rows):
            job = replace(
                jobs[index], superseded=jobs[index].attempt != current.get(row["name"].text)
            )
            if job.status == "cancelled" and not job.superseded and row["steps"]:
                since = (_ended(row) - moment for moment in failed_at)
                if not any(0 <= seconds <= _FAIL_FAST_SECONDS for seconds in since):
                    job = self._with_ending(job)
            elif job.status == "red" and not job.superseded and job.step is None:
                job = self._with_ending(job)
            jobs[index] = job
        return jobs

    def _with_ending(self, job: CiJob) -> CiJob:
        """Only an annotation tells a time-out from a cancel, or a lost runner from a failure."""
        if (notes := self._annotations(job)) is None:
            return replace(job, reason=_NO_CHECKS)
        for note in notes:
            if _TIMEOUT in note.message:
                return replace(job, status="red", timeout=note.message)
            if job.status == "red" and _RUNNER_FAULT.search(note.message):
                return replace(job, fault=note.message)
        return job

    def save_log(self, job: CiJob, into: Path) -> None:
        path = f"{self.root}/actions/jobs/{job.id}/logs"
        try:
            self.api.download(path, into)
        except ForgeError as error:
            if error.status != 404 or job.step is None:
                raise
            sleep(2)  # a log is missing for a moment after its job ends
            self.api.download(path, into)

    def annotations(self, job: CiJob) -> list[Annotation]:
        return self._annotations(job) or []

    def _annotations(self, job: CiJob) -> list[Annotation] | None:
        try:
            rows = list(self.api.pages(f"{self.root}/check-runs/{job.id}/annotations"))
        except ForgeError as error:
            if error.status in (403, 404):  # 'checks: read' is not worth failing for
                return None if error.status == 403 else []
            raise
        return [_annotation(row) for row in rows if row["annotation_level"].text == "failure"]

    def reports(
        self, run: CiRun, job: CiJob, others: Sequence[CiJob], scratch: Path
    ) -> Iterator[bytes]:
        rows = self.api.pages(f"{self.root}/actions/runs/{run.id}/artifacts", "artifacts")
        usable = {
            row["name"].text: row["id"].number
            for row in sorted(rows, key=lambda row: row["id"].number)
            if not row["expired"] and row["size_in_bytes"].number <= MAX_ARTIFACT_BYTES
        }
        for name in artifacts_of(job.name, [other.name for other in others], list(usable)):
            path = f"{self.root}/actions/artifacts/{usable[name]}/zip"
            self.api.download(path, scratch, MAX_ARTIFACT_BYTES)
            yield from xml_files(scratch)

    def rerun(self, run_id: int) -> None:
        self.api.send("POST", f"{self.root}/actions/runs/{run_id}/rerun-failed-jobs")


def _run(row: Json) -> CiRun:
    home, source = row["repository"], row["head_repository"]
    # The list also holds other repositories' requests that happen to start from this branch.
    pulls = [
        p for p in row["pull_requests"] or () if p["base"]["repo"]["id"].number == home["id"].number
    ]
    return CiRun(
        id=row["id"].number,
        url=row["html_url"].text,
        status=status_of(row),
        workflow=row["name"].text_or_empty or row["path"].text,
        workflow_id=str(row["workflow_id"].number),
        workflow_path=row["path"].text.partition("@")[0],
        event=row["event"].text,
        branch=row["head_branch"].text_or_empty,
        head=row["head_sha"].text,
        attempt=_attempt(row),
        pull_request=pulls[0]["number"].number if pulls else None,
        fork=fork_of(home, source),
        on_merge=row["event"].text.startswith("pull_request"),
    )


def _job(row: Json) -> CiJob:
    steps = row["steps"] or ()
    failed = (
        step["name"].text
        for step in steps
        if step["conclusion"].text_or_empty in ("failure", "timed_out")
    )
    return CiJob(
        id=row["id"].number,
        name=row["name"].text,
        url=row["html_url"].text_or_empty,
        status=status_of(row),
        attempt=_attempt(row),
        step=next(failed, None),
        timeout="The job ran out of time."
        if row["conclusion"].text_or_empty == "timed_out"
        else "",
    )


def _attempt(row: Json) -> int:
    return row["run_attempt"].number if row["run_attempt"] else 1


def _annotation(row: Json) -> Annotation:
    if row["path"].text == ".github":  # the runner's way to say that it belongs to no file
        return Annotation(row["message"].text_or_empty)
    return Annotation(row["message"].text_or_empty, row["path"].text, row["start_line"].number)


def _ended(row: Json) -> float:
    return (row["completed_at"] or row["started_at"]).timestamp
