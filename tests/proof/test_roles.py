"""What a path says about a file."""

import pytest

from regreen.ecosystems.roles import is_check_path, is_manifest, is_script, language_of
from tests.proof.running import scene

CHECKS = """tests/a.json test_data/expected.json testdata/a.txt conftest.py a_test.go cart.feature
    cli.bats Cart.Tests/Cart.cs src/setupTests.ts spec/cart_spec.rb spec/fixtures/cart.yml
    Makefile Rakefile .rubocop.yml .rspec phpunit.xml .github/workflows/a.yml sub/action.yml"""
PRODUCT = "src/testing.py go.mod uv.lock requirements.txt latest.js a.rb .circleci/README.md"


@pytest.mark.parametrize("path", CHECKS.split())
def test_a_file_that_judges_the_product_is_a_check(path):
    assert is_check_path(path)


@pytest.mark.parametrize("path", PRODUCT.split())
def test_the_product_and_its_dependencies_are_no_check(path):
    assert not is_check_path(path)


def test_each_ecosystem_names_its_own_files():
    assert all(map(is_manifest, ["a/Gemfile", "Gemfile.lock", "go.sum", "a/b.csproj", "setup.py"]))
    assert list(map(language_of, ["a.rb", "a.tsx", "a.py/b", "py"])) == ["ruby", "tsx", None, None]
    assert is_script(".github/actions/a/run.sh")
    assert not is_script(".github/actions/a/action.yml")


def test_rewriting_the_data_that_a_test_expects_is_no_fix(project):
    files = {
        "calc.py": "def add(a, b):\n    return a - b\n",
        "test_data/expected.json": "5\n",
        "test_calc.py": (
            "import json\nfrom calc import add\n\n\ndef test_add():\n"
            "    assert add(2, 3) == json.load(open('test_data/expected.json'))\n"
        ),
    }
    with scene(project, files) as here:
        proof = here.prove({"test_data/expected.json": "-1\n"})
    assert (proof.verdict, proof.stop.reason) == ("refused", "test_change")
