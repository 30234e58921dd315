"""Everything that one step's output shows: its failures in order of blame, and why to retry."""

import re
from collections.abc import Set
from dataclasses import replace
from itertools import filterfalse

from regreen.ecosystems.format import Hit, pattern
from regreen.evidence import Step
from regreen.frozen import frozen
from regreen.logs import wording
from regreen.logs.category import NO_WORDS, Signs, categorise, remedy, transient_reason
from regreen.logs.counts import ends_green, last_green_totals
from regreen.logs.dialects import EXIT
from regreen.logs.failures import Found, failures_of, message_of
from regreen.logs.fingerprint import is_assertion
from regreen.logs.hangs import with_running_test
from regreen.logs.hits import UNKNOWN, find_hits
from regreen.logs.noise import is_noise
from regreen.logs.rank import general_hits, weigh
from regreen.logs.view import View
from regreen.logs.wording import LIKELY, STRONG

_ENDING = 12  # the rows in which a job says how it died
_FAR = 80  # after this many more rows, the step has outlived an error
_ECHO = r"\++ [\w./]|\$ "


@frozen
class Analysis:
    view: View
    step: Step | None
    found: list[Found]  # the cause first
    weights: dict[int, int]
    asides: list[Hit]  # other blocks of errors, worth a glance
    green: Set[int]
    retry_reason: str | None = None
    remedy: str | None = None  # what to do, where neither a patch nor a rerun helps


def analyse(
    view: View, step: Step | None, green: Set[int], *, red: bool, stalled: bool = False
) -> Analysis:
    """`red`: the step is known to have failed, so its last words are evidence even if mild."""
    hits = [hit for hit in find_hits(view) if not (green and green >= set(view.filled(hit.rows)))]
    weights = weigh(view, green)
    covered = {row for hit in hits if hit.tool != "warning" for row in hit.rows}
    free = {row: weight for row, weight in weights.items() if row not in covered}
    general = general_hits(view, free)
    loose = [hit for hit in hits if hit.form.loose]
    chosen = _firm(hits)
    if any(hit.test for hit in chosen):
        chosen = [*_crashes_before_the_tests(view, loose, chosen), *chosen]
    elif red or not ends_green(view):
        chosen = (
            _after_the_tests_passed(view, hits, free, red)
            or chosen
            or _likeliest(view, loose, general, weights, red)
        )
        if red and not any(hit.category == "test" for hit in chosen):
            chosen = with_running_test(view, chosen, stalled=stalled)
    silent = not chosen
    found = failures_of(view, chosen or (_last_words(view) if red else []))
    reason = _retry_reason(view, found[0], weights, green) if found else None
    found = [_labelled(view, one, step, weights, silent) for one in found]
    cure = None
    if found and not reason and found[0].failure.category == "config":
        cure = remedy(_said(view, found[0], weights, silent))
    if reason:
        found[0] = replace(found[0], failure=replace(found[0].failure, category="infra"))
    shown = {hit.rows for hit in chosen}
    loose = [hit for hit in loose if hit.tool != "warning"]
    asides = [hit for hit in [*loose[-2:], *general] if hit.rows not in shown]
    return Analysis(view, step, found, weights, asides, green, reason, cure)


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
    begun = next((r for r in before if pattern("tests_begin").search(view.bare[r])), before.stop)
    return [hit for hit in loose if hit.rows.stop <= begun and _is_fatal(view, hit)][:1]


def _after_the_tests_passed(
    view: View, hits: list[Hit], free: dict[int, int], red: bool
) -> list[Hit]:
    """What passing tests logged did not fail the step, if something else went wrong later."""
    if (totals := last_green_totals(view)) is None:
        return []
    later = [hit for hit in hits if hit.rows.start > totals]
    if firm := _firm(later) or [hit for hit in hits if hit.tool == "coverage"]:
        return firm
    weights = {row: weight for row, weight in free.items() if row > totals}
    if STRONG not in weights.values() and all(hit.tool == "warning" for hit in later):
        return []
    return _likeliest(view, later, general_hits(view, weights), weights, red)


def _likeliest(
    view: View, loose: list[Hit], general: list[Hit], weights: dict[int, int], red: bool
) -> list[Hit]:
    """No format is sure, so prefer what is explicit and near the end."""
    warnings = [hit for hit in loose if hit.tool == "warning"]
    loose = [hit for hit in loose if hit.tool != "warning"]
    late = [hit for hit in loose if len(view) - hit.rows.stop <= _FAR]
    strong = [hit for hit in general[:1] if STRONG in map(weights.get, hit.rows)]
    reach = _FAR if red else _ENDING
    mild = [hit for hit in general[:1] if len(view) - hit.rows.stop <= reach]
    refused = any(remedy(hit.message or "") for hit in strong)  # scripts show what they will push
    if red and not refused and any(hit.tool == "diff" for hit in late):
        return [hit for hit in loose if hit.tool == "diff"]
    # Coverage also falls short because tests failed.
    late = [hit for hit in late if hit.tool != "diff" and not (hit.tool == "coverage" and strong)]
    own = [hit for hit in late if not _passes_on(view, hit)]
    if own[1:] and _ended_the_step(view, own[-1]):  # the others were only logged
        own = [own[-1], *own[:-1]]
    if late and not own:  # a wrapper's closing words: the cause is above them
        attempts = [h.rows.stop for h in loose if h.form is late[0].form and h not in late]
        since = range(max(attempts, default=0), late[0].rows.start)
        above = [hit for hit in [*loose, *general] if hit.rows.start in since]
        above = [hit for hit in above if hit.tool != "diff" and not _passes_on(view, hit)]
        near = [hit for hit in above if late[0].rows.start - hit.rows.stop <= _ENDING]
        near = [hit for hit in near if hit.form is not UNKNOWN or not late[0].form.wraps]
        return [*(near or [hit for hit in strong if hit in above])[:1], late[0]]
    # Of tasks that ran side by side, the one that failed may have ended long before.
    relayed = any(map(pattern("target").search, view.bare[-_ENDING:]))
    milder = mild or loose[-1:] or warnings or (general[:1] if relayed else [])
    return own or strong or (milder if red else mild)


