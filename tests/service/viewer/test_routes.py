import html
import re
import time

import pytest
from fastapi import FastAPI, HTTPException, Request
from fastapi.testclient import TestClient

from regreen.service.viewer import Actions, history, render, viewer_router
from regreen.service.viewer.local import local_app
from regreen.trace import Handover, Progress, open_store
from regreen.trace.store import DAY
from tests.trace.sample import FAILURE, sample_log, sample_run, waiting_run

LOCAL = "http://127.0.0.1:8123"


@pytest.fixture
def north():
    return open_store("north")


@pytest.fixture
def calls():
    return []


@pytest.fixture
def client(calls):
    """North's browser, at a viewer that is mounted as a service would mount it."""
    store = open_store()

    def store_for(request: Request):
        if "tenant" not in request.headers:
            raise HTTPException(401)
        return store.for_tenant(request.headers["tenant"])

    def act(_, tenant_store, *given):
        calls.append((tenant_store.tenant, *(g.read() if hasattr(g, "read") else g for g in given)))
        return "next"

    app = FastAPI()
    actions = Actions(act, act, act, act, offered=lambda *_: ("answer", "reject", "delete"))
    app.include_router(viewer_router(store_for, actions), prefix="/ui")
    headers = {"tenant": "north", "origin": "http://testserver"}
    return TestClient(app, headers=headers, follow_redirects=False)


def links(response):
    return [html.unescape(link) for link in re.findall(r'href="(/[^"#]*)', response.text)]


def reachable(client, start):
    found = [start]
    for path in found:
        response = client.get(path)
        assert response.status_code == 200, path
        found += [link for link in dict.fromkeys(links(response)) if link not in found]
    return found


def test_every_link_resolves_for_its_tenant_and_for_nobody_else(client, north):
    run_id = sample_run(north)
    paths = [path for path in reachable(client, "/ui/") if run_id in path]
    assert {path.rsplit("/", 1)[1] for path in paths} > {run_id, "export", "download"}
    client.headers["tenant"] = "south"
    assert run_id not in client.get("/ui/").text
    assert {client.get(path).status_code for path in [*paths, f"{paths[0]}/state"]} == {404}
    del client.headers["tenant"]
    assert {client.get(path).status_code for path in ["/ui/", *paths]} == {401}


def test_history_searches_pages_and_counts(client, north, monkeypatch):
    assert "No data" in client.get("/ui/").text
    monkeypatch.setattr(history, "RUNS_PER_PAGE", 1)
    fixed, waiting = sample_run(north), waiting_run(north)
    first = client.get("/ui/").text
    assert waiting in first and fixed not in first and "skip=1" in first
    assert "<strong>2</strong> runs" in first and "<strong>1</strong> fixed" in first
    assert fixed in client.get("/ui/?skip=1").text
    found = client.get("/ui/", params={"q": FAILURE}).text
    assert fixed in found and "<strong>1</strong> run<" in found


def test_the_list_the_counts_and_the_chart_follow_the_filters(client, north, monkeypatch):
    for day, branch, outcome in ((0, "main", "fixed"), (1, "main", "not_fixed"), (1, "x", "fixed")):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda day=day: (20_454.5 + day) * DAY)  # from 2026-01-01
            run = north.start("fix", "goal", "acme/shop", id=f"{branch}-{day}")
            run.add(Handover("collect", {"branch": branch}))
            run.finish({"outcome": outcome})

    def listed(query):
        text = client.get(f"/ui/?{query}").text
        runs = re.findall(r'href="/ui/runs/([^"]+)', text)
        assert sum(map(int, re.findall(r"<title>[\d-]{10}: (\d+)", text))) == len(runs)
        return sorted(runs)

    assert listed("outcome=&from=") == ["main-0", "main-1", "x-1"]
    assert listed("branch=main&outcome=fixed") == listed("to=2026-01-01") == ["main-0"]
    assert listed("from=2026-01-02&repository=acme/shop") == ["main-1", "x-1"]
    assert listed("category=lint") == listed("from=2026-01-02&to=2026-01-01") == []
    assert len(listed("from=0001-01-01&to=9999-12-31")) == 3
    page = client.get("/ui/?outcome=fixed&from=2026-01-01&to=2026-01-07").text
    for words in (" selected>fixed (2)", ">not fixed (1)", ">main (1)", "<span>2026-01-07</span>"):
        assert words in page
    monkeypatch.setattr(history, "RUNS_PER_PAGE", 1)
    assert "?branch=main&amp;skip=1" in client.get("/ui/?branch=main").text
    assert "is no date" in client.get("/ui/?from=yesterday").text


def test_a_run_is_deleted_by_its_own_tenant_only(client, north):
    south = open_store("south")
    ours, theirs = sample_run(north), sample_run(south)
    assert client.post(f"/ui/runs/{theirs}/delete").status_code == 404
    assert client.post(f"/ui/runs/{ours}/delete").headers["location"] == "/ui/"
    assert (len(north.list()), len(south.list())) == (0, 1)


