"""Runs as `sitecustomize` in the project's own Python, so that unittest reports each test."""

import contextlib
import json
import os
import sys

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
        os.environ["REGREEN_INSIDE_A_RUNNER"] = "1"
        start(result, test)

    unittest.TextTestResult.startTest = marked  # type: ignore[assignment, method-assign]


def install() -> None:
    words = [word.rpartition("/")[2] for word in getattr(sys, "orig_argv", ["", "test"])[1:]]
    is_nested = "REGREEN_INSIDE_A_RUNNER" in os.environ or "PYTEST_CURRENT_TEST" in os.environ
    if any("test" in word for word in words) and "pytest" not in words and not is_nested:
        # Opened now: by the time a test has ended, it may have replaced `open`.
        report = os.open(f"{HERE}/{os.getpid()}.unittest", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        mark_children()
        for method in OUTCOMES:
            listen(method, report)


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
