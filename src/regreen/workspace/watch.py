"""Running a command to its end or to a limit, with its output streamed to disk."""

import os
import re
import select
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from regreen import process
from regreen.ecosystems.runner import runners
from regreen.frozen import frozen
from regreen.settings import MAX_LOG_BYTES
from regreen.workspace import parallel
from regreen.workspace.records import Limit

KILLED = 137
STARTED = "regreen: the command starts here"  # printed inside, once all is ready
_MEMORY_INTERVAL = 0.1  # seconds between looks at memory
_FOR_STACKS = 1  # second
_LINGER = 5  # seconds for killed processes to let go of the output


@frozen
class Limits:
    seconds: float
    memory_mb: int

    def describe(self, limit: Limit) -> str:
        return {
            "time": f"the time limit of {self.seconds:g} s (setting: timeout)",
            "memory": f"the memory limit of {self.memory_mb} MB (setting: memory_mb)",
            "output": f"the limit of {MAX_LOG_BYTES} bytes of output",
        }[limit]


class Recording:
    """Writes what follows STARTED, with the copy's path read as the checkout's."""

    def __init__(self, file: BinaryIO, copy: Path, checkout: Path) -> None:
        self.size = 0
        self.started = False
        self.held = b""  # until STARTED, why it has not; then, what may be half of a path
        self._file = file
        self._copy, self._checkout = os.fsencode(copy), os.fsencode(checkout)

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self.held += chunk
        if not self.started:
            _, mark, after = self.held.partition(f"{STARTED}\n".encode())
            if not mark:
                self.held = self.held[-4096:]
                return
            self.started, self.held = True, after
        *whole, rest = self.held.split(self._copy)
        self._file.write(self._checkout.join([*whole, rest[: -len(self._copy)]]))
        self.held = rest[-len(self._copy) :]

    def close(self, last_words: str = "") -> None:
        self._file.write(self.held + last_words.encode())


def watch(
    argv: Sequence[str],
    limits: Limits,
    recording: Recording,
    pass_fds: Sequence[int] = (),
    on_start: Callable[[], object] | None = None,
) -> tuple[int, Limit | None]:
    # The launcher runs outside the sandbox, so no variable (LD_PRELOAD, say) may reach it.
    with process.started(argv, env={}, stderr=subprocess.STDOUT, pass_fds=pass_fds) as child:
        assert child.stdout is not None
        pipe = child.stdout.fileno()
        try:
            if on_start:
                on_start()
            limit = _follow(child, pipe, limits, recording)
            for _ in _asking_for_stacks(child.pid) if limit == "time" else ():
                _follow(child, pipe, replace(limits, seconds=_FOR_STACKS), recording)
            code = KILLED if limit else child.wait()
        finally:
            process.end_group(child)
            _drain(pipe)
    recording.close(f"\nregreen: stopped at {limits.describe(limit)}\n" if limit else "")
    return (code if code >= 0 else 128 - code), limit


def _follow(
    child: subprocess.Popen[bytes], pipe: int, limits: Limits, recording: Recording
) -> Limit | None:
    start = time.monotonic()
    next_look = start + _MEMORY_INTERVAL
    while True:
        if _ready(pipe, _MEMORY_INTERVAL):
            if not (chunk := os.read(pipe, 1 << 16)):
                return None  # the launcher holds the pipe for as long as the command lives
            recording.add(chunk)
        elif child.poll() is not None and not _ready(pipe, 0):
            return None
        parallel.raise_if_cancelled()
        now = time.monotonic()
        if recording.size > MAX_LOG_BYTES:
            return "output"
        if now - start > limits.seconds:
            return "time"
        if now > next_look:
            if _uses_more_than(child.pid, limits.memory_mb << 20):
                return "memory"
            next_look = now + max(_MEMORY_INTERVAL, 20 * (time.monotonic() - now))


def _asking_for_stacks(pid: int) -> Iterator[None]:
    """Pauses after each round. Children come first: their parents may have to pass it on."""
    import psutil

    signals = {runner.stack.process: runner.stack.signal for runner in runners() if runner.stack}
    asked, parents = {}, set()
    with suppress(psutil.Error):
        for member in (root := psutil.Process(pid), *root.children(recursive=True)):
            with suppress(psutil.Error):
                for name in (name for name in signals if re.fullmatch(name, member.name())):
                    asked[member] = signals[name]
                    parents.update(member.parents())
    for members in filter(None, (asked.keys() - parents, asked.keys() & parents)):
        for member in members:
            with suppress(psutil.Error):
                member.send_signal(asked[member])
        yield


def _drain(pipe: int) -> None:
    """The pipe closes when the last process is gone; only then are the copy's files still."""
    deadline = time.monotonic() + _LINGER
    while time.monotonic() < deadline and _ready(pipe, _LINGER) and os.read(pipe, 1 << 16):
        pass


def _ready(pipe: int, seconds: float) -> bool:
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    return bool(poll.poll(seconds * 1000))


def _uses_more_than(pid: int, limit: int) -> bool:
    """Measured, since address-space limits break Node, Go and Java, which reserve far more."""
    import psutil

    def total(family: list[psutil.Process], exact: bool) -> int:
        used = 0
        for member in family:
            with suppress(psutil.Error):
                resident = member.memory_info().rss
                used += resident
                if exact:  # forked workers share most of their pages
                    used += getattr(member.memory_full_info(), "pss", resident) - resident
        return used

    try:
        family = psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return False
    return total(family, exact=False) > limit and total(family, exact=True) > limit
