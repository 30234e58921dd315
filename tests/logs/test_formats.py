"""Each tool's real output beside its expected parse. See fixtures/README.md."""

import json
import re
import subprocess
import sys

import pytest

from regreen.ecosystems.format import formats
from tests.logs.support import TOOLS, output

EXPECTED = json.loads((TOOLS.parent / "expected.json").read_text())


def parse(evidence):
    def facts(failure):
        stated = {
            "tool": failure.tool,
            "lines": "{}-{}".format(*failure.lines),
            "message": failure.message,
            "tests": " | ".join(failure.tests),
            "test_file": failure.test_file,
            "frames": " | ".join(f"{frame.path}:{frame.line or ''}" for frame in failure.frames),
            "assertion": failure.assertion,
            "expected": failure.expected,
            "actual": failure.actual,
        }
        return {name: value for name, value in stated.items() if value}

    return {"category": evidence.category, "failures": list(map(facts, evidence.failures))}


@pytest.mark.parametrize("name", sorted(path.stem for path in TOOLS.glob("*.log")))
def test_output_is_parsed_as_expected(read, name):
    evidence = read(output(name), exit_code=1)
    assert parse(evidence) == EXPECTED[name]
    assert not evidence.compression.lost


def test_every_tool_has_output():
    found = {failure["tool"] for parsed in EXPECTED.values() for failure in parsed["failures"]}
    assert {form.tool for form in formats()} <= found


def test_every_pattern_compiles():
    for form in formats():
        for pattern in (form.start, form.end, form.message, form.heading):
            re.compile(pattern)
        assert (form.extent == "end") == bool(form.end), form.tool


@pytest.mark.parametrize("prefix", ["#12 3.456 ", "shop:test: ", "web-1  | "])
def test_a_wrappers_prefix_does_not_hide_the_tool(read, prefix):
    wrapped = "".join(f"{prefix}{line}\n" for line in output("jest").splitlines())
    assert parse(read(wrapped, exit_code=1)) == EXPECTED["jest"]


def test_pytest_ids_are_rebuilt_without_a_summary(read):
    log = output("pytest").partition("=========================== short")[0]
    assert [failure["tests"] for failure in parse(read(log, exit_code=1))["failures"]] == [
        failure["tests"] for failure in EXPECTED["pytest"]["failures"]
    ]


def test_a_mocha_title_may_end_in_a_colon(read):
    log = output("mocha").replace("1) cart\n", "1) cart:\n")
    assert read(log, exit_code=1).failures[0].tests == ("cart: adds prices",)


def test_one_rule_broken_in_many_files_is_one_failure(read):
    log = "".join(f"shop/m{n}.py:1:8: F401 'os' imported but unused\n" for n in range(7))
    (failure,) = read(log, exit_code=1).failures
    assert (failure.count, len(failure.frames)) == (7, 7)


def test_a_hung_go_test_is_named_with_the_projects_own_frame(read):
    log = (
        "panic: test timed out after 5s\n\trunning tests:\n\t\tTestTotal (5s)\n\n"
        "goroutine 5 [running]:\ncreated by time.goFunc\n\t/opt/go/src/time/sleep.go:215 +0x2d\n\n"
        "goroutine 1 [chan receive]:\nmain.main()\n\t_testmain.go:132 +0x9b\n\n"
        "goroutine 26 [runnable]:\nshop.total(...)\n\t/src/shop/cart.go:70\nFAIL\tshop\t5.0s\n"
    )
    (failure,) = read(log, exit_code=1).failures
    assert (failure.tests, failure.frames[0].path) == (("TestTotal",), "/src/shop/cart.go")


def test_tests_that_vitest_lists_above_one_error_all_have_it(read):
    names = "".join(f" FAIL  cart.test.ts > {name}\n" for name in "abc")
    log = f"{names}RangeError: too deep\n at total (cart.ts:6:5)\n\n{'⎯' * 9}[1/3]⎯\n"
    (failure,) = read(log, exit_code=1).failures
    assert (failure.message, len(failure.tests)) == ("RangeError: too deep", 3)


def test_a_message_that_mypy_wraps_is_read_whole(read):
    log = "a.py:1: error: No code\na.py:2: error: Got int,\nexpected str  [misc]\n    return n\n"
    messages = [failure.message for failure in read(log, exit_code=1).failures]
    assert messages == ["No code", "Got int, expected str [misc]"]


def test_a_crash_under_ctest_is_its_own_message(read):
    log = "1/1 Test #14: cart ......***Exception: SegFault  0.01 sec\n"
    assert read(log, exit_code=1).failures[0].message == "Exception: SegFault"


def test_explaining_a_log_loads_only_each_ecosystems_formats(tmp_path):
    (tmp_path / "job.log").write_text(output("pytest"))
    program = (
        "import atexit, runpy, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "runpy.run_module('regreen', run_name='__main__')"
    )
    argv = [sys.executable, "-c", program, "explain", "job.log"]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=True)
    loaded = [name.split(".") for name in done.stderr.split() if "regreen.ecosystems." in name]
    assert {name[3] for name in loaded if len(name) > 3} == {"formats"}
