"""What regreen 0.1.0 stored must keep working, through the command line and HTTP alone.

That version wrote the files beside this one, so never make them again: when a format changes,
teach the code to read the old one. In them, @PROJECT@ stands for the checkout and @FORGE@ for the
forge's host and port. /srv/shop and a loopback link remain in texts that are stored by their hash.
"""

import hashlib
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from dbos import DBOSClient, DBOSPortableJSONSerializer

from tests.forges.conftest import github
from tests.postgres import postgres, postgres_server
from tests.released import shop
from tests.service.running import eventually, launched, result_of, serving, site, variables
from tests.support import regreen

__all__ = ["github", "postgres", "postgres_server"]

HERE = Path(__file__).parent
FIXED = "02e36d1f5955"  # by a model; also in export.json
TEST_CHANGE = "50785bb3dfa4"
UNDOES_CHANGE = "48db9019cd2c"  # on the branch `refund`
APPROVAL = "6ff7e45328bf"  # by `fix URL --pr`
SERVED = "14220c9d4bac6164-dbe64f6b4fe2-1003-1"  # by the service, for a webhook
MENDED = "+    return cents + round(cents * rate)"
ENDINGS = {  # oldest first: the outcome, the reason and words of the patch, or else of the question
    FIXED: ("fixed", None, MENDED),
    TEST_CHANGE: ("needs_person", "test_change", "(with_tax(1000, 0.2), 800)"),
    UNDOES_CHANGE: ("needs_person", "undoes_change", "Tax is a refund now"),
    APPROVAL: ("needs_person", "approval", MENDED),
    SERVED: ("needs_person", "approval", MENDED),
}


@pytest.fixture
def checkout(project):
    shop.build(project)
    return project


@pytest.fixture
def store(home, checkout):
    restore(home / "runs.db", checkout)


@pytest.fixture
def forge(home, checkout, github):
    """The forge that the stored runs came from, with the store leading to it."""
    shop.host(github, checkout)
    restore(home / "runs.db", checkout, site(github))
    return github


def restore(path, checkout, forge="127.0.0.1:1"):
    dump = (HERE / "store.sql").read_text()
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            dump.replace("@PROJECT@", str(checkout.path)).replace("@FORGE@", forge)
        )


