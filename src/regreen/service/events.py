"""Webhooks: whether one is genuine, and the few facts that it holds."""

import base64
import hashlib
import hmac
import re
from collections.abc import Mapping
from typing import Any

from regreen.errors import InputError
from regreen.forges.protocol import FORGES_OWN
from regreen.frozen import frozen
from regreen.service.job import name_of

_COMMIT = re.compile("[0-9a-f]{40,64}")


@frozen
class PushEvent:
    repository: str
    branch: str
    before: str  # the commit that is no longer its head


@frozen
class RunEvent:
    """A workflow run or a pipeline, at any point in its life."""

    repository: str
    branch: str
    commit: str
    number: int  # a later run has a higher one
    attempt: int
    url: str
    red: bool
    fork: bool
    series: str  # sets it apart from runs that only share its branch's name


def same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode(errors="replace"))


def from_github(headers: Mapping[str, str], body: bytes, secret: str) -> bool:
    digest = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return same(headers.get("x-hub-signature-256", ""), f"sha256={digest}")


def from_gitlab(headers: Mapping[str, str], body: bytes, secret: str) -> bool:
    """GitLab sends a secret token as it is, and signs with a signing token."""
    if not re.fullmatch(r"whsec_(?:[\w+/]{4})*(?:[\w+/]{2}==|[\w+/]{3}=)?(?<!_)", secret):
        return same(headers.get("x-gitlab-token", ""), secret)
    key = base64.b64decode(secret.removeprefix("whsec_"))
    signed = f"{headers.get('webhook-id')}.{headers.get('webhook-timestamp')}.".encode() + body
    expected = "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
    return any(same(each, expected) for each in headers.get("webhook-signature", "").split())


def read_github(headers: Mapping[str, str], payload: Any) -> PushEvent | RunEvent | None:
    kind = headers.get("x-github-event")
    if kind == "push":
        return _pushed(payload["repository"]["html_url"], payload)
    if kind != "workflow_run" or "x-gitea-event" in headers:  # Gitea's runs cannot be read
        return None
    run, project = payload["workflow_run"], payload["repository"]
    if run["event"] == FORGES_OWN:
        return None
    number, attempt = int(run["id"]), int(run.get("run_attempt", 1))
    source = (run["head_repository"] or {}).get("id")
    fork = source != project["id"]
    follows_branch = run["event"] in ("push", "pull_request")  # others may run an old commit
    return RunEvent(
        name_of(project["html_url"]),
        str(run["head_branch"]),
        _commit(run["head_sha"]),
        number,
        attempt,
        f"{project['html_url']}/actions/runs/{number}/attempts/{attempt}",
        # A time-out arrives as a cancel. The job reads the run, and tells the two apart.
        red=run["conclusion"] in ("failure", "timed_out", "cancelled", "startup_failure"),
        fork=fork,
        series=(f"fork {source}" if fork else "") if follows_branch else f"run {number}",
    )


def read_gitlab(headers: Mapping[str, str], payload: Any) -> PushEvent | RunEvent | None:
    kind = headers.get("x-gitlab-event")
    if kind == "Push Hook":
        return _pushed(payload["project"]["web_url"], payload)
    if kind != "Pipeline Hook" or payload["object_attributes"].get("source") == "parent_pipeline":
        return None  # a child's failure is read through its parent
    run, project = payload["object_attributes"], payload["project"]
    request, number = payload.get("merge_request"), int(run["id"])
    return RunEvent(
        name_of(project["web_url"]),
        str(request["source_branch"] if request else run["ref"]),
        _commit(run["sha"]),
        number,
        # A retried pipeline keeps its number, and gains jobs.
        max((int(job["id"]) for job in payload.get("builds") or ()), default=1),
        f"{project['web_url']}/-/pipelines/{number}",
        red=run["status"] == "failed",
        fork=bool(request) and request["source_project_id"] != request["target_project_id"],
        # A request's pipeline may test a merge, which is no newer commit of the branch.
        series=f"request {request['iid']}" if request else "",
    )


def _pushed(url: str, payload: Any) -> PushEvent | None:
    branch = re.fullmatch("refs/heads/(.+)", payload["ref"])
    moved = branch and payload["before"] != payload["after"]
    return (
        PushEvent(name_of(url), branch[1], _commit(payload["before"])) if branch and moved else None
    )


def _commit(text: str) -> str:
    if not _COMMIT.fullmatch(text):
        raise InputError("the event names no commit: send the forge's own JSON")
    return text
