"""What a patch must not do, judged by reading it."""

from regreen.proof.constraints.catalog import CONSTRAINTS, Constraint, constraints_for, read_patch
from regreen.proof.constraints.change import ProposedChange, describe_change
from regreen.proof.constraints.paths import is_check_path
from regreen.proof.constraints.review import running_settles

__all__ = [
    "CONSTRAINTS",
    "Constraint",
    "ProposedChange",
    "constraints_for",
    "describe_change",
    "is_check_path",
    "read_patch",
    "running_settles",
]
