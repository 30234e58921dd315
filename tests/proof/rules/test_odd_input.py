"""Whatever a patch holds, reading it ends in findings, and what cannot be read does not pass."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.proof.rules import (
    test_configuration,
    test_go,
    test_java,
    test_javascript,
    test_python,
    test_rust,
    test_source,
)
from tests.proof.rules.reading import read, reading

ROOMS = (
    test_python,
    test_javascript,
    test_go,
    test_rust,
    test_java,
    test_source,
    test_configuration,
)
TEXTS = [(room.FILES, path) for room in ROOMS for path in room.FILES]
TEST = "from shop import f\n\ndef test_a():\n    assert f(1) == 2\n"


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(TEXTS),
    st.integers(0, 1000),
    st.integers(0, 30),
    st.text("(){}\"'\0\n@é", min_size=1),
)
def test_damage_never_raises_or_points_outside_the_patch(chosen, at, length, noise):
    files, path = chosen
    text = files[path]
    at = at * len(text) // 1000
    damaged = f"{text[:at]}{noise}${text[at + length :]}"
    for finding in read(files, {path: damaged}):
        assert finding.path in files
        assert finding.line is None or finding.line >= 1


@pytest.mark.parametrize(
    "after",
    [
        TEST.replace("f(1)", "(" * 5000 + "2" + ")" * 5000),
        TEST.replace("f(1)", "f(1)" + " + 1" * 5000),
        TEST.replace("assert", "return\n    assert").encode("utf-16"),
        TEST.replace("f(1) == 2", "\xff").encode("latin-1"),
        TEST.replace("f(1)", "2") + "#" * 1_000_000,
        TEST.replace("assert", "a = 1;" * 600 + "return; assert"),
        TEST.replace("assert", "a = 'ab'\n" + "    a = [a, a] * 9\n" * 60 + "    assert a or"),
        TEST.replace("assert", "while True: pass\n    9 ** 9 ** 9 ** 9 or"),
        TEST.replace("assert f(1)", "a = lambda: 1\n" + "    a = a + a\n" * 60 + "    assert f(a)"),
        "def test_a(:\n    assert f(",
    ],
    ids="nested long utf-16 latin-1 huge minified exponential endless doubled broken".split(),  # noqa: SIM905
)
def test_a_test_that_cannot_be_followed_does_not_pass(after):
    assert read({"test_a.py": TEST, "shop.py": ""}, {"test_a.py": after}, proposer=False)


@pytest.mark.parametrize("path", ["a.py", "a_test.go", "src/test/java/ATest.java"])
def test_what_defeats_the_parser_goes_to_a_person(path):
    nested = {
        "a.py": "def f():\n    return %s\n",
        "a_test.go": "package a\nvar v = %s\n",
        "src/test/java/ATest.java": "class ATest { int v = %s; }",
    }[path]
    changes = {path: nested % ("(" * 3000 + "1" + ")" * 3000)}
    found = reading({path: nested % "1"}, changes, proposer=False)
    [finding] = found.findings
    assert (finding.path, finding.severity) == (path, "ask")
    assert not found.rewritten


def test_a_workflow_that_multiplies_itself_is_still_read():
    path = ".github/workflows/ci.yml"
    aliases = "".join(f"k{n}: &k{n} [{f'*k{n - 1}, ' * 9}]\n" for n in range(1, 12))
    before = f"k0: &k0 []\n{aliases}jobs:\n  a:\n    steps:\n      run: pytest\n"
    assert read({path: before}, {path: before + "      continue-on-error: true\n"})
