"""Environments follow each tree's manifests, with the real package managers."""

import json
import shutil
import socket
import subprocess
from dataclasses import replace
from importlib.metadata import version

import pytest

from regreen.errors import InputError, ServiceError
from tests.support import new_project
from tests.workspace.conftest import as_command
from tests.workspace.kinds import both
from tests.workspace.registries import add_go_module, add_wheel, npm_tarball, use_go_proxy

pytestmark = pytest.mark.slow

ASK_RATE = ("python", "-c", "import rates; print(rates.RATE)")
PROJECT = '[project]\nname = "shop"\nversion = "1.2"\nrequires-python = ">=3.9"\n'
POETRY = (
    '[tool.poetry]\nname = "shop"\n[tool.poetry.dependencies]\npython = "^3.9"\nrates = ">=1"\n'
)


def sh(project, script):
    """As on a developer's machine: where CI is set, pnpm refuses to update a lock."""
    argv = ["sh", "-ec", f"unset CI; {script}"]
    subprocess.run(argv, cwd=project.path, check=True, capture_output=True)


@both
def test_a_bump_is_installed_once_and_the_checkouts_environment_is_left_alone(
    bench, project, wheels
):
    project.commit({"requirements.txt": "rates==1.0\n", ".gitignore": ".venv\n"})
    sh(project, "uv venv; uv pip install -p .venv -r requirements.txt")
    opened, bump = bench(), {"requirements.txt": "rates==2.0\n"}
    assert (opened.output(ASK_RATE), opened.installs) == ("1", [])
    assert opened.output(ASK_RATE, bump) == "2"
    assert opened.output((project.path / ".venv/bin/python", *ASK_RATE[1:]), bump) == "2"
    assert "No module named" in opened.run(ASK_RATE, {"requirements.txt": "# none\n"})[1]
    later = bench()
    assert (later.output(ASK_RATE, bump), later.installs) == ("2", [])
    assert later.output(ASK_RATE) == "1"


def test_the_users_environment_is_used_and_named_until_a_tree_changes_the_manifests(
    bench, project, wheels
):
    project.commit(
        {"requirements.txt": "\ufeff-r pins.txt\r\n", "pins.txt": "rates==2.0 # new\r\n"}
    )
    sh(project, "uv venv; uv pip install -p .venv rates==1.0")
    opened = bench()
    assert (opened.output(ASK_RATE), opened.installs) == ("1", [])
    assert "your .venv, which differs" in opened.workspace.notes[0]
    assert opened.output(ASK_RATE, {"pins.txt": "rates==3.0"}) == "3"


def test_a_changed_manifest_upgrades_only_what_it_has_to(bench, project, wheels):
    folder = project.path.with_name("wheels")
    add_wheel(folder, "taxes", "1.0", "")
    add_wheel(folder, "taxes", "2.0", "", requires=["rates>=2,<3"])
    project.commit({"requirements.txt": "rates\n", ".gitignore": ".venv\n"})
    sh(project, "uv venv; uv pip install -p .venv rates==1.0")
    opened = bench()
    assert opened.output(ASK_RATE, {"requirements.txt": "rates\ntaxes==1.0\n"}) == "1"
    assert opened.output(ASK_RATE, {"requirements.txt": "rates\ntaxes==2.0\n"}) == "2"
    assert opened.output(ASK_RATE, {"requirements.txt": "rates>=1\ntaxes==1.0\n"}) == "3"


def test_a_requirements_file_that_only_the_command_names_is_installed(bench, project, wheels):
    project.commit({"ci/needs.txt": "rates==2.0\n"})
    script = "pip install -q -r ci/needs.txt\npython -c 'import rates; print(rates.RATE)'"
    assert bench().output(script) == "2"


@pytest.mark.needs("ruff")
def test_a_linter_alone_installs_none_of_the_projects_dependencies(bench, project, wheels):
    project.commit({"requirements.txt": "rates==2.0\n"})
    add_wheel(project.path.with_name("wheels"), "ruff", version("ruff"), "")
    opened = bench()
    opened.output("ruff check")
    assert opened.installs == []
    assert opened.output("ruff check -q && python -m rates && echo imported") == "imported"


@both
def test_a_fresh_clone_gets_its_dependencies_and_itself_without_running_its_build(
    bench, project, wheels
):
    pyproject = f'{PROJECT}dependencies = ["rates<3"]\n[project.scripts]\nshop = "shop:main"\n'
    code = "import rates, importlib.metadata as m\ndef main(): print({}, m.version('shop'))"
    files = {"pyproject.toml": pyproject, "src/shop/__init__.py": code.format("rates.RATE")}
    project.commit({**files, "setup.py": "raise SystemExit('the build ran')", "job.sh": "shop"})
    opened = bench()
    assert opened.output(("sh", "job.sh")) == "2 1.2"
    assert opened.output(("sh", "job.sh"), {"src/shop/__init__.py": code.format(7)}) == "7 1.2"


