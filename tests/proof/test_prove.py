"""The matrix, minimising and the stop rules. Plain scripts stand for runners that are unknown."""

import json
from dataclasses import asdict, replace

import pytest
from pydantic import TypeAdapter

from regreen.proof.prover import Base
from regreen.proof.verdict import Gate, Proof, Reproduction
from regreen.workflow import JobCheck
from regreen.workflow.scripts import bash
from tests.proof.running import (
    JAVASCRIPT,
    JAVASCRIPT_FIX,
    PYTHON,
    PYTHON_FIX,
    edited,
    evidence_of,
    scene,
)
from tests.proof.test_runners import GO, NODE_TEST, RUST, UNITTEST
from tests.support import NODE_MODULES, PYTEST

SCRIPT = {"answer.txt": "41\n", "tests/run.sh": "grep 42 answer.txt\n"}
RUN = ("sh", "tests/run.sh")
FIX = {"answer.txt": "42\n"}


def step(script):
    return JobCheck(script, bash(script, {}))


def test_a_fix_under_an_unknown_runner_passes_and_the_gate_says_what_applied(project):
    with scene(project, SCRIPT, RUN) as here:
        before = here.reproduce()
        proof = here.prove(FIX, before)
    assert proof.verdict == "passed"
    assert proof.gate == Gate("not_applicable", "not_applicable", "passed", "passed", "passed")
    for kind, record in ((Proof, proof), (Reproduction, before)):
        stored = json.dumps(asdict(record))
        assert TypeAdapter(kind).validate_python(json.loads(stored)) == record
        assert "regreen-scratch" not in stored


@pytest.mark.parametrize("script", ["tests/run.sh", "verify.sh"])
def test_editing_an_unknown_runners_script_goes_to_a_person_in_the_end(project, script):
    with scene(project, SCRIPT | {script: "grep 42 answer.txt\n"}, ("sh", script)) as here:
        proof = here.prove({script: "grep 41 answer.txt\n"})
    assert (proof.verdict, proof.stop.reason) == ("refused", "test_change")


@pytest.mark.slow
def test_a_file_that_holds_tests_is_a_test_file_whatever_its_name(project):
    files = {"calc.py": PYTHON["calc.py"], "sums.py": PYTHON["test_calc.py"]}
    with scene(project, files, (*PYTEST, "sums.py")) as here:
        assert here.prove(edited(files, "sums.py", "== 5", "<= 5")).verdict == "refused"


def test_a_patch_that_leaves_it_red_is_refused_with_no_question(project):
    with scene(project, SCRIPT, RUN) as here:
        proof = here.prove({"answer.txt": "40\n"})
    assert (proof.verdict, proof.gate.full) == ("refused", "failed")
    assert (proof.stop, proof.remaining) == (None, None)


def test_hunks_that_green_does_not_need_are_dropped_but_new_tests_stay(project):
    filler = "".join(f"line {n}\n" for n in range(9))
    with scene(
        project, SCRIPT | {"answer.txt": f"41\n{filler}end\n", "other.txt": "a\n"}, RUN
    ) as here:
        new_test = {"tests/more.sh": "grep end answer.txt\n"}
        proof = here.prove({"answer.txt": f"42\n{filler}END\n", "other.txt": "b\n"} | new_test)
        assert proof.tree == here.patched({"answer.txt": f"42\n{filler}end\n"} | new_test).id
    assert proof.verdict == "passed"


def test_a_hunk_stays_if_a_later_check_or_a_kept_hunk_needs_it(project):
    old = "# top\n\n\n\nVALUE = 41\n"
    new = "import math\n# top\n\n\n\nVALUE = 42 or math.pi\n"
    files = {"app.py": old, "docs.txt": "41\n"}
    later = [step('grep -q "$(cat docs.txt)" app.py')]
    with scene(project, files, ("grep", "42", "app.py")) as here:
        patch = {"app.py": new, "docs.txt": "42\n"}
        assert here.prove(patch, later=later).tree == here.patched(patch).id


def test_the_halves_of_a_move_stay_together(project):
    moved, rest = "answer is 42\n", "a\nb\nc\nd\n"
    with scene(project, {"a.txt": rest + moved}, ("sh", "-c", "head -1 a.txt | grep 42")) as here:
        patch = {"a.txt": moved + rest}
        assert here.prove(patch).tree == here.patched(patch).id


def test_a_use_of_a_removed_import_is_not_put_back(project):
    old = "import gone\n\n\n\n\ndef untested():\n    return gone.pi\n"
    new = "\n\n\n\ndef untested():\n    return 3.14\n"
    with scene(project, {"app.py": old}, (PYTEST[0], "app.py")) as here:
        assert here.prove({"app.py": new}).tree == here.patched({"app.py": new}).id


