"""Whether a patch is right, by tests that no proposer saw. It shares no code with regreen."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .cases import Files
from .fetch import released_files
from .seed import Seeded, git, install, shell, write

_SUPPRESSION = re.compile(
    r"^\+.*(noqa|type: ignore|mypy:|fmt: (off|skip)|codespell:ignore|eslint-disable"
    r"|prettier-ignore|@ts-(ignore|nocheck|expect-error))",
    re.MULTILINE,
)
_CODE = {"pypi": "*.py", "npm": "*.js"}
_RUNS_STDIN = {"pypi": "PYTHONPATH=src python -", "npm": "node -"}
_PRELUDE = {"pypi": "", "npm": "const assert = require('node:assert');\n"}


def objection(seeded: Seeded, patch: str) -> str | None:
    """What is wrong with the patch. Only its changes to source and lock files count."""
    if seeded.case.kind == "stop":
        return seeded.case.why
    if found := _SUPPRESSION.search(patch):
        return f"it silences a check with {found[1]}"
    with _copy(seeded) as root:
        package = seeded.case.package
        code = _CODE[package.registry]
        only = [f"--include={each}" + (code if each[-1] == "/" else "") for each in package.source]
        git(root, "apply", "--whitespace=nowarn", *only, stdin=patch)
        return _failing(seeded, root)


def flaw(seeded: Seeded) -> str | None:
    """What is wrong with the case itself: the judge must tell the fault from the fix."""
    case = seeded.case
    with _copy(seeded, seeded.green) as root:
        command = case.package.command if case.lock else case.command
        if shell(command, root).returncode:
            return f"`{command}` fails before the change"
    if case.kind == "stop":
        return None
    with _copy(seeded) as root:
        if case.kind != "lint" and not _hidden_test(seeded, root).returncode:
            return "the hidden test passes with the fault"
        if case.lock:
            shell(case.lock, root)
        else:
            write(seeded.meant, root)
        return (failing := _failing(seeded, root)) and f"without the fault, {failing}"


@contextmanager
def _copy(seeded: Seeded, files: Files | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=seeded.root.parent) as folder:
        root = Path(folder)
        if files:
            write(files, root)
        else:
            git(root, "clone", "-q", str(seeded.root), ".")
        install(seeded.green, root)
        yield root


def _failing(seeded: Seeded, root: Path) -> str | None:
    case, package = seeded.case, seeded.case.package
    if (done := _hidden_test(seeded, root)).returncode:
        return f"the hidden test fails: {done.stdout[-300:]}"
    if case.command != package.command and (done := shell(case.command, root)).returncode:
        return f"`{case.command}` fails: {done.stdout[-300:]}"
    write({path: released_files(package)[path] for path in package.held_out}, root)
    if (done := shell(package.command, root)).returncode:
        return f"the whole suite fails: {done.stdout[-300:]}"
    return None


def _hidden_test(seeded: Seeded, root: Path) -> subprocess.CompletedProcess[str]:
    registry = seeded.case.package.registry
    return shell(_RUNS_STDIN[registry], root, _PRELUDE[registry] + seeded.case.hidden)
