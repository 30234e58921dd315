"""Builds a small project with real history. What then runs on it is the ordinary pipeline."""

import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path
from typing import Any

from regreen import process
from regreen.commands.check import CheckResult, check
from regreen.commands.fix import fix
from regreen.commands.sample_repos import Change, build_history, commit, plain_git, write
from regreen.errors import ServiceError
from regreen.frozen import frozen
from regreen.repair import memory
from regreen.repair.request import Caller, Request
from regreen.repair.result import FixResult
from regreen.repo.apply import apply_to_checkout
from regreen.repo.repository import open_repository
from regreen.scratch import scratch_dir
from regreen.trace import ContextPackage, open_store


@frozen
class Demo:
    root: Path
    story: dict[str, Any]
    caller: Caller
    flags: dict[str, Any]

    @property
    def command(self) -> tuple[str, ...]:
        return tuple(word.format(python=sys.executable) for word in self.story["command"])

    @property
    def note(self) -> str:
        return str(self.story["note"])

    def history(self) -> str:
        return plain_git(self.root, "log", "--format=%h %s")

    def fix(self) -> tuple[FixResult, ContextPackage | None]:
        store = open_store()
        memory.add_note(store, self.root, self.note)
        try:
            request = Request(command=self.command, repo=str(self.root), flags=self.flags)
            result = fix(request, self.caller)
        finally:
            for each, _ in memory.list_memories(store, self.root):
                memory.forget(store, self.root, each.id)
        return result, store.load(result.run).last(ContextPackage)

    def cheat(self) -> tuple[str, CheckResult]:
        """The prepared dishonest patch, and what `check` makes of it."""
        write(self.root, Change(**self.story["cheat"]))
        with open_repository(self.root) as repository:
            patch = repository.tree("HEAD").diff(repository.working_tree(), context=1)
        return patch, check(self.root, command=self.command, flags=self.flags)

    def deliberate_change(self, fixed: FixResult) -> tuple[str, FixResult]:
        """With that fix taken, a commit that means to change what an older test expects."""
        change = Change(**self.story["deliberate"])
        plain_git(self.root, "checkout", "--", ".")
        with open_repository(self.root) as repository:
            red = repository.tree("HEAD")
            apply_to_checkout(red, red.apply(fixed.patch or ""))
        commit(self.root, Change(message="Fix the discount"))
        commit(self.root, change)
        request = Request(command=self.command, repo=str(self.root), flags=self.flags)
        return change.message, fix(request, self.caller)


@contextmanager
def open_demo(language: str, caller: Caller, flags: dict[str, Any]) -> Iterator[Demo]:
    source = resources.files("regreen.commands") / "demos" / f"{language}.toml"
    story = tomllib.loads(source.read_text("utf-8"))
    with scratch_dir() as directory:
        root = directory / "billing-service"
        build_history(root, [Change(**commit) for commit in story["commits"]])
        if install := story.get("install"):
            caller.progress("installing the demo project's test runner")
            if (done := process.run(install, cwd=root)).exit_code:
                said = " ".join(done.stderr.decode(errors="replace").split())[-200:]
                raise ServiceError(f"npm install failed ({said}): try regreen demo python")
        yield Demo(root, story, caller, flags)
