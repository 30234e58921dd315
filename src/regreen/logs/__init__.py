"""Raw log in, failures out. CI dialects and tool formats are data; see docs/evidence.md."""

from regreen.logs.clean import clean_lines
from regreen.logs.counts import count_tests
from regreen.logs.junit import JUnitCase, JUnitReport, read_junit
from regreen.logs.reader import read_log
from regreen.logs.sources import unpacked

__all__ = [
    "JUnitCase",
    "JUnitReport",
    "clean_lines",
    "count_tests",
    "read_junit",
    "read_log",
    "unpacked",
]
