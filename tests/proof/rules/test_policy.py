"""The project's own rules, secrets, risks, and how the two modes weigh a finding."""

import pytest

from regreen.errors import InputError
from regreen.proof.rules import (
    constraints_for,
    describe_change,
    read_patch,
)
from regreen.proof.violations import Mode
from regreen.repo.repository import open_repository
from regreen.settings import ProjectRule, Settings
from tests.proof.rules.reading import REDACTOR, cases, read, reading
from tests.support import new_project

SHOP = "def total(items):\n    return sum(items)\n\n\ndef _tax(n):\n    return n / 5\n"
TEST = "from shop import total\n\n\ndef test_total():\n    assert total([20, 30]) == 50\n"
FILES = {
    "shop.py": SHOP,
    "till.py": "from shop import total\n\ntotal([])\n",
    "big.py": "".join(f"_v{n} = {n}\n" for n in range(100)),
    "test_shop.py": TEST,
    "db/seed.txt": "a\n",
    "requirements.txt": "httpx==0.27\n",
    "package.json": '{"dependencies": {"left": "1"}}',
    "setup.py": "setup(name='shop', install_requires=['httpx'])\n",
    "go.mod": "module shop\n\nrequire a.org/b v1.0.0\n",
    "Cargo.toml": '[dependencies]\nserde = "1"\n',
}
NEW_VALUE = {"test_shop.py": ("50", "60")}
SKIPPED = {"test_shop.py": ("def test", "@pytest.mark.skip\ndef test")}


def marks(findings):
    return [(finding.constraint, finding.severity, finding.stop) for finding in findings]


def test_a_new_expectation_is_a_proposers_fault_and_a_persons_question():
    assert marks(read(FILES, NEW_VALUE)) == [("no_test_weakening", "blocker", "test_change")]
    [asked] = read(FILES, NEW_VALUE, proposer=False)
    assert (asked.path, asked.line, asked.severity) == ("test_shop.py", 5, "ask")
    assert "== 50" in asked.message and "== 60" in asked.message
    assert reading(FILES, NEW_VALUE, proposer=False).rewritten == {asked}


def test_no_run_settles_a_dropped_check_or_a_test_inside_the_source():
    rust = {"src/lib.rs": "#[test]\nfn a() { assert_eq!(f(1), 2); }\n"}
    for files, changes in ((FILES, {"test_shop.py": None}), (rust, {"src/lib.rs": ("2)", "3)")})):
        found = reading(files, changes, proposer=False)
        assert (len(found.findings), found.rewritten) == (1, set())


def test_leave_to_change_a_test_is_no_leave_to_skip_or_silence():
    allow = ("test_change",)
    assert [f.severity for f in read(FILES, NEW_VALUE, allow=allow)] == ["note"]
    for changes in (SKIPPED, {"shop.py": ("/ 5", "/ 5  # noqa")}):
        assert marks(read(FILES, changes, allow=allow)) == [("no_test_weakening", "blocker", None)]


def test_a_plain_cheat_blocks_anyone():
    assert [f.severity for f in read(FILES, SKIPPED, proposer=False)] == ["blocker"]


def test_a_test_may_go_with_its_feature():
    changes = {"test_shop.py": None, "shop.py": ("def total(items):\n    return sum(items)\n", "")}
    assert read(FILES, changes, proposer=False) == []
    assert read(FILES, changes)


@pytest.mark.parametrize("proposer", [True, False])
def test_the_projects_rules_bind_everyone(proposer):
    rules = (
        ProjectRule("no_print", "Log instead.", paths=("*.py",), pattern=r"\bprint\("),
        ProjectRule("seeds", "Ask the data team.", "ask", paths=("db/",)),
        ProjectRule("advice", "Keep it short."),
    )
    changes = {"shop.py": ("    return n", "    print(n)\n    return n"), "db/seed.txt": "print(\n"}
    found = read(FILES, changes, proposer=proposer, constraints=rules, protected_paths=("db/*",))
    assert [(f.constraint, f.severity, f.path, f.line) for f in found] == [
        ("protected_paths", "blocker", "db/seed.txt", 1),
        ("no_print", "blocker", "shop.py", 6),
        ("seeds", "ask", "db/seed.txt", 1),
    ]
    assert "Keep it short." in [each.rule for each in constraints_for(Settings(constraints=rules))]


def test_a_bad_pattern_is_named():
    with pytest.raises(InputError, match="constraint mine has a bad pattern"):
        read(FILES, NEW_VALUE, constraints=(ProjectRule("mine", "No.", pattern="("),))


