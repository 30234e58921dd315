"""How the store holds up with 10,000 runs and a 100 MB log.

Run: python benchmarks/store.py
"""

import os
import random
import statistics
import subprocess
import sys
import time
import tracemalloc
import zlib
from collections import deque
from functools import partial
from itertools import islice
from pathlib import Path

from fastapi import FastAPI
from fastapi.testclient import TestClient

from regreen.scratch import scratch_dir
from regreen.service.viewer import Actions, viewer_router
from regreen.trace import open_store

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.trace.sample import sample_records, sample_result

RUNS, FEW = 10_000, 100
LOG_BYTES = 100 * 1000**2
TARGET_MS = 200


def median_ms(action, repeats=7):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


def fill(store, count):
    """Whole runs, written as the pipeline writes them, each with a log of its own."""
    for _ in range(count):
        run = store.start("fix", "Make `pytest -q` pass", "acme/billing")
        run.add(*sample_records(run, log_suffix=run.id))
        run.finish(sample_result())


def reading_times(store):
    app = FastAPI()
    app.include_router(viewer_router(lambda: store, Actions()))
    run_id = store.list(offset=FEW // 2, limit=1)[0].id

    def command(*words):
        argv = [sys.executable, "-m", "regreen", "runs", *words]
        subprocess.run(argv, check=True, stdout=subprocess.DEVNULL)

    with TestClient(app) as client:

        def page(path):
            client.get(path).raise_for_status()

        actions = {
            "history page, with trends": partial(page, "/"),
            "search that matches nothing": partial(page, "/?q=absent"),
            "a run's page": partial(page, f"/runs/{run_id}"),
            "`runs list`, whole process": partial(command, "list"),
            "`runs show`, whole process": partial(command, "show", run_id),
        }
        return {name: median_ms(action) for name, action in actions.items()}


def write_log(path):
    rng, second = random.Random(1), 0
    with path.open("w") as log:
        while log.tell() < LOG_BYTES:
            second += 1
            log.writelines(
                f"2026-01-01T00:{second // 60 % 60:02}:{second % 60:02}.{rng.randrange(10**7):07}Z "
                f"tests/test_{rng.randrange(300)}.py::test_case[{rng.getrandbits(32):x}] PASSED\n"
                for _ in range(2000)
            )


def pieces(path):
    with path.open("rb") as file:
        yield from iter(partial(file.read, 1 << 20), b"")


def scan_for(path, first, count):
    with path.open("rb") as file:
        return b"".join(islice(file, first - 1, first - 1 + count))


def gzip_fastest(path):
    deque(map(zlib.compressobj(1).compress, pieces(path)), maxlen=0)


def measure_log(store, path):
    def keep():
        run = store.start("explain", "a large log", None)
        start = time.perf_counter()
        ref = run.keep(pieces(path))
        return run.id, ref, (time.perf_counter() - start) * 1000

    times = []
    for _ in range(3):
        run_id, ref, took = keep()
        times.append(took)
        store.delete(run_id)  # or the next would find it stored already
    tracemalloc.start()
    run_id, ref, _ = keep()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    first = store.raws(run_id)[ref].lines - 100
    sliced = partial(store.slice, run_id, ref, first, first + 39)
    assert sliced() == scan_for(path, first, 40)
    kept, gzipped = statistics.median(times), median_ms(partial(gzip_fastest, path), 3)
    slice_ms, scan_ms = median_ms(sliced), median_ms(partial(scan_for, path, first, 40), 3)
    print(
        f"\nKeeping 100 MB: {LOG_BYTES / 1000 / kept:.0f} MB/s, {gzipped / kept:.1f} times as fast"
        f" as gzip -1 alone, with {peak / 1e6:.0f} MB allocated at most"
        f"\n40 lines near its end: {slice_ms:.1f} ms, {scan_ms / slice_ms:.0f} times as fast"
        " as scanning the plain file"
    )
    return slice_ms


def main():
    with scratch_dir() as folder:
        os.environ["REGREEN_HOME"] = str(folder / "home")
        os.environ.pop("REGREEN_DATABASE_URL", None)
        # An installed copy starts from compiled bytecode.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
        store = open_store()
        fill(store, FEW)
        few = reading_times(store)
        written = median_ms(partial(fill, store, RUNS - FEW), 1) / (RUNS - FEW)
        many = reading_times(store)
        size = sum(path.stat().st_size for path in (folder / "home").iterdir())
        print(f"| Median, ms | {FEW} runs | {RUNS:,} runs | Ratio |\n|---|--:|--:|--:|")
        for name, took in many.items():
            print(f"| {name} | {few[name]:.0f} | {took:.0f} | {took / few[name]:.1f} |")
        print(f"\nWriting a run: {written:.1f} ms and {size / RUNS / 1000:.0f} kB")
        write_log(folder / "large.log")
        slowest = max(measure_log(store, folder / "large.log"), *many.values())
    print(f"Slowest read: {slowest:.0f} ms, against a target of {TARGET_MS} ms")
    return int(slowest >= TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
