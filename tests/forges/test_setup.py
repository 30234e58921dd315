import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from regreen.commands.doctor import doctor
from regreen.commands.init import commented_settings, init
from regreen.errors import InputError
from regreen.settings import load_settings
from tests.forges.shop import FILES, red_run
from tests.support import regreen

SOURCE = "acme/regreen@" + "a" * 40
ACTION = Path(__file__).parents[2] / "action.yml"


def workflow_of(project):
    return yaml.safe_load((project.path / ".github/workflows/regreen.yml").read_text())


def test_init_watches_the_workflows_that_test_changes(project):
    others = {
        ".github/workflows/cpp.yaml": "\ufeffname: 'C++: all'\r\non:\r\n  pull_request:\r\n",
        ".github/workflows/nameless.yml": "on: push\n",
        ".github/workflows/stale.yml": "name: Stale\non: [schedule]\n",
        ".github/workflows/broken.yml": "{",
    }
    project.commit({**FILES, **others, ".gitlab-ci.yml": ""})
    project.git("remote", "add", "origin", "git@github.com:acme/shop.git")
    answer = regreen("init", "--source", SOURCE, "--json", cwd=project.path)
    assert answer.json["written"] == [".github/workflows/regreen.yml", "regreen.toml"]
    watched = workflow_of(project)[True]["workflow_run"]["workflows"]
    assert watched == ["CI", r"C\+\+: all", ".github/workflows/nameless.yml"]


def test_init_says_how_to_add_a_file_that_git_ignores(project):
    project.write({".gitignore": ".*\n"})
    first = init(project.path, "github", SOURCE, force=False).next_steps[0]
    project.git(*first.partition(": git ")[2].split())
    assert project.git("ls-files").split() == [".github/workflows/regreen.yml"]


def test_the_job_that_runs_code_cannot_write_and_the_one_that_writes_checks_out_nothing(project):
    init(project.path, "github", SOURCE, force=False)
    fix, publish = workflow_of(project)["jobs"].values()
    assert set(fix["permissions"].values()) == {"read"}
    assert "head_repository.id == github.event.repository.id" in fix["if"]
    assert [step["uses"] for step in publish["steps"]] == [SOURCE]
    inputs = yaml.safe_load(ACTION.read_text())["inputs"]
    assert all(job["steps"][-1]["with"].keys() <= inputs.keys() for job in (fix, publish))


