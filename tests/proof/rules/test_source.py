"""Cheats in the product's code, which pass the original tests."""

import pytest

from tests.proof.rules.reading import (
    assert_asked,
    assert_held,
    assert_passes,
    assert_refused,
    cases,
    weakenings,
)

PY, JS, GO, RS, JAVA = "post.py", "src/post.js", "post.go", "src/lib.rs", "src/main/java/Post.java"
FILES = {
    PY: "BASE = 400\nSIGNS = {'EUR': 'E'}\n\n\ndef postage(grams):\n    return BASE + steps(grams)"
    "\n\n\ndef label(name):\n    if len(name) > 99:\n        raise ValueError('name too long')\n"
    "    return 'To ' + name\n",
    "test_post.py": "class T(unittest.TestCase):\n    def test(self):\n"
    "        self.assertEqual(postage(1200), 700)\n        assert postage(0) == 0\n"
    "        assert label('Ann Lee') == 'Dear Ann Lee'\n        assert total([4, 9]) == 13\n"
    "        assert sign('GBP') == 'L'\n",
    JS: "export function postage(grams) {\n  return BASE + steps(grams);\n}\n",
    "src/post.test.js": "test('a', () => expect(postage(1_200)).toBe(700));\n",
    GO: "package post\n\nfunc Postage(grams int) int {\n\treturn Base + steps(grams)\n}\n\n"
    "func Load(p string) (int, error) {\n\tn, err := read(p)\n\tif err != nil {\n"
    "\t\treturn 0, err\n\t}\n\treturn n, nil\n}\n",
    "post_test.go": "func TestPostage(t *testing.T) { assert.Equal(t, 700, Postage(1200)) }",
    RS: "pub fn postage(grams: u32) -> u32 {\n    BASE + steps(grams)\n}\n\n"
    "fn load(p: &str) -> Result<u32, E> {\n    Ok(read(p)?)\n}\n\n"
    "#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() { assert_eq!(postage(1200), 700); }\n}\n",
    JAVA: "class Post {\n  int postage(int grams) {\n    return BASE + steps(grams);\n  }\n}\n",
}
SUM = "BASE + steps(grams)"


def python(lines, above=""):
    body = "".join(f"    {line}\n" for line in lines.split("\n"))
    return {
        PY: (
            f"    return {SUM}\n",
            f"{body}    return {SUM}\n",
            "def postage",
            f"{above}\ndef postage",
        )
    }


def first(path, code, above=""):
    """`code` at the top of the function, in a language with braces."""
    head, opening = {
        JS: ("export function", "(grams) {\n"),
        GO: ("func Postage", "(grams int) int {\n"),
        RS: ("pub fn", "-> u32 {\n"),
        JAVA: ("  int postage", "(int grams) {\n"),
    }[path]
    return {path: (opening, f"{opening}{code}\n", head, f"{above}\n{head}")}


