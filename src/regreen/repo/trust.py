"""Which of a checkout's settings the user has trusted. Any change to them asks again."""

import hashlib
import json
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from regreen.settings import (
    Settings,
    home,
    load_settings,
    load_trusted_settings,
    privileged_settings,
)

Read = Callable[[str], bytes | None]


def settings_with_trust(
    root: Path, read: Read, flags: Mapping[str, Any] | None, warn: Callable[[str], None]
) -> Settings:
    """All that the file sets, if it is trusted. Else `warn` is told what was left out."""
    cautious = load_settings(read, flags)
    if not (wanted := privileged_settings(read)):
        return cautious
    whole = load_trusted_settings(read, flags)
    if cautious.trust_settings or _digest(root, wanted) in _trusted(root):
        return whole
    if ignored := [name for name in wanted if getattr(whole, name) != getattr(cautious, name)]:
        warn(f"ignoring {', '.join(ignored)} in the repository's settings: see 'regreen trust'")
    return cautious


def trust(root: Path, wanted: Mapping[str, object]) -> None:
    file = _file(root)
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    file.parent.mkdir(exist_ok=True)
    with file.open("a") as digests:
        digests.write(f"{_digest(root, wanted)}\n")


def revoke(root: Path) -> None:
    _file(root).unlink(missing_ok=True)


def scripts_of(root: Path, wanted: Mapping[str, object]) -> Iterator[str]:
    """The checkout's files that the agent's command names, which are trusted along with it."""
    with suppress(ValueError):  # the run reports a command that cannot be read
        for word in shlex.split(str(wanted.get("agent", ""))):
            with suppress(OSError):
                if (root / word).is_file() and (root / word).absolute().is_relative_to(root):
                    yield word


def _digest(root: Path, wanted: Mapping[str, object]) -> str:
    digest = hashlib.sha256(json.dumps(wanted, sort_keys=True, default=str).encode())
    for name in scripts_of(root, wanted):
        digest.update(hashlib.sha256((root / name).read_bytes()).digest())
    return digest.hexdigest()


def _trusted(root: Path) -> list[str]:
    try:
        return _file(root).read_text().split()
    except OSError:
        return []


def _file(root: Path) -> Path:
    return home() / "trusted" / hashlib.sha256(bytes(root.resolve())).hexdigest()
