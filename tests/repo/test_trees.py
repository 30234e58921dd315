import os
import shutil

import pytest

from regreen.errors import InputError
from regreen.repo.repository import find_root, open_repository
from tests.support import Project, new_project

ODD = ["a b.txt", "tab\there", "line\nbreak", "naïve.py", "-dash", "*.glob", os.fsdecode(b"\xff")]


def state_of(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def clone(project, target, *options):
    project.git("config", "uploadpack.allowFilter", "true")
    project.git(
        "-c", "maintenance.auto=false", "clone", "-q", *options, project.path.as_uri(), str(target)
    )
    return Project(target)


def test_reads_are_pinned_whatever_the_branch_becomes(project, commit):
    tree = commit({"a.py": "old\n"})
    project.commit({"a.py": "new\n"})
    assert tree.read("a.py") == b"old\n"
    assert tree.read("absent") is None


def test_odd_names_and_bytes_survive_a_patch(commit):
    before = commit(dict.fromkeys(ODD, b"one\r\ntwo"))
    files = dict.fromkeys(ODD, b"caf\xe9\r\n") | {"new/bin": b"\0\1", "a b.txt": None}
    after = before.with_files(files)
    assert before.apply(before.diff(after)).id == after.id
    assert {change.path: change.after for change in before.changes(after)} == files


def test_read_many_leaves_out_large_and_absent_files(commit):
    tree = commit({"small": "x\n", "same": "x\n", "empty": "", "large": "y" * 100})
    found = tree.read_many(["small", "same", "empty", "large", "absent"], max_bytes=10)
    assert found == {"small": b"x\n", "same": b"x\n", "empty": b""}


@pytest.mark.parametrize(
    "path",
    ["../x", "/etc/x", "a/../../x", ".git/config", "a/.GIT/x", ".git./x", "git~1/x", "", "a//b"],
)
def test_a_path_may_not_escape_or_enter_git(commit, path):
    with pytest.raises(InputError, match="not a path in the repository"):
        commit({"a": ""}).with_files({path: b"x"})


def test_with_files_keeps_the_mode_and_can_turn_a_file_into_a_directory(project, commit):
    project.write({"run": "a"})
    (project.path / "run").chmod(0o755)
    tree = commit({"x": ""}).with_files({"run": b"b", "x/y": b"", "x": None, ".github/a": b""})
    assert tree.entries["run"].mode == "100755"
    assert set(tree.entries) == {"run", "x/y", ".github/a"}


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_index_flags_hide_no_edit(project, repository, flag):
    project.commit({"a.py": "old\n"})
    project.git("update-index", flag, "a.py")
    project.write({"a.py": "edited\n"})
    assert repository.working_tree().read("a.py") == b"edited\n"


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout_loses_no_file(project, repository, index):
    project.commit({"in/a": "1", "out/b": "2"})
    project.git("sparse-checkout", "set", index, "in")
    assert not (project.path / "out").exists()
    assert not repository.working_tree().uncommitted


def test_the_working_tree_holds_untracked_source_but_no_secrets_or_dependencies(
    project, repository
):
    project.commit({"kept.py": "", "gone.py": "", ".env.example": ""})
    unwanted = [
        ".env",
        "node_modules/a/i.js",
        "env3/pyvenv.cfg",
        "env3/lib/a.py",
        "a/__pycache__/a.pyc",
    ]
    project.write({"new.py": "", "gone.py": None, **dict.fromkeys(unwanted, "")})
    new_project(project.path / "nested").commit({"inner.py": ""})
    assert set(repository.working_tree().entries) == {"kept.py", "new.py", ".env.example"}


def test_a_repository_without_commits_has_a_working_tree(project, repository):
    project.write({"a.py": "1"})
    tree = repository.working_tree()
    assert (tree.commit, tree.uncommitted, tree.read("a.py")) == (None, True, b"1")


def test_a_shallow_clone_is_deepened_and_left_as_it_was(project, tmp_path):
    commits = [project.commit({"a": str(number)}) for number in range(5)]
    shallow = clone(project, tmp_path / "shallow", "--depth=1")
    before = state_of(shallow.path)
    with open_repository(shallow.path) as repository:
        assert repository.resolve(commits[0]) is None
        assert repository.history(commits[-1], 3) == commits[:1:-1]
        assert repository.tree(commits[0]).read("a") == b"0"
    assert state_of(shallow.path) == before


def test_offline_a_shallow_clone_gives_the_history_that_it_has(project, tmp_path):
    head = [project.commit({"a": str(number)}) for number in range(2)][-1]
    shallow = clone(project, tmp_path / "shallow", "--depth=1")
    shutil.rmtree(project.path)
    with open_repository(shallow.path) as repository:
        assert repository.history(head, 5) == [head]


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_a_partial_clone_gets_old_blobs_in_one_request(project, tmp_path, kind):
    old = project.commit({f"f{number}": f"old {number}" for number in range(9)})
    project.commit({f"f{number}": f"new {number}" for number in range(9)})
    partial = clone(project, tmp_path / "partial", f"--filter={kind}")
    before = state_of(partial.path)
    with open_repository(partial.path) as repository:
        tree = repository.tree(old)
        assert tree.read_many(tree.entries)["f8"] == b"old 8"
        assert len(list(repository.objects.glob("pack/*.pack"))) <= 2
    assert state_of(partial.path) == before


def test_a_linked_worktree_is_read_as_itself(project, tmp_path):
    project.commit({"a": "1"})
    project.git("worktree", "add", "-q", str(tmp_path / "linked"))
    (tmp_path / "linked/a").write_text("2")
    with open_repository(tmp_path / "linked") as repository:
        assert repository.working_tree().read("a") == b"2"


def test_merged_combines_changes_and_refuses_conflicts(commit):
    base = commit({"a": "1\n2\n3\n4\n"})
    ours = base.with_files({"a": b"one\n2\n3\n4\n"})
    theirs = base.with_files({"a": b"1\n2\n3\nfour\n"})
    assert ours.merged(base, theirs).read("a") == b"one\n2\n3\nfour\n"
    assert ours.merged(base, base.with_files({"a": b"uno\n2\n3\n4\n"})) is None


def test_another_users_checkout_is_named_with_the_remedy(project, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    with pytest.raises(InputError, match=r"another user owns.*safe\.directory"):
        find_root(project.path)


def test_one_reader_sees_new_objects_and_outlives_a_missing_one(project):
    files = {f"{number}.txt": f"{number}\n" * number for number in range(250)}
    project.commit(files)
    with open_repository(project.path) as repository:
        tree = repository.tree("HEAD")
        assert tree.read_many(files) == {path: text.encode() for path, text in files.items()}
        assert set(tree.read_many(files, max_bytes=4)) == {"0.txt", "1.txt", "2.txt"}
        with pytest.raises(InputError, match="git has no object"):
            repository.read_blobs(["1" * 40])
        for ref in ("a b", "HEAD\nHEAD", "@{upstream}", "--help", "HEAD~9"):
            assert repository.resolve(ref) is None
        assert repository.resolve("main") == tree.commit
        assert tree.with_files({"new": b"\n\0 missing\n"}).read("new") == b"\n\0 missing\n"
