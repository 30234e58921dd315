"""Machines and checkouts as they really come."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.repair.shop import BAD, COMMAND, MEND, QUICK, REFACTORED, TEST, fix, go_red
from tests.support import new_project


def with_mount(project, *mount):
    argv = ["bwrap", "--dev-bind", "/", "/", *map(str, mount), sys.executable, "-m", "regreen"]
    words = ["fix", "--json", "--no-sandbox", "--apply", "--", *COMMAND]
    done = subprocess.run([*argv, *words], cwd=project.path, capture_output=True)
    changed = project.git("status", "--porcelain", "--ignored")
    return done.returncode, changed, json.loads(done.stdout), done.stderr.decode()


def with_small_disk(project, folder, variable, monkeypatch):
    go_red(project, {"large.txt": "".join(f"{n * n}\n" for n in range(100_000))})
    folder.mkdir()
    monkeypatch.setenv(variable, str(folder))
    return with_mount(project, "--size", 160_000, "--tmpfs", folder)


@pytest.mark.needs("bwrap")
def test_a_full_disk_under_the_copies(project, tmp_path, monkeypatch):
    code, changed, result, _ = with_small_disk(project, tmp_path / "small", "TMPDIR", monkeypatch)
    assert (code, changed) == (2, "") and "full" in result["error"] and "TMPDIR" in result["error"]


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_a_home_that_takes_no_writes_costs_only_the_record(project, home, monkeypatch, fault):
    if fault == "full":
        done = with_small_disk(project, home / "small", "REGREEN_HOME", monkeypatch)
    else:
        go_red(project)
        done = with_mount(project, "--ro-bind", home, home)
    code, changed, result, said = done
    assert (code, changed, result["outcome"]) == (0, "M prices.py", "fixed")
    assert "this run is not stored" in said


def test_two_runs_on_one_repository_with_a_detached_head(project):
    go_red(project)
    project.git("switch", "-q", "--detach")
    with ThreadPoolExecutor() as pool:
        first, second = (each.json for each in pool.map(fix, [project, project]))
    assert first["run"] != second["run"]
    assert first["outcome"] == "fixed" and first["patch"] == second["patch"]


def test_spaces_and_accents_in_a_repository_with_no_commits(tmp_path, monkeypatch):
    project = new_project(tmp_path / "mon dépôt")
    monkeypatch.setenv("REGREEN_HOME", str(tmp_path / "chez moi é"))
    project.write({**QUICK, "prices.py": BAD, "test_prices.py": TEST, "notes à lire.txt": "mine"})
    result = fix(project, "--agent", MEND, "--apply").json
    assert (result["outcome"], result["commit"]) == ("fixed", None)
    assert (project.path / "prices.py").read_text() == REFACTORED
    assert (project.path / "notes à lire.txt").read_text() == "mine"
