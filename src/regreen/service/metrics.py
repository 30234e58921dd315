"""Prometheus metrics: this process's requests, and the whole service's jobs and runs."""

import time
from collections import Counter

from prometheus_client import CollectorRegistry, Gauge, Histogram, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from regreen.frozen import frozen
from regreen.service.queue import Queue
from regreen.trace import Store
from regreen.trace.store import DAY

_JOB_STATES = {"waiting": "ENQUEUED", "running": "PENDING", "retrying": "DELAYED", "lost": "ERROR"}


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self.requests = Histogram(
            "regreen_request_seconds", "Time to answer.", ["route", "status"], registry=registry
        )
        self._jobs = Gauge("regreen_jobs", "Jobs in the queue.", ["state"], registry=registry)
        self._runs = Gauge("regreen_day_runs", "Runs in 24 hours.", ["outcome"], registry=registry)
        self._cost = Gauge("regreen_day_dollars", "Spent on models in 24 hours.", registry=registry)

    def text(self, store: Store, queue: Queue) -> bytes:
        for state, status in _JOB_STATES.items():
            self._jobs.labels(state).set(queue.count(status))
        totals = store.daily(since=time.time() - DAY)
        runs: Counter[str] = Counter()
        for total in totals:
            runs[total.outcome] += total.runs
        self._runs.clear()
        for outcome, count in runs.items():
            self._runs.labels(outcome).set(count)
        self._cost.set(sum(total.cost for total in totals))
        return generate_latest(self._registry)


@frozen
class Timed:
    app: ASGIApp
    metrics: Metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.monotonic()

        async def timing(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "none")  # a path would be unbounded
                seconds = time.monotonic() - start
                self.metrics.requests.labels(route, message["status"]).observe(seconds)
            await send(message)

        await self.app(scope, receive, timing)
