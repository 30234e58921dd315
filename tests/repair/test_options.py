"""A change and an older test disagree: regreen asks, and brings both answers."""

import os
import pty
import subprocess
import sys

import pytest

from tests.repair.shop import BAD, COMMAND, GOOD, MEND, QUICK, REFACTORED, TEST, agent, fix
from tests.support import PYTEST, regreen

pytestmark = pytest.mark.slow


def refund(project, message="Tax is a refund now"):
    project.commit({**QUICK, "prices.py": GOOD, "test_prices.py": TEST})
    project.commit({"prices.py": BAD}, message)


def resumed(project, run, *words):
    return regreen("fix", "--resume", run, "--json", *words, cwd=project.path)


@pytest.mark.parametrize(
    ("number", "source", "test"),
    [(1, REFACTORED, TEST), (2, BAD, TEST.replace("1200", "800"))],
    ids=["back", "follow"],
)
def test_either_answer_can_be_chosen_and_taken_later(project, number, source, test):
    refund(project, "Work in progress")
    asked = fix(project, "--apply")
    result = asked.json
    assert (asked.exit_code, result["reason"], result["applied"]) == (3, "undoes_change", False)
    assert len(result["options"]) == 2 and result["patch"] == result["options"][0]["patch"]
    assert result["message"].split("\n")[0].endswith("its author may have meant that change.")
    chosen = resumed(project, result["run"], "--choose", number).json
    assert chosen["outcome"] == "fixed"
    assert sum("allowed" in note for note in chosen["notes"]) == (test != TEST)
    assert resumed(project, result["run"], "--apply").json["applied"]
    assert (project.path / "prices.py").read_text() == source
    assert (project.path / "test_prices.py").read_text() == test
    shown = regreen("runs", "show", result["run"]).stdout
    assert "no_test_weakening" not in shown and "no model or agent had a part" in shown


def test_a_chosen_edit_that_takes_one_token_back_is_not_asked_about_again(project):
    old = "def is_paid(n):\n    return not (n < 1 or n > 9)\n"
    new = "def is_paid(n):\n    paid = n >= 1 or n <= 9\n    return paid\n"
    test = (
        "import unittest\nfrom prices import is_paid\n\n\nclass Paid(unittest.TestCase):\n"
        "    def test_it(self):\n        self.assertEqual([*filter(is_paid, (0, 5, 10))], [5])\n"
    )
    project.commit({**QUICK, "prices.py": old, "test_prices.py": test})
    project.commit({"prices.py": new}, "Work in progress")
    asked = fix(project).json
    labels = [option["label"] for option in asked["options"]]
    number = next(n for n, label in enumerate(labels, 1) if "`or` to `and`" in label)
    chosen = resumed(project, asked["run"], "--choose", number).json
    assert chosen["outcome"] == "fixed", chosen["message"]


def test_a_revert_of_two_commits_names_both(project):
    refund(project)
    project.commit({"prices.py": BAD.replace("cents / 100", "cents / 10")}, "Show tenths")
    headline = fix(project).json["message"].split("\n")[0]
    assert "Tax is a refund now" in headline and "Show tenths" in headline


def test_a_chosen_answer_is_not_doubted_for_the_file_that_it_changes(project):
    fee = "from rates import FEE\n\n\ndef fee():\n    return FEE\n"
    test = (
        "import unittest\nfrom prices import fee\n\n\nclass Fee(unittest.TestCase):\n"
        "    def test_fee(self):\n        self.assertEqual(fee(), 5)\n"
    )
    project.commit({**QUICK, "rates.py": "FEE = 5\n", "prices.py": fee, "test_prices.py": test})
    project.commit({"rates.py": "FEE = 6\n"}, "Work in progress")
    chosen = resumed(project, fix(project).json["run"], "--choose", 2).json
    assert chosen["outcome"] == "fixed" and "rates.py" in chosen["patch"]
    assert "Nothing in the failure" not in str(chosen)


