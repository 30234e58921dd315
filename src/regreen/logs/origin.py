"""What a log says of its job: the name, the commit, the date, the machine and the packages."""

import re
from collections.abc import Iterator

from regreen.ecosystems.format import either, outputs
from regreen.logs.clean import clean_lines
from regreen.logs.dialects import NEXT_JOB
from regreen.logs.view import Redact

_MOST_MARKS, _LONGEST_LIST = 5000, 20_000

ORIGIN_MARKS = either(
    "set_up",
    f"{NEXT_JOB}|Complete job name: |git log -1 --format|HEAD is now at |Checking out "
    "|git checkout -|Image: |Using docker image|Docker executor with image|--version",
)
_COMMITS = (
    r"git log -1 --format=\S+\n'?([0-9a-f]{40})\b",
    r"^Checking out (?:Revision )?([0-9a-f]{7,40}) (?:as |\()",
    r"git checkout -q?f ([0-9a-f]{40})\b",
    r"^HEAD is now at ([0-9a-f]{7,40}) ",
)
_MACHINE = {
    "os": r"^Image: ((?:ubuntu|macos|windows)\S*)",
    "image": r"Docker executor with image (\S+)",
}


def commit_in(text: str) -> str | None:
    matches = (re.search(pattern, text, re.M) for pattern in _COMMITS)
    return next((match[1] for match in matches if match), None)


def job_in(text: str) -> str | None:
    named = re.search(rf"^(?:Complete job name: |{NEXT_JOB})(.+)", text, re.M)
    return named[1] if named else None


def runtime_in(text: str) -> dict[str, str]:
    patterns = [each for table in (_MACHINE, *outputs("runtimes")) for each in table.items()]
    matches = {name: re.search(pattern, text, re.M) for name, pattern in patterns}
    return {name: match[1] for name, match in matches.items() if match}


def date_in(head: bytes) -> str | None:
    """When the job began, by the clock that stands before its first lines."""
    clock = re.search(rb"(?m)^(?:\W{0,3}|.*\t\W{0,3})(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)[.\d]*Z", head)
    return f"{clock[1].decode()}Z" if clock else None


def installed_in(data: bytes, redact: Redact) -> dict[str, str]:
    """Each package's version, as installers printed it. One that has two is left out."""
    tables = (each for table in outputs("installs") for each in table.items())
    lines = sorted((at, finder) for mark, finder in tables for at in _lines_with(data, mark))
    texts = redact("\n".join(clean_lines(b"".join(data[a:b] + b"\n" for (a, b), _ in lines))))
    versions: dict[str, dict[str, str]] = {}  # by a name's plain form: its spelling, by version
    for (_, finder), text in zip(lines, texts.split("\n"), strict=False):
        for found in re.finditer(finder, text):
            known = versions.setdefault(re.sub(r"[_.]", "-", found["name"].lower()), {})
            known[found["version"]] = found["name"]
            if found.groupdict().get("gone"):
                del known[found["version"]]
    only = (known.popitem() for known in versions.values() if len(known) == 1)
    return {name: version for version, name in only}


def _lines_with(data: bytes, mark: str) -> Iterator[tuple[int, int]]:
    end = 0
    for _ in range(_MOST_MARKS):
        at = data.find(mark.encode(), end)
        if at < 0 or (end := data.find(b"\n", at)) < 0:
            return
        if end - (start := data.rfind(b"\n", 0, at) + 1) <= _LONGEST_LIST:
            yield start, end
