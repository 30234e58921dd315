"""Time and memory of `regreen explain` in a generated monorepo of 20,000 source files.

Run: python benchmarks/locate.py [FILES]. Exits 1 if a target is missed or the fault is not first.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

COLD_SECONDS, WARM_SECONDS, PEAK_MB = 5.0, 1.5, 500
FILES_PER_FOLDER, FOLDERS_PER_PACKAGE, FUNCTIONS_PER_FILE = 25, 20, 24
WORDS = ("order", "price", "cart", "user", "ledger", "tax", "rate", "batch", "queue", "stock")
FAULTY = "packages/p0/src/p0/part3/coupons.py"
COUPONS = "def coupon_discount(subtotal, rate):\n    return round(subtotal * rate)\n"
FAILING = {
    FAULTY: COUPONS,
    "packages/p0/src/p0/invoice.py": """\
from p0.part3.coupons import coupon_discount

def invoice_total(subtotal, code):
    return subtotal - coupon_discount(subtotal, 0.1)
""",
    "packages/p0/tests/test_invoice.py": """\
from p0.invoice import invoice_total

def test_welcome_coupon():
    assert invoice_total(10000, "WELCOME10") == 9000
""",
}


def module(dice: random.Random, package: int, python: bool) -> str:
    """About 4 KB of code with three imports."""
    rows = []
    for _ in range(3):
        folder, file = dice.randrange(FOLDERS_PER_PACKAGE), dice.randrange(FILES_PER_FOLDER)
        as_python = f"from p{package}.part{folder} import m{file}"
        rows.append(as_python if python else f'import "../part{folder}/m{file}";')
    for _ in range(FUNCTIONS_PER_FILE):
        a, b, c = dice.sample(WORDS, 3)
        name, value = f"{a}_{b}_{dice.randrange(10**6)}", f"{a}.{c} * {dice.random():.6f} + {b}"
        about = f"Work out the {a} for one {b}, given its {c}."
        if python:
            rows.append(f'def {name}({a}, {b}):\n    """{about}"""\n    return {value}\n')
        else:
            rows.append(f"/** {about} */\nexport function {name}({a}, {b}) {{ return {value}; }}\n")
    return "\n".join(rows)


def sources(count: int) -> Iterator[tuple[str, str]]:
    dice = random.Random(1)
    for number in range(count):
        folder, file = divmod(number, FILES_PER_FOLDER)
        package, folder = divmod(folder, FOLDERS_PER_PACKAGE)
        home, python = f"packages/p{package}", package % 2 == 0
        if not (folder or file):
            yield (f"{home}/pyproject.toml", "") if python else (f"{home}/package.json", "{}")
        text = module(dice, package, python)
        yield f"{home}/src/p{package}/part{folder}/m{file}.{'py' if python else 'ts'}", text


def build(root: Path, count: int) -> None:
    """Two commits: a green one, then a fault beside changes to 50 other files."""
    green = dict(sources(count)) | FAILING
    noise = random.Random(2).sample([path for path in green if "/part" in path], 50)
    red = {path: green[path].replace("Work out", "Compute") for path in noise}
    red[FAULTY] = COUPONS.replace("subtotal * rate", "rate")
    stream = []
    for files in (green, red):
        stream.append("commit refs/heads/main\ncommitter a <a@example.com> 0 +0000\ndata 0\n")
        stream += (
            f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items()
        )
    subprocess.run(["git", "init", "-q", "-b", "main", root], check=True)
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=root, input="".join(stream).encode(), check=True
    )
    subprocess.run(["git", "reset", "-q", "--hard"], cwd=root, check=True)
    time.sleep(1.1)  # git rereads every file that is as new as the index
    subprocess.run(["git", "update-index", "-q", "--really-refresh"], cwd=root, check=True)


def measured(argv: list[str], cwd: Path, env: dict[str, str]) -> tuple[float, float, float, bytes]:
    """Wall seconds, CPU seconds, the largest process's megabytes, and the output."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        child = subprocess.Popen(argv, cwd=cwd, env=os.environ | env, stdout=output)
        usage = os.wait4(child.pid, 0)[2]
        seconds = time.perf_counter() - start
        output.seek(0)
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return seconds, usage.ru_utime + usage.ru_stime, megabytes, output.read()


def main(count: int) -> int:
    with tempfile.TemporaryDirectory() as folder:
        root, log = Path(folder, "repository"), Path(folder, "job.log")
        # In a process of its own: a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, __file__, "--build", root, str(count)], check=True)
        pytest = [sys.executable, "-B", "-m", "pytest", "-pno:cacheprovider", "packages/p0/tests"]
        log.write_bytes(measured(pytest, root, {"PYTHONPATH": "packages/p0/src"})[3])
        explain = [sys.executable, "-m", "regreen", "explain", str(log), "--json"]
        # An installed package has its bytecode; a run outside the repository compiles it here.
        env = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}
        measured(explain, Path(folder), env | {"REGREEN_HOME": f"{folder}/another-home"})
        env["REGREEN_HOME"] = f"{folder}/home"
        cold, *rest = (measured(explain, root, env) for _ in range(6))
        grep = [measured(["git", "grep", "-l", "WELCOME10", "HEAD"], root, {})[0] for _ in range(3)]
    warm, warm_cpu = (statistics.median(run[column] for run in rest) for column in (0, 1))
    peak = max(run[2] for run in (cold, *rest))
    first = json.loads(cold[3])["candidates"][0]["path"]
    print(f"{count:,} source files; first candidate: {first}")
    print(f"cold {cold[0]:.2f} s (CPU {cold[1]:.2f}), target {COLD_SECONDS}")
    print(f"warm {warm:.2f} s (CPU {warm_cpu:.2f}), target {WARM_SECONDS}")
    print(f"warm is {warm / statistics.median(grep):.1f} times one git grep of the commit")
    print(f"peak {peak:.0f} MB, target {PEAK_MB}")
    return int(first != FAULTY or cold[0] > COLD_SECONDS or warm > WARM_SECONDS or peak > PEAK_MB)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--build"]:
        build(Path(sys.argv[2]), int(sys.argv[3]))
    else:
        sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 20_000))
