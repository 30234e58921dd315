"""A job's set-up is replayed once, and its checks run the patched source on what it left."""

import json
import os
import socket
import subprocess
import sys
import threading
from dataclasses import dataclass, replace

import pytest

from regreen.evidence import Command
from regreen.proof.behaviour.lines import lines_run
from regreen.proof.runs import RunCache, Trials
from regreen.redact import Redactor
from regreen.workflow import find
from regreen.workflow.environment import Jobs
from regreen.workspace import CiVersions, why_blocked
from tests.workspace.conftest import Bench, as_bytes
from tests.workspace.kinds import both, every_mount
from tests.workspace.registries import add_wheel, npm_tarball

pytestmark = pytest.mark.slow

TOKEN = "ghp_" + "x7" * 18


@dataclass
class Replayed:
    bench: Bench
    command: Command

    def execution(self, changes=None):
        tree = self.bench.tree.with_files(as_bytes(changes or {}))
        return self.bench.workspace.run(tree, self.command, "test")

    def output(self, changes=None):
        done = self.execution(changes)
        assert done.exit_code == 0, done.output.read_text()
        return done.output.read_text().strip()

    @property
    def steps(self):
        """The set-up steps that ran since this was last asked."""
        ran = [e.purpose.removeprefix("set-up: ") for e in self.bench.seen if e.purpose != "test"]
        self.bench.seen.clear()
        return ran


@pytest.fixture
def job(bench, project):
    """Commits a job, if steps are given, and opens a workspace for its last step."""

    def opened(*steps, ci=None, settings=None, **more):
        if steps:
            listed = [{"run": step} if isinstance(step, str) else step for step in steps]
            jobs = {"it": {"runs-on": "ubuntu-latest", "steps": listed, **more}}
            project.commit({".github/workflows/ci.yml": json.dumps({"on": "push", "jobs": jobs})})
        jobs = Jobs()

        def with_versions(tree, command):
            return (found := jobs(tree, command)) and replace(found, ci=ci or CiVersions())

        made = bench(jobs=with_versions, **settings or {})
        return Replayed(made, find.workflows_of(made.tree).jobs[0].steps[-1].command)

    return opened


@every_mount
def test_what_set_up_leaves_reaches_the_check_and_is_kept_between_runs(job, project):
    project.commit({"notes.txt": "draft\n", "gone.txt": ""})
    tool = "mkdir ~/tools; printf '#!/bin/sh\\ncat %s/made' $PWD > ~/tools/show; chmod +x ~/tools/*"
    first = job(
        f"echo built > made; rm gone.txt; echo final > notes.txt; {tool}",
        {"id": "a", "run": 'echo ~/tools >> $GITHUB_PATH; echo "n=7" >> $GITHUB_OUTPUT'},
        'echo "WHERE=$PWD/notes.txt" >> $GITHUB_ENV',
        "show; cat $WHERE; echo ${{ steps.a.outputs.n }}; ls; echo spoilt > made; rm ~/tools/show",
    )
    expected = ["built", "final", "7", "made", "notes.txt"]
    assert first.output().split() == first.output().split() == expected
    assert len(first.steps) == 3
    later = job()
    assert (later.output().split(), later.steps) == (expected, [])
    with later.bench.workspace.copy(later.bench.tree) as copy:
        copy.run(later.command, "test")
        assert copy.capture().id == later.bench.tree.id


@both
def test_only_steps_that_read_a_changed_file_run_again_and_from_a_clean_start(job, project):
    project.commit({"src/a": "1", "src/b": "2", "other": "", "seed": "s"})
    opened = job(
        {"name": "seed", "run": "cp seed ~/seed"},
        {"name": "copy", "run": "mkdir out; cp src/* out; cp src/a ~/a"},
        {"name": "use", "run": "cat ~/a ~/seed > out/z"},
        "cat out/*; rm -r out",
    )
    assert (opened.output(), opened.steps) == ("121s", ["seed", "copy", "use"])
    assert (opened.output({"other": "x", "docs/new": "x"}), opened.steps) == ("121s", [])
    assert (opened.output({"src/a": "9"}), opened.steps) == ("929s", ["copy", "use"])
    assert (opened.output({"src/a": "9", "other": "y"}), opened.steps) == ("929s", [])
    assert opened.output({"src/b": None}) == "11s"
    assert opened.output({"src/c": "3"}) == "1231s"


