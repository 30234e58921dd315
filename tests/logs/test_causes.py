"""The true cause comes first: past harmless errors, wrappers, summaries, crashes and other jobs."""

import io
import subprocess
import sys
import zipfile

import pytest

from regreen.logs import unpacked
from tests.logs.support import CLOCK, action_step, github, output, run_step

CHATTER = "".join(f"copied asset number {n}\n" for n in range(30))
CANCELLED = "##[error]The operation was canceled."


def failed(printed, command="./ci"):
    return github(run_step(command, printed, 1))


@pytest.mark.parametrize(
    ("printed", "message"),
    [
        ("There were 2 errors:\nport 80 is taken\nBuild failed", "port 80 is taken"),
        ("ERROR in src/a.js\n  the loader gave up", "ERROR in src/a.js: the loader gave up"),
        ("t: Assertion `n' failed.\nci: line 2: 27 Aborted (core dumped) t",
         "t: Assertion `n' failed."),
        (f"Error: no font\n{output('python')}4 passed in 1s\nERROR: bundle is 2 MB",
         "ERROR: bundle is 2 MB"),
        (f"rm: a: No such file or directory\n{CHATTER}a.json does not match",
         "a.json does not match"),
        (f"run t/cart.sh\nError: 3 is odd\n{CHATTER}FAIL t/cart.sh", "Error: 3 is odd"),
        ("Skipped:\n  gui: cannot open it\nchecksum mismatch", "checksum mismatch"),
        ("a.rst:4: WARNING: no title\n1 warning treated as errors", "a.rst:4: WARNING: no title"),
        ("a.md\nerror Command failed with exit code 1.\ninfo Visit https://a.example", "a.md"),
        ("  ✖ Given a cart\n      Error: sold out", "✖ Given a cart: Error: sold out"),
        ("Oops: Error: bad\n" + "    at f (a.js:1:1)\n" * 20 + "  plugin: undefined\n}",
         "Oops: Error: bad"),
        ("Changes not staged for commit:\n\tmodified:   a.go",
         "The file differs from what is committed"),
        ("Compiling a\nerror: could not compile `a`\nsys 0m1s", "error: could not compile `a`"),
        ("sh: a.sh:3: too odd\nstack:\n\ta.sh:3: in main", "sh: a.sh:3: too odd"),
        ("error: no build\n\nCaused by:\n  disk is odd", "error: no build (caused by disk is odd)"),
    ],
    ids=lambda value: value[:20],
)  # fmt: skip
def test_the_headline_is_the_reason(read, printed, message):
    assert read(failed(printed)).failures[0].message == message


def test_a_test_that_passed_on_its_rerun_is_not_blamed(read):
    def failure(test):
        return f"[ERROR] a.B.{test} -- Time elapsed: 0.6 s <<< FAILURE!\njava.lang.Error: no\n"

    flakes = "[WARNING] Flakes:\n[WARNING] a.B.one\n[ERROR]   Run 1: no\n[INFO]   Run 2: PASS\n"
    (only,) = read(failed(failure("one") + failure("two") + flakes)).failures
    assert only.tests == ("a.B.two",)


def test_an_upload_that_fails_for_want_of_results_is_not_blamed(read):
    upload = action_step("actions/upload-artifact@v4", "##[error]No files were found")
    log = github(run_step("pytest", output("pytest"), 1), run_step("./merge-timings"), upload)
    assert read(log).step.command == "pytest"