def test_the_raw_log_is_paged_highlighted_and_downloadable(client, north):
    run_id = sample_run(north)
    path = f"/ui/runs/{run_id}/raw/{north.load(run_id).step('collect')['log']}"
    page = client.get(path, params={"first": 701, "last": 703}).text
    assert re.findall(r'class="line hit" id="L(\d+)"', page) == ["701", "702", "703"]
    assert "<code>warning 650: deprecated</code>" in page
    assert "lines 1 to 500 of 704" in client.get(path).text
    assert "lines 704 to 704 of 704" in client.get(path, params={"start": 9999}).text
    assert client.get(f"{path}/download").text == sample_log()
    assert client.get(path, params={"first": "x"}).status_code == 400


def test_a_watcher_is_told_of_new_records_and_of_the_end(client, north):
    run = north.start("fix", "goal", None)

    def changed(seen):
        return client.get(f"/ui/runs/{run.id}/state", params={"seen": seen}).json()["changed"]

    run.add(Progress("collect"))
    assert changed(0) and not changed(1)
    run.finish({})
    assert changed(1)


def test_the_box_tells_a_url_from_a_log_and_never_takes_a_path(client, calls):
    for text in (" https://example.com/run/1\r\n", "a\r\nb", "logs/ci.log"):
        assert client.post("/ui/runs", data={"text": text}).headers["location"] == "/ui/runs/next"
    client.post("/ui/runs", files={"file": ("ci.log", b"a\r\nb")})
    given = ["https://example.com/run/1", b"a\nb", b"logs/ci.log", b"a\r\nb"]
    assert calls == [("north", each) for each in given]
    assert client.post("/ui/runs", data={"text": " "}).status_code == 400


def test_a_waiting_run_is_answered_or_approved_by_its_own_tenant_only(client, north, calls):
    asking, approving = waiting_run(north), waiting_run(north, "approval")
    assert "Answer and resume" in client.get(f"/ui/runs/{asking}").text
    assert "Reject" in client.get(f"/ui/runs/{approving}").text
    client.post(f"/ui/runs/{asking}/answer", data={"note": "9000"})
    client.post(f"/ui/runs/{approving}/approval", data={"approved": "no"})
    for run_id, status in ((sample_run(north), 400), (waiting_run(open_store("south")), 404)):
        refused = client.post(f"/ui/runs/{run_id}/approval", data={"approved": "yes"})
        assert refused.status_code == status
    assert calls == [("north", asking, "9000"), ("north", approving, False)]


def test_forms_from_elsewhere_and_oversized_ones_are_refused(client, calls, monkeypatch):
    for origin in ("http://testserver:81", "null", ""):
        sent = client.post("/ui/runs", data={"text": "log"}, headers={"origin": origin})
        assert sent.status_code == 403
    assert client.post("/ui/runs", content=iter([b"text=log"])).status_code == 411
    monkeypatch.setattr(render, "MAX_BODY_BYTES", 10)
    assert client.post("/ui/runs", data={"text": "a longer log"}).status_code == 413
    assert calls == []


def local_client():
    app = local_app(open_store(), port=8123, token="the-token", ticket="the-ticket")
    return TestClient(app, base_url=LOCAL)


def test_the_local_viewer_needs_its_token_its_host_and_its_origin():
    client = local_client()
    for path in ("/", "/?token=wrong", "/?token=é", "/docs"):
        assert client.get(path).status_code == 401
    assert client.get("/?token=the-token").status_code == 200
    assert client.get("/").status_code == 200
    for headers in ({"host": "example.com:8123"}, {"origin": "http://127.0.0.1:8124"}):
        assert client.get("/?token=the-token", headers=headers).status_code == 403


def test_every_error_is_a_page(monkeypatch):
    client = TestClient(local_client().app, base_url=LOCAL, raise_server_exceptions=False)
    answers = [client.get(path) for path in ("/", "/nowhere?token=the-token", "/runs")]
    monkeypatch.setattr(history, "trends", None)
    answers.append(client.get("/"))
    assert [answer.status_code for answer in answers] == [401, 404, 405, 500]
    assert all('role="alert"' in answer.text for answer in answers)


def test_the_browsers_ticket_works_once():
    client = local_client()
    assert client.get("/?token=the-ticket").status_code == 200
    assert client.get("/?token=the-ticket").status_code == 200  # by its cookie
    client.cookies.clear()
    assert client.get("/?token=the-ticket").status_code == 401


def test_the_local_viewer_shows_how_to_answer_and_runs_no_fix_itself():
    client, run_id = local_client(), waiting_run(open_store())
    assert f"regreen fix --resume {run_id}" in client.get(f"/runs/{run_id}?token=the-token").text
    sent = client.post(f"/runs/{run_id}/answer", data={"note": "yes"}, headers={"origin": LOCAL})
    assert sent.status_code == 400