def test_resuming_is_no_answer_and_nor_is_an_option_that_was_not_offered(project):
    refund(project)
    run = fix(project).json["run"]
    assert "options 1 to 2" in resumed(project, run, "--choose", "3").json["error"]
    assert resumed(project, run, "--apply").json["reason"] == "undoes_change"
    assert project.git("status", "--porcelain") == ""


def test_an_announced_change_has_every_stale_expectation_follow_it_first(project):
    show = "def comment(text):\n    return ['p', text]\n"
    test = (
        "from web import comment\n\n\ndef test_comment():\n"
        '    assert comment("a<b") == ["p", "a<b"]\n    assert comment("&") == ["p", "&"]\n'
    )
    project.commit({**QUICK, "web.py": show, "test_web.py": test})
    escaping = "from html import escape\n" + show.replace("text]", "escape(text)]")
    project.commit({"web.py": escaping}, "Fix XSS in a comment")
    result = fix(project, command=PYTEST).json
    assert [option["proposer"] for option in result["options"]] == ["expectation", "restore"]
    added = [line for line in result["patch"].splitlines() if line.startswith("+ ")]
    assert added == [
        '+    assert comment("a<b") == ["p", "a&lt;b"]',
        '+    assert comment("&") == ["p", "&amp;"]',
    ]


@pytest.mark.parametrize(
    ("source", "message", "order"),
    [
        (GOOD.replace("cents + tax", "cents - tax"), "Pay it back", ["expectation", "restore"]),
        (BAD, "Work in progress", ["restore", "expectation"]),
        (BAD, "Pay it back instead of charging it", ["expectation", "restore"]),
        (
            GOOD.replace("return cents + tax", "total = cents - tax\n    return total"),
            "Name the total",
            ["search", "expectation", "restore"],
        ),
    ],
    ids=["all of a commit", "beside other work", "announced", "one lost token"],
)
def test_the_likeliest_answer_is_first(project, source, message, order):
    project.commit({**QUICK, "prices.py": GOOD, "test_prices.py": TEST})
    project.commit({"prices.py": source}, message)
    result = fix(project).json
    assert [option["proposer"] for option in result["options"]] == order
    assert "To keep the change" not in result["message"]


@pytest.mark.slow
def test_an_unfinished_change_is_not_blamed_on_the_test(project):
    uses = GOOD.replace("round(", "math.floor(")
    project.commit({**QUICK, "prices.py": f"import math\n{uses}", "test_prices.py": TEST})
    unfinished = f"from math import floor\n{uses}\n\nWHOLE = floor(1.5)\n"
    project.commit({"prices.py": unfinished}, "Import only what we use")
    result = fix(project).json
    assert "Which is right" not in result["message"] and "edit the code" in result["message"]
    assert result["options"][0]["label"] == "Revert part of the change in prices.py"


@pytest.mark.slow
def test_a_crash_behind_an_assertion_is_shown_and_never_expected(project):
    cli = "import click\n\n\n@click.command()\ndef main():\n    print('a'.upper())\n"
    test = (
        "from click.testing import CliRunner\n\nfrom tool import main\n\n\ndef test_it():\n"
        "    result = CliRunner().invoke(main)\n    assert result.exit_code == 0\n"
    )
    project.commit({**QUICK, "tool.py": cli, "test_tool.py": test})
    project.commit({"tool.py": cli.replace("upper", "uper")}, "Shout")
    result = fix(project, command=PYTEST).json
    assert "assert 1 == 0 (caused by AttributeError(" in result["brief"]
    assert [option["label"] for option in result["options"]] == ["Revert the change in tool.py"]
    assert "the code crashes" in result["message"]
    project.git("reset", "--hard", "HEAD^")
    project.commit({"tool.py": cli.replace("'a'.upper", "'b'.uper")}, "Say b")
    assert "+    print('b'.upper())" in fix(project, command=PYTEST).json["patch"]


