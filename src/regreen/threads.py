"""Work on another core, for libraries that release the interpreter's lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 8


def map_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = 1
) -> Iterator[Result]:
    """Like `map`, but the work keeps a few items ahead. One thread does them in order."""
    rest = iter(items)
    first = list(islice(rest, 2))
    if len(first) < 2:  # not worth a thread
        yield from map(work, first)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as worker:
        jobs: deque[Future[Result]] = deque()
        for item in chain(first, rest):
            jobs.append(worker.submit(work, item))
            if len(jobs) > _AHEAD:
                yield jobs.popleft().result()
        yield from (job.result() for job in jobs)


@contextmanager
def meanwhile(work: Callable[[], Result], *, is_long: bool) -> Iterator[Callable[[], Result]]:
    """Gives a function that waits for the work's result. Only long work is worth a thread."""
    if not is_long:
        yield work
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as worker:
        yield worker.submit(work).result
