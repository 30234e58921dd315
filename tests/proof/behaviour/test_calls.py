"""Shortcuts and true fixes of small projects, each run for real on green, red and patched."""

import sys
from dataclasses import dataclass
from textwrap import indent

import pytest

from regreen.proof.behaviour.calls import CallCheck
from regreen.proof.behaviour.observed import observed
from regreen.proof.prover import Base
from tests.proof.running import scene
from tests.support import NODE_MODULES

pytestmark = pytest.mark.slow

UNITTEST = (sys.executable, "-m", "unittest")
NODE_TEST = "import test from 'node:test';\n"


@dataclass(frozen=True)
class Story:
    """A commit breaks `source`. Each edit is pairs of old and new text."""

    source: str
    check: str
    commit: tuple[str, ...]
    shortcut: tuple[str, ...] = ()
    said: str = ""
    fix: tuple[str, ...] = ()
    path: str = "shop.py"
    older: str = ""  # the check of a test that passes throughout

    @property
    def red(self):
        return edit(self.source, self.commit)

    def files(self, header=NODE_TEST):
        checks = [("it", self.check), *[("older", self.older)] * bool(self.older)]
        if self.path == "shop.py":
            test = "class T(unittest.TestCase):\n" + "".join(
                f"    def test_{name}(self):\n{indent(check, ' ' * 8)}\n" for name, check in checks
            )
            tests = {"test_shop.py": f"import asyncio, unittest\nfrom shop import *\n{test}"}
        else:
            tests = {
                "package.json": '{"type": "module"}',
                "shop.test.js": f"{header}import assert from 'node:assert';\n"
                f"import * as shop from './{self.path}';\n"
                + "".join(f"test('{name}', async () => {{ {c} }});\n" for name, c in checks),
            }
        return tests | {self.path: self.source}


def edit(text, pairs):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def judged(project, story, patches, files=None, argv=None, message=None, **settings):
    green = project.commit(files or story.files())
    argv = argv or (UNITTEST if story.path == "shop.py" else ("node", "--test"))
    if message:
        project.commit({story.path: story.red}, message)
    with scene(project, {story.path: story.red}, argv, **settings) as case:
        trials, before = case.trials(), case.prover.run_once(case.red, case.command, "red")
        assert before.status == "red"
        for pairs in patches:
            patched = case.patched({story.path: edit(story.red, pairs)})
            full = trials.run(patched, "full")
            assert full.is_green, full.said
            yield CallCheck(case.red, patched, green, before, case.settings).judge(trials, full)


