import json
import shutil

import pytest

from regreen.commands.evaluate.replay_set import BUILT_IN
from tests.repair.shop import fix, go_red
from tests.support import regreen


@pytest.mark.slow
def test_the_built_in_set_holds_its_baseline():
    answer = regreen("eval", "--json")
    assert (answer.exit_code, answer.json["regressions"]) == (0, [])
    figures = answer.json["figures"]
    assert figures["runs"] >= 20 and figures["right_outcome"] == 1
    assert 0 < figures["gate_block_rate"] < 1 and figures["reopened_pull_requests"] is None


def test_a_stored_run_joins_a_set_and_a_regression_fails_it(project, tmp_path):
    go_red(project)
    run, replays = fix(project).json["run"], tmp_path / "replays"
    labels = ("--mark", "necessary", "code:prices.py:*", "--failure", "800 != 1200")
    assert regreen("eval", "add", run, "--set", replays, *labels).exit_code == 0
    shutil.rmtree(project.path)
    saved = regreen("eval", "--set", replays, "--save", "--json").json
    assert saved["figures"]["primary_failure_capture"] == saved["figures"]["relevant_file_hit"] == 1

    baseline = json.loads((replays / "baseline.json").read_text())
    baseline[run]["context_tokens"] //= 2
    (replays / "baseline.json").write_text(json.dumps(baseline))
    with (replays / f"{run}.toml").open("a") as case:
        case.write('marks.stale = ["culprit"]\n')
    answer = regreen("eval", "--set", replays)
    assert answer.exit_code == 1
    assert "for no gain" in answer.stdout and "an unwanted item" in answer.stdout

    real = regreen("eval", "runs", "--set", replays, "--json").json
    assert real["by_category"]["test"]["stale_context_ratio"] > 0


def test_a_figure_with_no_data_says_so():
    line = next(x for x in regreen("eval", "runs").stdout.splitlines() if "reproduction" in x)
    assert line.endswith("no data")


def test_a_misspelt_field_is_named(tmp_path):
    shutil.copy(BUILT_IN / "project.toml", tmp_path)
    (tmp_path / "case.toml").write_text('outcom = "fixed"\n')
    answer = regreen("eval", "--set", tmp_path)
    assert answer.exit_code == 2 and "case.toml: outcom" in answer.stderr
