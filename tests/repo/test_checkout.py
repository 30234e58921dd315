import itertools
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from regreen.errors import InputError
from regreen.repo.apply import apply_to_checkout, recover
from regreen.repo.trees import Entry


def files_in(project):
    found = (path for path in project.path.rglob("*") if ".git" not in path.parts)
    return {str(p.relative_to(project.path)): p.is_file() and p.read_bytes() for p in found}


def test_applies_and_keeps_other_work_and_the_index(project, repository):
    project.commit(
        {"a.py": "1\n", "b.py": "1\n", "old/gone.py": "", "was_dir/x": "", "was_file": ""}
    )
    project.write({"a.py": "1\nmine\n"})
    red = repository.working_tree()
    project.write({"b.py": "edited meanwhile\n"})
    change = {"a.py": b"2\nmine\n", "new/c.py": b"c", "old/gone.py": None}
    change |= {"was_dir": b"f", "was_dir/x": None, "was_file": None, "was_file/y": b"y"}
    apply_to_checkout(red, red.with_files(change))
    assert files_in(project) == {
        "a.py": b"2\nmine\n",
        "b.py": b"edited meanwhile\n",
        "new": False,
        "new/c.py": b"c",
        "was_dir": b"f",
        "was_file": False,
        "was_file/y": b"y",
    }
    assert project.git("diff", "--cached") == ""


@pytest.mark.parametrize("meanwhile", [{"b.py": "moved on"}, {"b.py": None}, {"ignored": "mine"}])
def test_changes_nothing_if_a_file_has_moved_on(project, commit, meanwhile):
    red = commit({"a.py": "1", "b.py": "1", ".gitignore": "ignored"})
    project.write(meanwhile)
    before = files_in(project)
    with pytest.raises(InputError, match="nothing was changed"):
        apply_to_checkout(red, red.with_files({"a.py": b"2", "b.py": b"2", "ignored": b"2"}))
    assert files_in(project) == before


def test_keeps_line_endings_and_filters(project, repository):
    project.git("config", "core.autocrlf", "true")
    project.git("config", "filter.shout.clean", "tr A-Z a-z")
    project.git("config", "filter.shout.smudge", "tr a-z A-Z")
    project.commit(
        {"a.py": "1\r\n2\r\n", "b.loud": "ONE\r\n", ".gitattributes": "*.loud filter=shout"}
    )
    red = repository.working_tree()
    apply_to_checkout(red, red.with_files({"a.py": b"1\n3\n", "b.loud": b"two\n"}))
    assert (project.path / "a.py").read_bytes() == b"1\r\n3\r\n"
    assert (project.path / "b.loud").read_bytes() == b"TWO\r\n"


def test_a_file_saved_with_other_line_endings_than_git_would_write_keeps_them(project, repository):
    project.commit({"a.py": "1\r\n2\r\n", ".gitattributes": "* text=auto"})
    red = repository.working_tree()
    apply_to_checkout(red, red.with_files({"a.py": b"1\n3\n"}))
    assert (project.path / "a.py").read_bytes() == b"1\r\n3\r\n"


def test_keeps_permissions_and_sets_modes_and_links(project, commit):
    project.write({"private": "1", "script": "1", "target": "safe"})
    (project.path / "private").chmod(0o600)
    (project.path / "script").chmod(0o640)
    (project.path / "link").symlink_to("target")
    red = commit({})
    patched = red.with_files({"private": b"2", "link": b"private"})
    apply_to_checkout(
        red, patched.with_entries({"script": Entry("100755", red.entries["script"].blob)})
    )
    assert (project.path / "private").stat().st_mode & 0o777 == 0o600
    assert (project.path / "script").stat().st_mode & 0o777 == 0o750
    assert (project.path / "link").readlink() == Path("private")
    assert (project.path / "target").read_text() == "safe"


def test_never_writes_through_a_link(project, commit, tmp_path):
    red = commit({"a.py": "1"})
    (tmp_path / "outside").mkdir()
    (project.path / "out").symlink_to(tmp_path / "outside")
    before = files_in(project)
    with pytest.raises(InputError, match="symbolic link"):
        apply_to_checkout(red, red.with_files({"a.py": b"2", "out/x": b"x"}))
    assert files_in(project) == before
    assert not list((tmp_path / "outside").iterdir())


def test_rolls_back_when_a_late_write_fails(project, commit):
    red = commit({"a.py": "1", "old/gone": "1", ".gitignore": "z"})
    project.write({"z/in_the_way": "mine"})
    before = files_in(project)
    change = {"a.py": b"2", "old/gone": None, "new/deep/b": b"", "z": b"file"}
    with pytest.raises(InputError, match="Nothing was changed"):
        apply_to_checkout(red, red.with_files(change))
    assert files_in(project) == before


CHANGE = {"a.py": b"2", "dir/x": None, "dir": b"file", "gone": None, "new/b.py": b"b", "z.py": b"2"}


def apply_until_killed(red, step):
    """Whether a kill came: just before the `step`th change to a name in the checkout."""
    patched, root = red.with_files(CHANGE), str(red.repository.root)
    if (child := os.fork()) == 0:
        steps = itertools.count(1)

        def kill(event, arguments):
            changes = event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.link")
            if changes and str(arguments[0]).startswith(root) and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(kill)
            apply_to_checkout(red, patched)
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def test_a_kill_at_any_step_loses_no_file_and_the_next_run_undoes_it(project, repository):
    project.commit({"a.py": "0", "dir/x": "1", "gone": "1", "z.py": "1"})
    project.write({"a.py": "uncommitted"})
    red, before = repository.working_tree(), files_in(project)
    patched, undone = red.with_files(CHANGE), 0
    for step in itertools.count(1):
        was_killed = apply_until_killed(red, step)
        assert (project.path / "a.py").read_bytes() in (b"uncommitted", b"2")
        undone += recover(repository)
        if not was_killed or repository.working_tree().id == patched.id:
            break
        assert files_in(project) == before
    assert undone > 4 and repository.working_tree().id == patched.id
    assert not list(project.path.glob(".regreen*"))


def test_work_done_after_a_kill_survives_the_recovery(project, commit, repository):
    red = commit({"a.py": "1", "dir/x": "1", "gone": "1", "z.py": "1"})
    for step in itertools.count(1):
        assert apply_until_killed(red, step)
        if (project.path / "a.py").read_text() == "2":
            break
        recover(repository)
    project.write({"a.py": "edited since"})
    assert recover(repository)
    assert repository.working_tree().id == red.with_files({"a.py": b"edited since"}).id


def test_of_two_runs_at_once_the_second_sees_the_first_s_patch(project, commit):
    red = commit({"a.py": "0", "b.py": "0"})
    patches = [red.with_files({"a.py": text, "b.py": text}) for text in (b"1", b"2")]
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(apply_to_checkout, red, patched) for patched in patches]
    (refusal,) = filter(None, (run.exception() for run in runs))
    assert "differs from the version that was proved" in str(refusal)
    assert files_in(project) in [{"a.py": text, "b.py": text} for text in (b"1", b"2")]


def test_keeps_the_owner_and_group(project, commit):
    red, file = commit({"a.py": "1"}), project.path / "a.py"
    owner = (12345, 12345) if os.geteuid() == 0 else (os.geteuid(), max(os.getgroups()))
    os.chown(file, *owner)
    apply_to_checkout(red, red.with_files({"a.py": b"2"}))
    assert (file.stat().st_uid, file.stat().st_gid, file.read_text()) == (*owner, "2")
