"""What a newcomer types, and what comes back."""

import os
import pty
import shlex
import subprocess
import sys
from contextlib import suppress

import click
import pytest

from regreen.errors import InputError, require_extra
from regreen.trace import ToolCall, open_store
from tests.repair.shop import (
    BAD,
    COMMAND,
    GOOD,
    MEND,
    QUICK,
    REFACTORED,
    TEST,
    fix,
    go_red,
    records,
)
from tests.support import PYTEST, regreen
from tests.test_docs import every_command

pytestmark = pytest.mark.slow


def at_a_terminal(*words, cwd, typed=b""):
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    argv, shown = [sys.executable, "-P", "-m", "regreen", *map(str, words)], b""
    with subprocess.Popen(argv, cwd=cwd, stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other end is closed
            while piece := os.read(ours, 1 << 16):
                shown += piece
    os.close(ours)
    return shown.decode()


def saved_log(project, path, command=COMMAND):
    done = subprocess.run(command, cwd=project.path, capture_output=True, check=False)
    path.write_bytes(done.stdout + done.stderr)
    return path


def change_on_purpose(project):
    project.commit({**QUICK, "prices.py": GOOD, "test_prices.py": TEST})
    project.commit({"prices.py": BAD}, "Work in progress")


def test_a_stray_file_does_not_make_the_red_commit_the_baseline(project, tmp_path):
    go_red(project)
    log = saved_log(project, tmp_path / "test.log")
    project.write({"todo.txt": "Buy milk\n"})
    found = regreen("explain", log, "--json", cwd=project.path).json
    assert "(the parent commit), which may have been red too" in found["changes"]
    assert "Refactor" in found["changes"] and "green" not in found["candidates"][0]["reason"]
    assert found["candidates"][0]["path"] == "prices.py"
    project.write({"prices.py": BAD + "# unfinished\n"})
    found = regreen("explain", log, "--json", cwd=project.path).json
    assert found["baseline"] == found["commit"]


def test_many_failures_fit_a_screen_and_one_flag_shows_them_all(project, tmp_path):
    errors = ("KeyError", "OSError", "TypeError", "ValueError", "IndexError", "EOFError")
    tests = "".join(f"def test_{n}():\n    raise {e}('no')\n\n\n" for n, e in enumerate(errors))
    project.commit({"test_all.py": tests})
    log = saved_log(project, tmp_path / "test.log", PYTEST)
    short = at_a_terminal("explain", log, cwd=tmp_path)
    assert "raise KeyError" in short and "raise OSError" not in short
    assert "--verbose" in short and short.count("\n") <= 24
    assert "raise OSError" in at_a_terminal("explain", log, "--verbose", cwd=tmp_path)
    piped = regreen("explain", log, cwd=project.path).stdout
    assert "Where to look" in piped and "raise OSError" not in piped and piped.count("\n") <= 24


@pytest.mark.parametrize(
    ("comparison", "said"),
    [
        ("f'{A}\\none\\n{A}' == f'{A}\\ntwo\\n{A}'", "'one' != 'two'"),
        ("f'{A}\\nmore\\n{A}' == f'{A}\\n{A}'", "the left has 'more'"),
        ("[A, 1, A] == [A, 2, A]", "At index 1 diff: 1 != 2"),
        ("dict(a=A, k=1, z=A) == dict(a=A, k=2, z=A)", "{'k': 1} != {'k': 2}"),
        ("dict(a=A, k=1, z=A) == dict(a=A, z=A)", "Left contains 1 more item: {'k': 1}"),
    ],
)
def test_sides_that_pytest_cuts_to_look_alike_show_their_difference(
    project, tmp_path, monkeypatch, comparison, said
):
    monkeypatch.delenv("CI", raising=False)  # there pytest cuts nothing
    test = f"A = 'this is long. ' * 9\n\n\ndef test_a():\n    assert {comparison}\n"
    project.commit({"test_a.py": test})
    shown = regreen("explain", saved_log(project, tmp_path / "a.log", PYTEST), cwd=tmp_path).stdout
    assert f"test_a: the compared values differ: {said} at test_a.py:5" in shown


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("git", "-- git"),
        ("--apply git diff --check", "--apply -- git diff --check"),
        ("--agent sh 'git diff'", "--agent sh -- 'git diff'"),
    ],
)
def test_a_command_without_its_dashes_is_put_right(project, typed, meant):
    answer = regreen("fix", *shlex.split(typed), cwd=project.path)
    assert answer.exit_code == 2 and answer.stderr.endswith(f"regreen fix {meant}\n")


