import os
import pty
import subprocess
import sys
from dataclasses import replace

import pytest

from regreen.commands.feedback import record_feedback
from regreen.commands.resume import find_run
from regreen.errors import InputError, ServiceError
from regreen.remote.collect import open_remote
from regreen.remote.comment import comment
from regreen.remote.publish import local_destination, publish
from regreen.trace import Feedback, Handover, open_store
from tests.forges.shop import (
    GOOD,
    MENDED,
    failing,
    green_job,
    prepared,
    red_job,
    red_merge_run,
    red_run,
)
from tests.forges.standins.server import Reply
from tests.support import new_project, regreen

pytestmark = pytest.mark.slow


def remote(red, project):
    with open_remote(red.url, project.path) as got:
        return got.run


def ready(forge, project, **options):
    run = remote(red_run(forge, project), project)
    return prepared(project, run.destination, run.commit, **options)[:2]


def approved(publication, trace, **options):
    return publish(publication, lambda _: True, trace=trace, **options)


def test_one_request_for_each_cause_with_a_cap_on_attempts(forge, project):
    trace, publication = ready(forge, project)
    red = forge.branches()["main"]
    first, again = approved(publication, trace), approved(publication, trace)
    assert (first.action, again.action, again.commit) == ("opened", "unchanged", first.commit)
    assert forge.branches() == {"main": red, first.branch: first.commit}
    assert (
        forge.bare.git("show", "-s", "--format=%T %P", first.commit) == f"{publication.tree} {red}"
    )
    others = [{"shop.py": f"{MENDED}# {n}\n".encode()} for n in range(3)]
    results = [
        approved(prepared(project, publication.destination, red, f)[1], trace) for f in others
    ]
    assert [result.action for result in results[:2]] == ["updated", "updated"]
    assert "has had 3 patches" in results[2].message
    assert [(pull.branch, pull.base) for pull in forge.pulls] == [(first.branch, "main")]


def test_nothing_is_pushed_without_approval_and_it_can_be_given_later(forge, project):
    trace, publication = ready(forge, project)
    refused = regreen("publish", trace.id, "--json")
    assert (refused.exit_code, refused.json["reason"]) == (3, "approval")
    assert list(forge.branches()) == ["main"] and not forge.pulls
    done = regreen("publish", "last", "--yes", "--json")
    assert done.json["pull_request"]["url"] == forge.pull_url(forge.pulls[0])
    assert forge.bare.git("rev-parse", f"{publication.branch}^{{tree}}") == publication.tree
    assert regreen("feedback").stdout == f"{forge.pull_url(forge.pulls[0])}  open  CI not_run\n"


def test_last_is_the_fix_started_here_whatever_project_it_is_about(project, tmp_path, monkeypatch):
    def fixed(repository, started_in):
        run = open_store().start("fix", "mend it", repository)
        run.add(Handover("collect", {"request": {"repo": started_in and str(started_in)}}))
        return run.id

    ours = fixed("example.com/acme/other", project.path / "docs")
    fixed("example.com/acme/other", None)
    fixed(str(project.path), new_project(tmp_path / "elsewhere").path)
    fixed("example.com/acme/nested", new_project(project.path / "nested").path)
    monkeypatch.chdir(project.path)
    assert find_run(open_store(), "last", "collect") == ours


@pytest.mark.parametrize(("answer", "exit_code"), [(b"y\n", 0), (b"\n", 3)])
def test_the_prompt_shows_the_diff(github, project, answer, exit_code):
    trace, _ = ready(github, project)
    terminal, device = pty.openpty()
    os.write(terminal, answer)
    argv = [sys.executable, "-m", "regreen", "publish", trace.id]
    done = subprocess.run(argv, stdin=device, stderr=device, stdout=subprocess.PIPE, timeout=120)
    shown = os.read(terminal, 65536).decode()
    for descriptor in (terminal, device):
        os.close(descriptor)
    assert "+    return sum(prices) - discount" in shown and "against main?" in shown
    assert (done.returncode, len(github.pulls)) == (exit_code, int(exit_code == 0))


