import time

import pytest

from regreen.trace import (
    ContextPackage,
    Decision,
    Diff,
    Feedback,
    Handover,
    Progress,
    ToolCall,
    open_store,
)
from regreen.trace.pages import Line, diff_lines, log_lines, segments, standalone_page
from regreen.trace.story import tell
from regreen.trace.timeline import timeline


def stored(*records, result=None):
    run = open_store().start("fix", "goal", None)
    run.add(*records)
    if result:
        run.finish(result)
    return run.load()


def test_the_timeline_folds_a_repeated_command_and_keeps_each_exit_code():
    def ran(purpose, code):
        return ToolCall("command", {"command": "make", "purpose": purpose}, exit_code=code)

    run = stored(
        Progress("prove"),
        *(ran("repeat", 0), ran("repeat", 1), ran("full", 0)),
        ToolCall("read", {"path": "../x"}, policy="outside the repository"),
        Feedback("https://example.com/1", "open", reopened=True, ci="green"),
    )
    prove, later = timeline(run)
    assert [[call.exit_code for call in m.calls] for m in prove.moments] == [[0, 1], [0], [None]]
    assert "outside the repository" in prove.moments[-1].detail
    assert (later.name, later.moments[0].tone) == ("feedback", "bad")


def test_a_reopened_run_no_longer_asks_its_question():
    store, run = open_store(), stored(result={"outcome": "needs_person", "message": "Which?"})
    assert tell(run).question == "Which?"
    store.resume(run.summary.id).reopen()
    told = tell(store.load(run.summary.id))
    assert (told.question, told.answer) == (None, "")


def test_a_models_diagnosis_is_shown_with_its_quotes():
    support = {"claim": "the key is absent", "source": "log", "quote": "KeyError: 'rate'"}
    result = {"brief": "", "diagnosis": {"evidence": [support]}}
    run = stored(Decision("diagnosis", "A `<key>` was renamed."), result=result)
    page = standalone_page(run, lambda *_: b"")
    assert "A <code>&lt;key&gt;</code> was renamed." in page
    assert "<q>KeyError: &#39;rate&#39;</q>" in page


def test_a_diff_is_numbered_and_content_is_never_taken_for_a_header():
    patch = (
        "diff --git a/a b.sql b/a b.sql\nindex 1..2\n--- a/a b.sql\n+++ b/a b.sql\n"
        "@@ -4,2 +9,2 @@\n--- a comment\r\n+++ i\n same\n"
        "diff --git a/old b/new\nrename from old\n"
    )
    assert diff_lines(patch) == [
        Line(None, "a b.sql", "file"),
        Line(None, "@@ -4,2 +9,2 @@", "hunk"),
        Line(4, "--- a comment", "del"),
        Line(9, "+++ i", "add"),
        Line(10, " same"),
        Line(None, "a/old b/new", "file"),
        Line(None, "rename from old", "hunk"),
    ]


def test_log_lines_are_numbered_by_lf_alone_and_a_cut_one_says_so():
    lines = log_lines(b"a\rb\r\n\xff\x0c\n" + b"x" * 9000, 7, (8, 8))
    assert [(line.number, line.kind) for line in lines] == [(7, ""), (8, "hit"), (9, "")]
    assert lines[2].text.endswith("[line cut]")


def test_the_bar_is_drawn_against_the_budget():
    bar = segments({"goal": 100, "empty": 0, "code": 400}, budget=1000)
    assert [(part.name, part.start, part.width) for part in bar] == [
        ("goal", 0, 10),
        ("code", 10, 40),
    ]


