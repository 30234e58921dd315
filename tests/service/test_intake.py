"""The application on a real queue, with no worker: what is let in, and what is stored."""

import base64
import hmac
import json
import os
import re
from urllib.parse import urlencode

import pytest
from fastapi.testclient import TestClient

from regreen.errors import InputError
from regreen.service import events
from regreen.service.app import service_app
from regreen.service.auth import MAX_BODY_BYTES
from regreen.service.config import load_config
from regreen.service.intake import Intake
from regreen.service.queue import Queue
from regreen.trace import Handover, open_store
from tests.service.running import SECRET, TOKEN, bearer, github_event, gitlab_event, signed

FORGE = "https://forge.example"
SHOP, OLD, NEW = f"{FORGE}/north/shop", "a" * 40, "b" * 40
TENANTS = {
    f"forge.example/{name}": {"token": f"{name}-token", "webhook_secret": f"{name}-secret"}
    for name in ("north", "south")
}
VARIABLES = {
    "GITHUB_SERVER_URL": FORGE,
    "GITLAB_HOST": "https://lab.example",
    "REGREEN_TOKEN": TOKEN,
    "REGREEN_WEBHOOK_SECRET": SECRET,
    "REGREEN_REPOSITORIES": "forge.example/north/*, forge.example/south/shop lab.example/west/*",
    "REGREEN_TENANTS": json.dumps(TENANTS),
}


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    for name, value in VARIABLES.items():
        monkeypatch.setenv(name, value)


def new_client():
    config = load_config()
    store = open_store()
    return TestClient(service_app(Intake(config, Queue(config)), store), headers=bearer(TOKEN))


@pytest.fixture
def client(variables):
    return new_client()


def receive(client, *details, **more):
    return client.post("/webhooks/github", **signed(github_event(*details, **more))).json()


def outcomes(client):
    return {run["run"]: run["outcome"] for run in client.get("/api/runs").json()["runs"]}


def waiting_jobs(client):
    return client.app.state.intake.queue.count("ENQUEUED")


def ask_a_person(run_id, reason):
    run = open_store().resume(run_id)
    run.add(Handover("job", {"id": run_id}))
    run.finish({"outcome": "needs_person", "reason": reason, "message": "May I?"})


def test_with_nothing_set_nothing_is_open(monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name)
    client = new_client()
    for token in ("", "None", TOKEN):
        for path in ("/", "/api/runs", "/api/openapi.json", "/metrics", "/unknown"):
            assert client.get(path, headers=bearer(token)).status_code == 401
    assert client.post("/webhooks/github", **signed({}, secret="")).status_code == 401
    assert client.post("/webhooks/gitlab", headers={"X-Gitlab-Token": ""}).status_code == 401
    assert client.get("/healthz").json() == {"status": "ok"}


def test_githubs_own_example_of_a_signature_holds():
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    headers, secret = {"x-hub-signature-256": f"sha256={digest}"}, "It's a Secret to Everybody"
    assert events.from_github(headers, b"Hello, World!", secret)
    assert not events.from_github(headers, b"Hello, World?", secret)


def test_gitlabs_signing_token_is_checked_as_a_signature():
    key = os.urandom(32)
    secret = "whsec_" + base64.b64encode(key).decode()
    signature = base64.b64encode(hmac.digest(key, b"7.1700.{}", "sha256")).decode()
    headers = {"webhook-id": "7", "webhook-timestamp": "1700"}
    headers["webhook-signature"] = f"v1,other v1,{signature}"
    assert events.from_gitlab(headers, b"{}", secret)
    assert not events.from_gitlab(headers, b"[]", secret)


def test_a_redelivery_is_the_same_run_and_a_rerun_another(client):
    first = receive(client, SHOP, 1, OLD)
    form = urlencode({"payload": json.dumps(github_event(SHOP, 1, OLD))}).encode()
    assert client.post("/webhooks/github", **signed(form)).json() == first
    assert (outcomes(client), waiting_jobs(client)) == ({first["run"]: "unfinished"}, 1)
    assert receive(client, SHOP, 1, OLD, run_attempt=2) != first

    def retried(*jobs):
        headers = {"X-Gitlab-Event": "Pipeline Hook", "X-Gitlab-Token": SECRET}
        event = gitlab_event("https://lab.example/west/group/shop", 1, OLD, jobs=jobs)
        return client.post("/webhooks/gitlab", json=event, headers=headers).json()["run"]

    assert retried(1, 2) == retried(2, 1) != retried(1, 3)


