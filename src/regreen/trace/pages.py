"""A run as HTML, for the viewer and for the file that `runs export` writes."""

import base64
import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import field
from datetime import UTC, datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, String
from pygments.util import ClassNotFound

from regreen.evidence import CHECKS, source_of_patch, state_in_words
from regreen.frozen import frozen
from regreen.text import first_line, without_escapes
from regreen.trace.entries import Diff, Json, StoredRun
from regreen.trace.story import Sighting, admitted, contexts, counted, cuts, gate_met_by, tell, tone
from regreen.trace.timeline import dollars, duration, timeline

TEMPLATES = Path(__file__).with_name("templates")
Slicer = Callable[[str, int, int], bytes]  # raw reference, first line, last line

_SHOWN_FAILURES = 5
_MARGIN_LINES = 2
_LINE_CHARACTERS = 2000
_DIFF_LINES = 3000
_LAST_LINES = 40
_COLOURED_CHARACTERS = 300  # of a line: some lexers are slow on a long one
_COLOURS = {
    Comment: "comment",
    Keyword: "keyword",
    String: "string",
    Number: "number",
    Name.Function: "name",
    Name.Class: "name",
    Name.Tag: "name",
}
# Control characters, direction overrides, and the stand-ins for undecodable bytes.
_UNPRINTABLE = re.compile(
    "[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})")


@frozen
class Line:
    number: int | None
    text: str
    kind: str = ""  # hit in a log; add, del, hunk or file in a diff
    spans: tuple[tuple[str, str], ...] = field(default=(), compare=False)  # colour, and text


@frozen
class Segment:
    """One section's stretch of the token bar, in percent."""

    name: str
    tokens: int
    start: float
    width: float


