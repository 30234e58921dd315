"""Every tool format. Where two match the same line, the earlier one has it."""

from regreen.logs.formats import javascript, jvm, native, other, packages, python

FORMATS = (
    *python.FORMATS,
    *javascript.FORMATS,
    *jvm.FORMATS,
    *packages.FORMATS,
    *native.FORMATS,
    *other.FORMATS,
)
