"""What a forge's adapter provides. Lists of runs and pull requests come newest first."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from regreen.forges.records import Annotation, Comment, Job, PullRequest, Run, Status, Wording


class Runs(Protocol):
    def run(self, run_id: int, attempt: int | None = None) -> Run: ...

    def run_of_job(self, job_id: int) -> Run: ...

    def recent(self, branch: str | None, status: Status | None, like: Run | None) -> list[Run]:
        """One page. `like` narrows it to that run's workflow."""

    def of_pull_request(self, pull: PullRequest) -> list[Run]: ...

    def jobs(self, run: Run) -> list[Job]:
        """Of every attempt. A job that ran out of time is red."""

    def save_log(self, job: Job, into: Path) -> None: ...

    def annotations(self, job: Job) -> list[Annotation]: ...

    def reports(self, run: Run, job: Job, others: Sequence[Job], scratch: Path) -> Iterator[bytes]:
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
