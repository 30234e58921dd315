"""Which test was running when its process crashed, hung or ran out of time."""

import re
from dataclasses import replace

from regreen.ecosystems.format import Format, Hit, listed
from regreen.logs.counts import summary_rows
from regreen.logs.dialects import CANCELLED, TIME_LIMIT
from regreen.logs.view import View

_RUNNING = Format("unknown", "test")
_CRASH = re.compile(
    r"Segmentation fault|SIG(?:SEGV|ABRT|BUS|ILL|KILL)|core dumped|\d (?:Abort|Killed|Bus error)"
    r"|^Killed$|(?i:out of memory|stack overflow)|exit (?:code|status) (?:13[2-79])\b"
)
_ENDED = re.compile(rf"{TIME_LIMIT}|exit (?:code|status) 124\b")
_CANNOT_EXIT = re.compile(r"(?i)\b(?:did not|failed to|cannot) exit\b|prevent\w* .* from exiting")
_VERDICT = re.compile(r"(?i)\b(?:ok|pass|fail|skip|ignored|error|tests run)")
_ENDING, _REACH = 15, 3000


def with_running_test(view: View, chosen: list[Hit], *, stalled: bool) -> list[Hit]:
    """`stalled`: nothing shows that the step was still making progress when it was ended."""
    ending = view.filled(range(len(view) - _ENDING, len(view)))
    crash = [row for row in ending if _CRASH.search(view.bare[row])]
    ended = [r for r in ending if _ENDED.search(view.bare[r]) or re.match(CANCELLED, view.bare[r])]
    if not (crash or ended):
        return chosen
    for row in ending if ended else ():
        if _CANNOT_EXIT.search(said := view.bare[row]):
            return [Hit(_RUNNING, range(row, len(view)), message=said, anchor=row), *chosen]
    if not (crash or stalled) or not (started := _unfinished(view)):
        return chosen
    row, names = started
    test, file = names.get("test"), names.get("file")
    if crash and chosen and chosen[0].rows.stop > row:
        return [replace(chosen[0], form=_RUNNING, test=test, file=file), *chosen[1:]]
    last = view.bare[(crash or ended)[0]].strip()
    said = last if crash else f"{'Still running' if test else 'Tests hung'} at the end: {last}"
    return [Hit(_RUNNING, range(row, len(view)), test, file, message=said, anchor=row), *chosen]


def _unfinished(view: View) -> tuple[int, dict[str, str | None]] | None:
    """The last test that started, after the last totals, and that no later line passes or fails."""
    first = max([len(view) - _REACH, 0, *summary_rows(view)])
    matches = [
        match
        for started in listed("started")
        for match in re.finditer(f"(?m)^(?:{started})", view.joined[view.offsets[first] :])
    ]
    for match in sorted(matches, key=re.Match.start, reverse=True)[:100]:
        row, names = view.row_at(view.offsets[first] + match.start()), match.groupdict()
        again = rf"(?<![\w/]){re.escape(names.get('test') or '')}(?![\w/])"
        later = [r for r in view.rows_with([names["test"]]) if r > row] if names.get("test") else []
        remarks = (re.subn(again, "", view.bare[r]) for r in later)
        if not any(named and _VERDICT.search(rest) for rest, named in remarks):
            return row, names
    return None
