"""Output that no format describes: where the cause is, what kind it is, and whether to retry."""

import pytest

from tests.logs.support import github, gitlab, output, run_step

CHATTER = "".join(f"copied asset number {n}\n" for n in range(300))


def failed(printed, command="./release.sh"):
    return github(run_step(command, printed, 1))


@pytest.mark.parametrize(
    "decoy",
    [
        "warning: error: handling is deprecated",
        "Connection reset by peer, retrying in 2s",
        '+ echo "Error: no token"',
        "  ✓ throws TypeError: when empty",
        "test_error_page ... ok",
        "Done with 0 errors",
    ],
)
def test_the_anchor_is_a_real_error(read, decoy):
    evidence = read(failed(f"{decoy}\n{CHATTER}ERROR: manifest is unsigned\n{CHATTER}{decoy}"))
    assert evidence.failures[0].message == "ERROR: manifest is unsigned"
    assert not evidence.retry


def test_the_brief_has_the_whole_block_the_tail_and_the_ranges(read):
    block = "Error: bad schema\n  field: price\n  wanted: number\n"
    evidence = read(failed(f"{CHATTER}{block}{CHATTER}goodbye"))
    assert block in evidence.brief
    assert "goodbye" in evidence.brief
    assert f"({evidence.total_lines} lines, showing " in evidence.brief


def test_a_traceback_that_other_output_interrupts_keeps_its_frame(read):
    lines = output("python").splitlines()
    failure = read(failed("\n".join([*lines[:2], CHATTER, *lines[2:]]))).failures[0]
    assert (failure.message, failure.frames[0].line) == ("KeyError: 'coffee'", 6)


def test_what_a_passing_run_also_printed_is_noise(read):
    usual = "ERROR: telemetry is off after {}ms"
    log = failed(f"could not sign the bundle\n{usual.format(31)}")
    assert "telemetry" in read(log).failures[0].message
    evidence = read(log, green=github(run_step("./release.sh", usual.format(57))))
    assert evidence.failures[0].message == "could not sign the bundle"
    assert evidence.noise[0].kind == "also in the passing run"


def test_noise_is_counted_and_sampled(read):
    warnings = "".join(f"npm warn deprecated left-pad@{n}\n" for n in range(40))
    evidence = read(failed(warnings + output("jest"), "npm test"))
    (noise,) = evidence.noise
    assert (noise.kind, noise.count, noise.blocking) == ("deprecation", 40, False)
    assert noise.sample == "npm warn deprecated left-pad@0"
    assert "left-pad" not in evidence.brief


@pytest.mark.parametrize("printed", ["", "step one\nstep two"])
def test_no_cause_is_inconclusive_and_never_success(read, printed):
    for evidence in read(failed(printed)), read(printed, exit_code=1):
        assert (evidence.category, evidence.passed) == ("inconclusive", False)
        assert evidence.brief.startswith("Inconclusive (exit code 1)")
        assert evidence.failures[0].confidence < 0.3


def test_plain_output_that_ends_well_has_passed(read):
    evidence = read("ERROR: logged on purpose\n===== 12 passed in 0.5s =====\n")
    assert (evidence.passed, evidence.failures) == (True, ())


@pytest.mark.parametrize(
    ("printed", "reason"),
    [
        ("fatal: unable to access 'https://example.com/': Could not resolve host: x", "network"),
        (
            "npm error code E503\nnpm error 503 Service Unavailable - GET /left-pad",
            "service outage",
        ),
        ("Error: API rate limit exceeded for installation", "rate limit"),
        ("tar: out.tar: Cannot write: No space left on device", "full disk"),
        ("##[error]The runner has received a shutdown signal.", "runner lost"),
        ("./build.sh: line 3:  211 Killed                  node build.js", "out of memory"),
        ("psql: error: connection to server at localhost failed: Connection refused", None),
        (f"ERROR: Connection reset by peer\n{CHATTER}error: 2 files differ", None),
        (output("pytest").replace("KeyError: 'coffee'", "OSError: Connection refused"), None),
        (output("pytest").replace("4 == 3", "'ok' == 'No space left on device'"), None),
        (output("pip-missing"), None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_only_a_passing_fault_advises_a_rerun(read, printed, reason):
    evidence = read(failed(printed))
    assert (evidence.retry, evidence.retry_reason) == (bool(reason), reason)
    assert (evidence.category == "infra") == bool(reason)


def test_pip_finding_no_version_for_want_of_a_network_advises_a_rerun(read):
    retrying = (
        "WARNING: Retrying (Retry(total=0, connect=None)) after connection broken by "
        "'NewConnectionError(': [Errno -3] Temporary failure in name resolution')': /simple/six/\n"
    )
    missing = "ERROR: Could not find a version that satisfies the requirement six (from versions: "
    assert read(failed(f"{retrying}{missing}none)")).retry_reason == "network"
    assert not read(failed(f"{retrying}{missing}1.0, 1.1)")).retry


def test_gitlabs_verdict_can_be_the_cause(read):
    evidence = read(gitlab("make", "", "ERROR: Job failed (system failure): pod was evicted"))
    assert evidence.retry_reason == "runner lost"


@pytest.mark.parametrize(
    ("command", "printed", "category"),
    [
        ("npm run typecheck", output("tsc"), "lint"),
        ("npm run build", output("tsc"), "build"),
        ("cargo test", output("rustc"), "build"),
        ("./lint-docs", "error: heading is too long", "lint"),
        ("./run-tests", "error: answer was wrong", "test"),
        ("./publish", "gh: Resource not accessible by integration (HTTP 403)", "config"),
        ("python app.py", "ModuleNotFoundError: No module named 'yaml'", "dependency"),
    ],
    ids=lambda value: value[:20],
)
def test_the_step_informs_the_category(read, command, printed, category):
    assert read(failed(printed, command)).category == category


@pytest.mark.parametrize(
    ("before", "outermost", "first"),
    [("", "<module>", "python"), ("", "handle", "unittest"), ("..\n", "<module>", "unittest")],
)
def test_only_a_crash_before_the_tests_began_goes_before_their_failure(
    read, before, outermost, first
):
    crash = f'Traceback (most recent call last):\n  File "seed.py", line 3, in {outermost}\n'
    test = f"F\n{'=' * 70}\nFAIL: test_rows (test_db.Db.test_rows)\n{'-' * 70}\n"
    summary = f"AssertionError: 0 != 3\n\n{'-' * 70}\nRan 1 test in 0.1s\n\nFAILED (failures=1)\n"
    evidence = read(failed(f"{before}{crash}KeyError: 'url'\n{test}{summary}"))
    assert evidence.failures[0].tool == first
    assert evidence.failures[-1].tests == ("test_db.Db.test_rows",)


def test_collecting_tests_is_no_download(read):
    log = (
        "Collecting flask\ncollecting ... collected 3 items\n___ ERROR collecting test_a.py ___\n"
        "Failed while fetching prices\nFAILED test_b.py::test_b - assert 1 == 2\n"
    )
    downloads = [noise for noise in read(log, exit_code=1).noise if noise.kind == "download"]
    assert [(noise.count, noise.sample) for noise in downloads] == [(1, "Collecting flask")]
