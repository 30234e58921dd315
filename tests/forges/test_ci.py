"""The second job trusts nothing from the first; and both, as the Action, under `act`."""

import json
import os
import random
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from regreen.commands import ci
from regreen.commands.ci import Offer, packed, second_job, unpacked
from regreen.commands.init import init
from regreen.errors import InputError
from regreen.remote.publish import Publication
from regreen.repo.trees import open_repository
from tests.forges.shop import MENDED, TEST, broken_shop, red_job, red_run
from tests.support import new_project

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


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
    offer = ci._offer_of(Publication(None, patch, "tree", "title", "body"))
    assert (offer.outcome, offer.patch) == ("needs_person", "")


def test_a_handover_that_unpacks_past_the_limit_is_refused():
    with pytest.raises(InputError, match="damaged"):
        unpacked(packed(Offer("fixed", " " * 17 * 1024**2)).encode())


@pytest.mark.parametrize("text", [b"not base64", b"AAAA", packed(Offer("a", "b")).encode()[:20]])
def test_a_damaged_handover_is_bad_input(text):
    with pytest.raises(InputError, match="damaged"):
        unpacked(text)


@pytest.mark.needs("act")
def test_the_generated_workflow_opens_a_pull_request(github, project, tmp_path):
    red = red_run(github, project)
    runner = new_project(tmp_path / "runner")
    init(runner.path, "github", "acme/regreen@v1", force=False)
    path = runner.path / ".github/workflows/regreen.yml"
    workflow = yaml.safe_load(path.read_text())
    workflow["on"] = workflow.pop(True)
    # What GitHub itself would provide: the checkout, and a token with each job's permissions.
    for job, token in zip(
        workflow["jobs"].values(), (github.read_token, github.token), strict=True
    ):
        action = job["steps"][-1]
        action["with"] |= {"token": token, "install": "false"}
        job["steps"] = [action]
    runner.commit({str(path): yaml.safe_dump(workflow)})
    (tmp_path / "action").mkdir()
    (tmp_path / "action/action.yml").write_bytes((ROOT / "action.yml").read_bytes())
    about = {"html_url": red.url, "conclusion": "failure", "head_repository": {"id": 1}}
    event = {"action": "completed", "workflow_run": about, "repository": {"id": 1}}
    (tmp_path / "event.json").write_text(json.dumps(event))
    argv = [
        *("act", "workflow_run", "--eventpath", tmp_path / "event.json"),
        *("-P", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-"),
        *("--local-repository", f"acme/regreen@v1={tmp_path / 'action'}", "--action-offline-mode"),
        *("--no-cache-server", "--cache-server-addr=127.0.0.1", "--artifact-server-addr=127.0.0.1"),
        *("--env", f"GITHUB_SERVER_URL={github.url}", "--secret", "GITHUB_TOKEN=never-used-here"),
        *("--env", f"GITHUB_API_URL={github.url}/api/v3"),
    ]
    env = {name: value for name, value in os.environ.items() if name != "GH_TOKEN"}
    env |= {"ACT_DISABLE_VERSION_CHECK": "1", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    env |= {"XDG_CONFIG_HOME": str(tmp_path / "config"), "DOCKER_HOST": f"unix://{tmp_path}/none"}
    done = subprocess.run(
        argv, cwd=runner.path, env=env, capture_output=True, text=True, timeout=600
    )

    assert done.returncode == 0, done.stdout + done.stderr
    (pull,), (comment,) = github.pulls, github.comments
    assert github.bare.git("show", f"{pull.branch}:shop.py") == MENDED.strip()
    assert github.pull_url(pull) in comment.body and not pull.body.startswith("```")
    assert "### regreen: fixed" in done.stdout and "### CI is red" in done.stdout  # the summaries


def test_a_questions_options_are_in_the_comment_as_text(github, project):
    options = (("Take it back @all", "-a\n+b\n"), ("Follow it", "+```\n"))
    handed_over(red_run(github, project), Offer("needs_person", "Which?", options=options))
    (comment,) = github.comments
    assert "**Option 2:** Follow it" in comment.body and "```diff\n-a\n+b" in comment.body
    assert " @all" not in comment.body and not github.pulls
