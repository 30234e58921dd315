"""Running a job from its first check, where no log says which step is red."""

from regreen.evidence import Evidence, Stop, Stopped
from regreen.proof.prover import Prover
from regreen.proof.runs import Trials
from regreen.repair.run import Run
from regreen.repo.trees import Tree
from regreen.workflow import JobPlan, plan_later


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
    if not first.is_green:
        return plan, None if ran_on.id == tree.id else first.evidence
    for check, trial in zip(trials.others, first.others, strict=True):
        if trial.blocked:
            raise Stopped(Stop("not_reproduced", run.redactor.redact(trial.blocked)))
        if not trial.is_green:
            return plan_later(plan, check, run.settings), trial.evidence
    skipped = [step for step in plan.job.steps if step.skipped and not step.is_off]
    left_out = "".join(f" Not run: `{step.name}`, as {step.skipped}." for step in skipped)
    said = f"The job {plan.job.title} of {plan.job.path} passes.{left_out}"
    raise Stopped(Stop(None, run.redactor.redact(said), "already_green"))
