"""Reading git's objects through one process that stays, where each read would start its own."""

import os
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import NamedTuple

from regreen import process
from regreen.git import GitError

_NAMES_AT_ONCE = 100  # they fit in a pipe, so writing never waits for git, which waits for us
_SECONDS = 600


class GitObject(NamedTuple):
    id: str
    size: int
    content: bytes  # empty unless it was asked for


class Objects:
    def __init__(
        self, start: Callable[..., AbstractContextManager[subprocess.Popen[bytes]]]
    ) -> None:
        self._start = start  # takes git's words
        self._running: dict[bool, subprocess.Popen[bytes]] = {}
        self._stack = ExitStack()
        self._lock = threading.Lock()

    def find(self, names: Sequence[str], *, content: bool) -> list[GitObject | None]:
        """An answer for each name, in order. None where git has no such object."""
        found: list[GitObject | None] = []
        with self._lock:
            try:
                for start in range(0, len(names), _NAMES_AT_ONCE):
                    found += self._ask(names[start : start + _NAMES_AT_ONCE], content)
            except BaseException:  # half an answer is still in the pipe
                self.close()
                raise
        return found

    def close(self) -> None:
        self._running.clear()
        self._stack.close()

    def _ask(self, names: Sequence[str], content: bool) -> Iterator[GitObject | None]:
        if content not in self._running:
            started = self._start("cat-file", "--batch" if content else "--batch-check")
            self._running[content] = self._stack.enter_context(started)
        child = self._running[content]
        assert child.stdin
        assert child.stdout
        limit = threading.Timer(_SECONDS, process.end_group, [child])  # a partial clone may fetch
        limit.start()
        try:
            child.stdin.write(os.fsencode("".join(f"{name}\n" for name in names)))
            child.stdin.flush()
            for name in names:
                match os.fsdecode(child.stdout.readline()).split():
                    case [*_, "missing" | "ambiguous"]:
                        yield None
                    case [id, _, size]:
                        read = child.stdout.read(int(size)) if content else b""
                        if content and child.stdout.read(1) != b"\n":
                            raise _unreadable(name)
                        yield GitObject(id, int(size), read)
                    case _:
                        raise _unreadable(name)
        finally:
            limit.cancel()


def _unreadable(name: str) -> GitError:
    return GitError(f"git cannot read {name}: run git fetch, or git fsck if that fails")
