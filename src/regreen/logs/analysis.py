"""Everything that one step's output shows: its failures in order of blame, and why to retry."""

from collections.abc import Set
from dataclasses import dataclass, replace

from regreen.evidence import Step
from regreen.logs.category import categorise, transient_reason
from regreen.logs.dialects import EXIT
from regreen.logs.failures import Found, failures_of
from regreen.logs.fingerprint import is_assertion
from regreen.logs.hits import Hit, find_hits
from regreen.logs.signals import LIKELY, STRONG, general_hits, weigh
from regreen.logs.view import View

_ENDING = 12  # the rows in which a job says how it died
_FAR = 80  # after this many more rows, the step has outlived a traceback


@dataclass(frozen=True)
class Analysis:
    view: View
    step: Step | None
    found: list[Found]  # the cause first
    weights: dict[int, int]
    asides: list[Hit]  # other blocks of errors, worth a glance
    green: Set[int]
    retry_reason: str | None = None


def analyse(view: View, step: Step | None, green: Set[int], *, red: bool) -> Analysis:
    """`red`: the step is known to have failed, so its last words are evidence even if mild."""
    hits = [hit for hit in find_hits(view) if not green >= set(view.filled(hit.rows))]
    firm = [hit for hit in hits if not hit.loose]
    weights = weigh(view, green)
    covered = {row for hit in hits for row in hit.rows}
    general = general_hits(view, {r: w for r, w in weights.items() if r not in covered})
    if not red:
        general = [hit for hit in general if weights.get(hit.anchor or 0) == STRONG]
    loose = [hit for hit in hits if hit.loose]
    if firm:
        chosen = [*_tests_first(firm), *(hit for hit in loose if hit.tool == "diff")]
    else:
        chosen = _without_format(view, loose, general, weights)
    silent = not chosen
    if silent and red:
        chosen = _last_words(view)
    asides = [hit for hit in [*loose[-2:], *general] if hit not in chosen]
    found = failures_of(view, chosen)
    reason = _retry_reason(view, found, weights, green) if found else None
    found = [_labelled(view, one, step, weights, silent) for one in found]
    if reason:
        found[0] = replace(found[0], failure=replace(found[0].failure, category="infra"))
    return Analysis(view, step, found, weights, asides, green, reason)


def _tests_first(hits: list[Hit]) -> list[Hit]:
    """Tests ran, so what looked like a compiler's error before them did not stop the step."""
    details = [hit for hit in hits if hit.test and not hit.recap]
    hooks = [hit for hit in hits if hit.tool == "pre-commit"]
    if not details and not hooks:
        return hits
    return sorted(hits, key=lambda hit: (hit.category not in ("test", "lint"), hit.recap))


def _without_format(
    view: View, loose: list[Hit], general: list[Hit], weights: dict[int, int]
) -> list[Hit]:
    late = [hit for hit in loose if len(view) - hit.rows.stop <= _FAR]
    if diffs := [hit for hit in loose if hit.tool == "diff"]:
        if diffs[-1] in late:
            return diffs
    strong = [hit for hit in general[:1] if weights.get(hit.anchor or 0) == STRONG]
    if late and late[0].tool == "docker":  # it names the instruction; the cause is above
        return [*strong, late[0]]
    return late or strong or loose[-1:] or general[:1]


def _last_words(view: View) -> list[Hit]:
    rows = view.filled(range(len(view) - 30, len(view)))
    own = [row for row in rows if not EXIT.search(view.bare[row])] or rows
    if not own:
        return []
    last = own[-1]
    span = range(own[-10:][0], last + 1)
    return [Hit("unknown", "inconclusive", span, message=view.bare[last].strip(), anchor=last)]


def _retry_reason(
    view: View, found: list[Found], weights: dict[int, int], green: Set[int]
) -> str | None:
    """Only what ended the step counts: a download that was retried and then worked does not."""
    cause = found[0].failure
    ending = [row for row in view.filled(range(len(view) - _ENDING, len(view))) if row not in green]
    if cause.category in ("test", "lint") or (cause.category == "build" and cause.confidence > 0.9):
        said = [] if is_assertion(cause.message) else [cause.message]
        return transient_reason(said, in_test=True)
    rows = [row for row in [*found[0].rows, *ending] if row in weights or row == found[0].anchor]
    rows += ending[-2:]
    return transient_reason((view.bare[row] for row in rows[-60:]), in_test=False)


def _labelled(
    view: View, found: Found, step: Step | None, weights: dict[int, int], silent: bool
) -> Found:
    errors = [view.bare[row] for row in found.rows if weights.get(row, 0) >= LIKELY]
    said = "\n".join([found.failure.message, *errors[:10]])
    about = f"{step.name}\n{step.command or ''}" if step else ""
    failure = replace(
        found.failure,
        category=categorise(found.failure, about, said),
        command=step.command if step else None,
        exit_code=step.exit_code if step else None,
    )
    if silent:
        failure = replace(failure, category="inconclusive", confidence=0.2)
    return replace(found, failure=failure)
