"""Runners whose report is what they print: go test, cargo test, ctest, node:test and TAP."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from regreen.proof.runners.report import Case, Outcome

_COLOUR = re.compile(r"\x1b(?:\[[\d;]*[A-Za-z]|\(B)")
_TELLING = re.compile(
    r"""\s*(?:---\s|ok\s|not\sok\s|FAIL\s|\{"Time"|test\s|Running\s|Doc-tests\s|[✔✖﹣⚠ℹ]
        |\#\s|TAP\s|(?:\d+/\d+\s)?Test\s+\#
        |Ran\s|OK|FAILED\s\(|Tests:?\s|DONE\s|=*\s?\d+[\s.])""",  # noqa: RUF001
    re.VERBOSE,
)
_GO_TEST = re.compile(r"\s*--- (PASS|FAIL|SKIP): (\S+)")
_GO_PACKAGE = re.compile(r"(ok|FAIL) *\t(\S+)")
_CARGO_BINARY = re.compile(r"\s+(?:Running .*\(.*/(\S+)-[0-9a-f]{16}\)|(Doc-tests \S+))")
_CARGO_TEST = re.compile(r"test (.+?)(?: \(line \d+\))?(?: - should panic)? \.\.\. (ok|FAILED|ign)")
_CTEST = re.compile(r" *(?:\d+/\d+ )?Test +#\d+: (.+?) \.+(?: +(Passed)|(.+?)) +[\d.]+ sec")
_TAP = re.compile(r"\s*(ok|not ok) \d+(?: -)? (.*?)( (?<!\\)# (?i:skip|todo).*)?")
_DASHED = re.compile(r"\s*(?:not )?ok \d+ - ")
_SPEC = re.compile(r"\s*([✔✖﹣⚠]) (.*?)(?: \([\d.]+ms\))?( # .*)?")
_SCRIPT = re.compile(r"\S+\.[cm]?[jt]s")
_OUTCOMES: dict[str, Outcome] = {
    **dict.fromkeys(("PASS", "pass", "ok", "✔"), "passed"),
    **dict.fromkeys(("FAIL", "fail", "FAILED", "not ok", "✖"), "failed"),
}
_SUMMARY = re.compile(
    r"""(?:=+\s)?(?:\d+\s\w+,\s)*\d+\s\w+\sin\s[\d.]+s  # pytest
      | \s*Tests:?\s+\d | \s+\d+\s(?:passing|failing)   # jest, vitest; mocha
      | test\sresult: | Ran\s\d+\stests?\sin | (?:OK|FAILED)\s\( | DONE\s\d+\stests""",
    re.VERBOSE,
)
_RAN = re.compile(r"(\d+) (?:passed|failed|passing|failing|tests?)\b")
_NOT_RUN = re.compile(r"(?:skipped|expected failures)=(\d+)|(?<= tests, )(\d+) skipped")


def telling_lines(output: Path) -> list[str]:
    with output.open(encoding="utf-8", errors="replace") as stream:
        pieces = iter(lambda: stream.readline(4096), "")
        lines = (_COLOUR.sub("", piece).rstrip() for piece in pieces)
        return [line for line in lines if _TELLING.match(line)]


def counted(lines: list[str]) -> int | None:
    """How many tests ran, by the runners' summary lines."""
    summaries = "\n".join(line for line in lines if _SUMMARY.match(line))
    skipped = sum(int(one or other) for one, other in _NOT_RUN.findall(summaries))
    return sum(map(int, _RAN.findall(summaries))) - skipped if summaries else None


def go_cases(lines: list[str]) -> Iterator[Case]:
    waiting: list[tuple[str, Outcome]] = []
    for line in _go_text(lines):
        if test := _GO_TEST.match(line):
            waiting.append((test[2], _OUTCOMES.get(test[1], "skipped")))
        elif package := _GO_PACKAGE.match(line):
            yield from (Case("go", package[2], name, outcome) for name, outcome in waiting)
            if package[1] == "FAIL" and all(outcome != "failed" for _, outcome in waiting):
                yield Case("go", package[2], "", "failed", broken=True)
            elif not waiting:
                yield Case("go", package[2], "", "skipped")
            waiting = []


def _go_text(lines: list[str]) -> list[str]:
    """`go test -json` holds the plain lines, with the packages interleaved."""
    packages: dict[str, list[str]] = {"": []}
    for line in lines:
        if line.startswith('{"Time"'):
            with suppress(ValueError, KeyError):
                event = json.loads(line)
                packages.setdefault(str(event["Package"]), []).append(str(event["Output"]))
        else:
            packages[""].append(line)
    return [line for group in packages.values() for line in group]


def cargo_cases(lines: list[str]) -> Iterator[Case]:
    scope = ""
    for line in lines:
        if binary := _CARGO_BINARY.match(line):
            scope = binary[1] or binary[2]
        elif test := _CARGO_TEST.match(line):
            yield Case("cargo", scope, test[1], _OUTCOMES.get(test[2], "skipped"))


def ctest_cases(lines: list[str]) -> Iterator[Case]:
    """With `--repeat until-pass`, a test's last result is the one that ctest counts."""
    for name, test in {test[1]: test for test in filter(None, map(_CTEST.match, lines))}.items():
        is_skipped = re.search("Skipped|Disabled", test[3] or "")
        yield Case(
            "ctest", "", name, "passed" if test[2] else "skipped" if is_skipped else "failed"
        )


def tap_cases(lines: list[str], root: str) -> Iterator[Case]:
    """node:test prints TAP to a pipe up to Node 22, and its own "spec" form from Node 23."""
    is_spec = any(line.startswith("ℹ tests ") for line in lines)  # noqa: RUF001
    # tape prints a line for each assertion, under a comment that names the test.
    is_flat = "TAP version 13" in lines and not any(map(_DASHED.match, lines))
    title = ""
    for line in lines:
        title = f" in {line[2:]}" if is_flat and line.startswith("# ") else title
        if is_spec and line == "✖ failing tests:":
            return
        if test := (_SPEC if is_spec else _TAP).fullmatch(line):
            outcome = "skipped" if test[3] else _OUTCOMES.get(test[1], "skipped")
            name = test[2].replace(f"{root}/", "")
            is_file = bool(_SCRIPT.fullmatch(name))  # it stands in for tests that never registered
            yield Case("tap", "", name + title, outcome, broken=is_file and outcome == "failed")
