"""The one door to subprocesses: argument lists, a time limit, and no survivors."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from regreen.errors import InputError

# Git sets these for its hooks; inherited, they would point every git call at another repository.
_GIT_LOCATION = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
)


@dataclass(frozen=True)
class Finished:
    exit_code: int
    stdout: bytes
    stderr: bytes
    seconds: float
    timed_out: bool


def user_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _GIT_LOCATION}


@contextmanager
def started(
    argv: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: int = subprocess.DEVNULL,
    stdout: int | IO[bytes] = subprocess.PIPE,
    stderr: int | IO[bytes] = subprocess.PIPE,
) -> Iterator[subprocess.Popen[bytes]]:
    """A running program. Leaving the block ends its whole process group."""
    try:
        child = subprocess.Popen(
            argv,
            cwd=cwd,
            env=user_environment() if env is None else env,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(
            f"cannot run {error.filename}: {error.strerror}. Install it or correct the command"
        ) from error
    with child:
        try:
            yield child
        finally:
            _end_group(child)


def run(
    argv: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float = 600,
) -> Finished:
    """Run a program to its end and hold its output in memory."""
    start = time.monotonic()
    with started(argv, cwd=cwd, env=env, stdin=subprocess.PIPE) as child:
        try:
            stdout, stderr = child.communicate(stdin, timeout)
        except subprocess.TimeoutExpired as expired:
            output = (expired.stdout or b"", expired.stderr or b"")
            return Finished(-signal.SIGKILL, *output, time.monotonic() - start, timed_out=True)
    return Finished(child.returncode, stdout, stderr, time.monotonic() - start, timed_out=False)


def _end_group(child: subprocess.Popen[bytes]) -> None:
    # macOS answers EPERM for a group that holds only zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
