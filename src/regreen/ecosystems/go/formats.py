"""The go command and golangci-lint."""

import re
from dataclasses import replace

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
    refine=_with_output,
    markers=("panic: ",),
    harmless=r"^\W*(?:=== RUN|--- (?:PASS|SKIP))",
    relay=r"^FAIL$",
    totals=r"DONE \d+ tests",
    success=r"ok  \t|PASS$",
    suffixes=r"go",
    foreign=r"/go/pkg/mod/|^_testmain\.go"
    r"|/(?:go|x64)/src/(?:runtime|testing|time|sync|syscall|reflect|internal/poll)/",
    comparisons=(r"\bgot:? (?P<actual>.+?)[,;] (?:want|expected):? (?P<expected>.+)$",),
    transient={"network": r"i/o timeout|dial tcp |stream error: |Client\.Timeout exceeded"},
    messages={"dependency": r"go\.sum"},
    commands={"lint": r"\bvet\b"},
    runtimes={"go": r"^go version go(\d[\w.]+)"},
    set_up=r"go version go",
)
