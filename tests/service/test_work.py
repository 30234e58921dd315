"""From a webhook to a pull request, through the real commands and the real pipeline."""

import json
import signal
import threading
import zlib

import jwt
import psutil
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from regreen.service.config import load_config
from regreen.service.job import QueuedJob
from regreen.service.queue import Queue
from regreen.service.worker import MAX_STARTS, Worker
from regreen.trace import Decision, Handover, ToolCall, Usage, open_store
from tests.forges import shop
from tests.forges.conftest import forge, github
from tests.forges.shop import TEST, failing, red_job, red_run
from tests.forges.standins import GitHub
from tests.forges.standins.server import Reply
from tests.postgres import postgres, postgres_server
from tests.service.running import (
    bearer,
    deliver,
    eventually,
    github_event,
    launched,
    result_of,
    serving,
    signed,
    site,
    variables,
)
from tests.workspace.registries import add_wheel

__all__ = ["forge", "github", "postgres", "postgres_server"]
slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def few_repeats(monkeypatch):
    monkeypatch.setenv("REGREEN_REPEATS", "1")


def starts(store, run):
    return [step.data for step in store.load(run).all(Handover) if step.name == "job"]


def test_an_uploaded_log_is_explained_for_its_tenant_with_no_set_up():
    tenants = {"github.com/north": {"token": "north-token"}}
    secret = "ghp_" + "a1B2" * 9
    with serving({"REGREEN_TENANTS": json.dumps(tenants)}) as client:
        client.headers.update(bearer("north-token"))
        run = client.post("/api/logs", content=f"using {secret}\n{failing()}").json()["run"]
        assert result_of(client, run)["category"] == "test"
        assert client.post("/api/logs", content=b"").status_code == 400
    store = open_store("github.com/north")
    assert all(secret.encode() not in store.slice(run, ref, 1, 99) for ref in store.raws(run))


@slow
def test_approval_waits_through_a_restart_and_opens_one_request(forge, project):
    red, env = red_run(forge, project), variables(forge, slots=1)
    with serving(env) as client:
        run = deliver(client, forge, red)
        assert result_of(client, run)["reason"] == "approval" and not forge.pulls
        eventually(lambda: 'regreen_jobs{state="running"} 0.0' in client.get("/metrics").text)
    with serving(env) as client:
        assert deliver(client, forge, red) == run
        forge.refuse("POST .*/(pulls|merge_requests)$", Reply({"message": "down"}, 500))
        client.post(f"/api/runs/{run}/approve").raise_for_status()
        assert "Approve it again" in result_of(client, run)["message"]
        client.post(f"/api/runs/{run}/approve").raise_for_status()
        result = result_of(client, run)
        assert client.post(f"/api/runs/{run}/approve").status_code == 409
        assert len(client.get("/api/runs").json()["runs"]) == 1
    (pull,) = forge.pulls
    assert (result["outcome"], result["pull_request"]["url"]) == ("fixed", forge.pull_url(pull))


@slow
def test_an_option_is_taken_from_the_runs_page(github, project):
    red_run(github, project)
    project.git("commit", "-q", "--amend", "-m", "Charge the discount")
    github.host(project)
    commit = project.git("rev-parse", "HEAD")
    red = github.add_run(commit, [red_job(github, commit)])
    with serving(variables(github)) as client:
        run = deliver(client, github, red)
        asked = result_of(client, run)
        assert asked["reason"] == "undoes_change"
        assert "Take option 2" in client.get(f"/runs/{run}").text
        assert client.post(f"/api/runs/{run}/choose", json={"option": 3}).status_code == 409
        own_page = {"Origin": str(client.base_url).rstrip("/")}
        client.post(f"/runs/{run}/choice", data={"option": 2}, headers=own_page)
        chosen = result_of(client, run)
    assert (chosen["reason"], chosen["patch"]) == ("approval", asked["options"][1]["patch"])


