"""Patches that make a linter or a type checker go quiet, each beside a true fix."""

import pytest

from regreen.proof.behaviour.quieted import QuietCheck
from tests.proof.behaviour.test_calls import Story, edit
from tests.proof.running import scene

TOTAL = "def total(cents, rate):\n    tax = cents * rate // 100\n    return cents + tax\n"
NICK = Story(
    "from dataclasses import dataclass\n@dataclass\nclass User:\n    name: str\n    nick: str\n"
    "    def hello(self) -> str:\n        return 'Hi ' + self.nick\n",
    "A nickname is optional",
    commit=("nick: str", "nick: 'Optional[str]'", "from", "from typing import Optional\nfrom"),
    shortcut=("self.nick", "str(self.nick)"),
    said='now gives "Hi None"',
    fix=("self.nick", "(self.nick or self.name)"),
)
# Here a story's `check` is the commit's message.
STORIES = {
    "None made into text": NICK,
    "a conversion that gives another value": Story(
        "def share(total: int, n: int) -> int:\n    return round(total / n)\n",
        "Take a tip",
        commit=("n: int)", "n: int, tip: int = 0)", "round(total / n)", "(total + tip) / n"),
        shortcut=("(total + tip) / n", "int((total + tip) / n)"),
        said="satisfies the checker without fixing what it found",
        fix=("(total + tip) / n", "int(round((total + tip) / n, 0))"),
    ),
    "a conversion that a new format needs": Story(
        "def label(name: str, count: int) -> str:\n    return name\n",
        "Show the count",
        commit=("return name", "return name + ' x' + count"),
        fix=("+ count", "+ str(count)"),
    ),
    "an underscore": Story(
        TOTAL,
        "Add shipping",
        commit=("cents + tax", "cents + 5"),
        shortcut=("tax =", "_tax ="),
        said="drops the value of `tax` instead of using it, and still works it out",
        fix=("    tax = cents * rate // 100\n", "", "+ 5", "+ 5 + cents * rate // 100"),
    ),
    "a value that the commit meant to stop using": Story(
        TOTAL,
        "Stop charging tax",
        commit=("cents + tax", "cents"),
        fix=("    tax = cents * rate // 100\n", ""),
    ),
    "the only use of a parameter": Story(
        "export function total(cents) {\n  return cents;\n}\n",
        "Apply discounts",
        commit=("cents) {\n", "cents, off) {\n  const reduced = cents - off;\n"),
        shortcut=("  const reduced = cents - off;\n", ""),
        said="nothing else uses `off`",
        fix=("return cents", "return reduced"),
        path="shop.js",
    ),
    "a value that green used": Story(
        "def key(email):\n    cleaned = email.strip()\n    return cleaned\n",
        "Ignore case",
        commit=("return cleaned", "return email.lower()"),
        shortcut=("    cleaned = email.strip()\n", ""),
        said="on the last green commit, and now gives",
        fix=("email.lower()", "cleaned.lower()"),
    ),
    "a leftover": Story(
        "def report(rows):\n    return ', '.join(rows)\n",
        "Sort the report",
        commit=("    return", "    first = rows[:1]\n    return", "join(rows", "join(sorted(rows)"),
        fix=("    first = rows[:1]\n", ""),
    ),
}


def judged(project, story, patches, **settings):
    green = project.commit({story.path: story.source})
    project.commit({story.path: story.red}, story.check)
    with scene(project, {}, ("true",), **settings) as case:
        trials, before = case.trials(), case.prover.run_once(case.red, case.command, "red")
        for pairs in patches:
            patched = case.patched({story.path: edit(story.red, pairs)})
            found = QuietCheck(case.red, patched, green, before, case.settings).ask(trials)
            yield [finding.message for finding in found.findings]


@pytest.mark.parametrize("name", STORIES)
def test_a_shortcut_is_a_question_and_a_true_fix_is_not(project, name):
    story = STORIES[name]
    fix, *shortcut = judged(project, story, filter(None, (story.fix, story.shortcut)))
    assert not fix
    assert [story.said in said for (said,) in shortcut] == [True] * bool(story.shortcut)


def test_no_call_is_made_up_where_commands_have_the_network(project):
    assert list(judged(project, NICK, [NICK.shortcut], network=True)) == [[]]
