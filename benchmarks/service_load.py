"""Red runs taken to pull requests by two workers on Postgres, one of which is killed midway.

Each run is of a branch of its own, and is reproduced, patched and proved in the sandbox. GitHub and
the model are stand-ins, and the project has two tests. CPU time is that of every process but this
one: the server, the workers, git, the sandboxes and Postgres. Linux only.

Run: python benchmarks/service_load.py [RUNS]
"""

import ctypes
import os
import resource
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2

from regreen.scratch import scratch_dir
from regreen.trace import Handover, ToolCall, open_store

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.forges.standins import GitHub, Job
from tests.model_server import model_server
from tests.postgres import new_database, running_postgres
from tests.service.running import deliver, launched, variables
from tests.support import new_project

IDENTITY = {"NAME": "regreen benchmarks", "EMAIL": "benchmarks@example.com"}
COMMAND = "python3 -m unittest"
WORKFLOW = (
    f"on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: {COMMAND}\n"
)
TEST = """\
import unittest

import shop


class Shop(unittest.TestCase):
    def test_{0}(self):
        self.assertEqual(shop.{0}{1}, {2})
"""
COUNT = "def count(prices):\n    return len(prices)\n"
GREEN = {
    "shop.py": COUNT,
    "test_count.py": TEST.format("count", "([5, 7])", 2),
    ".gitignore": "__pycache__\n",
    ".github/workflows/ci.yml": WORKFLOW,
}
RED = {
    "shop.py": f"{COUNT}\n\ndef total(prices, discount):\n    return sum(prices) + discount\n",
    "test_total.py": TEST.format("total", "([5, 7], 2)", 10),
}
PATCH = {"edits": [{"path": "shop.py", "search": "+ discount", "replace": "- discount"}]}
SECONDS_A_RUN = 120  # at most, before the rest count as lost
PR_SET_CHILD_SUBREAPER = 36


def red_runs(forge, project, count):
    def run_ci(commit, branch):
        done = subprocess.run(COMMAND.split(), cwd=project.path, capture_output=True, text=True)
        log = forge.log(commit, COMMAND, done.stderr, done.returncode)
        job = Job("test", "failure" if done.returncode else "success", log)
        return forge.add_run(commit, [job], branch=branch)

    green, reds = project.commit(GREEN, "Add the shop"), []
    run_ci(green, "main")
    for branch in (f"change-{number}" for number in range(count)):
        project.git("checkout", "-qb", branch, green)
        reds.append(run_ci(project.commit(RED | {"NEWS": branch}, "Add a total"), branch))
    forge.host(project)
    return reds


def workers_of(run):
    return [step.data["worker"] for step in run.all(Handover) if step.name == "job"]


def is_time_to_kill(store, name, count):
    """Half are done, and it has a job in hand for which the model has been paid."""
    waiting = store.list(outcome="unfinished", limit=None)
    paid = (store.load(each.id) for each in waiting if each.tokens)
    return len(waiting) <= (count + 1) // 2 + 1 and any(name in workers_of(run) for run in paid)


def children_cpu():
    """Of every process that has ended, orphans included."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def reap_orphans():
    time.sleep(2)
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def serve(forge, model, reds, directory):
    """The stored runs, and the name of the worker that was killed."""
    with ExitStack() as stack:
        database = new_database(stack.enter_context(running_postgres()))
        store = open_store(url=database)
        env = variables(forge, database_url=database, home=directory / "home", on_red="publish")
        env |= variables(forge, slots=1, concurrency=2, takeover_seconds=20)
        env |= variables(forge, model="ollama:scripted", model_url=model.url)
        _, ready = stack.enter_context(launched(env, "serve", "--port", "0", "--no-worker"))
        (victim, doomed), _ = (stack.enter_context(launched(env, "worker")) for _ in range(2))
        with httpx2.Client(base_url=ready["url"], timeout=60) as client:
            for red in [*reds, *reds[::5]]:  # a fifth are delivered twice
                deliver(client, forge, red)
        deadline = time.monotonic() + SECONDS_A_RUN * len(reds)
        while store.list(outcome="unfinished", limit=1) and time.monotonic() < deadline:
            if victim.poll() is None and is_time_to_kill(store, doomed["worker"], len(reds)):
                victim.send_signal(signal.SIGKILL)
            time.sleep(0.3)
        return [store.load(run.id) for run in store.list(limit=None)], doomed["worker"]


def main(count):
    for role in ("AUTHOR", "COMMITTER"):
        os.environ.update({f"GIT_{role}_{part}": value for part, value in IDENTITY.items()})
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)  # so that a sandbox's time is counted
    with scratch_dir() as directory, GitHub(directory / "forge") as forge, model_server() as model:
        forge._site.handle_error = lambda *_: None  # the killed worker hangs up
        model.script = [PATCH]
        reds = red_runs(forge, new_project(directory / "project"), count)
        start, cpu = time.monotonic(), children_cpu()
        runs, killed = serve(forge, model, reds, directory)
        seconds = time.monotonic() - start
        reap_orphans()
        cpu = children_cpu() - cpu
        pulls = Counter(pull.base for pull in forge.pulls)
    fixed = sum(run.summary.outcome == "fixed" for run in runs)
    taken_over = sum(killed in workers_of(run)[:-1] for run in runs)
    commands = sum(call.name == "command" for run in runs for call in run.all(ToolCall))
    faults = {
        "Lost": max(count - fixed, count - len(pulls)),
        "Doubled runs or requests": max(len(runs) - count, 0) + pulls.total() - len(pulls),
        "Repeated model calls": max(len(model.requests) - count, 0),
    }
    rows = {
        "Red runs / pull requests": f"{count} / {pulls.total()}",
        **faults,
        "Taken over from the killed worker": taken_over,
        "Commands for each": f"{commands / count:.1f}",
        "CPU seconds for each": f"{cpu / count:.1f}",
        "Runs an hour for one core": f"{3600 * count / cpu:,.0f}",
        "Seconds / cores / load": f"{seconds:.0f} / {os.cpu_count()} / {os.getloadavg()[0]:.1f}",
    }
    print("| | |\n|---|--:|", *(f"| {name} | {value} |" for name, value in rows.items()), sep="\n")
    for run in (run for run in runs if run.summary.outcome != "fixed"):
        print(run.summary.id, run.summary.outcome, f"{run.result!s:.300}", file=sys.stderr)
    return int(any(faults.values()) or not taken_over)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 100))