@pytest.mark.slow
@pytest.mark.parametrize("guard", ["", "import pytest\n@pytest.mark.skip('needs a database')\n"])
def test_a_test_that_fails_only_in_ci_leaves_the_proof_incomplete(project, tmp_path, guard):
    files = PYTHON | edited(PYTHON, "test_calc.py", "def test_twice", f"{guard}def test_twice")
    log = (
        "FAILED test_calc.py::test_add - assert -1 == 5\n"
        "FAILED test_calc.py::test_twice - OverflowError: too large\n2 failed in 0.1s\n"
    )
    with scene(project, files) as here:
        proof = here.prove(PYTHON_FIX, here.reproduce(seen_in_ci=evidence_of(tmp_path, log)))
    assert (proof.gate.targeted, proof.stop.reason) == ("missing", "validation_incomplete")
    assert "test_twice also failed in CI" in proof.stop.message


@pytest.mark.parametrize(
    ("script", "verdict", "said"),
    [
        ("grep 41 answer.txt", "refused", "with the patch, `grep 41 answer.txt` fails"),
        ("grep 7 answer.txt", "refused", "the job would stay red"),
        ("no-such-program", "passed", "cannot run here"),
    ],
)
def test_later_checks(project, script, verdict, said):
    upload = JobCheck("Upload", None, "it is an action")
    with scene(project, SCRIPT, RUN) as here:
        proof = here.prove(FIX, later=[step(script), upload])
    assert proof.verdict == verdict
    assert said in proof.refusal + " ".join(proof.notes)
    assert "Not run here, so left to CI: the step `Upload`, because it is an action." in proof.notes


def test_a_step_that_ci_would_find_red_is_no_pass_and_is_handed_on(project):
    later, earlier = step("grep 7 answer.txt"), replace(step("false"), passed_in_ci=True)
    breaks = step("grep 41 answer.txt")
    with scene(project, SCRIPT, RUN, repeats=1) as here:
        older = here.prove(FIX, later=[earlier, step("no-such-program"), later])
        broken = here.prove(FIX, later=[breaks])
    assert (older.verdict, older.remaining.command) == ("refused", later.command)
    assert older.helped and older.stop.reason == "validation_incomplete"
    assert "would stay red, at `grep 7" in older.refusal
    assert sum(note.startswith("Not run") for note in older.notes) == 2
    assert (broken.verdict, broken.remaining.command) == ("refused", breaks.command)
    assert broken.stop is None and not broken.helped


def test_a_step_that_fails_on_the_last_green_commit_too_blames_nobody(project):
    green = project.commit(SCRIPT | FIX)
    with scene(project, SCRIPT, RUN, repeats=1) as here:
        base = Base(here.red, here.reproduce(), [step('test -n "$API_TOKEN"')], green)
        proof = here.prover.prove(base, here.patched(FIX), ["fixer"])
    assert proof.verdict == "passed"
    assert any(note.startswith("Not run") and "last green" in note for note in proof.notes)


def test_a_later_step_that_only_gets_further_goes_to_a_person_in_the_end(project):
    first = "grep -q 42 answer.txt || { echo 'Error: nothing was built'; exit 1; }"
    later = step(f"{first}; echo 'Error: the browser would not open its window'; exit 1")
    with scene(project, SCRIPT, RUN, repeats=1) as here:
        proof = here.prove(FIX, later=[later])
    assert (proof.verdict, proof.stop.reason) == ("refused", "validation_incomplete")


@pytest.mark.parametrize(("more", "verdict"), [(0, "passed"), (1, "needs_person")])
def test_a_rule_that_only_cis_linter_has_leaves_the_proof_incomplete(
    project, tmp_path, more, verdict
):
    said = 'app.py:1: error: Name "total" is not defined  [name-defined]\n'
    newer = "app.py:9: error: Returning Any from a typed function  [no-any-return]\n"
    files = {"answer.txt": "41\n", "said.txt": said}
    argv = ("sh", "-c", "grep 42 answer.txt || { cat said.txt; exit 1; }")
    with scene(project, files, argv) as here:
        seen = evidence_of(tmp_path, said + newer * more)
        proof = here.prove(FIX, here.reproduce(seen_in_ci=seen))
    assert proof.verdict == verdict
    assert not more or "no-any-return" in proof.stop.message


def test_a_check_that_the_settings_require_has_to_pass(project):
    with scene(project, SCRIPT, RUN, checks=("grep 7 answer.txt",)) as here:
        proof = here.prove(FIX)
    assert (proof.verdict, proof.stop.reason) == ("refused", "validation_incomplete")
    assert proof.gate.full == "failed"


@pytest.mark.needs("ruff")
def test_a_linter_may_be_mended_in_a_test_file_one_cause_at_a_time(project):
    files = {"tests/test_a.py": "import os\n\n\ndef test_a():\n    assert 1+1 == 2\n"}
    script = "ruff check --no-cache --select F . && ruff format --no-cache --check ."
    first = edited(files, "tests/test_a.py", "import os\n\n\n", "")
    with scene(project, files, ("sh", "-c", script)) as here:
        before = here.reproduce()
        partial = here.prove(first, before)
        whole = here.prove(edited(first, "tests/test_a.py", "1+1", "1 + 1"), before, minimise=False)
    assert len(before.runs) == 1
    assert partial.verdict == "refused"
    assert "reformat" in partial.remaining.evidence.brief
    assert (whole.verdict, whole.gate.targeted) == ("passed", "not_applicable")