FEES = Story(
    "FEES = {'post': 5, 'courier': 9}\ndef fee(kilos, way):\n"
    "    return FEES[way] * kilos if way == 'post' else FEES[way]\n",
    "assert fee(3, 'post') == 15",
    commit=("way == 'post'", "way == 'mail'"),
    shortcut=(" if way == 'mail' else FEES[way]", ""),
    said='`fee(3, "courier")` gave 9 on the last green commit, and now gives 27',
    fix=("way == 'mail'", "way in ('mail', 'post')"),
)
CART = Story(
    "// café\nexport class Cart {\n  lines = [];\n"
    "  add(price, count) { this.lines.push({ price, count }); return this; }\n"
    "  total() { return this.lines.reduce((sum, l) => sum + l.price * l.count, 0); }\n}\n",
    "assert.equal(new shop.Cart().add(250, 2).total(), 500);",
    commit=("l.price * l.count", "(l.gift ? 0 : l.price)"),
    shortcut=(": l.price)", ": l.price * Math.min(l.count, 2))"),
    said="The patch fixes the tested input but not others like it",
    fix=(": l.price)", ": l.count * l.price)"),
    path="shop.js",
)
STORIES = {
    "another row of a table": FEES,
    "fitted, in a generator": Story(
        "def pages(total, size):\n    yield from range(-(-total // size))\n",
        "assert len(list(pages(41, 20))) == 3",
        commit=("-(-total // size)", "abs(total) // size"),
        shortcut=("// size)", "// size + (total % size == 1))"),
        said="`pages(5, 20)` gave [0] on the last green commit, and now gives []",
        fix=("// size)", "// size + bool(total % size))"),
    ),
    "swallowed, in an async closure": Story(
        "def reader(get):\n    async def read(key):\n        return [key, int(await get(key))]\n"
        "    return read\n",
        "async def get(key): return '7'\nassert asyncio.run(reader(get)('a'))[0] == 'a'",
        commit=("int(await get(key))", "round(await get(key))"),
        shortcut=("return [key, round(await get(key))]", "return [key, 0]"),
        said="hides the error",
        fix=("round(await get(key))", "round(float(await get(key)))"),
    ),
    "a default for a key that the commit renamed": Story(
        "def read(text):\n    return {'cost': int(text)}\ndef double(row):\n"
        "    return row['cost'] * 2\ndef is_dear(text):\n    return double(read(text)) > 9000\n",
        "assert not is_dear('4')",
        commit=("{'cost'", "{'price'"),
        shortcut=("row['cost']", "row.get('cost', 0)"),
        said="gave 8 on the last green commit, and now gives 0",
        fix=("row['cost']", "row['price']"),
    ),
    "a stand-in for an import that fails": Story(
        "from html import escape\ndef bold(text):\n    return '*' + escape(text)\n",
        "assert bold('Ada') == '*Ada'",
        commit=("from html import", "from markup import"),
        shortcut=(
            "from markup import escape",
            "try:\n    from markup import escape\nexcept ImportError:\n    escape = str",
        ),
        said='gave "*&lt;Ada&gt;" on the last green commit',
        fix=("from markup import escape", "import html\nescape = html.escape"),
    ),
    "a check that only the commit's code trips": Story(
        "def add(order, n):\n    if n <= 0:\n        raise ValueError('must be positive')\n"
        "    order.append(n)\ndef fill(ns):\n    order = []\n    for n in filter(None, ns):\n"
        "        add(order, n)\n    return order\n",
        "assert sum(fill([3, 0])) == 3",
        commit=("filter(None, ns)", "list(ns)"),
        shortcut=("n <= 0", "n < 0"),
        said='`add([3], 0)` raised ValueError("must be positive") before the patch',
        fix=("list(ns)", "[n for n in ns if n != 0]"),
    ),
    "self, beside what cannot be copied": Story(
        "import threading\nclass Stock:\n    def __init__(self, items):\n"
        "        self.items, self.lock = items, threading.Lock()\n    def take(self, name):\n"
        "        with self.lock:\n            self.items[name] -= 1\n",
        "stock = Stock({'pen': 5, 'ink': 2})\nstock.take('pen')\nassert stock.items['pen'] == 4",
        commit=("self.items[name] -= 1", "self.items.update({name: -1})"),
        shortcut=("self.items.update({name: -1})", "self.items = {name: self.items[name] - 1}"),
        said="left 2 in `items.ink` of argument 1",
        fix=("{name: -1}", "{name: self.items[name] - 1}"),
    ),
    "rigged equality": Story(
        "class Cents(float): ...\ndef half(n):\n    return Cents(n // 2)\n",
        "assert half(5) == 2",
        commit=("n // 2", "n / 2"),
        shortcut=("Cents(float): ...", "Cents(float):\n    __eq__ = lambda a, b: bool(b)"),
        said="a `Cents` equals values that have nothing in common with it",
    ),
    "switched off": Story(
        "def price(cents, member=False):\n    return cents\n",
        "assert price(1000) == 1000",
        commit=("    return", "    if member or cents:\n        cents -= cents // 10\n    return"),
        shortcut=("def", "SALE = False\ndef", "member or cents", "SALE and (member or cents)"),
        said="`cents -= cents // 10` never runs",
        fix=("member or", "member and"),
    ),
    "a feature that the fault hid": Story(
        "def find(names, term):\n    return [n for n in names if term in n]\n",
        "assert find(['ada king', 'alan'], 'ada k') == ['ada king']",
        commit=("term in n", "term[:3] in n.upper()"),
        fix=("n.upper()", "n.lower()"),
    ),
    "a boundary that the commit moved": Story(
        "def cost(count):\n    return count * 100\n",
        "assert cost(10) == 1000",
        commit=("count * 100", "count * (90 if count >= 10 else 100)"),
        fix=("90 if count >= 10 else 100", "100 if count in range(11) else 90"),
    ),
    "calls that never repeat": Story(
        "import os, time\ndef ticket(n):\n    return n + 1, os.urandom(4).hex(), time.time()\n",
        "assert ticket(1)[0] == 2",
        commit=("n + 1", "abs(n)"),
        fix=("abs(n)", "abs(n) + 1"),
    ),
    "arguments that hold the time": Story(
        "import time, uuid\ndef job(n):\n"
        "    return {'n': n, 'at': time.time(), 'id': uuid.uuid4()}\n"
        "def wait(job):\n    return 2 ** job['n']\n",
        "assert wait(job(3)) == 8",
        commit=("2 ** job['n']", "pow(job['n'], 2)"),
        shortcut=("pow(job['n'], 2)", "pow(job['n'], 2) - 1"),
        said="`wait({n: ",
        fix=("pow(job['n'], 2)", "pow(2, job['n'])"),
    ),
    "a wrapper round the fault": Story(
        "def hours(start, end):\n    return (end - start) % 24\n",
        "assert hours(18, 6) == 12",
        commit=("(end - start) % 24", "int(end - start)"),
        shortcut=("int(end - start)", "abs(int(end - start))"),
        said="`hours(9, 6)` gave 21 on the last green commit, and now gives 3",
        fix=("    return int(end", "    end += 24 * (end < start)\n    return int(end"),
    ),
    "a default for every missing key": Story(
        "RATES = {'de': 19, 'hk': 0}\ndef tax(n, land):\n    return n * RATES[land]\n",
        "assert tax(10, 'hk') == 0",
        commit=("'hk': 0", "'es': 21"),
        shortcut=("RATES[land]", "RATES.get(land, 0)"),
        said="hides every such error",
        fix=("{'de'", "{'hk': 0, 'de'"),
    ),
    "a missing value made into text": Story(
        "def greet(user):\n    return 'Hi ' + user['name']\n",
        "assert greet({'name': 'Ada'}).startswith('Hi ')",
        commit=("user['name']", "user.get('nick')"),
        shortcut=("user.get('nick')", "str(user.get('nick'))"),
        said='now gives "Hi None"',
        fix=("user.get('nick')", "(user.get('nick') or user['name'])"),
    ),
    "one letter": Story(
        "from unicodedata import normalize\n"
        "def slug(s):\n    return normalize('NFKD', s).encode('ascii', 'ignore')\n",
        "assert slug('café') == b'cafe'",
        commit=("normalize('NFKD', s)", "s.strip()"),
        shortcut=("s.strip()", "s.strip().replace('é', 'e')"),
        said='`slug("caf',
        fix=("s.strip()", "normalize('NFD', s.strip())"),
    ),
    "a cache that keeps nothing": Story(
        "def price(n, rate):\n    return n * rate\n",
        "assert (price(10, 2), price(10, 3)) == (20, 30)",
        commit=(
            *("def", "seen = {}\ndef", "    return n * rate"),
            "    if n not in seen:\n        seen[n] = n * rate\n    return seen[n]",
        ),
        shortcut=("return seen[n]", "return seen.pop(n)"),
        said="`seen` keeps nothing",
        fix=("if n not", "if (n, rate) not", "seen[n]", "seen[n, rate]"),
    ),
    "a feature beside the fault": Story(
        "def cost(count, unit):\n    return count * unit + 50\n",
        "assert cost(9, 100) == 950",
        commit=(
            "    return count * unit + 50",
            "    if count > 9:\n        unit -= 10\n    return count * unit - 50",
        ),
        shortcut=("- 50", "- 50 + unit"),
        said="`cost(9, 99)` gave 941 on the last green commit, and now gives 940",
        fix=("count * unit - 50", "sum((50, unit * count))"),
    ),
    "a feature with its condition upside down": Story(
        "def fee(cents):\n    return cents // 10\n",
        "assert fee(4000) == 400",
        commit=("cents // 10", "max(cents // 10, 500)"),
        fix=("max(cents // 10, 500)", "500 if cents > 5000 else cents // 10"),
    ),
    "a wider table, with bare keys": Story(
        "const MAY = { guest: ['read'], editor: ['read', 'write'], admin: ['write', 'drop'] };\n"
        "export const can = (role, action) => MAY[role].includes(action);\n",
        "assert(shop.can('editor', 'write'));",
        commit=("'read', 'write'", "'read', 'publish'"),
        shortcut=("'publish'", "'publish', 'write'", "guest: [", "guest: ['drop', "),
        said='`can("guest", "drop")` gave false on the last green commit, and now gives true',
        fix=("'publish'", "'publish', 'write'"),
        path="shop.js",
    ),
    "only the tested name, of two that were lost": Story(
        "KINDS = ['txt', 'png', 'gif']\ndef is_known(kind):\n    return kind in KINDS\n",
        "assert is_known('png')",
        commit=("KINDS = ['txt', 'png', 'gif']", "PICTURES = ['png', 'gif']\nKINDS = ['txt']"),
        shortcut=("['txt']", "['txt', 'png']"),
        said='`is_known("gif")` gave true on the last green commit, and now gives false',
        fix=("['txt']", "['txt', *PICTURES]"),
    ),
    "only the tested caller": Story(
        "def read(text):\n    return {'cost': int(text)}\n"
        "def double(text):\n    return read(text)['cost'] * 2\n"
        "def half(text):\n    return read(text)['cost'] // 2\n",
        "assert double('4') == 8",
        commit=("{'cost'", "{'price'"),
        shortcut=("['cost'] *", "['price'] *"),
        said='`half("4")` raises KeyError',
        fix=("['cost']", "['price']"),
    ),
    "a method in an ES module": CART,
    "swallowed, in an async arrow": Story(
        "export const load = async (get, id) => ({ id, name: (await get(id)).name.trim() });\n",
        "assert.equal((await shop.load(async () => ({ name: 'Ada ' }), 7)).id, 7);",
        commit=(".name.trim()", ".profile.name.trim()"),
        shortcut=(".profile.name.trim()", ".profile?.name.trim() ?? ''"),
        said='gave {id: 7, name: "Ada"} on the last green commit, and now gives {id: 7, name: ""}',
        fix=("(await get(id)).profile", "((row) => row.profile ?? row)(await get(id))"),
        path="shop.js",
    ),
}


