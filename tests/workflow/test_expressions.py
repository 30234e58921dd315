import json
import random
import subprocess
from pathlib import Path

import pytest

from regreen.workflow.expressions import UNKNOWN, ExpressionError, evaluate, fill, holds

NODE = Path(__file__).parents[1] / "node"
CONTEXTS = {
    "matrix": {"os": "Ubuntu", "n": 3.1, "on": False, "list": ["a", 2, None], "empty": ""},
    "needs": {"a": {"result": "success", "list": [1, 2]}, "b-c": {"result": "failure"}},
}
REFERENCE = """
import { Evaluator, Lexer, Parser, FeatureFlags, data } from "@actions/expressions";
import { readFileSync } from "node:fs";
const [contexts, sources] = JSON.parse(readFileSync(0, "utf8"));
const values = JSON.parse(JSON.stringify(contexts), data.reviver);
console.log(JSON.stringify(sources.map((source) => {
  try {
    const node = new Parser(new Lexer(source).lex().tokens, Object.keys(contexts), []).parse();
    return new Evaluator(node, values).evaluate().coerceString();
  } catch { return null; }
})));
"""
ATOMS = """true false null 0 1 -1.5 0xff 1e3 '' 'a' 'A' '1' 'ubuntu' 'it''s' '3.10' 'true' matrix.os
MATRIX.OS matrix.n matrix.on matrix.list matrix.empty matrix.none matrix needs.*.result needs.b-c
needs.*.list.* needs['a'].list '{0}-{{{1}}}' '[1,"a"]' '{"a":[]}'"""
FORMS = [
    *("@ == @", "@ != @", "@ < @", "@ >= @", "@ && @", "@ || @", "!@", "(@)", "matrix.list[@]"),
    *("contains(@, @)", "startsWith(@, @)", "endsWith(@, @)", "format(@, @, @)", "join(@)"),
    *("join(@, @)", "toJSON(@)", "fromJSON(@)", "matrix[@]", "case(@ == @, @, @)"),
]


def expression(chance, depth):
    if not depth or chance.random() < 0.25:
        return chance.choice(ATOMS.split())
    first, *rest = chance.choice(FORMS).split("@")
    return first + "".join(expression(chance, depth - 1) + part for part in rest)


def ours(source):
    try:
        return fill("${{" + source + "}}", CONTEXTS)
    except ExpressionError:
        return None


@pytest.mark.needs("node")
def test_random_expressions_give_what_githubs_own_evaluator_gives():
    chance = random.Random(7)
    sources = [expression(chance, 3) for _ in range(3000)]
    done = subprocess.run(
        ["node", "--input-type=module", "-e", REFERENCE],
        input=json.dumps([CONTEXTS, sources]),
        cwd=NODE,
        capture_output=True,
        text=True,
        check=True,
    )
    theirs = json.loads(done.stdout)
    assert sum(answer is not None for answer in theirs) > 2000
    assert [(s, ours(s), t) for s, t in zip(sources, theirs, strict=True) if ours(s) != t] == []


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("steps.a.outputs.b && matrix.on", False),
        ("${{ steps.a.outputs.b || matrix.os }}", True),
        ("!contains(steps.a.outputs.b, 'x')", None),
        ("${{ matrix.on }} && ${{ matrix.on }}", True),
    ],
)
def test_a_condition_is_decided_where_the_unknown_part_cannot_matter(condition, expected):
    assert holds(condition, CONTEXTS) is expected


def test_what_is_unknown_stays_as_written():
    assert evaluate("format('{0}', runner.temp)", CONTEXTS) is UNKNOWN
    assert fill("${{ '}}' }} ${{ env.A || 1 }}", CONTEXTS) == "}} ${{ env.A || 1 }}"


@pytest.mark.parametrize("source", ["a ==", "a b", "(a", "'a", "a.", "(" * 5000, "!" * 900 + "a"])
def test_bad_syntax_is_named(source):
    with pytest.raises(ExpressionError, match="not a valid expression"):
        evaluate(source, CONTEXTS)
