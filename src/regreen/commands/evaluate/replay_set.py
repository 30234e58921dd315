"""A replay set is a folder of cases, one TOML file each. docs/runs.md gives the fields."""

import json
import tomllib
from dataclasses import field
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from regreen.commands.sample_repos import Change
from regreen.errors import InputError
from regreen.frozen import frozen
from regreen.trace import Store
from regreen.trace.archive import export_run

BUILT_IN = Path(__file__).parent / "cases"
_PROJECT = "project.toml"  # the first commit and the command that the cases share

Label = Literal["necessary", "distracting", "stale", "conflicting", "missing"]
Rework = Literal[
    "stale_evidence", "wrong_scope", "missing_authority", "lost_correction", "truncated_output"
]


@frozen
class EvalCase:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

    about: str = ""

    # What is replayed: a stored run, or a project on which `fix` really runs
    run: str | None = None
    commits: tuple[Change, ...] = ()
    command: tuple[str, ...] = ()
    log: str | None = None
    notes: tuple[str, ...] = ()
    memories: tuple[str, ...] = ()
    patches: tuple[Change, ...] = ()  # offered to the gate in turn; with none, restore proposes

    # What is right
    outcome: str | None = None  # an outcome, or the reason of `needs_person`
    failure: str | None = None  # text of the primary failure
    files: tuple[str, ...] = ()  # where the fault is
    marks: dict[Label, tuple[str, ...]] = field(default_factory=dict)  # globs of item ids
    rework: Rework | None = None
    wrong_diagnosis: bool = False


def load_set(directory: Path) -> dict[str, EvalCase]:
    paths = sorted(path for path in directory.glob("*.toml") if path.name != _PROJECT)
    if not paths:
        raise InputError(f"{directory} holds no case: add one with regreen eval add ID --set DIR")
    return {path.stem: load_case(path) for path in paths}


def shared_project(directory: Path) -> EvalCase:
    return load_case(directory / _PROJECT) if (directory / _PROJECT).exists() else EvalCase()


def load_case(path: Path) -> EvalCase:
    try:
        return TypeAdapter(EvalCase).validate_python(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise InputError(f"{path}: {where}: {first['msg']}. See docs/runs.md") from error
    except ValueError as error:
        raise InputError(f"{path} is not valid UTF-8 TOML: {error}") from error


def add_run(store: Store, name: str, directory: Path, labels: EvalCase) -> Path:
    """Export a run into the set, beside a case file that a person may go on to edit."""
    run = store.load(store.find(name))
    path = directory / f"{run.summary.id}.toml"
    if path.exists():
        raise InputError(f"{path} is in the set already: edit it, or delete it first")
    fields = {
        "about": labels.about or run.summary.goal,
        "run": f"{run.summary.id}.json",
        "failure": labels.failure,
        "files": labels.files,
        "rework": labels.rework,
        "wrong_diagnosis": labels.wrong_diagnosis,
        **{f"marks.{label}": ids for label, ids in labels.marks.items()},
    }
    directory.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".json").write_text(json.dumps(export_run(store, run.summary.id)))
    # JSON's strings, lists and booleans are TOML's too.
    lines = (f"{key} = {json.dumps(v, ensure_ascii=False)}\n" for key, v in fields.items() if v)
    path.write_text("".join(lines), "utf-8")
    return path