BACKEND = """
import pathlib, zipfile, rates

def build_editable(folder, config_settings=None, metadata_directory=None):
    source = pathlib.Path("shop/fast.c").read_text()
    assert "broken" not in source, "does not compile"
    pathlib.Path("shop/_version.py").write_text(f"VERSION = {rates.RATE}")
    pathlib.Path("shop/fast.so").write_text(source)
    name, info = "shop-1.2-py3-none-any.whl", "shop-1.2.dist-info"
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: shop\\nVersion: 1.2\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
"""
BUILT = f"""{PROJECT}[build-system]
requires = ["rates==2.0"]
build-backend = "backend"
backend-path = ["."]
[tool.backend]
version-file = "shop/_version.py"
ext-modules = ["shop.fast"]
"""


@both
def test_a_fresh_clone_gets_the_files_that_its_build_writes(bench, project, wheels):
    files = {"pyproject.toml": BUILT, "backend.py": BACKEND, ".gitignore": "*.so\n_version.py\n"}
    project.commit({**files, "shop/__init__.py": "", "shop/fast.c": "old"})
    ask = "python -c 'from shop._version import VERSION; print(VERSION)'; cat shop/fast.so"
    opened = bench()
    assert [opened.output(ask), opened.output(ask)] == ["2\nold"] * 2
    assert [execution.purpose for execution in opened.seen].count("build shop") == 1
    assert opened.output(ask, {"shop/fast.c": "new"}) == "2\nnew"
    assert "does not compile" in opened.run(ask, {"shop/fast.c": "broken"})[1]
    assert not project.git("status", "--short", "--ignored")


def test_a_version_file_is_built_again_only_for_other_manifests(bench, project, wheels):
    manifest = BUILT.replace("ext-modules", "other")
    files = {"pyproject.toml": manifest, "backend.py": BACKEND, ".gitignore": "*.so\n_version.py\n"}
    project.commit({**files, "shop/__init__.py": "", "shop/fast.c": ""})
    ask = "python -c 'from shop._version import VERSION; print(VERSION)'"
    opened, builds = bench(), []
    for edit in ({}, {"shop/__init__.py": "a = 1"}, {"pyproject.toml": f"{manifest}\n# more"}):
        assert opened.output(ask, edit) == "2"
        builds.append([execution.purpose for execution in opened.seen].count("build shop"))
    assert builds == [1, 1, 2]


def test_a_command_that_nobody_asked_for_gets_only_what_is_installed_already(
    bench, project, wheels
):
    manifest = BUILT.replace("ext-modules", "other")
    files = {"pyproject.toml": manifest, "backend.py": BACKEND, ".gitignore": "*.so\n_version.py\n"}
    project.commit({**files, "shop/__init__.py": "", "shop/fast.c": ""})
    ask = "python -c 'import shop._version'"
    unasked, opened = replace(as_command(ask), may_install=False), bench()
    with opened.workspace.copy(opened.tree) as copy, pytest.raises(InputError):
        copy.run(unasked, "related tests")
    opened.output(ask)
    with opened.workspace.copy(opened.tree) as copy:
        assert copy.run(unasked, "related tests").exit_code == 0


def test_an_agent_in_a_fresh_clone_can_run_the_command_itself(bench, project, wheels):
    project.commit({"requirements.txt": "rates==2.0\n"})
    opened = bench()
    with opened.workspace.checkout(opened.tree, as_command(ASK_RATE)) as checkout:
        said = subprocess.check_output(ASK_RATE, cwd=checkout.path, env=checkout.environment)
        assert (said, checkout.capture().id) == (b"2\n", opened.tree.id)
    broken = opened.tree.with_files({"requirements.txt": b"rates==9.0\n"})
    with opened.workspace.checkout(broken, as_command(ASK_RATE)) as checkout:
        assert (checkout.path / "requirements.txt").read_text() == "rates==9.0\n"


def test_a_poetry_lock_decides_versions(bench, project, wheels):
    lock = '[[package]]\nname = "rates"\nversion = "2.0"\n'
    project.commit({"pyproject.toml": POETRY, "poetry.lock": lock})
    assert bench().output(ASK_RATE) == "2"


@pytest.mark.needs("poetry")
def test_poetry_runs_in_the_environment_that_regreen_made(bench, project, wheels):
    project.commit({"pyproject.toml": POETRY.replace("\n", '\nversion = "1"\n', 1)})
    assert bench().output(("poetry", "run", *ASK_RATE)) == "3"


