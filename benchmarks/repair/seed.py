"""Turns a case into a git repository with a short history, and the log of its red run."""

import os
import random
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .cases import Case, Edit, Files, digest, edited
from .fetch import CACHE, link_node_modules, python_tools, released_files, with_pinned_tools

_IGNORED = Edit(".gitignore", "", "\n__pycache__/\n.*_cache/\nnode_modules/\n")
_TRIES_FOR_A_RED_RUN = 20
_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{who}_NAME": "Maintainer" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "maintainer@example.invalid" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_DATE": "2025-03-04T09:00:00Z" for who in ("AUTHOR", "COMMITTER")},
}


@dataclass(frozen=True)
class Seeded:
    case: Case
    root: Path
    log: Path
    green: Files
    red: Files
    meant: Files  # the red tree without its fault


def seed(case: Case) -> Seeded:
    """Chores go before, into and after the commit, as drawn from the case's name."""
    draw = random.Random(case.id)
    chores = draw.sample(case.package.chores, len(case.package.chores))
    before, after = [chores.pop()], [chores.pop() for _ in range(draw.randrange(3))]
    green = _first_tree(case)
    history = [("Import the release", green), ("Small cleanup", edited(green, before))]
    intended = edited(history[-1][1], [*case.change, *chores[: case.chores]])
    history.append((case.message, edited(intended, case.fault)))
    for chore in after:
        history.append((f"Touch up {Path(chore.path).name}", edited(history[-1][1], [chore])))

    folder = CACHE / "repositories" / digest((case.id, history, case.command, case.log))
    root, log = folder / case.package.name, folder / "ci.log"
    if not log.exists():
        shutil.rmtree(folder, ignore_errors=True)
        _commit_all(case, root, history)
        log.write_text(case.log or _red_log(case, root))
    return Seeded(case, root, log, green, history[-1][1], edited(intended, after))


def _first_tree(case: Case) -> Files:
    package = case.package
    left_out = (*package.held_out, "requirements/")  # the benchmark pins the tools itself
    files = {p: c for p, c in released_files(package).items() if not p.startswith(left_out)}
    if package.registry == "npm":
        needs = (*package.needs, *case.needs)
        files["package.json"] = with_pinned_tools(files["package.json"], needs)
    return edited(files, [*package.setup, *case.setup, _IGNORED])


def _commit_all(case: Case, root: Path, history: list[tuple[str, Files]]) -> None:
    write(history[0][1], root)
    git(root, "init", "-q", "-b", "main")
    if case.lock:
        shell(case.lock, root).check_returncode()
    for message, files in history:
        write(files, root)
        git(root, "add", "-A")
        git(root, "commit", "-q", "-m", message)
    install(history[0][1], root)


def _red_log(case: Case, root: Path) -> str:
    for _ in range(_TRIES_FOR_A_RED_RUN if case.stops else 1):
        if (done := shell(f"{case.ci_only} {case.command}", root)).returncode:
            return done.stdout
    raise ValueError(f"`{case.command}` does not notice the fault")


def write(files: Files, root: Path) -> None:
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content)


def install(green: Files, root: Path) -> None:
    if "package.json" in green:
        link_node_modules(green["package.json"], root)


def environment(root: Path) -> dict[str, str]:
    path = [str(root / "node_modules" / ".bin"), str(python_tools()), os.environ["PATH"]]
    return {**os.environ, "PATH": os.pathsep.join(path)}


def shell(command: str, root: Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["sh", "-c", command],
        cwd=root,
        # Bytecode would outlive an edit that keeps a file's size and second.
        env=environment(root) | {"PYTHONDONTWRITEBYTECODE": "1"},
        input=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=600,
    )


def git(root: Path, *words: str, stdin: str = "") -> None:
    subprocess.run(
        ["git", *words], cwd=root, env=os.environ | _GIT, input=stdin, text=True, check=True
    )
