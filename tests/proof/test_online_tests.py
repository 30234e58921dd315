"""A test that passed in CI, and needs the internet here, blames nobody."""

import sys

import pytest

from tests.proof.running import PYTEST, PYTHON, PYTHON_FIX, evidence_of, scene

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
    assert any(note.startswith("Not run: test_net.py::T::test_net") for note in proof.notes)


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
