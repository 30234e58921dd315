import pytest

from regreen.evidence import Stop
from regreen.proposers.restore import restore
from regreen.repo import find_culprit, locate
from regreen.repo.trees import open_repository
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
        located = locate(red, failing(frames=[("tests/test_it.py", 3)]), None)
        return restore(red, find_culprit(red, None, Check(), 40, located))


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
    assert proposal.summary == f'Partial revert of {bad[:12]} ("Tidy up"): restore shop.py:2'


@pytest.mark.parametrize(
    ("change", "purpose"),
    [
        ({"shop.py": BROKEN}, "all the source changes"),
        (
            {"shop.py": BROKEN, "README.md": "5% now", "tests/test_b.py": ""},
            "all the source changes",
        ),
        ({"shop.py": BROKEN.replace("    off", "    # 5% now\n    off")}, "all the source changes"),
        ({"shop.py": with_first_line("    assert cents < 100")}, "a check added to shop.py"),
        ({"shop.py": with_first_line("    if cents > 99:\n        return 0")}, "a check added"),
        ({"shop.py": REFACTORED + "\n\nclass A:\n    assert not total\n"}, "added"),
    ],
)
def test_it_stops_rather_than_undo_the_authors_purpose(project, change, purpose):
    project.commit(GREEN)
    project.commit(change)
    project.commit({"later.py": "def unrelated(): ...\n"})
    stop = answer_for(project)
    assert isinstance(stop, Stop)
    assert stop.reason == "undoes_change"
    assert purpose in stop.question


def test_an_added_guard_is_not_emptied(project):
    project.commit(GREEN)
    project.commit(
        {"shop.py": with_first_line("    if cents > 99:\n        return 0\n        pass")}
    )
    assert "a check added" in answer_for(project).question


def test_a_stray_return_is_no_check(project):
    project.commit(GREEN)
    project.commit({"shop.py": with_first_line("    return cents")})
    assert changed_lines(answer_for(project).patch) == ["-    return cents"]


def test_an_added_definition_is_not_removed(project):
    project.commit(
        {**GREEN, "tests/test_it.py": "import shop\n\nassert not hasattr(shop, 'extra')\n"}
    )
    project.commit({"shop.py": REFACTORED + "\n\ndef extra():\n    return 1\n"})
    assert "the added definition extra" in answer_for(project).question


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "old", "new", "purpose"),
    [
        ("requirements.txt", "flask==2.0\n", "flask==3.0\n", "a dependency change"),
        ("package.json", '{"a": "^2.0"}\n', '{"a": "^3.0"}\n', "a dependency change"),
        ("pyproject.toml", "strict = false\n", "strict = true\n", "a change of configuration"),
        ("ruff.toml", "select = []\n", "select = ['E']\n", "a change of configuration"),
    ],
)
def test_dependencies_and_checks_are_not_put_back(project, path, old, new, purpose):
    project.commit(
        {**GREEN, path: old, "tests/test_it.py": f"\n\nassert open({path!r}).read() == {old!r}\n"}
    )
    project.commit({path: new, "shop.py": REFACTORED})
    assert f"{purpose} in {path}" in answer_for(project).question


def test_a_test_is_never_put_back(project):
    project.commit(GREEN)
    project.commit({"tests/test_it.py": TEST.replace("180", "170"), "shop.py": REFACTORED})
    assert answer_for(project) is None


def test_uncommitted_work_is_judged_as_a_commit_is(project):
    project.commit(GREEN)
    project.write({"shop.py": BROKEN})
    assert "all the source changes of the uncommitted work" in answer_for(project).question
    project.write({"shop.py": BOTH})
    assert (
        answer_for(project).summary == "Partial revert of the uncommitted work: restore shop.py:2"
    )


def test_it_does_not_quietly_undo_all_of_a_later_commit(project):
    project.commit(GREEN)
    project.commit({"shop.py": BOTH})
    later = project.commit({"shop.py": BOTH.replace("cents - off", "cents + off")})
    assert f"all the source changes of {later[:12]}" in answer_for(project).question


def test_with_no_green_ancestor_there_is_nothing_to_offer(project):
    project.commit({**GREEN, "shop.py": BROKEN})
    assert answer_for(project) is None


@pytest.mark.parametrize(
    ("message", "more"),
    [
        ("Divide by 20", {}),
        ("Tidy up", {"CHANGELOG.md": "- One part in 20 is now taken off.\n"}),
        ("Tidy up", {"other.py": "PARTS = 20\n"}),
    ],
)
def test_a_value_changed_on_purpose_is_not_put_back(project, message, more):
    project.commit({**GREEN, "other.py": "PARTS = 10\n"})
    project.commit({"shop.py": BOTH, **more}, message)
    assert "the change to 20" in answer_for(project).question


def test_a_declared_breaking_change_is_left_to_a_person(project):
    project.commit(GREEN)
    project.commit({"shop.py": BOTH, "CHANGELOG.md": "* Breaking: a smaller discount.\n"})
    assert "declares a breaking change" in answer_for(project).question


def test_a_rename_that_missed_a_use_is_not_undone(project):
    shop = SHOP.replace("    return cents - off", "    off += 0\n    return cents - off")
    project.commit(GREEN | {"shop.py": shop})
    project.commit({"shop.py": shop.replace("    off ", "    saving ").replace("'a'", "str('a')")})
    stop = answer_for(project)
    assert stop.reason == "undoes_change" and "rename of off to saving" in stop.question


def test_an_old_condition_comes_back_with_its_own_body(project):
    old = "    if cents > 100:\n        return cents - off\n    elif off:\n        return 0\n"
    new = "    if cents > 900:\n        return cents - off if off else 0\n"
    project.commit(GREEN | {"shop.py": SHOP.replace("    return cents - off\n", old)})
    project.commit({"shop.py": REFACTORED.replace("    return cents - off\n", new)})
    added = [line[1:] for line in answer_for(project).patch.splitlines() if line[:2] == "+ "]
    assert added == old.splitlines()
