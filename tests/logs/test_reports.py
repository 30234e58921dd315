"""Reports meant for programs, given alone or printed inside a log."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regreen.logs import reports
from tests.logs.support import TOOLS, github, output, run_step

REPORTS = TOOLS.parent / "reports"
SECRET = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize("in_a_log", [False, True])
@pytest.mark.parametrize(
    ("name", "category", "tests", "said", "place"),
    [
        ("go.json", "test", ("TestAdd/neg",), "got 2, want 3", "a_test.go:4"),
        ("jest.json", "test", ("adds",), "expect(received).toBe", "a.test.js:1"),
        ("mocha.json", "test", ("cart adds",), "2 !== 3", "test/a.js:1"),
        ("eslint.json", "lint", (), "no-unused-vars 'x' is", "a.js:1"),
        ("ruff.sarif", "lint", (), "EXE002 The file is executable", "a.py:1"),
    ],
)
def test_a_report_gives_its_failures(read, in_a_log, name, category, tests, said, place):
    text = (REPORTS / name).read_text()
    evidence = read(github(run_step("./ci", text, 1)) if in_a_log else text)
    first = evidence.failures[0]
    assert (evidence.category, first.tests) == (category, tests)
    assert said in first.message
    assert f"{first.frames[0].path}:{first.frames[0].line}".endswith(place)


def test_junit_xml_leaves_out_a_test_that_passed_on_its_rerun(read):
    xml = (
        '<?xml version="1.0"?>\n<testsuite>\n<testcase classname="Cart" name="sometimes">\n'
        '<flakyFailure message="no"/></testcase>\n<testcase classname="Cart" name="prices">\n'
        "<error>IllegalStateException: 1 &lt; 2</error></testcase>\n</testsuite>\n"
    )
    for text in xml, xml.removesuffix("</testsuite>\n"):
        (failure,) = read(text).failures
        assert (failure.tests, failure.lines) == (("Cart::prices",), (5, 5))
        assert failure.message == "IllegalStateException: 1 < 2"


def test_go_tests_that_run_side_by_side_keep_their_own_output(read):
    def event(test, action, text=""):
        return json.dumps({"Action": action, "Package": "shop", "Test": test, "Output": text})

    events = [
        *(event(test, "output", f"=== RUN   {test}\n") for test in ("TestA", "TestB")),
        event("TestA", "output", "    a_test.go:3: got 1, want 2\n"),
        event("TestB", "output", "    b_test.go:9: expected noise\n"),
        event("TestB", "pass"),
        event("TestA", "output", "--- FAIL: TestA (0.00s)\n"),
    ]
    (failure,) = read("\n".join(events), exit_code=1).failures
    assert (failure.tests, failure.message) == (("TestA",), "got 1, want 2")


def test_a_report_beside_the_same_failures_as_text_adds_none(read):
    both = read(output("jest") + (REPORTS / "jest.json").read_text(), exit_code=1)
    assert {failure.tool for failure in both.failures} == {"jest"}


def test_a_programs_own_json_log_is_no_report(read):
    logged = json.dumps({"time": 1, "code": "E1", "message": "slow", "file": "a.go", "line": 3})
    assert read(f"{logged}\nerror: no disk\n", exit_code=1).failures[0].message == "error: no disk"


def test_secrets_are_masked_after_decoding(read):
    report = json.dumps({"name": f"with {SECRET}", "status": "failed", "trace": f"bad {SECRET}"})
    evidence = read(report.replace("ghp_", "\\u0067hp_"))
    assert evidence.failures and SECRET not in repr(evidence)


KEYS = st.sampled_from(
    [
        "status",
        "name",
        "message",
        "err",
        "ruleId",
        "line",
        "uri",
        "level",
        "stack",
        "backtrace",
        "results",
        "ok",
        "assertionResults",
        "Action",
        "Package",
        "Test",
        "Output",
        "package_id",
        "rendered",
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5) | st.just("failed"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=6),
    max_leaves=15,
)


@settings(max_examples=150)
@given(st.dictionaries(KEYS, VALUES, max_size=6), st.sampled_from([None, 1]))
def test_any_json_decodes_into_ordered_rows(value, indent):
    decoded = reports.decode(list(enumerate(json.dumps(value, indent=indent).split("\n"), 1)))
    assert decoded.rows == sorted(decoded.rows, key=lambda row: row[0])
    assert not any("\n" in text for _, text in decoded.rows)
    assert all(hit.rows and hit.rows.stop <= len(decoded.rows) for hit in decoded.hits)
