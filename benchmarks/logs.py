"""Time and memory of `regreen explain` on made-up logs, beside grep and a bare interpreter.

Run: python benchmarks/logs.py
"""

import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from regreen.scratch import scratch_dir

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.logs.support import github, output, run_step

CAUSE = b"assert 4 == 3"
GREP = ["grep", "-ciE", "error|fail|exception|panic|fatal|traceback"]
READ_ONLY = (
    "import sys, pathlib, regreen.logs as logs, regreen.redact as redact;"
    "print(logs.read_log(pathlib.Path(sys.argv[1]), redactor=redact.Redactor()).brief)"
)
CHATTER = (
    "  Downloading package_{0}-1.{1}.0-py3-none-any.whl ({1} kB)",
    "\x1b[32mtests/test_{0}.py::test_error_{1} PASSED\x1b[0m",
    "[{1}/999] Building CXX object src/CMakeFiles/shop.dir/unit_{0}.cpp.o",
    "src/unit_{0}.c:{1}:5: warning: unused variable 'n' [-Wunused-variable]",
    "worker {1}: request {0} answered 200 in {1} ms",
    "worker {1}: ERROR: cache miss for {0}, computing it again",
)


def chatter(megabytes: int) -> Iterator[str]:
    """Pieces of harmless output, a third of it with error words."""
    draw = random.Random(1)
    pieces = [
        "".join(
            draw.choice(CHATTER).format(draw.getrandbits(24), draw.randrange(999)) + "\n"
            for _ in range(1000)
        )
        for _ in range(50)
    ]
    return (pieces[n % 50] for n in range(megabytes * 10**6 // len(pieces[0])))


def many_steps(megabytes: int) -> Iterator[str]:
    yield from (github(run_step("make", piece)) for piece in chatter(megabytes * 2 // 3))
    yield github(run_step("pytest", output("pytest"), 1))


def one_step(megabytes: int) -> Iterator[str]:
    """The harder case: no markers, and the cause in the middle."""
    yield from chatter(megabytes // 2)
    yield output("pytest")
    yield from chatter(megabytes // 2)


def measure(argv: list[str], folder: Path, expect: bytes = b"") -> tuple[float, float]:
    """Median seconds of three runs, and peak megabytes."""
    runs = []
    for turn in range(3):
        env = os.environ | {"REGREEN_HOME": str(folder / f"home-{time.time()}"), "LC_ALL": "C"}
        with (folder / f"out-{turn}").open("w+b") as out:
            start = time.perf_counter()
            child = subprocess.Popen(argv, cwd=folder, env=env, stdout=out)
            usage = os.wait4(child.pid, 0)[2]
            runs.append((time.perf_counter() - start, usage.ru_maxrss / 1024))
            out.seek(0)
            if expect not in out.read():
                sys.exit(f"the cause is missing from the output of {argv}")
    return sorted(runs)[1]


def report(name: str, make: Callable[[int], Iterator[str]], megabytes: int, folder: Path) -> None:
    with (folder / "job.log").open("w") as log:
        log.writelines(make(megabytes))
    base, _ = measure([*GREP, "job.log"], folder)
    if not megabytes:
        base, _ = measure(
            [sys.executable, "-c", "import argparse, json, sqlite3, subprocess"], folder
        )
    reading, _ = measure([sys.executable, "-c", READ_ONLY, "job.log"], folder, CAUSE)
    whole, peak = measure([sys.executable, "-m", "regreen", "explain", "job.log"], folder, CAUSE)
    print(
        f"| {name} | {'grep' if megabytes else 'python'} {base:.2f} s "
        f"| {reading:.2f} s ({reading / base:.1f}x) | {whole:.2f} s ({whole / base:.1f}x) "
        f"| {peak:.0f} MB |"
    )


def main() -> None:
    print("| Log | Beside | Reading it | `explain`, which also stores it | Peak memory |")
    print("|---|---|---|---|---|")
    with scratch_dir() as folder:
        report("small", many_steps, 0, folder)
        report("10 MB, many steps", many_steps, 10, folder)
        report("100 MB, many steps", many_steps, 100, folder)
        report("100 MB, one step", one_step, 100, folder)


if __name__ == "__main__":
    main()
