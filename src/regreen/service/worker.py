"""A worker: takes jobs from the queue, and takes over those of a worker that has stopped."""

import json
import logging
import os
import selectors
import socket
import subprocess
import sys
import threading
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple
from urllib.parse import quote

from dbos import DBOS

from regreen import process
from regreen.errors import RegreenError, ServiceError
from regreen.frozen import frozen
from regreen.remote.source import prune_clones
from regreen.service.config import SECRET_VARIABLES, Config
from regreen.service.intake import open_run
from regreen.service.job import QueuedJob
from regreen.service.queue import APPLICATION, JSON, QUEUE, VERSION, WORKFLOW, Queue
from regreen.settings import home
from regreen.trace import Decision, Handover, RunWriter, Store, UnknownRun
from regreen.trace.store import DAY
from regreen.trace.writer import UNFINISHED

MAX_STARTS = 5  # of one job: it may be what kills its workers
_TIDY_SECONDS = 600
Silences = dict[tuple[str, int], float]  # a worker and its last sign of life: when we first saw it
_log = logging.getLogger("regreen.worker")
_JOBS_EACH = 500  # then its memory goes back to the machine
_LOOK_SECONDS = 1


class _Runner(NamedTuple):
    child: subprocess.Popen[bytes]
    held: ExitStack  # closing it kills the runner and all that it started
    jobs: int = 0


class Runners:
    """Runner processes stay between jobs, since starting one takes a second."""

    def __init__(self) -> None:
        self._idle: deque[_Runner] = deque()
        self._starting = threading.Lock()

    def do(self, order: dict[str, object], go_on: Callable[[], bool]) -> str | None:
        """The runner's answer. None if it died, or was killed because `go_on` said no."""
        runner, answer = self._take(), None
        try:
            answer = _ask(runner.child, order, go_on)
        finally:
            if answer and runner.jobs < _JOBS_EACH:
                self._idle.append(runner._replace(jobs=runner.jobs + 1))
            else:
                with suppress(BrokenPipeError):
                    runner.held.close()
        return answer

    def _take(self) -> _Runner:
        with suppress(IndexError):
            return self._idle.pop()
        with self._starting:  # many starting at once would take the processors from the webhooks
            return _start()


def _start() -> _Runner:
    held, inherited = ExitStack(), process.user_environment()
    starting = process.started(
        [sys.executable, "-P", "-m", "regreen.service.runner"],
        env={name: text for name, text in inherited.items() if not SECRET_VARIABLES.match(name)},
        stdin=subprocess.PIPE,
        stderr=sys.stderr.buffer,
    )
    child = held.enter_context(starting)
    assert child.stdout
    child.stdout.readline()  # it is ready, or dead
    return _Runner(child, held)


def _ask(
    child: subprocess.Popen[bytes], order: dict[str, object], go_on: Callable[[], bool]
) -> str | None:
    assert child.stdin and child.stdout
    with selectors.DefaultSelector() as waiting, suppress(BrokenPipeError):
        child.stdin.write(json.dumps(order).encode() + b"\n")
        child.stdin.flush()
        waiting.register(child.stdout, selectors.EVENT_READ)
        while not waiting.select(_LOOK_SECONDS):
            if not go_on():
                return None
        return child.stdout.readline().decode().strip() or None
    return None


@contextmanager
def working(config: Config, store: Store, queue: Queue) -> Iterator[str]:
    """Takes jobs until the process is interrupted, and yields the worker's name."""
    name = f"{socket.gethostname()}-{os.getpid()}-{os.urandom(2).hex()}"
    worker = Worker(name, config, store, queue)

    # Only the database's failures escape a job, and those are waited out.
    @DBOS.step(retries_allowed=True, max_attempts=40, backoff_rate=1.3)
    def attempt(job: dict[str, Any]) -> None:
        worker.do(QueuedJob(**job))

    @DBOS.workflow(name=WORKFLOW)
    def workflow(job: dict[str, Any]) -> None:
        attempt(job)

    DBOS(
        config={
            "name": APPLICATION,
            "system_database_url": config.queue_url,
            "application_version": VERSION,
            "executor_id": name,
            "serializer": JSON,
            "sys_db_pool_size": config.slots + 4,
            "log_level": "WARNING",
        }
    )
    DBOS.launch()
    DBOS.register_queue(
        QUEUE,
        worker_concurrency=config.slots,
        partition_concurrency=config.concurrency,
        polling_interval_sec=0.2,
        on_conflict="always_update",
    )
    threading.Thread(target=worker.keep_watch, daemon=True).start()
    try:
        yield name
    except KeyboardInterrupt:
        # Stopping is the same as being killed: runners die with us, and the jobs are taken over.
        os._exit(0)


