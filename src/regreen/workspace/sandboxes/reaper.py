"""A program: reaper.py COMMAND runs COMMAND, and leaves none of its processes behind.

It stands in for a PID namespace. The first process only waits; the second, in a session of its
own, sees the first die even by SIGKILL, and then ends every descendant, daemons included.
"""

import _thread
import ctypes
import os
import sys

SIGKILL, SIGPIPE, SIGXFSZ = 9, 13, 25  # importing `signal` would double the start-up time
SET_CHILD_SUBREAPER = 36


def exit_code(status: int) -> int:
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def kill(pid: int) -> None:
    try:
        os.kill(pid, SIGKILL)
    except OSError:
        return


def parent_of(pid: str) -> int | None:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:  # noqa: PTH123
            return int(stat.read().rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return None


def end_orphans() -> None:
    """Orphans become this process's children, so ending those until none is left ends all."""
    try:
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            for pid in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
                if parent_of(pid) == os.getpid():
                    kill(int(pid))
            os.wait()
    except ChildProcessError:
        return


def watch(lifeline: int, command: int) -> None:
    os.read(lifeline, 1)
    kill(-command)


def guard(argv: list[str], lifeline: int) -> int:
    os.setsid()
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    command = os.posix_spawn(argv[0], argv, {}, setpgroup=0, setsigdef=(SIGPIPE, SIGXFSZ))
    _thread.start_new_thread(watch, (lifeline, command))
    while (ended := os.wait())[0] != command:
        pass
    kill(-command)
    end_orphans()
    return exit_code(ended[1])


def main(argv: list[str]) -> None:
    lifeline, held = os.pipe()
    if second := os.fork():
        os._exit(exit_code(os.waitpid(second, 0)[1]))
    os.close(held)
    os._exit(guard(argv, lifeline))


if __name__ == "__main__":
    main(sys.argv[1:])
