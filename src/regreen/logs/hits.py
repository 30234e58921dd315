"""The engine that runs the table of formats over a view."""

# ruff: noqa: RUF001  (tools print these look-alike characters)

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

from regreen.ecosystems.format import Format
from regreen.evidence import Category
from regreen.logs.dialects import EXIT
from regreen.logs.facts import is_test_file
from regreen.logs.formats import FORMATS
from regreen.logs.view import View


@dataclass(frozen=True)
class Hit:
    """Rows of a view that report one failure."""

    tool: str
    category: Category
    rows: range
    test: str | None = None
    file: str | None = None
    line: int | None = None
    message: str | None = None
    anchor: int | None = None  # the row that says what went wrong, where that is known
    recap: bool = False
    loose: bool = False


def find_hits(view: View) -> list[Hit]:
    """What the known formats find, in the order of the log."""
    by_start: dict[int, Hit] = {}
    for form in FORMATS:
        for hit in _matches(view, form):
            by_start.setdefault(hit.rows.start, hit)
    hits = _outermost([hit for _, hit in sorted(by_start.items())])
    hits = _with_go_output(view, _with_pytest_ids(view, _with_shared_errors(hits)))
    detailed = {hit.tool for hit in hits if hit.test and not hit.recap}
    hits = [h for h in hits if not h.recap or h.tool == "pytest" or h.tool not in detailed]
    return _without_flaky(view, _first_of_each_test(hits))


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
        if found := re.search(form.message, block, re.M):
            message = found["message"]
            anchor = view.row_at(view.offsets[rows.start] + found.start("message"))
    if message and groups.get("rule"):
        message = f"{groups['rule']} {message}"
    line = groups.get("line")
    return Hit(
        form.tool,
        form.category,
        rows,
        test=_test_name(groups.get("suite"), groups.get("test") or groups.get("title")),
        file=groups.get("file"),
        line=int(line[:9]) if line else None,
        message=message,
        anchor=anchor,
        recap=form.recap,
        loose=form.loose,
    )


def _test_name(suite: str | None, test: str | None) -> str | None:
    if not test:
        return None
    test = re.sub(r"\n\s*", " ", test).strip()
    if not suite:
        return test
    if suite.endswith("._FailedTest") or "._FailedTest." in suite:  # a module that won't import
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
            if not hit.loose and hit.tool != "pre-commit":
                end = hit.rows.stop
    return kept


def _with_shared_errors(hits: list[Hit]) -> list[Hit]:
    """Vitest lists the tests that failed alike one under another, and their error once."""
    shared = list(hits)
    for index in reversed(range(len(hits) - 1)):
        hit, below = hits[index : index + 2]
        if hit.tool == below.tool == "vitest" and hit.rows.start + 1 == below.rows.start:
            shared[index] = replace(hit, rows=shared[index + 1].rows)
    return shared


def _with_pytest_ids(view: View, hits: list[Hit]) -> list[Hit]:
    """A section is headed `Class.test`; only the summary has the id that selects the test."""
    recaps = {hit.test: hit for hit in hits if hit.tool == "pytest" and hit.recap and hit.test}
    ids: dict[str, deque[str]] = defaultdict(deque)
    for test in recaps:
        ids[test.split("::", 1)[-1].replace("::", ".")].append(test)
    named = []
    for hit in hits:
        if hit.tool == "pytest" and hit.test and not hit.recap:
            known = ids[hit.test.replace("::", ".")]
            node = known[0] if known else _guessed_id(view, hit.test, hit.rows)
            known.rotate(-1)
            hit = replace(hit, test=node, file=node.split("::")[0] if ".py" in node else None)
        elif hit.tool == "pytest" and hit.test:
            hit = replace(recaps[hit.test], file=hit.test.split("::")[0])
        named.append(hit)
    return named


def _guessed_id(view: View, title: str, rows: range) -> str:
    places = (re.match(r"([^\s:]+\.py):\d+:", view.bare[row]) for row in rows)
    file = next((place[1] for place in places if place and is_test_file(place[1])), None)
    name, bracket, parameters = title.partition("[")
    if not file or "/" in name or name.endswith(".py"):
        return title
    return f"{file}::{name.replace('.', '::')}{bracket}{parameters}"


def _with_go_output(view: View, hits: list[Hit]) -> list[Hit]:
    """A parent only repeats that its subtest failed; with -v, a test's output comes first."""
    tests = [hit.test for hit in hits if hit.tool == "go test" and hit.test]
    if not tests:
        return hits
    parents = {test.rpartition("/")[0] for test in tests}
    output = {
        view.bare[row].split()[-1]: row
        for row in view.rows_with(("=== RUN", "=== CONT", "=== NAME"))
        if row + 1 < len(view) and re.match(r"\s+\S+\.go:\d+: ", view.bare[row + 1])
    }
    form = next(form for form in FORMATS if form.tool == "go test")
    kept = []
    for hit in hits:
        if hit.tool == "go test" and not hit.message:
            if hit.test in parents:
                continue
            if (row := output.get(hit.test or "")) is not None:
                rows = range(row, _extent(view, form, row, row + 1))
                hit = _hit(view, form, rows, {"test": hit.test})
        kept.append(hit)
    return kept


def _first_of_each_test(hits: list[Hit]) -> list[Hit]:
    """Runners repeat a failure in their summary and on each retry."""
    seen = {(hit.tool, hit.test, hit.file) for hit in hits if not hit.recap}
    kept: dict[object, Hit] = {}
    for hit in hits:
        key = (hit.tool, hit.test, hit.file)
        if not (hit.recap and key in seen):
            kept.setdefault(key if hit.test else hit.rows, hit)
    return list(kept.values())


def _without_flaky(view: View, hits: list[Hit]) -> list[Hit]:
    """Playwright prints the failed attempts of tests that then passed, and lists those last."""
    flaky = set()
    for row in view.rows_with((" flaky\n",)):
        for text in view.bare[row + 1 : row + 200]:
            if " › " not in text:
                break
            flaky.add(text.strip(" ─"))
    return [hit for hit in hits if hit.test not in flaky]
