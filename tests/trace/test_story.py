from regreen.trace import (
    ContextPackage,
    Decision,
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
