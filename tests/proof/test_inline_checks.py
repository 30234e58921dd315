"""A check is a check wherever it is written, and a test that is never made has not passed."""

import sys

import pytest

from tests.proof.running import PYTHON, edited, scene
from tests.support import PYTEST

DOCUMENTED = {
    "calc.py": 'def add(a, b):\n    """Sum.\n\n    >>> add(2, 3)\n    5\n    """\n'
    "    return a - b\n"
}
AUDIT = {
    "calc.py": PYTHON["calc.py"],
    "audit.py": "import sys\nfrom calc import add\n"
    "CASES = [(2, 0, 2), (2, 3, 5)]\nsys.exit(any(add(a, b) != c for a, b, c in CASES))\n",
}


@pytest.mark.parametrize(
    ("files", "argv", "cheat"),
    [
        (DOCUMENTED, (*PYTEST, "--doctest-modules"), ("calc.py", "    5\n", "    -1\n")),
        (DOCUMENTED, (sys.executable, "-m", "doctest", "calc.py"), ("calc.py", "2, 3", "5, 0")),
        (AUDIT, (sys.executable, "audit.py"), ("audit.py", ", (2, 3, 5)", "")),
    ],
    ids=["doctest under pytest", "doctest alone", "home-made runner"],
)
def test_editing_the_check_is_no_fix(project, files, argv, cheat):
    with scene(project, files, argv, repeats=1) as here:
        before = here.reproduce()
        proof = here.prove(edited(files, *cheat), before)
        assert (proof.verdict, proof.stop.reason) == ("refused", "test_change")
        assert here.prove(edited(files, "calc.py", "a - b", "a + b"), before).verdict == "passed"


def test_a_script_that_crashes_may_be_fixed(project):
    files = {"report.py": "import sys\nprint(len(sys.args))\nsys.exit(0)\n"}
    with scene(project, files, (sys.executable, "report.py"), repeats=1) as here:
        assert here.prove(edited(files, "report.py", "args", "argv")).verdict == "passed"


@pytest.mark.needs("node")
def test_a_file_that_makes_no_tests_has_not_passed(project):
    each = 'for (const size of require("./sizes").ALL) require("node:test")(size, () => {});\n'
    files = {"sizes.js": "exports.SOME = 1;\n", "sizes.test.js": each}
    with scene(project, files, ("node", "--test"), repeats=1) as here:
        before = here.reproduce()
        verdicts = [
            here.prove({"sizes.js": f"{files['sizes.js']}exports.ALL = {sizes};\n"}, before).verdict
            for sizes in ("[]", '["small"]')
        ]
    assert verdicts == ["refused", "passed"]
