from dataclasses import replace
from pathlib import Path

import pytest

from regreen.context import (
    DocumentFolder,
    Finding,
    Item,
    Plan,
    ReturnPacket,
    Session,
    load_handoff,
    retrieve,
)
from regreen.errors import InputError

HELP_CENTRE = Path(__file__).parents[2] / "examples/support-agent/help-centre"
PLAN = Plan("Settle the bill.", "Refund?", 4000, scope={"tenant": "north"}, phase="find")
QUESTION = "How do I refund a duplicate charge?"
ORDER = Item("order", "Two charges of 49.", "tool", "runtime", origin="orders API")


def test_retrieval_gives_whole_units_of_this_tenant_and_less_when_unsure():
    folder = DocumentFolder(HELP_CENTRE)
    found = {item.id: item.text for item in retrieve(folder, QUESTION, PLAN)}
    assert set(found) == {"refunds.md#duplicate-charges", "payments-runbook.md#steps"}
    assert "The customer is verified" in found["payments-runbook.md#steps"]
    assert "south" not in folder.map(PLAN)
    assert len(retrieve(folder, "duplicate charge abroad", PLAN)) == 1
    assert retrieve(folder, "weather on Mars", PLAN) == []


def test_retrieval_stops_widening_at_a_conflict(tmp_path):
    for days in (10, 20, 30):
        text = f"---\nsubject: window\nclaim: {days}\n---\nThe refund window is {days} days.\n"
        (tmp_path / f"{days}.md").write_text(text)
    session = Session(PLAN, retriever=DocumentFolder(tmp_path))
    assert session.ask("refund window") == ["10.md", "20.md"]
    assert session.build().stop.reason == "evidence_conflict"


@pytest.mark.parametrize("form", ["--- \n{}\n--- \n", "\n---\n{}\n...\n"])
def test_untidy_front_matter_still_keeps_a_document_to_its_tenant(tmp_path, form):
    (tmp_path / "prices.md").write_text(form.format("scope: {tenant: south}") + "Ten euros.")
    assert DocumentFolder(tmp_path).map(PLAN) == ""


@pytest.mark.parametrize("slip", ["Scope: {tenant: a}", "tenant: a", "clasification: personal"])
def test_a_slip_in_a_field_that_guards_a_document_is_named(tmp_path, slip):
    (tmp_path / "prices.md").write_text(f"---\ntitle: Prices\n{slip}\n---\nTen euros.")
    with pytest.raises(InputError, match="front matter: write"):
        DocumentFolder(tmp_path)


def test_each_writer_keeps_to_its_layers():
    rules = Item("rules", "Be brief.", "instructions", "policy")
    session = Session(PLAN, [rules])
    for item in (replace(rules, id="more"), replace(ORDER, id="rules")):
        with pytest.raises(InputError, match="a tool may not write"):
            session.put(item, "tool")
    with pytest.raises(InputError, match="a model may not write"):
        session.put(ORDER, "model")


def test_deleting_an_item_removes_every_copy():
    session = Session(PLAN, retriever=DocumentFolder(HELP_CENTRE))
    id = "refunds.md#duplicate-charges"
    session.ask(QUESTION)
    session.put(Item("gist", "Under 100 EUR.", "knowledge", "inference", evidence=(id,)), "tool")
    session.propose_memory("limit", "The limit is 100 EUR.", ["gist"])
    assert "100 EUR" in session.build().text
    session.delete(id)
    assert "100 EUR" not in repr(vars(session))
    session.ask(QUESTION)
    assert "100 EUR" not in session.build().text + session.handoff("Go on.").to_json()
    assert session.end(approved=["limit"]) == []


def test_only_quoted_or_approved_memories_outlive_the_task():
    session = Session(PLAN, [ORDER, Item("turn", "Hello. I prefer email.", "history", "user")])
    session.propose_memory("quoted", "I prefer email.", ["turn"])
    session.propose_memory("planted", ORDER.text, ["order"])
    session.propose_memory("guessed", "Is angry.", ["turn"])
    session.propose_memory("approved", "Is a regular.")
    memories = session.end(approved=["approved"])
    assert [(m.id, m.scope) for m in memories] == [("quoted", PLAN.scope), ("approved", PLAN.scope)]
    assert session.build().admitted == ()


def test_figures_follow_decisions_and_phases():
    session = Session(PLAN, [ORDER, Item("hunch", "Perhaps a retry.", "state", "inference")])
    first = session.build()
    session.report_usage(first.tokens * 2, 30)
    session.decide("d1", "refund", ["order"])
    session.enter_phase("verify")
    assert session.build().admitted == ("order",)
    session.decide("d2", "wait", [], reverses="d1", cause="stale_evidence")
    figures = session.figures()
    assert (figures.admission_yield, figures.evidence_use, figures.carry_over) == (0.75, 0.5, 0.5)
    assert (figures.rework_causes, figures.tokens.generated) == ({"stale_evidence": 1}, 30)
    assert session.plan.token_scale >= 2


def test_a_handoff_holds_only_while_task_files_and_environment_match():
    packet = Session(PLAN, [ORDER]).handoff("Refund.", files={"a.py": "1"}).to_json()
    present = {"objective": PLAN.objective, "files": {"a.py": "1"}, "environment": PLAN.scope}
    handoff = load_handoff(packet, **present)
    assert [item.id for item in handoff.items()] == ["handoff", "order"]
    for change in ({"objective": "Other."}, {"files": {"a.py": "2"}}, {"environment": {}}):
        with pytest.raises(InputError, match="out of date"):
            load_handoff(packet, **present | change)
    with pytest.raises(InputError, match="must cite"):
        ReturnPacket((Finding("It is fine.", ("hearsay",)),)).items(handoff, "worker")