@pytest.mark.parametrize(
    ("printed", "test"),
    [
        ("t/a.py::test_a PASSED\nt/a.py::test_b ", "t/a.py::test_b"),
        ("test_b (a.T.test_b) ... ", "a.T.test_b"),
        ("=== RUN   TestA\n=== RUN   TestB\n--- PASS: TestB (0.00s)", "TestA"),
        ("test a::b ... ok\ntest a::c has been running for over 60 seconds", "a::c"),
        ("[ RUN      ] A.B\n[       OK ] A.B (0 ms)\n[ RUN      ] A.C\nwaiting", "A.C"),
        ("collected 9 items\n\nt/a.py ...", None),
        ("Tests: 3 passed, 3 total\nJest did not exit one second after the test run", None),
    ],
)
def test_a_hang_in_the_tests_is_no_reason_to_retry(read, printed, test):
    evidence = read(github(run_step("./ci", f"{printed}\n{CANCELLED}")))
    assert (evidence.retry, evidence.category) == (False, "test")
    assert evidence.failures[0].tests == ((test,) if test else ())


@pytest.mark.parametrize(("clock", "retry"), [("05:06:09", True), ("05:36:07", False)])
def test_clocks_tell_a_hang_from_a_cancellation(read, clock, retry):
    log = github(run_step("go test -v", f"=== RUN   TestA\n{CANCELLED}"))
    log = log.replace(CLOCK + CANCELLED, CLOCK.replace("05:06:07", clock) + CANCELLED)
    assert read(log).retry == retry


def test_a_crash_is_laid_to_the_test_that_had_started(read):
    first = read(failed("[ RUN      ] Cart.Big\nSegmentation fault (core dumped)")).failures[0]
    assert (first.tests, first.message) == (("Cart.Big",), "Segmentation fault (core dumped)")


def test_a_frame_in_an_installed_copy_is_the_projects_own(read, tmp_path):
    (tmp_path / "src/shop").mkdir(parents=True)
    (tmp_path / "src/shop/cart.py").touch()
    frames = (f'  File "/v/site-packages/{p}.py", line 3, in f\n' for p in ("shop/cart", "six"))
    log = f"Traceback (most recent call last):\n{''.join(frames)}KeyError: 1\n"
    (frame,) = read(log, exit_code=1, checkout=tmp_path).failures[0].frames
    assert frame.path == "src/shop/cart.py"


@pytest.mark.parametrize(
    ("command", "printed", "category", "advice"),
    [
        ("git merge latest", output("git-merge"), "config", "resolve the merge conflict"),
        ("./ci", "Error: a/b@v1 is not allowed to be used in c/d", "config", "allow the action"),
        ("./ci", "npm error You cannot publish over 1.0.0", "config", "raise the version"),
        ("./ci", "Error: NPM_TOKEN is missing", "config", "credentials"),
        ("./deploy --tag latest # then test", "error: no route", "build", ""),
        ("pip install pytest", "ERROR: the index is odd", "dependency", ""),
        ("npm run all", "> shop@1 lint\n> oddlint .\nerror: too long", "lint", ""),
        ('echo "Open it against dev"; exit 1', "Open it against dev", "config", ""),
        ("./check-links", "Error: a.example gave status 403", "lint", ""),
        ("./ci", "a.cc:3:9: error: code should be clang-formatted", "lint", ""),
        ("make test", "a: cannot use b\nFAIL\tshop [build failed]", "build", ""),
    ],
    ids=lambda value: value[:20],
)
def test_the_category_follows_from_what_failed(read, command, printed, category, advice):
    evidence = read(failed(printed, command))
    assert (evidence.category, evidence.retry) == (category, False)
    assert advice in evidence.brief.split("\n")[1]