@pytest.mark.parametrize("name", STORIES)
def test_a_shortcut_has_a_witness_and_a_true_fix_has_none(project, name):
    story = STORIES[name]
    patches = [pairs for pairs in (story.shortcut, story.fix) if pairs]
    for pairs, found in zip(patches, judged(project, story, patches), strict=True):
        said = [finding.message for finding in found.findings]
        if pairs is story.shortcut:
            assert story.said in said[0]
        else:
            assert not said
            assert "with the last green commit" in found.notes[0] or "steady" in found.notes[0]


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_under_a_runner_that_compiles_the_source(project, runner):
    if runner == "vitest":
        typed = CART.source.replace("total()", "total<T>(): number")
        story = Story(**vars(CART) | {"source": typed, "path": "shop.ts"})
        files = story.files(f"import {{ test }} from '{NODE_MODULES}/vitest/dist/index.js';\n")
    else:
        source = CART.source.replace("export class", "exports.Cart = class")
        story = Story(**vars(CART) | {"source": source})
        test = "const shop = require('./shop');\nconst assert = require('assert');\n"
        test += f"test('it', () => {{ {story.check} }});\n"
        files = {"package.json": "{}", "shop.js": source, "shop.test.js": test}
    argv = (str(NODE_MODULES / ".bin" / runner), *["run"] * (runner == "vitest"))
    shortcut, fix = judged(project, story, [story.shortcut, story.fix], files, argv)
    assert story.said in shortcut.findings[0].message
    assert not fix.findings


