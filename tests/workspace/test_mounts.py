"""The checkout's dependencies and build products: mounted, never written, never stale."""

import json
import os
import subprocess
import sys

import pytest

from tests.workspace.kinds import both, every_launcher, every_mount

FINDER = """
import importlib.util, sys
MAPPING = {{'shop': '{path}/shop'}}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py')
sys.meta_path.append(Finder)
"""
ASK_PRICE = "import shop; print(shop.PRICE)"


def make_venv(path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", path], check=True)
    return next(path.glob("lib/*/site-packages"))


def age(path, seconds):
    os.utime(path, (path.stat().st_atime, path.stat().st_mtime - seconds))


@every_mount
def test_an_editable_install_in_the_checkout_runs_the_patched_code(bench, project):
    project.commit({"src/shop/__init__.py": "PRICE = 1", ".gitignore": ".venv/\n"})
    venv = project.path / ".venv"
    (make_venv(venv) / "shop.pth").write_text(str(project.path / "src"))
    (venv / "bin/price").write_text(f"#!{venv}/bin/python\n{ASK_PRICE}")
    (venv / "bin/price").chmod(0o755)
    opened, patch = bench(), {"src/shop/__init__.py": "PRICE = 2"}
    assert opened.output(("price",)) == "1"
    assert opened.output((venv / "bin/price",), patch) == "2"
    assert opened.output(f". .venv/bin/activate; python -I -c '{ASK_PRICE}'", patch) == "2"


@every_launcher
@pytest.mark.parametrize("style", ["path", "finder"])
def test_an_editable_install_elsewhere_runs_the_patched_code(bench, project, tmp_path, style):
    project.commit({"src/shop/__init__.py": "PRICE = 1"})
    site = make_venv(tmp_path / "elsewhere")
    (site / "__editable___shop_finder.py").write_text(FINDER.format(path=project.path / "src"))
    lines = {"path": str(project.path / "src"), "finder": "import __editable___shop_finder"}
    (site / "shop.pth").write_text(lines[style])
    (site / "sitecustomize.py").write_text("print('theirs')")
    command = (tmp_path / "elsewhere/bin/python", "-c", ASK_PRICE)
    assert bench().output(command, {"src/shop/__init__.py": "PRICE = 2"}) == "theirs\n2"


def test_a_project_installed_by_copying_still_runs_the_patched_code(bench, project, tmp_path):
    pyproject = '[build-system]\nrequires = []\n[project]\nname = "shop"\nversion = "1"\n'
    project.commit({"src/shop/__init__.py": "PRICE = 1", "pyproject.toml": pyproject})
    (make_venv(tmp_path / "elsewhere") / "shop.py").write_text("PRICE = 1")
    command = (tmp_path / "elsewhere/bin/python", "-c", ASK_PRICE)
    assert bench().output(command, {"src/shop/__init__.py": "PRICE = 2"}) == "2"


@every_mount
@pytest.mark.slow
@pytest.mark.needs("node")
def test_workspace_links_run_the_patched_code(bench, project):
    project.commit({"a/index.js": "exports.n = 1", "b/index.js": "exports.n = 1"})
    project.write({".gitignore": "node_modules\n", "node_modules/.package-lock.json": ""})
    (project.path / "node_modules/a").symlink_to("../a")
    (project.path / "node_modules/b").symlink_to(project.path / "b")
    patch = {"a/index.js": "exports.n = 20", "b/index.js": "exports.n = 3"}
    assert bench().output(("node", "-p", "require('a').n + require('b').n"), patch) == "23"


@every_mount
def test_what_one_copy_writes_in_its_dependencies_reaches_nobody(bench, project):
    project.commit({".gitignore": "node_modules\n"})
    project.write({"node_modules/pad/a": "pad", "node_modules/.cache/result": "stale"})
    opened, look = bench(), "find node_modules -type f; cat node_modules/pad/a"
    for damage in (
        "touch node_modules/new",
        "printf bad > node_modules/pad/a",
        "rm -r node_modules/pad",
    ):
        opened.output(damage)
        assert opened.output(look).split() == ["node_modules/pad/a", "pad"]
    assert (project.path / "node_modules/pad/a").read_text() == "pad"


@both
@pytest.mark.parametrize("ignore", ["node_modules", "node_modules/"])
def test_a_linked_node_modules_is_mounted_and_not_written_through(bench, project, tmp_path, ignore):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/.package-lock.json").touch()
    (tmp_path / "shared/pad.js").write_text("pad")
    project.commit({".gitignore": ignore})
    (project.path / "node_modules").symlink_to(tmp_path / "shared")
    opened = bench()
    assert opened.output("cat node_modules/pad.js; echo > node_modules/pad.js") == "pad"
    assert (tmp_path / "shared/pad.js").read_text() == "pad"
    with opened.workspace.checkout(opened.tree) as checkout:
        assert checkout.capture().id == opened.tree.id


def test_a_link_that_only_poses_as_a_dependency_is_not_followed(bench, project, tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/key").write_text("hidden")
    project.commit({".gitignore": "*.so\n"})
    (project.path / "node_modules").symlink_to(tmp_path / "private")
    (project.path / "fast.so").symlink_to(tmp_path / "private/key")
    assert "hidden" not in bench().run("cat node_modules/key fast.so")[1]


def test_looking_at_an_environment_runs_none_of_the_checkouts_code(bench, project, tmp_path):
    planted = f"open({str(tmp_path / 'ran')!r}, 'w')"
    project.commit({"pyproject.toml": "[build-system]\n", "src/sitecustomize.py": planted})
    (make_venv(tmp_path / "elsewhere") / "shop.pth").write_text(str(project.path / "src"))
    bench().output((tmp_path / "elsewhere/bin/python", "-c", "pass"))
    assert not (tmp_path / "ran").exists()


def test_generated_files_are_mounted_and_other_ignored_files_are_not(bench, project):
    mounted = {"p/_version.py": "", "p/fast.so": "", "p/table.py": "# Generated. Do not edit."}
    kept = {".env.local": "", "p/local_settings.py": "# generated", "p/notes.py": "", "p/a.pyc": ""}
    project.commit({"p/__init__.py": "", ".gitignore": "\n".join(mounted | kept)})
    project.write(mounted | kept)
    listed = "git ls-files --others"
    assert bench().output(listed).split() == sorted(mounted)
    assert "p/notes.py" in bench(readable=("p/notes.py",)).output(listed)


def test_a_compiled_product_is_withheld_once_its_source_differs(bench, project):
    project.commit({"fast.c": "int a;", "slow.py": "", ".gitignore": "*.so"})
    project.write({"fast.so": ""})
    assert bench().run("test -e fast.so", {"slow.py": "a = 1"})[0] == 0
    assert bench().run("test -e fast.so", {"fast.c": "int b;"})[0] == 1
    age(project.path / "fast.so", 100)
    assert bench().run("test -e fast.so")[0] == 1


@pytest.mark.slow
@pytest.mark.needs("npm")
def test_a_package_that_is_imported_from_its_build_is_rebuilt_after_a_patch(bench, project):
    package = {"main": "dist/index.js", "scripts": {"build": "cp -r src dist"}}
    project.commit(
        {"lib/package.json": json.dumps(package), "lib/src/index.js": "", ".gitignore": "dist"}
    )
    project.write({"lib/dist/index.js": "as built"})
    opened = bench()
    assert opened.output(("cat", "lib/dist/index.js")) == "as built"
    assert opened.output(("cat", "lib/dist/index.js"), {"lib/src/index.js": "patched"}) == "patched"


def with_a_stale_build(project, script):
    package = {"name": "rates", "main": "dist/index.js", "scripts": {"build": script}}
    project.commit(
        {"lib/package.json": json.dumps(package), "lib/src/index.js": "new", ".gitignore": "dist"}
    )
    project.write({"lib/dist/index.js": "old"})
    age(project.path / "lib/dist/index.js", 100)
    age(project.path / "lib/dist", 100)


@both
@pytest.mark.slow
@pytest.mark.needs("npm")
def test_each_tree_is_built_once_and_no_command_alters_the_result(bench, project):
    with_a_stale_build(project, "cp -r src dist")
    opened, spoil = bench(), "cat lib/dist/index.js; echo spoilt > lib/dist/index.js"
    assert [opened.output(spoil) for _ in range(3)] == ["new"] * 3
    assert [execution.purpose for execution in opened.seen].count("build rates") == 1


@pytest.mark.slow
@pytest.mark.needs("npm")
def test_a_failed_build_is_the_answer_only_if_the_command_misses_it(bench, project):
    with_a_stale_build(project, "echo does not compile; exit 2")
    opened = bench()
    assert opened.run(("cat", "lib/src/index.js")) == (0, "new")
    assert opened.run("echo a test fails; exit 1") == (1, "a test fails\n")
    assert "does not compile" in opened.run(("node", "-e", "require('./lib')"))[1]


@both
def test_bytecode_never_outlives_an_edit(bench, project):
    project.commit({"shop.py": "PRICE = 1"})
    ask = f"{sys.executable} -S -c '{ASK_PRICE}'"
    edit = "cp -p shop.py was; printf 'PRICE = 2' > shop.py; touch -r was shop.py"
    assert bench().output(f"{ask}; {edit}; {ask}") == "1\n2"


@both
def test_later_copies_start_from_the_first_trees_cargo_builds_and_cannot_add_to_them(bench):
    opened = bench()
    note = "mkdir -p $CARGO_BUILD_BUILD_DIR; cd $CARGO_BUILD_BUILD_DIR; ls; touch {}"
    assert opened.output(note.format("first")) == ""
    assert opened.output(note.format("planted"), {"patch.txt": "x"}) == "first"
    assert opened.output(note.format("third")) == "first"
