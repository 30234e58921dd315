"""A job's steps as one flat list: groups, composite actions and known actions written out."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from regreen.ecosystems.actions import Action, action_for, stand_in
from regreen.workflow import scripts
from regreen.workflow.documents import Unreadable, listed, mapping, parse_mapping, text
from regreen.workflow.expressions import ExpressionError, fill
from regreen.workflow.github.scope import Moment, Scope
from regreen.workflow.job import LACKS_FILES, UNKNOWN_ACTION

_LOCAL = re.compile(r"[.$]/(.*?)/?")
_MAX_STEPS = 2000


@dataclass(eq=False)
class Entry:
    """A step as written. One that uses an action has that action's steps as its children."""

    scope: Scope
    step: dict[str, Any]
    parent: "Entry | None" = None
    action: dict[str, Any] = field(default_factory=dict)  # as in an action.yml
    children: list["Entry"] = field(default_factory=list)
    folder: str | None = None  # of an action that the repository holds
    is_known: bool = False  # its action is one of regreen's descriptions
    problem: str = ""

    @property
    def chain(self) -> tuple["Entry", ...]:
        return (*(self.parent.chain if self.parent else ()), self)

    @property
    def uses(self) -> str:
        return text(self.step.get("uses"))


class StepList:
    """The job's own steps, after those of the jobs whose outputs or built files it takes."""

    def __init__(self, scope: Scope) -> None:
        self.leaves: list[Entry] = []
        self.of_job: dict[tuple[str, ...], list[Entry]] = {}
        self._written = 0
        try:
            self._add(scope)
        except (ExpressionError, Unreadable, RecursionError) as error:
            self.leaves = [Entry(scope, {"name": scope.key}, problem=reason(error))]

    def _add(self, scope: Scope) -> None:
        if scope.address in self.of_job:
            return
        entries = self.of_job[scope.address] = list(
            self._entries(scope, scope.job.get("steps"), None)
        )
        for level in scope.chain:
            written = json.dumps({key: value for key, value in level.job.items() if key != "if"})
            for key in dict.fromkeys(re.findall(r"needs\.([\w-]+)\.outputs", written)):
                if other := level.needed(key):
                    self._add(other)
        own = list(_leaves(entries))
        for entry in own:
            if entry.uses.startswith("actions/download-artifact@"):
                self._download(entry)
        for entry in own:
            self.leaves += [entry, *self._in_place_of(entry, own)]

    def _in_place_of(self, entry: Entry, job: list[Entry]) -> Iterator[Entry]:
        """Steps that may make up for an unknown action. It still counts as not run."""
        if entry.problem != UNKNOWN_ACTION:
            return
        texts = [text(each.step.get("run")) for each in job]
        installs = "\n".join(run for run in texts if "install" in scripts.purposes_of(run))
        given = mapping(entry.step.get("with"))
        inputs = {name.lower().replace("_", "-"): text(given[name]) for name in given}
        paths = entry.scope.tree.entries
        if action := stand_in(entry.uses, inputs, paths, installs, "\n".join(texts)):
            step = {key: value for key, value in entry.step.items() if key in ("if", "env")}
            step |= {"name": f"in place of {entry.uses}", "with": inputs, "continue-on-error": True}
            made = Entry(entry.scope, step, entry.parent, _as_composite(action), is_known=True)
            yield from self._entries(entry.scope, made.action["runs"]["steps"], made)

    def _entries(self, scope: Scope, steps: Any, parent: Entry | None) -> Iterator[Entry]:
        for step in map(mapping, listed(steps)):
            self._written += 1
            if self._written > _MAX_STEPS:
                raise Unreadable(f"it has more than {_MAX_STEPS} steps")
            if "parallel" in step:
                yield from self._entries(scope, step["parallel"], parent)
            elif step.keys() & {"run", "uses", "tools"}:
                entry = Entry(scope, step, parent)
                try:
                    _read_action(entry)
                except Unreadable as error:
                    entry.problem = str(error)
                inner = mapping(entry.action.get("runs")).get("steps")
                entry.children = list(self._entries(scope, inner, entry))
                yield entry

    def _download(self, entry: Entry) -> None:
        """The files are built here again, and are where the job that uploads them leaves them."""
        wanted = _given(entry)
        pattern = wanted.get("name") or wanted.get("pattern") or "*"
        for key in map(text, listed(entry.scope.job.get("needs"))):
            other = entry.scope.needed(key)
            steps = (
                list(_leaves(self._entries(other, other.job.get("steps"), None))) if other else []
            )
            builds = any("build" in scripts.purposes_of(text(e.step.get("run"))) for e in steps)
            for upload in (e for e in steps if e.uses.startswith("actions/upload-artifact@")):
                given = _given(upload)
                if other and builds and fnmatchcase(given.get("name", "artifact"), pattern):
                    self._add(other)
                    entry.step = entry.step | {"run": _copy(given, wanted), "shell": "sh"}
                    return
        entry.problem = LACKS_FILES


def reason(error: Exception) -> str:
    return "it refers to itself" if isinstance(error, RecursionError) else str(error)


def _given(entry: Entry) -> dict[str, str]:
    contexts = entry.scope.contexts(Moment())
    return {name: fill(text(v), contexts) for name, v in mapping(entry.step.get("with")).items()}


def _copy(upload: dict[str, str], download: dict[str, str]) -> str:
    paths = [line for line in upload.get("path", "").split() if line[0] not in "!/~$"]
    source = posixpath.commonpath(
        [re.sub(r"[^/]*[*?.].*", "", p.removeprefix("./")) for p in paths] or [""]
    )
    source, target = (posixpath.normpath(p) for p in (source, download.get("path", ".")))
    if len(paths) != 1 or source == target or source == ".":
        return ""
    return f"mkdir -p {shlex.quote(target)} && cp -R {shlex.quote(source)}/. {shlex.quote(target)}"


def _leaves(entries: Iterator[Entry] | list[Entry]) -> Iterator[Entry]:
    for entry in entries:
        yield from _leaves(entry.children) if entry.children else [entry]


def _read_action(entry: Entry) -> None:
    if local := _LOCAL.fullmatch(entry.uses):
        entry.folder = posixpath.normpath(local[1])
        if any(above.folder == entry.folder for above in entry.chain[:-1]):
            raise Unreadable(f"{entry.uses} uses itself")
        for name in ("action.yml", "action.yaml"):
            path = posixpath.normpath(posixpath.join(entry.folder, name))
            if content := entry.scope.tree.read(path):
                entry.action = parse_mapping(path, content)
    elif known := action_for(entry.uses):
        entry.action, entry.is_known = _as_composite(known), True
    if entry.uses and not entry.is_known and "steps" not in mapping(entry.action.get("runs")):
        entry.problem = UNKNOWN_ACTION


def _as_composite(known: Action) -> dict[str, Any]:
    place = {"shell": "bash", "working-directory": "${{ inputs.working-directory }}"}
    steps: list[dict[str, Any]] = [{"tools": known.tools}] if known.tools else []
    for when, script in (each if isinstance(each, tuple) else ("", each) for each in known.run):
        steps.append({"run": script, "if": when, **place})
    for name, path in known.uploads.items():
        steps.append({"uses": "actions/upload-artifact@v4", "with": {"name": name, "path": path}})
    return {
        "inputs": {name: {"default": value} for name, value in known.defaults.items()},
        "outputs": {name: {"value": value} for name, value in known.outputs.items()},
        "runs": {"steps": steps},
    }