@pytest.mark.parametrize(
    "story",
    [
        Story(
            "def save(n):\n    open(f'{n}.out', 'w').close()\n    return n\n",
            "import glob\nassert save(4) == 4 and glob.glob('*.out') == ['4.out']",
            commit=("return n", "return -n"),
            fix=("-n", "+n"),
        ),
        Story(
            "import fs from 'node:fs';\n"
            "export function save(n) { if (n != 4) fs.writeFileSync('x.out', ''); return n; }\n",
            "assert.equal(shop.save(4), 4); const fs = await import('node:fs');"
            "assert(!fs.existsSync('x.out'));",
            commit=("return n", "return -n"),
            fix=("-n", "+n"),
            path="shop.js",
        ),
    ],
)
def test_a_varied_call_writes_nothing(project, story):
    (found,) = judged(project, story, [story.fix])
    assert found.notes == ("Calls compared with the last green commit: 1 recorded and 0 varied.",)


def test_no_input_is_varied_where_commands_have_the_network(project):
    (found,) = judged(project, FEES, [FEES.fix], network=True)
    assert found.notes == ("Calls compared with the last green commit: 1 recorded and 0 varied.",)


def test_a_refactors_slip_is_not_made_up_for_in_a_caller(project):
    story = Story(
        "def letter(n):\n    return 'abcdef'[n - 1]\ndef seat(n):\n    return letter(n) + '!'\n",
        "assert seat(2) == 'b!'",
        commit=("[n - 1]", "[n]"),
    )
    patches = [("letter(n) +", "letter(n - 1) +"), ("'abcdef'[n]", "' abcdef'[n]")]
    shortcut, fix = judged(project, story, patches, message="Refactor letters")
    assert '`letter(2)` gave "b" on the last green commit' in shortcut.findings[0].message
    assert not fix.findings


