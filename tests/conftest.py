import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.model_server import model_server
from tests.support import NODE_MODULES, new_project

IN_CI = bool(os.environ.get("CI"))
TOOLS = [
    Path(sys.executable).parent,
    NODE_MODULES / ".bin",
    Path(__file__).parents[1] / ".tools/bin",
]
os.environ["PATH"] = os.pathsep.join([*map(str, TOOLS), os.environ["PATH"]])

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# No test may find the developer's forge, model or settings.
OUTSIDE = ("REGREEN_", "GH_", "GITHUB_", "GITLAB_", "CI_", "OTEL_")
PROVIDERS = ("ANTHROPIC_", "OPENAI_", "OPENROUTER_", "GEMINI_", "GOOGLE_", "OLLAMA_")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the slow tests")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        for program in marker.args:
            if not shutil.which(program):
                pytest.skip(f"{program} is not installed")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if IN_CI and report.skipped:
        report.outcome = "failed"
        report.longrepr = f"CI skips nothing: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def isolated_session(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(OUTSIDE + PROVIDERS)]:
            patch.delenv(name)
        patch.setenv("REGREEN_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("GH_CONFIG_DIR", str(tmp_path_factory.mktemp("gh")))
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "regreen tests")
            patch.setenv(f"GIT_{role}_EMAIL", "tests@example.com")
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("REGREEN_HOME", str(path))
    return path


@pytest.fixture
def project(tmp_path):
    return new_project(tmp_path / "project")


@pytest.fixture
def model(monkeypatch):
    """A scripted model, which every provider's address variable points at."""
    with model_server() as server:
        for variable in ("ANTHROPIC", "OPENAI", "OPENROUTER", "GOOGLE_GEMINI"):
            monkeypatch.setenv(f"{variable}_BASE_URL", server.url)
        for variable in ("ANTHROPIC", "OPENAI", "OPENROUTER", "GEMINI"):
            monkeypatch.setenv(f"{variable}_API_KEY", f"key-of-{variable}")
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        yield server
