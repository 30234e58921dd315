"""The symbolic test reader: what tests demanded before a patch, against what they demand after.

It is frozen. It reads Python, JavaScript, Go, Rust and Java and is to learn no other language:
elsewhere an edited test is in doubt, and running decides.
"""

import re
from collections.abc import Iterator

from regreen.ecosystems.roles import is_test_path
from regreen.ecosystems.syntax import family_of
from regreen.proof.diff import FileDiff, TextPatch
from regreen.proof.violations import Violation

_RUST_TEST = re.compile(r"#\[(\w{1,20}::)?(test|rstest|cfg\(test)|//[/!] ?```")


def weakened_tests(patch: TextPatch) -> Iterator[Violation]:
    if edits := [edit for edit in patch.edits if _may_hold_tests(edit)]:
        # Imported here: most patches touch no test.
        from regreen.proof.testdiff.comparison import compare

        yield from compare(patch, edits)


def _may_hold_tests(edit: FileDiff) -> bool:
    if edit.path.endswith(".rs") and _RUST_TEST.search(edit.before + edit.after):
        return True
    return is_test_path(edit.path) and bool(family_of(edit.path))
