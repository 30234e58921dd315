"""A command may lint the watched source before it tests it."""

import subprocess

import pytest

from regreen.ecosystems.javascript.calls import CALLS
from regreen.source.symbols import syntax_tree

# As in xo: it reports before the comment, where the comment cannot silence it.
AGAINST_DISABLING = """{
  plugins: { unicorn: { rules: { "no-abusive-eslint-disable": { create: (context) => ({
    Program: () => context.report({ loc: { line: 1, column: -1 }, message: "Name the rules" }),
  }) } } } },
  rules: { "unicorn/no-abusive-eslint-disable": "error" },
}"""


@pytest.mark.slow
@pytest.mark.needs("eslint")
@pytest.mark.parametrize("more", ["{}", AGAINST_DISABLING], ids=["eslint", "xo's rule"])
def test_eslint_lets_a_watched_file_through(tmp_path, more):
    source = "export const a = 1\n"
    _, prelude = CALLS.prelude(syntax_tree("a.mjs", source))
    (tmp_path / "a.mjs").write_text(prelude + source)
    (tmp_path / "eslint.config.mjs").write_text(f"export default [{{rules: {{semi: 2}}}}, {more}];")
    assert subprocess.call(["eslint", "--max-warnings", "0", "a.mjs"], cwd=tmp_path) == 0