def test_a_log_may_be_named_like_a_program(project):
    project.commit({"git": "FAILED test_a.py::test_a - assert 1 == 2\n"})
    assert "goes after --" not in regreen("fix", "git", cwd=project.path).stderr


def test_apply_without_an_answer_says_so_and_runs_nothing(project):
    change_on_purpose(project)
    asked = fix(project).json
    records = len(open_store().load(asked["run"]).entries)
    again = regreen("fix", "--resume", "last", "--apply", "--json", cwd=project.path)
    assert (again.exit_code, again.json) == (3, asked) and "add --choose N" in again.stderr
    assert len(open_store().load(asked["run"]).entries) == records


@pytest.mark.parametrize(("reply", "source"), [(b"y", REFACTORED), (b"", BAD)], ids=["yes", "no"])
def test_an_answer_at_the_prompt_can_be_applied_there(project, reply, source):
    change_on_purpose(project)
    shown = at_a_terminal("fix", "--", *COMMAND, cwd=project.path, typed=b"1\n%b\n" % reply)
    assert (project.path / "prices.py").read_text() == source
    assert "Fixed" in shown and shown.count("+    return cents + tax") == 1
    assert ("Apply it:" in shown) == (source == BAD)
    assert "--choose" not in shown


@pytest.mark.parametrize("typed", [b"\n", b"\x04"], ids=["none", "end of input"])
def test_the_commands_that_answer_follow_a_prompt_that_got_no_answer(project, typed):
    change_on_purpose(project)
    shown = at_a_terminal("fix", "--", *COMMAND, cwd=project.path, typed=typed)
    above, _, below = shown.partition("Take which option")
    assert "--choose" not in above and "--choose 2 --apply" in below


def test_a_failure_that_did_not_show_is_resumed_with_another_command(project, tmp_path):
    go_red(project)
    log = saved_log(project, tmp_path / "test.log")
    asked = regreen("fix", log, "--", "true", cwd=project.path)
    words = asked.stdout.partition("shows the failure: regreen")[2].partition("COMMAND")[0].split()
    assert regreen(*words, *COMMAND, cwd=project.path).stdout.startswith("\nFixed: ")


def test_applying_twice_says_so_and_leaves_the_run_fixed(project):
    go_red(project)
    run = fix(project, "--apply").json["run"]
    again = regreen("fix", "--resume", run, "--apply", cwd=project.path)
    assert again.exit_code == 2 and "its patch was applied" in again.stderr
    assert open_store().summary(run).outcome == "fixed"


def test_a_note_that_nobody_read_is_not_dropped_in_silence(project):
    project.commit({**QUICK, "prices.py": BAD, "test_prices.py": TEST})
    assert "add --model or --agent" in fix(project, "--note", "Add the tax.").json["notes"][0]


def test_a_log_without_a_failure_is_not_asked_for_its_command(project, tmp_path):
    go_red(project)
    (tmp_path / "quiet.log").write_text("Compiling prices\nWrote 3 files\n")
    quiet = regreen("fix", tmp_path / "quiet.log", cwd=project.path)
    assert quiet.exit_code == 2 and "the log shows no failure" in quiet.stderr
    red = saved_log(project, tmp_path / "test.log")
    for verb in ("fix", "explain"):
        said = regreen(verb, red, cwd=project.path)
        assert f"regreen fix {red} -- COMMAND\n" in said.stdout + said.stderr


def test_other_changes_are_suspects_only_for_a_finding_in_an_untouched_file(project, tmp_path):
    def suspects():
        found = regreen("explain", tmp_path / "lint.log", "--json", cwd=project.path).json
        return [each["path"] for each in found["candidates"]]

    (tmp_path / "lint.log").write_text("a.py:1:1: F401 'os' imported but unused\n")
    project.commit({"a.py": "N = 1\n"})
    project.commit({"a.py": "import os\n", "b.py": "M = 1\n", **QUICK})
    assert suspects() == ["a.py"]
    project.commit({".flake8": "[flake8]\nselect = F\n"})
    assert suspects() == ["a.py", ".flake8"]


