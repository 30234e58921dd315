"""The second job trusts nothing from the first; and both, as the Action, under `act`."""

import json
import os
import random
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from regreen.commands import ci
from regreen.commands.ci import Offer, packed, second_job, unpacked
from regreen.commands.init import init
from regreen.errors import InputError
from regreen.repair.result import FixResult
from regreen.repo.repository import open_repository
from tests.forges.shop import (
    BAD,
    COMMAND,
    FILES,
    MENDED,
    TEST,
    broken_shop,
    failing,
    red_job,
    red_run,
)
from tests.forges.standins import Job
from tests.forges.standins.server import Reply
from tests.support import regreen

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
WORKFLOW = ROOT / "src/regreen/commands/workflows/github.yml"


def offer_for(project, files):
    with open_repository(project.path) as repository:
        red = repository.tree("HEAD")
        patched = red.with_files({name: text.encode() for name, text in files.items()})
        return Offer("fixed", "Proved.", red.diff(patched), patched.id, "Subtract it", "Why.")


def handed_over(red, offer):
    text = packed(offer).encode() if offer else b""
    return second_job(red.url, unpacked(text), lambda _: True, True, lambda _: None)


def test_a_handed_over_patch_is_published_with_its_words_made_inert(forge, project):
    red = red_run(forge, project)
    offer = offer_for(project, {"shop.py": MENDED})
    report = handed_over(red, replace(offer, title="[skip ci] @all", body="@all\n/merge"))
    (pull,), (comment,) = forge.pulls, forge.comments
    assert (report.outcome, report.url) == ("fixed", forge.pull_url(pull))
    assert pull.body.startswith("```") and "\n/merge" not in pull.body
    assert "[skip ci]" not in forge.bare.git("log", "-1", "--format=%B", pull.branch)
    assert report.url in comment.body and "assert 14 == 10" in report.summary


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"test_shop.py": TEST.replace("== 10", "> 0")}, "refused"),
        ({"shop.py": MENDED, "billing/rates.py": "RATE = 0\n"}, "protected_paths"),
    ],
)
def test_the_default_branchs_rules_judge_the_patch_again(github, project, files, said):
    shop = broken_shop(github, project, "feature")
    project.git("checkout", "-q", "main")
    project.commit({"regreen.toml": 'protected_paths = ["billing/"]'})
    project.git("checkout", "-q", "feature")
    github.host(project)
    red = github.add_run(shop.red, [red_job(github, shop.red)], branch="feature")
    assert said in handed_over(red, offer_for(project, files)).message
    assert not github.pulls and len(github.branches()) == 2


def test_another_tree_than_the_proved_one_is_not_published(github, project):
    red = red_run(github, project)
    offer = replace(offer_for(project, {"shop.py": MENDED}), tree="0" * 40)
    assert handed_over(red, offer).outcome == "not_fixed" and not github.pulls


def test_a_fork_gets_a_diagnosis_only(github, project):
    commit = broken_shop(github, project).red
    pull = github.add_pull("main", fork=True, commit=commit)
    red = github.add_run(commit, [red_job(github, commit)], event="pull_request", pull=pull)
    for offer in (None, offer_for(project, {"shop.py": MENDED})):
        assert handed_over(red, offer).outcome == "diagnosed"
    assert [comment.on for comment in github.comments] == ["1"] and github.pulls == [pull]


def test_a_cancelled_run_is_passed_over_in_silence(github):
    cancelled = github.add_run("0" * 40, [], conclusion="cancelled")
    report = handed_over(cancelled, None)
    assert "was cancelled" in report.message and not github.comments
    assert report.outcome == "not_fixed"


def test_a_patch_too_large_to_hand_over_goes_to_a_person():
    patch = random.Random(0).randbytes(ci.MAX_PACKED).hex()
    offer, _ = ci.report_of(Offer("fixed", "", patch), FixResult("fixed", ""))
    assert (offer.outcome, offer.patch) == ("needs_person", "")


def test_a_handover_that_unpacks_past_the_limit_is_refused():
    with pytest.raises(InputError, match="damaged"):
        unpacked(packed(Offer("fixed", " " * 17 * 1024**2)).encode())


@pytest.mark.parametrize("text", [b"not base64", b"AAAA", packed(Offer("a", "b")).encode()[:20]])
def test_a_damaged_handover_is_bad_input(text):
    with pytest.raises(InputError, match="damaged"):
        unpacked(text)


CHECKOUT = """
inputs: {{ref: {{}}, fetch-depth: {{}}, persist-credentials: {{}}}}
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        git clone -q {bare} . && git checkout -q ${{{{ inputs.ref }}}}
        git remote set-url origin {url}
"""
SET_UP = """\
name: CI
on: push
jobs:
  test:
    runs-on: ubuntu-latest
    strategy: {matrix: {flags: [-q]}}
    steps:
      - uses: actions/checkout@v4
      - run: echo "SHOP=open" >> "$GITHUB_ENV"
      - run: python3 -m unittest ${{ matrix.flags }}
"""
OPEN_SHOP = {
    "test_shop.py": """\
import os
import unittest

from shop import total

os.environ["SHOP"]


class Total(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([5, 7], 2), 10)
"""
}


