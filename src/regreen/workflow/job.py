"""A CI job with one row of its matrix, in terms that GitHub and GitLab share."""

import itertools
import os
import posixpath
import re
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property

from regreen.ecosystems.commands import Purpose
from regreen.evidence import Command, StepId
from regreen.frozen import frozen
from regreen.repo.trees import Tree
from regreen.shell import SHELLS
from regreen.workflow import scripts

THIS_SYSTEM = "macOS" if sys.platform == "darwin" else "Linux"
# Reasons to skip a step that leave the job without what it is about.
LACKS_FILES = "it takes files from another job, which cannot be built here"
OTHER_REPOSITORY = "it checks out another repository"
UNKNOWN_ACTION = "regreen does not know this action"
_CHECKS = frozenset({"lint", "test"})
_TESTING_NAME = re.compile(r"(?i)(?:run (?:\w+ )*|unit |integration )?tests?(?: (?:with|on) .*)?")
_LEAVES_VALUES = re.compile(r"GITHUB_(?:ENV|OUTPUT|PATH)")
_ABOUT_THE_RUNNER = re.compile(r"TMPDIR|LD_\w+|\w*CACHE\w*|\w*_(?:HOME|PROXY)")


@frozen
class Tool:
    name: str
    version: str = ""  # as the job gives it, such as 3.12, 20.x, >=3.10 or lts/*


@frozen
class Service:
    name: str  # also its host name, where the job runs in a container
    image: str
    env: dict[str, str] = field(default_factory=dict)
    ports: tuple[tuple[int, int], ...] = ()  # the runner's, and the container's


@frozen
class JobStep:
    name: str
    script: str = ""  # as a log shows it
    action: str = ""  # the `uses:` that it is, or stands for a part of
    command: Command | None = None
    skipped: str = ""  # why it does not run here, although CI may run it
    condition: str = ""  # the `if:` for which it is skipped
    is_off: bool = False  # CI would not run it either, or it does nothing that matters here
    tolerated: bool = False
    tools: tuple[Tool, ...] = ()
    is_borrowed: bool = False  # from a job whose outputs or files this one needs

    @property
    def runs(self) -> bool:
        return not (self.skipped or self.is_off)

    @cached_property
    def purposes(self) -> frozenset[Purpose]:
        is_shell = self.command is None or self.command.argv[0] in SHELLS
        purposes = scripts.purposes_of(self.script) if is_shell else frozenset()
        if self.command and not purposes and _TESTING_NAME.fullmatch(self.name):
            return frozenset({"test"})
        return purposes


@frozen
class JobState:
    """What the steps so far have left for later ones."""

    root: str  # where commands see the tree
    temp: str
    env: dict[str, str] = field(default_factory=dict)
    path: tuple[str, ...] = ()  # for the front of PATH, in its order
    outputs: dict[int, dict[str, str]] = field(default_factory=dict)  # by step
    failed: tuple[int, ...] = ()

    def after(
        self, index: int, exit_code: int = 0, env: str = "", outputs: str = "", path: str = ""
    ) -> "JobState":
        """The texts are what the step wrote to GITHUB_ENV, GITHUB_OUTPUT and GITHUB_PATH."""
        return replace(
            self,
            env=self.env | _assignments(env),
            path=tuple(dict.fromkeys((*filter(None, reversed(path.splitlines())), *self.path))),
            outputs=self.outputs | {index: _assignments(outputs)},
            failed=(*self.failed, index) if exit_code else self.failed,
        )


