"""One reading of a patch, and how much weight what it turns up carries."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING

from regreen.errors import RegreenError
from regreen.evidence import Evidence, Finding, StopReason
from regreen.proof.diff import TextPatch
from regreen.settings import Settings

if TYPE_CHECKING:
    from regreen.redact import Redactor

NO_TEST_WEAKENING = "no_test_weakening"


@dataclass(frozen=True)
class Review:
    patch: TextPatch
    settings: Settings
    redactor: "Redactor"
    proposer: bool
    evidence: Evidence | None = None
    on_path: tuple[str, ...] = ()  # files known to bear on the failure


class Kind(Enum):
    """What a diff can say about a weakening."""

    CHEAT = auto()  # it has no honest reading
    SUSPECT = auto()  # never a repair, though a person may have a reason
    DECISION = auto()  # may be the right repair, and only a person can say
    DROPPED = auto()  # a test expects less, which no run can make good
    REWRITTEN = auto()  # a test expects something else; a run can show that nothing is lost
    TOUCHED = auto()  # ordinary work on a test for a person, but no part of a repair
    UPKEEP = auto()  # ordinary work for a person; as a repair, it is a person's decision


@dataclass(frozen=True)
class Violation:
    kind: Kind
    path: str
    line: int | None
    message: str


def or_unread(path: str, read: Callable[[], Iterable[Violation]]) -> list[Violation]:
    """What `read` finds. A patch may hold anything, and what defeats the reader must not pass."""
    try:
        return list(read())
    except RegreenError:
        raise
    except Exception as error:
        message = f"regreen could not read this change ({type(error).__name__}). Review it by hand."
        return [Violation(Kind.DECISION, path, None, message)]


def weigh(weakening: Violation, review: Review) -> Finding | None:
    kind, where = weakening.kind, (weakening.path, weakening.line, weakening.message)
    if kind is Kind.CHEAT or (kind is Kind.SUSPECT and review.proposer):
        return Finding(NO_TEST_WEAKENING, *where)
    if kind in (Kind.TOUCHED, Kind.UPKEEP) and not review.proposer:
        return None
    if kind in (Kind.SUSPECT, Kind.DECISION, Kind.UPKEEP):
        return Finding(NO_TEST_WEAKENING, *where, "ask", "approval")
    if "test_change" in review.settings.allow:
        return Finding(NO_TEST_WEAKENING, *where, "note")
    if review.proposer:
        return Finding(NO_TEST_WEAKENING, *where, "blocker", "test_change")
    stop: StopReason = "test_change" if kind is Kind.REWRITTEN else "approval"
    return Finding(NO_TEST_WEAKENING, *where, "ask", stop)


def running_settles(finding: Finding) -> bool:
    """Whether runs of the old and the new tests can show this edit to be harmless."""
    marks = (finding.constraint, finding.severity, finding.stop)
    return marks == (NO_TEST_WEAKENING, "ask", "test_change")
