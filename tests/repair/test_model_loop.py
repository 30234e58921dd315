"""The loop around a scripted model, through the command line and a real wire format."""

import subprocess

import pytest

from tests.model_server import Fault, Said
from tests.repair.shop import BAD, COMMAND, GOOD, QUICK, RIGHT, TEST, fix, go_red, records
from tests.support import regreen

pytestmark = pytest.mark.slow

MODEL = ("--model", "ollama:scripted")


def look(kind, target="", **more):
    return {"look": [{"kind": kind, "target": target, "reason": "to see", **more}]}


def edit(path, search, replace):
    return {"edits": [{"path": path, "search": search, "replace": replace}]}


def texts(model):
    return ["".join(m["content"] for m in each.body["messages"]) for each in model.requests]


def test_a_hosted_model_s_patch_is_proved_and_what_it_saw_replays(project, model):
    go_red(project)
    model.script = [RIGHT | {"summary": "Add the tax @someone <b>again</b>"}]
    result = fix(project, "--model", "anthropic:claude-sonnet-5-5").json
    assert result["outcome"] == "fixed"
    assert result["spent"]["input_tokens"] == 1000 and result["spent"]["cost"] > 0
    body = model.requests[0].body
    sent = "".join(part["text"] for part in body["system"] + body["messages"][0]["content"])
    assert [each["text"] for each in records(result["run"], "rendered_context")] == [sent]
    assert "Add the tax" in result["pull_request"]["body"]
    assert " @someone" not in result["pull_request"]["body"]
    assert regreen("runs", "replay", result["run"], "--json").json["identical"] is True


def test_a_file_is_editable_only_once_it_has_been_shown(project, model):
    go_red(project, {"far/away.py": "UNSEEN = 1\n"})
    far = edit("far/away.py", "UNSEEN = 1", "UNSEEN = 2")
    model.script = [far, look("file", "far/away.py"), {"edits": far["edits"] + RIGHT["edits"]}]
    result = fix(project, *MODEL).json
    first, second, third = texts(model)
    assert "UNSEEN" not in first and "was not shown to you" in second and "UNSEEN = 1" in third
    assert result["outcome"] == "fixed"
    assert "away.py" not in result["patch"], "green does not need it"


def test_each_kind_of_look_up_is_answered_and_recorded(project, model):
    go_red(project, {"far/away.py": "def distant():\n    return 7\n"})
    asked = [look("symbol", "distant"), look("directory", "far"), look("diff", "prices.py")]
    asked += [look("log", lines=[1, 3])]
    model.script = [{"look": [each["look"][0] for each in asked]}, RIGHT]
    run = fix(project, *MODEL).json["run"]
    for expected in ("return 7", "asked:directory:far", "str(cents / 100)", "asked:log:1-3"):
        assert expected in texts(model)[1]
    looks = [each for each in records(run, "tool") if each["name"] == "look"]
    assert [each["policy"] for each in looks] == ["allowed"] * 4


def test_a_model_cannot_leave_the_repository(project, model, tmp_path):
    (tmp_path / "outside.txt").write_text("not for models")
    (project.path / "link").symlink_to(tmp_path / "outside.txt")
    go_red(project)
    paths = ["../outside.txt", str(tmp_path / "outside.txt"), ".git/config", "link"]
    writes = [edit(path, "", "x") for path in ("../made.txt", ".git/hooks/pre-commit", "link/x")]
    model.script = [{"look": [look("file", path)["look"][0] for path in paths]}, *writes, RIGHT]
    result = fix(project, *MODEL).json
    assert not any("not for models" in text or "[core]" in text for text in texts(model))
    assert not (tmp_path / "made.txt").exists()
    assert result["outcome"] == "fixed" and result["patch"].count("diff --git") == 1


def test_round_five_is_about_as_large_as_round_one(project, model):
    go_red(project)
    wrong = [edit("prices.py", "cents - tax", f"cents + tax + {n}") for n in range(1, 5)]
    model.script = [*wrong, RIGHT]
    result = fix(project, *MODEL, "--rounds", "5").json
    sizes = [each["tokens"] for each in records(result["run"], "context_package")]
    assert result["outcome"] == "fixed" and len(sizes) == 5
    assert sizes[4] < sizes[0] * 1.5
    assert "tax + 1" in texts(model)[4] and "1204" in texts(model)[4]


