import pytest

from tests.support import regreen


@pytest.mark.parametrize(
    "language",
    ["python", pytest.param("typescript", marks=[pytest.mark.slow, pytest.mark.needs("npm")])],
)
def test_the_demo_tells_its_story_and_its_run_outlives_the_repository(language, tmp_path):
    answer = regreen("demo", language, cwd=tmp_path)
    assert answer.exit_code == 0, answer.stderr
    evidence, rest = answer.stdout.split("Left out")
    left_out, rest = rest.split("3. The fix")
    fix, example = rest.split("4. A prepared example")
    assert "9999.9" in evidence and "340" in evidence
    for name in ("README.md", "statement.", "the old note"):
        assert name in left_out
    assert "subtotal * coupon" in fix and fix.count("passed") == 5
    assert "blocked" in example

    run = example.partition("runs show ")[2].split()[0]
    assert regreen("runs", "replay", run, "--json").json["identical"] is True
