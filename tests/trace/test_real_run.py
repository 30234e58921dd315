"""What the pipeline really records, read back by the commands."""

from pathlib import Path

import pytest

from regreen.trace import open_store
from tests.support import regreen


@pytest.mark.slow
def test_the_demos_run_answers_the_questions_and_replays_without_its_repository(
    tmp_path, monkeypatch
):
    assert regreen("demo", cwd=tmp_path).exit_code == 0
    store = open_store()
    (summary,) = store.list(outcome="fixed")
    assert not Path(summary.repository, ".git").exists()

    answers = regreen("runs", "show", summary.id, "--json").json["answers"]
    assert "pass" in answers["goal"]
    assert "9000" in answers["failures"][0]["message"]
    assert answers["candidates"][0]["path"] == "billing/discount.py"
    assert any("deprecation" in cut["reason"] for cut in answers["cuts"])
    assert any("member pricing" in cut["sample"] for cut in answers["cuts"])
    assert set(answers["gate"].values()) == {"passed"}

    failure = answers["failures"][0]
    assert b"9000" in store.slice(summary.id, failure["log"], *failure["lines"])
    assert store.load(summary.id).references() <= store.raws(summary.id).keys()

    regreen("runs", "export", summary.id, "-o", tmp_path / "run.json")
    monkeypatch.setenv("REGREEN_HOME", str(tmp_path / "another machine"))
    regreen("runs", "import", tmp_path / "run.json")
    replayed = regreen("runs", "replay", summary.id, "--json", cwd=tmp_path).json
    assert replayed["identical"] and replayed["contexts"]