def test_steps_share_what_they_name_in_tmp_and_a_removed_directory_stays_removed(job, project):
    project.commit({"src/deep/a": "1"})
    opened = job("mv src /tmp/moved", "cat /tmp/moved/deep/a; test ! -e src")
    assert [opened.output(), opened.output({"src/deep/a": "2"})] == ["1", "2"]


def test_a_build_that_a_patch_breaks_is_the_patchs_failure(job, project):
    project.commit({"make.sh": "echo ok > out"})
    done = job("sh make.sh", "cat out").execution({"make.sh": "echo does not compile; exit 2"})
    assert (done.exit_code, done.output.read_text(), why_blocked(done)) == (
        2,
        "does not compile\n",
        "",
    )


@pytest.fixture
def server():
    """Stands for a registry. Gives a command that calls it, and what each call said."""
    calls = []

    def serve():
        while True:
            try:
                peer = listening.accept()[0]
            except OSError:
                return
            with peer:
                calls.append(peer.recv(100).decode().strip())

    with socket.create_server(("127.0.0.1", 0)) as listening:
        threading.Thread(target=serve, daemon=True).start()
        port = listening.getsockname()[1]
        script = f"exec 3<>/dev/tcp/127.0.0.1/{port} && echo $0 >&3 && cat <&3"
        yield (
            f"bash -c '{script}' {{}} || {{{{ echo Could not resolve host; exit 6; }}}}".format,
            calls,
        )
        listening.shutdown(socket.SHUT_RDWR)


@both
def test_proposed_code_and_checks_never_get_the_network(job, project, server):
    call, calls = server
    project.commit({"fetch.sh": call("committed"), "data": "1"})
    opened = job(
        "cp data ~/data", "sh fetch.sh", f"cat ~/data; ({call('check')}) >/dev/null 2>&1 || :"
    )
    assert opened.output({"data": "2"}) == "2"
    done = opened.execution({"fetch.sh": call("proposed")})
    assert "proposed code gets no network" in why_blocked(done)
    assert calls == ["committed"]


def test_a_step_that_also_tests_gets_the_network_only_for_its_downloads(job, project, server):
    call, calls = server
    project.commit({"test.sh": f"({call('tests')}) || :"})
    job('sh test.sh; echo "A=1" >> $GITHUB_ENV', "true").output()
    assert calls == []


def test_a_check_that_wants_the_network_says_so(job, server):
    done = job("touch a", server[0]("check")).execution()
    assert done.wants_network
    assert "network = true" in why_blocked(done)
    assert "only set-up has: Could not resolve host\n" in why_blocked(done)


@both
def test_set_up_sees_no_login_and_cannot_open_files_by_naming_them(
    job, project, tmp_path, monkeypatch
):
    (tmp_path / "user/private").mkdir(parents=True)
    for name in (".netrc", ".npmrc", "private/key"):
        (tmp_path / "user" / name).write_text(TOKEN)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("NPM_TOKEN", TOKEN)
    monkeypatch.setenv("npm_config_registry", f"https://me:{TOKEN}@example.com")
    project.commit({"package.json": "{}"})
    private = tmp_path / "user/private"
    opened = job(
        f"echo {private} >> $GITHUB_PATH; ln -s {private}/key link",
        f"ln -sf {private}/key $GITHUB_ENV",
        f"env > seen; cat ~/.netrc ~/.npmrc {private}/key >> seen || :",
        "cat seen link || :",
    )
    assert "HOME=" in opened.output()
    assert TOKEN not in opened.output()


def test_the_users_proxy_serves_set_up_and_not_a_test_with_its_own_server(
    job, project, monkeypatch
):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:9")
    own_server = """
import http.server as h, threading, urllib.request
server = h.HTTPServer(("127.0.0.1", 0), h.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(urllib.request.urlopen(f"http://127.0.0.1:{server.server_port}/seen").read().decode())
"""
    project.commit({"requirements.txt": "", "check.py": own_server})
    opened = job("echo $http_proxy > seen", "python3 check.py 2>/dev/null")
    assert opened.output() == "http://127.0.0.1:9"


