import subprocess
import sys
from pathlib import Path

from regreen.scratch import remove_tree, removing, scratch_dir


def test_a_scratch_directory_is_private_and_goes_with_its_locked_parts(tmp_path):
    (tmp_path / "kept").touch()
    with scratch_dir() as folder:
        assert folder.parent.stat().st_mode & 0o077 == 0
        (folder / "link").symlink_to(tmp_path)
        (folder / "shut/inner").mkdir(parents=True)
        (folder / "shut").chmod(0)
    assert not folder.parent.exists()
    assert (tmp_path / "kept").exists()


def test_the_next_run_sweeps_up_after_a_killed_one_but_not_a_living_one(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    program = "from regreen.scratch import *\nwith scratch_dir() as d: input(f'{d}\\n')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], text=True, **pipes) as other:
        theirs = Path(other.stdout.readline().strip())
        with scratch_dir():
            assert theirs.exists()
        other.kill()
    with scratch_dir():
        assert not theirs.exists()


def test_removing_many_files_follows_no_link(tmp_path):
    kept, doomed = tmp_path / "kept", tmp_path / "doomed"
    for folder in (kept, doomed):
        folder.mkdir()
        for number in range(300):
            (folder / str(number)).touch()
    (doomed / "link").symlink_to(kept)
    remove_tree(doomed / "link")
    remove_tree(doomed)
    assert not doomed.exists()
    assert len(list(kept.iterdir())) == 300


def test_a_removed_directory_s_name_is_free_at_once_and_its_files_go_by_the_end(tmp_path):
    copy = tmp_path / "copy"
    with removing(tmp_path / "removed") as remove:
        for _ in range(3):
            (copy / "locked").mkdir(parents=True)
            (copy / "locked/file").touch()
            (copy / "locked").chmod(0o500)
            remove(copy)
            assert not copy.exists()

    assert list(tmp_path.rglob("*")) == [tmp_path / "removed"]