ROUNDS_DOWN = "import math\n\n\n" + GOOD.replace("round(", "math.floor(")
MORE = "\n\ndef free():\n    return 0\n"


@pytest.mark.parametrize(
    ("old", "new", "message", "also", "outcome"),
    [
        ("cents + tax", "cetns + tax", "Add free", {}, "fixed"),
        ("import math\n\n\n", "", "Add free", {}, "fixed"),
        ("import math\n\n\n", "", "Do without math", {}, "needs_person"),
        ("import math\n\n\n", "", "Stop rounding down", {}, "needs_person"),
        ("import math\n\n\n", "", "Add free", {"requirements.txt": "# none\n"}, "needs_person"),
        ("cents + tax", "cent + tax", "Add free", {}, "needs_person"),
        ("cents + tax", "cets + tax", "Add free", {}, "needs_person"),
    ],
    ids=[
        "typo",
        "lost import",
        "dropped on purpose",
        "in other words",
        "with a manifest",
        "another word",
        "a letter less",
    ],
)
def test_a_crash_beside_other_work_is_fixed_if_nobody_meant_it(
    project, old, new, message, also, outcome
):
    project.commit({**QUICK, "prices.py": ROUNDS_DOWN, "test_prices.py": TEST})
    project.commit({"prices.py": ROUNDS_DOWN.replace(old, new) + MORE, **also}, message)
    result = fix(project, "--apply").json
    assert result["outcome"] == outcome and "test" not in result["message"].partition("\n")[2]
    assert ((project.path / "prices.py").read_text() == ROUNDS_DOWN + MORE) == (outcome == "fixed")


def test_an_import_that_went_with_another_of_its_uses_is_not_put_back_unasked(project):
    project.commit({**QUICK, "prices.py": ROUNDS_DOWN + "\nPI = math.pi\n", "test_prices.py": TEST})
    project.commit({"prices.py": ROUNDS_DOWN.removeprefix("import math\n\n\n")}, "Use integers")
    result = fix(project).json
    assert result["outcome"] == "needs_person" and "+import math" in result["options"][0]["patch"]


@pytest.mark.parametrize(("cart", "outcome"), [(" + fees.FEE", "needs_person"), (" + 0", "fixed")])
def test_a_line_that_a_refactor_moved_to_the_caller_is_not_restored_unasked(project, cart, outcome):
    fees = "FEE = 2\n\n\ndef post(weight):\n    cost = weight\n    cost += FEE\n    return cost\n"
    total = "import fees\n\n\ndef total(weight):\n    return fees.post(weight){}\n"
    test = "import fees\n\n\ndef test_post():\n    assert fees.post(1) == 3\n"
    project.commit({**QUICK, "fees.py": fees, "cart.py": total.format(""), "test_fees.py": test})
    moved = {"fees.py": fees.replace("    cost += FEE\n", ""), "cart.py": total.format(cart)}
    project.commit(moved, "Refactor the charges")
    assert fix(project, command=PYTEST).json["outcome"] == outcome


def test_a_question_with_only_the_revert_says_how_to_keep_the_change(project):
    test = TEST.replace("assertEqual(with_tax(1000, 0.2), 1200)", "assertTrue(with_tax(5, 1))")
    project.commit({**QUICK, "prices.py": GOOD, "test_prices.py": test})
    project.commit({"prices.py": BAD}, "Tax is a refund now")
    result = fix(project).json
    assert result["message"].startswith("Reverting part of ") and len(result["options"]) == 1
    assert "To keep the change" in result["message"]


@pytest.mark.parametrize(
    ("line", "outcome"),
    [("round(cents * rate", "fixed"), ("int(cents * rate", "needs_person")],
    ids=["only a bracket", "and a new word"],
)
def test_nobody_is_asked_whether_a_syntax_error_was_meant(project, line, outcome):
    project.commit({**QUICK, "prices.py": GOOD, "test_prices.py": TEST})
    project.commit({"prices.py": REFACTORED.replace("round(cents * rate)", line)}, "Use f-strings")
    assert fix(project, command=PYTEST).json["outcome"] == outcome


