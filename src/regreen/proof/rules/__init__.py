"""What a patch must not do, judged by reading it."""

from regreen.proof.rules.catalog import Reading, constraints_for, read_patch
from regreen.proof.rules.risks import ProposedChange, describe_change

__all__ = ["ProposedChange", "Reading", "constraints_for", "describe_change", "read_patch"]
