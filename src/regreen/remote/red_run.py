"""A red run as collected from a forge, and the place that its fix goes to."""

import hashlib

from regreen.evidence import Evidence, Stop, Stopped
from regreen.forges.protocol import CiRun, Project
from regreen.frozen import frozen


def nothing_red(message: str, *, passed: bool) -> Stopped:
    """The target has no failed job. That is green only if a run was seen to pass."""
    return Stopped(Stop(None, message, "already_green" if passed else "not_fixed"))


def cause_of(evidence: Evidence) -> str:
    """The same for jobs that fail alike, in any order; another if one fails a test more."""
    own = [failure for failure in evidence.failures if not failure.consequence]
    # Where no tool was recognised, all but the first are guesses, which vary with the noise.
    causes = [failure for failure in own if failure.tool != "unknown"] or own[:1]
    parts = {part for failure in causes for part in (failure.fingerprint, *failure.tests)}
    return hashlib.sha256(ascii(sorted(parts) or evidence.observation).encode()).hexdigest()[:16]


@frozen
class RedJob:
    id: int
    name: str
    url: str
    step: str | None


@frozen
class JobGroup:
    """Jobs that failed in the same way. The evidence is the first one's."""

    jobs: tuple[RedJob, ...]
    evidence: Evidence
    shared: str = ""  # what sets them apart from the rest of their matrix


@frozen
class GreenRun:
    id: int
    url: str
    branch: str
    commit: str | None  # None where it cannot serve as a baseline


@frozen
class Destination:
    project: Project
    branch: str  # the red one
    cause: str  # see cause_of; one pull request belongs to each cause on each branch
    run: CiRun | None = None  # None for a failure that was seen locally


@frozen
class RemoteRun:
    project: Project
    run: CiRun
    head: str  # the branch's commit at the time
    commit: str  # the one that was tested, which may be a merge of `head`
    pull_request: int | None
    base_branch: str
    groups: tuple[JobGroup, ...]
    green: GreenRun | None
    flaky: bool
    moved: bool
    notes: tuple[str, ...]
    stop: Stop | None

    @property
    def evidence(self) -> Evidence:
        return self.groups[0].evidence

    @property
    def destination(self) -> Destination:
        return Destination(self.project, self.branch, cause_of(self.evidence), self.run)

    @property
    def id(self) -> int:
        return self.run.id

    @property
    def url(self) -> str:
        return self.run.url

    @property
    def branch(self) -> str:
        return self.run.branch

    @property
    def fork(self) -> bool:
        return self.run.fork is not None
