"""The user's repository. New objects go to a scratch store, never to theirs."""

import itertools
import os
import re
import shutil
import subprocess
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from regreen import git, process
from regreen.ecosystems import roles
from regreen.errors import InputError
from regreen.git import GitError
from regreen.repo.objects import GitObject, Objects
from regreen.repo.plumbing import (
    join_names,
    split_names,
    without_caches,
)
from regreen.repo.trees import SUBMODULE, Entry, Tree
from regreen.scratch import scratch_dir

# The user's configuration must neither hide edits nor change a patch's form.
_SETTINGS = (
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.quotePath=true",
    "apply.ignoreWhitespace=no",
    "log.showSignature=false",
    "fetch.writeCommitGraph=false",
)
_FETCH_SECONDS = 60
_NOBODY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "regreen", "EMAIL": "regreen@localhost", "DATE": "@0 +0000"}.items()
}


def find_root(start: Path) -> Path | None:
    """The top of the checkout around `start`."""
    if not start.is_dir():
        raise InputError(f"{start} is not a directory: give --repo a git checkout")
    env = {**process.user_environment(), "LC_ALL": "C"}
    found = git.run(start, "rev-parse", "--show-toplevel", env=env)
    if advice := re.search(rb"git config --global --add safe\.directory .*", found.stderr):
        raise InputError(
            f"git distrusts {start}, which another user owns: "
            f"if you trust it, run {os.fsdecode(advice[0])}"
        )
    return Path(os.fsdecode(found.stdout.removesuffix(b"\n"))) if found.exit_code == 0 else None


@contextmanager
def open_repository(start: Path) -> Iterator["Repository"]:
    root = find_root(start)
    if root is None:
        raise InputError(f"{start} is not in a git repository: run this in one, or pass --repo")
    with scratch_dir() as store, closing(Repository(root, store)) as repository:
        yield repository


