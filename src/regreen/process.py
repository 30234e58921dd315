"""The one door to subprocesses: argument lists, a time limit, and no survivors."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO

from regreen.errors import InputError
from regreen.frozen import frozen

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

# Hears of each process group that starts and ends. When its input closes, because regreen has
# died in whatever way, it kills those that are left.
_UNDERTAKER = """
alive=
while read -r sign group; do
  case $sign in
    +) alive="$alive $group " ;;
    -) alive="${alive%% $group *}${alive#* $group }" ;;
  esac
done
for group in $alive; do kill -s KILL -- "-$group"; done
"""


@frozen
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
    pass_fds: Sequence[int] = (),
) -> Iterator[subprocess.Popen[bytes]]:
    """A running program. Leaving the block ends its whole process group, as does our death."""
    undertaker = _undertaker(os.getpid())
    try:
        child = subprocess.Popen(
            argv,
            cwd=cwd,
            env=user_environment() if env is None else env,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            pass_fds=pass_fds,
            start_new_session=True,
        )
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(
            f"cannot run {error.filename}: {error.strerror}. Install it or correct the command"
        ) from error
    with child:
        try:
            _tell(undertaker, f"+ {child.pid}")
            yield child
        finally:
            end_group(child)
            _tell(undertaker, f"- {child.pid}")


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
        # What it leaves in the background would hold the pipes open until the time limit.
        threading.Thread(target=_end_group_after, args=(child,), daemon=True).start()
        try:
            stdout, stderr = child.communicate(stdin, timeout)
        except subprocess.TimeoutExpired as expired:
            output = (expired.stdout or b"", expired.stderr or b"")
            return Finished(-signal.SIGKILL, *output, time.monotonic() - start, timed_out=True)
    return Finished(child.returncode, stdout, stderr, time.monotonic() - start, timed_out=False)


def end_group(child: subprocess.Popen[bytes]) -> None:
    # macOS answers EPERM for a group that holds only zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)


def _end_group_after(child: subprocess.Popen[bytes]) -> None:
    child.wait()
    end_group(child)


@cache
def _undertaker(_owner: int) -> int:
    """A pipe to the undertaker; a forked process starts its own."""
    heard, told = os.pipe()
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
    actions = [(os.POSIX_SPAWN_DUP2, heard, 0), *quiet]
    os.posix_spawn("/bin/sh", ["sh", "-c", _UNDERTAKER], {}, file_actions=actions, setpgroup=0)
    os.close(heard)
    return told


def _tell(undertaker: int, news: str) -> None:
    with suppress(BrokenPipeError):
        os.write(undertaker, f"{news}\n".encode())
