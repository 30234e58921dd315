"""Running a job from its first check, where no log says which step is red."""

from regreen.evidence import Evidence, Stop, Stopped
from regreen.proof.prover import Prover
from regreen.proof.runs import Trials
from regreen.repair.run import Run
from regreen.repo.trees import Tree
from regreen.workflow import JobPlan, in_place, plan_step


def first_red_step(
    run: Run, prover: Prover, tree: Tree, plan: JobPlan
) -> tuple[JobPlan, Evidence | None]:
    """Its plan and, for a later step, how it failed after the others. A green job ends the run."""
    assert plan.command and plan.job
    run.step("reproduce", f"running the job {plan.job.title} of {plan.job.path}")
    trials = Trials(prover.cache, plan.command, plan.later)
    first = trials.job(tree, "run the job")
    if not first.is_green:
        return plan, None
    for check, trial in zip(trials.others, first.others, strict=True):
        if not trial.is_green:
            return in_place(plan_step(plan.job, check.index, run.settings)), trial.evidence
    skipped = [step for step in plan.job.steps if step.skipped and not step.is_off]
    left_out = "".join(f" Not run: `{step.name}`, as {step.skipped}." for step in skipped)
    said = f"The job {plan.job.title} of {plan.job.path} passes.{left_out}"
    raise Stopped(Stop(None, run.redactor.redact(said), "already_green"))