class Repository:
    def __init__(self, root: Path, store: Path) -> None:
        self.root = root
        self.objects = store / "objects"  # new objects, and by alternates all of the user's
        self.shallow_file = store / "shallow"  # a copy, so that deepening leaves the user's alone
        self._store = store
        self._tree_ids: dict[str, str] = {}
        self._submodules: dict[str, Repository] = {}
        self._is_offline = False
        self._reader = Objects(self._started)
        # Trees never change, so what git says about them holds.
        self.about_trees = lru_cache(maxsize=64)(self.git)
        self.entries_of = lru_cache(maxsize=8)(self._entries)
        names = ("objects", "index", "shallow", "config")
        asked = [word for name in names for word in ("--git-path", name)]
        answer = git.run(root, "rev-parse", *asked).stdout.splitlines()
        objects, self._user_index, shallow, self._user_config = (
            root / os.fsdecode(p) for p in answer
        )
        (self.objects / "info").mkdir(parents=True)
        (self.objects / "info" / "alternates").write_bytes(os.fsencode(objects))
        if shallow.exists():
            shutil.copyfile(shallow, self.shallow_file)
        self._partial = any(objects.glob("pack/*.promisor"))

    def git(
        self,
        *words: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float = 600,
        config: Sequence[str] = (),
    ) -> bytes:
        env, config = self._environment | dict(env or {}), (*config, *_SETTINGS)
        return git.checked(
            git.run(self.root, *words, config=config, env=env, stdin=stdin, timeout=timeout)
        )

    def close(self) -> None:
        self._reader.close()
        for submodule in self._submodules.values():
            submodule.close()

    def submodule(self, path: str) -> "Repository | None":
        """None unless the user has checked it out."""
        if path not in self._submodules and (self.root / path / ".git").exists():
            store = self._store / f"submodule-{len(self._submodules)}"
            self._submodules[path] = Repository(self.root / path, store)
        return self._submodules.get(path)

    @property
    def _environment(self) -> dict[str, str]:
        return process.user_environment() | {
            "GIT_OBJECT_DIRECTORY": str(self.objects),
            "GIT_SHALLOW_FILE": str(self.shallow_file),
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_DIFF_OPTS": "",
        }

    def _started(self, *words: str) -> AbstractContextManager[subprocess.Popen[bytes]]:
        argv, env = git.argv(words, _SETTINGS), self._environment
        return process.started(
            argv, cwd=self.root, env=env, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
        )

    def resolve(self, ref: str) -> str | None:
        """The full SHA of a commit that this repository has."""
        if "\n" not in ref:
            with suppress(GitError):
                return self._found([f"{ref}^{{commit}}"], content=False)[0].id
        return None

    def tree(self, ref: str) -> Tree:
        """A commit's tree. One that is named in full and absent is asked of the remote."""
        commit = self.resolve(ref)
        if commit is None and re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", ref):
            self._fetch([ref], *(["--depth=2"] if self.shallow_file.exists() else []))
            commit = self.resolve(ref)
        if commit is None:
            raise InputError(f"{self.root} has no commit {ref!r}: fetch it or check the spelling")
        if commit not in self._tree_ids:
            self._tree_ids[commit] = self._found([f"{commit}^{{tree}}"], content=False)[0].id
        return Tree(self, self._tree_ids[commit], commit)

    def history(self, commit: str, count: int) -> list[str]:
        """`commit` and its first parents, `count` at most. A shallow clone is deepened."""
        asked = ("rev-list", "--first-parent", f"--max-count={count}", commit, "--")
        commits = self.git(*asked).decode().split()
        cut_off = self.shallow_file.exists() and commits[-1] in self.shallow_file.read_text()
        if len(commits) < count and cut_off:
            self._fetch([commit], f"--depth={count}")
            commits = self.git(*asked).decode().split()
        if (missing := self._missing(commits[1:])) and not self._is_offline:
            self._fetch(
                missing[:1], "--filter=blob:none"
            )  # if the remote answers, the rest can wait
        if missing and self._is_offline:
            return [commits[0], *itertools.takewhile(self.has_files, commits[1:])]
        return commits

    def has_files(self, revision: str) -> bool:
        """A partial clone's missing blobs are fetched in one request, where git makes one each."""
        if (missing := self._missing([revision])) and not self._is_offline:
            self._fetch(missing, "--filter=blob:none")
        return not (missing and self._is_offline)

    def _missing(self, revisions: Sequence[str]) -> list[str]:
        if not (self._partial and revisions):
            return []
        words = ("rev-list", "--objects", "--no-object-names", "--missing=print", "--no-walk")
        listed = self.git(*words, "--stdin", stdin="\n".join(revisions).encode())
        return [row[1:] for row in listed.decode().split() if row.startswith("?")]

    def _fetch(self, objects: Sequence[str], *options: str) -> None:
        """Fetch objects into the store. Offline, the caller makes do with what is here."""
        remotes = self.git("remote").decode().split()
        if not remotes:
            return
        # In a repository of its own: a fetch rewrites the shallow file of the one that it runs in.
        own = {"GIT_DIR": str(self._store)}
        hash_name = self.git("rev-parse", "--show-object-format").decode().strip()
        self.git("init", "--bare", "--template=", f"--object-format={hash_name}", env=own)
        config = [f"include.path={self._user_config}"]
        if self._partial:  # told which commits are here, a server takes their blobs for granted
            config += ["fetch.negotiationAlgorithm=noop"]
        remote = "origin" if "origin" in remotes else remotes[0]
        quiet = ("--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--refmap=")
        try:
            words = ("fetch", *quiet, *options, "--stdin", "--", remote)
            wanted = "\n".join(objects).encode()
            self.git(*words, stdin=wanted, env=own, timeout=_FETCH_SECONDS, config=config)
        except GitError:
            self._is_offline = self._partial
        self._reader.close()  # it knows where history was cut off before

    def working_tree(self, leave_out: Callable[[Path], bool] = lambda _: False) -> Tree:
        """The checkout as it stands, untracked files included; not .env*, caches or the ignored.

        `leave_out` is asked about each untracked file.
        """
        with self.index() as env:
            if self._user_index.exists():
                shutil.copy2(self._user_index, env["GIT_INDEX_FILE"])
            self._reveal_edits(env)
            self.git("add", "--update", env=env)
            ignored = (
                "--exclude-standard",
                *(f"--exclude={each}" for each in roles.listed("caches")),
            )
            listed = split_names(self.git("ls-files", "-z", "--others", *ignored, env=env))
            own = without_caches(listed, roles.listed("cache_marks"))
            wanted = [path for path in own if not leave_out(self.root / path)]
            if new := join_names(wanted):
                self.git("update-index", "--add", "--replace", "-z", "--stdin", stdin=new, env=env)
            edited = self._edited_submodules(env) if (self.root / ".gitmodules").exists() else {}
            return Tree(self, self.write_tree(env), self.resolve("HEAD")).with_entries(edited)

    def _edited_submodules(self, env: Mapping[str, str]) -> dict[str, Entry]:
        """Their uncommitted work becomes a commit, which is the same for the same work."""
        words = ("diff-files", "-z", "--name-only", "--ignore-submodules=none")
        edited = {}
        for path in split_names(self.git(*words, env={**env, "GIT_OPTIONAL_LOCKS": "0"})):
            if (module := self.submodule(path)) and (tree := module.working_tree()).uncommitted:
                made = module.git("commit-tree", "--no-gpg-sign", "-m", "-", tree.id, env=_NOBODY)
                edited[path] = Entry(SUBMODULE, made.decode().strip())
        return edited

    def _reveal_edits(self, env: Mapping[str, str]) -> None:
        """Clear the flags that hide edits. Files that a sparse checkout leaves out keep theirs."""
        rows = split_names(self.git("ls-files", "-vz", env=env))
        assumed = [row[2:] for row in rows if row[0].islower()]
        skipped = [r[2:] for r in rows if r[0] in "Ss" and os.path.lexists(self.root / r[2:])]
        for flag, paths in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
            if paths:
                self.git("update-index", flag, "-z", "--stdin", stdin=join_names(paths), env=env)

    @contextmanager
    def index(self, tree: str | None = None) -> Iterator[dict[str, str]]:
        """The environment for git to use a throwaway index."""
        path = self._store / f"index-{uuid.uuid4().hex}"
        env = {"GIT_INDEX_FILE": str(path)}
        try:
            if tree:
                self.git("read-tree", tree, env=env)
            yield env
        finally:
            path.unlink(missing_ok=True)

    def write_tree(self, env: Mapping[str, str]) -> str:
        return self.git("write-tree", "--missing-ok", env=env).decode().strip()

    def read_blobs(self, blobs: Iterable[str], max_bytes: int | None = None) -> dict[str, bytes]:
        """Many blobs, less those above `max_bytes`."""
        wanted = list(dict.fromkeys(blobs))
        if max_bytes is not None:
            wanted = [b.id for b in self._found(wanted, content=False) if b.size <= max_bytes]
        return {blob.id: blob.content for blob in self._found(wanted, content=True)}

    def _found(self, names: Sequence[str], *, content: bool) -> list[GitObject]:
        found = self._reader.find(names, content=content)
        if None in found:
            name = names[found.index(None)]
            raise GitError(f"git has no object {name}: run git fetch, or git fsck if that fails")
        return list(filter(None, found))

    def _entries(self, tree: str) -> dict[str, Entry]:
        self.has_files(tree)
        entries = {}
        for row in split_names(self.git("ls-tree", "-rz", tree)):
            details, path = row.split("\t", 1)
            mode, _, blob = details.split()
            entries[path] = Entry(mode, blob)
        return entries

    def write_blobs(self, contents: Sequence[bytes]) -> list[str]:
        files = [self._store / f"blob-{uuid.uuid4().hex}" for _ in contents]
        try:
            for file, content in zip(files, contents, strict=True):
                file.write_bytes(content)
            names = b"".join(os.fsencode(file) + b"\n" for file in files)
            written = self.git("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=names)
        finally:
            for file in files:
                file.unlink(missing_ok=True)
        return written.decode().split()
