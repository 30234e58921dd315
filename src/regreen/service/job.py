"""What the service queues, and how it names and reaches a repository."""

import time
from contextlib import closing
from typing import Literal

from regreen.errors import InputError
from regreen.forges.access import Access, Host
from regreen.forges.targets import parse_target
from regreen.frozen import frozen

Action = Literal["explain", "comment", "fix", "publish"]


@frozen
class QueuedJob:
    """It is stored as it stands, so it holds no secret."""

    id: str
    run: str
    tenant: str
    repository: str  # see name_of; empty for an uploaded log
    action: Action | Literal["answer", "approve"]
    target: str | None = None  # a URL
    log: str | None = None  # the raw reference of an upload
    ci_job: str | None = None
    note: str | None = None
    allow: str | None = None  # the kind of change that a person has approved
    choose: int | None = None  # the option that a person has taken
    retries: tuple[int, ...] = ()  # seconds to wait before each new try, if a forge or model fails


def name_of(url: str) -> str:
    """Such as github.com/acme/shop. Forges ignore case, so limits and allowlists must too."""
    return url.partition("://")[2].lower()


def named_by(url: str, hosts: tuple[Host, ...]) -> str:
    """The repository that a job will read, given this address of a run or request."""
    access = Access(hosts)
    project = parse_target(url, access, (), None).project
    access.host_of(project)
    return name_of(project.url)


def app_token(host: Host, path: str, app_id: str, private_key: str) -> str:
    """A GitHub App's token for one repository. It lasts an hour."""
    import jwt

    from regreen.forges.api import Api
    from regreen.forges.github import headers

    now = int(time.time())
    try:
        claim = jwt.encode({"iss": app_id, "iat": now - 60, "exp": now + 480}, private_key, "RS256")
    except (jwt.PyJWTError, ValueError, TypeError):
        raise InputError("REGREEN_APP_KEY is no RSA private key: give the PEM text") from None
    with closing(Api(host, headers(claim), lambda _: None)) as api:
        installation = api.get(f"/repos/{path}/installation")["id"].number
        address = f"/app/installations/{installation}/access_tokens"
        return api.send("POST", address, repositories=[path.partition("/")[2]])["token"].text
