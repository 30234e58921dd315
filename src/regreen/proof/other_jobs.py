"""The workflow's other jobs and matrix rows. What passed there before must still pass."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from regreen.errors import InputError
from regreen.evidence import Command, Finding, Stopped, left_to_ci
from regreen.frozen import frozen
from regreen.proof.other_steps import cannot_run, nothing_new
from regreen.proof.reproduce import observed
from regreen.proof.runners.report import newly_failing
from regreen.proof.runs import Allowance, Trial, Trials
from regreen.proof.verdict import Findings, some
from regreen.repo.trees import Tree
from regreen.text import first_line
from regreen.workflow import JobCheck, JobPlan, find, scripts
from regreen.workflow.environment import is_at_hand
from regreen.workflow.job import Tool, setup_of
from regreen.workflow.plan import checks_changes

# They name the job or the machine, and so differ between jobs that do the same.
_OF_THE_RUNNER = re.compile(r"CI$|CI_|GITHUB_|RUNNER_|GITLAB_")
_REPEATS = "Left to CI, since the proof ran the same commands"

Signature = tuple[str, str, tuple[tuple[str, str], ...]]


@frozen
class _Setup:
    """The same words can do other work after another set-up: tox picks its tasks by the Python."""

    tools: tuple[Tool, ...] = ()
    steps: tuple[Signature, ...] = ()

    @property
    def lacking(self) -> str:
        absent = (tool for tool in self.tools if "${{" not in tool.version and not is_at_hand(tool))
        return ", ".join(dict.fromkeys(f"{tool.name} {tool.version}".strip() for tool in absent))


@dataclass
class OtherJobs:
    own: Trials  # of the job that was red
    red: Tree
    patched: Tree
    green: str | None  # the last green commit
    only_layout_changed: bool  # then no test can tell the difference, though a linter may
    allowance: Allowance
    ran_tests: bool = False
    _done: dict[Signature, list[_Setup]] = field(default_factory=dict)

    def judge(self, plans: Sequence[JobPlan]) -> Findings:
        own = [self.own.command, *(check.command for check in self.own.others if check.command)]
        self._note_as_done(own)
        found, passed = Findings(), []
        left_out: dict[str, list[str]] = {}  # by the reason
        still_red: dict[str, tuple[Trial, list[str]]] = {}  # by the cause
        for number, plan in enumerate(plans, 1):
            assert plan.job
            outcome = self._judge(plan, f"{number} of {len(plans)}")
            if isinstance(outcome, str):
                left_out.setdefault(outcome, []).append(plan.job.title)
                continue
            if isinstance(outcome, Trial):
                still_red.setdefault(_cause(outcome), (outcome, []))[1].append(plan.job.title)
                continue
            found += outcome
            passed += [plan.job.title] * (outcome == Findings())
            if found.findings:
                return found
        notes = [f"Also passed here: {_named(passed, 6)}."] * bool(passed)
        notes += [
            f"Still red, as without the patch: {_named(titles)}: {trial.said}"
            for trial, titles in still_red.values()
        ]
        notes += [
            f"{why}: {_named(titles)}." if why == _REPEATS else left_to_ci(_named(titles), why)
            for why, titles in left_out.items()
        ]
        return found + Findings(notes=tuple(notes))

    def _judge(self, plan: JobPlan, place: str) -> Findings | Trial | str:
        """What running the job shows, its step that was red before too, or why it was not run."""
        assert plan.job
        if plan.command is None:
            said = plan.stop.message if plan.stop else "it has no check"
            return said.rpartition("cannot run here: ")[2].removesuffix(".")
        checks = [JobCheck("", plan.command), *(check for check in plan.later if check.command)]
        commands = [check.command for check in checks if check.command]
        done = [self._done.get(_signature(command), []) for command in commands]
        if all(self._setup(each) in setups for each, setups in zip(commands, done, strict=True)):
            return _REPEATS
        if all(done) and (lacking := self._setup(plan.command).lacking):
            return f"this machine lacks {lacking}"
        if self.only_layout_changed and not any(map(_lints, commands)):
            return "the patch changes only layout or comments"
        if not self.allowance.covers(0):
            return "there was no time left"
        self._note_as_done(commands)
        self.own.cache.progress(f"running CI's job {plan.job.title} with the patch ({place})")
        try:
            later = [replace(c, command=c.command and _unasked(c.command)) for c in plan.later]
            return self._run(plan.job.title, self.own.beside(_unasked(plan.command), later))
        except (InputError, Stopped) as error:  # its set-up failed, or the run is at a limit
            return str(error).partition("\n")[0][:200].removesuffix(".")

    def _run(self, title: str, trials: Trials) -> Findings | Trial | str:
        first = trials.job(self.patched, f"job {title}")
        steps = [first, *first.others]
        self.ran_tests |= any(step.report.having("passed") for step in steps)
        failed = next((at for at, step in enumerate(steps) if not step.is_green), None)
        if failed is None:
            return Findings()
        self.own.cache.progress(f"the job {title} is red: running it without the patch")
        earlier = trials.job(self.red, f"job {title}, without the patch", even_if_red=True)
        now, before = steps[failed], [earlier, *earlier.others][failed]
        if _is_broken(now, before):
            message = f"the patch breaks the job {title}: {now.command.title} says {now.said}"
            finding = Finding("validation", "", None, message)
            return Findings((finding,), red_steps=(observed(now, None),))
        if cannot_run(now):
            why = first_line(now.blocked) or now.said
            return f"it cannot run here: {textwrap.shorten(why, 200, placeholder=' …')}"
        if lacking := self._setup(now.command).lacking:
            return f"this machine lacks {lacking}"
        if nothing_new(now, before) or self._failed_when_green(title, trials, failed, now):
            return now
        # Without the patch, the step may stop before the command that fails now.
        message = (
            f"the job {title} would stay red, but for a new reason, which may be the patch: "
            f"{now.command.title} says {now.said}"
        )
        return Findings((Finding("validation", "", None, message, "ask", "validation_incomplete"),))

    def _failed_when_green(self, title: str, trials: Trials, step: int, now: Trial) -> bool:
        if self.green is None:
            return False
        green = self.red.repository.tree(self.green)
        first = trials.job(green, f"job {title}, on the last green commit", even_if_red=True)
        then = [first, *first.others][step]
        return not then.is_green and nothing_new(now, then)

    def _note_as_done(self, commands: Iterable[Command]) -> None:
        for command in commands:
            self._done.setdefault(_signature(command), []).append(self._setup(command))

    def _setup(self, command: Command) -> _Setup:
        """Empty in the user's own environment."""
        if not (command.step and (job := find.job_of(self.red, command.step))):
            return _Setup()
        steps = [job.steps[at] for at in setup_of(job, command.step.index)]
        return _Setup(
            tuple(tool for step in steps for tool in step.tools),
            tuple(_signature(step.command) for step in steps if step.command),
        )


