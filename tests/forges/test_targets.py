import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.errors import InputError
from regreen.forges.access import Access, Host
from regreen.forges.protocol import Project, Target
from regreen.forges.targets import parse_target, project_of_remote
from regreen.remote.collect import is_remote_target

HUB, LAB = "https://github.com", "https://gitlab.com"
ACCESS = Access((Host("github", HUB), Host("gitlab", LAB), Host("gitlab", "https://x.test/lab")))
ON_HUB, ON_LAB = Project("github", HUB, "a/b"), Project("gitlab", LAB, "a/pipelines/c")


@pytest.mark.parametrize(
    ("text", "target"),
    [
        (f"{HUB}/a/b/actions/runs/7", Target(ON_HUB, 7)),
        (f"{HUB}/a/b/actions/runs/7/attempts/2?pr=1", Target(ON_HUB, 7, attempt=2)),
        (f"{HUB}/a/b/actions/runs/7/job/9#step:4:1", Target(ON_HUB, 7, job=9)),
        (f"{HUB}/a/b/runs/9?check_suite_focus=true", Target(ON_HUB, job=9)),
        ("https://www.GitHub.com/a/b/pull/3/checks", Target(ON_HUB, pull_request=3)),
        (f"{HUB}/a/b.git", Target(ON_HUB)),
        (f"{HUB}/a/b/tree/fix/it", Target(ON_HUB, branch="fix/it")),
        (f"{LAB}/a/pipelines/c/-/pipelines/7/failures", Target(ON_LAB, 7)),
        (f"{LAB}/a/pipelines/c/-/jobs/9", Target(ON_LAB, job=9)),
        (f"{LAB}/a/pipelines/c/-/merge_requests/3/diffs", Target(ON_LAB, pull_request=3)),
        (
            "https://x.test/lab/a/b/-/jobs/9",
            Target(Project("gitlab", "https://x.test/lab", "a/b"), job=9),
        ),
        (
            "https://me:pw@ghe.test/a/b/pull/3",
            Target(Project("github", "https://ghe.test", "a/b"), pull_request=3),
        ),
        (
            "https://lab.test/a/b/-/pipelines/7",
            Target(Project("gitlab", "https://lab.test", "a/b"), 7),
        ),
        ("a/b@release/1", Target(ON_HUB, branch="release/1")),
        ("a/pipelines/c", Target(ON_LAB)),
        ("7", Target(ON_HUB, 7)),
        (None, Target(ON_HUB, branch="work", or_any_branch=True)),
    ],
)
def test_targets(text, target):
    assert parse_target(text, ACCESS, [ON_HUB], "work") == target


@pytest.mark.parametrize(
    "text", [None, "7", "https://ci.test/job/1/console", f"{HUB}/../../user/pull/1", "https://[x"]
)
def test_what_names_no_run_is_bad_input(text):
    with pytest.raises(InputError):
        parse_target(text, ACCESS, [], None)


@given(st.lists(st.sampled_from(["/", "..", "a", "%2e", "%2F", "-", "/pull/1", "/-/jobs/1", "?"])))
def test_no_url_puts_another_path_into_a_request(parts):
    try:
        target = parse_target(f"https://x.test/{''.join(parts)}", ACCESS, [], None)
    except InputError:
        return
    assert not {"", ".", ".."} & set(target.project.path.split("/"))


@pytest.mark.parametrize(
    ("address", "project"),
    [
        ("git@github.com:a/b.git", ON_HUB),
        ("git@github.com-work:a/b", ON_HUB),
        ("ssh://git@ssh.github.com:443/a/b.git", ON_HUB),
        ("https://me:secret@github.com/a/b/", ON_HUB),
        ("https://gitlab.com/a/pipelines/c.git", ON_LAB),
        ("https://x.test/lab/a/b.git", Project("gitlab", "https://x.test/lab", "a/b")),
        ("https://github.com.evil.test/a/b", None),
        ("/srv/a/b.git", None),
    ],
)
def test_remotes(address, project):
    assert project_of_remote(address, ACCESS.hosts) == project


def test_files_are_not_targets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "12").touch()
    assert not any(map(is_remote_target, ["12", "-", "logs/ci.log", "./a/b", "/a/b", "../a"]))
    assert all(map(is_remote_target, ["13", "vercel/next.js", "a/b@v1.txt", f"{HUB}/a/b"]))


@pytest.mark.parametrize(
    ("variables", "holders"),
    [
        (
            {"GH_TOKEN": "t", "GITLAB_TOKEN": "l"},
            {"https://api.github.com": "t", f"{LAB}/api/v4": "l"},
        ),
        (
            {"GITHUB_TOKEN": "t", "GITHUB_SERVER_URL": "https://e.test/"},
            {"https://e.test/api/v3": "t"},
        ),
        (
            {"GH_TOKEN": "t\r\n", "GITHUB_API_URL": "https://e.test/api/v3"},
            {"https://e.test/api/v3": "t"},
        ),
        ({"GH_TOKEN": "t", "GH_HOST": "o.ghe.com"}, {"https://api.o.ghe.com": "t"}),
        ({"GH_TOKEN": "t", "GH_HOST": "e.test"}, {"https://api.github.com": "t"}),
        ({"GITLAB_TOKEN": "l", "CI_SERVER_URL": "https://l.test"}, {"https://l.test/api/v4": "l"}),
    ],
)
def test_a_token_belongs_to_one_host(variables, holders, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    access = Access.from_environment()
    assert {host.api_url: host.token for host in access.hosts if host.token} == holders
    assert access.host_of(Project("gitlab", "https://elsewhere.test", "a/b")).token is None


def test_gh_is_asked_for_its_login_but_not_shown_the_variables(tmp_path, monkeypatch):
    (tmp_path / "gh").write_text('#!/bin/sh\necho "${GH_ENTERPRISE_TOKEN:-login-for-$4}"\n')
    (tmp_path / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "for another host")
    project = Project("github", "https://e.test", "a/b")
    assert Access.from_environment().host_of(project).token == "login-for-e.test"
    assert Access((Host("github", project.server),)).host_of(project).token is None


def test_a_tenant_reaches_only_its_own_forges():
    with pytest.raises(InputError, match="not a forge that is set up"):
        Access((Host("gitlab", LAB),)).host_of(ON_HUB)


def test_a_malformed_address_names_its_variable(monkeypatch):
    monkeypatch.setenv("GITLAB_HOST", "https://a b:c")
    with pytest.raises(InputError, match="GITLAB_HOST"):
        Access.from_environment()
