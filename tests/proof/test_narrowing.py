"""Everything but the red run and the green one runs only the tests concerned."""

import shlex
import sys

import pytest

from regreen.ecosystems.runner import runner_named
from regreen.proof.narrowing import named_in
from regreen.proof.prover import Base
from regreen.workflow import JobPlan
from tests.logs.support import output
from tests.proof.running import (
    JAVASCRIPT,
    JAVASCRIPT_FIX,
    PYTHON,
    PYTHON_FIX,
    edited,
    evidence_of,
    scene,
)
from tests.proof.test_runners import GO, MINITEST, NODE_TEST, RSPEC, RUST, UNITTEST
from tests.support import PYTEST

pytestmark = pytest.mark.slow

PYTEST_LINE = shlex.join(PYTEST)
CTEST = {
    "CTestTestfile.cmake": 'add_test("adds+" /bin/false)\nadd_test(doubles /bin/true)\n',
}
RUST_PAIR = RUST | {"tests/more.rs": "#[test]\nfn doubles() {}\n"}


def behind_npm(files, script):
    other = files["calc.test.js"].replace("adds", "sums").replace("add(2, 3)", "5")
    manifest = f'{{"scripts": {{"test": "{script}"}}}}'
    return files | {"package.json": manifest, "more.test.js": other}


def row(name, files, command, *needs):
    marks = [pytest.mark.needs(*needs), pytest.mark.slow] if needs else []
    return pytest.param(files, shlex.split(command), id=name, marks=marks)


@pytest.mark.parametrize(
    ("files", "argv"),
    [
        row("pytest without plugins", PYTHON, PYTEST_LINE),
        row("unittest", UNITTEST, f"{sys.executable} -m unittest"),
        row("jest", behind_npm(JAVASCRIPT, "jest test.js"), "npm test", "npm", "jest"),
        row("vitest", behind_npm(JAVASCRIPT, "vitest run --globals"), "npm test", "npm", "vitest"),
        row("mocha", behind_npm(JAVASCRIPT, "mocha *.test.js"), "npm test", "npm", "mocha"),
        row("node:test", behind_npm(NODE_TEST, "node --test"), "npm test", "npm"),
        row("go", GO, "go test ./...", "go"),
        row("cargo", RUST_PAIR, "sh -c 'cargo test --no-fail-fast'", "cargo"),
        row("ctest", CTEST, "ctest", "ctest"),
        row("rspec", RSPEC, "rspec", "rspec"),
        row("minitest", MINITEST, "rake test", "rake"),
    ],
)
def test_a_narrowed_run_has_only_the_failing_test_and_a_listing_has_all(project, files, argv):
    with scene(project, files, argv) as here:
        trials = here.trials()
        whole = trials.run(here.red, "whole").report
        narrowed = trials.run(here.red, "narrowed", only=whole.having("failed")).report
        if listing := runner_named(whole.cases[0].runner).listing:
            listed = trials.run(here.red, "list", hook=listing.hook).report
            assert {case.id for case in listed.cases} == {case.id for case in whole.cases}
            assert not listed.having("failed")  # since none ran
            assert not listing.shows_skips or listed.ids("skipped") == whole.ids("skipped")
    assert len(whole.ids("failed")) == 1
    assert whole.ids("passed")
    assert (narrowed.ids("failed"), narrowed.ids("passed")) == (whole.ids("failed"), set())


@pytest.mark.needs("make")
def test_pytest_loads_only_the_failing_file_and_runs_only_the_failing_row(project):
    table = (
        "import pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_n(n):\n    assert n < 2\n"
    )
    files = {
        "test_table.py": table,
        "test_other.py": "print('other is loaded')\ndef test_n():\n    pass\n",
        "Makefile": f"test:\n\t{PYTEST_LINE} -s -k test_n\n",
    }
    with scene(project, files, ("make", "test"), env={}) as here:
        trials = here.trials()
        whole = trials.run(here.red, "whole")
        narrowed = trials.run(here.red, "narrowed", only=whole.report.having("failed"))
        assert ["other is loaded" in t.output.read_text() for t in (whole, narrowed)] == [1, 0]
    assert [case.id for case in narrowed.report.cases] == ["test_table.py::test_n[2]"]


