"""The one door to git. No call runs a hook or a file monitor, or starts maintenance."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from regreen import process
from regreen.errors import InputError

NO_USER_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_INERT = ("core.hooksPath=/dev/null", "core.fsmonitor=", "gc.auto=0", "maintenance.auto=false")


class GitError(InputError):
    pass


def run(
    cwd: Path | None,
    *words: str,
    config: Iterable[str] = (),
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float = 600,
) -> process.Finished:
    """`config` holds NAME=VALUE settings. `env` is the whole environment, by default the user's."""
    return process.run(argv(words, config), cwd=cwd, env=env, stdin=stdin, timeout=timeout)


def argv(words: Iterable[str], config: Iterable[str] = ()) -> list[str]:
    return ["git", *(word for setting in (*config, *_INERT) for word in ("-c", setting)), *words]


def checked(done: process.Finished) -> bytes:
    """The output of a call that must have succeeded."""
    if done.timed_out:
        raise GitError(f"git: no answer in {done.seconds:.0f} s")
    if done.exit_code:
        raise GitError(f"git: {' '.join(done.stderr.decode(errors='replace').split())}")
    return done.stdout


def ask(cwd: Path | None, *words: str) -> str:
    """The answer to a query, which is empty if git has none."""
    return run(cwd, *words).stdout.decode(errors="replace").strip()
