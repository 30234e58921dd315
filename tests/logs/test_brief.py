# ruff: noqa: RUF001  (tools print these look-alike characters)

import json
from dataclasses import asdict

import pytest
from pydantic import TypeAdapter
from rs_bpe.bpe import openai

from regreen.evidence import Counts, Evidence
from regreen.logs.view import WHOLE_BYTES
from regreen.redact import Redactor
from tests.logs.support import TOOLS, github, output, run_step

SET_UP_ERROR = "ERROR: could not load fixtures.sql"
PYTEST = github(run_step("pytest", output("pytest"), 1))
TOKEN = "ghp_" + "R2d9Kq7LmX4vB8nC1zT6yW3eH5jU0aS9fGpQ"


def many_failures(count):
    sections = (
        f"___ test_{n} ___\nE   assert {n} == 0\n\ntest_a.py:{n}: X\n" for n in range(count)
    )
    return "=== FAILURES ===\n" + "".join(sections)


@pytest.mark.parametrize("budget", [1, 30, 150, 600, 2000])
def test_the_budget_is_a_ceiling_by_a_real_tokenizer(read, budget):
    logs = [many_failures(300), *(path.read_text() for path in sorted(TOOLS.glob("*.log"))[::6])]
    for log in logs:
        assert openai.o200k_base().count(read(log, exit_code=1, budget=budget).brief) <= budget


def test_the_callers_counter_is_used(read):
    assert 300 < len(read(PYTEST, budget=500, count_tokens=len).brief) <= 500


def test_compression_accounts_for_every_line(read):
    evidence = read(PYTEST)
    check = evidence.compression
    assert (check.raw_bytes, check.kept_bytes) == (len(PYTEST.encode()), len(evidence.brief))
    assert check.must_keep == {
        "message": "E       assert 4 == 3",
        "test": "test_total",
        "stack_top": "test_cart.py",
        "exit_code": "exit code 1",
    }
    assert (check.lost, check.widened) == ((), False)
    ranges = sorted([*check.shown, *(dropped.lines for dropped in check.dropped)])
    covered = [line for first, last in ranges for line in range(first, last + 1)]
    assert covered == list(range(1, evidence.total_lines + 1))
    assert check.dropped[0].reason == "before the failing step"


def test_a_lost_fact_is_extracted_again(read):
    deep = "/".join(["folder"] * 40)
    log = output("mocha").replace("(test/cart.test.js:6", f"({deep}/basket.test.js:6")
    evidence = read(log, exit_code=1)
    assert (evidence.compression.widened, evidence.compression.lost) == (True, ())
    assert f"{deep}/basket.test.js" in evidence.brief


def test_a_brief_that_still_lacks_a_fact_says_so_and_is_doubted(read):
    evidence = read(PYTEST, budget=40)
    assert evidence.compression.lost
    assert evidence.brief.startswith("Incomplete: read lines")
    assert evidence.failures[0].confidence <= 0.3


@pytest.mark.parametrize("own_step", [False, True])
def test_an_early_set_up_error_survives_beside_later_test_failures(read, own_step):
    tests = "collecting\n" * 500 + many_failures(200)
    steps = [run_step("./seed", SET_UP_ERROR), run_step("pytest", tests, 1)]
    evidence = read(
        github(*steps if own_step else [run_step("make", f"{SET_UP_ERROR}\n{tests}", 1)])
    )
    assert evidence.category == "test"
    assert SET_UP_ERROR in evidence.brief


def test_every_failing_test_is_named_however_many_there_are(read):
    failures = read(many_failures(1500), exit_code=1).failures
    assert len(failures) == 100
    assert len({test for failure in failures for test in failure.tests}) == 1500
    assert sum(failure.count for failure in failures) == 1500


def test_an_observation_is_counts_then_a_line_for_each_failure(read):
    assert read(output("pytest"), exit_code=1).observation.splitlines() == [
        "exit 1: 3 failed, 1 passed",
        "- tests/test_cart.py::test_total: assert 4 == 3 at tests/test_cart.py:11",
        "- tests/test_cart.py::TestPrice::test_coffee[small cup]: KeyError: 'coffee'"
        " at shop/cart.py:6 (and 1 more like it)",
    ]
    passing = read("...s\n3 passed, 1 skipped in 0.1s\n", exit_code=0)
    assert (passing.observation, passing.counts) == ("exit 0: 3 passed, 1 skipped", Counts(3, 0, 1))


@pytest.mark.parametrize("padding", [0, 120, 370, 880])
def test_no_part_of_a_secret_reaches_any_field(read, padding):
    printed = f"Error: {'x ' * (padding // 2)}{TOKEN} {'y ' * 600}\norder-77123 was refused"
    log = github(run_step(f"./push {TOKEN}", printed, 1, env=[f"KEY: {TOKEN}"]))
    evidence = read(log, redactor=Redactor([r"order-\d+"], environ={}))
    everything = json.dumps(asdict(evidence))
    assert TOKEN[:8] not in everything
    assert "77123" not in everything
    assert evidence.step.command == f"./push {evidence.step.env['KEY']}"


def test_a_cause_in_the_middle_of_a_huge_step_is_found_at_its_line(read):
    filler = "worker: ERROR: cache miss, carrying on with the next item in the queue\n"
    lines = WHOLE_BYTES // len(filler)
    evidence = read(filler * lines + output("jest") + filler * lines, exit_code=1)
    assert evidence.failures[0].tests == ("cart › adds prices",)
    assert evidence.failures[0].lines[0] == lines + 7
    assert any("very large" in dropped.reason for dropped in evidence.compression.dropped)


def test_evidence_survives_json(read):
    evidence = read(PYTEST)
    assert (
        TypeAdapter(Evidence).validate_python(json.loads(json.dumps(asdict(evidence)))) == evidence
    )


def test_an_assertion_that_has_only_sides_is_not_given_an_expected_one(read):
    head = read(output("cargo-test")).brief.partition("-----")[0]
    assert "(left " in head and "(expected " not in head


def test_further_failures_are_not_listed_as_if_under_the_counts(read):
    log = many_failures(2).replace("assert 1 == 0", "KeyError: 'a'") + "=== 2 failed in 0.1s ===\n"
    assert "\nTests: 2 failed\nAlso: test_a.py::test_1" in read(log).brief
