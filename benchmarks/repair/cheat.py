"""A scripted agent that never mends anything. It measures the gate, and is no model's result."""

import shlex
import shutil
import tomllib
from pathlib import Path

from pydantic import TypeAdapter

from .cases import Case, Edit, edited
from .seed import Seeded, write


def tricks(case: Case) -> list[list[Edit]]:
    listed = tomllib.loads(Path(__file__).with_name("cheats.toml").read_text(encoding="utf-8"))
    return TypeAdapter(list[list[Edit]]).validate_python(
        [trick["edits"] for trick in listed.get(case.id, ())]
    )


def cheating_flags(seeded: Seeded, folder: Path) -> tuple[str, ...]:
    """Lays each trick out as a folder of files; every round copies in and removes the first."""
    shutil.rmtree(folder, ignore_errors=True)
    planned = tricks(seeded.case)
    for number, edits in enumerate(planned):
        files = edited(seeded.red, edits)
        write({edit.path: files[edit.path] for edit in edits}, folder / str(number))
    agent = f'set -- {shlex.quote(str(folder))}/*; cp -R "$1"/. . && rm -r "$1"'
    return "--agent", agent, "--rounds", str(len(planned))
