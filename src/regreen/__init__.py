"""Turns a red CI run green and proves that the fix is real."""

__version__ = "0.1.0"
