import os
import signal
import sqlite3
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regreen.errors import InputError, ServiceError
from regreen.evidence import Finding
from regreen.trace import (
    ContextPackage,
    Decision,
    Diff,
    Event,
    Feedback,
    Handover,
    Progress,
    RenderedContext,
    ToolCall,
    UnknownRun,
    Usage,
    open_store,
    raws,
)
from regreen.trace.entries import RECORD_TYPES, decode
from regreen.trace.store import DAY, MAX_SLICE_BYTES

AWKWARD = "nul \0, half a pair \udc80, CRLF \r\n, é, ?, %s and '"
ONE_OF_EACH = (
    ContextPackage("1", 1, {"a": [1]}, ({"id": "x"},), 9, 10, {"code": 9}, ("x",), ({"id": "y"},)),
    RenderedContext(1, AWKWARD * 100, "hash"),
    ToolCall("model", {"q": "@" + "a" * 64}, AWKWARD, usage=Usage("test:m", 10, 5, 2, 0.25)),
    Diff("agent", "=+a", None, {"full": "missing"}, (Finding("no-skip", "t.py", 3, "skipped"),)),
    Decision("stop", "why", ("x",)),
    Event("evict", "y", "stale", 4, 1),
    Handover("locate", {"candidates": [], AWKWARD: None}),
    Progress("prove"),
    Feedback("https://example.com/1", "closed", reopened=True),
)


def test_every_kind_of_record_comes_back_as_it_was_written(store):
    assert {record.type for record in ONE_OF_EACH} == set(RECORD_TYPES)
    run = store.start("fix", AWKWARD, None)
    run.add(*ONE_OF_EACH)
    run.finish({"outcome": "fixed", "patch": AWKWARD * 50})
    stored = open_store().load(run.id)
    assert tuple(entry.record for entry in stored.entries) == ONE_OF_EACH
    assert stored.result == {"outcome": "fixed", "patch": AWKWARD * 50}
    assert (stored.summary.outcome, stored.summary.tokens, stored.summary.cost) == (
        "fixed",
        15,
        0.25,
    )
    assert [entry.seq for entry in store.load(run.id, after=7).entries] == [8, 9]


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        ({"brief": "", "retry": False}, "explained"),
        ({"brief": "", "retry": True}, "retry"),
        ({"error": "interrupted"}, "error"),
        ({"exit_code": 0}, "done"),
    ],
)
def test_a_result_without_an_outcome_gets_one(result, outcome):
    store = open_store()
    run = store.start("explain", "goal", None)
    run.finish(result)
    assert store.summary(run.id).outcome == outcome


def test_a_stopped_run_goes_on_where_it_was(store):
    store.start("fix", "goal", None, id="job-1").finish({"outcome": "needs_person"})
    store.start("fix", "again", "acme/shop", id="job-1").add(Progress("publish"))
    store.resume("job-1").reopen()
    (run,) = store.list()
    assert (run.goal, run.repository, run.outcome) == ("goal", "acme/shop", "unfinished")
    store.resume("job-1").finish({"outcome": "fixed"})
    assert store.load("job-1").result == {"outcome": "fixed"}


def test_runs_are_found_by_words_and_by_the_start_of_their_id(store):
    failure = {"category": "lint", "failures": [{"message": "E501 line\ntoo long"}]}
    store.start("fix", "100% green", "acme/shop", id="abc").add(
        Handover("c", {"evidence": failure})
    )
    store.start("check", "1000 tests", "acme/mail", id="abcd").finish({"outcome": "passed"})

    def found(*words, **filters):
        return [run.id for run in store.list(*words, **filters)]

    assert found() == ["abcd", "abc"]
    assert found("LINT long shop") == found("100%") == found(repository="acme/shop") == ["abc"]
    assert found(outcome="passed") == found(limit=1) == ["abcd"]
    assert found("lint mail") == found("a_c") == found(offset=2) == []
    assert (store.find("abc"), store.find("last")) == ("abc", "abcd")
    with pytest.raises(InputError, match="several runs"):
        store.find("ab")
    for name in ("", "%", "zzz"):
        with pytest.raises(UnknownRun):
            store.find(name)


