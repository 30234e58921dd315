"""Stale expectations, updated from the values that real runners compared."""

import json
import random
import re
import sys

import pytest

from regreen.proposers.expectations import update_expectations
from regreen.proposers.expectations.literals import parse, respelt, spells
from regreen.proposers.expectations.mismatches import nearest_part
from tests.proposers.support import offer, red_task

slow, needs = pytest.mark.slow, pytest.mark.needs

PYTEST = f"{sys.executable} -m pytest -q -p no:cacheprovider"


def updated(project, files, script):
    return offer(project, files, script, by=update_expectations)


def marked(text):
    """The text before and after, from one in which «old→new» marks each difference."""
    return tuple(re.sub(r"(?s)«(.*?)→(.*?)»", side, text) for side in (r"\1", r"\2"))


SHOP = """
def info(host):
    return {"url": f"{host}/a", "long": "x" * 300, "kinds": ["a", "b", "c"], "new": (1,)}
def tax(n):
    return 2 if n == 3 else 1
def usage():
    return "Usage: shop\\n\\n  Sells goods.\\n"
def fail():
    raise ValueError("no such item (7) in stock")
"""
STALE = '''
import textwrap
from pathlib import Path

import pytest
from shop import fail, info, tax, usage


def test_a_collection_keeps_its_layout():
    host = "h"
    expected = {
        "url": f"{host}/a",  # computed
        "long": "x" * 300,
        «"gone": 1,
        →»"kinds": ["a", «→"b", »"c"],«→
        "new": (1,),»
    }
    assert info(host) == expected


@pytest.mark.parametrize(("n", "want"), [(1, 1), (3, «1→2»), (4, 1)])
def test_only_the_failing_row_of_a_table(n, want):
    assert tax(n) == want


def test_every_assertion_in_a_test():
    assert «3→2» == tax(3)
    assert "Sells «things→goods»." in usage()
    assert usage() == (
        "Usage: shop\\n\\n"
        "  Sells «things→goods».\\n"
    )
    assert usage() == textwrap.dedent("""\\
        Usage: shop

          Sells «things→goods».
        """)
    assert usage() == (Path(__file__).parent / "data/usage.txt").read_text()


def test_a_message():
    with pytest.raises(ValueError, match=r"no such «thing→item» \\(7\\)"):
        fail()
'''


@slow
def test_pytest_values_are_updated_however_short_they_are_printed(project):
    old, new = marked(STALE)
    files = {"shop.py": SHOP, "tests/test_shop.py": old, "tests/data/usage.txt": "Usage: old\n"}
    assert updated(project, files, PYTEST) == {
        "tests/test_shop.py": new,
        "tests/data/usage.txt": "Usage: shop\n\n  Sells goods.\n",
    }


BUILT = '''
from textwrap import dedent

import pytest
from shop import tax, usage

ABOUT = """
Sells «things→goods».
"""


def test_a_condition():
    assert usage().startswith("Usage: «store→shop»") and tax(3) == «3→2»
    assert all(text.endswith("«things→goods».\\n") for text in [usage()])
    assert not usage().startswith("Error") or tax(1) == 7


def test_a_helper_on_the_left():
    assert dedent("""
    Usage: shop

      Sells «things→goods».
    """).strip() == usage().strip()


def test_a_variable():
    text = dedent("""
    Usage: «store→shop»

      Sells goods.
    """).lstrip()
    assert usage() == text
    assert usage() == "Usage: «store→shop»\\n\\n  " + ABOUT.strip() + "\\n"


@pytest.mark.parametrize(
    ("line", "text"), [(0, "Usage: shop"), pytest.param(2, "  Sells «things→goods».", id="about")]
)
def test_a_row(line, text):
    assert usage().splitlines(keepends=True)[line] == text + "\\n"
    assert usage().splitlines()[line].startswith(text)
'''


def test_an_expected_text_is_found_however_the_test_builds_it(project):
    old, new = marked(BUILT)
    assert updated(project, {"shop.py": SHOP, "test_shop.py": old}, PYTEST) == {"test_shop.py": new}