def test_a_failed_set_up_is_one_message_and_is_not_tried_twice(job):
    opened = job({"name": "Get tools", "run": "echo no such compiler; exit 3"}, "true")
    message = opened.execution().blocked
    assert all(part in message for part in ("`Get tools`", "exit 3", "no such compiler", "`--`"))
    assert opened.execution({"a": "patched"}).blocked == message
    assert opened.steps == ["Get tools"]


@pytest.mark.parametrize(
    ("step", "advice"),
    [
        ("echo npm error code E404; false", "registry lacks"),
        ("echo 'curl: (22) The requested URL returned error: 404'; false", "registry lacks"),
        ("echo 'No version of a (from versions: none)'; false", "registry lacks"),
        ("echo 'NewConnectionError (from versions: none)'; false", "Check the network"),
        ("echo 'a@1 (version not present in registry manifest)'; false", "registry lacks"),
        ("echo Error: No compatible signature found in package metadata; false", "Mirrors often"),
        ("no-such-compiler a.c", "Install that"),
        ("echo line 404 is wrong; false", "fresh clone"),
    ],
)
def test_the_advice_fits_the_way_that_set_up_failed(job, step, advice):
    assert advice in job(step, "true").execution().blocked


def test_in_the_users_environment_a_step_still_gets_the_jobs_values(job):
    opened = job(
        'pip install --no-index private && echo "MODE=strict" >> $GITHUB_ENV && touch junk',
        {"id": "a", "run": 'echo "n=$MODE-7" >> $GITHUB_OUTPUT'},
        'echo env/bin >> $GITHUB_PATH; echo "PREFIX_OF_ENV=env" >> $GITHUB_ENV',
        "echo $MODE ${{ steps.a.outputs.n }} $PREFIX_OF_ENV; test ! -e junk",
    )
    assert opened.bench.workspace.leave_job(opened.bench.tree, opened.command)
    assert opened.output() == "strict strict-7"


@pytest.mark.needs("go", "cc")
def test_a_go_whose_own_c_compiler_is_absent_gets_the_machines(job, project):
    project.commit({"go.mod": "module a\n"})
    assert job("touch a", "$(go env CC) --version >/dev/null && echo ok").output() == "ok"


def test_a_download_that_fails_only_without_its_check_is_not_the_codes_failure(job, project):
    nox = 'case "$*" in *--install-only) echo TypeError;; *) echo Could not resolve host;; esac'
    project.commit({"nox": f"#!/bin/sh\n{nox}; exit 1\n"})
    done = job("chmod +x nox", "./nox -s tests").execution()
    assert "could not download for it: TypeError" in why_blocked(done)


def test_a_job_knows_its_origin_and_cannot_reach_it(job, project):
    project.git("remote", "add", "origin", f"https://me:{TOKEN}@forge.invalid/acme/shop.git")
    opened = job("git ls-remote origin 2> said || :", "git remote get-url origin; cat said")
    address, said = opened.output().split("\n", 1)
    assert address == "https://forge.invalid/acme/shop"
    assert "remote-unreachable" in said


def test_a_check_that_fails_after_it_quietly_asked_origin_is_not_the_codes_failure(job):
    asks = "git ls-remote origin 2>/dev/null"
    assert "asked git for `origin`" in job("touch a", asks).execution().blocked
    assert not job("touch a", f"{asks} || :").execution().blocked
    assert not job(f"{asks} || :", "false").execution().blocked


def test_uv_makes_do_with_installed_pythons_where_it_may_download_none(job, monkeypatch):
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    opened = job(
        {"uses": "astral-sh/setup-uv@v7", "with": {"python-version": "3.99"}},
        "uv venv --python-preference only-managed",
        "uv run --managed-python --no-project --python 3.98 python -c 'print(6 * 7)'"
        ' && test -z "$UV_MANAGED_PYTHON"',
        env={"UV_MANAGED_PYTHON": "1"},
    )
    assert opened.output() == "42"
    assert any("lacks Python 3.99" in note for note in opened.bench.workspace.notes)


