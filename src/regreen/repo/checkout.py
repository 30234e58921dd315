"""Facts about a checkout that come before any run: its name, and whose settings it holds."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from regreen import git
from regreen.evidence import Command
from regreen.repo.trust import Read, settings_with_trust
from regreen.settings import Settings, load_settings

_REMOTE = re.compile(
    r"(?:\w+://)?(?:[^@/]+@)?(?P<host>[^:/]+)(?::\d+)?[:/](?P<path>.+?)(?:\.git)?/?"
)


def root_around(start: Path) -> Path | None:
    """A log outside any checkout is explained without loading what reads source code."""
    if start.is_dir() and not any(
        (each / ".git").exists() for each in (start, *start.resolve().parents)
    ):
        return None
    from regreen.repo.repository import find_root

    return find_root(start)


def typed_command(words: Sequence[str], start: Path, root: Path) -> Command:
    """It runs where the user stands. One quoted word with spaces in it is for the shell."""
    here = start.resolve()
    directory = here.relative_to(root).as_posix() if here.is_relative_to(root) else "."
    if len(words) == 1 and " " in words[0] and not os.access(here / words[0], os.X_OK):
        return Command(("sh", "-c", words[0]), directory, script=words[0])
    return Command(tuple(words), directory)


def repository_name(root: Path) -> str:
    """The same for every clone of a project, so that they share their memory and history."""
    origin = git.ask(root, "config", "remote.origin.url")
    remote = _REMOTE.fullmatch(origin) if ":" in origin and "file://" not in origin else None
    return f"{remote['host']}/{remote['path']}" if remote else str(root)


def current_branch(checkout: Path | None) -> str | None:
    return (checkout and git.ask(checkout, "symbolic-ref", "--short", "-q", "HEAD")) or None


def settings_of(
    root: Path | None,
    flags: Mapping[str, Any],
    *,
    foreign: bool = False,
    warn: Callable[[str], None] = lambda _: None,
) -> Settings:
    """A `foreign` checkout is one that the user did not make, so nothing in it can be trusted."""
    if root is None:
        return load_settings(flags=flags)
    if foreign:
        return load_settings(partial(_read_file, root), flags)
    return settings_with_trust(root, cache(settings_source(root)), flags, warn)


def settings_at(
    root: Path, ref: str, flags: Mapping[str, Any], warn: Callable[[str], None] = lambda _: None
) -> Settings:
    """From a commit of the project's own, when the checkout may hold a fork's. Else defaults."""
    return settings_with_trust(root, partial(_read_at, root, ref), flags, warn)


def settings_source(root: Path) -> Read:
    if holds_a_strangers_code(root):
        return partial(_read_at, root, "origin/HEAD")
    return partial(_read_file, root)


def _read_file(root: Path, name: str) -> bytes | None:
    return (root / name).read_bytes() if (root / name).is_file() else None


def _read_at(root: Path, ref: str, name: str) -> bytes | None:
    shown = git.run(root, "cat-file", "blob", f"refs/remotes/{ref}:{name}")
    return None if shown.exit_code else shown.stdout


def holds_a_strangers_code(root: Path) -> bool:
    """A branch as `gh pr checkout` leaves a fork's, or a commit on none of the project's."""
    if branch := git.ask(root, "branch", "--show-current"):
        keys = rf"^branch\.{re.escape(branch)}\.(merge|remote|pushremote)$"
        upstream = git.ask(root, "config", "--get-regexp", keys)
        return bool(re.search(r" refs/(?:pull|merge-requests)/| \S+:", upstream))
    own = ("refs/heads", "refs/tags", "refs/remotes/origin")
    return bool(git.ask(root, "remote")) and not git.ask(
        root, "for-each-ref", "--contains", "HEAD", *own
    )