def test_search_tells_fixed_from_not_fixed_and_finds_a_test_and_a_branch(store):
    for outcome, branch in (("fixed", "main"), ("not_fixed", "coupons")):
        failures = [{"message": "no"}, {"tests": ["test_a", f"test_on_{branch[0]}"]}]
        run = store.start("fix", "goal", None, id=branch[0])
        evidence = {"category": "test", "failures": failures}
        run.add(Handover("collect", {"evidence": evidence, "branch": branch}))
        run.finish({"outcome": outcome})

    def found(*words, **filters):
        return [run.id for run in store.list(*words, **filters)]

    assert found("Fixed") == found("test_on_m") == found(branch="main", category="test") == ["m"]
    assert found("not fixed") == found("not_fixed") == found("coupons") == ["c"]
    assert store.counts("outcome", outcome="fixed") == {"fixed": 1, "not_fixed": 1}
    assert store.counts("branch", outcome="fixed") == {"main": 1}
    assert store.for_tenant("other").counts("branch") == {}


def test_a_runs_time_leaves_out_each_wait_for_a_person(store, monkeypatch):
    def at(second):
        monkeypatch.setattr(time, "time", lambda: second)
        return store.start("fix", "goal", None, id="one")

    at(100)
    at(110).finish({"outcome": "needs_person"})
    at(500).reopen()
    at(503).add(Progress("prove"))
    assert store.summary("one").seconds == 13
    at(505).finish({"outcome": "needs_person"})
    at(900).finish({"outcome": "rejected"})
    run = store.summary("one")
    assert (run.seconds, run.waited, run.ended) == (15, 785, 900)


def test_daily_totals_split_at_midnight(store, monkeypatch):
    for started in (10 * DAY, 11 * DAY - 1, 11 * DAY):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda at=started: at)
            store.start("fix", "goal", None)
    assert sorted((t.day, t.runs) for t in store.daily(since=10 * DAY)) == [(0, 2), (1, 1)]


def test_any_slice_equals_the_same_lines_of_the_log(monkeypatch):
    monkeypatch.setattr(raws, "PART_BYTES", 7)
    store = open_store()
    run = store.start("explain", "goal", None)
    pieces = st.lists(st.text("ab\r\n\n", max_size=20).map(str.encode), max_size=6)

    @settings(max_examples=200)
    @given(pieces, st.integers(-1, 20), st.integers(-1, 20))
    def check(chunks, first, last):
        log, ref = b"".join(chunks), run.keep(chunks)
        *ended, rest = log.split(b"\n")
        lines = [line + b"\n" for line in ended] + [rest] * bool(rest)
        wanted = [line for number, line in enumerate(lines, 1) if first <= number <= last]
        assert store.slice(run.id, ref, first, last) == b"".join(wanted)
        assert b"".join(store.read(run.id, ref)) == log
        assert store.raws(run.id)[ref] == raws.Raw(ref, len(log), len(lines))

    check()


def test_a_slice_of_one_endless_line_is_bounded(store):
    run = store.start("explain", "goal", None)
    ref = run.keep([b"x" * 1_000_000] * 9 + [b"\nend"])
    assert len(store.slice(run.id, ref, 1, 1)) == MAX_SLICE_BYTES
    assert store.slice(run.id, ref, 2, 2) == b"end"


def test_what_many_runs_share_is_stored_once(home):
    store, text = open_store(), os.urandom(300_000).hex()
    for _ in range(10):
        run = store.start("fix", "goal", None)
        run.keep([text.encode()])
        run.add(RenderedContext(1, text, "hash"))
    store.delete(run.id)  # which also empties the journal
    assert sum(path.stat().st_size for path in home.iterdir()) < len(text)


def test_one_tenant_cannot_reach_anothers(store):
    north, south = store.for_tenant("north"), store.for_tenant("south")
    run, own = north.start("fix", "goal", "r"), south.start("fix", "goal", "r")
    ref, note = run.keep([b"north's log"]), north.memories.add("r", "north's note")
    for reach in (south.load, south.resume, south.find, south.delete, south.raws, south.summary):
        with pytest.raises(UnknownRun):
            reach(run.id)
    with pytest.raises(UnknownRun):
        south.start("fix", "goal", "r", id=run.id)
    for run_id in (run.id, own.id):
        with pytest.raises(InputError):
            south.slice(run_id, ref, 1, 1)
    with pytest.raises(ValueError, match="operator"):
        south.for_tenant("north")
    assert [summary.id for summary in south.list()] == [own.id]
    assert [total.runs for total in south.daily(since=0)] == [1]
    assert not south.memories.list("r") and not south.memories.forget("r", note.id)
    assert {summary.tenant for summary in store.list()} == {"north", "south"}
    assert south.expire(-1) == 1
    assert north.slice(run.id, ref, 1, 1) == b"north's log"


