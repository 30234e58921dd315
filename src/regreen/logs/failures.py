"""Turn hits into failures: state the facts of each, and fold those with one cause together."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from regreen.ecosystems.format import Format, Hit, pattern
from regreen.evidence import Failure, Location
from regreen.frozen import frozen
from regreen.logs import facts
from regreen.logs.fingerprint import fingerprint, gist, is_assertion, steady, steady_name
from regreen.logs.hits import UNKNOWN
from regreen.logs.reason import headline, said_at
from regreen.logs.view import View

MOST_LINES = 40
MOST_FAILURES = 100  # with more, the last one stands for all the rest
_MOST_EXAMINED = 1000
_MOST_FRAMES = 50
_EXCERPT_WIDTH = 400


@frozen
class Found:
    """A failure, and where the view has it."""

    failure: Failure
    form: Format
    rows: range
    anchor: int
    repeats: tuple[range, ...] = ()  # the rows of those that it stands for


def failures_of(view: View, hits: Sequence[Hit]) -> list[Found]:
    groups: dict[str, list[Found]] = {}
    rest = list(hits[_MOST_EXAMINED:])
    for hit in hits[:_MOST_EXAMINED]:
        found = _examine(view, hit)
        if found.failure.fingerprint in groups or len(groups) < MOST_FAILURES - 1:
            groups.setdefault(found.failure.fingerprint, []).append(found)
        else:
            rest.append(hit)
    folded = [_fold(group) for group in groups.values()]
    if rest:
        found = _examine(view, replace(rest[0], message=f"{len(rest)} more failures"))
        tests = tuple(hit.test for hit in rest if hit.test)
        folded.append(replace(found, failure=replace(found.failure, tests=tests, count=len(rest))))
    return folded


def message_of(view: View, hit: Hit) -> tuple[int, str]:
    """The row that says what went wrong, and what it says."""
    lines = view.bare[hit.rows.start : hit.rows.stop]
    anchor = hit.rows.start + facts.message_row(lines) if hit.anchor is None else hit.anchor
    return anchor, " ".join((hit.message or said_at(view, anchor)).split())[:300]


def _examine(view: View, hit: Hit) -> Found:
    anchor, said = message_of(view, hit)
    message = headline(view, hit, anchor, said)
    stack = hit.stack or hit.rows
    lines = view.bare[stack.start : stack.stop]
    frames = _frames(view, hit, _stack_around(view, anchor) if hit.form is UNKNOWN else lines)
    near = "\n".join(
        line[:300] for line in view.bare[max(hit.rows.start, anchor - 25) : hit.rows.stop][:70]
    )
    expected, actual = facts.comparison_in(near) if hit.test else (None, None)
    cited = _cited(view, hit, anchor)
    failure = Failure(
        tool=hit.tool,
        category=hit.category,
        message=message,
        lines=(view.numbers[cited[0]], view.numbers[cited[-1]]),
        excerpt="\n".join(view.texts[row][:_EXCERPT_WIDTH] for row in cited),
        fingerprint="",
        confidence=_confidence(hit.form),
        tests=(hit.test,) if hit.test else (),
        test_file=(hit.file or facts.file_of_test(frames)) if hit.category == "test" else None,
        assertion=facts.statement_in(near) if hit.test else None,
        expected=expected,
        actual=actual,
        frames=tuple(frames[:_MOST_FRAMES]),
    )
    # Reporters differ in what they add below a test's message.
    identity = _cause(failure, hit.form, said if hit.test or hit.form.wraps else message)
    return Found(replace(failure, fingerprint=identity), hit.form, hit.rows, anchor)


def _confidence(form: Format) -> float:
    return 0.5 if form is UNKNOWN else 0.7 if form.loose or form.recap else 0.95


def _stack_around(view: View, anchor: int) -> list[str]:
    """Some languages print a stack above the message, and most indent one below it."""
    above = filter(pattern("stack_above").match, view.bare[max(0, anchor - 8) : anchor])
    below = takewhile(lambda line: line[:1].isspace(), view.bare[anchor + 1 : anchor + MOST_LINES])
    return [*above, view.bare[anchor], *below]


def _frames(view: View, hit: Hit, lines: Sequence[str]) -> list[Location]:
    if hit.file and hit.category != "test":
        return [Location(hit.file, hit.line)]
    above = hit.form.stack_above or any(map(pattern("stack_above").match, lines))
    frames = facts.frames_in(lines, outermost_first=above, checkout=view.checkout)
    frames = [replace(frame, path=frame.path.removeprefix("./")) for frame in frames]
    if not frames and hit.file:
        return [Location(hit.file, hit.line)]
    return list({(frame.path, frame.line): frame for frame in frames}.values())


def _cited(view: View, hit: Hit, anchor: int) -> list[int]:
    """At most 40 raw lines: the whole failure if it fits, else those around its message."""
    first, stop = hit.rows.start, hit.rows.stop
    if hit.form is UNKNOWN:  # no format says where it begins and ends, so take in its context
        first, stop = max(0, first - 12), min(len(view), stop + 12)
        stop = len(view) if len(view) - first <= MOST_LINES else stop
    if anchor - first >= MOST_LINES - 5:
        first = max(first, min(anchor - 15, stop - MOST_LINES))
    rows = view.filled(range(first, min(stop, first + MOST_LINES))) or [anchor]
    rows = [row for row in rows if view.numbers[anchor] - view.numbers[row] < MOST_LINES]
    limit = view.numbers[rows[0]] + MOST_LINES
    return [row for row in range(rows[0], rows[-1] + 1) if view.numbers[row] < limit]


def _cause(failure: Failure, form: Format, said: str) -> str:
    """An assertion belongs to its test; an exception to the file that raised it."""
    message = re.sub(form.unsteady, "", gist(said))
    if not failure.tests:
        return fingerprint(failure.tool, message)
    if is_assertion(said) or not failure.frames:
        values = "" if "assert " in said else f"{failure.expected} {failure.actual}"
        test = steady_name(failure.tests[0])
        return fingerprint(failure.tool, message, test, steady(values))
    return fingerprint(failure.tool, message, facts.base_name(failure.frames[0].path))


def _fold(group: list[Found]) -> Found:
    first = group[0].failure
    tests = tuple(dict.fromkeys(test for found in group for test in found.failure.tests))
    failure = replace(first, tests=tests, count=len(group))
    if not tests:  # one rule broken in several files
        frames = tuple(dict.fromkeys(frame for found in group for frame in found.failure.frames))
        files = [facts.base_name(f.failure.frames[0].path) for f in group if f.failure.frames]
        place = min(files) if files and first.tool != "unknown" else None
        identity = fingerprint(first.fingerprint, place)
        failure = replace(failure, frames=frames[:_MOST_FRAMES], fingerprint=identity)
    return replace(group[0], failure=failure, repeats=tuple(found.rows for found in group[1:]))
