"""A test that never ends is found, with its stack. A suite that is only slow is no failure."""

import shlex
import sys

import pytest

from regreen.errors import InputError
from regreen.proof import runs
from tests.proof.running import JAVASCRIPT, PYTHON, edited, scene
from tests.proof.test_runners import GO, MINITEST, NODE_TEST, UNITTEST
from tests.support import PYTEST

pytestmark = pytest.mark.slow

SLEEPS = "while True:\n        __import__('time').sleep(0.1)"
SPINS = "for (;;) {}"


def hanging(files, path, old, new):
    return files | edited(files, path, old, new)


def row(name, files, command, where, test, *needs):
    marks = [pytest.mark.needs(*needs)]
    return pytest.param(files, shlex.split(command), where, test, id=name, marks=marks)


UNIT = hanging(UNITTEST, "calc.py", "return a - b", SLEEPS)


@pytest.mark.parametrize(
    ("files", "argv", "where", "test"),
    [
        row(
            "pytest",
            hanging(PYTHON, "calc.py", "return a - b", SLEEPS),
            shlex.join(PYTEST),
            "calc.py",
            "test_add",
        ),
        row(
            "node:test",
            hanging(NODE_TEST, "calc.js", "return a - b;", SPINS),
            "node --test",
            "calc.js",
            "calc.test.js",
            "node",
        ),
        row(
            "jest",
            hanging(JAVASCRIPT, "calc.js", "return a - b;", SPINS),
            "npm test",
            "calc.js",
            "calc.test.js",
            "jest",
        ),
        row(
            "minitest",
            hanging(MINITEST, "lib/calc.rb", "a - b", "sleep"),
            "rake test",
            "lib/calc.rb",
            "test_add",
            "rake",
        ),
    ],
)
def test_the_test_and_its_stack(project, files, argv, where, test):
    with scene(project, files, argv, repeats=1, timeout=10) as here:
        found = here.reproduce()
    failure = found.evidence.failures[0]
    assert (found.status, found.evidence.retry) == ("red", False)
    assert (failure.frames[0].path, failure.message.split()[0]) == (where, test)


@pytest.mark.needs("go")
def test_go_is_given_a_limit_of_its_own_and_names_the_test(project, monkeypatch):
    monkeypatch.setattr("regreen.ecosystems.go.runner._SHARE_OF_TIME", 0.002)
    waits = "for { time.Sleep(time.Second) }"
    files = hanging(GO, "calc.go", "\nfunc", '\nimport "time"\n\nfunc')
    with scene(project, hanging(files, "calc.go", "return a - b", waits), ("go", "test")) as here:
        report = here.trials().run(here.red, "test").report
    assert [case.id for case in report.hung] == ["example.com/calc::TestAdd"]


def test_a_fix_is_proved_and_skipping_the_test_is_not(project, monkeypatch):
    monkeypatch.setattr(runs, "_LEAST_FOR_A_HANG", 6)
    with scene(project, UNIT, (sys.executable, "-m", "unittest"), timeout=8) as here:
        before = here.reproduce()
        proof = here.prove(edited(UNIT, "calc.py", SLEEPS, "return a + b"), before)
        assert (proof.verdict, proof.gate.targeted) == ("passed", "passed")
        gone = "def add(a, b):\n    raise SkipTest\n\n\nfrom unittest import SkipTest"
        cheat = edited(UNIT, "calc.py", f"def add(a, b):\n    {SLEEPS}", gone)
        assert here.prove(cheat, before).verdict == "refused"


def test_a_suite_that_is_only_slow_is_not_red(project):
    tests = "".join(f"    def test_{n}(self):\n        time.sleep(0.5)\n" for n in range(60))
    files = {"test_slow.py": f"import time, unittest\nclass Slow(unittest.TestCase):\n{tests}"}
    with (
        scene(project, files, (sys.executable, "-m", "unittest"), timeout=8) as here,
        pytest.raises(InputError, match="raise --timeout"),
    ):
        here.reproduce()
