import json
import os
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from regreen.cli.main import main
from regreen.evidence import Finding
from regreen.trace import Diff, open_store
from regreen.trace.store import DAY
from tests.model_server import model_server
from tests.support import Answer
from tests.trace.sample import (
    FAILURE,
    GOAL,
    context_records,
    sample_log,
    sample_run,
    waiting_run,
)


@pytest.fixture
def runs(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    return lambda *words: Answer(main(["runs", *map(str, words)]), *capsys.readouterr())


def run_of(*records):
    run = open_store().start("fix", GOAL, None)
    run.add(*records)
    return run.id


def test_show_answers_the_four_questions_first_and_in_order(runs):
    shown = runs("show", sample_run(open_store())[:5]).stdout
    expected = [
        *("What was the goal?", GOAL),
        *("What evidence was relied on?", FAILURE, "log lines 701-703", "changed since green"),
        *("What was cut, and why?", "billing/legacy.py: nothing imports it", "Member pricing"),
        *("Which gates passed?", "passed  the failing tests"),
        *("Timeline", "not accepted, the rules against cheating, tests-stay"),
        "+    return rate * subtotal",
    ]
    assert sorted(expected, key=shown.index) == expected


@pytest.mark.parametrize(
    ("stop", "gate", "moment"),
    [("undoes_change", "not decided", "held for a person"), (None, "failed", "not accepted")],
)
def test_a_patch_that_only_needs_consent_is_not_shown_as_a_cheat(runs, stop, gate, moment):
    finding = Finding("keeps_purpose", "", None, "It undoes a commit.", stop=stop)
    diff = Diff("restore", "+x", None, {"full": "passed", "diff_policy": "failed"}, (finding,))
    shown = " ".join(runs("show", run_of(diff)).stdout.split())
    assert f"{gate} the rules against cheating" in shown
    assert moment in shown


def test_show_has_the_exact_text_and_the_contracts_records(runs):
    sample_run(open_store())
    text, records = context_records()[1].text, runs("show", "last", "--json").json["records"]
    assert {"context_package", "tool", "diff", "decision", "event"} < {r["type"] for r in records}
    assert [r["text"] for r in records if r["type"] == "rendered_context"] == [text]
    assert runs("show", "last", "--context").stdout == text


def test_show_gives_the_waiting_question_and_owns_up_to_an_unfinished_run(runs):
    waiting = waiting_run(open_store())
    shown = runs("show", waiting).stdout
    assert "Is it 9000 or 9999?" in shown and f"--resume {waiting}" in shown
    assert "still running, or it was killed" in runs("show", run_of()).stdout


def test_stored_text_cannot_steer_a_terminal_or_a_runner(runs, monkeypatch):
    sample_run(open_store(), extra="\x1b]0;title\x07\n::error::planted")
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    for words in ("list", "show last", "show last --context", "log last", "export last"):
        printed = runs(*words.split()).stdout
        assert "planted" in printed
        assert "\x1b" not in printed
        assert not any(line.lstrip().startswith("::") for line in printed.split("\n"))


def test_list_searches_filters_and_says_when_there_is_more(runs):
    assert "No runs yet" in runs("list").stdout
    fixed, waiting = sample_run(open_store()), waiting_run(open_store())

    def listed(*words):
        return [run["run"] for run in runs("list", *words, "--json").json["runs"]]

    assert listed() == [waiting, fixed]
    assert listed("9999") == listed("--outcome", "fixed") == [fixed]
    assert "There are more" in runs("list", "--limit", 1).stdout


def test_log_prints_the_raw_bytes_or_some_lines(runs):
    sample_run(open_store())
    assert runs("log", "last").stdout == sample_log()
    assert runs("log", "last", "--lines", "702", "--json").json["text"] == f"E   {FAILURE}\n"


def test_diff_names_the_section_the_item_and_the_lines(runs):
    old, new = run_of(*context_records()), run_of(*context_records(code="return 0"))
    compared = runs("diff", old, new, "--json").json
    assert not compared["identical"]
    changed = {s["name"]: s["changed"] for s in compared["sections"] if s["changed"]}
    assert changed == {"Code": ["coupons.py"]}
    assert "-    return rate\n+    return 0\n" in runs("diff", old, new).stdout
    assert "identical" in runs("diff", old, old).stdout


def test_replay_is_identical_whatever_this_machines_variables_hold(runs, monkeypatch):
    run_id = run_of(*context_records(), *context_records(round=2, code="return subtotalrate9"))
    monkeypatch.setenv("SOME_TOKEN", "subtotalrate9")
    answer = runs("replay", run_id, "--json")
    assert (answer.exit_code, answer.json["identical"]) == (0, True)
    assert [context["round"] for context in answer.json["contexts"]] == [1, 2]


def test_replay_says_where_todays_code_differs(runs, monkeypatch):
    run_id = run_of(*context_records())
    monkeypatch.setattr("regreen.context.render.fenced", lambda text, label: f"<<{text}>>\n")
    answer = runs("replay", run_id)
    assert answer.exit_code == 1
    assert "Context 1: differs" in answer.stdout and f"+<<{FAILURE}>>" in answer.stdout


def test_replay_reports_inputs_that_no_longer_build(runs):
    package, sent, *_ = context_records()
    answer = runs("replay", run_of(replace(package, plan={"retired": 1}), sent), "--json")
    assert (answer.exit_code, answer.json["identical"]) == (1, False)
    assert answer.json["contexts"][0]["error"]


def test_replay_puts_the_stored_text_to_another_model_and_records_the_call(runs, monkeypatch):
    run_id = run_of(*context_records())
    with model_server() as server:
        server.script = ["It lacks a factor."]
        monkeypatch.setenv("REGREEN_MODEL_URL", server.url)
        answer = runs("replay", run_id, "--model", "ollama:other", "--json").json["answer"]
    sent = "".join(message["content"] for message in server.requests[-1].body["messages"])
    assert sent == context_records()[1].text
    assert answer["text"] == "It lacks a factor."
    assert open_store().summary(answer["run"]).tokens > 0


def test_export_writes_a_private_file_in_the_format_that_its_name_says(runs, tmp_path):
    run_id = sample_run(open_store())
    assert runs("export", run_id).stdout.startswith("<!doctype html>")
    assert runs("export", run_id, "-o", "a.html", "--json").json["path"] == "a.html"
    runs("export", run_id, "-o", "a.json")
    assert (tmp_path / "a.html").read_text() == runs("export", run_id).stdout
    assert json.loads((tmp_path / "a.json").read_text()) == runs("export", run_id, "--json").json
    assert (tmp_path / "a.json").stat().st_mode & 0o077 == 0


def test_a_page_printed_in_ci_keeps_the_style_that_its_policy_allows(runs, monkeypatch):
    sample_run(open_store())
    page = runs("export", "last").stdout
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    assert runs("export", "last").stdout == page


def test_delete_then_import_gives_the_same_run(runs):
    run_id = sample_run(open_store())
    before = runs("show", run_id, "--json").json
    runs("export", run_id, "-o", "run.json")
    assert runs("delete", run_id, run_id[:6], "--json").json == {"deleted": [run_id]}
    assert runs("show", run_id).exit_code == 2
    assert runs("import", "run.json", "--json").json == {"run": run_id}
    assert runs("show", run_id, "--json").json == before


def test_prune_follows_the_variable_and_never_a_repositorys_file(runs, tmp_path, monkeypatch):
    long_ago = time.time() - 9 * DAY
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: long_ago)
        run_of()
    recent = run_of()
    (tmp_path / "regreen.toml").write_text("retention_days = 1")
    assert runs("prune").exit_code == 2
    monkeypatch.setenv("REGREEN_RETENTION_DAYS", "7")
    assert runs("prune", "--json").json["deleted"] == 1
    assert [run.id for run in open_store().list()] == [recent]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("show nothing", "no stored run"),
        ("show last --round 9", "no context 9"),
        ("log last --lines 9-2", "no range"),
        ("log last zz", "no one output"),
        ("export last -o absent/run.html", "create its directory"),
        ("import absent.json", "does not exist"),
    ],
)
def test_bad_input_gets_one_line(runs, words, cause):
    sample_run(open_store())
    answer = runs(*words.split())
    assert (answer.exit_code, answer.stderr.count("\n")) == (2, 1)
    assert cause in answer.stderr


def test_a_reader_that_leaves_early_is_no_bug():
    sample_run(open_store())
    reader, writer = os.pipe()
    os.close(reader)
    argv = [sys.executable, "-m", "regreen", "runs", "log", "last"]
    done = subprocess.run(argv, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""
