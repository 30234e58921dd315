"""The real `regreen serve` and `regreen worker`, and webhooks as the forges send them."""

import hashlib
import hmac
import json
import os
import sys
import time
from contextlib import contextmanager

import httpx2

from regreen import process

TOKEN, SECRET = "operator-" + "token", "webhook-" + "secret"


def site(forge):
    return forge.url.partition("://")[2]


def variables(forge, **more):
    settings = {"token": TOKEN, "webhook_secret": SECRET, "repositories": f"{site(forge)}/*/shop*"}
    return forge.env | {f"REGREEN_{k.upper()}": str(v) for k, v in (settings | more).items()}


@contextmanager
def launched(env, *words):
    """The process, and the JSON that it prints once it is ready."""
    argv = [sys.executable, "-P", "-m", "regreen", *words, "--json"]
    with process.started(argv, env=os.environ | env, stderr=None) as child:
        yield child, json.loads(child.stdout.readline())


@contextmanager
def serving(env, *words):
    with launched(env, "serve", "--port", "0", *words) as (child, ready):
        with httpx2.Client(base_url=ready["url"], headers=bearer(TOKEN), timeout=300) as client:
            yield client
        child.terminate()
        assert child.wait(60) == 0


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def github_event(project_url, number, commit, branch="main", conclusion="failure", **more):
    run = {
        "id": number,
        "run_attempt": 1,
        "event": "push",
        "conclusion": conclusion,
        "head_branch": branch,
        "head_sha": commit,
        "head_repository": {"id": 1},
    }
    repository = {"id": 1, "html_url": project_url}
    return {"action": "completed", "workflow_run": run | more, "repository": repository}


def gitlab_event(project_url, number, commit, branch="main", jobs=(1,)):
    return {
        "object_attributes": {"id": number, "ref": branch, "sha": commit, "status": "failed"},
        "merge_request": None,
        "project": {"web_url": project_url},
        "builds": [{"id": job} for job in jobs],
    }


def signed(payload, kind="workflow_run", secret=SECRET):
    """The arguments of a POST."""
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    signature = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return {"content": body, "headers": {"X-GitHub-Event": kind, "X-Hub-Signature-256": signature}}


def deliver(client, forge, run):
    """Tell the service of a stand-in's red run, and return the id of the service's."""
    details = (forge.project.url, run.id, run.commit, run.branch)
    if forge.name == "github":
        answer = client.post("/webhooks/github", **signed(github_event(*details)))
    else:
        headers = {"X-Gitlab-Event": "Pipeline Hook", "X-Gitlab-Token": SECRET}
        answer = client.post("/webhooks/gitlab", json=gitlab_event(*details), headers=headers)
    assert answer.status_code == 202, answer.text
    return answer.json()["run"]


def result_of(client, run):
    """Follows the run's stream to its end."""
    deadline = time.monotonic() + 300
    with client.stream("GET", f"/api/runs/{run}/events") as stream:
        for line in (lines := stream.raise_for_status().iter_lines()):
            assert time.monotonic() < deadline
            if line == "event: result":
                return json.loads(next(lines).removeprefix("data: "))
    raise AssertionError("the stream ended without a result")


def eventually(condition):
    deadline = time.monotonic() + 300
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return value
