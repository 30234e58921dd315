"""What a forge's adapter provides. A vendor's JSON goes no further than its adapter.

Lists of runs and pull requests come newest first.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, Protocol

from regreen.frozen import frozen

ForgeName = Literal["github", "gitlab", "gitea"]
Status = Literal["green", "red", "pending", "cancelled", "other"]
PullState = Literal["open", "merged", "closed"]

OWN_BRANCHES = "regreen/"
FORGES_OWN = "dynamic"  # the event of GitHub's own runs, such as Dependabot's updates


@frozen
class Project:
    forge: ForgeName
    server: str  # such as https://github.com, without a trailing slash
    path: str  # owner/name, or group/subgroup/name

    @property
    def url(self) -> str:
        return f"{self.server}/{self.path}"


@frozen
class Target:
    """What the user pointed at. With none of the optional parts: the latest red run."""

    project: Project
    run: int | None = None
    attempt: int | None = None
    job: int | None = None
    pull_request: int | None = None
    branch: str | None = None
    or_any_branch: bool = False


@frozen
class CiRun:
    """A workflow run or a pipeline."""

    id: int
    url: str
    status: Status
    workflow: str
    workflow_id: str
    workflow_path: str
    event: str
    branch: str
    head: str  # the commit that the forge files it under; a job may have tested a merge of it
    attempt: int = 1
    pull_request: int | None = None
    fork: str | None = None  # whose branch it is, if not the project's
    on_merge: bool = False  # it may have tested a merge of `head` into the base branch
    head_is_merge: bool = False  # `head` is itself such a merge, on neither branch
    problem: str = ""  # why it could not start

    @property
    def is_the_projects(self) -> bool:
        return self.workflow != "regreen" and self.event != FORGES_OWN


@frozen
class CiJob:
    id: int
    name: str
    url: str
    status: Status
    attempt: int = 1
    superseded: bool = False  # by a later try of the same job
    step: str | None = None  # the first that failed
    fault: str = ""  # the forge's own word that the runner, not the code, failed
    timeout: str = ""  # the forge's own word that it ran out of time
    reason: str = ""  # the forge's own word on any failure that was not the script's
    elsewhere: str | None = None  # the project of a downstream pipeline, if it is another


@frozen
class Annotation:
    message: str
    path: str | None = None
    line: int | None = None


@frozen
class PullRequest:
    number: int
    url: str
    state: PullState
    branch: str
    base: str
    head: str
    title: str
    body: str
    fork: str | None = None


@frozen
class Wording:
    title: str
    body: str
    draft: bool


@frozen
class Comment:
    id: str
    url: str
    body: str
    author: str


class Runs(Protocol):
    def run(self, run_id: int, attempt: int | None = None) -> CiRun: ...

    def run_of_job(self, job_id: int) -> CiRun: ...

    def recent(self, branch: str | None, status: Status | None, like: CiRun | None) -> list[CiRun]:
        """One page. `like` narrows it to that run's workflow."""

    def of_pull_request(self, pull: PullRequest) -> list[CiRun]: ...

    def jobs(self, run: CiRun) -> list[CiJob]:
        """Of every attempt. A job that ran out of time is red."""

    def save_log(self, job: CiJob, into: Path) -> None: ...

    def annotations(self, job: CiJob) -> list[Annotation]: ...

    def reports(
        self, run: CiRun, job: CiJob, others: Sequence[CiJob], scratch: Path
    ) -> Iterator[bytes]:
        """XML files that `job`, rather than one of `others`, left as artifacts."""

    def rerun(self, run_id: int) -> None: ...


class Pulls(Protocol):
    def addresses(self) -> list[str]:
        """For cloning."""

    def default_branch(self) -> str: ...

    def pull(self, number: int) -> PullRequest: ...

    def from_branch(self, branch: str, fork: str | None = None) -> list[PullRequest]: ...

    def open(self, branch: str, base: str, wording: Wording) -> PullRequest: ...

    def update(self, number: int, wording: Wording) -> PullRequest: ...

    def was_reopened(self, number: int) -> bool: ...

    def ci_status(self, pull: PullRequest) -> list[Status]:
        """Of each workflow or pipeline on its head commit."""

    def user(self) -> str | None:
        """Whose token it is; None for an App's, which has no user."""

    def comments(self, on: int | str) -> Iterator[Comment]:
        """`on` is a pull request's number or a commit's SHA."""

    def write_comment(self, on: int | str, body: str, replacing: Comment | None) -> Comment: ...