@frozen
class Worker:
    name: str
    config: Config
    store: Store
    queue: Queue
    runners: Runners = field(default_factory=Runners)

    def do(self, job: QueuedJob) -> None:
        run = open_run(self.store, job)
        stored = run.load()
        starts = [step.data for step in stored.all(Handover) if step.data.get("id") == job.id]
        outcome, result = stored.summary.outcome, zlib.crc32(ascii(stored.result).encode())
        if outcome == "error" and job.id.endswith(".again") and not starts:
            run.reopen()
        elif outcome != UNFINISHED or any(start["result"] != result for start in starts):
            return  # cancelled; or done by a worker that then died, and perhaps answered since
        start = Handover("job", {"id": job.id, "worker": self.name, "result": result})
        for _ in range(len(starts), MAX_STARTS):
            run.add(start, *_approval(job))
            answer = self._start(job, run)
            if answer == "outage" and job.retries:
                again = replace(job, id=f"{job.id}.again", retries=job.retries[1:])
                self.queue.add(again, delay=job.retries[0])
            if answer or not self._is_mine(job) or self._outcome(job) != UNFINISHED:
                return
        _fail(run, f"the job was cut short {MAX_STARTS} times: check the workers' memory and logs")

    def _start(self, job: QueuedJob, run: RunWriter) -> str | None:
        try:
            hosts = [self.config.host_for(job.repository)] if job.repository else []
        except RegreenError as error:
            _fail(run, str(error))
            return "outage" if isinstance(error, ServiceError) else "done"
        order: dict[str, object] = {
            "job": asdict(job),
            "hosts": [asdict(host) for host in hosts],
            "cache": str(home() / "tenants" / (quote(job.tenant, safe="") or "operator")),
            "model": self._affordable_model(job, run),
        }
        deadline = time.monotonic() + self.config.job_seconds

        def go_on() -> bool:
            is_wanted = self._outcome(job) not in ("cancelled", None)
            return is_wanted and self._is_mine(job) and time.monotonic() < deadline

        answer = self.runners.do(order, go_on)
        if not answer and time.monotonic() >= deadline:
            _fail(run, "the job took too long: if it is not hung, raise REGREEN_JOB_SECONDS")
        return answer

    def _affordable_model(self, job: QueuedJob, run: RunWriter) -> str | None:
        """The day's limit holds even if every run under way spends all that it may."""
        config, settings = self.config, self.config.settings
        if not settings.model or job.action == "approve":
            return None
        store, since = self.store.for_tenant(job.tenant), time.time() - DAY
        # A run that was answered today may be older, so it counts on the day of its last record.
        runs = store.list(repository=job.repository, since=since - 30 * DAY, limit=None)
        today = [each for each in runs if each.ended >= since]
        cost = sum(each.cost for each in today) + config.concurrency * settings.max_cost
        tokens = sum(each.tokens for each in today) + config.concurrency * settings.max_tokens
        if cost <= config.daily_cost and tokens <= config.daily_tokens:
            return settings.model
        run.add(Decision("budget", "The repository's daily budget is spent, so no model is asked."))
        return None

    def _outcome(self, job: QueuedJob) -> str | None:
        try:
            return self.store.summary(job.run).outcome
        except UnknownRun:  # it was deleted
            return None

    def _is_mine(self, job: QueuedJob) -> bool:
        """Another worker may have taken it over while this one was cut off."""
        status = DBOS.get_workflow_status(job.id)
        return bool(status and (status.status, status.executor_id) == ("PENDING", self.name))

    def keep_watch(self) -> None:
        silent: Silences = {}
        tidied = time.monotonic()
        while True:
            time.sleep(self.config.takeover_seconds / 5)
            try:
                silent = self._watch(silent)
                if time.monotonic() - tidied > _TIDY_SECONDS:
                    tidied = time.monotonic()
                    threading.Thread(target=self.tidy, daemon=True).start()
            except Exception as error:
                _log.warning("cannot watch the other workers: %s", type(error).__name__)
                silent = {}  # they could not reach the database either

    def _watch(self, before: Silences) -> Silences:
        """A live worker keeps touching its jobs. No two clocks are compared."""
        latest: dict[str, int] = {}
        for job in DBOS.list_workflows(status="PENDING", load_input=False, load_output=False):
            if job.executor_id == self.name:
                DBOS.update_workflow_attributes(job.workflow_id, None)
            elif job.executor_id:
                latest[job.executor_id] = max(latest.get(job.executor_id, 0), job.updated_at or 0)
        now = time.monotonic()
        silent = {sign: before.get(sign, now) for sign in latest.items()}
        limit = self.config.takeover_seconds
        DBOS.recover_workflows([name for (name, _), since in silent.items() if now - since > limit])
        return silent

    def tidy(self) -> None:
        """A finished job is of no use after a week: its run is what stops a redelivery."""
        cutoff = (datetime.now(UTC) - timedelta(days=7)).isoformat()
        old = DBOS.list_workflows(
            status="SUCCESS", end_time=cutoff, limit=5000, load_input=False, load_output=False
        )
        DBOS.delete_workflows([job.workflow_id for job in old])
        for cache in home().glob("tenants/*/clones"):
            prune_clones(cache)
        if days := self.config.settings.retention_days:
            self.store.expire(days)


def _approval(job: QueuedJob) -> list[Decision]:
    what = "the pull request" if job.action == "approve" else job.allow
    what = f"option {job.choose}" if job.choose else what
    return [Decision("approved", f"A person approved {what}.")] if what else []


def _fail(run: RunWriter, message: str) -> None:
    run.finish({"run": run.id, "error": message})
