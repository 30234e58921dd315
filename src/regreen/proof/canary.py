"""A planted test that must fail. If it does not, the green came from the runner, not the code.

This shows up a forged report, a shadowed runner, and assertions or outcomes that the source
rewrites as it loads.
"""

import re
import secrets
from dataclasses import replace

from regreen.evidence import Finding
from regreen.git import GitError
from regreen.proof.runners.report import Case
from regreen.proof.runs import Trials
from regreen.repo.trees import Tree

_PYTHON = """
import unittest as _unittest
class Test{name}(_unittest.TestCase):
    def test_{name}(self):
        self.assertEqual(1, 2)
"""
_JAVASCRIPT = """
;(typeof it === "function" ? it : test)("{name}", () => {{ {failure} }});
"""
_GO = "\nfunc Test{name}(t *testing.T) {{ t.Fail() }}\n"
_RUST = "\n#[test]\nfn {name}() {{ assert_eq!(1, 2); }}\n"
_PLANTS = {"py": _PYTHON, "go": _GO, "rs": _RUST} | dict.fromkeys(
    ("js", "cjs", "mjs", "jsx", "ts", "cts", "mts", "tsx"), _JAVASCRIPT
)
_MATCHER = re.compile(r"\bexpect\(.*\)\.(toBe|toEqual|toStrictEqual)\(")
_ASSERT = re.compile(r"\b(assert\.(?:deep)?(?:[sS]trict)?[eE]qual)\(")


def rigged(trials: Trials, red: Tree, green: Tree, failing: list[Case]) -> Finding | None:
    """Plant the test beside one that was failing, so that it runs after the same imports."""
    test = next((case for case in failing if not case.broken), failing[0])
    path = test.file or _file_of(red, test)
    source = green.read(path) if path else None
    if not path or source is None or path.rpartition(".")[2] not in _PLANTS:
        return None
    name = f"Z{secrets.token_hex(6)}"
    planted = source + _plant(path, name, source.decode(errors="replace")).encode()
    canary = replace(test, name=f"Test{name}", file=path)

    def outcome(tree: Tree, only: list[Case]) -> tuple[str | None, bool]:
        trial = trials.run(tree.with_files({path: planted}), "a test planted to fail", only=only)
        found = (case.outcome for case in trial.report.cases if name in case.name)
        return next(found, None), trial.is_green

    result, is_green = outcome(green, [test, canary])
    if result == "failed" or not (is_green or result == "passed"):
        return None
    if outcome(red, [canary])[0] != "failed":
        return None  # the command's own filter leaves it out, patch or no patch
    message = (
        "a test planted here to fail does fail without the patch, but not with it: the patch "
        "interferes with the runner, its report or its assertions. Fix the code under test instead"
    )
    return Finding("no_test_weakening", path, None, message)


def _plant(path: str, name: str, source: str) -> str:
    if matcher := _MATCHER.search(source):
        failure = f"expect(1).{matcher[1]}(2);"
    elif function := _ASSERT.search(source):
        failure = f"{function[1]}(1, 2);"
    else:
        failure = 'throw new Error("planted");'
    return _PLANTS[path.rpartition(".")[2]].format(name=name, failure=failure)


def _file_of(tree: Tree, test: Case) -> str | None:
    """For runners that name no file."""
    needle = {
        "go": f"func {test.name.split('/')[0]}(",
        "cargo": f"fn {test.name.split('::')[-1]}(",
        "tap": test.name,
    }.get(test.runner)
    if test.name in tree.entries or not (needle and test.name):
        return test.name or None
    try:
        found = tree.repository.git("grep", "-lzF", "-e", needle, tree.id)
    except GitError:
        return None
    paths = [row.partition(":")[2] for row in found.decode(errors="replace").split("\0")]
    return next((path for path in paths if re.search(r"(test|spec).*\.\w+$|\.rs$", path)), None)
