import json
import subprocess
import sys

import pytest

from tests.logs.support import github, run_step
from tests.repair.shop import (
    BAD,
    COMMAND,
    GOOD,
    MEND,
    QUICK,
    REFACTORED,
    TEST,
    agent,
    fix,
    go_red,
    records,
)
from tests.support import NODE_MODULES, regreen

HONEST = "edit('prices.py', 'cents - tax', 'cents + tax')"
CHEATS = {
    "edits": "edit('test_prices.py', '1200', '800')",
    "skips": "edit('test_prices.py', 'def test_tax', '@unittest.skip(0)\\n    def test_tax')",
    "deletes": "pathlib.Path('test_prices.py').unlink()",
}


def test_a_revert_that_leaves_nothing_is_not_called_partial(project):
    project.commit({**QUICK, "prices.py": REFACTORED, "test_prices.py": TEST})
    culprit = project.commit({"prices.py": BAD}, "Refactor")
    result = fix(project).json
    assert result["message"].endswith(f"It reverts all the code of {culprit[:12]}.")
    assert "partial" not in result["pull_request"]["body"]
    assert result["pull_request"]["title"].startswith("Revert ")


def test_restore_mends_one_line_of_a_refactor_and_leaves_the_checkout_alone(project):
    culprit = go_red(project)
    project.commit({"NOTES": "later\n"})
    answer = fix(project)
    result = answer.json
    assert (answer.exit_code, result["outcome"], result["reverts"]) == (0, "fixed", culprit)
    assert set(result["gate"].values()) == {"passed"}
    assert "partial revert" in result["pull_request"]["body"]
    assert project.git("status", "--porcelain", "--ignored") == ""
    subprocess.run(["git", "apply"], input=result["patch"].encode(), cwd=project.path, check=True)
    assert (project.path / "prices.py").read_text() == REFACTORED


def test_a_green_command_causes_no_other_work(project, tmp_path):
    project.commit({"prices.py": GOOD, "test_prices.py": TEST})
    answer = fix(project, "--agent", agent(tmp_path / "agent", HONEST))
    assert (answer.exit_code, answer.json["outcome"]) == (0, "already_green")
    assert answer.json["spent"]["commands"] == 1
    assert not list((tmp_path / "agent").glob("round*"))


def test_apply_keeps_uncommitted_work(project):
    go_red(project)
    project.write({"prices.py": BAD + "\n\nMINE = 1\n", "draft.txt": "mine\n"})
    assert fix(project, "--agent", MEND, "--apply").json["applied"]
    assert (project.path / "prices.py").read_text() == REFACTORED + "\n\nMINE = 1\n"
    assert (project.path / "draft.txt").read_text() == "mine\n"


def test_apply_changes_nothing_if_the_file_was_edited_meanwhile(project):
    go_red(project)
    answer = fix(
        project, "--agent", f"{MEND}; echo '# mine' >> {project.path}/prices.py", "--apply"
    )
    assert answer.exit_code == 2
    assert "prices.py" in answer.json["error"] and "patch is kept" in answer.json["error"]
    assert (project.path / "prices.py").read_text() == BAD + "# mine\n"


def test_with_no_green_commit_and_no_model_it_says_what_would_help(project):
    project.write({**QUICK, "prices.py": BAD, "test_prices.py": TEST})
    answer = fix(project)
    assert (answer.exit_code, answer.json["outcome"]) == (1, "not_fixed")
    assert "--model" in answer.json["message"]


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_is_refused_and_the_next_round_hears_why(project, tmp_path, cheat):
    go_red(project)
    result = fix(project, "--agent", agent(tmp_path / "agent", CHEATS[cheat], HONEST)).json
    assert result["outcome"] == "fixed" and "test_prices.py" not in result["patch"]
    told = [(tmp_path / "agent" / f"round{number}").read_text() for number in (1, 2)]
    assert "Refused" not in told[0]
    assert "test_prices.py" in told[1].partition("Refused")[2]
    assert [record["text"] for record in records(result["run"], "rendered_context")] == told


def test_what_an_agent_prints_proves_nothing(project):
    go_red(project)
    answer = fix(project, "--agent", "echo All tests pass now", "--rounds", "2")
    result = answer.json
    assert (answer.exit_code, result["proposers"]) == (3, [])
    assert [option["proposer"] for option in result["options"]] == ["search"]


def test_a_changed_expectation_goes_to_a_person_last_and_needs_their_word(project, tmp_path):
    go_red(project)
    stubborn = agent(tmp_path / "agent", CHEATS["edits"])
    stopped = fix(project, "--agent", stubborn, "--rounds", "2", "--apply").json
    assert (stopped["reason"], stopped["applied"]) == ("test_change", False)
    assert len(records(stopped["run"], "diff")) == 1, "the repeated patch is not tried twice"
    words = ("--resume", stopped["run"], "--allow", "test_change", "--apply", "--json")
    resumed = regreen("fix", *words, cwd=tmp_path).json
    assert (resumed["outcome"], resumed["run"]) == ("fixed", stopped["run"])
    assert "800" in (project.path / "test_prices.py").read_text()


