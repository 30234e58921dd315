from dataclasses import replace

import pytest

from regreen.errors import InputError
from regreen.evidence import Evidence, Step
from regreen.logs import read_log
from regreen.redact import Redactor
from regreen.settings import Settings
from regreen.workflow import other_jobs, plan_job, plan_named
from regreen.workflow.find import job_named, job_of, workflows_of
from regreen.workflow.github.matrix import rows
from regreen.workflow.job import JobState, Service, Tool, setup_of
from regreen.workflow.patched import as_patched

CI = ".github/workflows/ci.yml"
STATE = JobState("/work", "/scratch")


def workflow(steps, **job):
    keys = "".join(f"    {key}: {value}\n" for key, value in job.items())
    listed = "".join(f"      - {step}\n" for step in steps)
    return f"on: [push, pull_request]\njobs:\n  test:\n{keys}    steps:\n{listed}"


def job_in(tree, name="test"):
    return job_named(tree, name, lambda _: True)


def scripts(job):
    return [step.script for step in job.steps if step.runs and step.script]


def planned(tree, script, name="Run", job=None):
    evidence = Evidence("test", False, (), "", "", "github", 2, Step(name, (1, 2), script), job=job)
    return plan_job(tree, evidence, Settings())


def test_an_include_extends_only_the_matrixs_own_rows():
    matrix = {
        "fruit": ["apple", "pear"],
        "exclude": [{"fruit": "pear"}],
        "include": [{"color": "green"}, {"fruit": "fig", "n": 1}, {"fruit": "fig", "n": 2}],
    }
    assert rows(matrix) == [
        {"fruit": "apple", "color": "green"},
        {"fruit": "fig", "n": 1},
        {"fruit": "fig", "n": 2},
    ]


def test_values_have_the_types_that_github_gives_them(tree_of):
    steps = ["run: echo ${{ matrix.v }} ${{ matrix.slow || 'quick' }} ${{ matrix.on }}"]
    text = workflow(steps, strategy="{matrix: {v: [3.10], slow: [false], on: [yes]}}")
    assert scripts(job_in(tree_of({CI: text}))) == ["echo 3.1 quick yes"]


def test_a_directory_that_a_step_names_by_its_whole_path_is_the_trees(tree_of):
    steps = [
        "{id: dirs, run: ./dirs.sh}",
        "{run: ctest, working-directory: '${{ steps.dirs.outputs.build }}'}",
    ]
    job = job_in(tree_of({CI: workflow(steps)}))
    state = STATE.after(1, outputs="build=/work/out/debug")
    assert job.bound(job.steps[2].command, state).directory == "out/debug"


def test_what_earlier_steps_wrote_reaches_later_ones(tree_of):
    steps = [
        "{id: find, run: ./find.sh}",
        'run: echo "MODE=$(cat mode)" >> $GITHUB_ENV',
        "{run: ./warm.sh, if: \"steps.find.outputs.cold == 'true'\"}",
        "run: pytest ${{ steps.find.outputs.suite }} -m ${{ env.MODE }} ${{ runner.temp }}/r",
    ]
    job = job_in(tree_of({CI: workflow(steps, env="{MODE: a, KEY: '${{ secrets.KEY }}'}")}))
    state = STATE.after(1, outputs="suite<<END\nunit\nEND\n").after(2, env="MODE=b\nPYTHONPATH=src")
    assert setup_of(job, 4) == (1, 2, 3) and job.step(3, state).command is None
    assert job.step(3, state.after(1, outputs="cold=true")).command.script == "./warm.sh"
    written = job.steps[4].command
    bound = job.bound(replace(written, env=written.env | {"PYTHONPATH": "hooks"}), state)
    assert bound.script == "pytest unit -m b /scratch/r"
    expected = {"MODE": "b", "PYTHONPATH": "hooks:src", "GITHUB_WORKSPACE": "/work"}
    assert expected.items() <= bound.env.items() and "KEY" not in bound.env


ACTION = """
inputs: {marks: {default: not slow}, python: {}}
outputs: {where: {value: "${{ steps.inner.outputs.folder }}"}}
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      with: {python-version: "${{ inputs.python }}"}
    - {id: inner, run: "${{ github.action_path }}/find.sh", shell: bash}
    - {run: "pytest -m '${{ inputs.marks }}'", shell: bash}
"""


def test_a_composite_action_has_inputs_and_outputs_but_not_the_jobs_defaults(tree_of):
    steps = [
        "{id: own, uses: $/ci/test, with: {python: '3.12'}}",
        "parallel: [run: 'mypy ${{ steps.own.outputs.where }}', run: ruff check]",
    ]
    text = workflow(steps, defaults="{run: {working-directory: api}}")
    job = job_in(tree_of({CI: text, "ci/test/action.yml": ACTION}))
    state = STATE.after(2, outputs="folder=src")
    assert job.steps[1].tools == (Tool("python", "3.12"),)
    assert [
        (c.script, c.directory) for c in (job.step(n, state).command for n in (2, 3, 4, 5))
    ] == [
        ("/work/ci/test/find.sh", "."),
        ("pytest -m 'not slow'", "."),
        ("mypy src", "api"),
        ("ruff check", "api"),
    ]