@pytest.mark.parametrize(
    ("log", "first"),
    [
        ("pytest", ("pytest", "test_total", "tests/test_cart.py")),
        ("unittest", ("unittest", "tests.test_unit.CartTest.test_coffee", "tests/test_unit.py")),
        ("jest", ("jest", "cart adds prices", "test/cart.test.js")),
        ("vitest", ("vitest", "cart adds prices", "test/cart.test.js")),
        ("node-test-tap", ("node:test", "adds prices", "test/cart.test.js")),
        ("go-test", ("go", "TestTotal/two_prices", "cart/cart_test.go")),
        ("pytest-collection", None),
        ("ruff", None),
        ("phpunit", None),
    ],
)
def test_the_tests_that_a_log_names(project, tmp_path, log, first):
    paths = ("tests/test_cart.py", "tests/test_unit.py", "test/cart.test.js", "cart/cart_test.go")
    with scene(project, dict.fromkeys(paths, "")) as here:
        tests = named_in(evidence_of(tmp_path, output(log)), here.red, ".")
    assert next(((test.runner, test.name, test.file) for test in tests), None) == first


SUITE = {
    "calc.py": PYTHON["calc.py"] + "\n\nSIZES = [1, 2]\nKINDS = 'a'\nHAS_CACHE = True\n",
    "test_calc.py": PYTHON["test_calc.py"],
    "test_more.py": """import pytest

import calc


@pytest.mark.parametrize("size", calc.SIZES)
def test_size(size):
    assert size


@pytest.mark.parametrize("kind", calc.KINDS)
def test_kind(kind):
    assert kind


@pytest.mark.skipif(not calc.HAS_CACHE, reason="no cache")
def test_cache():
    pass


@pytest.mark.skip
def test_later():
    pass
""",
}
FIX = edited(SUITE, "calc.py", "a - b", "a + b")


def whole_runs(prover):
    """Those with a test that never failed, but for listings and runs that compare calls."""
    trials = [trial for key, trial in prover.cache.known.items() if key[2] == "0"]  # by its turn
    return sum("test_calc.py::test_twice" in trial.report.ids("passed") for trial in trials)


def proved_from_a_log(here, files):
    """The proof, and how often the whole command ran for it."""
    seen = here.trials().run(here.red, "in CI").evidence
    prover = here.prover
    before = prover.reproduce(here.red, JobPlan(here.command), seen)
    proof = prover.prove(Base(here.red, before), here.patched(files), ["agent"], minimise=False)
    return proof, whole_runs(prover)


def test_with_a_log_the_whole_command_runs_once(project):
    with scene(project, SUITE) as here:
        proof, whole = proved_from_a_log(here, FIX)
    assert (proof.verdict, proof.gate.targeted, whole) == ("passed", "passed", 1)


def test_also_when_the_log_names_subtests(project):
    with scene(project, UNITTEST, repeats=1) as here:
        before = here.reproduce(here.trials().run(here.red, "in CI").evidence)
    assert [case.id for case in before.report.cases] == ["test_calc.py::Calc::test_add"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("[1, 2]", "[1]", "test_size[2] no longer runs"),
        ("[1, 2]\nKINDS = 'a'", "[1]\nKINDS = 'ab'", "test_size[2] no longer runs"),  # same total
        ("= True", "= False", "test_cache is now skipped"),
    ],
)
def test_and_a_passing_test_that_the_patch_silences_is_still_noticed(project, old, new, said):
    with scene(project, SUITE, repeats=1) as here:
        proof, _ = proved_from_a_log(here, edited(FIX, "calc.py", old, new))
    assert said in proof.refusal


@pytest.mark.needs("go")
def test_so_is_a_subtest_under_a_runner_that_prints_no_totals(project):
    table = "\nfunc TestSizes(t *testing.T) { for _, s := range Sizes { t.Run(s, skip) } }\n"
    files = GO | {
        "calc.go": GO["calc.go"] + '\nvar Sizes = []string{"small"}\n',
        "calc_test.go": GO["calc_test.go"] + table + "\nfunc skip(*testing.T) {}\n",
    }
    fix = edited(files, "calc.go", "a - b", "a + b")
    with scene(project, files, ("go", "test", "./..."), repeats=1) as here:
        assert proved_from_a_log(here, fix)[0].verdict == "passed"
        proof, _ = proved_from_a_log(here, edited(fix, "calc.go", '"small"', ""))
    assert "TestSizes/small no longer runs" in proof.refusal


def test_a_hunk_that_the_failing_test_needs_costs_no_whole_run(project):
    source = "def add(a, b):\n    return first(a) - b\n\n\n\n\ndef first(x):\n    return -x\n"
    files = PYTHON | {"calc.py": source + "\n\ndef twice(a):\n    return a * 2\n"}
    fix = edited(edited(files, "calc.py", "- b", "+ b"), "calc.py", "-x", "x")
    with scene(project, files, repeats=1) as here:
        prover = here.prover
        before = prover.reproduce(here.red, JobPlan(here.command), None)
        proof = prover.prove(Base(here.red, before), here.patched(fix), ["agent"])
    assert (proof.verdict, whole_runs(prover)) == ("passed", 2)