def environment(*folders: Path) -> Environment:
    """Escapes everything that it prints. `folders` add templates to the shared ones."""
    env = Environment(
        loader=FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    env.filters |= {
        "tone": tone,
        "duration": duration,
        "dollars": dollars,
        "words": lambda name: name.replace("_", " "),
        "check": lambda name: (CHECKS.get(name) or name).capitalize(),
        "state_in_words": state_in_words,
        "gate_met_by": gate_met_by,
        "source": source_of_patch,
        "number": "{:,}".format,
        "counted": counted,
        "utc": lambda at: f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC",
        "exact": _exact,
        "prose": _prose,
        "first_line": first_line,
        "project": lambda name: Path(name).name if name.startswith("/") else name,
        "diff_lines": diff_lines,
        "segments": segments,
        "admitted": admitted,
        "cuts": cuts,
    }
    env.tests["web_address"] = lambda url: str(url).startswith(("https://", "http://"))
    env.globals["style"] = Markup(_style())
    return env


def content_policy(*more: str) -> str:
    """Nothing loads and nothing runs but what is named, even if escaping were to fail."""
    base = ("default-src 'none'", f"style-src {source_hash(_style())}", "img-src data:")
    return "; ".join([*base, "base-uri 'none'", *more])


def source_hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def run_values(run: StoredRun, slicer: Slicer) -> Json:
    """What run.html needs."""
    story = tell(run)
    shown = story.failures[:_SHOWN_FAILURES]
    return {
        "run": run.summary,
        "result": run.result or {},
        "story": story,
        "windows": [(failure, _window(failure, slicer)) for failure in shown],
        "log_end": _log_end(*story.log, slicer) if story.log else [],
        "contexts": contexts(run),
        "diffs": run.all(Diff),
        "stages": timeline(run),
    }


def standalone_page(run: StoredRun, slicer: Slicer) -> str:
    """One file with no script and no link to anything that it needs."""
    page = environment().get_template("run.html")
    return page.render(run_values(run, slicer), policy=content_policy(), root=None)


def log_lines(raw: bytes, first: int, hit: tuple[int, int]) -> list[Line]:
    texts = raw.decode(errors="replace").removesuffix("\n").split("\n") if raw else []
    return [
        Line(number, _readable(text), "hit" if hit[0] <= number <= hit[1] else "")
        for number, text in enumerate(texts, start=first)
    ]


def diff_lines(patch: str) -> list[Line]:
    """Numbered as the old file for a removed line, else as the new one."""
    texts = patch.removesuffix("\n").split("\n")
    lines, old, new, in_hunk, name = [], 0, 0, False, ""
    for text in (text.removesuffix("\r") for text in texts[:_DIFF_LINES]):
        in_hunk = in_hunk and not text.startswith("diff ")
        if hunk := _HUNK.match(text):
            old, new, in_hunk = int(hunk[1]), int(hunk[2]), True
            lines.append(Line(None, text, "hunk"))
        elif text.startswith("diff --git "):
            name = _file_name(text)
            lines.append(Line(None, name, "file"))
        elif not in_hunk or text.startswith("\\"):
            if not text.startswith(("index ", "--- ", "+++ ")):
                lines.append(Line(None, text, "hunk"))
        else:
            kind = {"+": "add", "-": "del"}.get(text[:1], "")
            lines.append(Line(old if kind == "del" else new, text, kind, _coloured(text, name)))
            old, new = old + (kind != "add"), new + (kind != "del")
    if (more := len(texts) - _DIFF_LINES) > 0:
        lines.append(Line(None, f"{more:,} more lines: see 'regreen runs show --json'", "hunk"))
    return lines


def segments(sections: dict[str, int], budget: int) -> list[Segment]:
    whole, start, found = max(budget, sum(sections.values()), 1), 0.0, []
    for name, tokens in sections.items():
        if tokens:
            found.append(Segment(name, tokens, round(start, 2), round(100 * tokens / whole, 2)))
            start += 100 * tokens / whole
    return found


def _file_name(header: str) -> str:
    """Both names where they differ."""
    names = header.removeprefix("diff --git ")
    name = names[2 : len(names) // 2]
    return name if names == f"a/{name} b/{name}" else names


def _coloured(line: str, file_name: str) -> tuple[tuple[str, str], ...]:
    """A line by itself, since a hunk may begin anywhere. Nothing, if it would not read the same."""
    if len(line) > _COLOURED_CHARACTERS or not (lexer := _lexer(file_name)):
        return ()
    spans = [("", line[:1])]
    for kind, text in lexer.get_tokens(line[1:]):
        colour = next((name for parent, name in _COLOURS.items() if kind in parent), "")
        spans.append((colour, text.removesuffix("\n")))
    return tuple(spans) if "".join(text for _, text in spans) == line else ()


@lru_cache(maxsize=256)
def _lexer(file_name: str) -> Any:
    with suppress(ClassNotFound):
        return get_lexer_for_filename(file_name, startinline=True)
    return None


def _log_end(ref: str, lines: int, slicer: Slicer) -> list[Line]:
    first = max(lines - _LAST_LINES + 1, 1)
    return log_lines(slicer(ref, first, lines), first, (0, 0))


def _window(failure: Sighting, slicer: Slicer) -> list[Line]:
    if failure.log is None:
        return [Line(None, text, "hit") for text in failure.excerpt.split("\n")]
    first = max(failure.lines[0] - _MARGIN_LINES, 1)
    raw = slicer(failure.log, first, failure.lines[1] + _MARGIN_LINES)
    return log_lines(raw, first, failure.lines)


def _readable(line: str) -> str:
    text = without_escapes(line[: 2 * _LINE_CHARACTERS]).rstrip("\r").replace("\r", "\u240d")
    is_cut = len(text) > _LINE_CHARACTERS or len(line) > 2 * _LINE_CHARACTERS
    return f"{text[:_LINE_CHARACTERS]} [line cut]" if is_cut else text


def _prose(text: str) -> Markup:
    """`Quoted` words as code, and nothing else as markup."""
    return Markup(re.sub(r"`([^`\n]{1,300})`", r"<code>\1</code>", str(escape(_printable(text)))))


def _exact(text: str) -> Markup:
    """An HTML parser would turn a bare CR into LF."""
    return escape(_printable(text)).replace("\r", Markup("&#13;"))


def _printable(value: Any) -> Any:
    return _UNPRINTABLE.sub("\ufffd", value) if type(value) is str else value


@cache
def _style() -> str:
    return (TEMPLATES / "style.css").read_text(encoding="utf-8")