CALLER = """
on: push
jobs:
  checks:
    strategy: {matrix: {folder: [api, web]}}
    uses: ./.github/workflows/shared.yml
    with: {folder: "${{ matrix.folder }}"}
  elsewhere: {uses: acme/ci/.github/workflows/a.yml@v1}
"""
CALLED = """
on: {workflow_call: {inputs: {folder: {type: string}, flags: {type: string, default: -x -q}}}}
jobs:
  test:
    steps: [{run: "pytest ${{ inputs.flags }}", working-directory: "${{ inputs.folder }}"}]
"""


def test_a_reusable_workflow_takes_its_callers_inputs(tree_of):
    tree = tree_of({CI: CALLER, ".github/workflows/shared.yml": CALLED})
    plan = planned(tree, "pytest -x -q", job="checks (web) / test")
    assert (plan.command.script, plan.command.directory) == ("pytest -x -q", "web")
    assert "calls acme/ci/.github/workflows/a.yml@v1" in planned(tree, "make").stop.message


COMPUTED = """
on: push
jobs:
  list:
    outputs: {all: "${{ steps.ls.outputs.all }}"}
    steps: [{id: ls, run: ./list.sh}, {run: ruff check}]
  test:
    needs: list
    strategy: {matrix: {package: "${{ fromJSON(needs.list.outputs.all) }}"}}
    steps: [{run: npm test, working-directory: "packages/${{ matrix.package }}"}]
"""


@pytest.mark.parametrize(("shown", "folder"), [("test (web)", "web"), ("test (../x)", "api")])
def test_a_computed_matrix_comes_from_running_the_job_that_computes_it(tree_of, shown, folder):
    tree = tree_of({CI: COMPUTED})
    plan = planned(tree, "npm test", job=shown)
    job = job_of(tree, plan.command.step)
    assert [job.steps[n].script for n in setup_of(job, plan.command.step.index)] == ["./list.sh"]
    state = STATE.after(1, outputs='all=["api", "web"]')
    assert job.bound(plan.command, state).directory == f"packages/{folder}" and not plan.later


BUILT = """
on: push
jobs:
  build:
    steps:
      - run: npm run build
      - {uses: actions/upload-artifact@v4, with: {name: site, path: out/}}
  test:
    needs: build
    steps:
      - {uses: actions/download-artifact@v4, with: {name: site, path: public}}
      - run: npm test
  report:
    needs: test
    steps: [uses: actions/download-artifact@v4, run: npm run check]
"""


def test_files_that_another_job_builds_are_built_here(tree_of):
    tree = tree_of({CI: BUILT})
    assert scripts(job_in(tree)) == [
        "npm run build",
        "mkdir -p public && cp -R out/. public",
        "npm test",
    ]
    with pytest.raises(InputError, match="takes files from another job"):
        plan_named(tree, "report", Settings())


def test_common_actions_give_tools_and_others_are_named(tree_of):
    steps = [
        "uses: actions/checkout@v4",
        "{uses: actions/setup-node@v4, with: {node-version-file: .nvmrc}}",
        "uses: pnpm/action-setup@v4",
        "{uses: actions/setup-go@v5, with: {go-version-file: go.mod}}",
        "{id: cache, uses: actions/cache@v4}",
        "{run: pnpm install, if: \"steps.cache.outputs.cache-hit != 'true'\"}",
        "uses: acme/magic@v1",
    ]
    files = {".nvmrc": "v20.1\n", "package.json": '{"packageManager": "pnpm@9.1.0+sha1.ab"}'}
    text = workflow(
        steps, services="{db: {image: 'postgres:16', env: {A: 1}, ports: ['5433:5432']}}"
    )
    job = job_in(tree_of({CI: text, "go.mod": "module a\n\ngo 1.22\n", **files}))
    tools = [tool for step in job.steps for tool in step.tools]
    assert tools == [Tool("node", "20.1"), Tool("pnpm", "9.1.0"), Tool("go", "1.22")]
    assert scripts(job) == ["pnpm install"]
    assert [step.name for step in job.steps if step.skipped] == ["acme/magic@v1"]
    assert job.services == (Service("db", "postgres:16", {"A": "1"}, ((5433, 5432),)),)


