import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import regreen
from regreen.errors import InputError
from regreen.workspace.sandboxes.policy import NOBODY
from tests.workspace.conftest import as_command
from tests.workspace.kinds import under

pytestmark = [pytest.mark.slow, pytest.mark.needs("psql", "redis-server")]

STORE = """psql -q "$DATABASE_URL" -c 'create table t as select current_user, current_database()'
redis-cli -u "$REDIS_URL" set colour red"""
FETCH = """psql -At "$DATABASE_URL" -c 'table t'; redis-cli -u "$REDIS_URL" get colour"""


@under("bubblewrap", "landlock", "landlock-alone", "none")
def test_services_keep_their_data_for_one_copy(bench):
    env = {"DATABASE_URL": "postgres://shop:shop@db:5432/orders"}
    opened = bench(services=("postgres", "redis"), setup=(STORE,), env=env)
    with opened.workspace.copy(opened.tree) as copy:
        assert copy.run(as_command(FETCH), "test").output.read_text() == "shop|orders\nred\n"
    assert opened.run("exit 7") == (7, "")  # its set-up could make the table again


@under("landlock-alone", "none")
def test_commands_side_by_side_on_one_loopback_get_services_of_their_own(bench):
    opened = bench(services=("postgres", "redis"))
    script = """psql -q "$DATABASE_URL" -c 'create table t ()'; redis-cli -u "$REDIS_URL" incr n"""
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(opened.run, [script] * 4)) == [(0, "1\n")] * 4


def test_a_server_that_cannot_start_says_why(bench):
    opened = bench(services=("postgres",), env={"PGDATESTYLE": "sideways"})
    with pytest.raises(InputError, match=r"DateStyle.*sideways"):
        opened.run("true")


def test_a_missing_service_program_is_one_clear_line(bench, monkeypatch, tmp_path):
    opened = bench(services=("redis",))
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="needs redis-server"):
        opened.run(("/bin/true",))


AS_A_USER = """
import os, pathlib, subprocess, sys
from regreen.evidence import Command
from regreen.repo.repository import open_repository
from regreen.settings import Settings
from regreen.workspace import open_workspace
assert os.geteuid()
subprocess.run("git init -q; mkdir -p node_modules/a; echo node_modules >.gitignore", shell=True)
settings = Settings(sandbox=sys.argv[1], services=("postgres", "redis"), setup=(sys.argv[2],))
with open_repository(pathlib.Path()) as r, open_workspace(r, settings) as w:
    script = f"touch node_modules/a/b && {sys.argv[3]}"
    print(w.run(r.working_tree(), Command(("sh", "-c", script)), "test").output.read_text())
"""


@pytest.mark.parametrize("name", ["bubblewrap", "landlock"])
def test_services_work_for_an_ordinary_user(name):
    """Root's own Python may be out of that user's reach, so root lends the system's a copy."""
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder, "project")
        project.mkdir()
        python, user, env = sys.executable, {}, dict(os.environ)
        if os.geteuid() == 0:
            shutil.copytree(Path(regreen.__file__).parent, Path(folder, "regreen"))
            shutil.copytree(Path(psutil.__file__).parent, Path(folder, "psutil"))
            for path in (folder, project):
                os.chown(path, NOBODY, NOBODY)
            python, user = "/usr/bin/python3", {"user": NOBODY, "group": NOBODY, "extra_groups": []}
            env = {"PATH": os.environ["PATH"], "PYTHONPATH": folder, "HOME": folder}
            env["REGREEN_HOME"] = f"{folder}/state"
        argv = [python, "-c", AS_A_USER, name, STORE, FETCH]
        done = subprocess.run(argv, cwd=project, env=env, capture_output=True, text=True, **user)
    assert done.stdout.split() == ["postgres|postgres", "red"], done.stderr + done.stdout
