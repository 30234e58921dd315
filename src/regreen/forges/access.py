"""Which hosts are forges, and the token of each. A token goes only to its own host."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import field, replace
from urllib.parse import urlsplit

from regreen import process
from regreen.errors import InputError
from regreen.forges.protocol import ForgeName, Project
from regreen.frozen import frozen

GITHUB, GITLAB = "https://github.com", "https://gitlab.com"
_ADDRESS = re.compile(r"https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?:/[\w./~-]*)?")


@frozen
class Host:
    forge: ForgeName
    server: str
    token: str | None = field(default=None, repr=False)
    api: str | None = None

    @property
    def name(self) -> str:
        return urlsplit(self.server).netloc

    @property
    def api_url(self) -> str:
        if self.api:
            return self.api.rstrip("/")
        if self.forge == "github" and (self.server == GITHUB or self.name.endswith(".ghe.com")):
            return f"https://api.{self.name}"
        version = {"github": 3, "gitlab": 4, "gitea": 1}[self.forge]
        return f"{self.server}/api/v{version}"

    @property
    def token_advice(self) -> str:
        if self.forge == "gitea":
            return f"set GITEA_TOKEN and GITEA_SERVER_URL={self.server}"
        if self.forge == "gitlab":
            where = "" if self.server == GITLAB else f" and GITLAB_HOST={self.server}"
            return f"set GITLAB_TOKEN (an access token with the scope 'api'){where}"
        if self.server == GITHUB:
            return "set GH_TOKEN, or run 'gh auth login'"
        return f"set GH_TOKEN and GITHUB_SERVER_URL={self.server}, or run 'gh auth login'"


@frozen
class Access:
    hosts: tuple[Host, ...]
    personal: bool = False  # the user's own machine: gh's login and git's configuration apply

    @classmethod
    def from_environment(cls) -> "Access":
        return cls((*_github_hosts(), *_gitlab_hosts(), *_gitea_hosts()), personal=True)

    def host_of(self, project: Project) -> Host:
        wanted = (project.forge, project.server.lower())
        known = (host for host in self.hosts if (host.forge, host.server.lower()) == wanted)
        host = next(known, None)
        if host is None and not self.personal:  # a service goes only where it was told to
            raise InputError(f"{project.server} is not a forge that is set up here: add it first")
        host = host or Host(project.forge, project.server)
        if self.personal and host.forge == "github" and not host.token:
            return replace(host, token=_gh_token(host))
        return host


def _github_hosts() -> Iterator[Host]:
    token, api = _variable("GH_TOKEN", "GITHUB_TOKEN"), _address("GITHUB_API_URL")
    server = _address("GITHUB_SERVER_URL", "GH_HOST") or _server_of(api)
    if server == GITHUB:
        yield Host("github", GITHUB, token, api)
        return
    enterprise = _variable("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
    # Beside gh's own GH_HOST, GH_TOKEN means what it means to gh: the token for github.com.
    is_named = api or _variable("GITHUB_SERVER_URL") or server.endswith(".ghe.com")
    is_its_own = bool(is_named and not enterprise)
    yield Host("github", server, token if is_its_own else enterprise, api)
    yield Host("github", GITHUB, None if is_its_own else token)


def _server_of(api: str | None) -> str:
    """The site that GITHUB_API_URL belongs to, where the address tells."""
    parts = urlsplit(api or "")
    if parts.path.rstrip("/") == "/api/v3" or parts.netloc.startswith("api."):
        return f"{parts.scheme}://{parts.netloc.removeprefix('api.')}"
    return GITHUB


def _gitlab_hosts() -> Iterator[Host]:
    server = _address("GITLAB_HOST", "GITLAB_URL", "CI_SERVER_URL") or GITLAB
    yield Host("gitlab", server, _variable("GITLAB_TOKEN"))
    if server != GITLAB:
        yield Host("gitlab", GITLAB)


def _gitea_hosts() -> Iterator[Host]:
    if server := _address("GITEA_SERVER_URL"):
        yield Host("gitea", server, _variable("GITEA_TOKEN"))


def _variable(*names: str) -> str | None:
    for name in names:
        if value := os.environ.get(name, "").strip():
            if not (value.isascii() and value.isprintable()):
                raise InputError(f"{name} holds a line break or a stray character: set it again")
            return value
    return None


def _address(*names: str) -> str | None:
    value = _variable(*names)
    address = value and (value if "://" in value else f"https://{value}").rstrip("/")
    if address and not _ADDRESS.fullmatch(address):
        given = next(name for name in names if _variable(name))
        raise InputError(f"{given} is not a server's address: write it as https://HOST")
    return address


def _gh_token(host: Host) -> str | None:
    if not shutil.which("gh") or not host.server.startswith("https://"):
        return None
    # Given these, gh would hand them out for a host that they were not meant for.
    env = {k: v for k, v in process.user_environment().items() if not k.endswith("_TOKEN")}
    asked = process.run(["gh", "auth", "token", "--hostname", host.name], env=env, timeout=20)
    return asked.stdout.decode().strip() if asked.exit_code == 0 else None