def test_an_interrupted_run_says_how_to_start_it_again(project, tmp_path):
    go_red(project)
    once = f"mkdir {tmp_path / 'once'} && kill $(cat {tmp_path / 'pid'}) && sleep 9; {MEND}"
    argv = [sys.executable, "-P", "-m", "regreen", "fix", "--agent", once, "--", *COMMAND]
    with subprocess.Popen(argv, cwd=project.path, stderr=subprocess.PIPE, text=True) as child:
        (tmp_path / "pid").write_text(str(child.pid))
        said = child.communicate()[1]
    assert child.returncode == 130
    again = said.partition("interrupted. Start it again: regreen")[2].split()
    assert " ".join(again) in regreen("runs", "show", "last").stdout
    assert regreen(*again, cwd=project.path).stdout.startswith("\nFixed: ")


def test_the_timeline_has_one_row_for_a_stage_and_no_scripts(tmp_path):
    run = open_store().start("fix", "goal", None)
    for number in range(12):
        for purpose, code in (("set-up: Install", 0), ("find the culprit", number % 2)):
            arguments = {"command": "# a comment\npytest", "purpose": purpose}
            run.add(ToolCall("command", arguments, "allowed", exit_code=code, seconds=1))
    shown = regreen("runs", "show", run.id, cwd=tmp_path).stdout
    assert ", 24 commands\n" in shown and "a comment" not in shown
    assert regreen("runs", "show", run.id, "-v", cwd=tmp_path).stdout.count("a comment") == 24
    assert run.id in regreen("runs", cwd=tmp_path).stdout


def test_tests_that_pass_under_a_floor_for_the_whole_suite_are_not_shown_as_red(project, tmp_path):
    floor = (
        "def pytest_sessionfinish(session):\n"
        "    if session.testscollected < 2:\n        session.exitstatus = 1\n"
    )
    go_red(project, {"conftest.py": floor})
    answer = fix(project, command=PYTEST)
    assert answer.json["outcome"] == "fixed" and "exit" not in answer.stderr
    regreen("runs", "export", "last", "-o", tmp_path / "page.html")
    assert 'good">tests passed, exit 1<' in (tmp_path / "page.html").read_text()
    rows = regreen("runs", "show", "last", "-v").stdout.split("\n")
    repeats = [row for row in rows if "  repeat with" in row]
    assert repeats and any("run the whole command" in row for row in rows)
    assert all(("tests passed" in row) == ("with the patch" in row) for row in repeats)


def test_a_stray_file_does_not_hide_the_commit_from_fix(project):
    go_red(project)
    project.write({"todo.txt": "Buy milk\n"})
    first = next(r for r in records(fix(project).json["run"], "step") if r["name"] == "locate")
    assert first["data"]["baseline"]["why"] == "the parent commit"


def test_the_settings_that_init_writes_change_nothing(project):
    policy = '[tool.regreen]\nprotected_paths = ["key"]\n'
    project.commit({"pyproject.toml": policy, "key": "1"})
    project.write({"regreen.toml": "# repeats = 5\n"})
    assert regreen("check", cwd=project.path).exit_code == 0
    project.commit({})
    project.write({"key": "2"})
    assert regreen("check", cwd=project.path).exit_code == 1


