"""The lossless store of runs. The model gets little; this keeps everything."""

from regreen.trace.entries import (
    ContextPackage,
    Decision,
    Diff,
    Entry,
    Event,
    Feedback,
    Handover,
    Progress,
    Record,
    RenderedContext,
    StoredRun,
    Summary,
    ToolCall,
    Usage,
)
from regreen.trace.memories import Memories, Memory
from regreen.trace.store import Store, UnknownRun, open_store
from regreen.trace.writer import RunWriter

__all__ = [
    "ContextPackage",
    "Decision",
    "Diff",
    "Entry",
    "Event",
    "Feedback",
    "Handover",
    "Memories",
    "Memory",
    "Progress",
    "Record",
    "RenderedContext",
    "RunWriter",
    "Store",
    "StoredRun",
    "Summary",
    "ToolCall",
    "UnknownRun",
    "Usage",
    "open_store",
]
