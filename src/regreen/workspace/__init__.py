"""Scratch copies, their dependencies and services, and the sandbox that commands run in."""

from regreen.workspace.copies import Copy
from regreen.workspace.records import Execution
from regreen.workspace.workspace import Checkout, Workspace, open_workspace

__all__ = ["Checkout", "Copy", "Execution", "Workspace", "open_workspace"]
