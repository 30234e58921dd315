"""What regreen needs to know of any forge. A vendor's JSON goes no further than its adapter."""

from dataclasses import dataclass
from typing import Literal

ForgeName = Literal["github", "gitlab", "gitea"]
Status = Literal["green", "red", "pending", "cancelled", "other"]
PullState = Literal["open", "merged", "closed"]

OWN_BRANCHES = "regreen/"


@dataclass(frozen=True)
class Project:
    forge: ForgeName
    server: str  # such as https://github.com, without a trailing slash
    path: str  # owner/name, or group/subgroup/name

    @property
    def url(self) -> str:
        return f"{self.server}/{self.path}"


@dataclass(frozen=True)
class Target:
    """What the user pointed at. With none of the optional parts: the latest red run."""

    project: Project
    run: int | None = None
    attempt: int | None = None
    job: int | None = None
    pull_request: int | None = None
    branch: str | None = None
    or_any_branch: bool = False


@dataclass(frozen=True)
class Run:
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


@dataclass(frozen=True)
class Job:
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


@dataclass(frozen=True)
class Annotation:
    message: str
    path: str | None = None
    line: int | None = None


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Wording:
    title: str
    body: str
    draft: bool


@dataclass(frozen=True)
class Comment:
    id: str
    url: str
    body: str
    author: str
