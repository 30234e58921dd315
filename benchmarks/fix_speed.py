"""What a whole `fix` costs, in runs of the bare command, on CPU-bound suites.

Run: python benchmarks/fix_speed.py [--seconds 10] [STACK...]. Jest and Vitest come from tests/node.
The agent answers at once. Wall-clock and processor time are each a ratio to the bare command, which
is timed before and after. Both start with warm caches; what filling regreen's costs is shown apart.
Exits 1 if a fix is not proved or a wall-clock ratio is over its limit.
"""

import argparse
import ctypes
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

FILES, TESTS = 5, 10  # of slow tests, and in each
LIMITS = {"command": 3.0, "log": 2.0}
FORMATTER_SECONDS = 1.0
FORMATTER_ROUNDS = 7
ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER
NODE_MODULES = Path(__file__).parents[1] / "tests/node/node_modules"
IDENTITY = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com")


def python(steps: int) -> dict[str, str]:
    def suite(bodies: list[str]) -> str:
        tests = (f"    def test_{n}(self):\n        {body}\n" for n, body in enumerate(bodies))
        head = "import unittest\n\nimport calc\n\n\nclass Calc(unittest.TestCase):\n"
        return head + "\n".join(tests)

    spin = "def spin(n):\n    x = 1\n    for i in range(n):\n        x = (x * 31 + i) % 9973\n"
    slow = suite([f"self.assertLess(calc.spin({steps}), 9973)"] * TESTS)
    return {
        "calc.py": f"def add(a, b):\n    return a + b\n\n\n{spin}    return x\n",
        "test_add.py": suite(["self.assertEqual(calc.add(2, 3), 5)"]),
        **{f"test_slow{number}.py": slow for number in range(FILES)},
    }


def javascript(script: str, head: str = "") -> Callable[[int], dict[str, str]]:
    head += 'const assert = require("assert");\nconst calc = require("./calc");\n'
    spin = "let x = 1;\n  for (let i = 0; i < n; i++) x = (x * 31 + i) % 9973;\n  return x;"

    def files(steps: int) -> dict[str, str]:
        def slow(file: int) -> str:
            check = f"assert.ok(calc.spin({steps}) < 9973)"
            return "".join(f'it("spins {file} {n}", () => {{ {check}; }});\n' for n in range(TESTS))

        return {
            "package.json": json.dumps({"name": "calc", "scripts": {"test": script}}),
            "calc.js": "exports.add = (a, b) => {\n  return a + b;\n};\n"
            f"exports.spin = (n) => {{\n  {spin}\n}};\n",
            "add.test.js": head + 'it("adds", () => {\n  assert.equal(calc.add(2, 3), 5);\n});\n',
            **{f"slow{number}.test.js": head + slow(number) for number in range(FILES)},
        }

    return files


def go(steps: int) -> dict[str, str]:
    def suite(package: str, conditions: list[str]) -> str:
        tests = (
            f"func Test{package.title()}{n}(t *testing.T) {{\n"
            f'\tif {wrong} {{\n\t\tt.Fatal("wrong")\n\t}}\n}}\n'
            for n, wrong in enumerate(conditions)
        )
        return f'package {package}\n\nimport (\n\t"calc"\n\t"testing"\n)\n\n' + "\n".join(tests)

    spin = "x := 1\n\tfor i := 0; i < n; i++ {\n\t\tx = (x*31 + i) % 9973\n\t}\n\treturn x"
    slow = [f"calc.Spin({steps}) >= 9973"] * TESTS
    return {
        "go.mod": "module calc\n\ngo 1.21\n",
        "calc.go": "package calc\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n\n"
        f"func Spin(n int) int {{\n\t{spin}\n}}\n",
        "add/add_test.go": suite("add", ["calc.Add(2, 3) != 5"]),
        **{f"slow{n}/slow_test.go": suite(f"slow{n}", slow) for n in range(FILES)},
    }


@dataclass(frozen=True)
class Stack:
    command: str
    source: str
    files: Callable[[int], dict[str, str]]  # given the steps that each slow test takes
    steps: int  # enough for about two seconds of processor time


STACKS = {
    "pytest": Stack("python -m pytest -q", "calc.py", python, 500_000),
    "unittest": Stack("python -m unittest", "calc.py", python, 500_000),
    "node:test": Stack(
        "npm test",
        "calc.js",
        javascript("node --test", 'const { it } = require("node:test");\n'),
        5_000_000,
    ),
    "vitest": Stack("npm test", "calc.js", javascript("vitest run --globals"), 5_000_000),
    "jest": Stack("npm test", "calc.js", javascript("jest"), 5_000_000),
    "go": Stack("go test -count=1 ./...", "calc.go", go, 10_000_000),
}


@dataclass(frozen=True)
class Timed:
    wall: float
    cpu: float
    output: str


