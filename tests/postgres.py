"""A real, throwaway Postgres. To use it: `from tests.postgres import postgres, postgres_server`."""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest


def program_folder():
    """Debian keeps the server's programs off PATH."""
    if found := shutil.which("initdb"):
        return Path(found).resolve().parent
    installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return max((path.parent for path in installed), default=None)


@contextmanager
def running_postgres():
    """The address of a new server on loopback, which ends with the block."""
    programs, password = program_folder(), secrets.token_hex(12)
    with tempfile.TemporaryDirectory(prefix="regreen-postgres-") as name:
        folder = Path(name)
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, **_unprivileged(folder)}
        (folder / "password").write_text(password)
        (folder / "password").chmod(0o644)
        initdb = "-D data -U regreen -A scram-sha-256 --pwfile password -E UTF8 --locale C -N"
        subprocess.run([programs / "initdb", *initdb.split()], check=True, **options)
        port = _free_port()
        argv = [programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        with (
            (folder / "log").open("w") as log,
            subprocess.Popen(argv, stderr=log, **options) as server,
        ):
            try:
                url = f"postgresql://regreen:{password}@127.0.0.1:{port}"
                _wait_for(url, server, folder / "log")
                yield url
            finally:
                server.send_signal(signal.SIGQUIT)


def new_database(server):
    name = f"test_{secrets.token_hex(6)}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server}/{name}"


@pytest.fixture(scope="session")
def postgres_server():
    if program_folder() is None:
        pytest.skip("postgres is not installed")
    with running_postgres() as url:
        yield url


@pytest.fixture
def postgres(postgres_server):
    """The URL of an empty database."""
    return new_database(postgres_server)


def _unprivileged(folder):
    """Postgres refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _wait_for(url, server, log):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        try:
            psycopg.connect(f"{url}/postgres").close()
            return
        except psycopg.OperationalError:
            time.sleep(0.05)
    raise RuntimeError(f"postgres did not start:\n{log.read_text()}")
