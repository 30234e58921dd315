"""The four presets with the real programs, which scripts/install-agents puts in .tools/agents."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from regreen.proposers.agent import PRESETS, Agent, find_agent
from tests.repair.shop import MEND, fix, go_red

ROOT = Path(__file__).parents[2]
PROGRAMS = ROOT / ".tools/agents/bin"


def offline_fix(folder, name, login):
    """With no network but loopback, none of our variables, a fresh home and a made-up key."""
    if not (PROGRAMS / name).exists():
        pytest.skip(f"{name} is not installed")
    env = {"HOME": folder / "home", "TMPDIR": folder / "tmp"}
    for place in env.values():
        place.mkdir()
    env |= {"PATH": f"{PROGRAMS}:{os.environ['PATH']}", "PYTHONPATH": ROOT, "LANG": "C.UTF-8"}
    env |= {name: text for name, text in os.environ.items() if name.startswith("GIT_")}
    argv = ["bwrap", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/", "env", "-i"]
    argv += [f"{variable}={value}" for variable, value in env.items()]
    argv += [sys.executable, "-m", "tests.agents.offline_fix", name, login]
    return json.loads(subprocess.check_output(argv, cwd=folder, timeout=900))


@pytest.mark.slow
@pytest.mark.needs("bwrap", "node")
@pytest.mark.parametrize("name", PRESETS)
class TestTheRealProgram:
    def test_fixes_it_and_ignores_the_repository_s_settings(self, tmp_path, name):
        seen = offline_fix(tmp_path, name, "right")
        assert seen["result"].get("outcome") == "fixed", seen["result"]
        assert seen["result"]["proposers"] == ["agent"]
        assert seen["result"]["patch"].count("diff --git") == 1
        assert seen["got_the_key"] and not seen["obeyed_the_repository"]
        for tool in ("Bash", "WebFetch", "web_fetch", "google_web_search", "run_shell_command"):
            assert f'"name": "{tool}"' not in seen["tools"]
        assert name != "claude" or '"name": "Grep"' in seen["tools"]

    @pytest.mark.parametrize(("login", "rounds"), [("none", 0), ("wrong", 1)])
    def test_without_a_login_the_run_ends_at_once(self, tmp_path, name, login, rounds):
        seen = offline_fix(tmp_path, name, login)
        assert (seen["exit_code"], seen["rounds"]) == (2, rounds), seen["result"]
        assert PRESETS[name].advice in seen["result"]["error"]


@pytest.mark.slow
def test_a_command_of_the_user_s_gets_no_agent_settings_either(project):
    go_red(project, {".env": "A=1", ".claude/settings.json": "{}", "AGENTS.md": "Be kind."})
    script = f"test ! -e .env -a ! -e .claude -a -e AGENTS.md && {MEND}"
    result = fix(project, "--agent", script, "--rounds", "1").json
    assert result["outcome"] == "fixed" and result["patch"].count("diff --git") == 1


def test_the_project_s_variables_choose_neither_the_program_nor_its_address(monkeypatch):
    monkeypatch.setenv("PATH", "/own")
    monkeypatch.setenv("GH_TOKEN", "the user's")
    theirs = {"PATH": "/theirs", "OPENAI_BASE_URL": "http://x", "DJANGO_SETTINGS_MODULE": "shop"}
    preset = find_agent("claude -p", 1).environment(theirs)
    assert "GH_TOKEN" not in preset
    assert preset["PATH"] == "/own:/theirs" and preset.keys() & theirs.keys() == {"PATH"}
    assert theirs.keys() - Agent("mine").environment(theirs).keys() == {"OPENAI_BASE_URL"}
