"""`regreen doctor`: try each thing that a run depends on, and say how to fix it."""

import re
import shlex
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

from regreen import git
from regreen.errors import InputError, RegreenError
from regreen.evidence import Command
from regreen.forges import connect
from regreen.forges.access import Access
from regreen.frozen import frozen
from regreen.proposers import chat
from regreen.proposers.agent import find_agent
from regreen.redact import Redactor, last_words
from regreen.remote.source import remotes_of
from regreen.repo.checkout import settings_of
from regreen.repo.repository import find_root, open_repository
from regreen.scratch import scratch_dir
from regreen.settings import Settings, home
from regreen.trace import open_store
from regreen.workspace import open_workspace

_OLDEST_GIT = (2, 31)

Status = Literal["ok", "note", "failed"]


@frozen
class Check:
    name: str
    status: Status
    message: str


def doctor(start: Path) -> Iterator[Check]:
    yield (first := _tried("git", _git))
    if first.status == "failed":
        return
    root = find_root(start)
    try:
        ignored: list[str] = []
        settings = settings_of(root, {}, warn=ignored.append)
        yield Check("settings", "note", ignored[0]) if ignored else Check("settings", "ok", "valid")
    except InputError as error:
        settings = Settings()
        yield Check("settings", "failed", str(error))
    yield _tried("store", _store)
    yield _tried("sandbox", lambda: _sandbox(settings))
    yield _tried("forge", lambda: _forge(root))
    yield _tried("model", lambda: _model(settings))


def _tried(name: str, check: Callable[[], tuple[Status, str]]) -> Check:
    try:
        status, message = check()
    except (RegreenError, OSError) as error:
        status, message = "failed", str(error)
    return Check(name, status, Redactor().redact(message))


def _git() -> tuple[Status, str]:
    said = git.ask(None, "--version")
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < _OLDEST_GIT:
        return "failed", f"{said} is too old: install {'.'.join(map(str, _OLDEST_GIT))} or later"
    return "ok", said


def _store() -> tuple[Status, str]:
    open_store().list(limit=1)
    return "ok", f"state is kept in {home()}"


def _sandbox(settings: Settings) -> tuple[Status, str]:
    """An empty project stands in for the user's, so that none of its code runs."""
    plain = Settings(sandbox=settings.sandbox, no_sandbox=settings.no_sandbox)
    with scratch_dir() as path:
        git.run(path, "init", "-q")
        with open_repository(path) as repository, open_workspace(repository, plain) as workspace:
            ran = workspace.run(repository.working_tree(), Command(("true",)), "doctor")
            if ran.exit_code:
                said = last_words(ran.output.read_text(errors="replace"))
                return "failed", f"{workspace.sandbox} ran nothing ({said}): set another `sandbox`"
            if workspace.sandbox == "none":
                return "note", "turned off, so the project's code runs with all your rights"
            return "ok", f"{workspace.sandbox} runs commands"


def _forge(root: Path | None) -> tuple[Status, str]:
    access = Access.from_environment()
    project = next(iter(remotes_of(root, access.hosts)), None)
    if project is None:
        return "note", "no remote on GitHub, GitLab or Gitea here; logs and commands need none"
    with connect(project, access) as forge:
        if not forge.host.token:
            return "note", f"runs and --pr need a token: {forge.host.token_advice}"
        forge.pulls.default_branch()
        if project.forge != "gitea":
            forge.runs.recent(None, None, None)
        with scratch_dir() as path:
            # A dry run deletes nothing, but the forge does check the right to push.
            forge.git.git(path, "init", "-q")
            pushes = forge.git.ask(path, "push", "-n", forge.git.url, ":refs/heads/regreen/doctor")
    if pushes is None:
        return "note", f"the token reads {project.url} but cannot push, which --pr needs"
    return "ok", f"the token reads and pushes to {project.url}"


def _model(settings: Settings) -> tuple[Status, str]:
    if settings.agent:
        program = shlex.split(find_agent(settings.agent, settings.max_cost).script)[0]
        if not shutil.which(program):
            return "failed", f"the agent {program!r} is not on PATH: install it"
        return "ok", f"the agent {program} is installed"
    if not settings.model:
        return "note", "none is set, so only the fixes that need no key are tried"
    model = chat.connect(settings.model, settings.model_url)
    if model.price(1, 1) is None:
        return "note", f"{model.name} has no known price, so max_cost counts it as a dear model"
    return "ok", f"{model.name} has what it needs; it was not called"
