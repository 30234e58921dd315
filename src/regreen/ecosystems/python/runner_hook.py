"""Runs as `sitecustomize` in the project's own Python, so that unittest reports each test."""

import contextlib
import json
import os
import sys

TYPE_CHECKING = False  # importing `typing` would slow every Python that starts
if TYPE_CHECKING:
    from typing import Any

INSIDE = "REGREEN_INSIDE_A_RUNNER"
HERE = os.path.dirname(__file__)  # noqa: PTH120
OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSubTest": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def listen(method: str, report: int) -> None:
    import unittest

    original = getattr(unittest.TextTestResult, method)

    def record(result: object, test: "unittest.TestCase", *details: object) -> None:
        original(result, test, *details)
        if method != "addSubTest" or details[-1]:
            owner = type(test).__module__
            broken = owner.startswith("unittest.") and OUTCOMES[method] == "failed"
            file = getattr(sys.modules.get(owner), "__file__", None)
            row = [file and os.path.realpath(file), test.id(), OUTCOMES[method], broken]
            os.write(report, json.dumps(row).encode() + b"\n")

    setattr(unittest.TextTestResult, method, record)


def mark_children() -> None:
    """A runner that a test starts is part of that test."""
    import unittest

    start = unittest.TextTestResult.startTest

    def marked(result: "unittest.TextTestResult", test: "unittest.TestCase") -> None:
        os.environ[INSIDE] = "1"
        start(result, test)

    unittest.TextTestResult.startTest = marked  # type: ignore[assignment, method-assign]


def narrow(listed: str) -> None:
    """Load only the listed files, and in them the listed methods."""
    import unittest

    with open(listed, encoding="utf-8") as rows:  # noqa: PTH123
        wanted = [row.rstrip("\n").split("\t") for row in rows]
    files = {path.rpartition("/")[2] for path, _ in wanted}
    whole = {path.rpartition("/")[2] for path, name in wanted if not name}
    methods = {name.split(" ")[0].rpartition(".")[2] for _, name in wanted}
    loader: Any = unittest.TestLoader
    all_names, matches = loader.getTestCaseNames, loader._match_path

    def some_names(self: object, owner: type) -> "list[str]":
        file = getattr(sys.modules.get(owner.__module__), "__file__", None) or ""
        is_whole = whole & {"", file.rpartition("/")[2]} or INSIDE in os.environ
        return [name for name in all_names(self, owner) if is_whole or name in methods]

    def some_files(self: object, name: str, *rest: str) -> bool:
        return bool((files & {"", name} or INSIDE in os.environ) and matches(self, name, *rest))

    loader.getTestCaseNames, loader._match_path = some_names, some_files


def leave_out(ids: "list[str]") -> None:
    import unittest

    add = unittest.BaseTestSuite.addTest

    def add_unless_listed(suite: "unittest.BaseTestSuite", test: "Any") -> None:
        if INSIDE in os.environ or not (isinstance(test, unittest.TestCase) and test.id() in ids):
            add(suite, test)

    unittest.BaseTestSuite.addTest = add_unless_listed  # type: ignore[assignment, method-assign]


def only_list() -> None:
    import unittest

    def run(suite: "unittest.TestSuite", result: "Any") -> "Any":
        for test in suite:
            if isinstance(test, unittest.TestSuite):
                run(test, result)
            else:
                result.addSkip(test, "listed")
        return result

    unittest.TestSuite.run = run  # type: ignore[assignment, method-assign]


def give_stacks() -> None:
    """When the time is up, regreen sends a signal that a process would otherwise ignore."""
    import faulthandler
    import signal

    with contextlib.suppress(OSError):
        file = os.open(f"{HERE}/{os.getpid()}.stack", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        faulthandler.register(signal.SIGURG, file)


def install() -> None:
    words = [word.rpartition("/")[2] for word in getattr(sys, "orig_argv", ["", "test"])[1:]]
    is_nested = INSIDE in os.environ or "PYTEST_CURRENT_TEST" in os.environ
    if not is_nested:
        give_stacks()
    if any("test" in word for word in words) and "pytest" not in words and not is_nested:
        # Opened now: by the time a test has ended, it may have replaced `open`.
        report = os.open(f"{HERE}/{os.getpid()}.unittest", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        mark_children()
        for method in OUTCOMES:
            listen(method, report)
        with contextlib.suppress(FileNotFoundError):
            narrow(f"{HERE}/only-unittest.tsv")
        if "REGREEN_LEFT_OUT" in os.environ:
            leave_out(os.environ["REGREEN_LEFT_OUT"].split())
        if os.path.exists(f"{HERE}/listing"):  # noqa: PTH110
            only_list()


def step_aside() -> None:
    """Load the `sitecustomize` that this one hides, if there is one."""
    sys.path[:] = [entry for entry in sys.path if entry != HERE]
    this = sys.modules.pop("sitecustomize")
    with contextlib.suppress(ImportError):
        __import__("sitecustomize")
    sys.modules.setdefault("sitecustomize", this)


if __name__ == "sitecustomize":
    step_aside()
    install()
