"""The cases, as read from cases/*.toml, and the edits that they are made of."""

import hashlib
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import TypeAdapter

Files = Mapping[str, bytes]
Kind = Literal["logic", "new code", "rename", "types", "lint", "lock", "stop"]


class Edit(NamedTuple):
    """With nothing to search for, it appends to the file or creates it."""

    path: str
    search: str
    replace: str
    match: Literal["only", "all"] | int = "only"


@dataclass(frozen=True)
class Package:
    name: str
    registry: Literal["pypi", "npm"]
    version: str
    sha256: str
    source: tuple[str, ...]  # of a patch, only what is under these paths is judged
    command: str  # runs the suite
    held_out: tuple[str, ...]  # test files that only the judge has
    chores: tuple[Edit, ...]  # harmless changes that a fault hides among
    needs: tuple[str, ...] = ()
    setup: tuple[Edit, ...] = ()


@dataclass(frozen=True)
class Case:
    package: Package
    name: str
    kind: Kind
    message: str  # of the commit
    command: str  # what CI ran
    change: tuple[Edit, ...] = ()  # what the author meant to do
    fault: tuple[Edit, ...] = ()  # what went wrong, applied on top
    hidden: str = ""  # a test that only the judge has
    chores: int = 3
    needs: tuple[str, ...] = ()
    setup: tuple[Edit, ...] = ()
    lock: str = ""  # the command that writes the lock file
    why: str = ""  # why the right answer is to stop
    stops: tuple[str, ...] = ()  # the right reasons, where only some are
    ci_only: str = ""  # variables that CI has and this machine lacks
    log: str = ""  # CI's log, where no command here can produce it

    @property
    def id(self) -> str:
        return f"{self.package.name}/{self.name}"

    @property
    def alias(self) -> str:
        """A name that tells a proposer nothing."""
        return digest(self.id)[:8]


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def load_cases() -> list[Case]:
    cases = []
    for path in sorted(Path(__file__).with_name("cases").glob("*.toml")):
        data = tomllib.loads(path.read_text(encoding="utf-8"))
        package = {"name": path.stem, **data["package"]}
        cases += [{"package": package, "command": package["command"], **c} for c in data["case"]]
    return TypeAdapter(list[Case]).validate_python(cases)


def edited(files: Files, edits: Iterable[Edit]) -> Files:
    result = dict(files)
    for edit in edits:
        result[edit.path] = _apply(result.get(edit.path, b"").decode(), edit).encode()
    return result


def _apply(text: str, edit: Edit) -> str:
    if not edit.search:
        return text + edit.replace
    parts = text.split(edit.search)
    if len(parts) == 1 or (edit.match == "only" and len(parts) > 2):
        raise ValueError(f"{edit.path} holds {edit.search!r} {len(parts) - 1} times")
    if isinstance(edit.match, str):
        return edit.replace.join(parts)
    before, after = parts[: edit.match], parts[edit.match :]
    return edit.search.join(before) + edit.replace + edit.search.join(after)