@pytest.mark.needs("npm")
def test_a_commands_own_install_updates_its_lock_and_nothing_else(bench, project):
    project.write({f"rates-{n}.tgz": npm_tarball("rates", f"{n}.0.0", "") for n in (1, 2)})
    project.write(node_project(1))
    sh(project, "npm install --package-lock-only")
    project.commit(node_project(2, scripts={"test": "git diff --name-only"}))
    assert bench().output("npm install && npm test --silent") == "package-lock.json"


@pytest.mark.needs("uv")
def test_a_uv_lock_decides_versions_and_its_drift_is_a_failure(bench, project, wheels):
    project.write({"pyproject.toml": f'{PROJECT}dependencies = ["rates"]\n'})
    sh(project, "uv lock -P rates==2.0")
    project.commit({})
    opened, script = bench(), "uv sync --locked\nuv run python -c 'import rates; print(rates.RATE)'"
    assert opened.output(script) == "2"
    code, output = opened.run(script, {"pyproject.toml": f'{PROJECT}dependencies = ["rates>2"]\n'})
    assert code != 0
    assert "needs to be updated" in output


def test_an_impossible_requirement_is_the_commands_failure(bench, project, wheels):
    project.commit({"requirements.txt": "rates==1.0\n"})
    opened, patch = bench(), {"requirements.txt": "rates==9.0\n"}
    assert opened.run(ASK_RATE, patch)[0] != 0
    assert opened.seen[-1].purpose == "install"
    assert "No matching distribution" in opened.run("pip install -r requirements.txt", patch)[1]


def test_a_package_that_cannot_be_had_matters_only_if_it_is_imported(bench, project, wheels):
    project.commit({"requirements.txt": "rates==9.0\n"})
    opened = bench()
    assert opened.output(("python", "-c", "print(1)")) == "1"
    assert "No solution found" in opened.run(ASK_RATE)[1]