def test_an_action_may_give_two_tools_and_install(tree_of):
    steps = ["{uses: pnpm/setup@v1, with: {version: 11, runtime: node@24}}"]
    job = job_in(tree_of({CI: workflow(steps)}))
    tools = [tool for step in job.steps for tool in step.tools]
    assert (tools, scripts(job)) == (
        [Tool("pnpm", "11"), Tool("node", "node@24")],
        ["pnpm install"],
    )


CLASSIFIED = """
on: push
jobs:
  build:
    steps: [{id: it, uses: hynek/build-and-inspect-python-package@v2}]
    outputs: {all: "${{ steps.it.outputs.supported_python_classifiers_json_array }}"}
  test:
    needs: build
    strategy: {matrix: {python: "${{ fromJson(needs.build.outputs.all) }}"}}
    steps: [{run: "tox -e ${{ matrix.python }}"}]
"""


def test_a_matrix_from_the_packages_classifiers_has_a_row(tree_of):
    listed = '["Programming Language :: Python :: 3", "Programming Language :: Python :: 3.10"]'
    tree = tree_of({CI: CLASSIFIED, "pyproject.toml": f"classifiers = {listed}"})
    plan = plan_named(tree, "test", Settings())
    assert plan.job.bound(plan.command, STATE).text == "tox -e 3.10"


def test_a_row_is_found_by_its_key_and_values_whatever_its_title(tree_of):
    matrix = "{matrix: {node: [24], task: [format, lint]}}"
    job = workflow(["run: make ${{ matrix.task }}"], name="${{ matrix.task }}", strategy=matrix)
    assert job_in(tree_of({CI: job}), "test (24, lint)").title == "lint"


def test_of_two_jobs_with_one_name_the_one_that_checks_is_meant(tree_of):
    packaging = {".github/workflows/a.yml": workflow(["run: python -m build"])}
    assert job_in(tree_of({CI: workflow(["run: pytest"]), **packaging})).path == CI


def test_of_two_checking_jobs_with_one_name_neither_is_guessed(tree_of):
    lint = ".github/workflows/lint.yml"
    tree = tree_of({CI: workflow(["run: pytest"]), lint: workflow(["run: ruff check"])})
    for name in ("test", "tets"):
        with pytest.raises(InputError, match=r"choose one of ci\.yml:test, lint\.yml:test\."):
            job_in(tree, name)
    assert job_in(tree, "lint.yml:test").path == lint


def test_a_row_is_chosen_by_its_version_also_where_no_action_takes_that(tree_of):
    text = workflow(
        ["run: tox -e ${{ matrix.py }}"], strategy="{matrix: {py: [pypy3, 3.99, 3.12]}}"
    )
    job = job_named(tree_of({CI: text}), "test", lambda tool: tool.version == "3.12")
    assert job.matrix == {"py": "3.12"}


def test_a_log_that_names_no_row_is_of_the_one_with_its_version(tree_of, tmp_path):
    text = workflow(["run: pytest"], strategy="{matrix: {py: ['3.10', 3.12, 3.13]}}")
    (tmp_path / "job.log").write_text(
        "##[group]Run pytest\npytest\nshell: /usr/bin/bash -e {0}\n##[endgroup]\n"
        "platform linux -- Python 3.12.1, pytest-8.4.1, pluggy-1.6.0\n"
        "##[error]Process completed with exit code 1.\n"
    )
    seen = read_log(tmp_path / "job.log", redactor=Redactor())
    assert plan_job(tree_of({CI: text}), seen, Settings()).job.matrix == {"py": "3.12"}


def test_a_step_that_only_exits_is_no_check(tree_of):
    steps = ["{run: exit 1, if: \"steps.a.outcome == 'failure'\"}"]
    tree = tree_of({CI: workflow(["{id: a, run: mypy, continue-on-error: true}", *steps])})
    with pytest.raises(InputError, match="no check to run"):
        plan_named(tree, "test", Settings())


def test_a_linter_that_comes_as_an_action_is_its_command(tree_of):
    steps = ["{uses: astral-sh/ruff-action@v3, with: {args: format --check}}"]
    tree = tree_of({CI: workflow(steps), "pyproject.toml": 'dev = ["ruff==0.12.0"]'})
    plan = planned(tree, None, name="Run astral-sh/ruff-action@v3")
    assert plan.command.script == "ruff format --check ."
    assert scripts(plan.job)[0] == "python -m pip install 'ruff==0.12.0'"
    assert "acme/lint@v1" in planned(tree, None, name="Run acme/lint@v1").stop.message


def test_a_path_in_the_log_is_never_taken_from_it(tree_of):
    tree = tree_of({CI: workflow(["run: cmake --build ${{github.workspace}}/build"])})
    plan = planned(tree, "cmake --build /home/runner/work/a/a/build")
    assert plan.job.bound(plan.command, STATE).script == "cmake --build /work/build"


