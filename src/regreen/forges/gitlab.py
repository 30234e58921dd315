"""GitLab: merge requests, comments, pipelines and their children, jobs and test reports."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, tostring

from regreen.forges.api import Api
from regreen.forges.protocol import (
    Annotation,
    CiJob,
    CiRun,
    Comment,
    Project,
    PullRequest,
    PullState,
    Status,
    Wording,
)
from regreen.forges.replies import Json
from regreen.frozen import frozen

_STATUSES: dict[str, Status] = {
    "success": "green",
    "failed": "red",
    "canceled": "cancelled",
    "canceling": "cancelled",
    "skipped": "other",
}
_STATES: dict[str, PullState] = {"merged": "merged", "closed": "closed"}


def status_of(row: Json) -> Status:
    return _STATUSES.get(row["status"].text, "pending")


@frozen
class GitLabPulls:
    api: Api
    project: Project
    root: str

    def addresses(self) -> list[str]:
        project = self.api.get(self.root)
        return [
            project[key].text for key in ("http_url_to_repo", "ssh_url_to_repo") if project[key]
        ]

    def default_branch(self) -> str:
        return self.api.get(self.root)["default_branch"].text

    def pull(self, number: int) -> PullRequest:
        return _pull(self.api.get(f"{self.root}/merge_requests/{number}"))

    def from_branch(self, branch: str, fork: str | None = None) -> list[PullRequest]:
        rows = self.api.pages(f"{self.root}/merge_requests", source_branch=branch, state="all")
        return [pull for pull in map(_pull, rows) if pull.fork == fork]

    def open(self, branch: str, base: str, wording: Wording) -> PullRequest:
        branches = {"source_branch": branch, "target_branch": base, "remove_source_branch": True}
        path = f"{self.root}/merge_requests"
        return _pull(self.api.send("POST", path, **branches, **_fields(wording)))

    def update(self, number: int, wording: Wording) -> PullRequest:
        path = f"{self.root}/merge_requests/{number}"
        return _pull(self.api.send("PUT", path, **_fields(wording)))

    def was_reopened(self, number: int) -> bool:
        events = self.api.pages(f"{self.root}/merge_requests/{number}/resource_state_events")
        return any(event["state"].text == "reopened" for event in events)

    def ci_status(self, pull: PullRequest) -> list[Status]:
        pipeline = self.api.get(f"{self.root}/merge_requests/{pull.number}")["head_pipeline"]
        return [status_of(pipeline)] if pipeline else []

    def user(self) -> str | None:
        return self.api.get("/user")["username"].text

    def comments(self, on: int | str) -> Iterator[Comment]:
        for discussion in self.api.pages(self._thread(on)):
            yield self._comment(on, discussion["id"].text, discussion["notes"][0])

    def write_comment(self, on: int | str, body: str, replacing: Comment | None) -> Comment:
        if replacing:
            self.api.send("PUT", f"{self._thread(on)}/{replacing.id}", body=body)
            return replacing
        if isinstance(on, int):  # a note, because an unresolved discussion can block the merge
            path = f"{self.root}/merge_requests/{on}/notes"
            return self._comment(on, "", self.api.send("POST", path, body=body))
        discussion = self.api.send("POST", self._thread(on), body=body)
        return self._comment(on, discussion["id"].text, discussion["notes"][0])

    def _thread(self, on: int | str) -> str:
        kind = "merge_requests" if isinstance(on, int) else "repository/commits"
        return f"{self.root}/{kind}/{on}/discussions"

    def _comment(self, on: int | str, discussion: str, note: Json) -> Comment:
        page = f"{self.project.url}/-/{'merge_requests' if isinstance(on, int) else 'commit'}/{on}"
        place, url = f"{discussion}/notes/{note['id'].number}", f"{page}#note_{note['id'].number}"
        return Comment(place, url, note["body"].text, note["author"]["username"].text)


def _fields(wording: Wording) -> dict[str, str]:
    title = ("Draft: " if wording.draft else "") + wording.title
    return {"title": title, "description": wording.body}


def _pull(row: Json) -> PullRequest:
    source = row["source_project_id"].value
    return PullRequest(
        number=row["iid"].number,
        url=row["web_url"].text,
        state=_STATES.get(row["state"].text, "open"),
        branch=row["source_branch"].text,
        base=row["target_branch"].text,
        head=row["sha"].text_or_empty,
        title=row["title"].text,
        body=row["description"].text_or_empty,
        fork=None if source == row["target_project_id"].number else f"project {source}",
    )


_MERGE_REQUEST_REF = re.compile(r"refs/merge-requests/(\d+)/(head|merge|train)")
_RUNNER_FAULT = re.compile(
    "runner_|stuck_|no_updates_|server_timeout_|api_failure|scheduler_failure|data_integrity"
)
_FILTERS: dict[Status | None, str] = {"red": "failed", "green": "success"}
_MAX_DEPTH = 3  # of downstream pipelines


def headers(token: str | None) -> dict[str, str]:
    return {"PRIVATE-TOKEN": token} if token else {}


def adapters(api: Api, project: Project) -> tuple[GitLabPulls, "GitLabRuns"]:
    pulls = GitLabPulls(api, project, f"/projects/{quote(project.path, safe='')}")
    return pulls, GitLabRuns(api, pulls.root, pulls)


@frozen
class GitLabRuns:
    api: Api
    root: str
    pulls: GitLabPulls
    _known: dict[int, PullRequest] = field(default_factory=dict)
    _in_forks: dict[int, str] = field(default_factory=dict)  # a pipeline's project, if not this

    def run(self, run_id: int, attempt: int | None = None) -> CiRun:
        run = _run(self.api.get(self._pipeline(run_id)))
        if run.pull_request and run.pull_request not in self._known:
            self._known[run.pull_request] = self.pulls.pull(run.pull_request)
        return self._named(run)

    def _pipeline(self, run_id: int) -> str:
        return f"{self._root_of(self._in_forks.get(run_id))}/pipelines/{run_id}"

    def _named(self, run: CiRun) -> CiRun:
        """A merge request's pipeline names neither its branch nor whose that is."""
        pull = self._known.get(run.pull_request or 0)
        return replace(run, branch=pull.branch, fork=pull.fork) if pull else run

    def run_of_job(self, job_id: int) -> CiRun:
        return self.run(self.api.get(f"{self.root}/jobs/{job_id}")["pipeline"]["id"].number)

    def recent(self, branch: str | None, status: Status | None, like: CiRun | None) -> list[CiRun]:
        query = {"ref": branch, "status": _FILTERS.get(status), "per_page": 100}
        if like and like.event == "parent_pipeline":
            query["source"] = like.event
        runs = [_run(row) for row in self.api.get(f"{self.root}/pipelines", **query)]
        if branch and status is None:
            known = [pull for pull in self._known.values() if pull.branch == branch]
            for pull in known or self.pulls.from_branch(branch)[:1]:
                runs += self.of_pull_request(pull)
        return sorted(map(self._named, runs), key=lambda run: -run.id)

    def of_pull_request(self, pull: PullRequest) -> list[CiRun]:
        self._known[pull.number] = pull
        rows = self.api.get(f"{self.root}/merge_requests/{pull.number}/pipelines", per_page=100)
        for row in rows:  # a fork's merge request usually runs in the fork
            if pull.fork and not row["web_url"].text.startswith(f"{self.pulls.project.url}/"):
                self._in_forks[row["id"].number] = str(row["project_id"].number)
        runs = (replace(_run(row), pull_request=pull.number) for row in rows)
        return sorted(map(self._named, runs), key=lambda run: -run.id)

    def jobs(self, run: CiRun) -> list[CiJob]:
        return list(self._jobs_under(run.id, self._in_forks.get(run.id), "", _MAX_DEPTH))

    def _jobs_under(
        self, pipeline: int, elsewhere: str | None, prefix: str, depth: int
    ) -> Iterator[CiJob]:
        path = f"{self._root_of(elsewhere)}/pipelines/{pipeline}"
        rows = sorted(
            self.api.pages(f"{path}/jobs", include_retried="true"), key=lambda r: r["id"].number
        )
        latest = {row["name"].text: row["id"].number for row in rows}
        tries: Counter[str] = Counter()
        for row in rows:
            tries[row["name"].text] += 1
            job = replace(_job(row, prefix), attempt=tries[row["name"].text], elsewhere=elsewhere)
            yield replace(job, superseded=latest[row["name"].text] != row["id"].number)
        for bridge in self.api.pages(f"{path}/bridges") if depth else ():
            if below := bridge["downstream_pipeline"]:
                same = below["project_id"].number == bridge["pipeline"]["project_id"].number
                other = elsewhere if same else str(below["project_id"].number)
                # Another project's pipeline is read only when it is what made this one red.
                if not bridge["allow_failure"] and (same or bridge["status"].text == "failed"):
                    name = f"{prefix}{bridge['name'].text} / "
                    yield from self._jobs_under(below["id"].number, other, name, depth - 1)
            elif bridge["status"].text == "failed":
                yield _job(bridge, prefix)

    def _root_of(self, elsewhere: str | None) -> str:
        return f"/projects/{elsewhere}" if elsewhere else self.root

    def save_log(self, job: CiJob, into: Path) -> None:
        self.api.download(f"{self._root_of(job.elsewhere)}/jobs/{job.id}/trace", into)

    def annotations(self, job: CiJob) -> list[Annotation]:
        return [Annotation(job.reason)] if job.reason else []

    def reports(
        self, run: CiRun, job: CiJob, others: Sequence[CiJob], scratch: Path
    ) -> Iterator[bytes]:
        """GitLab serves JUnit files only as JSON of its own, so this writes them back."""
        # A suite bears its job's name without the numbers or values of a parallel job.
        group = re.sub(r"(?: \d+/\d+|: \[.*\])$", "", job.name)
        for suite in self.api.get(f"{self._pipeline(run.id)}/test_report")["test_suites"]:
            if suite["name"].text in (job.name, group):
                yield _junit(suite["test_cases"])

    def rerun(self, run_id: int) -> None:
        self.api.send("POST", f"{self.root}/pipelines/{run_id}/retry")


