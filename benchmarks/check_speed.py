"""Processor time of `regreen check` on an ordinary diff, beside a bare Python and the bare tests.

Run: python benchmarks/check_speed.py. Exits 1 if reading takes a second or a verdict is wrong.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

MODULES, FUNCTIONS, EDITED = 1000, 20, 4
LONG = 500  # tests, of four lines each
CHECK = (sys.executable, "-m", "regreen", "check", "--json")
PYTEST = (sys.executable, "-m", "pytest", "-q", "tests/test_m0.py")
IDENTITY = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com")


def write(root: Path, number: int, functions: int, *, faulty: bool = False) -> None:
    source = [f"def f{n}(x):\n    return x + {n}\n" for n in range(functions)]
    if faulty:
        source[1] = source[1].replace("+", "-")
    tests = [
        f"def test_{n}():\n    assert m{number}.f{n}(1) == {n + 1}\n" for n in range(functions)
    ]
    (root / f"app/m{number}.py").write_text("\n\n".join(source))
    (root / f"tests/test_m{number}.py").write_text(
        "\n\n".join([f"from app import m{number}\n", *tests])
    )


def timed(argv: tuple[str, ...], root: Path, times: int) -> tuple[float, str]:
    """Median seconds of processor time, the command's own children included, and its output."""
    env = os.environ | {"REGREEN_HOME": str(root.parent / "home"), "PYTHONDONTWRITEBYTECODE": ""}
    seconds = []
    for _ in range(times):
        start = sum(os.times()[2:4])
        done = subprocess.run(argv, cwd=root, env=env, capture_output=True, text=True)
        seconds.append(sum(os.times()[2:4]) - start)
    return statistics.median(seconds), done.stdout


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "project")
        for part in ("app", "tests"):
            (root / part).mkdir(parents=True)
        (root / ".gitignore").write_text("__pycache__\n.pytest_cache\n")
        for number in range(MODULES):
            write(root, number, FUNCTIONS, faulty=number == 0)
        write(root, MODULES, LONG)
        for words in (("init", "-q"), ("add", "."), (*IDENTITY, "commit", "-qm", "Start")):
            subprocess.run(["git", *words], cwd=root, check=True)
        write(root, 0, FUNCTIONS)
        tests, _ = timed(PYTEST, root, 3)
        proving, proved = timed((*CHECK, "--", *PYTEST), root, 1)
        for number in range(EDITED):
            write(root, number, FUNCTIONS + 2)
        bare, _ = timed(
            (sys.executable, "-c", "import argparse, json, sqlite3, subprocess"), root, 5
        )
        reading, read = timed(CHECK, root, 5)
        write(root, MODULES, LONG + 2)
        long, read_long = timed(CHECK, root, 5)
        for number in range(MODULES):
            write(root, number, FUNCTIONS + 1)
        many, read_many = timed(CHECK, root, 1)
    proof = json.loads(proved)
    print(
        f"reading {2 * EDITED} changed files: {reading:.2f} s, {reading / bare:.1f}x a bare Python"
    )
    print(f"with a test file of {4 * LONG} lines among them: {long:.2f} s, {long / bare:.1f}x")
    print(f"reading {2 * MODULES} changed files: {many:.1f} s, {many / bare:.0f}x")
    print(
        f"proving a fix: {proving:.1f} s for {len(proof['runs'])} runs, "
        f"{proving / len(proof['runs']) / tests:.1f}x the bare command for each"
    )
    outcomes = {json.loads(answer)["outcome"] for answer in (read, read_long, read_many, proved)}
    return int(max(reading, long) >= 1 or outcomes != {"passed"})


if __name__ == "__main__":
    sys.exit(main())
