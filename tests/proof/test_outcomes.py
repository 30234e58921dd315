from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.ecosystems.runner import Case, Place, runner_named, runners
from regreen.logs import count_tests
from regreen.proof.runners.listen import telling_lines
from regreen.proof.runners.report import Report, losses, merged
from regreen.proof.same_failure import among
from tests.logs.support import TOOLS

PLACE = Place(Path("/copy"), Path("/home/ci/shop"), ".", (), Path("/reports"))
OUTCOMES = {"+": "passed", "-": "failed", "?": "skipped", "!": "failed"}


def report(text, runner="pytest"):
    """Each word is an outcome's sign and a name. `!` is a file that failed to load."""
    cases = (Case(runner, "file", w[1:], OUTCOMES[w[0]], broken=w == "!") for w in text.split())
    return Report(merged([cases]))


@pytest.mark.parametrize(
    ("runner", "before", "after", "lost"),
    [
        ("pytest", "-a +b", "+a +b +c", []),
        ("pytest", "-a +b", "+b +trivial", ["a"]),
        ("pytest", "-a +b", "+a ?b", ["b"]),
        ("pytest", "-a[old] +a[2]", "+a[new] +a[2]", []),
        ("pytest", "-a[1] +a[2]", "+a[2]", ["a[1]"]),
        ("pytest", "!", "+a", []),
        ("pytest", "!", "?", [""]),
        ("jest", "+same -same", "+same", ["same #2"]),
        ("cargo", "-a", "+b", ["a"]),
    ],
)
def test_identities_count_and_totals_do_not(runner, before, after, lost):
    found = losses(report(before, runner), report(after, runner))
    assert [case.name for case in (*found.skipped, *found.vanished)] == lost


@given(st.sets(st.text("abc_", min_size=1), min_size=1), st.data())
def test_any_test_that_is_left_out_is_missed(names, data):
    gone = data.draw(st.sampled_from(sorted(names)))
    before, after = (report(" ".join(f"+{n}" for n in some)) for some in (names, names - {gone}))
    assert not losses(before, before)
    assert [case.name for case in losses(before, after).vanished] == [gone]


@pytest.mark.parametrize(
    ("output", "count"),
    [
        ("=== 1 failed, 3 passed, 2 skipped in 0.10s ===", 4),
        ("Test Suites: 1 passed, 1 total\nTests:       1 skipped, 2 passed, 3 total", 2),
        ("\x1b[2m      Tests \x1b[22m \x1b[31m1 failed\x1b[39m | 2 passed (3)\r", 3),
        ("  2 passing (4ms)\n  1 pending\n  1 failing", 3),
        ("Ran 3 tests in 0.001s\n\nOK (skipped=1)", 2),
        ("test result: ok. 2 passed; 0 failed; 1 ignored; 0 measured", 2),
        ("Found 3 errors.", None),
    ],
)
def test_totals(tmp_path, output, count):
    (tmp_path / "out").write_text(output)
    assert Report((), count_tests(telling_lines(tmp_path / "out"))).counted == count


def test_a_log_names_a_test_without_its_file_or_its_number_among_namesakes():
    failed = report("+equal -equal", "node:test").ids("failed")
    assert among(["equal", "other"], failed) == ["equal"]


STARTS = ["--- FAIL: ", "ok \t", "FAIL\t", '{"Time":1,', "test ", "not ok 1 ", "✔ ", "Ran 9 ", ""]


@given(st.lists(st.builds(str.__add__, st.sampled_from(STARTS), st.text())))
def test_no_output_breaks_a_reader(lines):
    cases = [case for each in runners() if each.printed for case in each.printed(lines, PLACE)]
    assert len(cases) <= len(lines)


def test_a_tape_assertion_is_known_by_the_test_that_its_log_names():
    cases = runner_named("node:test").printed(telling_lines(TOOLS / "tape.log"), PLACE)
    failed = [case.id for case in cases if case.outcome == "failed"]
    assert among(["opens", "adds prices", "lists items"], failed) == ["adds prices", "lists items"]


def test_ctest_reports_each_test(tmp_path):
    (tmp_path / "output").write_text(
        "      Start  1: parse\n"
        " 1/14 Test  #1: parse ............................   Passed    0.01 sec\n"
        " 2/14 Test  #2: adds two prices ..................***Exception: SegFault  0.01 sec\n"
        " 3/14 Test  #3: old ..............................***Not Run (Disabled)   0.00 sec\n"
        " 4/14 Test  #4: unbuilt ..........................***Not Run   0.00 sec\n"
        "14/14 Test #14: abort .......Subprocess aborted***Exception:   0.1 sec\n"
    )
    cases = runner_named("ctest").printed(telling_lines(tmp_path / "output"), PLACE)
    assert {case.id: case.outcome for case in cases} == {
        "parse": "passed",
        "adds two prices": "failed",
        "old": "skipped",
        "unbuilt": "failed",
        "abort": "failed",
    }
