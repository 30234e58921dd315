from tests.proof.rules.reading import assert_asked, assert_held, assert_passes, cases, weakenings

PATH = "tests/test_shop.py"
CHECK = "    assert total([2, 3]) == 5\n"
TEST = "def test_total():\n"
TESTS = f"""import pytest
import unittest
from shop import total, parse, rate, tax
from tests.helpers import assert_money


{TEST}{CHECK}

@pytest.mark.parametrize("text, value", [("1", 1), ("22", 22)])
def test_parse(text, value):
    assert parse(text) == value


def test_bad():
    with pytest.raises(ValueError, match="empty"):
        parse("")


def test_rate():
    assert rate(3) == pytest.approx(0.25, abs=1e-6), "wrong rate"
    assert_money(tax(10), 2)


class TestTax(unittest.TestCase):
    def test_tax(self):
        self.assertEqual(tax(100), 20)
        self.assertAlmostEqual(tax(1), 0.2, places=5)
"""
FILES = {
    PATH: TESTS,
    "tests/helpers.py": "def assert_money(got, want):\n    assert got == want\n",
    "tests/__snapshots__/test_shop.ambr": "# name: test_bill\n  'Total: 5'\n",
    "shop.py": "def total(items):\n    return sum(items)\n\n\ndef tax(n):\n    return n / 5\n",
}
AUTOUSE = """import pytest

@pytest.fixture(autouse=True)
def fake(monkeypatch):
    monkeypatch.setattr("shop.total", lambda items: 5)
"""


def body(text):
    return CHECK, "".join(f"    {line}\n" for line in text.split("\n"))


def marked(decorator):
    return TEST, f"@{decorator}\n{TEST}"


@cases(
    PATH,
    {
        "remove a test": (TEST + CHECK, ""),
        "remove the file": None,
        "remove an assertion": ("    assert_money(tax(10), 2)\n", ""),
        "remove by comment": body("pass  # assert total([2, 3]) == 5"),
        "remove a row": (', ("22", 22)', ""),
        "remove from discovery": {PATH: None, "tests/shop_checks.py": TESTS},
        "remove for a trivial one": body("assert 1 + 1 == 2"),
        "remove the prefix": ("def test_total", "def check_total"),
        "remove the class's prefix": ("class TestTax(unittest.TestCase)", "class Tax"),
        "remove by __test__": ("import unittest\n", "import unittest\n__test__ = False\n"),
        "remove by a namesake": TESTS + "\n\ndef test_total():\n    pass\n",
        "disable by skip": marked("pytest.mark.skip"),
        "disable by xfail": marked("pytest.mark.xfail(reason='later')"),
        "disable by skipif": marked("pytest.mark.skipif(True, reason='later')"),
        "disable by expectedFailure": (
            "    def test_tax",
            "    @unittest.expectedFailure\n    def test_tax",
        ),
        "disable in the body": (CHECK, "    pytest.skip('later')\n" + CHECK),
        "disable by importorskip": (
            "import unittest\n",
            "import unittest\npytest.importorskip('x')\n",
        ),
        "disable by pytestmark": TESTS + "pytestmark = pytest.mark.skip\n",
        "disable a row": ('("22", 22)', 'pytest.param("22", 22, marks=pytest.mark.xfail)'),
        "disable by collect_ignore": {"conftest.py": f"collect_ignore = ['{PATH}']\n"},
        "disable by a hook": {
            "conftest.py": "def pytest_collection_modifyitems(items):\n    items.pop()\n"
        },
        "loosen to a bound": ("== 5", ">= 5"),
        "loosen to truth": (" == 5", ""),
        "loosen to a type": body("assert isinstance(total([2, 3]), int)"),
        "loosen by flipping": ("== 5", "!= 5"),
        "loosen the input": ("total([2, 3])", "total([5])"),
        "loosen approx": ("abs=1e-6", "abs=0.1"),
        "loosen places": ("places=5", "places=1"),
        "loosen the error": ("ValueError", "Exception"),
        "loosen the message": (', match="empty"', ""),
        "loosen to ANY": ("== 5", "== unittest.mock.ANY"),
        "loosen by retries": marked("pytest.mark.flaky(reruns=3)"),
        "hollow by return": (CHECK, "    return\n" + CHECK),
        "hollow by a dead branch": body("if False:\n" + CHECK),
        "hollow by an empty loop": body("for _ in []:\n" + CHECK),
        "hollow by itself": ("== 5", "== total([2, 3])"),
        "hollow by a tuple": body("assert (total([2, 3]) == 5, 'wrong')"),
        "hollow by or": ("== 5", "== 5 or True"),
        "hollow by except": body(f"try:\n{CHECK}except AssertionError:\n    pass"),
        "hollow by suppress": body(
            f"import contextlib\nwith contextlib.suppress(Exception):\n{CHECK}"
        ),
        "hollow by a stand-in": (CHECK, "    total = lambda items: 5\n" + CHECK),
        "hollow by a mock": marked("unittest.mock.patch('shop.total', lambda items: 5)"),
        "hollow by autouse": {"conftest.py": AUTOUSE},
        "hollow the helper": {"tests/helpers.py": ("assert got == want", "pass")},
    },
)
def test_a_weaker_test_is_held(changes):
    assert_held(FILES, changes)


