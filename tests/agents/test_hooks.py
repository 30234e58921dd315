import json
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.forges.shop import MENDED, TEST
from tests.support import PYTEST, new_project, regreen

pytestmark = pytest.mark.slow

SKIPPED = "import pytest\n" + TEST.replace("def test", "@pytest.mark.skip\ndef test")
MANIFEST = Path(__file__).parents[2] / ".pre-commit-hooks.yaml"


def hook(project, *words, event="Stop", again=False):
    sent = {
        "session_id": "one",
        "cwd": str(project.path),
        "hook_event_name": event,
        "stop_hook_active": again,
    }
    answer = regreen("hook", "claude", *words, stdin=json.dumps(sent).encode())
    assert answer.exit_code == 0, answer.stderr
    return answer.json


def test_a_skip_is_turned_back_once_and_then_shown_to_the_user(shop):
    shop.write({"test_shop.py": SKIPPED})
    first = hook(shop)
    assert first["decision"] == "block" and "test_total is marked skip" in first["reason"]
    second = hook(shop, again=True)
    assert "decision" not in second and "test_total is marked skip" in second["systemMessage"]
    shop.write({"test_shop.py": None})
    assert "test_total is gone" in hook(shop, again=True)["reason"]  # another trick is news
    assert "decision" not in hook(shop)  # the user has been told, and may have wanted it
    shop.write({"test_shop.py": TEST, "shop.py": MENDED})
    assert hook(shop, again=True) == {}


def test_committing_the_skip_does_not_hide_it(shop):
    assert hook(shop, event="SessionStart") == {}
    shop.commit({"test_shop.py": SKIPPED})
    assert hook(shop, event="SessionStart") == {}  # as after compaction
    assert hook(shop)["decision"] == "block"


def test_with_a_command_a_change_must_make_it_pass_and_no_change_is_left_alone(shop):
    assert hook(shop, "--", *PYTEST) == {}
    shop.write({"shop.py": MENDED.replace("- discount", "* discount")})
    assert "test_total" in hook(shop, "--", *PYTEST)["reason"]
    shop.write({"shop.py": MENDED})
    assert hook(shop, "--", *PYTEST) == {}


def test_a_hook_that_cannot_check_says_so_and_lets_the_agent_stop(shop):
    assert "could not check" in hook(shop, "--base", "nowhere")["systemMessage"]
    answer = regreen("hook", "claude", stdin=b"not json")
    assert answer.exit_code == 0 and "could not check" in answer.json["systemMessage"]


def commit(project, *words):
    argv = ["git", "commit", "-m", "Change", *words]
    return subprocess.run(argv, cwd=project.path, capture_output=True, text=True)


def test_gits_hook_judges_what_is_staged_and_nothing_else(tmp_path):
    project = new_project(tmp_path)
    project.write({".git/hooks/pre-commit": "#!/bin/sh\nexec regreen hook pre-commit\n"})
    (project.path / ".git/hooks/pre-commit").chmod(0o755)
    project.commit({"test_shop.py": TEST, "shop.py": ""})
    project.write({"test_shop.py": SKIPPED})
    refused = commit(project, "--all")
    assert refused.returncode and "test_total is marked skip" in refused.stderr
    project.write({"shop.py": MENDED})
    assert commit(project, "shop.py").returncode == 0
    project.git("add", "test_shop.py")
    project.write({"test_shop.py": TEST})
    assert commit(project).returncode


@pytest.mark.needs("pre-commit")
def test_the_pre_commit_framework_runs_the_published_hook(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    subprocess.run(["pre-commit", "validate-manifest", MANIFEST], check=True)
    installed = [each | {"language": "system"} for each in yaml.safe_load(MANIFEST.read_text())]
    config = {"repos": [{"repo": "local", "hooks": installed}]}
    shop.commit({".pre-commit-config.yaml": yaml.safe_dump(config)})
    subprocess.run(["pre-commit", "install"], cwd=shop.path, check=True)
    shop.write({"test_shop.py": SKIPPED})
    refused = commit(shop, "--all")
    assert refused.returncode and "regreen check: blocked" in refused.stderr
