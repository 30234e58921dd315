"""Remedies for what linters report and cannot fix."""

import ast
import random

import pytest

from regreen.proposers.diagnostics import Step, read_diagnostics, remedied
from regreen.proposers.fixers.findings import fixes_for
from regreen.proposers.protocol import Task
from regreen.repo.repository import open_repository
from tests.proposers.support import fix, offer

slow, needs = pytest.mark.slow, pytest.mark.needs

LONG = "E501 line too long (50 > 40 characters)"
MAX_LEN = "This line has a length of 50. Maximum allowed is 40  max-len"


@pytest.fixture
def remedy(project):
    """One round on one file, given what a tool printed of it. Gives its text and the doubts."""
    empty = project.commit({"README": ""})
    with open_repository(project.path) as repository:

        def run(path, text, output, before=""):
            older, red = (
                repository.tree(empty).with_files({path: each.encode()}) for each in (before, text)
            )
            task = Task(red, None, None, None, (), True, None, None, baseline=older)
            found = read_diagnostics(red, output, ".")
            step = remedied(task, Step(red), found, fixes_for, bold=True)
            return step.tree.read(path).decode(), step.doubts

        yield run


@pytest.mark.parametrize(
    "output",
    [
        "./a.py:1:1: F401 'os' imported but unused",
        "a.py:1:1: 'os' imported but unused",
        "a.py:1:0: W0611: Unused import os (unused-import)",
        "F401 [*] `os` imported but unused\n --> a.py:1:8\n  |",
        "::error title=Ruff (F401),file=/w/a.py,line=1,col=8::a.py:1:8: F401 `os` imported",
    ],
)
def test_only_the_reported_finding_is_fixed_however_it_was_printed(remedy, output):
    assert remedy("a.py", "import os\nimport re\nx=1\n", output) == ("import re\nx=1\n", ())


@pytest.mark.parametrize(
    ("line", "said", "text", "expected"),
    [
        (
            2,
            "W293 blank line contains whitespace",
            "\ufeffa = 1\r\n \r\nb\r\n",
            "\ufeffa = 1\r\n\r\nb\r\n",
        ),
        (1, "W292 no newline at end of file", "a = 1", "a = 1\n"),
        (2, "E302 expected 2 blank lines", "a = 1\ndef f(): ...\n", "a = 1\n\n\ndef f(): ...\n"),
        (2, "E128 continuation line", "f(a,\n b)\nf(a,\n b)\n", "f(a,\n  b)\nf(a,\n b)\n"),
        (1, "E711 comparison to None", "if a == None:\n    b\n", "if a is None:\n    b\n"),
        (
            1,
            "error: Function is missing a return type annotation",
            "def f():\n    a()\n",
            "def f() -> None:\n    a()\n",
        ),
        (2, "D400 needs a period", 'def f():\n    """Go"""\n', 'def f():\n    """Go."""\n'),
        (
            1,
            LONG,
            "# one two three four five six seven eight\n# nine and ten\n# Eleven\n",
            "# one two three four five six seven\n# eight nine and ten\n# Eleven\n",
        ),
        (
            2,
            LONG,
            "if a:\n    b = 1  # one two three four five six seven\n",
            "if a:\n    # one two three four five six seven\n    b = 1\n",
        ),
        (
            1,
            LONG,
            '"""One two three four five six seven eight."""\n',
            '"""One two three four five six seven\neight.\n"""\n',
        ),
        (
            2,
            LONG,
            '"""\n* one two three four five six seven eight\n"""\n',
            '"""\n* one two three four five six seven\n  eight\n"""\n',
        ),
        (
            1,
            LONG,
            "names = ('first', 'second', 'third', 'fourth')\n",
            "names = (\n    'first', 'second', 'third',\n    'fourth')\n",
        ),
        (
            1,
            LONG,
            'fail(f"one two three four five six seven {n + 1} nine")\n',
            'fail(\n    "one two three four five six "\n    f"seven {n + 1} nine"\n)\n',
        ),
        (
            2,
            'error: Unused "type: ignore" comment  [unused-ignore]',
            "a = 1\nb = 2  # type: ignore[misc]  # why\n",
            "a = 1\nb = 2  # why\n",
        ),
        (
            1,
            'error: Unused "type: ignore[misc]" comment  [unused-ignore]',
            "a = 1  # type: ignore[misc, index]\n",
            "a = 1  # type: ignore[index]\n",
        ),
        (
            2,
            "B006 mutable default",
            "def f(\n    a=[],\n):  # noqa: B006\n    b  # noqa: B006\n",
            "def f(\n    a=[],  # noqa: B006\n):\n    b  # noqa: B006\n",
        ),
    ],
)
def test_a_finding_in_python(remedy, line, said, text, expected):
    assert remedy("a.py", text, f"a.py:{line}:1: {said}") == (expected, ())


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("E711 comparison to None", "rows.filter(Row.a == None)\n"),
        ("E712 comparison to True", "if a == True: b\n"),
        ("W291 trailing whitespace", 'a = """b \n"""\n'),
        ("F841 local variable 'a' is never used", "def f(): a = g()\n"),
        ("E402 module level import not at top of file", "a = 1\nimport b\n"),
        ("teh ==> the, tech", "# teh\n"),
    ],
)
def test_a_fix_that_could_change_the_program_is_in_doubt(remedy, said, text):
    after, doubts = remedy("a.py", text, f"a.py:1: {said}")
    assert after != text and doubts


