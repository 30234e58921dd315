import subprocess
import sys
from pathlib import Path

import pytest

from regreen.context import build, load_plan
from regreen.context.loading import MAX_FILE_BYTES
from regreen.errors import InputError
from tests.support import regreen

EXAMPLES = Path(__file__).parents[2] / "examples"
SUPPORT = EXAMPLES / "support-agent/plan.yaml"
HEAD = "objective: o\nrequest: r\nbudget_tokens: 500\n"
ITEM = "id: a, text: no, source: knowledge, authority: document"
ALIASES = [f"\n{new}: &{new} [{f'*{old},' * 99}]" for old, new in ("ab", "bc", "cd")]


def test_the_support_example():
    answer = regreen("context", SUPPORT, "--after", SUPPORT, "--json").json
    assert {"order", "refunds.md#duplicate-charges", "memory-1", "turn-17"} <= set(
        answer["admitted"]
    )
    assert not any(text in str(answer) for text in ("900 EUR", "example.com", "twice over"))
    assert answer["figures"]["tokens"]["cached"] > 0
    table = regreen("context", SUPPORT).stdout
    assert all(word in table for word in ("Key evidence", "superseded", "raw_tool_output"))


@pytest.mark.slow
def test_the_pydantic_ai_example():
    output = subprocess.check_output(
        [sys.executable, EXAMPLES / "pydantic-ai-agent/agent.py"], text=True
    )
    lines = dict(line.split(": ", 1) for line in output.splitlines() if ": " in line)
    assert "49 EUR" in lines["Answer"]
    assert "audit:1" in lines["Verifying with"]
    assert "audit:1" not in lines["After deletion"]
    assert lines["Remembered"] == "['I prefer email.']"


def test_a_stop_exits_3(tmp_path):
    (tmp_path / "plan.yaml").write_text(HEAD + "stop_when:\n- budget_remaining_below: 499\n")
    assert regreen("context", tmp_path / "plan.yaml").exit_code == 3


def test_a_plan_saved_on_windows_gives_the_same_text(tmp_path):
    text = HEAD + f"items: [{{{ITEM}}}]\n"
    (tmp_path / "a.yaml").write_text(text)
    (tmp_path / "b.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    one, other = (build(*load_plan(tmp_path / name)).text for name in ("a.yaml", "b.yaml"))
    assert one == other
    assert "\nno\n" in one


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "holds no plan"),
        ("a: [", "not valid YAML"),
        ("[" * 999, "nests or repeats"),
        ("a: &a " + "x" * 999 + "".join(ALIASES), "nests or repeats"),
        (HEAD + "now: !!timestamp soon", "not valid YAML.*line 4"),
        ("objective: o\nrequest: r", "budget_tokens is missing"),
        (HEAD.replace("tokens", "token"), "did you mean budget_tokens"),
        (HEAD + "reserve_for_response: 500", "lower it"),
        (HEAD + "stop_when: [tired]", "stop_when takes"),
        (HEAD + "exclude: a", "exclude should be a list"),
        (HEAD + "always_include: [b]", "no item has that id"),
        (HEAD + "documents: nowhere", "not a folder"),
        (HEAD + f"items: [{{{ITEM}s}}]", r"items\[0\].authority should be 'policy'"),
        (HEAD + f"items: [{{{ITEM}}}, {{{ITEM}}}]", "two items have the id"),
        (HEAD + f"items: [{{{ITEM}, supersedes: a}}]", "circle"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_plan_names_the_field_and_the_fix(tmp_path, text, complaint):
    (tmp_path / "plan.yaml").write_text(text)
    with pytest.raises(InputError, match=complaint):
        build(*load_plan(tmp_path / "plan.yaml"))


def test_a_plan_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "plan.yaml").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="over 64 MB"):
        load_plan(tmp_path / "plan.yaml")


def test_the_manuals_example_runs():
    manual = (EXAMPLES.parent / "docs/context.md").read_text()
    names = {}
    exec(manual.split("```python\n")[1].split("```")[0], names)
    assert names["package"].admitted == ("rules", "order", "change")
