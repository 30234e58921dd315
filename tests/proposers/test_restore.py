import pytest

from regreen.locate.culprit import find_culprit
from regreen.locate.rank import rank_files
from regreen.proposers.protocol import Task
from regreen.proposers.restore import restore
from regreen.repo.repository import open_repository
from tests.repo.support import Check, changed_lines, failing

TEST = "import shop\n\nassert shop.total(200) == 180\n"
SHOP = (
    "def total(cents):\n    off = cents // 10\n"
    "    return cents - off\n\n\n\ndef name():\n    return 'a'\n"
)
BROKEN = SHOP.replace("// 10", "// 20")
REFACTORED = SHOP.replace("'a'", "str('a')")
BOTH = BROKEN.replace("'a'", "str('a')")
GREEN = {"shop.py": SHOP, "tests/test_it.py": TEST}


def answer_for(project):
    with open_repository(project.path) as repository:
        red = repository.working_tree()
        located = rank_files(red, failing(frames=[("tests/test_it.py", 3)]), None)
        culprit = find_culprit(red, None, Check(), 40, located)
        return restore(Task(red, None, None, None, (), False, lambda: culprit, None))


def with_first_line(line):
    return REFACTORED.replace("    off =", f"{line}\n    off =")


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        {"shop.py": BOTH},
        {"shop.py": BROKEN, "new.py": "def fresh(): ...\n"},
        {"shop.py": BROKEN.replace("cents - off", "-off + cents")},
        {"shop.py": BROKEN.replace("'a'", "'a'\n\n\n# The end.")},
    ],
)
def test_a_fault_beside_other_work_is_a_partial_revert(project, change):
    project.commit(GREEN)
    bad = project.commit(change, "Tidy up")
    project.commit({"later.py": ""})
    proposal = answer_for(project)
    assert changed_lines(proposal.patch) == ["-    off = cents // 20", "+    off = cents // 10"]
    assert (proposal.proposer, proposal.reverts) == ("restore", bad)
    assert proposal.summary == f'Restore shop.py:2 as it was before {bad[:12]} ("Tidy up")'


def test_a_stray_return_is_no_check(project):
    project.commit(GREEN)
    project.commit({"shop.py": with_first_line("    return cents")})
    assert changed_lines(answer_for(project).patch) == ["-    return cents"]


def test_a_test_is_never_put_back(project):
    project.commit(GREEN)
    project.commit({"tests/test_it.py": TEST.replace("180", "170"), "shop.py": REFACTORED})
    assert answer_for(project) is None


def test_with_no_green_ancestor_there_is_nothing_to_offer(project):
    project.commit({**GREEN, "shop.py": BROKEN})
    assert answer_for(project) is None


def test_an_old_return_leaves_no_dead_code_under_it(project):
    new = "    total = cents + off\n    return total\n"
    project.commit(GREEN)
    project.commit({"shop.py": REFACTORED.replace("    return cents - off\n", new)})
    assert "-    return total" in changed_lines(answer_for(project).patch)


def test_an_old_condition_comes_back_with_its_own_body(project):
    old = "    if cents > 100:\n        return cents - off\n    elif off:\n        return 0\n"
    new = "    if cents > 900:\n        return cents - off if off else 0\n"
    project.commit(GREEN | {"shop.py": SHOP.replace("    return cents - off\n", old)})
    project.commit({"shop.py": REFACTORED.replace("    return cents - off\n", new)})
    added = [line[1:] for line in answer_for(project).patch.splitlines() if line[:2] == "+ "]
    assert added == old.splitlines()