def test_what_only_a_runner_can_do_is_passed_over_and_named(job):
    opened = job(
        {"uses": "some/unknown@v1"},
        "sudo apt-get update && sudo apt-get install -y gettext",
        "git fetch --prune --unshallow; git submodule update --init",
        "! sudo false",
    )
    opened.output()
    notes = "\n".join(opened.bench.workspace.notes)
    assert "some/unknown" in notes
    assert "install -y gettext" in notes


def test_an_agent_gets_what_set_up_left(job):
    tool = "mkdir -p ~/.local/bin; printf '#!/bin/sh\\ncat %s/made' $PWD > ~/.local/bin/show"
    opened = job(f"echo built > made; {tool}; chmod +x ~/.local/bin/show", "show")
    with opened.bench.workspace.checkout(opened.bench.tree, opened.command) as checkout:
        said = subprocess.check_output(["show"], env=checkout.environment)
        assert (said, checkout.capture().id) == (b"built\n", opened.bench.tree.id)


@pytest.mark.needs("psql")
def test_the_jobs_database_starts_unasked_with_what_set_up_loaded(job):
    database = {"image": "postgres:16", "env": {"POSTGRES_DB": "shop"}, "ports": ["5433:5432"]}
    ask = "psql -h localhost -p 5433 -d shop -Atqc"
    opened = job(
        f"{ask} 'create table t as select 4 n'",
        f"{ask} 'update t set n = n + 1 returning n'",
        services={"db": database},
    )
    assert [opened.output(), opened.output()] == ["5", "5"]