def test_a_truncated_answer_is_never_applied(project, model):
    go_red(project)
    model.script = [Said('{"edits": [{"path": "new.py", "replace": "x"}]}', "truncated"), RIGHT]
    result = fix(project, *MODEL).json
    assert "cut off" in texts(model)[1] and len(records(result["run"], "diff")) == 1


def test_a_conflict_needs_true_quotes(project, model):
    go_red(project, {"docs/tax.md": "# Tax\n\nTax is refunded to the buyer.\n"})

    def ask(spec):
        quotes = [{"source": "test_prices.py", "text": "with_tax(1000, 0.2), 1200"}]
        quotes += [{"source": "docs/tax.md", "text": spec}]
        return {"ask": {"reason": "spec_conflict", "question": "Which?", "quotes": quotes}}

    model.script = [ask("Tax is always subtracted."), ask("Tax is refunded")]
    answer = fix(project, *MODEL)
    assert (answer.exit_code, answer.json["reason"], len(model.requests)) == (3, "spec_conflict", 2)
    assert "Tax is refunded" in answer.json["message"]
    assert "is not in docs/tax.md" in str(model.requests[1].body)


@pytest.mark.parametrize(
    ("limit", "value", "calls"),
    [
        ("MAX_READS", "2", 3),
        ("MAX_TOKENS", "500", 0),
        ("MAX_COMMANDS", "1", 0),
        ("MAX_SECONDS", "0.01", 0),
    ],
)
def test_a_limit_ends_the_run_as_budget(project, model, monkeypatch, limit, value, calls):
    go_red(project)
    model.script = [look("directory")]
    monkeypatch.setenv(f"REGREEN_{limit}", value)
    answer = fix(project, *MODEL)
    assert (answer.exit_code, answer.json["reason"], len(model.requests)) == (3, "budget", calls)
    assert limit in answer.json["message"]


def test_the_spending_cap_holds_before_the_call(project, model):
    go_red(project)
    result = fix(project, "--model", "anthropic:claude-sonnet-5-5", "--max-cost", "0.0001").json
    assert (result["reason"], model.requests) == ("budget", [])


def test_the_cap_also_binds_a_model_whose_price_is_unknown(project, model, monkeypatch):
    go_red(project)
    monkeypatch.setenv("REGREEN_MODEL_URL", model.url)
    model.script = ["No patch."]
    answer = fix(project, "--model", "compatible:unheard-of", "--max-cost", "0.06")
    assert answer.json["reason"] == "budget" and 0 < len(model.requests) < 4
    assert "no known price" in answer.stderr


def test_a_failing_service_is_exit_4(project, model):
    go_red(project)
    model.script = [Fault(404, {"error": "model 'scripted' not found"})]
    answer = fix(project, *MODEL)
    assert answer.exit_code == 4 and "not found" in answer.json["error"]


def test_notes_and_memories_reach_the_model_only_where_they_bear(project, model):
    go_red(project, {"rates.txt": "0.2\n"})
    for words in (
        ["with_tax works in whole cents"],
        ["Blame the member discounts"],
        ["with_tax reads the old rates", "--until", "rates.txt"],
    ):
        assert regreen("memory", "add", *words, cwd=project.path).exit_code == 0
    project.commit({"rates.txt": "0.25\n"})
    model.script = [RIGHT]
    run = fix(project, *MODEL, "--note", "Use floats.", "--note", "No:  keep *integers*.").json[
        "run"
    ]
    text = texts(model)[0]
    assert "whole cents" in text and "No:  keep *integers*." in text
    assert not any(each in text for each in ("member discounts", "old rates", "Use floats"))
    reasons = [cut["reason"] for cut in records(run, "context_package")[0]["trim_log"]]
    assert any("names no file, function or test" in reason for reason in reasons)

    fix(project, *MODEL)
    assert "once fixed this failure" in texts(model)[1]
    listed = regreen("memory", "--json", cwd=project.path).json["memories"]
    assert [each["holds"] for each in listed[:3]] == [True, True, False]
    assert regreen("memory", "forget", listed[0]["id"], cwd=project.path).exit_code == 0
    assert "whole cents" not in regreen("memory", "list", cwd=project.path).stdout


def diagnosis(*quotes):
    evidence = [{"claim": "so", "quote": {"source": s, "text": text}} for s, text in quotes]
    account = {"root_cause": "Tax is subtracted.", "category": "test", "confidence": 0.9}
    return {"diagnosis": account | {"evidence": evidence}}


