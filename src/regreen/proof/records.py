"""What a proof hands back."""

from dataclasses import dataclass
from typing import Literal

from regreen.evidence import Command, Evidence, Finding, Stop
from regreen.proof.constraints import ProposedChange

Status = Literal["passed", "failed", "missing", "not_applicable"]
Verdict = Literal["passed", "refused", "needs_person"]


@dataclass(frozen=True)
class Gate:
    """Every entry is required: `missing` blocks as `failed` does."""

    targeted: Status = "missing"
    related: Status = "missing"
    full: Status = "missing"
    diff_policy: Status = "missing"
    secrets: Status = "missing"

    @property
    def is_open(self) -> bool:
        return all(status in ("passed", "not_applicable") for status in vars(self).values())


@dataclass(frozen=True)
class Ran:
    purpose: str
    command: str
    exit_code: int
    seconds: float


@dataclass(frozen=True)
class RedStep:
    """Another step of the job, which CI would find red with the patch."""

    command: Command
    evidence: Evidence


@dataclass(frozen=True)
class Proof:
    verdict: Verdict
    gate: Gate
    findings: tuple[Finding, ...]
    runs: tuple[Ran, ...]
    change: ProposedChange
    stop: Stop | None  # on a refusal: what to ask a person if no better patch turns up
    patch: str  # what was validated, which may be less than what was proposed
    tree: str
    refusal: str = ""  # for the next round
    remaining: Evidence | None = None  # the patch helped, but the command is red for this
    notes: tuple[str, ...] = ()
    red_steps: tuple[RedStep, ...] = ()  # with `passed`: they were red without the patch too


@dataclass(frozen=True)
class Shown:
    """What one part of a proof found."""

    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    red_steps: tuple[RedStep, ...] = ()

    def __add__(self, other: "Shown") -> "Shown":
        steps = self.red_steps + other.red_steps
        return Shown(self.findings + other.findings, self.notes + other.notes, steps)

    @property
    def blocks(self) -> bool:
        return any(finding.severity == "blocker" for finding in self.findings)

    @property
    def status(self) -> Status:
        asks = any(finding.severity == "ask" for finding in self.findings)
        return "failed" if self.blocks else "missing" if asks else "passed"


def some(names: list[str], most: int = 3) -> str:
    """A few names of many, for a message."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