BACKEND = """
import pathlib, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    name, info = "shop-1-py3-none-any.whl", "shop-1.dist-info"
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        for file in pathlib.Path("src").glob("*.py"):
            wheel.writestr(file.name, file.read_text())
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: shop\\nVersion: 1\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
"""
PYPROJECT = """[project]
name = "shop"
version = "1"
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""
ASK_RATE = "python -c 'import rates; print(rates.RATE)'"


@both
def test_a_project_that_set_up_installed_as_a_wheel_is_the_patched_one(job, project, wheels):
    files = {"src/shop.py": "PRICE = 1", "src/old.py": ""}
    project.commit({"pyproject.toml": PYPROJECT, "backend.py": BACKEND, **files})
    opened = job(
        "mkdir dist; python -c 'import backend; backend.build_wheel(\"dist\")'",
        "uv pip install --system dist/*.whl",
        "python -c 'import shop, importlib.util as u; "
        'print(shop.PRICE, bool(u.find_spec("old")))\'',
    )
    assert opened.output() == "1 True"
    assert opened.output({"src/shop.py": "PRICE = 2", "src/old.py": None}) == "2 False"


def test_cis_versions_hold_until_a_manifest_rules_them_out(job, project, wheels):
    project.commit({"requirements.txt": "rates\n"})
    ci = CiVersions(packages={"rates": "2.0", "never-asked-for": "1.0", "-e evil": "1"})
    opened = job("uv pip install --system -r requirements.txt", ASK_RATE, ci=ci)
    assert opened.output() == "2"
    assert opened.output({"requirements.txt": "rates<2\n"}) == "1"
    impossible = opened.execution({"requirements.txt": "rates>9\n"})
    assert (impossible.exit_code, impossible.blocked) == (1, "")


@pytest.mark.parametrize(("shown", "used"), [({}, "3"), ({"pricer": "2.0"}, "2")])
def test_the_projects_versions_hold_back_no_tool_that_is_installed_apart(
    job, project, wheels, tmp_path, shown, used
):
    for n, needs in ((1, "rates"), (2, "rates>1"), (3, "rates>1")):
        code = f"def main(): print({n})"
        add_wheel(tmp_path / "wheels", "pricer", f"{n}.0", code, [needs], program=True)
    project.commit({"requirements.txt": "rates\n"})
    ci = CiVersions(packages={"rates": "1.0", **shown})
    assert job("pipx install pricer", "pricer", ci=ci).output() == used


def test_an_install_that_is_the_red_step_fails_as_it_does_with_the_network(job, project, wheels):
    project.commit({"requirements.txt": "rates==9.0\n"})
    opened = job("uv pip install --system -r requirements.txt")
    done = opened.execution()
    assert (done.exit_code, why_blocked(done)) == (1, "")
    assert "rates==9.0" in done.output.read_text()
    assert opened.execution({"requirements.txt": "rates==2.0\n"}).exit_code == 0


@pytest.mark.needs("npm")
def test_a_manifest_patch_gets_new_packages_unless_it_also_brings_code(job, project):
    def package(number, **more):
        wanted = {"dependencies": {"rates": f"file:rates-{number}.tgz"}}
        return {"package.json": json.dumps(wanted | more)}

    project.write(
        {f"rates-{n}.tgz": npm_tarball("rates", f"{n}.0.0", f"exports.n={n}") for n in (1, 2)}
    )
    project.commit(package(1))
    opened = job(
        "npm install && echo $npm_config_offline > mode", "node -p 'require(\"rates\").n'; cat mode"
    )
    assert opened.output(package(2)) == "2"
    assert opened.output(package(2, scripts={"postinstall": "true"})) == "2\ntrue"


def test_a_script_that_declares_its_own_packages_gets_them(job, project, wheels):
    script = '# /// script\n# dependencies = ["rates"]\n# ///\nimport rates\nprint(rates.RATE)\n'
    project.commit({"check.py": script})
    assert job("uv run check.py").output().endswith("3")


def test_an_unknown_action_that_is_given_requirements_installs_them(job, project):
    project.commit({"ci/requirements-dev.txt": "rates\n"})
    opened = job(
        {"uses": "acme/install-deps@v1", "with": {"path": "./ci/requirements-dev.txt"}}, "true"
    )
    step = find.workflows_of(opened.bench.tree).jobs[0].steps[-2]
    assert step.tolerated and step.script.endswith("pip install -r ci/requirements-dev.txt")


def test_an_unknown_set_up_action_is_made_up_for_by_the_usual_install(job, project):
    manifest = {"name": "shop", "scripts": {"postinstall": "echo installed > made"}}
    project.commit({"package.json": json.dumps(manifest)})
    opened = job({"uses": "acme/actions/setup@v1"}, "cat made; : npm test")
    assert opened.output() == "installed"
    assert "In place of acme/actions/setup@v1: npm install" in opened.bench.workspace.notes


@pytest.mark.parametrize(
    "steps",
    [
        [{"uses": "acme/setup-graphviz@v1"}, "npm test"],
        [{"uses": "acme/setup@v1"}, "npm ci --omit=dev", "npm test"],
        [{"uses": "acme/setup@v1"}, "go test"],
    ],
)
def test_no_install_is_guessed_where_the_action_is_for_something_else(job, project, steps):
    project.commit({"package.json": "{}"})
    read = find.workflows_of(job(*steps).bench.tree).jobs[0]
    assert not any("In place of" in step.script for step in read.steps)


def test_a_job_with_its_own_python_has_no_tool_of_the_users_environment(job, tmp_path, monkeypatch):
    (tmp_path / "env/bin").mkdir(parents=True)
    (tmp_path / "env/pyvenv.cfg").touch()
    (tmp_path / "env/bin/mine").symlink_to("/bin/true")
    monkeypatch.setenv("PATH", f"{tmp_path}/env/bin:{os.environ['PATH']}")
    assert job("touch a", "mine").execution().exit_code == 0
    assert job({"uses": "actions/setup-python@v6"}, "mine").execution().exit_code == 127


def test_a_tool_that_only_a_skipped_step_could_have_installed_is_provided(job, wheels, tmp_path):
    add_wheel(tmp_path / "wheels", "meson", "999", "def main(): print('built')", program=True)
    python = {"uses": "actions/setup-python@v6"}
    assert job(python, {"uses": "acme/toolbox@v1"}, "meson test").output() == "built"
    assert job(python, "meson test").execution().exit_code == 127


def test_a_build_that_comes_as_an_action_tests_the_patched_source(job, project):
    build = "project('shop', 'c')\ntest('price', executable('price', 'price.c'))\n"
    project.commit({"meson.build": build, "price.c": "int main(void) { return 1; }\n"})
    opened = job({"uses": "BSFishy/meson-build@v1", "with": {"action": "test"}})
    assert "FAIL" in opened.execution().output.read_text()
    assert "OK" in opened.output({"price.c": "int main(void) { return 0; }\n"})


def test_a_checkout_at_a_computed_path_is_the_root(job, project):
    project.commit({"data": "rows"})
    path = "${{ env.GOPATH }}/src/${{ github.repository }}"
    opened = job(
        {"uses": "actions/checkout@v6", "with": {"path": path}},
        {"run": "cat data; echo $GOPATH", "working-directory": path},
        env={"GOPATH": "${{ github.workspace }}"},
    )
    assert opened.output() == "rows"


def test_a_jobs_standard_library_is_where_python_says_it_is(job, wheels):
    """Or coverage.py would measure it, and miss the project's limit."""
    real = "os.path.realpath(json.__file__).startswith(os.path.realpath(s.get_path('stdlib')))"
    ask = f'python -c "import json, os, sysconfig as s; print({real})"'
    assert job({"uses": "actions/setup-python@v6"}, ask).output() == "True"


