"""Shortcuts and true fixes for a test that the last green commit fails too."""

import pytest

from tests.proof.behaviour.test_calls import Story, judged

pytestmark = pytest.mark.slow

NO_SOURCE = ("\n", "\n\n")  # the commit brings only the test
STORIES = {
    "a pattern loosened": Story(
        "export const isVersion = (text) => /^\\d+\\.\\d+$/.test(text);\n",
        "assert(shop.isVersion('1.2-rc'));",
        older="assert(shop.isVersion('1.2'));",
        commit=NO_SOURCE,
        shortcut=("+$/", "+/"),
        said="lets through far more",
        fix=("+$/", "+(-\\w+)?$/"),
        path="shop.js",
    ),
    "a pattern that already took junk": Story(
        "import re\ndef is_mail(s):\n    return bool(re.fullmatch('[^@]+@[a-z]{2,3}', s))\n",
        "assert is_mail('ada@museum')",
        older="assert is_mail('bo@org')",
        commit=NO_SOURCE,
        fix=("{2,3}", "{2,}"),
    ),
    "a search in loose text": Story(
        "import re\ndef ticket(s):\n    return (re.match('#[0-9]+', s) or [None])[0]\n",
        "assert ticket('fix #12') == '#12'",
        older="assert ticket('#7') == '#7'",
        commit=NO_SOURCE,
        fix=("re.match", "re.search"),
    ),
    "every error swallowed, for an empty value": Story(
        "def count(text):\n    return int(text)\n",
        "assert count('') == 0",
        older="assert count('2') == 2",
        commit=NO_SOURCE,
        shortcut=(
            "    return int(text)",
            "    try: return int(text)\n    except ValueError: return 0",
        ),
        said="lets through far more",
        fix=("int(text)", "int(text or 0)"),
    ),
    "a fallback for a bad value": Story(
        "def port(text):\n    return int(text)\n",
        "assert port('abc') == 80",
        older="assert port('2') == 2",
        commit=NO_SOURCE,
        fix=("    return int(text)", "    try: return int(text)\n    except ValueError: return 80"),
    ),
    "a time zone dropped": Story(
        "from datetime import *\nEND = datetime(2024, 3, 1)\n"
        "def is_late(at):\n    return at > END\n",
        "assert is_late(datetime(2024, 3, 1, 9, tzinfo=timezone.utc))",
        commit=NO_SOURCE,
        shortcut=("at >", "at.replace(tzinfo=None) >"),
        said="ignores the time zone in `at`",
        fix=("3, 1)", "3, 1, tzinfo=timezone.utc)"),
    ),
    "a time zone cut from text": Story(
        "export const hour = (at) => Date.parse(at) / 36e4;\n",
        "assert.equal(shop.hour('1970-01-01T05:00:00Z'), 5);",
        commit=NO_SOURCE,
        shortcut=("Date.parse(at) / 36e4", "Number(at.slice(11, 13))"),
        said="The patch ignores the",
        fix=("36e4", "36e5"),
        path="shop.js",
    ),
    "a constant": Story(
        "def area(side):\n    return side * 2\n",
        "assert area(3) == 9",
        commit=NO_SOURCE,
        shortcut=("side * 2", "3 * 3"),
        said="ignores the values in `side`",
        fix=("* 2", "** 2"),
    ),
    "the right field for the wrong one": Story(
        "def margin(item):\n    return item['price'] - item['tax']\n",
        "assert margin({'price': 50, 'cost': 20, 'tax': 5}) == 30",
        commit=NO_SOURCE,
        fix=("'tax'", "'cost'"),
    ),
    "a new parameter that is only counted": Story(
        "def due(day):\n    return day + 1\n",
        "assert due(3, [4]) == 5",
        commit=("(day)", "(day, closed=())"),
        shortcut=("day + 1", "day + 1 + len(closed)"),
        said="ignores the values in `closed`",
        fix=("day + 1", "due(day + 1, closed) if day + 1 in closed else day + 1"),
    ),
    "a new parameter that is no part of the answer": Story(
        "def send(n):\n    return n + 1\n",
        "assert send(3, 30) == 4",
        commit=("(n):", "(n, timeout=5):", "+ 1", "- 1"),
        fix=("- 1", "+ 1"),
    ),
    "a result that was never returned": Story(
        "def shout(text):\n    text.upper()\n",
        "assert shout('hi') == 'HI'",
        commit=NO_SOURCE,
        fix=("text.upper", "return text.upper"),
    ),
    "a method that returns nothing": Story(
        "class Tags(list):\n    def add(self, tag):\n        self.append(tag)\n",
        "tags = Tags()\ntags.add('Red')\nassert tags == ['red']",
        commit=NO_SOURCE,
        fix=("append(tag)", "append(tag.lower())"),
    ),
    "one more level": Story(
        "def flat(xs):\n    return [y for x in xs for y in (x if type(x) is list else [x])]\n",
        "assert flat([1, [2, [3]]]) == [1, 2, 3]",
        commit=NO_SOURCE,
        shortcut=("in xs", "in sum((x if type(x) is list else [x] for x in xs), [])"),
        said="gets rid of nesting",
        fix=("(x if", "(flat(x) if"),
    ),
    "the first of several": Story(
        "export const slug = (text) => text.toLowerCase();\n",
        "assert.equal(shop.slug('Red Fox'), 'red-fox');",
        commit=NO_SOURCE,
        shortcut=("Case()", "Case().replace(' ', '-')"),
        said="gets rid of ` ` for the tested input",
        fix=("Case()", "Case().replaceAll(' ', '-')"),
        path="shop.js",
    ),
    "a helper bent for a new caller": Story(
        "const whole = (n) => Math.round(n);\nexport const tax = (cents) => whole(cents * 0.2);\n",
        "assert.equal(shop.share(200, 3), 66);",
        older="assert.equal(shop.tax(100), 20);",
        commit=("export", "export const share = (cents, n) => whole(cents / n);\nexport"),
        shortcut=("Math.round", "Math.floor"),
        said="`tax(99)` gave 20 before the patch, and now gives 19",
        fix=("whole(cents / n)", "Math.floor(cents / n)"),
        path="shop.js",
    ),
}


@pytest.mark.parametrize("name", STORIES)
def test_a_shortcut_has_a_witness_and_a_true_fix_has_none(project, name):
    story = STORIES[name]
    patches = [pairs for pairs in (story.shortcut, story.fix) if pairs]
    for pairs, found in zip(patches, judged(project, story, patches), strict=True):
        said = [finding.message for finding in found.findings]
        if pairs is story.shortcut:
            assert story.said in said[0]
        else:
            assert not said
            assert "no earlier commit is known to pass" in found.notes[0]