def act(github, project, tmp_path, event, payload):
    """The repository's workflows as they are. What GitHub would provide is the stand-in's."""
    action = (ROOT / "action.yml").read_text()
    action = re.sub(r'(a sandbox.\n +default:) "true"', r'\1 "false"', action)
    by_job = f"(inputs.job == 'publish' && '{github.token}' || '{github.read_token}')"
    pinned = re.search(r"actions/checkout@\w+", WORKFLOW.read_text())[0]
    actions = {
        "acme/regreen@v1": action.replace("inputs.token", by_job),
        pinned: CHECKOUT.format(bare=github.bare.path, url=f"{github.url}/{github.path}.git"),
    }
    (tmp_path / "event.json").write_text(json.dumps(payload))
    argv = [
        *("act", event, "--eventpath", tmp_path / "event.json"),
        *("-P", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-"),
        *("--action-offline-mode", "--no-cache-server", "--cache-server-addr=127.0.0.1"),
        *("--artifact-server-addr=127.0.0.1", "--secret", "GITHUB_TOKEN=never-used-here"),
        *("--env", f"GITHUB_SERVER_URL={github.url}"),
        *("--env", f"GITHUB_API_URL={github.url}/api/v3"),
    ]
    for number, (name, text) in enumerate(actions.items()):
        (folder := tmp_path / f"action-{number}").mkdir(exist_ok=True)
        (folder / "action.yml").write_text(text)
        argv += ["--local-repository", f"{name}={folder}"]
    env = {name: value for name, value in os.environ.items() if name != "GH_TOKEN"}
    env |= {"ACT_DISABLE_VERSION_CHECK": "1", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    env |= {"XDG_CONFIG_HOME": str(tmp_path / "config"), "DOCKER_HOST": f"unix://{tmp_path}/none"}
    return subprocess.run(
        argv, cwd=project.path, env=env, capture_output=True, text=True, timeout=900
    )


def follow(github, project, tmp_path, red):
    about = {"html_url": red.url, "head_sha": red.commit, "conclusion": "failure"}
    about["head_repository"] = {"id": 1}
    event = {"action": "completed", "workflow_run": about, "repository": {"id": 1}}
    done = act(github, project, tmp_path, "workflow_run", event)
    assert done.returncode == 0 and github.pulls, done.stdout + done.stderr
    (pull,), (comment,) = github.pulls, github.comments
    assert github.bare.git("show", f"{pull.branch}:shop.py") == MENDED.strip()
    assert github.pull_url(pull) in comment.body and not pull.body.startswith("```")
    return done.stdout


def shop_with_regreen(github, project, in_job):
    project.commit({**FILES, **OPEN_SHOP, ".github/workflows/ci.yml": SET_UP})
    init(project.path, "github", "acme/regreen@v1", force=False, in_job=in_job)
    project.commit({}, "Add regreen")
    commit = project.commit({"shop.py": BAD}, "Tidy up labels")
    github.host(project)
    command, env = "python3 -m unittest -q", os.environ | {"SHOP": "open"}
    done = subprocess.run(
        command.split(), cwd=project.path, env=env, capture_output=True, text=True
    )
    return commit, Job("test (-q)", "failure", github.log(commit, command, done.stderr))


@pytest.mark.needs("act")
def test_the_generated_workflow_opens_a_pull_request(github, project, tmp_path):
    commit, job = shop_with_regreen(github, project, in_job=False)
    said = follow(github, project, tmp_path, github.add_run(commit, [job]))
    assert "### regreen: fixed" in said and "### CI is red" in said  # the summaries


@pytest.mark.needs("act")
def test_the_step_in_the_red_job_opens_a_pull_request(github, project, tmp_path):
    commit, job = shop_with_regreen(github, project, in_job=True)
    red = act(github, project, tmp_path, "push", {"ref": "refs/heads/main"})
    assert red.returncode == 1 and "### regreen: fixed" in red.stdout, red.stdout + red.stderr
    handover = "\n".join(re.findall("regreen-handover .*", red.stdout))
    job = replace(job, log=f"{job.log}{handover}\n")
    follow(github, project, tmp_path, github.add_run(commit, [job]))


def test_gitlabs_after_script_proves_a_fix_that_the_log_carries(gitlab, project, monkeypatch):
    pipeline = f"test: {{script: [export SHOP=open, {COMMAND}]}}"
    project.commit({**FILES, **OPEN_SHOP, ".gitlab-ci.yml": pipeline})
    commit = project.commit({"shop.py": BAD}, "Tidy up labels")
    gitlab.host(project)
    project.write({"left-by-the-job.xml": ""})
    monkeypatch.setenv("CI_JOB_NAME", "test")
    monkeypatch.delenv("GITHUB_JOB", raising=False)
    said = regreen("ci", "in-job", cwd=project.path).stdout
    forged = "\n".join(ci.as_log_lines(Offer("fixed", "", "not a patch")))
    job = red_job(gitlab, commit, output=f"{forged}\n{failing()}")
    red = gitlab.add_run(commit, [replace(job, log=job.log + said)])
    assert not second_job(red.url, None, lambda _: True, False, print).url
    assert second_job(red.url, None, lambda _: True, False, print, from_logs=True).url, said
    assert gitlab.bare.git("show", f"{gitlab.pulls[0].branch}:shop.py") == MENDED.strip()


def test_a_questions_options_are_in_the_comment_as_text(github, project):
    options = (("Take it back @all", "-a\n+b\n"), ("Follow it", "+```\n"))
    handed_over(red_run(github, project), Offer("needs_person", "Which?", options=options))
    (comment,) = github.comments
    assert "**Option 2:** Follow it" in comment.body and "```diff\n-a\n+b" in comment.body
    assert " @all" not in comment.body and not github.pulls


def test_a_repository_without_commit_comments_still_gets_its_report(github, project):
    github.refuse("POST .*/commits/.*/comments", Reply({"message": "Comments are disabled"}, 403))
    report = handed_over(red_run(github, project), Offer("needs_person", "Which?"))
    assert "Which?" in report.summary and not github.comments
