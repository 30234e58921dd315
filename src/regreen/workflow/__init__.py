"""CI's jobs, and from a failing step to the commands that may run here."""

from regreen.workflow.plan import (
    JobCheck,
    JobPlan,
    in_place,
    other_jobs,
    plan_job,
    plan_later,
    plan_named,
)

__all__ = [
    "JobCheck",
    "JobPlan",
    "in_place",
    "other_jobs",
    "plan_job",
    "plan_later",
    "plan_named",
]