def test_uv_makes_do_without_the_python_that_a_file_pins(job, project, monkeypatch, wheels):
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    project.commit({".python-version": "3.99\n"})
    assert job("uv venv", ".venv/bin/python -c 'print(6 * 7)'").output() == "42"


NOXFILE = """
import nox

@nox.session
def it(session):
    assert "5" in session.run("python", "-c", "print(5)", silent=True)
    session.run("./pip", *"install rates".split(), external=True)
    session.run("sh", "test.sh", external=True)
"""
TOX = "[testenv:it]\nrunner=virtualenv\nallowlist_externals=*\n"
TOX += "commands_pre=./pip install rates\ncommands=sh test.sh\n"


@both
@pytest.mark.parametrize("check", ["tox -e it", "nox -s it", "just test nox"])
def test_of_a_sessions_commands_only_the_downloads_get_the_network(
    job, project, server, wheels, check
):
    call, calls = server
    got = "$VIRTUAL_ENV/got && test -e ~/got"
    install = f"test -e {got} && exit\n{call('installer')}\ntouch $VIRTUAL_ENV/got ~/got"
    project.commit(
        {"noxfile.py": NOXFILE, "tox.ini": TOX, "Makefile": f"test:\n\t{check}\n"}
        | {"justfile": "test runner:\n  @{{runner}} -s it\n  sh test.sh\n"}
        | {"pip": f"#!/bin/sh\n{install}", "test.sh": f"({call('tests')}) || cat data", "data": ""}
    )
    assert "patched" in job("chmod +x pip", "make test").output({"data": "patched"})
    assert calls == ["installer"]


def test_a_package_that_a_session_installs_late_is_not_there_early(job, project, wheels):
    noxfile = """import nox
@nox.session(venv_backend="uv")
def it(session):
    assert session.run("python", "-c", "import rates", success_codes=[1])
    session.install("rates")
    session.run("python", "-c", "import rates")
"""
    project.commit({"noxfile.py": noxfile})
    job("nox").output()


def test_tox_gets_an_installed_python_where_it_insists_on_a_download(
    job, project, wheels, monkeypatch
):
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    settings = "uv_python_preference=only-managed\ncommands=python -c 'print(6 * 7)'"
    project.commit({"tox.ini": f"[testenv]\n{settings}\n"})
    assert "\n42\n" in job("tox -e py").output()


@pytest.mark.parametrize(
    "steps", [["tox -e 3.99"], ["nox -P 3.99"], ["tox -e 3.99 --notest", "true"]]
)
def test_a_python_that_the_machine_lacks_is_not_the_codes_failure(
    job, project, wheels, monkeypatch, steps
):
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS", "never")
    noxfile = "import nox\nnox.options.download_python='never'\nnox.session(lambda _: 0, name='a')"
    project.commit({"tox.ini": "[testenv]\n", "noxfile.py": noxfile})
    assert "needs another version of the language" in job(*steps).execution().blocked


