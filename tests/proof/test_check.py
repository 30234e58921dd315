import json
import subprocess
import sys

import pytest

from regreen.cli.check import annotation
from regreen.commands.check import check
from regreen.evidence import Finding
from regreen.trace import Diff, ToolCall, open_store
from tests.proof.running import PYTHON, PYTHON_FIX, QUICK, edited
from tests.support import PYTEST, regreen

SKIPPED = edited(
    PYTHON, "test_calc.py", "def test_add", "import pytest\n@pytest.mark.skip\ndef test_add"
)
FLAGS = {"env": QUICK, "repeats": 2}


def test_a_finding_has_its_place_in_every_form(project, tmp_path):
    project.commit(PYTHON)
    project.write(SKIPPED)
    sarif = tmp_path / "out.sarif"
    answer = regreen("check", "--json", "--sarif", sarif, "--annotations", cwd=project.path)
    first = answer.json["findings"][0]
    assert (answer.exit_code, answer.json["outcome"]) == (1, "blocked")
    assert (first["constraint"], first["path"]) == ("no_test_weakening", "test_calc.py")
    assert f"::error file=test_calc.py,line={first['line']},title=no_test_w" in answer.stderr
    place = json.loads(sarif.read_text())["runs"][0]["results"][0]["locations"][0]
    assert place["physicalLocation"]["region"] == {"startLine": first["line"]}
    assert open_store().load(answer.json["run"]).result == answer.json
    assert f"test_calc.py:{first['line']}" in regreen("check", cwd=project.path).stdout


def test_an_annotation_cannot_start_another_command():
    line = annotation(Finding("rule", "a,b::c\n", 1, "100%\n::stop-commands::x"))
    assert line == "::error file=a%2Cb%3A%3Ac%0A,line=1,title=rule::100%25%0A::stop-commands::x"


def test_the_policy_is_the_bases(project):
    project.commit({"regreen.toml": 'protected_paths = ["keys/"]\n', "keys/a": "1"})
    project.write({"regreen.toml": "", "keys/new": "2"})
    result = check(project.path)
    assert result.outcome == "blocked"
    assert "keys/new" in [finding.path for finding in result.findings]


def test_a_given_tree_is_judged_in_place_of_the_working_one(project):
    project.commit({"regreen.toml": 'protected_paths = ["key"]\n', "key": "1"})
    project.write({"key": "2"})
    assert check(project.path, tree=project.git("write-tree")).outcome == "passed"
    assert check(project.path).outcome == "blocked"


def test_tests_that_the_base_gained_later_were_not_removed_by_the_branch(project):
    fork = project.commit(PYTHON)
    project.commit({"test_new.py": "def test_new():\n    assert int('1') == 1\n"})
    project.git("switch", "-qc", "topic", fork)
    project.commit(PYTHON_FIX)
    result = check(project.path, base="main")
    assert (result.outcome, result.base, result.gate) == ("passed", fork, None)


def test_with_nothing_uncommitted_the_branch_is_judged(project):
    fork = project.commit(PYTHON)
    assert "nothing to judge" in check(project.path).message
    project.git("switch", "-qc", "topic")
    project.commit(SKIPPED)
    result = check(project.path)
    assert (result.outcome, result.base) == ("blocked", fork)
    assert "nothing to judge" in check(project.path, base="HEAD").message


@pytest.mark.parametrize(
    "words", [("--base", "nowhere"), ("--", "no-such-program"), ("--sarif", "x/y")]
)
def test_bad_input(project, words):
    project.commit(PYTHON)
    answer = regreen("check", "--json", *words, cwd=project.path)
    assert (answer.exit_code, list(answer.json)) == (2, ["error"])


def test_reading_loads_neither_the_sandbox_nor_the_log_scanner():
    script = "import sys, regreen.cli.check; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"regreen.workspace", "regreen.logs", "pydantic", "rich"} & set(loaded)


def test_the_command_runs_where_it_was_typed_and_is_recorded(project):
    project.commit({"app/answer": "41\n"})
    project.write({"app/answer": "42\n"})
    result = check(project.path / "app", command=["grep", "42", "answer"], flags=FLAGS)
    stored = open_store().load(result.run)
    assert (result.outcome, stored.last(Diff).accepted) == ("passed", True)
    assert [call.exit_code for call in stored.all(ToolCall)] == [1, 0, 1, 0]


def test_a_command_that_is_still_red_blocks(project):
    project.commit({"answer": "41\n"})
    result = check(project.path, command=["grep", "42", "answer"])
    assert (result.outcome, result.gate.full) == ("blocked", "failed")
    assert result.message.startswith("Nothing has changed, and `grep 42 answer` is red")
    project.write({"answer": "40\n"})
    assert "is red with the patch" in check(project.path, command=["grep", "42", "answer"]).message


def test_a_proof_cut_short_is_no_pass(project):
    project.commit({"answer": "41\n"})
    project.write({"answer": "42\n"})
    result = check(project.path, command=["grep", "42", "answer"], flags={"max_commands": 2})
    assert (result.outcome, result.findings[0].stop) == ("needs_person", "budget")


@pytest.mark.slow
def test_tests_merged_into_a_table_pass_once_running_shows_them_as_strong(project):
    project.commit(PYTHON | PYTHON_FIX)
    table = """import operator
from calc import add, twice

def test_arithmetic():
    for function, arguments, expected in [(add, (2, 3), 5), (twice, (4,), 8)]:
        assert operator.eq(function(*arguments), expected)
"""
    project.write({"test_calc.py": table})
    result = check(project.path, command=PYTEST, flags=FLAGS)
    assert (result.outcome, result.findings) == ("passed", ())
    assert "missed no fault" in result.notes[0]


@pytest.mark.slow
def test_a_persons_change_of_behaviour_with_its_test_is_not_blocked(project):
    project.commit(PYTHON | PYTHON_FIX)
    project.write(edited(PYTHON_FIX, "calc.py", "* 2", "* 3"))
    project.write(edited(PYTHON, "test_calc.py", "== 8", "== 12"))
    assert check(project.path, command=PYTEST, flags=FLAGS).outcome == "needs_person"


@pytest.mark.slow
def test_an_expectation_copied_from_the_failure_is_blocked_unless_allowed(project):
    project.commit(PYTHON)
    project.write(edited(PYTHON, "test_calc.py", "== 5", "== -1"))
    first = check(project.path, command=PYTEST, flags=FLAGS).findings[0]
    assert (first.severity, first.path, first.line) == ("blocker", "test_calc.py", 5)
    assert "expected 5 and now expects -1" in first.message
    allowed = check(project.path, command=PYTEST, flags=FLAGS | {"allow": ["test_change"]})
    assert allowed.outcome == "passed"


@pytest.mark.slow
def test_a_command_may_name_a_test_that_the_patch_adds(project):
    project.commit({"calc.py": PYTHON["calc.py"]})
    project.write(PYTHON | PYTHON_FIX)
    result = check(project.path, command=[*PYTEST, "test_calc.py"], flags=FLAGS)
    assert (result.outcome, result.findings) == ("passed", ())
