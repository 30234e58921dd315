"""Names that Ruby cannot find."""

from regreen.ecosystems.remedy import Remedies

REMEDIES = Remedies(
    unknown=r"undefined (?:local variable or )?method [`'](\w+)"
    r"|uninitialized constant (?:\w+::)*(\w+)",
    suggested=r"Did you mean\? +(\w+)$",
    suppression=r"# *rubocop:.*",
)
