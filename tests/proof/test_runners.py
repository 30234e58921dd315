"""Each runner, really run, gives each test's identity and outcome."""

import json
import re
import sys

import pytest

from regreen.ecosystems.runner import Place, find_start, runner_named
from tests.proof.running import JAVASCRIPT, JAVASCRIPT_FIX, PYTHON, scene
from tests.support import PYTEST

PYTEST_LINE = " ".join(PYTEST)
UNITTEST = {
    "calc.py": PYTHON["calc.py"],
    "test_calc.py": """import unittest
from calc import add, twice

class Calc(unittest.TestCase):
    def test_add(self):
        for a in (1, 2):
            with self.subTest(a=a):
                self.assertEqual(add(a, 3), a + 3)
    def test_twice(self):
        self.assertEqual(twice(4), 8)
    @unittest.skip("later")
    def test_later(self):
        pass
""",
}
GO = {
    "go.mod": "module example.com/calc\n\ngo 1.21\n",
    "calc.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n",
    "calc_test.go": """package calc

import "testing"

func TestAdd(t *testing.T) {
	if Add(2, 3) != 5 {
		t.Fatal("wrong sum")
	}
}

func TestZero(t *testing.T) { t.Run("left", func(t *testing.T) {}) }
""",
}
RUST = {
    ".gitignore": "target\n",
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n",
    "tests/sums.rs": (
        "#[test]\nfn adds() {\n    assert_eq!(calc::add(2, 3), 5);\n}\n"
        "#[test]\n#[ignore]\nfn later() {}\n"
    ),
}
NODE_TEST = JAVASCRIPT | {
    "calc.test.js": 'const { it } = require("node:test");\n' + JAVASCRIPT["calc.test.js"]
}
RUBY = {
    "lib/calc.rb": (
        "module Calc\n  def self.add(a, b)\n    a - b\n  end\n\n"
        "  def self.twice(a)\n    a * 2\n  end\nend\n"
    )
}
RSPEC = RUBY | {
    "spec/calc_spec.rb": """require "calc"

RSpec.describe Calc do
  it("adds") { expect(Calc.add(2, 3)).to eq(5) }
  it('doubles "à la carte"') { expect(Calc.twice(4)).to eq(8) }
  it "rounds"
end
"""
}
MINITEST = RUBY | {
    "Rakefile": 'require "rake/testtask"\nRake::TestTask.new { |t| t.pattern = "test/*.rb" }\n',
    "test/calc_test.rb": """require "minitest/autorun"
require "calc"

class CalcTest < Minitest::Test
  def test_add = assert_equal(5, Calc.add(2, 3))
  def test_twice = assert_equal(8, Calc.twice(4))
  def test_round = skip
end
""",
}


def outcomes(project, files, argv):
    with scene(project, files, argv) as here:
        return {case.id: case.outcome for case in here.trials().run(here.red, "test").report.cases}


@pytest.mark.parametrize(
    "argv",
    [
        ("env", "PYTHONPATH=.", *PYTEST),
        ("sh", "test.sh"),
        pytest.param(("make", "test"), marks=pytest.mark.needs("make")),
    ],
    ids=["env", "script", "make"],
)
def test_pytest_reports_through_a_wrapper(project, argv):
    files = PYTHON | {"test.sh": PYTEST_LINE, "Makefile": f"test:\n\t{PYTEST_LINE}\n"}
    assert outcomes(project, files, argv) == {
        "test_calc.py::test_add": "failed",
        "test_calc.py::test_twice": "passed",
    }


def test_every_pytest_session_of_a_command_counts_but_a_nested_one_does_not(project):
    nested = (
        "import subprocess\n"
        f"def test_inner_fails():\n    assert subprocess.call([*{PYTEST}, 'inner.py'])\n"
    )
    files = PYTHON | {"test_outer.py": nested, "inner.py": "def test_no():\n    assert 0\n"}
    script = f"{PYTEST_LINE} test_outer.py && {PYTEST_LINE} test_calc.py -k twice"
    assert outcomes(project, files, ("sh", "-c", script)) == {
        "test_outer.py::test_inner_fails": "passed",
        "test_calc.py::test_twice": "passed",
    }


def test_a_report_that_the_command_asks_for_is_read_and_a_committed_one_is_not(project):
    forged = '<testsuite><testcase classname="old" name="forged"/></testsuite>'
    found = outcomes(project, PYTHON | {"old.xml": forged}, (*PYTEST, "--junitxml=out/new.xml"))
    assert set(found) == {"test_calc.py::test_add", "test_calc.py::test_twice"}


@pytest.mark.parametrize("start", ["", "PYTHONPATH=. "])
def test_unittest(project, start):
    files = UNITTEST | {"test.sh": f"{sys.executable} -m unittest"}
    assert outcomes(project, files, ("env", *start.split(), "sh", "test.sh")) == {
        "test_calc.Calc.test_add": "failed",
        "test_calc.Calc.test_twice": "passed",
        "test_calc.Calc.test_later": "skipped",
    }


