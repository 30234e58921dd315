"""A small project that has gone red, and scripted agents to mend it."""

import shlex
import sys
import textwrap

from tests.support import regreen

COMMAND = (sys.executable, "-m", "unittest")
GOOD = '''\
def with_tax(cents, rate):
    """Cents after tax."""
    tax = round(cents * rate)
    return cents + tax


def label(cents):
    return "$" + str(cents / 100)
'''
REFACTORED = GOOD.replace('"$" + str(cents / 100)', 'f"${cents / 100}"')
BAD = REFACTORED.replace("cents + tax", "cents - tax")
TEST = """\
import unittest

from prices import label, with_tax


class PricesTest(unittest.TestCase):
    def test_tax(self):
        self.assertEqual(with_tax(1000, 0.2), 1200)

    def test_label(self):
        self.assertEqual(label(150), "$1.5")
"""
QUICK = {"regreen.toml": "repeats = 2\n", ".gitignore": "__pycache__/\n"}
RIGHT = {"edits": [{"path": "prices.py", "search": "cents - tax", "replace": "cents + tax"}]}
MEND = "sed -i.bak 's/cents - tax/cents + tax/' prices.py && rm prices.py.bak"


def go_red(project, more=None):
    """Returns the commit that broke it."""
    project.commit({**QUICK, "prices.py": GOOD, "test_prices.py": TEST, **(more or {})}, "Start")
    return project.commit({"prices.py": BAD}, "Refactor")


def fix(project, *words, command=COMMAND):
    return regreen("fix", "--json", *words, "--", *command, cwd=project.path)


def agent(directory, *rounds):
    """An agent that runs one piece of Python a round, and saves what it was told in `directory`."""
    directory.mkdir(exist_ok=True)
    script = directory / "agent.py"
    script.write_text(
        textwrap.dedent(f"""\
        import pathlib, sys
        told = pathlib.Path({str(directory)!r})
        number = len(list(told.glob("round*")))
        (told / f"round{{number + 1}}").write_bytes(sys.stdin.buffer.read())
        def edit(path, old, new):
            file = pathlib.Path(path)
            file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))
        rounds = {rounds!r}
        exec(rounds[min(number, len(rounds) - 1)])
        """)
    )
    return shlex.join([sys.executable, str(script)])


def records(run, kind):
    shown = regreen("runs", "show", run, "--json").json
    return [record for record in shown["records"] if record["type"] == kind]
