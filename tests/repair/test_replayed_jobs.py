"""`fix` on a job with set-up, from the command line."""

import json

import pytest

from tests.support import regreen

TEST = """import unittest
from built import PRICE

class T(unittest.TestCase):
    def test_price(self):
        self.assertEqual(PRICE, 5)
"""
CHECK = "python3 -m unittest"
LOG = f"""##[group]Run {CHECK}
\x1b[36;1m{CHECK}\x1b[0m
shell: /usr/bin/bash -e {{0}}
##[endgroup]
======================================================================
FAIL: test_price (test_it.T.test_price)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/home/runner/work/a/a/test_it.py", line 6, in test_price
    self.assertEqual(PRICE, 5)
AssertionError: 4 != 5

----------------------------------------------------------------------
Ran 1 test in 0.001s

FAILED (failures=1)
##[error]Process completed with exit code 1.
"""


@pytest.fixture
def fix(project, tmp_path, monkeypatch):
    monkeypatch.setenv("REGREEN_REPEATS", "1")
    (tmp_path / "job.log").write_text(LOG)

    def run(setup, source, *words):
        steps = [{"name": "Prepare", "run": setup}, {"run": CHECK}]
        workflow = {"on": "push", "jobs": {"it": {"runs-on": "ubuntu-latest", "steps": steps}}}
        files = {".github/workflows/ci.yml": json.dumps(workflow), "test_it.py": TEST}
        project.commit({**files, source: "PRICE = 2 + 2\n"})
        agent = f"sed -i s/2$/3/ {source}"
        target = words or [tmp_path / "job.log"]
        return regreen("fix", *target, "--agent", agent, "--json", cwd=project.path).json

    return run


@pytest.mark.slow
def test_a_patch_is_proved_on_what_set_up_makes_of_it(fix):
    result = fix("cp prices.py built.py", "prices.py")
    assert result["outcome"] == "fixed"
    assert "built.py" not in result["patch"]
    assert "Commands ran after the set-up steps of the job it." in result["notes"]


@pytest.mark.slow
def test_where_set_up_fails_the_users_environment_may_still_show_the_failure(fix):
    result = fix("echo E401 login needed; exit 1", "built.py")
    assert result["outcome"] == "fixed"
    assert any("Your environment did" in note for note in result["notes"])


@pytest.mark.parametrize("words", [(), ("--job", "it")])
def test_a_failed_set_up_never_reads_as_a_failure_of_the_code(fix, words):
    result = fix("echo E401 login needed; exit 1", "prices.py", *words)
    assert (result["outcome"], result["reason"]) == ("needs_person", "not_reproduced")
    assert all(part in result["message"] for part in ("`Prepare`", "E401", "private registry"))


@pytest.mark.slow
def test_the_cause_names_files_from_the_root(fix, project):
    brief = fix("cp prices.py built.py", "prices.py", "--job", "it")["brief"]
    assert "test_it.py" in brief and str(project.path) not in brief


def test_a_set_up_step_whose_words_suggest_a_check_is_still_no_failure_of_the_code(project):
    steps = [{"name": "Install the tools", "run": "sh pick.sh spec"}, {"run": CHECK}]
    workflow = json.dumps({"on": "push", "jobs": {"it": {"steps": steps}}})
    project.commit({".github/workflows/ci.yml": workflow, "pick.sh": "echo None fits; exit 1"})
    result = regreen("fix", "--job", "it", "--json", cwd=project.path).json
    assert (result["outcome"], result["reason"]) == ("needs_person", "not_reproduced")
    assert all(part in result["message"] for part in ("set-up", "Install the tools", "None fits"))
