"""A worker's runner processes. They stay between jobs, since starting one takes a second."""

import json
import selectors
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import NamedTuple

from regreen import process
from regreen.service.config import SECRET_VARIABLES

_JOBS_EACH = 500  # then its memory goes back to the machine
_LOOK_SECONDS = 1


class _Runner(NamedTuple):
    child: subprocess.Popen[bytes]
    held: ExitStack  # closing it kills the runner and all that it started
    jobs: int = 0


class Runners:
    def __init__(self) -> None:
        self._idle: deque[_Runner] = deque()
        self._starting = threading.Lock()

    def do(self, order: dict[str, object], go_on: Callable[[], bool]) -> str | None:
        """The runner's answer. None if it died, or was killed because `go_on` said no."""
        runner, answer = self._take(), None
        try:
            answer = _ask(runner.child, order, go_on)
        finally:
            if answer and runner.jobs < _JOBS_EACH:
                self._idle.append(runner._replace(jobs=runner.jobs + 1))
            else:
                with suppress(BrokenPipeError):
                    runner.held.close()
        return answer

    def _take(self) -> _Runner:
        with suppress(IndexError):
            return self._idle.pop()
        with self._starting:  # many starting at once would take the processors from the webhooks
            return _start()


def _start() -> _Runner:
    held, inherited = ExitStack(), process.user_environment()
    starting = process.started(
        [sys.executable, "-P", "-m", "regreen.service.runner"],
        env={name: text for name, text in inherited.items() if not SECRET_VARIABLES.match(name)},
        stdin=subprocess.PIPE,
        stderr=sys.stderr.buffer,
    )
    child = held.enter_context(starting)
    assert child.stdout
    child.stdout.readline()  # it is ready, or dead
    return _Runner(child, held)


def _ask(
    child: subprocess.Popen[bytes], order: dict[str, object], go_on: Callable[[], bool]
) -> str | None:
    assert child.stdin and child.stdout
    with selectors.DefaultSelector() as waiting, suppress(BrokenPipeError):
        child.stdin.write(json.dumps(order).encode() + b"\n")
        child.stdin.flush()
        waiting.register(child.stdout, selectors.EVENT_READ)
        while not waiting.select(_LOOK_SECONDS):
            if not go_on():
                return None
        return child.stdout.readline().decode().strip() or None
    return None
