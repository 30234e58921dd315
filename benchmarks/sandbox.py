"""What a fresh copy and one sandboxed command cost, beside `git clone` and a bare command.

Run: python benchmarks/sandbox.py
"""

import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from regreen import process
from regreen.errors import InputError
from regreen.evidence import Command
from regreen.repo.repository import open_repository
from regreen.scratch import scratch_dir
from regreen.settings import Settings
from regreen.workspace import open_workspace

ROUNDS = 7
PROJECTS = ((50, 0), (50, 2000), (1000, 0))  # source files, and files in node_modules


def make_project(root: Path, sources: int, dependencies: int) -> None:
    names = [f"src/{n // 50}/{n}.js" for n in range(sources)]
    names += [f"node_modules/{n // 50}/{n}.js" for n in range(dependencies)]
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"// {name}\n" * 100)
    (root / ".gitignore").write_text("node_modules\n")
    commit = "git -c user.name=benchmark -c user.email=benchmark@example.com commit -qm First"
    process.run(["sh", "-ec", f"git init -q; git add .; {commit}"], cwd=root)


def clone_and_run(root: Path) -> None:
    with scratch_dir() as folder:
        process.run(["git", "clone", "-q", root, folder])
        if (root / "node_modules").exists():
            process.run(["cp", "-a", root / "node_modules", folder])
        process.run(["true"], cwd=folder)


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def measure(root: Path, sandbox: str) -> str:
    with (
        open_repository(root) as repository,
        open_workspace(repository, Settings(sandbox=sandbox)) as workspace,
    ):
        ours = partial(workspace.run, repository.tree("HEAD"), Command(("true",)), "benchmark")
        first = milliseconds(ours)
        plain = partial(clone_and_run, root)
        pairs = [(milliseconds(ours), milliseconds(plain)) for _ in range(ROUNDS)]
    later, cloned = map(statistics.median, zip(*pairs, strict=True))
    return f"{first:.0f} | {later:.0f} | {cloned:.0f} | {later / cloned:.2f}"


def main() -> None:
    print("| Files | In node_modules | Sandbox | First, ms | Later, ms | Clone, ms | Ratio |")
    print("|--:|--:|---|--:|--:|--:|--:|")
    for sources, dependencies in PROJECTS:
        with scratch_dir() as folder:
            os.environ["REGREEN_HOME"] = str(folder / "state")
            make_project(root := folder / "project", sources, dependencies)
            for sandbox in ("bubblewrap", "landlock", "seatbelt"):
                try:
                    print(f"| {sources} | {dependencies} | {sandbox} | {measure(root, sandbox)} |")
                except InputError:
                    continue  # not on this machine


if __name__ == "__main__":
    main()
