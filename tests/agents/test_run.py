import sys

import pytest

from regreen.context import count_tokens
from tests.support import PYTEST, regreen

NOISY = """\
def test_noise():
    for n in range(3000):
        print("line", n)
    assert 1 + 1 == 3
"""


def test_a_failure_is_put_in_short_and_all_of_the_output_is_stored(shop):
    shop.write({"test_noise.py": NOISY})
    answer = regreen("run", "--budget", 400, "--", *PYTEST, cwd=shop.path)
    observation, _, pointer = answer.stdout.rstrip().rpartition("\n")
    assert answer.exit_code == 1
    assert "test_noise" in observation and count_tokens(observation) <= 400
    stored = regreen(*pointer.partition("regreen ")[2].split()[:3]).stdout
    assert all(f"line {n}\n" in stored for n in (0, 1500, 2999))


def test_a_pass_is_one_line_outside_any_repository(tmp_path):
    script = "print('building\\n' * 500); print('12 passed in 0.10s')"
    seen = regreen("run", "--json", "--", sys.executable, "-c", script, cwd=tmp_path).json
    assert (seen["exit_code"], seen["whole"]) == (0, False)
    assert "12 passed" in seen["observation"] and "\n" not in seen["observation"]


def test_a_short_output_is_shown_whole_but_for_secrets_and_input_is_passed_on(tmp_path):
    secret = "ghp_" + "a1B2" * 9
    answer = regreen("run", "cat; exit 7", stdin=f"token {secret}\n".encode(), cwd=tmp_path)
    assert answer.exit_code == 7
    assert answer.stdout.startswith("token [REDACTED") and answer.stdout.count("\n") == 1


@pytest.mark.parametrize(
    ("words", "exit_code", "said"),
    [
        (["--", "sh", "-c", "kill -TERM $$"], 143, ""),
        (["--timeout", "0.1", "--", "sleep", "600"], 124, "ended after 0.1 s"),
        (["--", "no-such-program"], 2, "cannot run no-such-program"),
    ],
)
def test_other_endings(tmp_path, words, exit_code, said):
    answer = regreen("run", *words, cwd=tmp_path)
    assert answer.exit_code == exit_code and said in answer.stdout + answer.stderr


def test_a_failure_behind_a_pipe_is_reported(tmp_path):
    script = "seq 300; echo 'FAILED t.py::test_a - assert 0'; echo '1 failed, 2 passed in 0.1s'"
    seen = regreen("run", "--json", f"({script}; exit 1) | tail -200", cwd=tmp_path).json
    assert (seen["exit_code"], seen["outcome"]) == (0, "failed")
    assert "test_a" in seen["observation"]


def test_the_output_so_far_survives_an_interruption(tmp_path):
    answer = regreen("run", "--", "sh", "-c", "echo stuck; kill $PPID; sleep 600", cwd=tmp_path)
    assert answer.exit_code == 130 and answer.stdout.startswith("stuck\n")
    assert "stuck" in regreen("runs", "log", "last").stdout


def test_a_broken_store_stops_neither_run_nor_explain(tmp_path, monkeypatch):
    (tmp_path / "runs.db").write_text("not a database\n" * 500)
    (tmp_path / "job.log").write_text("a.c:1:1: error: expected a semicolon\n")
    monkeypatch.setenv("REGREEN_HOME", str(tmp_path))
    answer = regreen("run", "echo ran; exit 7", cwd=tmp_path)
    assert answer.exit_code == 7 and answer.stdout.startswith("ran\nthis run is not stored")
    assert "semicolon" in regreen("explain", "job.log", cwd=tmp_path).stdout


def test_explain_takes_neither_its_log_nor_a_huge_new_file_for_source(shop):
    shop.write({"job.log": "FAILED test_shop.py::test_a - assert 0\n", "dump.sql": "x" * 3_000_000})
    assert (
        "uncommitted" not in regreen("explain", "job.log", "--json", cwd=shop.path).json["source"]
    )
