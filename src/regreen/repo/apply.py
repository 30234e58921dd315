"""The one place that writes to the user's checkout.

A file is replaced by one rename, so at every moment it is its old self or its new self. A journal
in the git directory lets the next run undo a patch that a kill left half applied.
"""

import fcntl
import hashlib
import json
import os
import re
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, field, replace
from pathlib import Path

from regreen import git
from regreen.errors import InputError
from regreen.frozen import frozen
from regreen.repo.plumbing import join_names
from regreen.repo.repository import Repository
from regreen.repo.trees import EXECUTABLE, SUBMODULE, Tree
from regreen.scratch import remove_tree


@frozen
class _Journal:
    staging: str  # a folder in the checkout, so that every step is a rename on one file system
    head: str | None
    files: dict[str, str | None] = field(default_factory=dict)  # each one's digest once patched
    added: Sequence[str] = ()  # the files among them that were not there before
    folders: Sequence[str] = ()  # those that the patch adds


def apply_to_checkout(red: Tree, patched: Tree) -> None:
    """Make the change from `red` to `patched` in the checkout: all of it, or none.

    Other uncommitted work and git's index stay as they are.
    """
    repository, paths = red.repository, red.changed_paths(patched)
    root = repository.root
    with _turn(repository) as file:
        _undo(repository, file)
        _refuse_if_moved_on(red, patched, paths)
        journal = _Journal(f".regreen-apply-{os.urandom(4).hex()}", repository.resolve("HEAD"))
        try:
            _save(journal, file)
            journal = _staged(journal, red, patched, paths)
            _save(journal, file)
            _swap(root, journal)
            _save(replace(journal, files={}), file)  # from here on the patch stands
        except OSError as error:
            path = error.filename2 or error.filename
            raise InputError(
                f"cannot write {path}: {error.strerror}. Nothing was changed"
            ) from error
        finally:
            _undo(repository, file)
        for path in paths:
            _remove_empty_folders(root, Path(path).parent)


def recover(repository: Repository) -> bool:
    """Undo the patch that a killed run left half applied, if there is one."""
    with _turn(repository) as file:
        return _undo(repository, file)


@contextmanager
def _turn(repository: Repository) -> Iterator[Path]:
    """Waits for any other run that is writing to the checkout. Gives the journal's path."""
    root = repository.root
    folder = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        # Not in the work tree, where a commit could plant one.
        yield root / git.ask(root, "rev-parse", "--git-path", "regreen-apply.json")
    finally:
        os.close(folder)


def _save(journal: _Journal, file: Path) -> None:
    partial = file.with_suffix(".new")
    partial.write_text(json.dumps(asdict(journal)))
    _flush(partial)
    partial.replace(file)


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
        for parent in Path(path).parents[:-1]:
            if (root / parent).is_symlink() and str(parent) not in paths:
                raise InputError(
                    f"{parent} is a symbolic link, so nothing was changed: use git apply"
                )


def _staged(journal: _Journal, red: Tree, patched: Tree, paths: Sequence[str]) -> _Journal:
    """Write the new files aside, as the checkout would have them, and keep the old ones too."""
    repository = patched.repository
    root, staging = repository.root, repository.root / journal.staging
    staging.mkdir(mode=0o700)
    (staging / ".gitignore").write_text("*\n")
    written = [path for path in paths if path in patched.entries]
    with repository.index(patched.id) as env:
        words = ("checkout-index", f"--prefix={staging}/new/", "-z", "--stdin")
        repository.git(*words, stdin=join_names(written), env=env)
    before, after = red.read_many(paths), patched.read_many(paths)
    for path in paths:
        old, new = root / path, staging / "new" / path
        exists = path in before and os.path.lexists(old)
        if exists:
            _back_up(old, staging / "old" / path)
        if path not in after or new.is_symlink():
            continue
        if exists and not old.is_symlink():
            _keep_line_endings(old, new, before[path], after[path])
            _keep_attributes(old, new, red.entries[path].mode, patched.entries[path].mode)
        else:
            with suppress(PermissionError):
                _give_owner(root, new)
        _flush(new)
    files = {path: _digest(staging / "new" / path) if path in after else None for path in paths}
    parents = {str(parent) for path in written for parent in Path(path).parents[:-1]}
    added = [path for path in written if _digest(staging / "old" / path) is None]
    folders = [
        name for name in sorted(parents) if (root / name).is_symlink() or not (root / name).is_dir()
    ]
    return replace(journal, files=files, added=added, folders=folders)


