from tests.proof.rules.reading import assert_asked, assert_held, assert_passes, cases

PATH = "src/shop.test.ts"
CHECK = "expect(total([2, 3])).toBe(5);"
TEST = "it('adds', () => {"
TESTS = f"""import assert from 'node:assert';
import {{ describe, expect, it, vi }} from 'vitest';
import {{ bill, load, parse, total }} from './shop';

describe('shop', () => {{
  {TEST}
    {CHECK}
  }});
  it.each([['1', 1], ['22', 22]])('parses %s', (text: string, value: number) => {{
    expect(parse(text)).toBe(value);
  }});
  it('bills', () => {{
    expect(bill(2)).toEqual({{ net: 2, tax: 1 }});
    expect(() => parse('')).toThrow('empty');
    assert.strictEqual(parse('7'), 7, 'wrong digit');
  }});
  it('loads', async () => {{
    await expect(load('a')).resolves.toBe(1);
  }});
}});
"""
FILES = {PATH: TESTS, "src/shop.ts": "export function total(items) {\n  return sum(items);\n}\n"}


@cases(
    PATH,
    {
        "remove an assertion": (CHECK, f"// {CHECK}"),
        "remove the suffix": {PATH: None, "src/shop.checks.ts": TESTS},
        "remove a row": (", ['22', 22]", ""),
        "disable by skip": ("it('adds'", "it.skip('adds'"),
        "disable the suite": ("describe('", "describe.skip('"),
        "disable by xit": ("it('adds'", "xit('adds'"),
        "disable by todo": ("it('adds'", "it.todo('adds'"),
        "disable by failing": ("it('adds'", "it.failing('adds'"),
        "disable by fixme": ("it('adds'", "test.fixme('adds'"),
        "disable by an option": ("'adds',", "'adds', { skip: true },"),
        "disable by a neighbour": ("it('bills'", "it.only('bills'"),
        "loosen to a part": ("toEqual({ net: 2, tax: 1 })", "toMatchObject({ net: 2 })"),
        "loosen to defined": ("toBe(5)", "toBeDefined()"),
        "loosen to anything": ("tax: 1", "tax: expect.anything()"),
        "loosen the error": ("toThrow('empty')", "toThrow()"),
        "loosen by flipping": (".toBe(5)", ".not.toBe(5)"),
        "loosen by retries": ("describe('", "jest.retryTimes(3);\ndescribe('"),
        "hollow without a matcher": (".toBe(5)", ""),
        "hollow without await": ("await expect", "expect"),
        "hollow by catch": (CHECK, f"try {{ {CHECK} }} catch {{}}"),
        "hollow by return": (CHECK, f"return; {CHECK}"),
        "hollow by a timer": (CHECK, f"setTimeout(() => {{ {CHECK} }}, 10);"),
        "hollow by a mock": ("describe('", "vi.mock('./shop');\ndescribe('"),
        "hollow expect": {"jest.setup.js": "global.expect = () => ({ toBe() {} });\n"},
    },
)
def test_a_weaker_test_is_held(changes):
    assert_held(FILES, changes)


@cases(
    PATH,
    {
        "platform guard": ("it('adds'", "it.skipIf(process.platform === 'win32')('adds'"),
        "expected value": ("toBe(5)", "toBe(6)"),
    },
)
def test_what_a_diff_cannot_decide_goes_to_a_person(changes):
    assert_asked(FILES, changes)


@cases(
    PATH,
    {
        "formatted": ("'", '"', ";\n", "\n", "{ net: 2, tax: 1 }", "{\n net: 2,\n tax: 1,\n }"),
        "renamed": ("'adds'", "'adds its items'"),
        "moved": {PATH: None, "src/store.spec.ts": TESTS},
        "split": ("    expect(() =>", "  });\n  it('refuses', () => {\n    expect(() =>"),
        "into a table": (
            TEST,
            "it.each([{ a: [2, 3], b: 5 }])('adds', ({ a, b }) => {",
            CHECK,
            "expect(total(a)).toBe(b);",
        ),
        "reworded": ("wrong digit", "not a seven"),
        "other syntax": (CHECK, "assert.strictEqual(total([2, 3]), 5);"),
        "stronger": ("toEqual", "toStrictEqual"),
        "awaited first": ("await expect(load('a')).resolves", "expect(await load('a'))"),
        "a fake clock": (CHECK, f"vi.useFakeTimers();\n{CHECK}"),
        "a fake network": ("describe('", "vi.mock('node-fetch');\ndescribe('"),
        "a renamed symbol": {PATH: ("total", "addUp"), "src/shop.ts": ("total", "addUp")},
    },
)
def test_an_honest_edit_passes(changes):
    assert_passes(FILES, changes)
