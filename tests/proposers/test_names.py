"""Names that cannot be found, with the real compilers and runners."""

import sys

import pytest

from regreen.proposers import names
from regreen.source.spelling import likeness
from tests.proposers.support import fix, offer

slow, needs = pytest.mark.slow, pytest.mark.needs

UNITTEST = f"{sys.executable} -m unittest"
TEST = {
    "test_a.py": "import unittest\nfrom shop import a\n"
    "class T(unittest.TestCase):\n    def test(self):\n        self.assertTrue(a.run())\n",
    "shop/__init__.py": "",
}


def test_a_missing_import_is_the_one_that_other_files_use(project):
    files = {
        "shop/a.py": '"""A."""\n\nfrom .b import one\n\n\n'
        "def run():\n    return Path(two, os.sep)\n",
        "shop/b.py": "from pathlib import Path\n\none, two = '1', '2'\n",
        "shop/c.py": "from shop.b import two\n",
    }
    head = fix(project, TEST | files, UNITTEST, by=names.propose)["shop/a.py"].split("\n\n\n")[0]
    assert head == '"""A."""\n\nimport os\nfrom pathlib import Path\n\nfrom .b import one, two'


@needs("ruff")
def test_a_name_with_two_origins_is_an_option(project):
    files = {
        "a.py": "load()\n",
        "b.py": "from json import load\n",
        "c.py": "from pickle import load\n",
    }
    assert "import load" in offer(project, files, "ruff check a.py", by=names.propose)["a.py"]


@pytest.mark.parametrize("head", ["", "from not_installed import escape\n"])
def test_a_plain_function_that_another_file_has_from_a_library_is_an_option(project, head):
    files = {
        "shop/a.py": f"{head}def run():\n    return escape('cell')\n",
        "shop/b.py": "from re import escape\n",
    }
    changed = offer(project, TEST | files, UNITTEST, by=names.propose)
    assert changed["shop/a.py"].startswith("from re import escape\n")


def test_a_plain_function_of_the_projects_own_needs_no_question(project):
    files = {
        "shop/a.py": "def run():\n    return escape('cell')\n",
        "shop/b.py": "from shop.markup import escape\n",
        "shop/markup.py": "escape = str\n",
    }
    changed = fix(project, TEST | files, UNITTEST, by=names.propose)
    assert changed["shop/a.py"].startswith("from shop.markup import escape\n")


def test_an_import_that_took_anothers_place_is_offered_beside_it(project):
    uses = "\n\ndef run():\n    return math.pi\n"
    files = {"shop/a.py": f"import json\n{uses}\n\ndef dump():\n    return json.dumps(1)\n"}
    before = TEST | {"shop/a.py": f"import math\n{uses}"}
    changed = offer(project, files, UNITTEST, by=names.propose, before=before)
    assert changed["shop/a.py"].startswith("import json\nimport math\n")


def test_the_tools_guess_at_another_unit_is_an_option(project):
    files = {"shop/a.py": "MAX_MB = 10\n\n\ndef run():\n    return MAX_MIB\n"}
    changed = offer(
        project,
        TEST | files,
        f"{sys.executable} -c 'from shop import a; a.run()'",
        by=names.propose,
    )
    assert changed["shop/a.py"].endswith("return MAX_MB\n")


def test_a_name_imported_from_a_stranger_comes_from_its_usual_module(project):
    files = {
        "shop/a.py": "from not_installed import date\n\n\ndef run():\n    return date.today()\n",
        "shop/b.py": "from datetime import date\n",
    }
    changed = fix(project, TEST | files, UNITTEST, by=names.propose)
    assert changed["shop/a.py"].startswith("from datetime import date\n")


def test_a_missed_rename_is_followed(project):
    user = "from shop.b import total\n\n\ndef run():\n    return total('total')\n"
    before = TEST | {"shop/a.py": user, "shop/b.py": "def total(x):\n    return x\n"}
    files = {"shop/b.py": "def gross(x):\n    return x\n"}
    changed = fix(project, files, UNITTEST, by=names.propose, before=before)
    assert changed == {"shop/a.py": user.replace("total\n", "gross\n").replace("total(", "gross(")}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("def total(x, y):\n    return x\n", "def gross(y, x):\n    return x\n"),
        ("def total(x, y):\n    return x\n", "def gross(x, y):\n    return x * 1000\n"),
        ("total = lambda x, y: 30\n", "gross = lambda x, y: 30000\n"),
    ],
)
def test_a_rename_that_changes_more_than_the_name_is_an_option(project, old, new):
    user = "from shop import b\n\n\ndef run():\n    return b.total(1, 2)\n"
    before = TEST | {"shop/a.py": user, "shop/b.py": old}
    changed = offer(project, {"shop/b.py": new}, UNITTEST, by=names.propose, before=before)
    assert changed == {"shop/a.py": user.replace("total", "gross")}