def _back_up(file: Path, backup: Path) -> None:
    backup.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(file, backup, follow_symlinks=False)
    except OSError:  # a file system without hard links
        shutil.copy2(file, backup, follow_symlinks=False)


def _keep_line_endings(old: Path, new: Path, before: bytes, after: bytes) -> None:
    """Git writes the endings that it is set to, which need not be those the file was saved with."""
    saved = old.read_bytes()
    if saved == before:
        new.write_bytes(after)
    elif saved == before.replace(b"\n", b"\r\n"):
        new.write_bytes(re.sub(rb"\r?\n", b"\r\n", after))


def _keep_attributes(old: Path, new: Path, before: str, after: str) -> None:
    """Its owner, its mode and its extended attributes, which hold any access list."""
    try:
        _give_owner(old, new)
    except PermissionError as error:
        raise InputError(
            f"{old} has an owner or group that you cannot give its new version, so nothing was "
            "changed: use git apply"
        ) from error
    shutil.copystat(old, new)
    os.utime(new)
    if before != after:
        bits = stat.S_IMODE(old.stat().st_mode)
        new.chmod(bits | (bits & 0o444) >> 2 if after == EXECUTABLE else bits & ~0o111)


def _give_owner(model: Path, path: Path) -> None:
    wanted, actual = model.stat(), path.stat()
    if (wanted.st_uid, wanted.st_gid) != (actual.st_uid, actual.st_gid):
        os.chown(path, wanted.st_uid, wanted.st_gid)


def _swap(root: Path, journal: _Journal) -> None:
    staging = root / journal.staging
    for path, digest in journal.files.items():
        if digest is None:
            (root / path).unlink(missing_ok=True)
    for name in journal.folders:
        (root / name).mkdir()
        with suppress(PermissionError):
            _give_owner(root, root / name)
    for path, digest in journal.files.items():
        if digest:
            _remove_if_hollow(root / path)
            (staging / "new" / path).replace(root / path)


def _undo(repository: Repository, file: Path) -> bool:
    """Put back each file that is as the patch left it. What was edited or committed since stays."""
    if not file.exists():
        return False
    root, journal = repository.root, _Journal(**json.loads(file.read_text()))
    is_undone = bool(journal.files) and journal.head == repository.resolve("HEAD")
    if is_undone:
        _restore(root, journal)
    remove_tree(root / journal.staging)
    file.unlink()
    return is_undone


def _restore(root: Path, journal: _Journal) -> None:
    """Safe to repeat, should it be killed in its turn."""
    backups = {path: root / journal.staging / "old" / path for path in journal.files}
    for path, digest in journal.files.items():
        if path in journal.added and _digest(root / path) == digest:
            (root / path).unlink()
    for name in reversed(journal.folders):
        with suppress(OSError):
            (root / name).rmdir()
    for path, digest in journal.files.items():
        if _digest(backups[path]) and _digest(root / path) == digest:
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            backups[path].replace(root / path)


def _digest(path: Path) -> str | None:
    """None unless it is a file or a link."""
    if path.is_symlink():
        return f"link to {path.readlink()}"
    if not path.is_file():
        return None
    return f"{path.stat().st_mode:o} {hashlib.sha256(path.read_bytes()).hexdigest()}"


def _flush(path: Path) -> None:
    with path.open("rb") as file:
        os.fsync(file.fileno())


def _remove_if_hollow(path: Path) -> None:
    """A folder that holds only folders makes way for a file of its name."""
    if path.is_dir() and not path.is_symlink():
        for folder, _, _ in os.walk(path, topdown=False):
            Path(folder).rmdir()


def _remove_empty_folders(root: Path, folder: Path) -> None:
    with suppress(OSError):
        for each in (folder, *folder.parents)[:-1]:
            (root / each).rmdir()
