"""What `fix` answers."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from regreen.evidence import Candidate, Finding, StopReason
from regreen.proof.verdict import Gate
from regreen.proposers.protocol import Origin
from regreen.repair.description import Description, Runs
from regreen.repair.meter import Spent

Outcome = Literal["fixed", "already_green", "retry", "needs_person", "not_fixed"]
_EXIT_CODES = {"fixed": 0, "already_green": 0, "retry": 1, "not_fixed": 1, "needs_person": 3}


@dataclass(frozen=True)
class JobStatus:
    name: str
    url: str
    status: Literal["proved", "same_cause", "unverified"]


@dataclass(frozen=True)
class Option:
    """One answer to a question. Its patch has turned the command green."""

    label: str
    patch: str
    proposer: Origin
    approves: StopReason  # what taking it agrees to


@dataclass(frozen=True)
class FixResult:
    outcome: Outcome
    message: str
    reason: StopReason | None = None
    patch: str | None = None
    options: tuple[Option, ...] = ()  # the likeliest first
    gate: Gate = field(default_factory=Gate)
    jobs: tuple[JobStatus, ...] = ()
    pull_request: Description | None = None
    run: str = ""
    source: str = ""  # which tree it is about
    commit: str | None = None
    brief: str = ""
    culprit: str | None = None
    candidates: tuple[Candidate, ...] = ()
    excluded: tuple[Candidate, ...] = ()
    proposers: tuple[Origin, ...] = ()
    reverts: str | None = None  # the commit that the patch partly reverts
    findings: tuple[Finding, ...] = ()
    runs: tuple[Runs, ...] = ()
    notes: tuple[str, ...] = ()
    applied: bool = False
    spent: Spent = field(default_factory=Spent)

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.outcome]

    def as_json(self) -> dict[str, Any]:
        return asdict(self)
