"""What a patch must not do, judged by reading it."""

from regreen.proof.rules.catalog import CONSTRAINTS, Constraint, constraints_for, read_patch
from regreen.proof.rules.review import running_settles
from regreen.proof.rules.risks import ProposedChange, describe_change

__all__ = [
    "CONSTRAINTS",
    "Constraint",
    "ProposedChange",
    "constraints_for",
    "describe_change",
    "read_patch",
    "running_settles",
]
