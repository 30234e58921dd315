"""A pydantic-ai agent whose every call gets a freshly built context.

    python examples/pydantic-ai-agent/agent.py [provider:model]

With no model named, a scripted one stands in, so that the example runs without a key.
"""

import json
import sys
from pathlib import Path
from typing import Literal

from pydantic import BaseModel
from pydantic_ai import Agent, CachePoint
from pydantic_ai.messages import ModelMessage, ModelResponse, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

from regreen.context import (
    DocumentFolder,
    Finding,
    Item,
    Observation,
    Plan,
    ReturnPacket,
    Session,
    load_handoff,
)

HELP_CENTRE = Path(__file__).parents[1] / "support-agent" / "help-centre"
PLAN = Plan(
    objective="Settle the customer's billing problem within the refund policy.",
    request="I was charged twice for order #4821. Can you refund the duplicate?",
    budget_tokens=2000,
    reserve_for_response=400,
    scope={"tenant": "north"},
    phase="discover",
)
RULES = "Search the help centre before you answer. Cite the ids of the data that you rely on."
ORDER = {"id": 4821, "email": "customer@example.com", "warehouse": "BER-2", "charges": [49, 49]}


class Step(BaseModel):
    action: Literal["search", "answer"]
    text: str
    evidence: list[str] = []
    remember: str | None = None


def converse(agent: Agent[None, Step], session: Session) -> Step:
    for turn in range(5):
        package = session.build()
        if package.stop:
            raise SystemExit(package.stop.message)
        system, *rest = package.messages
        prompt = [part for m in rest for part in (m.text, *[CachePoint()] * m.cache)]
        result = agent.run_sync(prompt, instructions=system.text)
        step, usage = result.output, result.usage
        session.report_usage(usage.input_tokens, usage.output_tokens, usage.cache_read_tokens)
        session.decide(
            f"step-{turn}", step.action, [e for e in step.evidence if e in package.admitted]
        )
        if step.action == "answer":
            return step
        session.put(Item("asked", f"Searched: {step.text}", "state", "inference"), "model")
        session.ask(step.text)
    raise SystemExit("No answer in five turns.")


def audit(packet: str) -> list[Item]:
    """A second worker gets a packet rather than the transcript, and answers with one."""
    handoff = load_handoff(packet, objective=PLAN.objective, files={}, environment=PLAN.scope)
    order = next(item for item in handoff.observations if item.id == "order")
    finding = Finding(
        f"{len(json.loads(order.text)['charges'])} charges are on record.", ("order",)
    )
    return ReturnPacket((finding,)).items(handoff, "audit")


def scripted(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    step = Step(action="search", text="How do I refund a duplicate charge?")
    if "under 100 EUR" in str(messages):
        text = "The second charge of 49 EUR will be back within 5 working days."
        evidence = ["order", "refunds.md#duplicate-charges", "turn-1"]
        step = Step(action="answer", text=text, evidence=evidence, remember="I prefer email.")
    return ModelResponse([ToolCallPart(info.output_tools[0].name, step.model_dump())])


def main() -> None:
    agent = Agent(sys.argv[1] if sys.argv[1:] else FunctionModel(scripted), output_type=Step)
    session = Session(
        PLAN, [Item("rules", RULES, "instructions", "policy")], DocumentFolder(HELP_CENTRE)
    )
    session.put(Item("turn-1", "Hello. I prefer email.", "history", "user"), "user")
    order = Item(
        "order",
        json.dumps(ORDER),
        "tool",
        "runtime",
        key=True,
        observation=Observation("get_order 4821"),
        classified_fields={"email": "personal"},
        keep_fields=("id", "charges"),
    )
    session.put(order, "tool")

    answer = converse(agent, session)
    print("Answer:", answer.text)
    if answer.remember:
        session.propose_memory("preference", answer.remember, evidence=["turn-1"])

    session.enter_phase("verify")
    for item in audit(session.handoff("Count the charges.").to_json()):
        session.put(item, "tool")
    print("Verifying with:", ", ".join(session.build().admitted))

    session.delete("order")  # the audit's finding goes with it
    print("After deletion:", ", ".join(session.build().admitted))
    figures = session.figures()
    print(f"Evidence use {figures.evidence_use}, carry-over {figures.carry_over}")
    print("Remembered:", [memory.text for memory in session.end()])


if __name__ == "__main__":
    main()