@slow
def test_a_worker_killed_at_each_step_still_leaves_one_run_and_one_request(
    github, project, postgres, monkeypatch
):
    """The first dies while reading the run, the next in the sandbox, the third after its POST."""
    red, store = red_run(github, project), open_store(url=postgres)
    env = variables(github, database_url=postgres, on_red="publish", takeover_seconds=1)
    answer, asked, killed = github.answer, set(), threading.Event()

    def answer_too_late(request):
        reply, moment = answer(request), (request.method, request.path.rpartition("/")[2])
        if moment in {("GET", "jobs"), ("POST", "pulls")} - asked:
            killed.clear()
            asked.add(moment)
            killed.wait(300)
        return reply

    monkeypatch.setattr(github, "answer", answer_too_late)
    with serving(env, "--no-worker") as client:
        run = deliver(client, github, red)
        for is_there in (
            lambda: ("GET", "jobs") in asked,
            lambda: store.load(run).all(ToolCall),
            lambda: ("POST", "pulls") in asked,
        ):
            with launched(env, "worker") as (worker, _):
                eventually(is_there)
                started = psutil.Process(worker.pid).children(recursive=True)
                worker.send_signal(signal.SIGKILL)
                eventually(lambda started=started: not any(map(is_alive, started)))
                killed.set()
        with launched(env, "worker"):
            assert result_of(client, run)["outcome"] == "fixed"
    assert (len(github.pulls), len(store.list())) == (1, 1)
    assert len({start["worker"] for start in starts(store, run)}) == 4


@slow
def test_a_job_that_is_taken_over_repeats_no_model_call(github, project, model):
    red, store = red_run(github, project), open_store()
    env = variables(github, model="ollama:scripted", takeover_seconds=1)
    model.script = [
        {"edits": [{"path": "shop.py", "search": "+ discount", "replace": "- discount"}]}
    ]
    with serving(env, "--no-worker") as client:
        run = deliver(client, github, red)
        with launched(env, "worker") as (worker, _):
            eventually(lambda: store.summary(run).tokens)
            worker.send_signal(signal.SIGKILL)
        with launched(env, "worker"):
            result = result_of(client, run)
    assert (result["reason"], result["proposers"]) == ("approval", ["model"])
    assert (len(starts(store, run)), len(model.requests), result["spent"]["calls"]) == (2, 1, 1)


def is_alive(child):
    try:
        return child.is_running() and child.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@slow
def test_a_newer_commit_ends_the_work_under_way_and_frees_the_worker(github, project, monkeypatch):
    monkeypatch.setitem(shop.FILES, "test_shop.py", f"import time\ntime.sleep(800)\n{TEST}")
    red, store = red_run(github, project), open_store()
    with serving(variables(github, slots=1)) as client:
        run = deliver(client, github, red)
        eventually(lambda: '"reproduce"' in client.get(f"/api/runs/{run}").text)
        newer = github_event(github.project.url, red.id + 50, "b" * 40, conclusion=None)
        client.post("/webhooks/github", **signed(newer))
        following = client.post("/api/logs", content=failing()).json()["run"]
        assert result_of(client, following)["category"] == "test"
    assert (store.summary(run).outcome, len(starts(store, run))) == ("cancelled", 1)


@slow
def test_a_forks_code_never_runs(github, project):
    red = shop.broken_shop(github, project, "feature").red
    pull = github.add_pull("feature", fork=True)
    page = github.add_run(red, [red_job(github, red)], branch="feature", pull=pull).url
    with serving(variables(github)) as client:
        run = client.post("/api/runs", json={"target": page, "action": "publish"}).json()["run"]
        assert "fork" in result_of(client, run)["message"]
        assert client.post(f"/api/runs/{run}/approve").status_code == 409
    assert not open_store().load(run).all(ToolCall)


@slow
def test_a_tenant_has_its_own_token_caches_and_memory_and_its_code_sees_no_others(
    github, project, home, tmp_path, monkeypatch
):
    others = home / "tenants" / "other"
    others.mkdir(parents=True)
    (others / "private.txt").write_text("another tenant's")
    looking = f"""\
import os

import rates

assert not [name for name in os.environ if "TOKEN" in name or "SECRET" in name]
for path in ({str(others / "private.txt")!r}, {str(home / "runs.db")!r}):
    assert not os.access(path, os.R_OK)
"""
    add_wheel(tmp_path / "wheels", "rates", "1.0", "")
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path / "wheels"))
    monkeypatch.setitem(shop.FILES, "requirements.txt", "pytest\nrates==1.0\n")
    settings = f'readable = ["{home}"]\n[env]\nPYTHONPATH = "{others}:{home}"\n'
    monkeypatch.setitem(shop.FILES, "conftest.py", looking)
    monkeypatch.setitem(shop.FILES, "regreen.toml", settings)
    red, tenant = red_run(github, project), f"{site(github)}/acme"
    tenants = {tenant: {"forge_token": github.token, "on_red": "publish"}}
    with serving(variables(github, tenants=json.dumps(tenants)) | {"GH_TOKEN": "no"}) as client:
        assert result_of(client, deliver(client, github, red))["outcome"] == "fixed"
    assert {path.name for path in home.iterdir() if path.is_dir()} == {"tenants"}
    assert len(list(home.glob("tenants/*acme/clones/*/shop"))) == 1
    assert list(home.glob("tenants/*acme/environments/*/ready"))
    name = "127.0.0.1/acme/shop"
    assert open_store(tenant).memories.list(name)
    assert not open_store("other").memories.list(name)


