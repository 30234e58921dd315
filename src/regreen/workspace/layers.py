"""What a job's set-up left, kept between runs, and which of its steps a changed tree outdates."""

import json
import os
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from regreen.ecosystems.grants import Layer, cache_folder
from regreen.ecosystems.install import holds_dependencies
from regreen.ecosystems.setup import DOWNLOADS, owner_of, setups
from regreen.frozen import frozen
from regreen.repo.trees import SUBMODULE, Tree
from regreen.workspace.accesses import Accesses, Tracker
from regreen.workspace.installer import prune
from regreen.workspace.job import StepResult
from regreen.workspace.mounts import move
from regreen.workspace.records import Execution, RunDir

_FORMAT = 2
_DOWNLOADS = f"../home/{DOWNLOADS}"
_MAX_AGE = 7 * 24 * 3600  # packages that nothing pins move on


@frozen
class Done:
    """One step of set-up that has run."""

    accesses: Accesses = field(default_factory=Accesses)
    # A step may pass its work on in ways that no file time shows, so most follow an earlier one.
    again: Literal["never", "if_touched", "after_another"] = "never"
    copies: tuple[str, ...] = ()  # the files of the project that it installed
    result: StepResult | None = None
    notes: tuple[str, ...] = ()


@frozen
class JobLayer:
    folder: Path  # holds `tree`, `home` and `services`
    entries: dict[str, str]  # the tree that it was made on
    root: Path  # where set-up saw the copy
    home: Path
    steps: tuple[Done, ...]
    products: tuple[str, ...]  # new paths in the tree
    edits: tuple[str, ...]  # the tree's own files that set-up changed or removed
    is_held: bool  # to CI's versions
    made: float
    failed_fetches: dict[int, Execution] = field(default_factory=dict)  # by the check's step
    first: "JobLayer | None" = None  # the one that it was derived from, which has the downloads

    @property
    def results(self) -> list[StepResult]:
        return [step.result for step in self.steps if step.result]

    def mounts(self) -> Iterator[Layer]:
        homes = (f"../home/{entry.name}" for entry in sorted((self.folder / "home").iterdir()))
        for target in (*self.products, *homes):
            source = RunDir(self.folder).locate(target, self.folder / "tree")
            # A mount point cannot be removed, and builds often start by removing their output.
            is_removable = not (target.startswith("../") or holds_dependencies(source))
            if target != _DOWNLOADS:
                kind: Literal["removable", "packages"] = "removable" if is_removable else "packages"
                yield Layer(source, target, self.root, self.home, kind)
        first = self.first or self
        if (source := first.folder / "home" / DOWNLOADS).resolve() == source and source.is_dir():
            yield Layer(source, _DOWNLOADS, first.root, first.home, "cache")

    def packages(self) -> set[tuple[str, str]]:
        """Each name and version, in all the environments that set-up made."""
        readers = {each.package_folder: each.packages_in for each in setups()}
        layers = {self.folder.resolve(), (self.first or self).folder.resolve()}
        folders = (Path(folder) for layer in layers for folder, _, _ in os.walk(layer))
        return {pair for f in folders if f.name in readers for pair in readers[f.name](f)}

    def outdated_by(self, tree: Tree) -> dict[int, bool]:
        """The steps to run again, each with whether it touched a changed file itself."""
        changed, outdated = self._changes(tree), dict[int, bool]()
        for at, step in enumerate(self.steps):
            touched = not changed.isdisjoint(step.accesses.read | step.accesses.written)
            if step.again != "never" and (touched or (outdated and step.again == "after_another")):
                outdated[at] = touched
                changed |= step.accesses.written
        return outdated

    def has_downloads_for(self, tree: Tree, definition: str) -> bool:
        """Whether the tree has the same manifests and scripts as set-up read."""
        read = frozenset().union(*(step.accesses.read for step in self.steps))
        return not any(
            (owner_of(path) or path in definition) and (path in read or path not in self.entries)
            for path in self._differing(tree)
        )

    def _differing(self, tree: Tree) -> set[str]:
        return {path for path, _ in self.entries.items() ^ entries_of(tree).items()}

    def _changes(self, tree: Tree) -> set[str]:
        """A file that comes or goes also changes the listing of its directory."""
        changed = self._differing(tree)
        for path in [p for p in changed if (p in self.entries) != (p in tree.entries)]:
            for parent in map(str, PurePosixPath(path).parents):
                changed.add(parent)
                if parent in self._folders:
                    break
        modules = tuple(f"{p}/" for p in changed if self.entries.get(p, "").startswith(SUBMODULE))
        read = (path for step in self.steps for path in step.accesses.read) if modules else ()
        return changed | {path for path in read if path.startswith(modules)}

    @cached_property
    def _folders(self) -> set[str]:
        return {str(parent) for path in self.entries for parent in PurePosixPath(path).parents}


def entries_of(tree: Tree) -> dict[str, str]:
    return {path: f"{entry.mode} {entry.blob}" for path, entry in tree.entries.items()}


def take_files(
    run_dir: RunDir, tracker: Tracker, steps: list[Done], folder: Path
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Move what set-up left into `folder`. Gives the new paths, and the edited ones."""
    tracker.changes()
    new = tracker.present - tracker.original
    products = sorted(p for p in new if _parent(p) in tracker.original and not p.startswith("../"))
    written = frozenset().union(*(step.accesses.written for step in steps)) & tracker.original
    edits = sorted(path for path in written if not path.startswith("../"))
    edits = [
        path
        for path in edits
        if (run_dir.tree / path).is_symlink() or not (run_dir.tree / path).is_dir()
    ]
    for path in (*products, *edits):
        if path in tracker.present:
            move(run_dir.tree / path, folder / "tree" / path)
    move(run_dir.home, folder / "home")
    return tuple(products), tuple(edits)


def _parent(path: str) -> str:
    return path.rpartition("/")[0] or "."


def save(layer: JobLayer, key: str) -> JobLayer:
    """Move it into the cache. No other run uses it before `ready` is there."""
    environments = cache_folder("environments")
    prune(environments)
    kept = replace(layer, folder=environments / f"{key}-{uuid.uuid4().hex[:8]}")
    move(layer.folder, kept.folder)
    data = asdict(kept) | {"format": _FORMAT}
    text = json.dumps(data, default=lambda v: sorted(v) if isinstance(v, frozenset) else str(v))
    (kept.folder / "unready").write_text(text)
    (kept.folder / "unready").rename(kept.folder / "ready")
    return kept


def saved(key: str) -> Iterator[JobLayer]:
    for file in cache_folder("environments").glob(f"{key}-*/ready"):
        with suppress(OSError, ValueError):
            data = json.loads(file.read_text())
            if data.pop("format") == _FORMAT and time.time() - data["made"] < _MAX_AGE:
                yield _loaded(file.parent, data)


def _loaded(folder: Path, data: dict[str, Any]) -> JobLayer:
    steps = (
        Done(
            Accesses(**{name: frozenset(paths) for name, paths in step["accesses"].items()}),
            step["again"],
            tuple(step["copies"]),
            step["result"] and StepResult(**step["result"]),
            tuple(step["notes"]),
        )
        for step in data["steps"]
    )
    paths: dict[str, Any] = {
        "folder": folder,
        "root": Path(data["root"]),
        "home": Path(data["home"]),
    }
    data["steps"] = tuple(steps)
    return JobLayer(**data | paths)
