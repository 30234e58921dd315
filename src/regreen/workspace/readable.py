"""From the paths that a command needs to the files that it sees, which hold no credential."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from regreen.ecosystems.grants import may_hold_a_login
from regreen.ecosystems.install import toolchains
from regreen.frozen import frozen
from regreen.settings import home

_CREDENTIALS_IN_HOME = f""".ssh .aws .azure .gnupg .kube .docker .config .netrc .git-credentials
    .gitconfig .pgpass .local/share/keyrings .cache/huggingface/token Library/Keychains
    {toolchains().credentials_in_home}""".split()
# Found in installations and in other projects' directories.
_CREDENTIALS_ANYWHERE = f""".env .env.local .env.development .env.production .env.test .envrc .netrc
    .git/config {toolchains().credentials}""".split()


@frozen
class View:
    readable: tuple[Path, ...]
    links: dict[Path, str]


def view(needed: Iterable[Path], granted: Iterable[Path], checkout: Path) -> View:
    """`needed` was inferred, so credentials are cut out of it; `granted` was asked for by name."""
    links: dict[Path, str] = {}
    hidden = {Path.home() / name for name in _CREDENTIALS_IN_HOME} | {home(), checkout}
    hidden = {path.resolve() for path in hidden if os.access(path, os.F_OK)}
    shared = (Path.home(), Path(tempfile.gettempdir()), Path("/etc"))
    too_wide = {path for wide in map(Path.resolve, shared) for path in (wide, *wide.parents)}
    inferred = _real(needed, links) - too_wide
    hidden |= {
        path / name
        for path in filter(Path.is_dir, inferred)
        for name in _CREDENTIALS_ANYWHERE
        if os.path.isfile(f"{path}/{name}")  # noqa: PTH113
    }
    names = toolchains().installation_settings.split()
    settings = (path / name for path in inferred for name in names)
    hidden |= {file for file in settings if os.access(file, os.F_OK) and may_hold_a_login(file)}
    shown = [
        part
        for path in _outermost(inferred)
        if hidden.isdisjoint(path.parents)
        for part in _without(path, hidden, links)
    ]
    # A directory that is granted whole still keeps back the credentials in it.
    for path in _real(granted, links):
        shown += _without(path, hidden - {path}, links)
    readable = _outermost(shown)
    covered = {*readable, checkout}
    loose = {link: to for link, to in links.items() if covered.isdisjoint(link.parents)}
    return View(tuple(readable), loose)


def _real(paths: Iterable[Path], links: dict[Path, str]) -> set[Path]:
    """Where the paths lead. The links on the way there are added to `links`."""
    found = set()
    for path in paths:
        if os.path.exists(path):  # noqa: PTH110
            found.add(real := path.resolve())
            if real != path:
                _trace(path, links)
    return found


def _trace(path: Path, links: dict[Path, str]) -> None:
    for step in (*reversed(path.parents), path):
        if step.is_symlink() and (link := step.parent.resolve() / step.name) not in links:
            links[link] = str(link.readlink())
            _trace(link.parent / links[link], links)


def _outermost(paths: Iterable[Path]) -> list[Path]:
    kept: list[Path] = []
    for path in sorted(set(paths), key=lambda path: path.parts):
        if not kept or path.parts[: len(kept[-1].parts)] != kept[-1].parts:
            kept.append(path)
    return kept


def _without(path: Path, hidden: set[Path], links: dict[Path, str]) -> Iterator[Path]:
    """Sandboxes only allow, so a directory with something to hide is allowed piece by piece."""
    if path in hidden or (path.name == ".git" and path / "config" in hidden):
        return
    if not any(str(secret).startswith(f"{path}/") for secret in hidden):
        yield path
        return
    with suppress(PermissionError):
        for child in path.iterdir():
            if child.is_symlink():
                links[child] = str(child.readlink())
            else:
                yield from _without(child, hidden, links)