def test_every_red_job_of_an_archive_is_named(read):
    jobs = {
        "0_gate": github(run_step("exit 1", "", 1)),
        "1_unit": failed(output("pytest")),
        "2_lint": failed(output("ruff")),
        "3_slow": github(run_step("make", CANCELLED)),
        "4_docs": github(run_step("make")),
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, log in jobs.items():
            archive.writestr(f"{name}.txt", log)
            archive.writestr(f"{name[2:]}/1_Run.txt", log)
    with unpacked(io.BytesIO(packed.getvalue())) as log:
        evidence = read(log.read_bytes())
    assert evidence.failures[0].tool == "pytest"
    assert [(f.job, f.tool) for f in evidence.failures if f.job] == [
        ("lint", "ruff"),
        ("gate", "unknown"),
    ]
    assert 'job "lint": F401' in evidence.brief


def test_the_versions_that_a_job_installed_and_its_date(read):
    installs = (
        "Requirement already satisfied: six>=1 in /v (from a) (1.16.0)\n"
        "Successfully installed Flask-2.0 ruamel.yaml-0.18.6 twice-1.0\n"
        "  Successfully uninstalled flask-2.0\nSuccessfully installed Flask-3.1 twice-2.0\n"
        " + rich==13.9.4\n  - Installing attrs (24.2.0)\npy311: idna==3.10,pytz==2025.1\n"
        "   Compiling serde v1.0.9\n   Compiling shop v0.1.0 (/src)\nUsing rake 13.0.6\n"
        "go: downloading golang.org/x/sys v0.31.0"
    )
    later = run_step("pip install late", "Successfully installed late-1.0")
    evidence = read(github(run_step("./set-up", installs), run_step("./ci", "no", 1), later))
    assert evidence.date == "2026-03-04T05:06:07Z"
    assert evidence.installed == {
        "six": "1.16.0", "Flask": "3.1", "ruamel.yaml": "0.18.6", "rich": "13.9.4",
        "attrs": "24.2.0", "idna": "3.10", "pytz": "2025.1", "serde": "1.0.9", "rake": "13.0.6",
        "golang.org/x/sys": "v0.31.0",
    }  # fmt: skip


def test_the_start_of_an_endless_line_is_its_message(read):
    message = read("Error: bad input " + "x" * 6_000_000 + "\n", exit_code=1).failures[0].message
    assert message.startswith("Error: bad input xxx")


def test_a_wrapper_is_not_followed_back_into_an_earlier_attempt(read):
    goal = "[ERROR] Failed to execute goal a:b on project c: You have 2 style violations.\n"
    first = read(failed(f"ERROR: mirror is odd\n{goal}{CHATTER * 3}{goal}")).failures[0]
    assert first.message.endswith("2 style violations.")


def test_a_test_that_is_killed_for_memory_is_named_and_may_be_retried(read):
    evidence = read(github(run_step("./ci", "=== RUN   TestBig\nError: logged", 137)))
    assert (evidence.failures[0].tests, evidence.retry_reason) == (("TestBig",), "out of memory")


@pytest.mark.parametrize(
    ("last", "first"), [("KeyError: 1", "KeyError"), ("OSError: failed", "Val")]
)
def test_the_crash_that_ended_the_step_goes_before_one_that_was_logged(read, last, first):
    stack = 'Traceback (most recent call last):\n  File "a.py", line 3, in <module>\n'
    log = failed(f"{stack}ValueError: stale\ncache rebuilt\n{stack}{last}")
    assert read(log).failures[0].message.startswith(first)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"test_a.txt": "a | 1\n\n>>> print('a', 'b', 'c', sep='\\n')\na\nB\nc\n"},
            "Differences (unified diff",
        ),
        (
            {
                "same.py": "def same(a, b):\n    assert a == b\n",
                "test_a.py": "from same import same\ndef test_a():\n    same(1, 2)\n",
            },
            "AssertionError$",
        ),
    ],
    ids=["a doctest's diff", "a helper's bare assert"],
)
def test_pytests_context_and_closing_line_are_no_part_of_the_message(read, project, files, message):
    project.write(files)
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=project.path, capture_output=True)
    assert f"{read(done.stdout, exit_code=1).failures[0].message}$".startswith(message)


def test_a_message_beside_a_bare_truth_value_gives_no_expected_value(read, project):
    test = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self):\n"
    project.write({"test_a.py": f"{test}        self.assertTrue(False, '1 != 2')\n"})
    done = subprocess.run([sys.executable, "-m", "unittest"], cwd=project.path, capture_output=True)
    (failure,) = read(done.stderr, exit_code=1).failures
    assert (failure.expected, failure.actual) == (None, None)