def test_tox_is_shown_the_pythons_that_it_insists_on_and_no_others(
    job, project, wheels, tmp_path, monkeypatch
):
    for series in ("3.97", "3.98"):
        (folder := tmp_path / f"Python/{series}.0/x64/bin").mkdir(parents=True)
        (folder / "python3").symlink_to(sys.executable)
    monkeypatch.setenv("RUNNER_TOOL_CACHE", str(tmp_path))
    project.commit({"tox.ini": "[tox]\nenvlist = py397\n[testenv:a]\nbasepython = python3.98\n"})
    shown = job("tox --version >/dev/null; command -v python3.97 python3.98 | xargs -n1 basename")
    assert shown.output() == "python3.98"


def test_a_job_has_an_origin_even_if_the_checkout_has_none(job):
    assert job("touch a", "git remote").output() == "origin"


def test_only_set_up_gets_the_users_certificates(job, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "mine.pem")
    say = "echo ${REQUESTS_CA_BUNDLE:-none}"
    assert job(f"{say} > said", f"cat said; {say}").output().split() == ["mine.pem", "none"]


@pytest.mark.parametrize(
    ("action", "place"),
    [("setup-python", "pipx/mine"), ("setup-node", "lib/node_modules/mine/cli")],
)
def test_a_job_misses_the_packages_that_only_the_user_has(
    job, tmp_path, monkeypatch, wheels, action, place
):
    (script := tmp_path / "user" / place).parent.mkdir(parents=True)
    script.write_text(f"#!{sys.executable}\n")
    script.chmod(0o755)
    (folder := tmp_path / "user/bin").mkdir()
    (folder / "mine").symlink_to(script)
    (folder / "native").symlink_to("/bin/true")
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    setup = {"uses": f"actions/{action}@v6"}
    assert job(setup, "native && echo ok; mine 2>/dev/null || echo $?").output() == "ok\n127"
    assert job(setup, {"uses": "acme/tools@v1"}, "command -v mine").output()


@pytest.mark.needs("node")
def test_a_set_up_action_tells_the_version_that_resulted(job):
    node = {"id": "n", "uses": "actions/setup-node@v4", "with": {"node-version": "lts/*"}}
    told, running = job(node, "echo ${{ steps.n.outputs.node-version }}; node -v").output().split()
    assert told == running


def test_set_up_gets_the_keys_by_which_the_user_verifies_a_mirror(job, project, monkeypatch):
    monkeypatch.setenv("COREPACK_INTEGRITY_KEYS", '{"npm":[]}')
    monkeypatch.setenv("COREPACK_NPM_TOKEN", TOKEN)
    project.commit({"package.json": "{}"})
    said = job("env | grep COREPACK > seen", "cat seen").output()
    assert 'COREPACK_INTEGRITY_KEYS={"npm":[]}' in said and TOKEN not in said


def test_a_uv_that_a_download_installs_does_not_displace_the_actions(
    job, project, wheels, tmp_path
):
    add_wheel(tmp_path / "wheels", "uv", "0.1", "def main(): print('another')", program=True)
    action = {"uses": "astral-sh/setup-uv@v7", "with": {"activate-environment": True}}
    assert job(action, "uv pip install -q uv && uv --version").output().startswith("uv ")


@pytest.mark.parametrize(
    ("start", "env"), [("V=2.0\nALL='pip wheel'", {}), ("", {"V": "2.0", "ALL": "pip wheel"})]
)
def test_a_scripts_install_is_fetched_with_its_variables(job, project, wheels, start, env):
    install = 'uv pip install -q --system "rates==${V}" $ALL'
    unknown = 'for name in ""; do [ -z "$name" ] || uv pip install --system $name; done'
    project.commit({"ci.sh": f"{start}\n{install}\n{unknown}\n{ASK_RATE}\n"})
    opened = job("sh ci.sh", env=env)
    assert opened.output() == "2"
    assert "downloads for sh ci.sh" in opened.steps


def test_code_can_be_watched_although_set_up_imports_it(job, project):
    project.commit({"shop.py": "def price(n):\n    if n:\n        return 4\n    return 0\n"})
    opened = job(*(f"python3 -B -c 'import shop; shop.price({n})'" for n in (0, 1)))
    trials = Trials(RunCache(opened.bench.workspace, Redactor(), lambda _: None), opened.command)
    assert lines_run(trials, opened.bench.tree, (), ["shop.py"]) == {"shop.py": {1, 2, 3}}
