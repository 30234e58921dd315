import io
import json
import os
import zipfile
from dataclasses import asdict

import pytest
from pydantic import TypeAdapter

from regreen.errors import InputError
from regreen.evidence import Stopped
from regreen.remote.collect import RemoteRun, open_remote, rerun
from regreen.remote.source import prune_clones
from tests.forges.shop import (
    COMMAND,
    GOOD,
    broken_shop,
    failing,
    green_job,
    red_job,
    red_merge_run,
    red_run,
)
from tests.forges.standins import Job
from tests.forges.standins.server import Reply
from tests.support import Project


def collected(target, project=None, **options):
    with open_remote(target, project and project.path, **options) as got:
        return got.run


def names(run):
    return [[job.name for job in group.jobs] for group in run.groups]


def test_a_url_alone_gives_a_clone_the_failure_and_the_last_green_run(forge, project, tmp_path):
    shop = broken_shop(forge, project)
    red = forge.add_run(shop.red, [red_job(forge, shop.red)])
    with open_remote(red.url, None, access=forge.access(), cache=tmp_path / "tenant") as got:
        assert got.cached and got.root.is_relative_to(tmp_path / "tenant")
        assert Project(got.root).git("show", f"{got.run.green.commit}:shop.py") == GOOD.strip()
        assert any(f"/jobs/{forge.runs[0].jobs[0].id}/" in r.path for r in forge.requests)
        assert "1 failed" in got.logs[red.jobs[0].id].read_text()
        assert forge.token not in (got.root / ".git/config").read_text()
    run = got.run
    assert (run.commit, run.green.commit, run.stop, run.moved) == (
        shop.red,
        shop.green,
        None,
        False,
    )
    assert "test_total" in run.evidence.failures[0].tests[0]
    assert TypeAdapter(RemoteRun).validate_python(json.loads(json.dumps(asdict(run)))) == run


@pytest.mark.slow
def test_every_kind_of_target_finds_the_run(forge, project):
    red, _, _ = red_merge_run(forge, project)
    other = forge.add_run(red.commit, [red_job(forge, red.commit)], branch="regreen/main-1")
    targets = [None, str(red.id), forge.path, f"{forge.path}@feature", forge.pull_url(red.pull)]
    for target in [*targets, forge.job_url(red, red.jobs[0])]:
        assert collected(target, project).id == red.id, target
    assert "own branch" in collected(other.url, project).stop.message


def test_a_branch_with_no_red_run_falls_back_on_the_repository(forge, project):
    red = red_run(forge, project)
    red.stale = True
    project.git("checkout", "-qb", "quiet")
    assert collected(None, project).id == red.id
    with pytest.raises(Stopped, match="quiet"):
        collected(f"{forge.path}@quiet", project)
    with pytest.raises(Stopped, match="is green"):
        collected(forge.runs[0].url, project)


def test_nothing_red_is_green_only_once_a_run_has_passed(forge, project):
    def outcome(target):
        with pytest.raises(Stopped) as nothing:
            collected(target, project)
        return nothing.value.stop.outcome

    commit = broken_shop(forge, project).red
    assert outcome(f"{forge.path}@main") == outcome(forge.runs[0].url) == "already_green"
    assert outcome(f"{forge.path}@mistyped") == "not_fixed"
    cancelled = forge.add_run(commit, [Job("test", "cancelled")])
    assert outcome(cancelled.url) == outcome(f"{forge.path}@main") == "not_fixed"


def test_the_merge_that_was_tested_is_fetched_and_the_checkout_left_alone(forge, project):
    red, head, merge = red_merge_run(forge, project)
    before = project.git("for-each-ref"), project.git("status", "--porcelain")
    run = collected(red.url, project)
    assert (run.head, run.commit, run.branch, run.pull_request) == (head, merge, "feature", 1)
    assert (run.green.branch, run.moved) == ("main", False)
    assert project.git("cat-file", "-t", merge) == "commit"
    assert (project.git("for-each-ref"), project.git("status", "--porcelain")) == before


def test_a_merge_that_is_gone_is_rebuilt_from_its_parents(github, project):
    red, _, merge = red_merge_run(github, project)
    tree = github.bare.git("rev-parse", f"{merge}^{{tree}}")
    github.bare.git("prune", "--expire=now")
    run = collected(red.url, project)
    assert project.git("rev-parse", f"{run.commit}^{{tree}}") == tree
    assert any("rebuilt" in note for note in run.notes)


def test_a_log_cannot_point_at_another_commit(github, project):
    shop = broken_shop(github, project)
    foreign = project.commit({"evil.py": ""})
    red = github.add_run(shop.red, [red_job(github, foreign)], event="pull_request")
    assert collected(red.url, project).commit == shop.red


