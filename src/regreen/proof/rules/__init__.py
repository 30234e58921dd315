"""What a patch must not do, judged by reading it."""

from regreen.proof.rules.catalog import Reading, constraints_for, read_patch
from regreen.proof.rules.risks import describe_change

__all__ = ["Reading", "constraints_for", "describe_change", "read_patch"]
