"""A failure's headline: from a line that only announces it to the reason that stands beside it."""

import re
from collections.abc import Sequence
from itertools import takewhile

from regreen.ecosystems.format import EXCEPTION, Hit, pattern
from regreen.logs import wording
from regreen.logs.hits import UNKNOWN, indent
from regreen.logs.view import View

_WIDTH, _LEAD_WIDTH = 300, 110
_GUTTER = re.compile(rf"^(?:{pattern('gutter').pattern})")
_CAUSED_BY = re.compile(r"(?i)\W*(?:\[\w+\] )?(?:caused by|cause|\[cause\]):(.*)")
# As a test's client keeps an exception in its result: `where 1 = <Result KeyError('a')>.exit_code`.
_CAUGHT = re.compile(r"where .*?<\w+ (\w+(?:Error|Exception)\(.*?\))>")
_FRAME = re.compile(r"\s+at \S|(?i:\s*stack (?:back)?trace:)")
_GAVE_UP = re.compile(r"\S+ (?:failed|aborted)\W*$")  # a program's name, and no more
_UNFINISHED = re.compile(r"[:;]$|^[\w.$:]+(?:Error|Exception)$")


def said_at(view: View, row: int) -> str:
    return _GUTTER.sub("", view.bare[row])


def headline(view: View, hit: Hit, anchor: int, said: str) -> str:
    """`said` is what the failure's own message line holds."""
    stop = min(len(view), anchor + 25) if hit.form is UNKNOWN else hit.rows.stop
    captured = (r for r in range(anchor, stop) if pattern("captured").match(view.bare[r]))
    stop = next(captured, stop)
    cause = _root_cause(view, range(hit.rows.start, anchor), range(anchor + 1, stop))
    if cause and cause.rpartition(": ")[2][:80] not in said:
        said = cause if wording.is_vague(said) else f"{said[:_LEAD_WIDTH]} (caused by {cause})"
    elif hit.form.wraps and not hit.form.loose:
        said = _joined(said, _inner_finding(view, range(anchor + 1, stop)))
    elif not hit.form.says:
        said = _joined(said, _continuation(view, hit, range(anchor, stop), said))
    return " ".join(said.split())[:_WIDTH]


def _joined(lead: str, rest: str) -> str:
    return f"{lead.rstrip(':; ')}: {rest.strip()}" if rest else lead


def _root_cause(view: View, above: range, below: range) -> str:
    """The far end of a chain of exceptions, which most languages print last and some first."""
    for row in reversed(below):
        if link := _CAUSED_BY.match(view.bare[row]):
            rest = view.filled(range(row + 1, row + 3))[:1]
            cause = link[1].strip() or "".join(view.bare[r].strip() for r in rest)
            return "" if wording.is_relay(cause) else cause
    if caught := next(filter(None, (_CAUGHT.search(view.bare[row]) for row in below)), None):
        return caught[1]
    link_row = next((row for row in above if pattern("chained").match(said_at(view, row))), 0)
    first = (said_at(view, row).strip() for row in range(link_row - 1, link_row - 8, -1) if row > 0)
    return next((text for text in first if re.match(EXCEPTION, text)), "")


def _continuation(view: View, hit: Hit, rows: range, said: str) -> str:
    """What follows a line that ends in a colon, or that says no more than where."""
    below = takewhile(lambda row: not _FRAME.match(view.bare[row]), view.filled(rows[1:9]))
    lines = [(row, text) for row in below if _tells(text := said_at(view, row))]
    lines = [(row, text) for row, text in lines if not _repeats(text, said)]
    if lines and (_UNFINISHED.search(said) or wording.is_vague(said)):
        texts = [text.strip() for _, text in lines]
        weighty = (text for text in texts if wording.weight(text) >= wording.LIKELY)
        if hit.form is UNKNOWN and (text := next(weighty, "")):
            return text
        return " ".join(texts[: 2 if texts[0].endswith(":") else 1])
    if lines and _GAVE_UP.match(said) and not wording.is_harmless(lines[0][1]):
        return lines[0][1]
    if hit.form is not UNKNOWN or wording.has_reason(said):
        return ""
    # Without a format, a line belongs to the one above if it is indented, or follows a verdict.
    depth, is_verdict = indent(view.bare[rows.start]), wording.FAILED_TEST.search(said)
    own = [text for _, text in takewhile(lambda x: is_verdict or indent(x[1]) > depth, lines)]
    telling = [text for text in own if wording.is_error(text) or wording.has_reason(text)]
    telling = [text for text in telling if not wording.FAILED_TEST.search(text)]
    bare = own if wording.only_names(said) else []
    return next(iter([*telling, *bare]), "")


def _repeats(text: str, said: str) -> bool:
    """As it is, or behind a place."""
    return re.sub(r"^\S+:\d+: (?=\w+$)", "", text.strip()) in said


def _inner_finding(view: View, rows: Sequence[int]) -> str:
    """What the tool that a hook ran has to say, or else the hook's own first remark."""
    lines = [view.bare[row] for row in view.filled(rows[:200])]
    lines = [text for text in lines if _tells(text) and not pattern("remark").match(text)]
    findings = (text for text in lines if wording.weight(text) >= wording.LIKELY)
    return next(findings, lines[0] if lines else "").strip("- ")


def _tells(text: str) -> bool:
    return bool(re.search(r"\w", text)) and not (
        wording.is_relay(text) or (re.search(r"[^\W\d]{2}", text) and wording.is_vague(text))
    )
