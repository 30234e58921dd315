import os
import subprocess
import sys

import pytest

from regreen import process
from regreen.errors import InputError


def test_run_feeds_input_and_returns_both_streams():
    done = process.run(["sh", "-c", "cat; echo err >&2; exit 3"], stdin=b"x" * 200_000)
    assert (done.exit_code, len(done.stdout), done.stderr) == (3, 200_000, b"err\n")


def test_a_time_limit_is_reported():
    assert process.run(["sleep", "600"], timeout=0.05).timed_out


def test_a_background_child_does_not_keep_run_waiting():
    done = process.run(["sh", "-c", "sleep 600 & echo done"], timeout=60)
    assert (done.stdout, done.timed_out) == (b"done\n", False)


def test_a_missing_program_is_an_input_error():
    with pytest.raises(InputError, match="cannot run no-such-tool"):
        process.run(["no-such-tool"])


def test_gits_location_is_not_inherited(monkeypatch):
    monkeypatch.setenv("GIT_DIR", "/elsewhere")
    assert b"GIT_DIR" not in process.run(["env"]).stdout


def test_children_die_when_regreen_is_killed():
    """The children hold a pipe open, so its end shows that they are gone."""
    heard, held = os.pipe()
    program = f"""
from regreen import process
with process.started(["sh", "-c", "sleep 600 & sleep 600"], pass_fds=[{held}]) as child:
    process.run(["true"])
    print(flush=True)
    child.wait()
"""
    argv = [sys.executable, "-c", program]
    with subprocess.Popen(argv, pass_fds=[held], stdout=subprocess.PIPE) as regreen:
        os.close(held)
        regreen.stdout.readline()
        regreen.kill()
    assert subprocess.run(["cat"], stdin=heard, timeout=60).returncode == 0
    os.close(heard)