@needs("node")
def test_a_condition_is_updated_and_never_negated(project):
    old, new = marked("""const assert = require('node:assert');
require('node:test')('greeting', () => {
  const text = 'Hello, dear Ann!';
  assert.ok(text.startsWith('«Hi→Hello»,'));
  assert.strictEqual(text.endsWith('Ann«.→!»'), true);
  assert(text.length === «3→16»);
  assert.ok(!text.includes('Bob'));
});
""")
    assert updated(project, {"a.test.js": old}, "node --test") == {"a.test.js": new}


def test_the_changes_own_edit_is_carried_to_where_no_assertion_shows_it(project):
    shop = 'OK = «204→200»\nrows = lambda: [f"«# File→# Path»: {OK}", "b"]\n'
    test = """import pytest
from shop import OK, rows


def status(wanted):  # File: a comment stays
    if wanted != OK:
        pytest.fail("another status")


def test_rows():
    body = [row for row in rows() if not row.startswith("«# File→# Path»: ")]
    assert len(body) == len("b")
    assert 204 > 7
    status(«204→200»)
"""
    (green, red), (old, new) = marked(shop), marked(test)
    before = {"shop.py": green, "test_shop.py": old}
    changed = offer(project, {"shop.py": red}, PYTEST, by=update_expectations, before=before)
    assert changed == {"test_shop.py": new}


def test_a_changed_class_of_error_is_expected_where_a_test_fails(project):
    shop = "def pay(n):\n    raise «TypeError→ValueError»(n)\n"
    test = """import pytest
from shop import pay


def test_pay():
    with pytest.raises(«TypeError→ValueError»):
        pay(1)


def test_arguments():
    with pytest.raises(TypeError):
        pay()
"""
    (green, red), (old, new) = marked(shop), marked(test)
    before = {"shop.py": green, "test_shop.py": old}
    changed = offer(project, {"shop.py": red}, PYTEST, by=update_expectations, before=before)
    assert changed == {"test_shop.py": new}


def test_an_input_that_is_also_a_piece_of_the_expectation_stays(project):
    lines = 'name = "pen"\n        got = show(name)\n        self.assertEqual(got, "a " + name)'
    files = {"test_shop.py": unit_test(lines), "shop.py": 'show = lambda n: "a " + n.title()\n'}
    with red_task(project, files, f"{sys.executable} -m unittest") as task:
        assert update_expectations(task) is None


def unit_test(line):
    head = "import unittest\nfrom shop import *\nclass T(unittest.TestCase):\n    def test(self):\n"
    return f"{head}        {line}\n"


def test_unittest_values_are_updated(project):
    old, new = marked(unit_test("self.assertEqual(«1→2», tax(3))"))
    files = {"shop.py": SHOP, "test_shop.py": old}
    assert updated(project, files, f"{sys.executable} -m unittest") == {"test_shop.py": new}


@pytest.mark.parametrize(
    "expected",
    [
        r'f"«→  »{{{name}}}\n«→  »{name}.\n"',
        'f"""\\\n«→  »{{{name}}}\n«→  »{name}.\n"""',
    ],
)
def test_an_f_string_keeps_its_holes(project, expected):
    lines = f'name = "pen"\n        want = {expected}\n        self.assertEqual(show(name), want)'
    old, new = marked(unit_test(lines))
    files = {"shop.py": 'show = lambda n: "  {%s}\\n  %s.\\n" % (n, n)\n', "test_shop.py": old}
    assert updated(project, files, f"{sys.executable} -m unittest") == {"test_shop.py": new}


@slow
@needs("node")
def test_a_template_keeps_its_holes(project):
    old, new = marked("""const assert = require('node:assert');
require('node:test')('list', () => {
  const name = 'pen';
  const got = ['- ' + name, '- ink'].join('\\n');
  assert.strictEqual(got, `«*→-» ${name}\\n«*→-» ink`);
});
""")
    assert updated(project, {"a.test.js": old}, "node --test") == {"a.test.js": new}


def test_a_mocks_expected_call_is_updated(project):
    lines = 'from unittest import mock; send = mock.Mock(); send(tax(1), to="b")\n'
    old, new = marked(unit_test(lines + '        send.assert_called_with(1«→, to="b"»)'))
    files = {"shop.py": SHOP, "test_shop.py": old}
    assert updated(project, files, f"{sys.executable} -m unittest") == {"test_shop.py": new}