def test_jobs_are_grouped_by_cause_across_pages(forge, project):
    commit, forge.page_size = broken_shop(forge, project).red, 2
    jobs = [
        red_job(forge, commit, "test (linux, 3.12)"),
        green_job(forge, commit, "test (linux, 3.11)"),
        red_job(forge, commit, "other", failing("test_other")),
        Job("test (mac, 3.11)", "cancelled", "The operation was canceled."),
        red_job(forge, commit, "test (mac, 3.12)", failing(seconds="1.20")),
    ]
    red = forge.add_run(commit, jobs)
    run = collected(red.url, project)
    assert names(run) == [["test (linux, 3.12)", "test (mac, 3.12)"], ["other"]]
    assert run.groups[0].shared.startswith("2 of 4 jobs") and "with 3.12," in run.groups[0].shared
    assert names(collected(red.url, project, job="other"))[0] == ["other"]
    with pytest.raises(InputError, match="choose one of"):
        collected(red.url, project, job="nothing")


def test_a_job_that_only_reports_on_others_is_no_cause_of_its_own(github, project):
    broken_shop(github, project)
    jobs = "jobs:\n  gate: {name: All green, needs: test, if: always()}\n  script: {}\n"
    commit = project.commit({".github/workflows/ci.yml": jobs})
    others = [red_job(github, commit, name, f"error: {name}") for name in ("All green", "script")]
    red = github.add_run(commit, [red_job(github, commit), *others])
    assert names(collected(red.url, project)) == [["test"], ["script"]]


def test_a_pass_in_another_attempt_means_flaky(forge, project):
    commit = broken_shop(forge, project).red
    red = forge.add_run(commit, [red_job(forge, commit), green_job(forge, commit, attempt=2)])
    for target in (red.url, f"{red.url}/attempts/1", forge.job_url(red, red.jobs[0])):
        run = collected(target, project)
        assert (run.flaky, run.evidence.retry, run.stop) == (True, True, None)
    rerun(run)
    assert forge.reruns == [red.id]


def test_a_green_job_of_the_same_name_is_no_sign_of_flakiness(github, project):
    commit = broken_shop(github, project).red
    jobs = [make(github, commit, attempt=n) for n in (1, 2) for make in (red_job, green_job)]
    lint = red_job(github, commit, "lint", failing("test_lint"))
    run = collected(github.add_run(commit, [*jobs, lint]).url, project)
    assert not run.flaky and names(run) == [["test"], ["lint"]]


def test_a_branch_that_is_green_again_halts_even_if_the_index_lags(forge, project):
    red = red_run(forge, project)
    later = project.commit({"shop.py": GOOD})
    forge.host(project)
    forge.add_run(later, [green_job(forge, later)], event="schedule")
    assert collected(red.url, project).stop is None
    forge.add_run(later, [green_job(forge, later)], stale=True)
    run = collected(red.url, project)
    assert (run.stop.outcome, run.moved, run.commit) == ("already_green", True, red.commit)
    assert run.green.commit == forge.runs[0].commit


@pytest.mark.slow
def test_a_branch_that_is_only_behind_is_told_to_update(forge, project):
    red_run(forge, project)
    project.git("checkout", "-qb", "feature")
    feature = project.commit({"new.py": ""})
    project.git("checkout", "-q", "main")
    mended = project.commit({"shop.py": GOOD})
    forge.host(project)
    red = forge.add_run(feature, [red_job(forge, feature)], branch="feature")
    assert "main fails in the same way" in " ".join(collected(red.url, project).notes)
    forge.add_run(mended, [green_job(forge, mended)])
    assert "update feature from main" in collected(red.url, project).stop.message
    own = forge.add_run(
        feature, [red_job(forge, feature, output=failing("test_new"))], branch="feature"
    )
    assert collected(own.url, project).stop is None


def test_a_forks_main_is_not_the_projects(forge, project):
    commit = broken_shop(forge, project).red
    pull = forge.add_pull("main", fork=True, commit=commit)
    red = forge.add_run(commit, [red_job(forge, commit)], event="pull_request", pull=pull)
    forge.add_run(commit, [green_job(forge, commit)], event="pull_request")
    run = collected(forge.pull_url(pull), project)
    assert (run.id, run.fork, run.pull_request, run.stop) == (red.id, True, pull.number, None)


def test_a_time_out_is_red_and_a_cancel_is_not(github, project):
    commit = broken_shop(github, project).red
    log = github.log(commit, COMMAND, "collecting ...\n##[error]The operation was canceled.", 0)
    note = (".github", 1, "The job has exceeded the maximum execution time of 10m0s")
    slow = github.add_run(commit, [Job("test", "cancelled", log, annotations=[note])])
    assert "maximum execution time" in collected(slow.url, project).evidence.brief
    with pytest.raises(Stopped, match="was cancelled"):
        collected(github.add_run(commit, [Job("test", "cancelled", log)]).url, project)


