"""A real Gitea on loopback: a real push, a real pull request."""

import os
import socket
import subprocess
import time

import httpx2
import pytest

from regreen import process
from regreen.commands.feedback import record_feedback
from regreen.forges import connect
from regreen.remote.publish import local_destination, publish
from tests.forges.shop import BAD, FILES, MENDED, prepared

pytestmark = [pytest.mark.slow, pytest.mark.needs("gitea")]

CONFIG = """\
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
"""


@pytest.fixture
def gitea(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (home := tmp_path / "gitea").mkdir()
    (home / "app.ini").write_text(CONFIG.format(port=port))
    argv = ["gitea", "--work-path", home, "--config", home / "app.ini"]
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "USER": os.environ.get("USER", "root")}
    subprocess.run([*argv, "migrate"], env=env, check=True, capture_output=True)
    user = ["--username=acme", "--email=acme@example.com", "--random-password", "--access-token"]
    words = [*argv, "admin", "user", "create", *user, "--must-change-password=false"]
    token = subprocess.check_output(words, env=env, text=True).split("created... ")[-1].split()[0]
    url = f"http://127.0.0.1:{port}"
    monkeypatch.setenv("GITEA_SERVER_URL", url)
    monkeypatch.setenv("GITEA_TOKEN", token)
    api = httpx2.Client(
        base_url=f"{url}/api/v1", headers={"Authorization": f"token {token}"}, timeout=60
    )
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with process.started([*argv, "web"], env=env, **quiet), api:
        eventually(lambda: api.get("/version").raise_for_status())
        yield api


def eventually(action):
    for _ in range(600):
        try:
            return action()
        except httpx2.HTTPError:
            time.sleep(0.2)
    return action()


def test_a_request_is_opened_updated_commented_on_and_followed_to_its_merge(gitea, project):
    address = gitea.post("/user/repos", json={"name": "shop", "private": True}).json()["clone_url"]
    project.commit({**FILES, "shop.py": BAD})
    project.git("push", "-q", address.replace("//", f"//acme:{os.environ['GITEA_TOKEN']}@"), "main")
    project.git("remote", "add", "origin", address)
    eventually(lambda: gitea.get("/repos/acme/shop/pulls").raise_for_status())  # 404 while empty
    destination = local_destination(project.path, "cause")

    actions = []
    for content in (MENDED, MENDED, f"{MENDED}# better\n"):
        trace, publication, _ = prepared(project, destination, files={"shop.py": content.encode()})
        done = publish(publication, lambda _: True, trace=trace)
        actions.append(done.action)
    assert actions == ["opened", "unchanged", "updated"]
    (pull,) = gitea.get("/repos/acme/shop/pulls", params={"state": "all"}).json()
    assert (pull["base"]["ref"], pull["head"]["ref"]) == ("main", done.branch)

    with connect(destination.project, None) as forge:
        forge.pulls.write_comment(1, "second", forge.pulls.write_comment(1, "first", None))
        assert [(c.author, c.body) for c in forge.pulls.comments(1)] == [
            (forge.pulls.user(), "second")
        ]

    gitea.post(
        f"/repos/acme/shop/statuses/{done.commit}", json={"state": "success", "context": "ci"}
    )
    for state in ("closed", "open"):
        gitea.patch("/repos/acme/shop/pulls/1", json={"state": state}).raise_for_status()
    merge = "/repos/acme/shop/pulls/1/merge"
    eventually(lambda: gitea.post(merge, json={"Do": "merge"}).raise_for_status())
    feedback = record_feedback(trace)
    assert (feedback.state, feedback.ci, feedback.reopened) == ("merged", "green", True)
    assert gitea.get("/repos/acme/shop/raw/shop.py").text == content
