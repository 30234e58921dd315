"""`fix` on a job with set-up, from the command line."""

import json
import shlex

import pytest

from tests.support import regreen
from tests.workspace.registries import add_wheel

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
    assert "Environment: built from the set-up steps of CI's job it." in result["notes"]


@pytest.mark.slow
def test_where_set_up_fails_the_users_environment_may_still_show_the_failure(fix):
    result = fix("echo E401 login needed; exit 1", "built.py")
    assert result["outcome"] == "fixed"
    assert any("Your environment did" in note for note in result["notes"])


def test_a_row_whose_set_up_fails_names_another_that_works(project):
    steps = [{"name": "Prepare", "run": "test ${{ matrix.age }} = new"}, {"run": CHECK}]
    matrix = {"age": ["old", "new"]}
    job = {"runs-on": "ubuntu-latest", "strategy": {"matrix": matrix}, "steps": steps}
    workflow = json.dumps({"on": "push", "jobs": {"it": job}})
    project.commit(
        {".github/workflows/ci.yml": workflow, "test_it.py": TEST, "built.py": "PRICE = 5\n"}
    )
    shown = regreen("fix", "--job", "it", cwd=project.path).stdout
    words = shlex.split(
        shown.partition("Or try another row of its matrix: regreen")[2].split("\n")[0]
    )
    assert "Already green: The job it (new)" in regreen(*words, cwd=project.path).stdout


def test_no_other_row_is_suggested_for_a_network_that_is_down(project):
    offline = "echo 'curl: (6) Could not resolve host: example.invalid'; exit 6"
    steps = [{"name": "Prepare", "run": offline}, {"run": CHECK}]
    job = {"runs-on": "ubuntu-latest", "strategy": {"matrix": {"n": [1, 2]}}, "steps": steps}
    workflow = json.dumps({"on": "push", "jobs": {"it": job}})
    project.commit({".github/workflows/ci.yml": workflow, "test_it.py": TEST})
    shown = regreen("fix", "--job", "it", cwd=project.path).stdout
    assert "Check the network" in shown and "another row" not in shown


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


@pytest.fixture
def dated(project, tmp_path, monkeypatch):
    """Runs a job on a commit of `day`. Each package's second release is of June 2021."""
    for name in ("rates", "taxes", "pip", "setuptools"):
        (folder := tmp_path / "simple" / name).mkdir(parents=True)
        links = []
        for n, released in ((1, "2020-06-01"), (2, "2021-06-01")):
            add_wheel(folder, name, f"{n}.0", f"RATE = {n}")
            wheel = f"{name}-{n}.0-py3-none-any.whl"
            links.append(f'<a href="{wheel}" data-upload-time="{released}T00:00:00Z">{wheel}</a>')
        (folder / "index.html").write_text("\n".join(links))
    monkeypatch.setenv("UV_DEFAULT_INDEX", (tmp_path / "simple").as_uri())
    monkeypatch.setenv("REGREEN_REPEATS", "1")

    def run(
        day, *, expected=1, install="-r requirements.txt", installer="uv pip", uncommitted=None
    ):
        steps = [{"run": f"{installer} install --system {install}"}, {"run": "python -m unittest"}]
        workflow = json.dumps({"on": "push", "jobs": {"it": {"steps": steps}}})
        test = TEST.replace("built import PRICE", "taxes import RATE as PRICE")
        files = {
            ".github/workflows/ci.yml": workflow,
            "test_it.py": test.replace("5", str(expected)),
        }
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{day}T12:00:00Z")
        project.commit(files | {"requirements.txt": "rates\ntaxes\n" * ("-r" in install)})
        project.write(uncommitted or {})
        return regreen("fix", "--job", "it", "--json", cwd=project.path).json

    return run


GREEN_THEN = (
    "is green with the packages of 2021-01-01, the date of its commit, and red with today's"
)


@pytest.mark.slow
def test_a_job_that_only_new_releases_made_red_says_so_and_offers_a_cap(dated, project):
    result = dated("2021-01-01")
    assert (result["outcome"], result["reason"]) == ("needs_person", "dependency_drift")
    assert GREEN_THEN in result["message"] and "taxes 1.0 -> 2.0" in result["message"]
    assert result["culprit"] is None
    words = ("--resume", result["run"], "--choose", "1", "--apply", "--json")
    chosen = regreen("fix", *words, cwd=project.path).json
    assert chosen["outcome"] == "fixed", chosen["message"]
    assert (project.path / "requirements.txt").read_text() == "rates\ntaxes<=1.0\n"


@pytest.mark.slow
@pytest.mark.parametrize(("day", "was_green"), [("2021-01-01", True), ("2022-01-01", False)])
def test_a_set_up_that_only_new_releases_broke_says_so(dated, day, was_green):
    result = dated(day, install="taxes && python -c 'import taxes; assert taxes.RATE == 1'")
    assert (result["outcome"], result["reason"]) == ("needs_person", "not_reproduced")
    assert ("but its set-up fails with today's" in result["message"]) == was_green
    assert "AssertionError" in result["message"]


@pytest.mark.slow
def test_a_release_that_no_manifest_names_is_told_and_not_capped(dated):
    result = dated("2021-01-01", install="taxes")
    assert (result["outcome"], result["options"]) == ("not_fixed", [])
    assert GREEN_THEN in result["message"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("day", "more"),
    [
        ("2021-01-01", {"expected": 7}),
        ("2022-01-01", {}),
        ("2021-01-01", {"uncommitted": {"notes.txt": "new"}}),
    ],
    ids=["red then too", "the same packages", "uncommitted work"],
)
def test_no_release_is_blamed_unless_the_commit_was_green_without_it(dated, day, more):
    result = dated(day, **more)
    assert result["outcome"] != "already_green" and "is green with" not in result["message"]


@pytest.mark.slow
def test_a_pip_that_knows_no_dates_still_ends_with_the_releases_of_the_day(dated):
    undated = "env -u UV_EXCLUDE_NEWER uv pip"
    assert GREEN_THEN in dated("2021-01-01", installer=undated, install="taxes pip==1.0")["message"]
