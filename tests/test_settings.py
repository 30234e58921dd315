from dataclasses import fields

import pytest
from pydantic import TypeAdapter, ValidationError

from regreen.cli.main import cli
from regreen.errors import InputError
from regreen.repo.checkout import repository_name, settings_of
from regreen.settings import Settings, load_settings, load_trusted_settings
from tests.support import regreen


def from_file(text, name="regreen.toml", **more):
    return load_trusted_settings({name: text.encode()}.get, **more)


def test_flags_outrank_variables_which_outrank_the_file(monkeypatch):
    monkeypatch.setenv("REGREEN_ROUNDS", "2")
    monkeypatch.setenv("REGREEN_TIMEOUT", "2")
    monkeypatch.setenv("REGREEN_SETUP", '["make"]')
    settings = from_file("rounds = 1\ntimeout = 1\nmax-cost = 1", flags={"rounds": 3})
    assert settings == Settings(rounds=3, timeout=2, max_cost=1, setup=("make",))


def test_a_flag_s_agent_replaces_the_file_s_model():
    settings = from_file("[tool.regreen]\nmodel = 'a:b'", "pyproject.toml", flags={"agent": "x"})
    assert (settings.model, settings.agent) == (None, "x")


def test_a_file_saved_on_windows_reads_the_same():
    assert from_file("\ufeffrounds = 2\r\n") == from_file("rounds = 2\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rounds = 'many'", "setting rounds"),
        ("rounds = 0", "above zero"),
        ("tool = 1", "must be a table"),
        ("no_sandbox = true", "pass --no-sandbox"),
        ("rounds = ", "line 1|end of document"),
        ("services = ['mysql']", "postgres"),
        ("[[constraints]]\nid = 'a'\nrule = 'b'\npath = ['c']", "constraints.0.path"),
    ],
)
def test_a_bad_setting_is_named(text, message):
    with pytest.raises(InputError, match=message):
        from_file(text)


def test_a_fork_s_code_supplies_no_settings(project):
    own = project.commit({"regreen.toml": "rounds = 3\n"})
    project.git("remote", "add", "origin", "https://example.com/a/b")
    project.git("update-ref", "refs/remotes/origin/HEAD", own)
    project.commit({"regreen.toml": "agent = 'theirs'\nallow = ['test_change']\n"})
    trusting = {"trust_settings": True}
    assert settings_of(project.path, trusting).agent == "theirs"
    assert settings_of(project.path, trusting, foreign=True).agent is None
    project.git("config", "branch.main.merge", "refs/pull/7/head")
    assert settings_of(project.path, {}) == Settings(rounds=3)
    project.git("switch", "-q", "--detach")
    project.git("branch", "-qD", "main")
    assert settings_of(project.path, {}) == Settings(rounds=3)


def test_a_misspelt_variable_is_named(monkeypatch):
    monkeypatch.setenv("REGREEN_MODEL_KEY", "another part's")
    monkeypatch.setenv("REGREEN_MODLE", "a:b")
    with pytest.raises(InputError, match="REGREEN_MODLE is unknown: did you mean REGREEN_MODEL"):
        load_settings()


@pytest.mark.parametrize(
    "url", ["https://me:pw@example.com/a/b.git", "git@example.com:a/b", "ssh://example.com:22/a/b/"]
)
def test_every_clone_has_the_same_name(project, url):
    project.git("remote", "add", "origin", url)
    assert repository_name(project.path) == "example.com/a/b"


@pytest.mark.parametrize(
    "line",
    ["agent = 'a'", "model = 'a:b'", "network = true", "readable = ['/']", "max_cost = 900"],
)
def test_a_setting_that_reaches_out_is_ignored_until_trusted(project, line):
    project.commit({"regreen.toml": f"{line}\nrounds = 2\nmax_tokens = 9\n"})
    said = []
    assert settings_of(project.path, {}, warn=said.append) == Settings(rounds=2, max_tokens=9)
    assert said == [f"ignoring {line.split()[0]} in the repository's settings: see 'regreen trust'"]
    cli.main(standalone_mode=False, args=["trust", "--repo", str(project.path)])
    assert settings_of(project.path, {}) == from_file(f"{line}\nrounds = 2\nmax_tokens = 9")


def test_trust_is_for_that_very_content_in_that_checkout(project, tmp_path):
    def agent(path=project.path):
        return settings_of(path, {}).agent

    project.commit({"regreen.toml": "agent = 'sh tools/mine'", "tools/mine": "one"})
    assert regreen("trust", "--show", "--json", cwd=project.path).json["files"] == ["tools/mine"]
    assert agent() is None
    cli.main(standalone_mode=False, args=["trust", "--repo", str(project.path)])
    project.commit({"regreen.toml": "agent = 'sh tools/mine'\nrounds = 2"})
    project.git("clone", "-q", ".", str(tmp_path / "other"))
    assert (agent(), agent(tmp_path / "other")) == ("sh tools/mine", None)
    for change in ({"tools/mine": "two"}, {"regreen.toml": "agent = 'sh tools/mine; more'"}):
        project.write(change)
        assert agent() is None
        project.git("checkout", "-q", ".")
    cli.main(standalone_mode=False, args=["trust", "--revoke", "--repo", str(project.path)])
    assert agent() is None


@pytest.mark.parametrize("name", [each.name for each in fields(Settings)])
def test_each_setting_takes_what_pydantic_would_take_for_its_type(name):
    values = ["3", "yes", "auto", 2, 2.5, True, [], ["redis"], ["migration"], [80], {"A": "b"}]
    values += [{"A": 1}, [{"id": "a", "rule": "b", "paths": ["c"]}], [{"id": "a"}]]
    for value in values:
        try:
            expected = TypeAdapter(Settings).validate_python({name: value})
        except ValidationError:
            with pytest.raises(InputError, match=f"setting {name}"):
                load_settings(flags={name: value})
        else:
            assert repr(load_settings(flags={name: value})) == repr(expected)


def test_a_misspelt_part_of_a_rule_is_named():
    with pytest.raises(InputError, match=r"constraints\.0\.path: "):
        load_settings(flags={"constraints": [{"id": "a", "rule": "b", "path": ["c"]}]})