def unmatched(command: Command, tree: Tree) -> Findings:
    """A command that is no step of any job leads to none of them."""
    jobs = (job for job in find.workflows_of(tree).jobs if job.on_change and checks_changes(job))
    if not (names := list(dict.fromkeys(job.key for job in jobs))):
        return Findings()
    note = (
        f"Not run here: CI's job{'s' * (len(names) > 1)} {some(names)}. The proof ran "
        f"{command.title}, which matches no step in CI; --job NAME runs a whole job."
    )
    return Findings(notes=(note,))


def _named(jobs: list[str], most: int = 3) -> str:
    return f"the job{'s' * (len(jobs) > 1)} {some(jobs, most)}"


def _unasked(command: Command) -> Command:
    """In the user's own environment, a job that they did not name gets nothing installed."""
    return command if command.step else replace(command, may_install=False)


def _cause(trial: Trial) -> str:
    return " ".join(sorted(each.fingerprint for each in trial.evidence.failures)) or trial.said


def _is_broken(now: Trial, before: Trial) -> bool:
    return before.is_green or bool(newly_failing(before.report, now.report))


def _lints(command: Command) -> bool:
    return "lint" in scripts.purposes_of(command.text)


def _signature(command: Command) -> Signature:
    env = sorted(pair for pair in command.env.items() if not _OF_THE_RUNNER.match(pair[0]))
    return " ".join(command.text.split()), command.directory, tuple(env)
