import pytest

from regreen.errors import InputError
from regreen.locate.baseline import Baseline, choose_baseline, compare_with_base
from regreen.repo.repository import open_repository


def is_red(tree):
    return tree.read("state") == b"red"


def test_the_known_green_commit_beats_every_guess(commit):
    green, _, red = (commit({"a": str(number)}) for number in range(3))
    found = choose_baseline(red, green.commit[:8])
    assert (found.commit, found.assumed) == (green.commit, False)
    with pytest.raises(InputError, match="no commit 'nope'"):
        choose_baseline(red, "nope")


def test_a_guess_says_that_it_is_one(project, repository, commit):
    root = commit({"a": "0"})
    assert choose_baseline(root) is None
    fork = commit({"a": "1"})
    assert choose_baseline(fork) == Baseline(root.commit, True, "the parent commit")
    project.git("switch", "-qc", "topic")
    tip = [commit({"a": text}) for text in "23"][-1]
    assert choose_baseline(tip) == Baseline(fork.commit, True, "the merge base with main")
    project.write({"a": "4"})
    assert choose_baseline(repository.working_tree()).commit == tip.commit


@pytest.mark.parametrize(
    ("at_fork", "on_main", "on_topic", "kind"),
    [
        ("red", "red", "red", "already_red"),
        ("red", "ok", "red", "behind"),
        ("ok", "ok", "red", None),
    ],
)
def test_a_failure_may_be_the_base_branchs(project, commit, at_fork, on_main, on_topic, kind):
    fork = commit({"state": at_fork})
    main = commit({"state": on_main, "theirs": ""})
    assert compare_with_base(main, pytest.fail) is None
    project.git("switch", "-qc", "topic", fork.commit)
    standing = compare_with_base(commit({"state": on_topic, "ours": ""}), is_red)
    assert (standing and standing.kind) == kind


def test_a_partial_clone_that_is_offline_uses_the_history_that_it_has(project, tmp_path):
    for number in range(3):
        project.commit({"a.txt": str(number)})
    project.commit({"b.txt": ""})
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", "--filter=blob:none", project.path.as_uri(), str(tmp_path / "clone"))
    project.path.rename(tmp_path / "unreachable")
    with open_repository(tmp_path / "clone") as repository:
        head, parent, *_ = commits = repository.history(repository.resolve("HEAD"), 9)
        assert len(commits) == 2
        assert choose_baseline(repository.tree(head), known_green="HEAD~3").commit == parent
        assert choose_baseline(repository.tree(parent)) is None
