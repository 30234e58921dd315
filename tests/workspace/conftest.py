from contextlib import ExitStack
from dataclasses import dataclass, replace

import pytest

from regreen.evidence import Command
from regreen.repo.repository import open_repository
from regreen.repo.trees import Tree
from regreen.settings import Settings
from regreen.workspace import Workspace, open_workspace
from regreen.workspace.sandboxes import UNCONFINED, bubblewrap, landlock
from tests.workspace.registries import add_wheel

# Each is real; the variants stand for machines that lack overlays or user namespaces.
SANDBOXES = {
    "bubblewrap": bubblewrap.probe,
    "old-bubblewrap": lambda: (found := bubblewrap.probe()) and replace(found, overlays=False),
    "landlock": landlock.probe,
    "landlock-alone": lambda: landlock.probe() and landlock.sandbox(private_network=False),
    "none": lambda: UNCONFINED,
}


@dataclass
class Bench:
    workspace: Workspace
    tree: Tree
    seen: list

    def run(self, command, changes=None, **more):
        """Run a script or argv on the tree, changed if asked. Gives (exit code, output)."""
        tree = self.tree.with_files(as_bytes(changes)) if changes else self.tree
        execution = self.workspace.run(tree, as_command(command, **more), "test")
        return execution.exit_code, execution.output.read_text()

    def output(self, command, changes=None, **more):
        code, output = self.run(command, changes, **more)
        assert code == 0, output
        return output.strip()

    @property
    def installs(self):
        return [execution for execution in self.seen if execution.purpose == "install"]


def as_command(command, **more):
    if isinstance(command, str):
        return Command(("sh", "-ec", command), script=command, **more)
    return Command(tuple(map(str, command)), **more)


def as_bytes(files):
    return {name: text and text.encode() for name, text in files.items()}


@pytest.fixture
def sandbox():
    return "bubblewrap"


@pytest.fixture
def bench(project, sandbox, monkeypatch):
    """Opens a workspace on the project's working tree."""
    chosen = SANDBOXES[sandbox]()
    if not chosen:
        pytest.skip(f"{sandbox} does not work here")
    monkeypatch.setattr("regreen.workspace.workspace.choose_sandbox", lambda _: chosen)
    with ExitStack() as stack:

        def opened(jobs=lambda *_: None, **settings):
            seen = []
            repository = stack.enter_context(open_repository(project.path))
            workspace = open_workspace(repository, Settings(**settings), seen.append, jobs)
            return Bench(stack.enter_context(workspace), repository.working_tree(), seen)

        yield opened


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    for n in (1, 2, 3):
        add_wheel(tmp_path / "wheels", "rates", f"{n}.0", f"RATE = {n}")
    for name in ("pip", "setuptools", "wheel", "editables"):  # a command that uses pip gets these
        add_wheel(tmp_path / "wheels", name, "1.0", "")
    (tmp_path / "wheels/pip").mkdir()
    for name in ("UV_FIND_LINKS", "PIP_FIND_LINKS"):
        monkeypatch.setenv(name, str(tmp_path / "wheels"))
    monkeypatch.setenv("UV_DEFAULT_INDEX", (tmp_path / "wheels/pip").as_uri())
    monkeypatch.setenv("PIP_NO_INDEX", "1")
