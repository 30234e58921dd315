"""The engine that runs the table of formats over a view."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from regreen.ecosystems.format import Format, Hit, formats, outputs
from regreen.logs.dialects import EXIT
from regreen.logs.fingerprint import is_assertion
from regreen.logs.view import View
from regreen.logs.wording import weight

UNKNOWN = Format("unknown", "inconclusive")  # stands in where no format fits


@dataclass
class _Rows:
    """A view, as an ecosystem's `refine` sees it."""

    view: View

    def __post_init__(self) -> None:
        self.bare, self.rows_with = self.view.bare, self.view.rows_with

    def __len__(self) -> int:
        return len(self.view)

    def hit_at(self, form: Format, row: int) -> Hit:
        return _hit(self.view, form, range(row, _extent(self.view, form, row, row + 1)), {})


def find_hits(view: View) -> list[Hit]:
    """What the known formats find, in the order of the log."""
    by_start = {hit.rows.start: hit for hit in view.reported}
    for form in formats():
        for hit in _matches(view, form):
            by_start.setdefault(hit.rows.start, hit)
    hits = _outermost([hit for _, hit in sorted(by_start.items())])
    for refine in outputs("refine"):
        hits = refine(_Rows(view), hits)
    detailed = {hit.tool for hit in hits if hit.test and not hit.form.recap}
    hits = [h for h in hits if not h.form.recap or h.form.same_names or h.tool not in detailed]
    # A report beside the tool's own text only repeats it.
    reported = {hit.rows.start for hit in view.reported}
    told = {h.category for h in hits if not h.form.loose and h.rows.start not in reported}
    hits = [h for h in hits if h.rows.start not in reported or h.category not in told]
    return _first_of_each_test(_without_recovered(view, hits))


def _without_recovered(view: View, hits: list[Hit]) -> list[Hit]:
    patterns = {hit.form.recovered for hit in hits} - {""}
    found = (match for each in patterns for match in re.finditer(each, view.joined, re.M))
    passed = {_test_name(match.groupdict().get("suite"), match["test"]) for match in found}
    return [hit for hit in hits if hit.test not in passed]


def _matches(view: View, form: Format) -> Iterator[Hit]:
    if form.needs and not any(map(view.has, form.needs)):
        return
    if not (rows := view.rows_with(form.hints)):
        return
    start = re.compile(form.start, re.M)
    done, headed, above = 0, 0, dict[str, str | None]()
    for row in (row - form.above for row in rows):
        if row >= done and (match := start.match(view.joined, view.offsets[row])):
            body = view.row_at(match.end() - 1) + 1
            done = _extent(view, form, row, body)
            above, headed = _heading(view, form, range(headed, row)) or above, row
            yield _hit(view, form, range(row, done), above | match.groupdict())


def _extent(view: View, form: Format, first: int, body: int) -> int:
    end = re.compile(form.end, re.M)
    depth = indent(view.bare[first])
    last = body
    for row in range(body, min(len(view), first + form.reach) if form.extent != "line" else 0):
        text = view.bare[row]
        if form.extent == "end":
            over = bool(end.match(view.joined, view.offsets[row]))
        elif form.extent == "paragraph":
            over = not text
        else:
            over = bool(text) and indent(text) <= depth
        if over or view.numbers[row] > view.numbers[row - 1] + 1 or _is_exit(text):
            break
        if text:
            last = row + 1
    return last


def _is_exit(text: str) -> bool:
    return "xit" in text and bool(EXIT.search(text))


def indent(text: str) -> int:
    text = text.expandtabs()
    return len(text) - len(text.lstrip())


def _hit(view: View, form: Format, rows: range, groups: dict[str, str | None]) -> Hit:
    message, anchor = groups.get("message") or form.says or None, None
    if message:
        anchor = rows.start
    elif form.message:
        block = view.joined[view.offsets[rows.start] : view.offsets[rows.stop]]
        matches = list(islice(re.finditer(form.message, block, re.M), 50))
        telling = (m for m in matches if is_assertion(m["message"]) or weight(m["message"]))
        if found := next(telling, matches[0] if matches else None):  # tests log other things too
            message = found["message"]
            anchor = view.row_at(view.offsets[rows.start] + found.start("message"))
    if message and groups.get("rule"):
        message = f"{groups['rule']} {message}"
    line = groups.get("line")
    return Hit(
        form,
        rows,
        test=_test_name(groups.get("suite"), groups.get("test") or groups.get("title")),
        file=groups.get("file"),
        line=int(line[:9]) if line else None,
        message=message,
        anchor=anchor,
    )


def _test_name(suite: str | None, test: str | None) -> str | None:
    if not test:
        return None
    test = re.sub(r"\n\s*", " ", test).strip()
    if not suite:
        return test
    return suite if suite.endswith(f".{test}") else f"{suite}.{test}"


def _heading(view: View, form: Format, above: range) -> dict[str, str | None]:
    for row in reversed(above) if form.heading else ():
        if found := re.match(form.heading, view.bare[row]):
            return found.groupdict()
    return {}


def _outermost(hits: list[Hit]) -> list[Hit]:
    """What a failing test printed is part of that failure, even if it looks like another."""
    kept: list[Hit] = []
    end = 0
    for hit in hits:
        if hit.rows.start >= end:
            kept.append(hit)
            # A hook or a build only wraps the tool that found the fault.
            if not hit.form.loose and not hit.form.wraps:
                end = hit.rows.stop
    return kept


def _first_of_each_test(hits: list[Hit]) -> list[Hit]:
    """Runners repeat a failure in their summary and on each retry."""
    seen = {(hit.tool, hit.test, hit.file) for hit in hits if not hit.form.recap}
    kept: dict[object, Hit] = {}
    for hit in hits:
        key = (hit.tool, hit.test, hit.file)
        if not (hit.form.recap and key in seen):
            kept.setdefault(key if hit.test else hit.rows, hit)
    return list(kept.values())
