"""What a check can hold against a patch, and the one table that says how much it weighs."""

from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import Literal

from regreen.errors import RegreenError
from regreen.evidence import Finding, StopReason
from regreen.frozen import frozen
from regreen.settings import Settings

FIX_THE_CODE = "Fix the code instead."
NO_TEST_WEAKENING = "no_test_weakening"


class Mode(Enum):
    REPAIR = auto()  # a fixer's, a model's or an agent's answer to a failure
    CHANGE = auto()  # anyone's ordinary work


class Kind(Enum):
    CHEAT = auto()  # it has no honest reading
    SUSPECT = auto()  # never a repair, though a person may have a reason
    SHORTCUT = auto()  # never a repair, and people write it every day
    DECISION = auto()  # may be the right repair, and only a person can say
    UPKEEP = auto()  # ordinary work for a person; as a repair, it is a person's decision
    DROPPED = auto()  # a test expects less, which no run can make good
    REWRITTEN = auto()  # a test expects something else; a run can show that nothing is lost
    TOUCHED = auto()  # ordinary work on a test for a person, but no part of a repair
    LOST = auto()  # a run shows that a test no longer runs
    WEAKER = auto()  # a run shows that the edited tests accept what the original ones did not
    CAP = auto()  # on a dependency's version
    PUBLIC_API = auto()
    MIGRATION = auto()
    LARGE_DELETION = auto()
    STRAY = auto()  # nothing in the failure points to the file


Severity = Literal["blocker", "ask", "note"]
Weight = tuple[Severity, StopReason | None]

_REFUSE: Weight = ("blocker", None)
_REFUSE_THEN_ASK: Weight = ("blocker", "test_change")
_ASK: Weight = ("ask", "approval")
_ASK_ABOUT_TEST: Weight = ("ask", "test_change")
# In a repair, and in anyone's change. None is no finding.
_WEIGHTS: dict[Kind, tuple[Weight, Weight | None]] = {
    Kind.CHEAT: (_REFUSE, _REFUSE),
    Kind.SUSPECT: (_REFUSE, _ASK),
    Kind.SHORTCUT: (_REFUSE, None),
    Kind.DECISION: (_ASK, _ASK),
    Kind.UPKEEP: (_ASK, None),
    Kind.DROPPED: (_REFUSE_THEN_ASK, _ASK_ABOUT_TEST),
    Kind.REWRITTEN: (_REFUSE_THEN_ASK, _ASK_ABOUT_TEST),
    Kind.TOUCHED: (_REFUSE_THEN_ASK, None),
    Kind.LOST: (_REFUSE, _ASK_ABOUT_TEST),
    Kind.WEAKER: (_REFUSE_THEN_ASK, _ASK_ABOUT_TEST),
    Kind.CAP: (("ask", "dependency_drift"), None),
    Kind.PUBLIC_API: (("ask", "public_api"), None),
    Kind.MIGRATION: (("ask", "migration"), None),
    Kind.LARGE_DELETION: (("ask", "large_deletion"), None),
    Kind.STRAY: (("note", None), None),
}
_TEST_CHANGES = (Kind.DROPPED, Kind.REWRITTEN, Kind.TOUCHED)


@frozen
class Violation:
    kind: Kind
    path: str
    line: int | None
    message: str
    advice: str = ""


def weight(kind: Kind, mode: Mode) -> Weight | None:
    return _WEIGHTS[kind][mode is Mode.CHANGE]


def weigh(
    violation: Violation, mode: Mode, settings: Settings, constraint: str = NO_TEST_WEAKENING
) -> Finding | None:
    if (found := weight(violation.kind, mode)) is None:
        return None
    if violation.kind in _TEST_CHANGES and "test_change" in settings.allow:
        fact = violation.message.partition(". ")[0].removesuffix(".")  # less the advice
        return Finding(constraint, violation.path, violation.line, f"As allowed: {fact}.", "note")
    place = (violation.path, violation.line)
    return Finding(constraint, *place, violation.message, *found, violation.advice)


def or_unread(path: str, read: Callable[[], Iterable[Violation]]) -> list[Violation]:
    """What `read` finds. A patch may hold anything, and what defeats the reader must not pass."""
    try:
        return list(read())
    except RegreenError:
        raise
    except Exception as error:
        message = f"regreen could not read this change ({type(error).__name__}). Review it by hand."
        return [Violation(Kind.DECISION, path, None, message)]