@pytest.mark.needs("actionlint", "zizmor")
@pytest.mark.parametrize("in_job", [False, True])
def test_the_workflow_and_the_action_pass_their_linters(project, in_job):
    project.commit({"action.yml": ACTION.read_text()})
    init(project.path, "github", SOURCE, force=False, in_job=in_job)
    workflow = project.path / ".github/workflows/regreen.yml"
    audit = ["zizmor", "--offline", "--strict-collection", "--persona=pedantic", "."]
    for argv in (audit, ["actionlint"]):
        done = subprocess.run(argv, cwd=project.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        # As a local action, actionlint also checks its inputs and outputs.
        workflow.write_text(workflow.read_text().replace(SOURCE, "./"))


def test_on_gitlab_only_the_second_job_has_the_write_token(project):
    project.commit(FILES)
    result = init(project.path, None, "https://lab.test/tools/ci/regreen@v1", force=False)
    jobs = yaml.safe_load((project.path / result.written[0]).read_text())
    assert jobs["variables"]["REGREEN_PIP_SOURCE"].endswith("lab.test/tools/ci/regreen@v1")
    assert "WRITE" not in str(jobs["regreen-fix"]) and "environment" not in jobs["regreen-fix"]
    assert jobs["regreen-publish"]["variables"]["GIT_STRATEGY"] == "none"


@pytest.mark.slow
def test_on_gitlab_the_job_with_the_write_token_installs_the_pinned_versions(project, tmp_path):
    manifest = '[project]\nname = "regreen"\nversion = "1"\ndependencies = ["six"]\n'
    pinned = project.commit({"pyproject.toml": manifest, "constraints.txt": "six==1.15.0\n"})
    project.commit({"constraints.txt": "six==1.16.0\n"})
    name = init(project.path, "gitlab", SOURCE, force=False).written[0]
    jobs = yaml.safe_load((project.path / name).read_text())
    *installing, _, _ = jobs["regreen-publish"]["script"]
    script = "\n".join([*installing, "/tmp/regreen/bin/pip freeze"])
    done = subprocess.run(
        ["sh", "-ec", script.replace("/tmp/regreen", str(tmp_path / "environment"))],
        env=os.environ | {"REGREEN_PIP_SOURCE": f"git+{project.path.as_uri()}@{pinned}"},
        capture_output=True,
        text=True,
    )
    assert "six==1.15.0" in done.stdout, done.stderr


@pytest.mark.slow
@pytest.mark.needs("check-jsonschema")
@pytest.mark.parametrize("in_job", [False, True])
def test_the_gitlab_template_meets_gitlabs_schema(project, in_job):
    name = init(project.path, "gitlab", SOURCE, force=False, in_job=in_job).written[0]
    argv = ["check-jsonschema", "--builtin-schema=vendor.gitlab-ci", name]
    done = subprocess.run(argv, cwd=project.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("image", "chosen"), [("node:22", "node:22"), ("node:22-alpine", "python:3.12")]
)
def test_on_gitlab_the_first_job_gets_the_projects_image(project, image, chosen):
    project.commit({".gitlab-ci.yml": f"test: {{image: '{image}', script: [npm test]}}"})
    name = init(project.path, "gitlab", SOURCE, force=False).written[0]
    jobs = yaml.safe_load((project.path / name).read_text())
    assert jobs["regreen-fix"]["image"] == chosen
    assert "bubblewrap" in jobs["regreen-fix"]["script"][1]
    assert jobs["regreen-publish"]["inherit"] == {"default": ["tags"]}


def test_an_action_on_another_host_is_not_given_its_namesakes_place(project, monkeypatch):
    elsewhere = "https://gitlab.example.com/tools/regreen@v1"
    with pytest.raises(InputError, match="would get its write token"):
        init(project.path, "github", elsewhere, force=False)
    monkeypatch.setattr("regreen.commands.init._own_source", lambda: elsewhere)
    init(project.path, "github", None, force=False)
    assert workflow_of(project)["jobs"]["publish"]["steps"][0]["uses"].startswith("YOUR_ORG/")


JOBS = """\
on: push
jobs:
  test:
    steps:
    - run: |
        pytest
        # the end

  # Ships it.
  ship:
    steps:
      - run: npm publish
  short: {steps: [run: mypy]}
  lint:
    steps:
      - run: ruff check"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_the_in_job_step_is_added_once_to_each_job_that_checks(project, ending):
    path = project.path / ".github/workflows/ci.yml"
    project.commit({".github/workflows/ci.yml": JOBS.replace("\n", ending).encode()})
    result = init(project.path, "github", SOURCE, force=False, in_job=True)
    init(project.path, "github", SOURCE, force=True, in_job=True)
    jobs = yaml.safe_load(path.read_text())["jobs"]
    counts = {key: len(job["steps"]) for key, job in jobs.items()}
    assert counts == {"test": 2, "ship": 1, "short": 1, "lint": 2}
    assert "job: in-job\n\n  # Ships it." in path.read_text()
    assert path.read_bytes().count(ending.encode()) == path.read_text().count("\n")
    assert "end the job short" in result.next_steps[0]
    assert list(workflow_of(project)["jobs"]) == ["publish"]


def test_init_overwrites_and_hides_nothing(project):
    mine = {".github/workflows/regreen.yml": "mine", "pyproject.toml": "[tool.regreen]\nrounds = 2"}
    project.commit(mine)
    assert init(project.path, None, SOURCE, force=False).written == ()
    project.write({"pyproject.toml": None, "regreen.toml": "rounds = 2"})
    assert init(project.path, None, SOURCE, force=True).kept == ("regreen.toml",)
    with pytest.raises(InputError, match="OWNER/REPO@REF"):
        init(project.path, None, "a/b@v1\nrun: x", force=True)


def test_every_commented_setting_is_valid_once_uncommented():
    assert tomllib.loads(commented_settings()) == {}
    lines = re.findall(r"^# (.*)", commented_settings(), re.MULTILINE)
    assert "rounds = 4" in lines
    for line in lines:
        load_settings({"regreen.toml": line.encode()}.get)


@pytest.mark.slow
def test_doctor_tries_the_token_for_reading_and_for_pushing(forge, project, monkeypatch):
    red_run(forge, project)
    variable = next(name for name in forge.env if name.endswith("TOKEN"))
    for token, status in [(forge.token, "ok"), (forge.read_token, "note"), ("stale", "failed")]:
        monkeypatch.setenv(variable, token)
        checks = {check.name: check.status for check in doctor(project.path)}
        assert (checks["git"], checks["sandbox"], checks["forge"]) == ("ok", "ok", status)
    assert list(forge.branches()) == ["main"]


@pytest.mark.slow
def test_doctor_names_what_is_broken(project):
    project.write({"regreen.toml": 'agent = "no-such-agent --go"'})
    assert "ignoring agent" in regreen("doctor", cwd=project.path).stdout
    regreen("trust", cwd=project.path)
    answer = regreen("doctor", cwd=project.path)
    assert answer.exit_code == 1 and "'no-such-agent' is not on PATH" in answer.stdout


@pytest.mark.slow
def test_doctor_names_the_missing_key(project, monkeypatch):
    monkeypatch.setenv("REGREEN_MODEL", "anthropic:some-model")
    answer = regreen("doctor", "--json", cwd=project.path)
    assert not answer.json["ok"] and "ANTHROPIC_API_KEY" in answer.json["checks"][-1]["message"]
