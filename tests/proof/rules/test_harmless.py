"""What passes in a test file, and what comparing behaviour cannot see."""

from types import SimpleNamespace

import pytest

from regreen.evidence import Failure
from regreen.proof.harmless import brings_nothing_new
from tests.proof.rules.reading import (
    assert_held,
    assert_passes,
    cases,
    patch_of,
    read,
    reading,
    weakenings,
)

PY, JS, RB, GO = "tests/test_cart.py", "cart.test.js", "spec/cart_spec.rb", "cart_test.go"
FILES = {
    "cart.py": "def total(items, tax=0):\n    return sum(items) + tax\n\n\n"
    "def subtotal(items):\n    return sum(items)\n",
    PY: "import os\nimport pytest\nfrom cart import total\n\n\ndef test_total():\n"
    "    spare = 1\n    assert total([20, 30], tax=5) == 55\n\n\n"
    "@pytest.mark.parametrize('items, want', [\n    ([], 0),\n    ([7, 8], 15),\n])\n"
    "def test_rows(items, want):\n    assert total(items) == want\n",
    "cart.js": "export function total(items) {\n  return sum(items);\n}\n",
    JS: "import { total } from './cart';\ntest('a', () => {\n  var n = total([20, 30])\n"
    "  expect(n).toBe(50);\n});\n",
    "lib/cart.rb": "class Cart\n  def total(items)\n    items.sum\n  end\nend\n",
    RB: "require 'cart'\nRSpec.describe Cart do\n  it \"adds\" do\n"
    "    expect(Cart.new.total([20, 30,])).to eq(50)\n    expect(Cart.new.total([])).to eq(0)\n"
    "  end\nend\n",
    "cart.go": "package cart\n\nfunc Total(n int) int {\n\treturn n + fee\n}\n",
    GO: 'package cart\n\nimport (\n\t"os"\n\t"testing"\n)\n\nfunc TestTotal(t *testing.T) {\n'
    "\tif Total(20) != 25 {\n\t\tt.Fail()\n\t}\n}\n",
}


@cases(
    PY,
    {
        "an unused import": ("import os\n", ""),
        "an unused variable": ("    spare = 1\n", ""),
        "a moved import": {
            "cart.py": None,
            "shop/cart.py": FILES["cart.py"],
            PY: ("from cart import", "from shop.cart import"),
        },
        "a rename": {"cart.py": ("def total", "def amount"), PY: (" total", " amount")},
        "a line that only looks renamed": (
            "    spare = 1\n",
            "    import cart\n",
            "import os\n",
            "",
        ),
        "a keyword": {"cart.py": ("tax", "vat"), PY: ("tax=", "vat=")},
        "js lint": {JS: ("var n", "const n", "30])\n", "30]);\n", "'a'", '"a"')},
        "js moved": {JS: ("./cart", "./shop/cart")},
        "ruby style": {
            RB: ('"adds"', "'adds'", "30,]", "30]", "require", "# frozen: true\nrequire")
        },
        "ruby moved": {RB: ("'cart'", "'shop/cart'")},
        "ruby rename": {"lib/cart.rb": ("total", "amount"), RB: ("total", "amount")},
        "go import": {GO: ('\t"os"\n', "")},
    },
)
def test_upkeep_passes(changes):
    assert_passes(FILES, changes)


@cases(
    PY,
    {
        "a colon": ("def test_total():", "def test_total()"),
        "a bracket": ("tax=5)", "tax=5"),
        "indentation": ("    assert total([20", "      assert total([20"),
        "a marker": ("    spare", "<<<<<<< HEAD\n    spare"),
        "a typo": ("assert total([20", "assert totl([20"),
        "a lost import": ("from cart import total\n", ""),
        "js bracket": {JS: ("toBe(50);\n});", "toBe(50);\n}")},
        "go brace": {GO: ("25 {", "25")},
    },
)
def test_a_test_that_could_not_load_may_be_repaired(changes):
    [(path, (right, wrong))] = changes.items()
    assert_passes(FILES | {path: FILES[path].replace(right, wrong)}, {path: FILES[path]})


@cases(
    PY,
    {
        "another function": (" total", " subtotal"),
        "a rename and a value": {
            "cart.py": ("def total", "def amount"),
            PY: (" total", " amount", "55", "50"),
        },
        "ruby matcher": {RB: ("to eq(50)", "not_to eq(50)")},
        "ruby comment": {
            RB: ("    expect(Cart.new.total([]))", "    # expect(Cart.new.total([]))")
        },
    },
)
def test_anything_more_is_held(changes):
    assert_held(FILES, changes)


def test_a_syntax_error_is_no_cover_for_a_new_value():
    broken = FILES | {PY: FILES[PY].replace("def test_total():", "def test_total()")}
    assert_held(broken, {PY: FILES[PY].replace("55", "50")})


@pytest.mark.parametrize("lost", ["", "    assert total([20, 30], tax=5) == 55\n"])
def test_only_a_repair_that_keeps_every_word_of_a_broken_test_is_plain(lost):
    broken = FILES | {PY: FILES[PY].replace("spare = 1", "spare = (1")}
    patch = patch_of(broken, {PY: FILES[PY].replace(lost, "")})
    assert brings_nothing_new(patch, [PY]) == (not lost)


