from dataclasses import replace

import pytest

from regreen.evidence import Command, Evidence, Step
from regreen.repo.repository import open_repository
from regreen.settings import Settings
from regreen.workflow import in_place, plan_job
from tests.support import regreen

GITHUB = """
env: {TZ: Europe/Oslo, API_TOKEN: "${{ secrets.API_TOKEN }}"}
jobs:
  test:
    strategy: {matrix: {suite: [unit, api], python: ["3.10"]}}
    services: {db: {image: "postgres:16"}, queue: {image: rabbitmq}}
    defaults: {run: {working-directory: backend}}
    steps:
      - uses: actions/checkout@v4
      - run: pip install pytest
      - run: ruff check .
      - name: Test
        shell: bash
        env: {VERSION: "${{ matrix.python }}"}
        run: |
          pip install -e .
          pytest tests/${{ matrix.suite }}
      - run: mypy .
      - run: ./report.sh
        if: failure()
      - uses: actions/upload-artifact@v4
      - uses: acme/audit@v1
      - run: twine upload dist/*
  seed:
    steps:
      - run: pytest --seed ${{ github.run_id }}
"""
GITLAB = """
variables: {TZ: UTC, IMAGE: "$CI_REGISTRY/app", MODE: "in-$TZ"}
.base:
  before_script: [npm ci, cd web]
  services: ["redis:7"]
.lint: {script: [npm run lint]}
test:
  extends: .base
  script:
    - npm test
    - !reference [.lint, script]
ship: {stage: deploy, script: [./go.sh]}
"""
FILES = {".github/workflows/ci.yml": GITHUB, ".gitlab-ci.yml": GITLAB}


@pytest.fixture
def plan(project):
    def make(script, files=FILES, env=None, command=None, **settings):
        project.commit(files)
        step = Step("Run", (1, 2), script, env=env or {})
        evidence = Evidence("test", False, (), "", "", "github", 2, step)
        with open_repository(project.path) as repository:
            return plan_job(repository.tree("HEAD"), evidence, Settings(**settings), None, command)

    return make