def test_a_patch_made_on_a_merge_is_proved_again_on_the_branchs_head(forge, project):
    red, head, _ = red_merge_run(forge, project)
    run = remote(red, project)
    trace, publication, proved_on = prepared(project, run.destination, run.commit)
    done = approved(publication, trace)
    assert proved_on == [head] and forge.pulls[-1].base == "feature"
    assert forge.bare.git("diff", "--name-only", head, done.commit) == "shop.py"


def test_uncommitted_work_is_never_published(forge, project):
    red = red_run(forge, project).commit
    project.write({"private.txt": "mine", "test_shop.py": "# half done\n"})
    trace, publication, proved_on = prepared(project, local_destination(project.path, "cause"))
    done = approved(publication, trace)
    assert proved_on == [red]
    assert forge.bare.git("diff", "--name-only", red, done.commit) == "shop.py"


@pytest.mark.parametrize(
    ("words", "said"),
    [(["-b", "new"], "push it"), (["--detach"], "check one out"), (["-b", "regreen/x"], "own")],
)
def test_a_local_fix_needs_a_pushed_branch(github, project, words, said):
    red_run(github, project)
    project.git("checkout", "-q", *words)
    with pytest.raises(InputError, match=said):
        local_destination(project.path, "cause")


def test_a_branch_that_moves_even_during_the_prompt_gets_nothing(github, project):
    trace, publication = ready(github, project)

    def approve_slowly(_):
        project.commit({"later.txt": ""})
        github.host(project)
        return True

    for approve in (approve_slowly, pytest.fail):
        assert "nothing was pushed" in publish(publication, approve, trace=trace).message
    assert list(github.branches()) == ["main"]


def test_a_branch_that_was_mended_meanwhile_gets_nothing(forge, project):
    trace, publication = ready(forge, project)
    red, mended = forge.branches()["main"], project.commit({"shop.py": GOOD})
    forge.host(project)
    assert prepared(project, publication.destination, red)[1].reason == "validation_incomplete"
    forge.add_run(mended, [green_job(forge, mended)])
    assert approved(publication, trace).outcome == "already_green"


def test_what_people_did_to_the_request_is_respected(github, project):
    trace, publication = ready(github, project)
    done = approved(publication, trace)
    github.pulls[0].state = "closed"
    assert "was closed" in approved(publication, trace).message
    github.pulls[0].state = "open"
    theirs = github.bare.git("commit-tree", publication.tree, "-p", done.commit, "-m", "Polish")
    github.bare.git("update-ref", f"refs/heads/{done.branch}", theirs)
    assert "leaves it alone" in approved(publication, trace).message
    assert (github.branches()[done.branch], len(github.pulls)) == (theirs, 1)


def test_a_fork_gets_no_request(github, project):
    trace, publication = ready(github, project)
    to = publication.destination
    forked = replace(publication, destination=replace(to, run=replace(to.run, fork="a/b")))
    assert "fork" in approved(forked, trace).message and not github.pulls


def test_after_a_failure_the_patch_is_kept_and_publishing_goes_on(github, project):
    trace, publication = ready(github, project)
    with pytest.raises(ServiceError, match=f"contents: write.*regreen publish {trace.id}"):
        approved(publication, trace, access=github.access(github.read_token))
    said = "GitHub Actions is not permitted to create or approve pull requests."
    github.refuse("POST .*/pulls", Reply({"message": said}, 403))
    with pytest.raises(ServiceError, match="Settings > Actions"):
        approved(publication, trace)
    pushed = github.branches()[publication.branch]
    assert approved(publication, trace).commit == pushed and len(github.pulls) == 1