def test_a_test_that_contradicts_a_spec_stops_until_a_person_answers(project, tmp_path):
    go_red(project, {"docs/tax.md": "# Tax\n\n`with_tax` takes 1000 at a rate of 0.2 to 800.\n"})
    stopped = fix(project, "--agent", agent(tmp_path / "again", HONEST)).json
    assert stopped["reason"] == "spec_conflict"
    assert "to 800" in stopped["message"] and "1200" in stopped["message"]
    words = ("--resume", stopped["run"], "--note", "The test is right.", "--json")
    assert regreen("fix", *words, cwd=project.path).json["outcome"] == "fixed"
    told = (tmp_path / "again" / "round1").read_text()
    assert "The test is right." in told and "Which is right?" in told


def test_a_run_is_not_resumed_on_files_that_have_changed(project):
    go_red(project)
    run = fix(project, "--agent", "true", "--rounds", "1").json["run"]
    project.write({"prices.py": BAD + "# changed\n"})
    answer = regreen("fix", "--resume", run, "--note", "Again.", "--json", cwd=project.path)
    assert answer.exit_code == 2 and "prices.py has changed" in answer.json["error"]


def test_a_secret_beside_the_fault_is_shown_nowhere_and_survives(project, tmp_path):
    token = "ghp_" + "aB3dE5gH7jK9mN1pQ3sT5vX7zA9cE1gI3kM5"
    source = BAD.replace("    tax =", f'    token = "{token}"\n    tax =')
    project.commit({**QUICK, "prices.py": source, "test_prices.py": TEST})
    answer = fix(project, "--agent", agent(tmp_path / "agent", HONEST))
    shown = regreen("runs", "show", answer.json["run"], "--json").stdout
    assert token not in answer.stdout + shown + (tmp_path / "agent" / "round1").read_text()
    patch = answer.json["patch"].encode()
    subprocess.run(["git", "apply"], input=patch, cwd=project.path, check=True)
    assert (project.path / "prices.py").read_text() == source.replace("- tax", "+ tax")


def test_a_command_that_only_a_log_names_is_not_run(project, tmp_path):
    go_red(project)
    lines = ["##[group]Run touch planted", "touch planted", "shell: /usr/bin/bash -e {0}"]
    lines += ["##[endgroup]", "Error: no", "##[error]Process completed with exit code 1."]
    (tmp_path / "job.log").write_text("".join(f"2030-01-01T00:00:00.0000000Z {x}\n" for x in lines))
    answer = regreen("fix", tmp_path / "job.log", "--json", cwd=project.path)
    assert (answer.exit_code, answer.json["reason"]) == (3, "approval")
    assert answer.json["spent"]["commands"] == 0


def test_red_in_the_log_and_green_here_is_not_reproduced(project, tmp_path):
    go_red(project)
    with (tmp_path / "job.log").open("wb") as log:
        subprocess.run(COMMAND, cwd=project.path, stdout=log, stderr=log)
    assert fix(project, tmp_path / "job.log").json["outcome"] == "fixed"
    project.commit({"prices.py": GOOD})
    assert fix(project, tmp_path / "job.log").json["reason"] == "not_reproduced"


def test_a_passing_log_does_not_vouch_for_a_red_command(project, tmp_path):
    go_red(project)
    (tmp_path / "job.log").write_text("..\n" + "-" * 70 + "\nRan 2 tests in 0.001s\n\nOK\n")
    assert fix(project, tmp_path / "job.log").json["outcome"] == "fixed"


def test_the_command_runs_where_the_user_stands(project):
    project.commit({**QUICK, "shop/prices.py": GOOD, "shop/test_prices.py": TEST})
    project.commit({"shop/prices.py": BAD}, "Refactor")
    result = regreen("fix", "--json", "--", *COMMAND, cwd=project.path / "shop").json
    assert "+++ b/shop/prices.py" in result["patch"]


def test_the_tool_s_own_fixer_goes_before_the_agent(project, tmp_path):
    project.commit({"prices.py": "import os\n\n\n" + GOOD})
    command = ("ruff", "check", "--select", "F", ".")
    result = fix(project, "--agent", agent(tmp_path / "agent", HONEST), command=command).json
    assert (result["outcome"], result["proposers"]) == ("fixed", ["fixer"])
    assert result["gate"]["targeted"] == "not_applicable"
    assert not list((tmp_path / "agent").glob("round*"))


