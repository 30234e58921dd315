"""A real model, through the whole loop."""

import pytest

from tests.repair.shop import fix, records

SOURCE = """\
function sortNumbers(numbers) {
  return numbers.sort();
}

module.exports = { sortNumbers };
"""
TEST = """\
const assert = require("node:assert");
const { test } = require("node:test");
const { sortNumbers } = require("./numbers");

test("sorts numbers in ascending numeric order", () => {
  assert.deepStrictEqual(sortNumbers([10, 9, 1]), [1, 9, 10]);
});
"""


@pytest.mark.slow
@pytest.mark.needs("node")
def test_a_tiny_embedded_model_repairs_a_sort(project, tmp_path, monkeypatch):
    from tests.tiny_model import write_gguf

    project.commit({"numbers.js": SOURCE, "numbers.test.js": TEST})
    monkeypatch.setenv("LLAMA_ARG_THREADS", "1")
    model = f"local:{write_gguf(tmp_path / 'tiny.gguf')}"
    result = fix(project, "--model", model, "--rounds", "20", command=("node", "--test")).json
    assert (result["outcome"], result["proposers"]) == ("fixed", ["model"]), result["message"]
    assert "+++ b/numbers.js" in result["patch"]
    assert all(each["tokens"] <= 1000 for each in records(result["run"], "context_package"))