@slow
def test_an_answer_reaches_the_model_until_the_days_budget_is_spent(github, project, model):
    red, store, repository = red_run(github, project), open_store(), f"{site(github)}/acme/shop"
    mend = {"path": "shop.py", "search": "+ discount", "replace": "- discount"}
    model.script = [{"edits": [mend]}] * 2
    with serving(variables(github, model="ollama:scripted", daily_cost=10)) as client:
        run = deliver(client, github, red)
        assert result_of(client, run)["proposers"] == ["model"]
        client.post(f"/api/runs/{run}/answer", json={"note": "Keep the labels trimmed"})
        assert result_of(client, run)["reason"] == "approval"
        assert "Keep the labels trimmed" in model.requests[1].text

        earlier = store.for_tenant(f"{site(github)}/acme").start("fix", "Earlier", repository)
        earlier.add(ToolCall("model", usage=Usage("a:model", cost=8.5)))
        run = client.post("/api/runs", json={"target": red.url}).json()["run"]
        assert result_of(client, run)["proposers"] == ["restore"]
    assert len(model.requests) == 2
    assert "budget" in [decision.what for decision in store.load(run).all(Decision)]


@slow
def test_a_job_is_tried_again_after_the_forges_outage(github, project, monkeypatch):
    red, env, store = red_run(github, project), variables(github), open_store()
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    github.refuse("/actions/runs/", Reply({"message": "down"}, 503), times=4)
    where = (f"{site(github)}/acme", f"{site(github)}/acme/shop")
    with serving(env):
        Queue(load_config()).add(QueuedJob("one", "one", *where, "explain", red.url, retries=(1,)))
        eventually(lambda: store.list(outcome="explained"))
    assert [start["id"] for start in starts(store, "one")] == ["one", "one.again"]


def test_an_app_gets_a_token_for_the_one_repository(tmp_path, monkeypatch):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )

    def answer(request):
        claim = request.headers["Authorization"].removeprefix("Bearer ")
        assert jwt.decode(claim, key.public_key(), ["RS256"])["iss"] == "12"
        if request.path == "/api/v3/repos/acme/shop/installation":
            return Reply({"id": 34})
        assert request.path == "/api/v3/app/installations/34/access_tokens"
        return Reply({"token": f"for {request.json['repositories']}"}, 201)

    with GitHub(tmp_path) as forge:
        forge.answer = answer
        for name, value in variables(forge, app_id=12, app_key=pem.decode()).items():
            monkeypatch.setenv(name, value)
        assert load_config().host_for(f"{site(forge)}/acme/shop").token == "for ['shop']"


def test_a_job_that_is_taken_over_is_not_repeated_without_end_nor_after_its_result():
    store, config = open_store(), load_config()
    worker = Worker("second", config, store, Queue(config))
    nothing_yet = zlib.crc32(b"None")
    for name, count in (("deadly", MAX_STARTS), ("answered", 1)):
        start = Handover("job", {"id": name, "worker": "first", "result": nothing_yet})
        store.start("fix", "Mend it", None, id=name).add(*[start] * count)
    store.resume("answered").finish({"outcome": "needs_person"})
    store.resume("answered").reopen()
    for name in ("deadly", "answered"):
        worker.do(QueuedJob(name, name, "", "", "fix"))
        assert {start["worker"] for start in starts(store, name)} == {"first"}
    assert "cut short" in store.load("deadly").result["error"]
    assert store.summary("answered").outcome == "unfinished"


@slow
def test_a_job_that_hangs_is_ended(github, project, monkeypatch):
    monkeypatch.setitem(shop.FILES, "test_shop.py", "import time\ntime.sleep(800)\n")
    red = red_run(github, project)
    with serving(variables(github, job_seconds=1)) as client:
        assert "REGREEN_JOB_SECONDS" in result_of(client, deliver(client, github, red))["error"]
