import pytest

from regreen.logs import clean_lines
from regreen.logs.dialects import DIALECTS
from tests.logs.support import SHA, WRITERS, action_step, github, gitlab, output, run_step

BROKEN_INSTALL = run_step("pip install .", output("pip-missing"), 1)
BROKEN_TESTS = run_step("pytest", output("pytest"), 1)


def test_every_dialect_has_a_sample():
    assert set(WRITERS.values()) == {dialect.name for dialect in DIALECTS}


@pytest.mark.parametrize("write", WRITERS)
def test_a_dialect_yields_the_step_and_the_same_failures_as_the_bare_output(read, write):
    log = write("pytest -x", output("pytest"))
    evidence, bare = read(log), read(output("pytest"), exit_code=1)
    assert evidence.dialect == WRITERS[write]
    assert (evidence.step.command, evidence.step.exit_code) == ("pytest -x", 3)
    assert SHA.startswith(evidence.commit)
    assert [f.fingerprint for f in evidence.failures] == [f.fingerprint for f in bare.failures]
    first, last = evidence.failures[0].lines
    assert "\n".join(clean_lines(log.encode())[first - 1 : last]) == bare.failures[0].excerpt


def test_a_github_step_has_its_script_shell_and_environment(read):
    script = 'cd api\nif false; then\n  echo "error: never"\nfi\n\nmake check'
    evidence = read(github(run_step(script, "fatal: no config", 2, env=["TZ: UTC", "EMPTY: "])))
    assert evidence.step.command == script
    assert evidence.step.shell == "/usr/bin/bash -e {0}"
    assert evidence.step.env == {"TZ": "UTC", "EMPTY": ""}
    assert evidence.failures[0].message == "fatal: no config"
    assert (evidence.job, evidence.commit) == ("unit", SHA)
    assert evidence.runtime == {"os": "ubuntu-24.04", "python": "3.12.4"}
    assert [step.status for step in evidence.steps] == ["passed", "passed", "failed"]


def test_the_first_failing_step_is_the_cause_and_later_ones_are_consequences(read):
    evidence = read(github(BROKEN_INSTALL, action_step("actions/upload-artifact@v4"), BROKEN_TESTS))
    assert evidence.category == "dependency"
    assert [(f.tool, f.consequence) for f in evidence.failures] == [
        ("pip", False),
        ("pytest", True),
        ("pytest", True),
    ]
    assert "No matching distribution" in evidence.brief
    assert "assert 4 == 3" in evidence.brief


def test_a_failure_that_ordinary_work_followed_was_tolerated(read):
    lint = run_step("ruff check", output("ruff"), 1)
    evidence = read(github(lint, run_step("pip install ."), BROKEN_TESTS))
    assert evidence.step.command == "pytest"
    assert {failure.tool for failure in evidence.failures} == {"pytest"}
    assert [step.status for step in evidence.steps[2:]] == ["tolerated", "passed", "failed"]
    assert "F401" in evidence.noise[0].sample


def test_another_jobs_steps_do_not_make_a_failure_tolerated(read):
    evidence = read(github(BROKEN_INSTALL) + github(run_step("pip install ."), BROKEN_TESTS))
    assert evidence.failures[0].tool == "pip"


def test_an_annotation_in_a_script_that_passed_is_not_the_cause(read):
    evidence = read(github(run_step("./advise", "##[error]consider upgrading"), BROKEN_TESTS))
    assert evidence.step.command == "pytest"


def test_an_action_fails_by_its_annotation(read):
    evidence = read(github(action_step("o/r@v1", "##[error]Input required and not supplied: key")))
    assert (evidence.category, evidence.step.command) == ("config", None)


def test_a_group_that_a_script_names_run_is_not_a_step(read):
    printed = f"##[group]Run the suite\n{output('pytest')}##[endgroup]"
    assert read(github(run_step("tox", printed, 1))).step.command == "tox"


def test_a_passing_run_says_so_whatever_it_printed(read):
    evidence = read(github(run_step("pytest", "ERROR: expected by the test\n3 passed in 0.1s")))
    assert (evidence.passed, evidence.failures, evidence.category) == (True, (), "inconclusive")
    assert evidence.brief.startswith("This run passed")


def test_a_log_that_is_cut_short_still_shows_its_failure(read):
    log = github(run_step("pytest", output("pytest"), 1))
    evidence = read(log[: log.index("##[error]")])
    assert not evidence.passed
    assert evidence.failures[0].tests == ("tests/test_cart.py::test_total",)


def test_a_collapsed_gitlab_command_is_not_offered_as_the_script(read):
    assert read(gitlab("if true; then # collapsed multi-line command", "x\n")).step.command is None


def test_a_commands_own_output_is_never_taken_for_a_ci_log(read):
    evidence = read(github(BROKEN_TESTS), exit_code=0, command="cat job.log")
    assert (evidence.dialect, evidence.passed, evidence.failures) == ("plain", True, ())


@pytest.mark.parametrize(
    ("raw", "lines"),
    [
        (b"", []),
        (b"\n", [""]),
        (b"a\r\n\r\nb", ["a", "", "b"]),
        (b"10%\r50%\rdone\r\n", ["done"]),
        (b"a\n\xef\xbb\xbf2026-03-04T05:06:07.1234567Z ##[error]b\x00\xff\n", ["a", "b\ufffd"]),
        (b"\x1b]8;;https://example.com\x07link\x1b]8;;\x07 \x1b[1;31mred\x1b(B", ["link red"]),
        (b"2026-01-02T03:04:05.1Z 01O ha\n2026-01-02T03:04:05.2Z 01O+lf\nx", ["half", "", "x"]),
    ],
)
def test_cleaning_keeps_one_entry_for_each_line(raw, lines):
    assert clean_lines(raw) == lines
