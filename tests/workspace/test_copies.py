"""What a copy holds, and what is taken back from it."""

import io
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.evidence import Command
from regreen.workspace.dependencies import split_installs
from regreen.workspace.watch import STARTED, Recording
from tests.support import new_project
from tests.workspace.conftest import as_command
from tests.workspace.kinds import both, every_launcher


def changed(before, after):
    return {change.path: change.after for change in before.changes(after)}


@every_launcher
def test_a_copy_is_a_clean_clone_with_history_and_no_remote(bench, project):
    project.commit({"a.txt": "1"}, "First")
    project.git("tag", "v1.0")
    project.commit({"a.txt": "2"}, "Second")
    project.git("remote", "add", "origin", "https://me:hunter2@example.com/r.git")
    opened = bench()
    script = "git remote; git status --short; git log --format=%s; git describe --tags --abbrev=0"
    assert opened.output(script).split() == ["Second", "First", "v1.0"]
    assert (
        opened.output("git diff --exit-code; git show HEAD~:a.txt; cat a.txt", {"a.txt": "3"})
        == "23"
    )
    opened.output("git commit -q --allow-empty -m Third; git tag v2; git branch -q -m other")
    assert project.git("log", "--all", "--format=%s", "-1") == "Second"


@both
def test_a_shallow_clone_and_a_linked_worktree_work(bench, project, tmp_path):
    project.commit({"a.txt": "1"})
    project.commit({"a.txt": "2"})
    project.git("clone", "-q", "--depth=1", project.path.as_uri(), str(tmp_path / "shallow"))
    project.path = tmp_path / "shallow"
    project.git("worktree", "add", "-q", "--detach", str(tmp_path / "linked"))
    project.path = tmp_path / "linked"
    assert bench().output("git rev-list --count HEAD; cat a.txt") == "1\n2"


def test_a_commit_from_deepened_history_is_whole_in_its_copy(bench, project, tmp_path):
    for number in range(3):
        project.commit({"a.txt": str(number)})
    project.git("clone", "-q", "--depth=1", project.path.as_uri(), str(tmp_path / "shallow"))
    project.path = tmp_path / "shallow"
    opened = bench()
    opened.output(("true",))
    repository = opened.tree.repository
    opened.tree = repository.tree(repository.history(opened.tree.commit, 2)[1])
    assert opened.output("git status --short; git show HEAD:a.txt") == "1"


def test_submodules_are_in_every_copy_with_their_uncommitted_work(bench, project, tmp_path):
    library = new_project(tmp_path / "library")
    library.commit({"lib.txt": "pinned"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.path))
    project.commit({})
    project.write({"library/lib.txt": "edited"})
    opened, show = bench(), as_command("cat library/lib.txt")
    assert opened.output(show.argv, {"patched.txt": "x"}) == "edited"
    assert opened.tree.id == bench().tree.id
    with opened.workspace.copy(opened.tree.repository.tree("HEAD")) as copy:
        assert (copy.path / "library/lib.txt").read_text() == "pinned"
        assert copy.capture().id == copy.tree.id
    project.git("submodule", "deinit", "-q", "-f", "library")
    emptied = bench()
    assert emptied.run(show.argv)[0] == 1
    assert "submodule library is empty" in emptied.workspace.notes[0]


@both
def test_only_objects_that_a_branch_or_a_tag_leads_to_can_be_read(bench, project):
    project.commit({"a.txt": "released"})
    project.git("tag", "v1")
    project.commit({"a.txt": "latest"})
    project.write({".env": "stashed", "key": "staged"})
    project.git("add", "key")
    project.git("rm", "-qf", "key")
    project.git("stash", "-q", "--include-untracked")
    project.git("gc", "-q")
    for _ in range(2):  # the second finds the tag's history in the cache
        everything = bench().output(
            "git cat-file --batch-all-objects --batch | tr -cd a-z", {"b": "patched"}
        )
        found = [
            word in everything for word in ("released", "latest", "patched", "stashed", "staged")
        ]
        assert found == [True, True, True, False, False]


def test_a_capture_follows_the_copy_back_and_forth(bench, project):
    project.commit({"a.txt": "one"})
    opened = bench()
    with opened.workspace.copy(opened.tree) as copy:
        for content in (b"one", b"two", b"two", b"one"):
            (copy.path / "a.txt").write_bytes(content)
            assert copy.capture().read("a.txt") == content


def test_large_files_are_filled_in_from_the_checkouts_store(bench, project):
    digest = "ab" * 32
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 4\n"
    project.commit({".gitattributes": "*.bin filter=lfs\n", "model.bin": pointer})
    project.write({f".git/lfs/objects/ab/ab/{digest}": "data"})
    opened = bench()
    assert opened.output("git diff --exit-code; cat model.bin") == "data"
    with opened.workspace.copy(opened.tree) as copy:
        assert copy.capture().id == opened.tree.id


@both
def test_paths_in_the_command_and_its_output_are_the_checkouts(bench, project):
    project.commit({"sub dir/a.txt": "original"})
    opened = bench()
    assert opened.output(("pwd",), directory="sub dir") == f"{project.path}/sub dir"
    absolute = ("cat", project.path / "sub dir/a.txt")
    assert opened.output(absolute, {"sub dir/a.txt": "patched"}) == "patched"


@given(st.lists(st.sampled_from([b"/s/copy", b"/s/", b"copy", b"x\n"])), st.integers(1, 9))
def test_output_is_the_same_however_it_arrives(parts, size):
    file = io.BytesIO()
    recording = Recording(file, Path("/s/copy"), Path("/checkout"))
    stream = f"noise\n{STARTED}\n".encode() + b"".join(parts)
    for start in range(0, len(stream), size):
        recording.add(stream[start : start + size])
    recording.close()
    assert file.getvalue() == b"".join(parts).replace(b"/s/copy", b"/checkout")