def as_released(query, *values):
    """Reads the dump itself, which no migration has touched."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript((HERE / "store.sql").read_text())
        return [value for (value,) in database.execute(query, values)]


def done(*words, cwd=None):
    answer = regreen(*words, cwd=cwd)
    assert answer.exit_code == 0, answer.stdout + answer.stderr
    return answer


def exported():
    return json.loads((HERE / "export.json").read_text())


def assert_one_request(forge, result):
    (pull,) = forge.pulls
    assert (result["outcome"], result["pull_request"]["url"]) == ("fixed", forge.pull_url(pull))
    assert (pull.base, pull.draft) == ("main", True)
    assert MENDED in forge.bare.git("diff", "main", pull.branch).splitlines()


def test_the_runs_are_listed(store):
    listed = [(run["id"], run["outcome"]) for run in done("runs", "list", "--json").json["runs"]]
    assert listed[::-1] == [(run, outcome) for run, (outcome, *_) in ENDINGS.items()]


@pytest.mark.parametrize("run", ENDINGS)
def test_a_run_is_shown_whole(store, run):
    outcome, reason, words = ENDINGS[run]
    shown = done("runs", "show", run, "--json").json
    assert (shown["outcome"], shown["result"]["reason"]) == (outcome, reason)
    assert words in (shown["result"]["patch"] or shown["result"]["message"])
    kinds = as_released("SELECT type FROM records WHERE run = ? ORDER BY seq", run)
    assert [record["type"] for record in shown["records"]] == kinds
    text = done("runs", "show", run).stdout
    assert words in text and "800 != 1200" in text


def test_a_log_comes_back_byte_for_byte(store):
    log = done("runs", "log", APPROVAL).stdout
    held = as_released("SELECT ref FROM run_raws WHERE run = ?", APPROVAL)
    assert "800 != 1200" in log and hashlib.sha256(log.encode()).hexdigest() in held


def test_memory_is_listed_and_lapses(store, checkout):
    def holding():
        listed = done("memory", "list", "--json", cwd=checkout.path).json["memories"]
        return {memory["kind"]: memory["text"] for memory in listed if memory["holds"]}

    assert holding() == {
        "note": "with_tax works in cents",
        "command": "`python3 -m unittest` runs and passes here.",
        "fix": "A proved patch to prices.py once mended this failure: AssertionError: 800 != 1200",
    }
    checkout.write({"prices.py": shop.PRICES})
    assert holding().keys() == {"command", "fix"}


def test_a_context_replays_to_the_same_bytes(store):
    (sent,) = [each["text"] for each in exported()["records"] if each["type"] == "rendered_context"]
    assert done("runs", "show", FIXED, "--context").stdout == sent
    for run in (FIXED, TEST_CHANGE):
        assert done("runs", "replay", run, "--json").json["identical"] is True


@pytest.mark.needs("python3")
def test_a_changed_test_is_allowed_and_applied(store, checkout, tmp_path):
    words = ("--resume", TEST_CHANGE, "--allow", "test_change", "--apply", "--json")
    result = done("fix", *words, cwd=tmp_path).json
    assert (result["outcome"], result["run"]) == ("fixed", TEST_CHANGE)
    assert (checkout.path / "test_prices.py").read_text() == shop.TEST.replace("1200", "800")
    records = done("runs", "show", TEST_CHANGE, "--json").json["records"]
    contexts = [record for record in records if record["type"] == "rendered_context"]
    assert len(contexts) == 1, "the stored patch is taken, and the agent is not asked again"


@pytest.mark.slow
@pytest.mark.needs("python3")
def test_the_question_of_undoing_a_change_is_answered(store, checkout):
    checkout.git("checkout", "-q", "refund")
    agent = "sed -i.bak 's/cents - round/cents + round/' prices.py && rm prices.py.bak"
    words = ("--resume", UNDOES_CHANGE, "--note", "Revert it.", "--agent", agent)
    asked = regreen("fix", *words, "--rounds", "1", "--json", cwd=checkout.path).json
    number = [option["approves"] for option in asked["options"]].index("undoes_change") + 1
    words = ("--resume", UNDOES_CHANGE, "--choose", number, "--apply")
    result = done("fix", *words, "--json", cwd=checkout.path).json
    assert (result["outcome"], result["run"]) == ("fixed", UNDOES_CHANGE)
    assert (checkout.path / "prices.py").read_text() == shop.PRICES


def test_an_export_is_imported_and_replays():
    done("runs", "import", HERE / "export.json")
    shown, original = done("runs", "show", FIXED, "--json").json, exported()
    assert (shown["outcome"], shown["result"]["patch"]) == ("fixed", original["result"]["patch"])
    assert [each["type"] for each in shown["records"]] == [e["type"] for e in original["records"]]
    assert "800 != 1200" in done("runs", "log", FIXED).stdout
    assert done("runs", "replay", FIXED, "--json").json["identical"] is True


@pytest.mark.slow
def test_a_held_publication_is_published(forge):
    assert regreen("publish", APPROVAL, "--json").json["reason"] == "approval" and not forge.pulls
    assert_one_request(forge, done("publish", APPROVAL, "--yes", "--json").json)


@pytest.mark.slow
def test_a_run_that_waits_in_the_service_is_approved(forge):
    with serving(variables(forge)) as client:
        assert all(client.get(f"/runs/{run}").status_code == 200 for run in ENDINGS)
        client.post(f"/api/runs/{SERVED}/approve").raise_for_status()
        assert_one_request(forge, result_of(client, SERVED))


@pytest.mark.slow
@pytest.mark.needs("python3")
def test_a_queued_job_is_done_by_a_worker(checkout, github, postgres):
    shop.host(github, checkout)
    row = json.loads((HERE / "queued_job.json").read_text().replace("@FORGE@", site(github)))
    (job,), env = row["inputs"]["positionalArgs"], variables(github, database_url=postgres)
    with serving(env, "--no-worker") as client:
        enqueue(postgres, row, job)
        with launched(env, "worker"):
            eventually(lambda: client.get(f"/api/runs/{job['run']}").status_code == 200)
            result = result_of(client, job["run"])
    assert (result["outcome"], result["reason"]) == ("needs_person", "undoes_change")
    assert any(MENDED in option["patch"] for option in result["options"])


def enqueue(url, row, job):
    """Under the names and the version that it was queued with, whatever the code uses now."""
    client = DBOSClient(
        system_database_url=url,
        application_name=row["application_name"],
        serializer=DBOSPortableJSONSerializer(),
    )
    options = {
        "workflow_id": row["workflow_uuid"],
        "workflow_name": row["name"],
        "queue_name": row["queue_name"],
        "queue_partition_key": row["queue_partition_key"],
        "app_version": row["application_version"],
    }
    try:
        client.enqueue(options, job)
    finally:
        client.destroy()