def test_a_variable_whose_last_use_the_commit_removed_is_not_in_doubt(remedy):
    text = "def f():\n    a = g()\n    return 1\n"
    found = remedy("a.py", text, "a.py:2:5: F841 unused", before=text.replace("1", "a"))
    assert found == ("def f():\n    g()\n    return 1\n", ())


@pytest.mark.parametrize(
    "text",
    [
        '"""\n>>> one(two, three, four, five, six, seven)\n"""\n',
        "\na = 1  # type: ignore[one, two, three, four]\n",
        "\n# https://example.com/one/two/three/four/five\n",
        'a = """\n# one two three four five six seven eight\n"""\n',
    ],
)
def test_examples_directives_addresses_and_data_are_not_wrapped(remedy, text):
    assert remedy("a.py", text, f"a.py:2:41: {LONG}")[0] == text


def test_wrapping_never_changes_the_program_or_loses_a_word(remedy):
    chance = random.Random(2)
    words = ["a", "word", "{x}", "{{", "\\n", "%s", "`b c`", "é", "#"]
    for _ in range(12):
        said = " ".join(chance.choices(words, k=16))
        text = chance.choice(['v = f"S" % 1\n', "f(a, 'S')\n", "# S\n", "v = 1  # S\n"])
        text = text.replace("S", said)
        after, _ = remedy("a.py", text, f"a.py:1:41: {LONG}")
        assert ast.dump(ast.parse(after)) == ast.dump(ast.parse(text))
        assert after.count("word") == text.count("word")


@pytest.mark.parametrize(
    ("said", "text", "expected"),
    [
        (
            MAX_LEN,
            "/* one two three four five six seven eight */\n",
            "/* one two three four five six seven\n * eight */\n",
        ),
        (
            MAX_LEN,
            "send(theFirstArgument, theSecondArgument);\n",
            "send(\n  theFirstArgument,\n  theSecondArgument\n);\n",
        ),
        (
            "'b' is defined but never used  no-unused-vars",
            "import { a, b } from 'm';\n",
            "import { a } from 'm';\n",
        ),
    ],
)
def test_a_finding_in_javascript(remedy, said, text, expected):
    output = f"\n/work/a.js\n  1:1  error  {said}\n  1:1  warning  Trailing spaces not allowed"
    assert remedy("a.js", text, output) == (expected, ())


@needs("flake8")
@slow
def test_flake8_goes_green_through_several_rounds(project):
    text = "import os, sys\ndef f( a ):\n  return sys.argv[0] + a  # " + "word " * 14 + "\n"
    after = fix(project, {"a.py": text}, "flake8")["a.py"]
    assert "os" not in after and after.count("word") == 14


@needs("ruff")
@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "import plug\n", "plug.py": "KNOWN = {}\nKNOWN['csv'] = str\n"},
        {"a.py": "import pillow_avif\n"},
        {"a.py": "from c import C\n", "b.py": "from a import C\n\nC()\n", "c.py": "C = int\n"},
    ],
    ids=["effect", "plug-in", "re-export"],
)
def test_dropping_an_import_that_may_be_needed_is_only_an_option(project, files):
    assert offer(project, files, "ruff check --select F401") == {"a.py": ""}


@needs("ruff")
def test_a_fix_that_its_tool_calls_unsafe_is_an_option(project):
    files = {"a.py": "def f(a):\n    return '%s.' % a\n"}
    assert "format(a)" in offer(project, files, "ruff check --select UP031")["a.py"]


@needs("eslint")
@slow
def test_what_eslint_only_suggests_is_an_option(project):
    config = "export default [{rules: {'no-useless-escape': 2}}]"
    files = {"eslint.config.mjs": config, "a.js": "f('😀', '\\a');\n"}
    assert offer(project, files, "eslint .") == {"a.js": "f('😀', 'a');\n"}


def test_an_old_version_gets_the_options_that_it_knows(project):
    old = """#!/bin/sh
        case "$*" in
        *unsafe*) echo "error: unexpected argument '--no-unsafe-fixes' found"; exit 2;;
        *--fix*) echo sorted > a.py;;
        *) grep sorted a.py || { echo "a.py:1:1: I001 [*] Import block is un-sorted"; exit 1; }
        esac"""
    project.write({"bin/ruff": old})
    (project.path / "bin/ruff").chmod(0o755)
    assert fix(project, {"a.py": "b\n"}, "bin/ruff .") == {"a.py": "sorted\n"}


def test_an_unknown_tool_runs_without_its_check_flag(project):
    tool = 'if [ "$1" = --check ]; then cmp a.py wanted; else cp wanted a.py; fi'
    files = {"tool": tool, "a.py": "a=1\n", "wanted": "a = 1\n"}
    assert fix(project, files, "sh tool --check") == {"a.py": "a = 1\n"}
    assert offer(project, {"wanted": "a = 2\n"}, "sh tool --check") == {"a.py": "a = 2\n"}
