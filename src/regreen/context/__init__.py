"""Decides, and records, what a model gets to see. See docs/context.md."""

from regreen.context.assemble import build
from regreen.context.figures import Figures, calibrated, decision, measure, with_usage
from regreen.context.handoff import Finding, Handoff, ReturnPacket, load_handoff
from regreen.context.items import Item, Observation
from regreen.context.package import (
    CacheUnit,
    Call,
    Conflict,
    Cut,
    Event,
    Message,
    Package,
    Section,
    Stop,
    Tokens,
)
from regreen.context.plan import REPAIR_AREAS, Plan
from regreen.context.planfile import dump_plan, load_plan, parse_plan
from regreen.context.retrieval import DocumentFolder, Hit, Retriever, retrieve
from regreen.context.session import Session
from regreen.text import count_tokens

__all__ = [
    "REPAIR_AREAS",
    "CacheUnit",
    "Call",
    "Conflict",
    "Cut",
    "DocumentFolder",
    "Event",
    "Figures",
    "Finding",
    "Handoff",
    "Hit",
    "Item",
    "Message",
    "Observation",
    "Package",
    "Plan",
    "Retriever",
    "ReturnPacket",
    "Section",
    "Session",
    "Stop",
    "Tokens",
    "build",
    "calibrated",
    "count_tokens",
    "decision",
    "dump_plan",
    "load_handoff",
    "load_plan",
    "measure",
    "parse_plan",
    "retrieve",
    "with_usage",
]
