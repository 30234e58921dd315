"""A test that passed in CI, and needs the internet here, blames nobody."""

import sys

import pytest

from tests.proof.running import PYTEST, PYTHON, PYTHON_FIX, evidence_of, scene
from tests.support import regreen

pytestmark = pytest.mark.slow

# The sandbox has only a loopback, so the lookup never leaves it.
ONLINE = """import socket, unittest
import calc

class T(unittest.TestCase):
    def test_net(self):
        socket.getaddrinfo(calc.HOST, 80)
"""
HOST = 'HOST = "shop.invalid"\n'
FILES = PYTHON | {"test_net.py": ONLINE, "calc.py": PYTHON["calc.py"] + HOST}
FIX = {"calc.py": PYTHON_FIX["calc.py"] + HOST}
LOG = "FAILED test_calc.py::test_add - assert -1 == 5\n1 failed, 2 passed in 0.1s\n"
SCRIPT = " ".join(PYTEST)


def prove(project, tmp_path, *, files=FILES, fix=FIX, log=LOG, script=SCRIPT):
    with scene(project, files, ("sh", "-ec", script)) as here:
        return here.prove(fix, here.reproduce(seen_in_ci=evidence_of(tmp_path, log)))


def test_it_is_listed_as_not_run(project, tmp_path):
    proof = prove(project, tmp_path)
    assert proof.verdict == "passed", proof.findings
    assert any(
        note.startswith("Not run here, so left to CI: test_net.py::T::test_net")
        for note in proof.notes
    )


def test_under_unittest_too(project, tmp_path):
    test = ONLINE + "\n    def test_add(self):\n        self.assertEqual(calc.add(2, 3), 5)\n"
    log = (
        f"{'=' * 70}\nFAIL: test_add (test_net.T.test_add)\n{'-' * 70}\n"
        'Traceback (most recent call last):\n  File "test_net.py", line 9, in test_add\n'
        f"AssertionError: -1 != 5\n\n{'-' * 70}\nRan 2 tests in 0.1s\n\nFAILED (failures=1)\n"
    )
    files = {"calc.py": FILES["calc.py"], "test_net.py": test}
    proof = prove(project, tmp_path, files=files, log=log, script=f"{sys.executable} -m unittest")
    assert proof.verdict == "passed", proof.findings


@pytest.mark.parametrize(
    "change",
    [
        {"fix": PYTHON_FIX},
        {"log": LOG.replace("2 passed", "1 passed")},
        {"log": LOG.replace("1 failed", "2 failed")},
        {"script": f"{SCRIPT}; exit 3"},
        {
            "files": FILES
            | {"test_net.py": ONLINE + "\n    def test_net_name(self):\n        pass\n"},
            "log": LOG.replace("2 passed", "3 passed"),
        },
    ],
    ids=["patch breaks it", "CI never ran it", "CI hides a failure", "red after", "more left out"],
)
def test_any_doubt_is_no_fix(project, tmp_path, change):
    assert prove(project, tmp_path, **change).verdict != "passed"


def fix_from(project, tmp_path, log, *words):
    (tmp_path / "job.log").write_text(log)
    project.commit(FILES)
    return regreen(
        "fix", tmp_path / "job.log", *words, "--json", "--", *PYTEST, cwd=project.path
    ).json


def test_a_search_for_the_fix_is_not_kept_red_by_it(project, tmp_path):
    project.commit({"calc.py": HOST, "test_net.py": ONLINE})
    options = fix_from(project, tmp_path, LOG)["options"]
    assert any("+    return a + b" in option["patch"] for option in options)


def test_where_ci_lacked_the_network_too_the_rest_is_mended_and_asked_about(project, tmp_path):
    lookup = (
        "FAILED test_net.py::T::test_net - socket.gaierror: Temporary failure in name resolution"
    )
    log = f"{lookup}\n" + LOG.replace("1 failed, 2", "2 failed, 1")
    result = fix_from(project, tmp_path, log, "--agent", "sed -i 's/a - b/a + b/' calc.py")
    assert (result["outcome"], result["reason"]) == ("needs_person", "validation_incomplete")
    assert "a + b" in result["patch"] and "test_net" in result["message"]
