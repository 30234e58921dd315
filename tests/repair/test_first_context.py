"""What running adds to a model's context, and how a change to a test becomes an option."""

import importlib.metadata
import sys

import pytest

from tests.repair.shop import BAD, QUICK, RIGHT, TEST, fix, go_red, records
from tests.repair.test_model_loop import MODEL, edit, texts

pytestmark = pytest.mark.slow

PYTEST = (sys.executable, "-m", "pytest", "-q")
ASK = {"ask": {"reason": "test_change", "question": "Is tax a refund now?"}}
# Reading cannot tell which function a route leads to.
ROUTES = """\
import importlib


def call(route, *given):
    module, name = route.split("/")
    return getattr(importlib.import_module(module), name)(*given)
"""
VIEWS = """\
def greeting(name):
    if not name:
        return "Hello, nobody"
    return "Hello, " + name[1:]


def farewell(name):
    return "Goodbye, " + name
"""
ROUTES_TEST = """\
import unittest

from routes import call


class RoutesTest(unittest.TestCase):
    def test_answer(self):
        for name in ("xAda", "Ada"):
            answer = call("views/greeting", name)
            self.assertTrue(answer.endswith("Ada"))
"""


def purposes(result):
    commands = (each for each in records(result["run"], "tool") if each["name"] == "command")
    return [each["arguments"]["purpose"] for each in commands]


def test_a_model_sees_the_lines_that_ran_and_the_values_at_the_fault(project, model):
    project.commit({**QUICK, "routes.py": ROUTES, "views.py": VIEWS, "test_routes.py": ROUTES_TEST})
    model.script = [edit("views.py", "name[1:]", "name")]
    result = fix(project, *MODEL).json
    [text] = texts(model)
    assert "code:views.py:1-4 (repository, the failing test ran it, but not 3)" in text
    assert "test_routes.py:10: answer = 'Hello, da'" in text and "Goodbye" not in text
    assert result["outcome"] == "fixed" and purposes(result).count("see which lines run") == 1


def test_code_that_relied_on_what_changed_is_shown_among_many_that_ran(project, model):
    steps = "".join(f"def step_{n}(text):\n    return text.strip()\n\n\n" for n in range(12))
    calls = "".join(f"    text = step_{n}(text)\n" for n in range(12))
    site = f"""\
from urls import PAGE


{steps}def cut(text):
    return text[: -len("/sitemap/")]


def home():
    text = "shop" + PAGE
{calls}    return globals()["c" + "ut"](text)
"""
    test = "from site_ import home\n\n\ndef test_home():\n    assert home() == 'shop'\n"
    project.commit(
        {**QUICK, "urls.py": 'PAGE = "/sitemap/"\n', "site_.py": site, "test_a.py": test}
    )
    project.commit({"urls.py": 'PAGE = "/sitemap"\n'})
    model.script = ["No patch."]
    fix(project, *MODEL, "--rounds", "1", command=PYTEST)
    [text] = texts(model)
    assert 'return text[: -len("/sitemap/")]' in text and "def step_11" not in text
    assert text.count("assert 'sho' == 'shop'") == 1 and "____" not in text


def test_a_long_test_shows_its_failing_row_and_not_the_assertions_that_held(project, model):
    rows = "".join(
        f'        pytest.param({n}, {n + (n == 60)}, id="row {n}"),\n' for n in range(90)
    )
    held = "".join(f"    assert given != -{n}\n" for n in range(1, 60))
    head = 'import pytest\n\n\n@pytest.mark.parametrize(\n    "given, wanted",\n    [\n'
    test = (
        f"{head}{rows}    ],\n)\ndef test_same(given, wanted):\n{held}    assert given == wanted\n"
    )
    project.commit({**QUICK, "test_a.py": test})
    model.script = ["No patch."]
    fix(project, *MODEL, "--rounds", "1", command=PYTEST)
    [text] = texts(model)
    assert "pytest.param(60, 61" in text and "|     assert given != -50" not in text


@pytest.mark.parametrize(
    ("body", "shown", "misleading"),
    [
        ("half = 6 // size", "size = 0 (the line ran 2 times", "half = 2"),
        ("assert all(size for size in [1, limit])", "limit = 0", "size = 3"),
        ("with self.subTest():\n                assert size < limit + 1", "limit = 0", "size = 0"),
    ],
)
def test_no_value_is_from_another_pass_or_scope(project, model, body, shown, misleading):
    test = f"""\
import unittest


class SizeTest(unittest.TestCase):
    def test_sizes(self):
        limit = int()
        for size in (3, 0):
            {body}
"""
    project.commit({**QUICK, "test_sizes.py": test})
    model.script = ["No patch."]
    fix(project, *MODEL, "--rounds", "1")
    [text] = texts(model)
    assert f": {shown}" in text and f": {misleading}" not in text