def _is_fatal(view: View, hit: Hit) -> bool:
    start = view.offsets[hit.rows.start]
    return bool(hit.form.fatal and re.compile(hit.form.fatal, re.M).match(view.joined, start))


def _ended_the_step(view: View, hit: Hit) -> bool:
    """A crash that only wrappers' reports follow, and that is more than one of those itself."""
    after = view.filled(range(hit.rows.stop, len(view)))
    is_last = all(_is_formality(view.bare[row]) for row in after)
    return is_last and _is_fatal(view, hit) and "fail" not in message_of(view, hit)[1]


def _passes_on(view: View, hit: Hit) -> bool:
    """It reports that something else failed."""
    said = message_of(view, hit)[1]
    if wording.only_names(said) and not wording.is_vague(said):
        return True
    return hit.form.wraps or wording.is_relay(said) or wording.is_pointer(said)


def _last_words(view: View) -> list[Hit]:
    rows = view.filled(range(len(view) - 30, len(view)))
    own = [row for row in rows if not EXIT.search(view.bare[row])]
    last = (own or rows or [len(view) - 1])[-10:]
    # What follows a wrapper's report is clean-up.
    errors = [row for row in own if wording.is_error(view.bare[row])][:1]
    before = [row for row in own if not errors or row <= errors[0]][-10:]
    telling = [row for row in before if not _is_formality(view.bare[row])]
    telling = (
        [r for r in telling if not (errors and wording.is_harmless(view.bare[r]))] or errors or own
    )
    said = view.bare[telling[-1]].strip() if own else NO_WORDS
    anchor = (telling or last)[-1]
    return [Hit(UNKNOWN, range(min(last[0], anchor), last[-1] + 1), message=said, anchor=anchor)]


def _is_formality(text: str) -> bool:
    is_bare = wording.is_vague(text) and not (wording.is_error(text) and wording.is_sentence(text))
    return is_bare or wording.is_relay(text) or wording.is_pointer(text)


def _retry_reason(view: View, cause: Found, weights: dict[int, int], green: Set[int]) -> str | None:
    """Only what ended the step counts: a download that was retried and then worked does not."""
    failure = cause.failure
    in_code = failure.category in ("lint", "build") and failure.frames
    if failure.category == "test" or in_code:
        said = [] if is_assertion(failure.message) else [failure.message]
        said += view.bare[-3:] if failure.tool == "unknown" else []  # its process was ended
        return transient_reason(said, in_project=True)
    if pattern("unreachable").search(view.bare[cause.anchor]):
        above = view.bare[max(0, cause.anchor - 3) : cause.anchor]
        return transient_reason(above, in_project=False)
    ending = [row for row in view.filled(range(len(view) - _ENDING, len(view))) if row not in green]
    around = range(cause.rows.start, cause.rows.stop + (_ENDING if cause.form.loose else 0))
    rows = [row for row in [*around, *ending] if row in weights or row == cause.anchor]
    rows += [row for row in ending[-2:] if not is_noise(view.bare[row])]
    return transient_reason((view.bare[row] for row in rows[-60:]), in_project=False)


def _said(view: View, found: Found, weights: dict[int, int], silent: bool) -> str:
    errors = [view.bare[row] for row in found.rows if silent or weights.get(row, 0) >= LIKELY]
    near = filterfalse(wording.is_harmless, view.bare[found.anchor : found.anchor + 2])
    return "\n".join([found.failure.message, *errors[:10], *near])


def _what_ran(view: View, found: Found) -> tuple[str, ...]:
    above = (view.bare[row] for row in range(found.rows.start, max(-1, found.anchor - 5000), -1))
    echoed = next(filter(pattern("echo", _ECHO).match, above), "")
    below = view.bare[found.anchor : found.anchor + 500]
    targets = (pattern("target").search(text) for text in below)
    return echoed, next((target[0] for target in targets if target), "")


def _labelled(
    view: View, found: Found, step: Step | None, weights: dict[int, int], silent: bool
) -> Found:
    category = found.failure.category
    if category in ("inconclusive", "build"):
        closing = "\n".join(view.bare[-_ENDING:])
        said = _said(view, found, weights, silent)
        signs = Signs(said, closing, _what_ran(view, found), step, silent)
        category = categorise(found.failure, found.form, signs)
    failure = replace(
        found.failure,
        category=category,
        confidence=0.2 if silent else found.failure.confidence,
        command=step.command if step else None,
        exit_code=step.exit_code if step else None,
    )
    return replace(found, failure=failure)
