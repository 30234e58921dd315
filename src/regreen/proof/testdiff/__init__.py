"""The symbolic test reader: what tests demanded before a patch, against what they demand after.

It is frozen. It reads Python, JavaScript, Go, Rust and Java and is to learn no other language:
elsewhere an edited test is in doubt, and running decides.
"""

from regreen.proof.testdiff.comparison import weakened_tests

__all__ = ["weakened_tests"]