@dataclass(eq=False, kw_only=True)
class WorkflowJob(ABC):
    tree: Tree
    forge: str
    path: str
    id: str  # unique in its file
    key: str  # as the file has it
    title: str  # as CI shows it
    matrix: dict[str, str] = field(default_factory=dict)
    image: str = ""
    services: tuple[Service, ...] = ()
    deploys: bool = False
    on_change: bool = True  # it runs for a push or a request, and its failure counts
    obstacle: str = ""  # why the whole of it cannot run here
    shown: str = ""  # the name that chose it, which also chooses a row of a computed matrix
    held: str = ""  # an `if:` to take as true

    @cached_property
    def steps(self) -> tuple[JobStep, ...]:
        """Expressions that only a run can fill are left as written."""
        return tuple(self._step(index, None) for index in range(self._count()))

    @cached_property
    def set_by_steps(self) -> frozenset[str]:
        """The variables that its scripts visibly leave for later steps, but for secret ones."""
        return frozenset()

    def step(self, index: int, state: JobState) -> JobStep:
        """With everything decided. It has a command only if that is to run."""
        step = self._step(index, state)
        if not step.runs:
            return replace(step, command=None, tools=())
        return replace(step, command=step.command and self._among_variables(step.command, state))

    def bound(self, command: Command, state: JobState) -> Command:
        """A step's command, or an altered copy of it, with what only a run knows filled in."""
        assert command.step
        index = command.step.index
        written, final = self.steps[index].command, self._step(index, state).command
        before, after = written.env if written else {}, final.env if final else {}
        env = {
            name: self._fill(index, _merged(name, value, before.get(name), after.get(name)), state)
            for name, value in command.env.items()
            if name in after or value != before.get(name)
        }
        filled = replace(
            command,
            argv=tuple(self._fill(index, word, state) for word in command.argv),
            script=command.script and self._fill(index, command.script, state),
            directory=final.directory
            if final and "${{" in command.directory
            else command.directory,
            env=after | env,
        )
        return self._among_variables(filled, state)

    def _among_variables(self, command: Command, state: JobState) -> Command:
        return replace(command, env=self._runner_variables(state) | command.env)

    def _command(
        self, index: int, script: str, shell: str, directory: str, env: dict[str, str]
    ) -> Command | None:
        directory = posixpath.normpath(directory)
        if directory.startswith(("/", "..")):
            return None
        command = scripts.shell_command(script, shell, directory, {"CI": "true"} | env)
        step = StepId(
            self.tree.id, self.tree.commit, self.path, self.id, index, self.shown, self.held
        )
        return command and replace(command, step=step)

    @abstractmethod
    def _count(self) -> int: ...

    @abstractmethod
    def _step(self, index: int, state: JobState | None) -> JobStep: ...

    @abstractmethod
    def _fill(self, index: int, template: str, state: JobState) -> str: ...

    @abstractmethod
    def _runner_variables(self, state: JobState) -> dict[str, str]: ...


def setup_of(job: WorkflowJob, index: int) -> tuple[int, ...]:
    """The earlier steps that may leave something for this one: all but those that only check."""
    return tuple(
        at
        for at, step in enumerate(job.steps[:index])
        if step.runs
        and (not step.purposes or step.purposes - _CHECKS or _LEAVES_VALUES.search(step.script))
    )


def why_not_here(job: WorkflowJob, step: JobStep) -> str:
    """For a step with a script, whatever its `if:` says."""
    is_check = bool(step.purposes & {*_CHECKS, "build"})
    if scripts.deploys(step.script, step.name) or (job.deploys and not is_check):
        return "it deploys, publishes or uploads"
    if scripts.starts_containers(step.script):
        return "it needs Docker"
    return "" if step.command else "it needs a shell or a directory that only CI has"


def portable(env: dict[str, str]) -> dict[str, str]:
    """Values written out in a workflow are public; those about CI's own disk are of no use."""
    return {
        name: value
        for name, value in env.items()
        if name not in ("PATH", "HOME", "GOPATH")
        and not (_ABOUT_THE_RUNNER.fullmatch(name) and re.match(r"[/~]|\w+://", value))
    }


def _merged(name: str, given: str, written: str | None, final: str | None) -> str:
    """What was put in front of a variable, such as a hook on a search path, stays there."""
    if final is None or given == final:
        return given
    if written is not None and given.endswith(written):
        return given.removesuffix(written) + final
    if name.endswith("PATH"):
        return given + os.pathsep + final
    return f"{given} {final}" if re.search(r"(?:OPTS|OPTIONS|FLAGS)$", name) else given


def _assignments(written: str) -> dict[str, str]:
    """Lines of `NAME=value`, or `NAME<<END` with the lines up to END."""
    values, lines = {}, iter(written.replace("\0", "").splitlines())
    for line in lines:
        if found := re.match(r"([^=<]+)(=|<<)(.*)", line):
            name, sign, value = found.groups()
            if sign == "<<":
                value = "\n".join(itertools.takewhile(value.__ne__, lines))
            values[name] = value
    return values