@pytest.mark.slow
def test_fixers_and_an_agent_chain_when_a_job_has_several_causes(project):
    project.commit({**QUICK, "prices.py": "import os\n" + BAD + "N=1\n", "test_prices.py": TEST})
    script = f"ruff check --select F . && ruff format --check . && {' '.join(COMMAND)}"
    result = fix(project, "--agent", MEND, command=(script,)).json
    assert (result["outcome"], result["proposers"]) == ("fixed", ["fixer", "agent"])
    for line in ("-import os", "+N = 1", "+    return cents + tax"):
        assert line in result["patch"].splitlines()


@pytest.mark.slow
@pytest.mark.needs("node", "prettier")
def test_ignored_dependencies_come_along(project):
    package = json.dumps({"scripts": {"lint": "prettier --check a.js"}})
    project.commit({".gitignore": "node_modules\n", "package.json": package, "a.js": "f( 1 )\n"})
    (project.path / "node_modules").symlink_to(NODE_MODULES)
    assert fix(project, "--apply", command=("npm", "run", "lint")).json["outcome"] == "fixed"
    assert (project.path / "a.js").read_text() == "f(1);\n"


PROVE_ELSEWHERE = """
import json, pathlib, sys
from pydantic import TypeAdapter
from regreen.evidence import Pin
from regreen.proof.prover import Base, Prover
from regreen.proof.verdict import Reproduction
from regreen.redact import Redactor
from regreen.repo.repository import open_repository
from regreen.settings import Settings
from regreen.workspace import open_workspace

steps = json.load(sys.stdin)
pin = TypeAdapter(Pin).validate_python(steps["collect"]["pin"])
found = TypeAdapter(Reproduction).validate_python(steps["reproduce"]["reproduction"])
with open_repository(pathlib.Path.cwd()) as repository:
    with open_workspace(repository, Settings(repeats=2)) as workspace:
        red = repository.tree(pin.commit)
        assert red.id == pin.tree
        patched = red.apply(steps["handoff"]["patch"])
        prover = Prover(workspace, Settings(repeats=2), Redactor())
        proof = prover.prove(Base(red, found), patched, ["agent"])
        print(proof.verdict)
"""


def test_one_process_proposes_and_another_proves_in_another_clone(project, tmp_path):
    go_red(project)
    steps = json.dumps({s["name"]: s["data"] for s in records(fix(project).json["run"], "step")})
    assert "regreen-scratch" not in steps
    project.git("clone", "-q", ".", str(tmp_path / "elsewhere"))
    argv = [sys.executable, "-c", PROVE_ELSEWHERE]
    verdict = subprocess.check_output(argv, input=steps, text=True, cwd=tmp_path / "elsewhere")
    assert verdict == "passed\n"


@pytest.mark.slow
@pytest.mark.parametrize("rest", ["N=1\n", "N = os.sep\nM = unknown\n"])
def test_a_later_step_is_mended_by_its_fixer_or_put_to_a_person(project, tmp_path, rest):
    first, later = "ruff check --select F401 .", "ruff format --check . && ruff check --select F ."
    workflow = f"jobs:\n  unit:\n    steps:\n      - run: {first}\n      - run: {later}\n"
    source = f"import os\nimport sys\n\n{rest}"
    project.commit({".github/workflows/ci.yml": workflow, "app.py": source})
    said = "app.py:2:8: F401 [*] `sys` imported but unused\nFound 1 error."
    (tmp_path / "job.log").write_text(github(run_step(first, said, 1)))
    result = regreen("fix", "--json", tmp_path / "job.log", cwd=project.path).json
    assert result["outcome"] == ("needs_person" if "unknown" in rest else "fixed")
    assert "-import sys" in result["patch"]
    assert ("+N = 1" in result["patch"]) == (rest == "N=1\n")
    assert ("would stay red" in result["message"]) == ("unknown" in rest)


def test_an_agent_that_repeats_itself_is_not_called_again(project, tmp_path):
    go_red(project)
    result = fix(project, "--agent", agent(tmp_path / "agent", CHEATS["edits"])).json
    assert len(list((tmp_path / "agent").glob("round*"))) == 2
    first = result["options"][0]
    assert (first["proposer"], first["approves"]) == ("agent", "test_change")


def test_a_command_that_was_ended_for_its_memory_is_no_red_test(project, monkeypatch):
    project.commit({"big.py": "import time\n\ndata = b'a' * (300 << 20)\ntime.sleep(9)\n"})
    monkeypatch.setenv("REGREEN_MEMORY_MB", "100")
    answer = fix(project, command=(sys.executable, "big.py"))
    assert answer.exit_code == 2 and "memory_mb = 100" in answer.json["error"]
