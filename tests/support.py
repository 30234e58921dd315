"""Real git repositories and the real command line, for tests."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

NODE_MODULES = Path(__file__).parent / "node" / "node_modules"
PYTEST = (sys.executable, "-m", "pytest", "-q")


@dataclass
class Project:
    path: Path

    def git(self, *words):
        return subprocess.check_output(["git", *words], cwd=self.path, text=True).strip()

    def write(self, files):
        """Write text or bytes; None removes the file."""
        for name, content in files.items():
            target = self.path / name
            if content is None:
                target.unlink()
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")


def new_project(path):
    path.mkdir(parents=True, exist_ok=True)
    project = Project(path)
    project.git("init", "-q", "-b", "main")
    return project


@dataclass
class Answer:
    exit_code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


def regreen(*words, cwd=None, stdin=b""):
    """Run the command line in a process of its own, as a user would."""
    argv = [sys.executable, "-P", "-m", "regreen", *map(str, words)]
    done = subprocess.run(argv, cwd=cwd, input=stdin, capture_output=True, timeout=900)
    return Answer(done.returncode, done.stdout.decode(), done.stderr.decode())