def test_what_is_forged_malformed_or_of_no_use_makes_no_run(client):
    def status(*sent, **more):
        return client.post("/webhooks/github", **signed(*sent, **more)).status_code

    assert status(github_event(SHOP, 1, OLD), secret="guess") == 401
    assert client.post("/webhooks/gitlab", headers={"X-Gitlab-Token": "guess"}).status_code == 401
    for malformed in (b"{", b"\xff", b"[" * 100_000, [], {}, github_event(SHOP, 1, "HEAD")):
        assert status(malformed) == 400
    assert status({"zen": "Hello"}, "ping") == 200
    for ignored in (
        github_event(SHOP, 1, OLD, conclusion="success"),
        github_event(SHOP, 1, OLD, event="dynamic"),
        github_event(SHOP, 1, OLD, "regreen/main-123"),
        github_event(f"{FORGE}/south/unlisted", 1, OLD),
        github_event("https://elsewhere.example/north/shop", 1, OLD),
    ):
        assert status(ignored) == 200
    assert (outcomes(client), waiting_jobs(client)) == ({}, 0)


def test_a_cancelled_run_is_read_as_it_may_have_timed_out(client):
    assert "run" in receive(client, SHOP, 1, OLD, conclusion="cancelled")


def test_find_the_cause_only_explains(client):
    own_page = {"Origin": str(client.base_url).rstrip("/")}
    client.post("/runs", data={"text": f"{SHOP}/actions/runs/1"}, headers=own_page)
    (queued,) = client.app.state.intake.queue._client.list_workflows()
    assert "'action': 'explain'" in str(queued.input)


def test_a_large_body_is_refused_whether_or_not_it_states_its_length(client):
    body = b" " * (MAX_BODY_BYTES + 1)
    for path in ("/webhooks/github", "/api/runs"):
        for content in (body, iter([body])):
            assert client.post(path, content=content).status_code == 413


def test_a_newer_commit_cancels_the_older_runs_of_its_branch_in_any_order(client):
    old, waiting = (receive(client, SHOP, number, OLD)["run"] for number in (2, 3))
    ask_a_person(waiting, "approval")
    elsewhere = receive(client, SHOP, 4, OLD, "feature")["run"]
    forks = receive(client, SHOP, 9, "c" * 40, head_repository={"id": 2})["run"]
    assert "cancelled" not in outcomes(client).values()
    assert client.get(f"/api/runs/{forks}").json()["kind"] == "explain"
    new, late = receive(client, SHOP, 5, NEW)["run"], receive(client, SHOP, 1, OLD)["run"]
    ended = outcomes(client)
    assert {run for run in ended if ended[run] == "unfinished"} == {new, elsewhere, forks}
    assert {run for run in ended if ended[run] == "cancelled"} == {old, waiting, late}
    assert client.post(f"/api/runs/{waiting}/approve").status_code == 409

    for before, after, outcome in ((OLD, NEW, "unfinished"), (NEW, "d" * 40, "cancelled")):
        push = {"ref": "refs/heads/main", "before": before, "after": after}
        client.post("/webhooks/github", **signed(push | {"repository": {"html_url": SHOP}}, "push"))
        assert outcomes(client)[new] == outcome


def test_the_api_starts_runs_only_on_served_repositories(client):
    def start(target, **headers):
        return client.post("/api/runs", json={"target": target}, headers=headers)

    page, key = f"{SHOP}/actions/runs/1", {"Idempotency-Key": "one"}
    assert start(page, **key).json() == start(page, **key).json() != start(page).json()
    assert start(page.replace("north", "east")).status_code == 403
    for target in ("ci.log", "north/shop", page.replace("forge.", "elsewhere."), f"{SHOP}/../x"):
        assert start(target).status_code == 400
    assert client.post("/api/runs", json={"target": page, "command": "ls"}).status_code == 400
    assert waiting_jobs(client) == 2
    assert "/api/runs/{run_id}/approve" in client.get("/api/openapi.json").json()["paths"]


def test_a_question_takes_one_reply_and_only_to_what_was_read(client):
    run, other = (receive(client, SHOP, number, OLD)["run"] for number in (1, 2))
    assert client.post(f"/api/runs/{run}/approve").status_code == 409
    ask_a_person(run, "test_change")
    assert client.post(f"/api/runs/{run}/approve", json={"seen": 0}).status_code == 409
    assert client.post(f"/api/runs/{run}/approve", json={"seen": 1}).status_code == 202
    assert client.post(f"/api/runs/{run}/reject").status_code == 409
    ask_a_person(other, "approval")  # as for a fork's code, or a command that only a log names
    assert "no patch to approve" in client.post(f"/api/runs/{other}/approve").text
    form = {"data": {"approved": "no"}, "headers": {"Origin": "http://testserver"}}
    assert "rejected" in client.post(f"/runs/{other}/approval?seen=1", **form).text
    assert (outcomes(client), waiting_jobs(client)) == ({run: "unfinished", other: "rejected"}, 3)


