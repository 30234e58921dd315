"""Webhooks that a real Gitea signs and sends."""

import os

import pytest

from tests.forges import test_gitea
from tests.forges.test_gitea import gitea
from tests.service.running import SECRET, TOKEN, eventually, github_event, serving, signed

__all__ = ["gitea"]
pytestmark = [pytest.mark.slow, pytest.mark.needs("gitea")]


@pytest.fixture(autouse=True)
def hooks_may_reach_this_machine(monkeypatch):
    allowed = "[webhook]\nALLOWED_HOST_LIST = loopback\n"
    monkeypatch.setattr(test_gitea, "CONFIG", test_gitea.CONFIG + allowed)


def test_a_push_cancels_the_run_of_the_commit_before_it(gitea, project):
    made = gitea.post("/user/repos", json={"name": "shop", "private": True}).json()
    address = made["clone_url"].replace("//", f"//acme:{os.environ['GITEA_TOKEN']}@")
    old = project.commit({"shop.py": ""})
    project.git("push", "-q", address, "main")
    env = {
        "REGREEN_TOKEN": TOKEN,
        "REGREEN_WEBHOOK_SECRET": SECRET,
        "REGREEN_REPOSITORIES": made["html_url"].removeprefix("http://"),
    }
    with serving(env, "--no-worker") as client:
        red = signed(github_event(made["html_url"], 1, old))
        run = client.post("/webhooks/github", **red).json()["run"]
        for secret in ("wrong", SECRET):
            url = str(client.base_url.join("/webhooks/github"))
            config = {"url": url, "content_type": "json", "secret": secret}
            hook = {"type": "gitea", "active": True, "events": ["push"], "config": config}
            gitea.post("/repos/acme/shop/hooks", json=hook).raise_for_status()
        project.commit({"shop.py": "# newer\n"})
        project.git("push", "-q", address, "main")
        eventually(lambda: client.get(f"/api/runs/{run}").json()["outcome"] == "cancelled")
        eventually(lambda: 'status="401"' in client.get("/metrics").text)