def test_a_title_in_jests_report_need_not_be_text(tmp_path):
    test = {"ancestorTitles": ["day"], "title": [1, 2], "fullName": "day 1,2", "status": "passed"}
    suite = {"name": str(tmp_path / "a.test.js"), "status": "passed", "assertionResults": [test]}
    place = Place(tmp_path, tmp_path, ".", (), tmp_path)
    cases = runner_named("jest").written(json.dumps({"testResults": [suite]}), "jest", place)
    assert [case.id for case in cases] == ["a.test.js::day 1,2"]


def test_a_wrapper_that_clears_the_environment_still_gives_a_total(project):
    with scene(project, UNITTEST, ("env", "-i", sys.executable, "-m", "unittest")) as here:
        report = here.trials().run(here.red, "test").report
    assert (report.cases, report.counted) == ((), 2)


@pytest.mark.slow
@pytest.mark.needs("npm", "jest", "vitest", "mocha")
@pytest.mark.parametrize("script", ["jest", "vitest run --globals", "mocha calc.test.js"])
def test_javascript_runners_behind_npm(project, script):
    files = JAVASCRIPT | {"package.json": f'{{"scripts": {{"test": "{script}"}}}}'}
    assert outcomes(project, files, ("npm", "test")) == {
        "calc.test.js::adds": "failed",
        "calc.test.js::doubles": "passed",
    }


@pytest.mark.slow
@pytest.mark.needs("jest")
def test_jest_compiles_only_what_differs_from_the_first_tree_in_any_copy(project):
    files = JAVASCRIPT | {
        "package.json": '{"jest": {"transform": {"calc": "./compile.js"}}}',
        "compile.js": "exports.process = (code, path) => (console.log('made', path), { code });",
    }
    with scene(project, files, ("jest",)) as here:
        here.trials().run(here.red, "first")
        with here.workspace.copy(here.red):  # so that the next one is elsewhere
            trial = here.trials().run(here.patched(JAVASCRIPT_FIX), "second")
        assert re.findall(r"made .*/(.*)", trial.output.read_text()) == ["calc.js"]


@pytest.mark.needs("node")
@pytest.mark.parametrize("reporter", ["tap", "spec"])
def test_node_test(project, reporter):
    argv = ("node", "--test", f"--test-reporter={reporter}")
    assert outcomes(project, NODE_TEST, argv) == {"adds": "failed", "doubles": "passed"}


@pytest.mark.slow
@pytest.mark.needs("go")
@pytest.mark.parametrize("flags", [(), ("-json",)])
def test_go(project, flags):
    assert outcomes(project, GO, ("go", "test", *flags, "./...")) == {
        "example.com/calc::TestAdd": "failed",
        "example.com/calc::TestZero": "passed",
        "example.com/calc::TestZero/left": "passed",
    }


@pytest.mark.slow
@pytest.mark.needs("cargo")
def test_cargo(project):
    assert outcomes(project, RUST, ("cargo", "test")) == {
        "sums::adds": "failed",
        "sums::later": "skipped",
    }


@pytest.mark.parametrize("folder", ["target/surefire-reports", "build/test-results/test"])
def test_reports_where_maven_and_gradle_leave_them(project, folder):
    xml = (
        '<testsuite name="a.CalcTest"><testcase name="adds" classname="a.CalcTest">'
        '<failure message="no"/></testcase><testcase name="later" classname="a.CalcTest">'
        "<skipped/></testcase></testsuite>"
    )
    script = f"mkdir -p {folder} && cp report.txt {folder}/TEST-a.CalcTest.xml"
    assert outcomes(project, {"report.txt": xml}, ("sh", "-c", script)) == {
        "a.CalcTest::adds": "failed",
        "a.CalcTest::later": "skipped",
    }


@pytest.mark.needs("rspec")
def test_rspec(project):
    assert outcomes(project, RSPEC, ("rspec",)) == {
        "spec/calc_spec.rb::Calc adds": "failed",
        'spec/calc_spec.rb::Calc doubles "à la carte"': "passed",
        "spec/calc_spec.rb::Calc rounds": "skipped",
    }


@pytest.mark.needs("rspec")
def test_a_spec_that_cannot_load_is_a_broken_file(project):
    files = RSPEC | {"lib/calc.rb": "module Calc\n  def (\nend\n"}
    assert outcomes(project, files, ("rspec",)) == {"spec/calc_spec.rb": "failed"}


@pytest.mark.needs("rake")
def test_minitest_behind_rake(project):
    assert outcomes(project, MINITEST, ("rake", "test")) == {
        "test/calc_test.rb::CalcTest#test_add": "failed",
        "test/calc_test.rb::CalcTest#test_twice": "passed",
        "test/calc_test.rb::CalcTest#test_round": "skipped",
    }


@pytest.mark.parametrize(
    ("line", "started"),
    [
        ("uv run python -m pytest -q", "pytest"),
        ("./node_modules/.bin/vitest run", "vitest"),
        ("node --import tsx --test src", "node:test"),
        ("cargo +nightly test --all", "cargo"),
        ("bundle exec rspec", "rspec"),
        ("npm run test:unit", "npm"),
        ("./gradlew :app:test", "gradle"),
        ("pip install pytest", None),
        ("go vet ./...", None),
        ("cat pytest.ini", None),
    ],
)
def test_what_a_command_starts(line, started):
    start = find_start(line.split())
    assert (start and start.tool.name) == started
