"""The clone that a fix is committed in and pushed from. No project's code has run in it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

from regreen import git
from regreen.errors import ServiceError
from regreen.forges import Forge
from regreen.forges.git import GitFailure
from regreen.forges.github_pulls import GitHubPulls
from regreen.frozen import frozen
from regreen.scratch import scratch_dir

_TRAILER = "Regreen-Tree"
_NO_CI = (
    "If this was the workflow's own GITHUB_TOKEN, CI on the fix waits until a person approves its "
    "runs, or does not start. With an App's or a person's token it starts by itself."
)


@contextmanager
def clean_clone(forge: Forge) -> Iterator["CleanClone"]:
    with scratch_dir() as path:
        forge.git.git(path, "init", "-q", "--template=")
        yield CleanClone(forge, path)


@frozen
class CleanClone:
    forge: Forge
    path: Path

    def tips(self, *branches: str) -> dict[str, str]:
        return self.forge.git.tips(self.path, *branches)

    def fetch(self, commit: str) -> None:
        if not self.forge.git.has(self.path, commit):
            self.forge.git.fetch(self.path, commit, depth=1)

    def patched_tree(self, commit: str, patch: str) -> str | None:
        self.fetch(commit)
        self._git("read-tree", commit)
        options = ("--cached", "--unidiff-zero", "--whitespace=nowarn")
        try:
            self.forge.git.git(self.path, "apply", *options, stdin=patch.encode())
        except GitFailure:
            return None
        return self._git("write-tree")

    def is_own(self, commit: str) -> bool:
        """A commit of regreen's names its own tree, so an amended or added one shows."""
        self.fetch(commit)
        lines = self._git("cat-file", "commit", commit).split("\n")
        return f"{_TRAILER}: {lines[0].removeprefix('tree ')}" in lines

    def push(self, parent: str, tree: str, subject: str, branch: str, earlier: str | None) -> str:
        """Make `branch` one commit on `parent`, unless it has left `earlier` meanwhile."""
        wanted = f"tree {tree}\nparent {parent}\n"
        if earlier and self._git("cat-file", "commit", earlier).startswith(wanted):
            return earlier
        message = f"{subject}\n\n{_TRAILER}: {tree}\n"
        commit = self._signed_by_github(parent, tree, message) or self._commit(
            parent, tree, message
        )
        ref = f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{earlier or ''}"
        self._git("push", "-q", "--no-verify", lease, "--", self.forge.git.url, f"{commit}:{ref}")
        return commit

    def notes(self) -> tuple[str, ...]:
        return (_NO_CI,) if self._is_app and os.environ.get("GITHUB_ACTIONS") else ()

    @property
    def _is_app(self) -> bool:
        host = self.forge.host
        return host.forge == "github" and (host.token or "").startswith("ghs_")

    def _commit(self, parent: str, tree: str, message: str) -> str:
        git, env = self.forge.git, dict[str, str]()
        for role in ("AUTHOR", "COMMITTER"):
            if not git.ask(self.path, "-c", "user.useConfigOnly=true", "var", f"GIT_{role}_IDENT"):
                env |= {f"GIT_{role}_NAME": "regreen", f"GIT_{role}_EMAIL": "regreen@invalid"}
        signs = git.ask(self.path, "config", "--type=bool", "commit.gpgSign") == "true"
        words = ("commit-tree", tree, "-p", parent, *(["-S"] if signs else []))
        return git.git(self.path, *words, stdin=message.encode(), env=env)

    def _signed_by_github(self, parent: str, tree: str, message: str) -> str | None:
        """An App has no key of its own, but GitHub signs a commit that it makes for one."""
        if not self._is_app:
            return None
        pulls = cast(GitHubPulls, self.forge.pulls)  # only GitHub has Apps
        fields = self._git("diff-tree", "-r", "-z", parent, tree).split("\0")
        files = []
        for details, path in zip(fields[::2], fields[1::2], strict=False):
            old_mode, mode, _, blob, status = details.removeprefix(":").split()
            content = None if status == "D" else git.run(self.path, "cat-file", "blob", blob).stdout
            files.append((path, old_mode if status == "D" else mode, content))
        base_tree = self._git("rev-parse", f"{parent}^{{tree}}")
        with suppress(ServiceError):  # an unsigned commit may do, and its push says why if not
            commit = pulls.signed_commit(parent, base_tree, files, message)
            self.forge.git.fetch(self.path, commit)
            return commit if self._git("rev-parse", f"{commit}^{{tree}}") == tree else None
        return None

    def _git(self, *words: str) -> str:
        return self.forge.git.git(self.path, *words)
