"""Records that several rooms share. They state facts, hold no scratch path, and fit in JSON."""

import shlex
from dataclasses import field
from typing import Literal

from regreen.errors import InputError, RegreenError
from regreen.frozen import frozen

Category = Literal["test", "build", "lint", "dependency", "config", "infra", "inconclusive"]

StopReason = Literal[
    "not_reproduced",
    "unstable",
    "spec_conflict",
    "evidence_conflict",
    "public_api",
    "migration",
    "large_deletion",
    "test_change",
    "undoes_change",
    "behavior_change",
    "dependency_drift",
    "validation_incomplete",
    "approval",
    "budget",
]


Outcome = Literal["fixed", "already_green", "retry", "needs_person", "not_fixed"]

# Of `fix`, and of `check` with its own two words.
EXIT_CODES = {
    **dict.fromkeys(("fixed", "already_green", "passed"), 0),
    **dict.fromkeys(("retry", "not_fixed", "blocked"), 1),
    "needs_person": 3,
}


@frozen
class Stop:
    """Why the work ends with no fix. With a reason, the message is a question for a person."""

    reason: StopReason | None
    message: str
    outcome: Outcome = "needs_person"


class Stopped(RegreenError):
    """Unwinds a run from wherever a stop turns up. Uncaught, it is reported as bad input."""

    exit_code = InputError.exit_code

    def __init__(self, stop: Stop) -> None:
        super().__init__(stop.message)
        self.stop = stop


@frozen
class StepId:
    """A step of a CI job, as the workflows of one tree define it."""

    tree: str
    commit: str | None
    path: str
    job: str  # with its row of the matrix
    index: int
    shown: str = ""  # the job's name in CI, where that chooses a row
    held: str = ""  # an `if:` that is false here, but that CI's log shows to have been true


@frozen
class Command:
    argv: tuple[str, ...]
    directory: str = "."  # relative to the repository's root
    env: dict[str, str] = field(default_factory=dict)
    script: str | None = None  # the text that `argv` hands to a shell, if it does
    step: StepId | None = None  # it runs after that step's set-up; None for a typed command
    name: str = ""  # that the workflow gives its step
    may_install: bool = True  # False where nobody asked for it: it makes do with what is here

    @property
    def text(self) -> str:
        """The command as a person would type it."""
        return self.script or shlex.join(self.argv)

    @property
    def title(self) -> str:
        """For a message: a script goes by its step's name, or else by its last line."""
        *earlier, last = self.text.strip().split("\n")
        if not earlier:
            return f"`{last}`"
        return (
            f'the step "{self.name}"' if self.name else f"the script that ends in `{last.strip()}`"
        )


@frozen
class Pin:
    """Which source a run is about: a commit, plus uncommitted work if `tree` is not its tree."""

    commit: str | None  # None in a repository without commits
    tree: str


@frozen
class Location:
    """A place as the tool printed it; `repo` maps it to a file of the repository."""

    path: str
    line: int | None = None
    symbol: str | None = None


@frozen
class Step:
    """One step of a CI job, as its log shows it."""

    name: str
    lines: tuple[int, int]
    command: str | None = None
    shell: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    directory: str | None = None
    exit_code: int | None = None
    # "tolerated": it failed, and the job went on with its ordinary work.
    status: Literal["passed", "failed", "tolerated", "unknown"] = "unknown"


@frozen
class Failure:
    tool: str  # such as "pytest" or "ruff"; "unknown" on the general path
    category: Category
    message: str
    lines: tuple[int, int]  # in the raw log: 1-based, split at LF, 40 lines at most
    excerpt: str  # those lines, cleaned and redacted
    fingerprint: str  # the same for the same failure on another machine or day
    confidence: float
    tests: tuple[str, ...] = ()
    test_file: str | None = None
    assertion: str | None = None
    expected: str | None = None
    actual: str | None = None
    frames: tuple[Location, ...] = ()  # the project's own, nearest to the fault first
    command: str | None = None
    exit_code: int | None = None
    count: int = 1  # how many failures with this one cause it stands for
    consequence: bool = False  # it came after the first failing step
    job: str | None = None  # set on the cause of another red job in the same log


