"""A run's source: the user's checkout or a cached clone, with the commits that matter fetched."""

import fcntl
import hashlib
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from regreen import git
from regreen.forges.access import Host
from regreen.forges.git import GitFailure, Remote
from regreen.forges.protocol import CiRun, Project
from regreen.forges.targets import project_of_remote
from regreen.frozen import frozen
from regreen.repo.checkout import current_branch
from regreen.scratch import remove_tree
from regreen.settings import home

_DAY, _KEPT_DAYS = 24 * 3600, 14
_FULL_SHA = re.compile("[0-9a-f]{40}(?:[0-9a-f]{24})?")
_MERGE = re.compile(rb"HEAD is now at \w+ Merge ([0-9a-f]{40}) into ([0-9a-f]{40})")
_CHECKOUT_WITHIN = 4 * 1024**2  # bytes from the start of a log


def remotes_of(checkout: Path | None, hosts: tuple[Host, ...]) -> dict[Project, str]:
    """Each project that the checkout knows, with its address; the branch's own first."""
    if checkout is None:
        return {}
    config = git.ask(checkout, "config", "--get-regexp", r"^remote\..*\.url$")
    urls = dict(re.findall(r"^remote\.(\S+)\.url (.+)$", config, re.MULTILINE))
    own = git.ask(checkout, "config", f"branch.{current_branch(checkout)}.remote")
    found: dict[Project, str] = {}
    for name in sorted(urls, key=lambda name: (name != own, name != "origin")):
        # The second is what `insteadOf` makes of a short form.
        project = project_of_remote(urls[name], hosts) or project_of_remote(
            git.ask(checkout, "remote", "get-url", "--", name), hosts
        )
        if project:
            found.setdefault(project, urls[name])
    return found


@frozen
class Source:
    remote: Remote
    root: Path
    cached: bool

    @classmethod
    def at(cls, remote: Remote, root: Path) -> "Source":
        known = remotes_of(root, (remote.host,))
        path = remote.project.path.lower()
        own = (address for project, address in known.items() if project.path.lower() == path)
        remote.checkouts_address = next(own, None)
        return cls(remote, root, cached=(root / ".git" / "regreen.lock").exists())

    def require(self, commit: str) -> None:
        if not _FULL_SHA.fullmatch(commit):
            raise GitFailure(f"{commit!r} is not a commit's full name: check the forge's address")
        with _locked(self.root) if self.cached else nullcontext():
            if not self.remote.has(self.root, commit):
                self.remote.fetch(self.root, commit)
            if self.cached:  # a ref keeps it, and spares the next fetch its history
                self.remote.git(
                    self.root, "update-ref", f"refs/regreen/{_today()}-{commit}", commit
                )

    def obtain(self, commit: str) -> bool:
        try:
            self.require(commit)
        except GitFailure:
            return False
        return True

    def tip(self, branch: str) -> str | None:
        return self.remote.tips(self.root, branch).get(branch)

    def read(self, commit: str, path: str) -> str:
        return self.remote.ask(self.root, "cat-file", "blob", f"{commit}:{path}") or ""

    def parents(self, commit: str) -> list[str]:
        # Read from the object: a shallow clone hides its oldest commits' parents from rev-list.
        header = self.remote.git(self.root, "cat-file", "commit", commit).partition("\n\n")[0]
        return re.findall(r"^parent (\w+)$", header, re.MULTILINE)

    def ancestors(self, commit: str) -> frozenset[str]:
        listed = self.remote.git(self.root, "rev-list", "--max-count=20000", commit)
        return frozenset(listed.split())

    def tested(self, run: CiRun, named: str | None, log: Path | None) -> str:
        """A log is believed only about a merge of the run's own commit: anyone can write in it."""
        if not run.on_merge or named in (None, run.head):
            return run.head
        if named and self.obtain(named):
            return named if run.head in self.parents(named)[1:] else run.head
        return (log and self._rebuilt_merge(run.head, log)) or run.head

    def _rebuilt_merge(self, head: str, log: Path) -> str | None:
        with log.open("rb") as file:
            merge = _MERGE.search(file.read(_CHECKOUT_WITHIN))
        if not merge or merge[1].decode() != head or not self.obtain(base := merge[2].decode()):
            return None
        tree = self.remote.ask(self.root, "merge-tree", "--write-tree", base, head)
        if tree is None:
            return None
        # A fixed author and date give the same commit wherever it is rebuilt.
        fixed = {"NAME": "regreen", "EMAIL": "regreen@invalid", "DATE": "@0 +0000"}
        env = {f"GIT_{role}_{k}": v for role in ("AUTHOR", "COMMITTER") for k, v in fixed.items()}
        words = ("commit-tree", tree, "-p", base, "-p", head, "-m", f"Merge {head} into {base}")
        return self.remote.git(self.root, *words, env=env)


def source_for(remote: Remote, commit: str, checkout: Path | None, cache: Path | None) -> Source:
    source = Source.at(remote, checkout) if checkout else None
    if source is None or not (remote.checkouts_address or remote.has(source.root, commit)):
        source = _cached_clone(remote, cache or home() / "clones")
    source.require(commit)
    return source


def _cached_clone(remote: Remote, cache: Path) -> Source:
    """Checked out at the default branch, so that its files are the trusted settings."""
    digest = hashlib.sha256(remote.project.url.lower().encode()).hexdigest()[:12]
    root = cache / digest / remote.project.path.rpartition("/")[2]
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    prune_clones(cache)
    with _locked(root):
        for stale in ("index.lock", "HEAD.lock", "config.lock"):  # left by a killed run
            (root / ".git" / stale).unlink(missing_ok=True)
        remote.git(root, "init", "-q")
        remote.git(root, "config", "remote.origin.url", remote.url)
        remote.fetch(root, "+HEAD:refs/regreen/default")
        remote.git(root, "checkout", "-q", "--force", "--detach", "refs/regreen/default")
        _drop_old_commits(root)
    return Source(remote, root, cached=True)


def prune_clones(cache: Path) -> None:
    """Remove the clones that no run has used for two weeks."""
    for lock in list(cache.glob("*/*/.git/regreen.lock")):
        with suppress(OSError), lock.open() as held:
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if lock.stat().st_mtime < time.time() - _KEPT_DAYS * _DAY:
                # Renamed first, so that a run which waits for the lock starts a new clone.
                remove_tree(lock.parents[2].rename(cache / f"old-{uuid.uuid4().hex}"))


def _drop_old_commits(root: Path) -> None:
    """Of a clone that stays in use. They go a week's worth at a time, since collecting is slow."""
    names = git.ask(root, "for-each-ref", "--format=%(refname)", "refs/regreen").split()
    days = {name: re.match(r"refs/regreen/(\d+)-", name) for name in names if "default" not in name}
    ages = {name: _today() - int(day[1] if day else 0) for name, day in days.items()}
    if max(ages.values(), default=0) > _KEPT_DAYS + 7:
        old = "".join(f"delete {name}\n" for name, age in ages.items() if age > _KEPT_DAYS)
        git.run(root, "update-ref", "--stdin", stdin=old.encode())
        git.run(root, "gc", "--quiet", "--prune=1.day.ago", config=["gc.reflogExpire=now"])


def _today() -> int:
    return int(time.time() // _DAY)


@contextmanager
def _locked(root: Path) -> Iterator[None]:
    """Also marks the clone as used now."""
    path = root / ".git" / "regreen.lock"
    while True:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if path.exists():  # else it was pruned meanwhile
                path.touch()
                yield
                return