def test_the_cuts_account_for_the_log_and_name_an_excluded_file_once():
    failure = {"tool": "t", "message": "m", "lines": [9, 9], "excerpt": ""}
    stretches = [([1, 8], "passing"), ([10, 10], "clean-up"), ([11, 12], "passing")]
    dropped = [{"lines": lines, "reason": reason} for lines, reason in stretches]
    evidence = {"failures": [failure], "compression": {"dropped": dropped}}
    again = {"id": "left-out:old.py", "decision": "excluded", "reason": "retired", "tokens": 3}
    run = stored(
        Handover("collect", {"evidence": evidence}),
        Handover("locate", {"excluded": [{"path": "old.py", "reason": "retired"}]}),
        ContextPackage("1", 1, {}, (), 0, 0, {}, trim_log=(again,)),
    )
    assert [(cut.id, cut.reason) for cut in tell(run).cuts] == [
        ("old.py", "retired"),
        ("10 log lines", "passing"),
        ("1 log line", "clean-up"),
    ]


def test_nothing_is_cut_twice_and_no_file_is_both_left_out_and_shown():
    failure = {"tool": "t", "message": "m", "lines": [9, 9], "excerpt": ""}
    noise = [
        {"kind": "warning", "count": 5, "sample": "", "line": 2},
        {"kind": "retry", "count": 1, "sample": "", "line": 9},  # which the brief shows
    ]
    brief = {"dropped": [{"lines": [1, 8], "reason": "passing"}]}
    again = {"id": "file:a.md", "decision": "excluded", "reason": "a document", "tokens": 3}
    run = stored(
        Handover("c", {"evidence": {"failures": [failure], "noise": noise, "compression": brief}}),
        Handover("locate", {"excluded": [{"path": "a.md", "reason": "a document"}]}),
        ContextPackage("1", 1, {}, (), 0, 0, {}, admitted=("spec:a.md:3-6",), trim_log=(again,)),
    )
    cuts = [(cut.id, cut.decision) for cut in tell(run).cuts]
    assert cuts == [("5 log lines", "noise"), ("3 log lines", "dropped")]


def test_a_run_that_was_not_fixed_shows_the_gates_that_ran():
    result = {"outcome": "not_fixed", "gate": {"targeted": "missing", "secrets": "missing"}}
    ran = {"targeted": "failed", "secrets": "passed"}
    told = tell(stored(Diff("model", "+x", None, ran), result=result))
    assert (told.gate, told.gate_of) == (ran, "proposal 1, from the model")
    assert tell(stored(result=result)).gate == {}


@pytest.mark.parametrize("is_read", [True, False])
def test_an_answer_is_in_the_timeline_and_the_wait_for_it_is_not(monkeypatch, is_read):
    def at(second):
        monkeypatch.setattr(time, "time", lambda: second)
        return open_store().start("fix", "goal", None, id="one")

    at(0).add(Handover("collect", {"request": {"notes": []}}), Progress("prove", "proving"))
    at(10).add(Handover("handoff", {}), Decision("spec_conflict", "Which?"))
    at(10).finish({"outcome": "needs_person"})
    at(500).reopen()
    at(500).add(Handover("collect", {"request": {"notes": ["9000"], "choose": 2}}))
    at(501).add(Progress("propose"), *[ToolCall("agent")] * is_read)
    assert "nothing used it" not in str(timeline(at(501).load()))
    at(504).finish({"outcome": "not_fixed"})
    stages = timeline(at(504).load())
    assert [(s.name, s.seconds) for s in stages] == [("prove", 10), ("answer", 1), ("propose", 3)]
    wrote, *unused, chose = stages[1].moments
    assert (wrote.detail, chose.detail) == ("9000", "option 2")
    assert [moment.title for moment in unused] == ["nothing used it"] * (not is_read)


def test_a_diff_is_coloured_by_its_files_language():
    patch = "diff --git a/NAME b/NAME\n@@ -1 +1 @@\n+return '<b>'  # why\n"
    spans = diff_lines(patch.replace("NAME", "a.py"))[-1].spans
    assert {("keyword", "return"), ("string", "<b>"), ("comment", "# why")} <= set(spans)
    assert diff_lines(patch)[-1].spans == ()
    page = standalone_page(stored(result={"patch": patch.replace("NAME", "a.py")}), None)
    assert '<span class="is-string">&lt;b&gt;</span>' in page
