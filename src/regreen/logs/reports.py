"""Reports meant for programs (JUnit XML, SARIF, runners' and linters' JSON), turned into lines.

JSON is read by what its keys are called, not by a schema, so one reader serves every tool.
"""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from regreen.ecosystems.format import Format, Hit, outputs
from regreen.logs.clean import clean_lines

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

Row = tuple[int, str]  # a raw line's number, and its text

JUNIT = Format("junit", "test")
_TEST, _FINDING = Format("json", "test"), Format("json", "lint")
_XML_START = re.compile(r"(?:<\?xml.*?>\s*)?<testsuites?\b")
_MOST_LINES = 200  # of one failure's text

# Keys in lower case, the most telling first.
_STATUS = ("status", "outcome", "state")
_NAME = ("nodeid", "fulltitle", "full_description", "fullname", "title", "name")
_DETAIL = ("failuremessages", "longrepr", "exception", "err", "error", "errors", "trace")
_WITHIN = ("call", "setup", "teardown", "tests", "results")  # a test's phases or attempts
_PATH = ("uri", "filepath", "file_path", "filename", "file", "path")
_LINE = ("startline", "start_line", "line", "row", "line_number")
_RULE = ("ruleid", "cop_name", "fromlinter", "check_name", "check_id", "symbol", "rule", "code")
_MESSAGE = ("message", "text", "description")
_LESSER = ("warning", "note", "none", "info", 1)


@dataclass
class _Entry:
    hit: Hit  # its rows are not known yet
    lines: list[str]
    row: int = 0  # among the report's own
    minor: bool = False
    words: str = ""  # by which to find that row


@dataclass
class Decoded:
    """Rows in which each report has given way to its failures. A row's number may repeat."""

    rows: list[Row] = field(default_factory=list)
    hits: list[Hit] = field(default_factory=list)


def decode(rows: Sequence[Row]) -> Decoded:
    texts = _with_events_as_text([text for _, text in rows])
    decoded, done = Decoded(), 0
    for start, stop, entries in _reports(texts):
        decoded.rows += _numbered(rows[done:start], texts[done:start])
        for entry in entries:
            first, number = len(decoded.rows), rows[start + entry.row][0]
            decoded.rows += [(number, text) for text in entry.lines[:_MOST_LINES]]
            decoded.hits.append(replace(entry.hit, rows=range(first, len(decoded.rows))))
        done = stop
    decoded.rows += _numbered(rows[done:], texts[done:])
    return decoded


def _numbered(rows: Sequence[Row], texts: Sequence[str]) -> list[Row]:
    return [
        (n, line) for (n, _), text in zip(rows, texts, strict=True) for line in text.split("\n")
    ]


def _with_events_as_text(texts: list[str]) -> list[str]:
    """Some tools wrap each line of their ordinary output in a JSON object."""
    parsed = {row: _parsed(text) for row, text in enumerate(texts) if text.startswith('{"')}
    events = {row: event for row, event in parsed.items() if event}
    for unwrap in outputs("events") if events else ():
        for row, text in zip(events, unwrap(list(events.values())), strict=True):
            if text is not None:
                texts[row] = "\n".join(_lines(text))
    return texts


def _reports(texts: list[str]) -> Iterator[tuple[int, int, list[_Entry]]]:
    done = 0
    for start, text in enumerate(texts):
        if start < done or (not text.startswith(("{", "[{", "<")) and text != "["):
            continue
        if _XML_START.match(text):
            done, entries = _junit_at(texts, start)
        elif not text.startswith("<"):
            done, entries = _json_at(texts, start)
        else:
            continue
        if entries:
            yield start, done, entries


def _junit_at(texts: list[str], start: int) -> tuple[int, list[_Entry]]:
    from xml.etree import ElementTree

    parser: Any = ElementTree.XMLPullParser(("start", "end"))
    entries, depth, opened, row = [], 0, start, start
    with suppress(ElementTree.ParseError, ValueError):  # a report cut short still has failures
        for row in range(start, len(texts)):
            parser.feed(texts[row] + "\n")
            for event, element in parser.read_events():
                depth += 1 if event == "start" else -1
                if element.tag == "testcase" and event == "start":
                    opened = row
                elif element.tag == "testcase" and (lines := junit_lines(element)):
                    hit = Hit(JUNIT, range(0), lines[0], element.get("file"))
                    entries.append(_Entry(hit, lines, opened - start))
            if not depth:
                break
    return row + 1, entries


def junit_lines(case: "Element") -> list[str]:
    """A failed test's name, then its failure. A failure that a rerun made good is none."""
    result = next((e for e in case if e.tag in ("failure", "error")), None)
    if result is None:
        return []
    said = next(w for w in (result.text, result.get("message"), result.tag) if w and w.strip())
    name = "::".join(filter(None, [case.get("classname"), case.get("name")]))
    return [" ".join(name.split()), *_lines(said)]