@both
def test_capture_takes_edits_and_ignores_what_the_copys_git_says(bench, project, tmp_path):
    project.commit({"a.txt": "one", "gone.txt": "x", "crlf.txt": b"a\r\n", ".gitignore": "*.log\n"})
    opened = bench()
    script = f"""
        printf two > a.txt; rm gone.txt; printf new > new.txt; touch run.log .env .coverage
        mkdir __pycache__; touch __pycache__/a.pyc
        git update-index --assume-unchanged a.txt; echo new.txt >> .git/info/exclude
        git config core.fsmonitor 'touch {tmp_path}/ran'
    """
    with opened.workspace.copy(opened.tree) as copy:
        assert copy.run(as_command(script), "test").exit_code == 0
        after = copy.capture()
    assert changed(opened.tree, after) == {"a.txt": b"two", "gone.txt": None, "new.txt": b"new"}
    assert not (tmp_path / "ran").exists()


def test_a_checkout_for_an_agent_has_the_users_variables_and_its_own_dependencies(
    bench, project, monkeypatch
):
    project.commit({"a.js": "old", ".gitignore": "node_modules/\n"})
    project.write({"node_modules/pad/index.js": "pad", ".env": "A=1"})
    monkeypatch.setenv("MY_AGENT_KEY", "mine")
    opened = bench()
    script = """test ! -e .env; printf $MY_AGENT_KEY > a.js; echo x >> node_modules/pad/index.js
        touch a.js.orig .aider.chat.history.md; git commit -qam Mine"""
    with opened.workspace.checkout(opened.tree) as checkout:
        subprocess.run(
            ["sh", "-ec", script], cwd=checkout.path, env=checkout.environment, check=True
        )
        assert changed(opened.tree, checkout.capture()) == {"a.js": b"mine"}
    assert not checkout.path.exists()
    assert (project.path / "node_modules/pad/index.js").read_text() == "pad"


@both
def test_set_up_runs_once_in_each_copy_and_its_failure_is_the_answer(bench):
    opened = bench(setup=("echo made >> made.txt",))
    with opened.workspace.copy(opened.tree) as copy:
        copy.run(Command(("true",)), "test")
        second = copy.run(as_command(f"cat made.txt; touch {copy.reports}/report"), "test")
        assert second.output.read_text() == "made\n"
        assert (copy.reports / "report").exists()
    assert [execution.purpose for execution in opened.seen] == ["setup", "test", "test"]
    assert bench(setup=("echo broken; exit 4",)).run(("true",)) == (4, "broken\n")


def test_search_paths_and_options_add_up(bench, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "/users")
    env = {"PYTHONPATH": "/commands", "GOFLAGS": "-v"}
    assert bench().output("echo $PYTHONPATH $GOFLAGS", env=env) == "/commands:/users -v -count=1"


@both
def test_a_tool_is_found_through_links_wherever_it_is_installed(bench, tmp_path, monkeypatch):
    tool = tmp_path / "store/tool-1.0"
    for folder in (tool / "bin", tool / "lib", tmp_path / "links"):
        folder.mkdir(parents=True)
    (tool / "lib/greeting").write_text("hello")
    (tool / "bin/tool").write_text(
        '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/greeting"'
    )
    (tool / "bin/tool").chmod(0o755)
    (tmp_path / "store/current").symlink_to("tool-1.0")
    (tmp_path / "links/tool").symlink_to("../store/current/bin/tool")
    monkeypatch.setenv("PATH", f"{tmp_path}/links:{os.environ['PATH']}")
    assert bench().output(("sh", "job.sh"), {"job.sh": "tool"}) == "hello"


@pytest.mark.parametrize(
    ("script", "installs", "rest"),
    [
        ("npm ci", [("npm ci", ".")], None),
        ("# first\r\nnpm ci\r\nnpm test", [("npm ci", ".")], "npm test"),
        ("cd web && yarn --immutable && yarn a", [("yarn --immutable", "web")], "cd web && yarn a"),
        (
            "pip install -r a.txt && pip install b",
            [("pip install -r a.txt", ".")],
            " pip install b\n",
        ),
        ("npm install left-pad", [], "npm install left-pad"),
        ("npm ci || true", [], "npm ci || true"),
        ("./generate.sh && npm ci", [], "./generate.sh && npm ci"),
    ],
)
def test_only_plain_installs_at_the_start_get_the_network(script, installs, rest):
    found, left = split_installs(as_command(script))
    assert [(install.text, install.directory) for install in found] == installs
    assert (left and left.argv[-1]) == rest


def test_a_command_may_rename_a_file_from_the_tree_into_tmpdir(bench, project):
    project.commit({"data": "rows"})
    rename = "import os, tempfile; os.rename('data', tempfile.mkdtemp() + '/data')"
    script = f'mkdir once; python3 -c "{rename}"; ! git -C $TMPDIR status 2>/dev/null; ls'
    assert bench().output(script) == "once"


def test_each_command_does_one_chore_and_loses_no_output(bench, project):
    project.commit({"a.txt": ""})
    opened, done = bench(), []
    opened.workspace.while_waiting(lambda: done.append(1), lambda: done.append(2))
    seen = [(opened.output("seq 100000").split()[-1], list(done)) for _ in range(3)]
    assert seen == [("100000", [1]), ("100000", [1, 2]), ("100000", [1, 2])]
