"""Running a job from its first check, where no log says which step is red."""

import re
import shlex
import shutil

from regreen import shell
from regreen.ecosystems.commands import launched
from regreen.ecosystems.setup import SYSTEM_INSTALLERS, lacks_network, lacks_package
from regreen.evidence import Command, Evidence, Stop, Stopped, left_to_ci
from regreen.proof.prover import Prover
from regreen.proof.runs import Trial, Trials
from regreen.proposers.diagnostics import output_of
from regreen.repair.as_of import drift_in_set_up
from regreen.repair.run import Run
from regreen.repo.trees import Tree
from regreen.workflow import JobPlan, plan_later
from regreen.workflow.environment import is_at_hand
from regreen.workflow.find import another_row

_VERBS = ("install", "update", "upgrade", "add")
_NOT_FOUND = 127
_TAIL = 1 << 16  # characters
_PREPARES = re.compile(r"(?i)\W*(?:install|set ?up|prepare|download)\b(?!.*(?:\band\b|[&+,]))")
_IN_MAKE = f"] Error {_NOT_FOUND}"


def first_red_step(
    run: Run, prover: Prover, tree: Tree, plan: JobPlan
) -> tuple[JobPlan, Evidence | None]:
    """Its plan and, for a later step, how it failed after the others. A green job ends the run."""
    assert plan.command and plan.job
    run.step("reproduce", f"running the job {plan.job.title} of {plan.job.path}")
    trials = Trials(prover.cache, plan.command, plan.later)
    # Inside the job, the checkout has all that its steps left, and stands in for the log.
    ran_on = tree.repository.working_tree() if run.caller.inside else tree
    first = trials.job(ran_on, "run the job")
    for check, trial in zip((None, *trials.others), (first, *first.others), strict=False):
        lacking = _missing_program(trial, plan) or _missing_package(trial, plan)
        if why := trial.blocked or lacking or _failed_preparation(trial):
            if not run.caller.inside:
                drift = drift_in_set_up(run, prover.cache, tree, plan)
                why = drift + why + _or_another_row(trial, plan)
            raise Stopped(Stop("not_reproduced", run.redactor.redact(why)))
        if not trial.is_green and check:
            return plan_later(plan, check, run.settings), trial.evidence
        if not trial.is_green:
            return plan, None if ran_on.id == tree.id else trial.evidence
    skipped = [step for step in plan.job.steps if step.skipped and not step.is_off]
    left_out = "".join(f"\n{left_to_ci(f'the step `{s.name}`', s.skipped)}" for s in skipped)
    said = f"The job {plan.job.title} of {plan.job.path} passes.{left_out}"
    raise Stopped(Stop(None, run.redactor.redact(said), "already_green"))


def _or_another_row(trial: Trial, plan: JobPlan) -> str:
    """Every row would meet the same network."""
    assert plan.job
    row = another_row(plan.job, is_at_hand)
    if row is None or lacks_network(output_of(trial)[-_TAIL:].encode()):
        return ""
    return f"\nOr try another row of its matrix: regreen fix --job {shlex.quote(row.title)}"


def _missing_program(trial: Trial, plan: JobPlan) -> str:
    """With no log to say that CI lacks it too, it is this machine's failure and not the code's."""
    if not trial.is_green and (names := _not_installed(trial.command, plan)):
        return (
            f"{trial.command.title} lacks a program here: the job installs {', '.join(names)}, "
            "and regreen installs no system packages. Install it, then try again."
        )
    if trial.is_green or not (trial.exit_code == _NOT_FOUND or _IN_MAKE in trial.evidence.brief):
        return ""
    advice = "Install it, or correct its name in the workflow."
    return f"{trial.command.title} lacks a program here: {trial.said}\n{advice}"


def _failed_preparation(trial: Trial) -> str:
    """Its words were taken for a check's, but its name and its output show none."""
    if trial.is_green or not _PREPARES.match(trial.command.name):
        return ""
    if trial.report.saw_tests or any(each.frames for each in trial.evidence.failures):
        return ""
    return (
        f"The job's set-up failed here, at the step `{trial.command.name}`: {trial.said}\n"
        "Run the step in a fresh clone to see what this machine lacks, or give "
        "`fix` the job's log to show that CI fails in the same way."
    )


def _not_installed(command: Command, plan: JobPlan) -> list[str]:
    """The job's system packages that the command names, as in CC=clang, and that PATH lacks."""
    assert plan.job
    calls = (launched(call.words) for step in plan.job.steps for call in shell.calls(step.script))
    packages = {w for words in calls if words and words[0] in SYSTEM_INSTALLERS for w in words[1:]}
    named = set(re.split(r"[\s=\"']", " ".join([command.text, *command.env.values()])))
    wanted = (name for name in packages & named if name[:1].isalpha() and name not in _VERBS)
    return sorted(name for name in wanted if not shutil.which(name))


def _missing_package(trial: Trial, plan: JobPlan) -> str:
    """An action that was not run may be what installs it."""
    assert plan.job
    earlier = plan.job.steps[: trial.command.step.index] if trial.command.step else ()
    actions = [
        s.action for s in earlier if s.action and s.skipped and not (s.is_off or s.condition)
    ]
    if trial.is_green or not (actions and lacks_package(trial.said.encode())):
        return ""
    return (
        f"{trial.command.title} lacks a package here: {trial.said}\nThat may be because regreen "
        f"cannot run {', '.join(actions)}. Put what it installs under `setup` in regreen.toml, "
        "or give `fix` the job's log to show that CI fails in the same way."
    )