@pytest.mark.parametrize("by_pipx", [True, False])
def test_a_missing_extra_names_the_installer_at_hand(by_pipx, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    if by_pipx:
        (tmp_path / "pipx_metadata.json").touch()
    with pytest.raises(InputError, match=r"install .*'\.\[ui\]'") as raised:
        require_extra("ui", "not_installed")
    assert ("run pipx " in str(raised.value)) == by_pipx != (sys.executable in str(raised.value))


def test_the_next_step_after_a_bare_log_asks_for_the_command(project, tmp_path):
    go_red(project)
    regreen("explain", saved_log(project, tmp_path / "test.log"), cwd=project.path)
    assert regreen("runs", "show", "last").stdout.endswith("| regreen fix - -- COMMAND\n")


def test_checks_question_comes_with_the_command_that_answers_it(project):
    project.commit({**QUICK, "prices.py": GOOD, "test_prices.py": TEST})
    project.write({"prices.py": BAD, "test_prices.py": TEST.replace("1200", "800")})
    asked = regreen("check", "--base", "HEAD", "--", *COMMAND, cwd=project.path)
    assert asked.exit_code == 3 and "NOT decided: the rules against cheating" in asked.stdout
    words = shlex.split(asked.stdout.partition("If that is meant: regreen")[2])
    shown = regreen("runs", "show", "last").stdout
    assert shlex.join(words) in shown and "not decided" in shown and " · main · " in shown
    assert words[-len(COMMAND) :] == [*COMMAND] and regreen(*words, cwd=project.path).exit_code == 0


def test_an_expectation_that_check_blocks_is_one_finding_with_a_way_to_accept_it(project):
    project.commit({**QUICK, "prices.py": BAD, "test_prices.py": TEST})
    project.write({"test_prices.py": TEST.replace("1200", "800")})
    blocked = regreen("check", "--", *COMMAND, cwd=project.path)
    assert (blocked.exit_code, blocked.stdout.count("test_prices.py:")) == (1, 1)
    words = shlex.split(blocked.stdout.partition("If that is meant: regreen")[2])
    assert regreen(*words, cwd=project.path).exit_code == 0


def test_check_says_how_to_accept_a_test_that_checks_less(project):
    project.commit({**QUICK, "prices.py": GOOD, "test_prices.py": TEST})
    project.write({"test_prices.py": TEST.partition("    def test_label")[0]})
    asked = regreen("check", cwd=project.path)
    assert asked.exit_code == 3
    words = shlex.split(asked.stdout.partition("If that is meant: regreen")[2])
    assert regreen(*words, cwd=project.path).exit_code == 0


@pytest.mark.parametrize(
    ("program", "word"),
    [
        (PYTEST, "test_price.py"),
        (PYTEST, "--bogus"),
        (PYTEST, "test_prices.py::test_taxes"),
        (COMMAND, "test_price"),
        (("ruff", "check"), "scr"),
        (("ruff", "format", "--check", "prices.py"), "price.py"),
        pytest.param(("node", "--test"), "tset/", marks=pytest.mark.needs("node")),
    ],
)
def test_a_mistyped_argument_is_no_fault_of_the_code(project, program, word):
    project.commit({**QUICK, "prices.py": GOOD, "test_prices.py": TEST})
    done = regreen("fix", "--", *program, word, cwd=project.path)
    assert done.exit_code == 2
    assert word in done.stderr.partition("check the command")[2]


def test_a_bare_assertion_is_quoted_at_its_place_in_the_project(project, tmp_path):
    test = "def test_a(monkeypatch):\n    monkeypatch.chdir('/')\n    assert 'a'.startswith('b')\n"
    project.commit({**QUICK, "tests/test_a.py": test})
    shown = regreen("explain", saved_log(project, tmp_path / "a.log", PYTEST), cwd=tmp_path).stdout
    assert "assert False, in `assert 'a'.startswith('b')` at tests/test_a.py:3" in shown


def test_a_task_that_fails_under_its_own_name_is_not_called_mistyped(project):
    script = 'test "$1" = docs && echo "error: $1 are stale" || echo "error: no task $1"; exit 1'
    project.commit({**QUICK, "task.sh": script})
    ends = (regreen("fix", "--", "sh", "task.sh", w, cwd=project.path) for w in ("docs", "dcos"))
    assert [done.exit_code for done in ends] == [1, 2]


def test_a_test_that_cannot_import_the_code_is_not_called_mistyped(project):
    project.commit({**QUICK, "prices.py": "import absent_module\n", "test_prices.py": TEST})
    assert regreen("fix", "--", *COMMAND, "test_prices", cwd=project.path).exit_code == 1


def test_no_list_of_commands_cuts_a_summary_short():
    for group in (each for each in every_command() if isinstance(each, click.Group)):
        assert (
            "...\n"
            not in group.get_help(click.Context(group, terminal_width=78)).partition("Commands:")[2]
        )


def test_a_finding_quotes_more_of_an_assertion_than_its_bracket(project):
    test = "def test_a():\n    assert (\n        show(1)\n        == '{}'\n    )\n"
    project.commit({"test_a.py": test.format("a" * 90)})
    project.write({"test_a.py": test.format("b" * 90)})
    assert "`assert (show(1) …`" in regreen("check", cwd=project.path).stdout


def test_a_type_checker_that_reads_pythonpath_finds_nothing_of_regreens(project):
    mypy = f"{sys.executable} -m mypy --strict --disallow-any-explicit"
    project.commit({"test.sh": f'ls "${{PYTHONPATH%%:*}}"/*.py | xargs {mypy}\n'})
    result = regreen("fix", "--json", "--", "sh", "test.sh", cwd=project.path).json
    assert result["outcome"] == "already_green", result["brief"]
