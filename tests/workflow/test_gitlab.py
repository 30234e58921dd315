import subprocess

import pytest

from regreen.evidence import Evidence, Step
from regreen.settings import Settings
from regreen.workflow import plan_job, plan_named
from regreen.workflow.find import COLLAPSED, workflows_of
from regreen.workflow.job import JobState, Tool, setup_of

CI = ".gitlab-ci.yml"


def planned(tree, line, job=None):
    step = Step(line, (1, 2), None if line.endswith(COLLAPSED) else line)
    return plan_job(
        tree, Evidence("test", False, (), "", "", "gitlab", 2, step, job=job), Settings()
    )


def output(plan, root):
    command = plan.job.bound(plan.command, JobState(str(root), "/tmp"))
    env = {"PATH": "/usr/bin:/bin", **command.env}
    return subprocess.run(command.argv, cwd=root, env=env, capture_output=True, text=True).stdout


ONE_SHELL = """
variables: {SOURCE: $CI_PROJECT_DIR/$FOLDER, FOLDER: src, TOKEN: $FROM_SETTINGS}
test:
  image: python:3.12-slim
  parallel: {matrix: [{PKG: [api, web]}]}
  before_script:
    - cd $CI_PROJECT_DIR/$PKG && touch once && export A=1
    - |
      if [ -n "$CI" ]; then export B=2; fi
      show() { echo "$@"; }
    - (cd / && export A=3)
  script:
    - show $A $B $SOURCE ${TOKEN-unset} $PWD $(ls)
"""


def test_all_lines_share_a_shell_with_gitlabs_variables(tree_of, project):
    tree = tree_of({CI: ONE_SHELL, "web/file": ""})
    plan = planned(tree, "show $A $B $SOURCE ${TOKEN-unset} $PWD $(ls)", "test: [web]")
    root = project.path
    assert output(plan, root) == f"1 2 {root}/src unset {root}/web file\n"
    assert plan.job.steps[0].tools == (Tool("python", "3.12"),)


SPREAD = {
    CI: "include: [ci/*.yml, {project: a/b, file: c.yml}]\nchild: {trigger: {include: child.yml}}",
    "ci/a.yml": "include: [{local: /deep/b.yml, inputs: {suite: api}}]",
    "deep/b.yml": """spec: {inputs: {suite: {}, flags: {default: -q}}}
---
test-$[[ inputs.suite ]]: {script: ["pytest $[[ inputs.flags ]] $[[ inputs.suite ]]"]}
""",
    "child.yml": "lint: {script: ruff check}",
}


def test_includes_headers_and_child_pipelines_are_read(tree_of):
    found = workflows_of(tree_of(SPREAD))
    assert [(job.title, job.steps[-1].script) for job in found.jobs] == [
        ("test-api", "pytest -q api"),
        ("lint", "ruff check"),
    ]
    assert found.problems == (".gitlab-ci.yml includes a/b, which is not in this repository",)


INHERITING = """
default: {before_script: [cd web]}
variables: {A: a, B: b}
.shared: {variables: {C: c}}
test:
  inherit: {default: false, variables: [A]}
  variables: !reference [.shared, variables]
  script: [pytest]
"""


def test_a_job_may_decline_the_defaults(tree_of):
    command = plan_named(tree_of({CI: INHERITING}), "test", Settings()).command
    assert (command.script, command.env) == ("pytest", {"CI": "true", "A": "a", "C": "c"})


@pytest.mark.parametrize("logged", ["set -e", "set -e" + COLLAPSED])
def test_blocks_that_open_alike_all_run(tree_of, project, logged):
    tree = tree_of({CI: 'test: {script: ["set -e\\necho one", "set -e\\necho two"]}'})
    assert output(planned(tree, logged), project.path) == "one\ntwo\n"


@pytest.mark.parametrize(
    "text", ["a: {extends: a, script: [x]}", "a: {script: [x, !reference [a, script]]}"]
)
def test_a_circle_is_named(tree_of, text):
    (problem,) = workflows_of(tree_of({CI: text})).problems
    assert "job a" in problem


STAGED = """
stages: [prepare, test]
test: {script: [npm test]}
alone: {needs: [], script: [npm test]}
install: {stage: prepare, script: [cd web, npm ci], artifacts: {paths: [web/node_modules]}}
lint: {stage: prepare, script: [npm run lint], artifacts: {paths: [report]}}
"""


def test_a_job_that_makes_files_for_this_one_runs_first_in_its_own_shell(tree_of):
    tree = tree_of({CI: STAGED})
    plan = plan_named(tree, "test", Settings())
    setup = [plan.job.steps[n].command.script for n in setup_of(plan.job, plan.command.step.index)]
    assert (setup, plan.command.script) == (["cd web\nnpm ci"], "npm test")
    assert len(plan_named(tree, "alone", Settings()).job.steps) == 2
