"""Collect: from a request to a pinned tree, its settings, and what CI showed."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from regreen.errors import InputError
from regreen.evidence import Evidence
from regreen.frozen import frozen
from regreen.logs import read_log, unpacked
from regreen.redact import Redactor
from regreen.repair.request import Caller, Request
from regreen.repair.run import Run, start_run
from regreen.repo.checkout import (
    current_branch,
    repository_name,
    root_around,
    settings_at,
    settings_of,
    typed_command,
)
from regreen.settings import Settings

if TYPE_CHECKING:
    from regreen.remote.collect import RemoteRun
    from regreen.repo.repository import Repository
    from regreen.repo.trees import Tree


@frozen
class Material:
    """What a target gives, before the run starts."""

    settings: Settings
    redactor: Redactor
    root: Path | None
    seen: Evidence | None = None  # what CI showed; None when there is only a command
    logs: tuple[Path, ...] = ()  # the one that `seen` points into comes first
    remote: RemoteRun | None = None


@contextmanager
def collect(kind: str, request: Request, caller: Caller) -> Iterator[Run]:
    """Starts the run, which the caller finishes; an error that escapes is recorded in it."""
    with ExitStack() as stack:
        material = _gather(kind, request, caller, stack)
        repository = _opened(material.root, stack) if material.root else None
        if repository and kind == "fix":
            _recover(repository, caller)
        tree, source = _pin(kind, repository, request, material)
        if tree and kind == "fix" and not (request.target or request.command or caller.inside):
            _require_job(tree, request, material)
        name = repository_name(material.root) if material.root else ""
        goal = _goal(kind, request, material)
        started = start_run(kind, goal, name, material.settings, material.redactor, caller)
        run = stack.enter_context(started)
        kept = [run.keep(path) for path in material.logs]
        log = kept[0] if kept else None
        run.handover(
            "collect",
            request=replace(request, repo=_where(request)),
            url=material.remote and material.remote.url,
            branch=_branch(request, material),
            pin=tree and tree.pin,
            source=source,
            evidence=material.seen,
            log=log,
            remote=material.remote,
        )
        for other in kept[1:]:
            run.handover("other log", log=other)
        seen, remote = material.seen, material.remote
        yield replace(
            run, request=request, tree=tree, source=source, seen=seen, log=log, remote=remote
        )


def _gather(kind: str, request: Request, caller: Caller, stack: ExitStack) -> Material:
    start = Path(request.repo or ".").absolute()
    root = root_around(start) if request.use_checkout else None
    is_remote = _is_remote(kind, request)
    if root is None and not (is_remote and request.target and not request.repo):
        needs_source = kind == "fix" or is_remote or request.commit or request.baseline
        if request.repo or needs_source:
            raise InputError(f"{start} is not in a git repository: run this in one, or pass --repo")
    if is_remote:
        return _from_forge(kind, request, caller, root, stack)
    settings = settings_of(root, request.flags, foreign=request.foreign, warn=caller.progress)
    redactor = Redactor(settings.redact)
    if request.target is None:
        return Material(settings, redactor, root)
    source = sys.stdin.buffer if request.target == "-" else Path(request.target)
    log = stack.enter_context(unpacked(source))
    green = stack.enter_context(unpacked(Path(request.green))) if request.green else None
    seen = read_log(log, redactor=redactor, budget=request.budget, green=green, checkout=root)
    return Material(settings, redactor, root, seen, (log,))


def _opened(root: Path, stack: ExitStack) -> Repository:
    from regreen.repo.repository import open_repository

    return stack.enter_context(open_repository(root))


def _recover(repository: Repository, caller: Caller) -> None:
    from regreen.repo.apply import recover

    if recover(repository):
        caller.progress("undid a patch that an interrupted run had left half applied")


def _require_job(tree: Tree, request: Request, material: Material) -> None:
    """Before the run starts, so that a mistyped name leaves no red run in the history."""
    from regreen.workflow.find import job_named

    if request.job and not material.remote:
        job_named(tree, request.job, lambda _: True)


def _where(request: Request) -> str | None:
    """The checkout, so that a run can be resumed from anywhere."""
    start = Path(request.repo or ".").absolute()
    return str(start) if request.use_checkout and root_around(start) else None


def _branch(request: Request, material: Material) -> str | None:
    """A log or a named commit need not come from the branch that is checked out."""
    if material.remote:
        return material.remote.branch
    return None if request.target or request.commit else current_branch(material.root)


def _is_remote(kind: str, request: Request) -> bool:
    if request.target is None:
        return not (request.command or (kind == "fix" and request.job))
    if request.target == "-" or Path(request.target[:255]).exists():
        return False
    from regreen.remote.collect import is_remote_target

    return is_remote_target(request.target)


def _from_forge(
    kind: str, request: Request, caller: Caller, checkout: Path | None, stack: ExitStack
) -> Material:
    from regreen.remote.collect import open_remote

    def settings_in(root: Path | None) -> Settings:
        return settings_of(root, request.flags, foreign=root != checkout)

    opening = open_remote(
        request.target,
        checkout,
        job=request.job,
        budget=request.budget,
        need_source=kind == "fix",
        redactor_for=lambda root: Redactor(settings_in(root).redact),
        access=caller.access,
        cache=caller.cache,
        progress=caller.progress,
    )
    got = stack.enter_context(opening)
    if got.cached and request.then == "apply":
        raise InputError("--apply needs a checkout of that project: run this in one, or use --pr")
    settings = settings_of(got.root, request.flags, foreign=got.cached, warn=caller.progress)
    if got.run.fork and got.root and not got.cached:  # the checkout may be on the fork's code
        settings = settings_at(got.root, f"origin/{got.run.base_branch}", request.flags)
    jobs = [job.id for group in got.run.groups for job in group.jobs]
    logs = tuple(got.logs[job] for job in jobs if job in got.logs) if jobs[0] in got.logs else ()
    return Material(settings, got.redactor, got.root, got.run.evidence, logs, got.run)


def _pin(
    kind: str, repository: Repository | None, request: Request, material: Material
) -> tuple[Tree | None, str]:
    if repository is None:
        return None, "no repository"
    named = material.seen.commit if material.seen else None
    for ref, why in (
        (request.commit, "named by --commit"),
        (material.remote and material.remote.commit, "which the run tested"),
        (named and repository.resolve(named), "which the log names"),
    ):
        if ref:
            tree = repository.tree(ref)
            return tree, f"commit {tree.commit!s:.12}, {why}"
    lacking = f" (the log names {named[:12]}, which is not here: git fetch)" if named else ""
    tree = repository.working_tree(partial(_is_no_source, kind, request))
    state = "with uncommitted work" if tree.uncommitted else f"at {tree.commit!s:.7}"
    return tree, f"the working tree {state}{lacking}"


def _is_no_source(kind: str, request: Request, new: Path) -> bool:
    """The log itself; and, where nothing is run, a file that is too large to be read."""
    from regreen.repo.patch import MAX_FILE_BYTES

    with suppress(OSError):
        logs = filter(None, [request.target, request.green])
        is_large = kind == "explain" and new.lstat().st_size > MAX_FILE_BYTES
        return is_large or any(map(new.samefile, logs))
    return False


def _goal(kind: str, request: Request, material: Material) -> str:
    where = material.remote.url if material.remote else request.target
    if where is None:
        start = Path(request.repo or ".")
        typed = typed_command(request.command, start, material.root or start)
        what = f"`{typed.text}`" if request.command else f"the job {request.job}"
        return f"Make {what} pass"
    return f"{kind.capitalize()} the failure in {'standard input' if where == '-' else where}"