def test_a_patch_to_the_workflow_runs_the_patched_step(tree_of):
    tree = tree_of({CI: workflow(["run: pip install pytest", "run: pytest tset"])})
    command = planned(tree, "pytest tset").command

    def patched(*steps):
        return as_patched(tree.with_files({CI: workflow(steps).encode()}), command)

    assert patched("run: pip install pytest", "run: pytest test").script == "pytest test"
    with_more = patched("run: pip install pytest", "run: mkdir out", "run: pytest test")
    assert "mkdir out" in with_more.script and with_more.step == command.step
    assert patched("run: pip install pytest") == command
    assert patched("run: pip install pytest", "run: npm publish") == command


MANY = """
on: push
jobs:
  test:
    runs-on: ${{ matrix.os }}
    strategy: {matrix: {os: [windows-latest, ubuntu-latest], python: ["3.9", "3.12"]}}
    steps:
      - {uses: actions/setup-python@v5, with: {python-version: "${{ matrix.python }}"}}
      - run: pytest
  lint: {steps: [run: ruff check]}
  nightly: {if: "github.event_name == 'schedule'", steps: [run: pytest --slow]}
  ship: {steps: [run: uv build, run: uv publish]}
  manual: {steps: [run: node scripts/manual.js]}
  greet: {steps: [run: echo hello]}
"""


def test_a_name_chooses_the_row_that_suits_this_machine_and_the_rest_are_listed(tree_of):
    tree = tree_of({CI: MANY})
    plan = plan_named(tree, "test", Settings(), lambda tool: tool.version == "3.12")
    assert plan.job.title == "test (ubuntu-latest, 3.12)"
    assert [(each.job.title, each.stop is None) for each in other_jobs(plan, Settings())] == [
        ("lint", True),
        ("manual", True),
        ("test (ubuntu-latest, 3.9)", True),
        ("test (windows-latest, 3.9)", False),
        ("test (windows-latest, 3.12)", False),
    ]
    with pytest.raises(InputError, match="choose one of test, lint"):
        plan_named(tree, "tset", Settings())


BOMB = "a: &a [x, x]\n" + "".join(
    f"{'a' * (n + 1)}: &{'a' * (n + 1)} [*{'a' * n}, *{'a' * n}]\n" for n in range(1, 40)
)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("jobs:\n  test: [\n", "not valid YAML at line 3"),
        ("a: " + "[" * 5000, "nest"),
        (BOMB, "too often"),
        (workflow(["run: pytest"], name="${{ matrix. }}"), "not a valid expression"),
        ("on: push\njobs: {test: {uses: ./.github/workflows/ci.yml}}", "calls itself"),
    ],
    ids=["syntax", "depth", "aliases", "expression", "circle"],
)
def test_a_workflow_that_cannot_be_read_says_why(tree_of, text, said):
    tree = tree_of({CI: text})
    assert len(workflows_of(tree).problems) == 1
    with pytest.raises(InputError, match=said):
        plan_named(tree, "test", Settings())


def test_of_two_steps_that_could_be_the_logged_one_the_more_literal_is_taken(tree_of):
    steps = ["run: cargo test ${{ env.FLAGS }}", "run: cargo test --features a ${{ env.FLAGS }}"]
    assert (
        planned(tree_of({CI: workflow(steps)}), "cargo test --features a").command.step.index == 2
    )


def test_a_step_may_work_outside_the_tree(tree_of):
    steps = ["{run: ctest, working-directory: '${{ runner.workspace }}/build'}"]
    plan = planned(tree_of({CI: workflow(steps)}), "ctest")
    assert plan.job.bound(plan.command, STATE).script == 'cd "/scratch/build"\nctest'


@pytest.mark.parametrize(
    "script",
    ["pip install {}", "npx {} --check", "uvx --with {} pytest", "pip install {0}; pytest {0}"],
)
def test_a_log_never_names_what_is_fetched(tree_of, script):
    tree = tree_of({CI: workflow([f"run: {script.format('${{ vars.TOOL }}')}"])})
    plan = planned(tree, script.format("planted"))
    assert plan.stop is None and "planted" not in plan.command.script


def test_a_condition_that_held_in_ci_holds_for_the_steps_that_share_it(tree_of):
    steps = [
        "{id: gate, uses: acme/gate@v1}",
        "{id: changed, uses: dorny/paths-filter@v3}",
        "{run: npm ci, if: steps.gate.outputs.open}",
        "{run: npm test, if: steps.gate.outputs.open}",
        "{run: npm run lint, if: \"steps.changed.outputs.web == 'true'\"}",
    ]
    tree = tree_of({CI: workflow(steps)})
    assert scripts(job_in(tree)) == ["npm run lint"]
    job = job_of(tree, planned(tree, "npm test").command.step)
    assert setup_of(job, 4) == (3,) and job.step(3, STATE).command.script == "npm ci"
