"""The project that the stored runs were made on. Change a byte, and they no longer fit it."""

import os
from unittest import mock

from tests.forges.standins import Job

COMMAND = "python3 -m unittest"
PRICES = """\
def with_tax(cents, rate):
    return cents + round(cents * rate)


def label(cents):
    return "$" + str(cents / 100)
"""
TEST = """\
import unittest

from prices import with_tax


class PricesTest(unittest.TestCase):
    def test_tax(self):
        self.assertEqual(with_tax(1000, 0.2), 1200)
"""
WORKFLOW = f"""\
name: CI
on: [push]
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: {COMMAND}
"""
FILES = {
    "prices.py": PRICES,
    "test_prices.py": TEST,
    "regreen.toml": "repeats = 1\n",
    ".gitignore": "__pycache__/\n",
    ".github/workflows/ci.yml": WORKFLOW,
}
FAILURE = f"""\
F
{"=" * 70}
FAIL: test_tax (test_prices.PricesTest.test_tax)
{"-" * 70}
Traceback (most recent call last):
  File "test_prices.py", line 8, in test_tax
    self.assertEqual(with_tax(1000, 0.2), 1200)
AssertionError: 800 != 1200

{"-" * 70}
Ran 1 test in 0.001s

FAILED (failures=1)
"""
SIGNATURES = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (
        ("NAME", "Ada"),
        ("EMAIL", "ada@example.com"),
        ("DATE", "1767322800 +0000"),
    )
}


def build(project):
    """One green commit, then `refund` only flips a sign, and `main` flips it in a refactoring."""
    flipped = PRICES.replace("cents + round", "cents - round")
    refactored = flipped.replace('"$" + str(cents / 100)', 'f"${cents / 100}"')
    with mock.patch.dict(os.environ, SIGNATURES):
        project.commit(FILES, "Add prices")
        project.git("checkout", "-qb", "refund")
        project.commit({"prices.py": flipped}, "Tax is a refund now")
        project.git("checkout", "-q", "main")
        project.commit({"prices.py": refactored}, "Format labels")
    project.git("remote", "add", "origin", "http://127.0.0.1/acme/shop.git")


def host(forge, project):
    """Returns the red run of `main`."""
    green, red = project.git("rev-parse", "main~", "main").split()
    forge.host(project)
    forge.add_run(green, [Job("test", "success", forge.log(green, COMMAND, "OK", 0))])
    return forge.add_run(red, [Job("test", "failure", forge.log(red, COMMAND, FAILURE))])
