import pytest

from regreen.trace import open_store
from tests.postgres import postgres, postgres_server  # noqa: F401


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def store(request, monkeypatch):
    if request.param == "postgres":
        monkeypatch.setenv("REGREEN_DATABASE_URL", request.getfixturevalue("postgres"))
    return open_store()
