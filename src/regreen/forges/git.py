"""Git's side of a forge: fetching and pushing, with the token in neither argv nor a file."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from regreen import git, process
from regreen.errors import ServiceError
from regreen.forges.access import Host
from regreen.forges.protocol import Project
from regreen.redact import last_words

# Git asks a helper again after a redirect, so unlike a header this cannot follow one elsewhere.
_HELPER = '!f() { echo username=x-access-token; echo "password=$REGREEN_GIT_TOKEN"; }; f'
_SECONDS = 1800

_REMEDIES = {
    "create or update workflow": "a change to a workflow needs a token with the 'workflow' scope",
    "stale info": "someone pushed to regreen's branch meanwhile; try again",
    "signature": "the branch takes only signed commits; set commit.gpgSign, or use an App's token",
    "403": "use a token that may write to the repository ('contents: write')",
    "hook declined": "allow pushes to regreen/* in the repository's rules",
}


class GitFailure(ServiceError):
    pass


@dataclass
class Remote:
    project: Project
    host: Host
    personal: bool
    advertised: Callable[[], list[str]]  # the addresses that the forge gives for cloning
    checkouts_address: str | None = None
    _working_address: str | None = None

    @property
    def url(self) -> str:
        return self._working_address or f"{self.project.url}.git"

    def git(
        self, cwd: Path, *words: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> str:
        environment = {**self._environment(), **(env or {})}
        done = git.run(
            cwd, *words, config=self._login(), env=environment, stdin=stdin, timeout=_SECONDS
        )
        if done.exit_code:
            said = last_words(done.stderr.decode(errors="replace"), 400) or "no answer"
            raise GitFailure(
                f"git {words[0]} failed for {self.project.url} ({said}): {self._remedy(said)}"
            )
        return done.stdout.decode(errors="replace").strip()

    def ask(self, cwd: Path, *words: str) -> str | None:
        """A question to which git's failure is the answer no."""
        try:
            return self.git(cwd, *words)
        except GitFailure:
            return None

    def has(self, root: Path, commit: str) -> bool:
        return self.ask(root, "cat-file", "-e", "--end-of-options", f"{commit}^{{commit}}") == ""

    def fetch(self, root: Path, *wanted: str, depth: int = 0) -> None:
        """Objects only: no branch, tag or FETCH_HEAD of `root` moves unless `wanted` says so."""
        options = ["-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"]
        options += ["--refmap=", *([f"--depth={depth}"] if depth else [])]
        self._read(root, ["fetch", *options], wanted)

    def tips(self, cwd: Path, *branches: str) -> dict[str, str]:
        """The commit at each of the branches that exists."""
        names = {f"refs/heads/{branch}": branch for branch in branches}
        rows = self._read(cwd, ["ls-remote"], tuple(names)).splitlines()
        pairs = (row.split("\t") for row in rows)
        return {names[ref]: commit for commit, ref in pairs if ref in names}

    def _read(self, cwd: Path, command: list[str], refs: tuple[str, ...]) -> str:
        """Some servers take only SSH, or serve git at another address than their pages."""
        try:
            return self.git(cwd, *command, "--", self.url, *refs)
        except GitFailure:
            if self._working_address:
                raise
            failed = self.url
            working = (a for a in self._addresses() if self.ask(cwd, "ls-remote", "--", a, "HEAD"))
            self._working_address = next(working, failed)
            if self.url == failed:
                raise
        return self.git(cwd, *command, "--", self.url, *refs)

    def _addresses(self) -> Iterator[str]:
        yield self.url
        if self.personal:  # a tenant's server must not send git to this machine's files or keys
            yield from filter(None, [self.checkouts_address])
            yield from (address for address in self.advertised() if address != self.url)

    def _login(self) -> tuple[str, ...]:
        if not self.host.token:
            return ()
        # The empty value keeps the user's own helpers from saving the token.
        key = f"credential.{self.host.server}.helper"
        return f"{key}=", f"{key}={_HELPER}"

    def _environment(self) -> dict[str, str]:
        env = process.user_environment()
        env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_LFS_SKIP_SMUDGE": "1", "LC_ALL": "C"}
        if self.host.token:
            env["REGREEN_GIT_TOKEN"] = self.host.token
        if not self.personal:  # a tenant must not borrow the operator's logins or signing key
            env |= git.NO_USER_CONFIG | {"HOME": os.devnull}
            env |= {"GIT_CONFIG_COUNT": "0", "GIT_ASKPASS": ""}
        return env

    def _remedy(self, said: str) -> str:
        if "could not read Username" in said or "Authentication failed" in said:
            return self.host.token_advice
        known = (remedy for sign, remedy in _REMEDIES.items() if sign in said)
        return next(known, "check the network, the disk and the token's rights, then try again")