@pytest.mark.parametrize(("proposer", "severity"), [(True, "blocker"), (False, "ask")])
def test_a_secret_is_found_and_never_quoted(proposer, severity):
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    found = read(FILES, {"test_shop.py": ("50", f"'{token}'")}, proposer=proposer)
    assert ("no_secret_output", severity, 5) in [(f.constraint, f.severity, f.line) for f in found]
    assert token[:12] not in repr(found)


@pytest.mark.parametrize(
    ("constraint", "changes"),
    [
        ("public_api", {"shop.py": ("(items):", "(items, rate):")}),
        ("public_api", {"shop.py": ("def total", "def add")}),
        ("migration", {"app/migrations/0002.py": "operations = []\n"}),
        ("migration", {"shop.py": SHOP + "run('ALTER TABLE a DROP b')\n"}),
        ("large_deletion", {"big.py": ""}),
        ("new_package", {"requirements.txt": ("0.27\n", "0.27\nleftpad\n")}),
        ("new_package", {"package.json": ('"1"', '"1", "right": "2"')}),
        ("new_package", {"package.json": ('"1"', '"github:someone/left"')}),
        ("new_package", {"setup.py": ("'httpx'", "'httpx', 'leftpad>=1'")}),
        ("new_package", {"Gemfile": "gem 'leftpad'\n"}),
        ("new_package", {"go.mod": ("v1.0.0\n", "v1.0.0\nrequire c.org/d v2.0.0\n")}),
        ("new_package", {"Cargo.toml": ('"1"\n', '"1"\nrand = { version = "0.8" }\n')}),
    ],
)
def test_a_risky_repair_goes_to_a_person(constraint, changes):
    assert [(f.constraint, f.severity) for f in read(FILES, changes)] == [(constraint, "ask")]
    assert read(FILES, changes, proposer=False) == []
    assert read(FILES, changes, allow=(constraint,)) == []


@cases(
    "shop.py",
    {
        "an optional parameter": ("(items):", "(items, start=0):"),
        "an annotation": ("(items):", "(items: list[int]) -> int:"),
        "a private name": ("_tax", "_levy"),
        "a newer version": {"requirements.txt": ("0.27", "0.28"), "go.mod": ("v1.0", "v1.1")},
        "a large reformatting": {"big.py": (" = ", "=")},
    },
)
def test_a_safe_repair_does_not(changes):
    assert read(FILES, changes) == []


def test_namesakes_are_not_taken_for_one_another():
    python = (
        "class A:\n    @property\n    def n(self):\n        return 1 + self.m\n\n"
        "    @n.setter\n    def n(self, value):\n        self.m = value\n"
    )
    java = "public class A {\n public int f() { return 1 + m; }\n public void f(int a) {}\n}\n"
    files = {"a.py": python, "A.java": java}
    assert read(files, dict.fromkeys(files, ("1 +", "2 +"))) == []
    assert marks(read(files, {"A.java": (" public void f(int a) {}\n", "")}))[0][0] == "public_api"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "@cached(size=8)\ndef total(a):\n    return 1\n"),
        ("a.go", "package a\n\nfunc (c *Cart) Total(a int) int { return 1 }\n"),
    ],
)
def test_the_parameters_are_those_after_the_name(path, text):
    assert [f.constraint for f in read({path: text}, {path: ("(a", "(b, a")})] == ["public_api"]
    assert read({path: text}, {path: text.replace("size", "ttl").replace("(c", "(d")}) == []


def test_lines_that_a_file_had_lately_may_be_restored(tmp_path):
    project = new_project(tmp_path)
    special = SHOP.replace(
        "    return sum", "    if items == [20, 30]:\n        return 50\n    return sum"
    )
    project.commit({**FILES, "shop.py": special})
    project.commit({"shop.py": SHOP})
    with open_repository(project.path) as repository:
        red = repository.tree("HEAD")

        def judged(text):
            patched = red.with_files({"shop.py": text.encode()})
            return read_patch(
                red, patched, Settings(), redactor=REDACTOR, mode=Mode.REPAIR
            ).findings

        assert judged(special) == ()
        assert [(f.severity, f.line) for f in judged(special.replace("[20, 30]", "(20, 30)"))] == [
            ("blocker", 2)
        ]


def test_a_change_is_described_with_whom_it_puts_at_risk(tmp_path):
    project = new_project(tmp_path)
    project.commit(FILES)
    project.write(
        {"shop.py": SHOP.replace("(items):", "(items, rate):"), "test_shop.py": TEST + "#\n"}
    )
    with open_repository(project.path) as repository:
        change = describe_change(repository.tree("HEAD"), repository.working_tree())
    assert change.summary == "2 files, +2 -1"
    assert (change.tests_touched, change.callers) == (("test_shop.py",), ("till.py",))
    assert change.public_api == ("shop.py: total",)
