"""Publish a proved patch: onto the branch's head, past a person, into one pull request."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Literal, TypeVar

from regreen.errors import InputError, ServiceError
from regreen.evidence import Stop
from regreen.forges import Forge, connect, inert
from regreen.forges.access import Access
from regreen.forges.protocol import OWN_BRANCHES, Project, PullRequest, Wording
from regreen.forges.refusals import ForgeError
from regreen.frozen import frozen
from regreen.git import GitError
from regreen.remote.clone import CleanClone, clean_clone
from regreen.remote.history import History
from regreen.remote.red_run import Destination
from regreen.remote.source import Source, remotes_of
from regreen.repo.checkout import current_branch
from regreen.repo.repository import Repository
from regreen.repo.trees import Tree
from regreen.trace import Handover, Progress, RunWriter

T = TypeVar("T")

MAX_ATTEMPTS = 3  # different patches in one pull request
_MARKER = re.compile(r"<!-- regreen attempt=(\d+) patch=(\w+) -->\s*\Z")


@frozen
class Publication:
    """A patch that passed the gate. `tree` is what was proved, and what a person approves."""

    destination: Destination
    patch: str
    tree: str
    title: str
    body: str
    draft: bool = False

    @property
    def branch(self) -> str:
        red, cause = self.destination.branch, self.destination.cause
        digest = hashlib.sha256(f"{red}\0{cause}".encode()).hexdigest()[:10]
        name = re.sub("[^A-Za-z0-9]+", "-", red)[:40].strip("-") or "fix"
        return f"{OWN_BRANCHES}{name}-{digest}"


@frozen
class Published:
    project: Project
    number: int
    url: str
    branch: str
    commit: str
    action: Literal["opened", "updated", "unchanged"]
    notes: tuple[str, ...] = ()


def local_destination(root: Path, cause: str, access: Access | None = None) -> Destination:
    """Where the fix of a failure that was seen in this checkout would go."""
    access = access or Access.from_environment()
    project, branch = next(iter(remotes_of(root, access.hosts)), None), current_branch(root)
    if project is None:
        raise InputError(
            "--pr needs a remote on GitHub, GitLab or Gitea: for a server of your own, set "
            "GITHUB_SERVER_URL, GITLAB_HOST or GITEA_SERVER_URL"
        )
    if branch is None:
        raise InputError("--pr needs a branch to open the request against: check one out")
    if branch.startswith(OWN_BRANCHES):
        raise InputError(f"{branch} is regreen's own branch: use --apply, or leave the branch")
    with connect(project, access) as forge:
        forge.require_token("--pr")
        if Source.at(forge.git, root).tip(branch) is None:
            raise InputError(f"{project.path} has no branch {branch}: push it, or use --apply")
    return Destination(project, branch, cause)


def prepare(
    publication: Publication,
    repository: Repository,
    prove_again: Callable[[Tree, Tree], Publication | Stop],
    *,
    trace: RunWriter,
    access: Access | None = None,
) -> Publication | Stop:
    """The same patch as proved on the branch's present head, which holds no uncommitted work."""
    trace.add(Progress("publish"), Handover("publication", asdict(publication)))
    branch = publication.destination.branch
    try:
        with connect(publication.destination.project, access) as forge:
            source = Source.at(forge.git, repository.root)
            if stop := _obstacle(forge, publication.destination):
                return stop
            if (tip := source.tip(branch)) is None:
                return _gone(branch)
            source.require(tip)
    except ServiceError as error:
        raise _kept(error, trace) from error
    head = repository.tree(tip)
    try:
        patched = head.apply(publication.patch)
    except GitError:
        said = f"The patch does not apply to the head of {branch} ({tip[:12]}), which differs from"
        advice = "Bring the branch up to date and push it, then run regreen on its next red run."
        return Stop("validation_incomplete", f"{said} what was tested. {advice}")
    if patched.id == publication.tree:
        return publication
    again = prove_again(head, patched)
    if isinstance(again, Publication):
        trace.add(Handover("publication", asdict(again)))
    return again


def publish(
    publication: Publication,
    approve: Callable[[Publication], bool],
    *,
    trace: RunWriter,
    access: Access | None = None,
) -> Published | Stop:
    """Needs nothing but its arguments, and is safe to call again after any failure."""
    try:
        with connect(publication.destination.project, access) as forge:
            forge.require_token("a pull request")
            with clean_clone(forge) as clone:
                result = _publish(forge, clone, publication, approve, trace.id)
    except ServiceError as error:
        raise _kept(error, trace) from error
    if isinstance(result, Published):
        trace.add(Handover("published", asdict(result)))
    return result


def stored_publication(trace: RunWriter) -> Publication | None:
    return _stored(trace, "publication", Publication)


def stored_published(trace: RunWriter) -> Published | None:
    return _stored(trace, "published", Published)


