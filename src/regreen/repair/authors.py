"""The model or agent that the user named, ready to be asked."""

from dataclasses import dataclass
from typing import Literal

from regreen.proposers.agent import AgentProposer, agent_script
from regreen.proposers.protocol import Proposer
from regreen.repair.meter import Meter

Reader = Literal["model", "small model", "agent"]


@dataclass(frozen=True)
class Author:
    name: str
    reader: Reader
    propose: Proposer


def choose_author(meter: Meter, given: Proposer | None) -> Author | None:
    settings = meter.settings
    if given:
        return Author("the caller's proposer", "model", given)
    if settings.agent:
        script = agent_script(settings.agent, settings.max_cost / settings.rounds)
        agent = AgentProposer(script, meter.seconds_left, meter.on_agent)
        return Author("the agent", "agent", agent)
    if settings.model:
        from regreen.proposers.chat import connect
        from regreen.proposers.model import ModelProposer

        chat = connect(settings.model, settings.model_url)
        redact = meter.recorder.redactor.redact
        model = ModelProposer(lambda package: meter.ask(chat, package), redact, chat.small)
        return Author(chat.name, "small model" if chat.small else "model", model)
    return None
