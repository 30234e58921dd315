"""Private temporary directories that do not outlive the next run, even after SIGKILL."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "regreen-scratch-"
_LOCK = "owner.lock"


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
    shutil.rmtree(path, ignore_errors=True)
    if not path.exists():
        return
    for parent, names, _ in os.walk(path):
        for child in (Path(parent, name) for name in names):
            if not child.is_symlink():
                with suppress(OSError):
                    child.chmod(0o700)
    shutil.rmtree(path, ignore_errors=True)


def _sweep() -> None:
    for holder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError), (holder / _LOCK).open() as lock:
            if holder.lstat().st_uid == os.getuid() and not holder.is_symlink():
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove_tree(holder)