def timed(argv: list[str], root: Path) -> Timed:
    tools = [str(Path(sys.executable).parent), os.environ["PATH"]]
    env = os.environ | {"REGREEN_HOME": str(root.parent / "home")}
    if (root / "package.json").exists():
        tools.insert(1, str(NODE_MODULES / ".bin"))
        env["REGREEN_READABLE"] = json.dumps([str(NODE_MODULES)])
    env["PATH"] = os.pathsep.join(tools)
    start, before = time.monotonic(), used()
    done = subprocess.run(argv, cwd=root, env=env, capture_output=True, text=True)
    is_ours = "regreen" in argv
    output = done.stdout if is_ours else done.stdout + done.stderr
    return Timed(time.monotonic() - start, used() - before, output)


def used() -> float:
    """A sandbox's first process outlives its parent, so its time counts only if we reap it."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(ADOPT_ORPHANS, 1, 0, 0, 0)
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    return sum(os.times()[2:4])


def commit(root: Path, files: dict[str, str], message: str) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    for words in (("init", "-q"), ("add", "."), (*IDENTITY, "commit", "-qm", message)):
        subprocess.run(["git", *words], cwd=root, check=True)


def fix(root: Path, *words: str) -> tuple[Timed, dict]:
    spent = timed([sys.executable, "-m", "regreen", "fix", "--json", *words], root)
    return spent, json.loads(spent.output)


def commands_of(root: Path, run: str) -> list[dict]:
    shown = timed([sys.executable, "-m", "regreen", "runs", "show", run, "--json"], root)
    records = json.loads(shown.output)["records"]
    return [record for record in records if record.get("name") == "command"]


def measure(name: str, stack: Stack, seconds: float, root: Path) -> bool:
    argv = shlex.split(stack.command)
    commit(
        root, stack.files(1) | {".gitignore": "__pycache__\n.pytest_cache\nnode_modules\n"}, "Start"
    )
    timed(argv, root)  # fills the tool's own caches
    fixed_cost = timed(argv, root).wall
    print(f"{name:10} first start {fix(root, '--', *argv)[0].wall - fixed_cost:.1f} s")
    commit(root, stack.files(stack.steps), "Spin")
    timed(argv, root)
    scale = max(seconds - fixed_cost, 0.1) / max(timed(argv, root).wall - fixed_cost, 0.1)
    files = stack.files(int(stack.steps * scale))
    commit(root, files, "Spin for longer")
    commit(root, {stack.source: files[stack.source].replace("a + b", "a - b")}, "Tidy the sum")
    agent = ("--agent", f"sed -i 's/a - b/b + a/' {stack.source}")
    bare = [timed(argv, root)]
    log = root.parent / "job.log"
    log.write_text(bare[0].output)
    targets = {"command": (), "log": (str(log),)}
    fixes = {mode: fix(root, *agent, *target, "--", *argv) for mode, target in targets.items()}
    bare.append(timed(argv, root))
    wall, cpu = (statistics.mean(getattr(run, of) for run in bare) for of in ("wall", "cpu"))
    held = True
    for mode, (spent, result) in fixes.items():
        commands = commands_of(root, result["run"])
        whole = [each for each in commands if each["seconds"] > wall / 2]
        print(
            f"{name:10} fix with a {mode:8} wall {spent.wall / wall:4.2f} x {wall:.1f} s, "
            f"processor {spent.cpu / cpu:4.2f} x {cpu:.1f} s, "
            f"{len(whole)} whole of {len(commands)} runs, "
            f"{result.get('outcome')}",
            flush=True,
        )
        held &= result.get("outcome") == "fixed" and spent.wall / wall <= LIMITS[mode]
    return held


def formatter(root: Path) -> bool:
    commit(root, {f"module{n}.py": f"def f(x):\n    return x + {n}\n" for n in range(200)}, "Start")
    check = ["ruff", "format", "--check", "--no-cache", "."]
    fix(root, "--", *check)  # fills regreen's caches
    added, outcomes = [], set()
    for number in range(FORMATTER_ROUNDS):
        commit(root, {"module0.py": f"def f( x ):\n    return x+{number}\n"}, "Edit")
        spent, result = fix(root, "--", *check)
        runs = len(commands_of(root, result["run"]))
        added.append(spent.wall - runs * timed(check, root).wall)
        outcomes.add(str(result.get("outcome")))
    wall = statistics.median(added)
    print(
        f"formatter  {runs} runs of the tool, and besides them {wall:.2f} s "
        f"({min(added):.2f} to {max(added):.2f}), {', '.join(outcomes)}"
    )
    return outcomes == {"fixed"} and wall < FORMATTER_SECONDS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stacks", nargs="*", help=f"of {', '.join(STACKS)} and formatter")
    parser.add_argument("--seconds", type=float, default=10, help="for one run of the suite")
    options = parser.parse_args()
    held = True
    for name in options.stacks or [*STACKS, "formatter"]:
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder, "project")
            if name == "formatter":
                held &= formatter(root)
            else:
                held &= measure(name, STACKS[name], options.seconds, root)
    return int(not held)


if __name__ == "__main__":
    sys.exit(main())