def test_one_tenant_cannot_reach_anothers_runs(client):
    run = receive(client, SHOP, 1, OLD)["run"]
    ask_a_person(run, "test_change")
    ref = open_store().resume(run).keep([b"north's log\n"])
    north, south = bearer("north-token"), bearer("south-token")
    api = f"/api/runs/{run}"
    for path in (api, f"{api}/events", f"{api}/raw/{ref}", f"/runs/{run}", f"/runs/{run}/export"):
        assert client.get(path, headers=north).status_code == 200
        assert client.get(path, headers=south).status_code == 404
    for verb, body in (("answer", {"note": "Yes"}), ("approve", {}), ("reject", {})):
        assert client.post(f"{api}/{verb}", json=body, headers=south).status_code == 404
    assert client.get("/api/runs", headers=south).json()["runs"] == []
    asked = {"target": f"{SHOP}/actions/runs/2"}
    assert client.post("/api/runs", json=asked, headers=south).status_code == 403
    assert client.get("/metrics", headers=south).status_code == 403

    def newer_commit(tenant, secret):
        sent = signed(github_event(SHOP, 2, NEW), secret=secret)
        return client.post(f"/webhooks/github?tenant=forge.example/{tenant}", **sent)

    assert newer_commit("north", "south-secret").status_code == 401
    assert "ignored" in newer_commit("south", "south-secret").json()
    assert outcomes(client) == {run: "needs_person"}
    assert newer_commit("north", "north-secret").status_code == 202


def test_a_browsers_login_opens_the_viewer_and_not_the_api(client):
    login = ("anyone", "north-token")
    assert client.get("/", auth=login).status_code == 200
    assert client.get("/api/runs", auth=login).status_code == 401
    assert "Basic" in client.get("/", auth=("anyone", "guess")).headers["WWW-Authenticate"]


def test_a_browser_gets_errors_as_pages_and_a_program_as_json(client):
    browser = {"Accept": "text/html"}
    assert "no page at this address" in client.get("/nowhere", headers=browser).text
    assert "not signed in" in client.get("/", headers=browser, auth=("a", "guess")).text
    assert client.get("/api/nowhere", headers=browser).json() == {"error": "Not Found"}


@pytest.mark.parametrize(
    ("result", "model", "buttons"),
    [
        ({"reason": "approval"}, "", ["Reject"]),
        ({"reason": "spec_conflict"}, "ollama:m", ["Reject", "Answer and resume"]),
        ({"reason": "public_api", "patch": "+x"}, "", ["Approve", "Reject"]),
        ({"options": [{"label": "a", "patch": "+x"}]}, "", ["Take option 1", "Reject"]),
    ],
)
def test_a_page_has_only_the_buttons_that_work(monkeypatch, result, model, buttons):
    monkeypatch.setenv("REGREEN_MODEL", model)
    client, store = new_client(), open_store("forge.example/north")
    served, local = (store.start("fix", "goal", "forge.example/north/shop") for _ in range(2))
    served.add(Handover("job", {"id": served.id}))
    for run in (served, local):
        run.finish({"outcome": "needs_person", "message": "May I?", **result})
    client.headers.update(bearer("north-token") | {"Origin": "http://testserver"})
    pages = [client.get(f"/runs/{run.id}").text for run in (served, local)]
    found = [re.findall("<button[^>]*>([^<]+)", page) for page in pages]
    assert found == [["Sign out", *buttons], ["Sign out"]]
    assert f"regreen fix --resume {local.id}" in pages[1]
    assert client.post(f"/runs/{served.id}/delete").status_code == 400, "it counts in the budget"


def test_metrics_count_requests_jobs_and_runs(client):
    receive(client, SHOP, 1, OLD)
    lines = client.get("/metrics").text.splitlines()
    assert 'regreen_request_seconds_count{route="/webhooks/{forge}",status="202"} 1.0' in lines
    assert 'regreen_jobs{state="waiting"} 1.0' in lines
    assert 'regreen_day_runs{outcome="unfinished"} 1.0' in lines


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("NO_SANDBOX", "true", "unset REGREEN_NO_SANDBOX"),
        ("TRUST_FORK", "true", "unset REGREEN_TRUST_FORK"),
        ("AGENT", "claude", "unset REGREEN_AGENT"),
        ("REPOSITORIES", "acme/shop", "like forge.example/acme/"),
        ("TENANTS", '{"acme": {}}', "like forge.example/acme"),
        ("TENANTS", "[", "must be a JSON object"),
        ("TENANTS", '{"forge.example/a": {"tokn": "hidden"}}', "forge.example/a tokn"),
        ("TOKEN", "north-token", "share a token"),
        ("APP_ID", "7", "REGREEN_APP_KEY"),
        ("SLOTS", "0", "REGREEN_SLOTS"),
    ],
)
def test_an_unsafe_or_mistaken_setting_stops_the_service(monkeypatch, name, value, said):
    monkeypatch.setenv(f"REGREEN_{name}", value)
    with pytest.raises(InputError, match=said) as refusal:
        load_config()
    assert "hidden" not in str(refusal.value)
