"""A workflow's job in the terms that the workspace replays."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

from regreen.ecosystems.grants import HOME
from regreen.ecosystems.setup import installations, runtimes
from regreen.evidence import BECAUSE, Command, Evidence, StepId
from regreen.repo.trees import Tree
from regreen.workflow.find import job_of
from regreen.workflow.job import UNKNOWN_ACTION, JobState, Tool, WorkflowJob, setup_of
from regreen.workflow.patched import as_patched
from regreen.workflow.scripts import with_script, without_installs
from regreen.workspace import CiVersions, Job, ReplayStep, StepResult
from regreen.workspace.services import kind_of, usual_port
from regreen.workspace.variables import relocated

_CHECKS = frozenset({"lint", "test"})


class Jobs:
    """`seen` is CI's log. Its versions hold for the first job that runs, which is the red one.

    Without a log, `as_of` may name the time of that job's packages.
    """

    def __init__(self, seen: Evidence | None = None, as_of: str = "") -> None:
        self._ci = _versions(seen) if seen else CiVersions(date=as_of)
        self._red: tuple[str, str] | None = None
        self._jobs: dict[StepId, Job | None] = {}

    def __call__(self, tree: Tree, command: Command) -> Job | None:
        if (step := command.step) is None:
            return None
        if step not in self._jobs:
            self._red = self._red or (step.path, step.job)
            ci = self._ci if self._red == (step.path, step.job) else CiVersions()
            job = job_of(tree, step)
            self._jobs[step] = _to_replay(job, step.index, ci) if job else None
        return self._jobs[step]


def is_at_hand(tool: Tool) -> bool:
    """One with no name is any runtime of just that series."""
    if not tool.name:
        return tool.version in _installed_series()
    runtime = runtimes().get(tool.name)
    return runtime is None or runtime.find(tool.version) is not None


@cache
def _installed_series() -> set[str]:
    return {r.series(each.version) for r in runtimes().values() for each in installations(r)}


def _to_replay(job: WorkflowJob, index: int, ci: CiVersions) -> Job:
    setup = tuple(at for at in setup_of(job, index) if job.steps[at].command)
    checks = tuple(
        at
        for at, step in enumerate(job.steps)
        if at not in setup and step.command and (at == index or step.runs)
    )
    steps = [job.step(at, _state(job, ())) for at in range(len(job.steps))]
    services = {kind: each for each in job.services if (kind := kind_of(each.image))}
    service_env = {
        k: v for each in services.values() for k, v in each.env.items() if "PASS" not in k
    }
    written = [(at in setup, _written(job, at)) for at in (*setup, *checks)]
    return Job(
        job.title,
        job.tree,
        repr((written, job.services)),
        setup,
        checks,
        step=partial(_step, job, index),
        bound=partial(_bound, job),
        tools=tuple((tool.name, tool.version) for step in steps for tool in step.tools),
        services={
            kind: next((outer for outer, _ in each.ports if outer), usual_port(kind))
            for kind, each in services.items()
        },
        service_env=service_env,
        skipped=tuple(
            f"the step `{s.name}`{BECAUSE}{s.skipped}"
            for s in steps[:index]
            if s.skipped and not s.is_off
        ),
        ci=ci,
        lacks_action=any(s.skipped == UNKNOWN_ACTION and not s.is_off for s in steps),
    )


def _written(job: WorkflowJob, index: int) -> tuple[object, ...]:
    command = job.steps[index].command
    assert command
    return index, command.argv, command.directory, command.env, job.steps[index].tolerated


def _versions(seen: Evidence) -> CiVersions:
    date = seen.date or ""
    is_past = date[:10] < datetime.now(UTC).date().isoformat()
    return CiVersions(seen.runtime, seen.installed, date if is_past else "")


def _state(job: WorkflowJob, results: Sequence[StepResult]) -> JobState:
    state = JobState(str(job.tree.repository.root.resolve()), f"{HOME}/temp")
    for each in results:
        state = state.after(each.index, each.exit_code, each.env, each.outputs, each.path)
    return state


def _step(job: WorkflowJob, red: int, index: int, results: Sequence[StepResult]) -> ReplayStep:
    state = _state(job, results)
    step, written = job.step(index, state), job.steps[index].command
    command = job.bound(written, state) if written and index == red else step.command
    command = command and _on_this_machine(job, command, state)
    return ReplayStep(
        step.name,
        command,
        step.tolerated,
        checks=bool(step.purposes & _CHECKS),
        only_installs=step.purposes == {"install"},
        values=command and _for_its_values(command),
    )


def _for_its_values(command: Command) -> Command | None:
    """A step that extends PATH is making an environment, and its variables point at that."""
    script = command.argv[-1]
    if "GITHUB_PATH" in script or not re.search("GITHUB_(ENV|OUTPUT)", script):
        return None
    return with_script(command, without_installs(script, even_all=True))


def _bound(
    job: WorkflowJob, tree: Tree, command: Command, results: Sequence[StepResult]
) -> Command:
    state = _state(job, results)
    is_own = command.step and (command.step.path, command.step.job) == (job.path, job.id)
    if is_own:
        return _on_this_machine(job, job.bound(as_patched(tree, command), state), state)
    return _on_this_machine(job, replace(command, env=state.env | command.env), state)


def _on_this_machine(job: WorkflowJob, command: Command, state: JobState) -> Command:
    hosts = {service.name for service in job.services}
    env = {
        name: "127.0.0.1" if value in hosts and re.search(r"HOST(NAME)?$", name) else value
        for name, value in command.env.items()
    }
    path = ":".join(filter(None, [env.get("PATH"), *state.path]))
    command = replace(command, env=env | ({"PATH": path} if path else {}))
    for name in _shared_in_tmp(job):
        move = partial(relocated, old=Path("/tmp", name), new=Path(state.temp, name))
        env = {key: move(value) for key, value in command.env.items()}
        command = replace(command, argv=tuple(map(move, command.argv)), env=env)
    return command


def _shared_in_tmp(job: WorkflowJob) -> list[str]:
    """Each command has a /tmp of its own, so what several steps name there is kept elsewhere."""
    texts = (f"{s.command.text} {s.command.env}" for s in job.steps if s.command)
    names = Counter(
        n for text in texts for n in set(re.findall(r"(?<![\w.}/])/tmp/([\w.-]+)", text))
    )
    root = job.tree.repository.root.resolve()
    return [n for n, steps in names.items() if steps > 1 and not root.is_relative_to(f"/tmp/{n}")]
