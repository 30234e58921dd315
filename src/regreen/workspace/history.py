"""The git objects that a command may read: those that a branch, a tag or its own tree leads to.

The user's store also holds stashes and whatever was once staged, such as a `.env`.
"""

import hashlib
import itertools
from collections.abc import Iterable
from pathlib import Path

from regreen.ecosystems.grants import cache_folder
from regreen.git import GitError
from regreen.repo.repository import Repository
from regreen.scratch import remove_tree
from regreen.workspace.installer import prune
from regreen.workspace.mounts import move


class History:
    def __init__(self, repository: Repository, refs: dict[str, str], folder: Path) -> None:
        self._repository = repository
        self._folder = folder
        self._numbers = itertools.count()
        self.stores = [folder / "objects"]
        (folder / "objects/pack").mkdir(parents=True)
        self._cut = self._shallow()
        published = {tip for ref, tip in refs.items() if not ref.startswith("refs/heads/")}
        self._packed = self._keep(published) if published else set()
        self._waiting = set(refs.values())

    def add(self, commit: str) -> None:
        if wanted := {commit, *self._waiting} - self._packed:
            # Once history is deepened, a tip leads to more than was packed for it.
            self._pack(wanted, self._packed if self._cut == self._shallow() else (), self.stores[0])
            self._packed |= wanted

    def _shallow(self) -> bytes:
        file = self._repository.shallow_file
        return file.read_bytes() if file.exists() else b""

    def _keep(self, tips: set[str]) -> set[str]:
        """Most of history is behind tags and remote branches, so that part lasts between runs."""
        key = hashlib.sha256(bytes(self._repository.root) + self._cut).hexdigest()[:20]
        store = cache_folder("environments") / f"history-{key}"
        listed = store / "ready"
        prune(store.parent)
        known = set(listed.read_text().split()) if listed.exists() else set()
        if tips - known:
            try:
                self._pack(tips - known, known, store)
            except GitError:  # the repository no longer has what was packed
                self._pack(tips, (), store, replaces=True)
        listed.write_text("\n".join(tips))
        self.stores.append(store)
        return tips

    def _pack(
        self, tips: set[str], known: Iterable[str], store: Path, replaces: bool = False
    ) -> None:
        # Git renames the pack into place, so it has to be on the disk of the repository's store.
        made = self._folder / str(next(self._numbers))
        made.mkdir()
        revisions = "".join([*(f"{tip}\n" for tip in tips), *(f"^{tip}\n" for tip in known)])
        options = ("--revs", "--quiet", "--non-empty", "--window=0", "--missing=allow-any")
        self._repository.git("pack-objects", *options, str(made / "pack"), stdin=revisions.encode())
        if replaces:
            remove_tree(store)
        (store / "pack").mkdir(parents=True, exist_ok=True)
        for file in sorted(made.iterdir(), key=lambda file: file.suffix == ".idx"):
            move(file, store / "pack" / file.name)
