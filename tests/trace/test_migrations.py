import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from regreen.errors import InputError
from regreen.trace import Diff, Feedback, RenderedContext, database, open_store
from regreen.trace.pages import standalone_page


def test_a_store_saved_by_the_first_version_opens(home):
    with closing(sqlite3.connect(home / "runs.db")) as saved:
        saved.executescript(Path(__file__).with_name("first_version.sql").read_text())
    store = open_store()
    run = store.load("first")
    assert (run.summary.outcome, run.summary.tokens) == ("fixed", 960)
    assert [diff.accepted for diff in run.all(Diff)] == [False, True]
    assert run.last(Feedback).state == "merged"
    assert "def discount" in run.last(RenderedContext).text
    assert "E   assert 9999 == 9000" in standalone_page(run, partial(store.slice, "first"))
    assert [memory.text for memory in store.memories.list("acme/billing")] == ["Run pytest -q."]


def test_a_run_from_before_the_history_columns_is_listed_and_goes_on(store):
    with store._database.transaction("exclusive") as tx:
        for column in ("branch", "tests", "waited"):
            tx.change(f"ALTER TABLE runs DROP COLUMN {column}")
        tx.change("DELETE FROM schema_version WHERE version = 3")
        columns = "id, tenant, kind, goal, repository, started, seconds, outcome"
        tx.change(f"INSERT INTO runs ({columns}) VALUES ('old', '', 'fix', 'g', '', 5, 2, 'retry')")
    upgraded = open_store()
    assert [(run.id, run.branch, run.ended) for run in upgraded.list("old")] == [("old", "", 7)]
    upgraded.resume("old").finish({"outcome": "fixed"})
    assert upgraded.summary("old").seconds == pytest.approx(2, abs=0.001)


@pytest.fixture
def later(tmp_path, monkeypatch):
    """The file of one more migration, as a later version would ship it."""
    folder = shutil.copytree(database.MIGRATIONS, tmp_path / "migrations")
    monkeypatch.setattr(database, "MIGRATIONS", folder)
    return folder / "999_later.sql"


def test_a_migration_runs_once_and_an_older_regreen_then_refuses_the_store(store, later):
    store.start("fix", "goal", None)
    later.write_text("ALTER TABLE runs ADD more TEXT;\nUPDATE runs SET goal = goal || '!'\n")
    assert open_store().list()[0].goal == open_store().list()[0].goal == "goal!"
    later.unlink()
    with pytest.raises(InputError, match="upgrade"):
        open_store()


def test_a_migration_that_fails_changes_nothing(store, later):
    store.start("fix", "goal", None)
    later.write_text("UPDATE runs SET goal = 'half';\nUPDATE absent SET a = 1\n")
    with pytest.raises(Exception, match="absent"):
        open_store()
    later.unlink()
    assert open_store().list()[0].goal == "goal"
