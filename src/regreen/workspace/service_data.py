"""Each copy's services start from the same new database, which is made only once."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from regreen.evidence import Command
from regreen.scratch import scratch_dir
from regreen.workspace.mounts import duplicate
from regreen.workspace.run import Runner


class ServiceData:
    def __init__(self, runner: Runner, template: Path) -> None:
        self._runner = runner
        self._template = template

    @contextmanager
    def fresh(self) -> Iterator[Path]:
        if not self._template.exists():
            with _reachable_folder() as folder:
                (folder / "data").mkdir(mode=0o755)
                self._runner.ask(Command(("true",)), {}, service_data=folder / "data")
                (folder / "data").rename(self._template)
        with _reachable_folder() as folder:
            duplicate(self._template, folder / "data")
            yield folder / "data"


@contextmanager
def _reachable_folder() -> Iterator[Path]:
    """Under root, Postgres runs as another user."""
    with scratch_dir() as folder:
        for step in (folder.parent, folder):
            step.chmod(0o711)
        yield folder
