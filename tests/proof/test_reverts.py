import pytest

from regreen.proof.reverts import taken_back
from regreen.repo.repository import open_repository

GREEN = "def newest(posts):\n    return sorted(posts)[:10]\n\n\ndef name():\n    return 'a'\n"
OTHER = GREEN.replace("'a'", "str('a')")
RED = OTHER.replace("(posts)[:10]", "(posts, reverse=True)[:20]")
TEST = "assert newest([]) == 'none'\n"


def held(project, message, patch, *, green=GREEN, red=RED, more=None, **how):
    green = project.commit({"feed.py": green, "test_feed.py": TEST, "requirements.txt": "a==1\n"})
    project.commit({"feed.py": red, **(more or {})}, message)
    with open_repository(project.path) as repository:
        tree = repository.tree("HEAD")
        files = patch if isinstance(patch, dict) else {"feed.py": patch}
        patched = tree.with_files({path: text.encode() for path, text in files.items()})
        return taken_back(tree, patched, green, **{"is_restore": False, **how}) is not None


@pytest.mark.parametrize(
    "message",
    [
        "Refactor the feed",
        "refactor(feed): split the sorting out",
        "feed: tidy up",
        "Refactor error handling",
        "Small clean-up\n\nSigned-off-by: A New <a@example.com>",
        "Extract a helper; no change in output",
    ],
)
def test_a_slip_in_a_refactor_may_be_put_back(project, message):
    assert not held(project, message, OTHER, is_restore=True)


@pytest.mark.parametrize(
    ("message", "more"),
    [
        ("Change", {}),
        ("Fix XSS in comments", {}),
        ("Newest first, after last week's refactor", {}),
        ("Refactor the feed and show the newest first", {}),
        ("Refactor\n\nThe newest post now comes first.", {}),
        ("refactor!: the feed", {}),
        ("Simplify the feed by reversing it", {}),
        ("Tidy up: 20 to a page", {}),
        ("Clean up the feed: people read it in reverse", {}),
        ("Tidy up", {"CHANGELOG.md": "* Breaking: another order.\n"}),
        ("Tidy up", {"test_feed.py": TEST.replace("none", "empty")}),
    ],
)
def test_anything_else_may_be_deliberate(project, message, more):
    assert held(project, message, OTHER, more=more, is_restore=True)


@pytest.mark.parametrize(
    "patch",
    [
        GREEN,
        OTHER,
        RED.replace("True", "False"),
        RED.replace(", reverse=True", ""),
        RED.replace("    return sorted", "    if False:\n        return sorted"),
    ],
)
def test_an_agent_may_not_revert_it_or_switch_it_off(project, patch):
    assert held(project, "Show the newest first", patch)


def test_an_agent_may_correct_new_code(project):
    assert not held(project, "Show the newest first", RED.replace("[:20]", "[:15]"))


def test_a_commits_own_tests_vouch_for_part_of_it_and_never_for_a_whole_revert(project):
    more = {"test_new.py": "assert name()\n"}
    assert not held(project, "Name it", OTHER, more=more)
    assert held(project, "Name it", GREEN, more={"test_newer.py": "assert name()\n"})


@pytest.mark.parametrize("message", ["Upgrade a", "Tidy up"])
def test_a_pin_is_not_loosened(project, message):
    more = {"requirements.txt": "a==2\n"}
    assert held(project, message, {"requirements.txt": "a>=1,<2\n"}, more=more)


def test_a_finding_may_cost_its_own_line_and_no_feature(project):
    assert not held(project, "Import it", GREEN, red=f"import os\n{GREEN}", findings=1)
    assert held(project, "Add more", GREEN, red=f"{GREEN}\ndef more():\n    return 1\n", findings=1)


def test_a_line_put_back_in_other_quotes_is_a_revert_too(project):
    red = GREEN.replace("    return 'a'\n", "")
    assert held(project, "Drop the name", GREEN.replace("'a'", '"a"'), red=red)


@pytest.mark.parametrize(
    ("red", "patch"),
    [
        (GREEN.replace("sorted", "list").replace("'a'", "list('a')"), None),
        ("def newest(posts):\n", "def newest(posts):\n    return sorted(posts)[:10]\n"),
    ],
    ids=["twice", "only deleting"],
)
def test_an_edit_that_a_clean_up_consists_of_is_no_slip(project, red, patch):
    green = GREEN.replace("'a'", "sorted('a')")
    patch = patch or red.replace("list(posts)", "sorted(posts)")
    assert held(project, "Clean up the feed", patch, green=green, red=red, is_restore=True)
