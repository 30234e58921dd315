"""A tree as files, in a git repository of its own that reads history but has no remote."""

import os
import re
import shutil
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

from regreen import git
from regreen.ecosystems.install import toolchains
from regreen.repo.checkout import repository_name
from regreen.repo.repository import Repository
from regreen.repo.trees import SUBMODULE, Tree
from regreen.threads import meanwhile
from regreen.workspace.history import History
from regreen.workspace.records import RunDir

_LFS_POINTER = re.compile(rb"(?m)^oid sha256:([0-9a-f]{64})$")
_AUTHOR = {"NAME": "regreen", "EMAIL": "regreen@localhost"}
# What tools and agents leave lying about, which is never part of a patch.
_LEFTOVERS = (".env*", *toolchains().leftovers.split())


class Clones:
    def __init__(self, repository: Repository, folder: Path, note: Callable[[str], None]) -> None:
        self._repository = repository
        self._folder = folder
        self._note = note
        self._trusted = folder / "git"  # no command ever sees it
        self._heads: dict[tuple[str, str | None], str] = {}
        self._format, common = self._text(
            "rev-parse", "--show-object-format", "--git-common-dir"
        ).splitlines()
        self._shallow = repository.root / common / "shallow"
        self._exclude = repository.root / common / "info/exclude"
        self._large_files = repository.root / common / "lfs/objects"
        self._lay_out(self._trusted, "")

    def create(self, tree: Tree, run_dir: RunDir) -> None:
        git_dir = run_dir.tree / ".git"
        check_out = partial(self._git, run_dir, "read-tree", "--reset", "-u", tree.id)
        with meanwhile(check_out, is_long=True) as checked_out:
            self._give_history(tree, run_dir, git_dir)
            checked_out()
        self._fill_large_files(tree, run_dir)
        shutil.copy2(run_dir.folder / "index", git_dir / "index")
        self._fill_submodules(tree, run_dir.tree)

    def _give_history(self, tree: Tree, run_dir: RunDir, git_dir: Path) -> None:
        self._lay_out(git_dir, "\n".join(f"{tip} {ref}" for ref, tip in self._refs.items()))
        (git_dir / self._branch).parent.mkdir(parents=True, exist_ok=True)
        (git_dir / self._branch).write_text(f"{self.head(tree)}\n")
        (git_dir / "HEAD").write_bytes(os.fsencode(f"ref: {self._branch}\n"))
        # History that regreen fetched ends further back than the user's.
        if cuts := [
            f.read_text() for f in (self._shallow, self._repository.shallow_file) if f.exists()
        ]:
            (git_dir / "shallow").write_text("".join(cuts))
        run_dir.history.write_bytes(b"\n".join(map(os.fsencode, self._history.stores)))
        shutil.copyfile(run_dir.history, git_dir / "objects/info/alternates")

    def name_origin(self, run_dir: RunDir) -> None:
        """As in CI's checkout, for tools that make links from it. git has no way to reach it."""
        name = self._name if re.fullmatch(r"\w[\w./~-]*", self._name) else "ci.invalid/local/copy"
        with (run_dir.tree / ".git/config").open("a") as config:
            config.write(f'[remote "origin"]\nurl=https://{name}\nvcs=unreachable\n')

    @cached_property
    def _name(self) -> str:
        return repository_name(self._repository.root)

    def leave_out(self, run_dir: RunDir, *paths: str) -> None:
        """Treat tracked paths as unchanged, whatever takes their place."""
        listed = b"".join(os.fsencode(path) + b"\0" for path in paths)
        self._git(run_dir, "update-index", "--skip-worktree", "-z", "--stdin", stdin=listed)

    def capture(self, tree: Tree, run_dir: RunDir, mounted: list[str]) -> Tree:
        excluded = [f"--exclude={pattern}" for pattern in _LEFTOVERS]
        excluded += [f"--exclude-from={self._exclude}"] if self._exclude.exists() else []
        listed = self._git(
            run_dir,
            "ls-files",
            "-z",
            "-t",
            "--modified",
            "--others",
            "--exclude-standard",
            *excluded,
        )
        outside = tuple(os.fsencode(f"{path}/") for path in mounted)
        changed = run_dir.folder / "changed"  # an earlier capture left the index unlike the tree
        rows = [row.split(b" ", 1) for row in listed.split(b"\0")[:-1]]
        new = [
            path + b"\0"
            for tag, path in rows
            if tag == b"?" and not path.endswith(b"/") and not (path + b"/").startswith(outside)
        ]
        if any(tag != b"?" for tag, _ in rows):
            self._git(run_dir, "add", "--update")
        elif not (new or changed.exists()):
            return tree
        changed.touch()
        if new:
            self._git(
                run_dir, "update-index", "--add", "--replace", "-z", "--stdin", stdin=b"".join(new)
            )
        return Tree(
            self._repository, self._git(run_dir, "write-tree").decode().strip(), tree.commit
        )

    def head(self, tree: Tree) -> str:
        """A commit of exactly this tree, so that a copy starts as clean as CI's checkout."""
        if (key := (tree.id, tree.commit)) not in self._heads:
            self._heads[key] = self._commit(tree)
            self._history.add(self._heads[key])
        return self._heads[key]

    def _commit(self, tree: Tree) -> str:
        if tree.commit and not tree.uncommitted:
            return tree.commit
        parent = ["-p", tree.commit] if tree.commit else []
        roles = ("AUTHOR", "COMMITTER")
        env = {f"GIT_{role}_{key}": value for role in roles for key, value in _AUTHOR.items()}
        words = ("commit-tree", "--no-gpg-sign", *parent, "-m", "fix: apply changes", tree.id)
        return self._repository.git(*words, env=env).decode().strip()

    @cached_property
    def _refs(self) -> dict[str, str]:
        kinds = ("refs/heads", "refs/remotes", "refs/tags")
        listed = self._text("for-each-ref", "--format=%(refname) %(objectname)", *kinds)
        return dict(row.split(" ") for row in listed.split("\n") if row)

    @cached_property
    def _branch(self) -> str:
        return f"refs/heads/{self._text('branch', '--show-current') or 'regreen'}"

    @cached_property
    def _history(self) -> History:
        return History(self._repository, self._refs, self._folder / "history")

    def _lay_out(self, git_dir: Path, refs: str) -> None:
        (git_dir / "objects/info").mkdir(parents=True)
        for name in ("refs", "info", "hooks"):
            (git_dir / name).mkdir()
        (git_dir / "HEAD").write_text("ref: refs/heads/regreen\n")
        (git_dir / "packed-refs").write_bytes(os.fsencode(refs + "\n" if refs else ""))
        trust = git_dir == self._trusted  # in a copy, change times move when nothing else does
        version = "0" if self._format == "sha1" else f"1\n[extensions]\nobjectformat={self._format}"
        (git_dir / "config").write_text(
            f"[core]\ntrustctime={trust}\nrepositoryformatversion={version}\n[gc]\nauto=0\n"
            f"[user]\nname={_AUTHOR['NAME']}\nemail={_AUTHOR['EMAIL']}\n"
        )

    def _fill_large_files(self, tree: Tree, run_dir: RunDir) -> None:
        """Git LFS pointers become their content, where the user has fetched that."""
        if not self._large_files.is_dir():
            return
        filled = []
        for name in self._git(run_dir, "ls-files", "-z", ":(attr:filter=lfs)").split(b"\0")[:-1]:
            file = run_dir.tree / (path := os.fsdecode(name))
            is_small = tree.entries[path].mode.startswith("100") and file.stat().st_size < 1024
            if is_small and (found := _LFS_POINTER.search(file.read_bytes())):
                digest = found[1].decode()
                if (content := self._large_files / digest[:2] / digest[2:4] / digest).exists():
                    shutil.copyfile(content, file)
                    filled.append(path)
        self.leave_out(run_dir, *filled)

    def _fill_submodules(self, tree: Tree, target: Path) -> None:
        """Each gets the files of the commit that the tree names, if the user has fetched that."""
        for path, entry in tree.entries.items() if ".gitmodules" in tree.entries else ():
            module = tree.repository.submodule(path) if entry.mode == SUBMODULE else None
            if module and module.resolve(entry.blob):
                pinned = module.tree(entry.blob)
                with module.index() as env:
                    words = ("--work-tree", str(target / path), "read-tree", "--reset", "-u")
                    module.git(*words, pinned.id, env=env, config=["submodule.recurse=false"])
                self._fill_submodules(pinned, target / path)
            elif entry.mode == SUBMODULE:
                self._note(f"The submodule {path} is empty: run git submodule update --init.")

    def _text(self, *words: str) -> str:
        return os.fsdecode(self._repository.git(*words)).strip()

    def _git(self, run_dir: RunDir, *words: str, stdin: bytes = b"") -> bytes:
        """Git on a copy's files, with no hook, filter or setting from the copy or the user."""
        env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_DIR": str(self._trusted),
            "GIT_WORK_TREE": str(run_dir.tree),
            "GIT_INDEX_FILE": str(run_dir.folder / "index"),
            "GIT_OBJECT_DIRECTORY": str(self._repository.objects),
        }
        return git.checked(git.run(run_dir.tree, *words, env=env, stdin=stdin))