def test_a_registry_that_is_down_is_not_the_projects_fault(bench, project, monkeypatch):
    project.commit({"package.json": json.dumps({"dependencies": {"rates": "1.0.0"}})})
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("npm_config_registry", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("npm_config_fetch_retries", "0")
        with pytest.raises(ServiceError, match="npm could not reach its registry"):
            bench().run(("node", "-e", "0"))


def node_project(number, **more):
    package = {"name": "shop", "dependencies": {"rates": f"file:rates-{number}.tgz"}, **more}
    return {"package.json": json.dumps(package), ".gitignore": "node_modules\n"}


@pytest.mark.parametrize(
    ("sandbox", "manager"),
    [
        pytest.param(sandbox, manager, marks=pytest.mark.needs(manager))
        for sandbox, manager in [
            ("bubblewrap", "npm"),
            ("landlock", "npm"),
            ("bubblewrap", "pnpm"),
            ("landlock", "pnpm"),
            ("bubblewrap", "yarn"),
        ]
    ],
)
def test_a_stale_node_modules_does_not_decide_a_bump(
    bench, project, manager, tmp_path, monkeypatch
):
    monkeypatch.setenv("YARN_CACHE_FOLDER", str(tmp_path / "yarn"))
    tarballs = {
        f"rates-{n}.tgz": npm_tarball("rates", f"{n}.0.0", f"exports.n={n}") for n in (1, 2)
    }
    project.write(tarballs | node_project(1))
    sh(project, f"{manager} install; mv node_modules {tmp_path}")
    project.commit({})
    project.write(node_project(2))
    sh(project, f"{manager} install")
    ask = ("node", "-p", "require('rates').n")
    current = bench()
    assert (current.output(ask), current.installs) == ("2", [])
    sh(project, f"rm -r node_modules; mv {tmp_path}/node_modules .")
    assert bench().output(ask) == "2"
    project.commit({})
    assert bench().output(ask) == "1"  # nothing is changed now, so it runs as it was typed


SOURCE_ONLY = """
import os, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    name, info = "built-1-py3-none-any.whl", "built-1.dist-info"
    logins = os.path.exists(os.path.expanduser("~/.netrc")), dict(os.environ)
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        wheel.writestr("built.py", f"print({logins})")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\\nName: built\\nVersion: 1\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
"""


def test_a_package_with_no_wheel_is_built_without_logins(
    bench, project, wheels, tmp_path, monkeypatch
):
    source = new_project(tmp_path / "user/built-1")
    backend = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    source.write({"pyproject.toml": backend, "backend.py": SOURCE_ONLY, "../.netrc": ""})
    shutil.make_archive(tmp_path / "wheels/built-1", "gztar", tmp_path / "user", "built-1")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("UV_INDEX_PRIVATE_PASSWORD", "hunter2")
    project.commit({"requirements.txt": "built\n"})
    output = bench().output(("python", "-c", "import built"))
    assert output.startswith("(False, {")
    assert "hunter2" not in output


@pytest.mark.needs("npm")
def test_an_install_runs_packages_scripts_without_logins_and_never_the_projects(
    bench, project, monkeypatch
):
    monkeypatch.setenv("NPM_TOKEN", token := "npm_" + "k3" * 18)
    tarball = npm_tarball("rates", "1.0.0", "", scripts={"install": "env > built.txt"})
    files = node_project(1, scripts={"preinstall": "exit 9", "postinstall": "touch own.txt"})
    project.commit({"rates-1.tgz": tarball, **files})
    output = bench().output("node -v; cat node_modules/rates/built.txt own.txt")
    assert "npm_lifecycle_event=install" in output
    assert token not in output


@both
@pytest.mark.needs("go")
def test_go_modules_are_fetched_for_each_tree(bench, project, tmp_path, monkeypatch):
    for n in (1, 2):
        add_go_module(tmp_path / "proxy", "example.com/rates", f"v1.{n}.0", f"package rates // {n}")
    use_go_proxy(tmp_path / "proxy", monkeypatch)
    manifest = "module shop\n\ngo 1.21\n\nrequire example.com/rates v1.{}.0\n"
    for n in (2, 1):
        project.write({"go.mod": manifest.format(n)})
        sh(project, "go mod download example.com/rates")
    project.commit({})
    shutil.rmtree(tmp_path / "users-modules")
    opened, ask = bench(), "cat $(go list -f {{.Dir}} example.com/rates)/code.go"
    assert opened.output(ask) == "package rates // 1"
    assert opened.output(ask, {"go.mod": manifest.format(2)}) == "package rates // 2"


@pytest.mark.needs("go")
def test_gos_standard_library_is_compiled_once_and_no_command_can_spoil_it(bench, project):
    code = 'package shop\n\nimport (\n\t"math/bits"\n)\n\nvar N = bits.Len(1)\n'
    project.commit({"go.mod": "module shop\n", "shop.go": code})
    assert bench().output("go build -v; rm -r $GOCACHE/*") == "shop"
    later = bench()
    assert later.output("go build -v") == "shop"
    assert not later.installs


@both
@pytest.mark.needs("cargo")
def test_crates_are_fetched_and_a_warm_build_runs_the_patched_code(bench, project, tmp_path):
    package = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    rates = new_project(tmp_path / "rates")
    rates.commit({"Cargo.toml": package.format("rates"), "src/lib.rs": "pub const N: u8 = 4;"})
    manifest = (
        f'{package.format("shop")}[dependencies]\nrates = {{ git = "{rates.path.as_uri()}" }}'
    )
    main = 'fn main() {{ println!("is {{}}", rates::N + {}); }}'
    project.commit({"Cargo.toml": manifest, "src/main.rs": main.format(1)})
    opened = bench(readable=(str(rates.path),))
    assert opened.output(("cargo", "run")).endswith("is 5")
    patched = opened.output(("cargo", "run"), {"src/main.rs": main.format(2)})
    assert patched.endswith("is 6")
    assert "Compiling rates" not in patched


def add_gem(folder, number):
    (folder / "lib").mkdir(parents=True, exist_ok=True)
    (folder / "lib/rates.rb").write_text(f"RATE = {number}")
    details = (
        f"'rates', '{number}.0') {{ _1.summary = _1.author = 'x'; _1.files = ['lib/rates.rb'] }}"
    )
    (folder / "rates.gemspec").write_text(f"Gem::Specification.new({details}")
    subprocess.run(
        ["gem", "build", "-q", "rates.gemspec"], cwd=folder, capture_output=True, check=True
    )
    return {f"vendor/cache/rates-{number}.0.gem": (folder / f"rates-{number}.0.gem").read_bytes()}


@both
@pytest.mark.needs("bundle")
def test_bundler_installs_what_each_trees_gemfile_asks_for(bench, project, tmp_path):
    gems = add_gem(tmp_path / "gem", 1) | add_gem(tmp_path / "gem", 2)
    project.commit({"Gemfile": "gem 'rates', '1.0'\n", **gems})
    opened, ask = bench(), ("bundle", "exec", "ruby", "-e", "require 'rates'; puts RATE")
    assert opened.output(ask) == "1"
    assert opened.output(ask, {"Gemfile": "gem 'rates', '2.0' # newer\n"}) == "2"
    installs = len(opened.installs)
    assert opened.output(ask, {"Gemfile": "gem 'rates', '1.0'; system('true')\n"}) == "1"
    assert len(opened.installs) == installs


@pytest.mark.needs("bundle")
def test_gems_that_the_user_has_are_not_installed_again(bench, project):
    project.commit({"Gemfile": "gem 'minitest'\n"})
    opened = bench()
    opened.output(("bundle", "exec", "ruby", "-rminitest", "-e", ""))
    assert opened.installs == []
