"""The go command and golangci-lint."""

import re
from dataclasses import replace
from typing import Any

from regreen.ecosystems.format import PATH, SOURCE_AND_NOTES, Format, Hit, Output, Rows

_TEST_END = r" *--- (?:FAIL|PASS|SKIP)|=== |FAIL\b|ok  |PASS$"
_TEST_MESSAGE = r"^(?:\s+Error: +\t|\s+\S+\.go:\d+: (?=\S)|(?=panic: ))(?P<message>.+)"

FORMATS = (
    Format(
        "go test",
        "test",
        ("--- FAIL: ",),
        r" *--- FAIL: (?P<test>\S+) \(",
        extent="end",
        end=_TEST_END,
        reach=80,
        message=_TEST_MESSAGE,
    ),
    Format(
        "go test",
        "test",
        ("panic: test timed out",),
        r"(?P<message>panic: test timed out .+)\n\s+running tests:\n\s+(?P<test>\S+) \(",
        extent="end",
        end=r"FAIL\b|exit status ",
    ),
    Format(
        "go",
        "dependency",
        ("module provid", "missing go.sum entry"),
        rf"(?P<file>{PATH}):(?P<line>\d+):\d+: (?P<message>.+)",
    ),
    Format(
        "golangci-lint",
        "lint",
        (".go:",),
        rf"(?P<file>{PATH}):(?P<line>\d+)(?::\d+)?: (?P<message>.+ \([a-z]\w+\))$",
        extent="end",
        end=SOURCE_AND_NOTES,
    ),
    Format(
        "go",
        "build",
        (".go:",),
        rf"(?:vet: )?(?P<file>{PATH}):(?P<line>\d+)(?::\d+)?: (?P<message>.+)",
        needs=("\n# ", "[build failed]", "[setup failed]"),
    ),
    Format(
        "go",
        "inconclusive",
        ("panic: ", "fatal error: "),
        r"(?P<message>(?:panic|fatal error): .+)\n(?:.*\n){0,8}?goroutine \d+ ",
        extent="paragraph",
        reach=60,
        loose=True,
    ),
)


def _refine(view: Rows, hits: list[Hit]) -> list[Hit]:
    return [_with_panicking_test(view, hit) for hit in _with_output(view, hits)]


def _with_panicking_test(view: Rows, hit: Hit) -> Hit:
    """A panic on a goroutine that a test started ends the process with no `--- FAIL`."""
    rows = hit.rows if hit.tool == "go" and hit.form.loose else ()
    frames = (re.match(r"\S.*\.(Test[A-Z_]\w*)(?:[.( ]|$)", view.bare[row]) for row in rows)
    test = next((frame[1] for frame in frames if frame), None)
    return replace(hit, form=FORMATS[0], test=test) if test else hit


def _output_of(events: list[dict[str, Any]]) -> list[str | None]:
    """`go test -json` interleaves its tests, so passing ones are dropped and the rest headed."""
    keys = [(str(event.get("Package")), str(event.get("Test") or "")) for event in events]
    passed = {
        key for key, e in zip(keys, events, strict=True) if key[1] and e.get("Action") == "pass"
    }
    texts: list[str | None] = []
    last = None
    for key, event in zip(keys, events, strict=True):
        text = "" if key in passed else str(event.get("Output", ""))
        if text.startswith(" ") and key[1] and key != last:
            text = f"=== NAME  {key[1]}\n{text}"
        last = key
        is_own = "Action" in event and ("Package" in event or "ImportPath" in event)
        texts.append(text if is_own else None)
    return texts


def _with_output(view: Rows, hits: list[Hit]) -> list[Hit]:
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
    kept = []
    for hit in hits:
        if hit.tool == "go test" and not hit.message:
            if hit.test in parents:
                continue
            if (row := output.get(hit.test or "")) is not None:
                hit = replace(view.hit_at(hit.form, row), test=hit.test)
        kept.append(hit)
    return kept


OUTPUT = Output(
    installs={"go: downloading ": r"downloading (?P<name>\S+) (?P<version>v\d\S*)$"},
    refine=_refine,
    events=_output_of,
    started=(r"=== (?:RUN|CONT) +(?P<test>\S+)$",),
    closings={"build": r"\[(?:build|setup) failed\]"},
    markers=("panic: ",),
    harmless=r"^\W*(?:=== RUN|--- (?:PASS|SKIP))",
    error=r"^go: (?!downloading|finding|extracting|added|upgraded|warning|found|to add)",
    relay=r"^FAIL\t\S+",
    totals=r"DONE \d+ tests",
    success=r"ok  \t|PASS$",
    suffixes=r"go",
    foreign=r"/go/pkg/mod/|^_testmain\.go"
    r"|/(?:go|x64)/src/(?:runtime|testing|time|sync|syscall|reflect|internal/poll)/",
    comparisons=(r"\bgot:? (?P<actual>.+?)[,;] (?:want|expected):? (?P<expected>.+)$",),
    transient={"network": r"i/o timeout|dial tcp |stream error: |Client\.Timeout exceeded"},
    messages={"dependency": r"go\.(?:sum|mod)\b"},
    commands={"lint": r"\bvet\b"},
    runtimes={"go": r"^go version go(\d[\w.]+)"},
    set_up=r"go version go",
)
