"""Processor time of each feature through each interface, at a usual size and at ten times it.

The project is a part of Python's own library. LOG, a red job's, replaces the made-up one.

Run: python benchmarks/interfaces.py [LOG]
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from contextlib import ExitStack, chdir
from functools import partial
from pathlib import Path

import psutil

from regreen import process
from regreen.context import Item, Plan, build, dump_plan
from regreen.logs import read_log
from regreen.redact import Redactor
from regreen.scratch import scratch_dir
from regreen.trace import open_store

sys.path.insert(0, str(Path(__file__).parents[1]))
from benchmarks.check_speed import IDENTITY
from benchmarks.logs import many_steps
from benchmarks.store import fill
from tests.service.running import TOKEN, result_of, serving

FILES, EDITED, RUNS, ITEMS = 150, 5, 100, 200
REGREEN = (sys.executable, "-P", "-m", "regreen")
STOP = b'{"hook_event_name": "Stop"}'


def spent(action):
    """By this process and all below it, servers included. The less of two tries."""

    def total():
        family = (psutil.Process(), *psutil.Process().children(recursive=True))
        return sum(sum(each.cpu_times()[:4]) for each in family)

    seconds = []
    for _ in range(2):
        shutil.rmtree(Path(os.environ["REGREEN_HOME"], "hooks"), ignore_errors=True)
        start = total()
        action()
        seconds.append(total() - start)
    return min(seconds)


def command(*words, stdin=b""):
    return partial(subprocess.run, [*REGREEN, *words], input=stdin, capture_output=True, check=True)


def ask(server, method, **params):
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    os.write(server.stdin.fileno(), json.dumps(request).encode() + b"\n")
    assert not (result := json.loads(server.stdout.readline())["result"]).get("isError"), result


def make_project(scale):
    library = Path(sysconfig.get_path("stdlib"))
    found = (path for path in library.rglob("*.py") if "site-packages" not in path.parts)
    files = sorted(found, key=lambda path: (len(path.parts), path))[: FILES * scale]
    copies = [path.relative_to(library) for path in files]
    for file, copy in zip(files, copies, strict=True):
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    for words in (("init", "-q"), ("add", "."), (*IDENTITY, "commit", "-qm", "Start")):
        subprocess.run(["git", *words], check=True)
    for copy in copies[: EDITED * scale]:
        copy.write_text(f"{copy.read_text()}\n\ndef doubled(n):\n    return 2 * n\n")
    subprocess.run(["git", "add", "."], check=True)
    return [text for copy in copies[:FILES] for text in copy.read_text().split("\n\n") if text]


def actions(scale, log, stack):
    texts = make_project(scale)[: ITEMS * scale]
    items = [Item(f"i{n}", text, "knowledge", "document") for n, text in enumerate(texts)]
    plan = Plan("Answer from the source.", "How are options parsed?", 32_000)
    Path("../plan.json").write_text(json.dumps(dump_plan(plan, items)))
    Path("job.log").write_bytes(log * scale)
    Path(".git/info/exclude").write_text("job.log")
    fill(store := open_store(), RUNS * scale)
    run = store.list(limit=1)[0].id
    api = stack.enter_context(serving({"REGREEN_TOKEN": TOKEN}))
    mcp = stack.enter_context(
        process.started([*REGREEN, "mcp"], env=os.environ, stdin=subprocess.PIPE)
    )
    hello = {"protocolVersion": "2025-06-18", "clientInfo": {"name": "benchmark", "version": "1"}}
    ask(mcp, "initialize", capabilities={}, **hello)

    def tool(name, **arguments):
        return partial(ask, mcp, "tools/call", name=name, arguments=arguments)

    def upload():
        assert result_of(api, api.post("/api/logs", content=log * scale).json()["run"])["brief"]

    return {
        "explain | command": command("explain", "job.log"),
        "explain | MCP": tool("explain", target="job.log"),
        "a log's lines | MCP": tool("log_slice", first=500),
        "explain, no source | library": lambda: read_log(Path("job.log"), redactor=Redactor()),
        "explain, no source | API": upload,
        "run | command": command("run", "--", "cat", "job.log"),
        "check | command": command("check"),
        "check | MCP": tool("check"),
        "check | Stop hook": command("hook", "claude", stdin=STOP),
        "check | pre-commit hook": command("hook", "pre-commit"),
        "runs list | command": command("runs", "list"),
        "runs list | library": store.list,
        "runs list | API": lambda: api.get("/api/runs").raise_for_status(),
        "runs show | command": command("runs", "show", run),
        "runs show | library": partial(store.load, run),
        "runs show | API": lambda: api.get(f"/api/runs/{run}").raise_for_status(),
        "context | command": command("context", "../plan.json"),
        "context | library": partial(build, plan, items),
    }


def measure(scale, log):
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_dir())
        os.environ.update(REGREEN_HOME=f"{folder}/home", REGREEN_CACHE=f"{folder}/cache")
        (folder / "project").mkdir()
        stack.enter_context(chdir(folder / "project"))
        return {name: spent(action) for name, action in actions(scale, log, stack).items()}


def main():
    log = Path(sys.argv[1]).read_bytes() if sys.argv[1:] else "".join(many_steps(1)).encode()
    usual, large = measure(1, log), measure(10, log)
    print("| Feature | Through | Usual size | Ten times |\n|---|---|--:|--:|")
    for name in usual:
        print(f"| {name} | {usual[name]:.2f} s | {large[name]:.2f} s |")


if __name__ == "__main__":
    main()