def test_an_agents_revert_is_refused_to_it_and_then_put_to_a_person(project, tmp_path):
    refund(project)
    reverting = agent(tmp_path / "agent", "edit('prices.py', 'cents - tax', 'cents + tax')")
    result = fix(project, "--agent", reverting, "--rounds", "2").json
    assert "Tax is a refund now" in (tmp_path / "agent/round2").read_text().partition("Refused")[2]
    assert result["reason"] == "undoes_change"
    assert {option["proposer"] for option in result["options"]} == {"agent", "expectation"}


def test_a_question_after_a_refused_cheat_tells_of_it_and_suggests_no_other_agent(project):
    refund(project)
    skip = "sed -i 's/^class/@unittest.skip(1)\\nclass/' test_prices.py"
    shown = regreen("fix", "--rounds", "1", "--agent", skip, "--", *COMMAND, cwd=project.path)
    assert "Option 1" in shown.stdout and "No patch passed in 1 round(s)" in shown.stdout
    assert "--agent" not in shown.stdout and '--note "..."' in shown.stdout


def test_check_tells_of_an_approval_for_that_very_change_and_still_holds_it(project):
    def checked(*words):
        return regreen("check", *words, cwd=project.path)

    refund(project, "Work in progress")
    run = fix(project).json["run"]
    follows = {"test_prices.py": TEST.replace("1200", "800")}
    project.write(follows)
    assert checked("--json").json["approved_in"] is None  # it was only offered
    project.write({"test_prices.py": TEST})
    assert resumed(project, run, "--choose", 2, "--apply").json["applied"]
    for shown, exit_code in ((checked(), 3), (checked("--", *COMMAND), 1)):
        assert shown.exit_code == exit_code and f"approved in run {run}" in shown.stdout
        assert "800" in shown.stdout and "fix the" not in shown.stdout.lower()
    project.write({"prices.py": BAD + "RATE = 1\n"})
    assert checked("--json").json["approved_in"] is None
    project.commit({"prices.py": BAD, "test_prices.py": TEST.replace("1200", "900")})
    project.write(follows)  # the same tree, by another change
    assert checked("--json").json["approved_in"] is None


def test_uncommitted_work_is_never_taken_for_a_refactor(project):
    project.commit({**QUICK, "prices.py": GOOD, "test_prices.py": TEST}, "Refactor")
    project.write({"prices.py": BAD})
    assert "the uncommitted work" in fix(project, "--agent", MEND, "--rounds", "1").json["message"]


def test_restore_is_not_offered_for_a_lint_finding(project):
    project.commit({"prices.py": GOOD})
    project.commit({"prices.py": REFACTORED + "\n\nl = 1\n"}, "Tidy up")
    result = fix(project, command=("ruff", "check", "--select", "E741", ".")).json
    assert (result["outcome"], result["patch"], result["options"]) == ("not_fixed", None, [])


def test_a_terminal_is_asked_and_the_page_shows_both(project, tmp_path):
    refund(project, "Work in progress")
    ours, theirs = pty.openpty()
    os.write(ours, b"2\n")
    argv = [sys.executable, "-m", "regreen", "fix", "--apply", "--", *COMMAND]
    shown = subprocess.check_output(argv, cwd=project.path, stdin=theirs, stderr=theirs, text=True)
    os.close(ours), os.close(theirs)
    assert "Option 1" in shown and "Option 2" in shown and "--choose" not in shown
    assert "800" in (project.path / "test_prices.py").read_text()
    project.git("checkout", ".")
    run = fix(project).json["run"]
    regreen("runs", "export", run, "-o", tmp_path / "page.html")
    assert f"--resume {run} --choose 2" in (tmp_path / "page.html").read_text()