def test_a_lost_runner_means_retry_but_hides_no_real_failure(forge, project):
    commit = broken_shop(forge, project).red
    note = (".github", 1, "The hosted runner lost communication with the server.")
    details = {"annotations": [note], "extra": {"failure_reason": "runner_system_failure"}}
    lost = Job("lost", log=None, step=None, **details)
    evidence = collected(forge.add_run(commit, [lost]).url, project).evidence
    assert (evidence.category, evidence.retry) == ("infra", True)
    both = forge.add_run(
        commit, [Job("lost", log=None, step=None, **details), red_job(forge, commit)]
    )
    assert names(collected(both.url, project)) == [["test"], ["lost"]]


def test_a_run_that_never_started_is_a_fault_of_configuration(forge, project):
    commit = broken_shop(forge, project).red
    red = forge.add_run(commit, [], conclusion="failure", extra={"yaml_errors": "unknown key"})
    evidence = collected(red.url, project).evidence
    assert (evidence.category, evidence.retry) == ("config", False)
    assert evidence.failures[0].frames[0].path.endswith("ci.yml")


def junit(test):
    xml = f'<testsuite><testcase classname="t" name="{test}"><failure>assert 1 == 2</failure>'
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("coverage.xml", "<coverage/>")
        archive.writestr("../junit.xml", f"{xml}</testcase></testsuite>")
    return content.getvalue()


def test_the_jobs_own_report_names_the_tests_that_a_quiet_log_does_not(forge, project):
    commit = broken_shop(forge, project).red
    jobs = [red_job(forge, commit, "unit", "see the report"), green_job(forge, commit, "docs")]
    case = {"status": "failed", "classname": "t", "system_output": "assert 1 == 2"}
    suites = [{"name": n, "test_cases": [{**case, "name": f"in_{n}"}]} for n in ("docs", "unit")]
    artifacts = {f"junit-{name}": junit(f"in_{name}") for name in ("docs", "unit")}
    red = forge.add_run(commit, jobs, artifacts=artifacts, extra={"test_suites": suites})
    evidence = collected(red.url, project).evidence
    assert (evidence.category, evidence.failures[0].tests) == ("test", ("t::in_unit",))
    assert "assert 1 == 2" in evidence.brief and "in_docs" not in evidence.brief


def test_annotations_add_a_place_and_are_redacted(github, project):
    commit, secret = broken_shop(github, project).red, "ghp_" + "aB3dE5" * 6
    job = red_job(github, commit, output="failed", annotations=[("shop.py", 2, f"bad {secret}")])
    evidence = collected(github.add_run(commit, [job]).url, project).evidence
    assert evidence.failures[0].frames[0].path == "shop.py"
    assert "shop.py:2: bad" in evidence.brief and secret not in repr(evidence)


def test_child_pipelines_are_read_and_allowed_failures_are_not(gitlab, project):
    commit = broken_shop(gitlab, project).red
    allowed = red_job(gitlab, commit, "audit", extra={"allow_failure": True})
    parent = gitlab.add_run(commit, [allowed])
    parent.children["backend"] = gitlab.add_run(commit, [red_job(gitlab, commit)])
    assert names(collected(parent.url, project)) == [["backend / test"]]


def test_githubs_own_runs_are_not_the_projects(github, project):
    red = red_run(github, project)
    github.add_run(red.commit, [Job("Dependabot")], event="dynamic", workflow="Updates")
    assert collected(None, project).id == red.id


def test_a_token_that_cannot_see_a_time_out_is_named(github, project):
    cancelled = github.add_run(broken_shop(github, project).red, [Job("test", "cancelled")])
    github.refuse("GET .*/annotations", Reply({"message": "Resource not accessible"}, 403))
    with pytest.raises(Stopped, match=r"was cancelled.*'checks: read'"):
        collected(cancelled.url, project)


def test_unused_clones_and_old_commits_are_pruned(github, project, tmp_path, monkeypatch):
    red, cache = red_run(github, project, "feature"), tmp_path / "clones"
    with open_remote(red.url, None, cache=cache) as got:
        clone = Project(got.root)
    assert red.commit in clone.git("for-each-ref", "refs/regreen")
    monkeypatch.setattr("regreen.remote.source._today", lambda: 10**6)
    on_main = github.add_run(github.runs[0].commit, [red_job(github, github.runs[0].commit)])
    collected(on_main.url, cache=cache)
    assert red.commit not in clone.git("for-each-ref", "refs/regreen")
    prune_clones(cache)
    assert clone.path.exists()
    os.utime(clone.path / ".git/regreen.lock", (0, 0))
    prune_clones(cache)
    assert not list(cache.iterdir())
