"""Small real projects, and the proof of a patch to them."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass

from regreen.evidence import Command
from regreen.logs import read_log
from regreen.proof.prover import Base, Prover
from regreen.proof.runs import Trials
from regreen.redact import Redactor
from regreen.repo.repository import open_repository
from regreen.repo.trees import Tree
from regreen.settings import Settings
from regreen.workflow import JobPlan
from regreen.workspace import Workspace, open_workspace
from tests.support import NODE_MODULES, PYTEST

PYTHON = {
    "calc.py": "def add(a, b):\n    return a - b\n\n\ndef twice(a):\n    return a * 2\n",
    "test_calc.py": (
        "from calc import add, twice\n\n\n"
        "def test_add():\n    assert add(2, 3) == 5\n\n\n"
        "def test_twice():\n    assert twice(4) == 8\n"
    ),
}
PYTHON_FIX = {"calc.py": PYTHON["calc.py"].replace("a - b", "a + b")}
JAVASCRIPT = {
    "package.json": '{"name": "calc", "scripts": {"test": "jest"}}\n',
    "calc.js": (
        "function add(a, b) {\n  return a - b;\n}\n"
        "function twice(a) {\n  return a * 2;\n}\n"
        "module.exports = { add, twice };\n"
    ),
    "calc.test.js": (
        'const assert = require("assert");\nconst { add, twice } = require("./calc");\n'
        'it("adds", () => {\n  assert.strictEqual(add(2, 3), 5);\n});\n'
        'it("doubles", () => {\n  assert.strictEqual(twice(4), 8);\n});\n'
    ),
}
JAVASCRIPT_FIX = {"calc.js": JAVASCRIPT["calc.js"].replace("a - b", "a + b")}
# Without the plugins of regreen's own environment, pytest starts in a third of the time.
QUICK = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def edited(files, path, old, new):
    assert old in files[path]
    return {path: files[path].replace(old, new)}


def evidence_of(tmp_path, log):
    (tmp_path / "job.log").write_text(log)
    return read_log(tmp_path / "job.log", redactor=Redactor())


@dataclass
class Scene:
    workspace: Workspace
    red: Tree
    command: Command
    settings: Settings

    def patched(self, files):
        return self.red.with_files({p: t if t is None else t.encode() for p, t in files.items()})

    @property
    def prover(self):
        return Prover(self.workspace, self.settings, Redactor())

    def trials(self):
        return Trials(self.prover.cache, self.command)

    def reproduce(self, seen_in_ci=None, **plan):
        return self.prover.reproduce(self.red, JobPlan(self.command, **plan), seen_in_ci)

    def prove(self, files, before=None, *, later=(), proposer=True, **options):
        base = Base(self.red, before or self.reproduce(), later)
        return self.prover.prove(base, self.patched(files), ["agent"] * proposer, **options)


@contextmanager
def scene(project, files, argv=PYTEST, **chosen):
    project.commit(files)
    readable = (str(NODE_MODULES), *filter(None, [shutil.which("go")]))
    settings = Settings(**{"repeats": 2, "env": QUICK, "readable": readable} | chosen)
    with open_repository(project.path) as repository, open_workspace(repository, settings) as space:
        yield Scene(space, repository.tree("HEAD"), Command(tuple(argv)), settings)
