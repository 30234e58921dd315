"""Every tool format. Where two match the same line, the earlier one has it."""

from regreen.ecosystems.c import formats as native
from regreen.ecosystems.generic import formats as other
from regreen.ecosystems.generic import packages as packages
from regreen.ecosystems.javascript import formats as javascript
from regreen.ecosystems.jvm import formats as jvm
from regreen.ecosystems.python import formats as python

FORMATS = (
    *python.FORMATS,
    *javascript.FORMATS,
    *jvm.FORMATS,
    *packages.FORMATS,
    *native.FORMATS,
    *other.FORMATS,
)