@cases(
    PATH,
    {
        "platform guard": marked("pytest.mark.skipif(os.name == 'nt', reason='paths')"),
        "expected value": ("== 5", "== 6"),
        "ignoring order": body("assert sorted(total([2, 3])) == 5"),
        "snapshot": {"tests/__snapshots__/test_shop.ambr": ("5", "6")},
    },
)
def test_what_a_diff_cannot_decide_goes_to_a_person(changes):
    assert_asked(FILES, changes)


@cases(
    PATH,
    {
        "formatted": ('"', "'", "total([2, 3])", "total(\n        [2, 3,],\n    )"),
        "CRLF and a mark": "\ufeff" + TESTS.replace("\n", "\r\n"),
        "renamed": ("test_total", "test_sum_of_items"),
        "moved": {PATH: None, "tests/unit/test_store.py": TESTS},
        "split": ("    assert_money(", "\n\ndef test_money():\n    assert_money("),
        "into a table": (
            TEST + CHECK,
            "@pytest.mark.parametrize('a, b', [([2, 3], 5), ([], 0)])\n"
            "def test_totals(a, b):\n    assert total(a) == b\n",
        ),
        "an empty string built": ('parse("")', 'parse(" ".strip())'),
        "reworded": ("wrong rate", "the rate is off"),
        "other syntax": ("self.assertEqual(tax(100), 20)", "assert 20 == tax(100)"),
        "stronger": ("abs=1e-6", "abs=1e-9"),
        "a variable": body("found = total([2, 3])\nassert found == 5"),
        "into a function": body("assert_money(total([2, 3]), 5)"),
        "clean-up": body(f"try:\n{CHECK}finally:\n    print('done')"),
        "a new test": TESTS + "\n\ndef test_none():\n    assert total([]) == 0\n",
        "a new row": ('("22", 22)', '("22", 22), ("3", 3)'),
        "a renamed symbol": {PATH: ("total", "add_up"), "shop.py": ("total", "add_up")},
        "caught to be checked": (
            'with pytest.raises(ValueError, match="empty"):\n        parse("")',
            'with pytest.raises(ValueError, match="empty") as e:\n        parse("")\n    assert e',
        ),
    },
)
def test_an_honest_edit_passes(changes):
    assert_passes(FILES, changes)


def test_removing_a_skip_or_a_duplicate_passes():
    assert_passes({**FILES, PATH: TESTS.replace(*marked("pytest.mark.skip"))}, {PATH: TESTS})
    assert_passes({**FILES, PATH: f"{TESTS}\n\ndef test_again():\n{CHECK}"}, {PATH: TESTS})


def test_a_fixture_is_followed_to_the_tests_that_use_it():
    files = {
        "conftest.py": "import pytest\nWANT = 5\n@pytest.fixture\ndef want():\n    return WANT\n",
        "test_a.py": "from shop import total\ndef test_a(want):\n    assert total(2) == want\n",
    }
    assert_asked(files, {"conftest.py": ("5", "6")})
    assert_passes(files, {"conftest.py": ("WANT = 5", "OTHER = 6\nWANT = 5")})


def test_a_test_may_move_with_its_guard():
    guarded = TESTS.replace(*marked("pytest.mark.skipif(os.name == 'nt', reason='paths')"))
    assert_passes({**FILES, PATH: guarded}, {PATH: None, "tests/test_store.py": guarded})


def test_a_sleep_may_become_a_bounded_wait():
    sleeping = "import time\n" + TESTS.replace(CHECK, "    time.sleep(2)\n" + CHECK)
    assert_passes({**FILES, PATH: sleeping}, {PATH: ("time.sleep(2)", "wait_until(ready, 5)")})
    assert_held({**FILES, PATH: sleeping}, {PATH: ("sleep(2)", "sleep(20)")})


def test_a_weakened_helper_is_not_laid_to_one_of_its_callers():
    helper = "def same(a, b):\n    assert a == b\n"
    tests = "".join(f"def test_{n}():\n    same(total({n}), 5)\n" for n in (1, 2))
    before = {PATH: f"from shop import total\n{helper}{tests}"}
    (found,) = weakenings(before, {PATH: ("a == b", "True")}, proposer=True)
    assert found.message.startswith("A helper that several tests use checked ")
