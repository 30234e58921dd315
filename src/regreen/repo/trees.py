"""Source as immutable git trees. New objects go to a scratch store, never to the user's."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from regreen import process
from regreen.errors import InputError
from regreen.evidence import FileChange, Pin
from regreen.scratch import scratch_dir

_QUIET_CONFIG = ("core.hooksPath=/dev/null", "core.fsmonitor=", "core.splitIndex=false")
_SUBMODULE = "160000"


class GitError(InputError):
    pass


@dataclass(frozen=True)
class Entry:
    mode: str
    blob: str


def find_root(start: Path) -> Path | None:
    """The top of the checkout around `start`."""
    if not start.is_dir():
        raise InputError(f"{start} is not a directory: give --repo a git checkout")
    found = process.run(["git", "rev-parse", "--show-toplevel"], cwd=start)
    return Path(os.fsdecode(found.stdout.rstrip(b"\n"))) if found.exit_code == 0 else None


@contextmanager
def open_repository(start: Path) -> Iterator["Repository"]:
    root = find_root(start)
    if root is None:
        raise InputError(f"{start} is not in a git repository: run this in one, or pass --repo")
    with scratch_dir() as store:
        yield Repository(root, store)


class Repository:
    def __init__(self, root: Path, store: Path) -> None:
        self.root = root
        self.objects = store / "objects"  # new objects, and by alternates all of the user's
        self._store = store
        asked = ["git", "rev-parse", "--git-path", "objects", "--git-path", "index"]
        objects, index = os.fsdecode(process.run(asked, cwd=root).stdout).splitlines()
        self._user_index = root / index
        (self.objects / "info").mkdir(parents=True)
        (self.objects / "info" / "alternates").write_bytes(os.fsencode(root / objects))

    def git(self, *words: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        own = {"GIT_OBJECT_DIRECTORY": str(self.objects), "GIT_TERMINAL_PROMPT": "0"}
        config = [word for setting in _QUIET_CONFIG for word in ("-c", setting)]
        done = process.run(
            ["git", *config, *words],
            cwd=self.root,
            env={**process.user_environment(), "GIT_LITERAL_PATHSPECS": "1", **own, **(env or {})},
            stdin=stdin,
        )
        if done.exit_code:
            raise GitError(f"git: {' '.join(done.stderr.decode(errors='replace').split())}")
        return done.stdout

    def resolve(self, ref: str) -> str | None:
        """The full SHA of a commit that this repository has."""
        try:
            found = self.git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        except GitError:
            return None
        return found.decode().strip()

    def tree(self, ref: str) -> "Tree":
        commit = self.resolve(ref)
        if commit is None:
            raise InputError(f"{self.root} has no commit {ref!r}: fetch it or check the spelling")
        return Tree(self, self.git("rev-parse", f"{commit}^{{tree}}").decode().strip(), commit)

    def working_tree(self) -> "Tree":
        """The checkout as it stands: untracked files included, ignored ones and .env* not."""
        with self.index() as env:
            if self._user_index.exists():
                shutil.copy2(self._user_index, env["GIT_INDEX_FILE"])
            self.git("add", "--update", env=env)
            new = self.git("ls-files", "-z", "--others", "--exclude-standard", "-x.env*", env=env)
            self.git("update-index", "--add", "-z", "--stdin", stdin=new, env=env)
            return Tree(self, self.write_tree(env), self.resolve("HEAD"))

    def pinned(self, pin: Pin) -> "Tree":
        """The tree that a record names, in this process or another."""
        if pin.commit and (committed := self.tree(pin.commit)).id == pin.tree:
            return committed
        if (working := self.working_tree()).id == pin.tree:
            return working
        raise InputError("the checkout's uncommitted work has changed since: start a new run")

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
        return self.git("write-tree", env=env).decode().strip()


@dataclass(frozen=True)
class Tree:
    repository: Repository
    id: str
    commit: str | None  # the commit that it is, or that it was derived from

    @property
    def pin(self) -> Pin:
        return Pin(self.commit, self.id)

    @cached_property
    def entries(self) -> dict[str, Entry]:
        entries = {}
        for row in self.repository.git("ls-tree", "-rz", self.id).split(b"\0")[:-1]:
            details, path = os.fsdecode(row).split("\t", 1)
            mode, _, blob = details.split()
            entries[path] = Entry(mode, blob)
        return entries

    def read(self, path: str) -> bytes | None:
        entry = self.entries.get(path)
        if entry is None or entry.mode == _SUBMODULE:
            return None
        return self.repository.git("cat-file", "blob", entry.blob)

    def with_files(self, files: Mapping[str, bytes | None]) -> "Tree":
        """This tree with files written, or removed where the content is None."""
        git, rows = self.repository.git, []
        for path, content in files.items():
            if content is None:
                row = f"0 {'0' * len(self.id)}"
            else:
                mode = self.entries[path].mode if path in self.entries else "100644"
                row = (
                    f"{mode} {git('hash-object', '-w', '--stdin', stdin=content).decode().strip()}"
                )
            rows.append(os.fsencode(f"{row}\t{path}\0"))
        with self.repository.index(self.id) as env:
            git("update-index", "-z", "--index-info", stdin=b"".join(rows), env=env)
            return Tree(self.repository, self.repository.write_tree(env), self.commit)

    def apply(self, patch: str) -> "Tree":
        if not patch:
            return self
        options = ("--cached", "--unidiff-zero", "--whitespace=nowarn")
        with self.repository.index(self.id) as env:
            self.repository.git("apply", *options, stdin=patch.encode(), env=env)
            return Tree(self.repository, self.repository.write_tree(env), self.commit)

    def diff(self, later: "Tree", context: int = 3) -> str:
        """The patch from this tree to `later`. `apply` takes it back, byte for byte."""
        words = ("diff-tree", "-p", "--binary", f"-U{context}", self.id, later.id)
        try:
            return self.repository.git(*words).decode()
        except UnicodeDecodeError:
            # Git's binary form is plain ASCII, so other encodings survive JSON.
            return self.repository.git("-c", "core.bigFileThreshold=1", *words).decode()

    def changes(self, later: "Tree") -> list[FileChange]:
        names = self.repository.git("diff-tree", "-rz", "--name-only", self.id, later.id)
        paths = [os.fsdecode(name) for name in names.split(b"\0")[:-1]]
        return [FileChange(path, self.read(path), later.read(path)) for path in paths]
