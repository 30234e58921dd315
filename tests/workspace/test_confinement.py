"""What a command cannot do, tried for real under each sandbox."""

import os
import socket
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path

import psutil
import pytest

from regreen.errors import InputError
from regreen.evidence import Command
from regreen.settings import Settings
from regreen.workspace import sandboxes, watch
from regreen.workspace.sandboxes import seatbelt
from regreen.workspace.sandboxes.policy import Policy
from tests.workspace.kinds import both, confined, every_launcher, under

TOKEN = "ghp_" + "x7" * 18


def python(code):
    return (sys.executable, "-I", "-S", "-c", code)


@pytest.fixture
def listener():
    """A server on this machine's loopback that answers with the request in capitals."""

    def serve():
        try:
            with server.accept()[0] as peer:
                peer.sendall(peer.recv(100).upper())
        except OSError:
            return

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield server.getsockname()[1]
        server.shutdown(socket.SHUT_RDWR)


def ask(port):
    connect = f"import socket; s = socket.create_connection(('127.0.0.1', {port}), 5)"
    return python(f"{connect}; s.sendall(b'hello'); print(s.recv(100).decode())")


@both
def test_no_credential_is_in_the_environment(bench, monkeypatch):
    for name in ("GITHUB_TOKEN", "ANYTHING_ELSE", "PYTHON_API_TOKEN"):
        monkeypatch.setenv(name, TOKEN)
    monkeypatch.setenv("GOFLAGS", f"-x=https://me:{TOKEN}@example.com")
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as neighbour:
        script = f"env; cat /proc/{neighbour.pid}/environ /proc/$PPID/environ || :"
        output = bench(env={"COLOUR": "red"}).output(script)
    assert TOKEN not in output
    assert {"TZ=Asia/Tokyo", "COLOUR=red"} <= set(output.splitlines())


@both
def test_no_credential_is_in_view_though_the_tools_beside_it_are(
    bench, project, tmp_path, monkeypatch
):
    user = tmp_path / "user"
    names = [".npmrc", ".cargo/credentials.toml", ".m2/settings.xml", ".ssh/id", "notes.txt"]
    names += [".local/share/keyrings/login", "library/.env", "library/.git/config"]
    secrets = [user / name for name in names] + [project.path / ".env"]
    harmless = [user / name for name in (".cargo/bin/a", ".m2/repository/b", "library/c.py")]
    for file in secrets + harmless:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(TOKEN if file in secrets else "harmless\n")
    (user / ".local/bin").mkdir()
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("PATH", f"{user}/.cargo/bin:{user}/.local/bin:{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", f"{user}/library:{user}:{user}/.ssh")
    _, output = bench().run(("cat", *secrets, *harmless))
    assert TOKEN not in output
    assert output.count("harmless") == len(harmless)