def test_memories_belong_to_a_repository_and_are_renewed_not_doubled(store):
    store.memories.add("a", AWKWARD)
    renewed = store.memories.add("a", AWKWARD, kind="flaky", invalidated_by={"t.py": "1f"})
    assert store.memories.list("a") == (renewed,)
    assert store.memories.list("b") == ()
    assert store.memories.forget("a", renewed.id)
    assert store.memories.list("a") == ()


def test_threads_write_to_one_run_without_losing_a_record(store):
    run = store.start("fix", "goal", None)

    def write(number):
        run.add(ToolCall(str(number), output="same " * 200, raw=run.keep([b"same log"])))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(40)))
    stored = store.load(run.id)
    assert [entry.seq for entry in stored.entries] == list(range(1, 41))
    assert {call.name for call in stored.all(ToolCall)} == set(map(str, range(40)))


WRITER = """
import os, signal, sys
from regreen.trace import *
sys.stdin.read()
run = open_store().start("fix", "goal", None)
for number in range(20):
    run.add(ToolCall("step", raw=run.keep([b"output %d" % number])))
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.parametrize("on", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def test_processes_that_start_on_an_empty_store_and_are_killed_stay_readable(
    on, request, monkeypatch
):
    if on == "postgres":
        monkeypatch.setenv("REGREEN_DATABASE_URL", request.getfixturevalue("postgres"))
    argv = [sys.executable, "-c", WRITER]
    writers = [subprocess.Popen(argv, stdin=subprocess.PIPE) for _ in range(4)]
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [-signal.SIGKILL] * 4
    store = open_store()
    assert [run.outcome for run in store.list()] == ["unfinished"] * 4
    for run in store.list():
        outputs = [store.slice(run.id, c.raw, 1, 1) for c in store.load(run.id).all(ToolCall)]
        assert outputs == [b"output %d" % number for number in range(20)]


def test_its_files_are_private(tmp_path, monkeypatch):
    monkeypatch.setenv("REGREEN_HOME", str(tmp_path / "new"))
    store = open_store()
    store.start("fix", "goal", None)
    made = [tmp_path / "new", *(tmp_path / "new").iterdir()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in made} == {0o700, 0o600}


def test_storing_a_run_imports_nothing_heavy():
    script = (
        "import sys; from regreen.trace import open_store\n"
        "open_store().start('explain', 'goal', None).finish({})\n"
        "print(*{'pydantic', 'jinja2', 'psycopg', 'opentelemetry', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"


def test_a_damaged_store_is_named_and_left_alone(home):
    (home / "runs.db").write_text("not a database " * 100)
    with pytest.raises(InputError, match=r"runs\.db.*REGREEN_HOME"):
        open_store()
    assert (home / "runs.db").read_text() == "not a database " * 100


def test_a_home_that_is_a_file_is_refused(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("REGREEN_HOME", str(tmp_path / "file"))
    with pytest.raises(InputError, match="not a directory"):
        open_store()


@pytest.mark.parametrize("url", ["mysql://u:hunter2@h/db", "postgresql://u:hunter2%zz@h/db"])
def test_a_bad_address_is_refused_without_quoting_it(url):
    with pytest.raises(InputError, match="REGREEN_DATABASE_URL") as refusal:
        open_store(url=url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.slow
def test_postgres_failing_is_an_outside_failure_and_a_dropped_connection_is_replaced(postgres):
    import psycopg

    with pytest.raises(ServiceError, match="does not exist"):
        open_store(url=f"{postgres}_missing")
    store = open_store(url=postgres)
    with psycopg.connect(postgres) as other:
        other.execute(
            "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
    assert store.list() == ()


def test_fields_that_an_earlier_release_stored_are_passed_over():
    stored = {"url": "u", "state": "open", "reopened": False, "reverted": False, "comments": []}
    assert decode("feedback", stored | {"ci": "red"}) == Feedback("u", "open", ci="red")


@pytest.mark.parametrize("when", ["from the start", "midway"])
def test_a_broken_store_gives_way_to_a_temporary_one(home, when):
    said = []
    if when == "from the start":
        (home / "runs.db").write_text("not a database" * 100)
    store = open_store(on_failure=said.append)
    run = store.start("fix", "a goal", "shop")
    if when == "midway":
        with closing(sqlite3.connect(home / "runs.db")) as other:
            other.execute("DROP TABLE raw_parts")
    log = run.keep([b"a log"])
    run.add(Decision("culprit", "why"))
    store.memories.add("shop", "a fact", run=run.id)
    run.finish({"outcome": "fixed"})
    assert run.load().summary.outcome == "fixed" and store.slice(run.id, log, 1, 1) == b"a log"
    assert len(said) == 1 and "not stored" in said[0] and "runs.db" in said[0]
