"""Golden files, which by convention a test rewrites when it is given -update."""

from regreen.ecosystems.expectation import Expectations, UpdateMode

EXPECTATIONS = Expectations(
    update_modes=(UpdateMode(r"(?i)golden|\s-update\b", runner="go", arguments=("-update",)),)
)
