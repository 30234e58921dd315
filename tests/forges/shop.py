"""A small project whose last commit broke a test, and the runs that CI made of it."""

from dataclasses import dataclass, replace

from regreen.remote.publish import Publication, prepare
from regreen.repo.repository import open_repository
from regreen.trace import open_store
from tests.forges.standins import Job

COMMAND = "python -m pytest -q"
GOOD = """\
def total(prices, discount):
    return sum(prices) - discount


def count(prices):
    return len(prices)


def cheapest(prices):
    return min(prices)


def label(name):
    return name.title()
"""
BAD = GOOD.replace("- discount", "+ discount").replace("name.title()", "name.strip().title()")
MENDED = BAD.replace("+ discount", "- discount")
TEST = "from shop import total\n\n\ndef test_total():\n    assert total([5, 7], 2) == 10\n"
FILES = {
    "shop.py": GOOD,
    "test_shop.py": TEST,
    ".gitignore": "__pycache__\n",
    ".gitlab-ci.yml": f"test:\n  script:\n    - {COMMAND}\n",
    ".github/workflows/ci.yml": f"""\
name: CI
on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: {COMMAND}
""",
}


def failing(test="test_total", seconds="0.03"):
    return f"""\
F                                                                        [100%]
=================================== FAILURES ===================================
__________________________________ {test} __________________________________

    def {test}():
>       assert total([5, 7], 2) == 10
E       assert 14 == 10
E        +  where 14 = total([5, 7], 2)

test_shop.py:5: AssertionError
=========================== short test summary info ============================
FAILED test_shop.py::{test} - assert 14 == 10
1 failed in {seconds}s
"""


def red_job(forge, commit, name="test", output=None, subject="Change", **details):
    log = forge.log(commit, COMMAND, output or failing(), subject=subject)
    return Job(name, "failure", log, **details)


def green_job(forge, commit, name="test", **details):
    return Job(name, "success", forge.log(commit, COMMAND, "1 passed in 0.01s", 0), **details)


@dataclass
class Shop:
    green: str
    red: str


def broken_shop(forge, project, branch="main"):
    """A green commit on main with its run, and a red one on `branch` that has no run yet."""
    green = project.commit(FILES, "Add the shop")
    project.git("checkout", "-qB", branch)
    red = project.commit({"shop.py": BAD}, "Tidy up labels")
    forge.host(project)
    forge.add_run(green, [green_job(forge, green)])
    return Shop(green, red)


def red_run(forge, project, branch="main"):
    shop = broken_shop(forge, project, branch)
    return forge.add_run(shop.red, [red_job(forge, shop.red)], branch=branch)


def red_merge_run(forge, project):
    """A request's run, which tested a merge with a base that has moved on."""
    shop = broken_shop(forge, project, "feature")
    project.git("checkout", "-q", "main")
    base = project.commit({"README": "A shop.\n"})
    project.git("checkout", "-q", "feature")
    forge.host(project)
    merge = forge.merge_commit(shop.red, base)
    job = red_job(forge, merge, subject=f"Merge {shop.red} into {base}")
    filed_under = shop.red if forge.name == "github" else merge
    details = {"branch": "feature", "event": "pull_request", "pull": forge.add_pull("feature")}
    return forge.add_run(filed_under, [job], **details), shop.red, merge


def prepared(project, destination, commit=None, files=None):
    """The trace, the result of `prepare`, and the heads on which a new proof was asked for."""
    trace, proved_on = open_store().start("fix", "mend the shop", None), []
    with open_repository(project.path) as repository:
        red = repository.tree(commit) if commit else repository.working_tree()
        patched = red.with_files(files or {"shop.py": MENDED.encode()})
        first = Publication(destination, red.diff(patched), patched.id, "Subtract it", "Why.")

        def prove_again(head, patched):
            proved_on.append(head.commit)
            return replace(first, patch=head.diff(patched), tree=patched.id)

        return trace, prepare(first, repository, prove_again, trace=trace), proved_on
