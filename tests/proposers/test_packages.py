"""Undeclared packages, and releases that break unchanged code. The registry is a folder."""

import json

import pytest

from regreen.ecosystems.packages import packages
from regreen.repo.repository import open_repository
from tests.logs.support import github, run_step
from tests.repair.shop import QUICK
from tests.support import regreen
from tests.workspace.registries import add_wheel

RELEASES = ("1.0", "1.9", "2.0", "2.1", "2.1.1", "2.2", "3.0")
TEST = {
    "test_a.py": "import unittest\nimport rates\n\n\nclass T(unittest.TestCase):\n"
    "    def test(self):\n        self.assertEqual(rates.today(), 1)\n",
    **QUICK,
}
FAILED = """ERROR: test (test_a.T.test)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/work/test_a.py", line 7, in test
    self.assertEqual(rates.today(), 1)
AttributeError: module 'rates' has no attribute 'today'

Ran 1 test in 0.001s

FAILED (errors=1)"""
COMMAND = ("--", "python3", "-m", "unittest")


@pytest.fixture
def registry(tmp_path, monkeypatch):
    folder = tmp_path / "wheels"
    for version in RELEASES:
        add_wheel(folder, "rates", version, "def today(): return 1" if version < "2.1.1" else "")
    (folder / "index").mkdir()
    for name in ("UV_FIND_LINKS", "PIP_FIND_LINKS"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("UV_DEFAULT_INDEX", (folder / "index").as_uri())
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("REGREEN_READABLE", json.dumps([str(folder)]))


@pytest.mark.slow
def test_the_release_that_broke_unchanged_code_is_named_and_a_cap_offered(project, registry):
    project.commit(TEST | {"requirements.txt": "rates>=1  # prices\n"})
    project.commit({"README.md": "Shop\n"})
    asked = regreen("fix", "--json", *COMMAND, cwd=project.path).json
    assert asked["reason"] == "dependency_drift", asked
    [option] = asked["options"]
    assert option["label"].startswith("rates 2.1.1 broke")
    assert "+rates>=1,<2.1.1  # prices" in option["patch"]
    words = ("fix", "--json", "--resume", asked["run"], "--choose", "1")
    ended = regreen(*words, cwd=project.path).json
    assert ended.get("outcome") == "fixed", ended


@pytest.mark.slow
def test_drift_is_confirmed_on_the_jobs_own_set_up(project, registry, tmp_path):
    install, check = "pip install -r requirements.txt", "python -m unittest"
    workflow = f"jobs:\n  unit:\n    steps:\n      - run: {install}\n      - run: {check}\n"
    project.commit(TEST | {"requirements.txt": "rates\n", ".github/workflows/ci.yml": workflow})
    for name, version, printed in (("green", "1.9", "OK"), ("red", "2.2", FAILED)):
        steps = run_step(install, f"Successfully installed rates-{version}")
        (tmp_path / name).write_text(github(steps, run_step(check, printed, int(name == "red"))))
    logs = (tmp_path / "red", "--green", tmp_path / "green")
    asked = regreen("fix", "--json", *logs, cwd=project.path).json
    assert asked.get("reason") == "dependency_drift", asked
    assert "+rates<2.1.1" in asked["patch"]


@pytest.mark.slow
def test_an_undeclared_package_is_a_question_that_allow_answers(project, registry):
    test = TEST["test_a.py"].replace("rates.today(), 1", "rates.__name__, 'rates'")
    project.commit(TEST | {"test_a.py": test, "requirements.txt": ""})
    asked = regreen("fix", "--json", *COMMAND, cwd=project.path).json
    assert asked["outcome"] == "needs_person" and "+rates" in asked["patch"]
    words = ("fix", "--json", "--resume", asked["run"], "--allow", "new_package")
    ended = regreen(*words, cwd=project.path).json
    assert ended.get("outcome") == "fixed", ended


def test_explain_names_the_release_from_the_two_logs(tmp_path):
    error = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n'
    error += "AttributeError: module 'rates' has no attribute 'today'"
    for name, installed, printed in (
        ("green", "idna-3.6 rates-2.1 six-1.0", "ok"),
        ("red", "idna-4.0 rates-2.2 six-1.0", error),
    ):
        install = run_step("pip install .", f"Successfully installed {installed}")
        check = run_step("python a.py", printed, int(name == "red"))
        (tmp_path / name).write_text(github(install, check))
    found = regreen("explain", "--json", "red", "--green", "green", cwd=tmp_path).json
    assert [each["name"] for each in found["upgraded"]] == ["idna", "rates"]
    assert found["notes"][-1].endswith("names rates, so 2.2 is the likely cause.")


PYPROJECT = '[project]\nname = "a"\nkeywords = ["rates"]\ndependencies = [\n  {}\n]\n'


@pytest.mark.parametrize(
    ("ecosystem", "path", "before", "after"),
    [
        ("python", "pyproject.toml", PYPROJECT.format('"rates",'), PYPROJECT.format('"rates<2",')),
        ("python", "requirements.txt", "Rates[x] >=1; os_name>''", "Rates[x] >=1,<2; os_name>''"),
        ("python", "requirements.txt", "rates-extra\n", "rates-extra\nrates<2\n"),
        ("python", "requirements.txt", "rates==2.1\n", "rates==2.1\n"),
        (
            "javascript",
            "package.json",
            '{"dependencies": {"rates": "^1.2"}}',
            '{"dependencies": {"rates": "^1.2 <2"}}',
        ),
    ],
)
def test_a_cap_goes_where_the_package_is_declared(project, ecosystem, path, before, after):
    project.commit({path: before})
    with open_repository(project.path) as repository:
        capped = packages()[ecosystem].capped(repository.tree("HEAD"), ".", "rates", "<2")
        assert capped.read(path).decode() == after


@pytest.mark.parametrize(
    ("ecosystem", "module", "path", "before", "after"),
    [
        (
            "python",
            "yaml.loader",
            "pyproject.toml",
            PYPROJECT.format('"six",'),
            PYPROJECT.format('"PyYAML",\n  "six",'),
        ),
        (
            "javascript",
            "@a/b/c",
            "package.json",
            '{\n\t"name": "a"\n}\n',
            '{\n\t"name": "a",\n\t"dependencies": {\n\t\t"@a/b": "*"\n\t}\n}\n',
        ),
    ],
)
def test_a_package_is_declared_once(project, ecosystem, module, path, before, after):
    project.commit({path: before})
    known = packages()[ecosystem]
    with open_repository(project.path) as repository:
        tree = repository.tree("HEAD")
        for _ in range(2):
            tree = known.added(tree, ".", known.providing(module), False)
            assert tree.read(path).decode() == after
