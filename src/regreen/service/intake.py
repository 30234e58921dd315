"""Takes requests from webhooks, the API and the viewer, and turns them into runs and jobs."""

import hashlib
import os
import re
import time
from dataclasses import replace
from typing import BinaryIO

from regreen.errors import InputError
from regreen.forges.protocol import OWN_BRANCHES
from regreen.frozen import frozen
from regreen.redact import Redactor
from regreen.repair.stored_logs import keep_upload
from regreen.service.config import Config
from regreen.service.events import PushEvent, RunEvent
from regreen.service.job import Action, QueuedJob, named_by
from regreen.service.queue import Queue
from regreen.settings import ALLOWABLE
from regreen.trace import Decision, RunWriter, Store, StoredRun, Summary
from regreen.trace.store import DAY
from regreen.trace.writer import UNFINISHED

_RETRIES = (60, 600, 3600)
_OPEN_DAYS = 30  # an older run is no longer looked at when its branch moves
_PAGE = re.compile(r"https?://[^/@\s]+/[^?#\s]+")


class NotWaiting(InputError):
    """The run has no question open, or another than the one that was answered."""


@frozen
class Intake:
    """Every `store` below is the caller's: one tenant's, or the operator's."""

    config: Config
    queue: Queue

    def start(
        self,
        store: Store,
        url: str,
        action: Action | None = None,
        *,
        ci_job: str | None = None,
        note: str | None = None,
        key: str | None = None,
    ) -> str:
        if not (page := _PAGE.match(url)):
            raise InputError("the target is no URL of a run, job or pull request: give one")
        repository = named_by(page[0], self.config.hosts)
        tenant = self.config.owner_of(repository, store.tenant)
        run = _digest(repository, page[0], key) if key else os.urandom(6).hex()
        job = QueuedJob(run, run, tenant, repository, action or self._on_red(tenant), page[0])
        return self._open(store, replace(job, ci_job=ci_job, note=note and self._safe(note)))

    def explain_log(self, store: Store, upload: BinaryIO) -> str:
        run, kept = keep_upload(store, upload, Redactor(self.config.settings.redact))
        self._queue(
            run, QueuedJob(run.id, run.id, store.tenant or "", "", "explain", log=kept), None
        )
        return run.id

    def receive(self, store: Store, event: PushEvent | RunEvent) -> str | None:
        """The run that a webhook stands for, which is the same for each delivery of it.

        A run's id is BRANCH-COMMIT-NUMBER-ATTEMPT, so a branch's runs are found by their prefix.
        """
        tenant = self.config.owner_of(event.repository, store.tenant)
        store = store.for_tenant(tenant)
        series = event.series if isinstance(event, RunEvent) else ""
        branch = _digest(event.repository, event.branch, series)
        since = time.time() - _OPEN_DAYS * DAY
        listed = store.list(branch, repository=event.repository, since=since, limit=200)
        known = [run for run in listed if run.id.startswith(f"{branch}-")]
        if isinstance(event, PushEvent):
            _supersede(store, [run for run in known if _commit(run) == event.before[:12]])
            return None
        others = [run for run in known if _commit(run) != event.commit[:12]]
        _supersede(store, [run for run in others if _number(run) < event.number])
        if not event.red or event.branch.startswith(OWN_BRANCHES):
            return None
        run = f"{branch}-{event.commit[:12]}-{event.number}-{event.attempt}"
        if any(run == each.id for each in known):
            return run
        action = self._on_red(tenant)
        action = "explain" if event.fork and action != "comment" else action
        job = QueuedJob(run, run, tenant, event.repository, action, event.url, retries=_RETRIES)
        if any(_number(each) > event.number for each in others):  # deliveries come in any order
            _supersede(store, [store.summary(open_run(store, job).id)])
            return run
        return self._open(store, job)

    def answer(self, store: Store, run_id: str, note: str, seen: int | None) -> str:
        run, job = self._waiting(store, run_id, seen)
        self._queue(store.resume(run_id), replace(job, note=self._safe(note)), run.result)
        return run_id

    def approve(self, store: Store, run_id: str, seen: int | None) -> str:
        run, job = self._waiting(store, run_id, seen)
        result = run.result or {}
        if result.get("reason") in ALLOWABLE:
            job = replace(job, allow=result["reason"])
        elif result.get("reason") == "approval" and _holds_publication(run):
            job = replace(job, action="approve")
        else:
            raise NotWaiting(f"run {run_id} offers no patch to approve: answer it, or reject it")
        self._queue(store.resume(run_id), job, result)
        return run_id

    def choose(self, store: Store, run_id: str, option: int, seen: int | None) -> str:
        run, job = self._waiting(store, run_id, seen)
        if not 1 <= option <= len((run.result or {}).get("options", ())):
            raise NotWaiting(f"run {run_id} offers no option {option}: read it again")
        self._queue(store.resume(run_id), replace(job, choose=option), run.result)
        return run_id

    def reject(self, store: Store, run_id: str, seen: int | None) -> str:
        self._waiting(store, run_id, seen)
        _end(store, run_id, "rejected", "A person rejected it, and nothing was pushed.")
        return run_id

    def offered(self, store: Store, run: StoredRun) -> list[str]:
        """The viewer's buttons that would work on this run."""
        result, settings = run.result or {}, self.config.settings
        # The day's budget is summed from its runs, so a tenant must not delete those.
        offers = ["delete"] * (store.tenant is None or run.summary.ended < time.time() - DAY)
        if run.summary.outcome != "needs_person":
            return offers
        try:
            self._waiting(store, run.summary.id, None)
        except InputError:
            return offers
        reason, has_options = result.get("reason"), bool(result.get("options"))
        works = {
            "reject": True,
            "choose": has_options,
            "answer": settings.model or settings.agent,
            "approve": (reason in ALLOWABLE and result.get("patch") and not has_options)
            or (reason == "approval" and _holds_publication(run)),
        }
        return [*offers, *(name for name, does in works.items() if does)]

    def _open(self, store: Store, job: QueuedJob) -> str:
        # In this order a crash leaves no run without a job, and the worker opens the run too.
        self.queue.add(job)
        return open_run(store, job).id

    def _queue(self, run: RunWriter, job: QueuedJob, earlier: dict[str, object] | None) -> None:
        """For a job of a run that exists. If it cannot be stored, the run is as it was."""
        run.reopen()
        try:
            self.queue.add(job)
        except BaseException:
            run.finish(earlier or {"error": "it could not be queued: send it again"})
            raise

    def _waiting(self, store: Store, run_id: str, seen: int | None) -> tuple[StoredRun, QueuedJob]:
        """The run, and the job that answers it. Of two answers at once, one is taken."""
        run = store.load(run_id)
        summary, last = run.summary, run.entries[-1].seq if run.entries else 0
        asked = (run.result or {}).get("outcome") == "needs_person" and run.step("job")
        busy = summary.outcome == UNFINISHED and self.queue.count("ENQUEUED", "PENDING", run=run_id)
        if not asked or busy or not summary.repository:
            raise NotWaiting(f"run {run_id} is not waiting for the service's users: read it again")
        if seen not in (None, last):
            raise NotWaiting(f"run {run_id} has changed since you read it: read it again")
        self.config.owner_of(summary.repository)
        return run, QueuedJob(
            f"{run_id}.{last}", run_id, summary.tenant, summary.repository, "answer"
        )

    def _on_red(self, tenant: str) -> Action:
        return self.config.tenant(tenant).on_red or self.config.on_red

    def _safe(self, text: str) -> str:
        return Redactor(self.config.settings.redact).redact(text)


def open_run(store: Store, job: QueuedJob) -> RunWriter:
    kind = "explain" if job.action in ("explain", "comment") else "fix"
    goal = f"{kind.capitalize()} the failure in {job.target}"
    return store.for_tenant(job.tenant).start(kind, goal, job.repository, id=job.run)


def _holds_publication(run: StoredRun) -> bool:
    """Of the patch that its result shows, and not one from before an answer."""
    publication = run.step("publication")
    return bool(publication and run.result and publication["patch"] == run.result.get("patch"))


def _supersede(store: Store, runs: list[Summary]) -> None:
    """A worker looks at its run's outcome before it starts, and while it works."""
    for run in runs:
        if run.outcome in (UNFINISHED, "needs_person"):
            _end(store, run.id, "cancelled", "Its branch has a newer commit.")


def _end(store: Store, run_id: str, outcome: str, message: str) -> None:
    run = store.resume(run_id)
    earlier = run.load().result or {"run": run_id}
    run.add(Decision(outcome, message))
    run.finish(earlier | {"outcome": outcome, "reason": None, "message": message})


def _commit(run: Summary) -> str:
    return run.id.split("-")[1]


def _number(run: Summary) -> int:
    return int(run.id.split("-")[2])


def _digest(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
