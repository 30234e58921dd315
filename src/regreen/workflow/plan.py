"""Choosing the commands to run. A log only points at a step: the repository supplies it."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from regreen.ecosystems.install import toolchains
from regreen.errors import InputError
from regreen.evidence import Command, Evidence, Step, Stop
from regreen.frozen import frozen
from regreen.repo.trees import Tree
from regreen.settings import Settings
from regreen.workflow import find, scripts
from regreen.workflow.job import (
    LACKS_FILES,
    OTHER_REPOSITORY,
    JobState,
    JobStep,
    Tool,
    WorkflowJob,
    setup_of,
    why_not_here,
)
from regreen.workspace.services import kind_of

# With each toolchain's, the only variables taken on a log's word: none loads code or picks tests.
_HARMLESS = re.compile(r"TZ|LANG|LANGUAGE|LC_\w+|CI")
_PLAIN_VALUE = re.compile(r"\w[\w.+:@/-]*")
_RUNNER_FILES = re.compile(r"GITHUB_(?:OUTPUT|ENV|PATH|STEP_SUMMARY)")
_CHECKS = frozenset({"lint", "test", "build"})


@frozen
class JobCheck:
    """Another step of the job. Without a command it cannot run here, for `reason`."""

    name: str
    command: Command | None
    reason: str | None = None
    passed_in_ci: bool = False  # it comes before the failing step
    index: int = 0  # among the job's steps


@frozen
class JobPlan:
    command: Command | None
    later: tuple[JobCheck, ...] = ()
    stop: Stop | None = None
    hints: tuple[str, ...] = ()
    after_earlier: Command | None = None  # after the job's earlier checks, whose files it may read
    job: WorkflowJob | None = None
    variables_in_place: dict[str, str] | None = None  # see `in_place`
    is_typed: bool = False  # the command is the user's, and only resembles a step of the job


def plan_job(
    tree: Tree,
    evidence: Evidence | None,
    settings: Settings,
    job_name: str | None = None,
    command: Command | None = None,
) -> JobPlan:
    """`command` is the user's own; without it, the failing step's is looked up."""
    step = evidence.step if evidence else None
    logged = (step.name if step.name.endswith(find.COLLAPSED) else step.command) if step else ""
    env = {k: v for k, v in step.env.items() if _is_harmless(k, v)} if step else {}
    env = {"CI": "true"} | env if logged else env
    shown = job_name or (evidence.job if evidence else None) or ""
    script = logged or (command.text if command else "")
    found = find.step_in_log(tree, script, step, shown, evidence.runtime if evidence else {})
    if command:
        return _around(command, env, found, settings, is_logged=bool(logged))
    if found is None:
        return _from_log(tree, step, env, settings) if step else JobPlan(None)
    plan = plan_step(*found, settings, env)
    return replace(plan, command=plan.command and _as_logged(plan.command, *found, logged or ""))


def plan_step(
    job: WorkflowJob, index: int, settings: Settings, env: dict[str, str] | None = None
) -> JobPlan:
    """For a step that is red. Its `if:` no longer matters."""
    step, env = job.steps[index], env or {}
    if why := (why_not_here(job, step) if step.command else step.skipped):
        question = (
            f"regreen does not run the failing step, `{step.name}`: {why}. "
            "Which command shows the failure safely? Give it after `--`."
        )
        return JobPlan(None, stop=Stop("approval", question), job=job)
    assert step.command
    command = replace(step.command, env=env | step.command.env)
    later = tuple(_other_checks(job, index, env))
    earlier = [check.command for check in later if check.passed_in_ci and check.command]
    after_earlier = scripts.in_sequence(earlier, command) if earlier else None
    return JobPlan(command, later, None, tuple(_hints(job, settings)), after_earlier, job)


def plan_later(plan: JobPlan, check: JobCheck, settings: Settings) -> JobPlan:
    """For another step of the same job, which has turned out red."""
    assert plan.job
    later = plan_step(plan.job, check.index, settings)
    return later if plan.variables_in_place is None else in_place(later, plan.variables_in_place)


def plan_named(
    tree: Tree, name: str, settings: Settings, is_at_hand: Callable[[Tool], bool] = lambda _: True
) -> JobPlan:
    return plan_whole(find.job_named(tree, name, is_at_hand), settings)


def plan_whole(job: WorkflowJob, settings: Settings) -> JobPlan:
    """Its first check is the command, and the rest come later."""
    plan = _whole(job, settings)
    if plan.stop:
        raise InputError(f"{plan.stop.message} Name another job, or give a command after --")
    return plan


def other_jobs(plan: JobPlan, settings: Settings) -> list[JobPlan]:
    """The other jobs and matrix rows that a change starts, each as for `plan_named`.

    One row of every job comes before any second row. One that cannot run here has a `stop`.
    """
    if (own := plan.job) is None:
        return []
    jobs = [
        job
        for job in find.workflows_of(own.tree).jobs
        if job.forge == own.forge and job.on_change and not job.deploys
        if (job.path, job.id) != (own.path, own.id) and (checks_changes(job) or _may_fail(job))
    ]
    if plan.is_typed and any((job.path, job.key) == (own.path, own.key) for job in jobs):
        jobs.insert(0, own)  # this row has run no more than the others of its matrix
    ranked, rows = [], {(own.path, own.key): 1}
    for job in sorted(jobs, key=lambda job: bool(job.obstacle)):
        rows[job.path, job.key] = row = rows.get((job.path, job.key), 0) + 1
        ranked.append(((bool(job.obstacle), row, job.path != own.path), job))
    plans = [_whole(job, settings) for _, job in sorted(ranked, key=lambda pair: pair[0])]
    given = plan.variables_in_place
    return plans if given is None else [in_place(each, given) for each in plans]


def in_place(plan: JobPlan, env: Mapping[str, str] | None = None) -> JobPlan:
    """For a machine that is set up already, so that no earlier step is run again.

    `env` is that of the job itself, from which the variables that its steps set are taken.
    """
    job = plan.job
    if job is None:
        return plan
    given = {name: env[name] for name in job.set_by_steps if env and name in env}

    def unattached(command: Command | None) -> Command | None:
        return command and _unattached(job, command, given)

    return replace(
        plan,
        command=unattached(plan.command),
        later=tuple(replace(check, command=unattached(check.command)) for check in plan.later),
        after_earlier=unattached(plan.after_earlier),
        variables_in_place=given,
    )


def _unattached(job: WorkflowJob, command: Command, env: dict[str, str]) -> Command:
    """A workspace moves paths in the checkout to its copy."""
    bound = job.bound(command, JobState(str(job.tree.repository.root), "/tmp", env))
    files = dict.fromkeys(_RUNNER_FILES.findall(bound.text), os.devnull)
    bound = replace(bound, env=bound.env | files, step=None)
    return scripts.with_script(bound, scripts.without_installs(bound.text))


def _around(
    typed: Command,
    env: dict[str, str],
    found: tuple[WorkflowJob, int] | None,
    settings: Settings,
    *,
    is_logged: bool,
) -> JobPlan:
    """The user's command, with the variables and the other checks of its step in CI."""
    if found is None:
        return JobPlan(replace(typed, env=env | typed.env))
    job, index = found
    later = tuple(_other_checks(job, index, env, is_reached=is_logged))
    hints = tuple(_hints(job, settings, is_typed=True))
    if written := job.steps[index].command:
        filled = _unattached(job, written, {}).env
        env = env | {
            name: filled[name] for name in written.env if name != "CI" and filled.get(name)
        }
    plan = in_place(JobPlan(None, later, hints=hints, job=job))
    return replace(plan, command=replace(typed, env=env | typed.env), is_typed=True)