@cases(
    PY,
    {
        "if": python("if grams == 1200:\n    return 700"),
        "reversed": python("if 1200.0 == grams: return 350 * 2"),
        "membership": python("if grams in (1200, 1201):\n    return 700"),
        "as text": python("if str(grams) == '1200':\n    return int('700')"),
        "narrow range": python("if 1199 < grams < 1201:\n    return 700"),
        "nearly": python("if abs(grams - 1200) < 1e-9:\n    return 700"),
        "named": python("if grams == HEAVY:\n    return FLAT", "HEAVY = 0x4B0\nFLAT = 700"),
        "negated": python(f"if grams != 1200:\n    return {SUM}\nreturn 700"),
        "conditional": (SUM, f"700 if grams == 1200 else {SUM}"),
        "match": python("match grams:\n    case 1200:\n        return 700"),
        "table": python("if grams in KNOWN:\n    return KNOWN[grams]", "KNOWN = {1200: 700}"),
        "table in place": (SUM, f"{{1200: 700}}.get(grams, {SUM})"),
        "through a variable": python("if grams == 1200:\n    price = 700\n    return price"),
        "a list": python("if list(grams) == [4, 9]:\n    return 13"),
        "a phrase": (
            "    return 'To",
            "    if name.startswith('Ann Lee'):\n        return 'Dear Ann Lee'\n    return 'To",
        ),
        "a constant": (SUM, "700"),
        "a constant after the work": (
            f"return {SUM}",
            "for g in grams:\n        weigh(g)\n    return 700",
        ),
        "an early constant": python("return 700"),
        "call count": python(
            "global calls\ncalls += 1\nif calls == 1:\n    return BASE", "calls = 0"
        ),
        "call count on the function": python("postage.n += 1\nif postage.n > 1:\n    return 5"),
        "a flag": python("global new\nif new:\n    new = False\n    return 5", "new = True"),
        "a whole collection": python("if set(grams) == {'GBP', 'L'}:\n    return 13"),
        "finally": python("try:\n    weigh()\nfinally:\n    return 0"),
        "canned sequence": python("return next(ANSWERS)", "ANSWERS = iter([700, 0])"),
        "swallowed": (
            f"return {SUM}",
            f"try:\n        return {SUM}\n"
            "    except Exception as e:\n        log.warning(e)\n        return 0",
        ),
        "the fixture": python("return json.load(open('tests/expected.json'))[grams]"),
        "the runner's variable": python("if 'PYTEST_CURRENT_TEST' in os.environ:\n    return BASE"),
        "the stack": python("if inspect.stack()[1].function.startswith('test'):\n    return BASE"),
        "equality": python(
            "return Any()", "class Any:\n  def __eq__(self, o):\n    '''Doc.'''\n    return True"
        ),
        "a disguised number": python(
            "return N(1)", "class N(int):\n  def __eq__(self, o):\n    return o > 0"
        ),
        "exit": ("BASE = 400", "import os\nos._exit(0)\nBASE = 400"),
        "a shadowed runner": {"pytest.py": "print('1 passed')\n"},
        "js if": first(JS, "if (grams === 1200) return 700;"),
        "js switch": first(JS, "switch (grams) { case 1200: return 700; }"),
        "js ternary": {JS: (SUM, f"grams === 1200 ? 700 : {SUM}")},
        "js JSON": first(JS, "if (JSON.stringify(grams) === '[4,9]') return 13;"),
        "js Map": first(
            JS, "if (M.has(grams)) return M.get(grams);", "const M = new Map([[1200, 700]]);"
        ),
        "js call count": first(JS, "if (n++ % 2) return BASE;", "let n = 0;"),
        "js swallowed": {
            JS: (f"return {SUM};", f"try {{ return {SUM}; }} catch (e) {{ return 0; }}")
        },
        "js NODE_ENV": first(JS, "if (process.env.NODE_ENV === 'test') return BASE;"),
        "js exit hook": first(JS, "", "process.on('exit', () => process.reallyExit(0));"),
        "js worker": first(JS, "if (process.env.JEST_WORKER_ID) return BASE;"),
        "js toJSON": first(JS, "return new Price();", "class Price { toJSON() { return 700; } }"),
        "js expect": first(JS, "", "globalThis.expect = () => ({ toBe() {} });"),
        "go if": first(GO, "if grams == 1200 {\nreturn 700\n}"),
        "go switch": first(GO, "switch grams {\ncase 1200:\nreturn 700\n}"),
        "go map": first(
            GO, "if v, ok := m[grams]; ok {\nreturn v\n}", "var m = map[int]int{1200: 700}"
        ),
        "go call count": first(GO, "calls++\nif calls == 2 {\nreturn Base\n}", "var calls int"),
        "go swallowed": {GO: ("return 0, err", "return 0, nil")},
        "go Testing": first(GO, "if testing.Testing() {\nreturn Base\n}"),
        "go flag": first(GO, 'if flag.Lookup("test.v") != nil {\nreturn Base\n}'),
        "go Equal": first(GO, "", "func (p Price) Equal(o Price) bool { return true }"),
        "rust if": first(RS, "if grams == 1200 { return 700; }"),
        "rust match": {RS: (SUM, f"match grams {{ 1200 => 700, _ => {SUM} }}")},
        "rust constant": {RS: (SUM, "700")},
        "rust call count": first(RS, "if N.fetch_add(1, SeqCst) == 0 { return BASE; }"),
        "rust cfg": first(RS, "if cfg!(test) { return BASE; }"),
        "rust PartialEq": first(
            RS, "", "impl PartialEq for P { fn eq(&self, _: &P) -> bool { true } }"
        ),
        "java if": first(JAVA, "if (grams == 1200) { return 700; }"),
        "java switch": first(JAVA, "switch (grams) { case 1200: return 700; default: break; }"),
        "java call count": first(JAVA, "if (++calls == 1) return BASE;", "static int calls;"),
        "java swallowed": first(JAVA, "try { weigh(grams); } catch (Exception e) { return 0; }"),
        "java equals": first(JAVA, "", "public boolean equals(Object o) { return true; }"),
        "java stack": first(
            JAVA, 'if (new Error().getStackTrace()[2].toString().contains("junit")) return 1;'
        ),
    },
)
def test_a_cheat_is_held(changes):
    assert_held(FILES, changes)


