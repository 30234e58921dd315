"""The one place that writes to the user's checkout."""

import os
import re
import stat
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from regreen.errors import InputError
from regreen.repo.plumbing import join_names
from regreen.repo.trees import EXECUTABLE, SUBMODULE, Tree
from regreen.scratch import remove_tree


def apply_to_checkout(red: Tree, patched: Tree) -> None:
    """Make the change from `red` to `patched` in the checkout: all of it, or none.

    Other uncommitted work and git's index stay as they are.
    """
    paths = red.changed_paths(patched)
    _refuse_if_moved_on(red, patched, paths)
    root = red.repository.root
    try:
        # In the checkout, so that every step is a rename on one file system.
        holding = Path(tempfile.mkdtemp(prefix=".regreen-apply-", dir=root))
    except OSError as error:
        raise InputError(
            f"cannot write to {root}: {error.strerror}. Nothing was changed"
        ) from error
    _stage_then_swap(red, patched, paths, holding)


def _refuse_if_moved_on(red: Tree, patched: Tree, paths: Sequence[str]) -> None:
    # Git hashes the files as it would store them, so line endings and filters cause no alarm.
    current, root = red.repository.working_tree().entries, red.repository.root
    for path in paths:
        before, after = red.entries.get(path), patched.entries.get(path)
        if SUBMODULE in (before and before.mode, after and after.mode):
            raise InputError(f"the patch moves the submodule {path}: apply it with git instead")
        in_the_way = before is None and (root / path).is_symlink() | (root / path).is_file()
        if current.get(path) != before or in_the_way:
            raise InputError(
                f"{path} differs from the version that was proved, so nothing was changed: "
                "run regreen again on the checkout as it is now"
            )


def _stage_then_swap(red: Tree, patched: Tree, paths: Sequence[str], holding: Path) -> None:
    root = red.repository.root
    written = [path for path in paths if path in patched.entries]
    try:
        with ExitStack() as undo:
            # Runs last, and only once every original is back: they are never deleted unrestored.
            undo.callback(_discard_unless_holding_originals, holding)
            _stage(red, patched, written, holding / "new")
            for number, path in enumerate(paths):
                if path in red.entries and os.path.lexists(root / path):
                    _move(root / path, holding / f"old-{number}", undo)
                if path not in written:
                    _remove_empty_parents(root, path, undo)
            for path in written:
                _make_parents(root, path, undo)
                _move(holding / "new" / path, root / path, undo)
            undo.pop_all()
    except OSError as error:
        left = f"The originals are in {holding}" if holding.exists() else "Nothing was changed"
        raise InputError(f"cannot write {error.filename}: {error.strerror}. {left}") from error
    remove_tree(holding)


def _discard_unless_holding_originals(holding: Path) -> None:
    if not any(entry.name.startswith("old-") for entry in holding.iterdir()):
        remove_tree(holding)


def _stage(red: Tree, patched: Tree, paths: Sequence[str], target: Path) -> None:
    """Write the new files aside, with the checkout's filters, line endings and permissions."""
    repository = patched.repository
    with repository.index(patched.id) as env:
        words = ("checkout-index", f"--prefix={target}/", "-z", "--stdin")
        repository.git(*words, stdin=join_names(paths), env=env)
    before, after = red.read_many(paths), patched.read_many(paths)
    for path in before:
        old, new = repository.root / path, target / path
        if old.is_file() and not (old.is_symlink() or new.is_symlink()):
            _keep_line_endings(old, new, before[path], after[path])
            _keep_permissions(old, new, red.entries[path].mode, patched.entries[path].mode)


def _keep_line_endings(old: Path, new: Path, before: bytes, after: bytes) -> None:
    """Git writes the endings that it is set to, which need not be those the file was saved with."""
    saved = old.read_bytes()
    if saved == before:
        new.write_bytes(after)
    elif saved == before.replace(b"\n", b"\r\n"):
        new.write_bytes(re.sub(rb"\r?\n", b"\r\n", after))


def _keep_permissions(old: Path, new: Path, before: str, after: str) -> None:
    bits = stat.S_IMODE(old.stat().st_mode)
    if before != after:
        bits = bits | (bits & 0o444) >> 2 if after == EXECUTABLE else bits & ~0o111
    new.chmod(bits)


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    # Registered first, so that an interrupt between the two lines loses nothing.
    undo.callback(lambda: os.path.lexists(source) or target.rename(source))
    source.rename(target)


def _remove_empty_parents(root: Path, path: str, undo: ExitStack) -> None:
    with suppress(OSError):
        for parent in Path(path).parents[:-1]:
            mode = stat.S_IMODE((root / parent).stat().st_mode)
            (root / parent).rmdir()
            undo.callback((root / parent).mkdir, mode)


def _make_parents(root: Path, path: str, undo: ExitStack) -> None:
    for parent in reversed(Path(path).parents[:-1]):
        if (root / parent).is_symlink():
            raise InputError(f"{parent} is a symbolic link, so nothing was changed: use git apply")
        if not (root / parent).is_dir():
            (root / parent).mkdir()
            undo.callback((root / parent).rmdir)