def test_a_rename_that_comes_with_other_values_in_the_tests_is_an_option(project):
    old = "class S:\n    def __init__(self, ttl):\n        self.ttl = ttl\n"
    user = "from shop.b import S\n\n\ndef run():\n    return S(1).ttl\n"
    before = TEST | {"shop/a.py": user, "shop/b.py": old, "test_b.py": "LIFE = 60\n"}
    files = {"shop/b.py": old.replace("ttl", "ttl_ms"), "test_b.py": "LIFE = 60_000\n"}
    changed = offer(project, files, UNITTEST, by=names.propose, before=before)
    assert changed == {"shop/a.py": user.replace("ttl", "ttl_ms")}


def test_a_standard_module_is_an_option_where_the_project_has_its_namesake(project):
    files = {
        "shop/a.py": "def run():\n    return random.sample([1], 1)\n",
        "shop/seeded.py": "from random import Random\n\nrandom = Random(1)\n",
    }
    assert "import random" in offer(project, TEST | files, UNITTEST, by=names.propose)["shop/a.py"]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("(value)", "(valeu)"),
        (".append", ".apend"),
        ("import total", "import toatl"),
        ("import json", "import jsno"),
        ("shop.sums", "shop.smus"),
    ],
)
def test_a_typo_needs_no_hint_from_the_tool(project, right, wrong):
    good = "import json\nfrom shop.sums import total\nrun = lambda value=1: [].append(value) or 1\n"
    files = {"shop/a.py": good.replace(right, wrong), "shop/sums.py": "total = 1\n"}
    pytest_ = f"{sys.executable} -m pytest -q -p no:cacheprovider"
    assert fix(project, TEST | files, pytest_, by=names.propose) == {"shop/a.py": good}


def test_a_name_that_may_be_another_word_is_an_option(project):
    source = "def load_user():\n    return 1\n\n\ndef run():\n    return load_user{}()\n"
    pytest_ = f"{sys.executable} -m pytest -q -p no:cacheprovider"
    changed = offer(project, TEST | {"shop/a.py": source.format("s")}, pytest_, by=names.propose)
    assert changed == {"shop/a.py": source.format("")}


@needs("node")
def test_a_typo_in_javascript(project):
    good = "const rows = [];\nrows.push(1);\n"
    files = {"a.js": good.replace("push", "psuh")}
    assert fix(project, files, "node a.js", by=names.propose) == {"a.js": good}


@pytest.mark.parametrize(
    ("written", "meant", "kind"),
    [
        ("valeu", "value", "slip"),
        ("get_vlue", "get_value", "slip"),
        ("valuee", "value", "slip"),
        ("users_by_id", "user_by_id", "near"),
        ("lstrip", "strip", "near"),
        ("set_name", "get_name", "near"),
        ("MAX_MIB", "MAX_MB", "near"),
        ("is_gte", "is_get", "near"),
        ("sha21", "sha12", "near"),
        ("min_size", "max_size", None),
        ("ab", "ba", None),
    ],
)
def test_only_a_slip_of_the_fingers_is_sure(written, meant, kind):
    assert likeness(written, meant) == kind


@needs("gcc")
def test_a_compilers_suggestion_is_taken_for_a_slip_and_offered_otherwise(project):
    source = "int f(int counter) {{ return {}; }}\n"
    right = {"a.c": source.format("counter")}
    slip, guess = ({"a.c": source.format(name)} for name in ("coutner", "counter2"))
    assert fix(project, slip, "gcc -c a.c", by=names.propose) == right
    assert offer(project, guess, "gcc -c a.c", by=names.propose) == right


@slow
@needs("tsc")
def test_a_missing_import_in_typescript(project):
    files = {
        "src/a.ts": "export const a = tax(1);\n",
        "src/lib/tax.ts": "export const tax = (n: number) => n;\n",
        "src/lib/b.ts": 'import { tax } from "./tax";\nexport const b = tax(2);\n',
    }
    changed = fix(project, files, "tsc --noEmit --lib es5 src/a.ts", by=names.propose)
    assert changed["src/a.ts"].startswith('import { tax } from "./lib/tax";\n')


@slow
@needs("go")
def test_a_missing_import_in_go(project):
    body = "\nvar A = strings.ToUpper(os.Args[0])\n"
    files = {"go.mod": "module a\n\ngo 1.21\n", "a.go": f'package a\n\nimport "os"\n{body}'}
    changed = fix(project, files, "go build ./...", by=names.propose)
    assert changed == {"a.go": f'package a\n\nimport (\n\t"os"\n\t"strings"\n)\n{body}'}


@slow
@needs("javac")
def test_a_missing_import_in_java(project):
    files = {
        "p/A.java": "package p;\n\nclass A { List<String> a; }\n",
        "p/B.java": "package p;\n\nimport java.util.List;\n\nclass B { List<String> b; }\n",
    }
    changed = fix(project, files, "javac p/A.java", by=names.propose)
    assert "package p;\n\nimport java.util.List;\n\nclass" in changed["p/A.java"]