def test_where_git_is_not_served_over_http_the_advertised_address_is_used(forge, project):
    forge.other_address = forge.bare.path.as_uri()
    forge.refuse("info/refs", Reply(b"", 403), times=100)
    trace, publication = ready(forge, project)
    with pytest.raises(ServiceError):
        approved(publication, trace, access=forge.access())
    assert approved(publication, trace).branch in forge.branches()


def test_a_lost_answer_opens_no_second_request(forge, project):
    trace, publication = ready(forge, project)
    forge.refuse("POST .*/(pulls|merge_requests)", Reply(b"", 502), after=True)
    assert approved(replace(publication, draft=True), trace).number == 1
    assert [pull.draft for pull in forge.pulls] == [True]


def test_an_apps_commit_is_made_by_github_so_that_it_is_signed(github, project, monkeypatch):
    github.token = "ghs_1_" + "a.b" * 20
    monkeypatch.setenv("GH_TOKEN", github.token)
    files = {"shop.py": MENDED.encode(), "a dir/né.bin": b"\0\xff", ".gitignore": None}
    trace, publication = ready(github, project, files=files)
    commit = approved(publication, trace).commit
    assert github.bare.git("show", "-s", "--format=%cn %T", commit) == f"GitHub {publication.tree}"


@pytest.mark.needs("ssh-keygen")
def test_a_persons_commit_is_signed_as_their_git_signs(github, project, tmp_path, monkeypatch):
    trace, publication = ready(github, project)
    subprocess.run(["ssh-keygen", "-qted25519", "-N", "", "-f", tmp_path / "key"], check=True)
    config = f"[commit]\ngpgSign = true\n[gpg]\nformat = ssh\n[user]\nsigningKey = {tmp_path}/key\n"
    (tmp_path / "config").write_text(config)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    assert "SSH SIGNATURE" in github.bare.git("cat-file", "-p", approved(publication, trace).commit)


def test_feedback_is_recorded_when_it_changes(forge, project):
    trace, publication = ready(forge, project)
    done = approved(publication, trace)
    forge.add_run(done.commit, [red_job(forge, done.commit)], branch=done.branch)
    for _ in range(2):
        record_feedback(trace)
    forge.add_run(done.commit, [green_job(forge, done.commit)], branch=done.branch)
    forge.pulls[0].state, forge.pulls[0].reopened = "merged", True
    record_feedback(trace)
    seen = [(each.state, each.ci, each.reopened) for each in trace.load().all(Feedback)]
    assert seen == [("open", "red", False), ("merged", "green", True)]


@pytest.mark.parametrize("on_pull", [True, False])
def test_one_comment_is_kept_up_to_date(forge, project, on_pull):
    red = red_run(forge, project, "feature")
    place = forge.add_pull("feature").number if on_pull else red.commit
    copied = forge.add_comment(place, "<!-- regreen diagnosis -->", "stranger")
    url = comment(remote(red, project))
    hostile = failing("test_new").replace("E        +", "```\n/merge\n@all\nE        +")
    later = red_job(forge, red.commit, "@all <img src=x>", hostile)
    assert comment(remote(forge.add_run(red.commit, [later], branch="feature"), project)) == url
    _, own = forge.comments
    assert (own.on, copied.body) == (str(place), "<!-- regreen diagnosis -->")
    assert "test_new" in own.body and "test_total" not in own.body
    assert "\n/merge" not in own.body and "`@all <img src=x>`" in own.body


def test_two_red_workflows_share_the_comment_until_the_next_commit(github, project):
    red = red_run(github, project, "feature")
    github.add_pull("feature")
    lint = red_job(github, red.commit, output=failing("test_lint"))
    for run in (red, github.add_run(red.commit, [lint], branch="feature", workflow="Lint")):
        comment(remote(run, project))
    assert "test_total" in github.comments[0].body and "test_lint" in github.comments[0].body
    later = project.commit({"a": ""})
    comment(remote(github.add_run(later, [red_job(github, later)], branch="feature"), project))
    assert len(github.comments) == 1 and "test_lint" not in github.comments[0].body
