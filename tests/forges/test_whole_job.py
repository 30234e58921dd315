"""From a run's URL to a diagnosis, and to a pull request, through the real command line."""

import threading

import pytest

from regreen.forges import inert
from tests.forges.shop import (
    BAD,
    COMMAND,
    GOOD,
    MENDED,
    TEST,
    broken_shop,
    green_job,
    red_job,
    red_merge_run,
    red_run,
)
from tests.forges.standins import Job
from tests.support import regreen

LEGS = [
    f"test ({system}, 3.{minor})"
    for system in ("linux", "macos", "windows", "alpine")
    for minor in range(10, 15)
]


@pytest.fixture(autouse=True)
def few_repeats(monkeypatch):
    monkeypatch.setenv("REGREEN_REPEATS", "2")


def matrix(forge, commit, is_red):
    return [
        red_job(forge, commit, leg)
        if is_red(leg)
        else Job(leg, "cancelled", "The operation was canceled.")
        if "alpine" in leg
        else green_job(forge, commit, leg)
        for leg in LEGS
    ]


@pytest.mark.parametrize(
    ("is_red", "shared"),
    [
        (
            lambda leg: "windows" in leg,
            "5 of 20 jobs of the matrix fail this way: those with windows",
        ),
        (lambda leg: True, "20 of 20 jobs of the matrix fail this way"),
    ],
    ids=["five red", "all red"],
)
def test_a_twenty_job_matrix_gives_one_diagnosis_in_forty_requests(
    github, project, tmp_path, is_red, shared
):
    shop = broken_shop(github, project)
    github.add_run(shop.green, [green_job(github, shop.green, leg) for leg in LEGS])
    red = github.add_run(shop.red, matrix(github, shop.red, is_red))
    project.commit({"shop.py": None, "test_shop.py": None, "store.py": "# rewritten\n"})
    github.host(project)
    github.together = threading.Barrier(4)  # one log after another would never get past it

    answer = regreen("explain", red.url, "--json", cwd=tmp_path).json

    (failure,) = answer["failures"]
    assert (failure["tests"], answer["category"]) == (["test_shop.py::test_total"], "test")
    assert (answer["commit"], answer["baseline"]) == (shop.red, shop.green)
    assert "shop.py" in [candidate["path"] for candidate in answer["candidates"][:2]]
    counted, moved = answer["notes"]
    assert counted.startswith(shared) and "main has moved on" in moved
    assert len(github.requests) <= 40 and not github.together.broken
    assert len(github.downloads) == sum(map(is_red, LEGS)) + 1  # and the green one


@pytest.mark.slow
def test_a_url_becomes_exactly_one_pull_request(forge, project, tmp_path):
    red, head, _ = red_merge_run(forge, project)
    before = forge.branches()

    unapproved = regreen("fix", red.url, "--pr", "--json", cwd=tmp_path)
    assert (unapproved.exit_code, unapproved.json.get("reason")) == (3, "approval"), unapproved
    assert forge.branches() == before

    answers = [
        regreen("publish", unapproved.json["run"], "--yes", "--json"),
        regreen("fix", red.url, "--pr", "--yes", "--json", cwd=tmp_path),
    ]
    for answer in answers:
        assert (answer.exit_code, answer.json.get("outcome")) == (0, "fixed"), answer
        assert answer.json["pull_request"]["url"] == forge.pull_url(forge.pulls[-1])
    _, pull = forge.pulls
    assert (pull.base, pull.draft) == ("feature", True)  # a restore is only ever a draft
    assert forge.branches().keys() - before.keys() == {pull.branch}
    assert before.items() <= forge.branches().items()
    assert forge.bare.git("rev-parse", f"{pull.branch}^") == head
    assert forge.bare.git("show", f"{pull.branch}:shop.py") == MENDED.strip()
    description = answers[-1].json["pull_request"]["body"]
    assert "python -m pytest" in description and pull.body.startswith(description.strip())
    assert inert.guarded(description) == description


@pytest.mark.slow
def test_a_stored_patch_follows_a_branch_that_moved_only_by_a_new_proof(github, project):
    red = red_run(github, project)
    stored = regreen("fix", red.url, "--pr", "--json", cwd=project.path).json["run"]
    later = project.commit({"README": "A shop.\n"})
    github.host(project)
    stale = regreen("publish", stored, "--yes")
    assert (stale.exit_code, github.pulls) == (1, [])
    advised = stale.stdout.partition("regreen ")[2].split()
    answer = regreen(*advised, "--yes", cwd=project.path)
    assert answer.exit_code == 0, answer
    assert github.bare.git("rev-parse", f"{github.pulls[0].branch}^") == later


@pytest.mark.slow
def test_a_local_failure_becomes_a_pull_request_without_the_uncommitted_work(github, project):
    red = red_run(github, project).commit
    project.write({"notes.txt": "mine"})
    words = ("--baseline", "HEAD~", "--pr", "--yes", "--", "python", "-m", "pytest", "-q")
    answer = regreen("fix", *words, cwd=project.path)
    assert answer.exit_code == 0, answer
    (pull,) = github.pulls
    assert github.pull_url(pull) in answer.stdout
    assert github.bare.git("diff", "--name-only", red, pull.branch) == "shop.py"


@pytest.mark.slow
def test_a_flaky_run_is_offered_a_rerun_and_no_patch(github, project):
    commit = broken_shop(github, project).red
    red = github.add_run(commit, [green_job(github, commit), red_job(github, commit, attempt=2)])
    offered = regreen("fix", red.url, "--pr", "--yes", "--json", cwd=project.path)
    assert (offered.exit_code, offered.json["outcome"], github.reruns) == (1, "retry", [])
    regreen("fix", red.url, "--rerun", cwd=project.path)
    assert (github.reruns, github.pulls) == ([red.id], [])


def test_a_missing_token_exits_4_with_the_remedy(github, project, monkeypatch):
    red = red_run(github, project)
    monkeypatch.delenv("GH_TOKEN")
    answer = regreen("explain", red.url, "--json", cwd=project.path)
    assert answer.exit_code == 4 and "set GH_TOKEN" in answer.json["error"]


@pytest.mark.slow
def test_two_packages_that_fail_in_the_same_words_are_two_faults(github, project, tmp_path):
    workflow = (
        "jobs:\n  test:\n    strategy: {matrix: {package: [api, web]}}\n    steps:\n"
        f"      - run: {COMMAND}\n        working-directory: ${{{{ matrix.package }}}}\n"
    )
    files = {".github/workflows/ci.yml": workflow}
    for package in ("api", "web"):
        files |= {f"{package}/shop.py": GOOD, f"{package}/test_shop.py": TEST}
    project.commit(files)
    red = project.commit({"api/shop.py": BAD, "web/shop.py": BAD}, "Tidy up")
    github.host(project)
    run = github.add_run(red, [red_job(github, red, f"test ({name})") for name in ("api", "web")])
    result = regreen("fix", run.url, "--json", cwd=tmp_path).json
    assert [job["status"] for job in result["jobs"]] == ["proved", "unverified"]
    assert result["reason"] == "validation_incomplete"
