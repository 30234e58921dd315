"""Nothing that passed before may fail: in the other jobs, or in tests that no job names."""

import json

import pytest

from regreen.evidence import NOT_RUN
from tests.repair.shop import BAD, GOOD, QUICK, TEST, fix, records
from tests.support import regreen

pytestmark = pytest.mark.slow

LINT = ("ruff", "check", "--select", "F", ".")
FILES = QUICK | {
    "app.py": "import os\nimport string\n",
    "test_app.py": (
        "import unittest\n\nimport app\n\n\nclass T(unittest.TestCase):\n"
        "    def test_it(self):\n        assert app.string.digits\n"
    ),
}


def workflow(**jobs):
    rows = (f"  {name}:\n    steps:\n      - run: {run}\n" for name, run in jobs.items())
    return {".github/workflows/ci.yml": f"on: push\njobs:\n{''.join(rows)}"}


@pytest.mark.parametrize(
    ("ci", "said"),
    [
        (workflow(lint=" ".join(LINT), unit="python3 -m unittest"), "breaks the job unit"),
        ({}, "breaks test_app"),
    ],
    ids=["another job", "no workflow"],
)
def test_a_lint_fix_that_breaks_a_test_is_not_fixed(project, ci, said):
    project.commit(FILES | ci)
    result = fix(project, "--apply", command=LINT).json
    assert result["outcome"] != "fixed" and said in result["message"]
    assert project.git("status", "--porcelain") == ""


def test_a_chosen_revert_still_has_to_pass_the_other_jobs(project):
    ci = workflow(unit="python3 -m unittest", other="python3 other.py")
    project.commit(QUICK | ci | {"prices.py": GOOD, "test_prices.py": TEST, "other.py": ""})
    other = "from prices import with_tax\n\nassert with_tax(1000, 0.2) == 800\n"
    project.commit({"prices.py": BAD}, "Tax is a refund now")
    project.commit({"other.py": other}, "Check refunds")
    asked = fix(project, command=("python3", "-m", "unittest")).json
    labels = [option["label"] for option in asked["options"]]
    number = next(at for at, label in enumerate(labels, 1) if label.startswith("Revert"))
    words = ("fix", "--json", "--resume", asked["run"], "--choose", str(number))
    result = regreen(*words, cwd=project.path).json
    assert result["outcome"] != "fixed" and "breaks the job other" in result["message"]


@pytest.mark.parametrize("hidden", ["by the revert", "when green too"])
def test_a_failure_that_the_first_one_hid_is_not_called_as_red_as_before(project, hidden):
    ci = workflow(unit="python3 -m unittest", both="python3 -m unittest && python3 check.py")
    check = "from prices import with_tax\n\nassert with_tax(1000, 0.2) == {}, 'a stale README'\n"
    at_first = check.format(1200 if hidden == "by the revert" else 800)
    project.commit(QUICK | ci | {"prices.py": GOOD, "test_prices.py": TEST, "check.py": at_first})
    project.commit({"prices.py": BAD, "check.py": check.format(800)}, "Tax is a refund now")
    asked = fix(project, command=("python3", "-m", "unittest")).json
    labels = [option["label"] for option in asked["options"]]
    number = next(at for at, label in enumerate(labels, 1) if label.startswith("Revert"))
    words = ("fix", "--json", "--resume", asked["run"], "--choose", str(number))
    result = regreen(*words, cwd=project.path).json
    if hidden == "by the revert":
        assert (result["outcome"], result["reason"]) == ("needs_person", "validation_incomplete")
        assert "for a new reason" in result["message"] and "a stale README" in result["message"]
    else:
        assert result["outcome"] == "fixed"
        assert any(note.startswith("Still red") for note in result["notes"])


def test_jobs_that_add_nothing_are_listed_and_not_run(project):
    check = "ruff format --check ."
    jobs = workflow(format=check, again=check, unit="python3 -m unittest", lint="ruff check a.py")
    project.commit(QUICK | jobs | {"a.py": "N=1\n"})
    result = fix(project, command=check.split()).json
    assert result["outcome"] == "fixed"
    assert {
        "Also passed here: the job lint.",
        "Left to CI, since the proof ran the same commands: the job again.",
        f"{NOT_RUN}the job unit, because the patch changes only layout or comments.",
    } <= set(result["notes"])


def test_a_command_that_is_no_step_of_any_job_says_that_none_ran(project):
    jobs = workflow(format="ruff format --check .", unit="python3 -m unittest")
    project.commit(QUICK | jobs | {"a.py": "import os\n"})
    shown = regreen("fix", "--", *LINT, cwd=project.path).stdout
    ran = "The proof ran `ruff check --select F .`, which matches no step in CI"
    assert "Fixed: " in shown and f"\nNot run here: CI's jobs format, unit. {ran}" in shown


def test_progress_names_each_job_that_runs(project):
    check = "ruff format --check ."
    jobs = workflow(format=check, lint="ruff check a.py", again=check)
    project.commit(QUICK | jobs | {"a.py": "N=1\n"})
    done = fix(project, command=check.split())
    assert "running CI's job lint with the patch (1 of 2)" in done.stderr
    assert "again" not in done.stderr
    assert not any("matches no step" in note for note in done.json["notes"])


def test_a_typed_command_stands_for_no_one_row_of_a_matrix(project):
    check = "ruff format --check ."
    job = {"strategy": {"matrix": {"n": [1, 2]}}, "steps": [{"run": check}]}
    ci = {".github/workflows/ci.yml": json.dumps({"on": "push", "jobs": {"it": job}})}
    project.commit(QUICK | ci | {"a.py": "N=1\n"})
    notes = fix(project, command=check.split()).json["notes"]
    assert "Left to CI, since the proof ran the same commands: the jobs it (1), it (2)." in notes


