import pytest

from tests.forges.standins import GitHub, GitLab


def serving(kind, tmp_path, monkeypatch):
    with kind(tmp_path / "forge") as forge:
        for name, value in forge.env.items():
            monkeypatch.setenv(name, value)
        yield forge


@pytest.fixture(params=[GitHub, GitLab])
def forge(request, tmp_path, monkeypatch):
    yield from serving(request.param, tmp_path, monkeypatch)


@pytest.fixture
def github(tmp_path, monkeypatch):
    yield from serving(GitHub, tmp_path, monkeypatch)


@pytest.fixture
def gitlab(tmp_path, monkeypatch):
    yield from serving(GitLab, tmp_path, monkeypatch)


@pytest.fixture
def waits(monkeypatch):
    """The seconds that regreen would have slept."""
    slept = []
    for module in ("api", "github"):
        monkeypatch.setattr(f"regreen.forges.{module}.sleep", slept.append)
    return slept
