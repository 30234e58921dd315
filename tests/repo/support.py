"""Trees and evidence for the tests of regreen.repo."""

import io
import subprocess
import sys
import tarfile
import tempfile

from regreen.evidence import Evidence, Failure, Location


def failing(message="boom", *, category="test", tool="pytest", frames=(), step=None, **more):
    """Evidence of one failure; a frame is (path, line)."""
    more.setdefault("excerpt", message)
    places = tuple(Location(*frame) for frame in frames)
    failure = Failure(
        tool, category, message, (1, 1), fingerprint="f", confidence=1, frames=places, **more
    )
    return Evidence(category, False, (failure,), message, message, "plain", 1, step=step)


class Check:
    """Really runs a script in each tree. A failed assertion is red; any other error cannot tell."""

    def __init__(self, script="tests/test_it.py"):
        self.script = script
        self.runs = 0

    def __call__(self, tree):
        self.runs += 1
        with tempfile.TemporaryDirectory() as folder:
            with tarfile.open(fileobj=io.BytesIO(tree.repository.git("archive", tree.id))) as tar:
                tar.extractall(folder, filter="data")
            argv = [sys.executable, "-S", self.script]
            done = subprocess.run(argv, cwd=folder, env={"PYTHONPATH": "."}, capture_output=True)
        if done.returncode == 0:
            return False
        return True if b"AssertionError" in done.stderr else None


def changed_lines(patch):
    rows = patch.splitlines()
    return [row for row in rows if row[:1] in "+-" and not row.startswith(("+++", "---"))]


def helpers(count, body="return {n}"):
    """Functions that no test calls."""
    return "".join(f"def helper_{n}(x):\n    {body.format(n=n)}\n\n\n" for n in range(count))
