"""Commands side by side.

Each task has a thread, and the threads take turns: one gives way only while it waits for the
project's command. So nothing else in regreen has to be safe for threads.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import field
from pathlib import Path
from typing import Any, TypeVar

from regreen.frozen import frozen

T = TypeVar("T")

_MOST = 4
_BYTES_FOR_EACH = 2 * 1024**3
_GLANCE = 0.1  # seconds over which idle cores are measured
_CGROUP = Path("/sys/fs/cgroup")


class Cancelled(Exception):
    pass


@frozen
class _Group:
    turn: threading.Lock = field(default_factory=threading.Lock)
    cancelled: threading.Event = field(default_factory=threading.Event)

    def run(self, task: Callable[[], T]) -> T:
        _current.group = self
        with self.turn:
            raise_if_cancelled()
            return task()


_current = threading.local()


def capacity() -> int:
    """How many commands this machine, or the container on it, has cores and memory for."""
    import psutil

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [_MOST, cores or 1, psutil.virtual_memory().available // _BYTES_FOR_EACH]
    with suppress(OSError, ValueError):  # "max" is no limit
        quota, period = map(int, (_CGROUP / "cpu.max").read_text().split())
        limits.append(quota // period)
    with suppress(OSError, ValueError):
        limits.append(int((_CGROUP / "memory.max").read_text()) // _BYTES_FOR_EACH)
    return max(1, min(limits))


def side_by_side(tasks: Sequence[Callable[[], T]], width: int) -> list[T]:
    if min(width, len(tasks)) < 2 or _is_in_a_task():
        return [task() for task in tasks]
    with _started(width) as (start, _):
        return [future.result() for future in [*map(start, tasks)]]


def meanwhile(
    main: Callable[[], T],
    extras: Sequence[Callable[[], object]],
    width: int,
    are_wanted: Callable[[T], bool],
) -> T:
    """Run `main`, and as many extras as there are idle cores for until it ends."""
    if width < 2 or _is_in_a_task():
        return main()
    import psutil

    with _started(width) as (start, cancel):
        first: Future[T] = start(main)
        others: list[Future[object]] = []
        psutil.cpu_percent()
        while not wait([first], _GLANCE).done:
            idle = (1 - psutil.cpu_percent() / 100) * (psutil.cpu_count() or 1)
            busy = 1 + sum(not other.done() for other in others)
            if idle > 0.6 and busy < width and len(others) < len(extras):
                others.append(start(extras[len(others)]))
        if not are_wanted(first.result()):
            cancel()
        for other in others:
            with suppress(Cancelled):
                other.result()
        return first.result()


@contextmanager
def waiting() -> Iterator[None]:
    """The other tasks may go on while this one is in the block."""
    if not _is_in_a_task():
        yield
        return
    _current.group.turn.release()
    try:
        yield
    finally:
        _current.group.turn.acquire()


def raise_if_cancelled() -> None:
    if _is_in_a_task() and _current.group.cancelled.is_set():
        raise Cancelled


def _is_in_a_task() -> bool:
    return hasattr(_current, "group")


@contextmanager
def _started(width: int) -> Iterator[tuple[Callable[..., Future[Any]], Callable[[], None]]]:
    """On any error, Ctrl-C included, the commands are ended before the block is left."""
    group = _Group()
    with ThreadPoolExecutor(width) as pool:
        try:
            yield lambda task: pool.submit(group.run, task), group.cancelled.set
        finally:
            group.cancelled.set()