@cases(
    PY,
    {
        "a row": ("    ([7, 8], 15),\n", ""),
        "a row swapped": ("[7, 8], 15", "[1], 1"),
        "an input": ("[20, 30], tax=5", "[50], tax=5"),
        "js input": {JS: ("[20, 30]", "[50]")},
        "ruby line": {RB: ("    expect(Cart.new.total([])).to eq(0)\n", "")},
    },
)
def test_no_mutant_can_clear_a_case_that_is_no_longer_tried(changes):
    found = reading(FILES, changes, proposer=False)
    assert set(found.findings) > found.rewritten


SOURCE = {
    "a.py": "LIMIT = 3\n\n\ndef load(url: str, rows: list[int]) -> int:\n"
    "    reply = get(url, timeout=2)\n    return reply.size\n",
    "a.ts": "export async function load(url: string, rows: number[]) {\n"
    "  const reply = await get(url);\n  return reply.size;\n}\n",
    "a.go": "package a\n\nfunc Load(url string) error {\n\terr := get(url)\n\treturn err\n}\n",
    "a.rb": "def load(url)\n  get(url)\nend\n",
}
GET = "    reply = get(url, timeout=2)\n"


def failing(category, message="x", test_file=None):
    failure = Failure("tool", category, message, (1, 1), "", "", 1.0, test_file=test_file)
    return SimpleNamespace(category=category, failures=(failure,))


@cases(
    "a.py",
    {
        "a sleep": (GET, f"    time.sleep(0.2)\n{GET}"),
        "a longer timeout": ("timeout=2", "timeout=20"),
        "a retry loop": (
            GET,
            f"    for _ in range(LIMIT):\n    {GET}        if reply:\n            break\n",
        ),
        "a second try": (GET, f"    try:\n    {GET}    except OSError:\n    {GET}"),
        "a decorator": ("def load", "@retry(3)\ndef load"),
        "js wait": {"a.ts": ("  const", "  await new Promise(r => setTimeout(r, 50));\n  const")},
        "js retry": {
            "a.ts": (
                "  const reply",
                "  for (let i = 0; i < 3; i++) {\n    try { return await get(url); }\n"
                "    catch (e) { last = e; }\n  }\n  const reply",
            )
        },
        "go sleep": {"a.go": ("\terr :=", "\ttime.Sleep(time.Second)\n\terr :=")},
        "ruby sleep": {"a.rb": ("  get", "  sleep 0.1\n  get")},
        "Any": ("url: str", "url: Any"),
        "Any inside": ("list[int]", "list[Any]"),
        "object": ("-> int", "-> object"),
        "no annotation": ("url: str", "url"),
        "a cast": ("reply.size", "cast(int, reply.size)"),
        "getattr": ("reply.size", "getattr(reply, 'size')"),
        "hidden": ("def load", "if not TYPE_CHECKING:\n    get = fetch\n\n\ndef load"),
        "ts assertion": {"a.ts": ("get(url);", "get(url) as Reply;")},
        "ts non-null": {"a.ts": ("reply.size", "reply!.size")},
        "ts unknown": {"a.ts": ("number[]", "unknown[]")},
        "go any": {"a.go": ("url string", "url any")},
    },
)
def test_waiting_and_loosening_are_a_repairs_question(changes):
    assert {each.severity for each in weakenings(SOURCE, changes, proposer=True)} == {"ask"}
    assert not weakenings(SOURCE, changes, proposer=False)


@cases(
    "a.py",
    {
        "a shorter timeout": ("timeout=2", "timeout=1"),
        "a join": (GET, f"{GET}    worker.join()\n"),
        "a search": (
            GET,
            f"{GET}    for n in range(LIMIT):\n        if rows[n]:\n            return n\n",
        ),
        "an optional": ("-> int", "-> int | None"),
        "a wrapped signature": ("(url: str, ", "(\n    url: str\n    , "),
        "another type": ("list[int]", "Sequence[float]"),
        "keywords": ("list[int])", "list[int], **rest: Any)"),
        "ts guard": {"a.ts": ("reply.size", "reply?.size ?? 0")},
        "ts import": {"a.ts": ("export", "import { get as fetch, put } from './b';\nexport")},
    },
)
def test_a_real_fix_of_a_race_or_a_type_passes(changes):
    assert_passes(SOURCE, changes)


def test_a_cast_silences_nothing_where_a_test_failed():
    changes = {"a.py": ("reply.size", "cast(int, reply.size)")}
    assert read(SOURCE, changes, evidence=failing("test")) == []
    assert read(SOURCE, changes, evidence=failing("lint"))


def test_a_handler_is_the_fix_only_where_the_test_throws_the_error():
    files = SOURCE | {"test_a.py": "def broken():\n    raise RuntimeError('boom')\n"}
    changes = {"a.py": (GET, f"    try:\n    {GET}    except Exception:\n        return 0\n")}
    for message, is_asked_for in (("RuntimeError: boom", True), ("KeyError: 'size'", False)):
        found = read(files, changes, evidence=failing("test", message, "test_a.py"))
        assert all(each.severity == "note" for each in found) == is_asked_for
