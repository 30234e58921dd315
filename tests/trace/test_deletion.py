import os
import random
import subprocess
import time

import pytest

from regreen.errors import InputError
from regreen.trace import Decision, Progress, RenderedContext, open_store, raws
from regreen.trace.database import open_database
from regreen.trace.store import DAY

MARK = "only-in-the-deleted-run"
TABLES = ("runs", "results", "records", "raws", "raw_parts", "run_raws", "memories")


def marked_run(store, log):
    run = store.start("fix", MARK, MARK, id=MARK)
    ref = run.keep([log])
    run.add(Decision(MARK, MARK), RenderedContext(1, MARK * 100, MARK))
    run.finish({"outcome": "fixed", "message": MARK})
    store.memories.add("repository", MARK, run=run.id)
    return ref


def files_of(home):
    # Read by another process: closing a file here would drop SQLite's locks on it.
    return subprocess.check_output(["cat", *home.iterdir()])


def row_counts():
    with open_database(os.environ.get("REGREEN_DATABASE_URL")).transaction() as tx:
        return {table: tx.row(f"SELECT COUNT(*) FROM {table}")[0] for table in TABLES}


def test_deleting_empties_every_table(store):
    marked_run(store, b"log")
    assert all(row_counts().values())
    store.delete(MARK)
    assert not any(row_counts().values())


@pytest.mark.parametrize("remove", [lambda s: s.delete(MARK), lambda s: s.expire(-1, MARK)])
def test_no_byte_of_a_deleted_run_stays_in_any_file(home, remove):
    store, viewer = open_store(), open_store()  # an open viewer keeps the journal in being
    store.start("fix", "before", None).keep([b"before"])
    noise = os.urandom(3 * raws.PART_BYTES)  # which compression leaves as it is
    ref = marked_run(store, noise)
    store.start("fix", "after", None).keep([b"after"])
    traces = [MARK.encode(), ref.encode(), noise[100:132], noise[-132:-100]]

    def on_disk():
        content = files_of(home)
        return [trace in content for trace in traces], len(content)

    assert all(on_disk()[0])
    remove(store)
    found, size = on_disk()
    assert not any(found)
    assert size < raws.PART_BYTES
    assert [run.goal for run in viewer.list()] == ["after", "before"]


def test_a_log_that_another_run_holds_stays(store):
    ref = marked_run(store, b"shared")
    other = store.start("fix", "goal", None)
    assert other.keep([b"sha", b"red"]) == ref
    store.delete(MARK)
    assert store.slice(other.id, ref, 1, 1) == b"shared"


def test_one_unknown_id_deletes_nothing(store):
    marked_run(store, b"log")
    with pytest.raises(InputError):
        store.delete(MARK, "unknown")
    assert len(store.list()) == 1


def test_retention_takes_only_idle_runs_of_the_repository_named(store, monkeypatch):
    long_ago = time.time() - 40 * DAY
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: long_ago)
        for name, repository in (("old", "a"), ("resumed", "a"), ("elsewhere", "b")):
            store.start("fix", "goal", repository, id=name)
    store.resume("resumed").add(Progress("propose"))
    assert store.expire(30, "a") == 1
    assert {run.id for run in store.list()} == {"resumed", "elsewhere"}
    assert store.expire(30) == 1


def test_a_run_deleted_under_its_writer_says_so_and_leaves_nothing(store):
    run = store.start("fix", "goal", None)
    store.delete(run.id)
    for write in (lambda: run.add(Progress("x")), lambda: run.keep([b"x"]), lambda: run.finish({})):
        with pytest.raises(InputError, match="deleted while it ran"):
            write()
    assert not any(row_counts().values())


def test_copies_left_behind_when_pages_split_go_too(home):
    """SQLite's secure_delete alone misses these."""
    store, rng, names = open_store(), random.Random(2), [f"run-{n:03}-" for n in range(60)]
    for name in names:
        store.start("fix", name * rng.randrange(40), None, id=name)
    for name in rng.choices(names, k=300):
        store.resume(name).add(Decision(name, name * rng.randrange(60)))
    for name in rng.sample(names, 40):
        store.delete(name)
        assert name.encode() not in files_of(home)