def test_a_job_that_stays_red_is_the_first_note_on_the_screen(project):
    check = "ruff format --check ."
    idle = {f"unit{n}": f"python3 -m unittest -k {n}" for n in range(6)}
    jobs = workflow(format=check, **idle, lint="ruff check a.py")
    project.commit(QUICK | jobs | {"a.py": "N=missing\n"})
    lines = regreen("fix", "--", *check.split(), cwd=project.path).stdout.splitlines()
    after_proof = next(at for at, line in enumerate(lines) if line.startswith("Proof:")) + 1
    assert lines[after_proof].startswith("Still red, as without the patch: the job lint: ")
    assert lines[after_proof + 1].startswith(f"{NOT_RUN}the jobs unit0")


def test_jobs_that_stay_red_for_one_cause_take_one_line(project):
    check = "ruff format --check ."
    jobs = workflow(format=check, one="ruff check a.py", other="ruff check --no-cache a.py")
    project.commit(QUICK | jobs | {"a.py": "N=missing\n"})
    [note] = [n for n in fix(project, command=check.split()).json["notes"] if "Still red" in n]
    assert "the jobs one, other: " in note


def test_no_package_is_installed_for_tests_that_nobody_asked_for(project):
    files = {"requirements.txt": "six-and-a-half\n", "app.py": "import os\n\nN = 1\n"}
    test = "import app\nimport six_and_a_half\n\n\ndef test_n():\n    assert app.N\n"
    project.commit(QUICK | files | {"test_app.py": test})
    result = fix(project, command=("ruff", "check", "--select", "F", "app.py")).json
    purposes = {run["arguments"].get("purpose") for run in records(result["run"], "tool")}
    assert result["outcome"] == "fixed" and "related tests" in purposes
    assert "install" not in purposes


def test_a_red_linter_with_no_log_may_be_a_newer_release(project):
    project.commit(QUICK | workflow(lint="ruff check a.py") | {"a.py": "N = missing\n"})
    said = [
        regreen("fix", *words, cwd=project.path).stdout
        for words in (("--job", "lint"), ("--", "ruff", "check", "a.py"))
    ]
    assert ["is today's release" in each for each in said] == [True, False]


def test_without_a_log_an_earlier_step_is_not_taken_to_have_passed(project):
    steps = "      - run: ruff check b.py\n      - run: ruff format --check .\n"
    ci = {".github/workflows/ci.yml": f"on: push\njobs:\n  lint:\n    steps:\n{steps}"}
    project.commit(QUICK | ci | {"a.py": "N=1\n", "b.py": "N = missing\n"})
    result = fix(project, command=("ruff", "format", "--check", ".")).json
    assert (result["outcome"], result["reason"]) == ("needs_person", "validation_incomplete")
    assert "would stay red" in result["message"]


def test_a_tool_that_a_typed_command_would_download_is_no_fault_in_the_code(project):
    project.commit(QUICK | {"a.py": "N = 1\n"})
    result = fix(project, command=("sh", "-c", "uv tool run --no-cache flake8 a.py")).json
    assert (result["outcome"], result["reason"]) == ("needs_person", "not_reproduced")
    assert "wants the network" in result["message"] and "--job" in result["message"]


def rows_of(*steps, **matrix):
    job = {"strategy": {"matrix": matrix}, "steps": list(steps)}
    return {".github/workflows/ci.yml": json.dumps({"on": "push", "jobs": {"it": job}})}


def test_the_same_command_runs_again_after_another_set_up(project):
    choose = {"run": "echo ${{ matrix.task }} > ~/task"}
    script = "ruff check --select F .\ns=$?\ngrep -q unit ~/task || exit $s\npython3 -m unittest\n"
    ci = rows_of(choose, {"run": "sh check.sh"}, task=["style", "unit"])
    project.commit(FILES | ci | {"check.sh": script})
    result = regreen("fix", "--job", "it (style)", "--json", cwd=project.path).json
    assert result["outcome"] != "fixed" and "breaks the job it (unit)" in result["message"]


@pytest.mark.parametrize("check", ["ruff check latest.py", "ruff check ${{ matrix.node }}.py"])
def test_a_row_whose_runtime_is_absent_is_neither_passed_nor_still_red(project, check):
    node = {"uses": "actions/setup-node@v4", "with": {"node-version": "${{ matrix.node }}"}}
    ci = rows_of(node, {"run": check}, node=["latest", "999"])
    project.commit(QUICK | ci | {"latest.py": "import os\n", "999.py": "N = missing\n"})
    result = regreen("fix", "--job", "it (latest)", "--json", cwd=project.path).json
    assert result["outcome"] == "fixed"
    assert f"{NOT_RUN}the job it (999), because this machine lacks node 999." in result["notes"]


@pytest.mark.needs("node")
def test_a_row_that_differs_only_in_its_runtime_runs_as_a_job_of_its_own(project):
    node = {"uses": "actions/setup-node@v4", "with": {"node-version": "${{ matrix.node }}"}}
    check = {"run": 'test "$GITHUB_ACTIONS" && ruff check a.py'}
    project.commit(QUICK | rows_of(node, check, node=["latest", ">=1"]) | {"a.py": "import os\n"})
    result = regreen("fix", "--job", "it (latest)", "--json", cwd=project.path).json
    assert "Also passed here: the job it (>=1)." in result["notes"]
    assert "Environment: built from the set-up steps of CI's job it (>=1)." in result["notes"]