def _run(row: Json) -> CiRun:
    merge_request = _MERGE_REQUEST_REF.fullmatch(row["ref"].text)
    event = row["source"].text_or_empty or "push"
    return CiRun(
        id=row["id"].number,
        url=row["web_url"].text,
        status=status_of(row),
        workflow=row["name"].text_or_empty or "pipeline",
        # A schedule or a trigger runs other jobs, so its green says nothing about a push's red.
        workflow_id="push" if event in ("push", "merge_request_event", "web") else event,
        workflow_path=".gitlab-ci.yml",
        event=event,
        branch=row["ref"].text,
        head=row["sha"].text,
        pull_request=int(merge_request[1]) if merge_request else None,
        head_is_merge=bool(merge_request and merge_request[2] != "head"),
        problem=row["yaml_errors"].text_or_empty,
    )


def _job(row: Json, prefix: str) -> CiJob:
    status, reason = status_of(row), row["failure_reason"].text_or_empty
    said = f"GitLab ended the job with {reason}."
    return CiJob(
        id=row["id"].number,
        name=prefix + row["name"].text,
        url=row["web_url"].text,
        status="other" if status == "red" and row["allow_failure"] else status,
        fault=said if _RUNNER_FAULT.match(reason) else "",
        timeout=said if reason == "job_execution_timeout" else "",
        reason=said if reason not in ("", "script_failure") else "",
    )


def _junit(cases: Json) -> bytes:
    suite = Element("testsuite")
    for case in cases:
        if case["status"].text in ("failed", "error"):
            names = {key: case[key].text for key in ("name", "classname", "file") if case[key]}
            output = (case["system_output"] or case["stack_trace"]).text_or_empty
            failure = SubElement(SubElement(suite, "testcase", names), "failure")
            failure.text = re.sub("[\0-\x08\x0b-\x1f]", "", output)  # XML has no place for them
    return bytes(tostring(suite))