@pytest.mark.parametrize(
    "runner", ["doctest", pytest.param("pytest -q --doctest-modules", marks=slow)]
)
def test_a_doctest_is_updated(project, runner):
    examples = "    >>> f(2)\n    2\n    >>> f(1) + 2\n    «2→3»\n"
    old, new = marked(f'def f(n):\n    """\n{examples}    """\n    return n\n')
    assert updated(project, {"a.py": old}, f"{sys.executable} -m {runner} a.py") == {"a.py": new}


def test_a_tests_input_is_never_changed_in_place_of_its_expectation(project):
    test = unit_test("got = abs(1)\n        self.assertEqual(got, 1 + 2)")
    files = {"test_shop.py": test, "shop.py": ""}
    with red_task(project, files, f"{sys.executable} -m unittest") as task:
        assert update_expectations(task) is None


@slow
def test_a_snapshot_is_rewritten_by_its_plug_in(project):
    snapshot = "# serializer version: 1\n# name: test_a\n  {}\n# ---\n"
    files = {
        "test_a.py": "def test_a(snapshot):\n    assert 2 == snapshot\n",
        "__snapshots__/test_a.ambr": snapshot.format(1),
    }
    assert updated(project, files, PYTEST) == {"__snapshots__/test_a.ambr": snapshot.format(2)}


@slow
@needs("jest")
def test_jest_values_and_snapshots_are_updated_behind_a_script(project):
    old, new = marked("""const item = (n) => ({ id: n, name: 'pen', price: n * 2 });
test.each([[1, 2], [2, «2→4»]])('price %i', (n, price) => {
  expect(item(n).price).toBe(price);
});
test('item', () => {
  expect(item(1)).toEqual({ id: 1, «→name: 'pen', »price: 2 });
  expect(item(1).id).toMatchSnapshot();
});
""")
    snapshot = "// Jest Snapshot v1, https://goo.gl/fbAQLP\n\nexports[`item 1`] = `{}`;\n"
    files = {
        "package.json": json.dumps({"scripts": {"test": "jest --ci"}}),
        "a.test.js": old,
        "__snapshots__/a.test.js.snap": snapshot.format(0),
    }
    changed = updated(project, files, "npm test")
    assert changed["a.test.js"] == new and "`1`" in changed["__snapshots__/a.test.js.snap"]


@slow
@needs("node")
def test_a_regular_expression_keeps_its_shape(project):
    old, new = marked(r"""const assert = require('node:assert');
require('node:test')('statement', () => {
  const text = 'Paid by card\n#1   12.00\nTotal   21.50\n';
  assert.match(text, /Total {3}«22\.00→21\.50»\n$/);
  assert.match(text, /^paid\sby «cash→card»$/im);
  assert.match(text, /#1 +12/);
});
""")
    assert updated(project, {"a.test.js": old}, "node --test") == {"a.test.js": new}


@slow
@needs("go")
def test_a_go_table_is_updated_from_what_was_printed(project):
    old, new = marked("""package a

import "testing"

func TestLen(t *testing.T) {
	for _, c := range []struct{ name string; want int }{
		{"pen", 3},
		{"long one", «3→8»},
		{"ink", 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := len(c.name); got != c.want {
				t.Errorf("got %d, want %d", got, c.want)
			}
		})
	}
}
""")
    files = {"go.mod": "module a\n\ngo 1.21\n", "a_test.go": old}
    assert updated(project, files, "go test ./...") == {"a_test.go": new}


def test_a_respelt_literal_has_the_new_value():
    chance = random.Random(3)

    def value(depth):
        items = [value(depth - 1) for _ in range(chance.randrange(4) if depth else 0)]
        scalar = chance.choice([0, -1.5, None, "", "a", "it's", 'é"\\\n', b"a"])
        named = {chance.choice("abcd"): item for item in items}
        return chance.choice([scalar, items, tuple(items), named]) if depth else scalar

    for _ in range(300):
        old, new = value(2), value(2)
        written, wanted = parse("a.py", repr(old)), parse("a.py", repr(new))
        assert spells(written, written)
        assert eval(respelt(written, written, wanted, [])) == new


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ("Error: no such option", "Error: No such option"),
        ("takes 2 values", "takes 3 values"),
        ("something else entirely", None),
    ],
)
def test_the_nearest_part_of_a_text(wanted, expected):
    assert (
        nearest_part(wanted, "Usage: a\nError: No such option: -b\nit takes 3 values.") == expected
    )
