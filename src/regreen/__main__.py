"""The program's start: nothing of the project under repair may be imported outside the sandbox."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def main() -> int:
    with suppress(FileNotFoundError):  # the current folder was deleted
        _drop_project_from_path(Path.cwd())
    from regreen.cli import main as cli

    return cli.main()


def _drop_project_from_path(here: Path) -> None:
    """PYTHONPATH=src is meant for the project's command, and `python -m` adds `here`."""
    checkout = next((each for each in (here, *here.parents) if (each / ".git").exists()), here)
    named = {Path(each).resolve() for each in os.environ.get("PYTHONPATH", "").split(os.pathsep)}
    theirs = {each for each in (here, *named) if each.is_relative_to(checkout)}
    theirs.discard(Path(__file__).resolve().parents[1])
    sys.path[:] = [each for each in sys.path if Path(each).resolve() not in theirs]


if __name__ == "__main__":
    sys.exit(main())
