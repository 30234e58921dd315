"""Everything that one step's output shows: its failures in order of blame, and why to retry."""

import re
from collections.abc import Set
from dataclasses import dataclass, replace

from regreen.ecosystems.format import Hit, pattern
from regreen.evidence import Step
from regreen.logs.category import NO_WORDS, categorise, transient_reason
from regreen.logs.counts import ends_green
from regreen.logs.dialects import EXIT
from regreen.logs.failures import Found, failures_of
from regreen.logs.fingerprint import is_assertion
from regreen.logs.hits import UNKNOWN, find_hits
from regreen.logs.noise import is_noise
from regreen.logs.rank import LIKELY, STRONG, general_hits, weigh
from regreen.logs.view import View

_ENDING = 12  # the rows in which a job says how it died
_FAR = 80  # after this many more rows, the step has outlived an error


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
    hits = [hit for hit in find_hits(view) if not (green and green >= set(view.filled(hit.rows)))]
    weights = weigh(view, green)
    covered = {row for hit in hits for row in hit.rows}
    general = general_hits(view, {row: w for row, w in weights.items() if row not in covered})
    loose = [hit for hit in hits if hit.form.loose]
    chosen = _firm(hits)
    if any(hit.test for hit in chosen):
        chosen = [*_crashes_before_the_tests(view, loose, chosen), *chosen]
    if not chosen and (red or not ends_green(view)):
        chosen = _likeliest(view, loose, general, weights, red)
    silent = not chosen
    found = failures_of(view, chosen or (_last_words(view) if red else []))
    reason = _retry_reason(view, found[0], weights, green) if found else None
    found = [_labelled(view, one, step, weights, silent) for one in found]
    if reason:
        found[0] = replace(found[0], failure=replace(found[0].failure, category="infra"))
    shown = {hit.rows for hit in chosen}
    loose = [hit for hit in loose if hit.tool != "warning"]
    asides = [hit for hit in [*loose[-2:], *general] if hit.rows not in shown]
    return Analysis(view, step, found, weights, asides, green, reason)


def _firm(hits: list[Hit]) -> list[Hit]:
    firm = [hit for hit in hits if not hit.form.loose]
    if any(hit.test for hit in firm):
        # Tests ran, so what looked like a compiler's error before them did not stop the step.
        return sorted(firm, key=lambda hit: (hit.category not in ("test", "lint"), hit.form.recap))
    if any(hit.category == "lint" for hit in firm):  # a formatter shows what it would change
        return firm + [hit for hit in hits if hit.tool == "diff"]
    return firm


def _crashes_before_the_tests(view: View, loose: list[Hit], firm: list[Hit]) -> list[Hit]:
    """A script that died before the runner said anything. A logged traceback starts deeper."""
    before = range(min(hit.rows.start for hit in firm))
    begun = next(
        (row for row in before if pattern("tests_begin").search(view.bare[row])), before.stop
    )
    return [
        hit
        for hit in loose
        if hit.form.fatal
        and hit.rows.stop <= begun
        and re.compile(hit.form.fatal, re.M).match(view.joined, view.offsets[hit.rows.start])
    ][:1]


def _likeliest(
    view: View, loose: list[Hit], general: list[Hit], weights: dict[int, int], red: bool
) -> list[Hit]:
    """No format is sure, so prefer what is explicit and near the end."""
    warnings = [hit for hit in loose if hit.tool == "warning"]
    loose = [hit for hit in loose if hit.tool != "warning"]
    late = [hit for hit in loose if len(view) - hit.rows.stop <= _FAR]
    strong = [hit for hit in general[:1] if weights.get(hit.anchor or 0) == STRONG]
    reach = _FAR if red else _ENDING
    mild = [hit for hit in general[:1] if len(view) - hit.rows.stop <= reach]
    if red and any(hit.tool == "diff" for hit in late):
        return [hit for hit in loose if hit.tool == "diff"]
    late = [hit for hit in late if hit.tool != "diff"]
    if late and late[0].form.wraps:  # it names the instruction; the cause is above
        return [*strong, late[0]]
    return late or strong or (red and (mild or loose[-1:] or warnings)) or mild


def _last_words(view: View) -> list[Hit]:
    rows = view.filled(range(len(view) - 30, len(view)))
    own = [row for row in rows if not EXIT.search(view.bare[row])]
    said = view.bare[own[-1]].strip() if own else NO_WORDS
    last = (own or rows or [len(view) - 1])[-10:]
    span = range(last[0], last[-1] + 1)
    return [Hit(UNKNOWN, span, message=said, anchor=last[-1])]


def _retry_reason(view: View, cause: Found, weights: dict[int, int], green: Set[int]) -> str | None:
    """Only what ended the step counts: a download that was retried and then worked does not."""
    failure = cause.failure
    if failure.category in ("test", "lint", "build") and (failure.tests or failure.frames):
        said = [] if is_assertion(failure.message) else [failure.message]
        return transient_reason(said, in_project=True)
    if failure.tests:
        return None
    if pattern("unreachable").search(view.bare[cause.anchor]):
        return transient_reason(
            view.bare[max(0, cause.anchor - 3) : cause.anchor], in_project=False
        )
    ending = [row for row in view.filled(range(len(view) - _ENDING, len(view))) if row not in green]
    rows = [row for row in [*cause.rows, *ending] if row in weights or row == cause.anchor]
    rows += [row for row in ending[-2:] if not is_noise(view.bare[row])]
    return transient_reason((view.bare[row] for row in rows[-60:]), in_project=False)


def _labelled(
    view: View, found: Found, step: Step | None, weights: dict[int, int], silent: bool
) -> Found:
    errors = [view.bare[row] for row in found.rows if silent or weights.get(row, 0) >= LIKELY]
    said = "\n".join(
        [found.failure.message, *errors[:10], *view.bare[found.anchor : found.anchor + 2]]
    )
    about = f"{step.name}\n{step.command or ''}" if step else ""
    category = categorise(found.failure, found.form, about, said, silent=silent)
    failure = replace(
        found.failure,
        category=category,
        confidence=0.2 if silent else found.failure.confidence,
        command=step.command if step else None,
        exit_code=step.exit_code if step else None,
    )
    return replace(found, failure=failure)
