"""Each thing that can go wrong gets one line and its exit code, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
import time
import uuid

import psutil
import pytest

from regreen.cli import main
from regreen.cli.output import plain
from tests.repair.shop import COMMAND, go_red
from tests.support import regreen


def one_line(answer, exit_code):
    assert answer.exit_code == exit_code
    lines = [line for line in answer.stderr.splitlines() if not line.startswith("·")]
    assert len(lines) == 1 and not answer.stdout
    return lines[0]


def running(mark):
    return [p for p in psutil.process_iter(["cmdline"]) if mark in (p.info["cmdline"] or ())]


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return tmp_path / "tmp"


@pytest.fixture
def hanging():
    """A command whose child outlives it unless the whole group is ended, and that child's mark."""
    mark = uuid.uuid4().hex
    return ("sh", "-c", f"{sys.executable} -c 'import time; time.sleep(600)' {mark} & wait"), mark


def test_not_a_repository(tmp_path):
    assert "not in a git repository" in one_line(regreen("fix", "--", "true", cwd=tmp_path), 2)


def test_a_missing_program(project):
    go_red(project)
    assert "no-such-tool" in one_line(regreen("fix", "--", "no-such-tool", cwd=project.path), 2)
    assert "No command follows" in one_line(regreen("fix", "--", cwd=project.path), 2)


def test_an_unreadable_log(tmp_path):
    assert "gone.log" in one_line(regreen("explain", "gone.log", cwd=tmp_path), 2)
    assert "gone.log" in regreen("explain", "gone.log", "--json", cwd=tmp_path).json["error"]


def test_a_missing_key(project):
    go_red(project)
    answer = regreen("fix", "--model", "anthropic:any", "--", *COMMAND, cwd=project.path)
    assert "ANTHROPIC_API_KEY" in one_line(answer, 2)


def test_a_misspelt_setting(project):
    project.commit({"regreen.toml": "\ufefftimeuot = 5\r\n"})
    assert "did you mean 'timeout'" in one_line(regreen("fix", "--", "true", cwd=project.path), 2)


def test_a_hanging_command(project, temporary, hanging):
    go_red(project)
    answer = regreen("fix", "--timeout", "1", "--", *hanging[0], cwd=project.path)
    assert "--timeout" in one_line(answer, 2)
    eventually(lambda: not running(hanging[1]))
    assert not list(temporary.iterdir())


@pytest.mark.parametrize(
    ("sent", "exit_code"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)]
)
def test_a_signal_leaves_nothing_past_the_next_run(project, temporary, hanging, sent, exit_code):
    go_red(project)
    argv = [sys.executable, "-m", "regreen", "fix", "--", *hanging[0]]

    def as_in_a_terminal():  # a background job inherits an ignored SIGINT
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(argv, cwd=project.path, preexec_fn=as_in_a_terminal) as child:
        eventually(lambda: running(hanging[1]))
        os.kill(child.pid, sent)
    assert child.returncode == exit_code
    eventually(lambda: not running(hanging[1]))
    assert regreen("fix", "--", "true", cwd=project.path).exit_code == 0
    assert not list(temporary.iterdir())
    assert project.git("status", "--porcelain", "--ignored") == ""


def test_a_bug_is_exit_70_with_its_traceback_saved(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(main.cli, "main", lambda *_, **__: 1 / 0)
    assert main.main([]) == 70
    (saved,) = tmp_path.iterdir()
    assert str(saved) in capsys.readouterr().err and "ZeroDivisionError" in saved.read_text()


def test_foreign_text_steers_neither_a_terminal_nor_a_runner(monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    shown = plain("\x1b]0;title\x07 a ##[add-mask]b\n  ::set-output name=x::y\rz")
    assert not any(each in shown for each in ("\x1b", "\x07", "\r", "##[", "::set-output"))


def test_a_project_on_pythonpath_is_not_imported_in_place_of_a_library(project, monkeypatch):
    project.commit({"src/click.py": "raise SystemExit('the project ran')\n", "docs/a.md": ""})
    monkeypatch.setenv("PYTHONPATH", "../src")
    answer = regreen("--version", cwd=project.path / "docs")
    assert (answer.exit_code, answer.stderr) == (0, "")
