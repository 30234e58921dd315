"""A job where it stands: in its workflow, under its callers, with a row of its matrix."""

import hashlib
import platform
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from regreen.ecosystems.actions import version_in
from regreen.ecosystems.setup import installed_version
from regreen.frozen import frozen
from regreen.repo.trees import Tree
from regreen.workflow.documents import listed, mapping, text
from regreen.workflow.expressions import (
    TEMPLATE,
    UNKNOWN,
    ExpressionError,
    Lookup,
    fill,
    is_unknown,
    resolve,
)
from regreen.workflow.github.matrix import flat, rows
from regreen.workflow.job import THIS_SYSTEM, JobState

CHANGES = ("push", "pull_request", "merge_group")
ARCHITECTURE = "ARM64" if platform.machine() in ("arm64", "aarch64") else "X64"
_STATUS = {"success()": True, "always()": True, "failure()": False, "cancelled()": False}


@frozen
class Moment:
    """How much is known. With neither an event nor a state, only what the files say."""

    event: str = ""
    state: JobState | None = None
    steps: Callable[["Scope", "Moment"], Any] = lambda *_: UNKNOWN  # a job's `steps` context
    shown: str = ""

    @property
    def missing(self) -> Any:
        return None if self.state else UNKNOWN


@dataclass(frozen=True, eq=False)
class Scope:
    tree: Tree
    path: str
    workflow: dict[str, Any]
    key: str
    caller: "Scope | None" = None
    row: Any = None
    number: int = 0  # of the row
    total: int = 1

    @property
    def job(self) -> dict[str, Any]:
        return mapping(mapping(self.workflow.get("jobs")).get(self.key))

    @property
    def chain(self) -> tuple["Scope", ...]:
        """From the workflow that the event started to this job."""
        return (*(self.caller.chain if self.caller else ()), self)

    @property
    def address(self) -> tuple[str, ...]:
        return tuple(scope.key for scope in self.chain)

    @cached_property
    def events(self) -> tuple[str, ...]:
        return change_events(self.chain[0].workflow)

    @cached_property
    def title(self) -> str:
        name = text(self.job.get("name"))
        title = " ".join(fill(name, self.contexts(Moment())).split()) or self.key
        if (values := flat(self.row).values()) and not TEMPLATE.search(name):
            title += f" ({', '.join(values)})"
        return f"{self.caller.title} / {title}" if self.caller else title

    @cached_property
    def system(self) -> str:
        return system_of(resolve(self.job.get("runs-on"), self.contexts(Moment())))

    def with_rows(self) -> Iterator["Scope"]:
        matrix = self._matrix(Moment())
        is_open = matrix is UNKNOWN or mapping(matrix).get("include") is UNKNOWN
        found = [UNKNOWN] if is_open else rows(mapping(matrix))
        for number, row in enumerate(found):
            yield replace(self, row=row, number=number, total=len(found))

    def needed(self, key: str) -> "Scope | None":
        """Another job of the workflow, with a row that can run here if it has one."""
        if key not in listed(self.job.get("needs")) or key not in self.workflow["jobs"]:
            return None
        if key not in self._needed:
            every = list(replace(self, key=key, row=None).with_rows())
            self._needed[key] = max(every, key=lambda scope: scope.system == THIS_SYSTEM)
        return self._needed[key]

    @cached_property
    def _needed(self) -> dict[str, "Scope"]:
        return {}

    def contexts(self, moment: Moment) -> dict[str, Any]:
        row = self._computed_row(moment) if moment.state and is_unknown(self.row) else self.row
        strategy = {"job-index": self.number, "job-total": self.total}
        return self._without_matrix(moment) | {"matrix": row, "strategy": strategy}

    def _without_matrix(self, moment: Moment) -> dict[str, Any]:
        temp = moment.state.temp if moment.state else UNKNOWN
        runner = {"os": THIS_SYSTEM, "arch": ARCHITECTURE}
        runner |= dict.fromkeys(("temp", "tool_cache", "workspace"), temp)
        github = self.github(moment)
        return {
            **{name: (lambda value=value: value) for name, value in _STATUS.items()},
            "hashfiles()": self._hash_files if moment.state else lambda *_: UNKNOWN,
            "versionin()": lambda tool, *paths: version_in(self._read, tool, map(text, paths)),
            "installed()": lambda tool, wanted: (
                installed_version(tool, text(wanted)) if moment.state else UNKNOWN
            ),
            "github": Lookup(lambda name: github.get(name.lower(), moment.missing)),
            "runner": runner,
            "job": Lookup(lambda name: "success" if name == "status" else moment.missing),
            "secrets": {},
            "vars": Lookup(lambda _: moment.missing),
            "needs": {
                key: {"result": "success", "outputs": self._outputs(key, moment)}
                for key in map(text, listed(self.job.get("needs")))
            },
            "inputs": self._inputs(moment),
        }

    def github(self, moment: Moment) -> dict[str, Any]:
        """A run here stands for one on a branch of its own."""
        known = {"job": self.key, "token": "", "repository": UNKNOWN, "repository_owner": UNKNOWN}
        known["workflow"] = text(self.chain[0].workflow.get("name")) or self.chain[0].path
        if moment.event:
            known |= {"event_name": moment.event, "event": {}, "ref_type": "branch"}
            known |= {"ref": "refs/heads/regreen", "ref_name": "regreen", "actor": "regreen"}
        if moment.state:
            known |= {"workspace": moment.state.root, "sha": self.tree.commit or ""}
            known |= {"run_id": "1", "run_number": "1", "run_attempt": "1"}
        return known

    def _inputs(self, moment: Moment) -> dict[str, Any]:
        if self.caller is None:
            return {}
        call = mapping(mapping(self.workflow.get("on")).get("workflow_call"))
        empty = {"boolean": False, "number": 0}
        defaults = {
            name: mapping(about).get("default", empty.get(text(mapping(about).get("type")), ""))
            for name, about in mapping(call.get("inputs")).items()
        }
        given = defaults | mapping(self.caller.job.get("with"))
        return mapping(resolve(given, self.caller.contexts(moment)))

    def _outputs(self, key: str, moment: Moment) -> Lookup:
        def output(name: str) -> Any:
            other = self.needed(key)
            if other is None or name not in (outputs := mapping(other.job.get("outputs"))):
                return moment.missing
            contexts = other.contexts(moment) | {"steps": moment.steps(other, moment)}
            value = resolve(outputs[name], contexts)
            return value if value is UNKNOWN else text(value)

        return Lookup(output)

    def _matrix(self, moment: Moment) -> Any:
        strategy = resolve(self.job.get("strategy"), self._without_matrix(moment))
        return strategy if strategy is UNKNOWN else mapping(strategy).get("matrix")

    def _computed_row(self, moment: Moment) -> dict[str, Any]:
        """The name only chooses among the rows that the repository's own steps have computed."""
        known, words = flat(self.row), words_of(moment.shown)

        def fit(row: dict[str, Any]) -> tuple[bool, int, bool]:
            values = flat(row)
            named = sum(value in words for value in values.values())
            return known.items() <= values.items(), named, system_of(row) == THIS_SYSTEM

        with suppress(ExpressionError):  # its source did not run
            return max(rows(mapping(self._matrix(moment))), key=fit)
        return {key: value for key, value in mapping(self.row).items() if value is not UNKNOWN}

    def _hash_files(self, *patterns: str) -> str:
        globs = [text(pattern).replace("**/", "*") for pattern in patterns]
        entries = self.tree.entries
        blobs = [entries[p].blob for p in entries if any(fnmatchcase(p, g) for g in globs)]
        return hashlib.sha256("".join(blobs).encode()).hexdigest() if blobs else ""

    def _read(self, path: str) -> str:
        return (self.tree.read(path) or b"").decode("utf-8-sig", "replace")


def change_events(workflow: dict[str, Any]) -> tuple[str, ...]:
    triggers = workflow.get("on")
    push = mapping(mapping(triggers).get("push"))
    is_for_tags = "tags" in push and not {"branches", "branches-ignore"} & push.keys()
    named = list(triggers) if isinstance(triggers, dict) else listed(triggers)
    return tuple(e for e in CHANGES if e in named and not (e == "push" and is_for_tags))


def system_of(labels: Any) -> str:
    said = " ".join(flat(labels).values()).lower()
    found = re.search(r"(windows)|(macos)", said)
    return "Linux" if found is None else "Windows" if found[1] else "macOS"


def words_of(title: str) -> list[str]:
    return re.split(r"[\s(),\[\]]+", title)
