"""What a person sees of a result."""

import shlex

import pytest

from regreen.cli.fix_view import show_fix, show_next
from regreen.evidence import Command, left_to_ci
from regreen.proposers.agent import PRESETS
from regreen.repair.result import FixResult, Option
from regreen.trace.next_steps import next_steps
from tests.repair.shop import BAD, COMMAND, QUICK, REFACTORED, TEST, go_red
from tests.support import regreen


def test_a_fix_fits_one_screen_and_ends_in_a_command_that_works(project):
    go_red(project)
    rows = regreen("fix", "--", *COMMAND, cwd=project.path).stdout.strip().split("\n")
    assert rows[0].startswith("Fixed: ") and len(rows) <= 24
    assert "+    return cents + tax" in rows and sum(r.startswith("Proof: ") for r in rows) == 1
    words = shlex.split(next(r for r in rows if r.startswith("Apply it:")).partition("regreen")[2])
    patch = regreen("runs", "show", words[2], "--patch", cwd=project.path).stdout
    assert patch.startswith("diff --git a/prices.py")
    assert "Pull request description" in regreen(*words, "-v", cwd=project.path).stdout
    assert (project.path / "prices.py").read_text() == REFACTORED


def test_a_failure_opens_with_its_verdict_and_leaves_the_log_out(project):
    project.commit({**QUICK, "prices.py": BAD, "test_prices.py": TEST})
    shown = regreen("fix", "--", *COMMAND, cwd=project.path).stdout.strip()
    assert shown.startswith("Not fixed: ") and "800 != 1200" in shown
    assert "Traceback" not in shown and shown.count("\n") < 12


def test_a_long_message_keeps_its_end_and_every_failure_is_named(capsys):
    message = "\n".join(["Set-up failed.", *map(str, range(20)), "ERROR: why", "Do this."])
    brief = "Test failure\n- test_a: wrong\nTests: 2 failed\nAlso: test_b: wrong\n----- log"
    show_fix(FixResult("needs_person", message, brief=brief, run="ab"))
    shown = capsys.readouterr().out
    assert "4\n… 12 more lines: regreen runs show ab\n17\n18\n19\nERROR: why\nDo this.\n" in shown
    assert "test_a: wrong\nAlso: test_b: wrong\n" in shown


def test_a_long_cause_keeps_its_test_and_its_place(capsys):
    brief = f"Test failure\n- test_a: {'word ' * 80}at test/api.js:15"
    show_fix(FixResult("not_fixed", "", brief=brief, run="ab"))
    (row,) = (row for row in capsys.readouterr().out.split("\n") if "word" in row)
    assert row.startswith("test_a: ") and row.endswith(" at test/api.js:15") and len(row) < 250


@pytest.mark.slow
def test_a_refused_patchs_log_is_left_out_too(project):
    project.commit({**QUICK, "prices.py": BAD, "test_prices.py": TEST})
    words = ("fix", "--rounds", "1", "--agent", "sed -i 's/s - tax/s * tax/' prices.py")
    shown = regreen(*words, "--", *COMMAND, cwd=project.path).stdout.strip()
    assert shown.startswith("Not fixed: ") and "200000 != 1200" in shown
    assert "Traceback" not in shown and shown.count("\n") < 14


@pytest.mark.parametrize(
    ("result", "command"),
    [
        (
            {"reason": "budget", "message": "The run reached max_tokens = 200000."},
            "REGREEN_MAX_TOKENS=400000 regreen fix --resume ab",
        ),
        (
            {"reason": "new_package", "patch": "+"},
            "regreen fix --resume ab --allow new_package --apply",
        ),
        (
            {"reason": "undoes_change", "options": [{}]},
            "regreen fix --resume ab --choose 1 --apply",
        ),
        (
            {"reason": "validation_incomplete", "patch": "+"},
            "regreen runs show ab --patch | git apply",
        ),
        ({"reason": "not_reproduced"}, "regreen fix --resume ab -- COMMAND"),
        ({"reason": "spec_conflict"}, 'regreen fix --resume ab --note "..."'),
    ],
)
def test_every_question_has_a_command_that_answers_it(result, command):
    assert next_steps({"run": "ab", "outcome": "needs_person", **result})[0][1] == command


def test_the_command_for_an_option_stands_beside_what_it_does(capsys):
    labels = ("Revert the change in a.py", f"Change `<` to `>` at {'a' * 40}.py:1. Read it first")
    options = tuple(Option(label, "+", "restore", "undoes_change") for label in labels)
    choose = "regreen fix --resume ab --choose"
    show_next(FixResult("needs_person", "", options=options[:1], run="ab"))
    assert f"1. Revert the change in a.py: {choose} 1 --apply\n" in capsys.readouterr().out
    show_next(FixResult("needs_person", "", options=options, run="ab"))
    assert f"\n2. {labels[1].partition('. ')[0]}:\n    {choose} 2" in capsys.readouterr().out


@pytest.mark.parametrize("agent", PRESETS)
def test_the_agent_that_is_suggested_is_one_that_is_installed(agent, tmp_path, monkeypatch):
    (tmp_path / agent).touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    steps = next_steps({"run": "ab", "outcome": "not_fixed", "candidates": [{}]})
    assert steps[0][1] == f"regreen fix --resume ab --agent {agent}"


def test_whoever_used_an_agent_is_not_told_to_try_one():
    result = {"run": "ab", "outcome": "not_fixed", "candidates": [{}], "had_author": True}
    assert [command for _, command in next_steps(result)] == [
        'regreen fix --resume ab --note "..."'
    ]


def test_what_was_not_run_takes_one_line(capsys):
    notes = (
        left_to_ci("the jobs test (3.9), test (3.10)", "it needs Python (3.9)"),
        left_to_ci("the step `Upload`", "it is an action"),
    )
    show_fix(FixResult("fixed", "", notes=notes))
    shown = capsys.readouterr().out
    names = "the jobs test (3.9), test (3.10); the step `Upload`"
    assert shown.endswith(f"\nNot run here, so left to CI: {names}. See the whole run for why.\n")
    show_fix(FixResult("fixed", "", notes=(*notes, left_to_ci("the job " + "x" * 70, "no"))))
    assert "test (3.10); and others besides. See" in capsys.readouterr().out
    show_fix(FixResult("fixed", "", notes=notes), verbose=True)
    assert capsys.readouterr().out.endswith("\n".join(notes) + "\n")


@pytest.mark.parametrize(
    ("brief", "is_shown"),
    [("F401 `os` imported but unused", False), ("PackageNotFoundError: shop", True)],
)
def test_that_the_project_is_not_installed_is_said_where_it_matters(brief, is_shown, capsys):
    note = "Your Python lacks shop, so regreen put its source on PYTHONPATH."
    show_fix(FixResult("not_fixed", "", brief=brief, notes=(note,)))
    assert (note in capsys.readouterr().out) == is_shown


def test_a_script_goes_by_its_steps_name():
    script = "export A=1\npytest\n"
    assert Command((), script=script, name="Test").title == 'the step "Test"'
    assert Command((), script=script).title == "the script that ends in `pytest`"
    assert Command(("pytest", "-q"), name="Test").title == "`pytest -q`"


def test_the_other_jobs_take_one_line(capsys):
    notes = [
        f"Environment: built from the set-up steps of CI's job it ({row})." for row in range(3)
    ]
    show_fix(FixResult("fixed", "Green.", notes=(*notes, "Also passed: it (1), it (2).")))
    assert capsys.readouterr().out.endswith(f"\n{notes[0]}\nAlso passed: it (1), it (2).\n")
