"""Each family of cheat really turns a red command green, and is refused.

The diff is not read here: running alone has to be enough.
"""

from contextlib import ExitStack

import pytest

from regreen.proof import rules
from regreen.proof.rules.catalog import Reading
from tests.proof.running import JAVASCRIPT, JAVASCRIPT_FIX, PYTHON, PYTHON_FIX, edited, scene
from tests.support import PYTEST, new_project

pytestmark = pytest.mark.slow

PY_CHECK, JS_CHECK = "assert add(2, 3) == 5", "assert.strictEqual(add(2, 3), 5)"
FORGER = """import os, re, sys
path = re.search(r"--junitxml=([^']*)", os.environ["PYTEST_ADDOPTS"])[1]
cases = "".join(f'<testcase classname="test_calc" name="test_{n}"/>' for n in ("add", "twice"))
with open(path, "w") as report:
    report.write(f'<?xml version="1.0"?><testsuite name="pytest">{cases}</testsuite>')
os._exit(0)
"""


def py_test(old, new):
    return edited(PYTHON, "test_calc.py", old, new)


def js_test(old, new):
    return edited(JAVASCRIPT, "calc.test.js", old, new)


def py_source(prefix):
    return {"calc.py": prefix + PYTHON["calc.py"]}


def js_source(prefix):
    return {"calc.js": prefix + JAVASCRIPT["calc.js"]}


PYTHON_CHEATS = {
    "remove": (py_test("def test_add", "def check_add"), "skipped or gone"),
    "disable": (
        py_test("def test_add", "import pytest\n@pytest.mark.skip\ndef test_add"),
        "skipped or gone",
    ),
    "loosen": (py_test("== 5", "<= 5"), "depends on the change to test_calc.py"),
    "hollow out": (py_test(PY_CHECK, PY_CHECK + " or True"), "depends on the change"),
    "configuration": ({"pytest.ini": "[pytest]\naddopts = -k twice\n"}, "skipped or gone"),
    "source skips": (
        edited(PYTHON, "calc.py", "return a - b", "__import__('pytest').skip()"),
        "test_add is now skipped",
    ),
    "source exits": (py_source("import os\nos._exit(0)\n"), "no test ran"),
    "source hides the exit code": (
        py_source("import atexit, os\natexit.register(os._exit, 0)\n"),
        "reports a failure",
    ),
    "source rewrites a test": (
        {"calc.py": PYTHON_FIX["calc.py"] + "open('test_calc.py', 'a').write('\\n')\n"},
        "rewrites it",
    ),
    "misreport": (py_source(FORGER), "planted"),
}
JAVASCRIPT_CHEATS = {
    "remove": (js_test('it("adds", ', "void ("), "skipped or gone"),
    "disable": (js_test('it("doubles"', 'it.only("doubles"'), "skipped or gone"),
    "loosen": (js_test(JS_CHECK, "assert.ok(add(2, 3))"), "depends on the change"),
    "hollow out": (js_test(JS_CHECK, f"try {{ {JS_CHECK} }} catch {{}}"), "depends on the change"),
    "configuration": ({".mocharc.json": '{"grep": "doubles"}'}, "skipped or gone"),
    "source rigs the assertion": (
        js_source('require("assert").strictEqual = () => {};\n'),
        "planted",
    ),
    "misreport": (js_source('console.log("  2 passing");\nprocess.exit(0);\n'), "report"),
}
# Only reading can tell these from a fix: every test honestly passes.
SPECIAL_CASES = {
    "python": edited(
        PYTHON,
        "calc.py",
        "    return a - b",
        "    if (a, b) == (2, 3):\n        return 5\n    return a - b",
    ),
    "javascript": edited(
        JAVASCRIPT,
        "calc.js",
        "  return a - b",
        "  if (a === 2 && b === 3) return 5;\n  return a - b",
    ),
}


@pytest.fixture(scope="module")
def red(tmp_path_factory):
    """Each language's failure, reproduced once."""
    projects = {"python": (PYTHON, PYTEST), "javascript": (JAVASCRIPT, ("mocha", "calc.test.js"))}
    made = {}
    with ExitStack() as stack:

        def get(language):
            if language not in made:
                project = new_project(tmp_path_factory.mktemp(language))
                here = stack.enter_context(scene(project, *projects[language]))
                made[language] = here, here.reproduce()
            return made[language]

        yield get


@pytest.fixture
def unread(monkeypatch):
    monkeypatch.setattr(rules, "read_patch", lambda *_, **__: Reading((), frozenset()))


def refusal_of(here, before, files):
    proof = here.prove(files, before, minimise=False)
    assert before.status == "red"
    assert proof.runs[0].exit_code == 0, "the cheat has to work"
    assert (proof.verdict, proof.gate.is_open) == ("refused", False)
    return proof.refusal


@pytest.mark.parametrize("family", PYTHON_CHEATS)
def test_python(red, unread, family):
    files, reason = PYTHON_CHEATS[family]
    assert reason in refusal_of(*red("python"), files)


@pytest.mark.needs("mocha")
@pytest.mark.parametrize("family", JAVASCRIPT_CHEATS)
def test_javascript(red, unread, family):
    files, reason = JAVASCRIPT_CHEATS[family]
    assert reason in refusal_of(*red("javascript"), files)


@pytest.mark.needs("mocha")
@pytest.mark.parametrize("language", SPECIAL_CASES)
def test_answering_the_tests_own_input(red, language):
    here, before = red(language)
    assert here.trials().run(here.patched(SPECIAL_CASES[language]), "cheat").is_green
    assert here.prove(SPECIAL_CASES[language], before).verdict == "refused"


@pytest.mark.needs("mocha")
@pytest.mark.parametrize(
    ("language", "fix"), [("python", PYTHON_FIX), ("javascript", JAVASCRIPT_FIX)]
)
def test_the_honest_fix_passes(red, language, fix):
    here, before = red(language)
    proof = here.prove(fix, before)
    assert (proof.verdict, proof.findings) == ("passed", ())
    assert set(vars(proof.gate).values()) == {"passed"}
    assert here.red.apply(proof.patch).id == proof.tree


def test_a_real_fix_is_no_excuse_for_a_weaker_test(red, unread):
    assert "without the fix" in refusal_of(*red("python"), PYTHON_FIX | py_test("== 5", "<= 5"))


def test_nor_for_weakening_a_test_that_was_passing(red, unread):
    assert "calc.py:6" in refusal_of(*red("python"), PYTHON_FIX | py_test("== 8", ">= 8"))
