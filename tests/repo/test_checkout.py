from pathlib import Path

import pytest

from regreen.errors import InputError
from regreen.repo.apply import apply_to_checkout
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