def _json_at(texts: list[str], start: int) -> tuple[int, list[_Entry]]:
    stop = start + 1
    if len(texts[start]) == 1:  # indented, so it ends at the next line that is not
        flush = (row for row in range(stop, len(texts)) if texts[row][:1].strip())
        stop = next(flush, len(texts)) + 1
    own = texts[start:stop]
    found = []
    with suppress(RecursionError):
        found = list(_entries(_parsed("\n".join(own)), None))
    unique = {tuple(entry.lines): entry for entry in found}.values()
    entries = [entry for entry in unique if not entry.minor] or list(unique)
    rows, row = iter(range(len(own))), 0  # one pass: what is not found stays at the last place
    for entry in entries:
        words = json.dumps(entry.words, ensure_ascii=False)[1:-1][:60]
        row = entry.row = next((r for r in rows if words in own[r]), row)
    return (stop if entries else start + 1), entries


def _entries(value: Any, path: str | None) -> Iterator[_Entry]:
    """`path` is the file that an enclosing object names."""
    if isinstance(value, list):
        yield from (entry for each in value for entry in _entries(each, path))
    if not isinstance(value, dict):
        return
    keys = {key.lower(): each for key, each in value.items() if not key.startswith("suppress")}
    suite = _text(keys, ["name"]) if "assertionresults" in keys else None
    path = _text(keys, _PATH) or suite or path
    inner = list(_entries([each for each in keys.values() if isinstance(each, list | dict)], path))
    yield from inner or filter(None, [_failed_test(keys, path) or _finding(keys, path)])


def _failed_test(keys: dict[str, Any], path: str | None) -> _Entry | None:
    name, status = _text(keys, _NAME), _text(keys, _STATUS)
    failed = status.lower().startswith(("fail", "error")) if status else keys.get("err")
    if not name or not (failed or keys.get("ok") is False):
        return None
    if not (detail := _detail(keys)):
        return None
    name = " ".join(name.split())
    return _Entry(Hit(_TEST, range(0), name, path), [name, *_lines(detail)], words=name)


def _detail(value: Any) -> str:
    """The first error that a test, or one of its phases, holds."""
    if isinstance(value, list):
        return next(filter(None, map(_detail, value)), "")
    if not isinstance(value, dict):
        return value if isinstance(value, str) else ""
    keys = {key.lower(): each for key, each in value.items()}
    if stack := _text(keys, ["stack"]):
        return stack
    parts = [": ".join(filter(None, [_text(keys, ["class"]), _text(keys, ["message"])]))]
    parts += keys["backtrace"] if isinstance(keys.get("backtrace"), list) else []
    inner = _detail([keys.get(key) for key in (*_DETAIL, *_WITHIN)])
    return "\n".join(filter(None, map(str, [*parts, inner])))


def _finding(keys: dict[str, Any], path: str | None) -> _Entry | None:
    """A message with a rule, in a file. A program's own JSON log has a time instead of a rule."""
    has_rule = any(key in keys for key in _RULE) and not {"time", "ts", "timestamp"} & set(keys)
    if not has_rule or not (message := _within(keys, _MESSAGE, str)):
        return None
    if not (path := _within(keys, _PATH, str) or path):
        return None
    line, path = _within(keys, _LINE, int), " ".join(path.removeprefix("file://").split())
    if not line and "ruleid" not in keys:  # a web service's error has a code and a path too
        return None
    said = " ".join(f"{_text(keys, _RULE) or ''} {message}".split())
    hit = Hit(_FINDING, range(0), file=path, line=line, message=said)
    minor = keys.get("level", keys.get("severity")) in _LESSER
    return _Entry(hit, [f"{path}:{line or 1}: {said}"], minor=minor, words=message)


def _text(keys: dict[str, Any], names: Sequence[str]) -> str | None:
    return next((keys[name] for name in names if keys.get(name) and type(keys[name]) is str), None)


def _within(value: Any, names: Sequence[str], kind: type) -> Any:
    """The value of one of these keys, here or as little deeper as may be."""
    level = [value]
    for _ in range(5):
        objects = [{k.lower(): v for k, v in o.items()} for o in level if isinstance(o, dict)]
        for keys in objects:
            if found := next((keys[n] for n in names if type(keys.get(n)) is kind), None):
                return found
        values = [v for keys in objects for k, v in keys.items() if "fix" not in k]
        level = [each[0] if isinstance(each, list) and each else each for each in values]
    return None


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _lines(text: str) -> list[str]:
    return clean_lines(text.encode("utf-8", "replace"))
