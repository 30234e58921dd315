"""The search for a slip of one token."""

import sys

import pytest

from regreen.proposers import search
from tests.proposers.support import offer, red_task

UNITTEST = f"{sys.executable} -m unittest"
OLD = "def unused(a):\n    return a > 1\n"
TEST = """import unittest
from shop import ships_free


class T(unittest.TestCase):
    def test(self):
        self.assertEqual([ships_free(n, 50) for n in (49, 50, 51)], [False, True, True])
"""


def new_code(line):
    return f"{OLD}\n\ndef ships_free(total, limit):\n    return {line}\n"


@pytest.mark.parametrize(
    "slip", ["total > limit", pytest.param("total >= total", marks=pytest.mark.slow)]
)
def test_a_slip_in_new_code_is_offered(project, slip):
    files = {"shop.py": new_code(slip), "test_shop.py": TEST}
    changed = offer(project, files, UNITTEST, by=search.propose, before={"shop.py": OLD})
    assert changed == {"shop.py": new_code("total >= limit")}


def test_lines_that_the_change_did_not_touch_are_not_searched(project):
    before = {"shop.py": new_code("total > limit")}
    with red_task(project, {"test_shop.py": TEST}, UNITTEST, before) as task:
        assert search.propose(task) is None


def test_a_run_shows_which_lines_the_test_reaches(project):
    shop = f"{OLD}def ships_free(a, b):\n    if a < 0:\n        return None\n    return a > b\n"
    with red_task(project, {"shop.py": shop, "test_shop.py": TEST}, UNITTEST) as task:
        assert task.lines_run(["shop.py"]) == {"shop.py": {3, 4, 6}}