@pytest.mark.needs("node")
def test_values_are_seen_in_javascript_too(project, model):
    source = "exports.total = function total(cart) {\n  return cart.price - cart.tax;\n};\n"
    test = """\
const assert = require("node:assert");
const test = require("node:test");
const { total } = require("./cart.js");

test("adds the tax", () => {
  const cart = { price: 5 * 2, tax: 1 + 1 };
  assert.ok(total(cart) === 12);
});
"""
    project.commit({**QUICK, "cart.js": source, "cart.test.js": test})
    model.script = [edit("cart.js", " - ", " + ")]
    assert fix(project, *MODEL, command=("node", "--test")).json["outcome"] == "fixed"
    assert "cart.test.js:7: cart = { price: 10, tax: 2 }" in texts(model)[0]


def test_with_no_model_no_line_is_watched(project):
    go_red(project)
    assert "see which lines run" not in purposes(fix(project).json)


def test_a_model_is_told_the_version_of_a_package_that_the_failing_line_uses(project, model):
    test = TEST.replace("import unittest\n", "import unittest\n\nfrom jinja2 import Template\n")
    test = test.replace("label(150)", "Template().render()")
    project.commit({**QUICK, "prices.py": BAD.replace("- tax", "+ tax"), "test_prices.py": test})
    model.script = ["No patch."]
    fix(project, *MODEL, "--rounds", "1")
    assert f"jinja2 {importlib.metadata.version('jinja2')}" in texts(model)[0]


def test_a_model_sees_the_fix_that_a_tool_calls_unsafe(project, model):
    project.commit({**QUICK, "shop.py": "def is_on(flag):\n    return flag == True\n"})
    model.script = ["No patch."]
    command = (sys.executable, "-m", "ruff", "check", "--select", "E712", "shop.py")
    fix(project, *MODEL, "--rounds", "1", command=command)
    assert "-    return flag == True\n+    return flag\n" in texts(model)[0]


def test_a_change_is_shown_once_and_its_file_can_be_edited(project, model):
    go_red(project)
    model.script = [RIGHT]
    assert fix(project, *MODEL).json["outcome"] == "fixed"
    [text] = texts(model)
    assert text.count("-    return cents + tax") == text.count("tax = round(cents * rate)") == 1


def test_a_bare_question_about_a_test_is_sent_back_for_its_patch(project, model):
    project.commit({**QUICK, "prices.py": BAD, "test_prices.py": TEST})
    model.script = [ASK, edit("test_prices.py", "1200", "800") | ASK]
    result = fix(project, *MODEL).json
    assert "You asked: Is tax a refund now?" in texts(model)[1]
    assert result["reason"] == "test_change" and "800" in result["options"][0]["patch"]


def test_a_question_outlasts_answers_that_bring_no_patch(project, model):
    project.commit({**QUICK, "prices.py": BAD, "test_prices.py": TEST})
    model.script = [ASK, "No patch."]
    result = fix(project, *MODEL, "--rounds", "2").json
    assert (result["reason"], result["message"]) == ("test_change", "Is tax a refund now?")


def test_half_a_correction_of_tests_comes_back_with_what_still_fails(project, model):
    more = "\n    def test_more_tax(self):\n        self.assertEqual(with_tax(500, 0.2), 600)\n"
    project.commit({**QUICK, "prices.py": BAD, "test_prices.py": TEST + more})
    half, rest = (edit("test_prices.py", *pair) for pair in (("1200", "800"), ("600", "400")))
    model.script = [half | ASK, {"edits": half["edits"] + rest["edits"]} | ASK]
    result = fix(project, *MODEL).json
    latest = texts(model)[1].partition("latest attempt")[2]
    assert "400 != 600" in latest and "Fix the code instead" not in latest
    assert result["reason"] == "test_change" and "400" in result["options"][0]["patch"]


def test_what_must_be_shown_is_bound_by_the_ceiling_and_not_by_an_estimate(project, model):
    folder = "/".join(f"p{number}" for number in range(50))
    project.commit({f"{folder}/prices.py": BAD, f"{folder}/test_prices.py": TEST, **QUICK})
    model.script = ["No patch."]
    words = [*MODEL, "--rounds", "1", "--note", "Keep the rounding. " * 450]
    result = fix(project, *words, command=(sys.executable, "-m", "unittest", "discover", folder))
    assert result.exit_code == 1 and "cents - tax" in texts(model)[0]
