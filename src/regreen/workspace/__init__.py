"""Scratch copies, their dependencies and services, and the sandbox that commands run in."""

from regreen.workspace.copies import Checkout, Copy, Workspace, open_workspace
from regreen.workspace.records import Execution

__all__ = ["Checkout", "Copy", "Execution", "Workspace", "open_workspace"]
