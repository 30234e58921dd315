"""2,000 webhooks, a fifth of them redeliveries, for two workers on Postgres. One is killed.

Each job goes through the real pipeline as far as the forge's answer, which is that the run has
passed since. So this loads intake, the queue and the store; service_load.py does repairs.

Run: python benchmarks/service_intake.py
"""

import http.client
import os
import random
import signal
import statistics
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from json import loads
from pathlib import Path

import psutil

from regreen.scratch import scratch_dir
from regreen.trace import Handover, open_store

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.forges.standins import GitHub
from tests.forges.standins.server import Reply
from tests.forges.standins.world import Run
from tests.postgres import new_database, running_postgres
from tests.service.running import github_event, launched, signed, variables

EVENTS, REDELIVERIES, REPOSITORIES = 1600, 400, 40
PER_SECOND, TARGET_MS, MAX_SECONDS = 40, 250, 600
COMMIT = "c" * 40


def deliveries(forge):
    """A redelivery comes anywhere from the very next request to the end of the test."""
    draw = random.Random(1)
    timed = [(number, number) for number in range(EVENTS)]
    for number in draw.sample(range(EVENTS), REDELIVERIES):
        timed.append((number + draw.choice([0, draw.uniform(0, EVENTS - number)]), number))
    for _, number in sorted(timed):
        project = f"{forge.url}/team{number % 4}/shop{number % REPOSITORIES}"
        event = github_event(project, number + 1, COMMIT, f"branch-{number}")
        yield number + 1, signed(event | {"padding": "x" * 12_000})  # about a real one's size


def send(address, number, request, due):
    """Timed from when it was due, so a slow answer cannot hide by delaying the next request."""
    with closing(http.client.HTTPConnection(address, timeout=60)) as connection:
        connection.request("POST", "/webhooks/github", request["content"], request["headers"])
        answer = connection.getresponse()
        run = loads(answer.read()).get("run")
    return number, run if answer.status == 202 else None, (time.monotonic() - due) * 1000


def send_all(address, requests, halfway):
    with ThreadPoolExecutor(64) as senders:
        sent, start = [], time.monotonic()
        for index, request in enumerate(requests):
            due = start + index / PER_SECOND
            time.sleep(max(due - time.monotonic(), 0))
            sent.append(senders.submit(send, address, *request, due))
            if index == len(requests) // 2:
                killing = senders.submit(halfway)
    killing.result()
    return [each.result() for each in sent]


def takers(store, run):
    return [step.data["worker"] for step in store.load(run).all(Handover) if step.name == "job"]


def kill_at_work(store, child, name, answering):
    """The forge holds its answers meanwhile, so that the worker dies with jobs in hand."""
    answering.clear()
    time.sleep(0.5)
    while not any(
        name in takers(store, r.id) for r in store.list(outcome="unfinished", limit=None)
    ):
        answering.set()  # the other worker has them all
        time.sleep(0.1)
        answering.clear()
        time.sleep(0.5)
    child.send_signal(signal.SIGKILL)
    time.sleep(0.3)
    answering.set()


def passed_since(forge, reads, answering):
    def answer(request):
        answering.wait()
        if request.path.endswith("/jobs"):
            return Reply({"total_count": 0, "jobs": []})
        number = int(request.path.partition("/runs/")[2].partition("/")[0])
        reads[number] += 1
        return Reply(forge._run_json(Run(number, "", COMMIT, [], conclusion="success")))

    return answer


def cpu_seconds(child):
    return sum(psutil.Process(child.pid).cpu_times()[:2])


def main():
    with ExitStack() as stack:
        directory, reads = stack.enter_context(scratch_dir()), Counter()
        database = new_database(stack.enter_context(running_postgres()))
        forge, store = stack.enter_context(GitHub(directory / "forge")), open_store(url=database)
        answering = threading.Event()
        answering.set()
        forge.answer = passed_since(forge, reads, answering)
        forge._site.handle_error = lambda *_: None  # the killed worker hangs up
        env = variables(forge, database_url=database, home=directory, slots=6, takeover_seconds=5)
        server, ready = stack.enter_context(launched(env, "serve", "--port", "0", "--no-worker"))
        (victim, doomed), _ = (stack.enter_context(launched(env, "worker")) for _ in range(2))
        start, idle_cpu = time.monotonic(), cpu_seconds(server)
        answers = send_all(
            ready["url"].removeprefix("http://"),
            list(deliveries(forge)),
            halfway=lambda: kill_at_work(store, victim, doomed["worker"], answering),
        )
        intake_cpu = (cpu_seconds(server) - idle_cpu) / len(answers)
        while store.list(outcome="unfinished", limit=1) and time.monotonic() < start + MAX_SECONDS:
            time.sleep(0.5)
        seconds = time.monotonic() - start
        runs = {run.id: (run.outcome, takers(store, run.id)) for run in store.list(limit=None)}
    return report(answers, runs, reads, doomed["worker"], seconds, intake_cpu)


def report(answers, runs, reads, killed, seconds, intake_cpu):
    told = {(number, run) for number, run, _ in answers if run}
    done = {number for number, run in told if runs.get(run, ("",))[0] == "already_green"}
    taken_over = {run for run, (_, by) in runs.items() if len(by) == 2 and by[0] == killed}
    # By the forge's count and the store's: only a job of the killed worker may be started twice.
    twice = {run for number, run in told if reads[number] > 1} - taken_over
    twice |= {run for run, (_, by) in runs.items() if len(by) > 1} - taken_over
    times = [milliseconds for *_, milliseconds in answers]
    median, p99 = (statistics.quantiles(times, n=100)[at] for at in (49, 98))
    faults = {
        "Refused": sum(not run for _, run, _ in answers),
        "Lost": EVENTS - len(done & set(reads)),
        "Doubled": max(len(runs), len(told), EVENTS) - EVENTS + len(twice),
    }
    rows = {
        "Webhooks": f"{len(answers):,}, {PER_SECOND} a second",
        "Runs": f"{len(runs):,}, done {seconds:.0f} s after the first webhook",
        **faults,
        "Taken over from the killed worker": len(taken_over),
        "Intake, median / p99 / slowest": f"{median:.0f} / {p99:.0f} / {max(times):.0f} ms",
        "The server's CPU time for one webhook": f"{intake_cpu * 1000:.1f} ms",
        "Cores / load average": f"{os.cpu_count()} / {os.getloadavg()[0]:.1f}",
    }
    print("| | |\n|---|--:|", *(f"| {name} | {value} |" for name, value in rows.items()), sep="\n")
    return int(any(faults.values()) or not taken_over or p99 >= TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
