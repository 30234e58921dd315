"""From what the user typed, or a git remote's address, to a project and a run."""

import re
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from regreen.errors import InputError
from regreen.forges.access import Access, Host
from regreen.forges.protocol import ForgeName, Project, Target

_NAME = r"(?!\.\.?(?:[/@]|$))[A-Za-z0-9_.][A-Za-z0-9_.-]*"
_OWNED, _NESTED = f"(?P<path>{_NAME}/{_NAME})", f"(?P<path>{_NAME}(?:/{_NAME})+?)"
_ID = "[0-9]{1,18}"
_SHORTHAND = re.compile(rf"{_NESTED}(?:@(?P<branch>\S+))?")
_REMOTE = re.compile(
    r"(?:[a-z+]+://(?:[^/]*@)?(?P<host>[^/]+)/|(?:[^/]*@)?(?P<ssh_host>[^/:]+):/?)"
    r"(?P<path>.+?)(?:\.git)?/?"
)

# Pages that name a run, in the order in which an unknown host is tried.
_PAGES: dict[ForgeName, tuple[str, ...]] = {
    "github": (
        rf"{_OWNED}/actions/runs/(?P<run>{_ID})(?:/attempts/(?P<attempt>{_ID}))?"
        rf"(?:/job/(?P<job>{_ID})|/.*)?",
        rf"{_OWNED}/runs/(?P<job>{_ID})",
        rf"{_OWNED}/pull/(?P<pull_request>{_ID})(?:/.*)?",
    ),
    "gitlab": (
        rf"{_NESTED}(?:/-)?/pipelines/(?P<run>{_ID})(?:/.*)?",
        rf"{_NESTED}(?:/-)?/jobs/(?P<job>{_ID})(?:/.*)?",
        rf"{_NESTED}(?:/-)?/merge_requests/(?P<pull_request>{_ID})(?:/.*)?",
    ),
}
# Pages that name only a project, which do not tell what kind of forge their host is.
_PROJECT_PAGES: dict[ForgeName, tuple[str, ...]] = {
    "github": (rf"{_OWNED}(?:/actions|/tree/(?P<branch>.+))?",),
    "gitlab": (rf"{_NESTED}(?:/-/pipelines|/-/tree/(?P<branch>.+))?",),
}


def looks_like_target(text: str) -> bool:
    return bool(re.match(rf"https?://|{_ID}$", text) or _SHORTHAND.fullmatch(text))


def parse_target(
    text: str | None, access: Access, nearby: Sequence[Project], branch: str | None
) -> Target:
    """`nearby` and `branch` describe the checkout at hand, which fills in what `text` omits."""
    if text and re.match("https?://", text):
        return _parse_url(text, access)
    if text and (short := _SHORTHAND.fullmatch(text)):
        return Target(_named(short["path"], access, nearby), branch=short["branch"])
    if text and not re.fullmatch(_ID, text):
        raise InputError(f"{text!r} is not a run's URL, a run id or OWNER/REPO[@BRANCH]")
    if not nearby:
        raise InputError(
            "found no checkout with a remote on GitHub or GitLab: give a run's URL, a log file or "
            "a command (for a server of your own, set GITHUB_SERVER_URL or GITLAB_HOST)"
        )
    if text:
        return Target(nearby[0], run=int(text))
    return Target(nearby[0], branch=branch, or_any_branch=True)


def project_of_remote(address: str, hosts: Sequence[Host]) -> Project | None:
    remote = _REMOTE.fullmatch(address)
    if remote is None:
        return None
    name = (remote["host"] or remote["ssh_host"]).lower()
    for host in hosts:
        site = urlsplit(host.server.lower())
        if address.startswith(("http://", "https://")):
            matches = name == site.netloc
        else:  # SSH has its own port, and people give a host one alias for each account
            matches = name.partition(":")[0].removeprefix("ssh.") == site.hostname
            matches = matches or name.startswith(f"{site.hostname}-")
        path = remote["path"].removeprefix(f"{site.path[1:]}/")
        if matches and re.fullmatch(_NESTED, path):
            return Project(host.forge, host.server, path)
    return None


def _named(path: str, access: Access, nearby: Sequence[Project]) -> Project:
    if same := [project for project in nearby if project.path.lower() == path.lower()]:
        return same[0]
    able = [h for h in access.hosts if h.forge == "gitlab" or path.count("/") == 1]
    if not able:
        raise InputError(f"{path} is not a file, nor a project of a known forge: check the name")
    host = next((host for host in able if host.token), able[0])
    return Project(host.forge, host.server, path)


def _parse_url(url: str, access: Access) -> Target:
    try:
        parts = urlsplit(url)
        origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower().removeprefix('www.')}"
        _ = parts.port, origin.encode("ascii")  # each raises if it is malformed
    except ValueError as error:
        raise InputError(f"that URL is malformed ({error}): copy it again") from error
    address = origin + unquote(parts.path).rstrip("/").removesuffix(".git")
    known = [host for host in access.hosts if address.lower().startswith(f"{host.server.lower()}/")]
    for host in known or [Host(forge, origin) for forge in _PAGES]:
        pages = _PAGES.get(host.forge, ()) + (_PROJECT_PAGES.get(host.forge, ()) if known else ())
        for page in pages:
            if found := re.fullmatch(page, address[len(host.server) + 1 :]):
                named = {key: value for key, value in found.groupdict().items() if value}
                project = Project(host.forge, host.server, named.pop("path"))
                branch = named.pop("branch", None)
                numbers = (named.get(key) for key in ("run", "attempt", "job", "pull_request"))
                run, attempt, job, pull = (int(number) if number else None for number in numbers)
                return Target(project, run, attempt, job, pull, branch)
    raise InputError(
        f"{address} is not a run, job, pipeline or pull request of GitHub or GitLab: "
        "give one of those, or save the log and give the file"
    )
