"""Private temporary directories that do not outlive the next run, even after SIGKILL."""

import fcntl
import os
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

_PREFIX = "regreen-scratch-"
_LOCK = "owner.lock"
_FEW_FILES, _THREADS, _BATCH = 200, 8, 50


@contextmanager
def scratch_dir() -> Iterator[Path]:
    """An empty directory, removed on exit. Its owner holds a lock for as long as it lives."""
    _sweep()
    holder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    # Locked before it gets the name that a sweep looks for.
    with (holder / "new.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            (holder / "new.lock").rename(holder / _LOCK)
            (holder / "work").mkdir()
            yield holder / "work"
        finally:
            remove_tree(holder)


def remove_tree(path: Path) -> None:
    """Remove a directory, including the read-only ones that build tools leave."""
    with suppress(OSError, RuntimeError):  # no thread starts while Python shuts down
        _unlink_side_by_side(path)
    shutil.rmtree(path, ignore_errors=True)
    if not path.exists():
        return
    for parent, names, _ in os.walk(path):
        for child in (Path(parent, name) for name in names):
            if not child.is_symlink():
                with suppress(OSError):
                    child.chmod(0o700)
    shutil.rmtree(path, ignore_errors=True)


@contextmanager
def removing(into: Path) -> Iterator[Callable[[Path], None]]:
    """Gives a function that frees a directory's name at once, and removes it on another thread."""
    from concurrent.futures import ThreadPoolExecutor

    def remove(path: Path) -> None:
        moved = path
        try:
            moved = path.rename(tempfile.mkdtemp(dir=into))
            remover.submit(remove_tree, moved)
        except (OSError, RuntimeError):  # the disk is full, or Python is shutting down
            remove_tree(moved)

    into.mkdir()
    with ThreadPoolExecutor(1) as remover:
        yield remove


def _unlink_side_by_side(path: Path) -> None:
    """On a disk that discards freed blocks, each unlink waits for it without using the CPU."""
    files = (name for _, _, names in os.walk(path) for name in names)
    if next(islice(files, _FEW_FILES, None), None) is None:
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    started: deque[Future[None]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for _, _, names, folder in os.fwalk(path):  # it follows no link
            for start in range(0, len(names), _BATCH):
                batch = names[start : start + _BATCH]
                started.append(pool.submit(_unlink, batch, os.dup(folder)))
                if len(started) > 2 * _THREADS:  # each holds a descriptor
                    started.popleft().result()


def _unlink(names: list[str], folder: int) -> None:
    for name in names:
        with suppress(OSError):
            os.unlink(name, dir_fd=folder)
    os.close(folder)


def _sweep() -> None:
    for holder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError), (holder / _LOCK).open() as lock:
            if holder.lstat().st_uid == os.getuid() and not holder.is_symlink():
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove_tree(holder)
