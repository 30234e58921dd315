"""What a proof hands back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Literal

from regreen.ecosystems.runner import Case
from regreen.evidence import Command, Counts, Evidence, Finding, Stop, StopReason
from regreen.frozen import frozen
from regreen.proof.runners.report import Report
from regreen.redact import Redactor

Status = Literal["passed", "failed", "missing", "not_applicable"]
Verdict = Literal["passed", "refused", "needs_person"]


@frozen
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


@frozen
class Ran:
    purpose: str
    command: str
    exit_code: int
    seconds: float


@frozen
class Reproduction:
    status: Literal["red", "green", "not_reproduced", "unstable"]
    command: Command  # with whatever it took to match CI
    evidence: Evidence  # of the run here
    report: Report
    seconds: float
    rewrote: tuple[str, ...] = ()
    only_here: tuple[str, ...] = ()  # tests that fail here, and did not in CI
    only_in_ci: tuple[str, ...] = ()  # what failed in CI, and here passes or is skipped
    repeats: int = 1
    stop: Stop | None = None
    differences: tuple[str, ...] = ()
    runs: tuple[Ran, ...] = ()
    log: str | None = None  # the raw reference of the output
    is_partial: bool = False  # only the tests that CI's log names were run
    totals_in_ci: Counts | None = None

    @property
    def failing(self) -> list[Case]:
        """The tests that a patch is to fix."""
        return [case for case in self.report.having("failed") if case.id not in self.only_here]

    @property
    def is_static(self) -> bool:
        """A linter or a compiler failed: there is no test to repeat or to restore."""
        is_static = self.evidence.category in ("lint", "build", "dependency")
        return is_static and not self.report.having("failed")


@frozen
class ProposedChange:
    files: tuple[str, ...]
    summary: str
    tests_touched: tuple[str, ...]
    public_api: tuple[str, ...]  # "path: name" of each public definition removed or re-declared
    callers: tuple[str, ...]  # other files that use a changed definition


@frozen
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
    remaining: Reproduction | None = None  # the job is now red for something else
    log: str | None = None  # the raw reference of the output, where the command was red
    helped: bool = False  # and it is a step forward, worth keeping whatever comes next
    notes: tuple[str, ...] = ()


@frozen
class Findings:
    """What one part of a proof found."""

    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    red_steps: tuple[Reproduction, ...] = ()  # other steps that CI would find red
    helped: bool = False

    def __add__(self, other: "Findings") -> "Findings":
        steps = self.red_steps + other.red_steps
        findings, notes = self.findings + other.findings, self.notes + other.notes
        return Findings(findings, notes, steps, self.helped or other.helped)

    def approving(self, reasons: Sequence[StopReason]) -> "Findings":
        """What a person has agreed to no longer stands in the way."""
        return replace(self, findings=tuple(f for f in self.findings if f.stop not in reasons))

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


def some_that(names: list[str], verb: str) -> str:
    """As the subject of a regular verb: "a fails", "a, b fail"."""
    return f"{some(names)} {verb}{'s' * (len(names) == 1)}"


_MOST_NAMED = 5
_OUTPUT_CHARACTERS = 2400
# In the order in which a person should hear of them.
_QUESTIONS: dict[StopReason, str] = {
    "unstable": "",
    "undoes_change": "",  # its question depends on the answers that are found
    "evidence_conflict": "Which command fails when the tests do?",
    "spec_conflict": "Which is right, the test or the document?",
    "test_change": "Is this change to the tests or their configuration intended?",
    "behavior_change": "Is this change in behaviour intended?",
    "migration": "May this data migration ship?",
    "public_api": "May the public API change in this way?",
    "large_deletion": "Is a change of this size intended?",
    "dependency_drift": "Should it be held back for now?",
    "approval": "Do you approve?",
    "validation_incomplete": "Can you take it from here?",
}


def tidied(findings: Iterable[Finding], redactor: Redactor) -> list[Finding]:
    masked = (replace(finding, message=redactor.redact(finding.message)) for finding in findings)
    return sorted(dict.fromkeys(masked), key=lambda found: found.gravity)


def completed(gate: Gate, findings: Sequence[Finding]) -> Gate:
    """Fill in the two entries that are about the diff."""
    secrets = tuple(found for found in findings if found.constraint == "no_secret_output")
    policy = tuple(f for f in findings if f.constraint not in ("no_secret_output", "validation"))
    return replace(gate, diff_policy=Findings(policy).status, secrets=Findings(secrets).status)


def verdict(gate: Gate, findings: Sequence[Finding]) -> Verdict:
    status = Findings(tuple(findings)).status
    if status == "failed":
        return "refused"
    return "passed" if status == "passed" and gate.is_open else "needs_person"


def stop(decided: Verdict, findings: Sequence[Finding]) -> Stop | None:
    """A refused patch has one only if a person's consent would answer every blocker."""
    open_points = [found for found in findings if found.severity != "note"]
    if decided == "passed" or any(f.severity == "blocker" and not f.stop for f in open_points):
        return None
    reasons = {found.stop or "approval" for found in open_points}
    asked = [known for known in _QUESTIONS if known in reasons]
    reason: StopReason = asked[0] if asked else "validation_incomplete"
    points = _lines(open_points, _placed)
    return Stop(reason, "\n".join([*points, _QUESTIONS[reason]]).strip())


def refusal(findings: Sequence[Finding], output: str) -> str:
    blockers = [found for found in findings if found.severity == "blocker"]
    return "\n".join([*_lines(blockers, described), output[:_OUTPUT_CHARACTERS]]).strip()


def _lines(findings: Sequence[Finding], worded: Callable[[Finding], str]) -> list[str]:
    lines = [worded(found) for found in findings[:_MOST_NAMED]]
    return lines + [f"and {len(findings) - _MOST_NAMED} more"] * (len(findings) > _MOST_NAMED)


def described(finding: Finding) -> str:
    rule = "" if finding.constraint == "validation" else f" [{finding.constraint}]"
    return f"{_placed(finding)} {finding.advice}".rstrip() + rule


def _placed(finding: Finding) -> str:
    return f"{finding.place}: {finding.message}" if finding.place else finding.message