def _as_logged(command: Command, job: WorkflowJob, index: int, logged: str) -> Command:
    held = job.steps[index]
    alike = [
        at
        for at, step in enumerate(job.steps)
        if at >= index and step.runs and find.opens_with(job, step, logged)
    ]
    if len(alike) > 1:  # the log does not say which of them failed
        span = job.steps[index + 1 : alike[-1] + 1]
        script = "\n".join([command.text, *(step.script for step in span if not step.skipped)])
    else:
        script = command.text
        for expression, word in (find.words_from_log(held, logged) or {}).items():
            script = script.replace(expression, word)
    return scripts.with_script(command, script)


def _from_log(tree: Tree, step: Step, env: dict[str, str], settings: Settings) -> JobPlan:
    script, unread = step.command, " ".join(f"{p}." for p in find.workflows_of(tree).problems[:3])
    if not script:
        if not re.fullmatch(r"Run [\w./-]+@\S+", step.name):
            return JobPlan(None)
        question = f"The failing step is the action {step.name[4:]}, which regreen cannot run."
        return JobPlan(
            None,
            stop=Stop("approval", f"{question} Which command does the same? Give it after `--`."),
        )
    if scripts.deploys(script, step.name):
        question = (
            f"regreen does not run the failing step, `{script}`: it deploys, publishes or uploads. "
            "Which command shows the failure safely? Give it after `--`."
        )
        return JobPlan(None, stop=Stop("approval", question))
    command = scripts.bash(script, env)
    if script.split() in [allowed.split() for allowed in settings.commands]:
        return JobPlan(command)
    question = (
        f"The log names the command `{script}`, but no workflow of this repository holds it, "
        f"and anyone who can fail a test can write in a log. {unread + ' ' if unread else ''}"
        "May it run? If so, give it after `--`, or list it under `commands` in regreen.toml."
    )
    return JobPlan(command, stop=Stop("approval", question))


