"""Facts that a failure's own lines state: its message, its frames, expected and actual values."""

# ruff: noqa: RUF001  (tools print these look-alike characters)

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from regreen.ecosystems.format import EXCEPTION, either, listed, outputs, pattern
from regreen.evidence import Location

_EXCEPTION = re.compile(EXCEPTION)
_CAPTURED = pattern("captured")
_RULER = re.compile(rf"[\W_]*$|\s*(?:{either('label', 'Message|FAILED')}):?$")
_PLACE_ONLY = re.compile(r"\.\w+:\d+\]:$|^\s*\S+\.\w+:\d+$")
_FRAMES = [frame.replace("SUFFIXES", either("suffixes")) for frame in listed("frames")]
_FOREIGN = pattern(
    "foreign", r"^<|/vendor/|^/usr/(?:lib|include|share)/|hostedtoolcache|/_temp/|/_actions/"
)
# A printed path may be a bare name or a class's, so a repository's own roles do not apply to it.
_TEST_FILE = re.compile(r"(?i)(?:^|[/_.-])(?:tests?|specs?)(?:[/_.-]|$)|Tests?\.\w+$")
_MARKED = r" *> +(?:\d+ \| *)?|\s+(?:\d+\| *)?(?=assert\b|(?:await )?expect\()"
_STATEMENT = re.compile(rf"^(?:{either('statement', _MARKED)})(\S.*)", re.M)


def message_row(lines: Sequence[str]) -> int:
    """Which of a failure's lines says what went wrong. The first line is its heading."""
    own = next((i for i, line in enumerate(lines) if _CAPTURED.match(line)), len(lines))
    lines = lines[:own]
    for find in outputs("message_row"):
        if (row := find(lines)) is not None:
            return int(row)
    rest = [i for i in range(1, len(lines)) if not _RULER.match(lines[i])]
    rest = [i for i in rest if not _PLACE_ONLY.search(lines[i])]
    return next((i for i in rest[:40] if _EXCEPTION.match(lines[i])), rest[0] if rest else 0)


def frames_in(
    lines: Sequence[str], *, outermost_first: bool, checkout: Path | None
) -> list[Location]:
    """The project's own frames, nearest to the fault first."""
    found: list[Location] = []
    for line in lines:
        if _CAPTURED.match(line):
            break
        if (":" in line or "line" in line) and not pattern("declared").match(line):
            matches = filter(None, (re.search(frame, line[:400]) for frame in _FRAMES))
            found += map(_location, sorted(matches, key=re.Match.start)[:1])
    found = [_in_checkout(frame, checkout) for frame in found] if checkout else found
    own = [frame for frame in found if not _FOREIGN.search(frame.path.replace("\\", "/"))]
    return list(dict.fromkeys(reversed(own) if outermost_first else own))


def _in_checkout(frame: Location, checkout: Path) -> Location:
    """A project that is tested as an installed package has its own frames among the foreign."""
    path = frame.path.replace("\\", "/")
    if not (home := pattern("package_home").match(path)) or ".." in path[home.end() :]:
        return frame
    sources = (root + path[home.end() :].lstrip("/") for root in ("", "src/", "lib/"))
    source = next((each for each in sources if os.path.isfile(checkout / each)), None)  # noqa: PTH113
    return replace(frame, path=source) if source else frame


def _location(match: re.Match[str]) -> Location:
    groups = match.groupdict()
    path = "/".join([*(groups.get("owner") or "").split(".")[:-1], match["path"]])
    return Location(path, int(match["line"]), groups.get("symbol") or groups.get("function"))


def file_of_test(frames: Sequence[Location]) -> str | None:
    """The outermost frame whose file is named like a test's."""
    return next((frame.path for frame in reversed(frames) if is_test_file(frame.path)), None)


def is_test_file(path: str) -> bool:
    return bool(_TEST_FILE.search(base_name(path))) and not _FOREIGN.search(path)


def short_name(test: str) -> str:
    """The last word of a test's name, which every way of printing it has."""
    return re.split(r"::|[.>› ]", test.split("[")[0].strip())[-1][:80]


def base_name(path: str) -> str:
    return PurePosixPath(path.replace("\\", "/")).name


def comparison_in(text: str) -> tuple[str | None, str | None]:
    """Expected and actual. For a bare `a == b`, the right side is taken as the expected one."""
    for comparison in listed("comparisons"):
        if found := re.search(comparison, text, re.M):
            return found["expected"][:200], found["actual"][:200]
    return None, None


def statement_in(text: str) -> str | None:
    """The line of the test that failed, where the runner quotes it."""
    found = [line for line in _STATEMENT.findall(text) if not line.startswith("expect(received)")]
    asserts = [line for line in found if "assert" in line or "expect" in line]
    marked = [line for line in asserts if re.search(rf"^ *>.*{re.escape(line)}", text, re.M)]
    return (marked or asserts)[0][:200] if asserts else None