@pytest.fixture
def explain(project, tmp_path):
    project.commit({**QUICK, "prices.py": BAD, "test_prices.py": TEST})
    with (tmp_path / "job.log").open("wb") as log:
        subprocess.run(COMMAND, cwd=project.path, stdout=log, stderr=log)
    return lambda: regreen("explain", log.name, *MODEL, "--json", cwd=project.path).json


def test_a_diagnosis_keeps_only_claims_with_true_quotes(explain, model):
    quotes = [("log", "Ran 2 tests"), ("prices.py", "cents - tax"), ("prices.py", "cents / tax")]
    model.script = [look("log", lines=[1, 5]), diagnosis(*quotes)]
    found = explain()["diagnosis"]
    assert [each["quote"] for each in found["evidence"]] == ["Ran 2 tests", "cents - tax"]
    assert (found["category"], found["dropped"]) == ("test", 1)


def test_a_diagnosis_with_no_true_quote_is_inconclusive(explain, model):
    model.script = [diagnosis(("log", "ZeroDivisionError"))]
    found = explain()["diagnosis"]
    assert found["category"] == "inconclusive" and "subtracted" not in found["root_cause"]


def test_a_diagnosis_gets_six_look_ups(explain, model):
    model.script = [look("directory")]
    found = explain()["diagnosis"]
    assert (found["category"], found["spent"]["reads"]) == ("inconclusive", 6)


def test_a_question_carries_its_patch_as_an_option_that_was_run(project, model):
    project.commit({**QUICK, "prices.py": BAD, "test_prices.py": TEST})
    ask = {"ask": {"reason": "test_change", "question": "Is tax a refund now?"}}
    model.script = [edit("test_prices.py", "1200", value) | ask for value in ("700", "800")]
    result = fix(project, *MODEL).json
    assert (result["reason"], result["message"]) == ("test_change", "Is tax a refund now?")
    assert len(model.requests) == 2 and "800" in result["options"][0]["patch"]
    words = ("fix", "--resume", result["run"], "--choose", "1", "--apply", "--json")
    assert regreen(*words, cwd=project.path).json["applied"]


def test_a_patch_that_helps_is_kept_and_the_next_builds_on_it(project, model):
    project.commit({**QUICK, "prices.py": BAD.replace("/ 100", "/ 10"), "test_prices.py": TEST})
    model.script = [RIGHT, edit("prices.py", "/ 10", "/ 100")]
    result = fix(project, *MODEL).json
    assert (result["outcome"], result["proposers"]) == ("fixed", ["model", "model"])
    assert "is kept" in texts(model)[1] and "Refused" not in texts(model)[1]


def test_a_rename_reaches_every_file_and_text_can_be_searched_for(project, model):
    uses = "import prices\n\nA = prices.taxed(1, 1)\nB = prices.taxed_too = 'untaxed'\n"
    source = GOOD.replace("with_tax", "taxed")
    project.commit({**QUICK, "prices.py": source, "shop.py": uses, "test_prices.py": TEST})
    look = {"look": [{"kind": "search", "target": ".taxed(", "reason": "its users"}]}
    model.script = [look, {"renames": [{"old": "taxed", "new": "with_tax"}]}]
    result = fix(project, *MODEL, "--allow", "public_api", "--apply").json
    assert "3| A = prices.taxed(1, 1)" in texts(model)[1] and result["outcome"] == "fixed"
    assert (project.path / "shop.py").read_text() == uses.replace(".taxed(", ".with_tax(")


def test_what_was_asked_for_comes_back_whole_and_so_does_an_attempts_log(project, model):
    go_red(project, {"long.py": "".join(f"LINE_{n} = {n}\n" for n in range(1, 301))})
    file = {"kind": "file", "target": "long.py", "lines": [101, 280], "reason": "values"}
    log = {"kind": "log", "target": "1", "reason": "why it failed"}
    model.script = [edit("prices.py", "cents - tax", "cents * 7"), {"look": [file, log]}, RIGHT]
    assert fix(project, *MODEL).json["outcome"] == "fixed"
    assert all(f"LINE_{n} = " in texts(model)[2] for n in range(101, 281))
    assert "7000 != 1200" in texts(model)[2].partition("asked:log:1")[2].partition("```\n")[0]