CACHED = {
    "rates.py": "RATES = {}\ndef names():\n    RATES['EUR'] = 2\n    return list(RATES)\n"
    "def convert(n):\n    RATES['EUR'] = 2\n    return n * RATES['EUR']\n",
    "test_rates.py": "from rates import convert, names\n"
    "def test_names():\n    assert names() == ['EUR']\n"
    "def test_convert():\n    assert convert(5) == 10\n",
}
LEANS = edited(CACHED, "rates.py", "(n):\n    RATES['EUR'] = 2\n", "(n):\n")
COLD = edited(LEANS, "rates.py", "RATES['EUR'] = 2\n    return list(RATES)", "return ['EUR']")


@pytest.mark.parametrize(("green", "verdict"), [({}, "refused"), (LEANS, "passed")])
def test_a_test_has_to_pass_alone_if_it_used_to(project, green, verdict):
    commit = project.commit(CACHED | green)
    with scene(project, COLD, repeats=1) as here:
        base = Base(here.red, here.reproduce(), green=commit)
        patch = edited(
            COLD, "rates.py", "return ['EUR']", "RATES.update(EUR=2)\n    return ['EUR']"
        )
        proof = here.prover.prove(base, here.patched(patch), ["agent"])
    assert proof.verdict == verdict
    assert "fails alone" in proof.refusal + " ".join(proof.notes)


def test_a_file_that_loads_again_has_to_make_the_tests_that_it_used_to(project):
    commit = project.commit(SUITE | FIX)
    red = edited(FIX, "calc.py", "SIZES = [1, 2]\n", "")
    with scene(project, red, repeats=1) as here:
        patched = here.patched(edited(red, "calc.py", "HAS_CACHE", "SIZES = [1]\nHAS_CACHE"))
        proof = here.prover.prove(
            Base(here.red, here.reproduce(), green=commit), patched, ["agent"]
        )
    assert any("test_size[2] ran at the last green" in found.message for found in proof.findings)
    assert proof.verdict != "passed"


def test_a_probe_of_a_tree_that_loops_ends_soon(project):
    with scene(project, PYTHON, repeats=1) as here:
        probe = here.prover.probe(here.red, here.reproduce())
        assert probe(here.patched(PYTHON_FIX)) is False
        assert probe(here.patched({"test_calc.py": "def test_old():\n    pass\n"})) is False
        endless = here.patched({"calc.py": "import time\ntime.sleep(900)\n"})
        assert probe(endless) is None
        assert probe.run(endless).timed_out


@pytest.mark.parametrize(
    ("words", "left"), [((), ["./a.spec.js"]), (("unit",), ["./a.test.js", "./a.spec.js"])]
)
def test_related_files_that_node_has_found_itself_are_not_run_again(words, left):
    assert runner_named("node:test").files.words(words, ["./a.test.js", "./a.spec.js"]) == left


@pytest.mark.needs("node")
@pytest.mark.parametrize("reporter", ["tap", "spec"])
def test_namesakes_that_fail_under_node_each_have_their_file(project, reporter):
    files = NODE_TEST | {"more.test.js": NODE_TEST["calc.test.js"]}
    with scene(project, files, ("node", "--test", f"--test-reporter={reporter}")) as here:
        failed = here.trials().run(here.red, "whole").report.having("failed")
    assert [(case.name, case.file) for case in failed] == [
        ("adds", "calc.test.js"),
        ("adds #2", "more.test.js"),
    ]


@pytest.mark.needs("node")
def test_a_skipped_test_is_run_without_the_patch_in_its_own_file(project):
    test = 'const { it } = require("node:test");\n'
    files = NODE_TEST | {
        "later.test.js": test + 'it.skip("rounds", () => {});\n',
        "other.test.js": test + 'console.log("other is loaded");\nit("opens", () => {});\n',
    }
    with scene(project, files, ("node", "--test"), repeats=1) as here:
        prover, seen = here.prover, here.trials().run(here.red, "in CI").evidence
        base = Base(here.red, prover.reproduce(here.red, JobPlan(here.command), seen))
        proof = prover.prove(base, here.patched(JAVASCRIPT_FIX), ["agent"])
        # A run that records calls takes passing tests too, for the inputs that they bring.
        outputs = [run.output.read_text() for run in prover.cache.known.values() if not run.calls]
    assert (proof.verdict, sum("other is loaded" in text for text in outputs)) == ("passed", 1)