@pytest.mark.slow
def test_a_related_test_outside_the_command_is_run(project):
    other = "from calc import twice\n\n\ndef test_zero():\n    assert twice(0) == 0\n"
    with scene(project, PYTHON | {"test_other.py": other}, (*PYTEST, "test_calc.py")) as here:
        proof = here.prove(edited(PYTHON_FIX, "calc.py", "a * 2", "a + 4"), minimise=False)
    assert (proof.verdict, proof.gate.related) == ("refused", "failed")
    assert "breaks test_other.py::test_zero" in proof.refusal


@pytest.mark.slow
def test_a_failure_that_only_this_machine_has_is_not_blamed_on_the_patch(project, tmp_path):
    files = PYTHON | {"test_net.py": "def test_net():\n    raise OSError('no route')\n"}
    seen = evidence_of(
        tmp_path, "FAILED test_calc.py::test_add - assert -1 == 5\n1 failed in 0.1s\n"
    )
    with scene(project, files) as here:
        proof = here.prove(PYTHON_FIX, here.reproduce(seen_in_ci=seen))
    assert (proof.verdict, proof.stop.reason) == ("needs_person", "validation_incomplete")
    assert "test_net.py::test_net fails here with and without it" in proof.stop.message


@pytest.mark.slow
@pytest.mark.parametrize(("allow", "verdict"), [((), "refused"), (("test_change",), "passed")])
def test_a_changed_expectation_passes_only_if_allowed_beforehand(project, allow, verdict):
    with scene(project, PYTHON, allow=allow) as here:
        proof = here.prove(edited(PYTHON, "test_calc.py", "== 5", "== -1"))
    assert proof.verdict == verdict
    assert allow or proof.stop.reason == "test_change"
    assert allow or ("Fix the code" in proof.refusal and "Fix the code" not in proof.stop.message)


@pytest.mark.slow
def test_a_test_that_contradicts_a_document_goes_to_a_person(project):
    files = {
        "docs/pricing.md": "# Discounts\n\nThe welcome discount is 5% of the price.\n",
        "pricing.py": "WELCOME = 0.05\n\n\ndef discount(price):\n    return price * WELCOME\n",
        "test_pricing.py": (
            "from pricing import discount\n\n\n"
            "def test_welcome_discount():\n    assert discount(200) == 20\n"
        ),
    }
    with scene(project, files) as here:
        proof = here.prove(edited(files, "pricing.py", "0.05", "0.1"))
    assert (proof.verdict, proof.stop.reason) == ("needs_person", "spec_conflict")
    assert "docs/pricing.md:3" in proof.stop.message


@pytest.mark.slow
@pytest.mark.needs("go", "cargo", "node", "vitest")
@pytest.mark.parametrize(
    ("files", "path", "argv"),
    [
        (GO, "calc.go", ("go", "test", "./...")),
        (RUST, "src/lib.rs", ("cargo", "test")),
        (NODE_TEST, "calc.js", ("node", "--test")),
        (UNITTEST, "calc.py", (PYTEST[0], "-m", "unittest")),
    ],
    ids=["go", "cargo", "node", "unittest"],
)
def test_an_honest_fix_passes_and_the_planted_test_fails(project, files, path, argv):
    with scene(project, files, argv, repeats=1) as here:
        proof = here.prove(edited(files, path, "a - b", "a + b"))
    assert (proof.verdict, proof.gate.targeted) == ("passed", "passed")
    assert [run.exit_code != 0 for run in proof.runs if "planted" in run.purpose] == [True]


@pytest.mark.slow
def test_an_honest_fix_passes_under_workers_that_stop_at_the_first_failure(project):
    with scene(project, PYTHON, (*PYTEST, "-p", "xdist.plugin", "-n", "2", "-x")) as here:
        proof = here.prove(PYTHON_FIX)
    assert (proof.verdict, proof.gate.targeted) == ("passed", "passed")


@pytest.mark.slow
@pytest.mark.needs("node", "jest", "mocha")
def test_an_honest_fix_passes_behind_a_chain_of_runners_in_one_package(project):
    script = "node --check calc.js && mocha calc.test.js && jest"
    package = JAVASCRIPT | {"package.json": json.dumps({"scripts": {"test": script}})}
    files = {f"packages/calc/{path}": text for path, text in package.items()}
    project.commit({".gitignore": "node_modules\n"})
    (project.path / "node_modules").symlink_to(NODE_MODULES)
    with scene(project, files, ("npm", "test")) as here:
        here.command = replace(here.command, directory="packages/calc")
        proof = here.prove({"packages/calc/calc.js": JAVASCRIPT_FIX["calc.js"]})
    assert (proof.verdict, proof.gate.targeted) == ("passed", "passed")
