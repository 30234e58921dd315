"""Mounting a layer in a copy: by overlay where the sandbox can, else as a reusable duplicate."""

import fnmatch
import itertools
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from regreen import process
from regreen.ecosystems.grants import Layer
from regreen.ecosystems.install import toolchains
from regreen.errors import InputError
from regreen.frozen import frozen
from regreen.scratch import remove_tree
from regreen.workspace.records import Overlay
from regreen.workspace.variables import relocated

_CLONE = ("cp", "-cpRP") if sys.platform == "darwin" else ("cp", "-a", "--reflink=auto")
_POINTER = re.compile("|".join(fnmatch.translate(f"*/{p}") for p in toolchains().pointers.split()))
_Stamps = dict[str, tuple[int, int]]


@frozen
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
    def mounted(self, layer: Layer, target: Path, root: Path, home: Path) -> Iterator[None]:
        """Place the layer at `target`, for commands that see the copy at `root`."""
        spare = self._idle.pop((layer, root), None) or self._duplicate(layer, root, home)
        spare.folder.rename(target)
        yield
        with suppress(OSError):
            # A command may have put a link in its place, or on the way to it.
            if target.resolve() == target and _restored(target, spare.stamps):
                target.rename(spare.folder)
                self._idle[layer, root] = spare

    def _duplicate(self, layer: Layer, root: Path, home: Path) -> _Duplicate:
        folder = self._folder / f"duplicate{next(self._numbers)}"
        duplicate(layer.source, folder)
        for name in _result_caches(layer):
            remove_tree(folder / name)
        relocate(layer, folder, root, home)
        return _Duplicate(folder, _stamps(folder))


def duplicate(source: Path, target: Path) -> None:
    done = process.run([*_CLONE, source, target], timeout=3600)
    if done.exit_code:
        cause = done.stderr.decode(errors="replace").partition("\n")[0]
        raise InputError(
            f"cannot copy {source} ({cause}): check its permissions and the free space"
        )


def copy_file(source: Path, target: Path) -> None:
    """A link stays a link, since it may lead anywhere. A socket or a pipe is left out."""
    if source.is_symlink() or source.is_file():
        shutil.copy2(source, target, follow_symlinks=False)


def move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        source.rename(target)
    except OSError:  # to another disk
        duplicate(source, target)


def relocate(layer: Layer, place: Path, root: Path, home: Path) -> None:
    """Make the paths in a duplicate lead to the copy that is seen at `root` and `home`."""
    is_folder = place.is_dir() and not place.is_symlink()
    if layer.home is None:
        for entry in list(_walk(place)) if is_folder else ():
            _relocate(entry, layer, place, root)
    elif moves := {
        old: new for old, new in ((layer.origin, root), (layer.home, home)) if old != new
    }:
        links = [Path(e) for e in _walk(place) if e.is_symlink()] if is_folder else [place]
        for link in filter(Path.is_symlink, links):
            if (leads := _moved(str(link.readlink()), moves)) != str(link.readlink()):
                link.unlink()
                link.symlink_to(leads)
        wanted = [word for old in moves for word in ("-e", str(old))]
        listed = (
            b""
            if place.is_symlink()
            else process.run(["grep", "-rlF", "--null", *wanted, place]).stdout
        )
        for name in listed.split(b"\0")[:-1]:
            _rewrite(Path(os.fsdecode(name)), moves)


def _moved(text: str, moves: dict[Path, Path]) -> str:
    for old, new in moves.items():
        text = relocated(text, old, new)
    return text


def _rewrite(file: Path, moves: dict[Path, Path]) -> None:
    """In a compiled file, only a path of the same length can take the place of another."""
    if file.resolve() != file:
        return
    stat, content = file.stat(), file.read_bytes()
    moved = os.fsencode(_moved(os.fsdecode(content), moves))
    if len(moved) == len(content) or b"\0" not in content:
        file.chmod(stat.st_mode | 0o200)
        file.write_bytes(moved)
        os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))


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
    elif layer.origin != root and _POINTER.match(entry.path) and entry.is_file():
        is_small = entry.stat().st_size < 1 << 20
        if is_small and os.fsencode(layer.origin) in Path(entry).read_bytes():
            _rewrite(Path(entry), {layer.origin: root})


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
