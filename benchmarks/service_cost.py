"""What one red run costs the service, from webhook to pull request, with no model.

The project has one test, so this is regreen's own overhead, and the count of commands says how
much a real suite adds.

Run: python benchmarks/service_cost.py
"""

import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import httpx2
import psutil

from regreen.scratch import scratch_dir
from regreen.trace import ToolCall, open_store

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.forges.shop import red_run
from tests.forges.standins import GitHub
from tests.postgres import new_database, running_postgres
from tests.service.running import TOKEN, bearer, launched, result_of, variables
from tests.support import new_project

IDENTITY = {"NAME": "regreen benchmarks", "EMAIL": "benchmarks@example.com"}


def cpu_seconds(service):
    """Of the service, its runners, and what they waited for. That leaves out most of a sandbox."""
    return sum(sum(each.cpu_times()[:4]) for each in (service, *service.children(recursive=True)))


def measure(client, service, forge, store, url, action):
    start, cpu, requests = time.monotonic(), cpu_seconds(service), len(forge.requests)
    run = client.post("/api/runs", json={"target": url, "action": action}).json()["run"]
    result = result_of(client, run)
    assert result.get("outcome") in (None, "fixed") and "error" not in result, result
    calls = store.load(run).all(ToolCall)
    memory = sum(each.memory_info().rss for each in service.children())
    return {
        "Seconds": f"{time.monotonic() - start:.1f}",
        "CPU seconds of the service": f"{cpu_seconds(service) - cpu:.1f}",
        "Commands": len(calls),
        "Seconds in those commands": f"{sum(call.seconds for call in calls):.1f}",
        "Requests to the forge's API": len(forge.requests) - requests,
        "Records as JSON, kB": len(client.get(f"/api/runs/{run}").content) // 1000,
        "The runner's memory, MB": memory // 1000**2,
    }


def main():
    for role in ("AUTHOR", "COMMITTER"):
        os.environ.update({f"GIT_{role}_{part}": value for part, value in IDENTITY.items()})
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with ExitStack() as stack:
        directory = stack.enter_context(scratch_dir())
        database = new_database(stack.enter_context(running_postgres()))
        forge = stack.enter_context(GitHub(directory / "forge"))
        red = red_run(forge, new_project(directory / "project"))
        env = variables(forge, database_url=database, home=directory / "home", slots=1)
        child, ready = stack.enter_context(launched(env, "serve", "--port", "0"))
        client = httpx2.Client(base_url=ready["url"], headers=bearer(TOKEN), timeout=300)
        given = (client, psutil.Process(child.pid), forge, open_store(url=database), red.url)
        # The first starts the runner and makes the clone.
        _, explained, fixed = (measure(*given, each) for each in ("explain", "explain", "publish"))
    print("| One run | `explain` | `publish` |\n|---|--:|--:|")
    for name in fixed:
        print(f"| {name} | {explained[name]} | {fixed[name]} |")


if __name__ == "__main__":
    main()