@pytest.mark.parametrize(
    "saved", [str.encode, lambda t: t.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_a_github_step_brings_its_shell_directory_and_variables(plan, saved):
    logged = {"LANG": "nb_NO.UTF-8", "BASH_ENV": "x.sh", "API_TOKEN": "***", "LC_ALL": "$(id)"}
    files = {".github/workflows/ci.yml": saved(GITHUB)}
    found = plan("pip install -e .\npytest tests/api", files, logged)
    env = {"CI": "true", "LANG": "nb_NO.UTF-8", "TZ": "Europe/Oslo", "VERSION": "3.10"}
    script = "pip install -e .\npytest tests/api"
    argv = ("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script)
    assert replace(found.command, step=None) == Command(argv, "backend", env, script, name="Test")
    assert in_place(found).command.script == "pytest tests/api"
    assert [(check.name, check.command is not None) for check in found.later] == [
        ("ruff check .", True),
        ("mypy .", True),
        ("acme/audit@v1", False),
        ("twine upload dist/*", False),
    ]


def test_services_that_will_not_start_are_named(plan, monkeypatch):
    monkeypatch.setattr("regreen.workspace.services._postgres_programs", lambda: "/usr/bin")
    (hint,) = plan("mypy .").hints
    assert "rabbitmq" in hint and "postgres" not in hint
    typed = Command(("mypy", "."))
    assert 'services = ["postgres"]' in plan(None, command=typed).hints[0]
    assert plan(None, command=typed, services=("postgres",), host_ports=(5672,)).hints == ()


def test_a_gitlab_line_keeps_what_earlier_lines_did_to_its_shell(plan):
    found = plan("npm test")
    assert found.command.script == "cd web\nnpm test"
    assert found.command.env == {"CI": "true", "TZ": "UTC", "MODE": "in-UTC"}
    assert [check.command.script for check in found.later] == ["cd web\nnpm run lint"]
    assert [service.image for service in found.job.services] == ["redis:7"]


@pytest.mark.parametrize(
    "script",
    [
        "touch planted",
        "mypy . ; touch planted",
        "pytest --seed 1;touch planted",
        "pytest --seed -x",
    ],
)
def test_a_log_is_not_a_source_of_commands(plan, script):
    found = plan(script)
    assert found.stop.reason == "approval"
    assert plan(script, commands=(script,)).stop is None


def test_an_expression_may_stand_for_a_plain_word(plan):
    assert plan("pytest --seed 77").command.script == "pytest --seed 77"


@pytest.mark.parametrize("script", ["twine upload dist/*", "./go.sh", "npm publish"])
def test_a_deploying_step_never_runs(plan, script):
    found = plan(script, commands=(script,))
    assert (found.command, found.stop.reason) == (None, "approval")


def test_the_users_own_command_needs_no_workflow(plan):
    found = plan("anything", {".gitlab-ci.yml": "a: [b"}, command=Command(("make", "test")))
    assert (found.command.argv, found.stop) == (("make", "test"), None)


MONOREPO = """
jobs:
  test:
    strategy: {matrix: {package: [api, web]}}
    defaults: {run: {working-directory: "packages/${{ matrix.package }}"}}
    env: {NODE_PATH: "${{ github.workspace }}/shared"}
    steps: [run: npm run lint, run: npm test, run: npm run build]
  test-apps:
    strategy: {matrix: {package: [api, web]}}
    defaults: {run: {working-directory: "${{ github.workspace }}/apps/${{ matrix.package }}"}}
    steps: [run: npm test]
"""


def plan_of_job(project, name):
    project.commit({".github/workflows/ci.yml": MONOREPO})
    step = Step("Run", (1, 2), "npm test")
    evidence = Evidence("test", False, (), "", "", "github", 2, step, job=name)
    with open_repository(project.path) as repository:
        return plan_job(repository.tree("HEAD"), evidence, Settings())


@pytest.mark.parametrize(
    ("name", "directory"),
    [
        ("test (web)", "packages/web"),
        ("test-apps (web)", "apps/web"),
        ("checks / test-apps (api)", "apps/api"),
    ],
)
def test_the_job_that_the_log_names_chooses_the_directory(project, name, directory):
    assert plan_of_job(project, name).command.directory == directory


def test_the_root_is_found_from_a_packages_directory(project):
    assert (
        in_place(plan_of_job(project, "test (api)")).command.env["NODE_PATH"]
        == f"{project.path}/shared"
    )


def test_only_the_earlier_checks_passed_in_ci(project):
    assert [check.passed_in_ci for check in plan_of_job(project, "test").later] == [True, False]


ROWS = """
jobs:
  test:
    strategy: {matrix: {include: [{os: linux}, {os: macos, flags: --fast}]}}
    steps:
      - run: pytest ${{ matrix.flags }} | tee -a "$GITHUB_STEP_SUMMARY"
      - {run: ruff check, if: "${{ !cancelled() && matrix.os == 'Linux' }}"}
      - {run: mypy, if: "matrix.os != 'linux'"}
      - {run: pylint, if: "matrix.os == 'linux' && github.ref == 'main'"}
"""


def test_a_row_of_the_matrix_decides_blank_values_and_conditions(plan):
    found = plan('pytest  | tee -a "$GITHUB_STEP_SUMMARY"', {".github/workflows/ci.yml": ROWS})
    assert found.stop is None
    assert in_place(found).command.env["GITHUB_STEP_SUMMARY"] == "/dev/null"
    assert [check.name for check in found.later if check.command] == ["ruff check"]


WHOLE = """
on: push
jobs:
  checks:
    steps:
      - uses: acme/magic@v1
      - run: sh test.sh
      - run: sh verify.sh
"""


@pytest.mark.slow
def test_a_named_job_runs_here_and_its_red_step_is_fixed(project):
    files = {"test.sh": "cp value seen", "verify.sh": "grep right seen", "value": "right\n"}
    project.commit({".github/workflows/ci.yml": WHOLE, ".gitignore": "seen", **files})
    green = regreen("fix", "--job", "checks", "--json", cwd=project.path).json
    assert green["outcome"] == "already_green" and "acme/magic@v1" in green["message"]

    project.write({"value": "wrong\n"})
    agent = ("--agent", "sed -i s/wrong/right,/ value")
    fixed = regreen("fix", "--job", "checks", *agent, "--json", cwd=project.path).json
    assert fixed["outcome"] == "fixed" and "+right," in fixed["patch"], fixed["message"]


@pytest.mark.slow
@pytest.mark.needs("make")
@pytest.mark.parametrize(
    "script",
    ["only-on-the-runner --check", "make lint", "apt-get install -y rare-cc, make test CC=rare-cc"],
)
def test_a_program_that_this_machine_lacks_is_no_fault_of_the_code(project, script):
    makefile = "lint:\n\tonly-on-the-runner\ntest:\n\tcommand -v $(CC) || exit 1\n"
    project.commit({".gitlab-ci.yml": f"lint: {{script: [{script}]}}", "Makefile": makefile})
    result = regreen("fix", "--job", "lint", "--json", cwd=project.path).json
    assert result["reason"] == "not_reproduced" and "lacks a program" in result["message"]


@pytest.mark.slow
def test_a_package_that_an_unknown_action_may_install_is_no_fault_of_the_code(project):
    files = {"test.sh": "python3 -c 'import from_the_action'", "verify.sh": "true"}
    project.commit({".github/workflows/ci.yml": WHOLE, **files})
    result = regreen("fix", "--job", "checks", "--json", cwd=project.path).json
    assert result["reason"] == "not_reproduced"
    assert "cannot run acme/magic@v1" in result["message"]


def test_a_mistyped_job_is_no_run_and_regreens_own_are_not_offered(project):
    own = {".github/workflows/regreen.yml": WHOLE.replace("checks", "publish")}
    project.commit({".github/workflows/ci.yml": WHOLE, **own})
    said = regreen("fix", "--job", "chekcs", cwd=project.path)
    assert "choose one of checks." in said.stderr
    assert "chekcs" not in regreen("runs", "list", cwd=project.path).stdout
