"""Choosing the command to reproduce. The log only points at it: the repository supplies it."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace

from regreen.evidence import Command, Evidence, Step, Stop
from regreen.repo.trees import Tree
from regreen.settings import Settings
from regreen.workflow import github, gitlab, scripts
from regreen.workflow.job import JobStep, WorkflowJob

# The only variables taken on a log's word. None of them can load code or select tests.
_HARMLESS = re.compile(r"TZ|LANG|LANGUAGE|LC_\w+|CI|NODE_ENV|PYTHONHASHSEED|PYTHONUTF8")
_PLAIN_VALUE = re.compile(r"\w[\w.+:@/-]*")
_ABOUT_THE_RUNNER = re.compile(r"PATH|HOME|TMPDIR|LD_\w+|\w*CACHE\w*|\w*_(?:HOME|PROXY)|GOPATH")
_COLLAPSED = " # collapsed multi-line command"  # GitLab shows only the first line
_SERVICES = {"postgres": "postgres|postgis|pgvector|timescale", "redis": "redis|valkey"}


@dataclass(frozen=True)
class JobCheck:
    """Another step of the red job. Without a command it cannot run here, for `reason`."""

    name: str
    command: Command | None
    reason: str | None = None
    passed_in_ci: bool = False  # it comes before the failing step


@dataclass(frozen=True)
class JobPlan:
    command: Command | None
    later: tuple[JobCheck, ...] = ()
    stop: Stop | None = None
    hints: tuple[str, ...] = ()
    after_building: Command | None = None  # the command, after the job's earlier build steps


def plan_job(
    tree: Tree,
    evidence: Evidence | None,
    settings: Settings,
    job_name: str | None = None,
    command: Command | None = None,
) -> JobPlan:
    """`command` is the user's own; without it, the failing step's is looked up."""
    step = evidence.step if evidence else None
    logged = (step.command or "") if step else ""
    if step and step.name.endswith(_COLLAPSED):
        logged = step.name
    env = {k: v for k, v in step.env.items() if _is_harmless(k, v)} if step else {}
    env = {"CI": "true"} | env if logged else env
    job_name = job_name or (evidence.job if evidence else None)
    found = _find(tree, logged or (command.text if command else ""), step, job_name)
    if found is None:
        if command:
            return JobPlan(replace(command, env=env | command.env))
        return _from_log(step, logged, env, settings) if step and step.command else JobPlan(None)
    job, index = found
    env |= _portable(job.steps[index].env)
    later, hints = tuple(_other_checks(job, index, env)), tuple(_hints(job, settings))
    plan = JobPlan(None, later, hints=hints)
    if command:
        return replace(plan, command=replace(command, env=env | command.env))
    failing = job.steps[index]
    if github.EXPRESSION.search(failing.script or ""):
        failing = replace(failing, script=logged)
    if _deploys(job, failing):
        return _refused(logged, "deploys or publishes")
    chosen = _command(failing, env, installs=bool(evidence and evidence.category == "dependency"))
    if chosen is None:
        return _refused(logged, "needs a shell or a directory that only CI has")
    return replace(plan, command=chosen, after_building=_after_building(job, index, chosen))


def _from_log(step: Step, script: str, env: dict[str, str], settings: Settings) -> JobPlan:
    if scripts.deploys(script, step.name):
        return _refused(script, "deploys or publishes")
    command = scripts.bash(scripts.without_installs(script), env)
    if script.split() in [allowed.split() for allowed in settings.commands]:
        return JobPlan(command)
    question = (
        f"The log names the command `{script}`, but no workflow of this repository holds it, "
        "and anyone who can fail a test can write in a log. May it run? If so, give it after "
        "`--`, or list it under `commands` in regreen.toml."
    )
    return JobPlan(command, stop=Stop("approval", question))


def _refused(script: str, why: str) -> JobPlan:
    question = (
        f"The failing step, `{script}`, {why}, so regreen does not run it. "
        "Which command shows the failure safely? Give it after `--`."
    )
    return JobPlan(None, stop=Stop("approval", question))


def _find(
    tree: Tree, script: str, step: Step | None, job_name: str | None
) -> tuple[WorkflowJob, int] | None:
    def fit(match: tuple[WorkflowJob, int]) -> tuple[int, ...]:
        job, held = match[0], match[0].steps[match[1]]
        return (
            *_fit_of_name(job, job_name or ""),
            sum(step.env.get(k) == v for k, v in held.env.items()) if step else 0,
            bool(step and (step.directory or "").endswith(held.directory.lstrip("./"))),
        )

    if not script:
        return None
    matches = [
        (job, index)
        for job in (*github.jobs(tree), *gitlab.jobs(tree))
        for index, held in enumerate(job.steps)
        if held.script and _is_same_script(held.script, script)
    ]
    return max(matches, key=fit, default=None)


def _fit_of_name(job: WorkflowJob, shown: str) -> tuple[int, int]:
    """CI shows `name (values of the row)`, after `caller / ` in a workflow that another calls."""
    endings = (shown, shown.rpartition(" / ")[2])
    named = [len(name) for name in job.names if any(end.startswith(name) for end in endings)]
    words = re.split(r"[\s(),]+", shown)
    return max(named, default=0), sum(value in words for value in job.matrix)


def _is_same_script(held: str, logged: str) -> bool:
    """An expression that only CI can fill may stand for one plain word, never for shell."""
    if logged.endswith(_COLLAPSED):
        return not github.EXPRESSION.search(held) and held.splitlines()[0] + _COLLAPSED == logged
    parts = github.EXPRESSION.split(_squeezed(held))[::2]
    if not parts[0]:  # the program itself would come from the log
        return False
    word = r"(?:\w[\w.+:@/=,-]*)?"
    return bool(re.fullmatch(word.join(map(re.escape, parts)), _squeezed(logged)))


def _squeezed(script: str) -> str:
    return "\n".join(" ".join(line.split()) for line in script.splitlines() if line.strip())


def _command(step: JobStep, env: dict[str, str], *, installs: bool = False) -> Command | None:
    """`installs` keeps the lines that install, for when one of them is the failure."""
    directory = posixpath.normpath(step.directory)
    if directory.startswith(("/", "..")) or "${{" in directory:
        return None
    script = "\n".join([*step.preamble, step.script or ""])
    if not (installs or scripts.installs(step.script or "")):
        script = scripts.without_installs(script)
    return scripts.shell_command(script, step.shell, directory, env)


def _deploys(job: WorkflowJob, step: JobStep) -> bool:
    script = "\n".join([*step.preamble, step.script or ""])
    return scripts.deploys(script, step.name) or (job.deploys and not scripts.is_check(script))


def _other_checks(job: WorkflowJob, failing: int, env: dict[str, str]) -> Iterator[JobCheck]:
    """The steps that CI never reached, and the earlier checks, which a patch can break."""
    harmless = {name: value for name, value in env.items() if _is_harmless(name, value)}
    for index, step in enumerate(job.steps):
        script = step.script or ""
        if index > failing or (index < failing and scripts.is_check(script)):
            command = _command(step, harmless | _portable(step.env))
            reason = _why_not_here(job, step) or (None if command else "it needs CI's shell")
            name = step.name.partition("\n")[0]
            yield JobCheck(name, None if reason else command, reason, index < failing)


def _why_not_here(job: WorkflowJob, step: JobStep) -> str | None:
    if step.script is None:
        return "it is an action"
    if _deploys(job, step):
        return "it deploys, publishes or uploads"
    if step.condition:
        return f"it is conditional ({step.condition})"
    if scripts.installs(step.script):
        return "it only installs"
    if re.search(r"\$\{\{|\$\{?(?:GITHUB|RUNNER|CI)_", step.script):
        return "it needs values that only CI has"
    return None


def _after_building(job: WorkflowJob, failing: int, command: Command) -> Command | None:
    lines = []
    for step in job.steps[:failing]:
        earlier = _command(step, {})
        if (
            earlier
            and "build" in scripts.purposes_of(earlier.text)
            and not _why_not_here(job, step)
        ):
            folder = shlex.quote(posixpath.relpath(earlier.directory, command.directory))
            lines.append(f"(cd {folder} && {shlex.join(earlier.argv)})")
    if not lines:
        return None
    script = " && ".join([*lines, shlex.join(command.argv)])
    return replace(scripts.bash(script, command.env), directory=command.directory)


def _hints(job: WorkflowJob, settings: Settings) -> Iterator[str]:
    wanted = [name for name, images in _SERVICES.items() if re.search(images, str(job.services))]
    if set(wanted) - set(settings.services):
        names = ", ".join(f'"{name}"' for name in sorted({*wanted, *settings.services}))
        yield f"The job in {job.path} has services. Add to regreen.toml: services = [{names}]"
    others = [image for image in job.services if not re.search("|".join(_SERVICES.values()), image)]
    if others and not settings.host_ports:
        yield (
            f"The job in {job.path} uses {', '.join(others)}: start it on this machine "
            "and add its port to regreen.toml, as in host_ports = [3306]"
        )


def _is_harmless(name: str, value: str) -> bool:
    return bool(_HARMLESS.fullmatch(name) and _PLAIN_VALUE.fullmatch(value))


def _portable(env: dict[str, str]) -> dict[str, str]:
    """Values written out in the workflow are public; those about CI's own disk are of no use."""
    return {name: value for name, value in env.items() if not _ABOUT_THE_RUNNER.fullmatch(name)}
