"""Runners that write a report: JUnit XML, Jest's JSON, and the lines of regreen's two hooks."""

import json
import os
import posixpath
from collections.abc import Callable, Collection, Iterator
from functools import cache
from pathlib import Path

from regreen.logs import read_junit
from regreen.proof.runners.report import Case, Outcome, Runner

_JEST: dict[str, Outcome] = {"passed": "passed", "failed": "failed"}
_NOT_SEARCHED = frozenset({".git", ".venv", "venv", ".tox", ".nox", "node_modules", "classes"})
_MAX_REPORT_BYTES = 256 * 1024**2


def junit_cases(xml: bytes, find_module: Callable[[str], str | None]) -> Iterator[Case]:
    for test in read_junit(xml).cases:
        owner, name = test.classname, test.name
        outcome: Outcome = "failed" if test.outcome == "error" else test.outcome
        if file := find_module(owner or name):
            yield _pytest_case(file, owner, name, outcome)
        else:
            broken = outcome == "failed" and name in ("", owner, "initializationError")
            yield Case("junit", owner, name, outcome, broken=broken)


def _pytest_case(file: str, owner: str, name: str, outcome: Outcome) -> Case:
    if not owner:  # the module as a whole: it failed to import, or skipped itself
        return Case("pytest", file, "", outcome, file, broken=outcome == "failed")
    parts = owner.split(".")
    classes = parts[len(parts) - parts[::-1].index(Path(file).stem) :]
    return Case("pytest", file, "::".join([*classes, name]), outcome, file)


def module_finder(paths: Collection[str], directory: str) -> Callable[[str], str | None]:
    """From pytest's dotted name for a module or a class in it, to the module's file."""

    @cache
    def by_name() -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in sorted(paths, key=lambda path: (not path.startswith(directory), len(path))):
            if path.endswith(".py"):
                index.setdefault(posixpath.basename(path)[:-3], []).append(path)
        return index

    @cache
    def find(dotted: str) -> str | None:
        parts = dotted.split(".")
        for length in range(len(parts), 0, -1):
            ending = f".{'.'.join(parts[:length])}.py"
            for path in by_name().get(parts[length - 1], ()):
                if f".{path}".replace("/", ".").endswith(ending):
                    return path
        return None

    return find


def jest_cases(content: bytes, runner: Runner, root: Path) -> Iterator[Case]:
    """Vitest writes the same form."""
    for suite in json.loads(content)["testResults"]:
        file = os.path.relpath(suite["name"], root)
        tests = suite["assertionResults"]
        for test in tests:
            name = " ".join([*test["ancestorTitles"], test["title"]]).strip()
            yield Case(runner, file, name, _JEST.get(test["status"], "skipped"), file)
        if suite["status"] == "failed" and all(test["status"] != "failed" for test in tests):
            yield Case(runner, file, "", "failed", file, broken=True)


def hook_cases(content: bytes, runner: Runner, root: Path) -> Iterator[Case]:
    for line in content.splitlines():
        path, name, outcome, broken = json.loads(line)
        file = os.path.relpath(path, root) if path else None
        scope = file if file and not file.startswith("..") else ""
        yield Case(runner, scope, str(name), _JEST.get(outcome, "skipped"), scope or None, broken)


def fresh_junit_files(root: Path, tracked: Collection[str]) -> Iterator[bytes]:
    """Reports that the run left in its copy. One that came with the source proves nothing."""
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(set(folders) - _NOT_SEARCHED)
        for path in (Path(parent, name) for name in sorted(names) if name.endswith(".xml")):
            if str(path.relative_to(root)) not in tracked:
                content = read_report(path)
                if b"<testsuite" in content[:1024]:
                    yield content


def read_report(path: Path) -> bytes:
    """The project's code could have put anything at this path."""
    if path.is_symlink() or not path.is_file() or path.stat().st_size > _MAX_REPORT_BYTES:
        return b""
    return path.read_bytes()