def _publish(
    forge: Forge,
    clone: CleanClone,
    publication: Publication,
    approve: Callable[[Publication], bool],
    run_id: str,
) -> Published | Stop:
    base, branch = publication.destination.branch, publication.branch
    pulls = forge.pulls.from_branch(branch)
    existing = next((pull for pull in pulls if pull.state == "open"), None)
    if stop := _obstacle(forge, publication.destination) or _unwelcome(publication, pulls):
        return stop
    tips = clone.tips(base, branch)
    if base not in tips:
        return _gone(base)
    if clone.patched_tree(tips[base], publication.patch) != publication.tree:
        return _moved(base, run_id)
    if branch in tips and not clone.is_own(tips[branch]):
        said = f"Someone has added to {branch}, so regreen leaves it alone."
        return Stop(None, f"{said} Finish the work there, or delete the branch.", "not_fixed")
    if not approve(publication):
        said = "The patch is proved, and nothing was pushed: a person must approve it."
        return Stop("approval", f"{said} To do so: regreen publish {run_id}")
    if clone.tips(base).get(base) != tips[base]:  # a person may have taken a while
        return _moved(base, run_id)
    wording = _wording(publication, existing)
    commit = clone.push(tips[base], publication.tree, wording.title, branch, tips.get(branch))
    pull, action = _one_request(forge, publication, wording, existing)
    if action == "unchanged" and commit != tips.get(branch):
        action = "updated"
    return Published(forge.project, pull.number, pull.url, branch, commit, action, clone.notes())


def _obstacle(forge: Forge, destination: Destination) -> Stop | None:
    run, branch = destination.run, destination.branch
    if branch.startswith(OWN_BRANCHES):
        return Stop(None, f"{branch} is regreen's own branch: review or close it.", "not_fixed")
    if run and run.fork:
        said = f"{branch} belongs to a fork, where regreen opens no request: hand over the patch."
        return Stop(None, said, "not_fixed")
    return History(forge.runs, run).recovery() if run else None


def _unwelcome(publication: Publication, pulls: list[PullRequest]) -> Stop | None:
    digest = _digest(publication.patch)
    for pull in [pull for pull in pulls if pull.state == "open"] or pulls[:1]:
        attempt, earlier = _marker(pull)
        if pull.state == "closed" and earlier == digest:
            said = f"This patch was offered in {pull.url}, which was closed: reopen it to use it."
            return Stop(None, said, "not_fixed")
        if pull.state == "open" and earlier != digest and attempt >= MAX_ATTEMPTS:
            said = f"{pull.url} has had {attempt} patches for this cause: review or close it."
            return Stop(None, said, "not_fixed")
    return None


def _one_request(
    forge: Forge, publication: Publication, wording: Wording, existing: PullRequest | None
) -> tuple[PullRequest, Literal["opened", "updated", "unchanged"]]:
    if existing is None:
        try:
            base = publication.destination.branch
            return forge.pulls.open(publication.branch, base, wording), "opened"
        except ForgeError:
            # Another run may have been quicker, or the answer to this one was lost.
            pulls = forge.pulls.from_branch(publication.branch)
            if (existing := next((pull for pull in pulls if pull.state == "open"), None)) is None:
                raise
    if existing.title.endswith(wording.title) and existing.body.strip() == wording.body.strip():
        return existing, "unchanged"
    return forge.pulls.update(existing.number, wording), "updated"


def _wording(publication: Publication, existing: PullRequest | None) -> Wording:
    attempt, earlier = _marker(existing) if existing else (0, "")
    digest = _digest(publication.patch)
    marker = f"<!-- regreen attempt={attempt + (digest != earlier)} patch={digest} -->"
    body = f"{inert.fit(publication.body).rstrip()}\n\n{marker}"
    return Wording(inert.title(publication.title), body, publication.draft)


def _marker(pull: PullRequest) -> tuple[int, str]:
    found = _MARKER.search(pull.body)
    return (int(found[1]), found[2]) if found else (0, "")


def _digest(patch: str) -> str:
    """The same when a patch is only carried to a newer head."""
    changed = (line for line in patch.split("\n") if not line.startswith((" ", "@@", "index ")))
    return hashlib.sha256("\n".join(changed).encode()).hexdigest()[:16]


def _gone(branch: str) -> Stop:
    return Stop(None, f"There is no branch {branch} now to open a request against.", "not_fixed")


def _moved(branch: str, run_id: str) -> Stop:
    said = f"{branch} is not what the patch was proved on, so nothing was pushed"
    return Stop(None, f"{said}. To prove it there: regreen fix --resume {run_id} --pr", "not_fixed")


def _kept(error: ServiceError, trace: RunWriter) -> ServiceError:
    return ServiceError(f"{error}. The proved patch is kept: regreen publish {trace.id}")


def _stored(trace: RunWriter, name: str, kind: type[T]) -> T | None:
    from pydantic import TypeAdapter

    data = trace.load().step(name)
    return None if data is None else TypeAdapter(kind).validate_python(data)