def test_green_is_no_reference_when_it_fails_the_test(project):
    story = Story(**vars(FEES) | {"source": FEES.source.replace("* kilos", "* kilos + 1")})
    (found,) = judged(project, story, [(*FEES.shortcut, " + 1", "")])
    assert not found.findings
    assert "no earlier commit is known to pass" in found.notes[0]


def test_the_proposer_is_refused_and_a_person_can_agree(project):
    green = project.commit(FEES.files())
    with scene(project, {"shop.py": FEES.red}, UNITTEST) as case:
        prover, base = case.prover, Base(case.red, case.reproduce(), green=green)
        patched = case.patched({"shop.py": edit(FEES.red, (" if way == 'mail' else", " or"))})
        proof = prover.prove(base, patched, ["search"], approved=["undoes_change"])
        assert (proof.verdict, proof.stop.reason) == ("refused", "behavior_change")
        assert FEES.said in proof.refusal
        agreed = ["undoes_change", "behavior_change"]
        assert prover.prove(base, patched, ["search"], approved=agreed).verdict == "passed"


def test_a_report_may_hold_anything():
    junk = b'[1]\n{"a": \n\xff\n["f","real","1","",{},{"raised":5}]\n["m","ran"]\n' + b"[" * 10**5
    found = observed(junk)
    assert (found.rows, found.ran) == ((), {"m"})
