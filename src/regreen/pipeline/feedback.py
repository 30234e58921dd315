"""What became of a pull request: its CI, and whether it was merged, closed or reopened."""

from collections.abc import Sequence
from typing import Literal

from regreen.forges import connect
from regreen.forges.access import Access
from regreen.forges.records import Status
from regreen.pipeline.publish import Published, stored_published
from regreen.trace import Feedback, Run


def feedback(published: Published, access: Access | None = None) -> Feedback:
    with connect(published.project, access) as forge:
        pull = forge.pulls.pull(published.number)
        ci = _overall(forge.pulls.ci_status(pull))
        return Feedback(pull.url, pull.state, forge.pulls.was_reopened(pull.number), ci=ci)


def record_feedback(trace: Run, access: Access | None = None) -> Feedback | None:
    """None for a run that opened no request. Only a change is added to the trace."""
    published = stored_published(trace)
    if published is None:
        return None
    now = feedback(published, access)
    if now != trace.load().last(Feedback):
        trace.add(now)
    return now


def _overall(statuses: Sequence[Status]) -> Literal["green", "red", "pending", "not_run"]:
    if "red" in statuses:
        return "red"
    if "pending" in statuses:
        return "pending"
    # A cancelled workflow might have been red.
    return "green" if "green" in statuses and "cancelled" not in statuses else "not_run"
