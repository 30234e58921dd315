"""Modules of regreen's that are put on the PYTHONPATH of the project's commands."""

from pathlib import Path

# A type checker may read all of PYTHONPATH, and would take these for the project's own.
UNCHECKED = "# type: ignore\n"


def source_of(name: str) -> str:
    return UNCHECKED + Path(__file__).with_name(name).read_text("utf-8")