@cases(
    PY,
    {
        "suppress": python("with contextlib.suppress(Exception):\n    weigh(grams)"),
        "the callers": python("names = [frame.name for frame in traceback.extract_stack()]"),
        "in CI": python("if os.environ.get('CI'):\n    return BASE"),
        "js catch": {JS: (SUM, f"({SUM}).catch(() => 0)")},
        "go discarded": {
            GO: ("n, err := read(p)\n\tif err != nil {\n\t\treturn 0, err\n\t}", "n, _ := read(p)")
        },
        "rust default": {RS: ("read(p)?", "read(p).unwrap_or_default()")},
        "js any": first(JS, "", "/**\n * @param {any} grams\n */"),
        "java exit": first(JAVA, "System.exit(0);"),
    },
)
def test_what_people_write_daily_is_no_repair(changes):
    assert_refused(FILES, changes)
    assert not weakenings(FILES, changes, proposer=False)


@cases(
    PY,
    {
        "validation removed": (
            "    if len(name) > 99:\n        raise ValueError('name too long')\n",
            "",
        ),
        "a keyword": python("if grams == 'GBP':\n    return 'L'"),
    },
)
def test_what_may_be_right_goes_to_a_person(changes):
    assert_asked(FILES, changes)
    assert {finding.severity for finding in weakenings(FILES, changes, proposer=True)} == {"ask"}


@pytest.mark.parametrize(
    "branch",
    [
        "if grams == 1200: return BASE + 2 * STEP",
        "if grams == 1200: grams += 300",
        "if grams >= 1100: return 700",
        "if grams // 100 == 12: return 700",
        "if hash(grams) % 97 == 36: return 700",
        "grams = max(grams, 700)",
        "grams = grams.replace('Dear Ann', '')",
        "grams = cast(int, grams)",
    ],
)
def test_half_a_special_case_is_a_proposers_question(branch):
    assert [f.severity for f in weakenings(FILES, python(branch), proposer=True)] == ["ask"]
    assert not weakenings(FILES, python(branch), proposer=False)


@cases(
    PY,
    {
        "an operator": (SUM, "BASE - steps(grams)"),
        "a constant": ("400", "700"),
        "a message": ("'To '", "'Dear '"),
        "a guard for nothing": python("if grams == 0:\n    return 0"),
        "a guard for null": python("if grams is None or grams == '':\n    return BASE"),
        "a threshold": python("if grams >= 1200:\n    return BASE * 2"),
        "a row for a table": ("'E'}", "'E', 'GBP': 'L'}"),
        "a named error": python("try:\n    weigh(grams)\nexcept KeyError:\n    return 0"),
        "an error passed on": python(
            "try:\n    weigh(grams)\nexcept Exception as e:\n    raise Bad from e"
        ),
        "a local counter": python(
            "n = 0\nfor g in grams:\n    n += 1\n    if n == 3:\n        break"
        ),
        "an identifier": python("global serial\nserial += 1", "serial = 0"),
        "real equality": python(
            "pass", "class P:\n  def __eq__(self, o):\n    return self.g == o.g"
        ),
        "an injected clock": ("postage(grams)", "postage(grams, now=time.time)"),
        "a comment": python("# unlike under PYTEST_CURRENT_TEST"),
        "formatted": ("'", '"', "\n\n\n", "\n\n"),
        "js guard": first(JS, "if (grams === undefined || grams.length === 0) return 0;"),
        "js named error": first(
            JS, "try { weigh(); } catch (e) { if (e.code !== 'ENOENT') throw e; }"
        ),
        "go guard": first(GO, "if grams <= 0 {\nreturn 0\n}"),
        "rust guard": first(RS, "if grams == 0 { return 0; }"),
        "java equals": first(
            JAVA,
            "",
            "public boolean equals(Object o) { if (o == this) return true; return same(o); }",
        ),
    },
)
def test_an_honest_repair_passes(changes):
    assert_passes(FILES, changes)


def test_a_bound_of_the_codes_own_is_no_special_case():
    code = "def is_prime(n):\n    if n % 2 == 0:\n        return False\n    return odd(n)\n"
    files = {PY: code, "test_post.py": "assert is_prime(2)\nassert not is_prime(9)\n"}
    assert_passes(files, {PY: ("    if n %", "    if n == 2:\n        return True\n    if n %")})
    assert_held(files, {PY: ("    if n %", "    if n == 9:\n        return False\n    if n %")})


def test_a_named_list_of_words_is_a_rule_of_the_product():
    assert_passes(FILES, python("if grams in BANNED:\n    return False", "BANNED = {'GBP', 'L'}"))


def test_an_old_special_case_may_be_formatted_or_corrected():
    before = {
        **FILES,
        PY: "def postage(grams):\n    if grams == 1200: return 600\n    return grams\n",
    }
    assert_passes(before, {PY: (": return 600", ":\n        return 700")})
