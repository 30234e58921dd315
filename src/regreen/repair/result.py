"""What `fix` answers."""

from dataclasses import asdict, field
from typing import Any, Literal

from regreen.evidence import EXIT_CODES, Candidate, Finding, Outcome, Stop, StopReason
from regreen.frozen import frozen
from regreen.proof.verdict import Gate, Status
from regreen.proposers.protocol import Origin
from regreen.repair.description import Description, Runs
from regreen.repair.run import Spent

_NA: Status = "not_applicable"
_NO_GATE = Gate(_NA, _NA, _NA, _NA, _NA)


@frozen
class JobStatus:
    name: str
    url: str
    status: Literal["proved", "same_cause", "unverified"]


@frozen
class Option:
    """One answer to a question. Its patch has turned the command green."""

    label: str
    patch: str
    proposer: Origin
    approves: StopReason  # what taking it agrees to
    reverts: str | None = None  # the commit that it partly reverts


@frozen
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
    had_author: bool = False  # a model or an agent was named, and a resumed run has it again
    spent: Spent = field(default_factory=Spent)

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.outcome]

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def stopped(stop: Stop) -> FixResult:
    gate = _NO_GATE if stop.outcome == "already_green" else Gate()
    return FixResult(stop.outcome, stop.message, stop.reason, gate=gate)
