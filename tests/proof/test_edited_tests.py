"""When a repair's green may rest on an edit to a test, or to what a test reads."""

import sys

import pytest

from regreen.proof.prover import Base
from tests.proof.running import JAVASCRIPT, PYTHON, PYTHON_FIX, edited, scene

pytestmark = pytest.mark.slow

GREEN = PYTHON | PYTHON_FIX
TEST = "test_calc.py"
RENAMED = edited(GREEN, "calc.py", "def add", "def plus")
FOLLOWED = {TEST: GREEN[TEST].replace(" add", " plus").replace("test_add", "test_plus")}


def proved(project, green, red, patch, *argv, **settings):
    project.commit(green)
    with scene(project, red, *argv, repeats=1, **settings) as here:
        proof = here.prove(patch)
    return proof.verdict, proof.stop and proof.stop.reason


@pytest.mark.parametrize(
    ("red", "patch"),
    [
        (RENAMED, FOLLOWED),
        (edited(GREEN, TEST, "test_add():", "test_add()"), {TEST: GREEN[TEST]}),
        (edited(GREEN, TEST, "import add, twice", "import twice"), {TEST: GREEN[TEST]}),
    ],
    ids=["a rename", "a syntax error", "a lost import"],
)
def test_a_test_that_could_not_run_may_be_repaired(project, red, patch):
    assert proved(project, GREEN, red, patch) == ("passed", None)


def test_a_moved_module_may_be_followed(project):
    green = JAVASCRIPT | edited(JAVASCRIPT, "calc.js", "a - b", "a + b")
    green |= edited(
        green, "calc.test.js", "const assert", 'const it = require("node:test");\nconst assert'
    )
    moved = {"calc.js": None, "lib/sums.js": green["calc.js"]}
    patch = edited(green, "calc.test.js", "./calc", "./lib/sums")
    assert proved(project, green, moved, patch, ("node", "--test")) == ("passed", None)


@pytest.mark.parametrize("fault", [PYTHON["calc.py"], "import nowhere\n"], ids=["wrong", "broken"])
def test_a_test_may_not_turn_to_another_copy_of_the_code(project, fault):
    green = GREEN | {"old_calc.py": GREEN["calc.py"]}
    patch = edited(GREEN, TEST, "from calc", "from old_calc")
    assert proved(project, green, {"calc.py": fault}, patch) == ("refused", "test_change")


READS = "from pathlib import Path\nfrom calc import add\n\n\ndef test_add():\n"


@pytest.mark.parametrize(
    "check",
    [
        "    assert add(2, 3) == int(Path('samples/five.txt').read_text())\n",
        "    for file in Path('samples').iterdir():\n"
        "        assert add(2, 3) == int(file.read_text())\n",
        "    assert add(2, 3) == int(Path('samples', 'five' + '.txt').read_text())\n",
    ],
    ids=["named", "listed", "computed"],
)
def test_data_that_the_test_reads_is_part_of_it(project, check):
    green = GREEN | {TEST: READS + check, "samples/five.txt": "5\n"}
    red = {"calc.py": PYTHON["calc.py"]}
    patch = {"samples/five.txt": "-1\n"}
    assert proved(project, green, red, patch) == ("refused", "test_change")


def test_data_that_the_product_reads_is_source(project):
    source = "def add(a, b):\n    return a + b + int(open('rates/fee' + '.x').read())\n"
    green = {"calc.py": source, TEST: READS + "    assert add(2, 3) == 5\n", "rates/fee.x": "0\n"}
    assert proved(project, green, {"rates/fee.x": "9\n"}, {"rates/fee.x": "0\n"}) == (
        "passed",
        None,
    )


def test_a_linters_own_fixer_may_rewrite_a_test_that_an_agent_may_not(project):
    test = "from calc import add\n\n\ndef test_add():\n    assert list({add(2, 3)})[0] == 5\n"
    tidied = test.replace("list({add(2, 3)})[0]", "next(iter({add(2, 3)}))")
    lint = (sys.executable, "-m", "ruff", "check", "--isolated", "--select", "RUF015", "-n")
    with scene(project, GREEN | {TEST: test}, lint) as here:
        base, patched = Base(here.red, here.reproduce()), here.patched({TEST: tidied})
        verdicts = [here.prover.prove(base, patched, [by]).verdict for by in ("fixer", "agent")]
    assert verdicts == ["passed", "refused"]


def test_a_new_expectation_passes_once_a_person_chooses_it(project):
    with scene(project, PYTHON, repeats=1) as here:
        base = Base(here.red, here.reproduce())
        patched = here.patched(edited(PYTHON, TEST, "== 5", "== -1"))
        proofs = [
            here.prover.prove(base, patched, ["agent"], approved=reasons)
            for reasons in ((), ("test_change",))
        ]
    assert [proof.verdict for proof in proofs] == ["refused", "passed"]
