"""Which files a command read and wrote, told by their times, so no tool has to be understood."""

import os
import stat
from pathlib import Path

from regreen import process
from regreen.ecosystems.install import holds_dependencies
from regreen.frozen import frozen
from regreen.workspace.records import TEMP, RunDir


@frozen
class Accesses:
    """Paths as RunDir.locate takes them. Installed packages count as one directory."""

    read: frozenset[str] = frozenset()  # a directory is read when it is listed
    written: frozenset[str] = frozenset()  # made, changed or removed
    made: frozenset[str] = frozenset()


class Tracker:
    """It sets access times to zero: most systems note a read only if the last was long ago."""

    def __init__(self, run_dir: RunDir) -> None:
        self._run_dir = run_dir
        self._sees_reads = _notes_reads(run_dir.tmp)
        self._stamps: dict[str, tuple[int, ...]] = {}
        self.original: frozenset[str] = frozenset()
        self.packages: set[str] = set()  # the directories that hold installed ones
        self.changes()
        self.original = frozenset(self._stamps)

    @property
    def present(self) -> set[str]:
        return set(self._stamps)

    def changes(self) -> Accesses:
        """Since the last call."""
        before, self._stamps = self._stamps, {}
        read, waiting = set(), [".", TEMP]
        while waiting:
            name = waiting.pop()
            path = self._run_dir.locate(name, self._run_dir.tree)
            try:
                found = path.lstat()
                is_folder = stat.S_ISDIR(found.st_mode)
                is_own = not before or name in self.original
                if is_folder and not is_own and holds_dependencies(path):
                    self.packages.add(name)
                elif is_folder:
                    inside = (f"{name}/{each}".removeprefix("./") for each in os.listdir(path))  # noqa: PTH208
                    waiting += (each for each in inside if each != ".git")
                if is_folder or found.st_atime_ns:
                    os.utime(path, ns=(0, found.st_mtime_ns), follow_symlinks=False)
            except OSError:
                continue
            content = () if is_folder else (found.st_ino, found.st_size, found.st_mtime_ns)
            self._stamps[name] = (found.st_mode, *content)
            is_linked = not is_folder and found.st_nlink > 1
            if name in before and (found.st_atime_ns or is_linked or not self._sees_reads):
                read.add(name)
        written = {
            name for name in {*before, *self._stamps} if before.get(name) != self._stamps.get(name)
        }
        return Accesses(
            frozenset(read), frozenset(written), frozenset(self._stamps.keys() - before)
        )


def _notes_reads(folder: Path) -> bool:
    """Not on a disk that keeps no access times, or that copies a file without reading it."""
    probe, copy = folder / "probe", folder / "probe-copy"
    probe.write_bytes(b"x" * 8192)
    os.utime(probe, (0, 1))
    process.run(["cp", probe, copy])
    noted = probe.stat().st_atime > 0
    probe.unlink()
    copy.unlink(missing_ok=True)
    return noted
