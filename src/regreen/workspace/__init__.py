"""Scratch copies, the environments that they run in, and the sandbox around each command."""

from regreen.workspace.copies import Copy
from regreen.workspace.job import CiVersions, Job, ReplayStep, StepResult
from regreen.workspace.records import Execution
from regreen.workspace.steps import why_blocked
from regreen.workspace.workspace import Checkout, Workspace, open_workspace

__all__ = [
    "Checkout",
    "CiVersions",
    "Copy",
    "Execution",
    "Job",
    "ReplayStep",
    "StepResult",
    "Workspace",
    "open_workspace",
    "why_blocked",
]
