import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest

from regreen.evidence import Step
from regreen.workflow import in_place, plan_job
from tests.proof.running import PYTHON, PYTHON_FIX, evidence_of, scene
from tests.support import PYTEST

CI_LOG = "src/app.c:3:1: error: the total is off by one in the evening\n"
FAIL = f"echo '{CI_LOG.strip()}'; exit 1"
DEPENDS = {"run.sh": f'[ "$(cat state)" = good ] || {{ {FAIL}; }}\n', "state": "bad"}


@contextmanager
def flaky_scene(project, codes, repeats):
    """A server of the test's own that hands out one exit code a run: flakiness without chance."""
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            with suppress(OSError):
                for code in codes:
                    with server.accept()[0] as connection:
                        connection.sendall(b"%d\n" % code)

        threading.Thread(target=serve, daemon=True).start()
        port = server.getsockname()[1]
        argv = ("bash", "-c", f"read code < /dev/tcp/127.0.0.1/{port}; exit $code")
        with scene(project, {"a": ""}, argv, repeats=repeats, host_ports=(port,)) as here:
            yield here


def test_the_same_failure_counts_and_another_does_not(project, tmp_path):
    with scene(project, DEPENDS, ("sh", "run.sh")) as here:
        same = here.reproduce(seen_in_ci=evidence_of(tmp_path, CI_LOG))
        elsewhere = evidence_of(tmp_path, "src/db.c:9:1: error: unknown type name 'row'\n")
        other = here.reproduce(seen_in_ci=elsewhere, hints=["Add the service."])
    assert (same.status, other.status, other.stop.reason) == ("red", *["not_reproduced"] * 2)
    for part in ("off by one", "unknown type name", "Add the service.", "not verified"):
        assert part in other.stop.message


def test_green_here_is_green_unless_ci_saw_it_red(project, tmp_path):
    with scene(project, DEPENDS | {"state": "good"}, ("sh", "run.sh")) as here:
        assert here.reproduce().status == "green"
        assert here.reproduce(seen_in_ci=evidence_of(tmp_path, CI_LOG)).status == "not_reproduced"


def test_the_variables_that_ci_has_are_tried_and_kept(project, tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    with scene(project, {"run.sh": f'[ "$TZ" != UTC ] || {{ {FAIL}; }}'}, ("sh", "run.sh")) as here:
        found = here.reproduce(seen_in_ci=evidence_of(tmp_path, CI_LOG))
    assert (found.status, found.command.env["TZ"]) == ("red", "UTC")


@pytest.mark.parametrize(("installed", "status"), [("2.7.18", "red"), ("2.6.9", "not_reproduced")])
def test_the_runtime_that_ci_has_is_tried(project, tmp_path, monkeypatch, installed, status):
    python = tmp_path / f"user/.pyenv/versions/{installed}/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(f"#!/bin/sh\n{FAIL}\n")
    python.chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    seen = replace(evidence_of(tmp_path, CI_LOG), runtime={"python": "2.7.18"})
    with scene(project, {"app.py": ""}, ("python", "app.py"), repeats=1) as here:
        found = here.reproduce(seen_in_ci=seen)
    assert found.status == status
    if status == "red":
        assert found.command.env["PATH"] == str(python.parent)
    else:
        assert "CI has python 2.7.18, this machine 3." in found.stop.message


def test_a_program_that_only_ci_has_leads_to_naming_a_command(project, tmp_path):
    with scene(project, {"a": ""}, ("sh", "-c", "no-such-launcher tox")) as here:
        found = here.reproduce(seen_in_ci=evidence_of(tmp_path, CI_LOG))
    assert len(found.runs) == 1
    assert "regreen fix LOG -- pytest" in found.stop.message


def test_the_jobs_earlier_checks_are_tried(project, tmp_path):
    files = {
        ".github/workflows/ci.yml": "jobs: {a: {steps: [{run: sh test.sh}, {run: sh run.sh}]}}",
        "test.sh": "touch built",
        "run.sh": f"cat built || exit 2; {FAIL}",
    }
    seen = replace(evidence_of(tmp_path, CI_LOG), step=Step("Run", (1, 1), "sh run.sh"))
    with scene(project, files) as here:
        plan = in_place(plan_job(here.red, seen, here.settings))
        here.command = plan.command
        found = here.reproduce(seen_in_ci=seen, after_earlier=plan.after_earlier)
    assert (found.status, found.command) == ("red", plan.after_earlier)


def test_a_failure_in_some_other_zone_is_a_lead_and_no_reproduction(project, tmp_path):
    files = {
        "run.sh": f'[ "$TZ" != Pacific/Kiritimati ] || {{ {FAIL}; }}',
        "src/app.c": "// as in Date.now()\n",
    }
    with scene(project, files, ("sh", "run.sh")) as here:
        found = here.reproduce(seen_in_ci=evidence_of(tmp_path, CI_LOG))
    assert found.status == "not_reproduced"
    assert "TZ=Pacific/Kiritimati, and src/app.c:1 reads the clock" in found.stop.message


def test_one_flip_before_the_patch_is_unstable(project):
    with flaky_scene(project, [1, 1, 1, 0], repeats=5) as here:
        found = here.reproduce()
    assert (found.status, found.stop.reason) == ("unstable", "unstable")
    assert "passed 1 and failed 3 of 4 runs" in found.stop.message


def test_one_flip_after_the_patch_is_unstable(project):
    with flaky_scene(project, [1, 1, 1, 0, 0, 1], repeats=3) as here:
        proof = here.prove({"a": "luck"})
    assert (proof.verdict, proof.stop.reason) == ("needs_person", "unstable")


def test_a_command_that_exits_0_while_a_test_fails_is_not_green(project):
    with scene(project, PYTHON, ("sh", "-c", f"{' '.join(PYTEST)} | cat")) as here:
        assert here.reproduce().stop.reason == "evidence_conflict"


def test_the_probe_tells_this_failure_from_none_and_from_another(project):
    with scene(project, DEPENDS, ("sh", "run.sh")) as here:
        is_red = here.prover.probe(here.red, here.reproduce())
        trees = [
            {},
            {"state": "good"},
            {"run.sh": "echo 'Error: cannot open the database'; exit 2"},
        ]
        assert [is_red(here.patched(files)) for files in trees] == [True, False, None]


@pytest.mark.slow
def test_the_same_test_failing_for_another_reason_is_not_the_failure(project, tmp_path):
    log = "FAILED test_calc.py::test_add - ZeroDivisionError: division by zero\n1 failed in 0.1s\n"
    with scene(project, PYTHON) as here:
        assert here.reproduce(seen_in_ci=evidence_of(tmp_path, log)).status == "not_reproduced"


@pytest.mark.slow
def test_a_slow_suite_repeats_only_what_failed(project):
    slow = "import time\n\n\ndef test_slow():\n    time.sleep(3)\n    print('slow', 'ran')\n"
    with scene(project, PYTHON | {"test_slow.py": slow}) as here:
        before = here.reproduce()
        failing = before.report.having("failed")
        narrowed = here.trials().run(here.patched(PYTHON_FIX), "repeat", only=failing)
    assert (before.status, before.repeats) == ("red", 2)
    assert [case.id for case in narrowed.report.cases] == ["test_calc.py::test_add"]