@frozen
class Counts:
    """What the test runner's own summary says."""

    passed: int = 0
    failed: int = 0  # errors included
    skipped: int = 0


@frozen
class Noise:
    """Lines of one kind that did not fail the run."""

    kind: str
    count: int
    sample: str
    line: int  # where the sample is
    blocking: bool = False


@frozen
class Dropped:
    lines: tuple[int, int]
    reason: str


@frozen
class Compression:
    """What a brief kept of its log, and whether the facts that matter survived."""

    raw_bytes: int
    kept_bytes: int
    shown: tuple[tuple[int, int], ...]
    dropped: tuple[Dropped, ...]
    must_keep: dict[str, str]  # exit_code, test, message, stack_top: those that the log has
    lost: tuple[str, ...]  # keys of `must_keep`; with any, read the log instead of the brief
    widened: bool = False  # the first extraction lost one, so there was a second


@frozen
class Upgrade:
    """A package of which the green run installed another version."""

    name: str
    green: str
    red: str


@frozen
class Evidence:
    """What one log, or one command's output, shows."""

    category: Category
    retry: bool
    failures: tuple[Failure, ...]  # the cause first
    brief: str
    observation: str  # the same in a few dozen tokens
    dialect: str
    total_lines: int
    step: Step | None = None  # the first failing one
    commit: str | None = None  # the one that the log says it tested
    runtime: dict[str, str] = field(default_factory=dict)  # such as os, python, node
    job: str | None = None  # its name, where the log gives it
    steps: tuple[Step, ...] = ()  # of the failing job, in order
    passed: bool = False  # the log or the exit code says that the run succeeded
    retry_reason: str | None = None  # such as "network" or "full disk"
    counts: Counts | None = None
    noise: tuple[Noise, ...] = ()
    compression: Compression | None = None
    date: str | None = None  # when the job began, as 2026-01-05T10:00:00Z
    installed: dict[str, str] = field(default_factory=dict)  # versions, up to the failing step
    upgraded: tuple[Upgrade, ...] = ()  # known only with a green run's log


@frozen
class Candidate:
    """A file worth reading, or one left out, with the reason."""

    path: str
    reason: str
    priority: int = 0  # 1 is the highest
    lines: tuple[int, ...] = ()  # where the evidence points in it


@frozen
class FileChange:
    """One file before and after a patch; None where it does not exist."""

    path: str
    before: bytes | None
    after: bytes | None


@frozen
class Finding:
    """A constraint that a patch breaks (`blocker`), or one that only a person can settle."""

    constraint: str
    path: str
    line: int | None
    message: str
    severity: Literal["blocker", "ask", "note"] = "blocker"
    stop: StopReason | None = None  # what to ask a person, if no other patch turns up
    advice: str = ""  # for whoever wrote the patch, and not for a person who is asked about it

    @property
    def text(self) -> str:
        return f"{self.message} {self.advice}".rstrip()

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path

    @property
    def gravity(self) -> int:
        """To sort by: the gravest is lowest."""
        return ("blocker", "ask", "note").index(self.severity)


# The gate's checks, in the words that people see.
CHECKS = {
    "targeted": "the failing tests",
    "related": "related tests",
    "full": "the whole command",
    "diff_policy": "the rules against cheating",
    "secrets": "the scan for secrets",
}
_PROPOSERS = {
    "fixer": "the tool's own fixer",
    "remedy": "regreen's own fixer",
    "restore": "a revert",
    "expectation": "an update of the tests",
    "search": "a search of one-token edits",
    "drift": "a search of earlier releases",
}


NOT_RUN, BECAUSE = "Not run here, so left to CI: ", ", because "


def left_to_ci(what: str, why: str) -> str:
    """The note for a step or job that a result does not vouch for."""
    return f"{NOT_RUN}{what}{BECAUSE}{why}."


def state_in_words(state: str) -> str:
    return "not decided" if state == "missing" else state.replace("_", " ")


def source_of_patch(proposer: str) -> str:
    return _PROPOSERS.get(proposer, f"the {proposer}")


def purpose_in_words(purpose: str) -> str:
    """A run for one of the gate's checks is stored under that check's key."""
    key, colon, step = purpose.partition(": ")
    return f"run {step if colon else CHECKS[key]}" if key in CHECKS else purpose