@both
def test_readable_grants_a_path_for_reading_only(bench, tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    (data / "rows").write_text("three rows")
    assert bench().run(("cat", data / "rows"))[0] != 0
    granted = bench(readable=(str(data),))
    assert granted.output(("cat", data / "rows")) == "three rows"
    assert granted.run(f"echo x > {data}/rows")[0] != 0


@both
def test_writes_stay_in_the_copy(bench, project, tmp_path, monkeypatch):
    project.commit({"kept.txt": "original"})
    tools = tmp_path / "tools"
    tools.mkdir()
    monkeypatch.setenv("PATH", f"{tools}:{os.environ['PATH']}")
    objects = Path(project.path, ".git/objects")
    places = [tmp_path / "outside", tools / "planted", objects / "planted"]
    script = "".join(f"echo x > {place} || :\n" for place in places)
    script += (
        "for store in $(cat .git/objects/info/alternates); do touch $store/planted || :; done\n"
    )
    bench().output(f"{script}echo x > {project.path}/kept.txt; touch ~/mine $TMPDIR/mine")
    assert not any(place.exists() for place in places)
    assert (project.path / "kept.txt").read_text() == "original"


@confined
def test_a_port_on_the_host_needs_a_grant(bench, listener):
    code, output = bench().run(ask(listener))
    assert code != 0
    assert "Error" in output
    assert bench(host_ports=(listener,)).output(ask(listener)) == "HELLO"


@confined
def test_the_network_can_be_granted(bench, listener):
    assert bench(network=True).output(ask(listener)) == "HELLO"


@confined
def test_datagrams_and_unix_sockets_do_not_get_out(bench, tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as udp, socket.socket(socket.AF_UNIX) as unix:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        unix.bind(path := str(tmp_path / "s"))
        unix.listen()
        opened = bench()
        send = f"import socket as s; s.socket(2, 2).sendto(b'x', {udp.getsockname()})"
        opened.run(python(send))
        with pytest.raises(BlockingIOError):
            udp.recv(1)
        assert opened.run(python(f"import socket as s; s.socket(1).connect({path!r})"))[0] != 0


@both
def test_a_suite_can_talk_to_its_own_server(bench):
    code = "import socket as s; d = s.create_server(('localhost', 0))"
    assert bench().run(python(f"{code}; s.create_connection(d.getsockname())")) == (0, "")


def daemon(mark):
    """A script that starts a process in a session of its own, which `alive` can find."""
    return f"setsid sh -c 'touch up; sleep 600; : {mark}' >/dev/null 2>&1 &\n" + (
        "until test -e up; do sleep 0.01; done\n"
    )


def alive(mark):
    marked = (p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"])
    return [p for p in marked if p.info["cmdline"][-1].endswith(f": {mark}")]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@every_launcher
def test_a_daemon_ends_with_its_command(bench):
    mark = uuid.uuid4().hex
    assert bench().output(daemon(mark) + "echo done") == "done"
    assert not alive(mark)


@every_launcher
def test_the_time_limit_ends_everything(bench):
    mark = uuid.uuid4().hex
    opened = bench(timeout=0.5)
    code, output = opened.run(daemon(mark) + "sleep 600")
    assert (code, opened.seen[-1].timed_out, opened.seen[-1].limit) == (137, True, "time")
    assert "time limit of 0.5 s" in output
    eventually(lambda: not alive(mark))


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["sandbox='bubblewrap'", "sandbox='landlock'", "no_sandbox=1"])
def test_nothing_survives_when_regreen_is_killed(project, settings):
    mark = uuid.uuid4().hex
    project.commit({"job.sh": daemon(mark) + "sleep 600"})
    program = f"""
import pathlib
from regreen.evidence import Command
from regreen.repo.repository import open_repository
from regreen.settings import Settings
from regreen.workspace import open_workspace
with open_repository(pathlib.Path()) as r, open_workspace(r, Settings({settings})) as w:
    w.run(r.tree("HEAD"), Command(("sh", "job.sh")), "test")
"""
    with subprocess.Popen([sys.executable, "-c", program], cwd=project.path) as regreen:
        try:
            eventually(lambda: alive(mark))
        finally:
            regreen.kill()
    eventually(lambda: not alive(mark))


@both
@pytest.mark.slow
def test_the_memory_limit_counts_use_and_not_reservations(bench):
    opened = bench(memory_mb=100)
    code, output = opened.run(python("import time; held = b'x' * (200 << 20); time.sleep(600)"))
    assert (code, opened.seen[-1].limit) == (137, "memory")
    assert "memory limit of 100 MB" in output
    reserve = "import mmap, time; held = mmap.mmap(-1, 1 << 30); time.sleep(0.3)"
    assert opened.run(python(reserve)) == (0, "")


def test_endless_output_is_cut_off(bench, monkeypatch):
    monkeypatch.setattr(watch, "MAX_LOG_BYTES", 1 << 20)
    opened = bench()
    _, output = opened.run(("yes",))
    assert opened.seen[-1].limit == "output"
    assert len(output) < 2 << 20


@every_launcher
def test_exit_codes_and_signals_come_through(bench):
    opened = bench()
    assert opened.run("echo out; echo err >&2; exit 3") == (3, "out\nerr\n")
    assert opened.run("kill -TERM $$")[0] == 143
    assert opened.run("yes | head -1") == (0, "y\n")


@every_launcher
def test_a_missing_program_is_one_clear_line(bench):
    opened = bench()
    with pytest.raises(InputError, match=r"^cannot run no-such-tool: no such program\. [^\n]+$"):
        opened.run(("no-such-tool",))
    assert opened.run(("./absent-from-this-tree.sh",))[0] == 127


@under("bubblewrap")
def test_a_command_has_its_own_time_limit_if_given(bench):
    opened = bench()
    with opened.workspace.copy(opened.tree) as copy:
        assert copy.run(Command(("sleep", "600")), "test", timeout=0.1).timed_out


def test_without_a_sandbox_regreen_refuses_unless_told(monkeypatch):
    monkeypatch.setattr(sandboxes, "PROBES", dict.fromkeys(sandboxes.PROBES, lambda: None))
    with pytest.raises(InputError, match="--no-sandbox"):
        sandboxes.choose_sandbox(Settings())
    with pytest.raises(InputError, match="the landlock sandbox does not work"):
        sandboxes.choose_sandbox(Settings(sandbox="landlock"))
    assert sandboxes.choose_sandbox(Settings(no_sandbox=True)).name == "none"


def test_a_bubblewrap_that_is_forbidden_gives_way_to_landlock(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert sandboxes.choose_sandbox(Settings()).name == "landlock"


def test_the_seatbelt_profile_shuts_busy_ports_and_quotes_paths():
    netstat = "tcp4 0 0 127.0.0.1.5432 *.* LISTEN\ntcp6 0 0 *.8080 *.* LISTEN\n"
    copy = Path('/copy") (allow default')
    policy = Policy((Path("/usr"),), writable={copy: copy}, ports=(8080,))
    lines = seatbelt.profile(policy, seatbelt.listening_ports(netstat)).splitlines()
    assert lines[1] == "(deny default)"
    assert lines[-1] == '(deny network-outbound (remote tcp "localhost:5432"))'
    assert lines[-3].endswith('(subpath "/copy\\") (allow default"))')
