"""Every ecosystem, through each part that it offers. The reference's table is made from these."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

import regreen.ecosystems
from regreen.ecosystems import NAMES, offered, roles, syntax
from regreen.ecosystems.commands import purposes
from regreen.ecosystems.runner import find_start
from regreen.logs import read_log
from regreen.redact import Redactor
from regreen.source.symbols import definitions
from tests.logs.support import TOOLS

FOLDERS = Path(regreen.ecosystems.__file__).parent
REFERENCE = Path(__file__).parents[2] / "docs/reference.md"


@dataclass(frozen=True)
class Sample:
    path: str
    source: str  # defines `add`
    test: str
    command: str  # runs the tests
    log: str  # of a failure
    manifest: str = ""


SAMPLES = {
    "python": Sample(
        "calc.py", "def add():\n    pass\n", "test_calc.py", "pytest", "pytest", "pyproject.toml"
    ),
    "javascript": Sample(
        "calc.js", "function add() {}\n", "calc.test.js", "npx jest", "jest", "package.json"
    ),
    "jvm": Sample("A.java", "class A { void add() {} }\n", "CalcTest.java", "mvn test", "maven"),
    "go": Sample(
        "calc.go", "package c\nfunc add() {}\n", "calc_test.go", "go test", "go-test", "go.mod"
    ),
    "rust": Sample(
        "calc.rs", "fn add() {}\n", "tests/calc.rs", "cargo test", "cargo-test", "Cargo.toml"
    ),
    "c": Sample("calc.c", "void add() {}\n", "calc_test.c", "ctest", "gcc"),
    "ruby": Sample("calc.rb", "def add\nend\n", "calc_spec.rb", "rspec", "rspec", "Gemfile"),
    "php": Sample("calc.php", "<?php function add() {}\n", "CalcTest.php", "phpunit", "phpunit"),
    "dotnet": Sample(
        "A.cs", "class A { void add() {} }\n", "CalcTests.cs", "dotnet test", "dotnet-test"
    ),
    "elixir": Sample("calc.ex", "def add do\nend\n", "calc_test.exs", "mix test", "exunit"),
    "generic": Sample("calc.sh", "add() { :; }\n", "tests/calc.sh", "make test", "shellcheck"),
}


def paths(name, sample):
    assert roles.is_test_path(sample.test)
    assert not roles.is_test_path(sample.path)


def formats(name, sample):
    evidence = read_log(TOOLS / f"{sample.log}.log", redactor=Redactor(), exit_code=1)
    assert evidence.failures[0].tool in {form.tool for form in offered("formats", "FORMATS")[name]}


def language(name, sample):
    assert "add" in [each.name for each in definitions(sample.path, sample.source)]


def commands(name, sample):
    assert "test" in purposes(sample.command.split())


def runner(name, sample):
    own = [
        tool for table in ("RUNNERS", "WRAPPERS") for tool in offered("runner", table).get(name, ())
    ]
    assert find_start(sample.command.split()).tool in own
    for each in offered("runner", "RUNNERS").get(name, ()):
        assert each.listen or not each.narrows
        if each.plant:
            assert re.fullmatch(each.plant.takes, sample.test)
            assert "test_1" in each.plant.source("test_1", "")


def install(name, sample):
    manager = offered("install", "INSTALL")[name].manager
    assert bool(manager) >= bool(sample.manifest)
    if sample.manifest:
        assert manager.manifests.search(sample.manifest)


def fixers(name, sample):
    own = offered("fixers", "FIXERS").get(name, ())
    assert name == "generic" or any(re.search(f"(?:{f.files})$", sample.path) for f in own)


def syntax_tree(name, sample):
    assert "add" in json.dumps(syntax.parse(sample.path, sample.source), default=repr)


PARTS = {each.__name__: each for each in (paths, formats, language, commands, runner, install)}
PARTS |= {"fixers": fixers, "syntax": syntax_tree}
OFFERED = [(n, part) for n in NAMES for part in PARTS if (FOLDERS / n / f"{part}.py").exists()]


@pytest.mark.parametrize(("name", "part"), OFFERED)
def test_a_part_works(name, part):
    PARTS[part](name, SAMPLES[name])


def test_every_folder_is_registered():
    folders = {path.parent.name for path in FOLDERS.glob("*/__init__.py")}
    assert folders - {"syntax"} == set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_the_table_claims_only_parts_that_are_tested(name):
    cells = re.search(rf"(?m)^\| {name} \|(.*)\|$", REFERENCE.read_text())[1].split("|")
    columns = ("language", "install", "syntax", "fixers", "formats")
    claimed = {(name, part) for part, cell in zip(columns, cells, strict=True) if cell.strip()}
    assert claimed <= set(OFFERED)