def _whole(job: WorkflowJob, settings: Settings) -> JobPlan:
    first = _first_check(job)
    reasons = (step.skipped for step in job.steps if not step.is_off)
    lacking = next((why for why in reasons if why in (LACKS_FILES, OTHER_REPOSITORY)), "")
    if first is None or job.obstacle or lacking:
        skipped = [f"`{step.name}`: {step.skipped}" for step in job.steps if step.skipped]
        why = job.obstacle or lacking or "; ".join(["it has no check to run", *skipped[:3]])
        return JobPlan(
            None, stop=Stop("approval", f"The job {job.title} cannot run here: {why}."), job=job
        )
    return plan_step(job, first, settings)


def checks_changes(job: WorkflowJob) -> bool:
    kinds = [step.purposes for step in job.steps if _may_check(step)]
    if any("deploy" in each for each in kinds):
        return any(each & {"lint", "test"} for each in kinds if "deploy" not in each)
    return any(each & _CHECKS for each in kinds)


def _may_fail(job: WorkflowJob) -> bool:
    """It runs some program, though none that is known to be a check, and deploys nothing."""
    return (
        not any("deploy" in step.purposes for step in job.steps) and _first_check(job) is not None
    )


def _first_check(job: WorkflowJob) -> int | None:
    """Where no step is known to check anything, the last one that is not known to install."""
    own = [at for at, step in enumerate(job.steps) if step.runs and _may_check(step)]
    known = [at for at in own if job.steps[at].purposes & _CHECKS]
    return (
        known[0]
        if known
        else own[-1]
        if own and not scripts.is_plain(job.steps[own[-1]].script)
        else None
    )


def _may_check(step: JobStep) -> bool:
    is_idle = step.is_borrowed or step.tolerated or step.is_off
    return bool(step.script or step.skipped) and not is_idle and step.purposes != {"install"}


def _other_checks(
    job: WorkflowJob, failing: int, env: dict[str, str], *, is_reached: bool = True
) -> Iterator[JobCheck]:
    """The steps that CI never reached, and the earlier checks, which a patch can break.

    Those have passed only if a run of the job is known to have reached the failing step.
    """
    setup = setup_of(job, failing)
    for index, step in enumerate(job.steps):
        is_earlier_check = index < failing and index not in setup and step.purposes & _CHECKS
        if _may_check(step) and (index > failing or is_earlier_check):
            command = step.command and replace(step.command, env=env | step.command.env)
            runs = command if step.runs else None
            has_passed = is_reached and index < failing
            yield JobCheck(step.name, runs, step.skipped or None, has_passed, index)


def _hints(job: WorkflowJob, settings: Settings, *, is_typed: bool = False) -> Iterator[str]:
    """A replayed job's services start unasked, if they can. A typed command gets none."""
    kinds = {service.image: kind_of(service.image) for service in job.services}
    wanted = {*filter(None, kinds.values()), *settings.services}
    if is_typed and wanted != set(settings.services):
        names = ", ".join(f'"{name}"' for name in sorted(wanted))
        yield f"The job in {job.path} has services. Add to regreen.toml: services = [{names}]"
    others = [image for image, kind in kinds.items() if kind is None]
    if others and not settings.host_ports:
        yield (
            f"The job in {job.path} uses {', '.join(others)}: start it on this machine "
            "and add its port to regreen.toml, as in host_ports = [3306]"
        )


def _is_harmless(name: str, value: str) -> bool:
    is_known = _HARMLESS.fullmatch(name) or name in toolchains().from_logs.split()
    return bool(is_known and _PLAIN_VALUE.fullmatch(value))
