"""What became of a pull request: its CI, and whether it was merged, closed or reopened."""

import time
from collections.abc import Iterator, Sequence
from typing import Literal

from regreen.forges import connect
from regreen.forges.access import Access
from regreen.forges.protocol import Status
from regreen.remote.publish import Published, stored_published
from regreen.trace import Feedback, RunWriter, Store

_WATCHED_SECONDS = 90 * 24 * 3600


def feedback(published: Published, access: Access | None = None) -> Feedback:
    with connect(published.project, access) as forge:
        pull = forge.pulls.pull(published.number)
        ci = _overall(forge.pulls.ci_status(pull))
        return Feedback(pull.url, pull.state, forge.pulls.was_reopened(pull.number), ci=ci)


def record_feedback(trace: RunWriter, access: Access | None = None) -> Feedback | None:
    """None for a run that opened no request. Only a change is added to the trace."""
    published = stored_published(trace)
    if published is None:
        return None
    now = feedback(published, access)
    if now != trace.load().last(Feedback):
        trace.add(now)
    return now


def unsettled(store: Store) -> Iterator[RunWriter]:
    """Recent runs whose request is not known to be merged. A closed one can be reopened."""
    for summary in store.list(outcome="fixed", since=time.time() - _WATCHED_SECONDS, limit=None):
        stored = store.load(summary.id)
        last = stored.last(Feedback)
        if stored.step("published") and not (last and last.state == "merged"):
            yield store.resume(summary.id)


def _overall(statuses: Sequence[Status]) -> Literal["green", "red", "pending", "not_run"]:
    if "red" in statuses:
        return "red"
    if "pending" in statuses:
        return "pending"
    # A cancelled workflow might have been red.
    return "green" if "green" in statuses and "cancelled" not in statuses else "not_run"
