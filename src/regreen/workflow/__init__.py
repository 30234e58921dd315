"""From a failing CI step to the commands that may run here."""

from regreen.workflow.plan import JobCheck, JobPlan, plan_job

__all__ = ["JobCheck", "JobPlan", "plan_job"]
