"""Mounting a layer in a copy: by overlay where the sandbox can, else as a reusable duplicate."""

import fnmatch
import itertools
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from regreen import process
from regreen.ecosystems.grants import Layer
from regreen.ecosystems.install import toolchains
from regreen.errors import InputError
from regreen.scratch import remove_tree
from regreen.workspace.records import Overlay
from regreen.workspace.variables import relocated

_CLONE = ("cp", "-cpRP") if sys.platform == "darwin" else ("cp", "-a", "--reflink=auto")
_POINTER = re.compile("|".join(fnmatch.translate(f"*/{p}") for p in toolchains().pointers.split()))
_Stamps = dict[str, tuple[int, int]]


@dataclass(frozen=True)
class _Duplicate:
    folder: Path
    stamps: _Stamps


def overlays(layer: Layer, folder: Path, target: Path) -> list[Overlay]:
    """The layer, and empty directories over the caches in it."""
    caches = _result_caches(layer)
    places = [(layer.source, target)]
    places += [(folder / "empty", target / n) for n in caches if (layer.source / n).is_dir()]
    (folder / "empty").mkdir(parents=True)
    found = []
    for number, (source, place) in enumerate(places):
        found.append(Overlay(source, folder / f"changes{number}", folder / f"work{number}", place))
        found[-1].changes.mkdir()
        found[-1].work.mkdir()
    return found


class Duplicates:
    """Duplicates that outlive a copy, so that only the first copy pays for them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._numbers = itertools.count()
        self._idle: dict[tuple[Layer, Path], _Duplicate] = {}

    @contextmanager
    def mounted(self, layer: Layer, target: Path, root: Path) -> Iterator[None]:
        """Place the layer at `target`, for commands that see the copy at `root`."""
        spare = self._idle.pop((layer, root), None) or self._duplicate(layer, root)
        spare.folder.rename(target)
        yield
        with suppress(OSError):
            # A command may have put a link in its place, or on the way to it.
            if target.resolve() == target and _restored(target, spare.stamps):
                target.rename(spare.folder)
                self._idle[layer, root] = spare

    def _duplicate(self, layer: Layer, root: Path) -> _Duplicate:
        folder = self._folder / f"duplicate{next(self._numbers)}"
        duplicate(layer.source, folder)
        for name in _result_caches(layer):
            remove_tree(folder / name)
        for entry in list(_walk(folder)):
            _relocate(entry, layer, folder, root)
        return _Duplicate(folder, _stamps(folder))


def duplicate(source: Path, target: Path) -> None:
    done = process.run([*_CLONE, source, target], timeout=3600)
    if done.exit_code:
        cause = done.stderr.decode(errors="replace").partition("\n")[0]
        raise InputError(
            f"cannot copy {source} ({cause}): check its permissions and the free space"
        )


def _relocate(entry: os.DirEntry[str], layer: Layer, folder: Path, root: Path) -> None:
    """Point links, launchers and editable installs at the copy."""
    if entry.is_symlink():
        link = Path(entry)
        was = layer.source / link.relative_to(folder)
        leads = Path(os.path.normpath(was.parent / link.readlink()))
        stays = leads.is_relative_to(layer.source)
        if link.readlink().is_absolute() or not (stays or _came_from_install(layer)):
            new = root / layer.target / leads.relative_to(layer.source) if stays else leads
            link.unlink()
            link.symlink_to(relocated(str(new), layer.origin, root))
    elif layer.origin != root and entry.is_file() and _POINTER.match(entry.path):
        file = Path(entry)
        content = file.read_bytes() if entry.stat().st_size < 1 << 20 else b""
        if os.fsencode(layer.origin) in content and b"\0" not in content:
            file.chmod(entry.stat().st_mode | 0o200)
            file.write_bytes(os.fsencode(relocated(os.fsdecode(content), layer.origin, root)))


def _came_from_install(layer: Layer) -> bool:
    """Whether it was made at `target`, so that its relative links hold there in any copy."""
    return layer.source.as_posix().endswith(f"/{layer.target}")


def _result_caches(layer: Layer) -> list[str]:
    places = (cache.split("/") for cache in toolchains().result_caches.split())
    return [name for folder, name in places if Path(layer.target).name == folder]


def _restored(folder: Path, stamps: _Stamps) -> bool:
    """Remove what was added. False if anything else changed."""
    now = _stamps(folder)
    if any(now.get(name) != stamp for name, stamp in stamps.items()):
        return False
    for name in sorted(now.keys() - stamps.keys(), reverse=True):
        path = folder / name
        if path.is_dir() and not path.is_symlink():
            path.rmdir()
        else:
            path.unlink()
    return True


def _stamps(folder: Path) -> _Stamps:
    """A file's change time cannot be set back, so an equal stamp means an untouched file."""
    stamps, start = {}, len(str(folder)) + 1
    for entry in _walk(folder):
        stat = entry.stat(follow_symlinks=False)
        mark = stat.st_mode if entry.is_dir(follow_symlinks=False) else stat.st_ctime_ns
        stamps[entry.path[start:]] = (stat.st_ino, mark)
    return stamps


def _walk(folder: Path) -> Iterator[os.DirEntry[str]]:
    waiting = [str(folder)]
    while waiting:
        with os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                yield entry
