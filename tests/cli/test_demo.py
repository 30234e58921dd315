import sys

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
    assert (
        "subtotal * coupon" in fix
        and "Proof: passed the failing tests, related tests" in fix
        and "NOT" not in fix
    )
    assert "blocked" in example and sys.executable not in answer.stdout
    question = example.partition("5. A change")[2]
    total = {"python": '"21.50"', "typescript": r"/Total +21\.50\n$/"}[language]
    assert "Option 2" in question and total in question and "0.05" in question
    assert "uncommitted" not in question and question.index(total) < question.index("0.05")

    run = example.partition("runs show ")[2].split()[0]
    assert regreen("runs", "replay", run, "--json").json["identical"] is True
    assert "which is gone" in regreen("fix", "--resume", run, "--apply").stderr
