"""What is downloaded for a check, which manifests are only data, and which runtime a job gets."""

import subprocess

import pytest

from regreen.ecosystems import setup
from regreen.ecosystems.fetching import fetch_of, for_offline

PROGRAMS = "uv uvx pipx pip python tox nox hatch npm npx go cargo pytest make pre-commit curl sleep"


def called(script):
    """The commands that a real shell starts for the script."""
    stubs = "".join(f'{name}() {{ echo "{name} $*" >&3; }}\n' for name in PROGRAMS.split())
    argv = ["bash", "-ec", f"exec 3>&1 >/dev/null\n{stubs}{script}"]
    return subprocess.check_output(argv, text=True, timeout=60, cwd="/").splitlines()


@pytest.mark.parametrize(
    ("script", "downloads"),
    [
        ("E='a b'; tox -e $E -- -k x", ["tox -e a b --notest"]),
        ("uv run --locked tox run -e py", ["uv run --locked tox run -e py --notest"]),
        ("uvx --with tox-uv tox -e py", ["uvx --with tox-uv tox -e py --notest"]),
        ("tox --installpkg `echo a` -e ${E:-b c}", ["tox --installpkg a -e b c --notest"]),
        ('tox -e "$(echo "a b")"', ["tox -e a b --notest"]),
        ("uv run mypy --install-types a; mypy b", ["uv run mypy --install-types a"]),
        ("python -m nox -s tests", ["python -m nox -s tests --install-only"]),
        ("hatch run +py=3.12 test:cov -x", ["hatch run +py=3.12 test:true"]),
        ("nox -s a -- --wheel b", ["nox -s a --install-only -- --wheel b"]),
        ("cd usr; make lint", ["uv run true"]),
        ("hatch -e slim run test -x", ["hatch -e slim run true"]),
        ("hatch env run --env docs build", ["hatch env run --env docs true"]),
        ("hatch test --cover -py 3.12 tests", ["hatch test -py 3.12 --version"]),
        ("hatch fmt --check", ["hatch run hatch-static-analysis:true"]),
        ("scripts/check", ["uvx ruff --version"]),
        ("uv run --with six -p python3 python -m pytest", ["uv run --with six -p python3 true"]),
        ("uv run pre-commit run -a", ["uv run pre-commit install-hooks"]),
        ("npx --yes prettier@3 --check .", ["npx --yes prettier@3 --version"]),
        ("go test -race ./...", ["go test -exec=true -race ./..."]),
        (
            "if true; then pip install a; fi\npytest && pip install b",
            ["pip install a", "pip install b"],
        ),
        ("X=$(pytest); while ! curl x; do sleep 1; done; npm ci", ["npm ci"]),
        ("scripts/lint", ["uv run true"]),
        ("uv run noxfile.py -s a", ["uv run noxfile.py -s a --install-only"]),
        ("scripts/ci", ["python -m build", "pip install /bin/sh"]),
        ("make test", ["pip install -r dev.txt"]),
        ("make lint", ["python -m pip install ./tools"]),
    ],
)
def test_only_downloads_are_left_of_a_check(script, downloads):
    files = {
        "Makefile": "test:\n\tpip install -r dev.txt\n\tpytest\n"
        "PY = python\nPIP = $(PY) -m pip\nlint:\n\t$(PIP) install $(CURDIR)/tools\n",
        "usr/makefile": "lint:\n\tuv run ruff check\n",
        "scripts/lint": "#!/bin/sh\nuv run ruff check $FILES\nuv run mypy\npip install $MORE\n",
        "scripts/ci": "#!/bin/sh\npython -m build\npip install /bi*/sh\npytest\n",
        "scripts/check": "#!/bin/sh -e\nuvx ruff check\n",
    }
    assert called(fetch_of(script, lambda path: files.get(path, ""), ".").script) == downloads


@pytest.mark.parametrize("script", ["pytest", "npm test", ". venv/bin/activate; python run.py"])
def test_most_checks_download_nothing(script):
    assert fetch_of(script, lambda _: "", ".") is None


def test_a_build_is_told_to_use_what_was_downloaded():
    assert for_offline('./gradlew -p "$S" && ls') == './gradlew --offline -p "$S" && ls'


@pytest.mark.parametrize(
    ("path", "before", "after", "is_data"),
    [
        ("pyproject.toml", "[project]\nname='a'", "[project]\nname='a'\ndependencies=['b']", True),
        ("pyproject.toml", "", "[build-system]\nbuild-backend='mine'", False),
        ("pyproject.toml", "", "[tool.hatch.build.hooks.custom]\npath='a.py'", False),
        ("setup.py", "setup(install_requires=[])", "setup(install_requires=['b'])", True),
        ("setup.py", "setup(install_requires=[])", "setup(install_requires=[run()])", False),
        ("tox.ini", "[testenv]\ndeps=a", "[testenv]\ndeps=b", True),
        ("tox.ini", "[testenv]\ndeps=a", "[testenv]\ninstall_command=sh x", False),
        ("requirements/dev.txt", "a", "b", True),
        ("package.json", "{}", '{"devDependencies": {"a": "1"}}', True),
        ("package.json", "{}", '{"scripts": {"prepare": "x"}}', False),
        (".npmrc", "", "script-shell=./x", False),
        ("Gemfile", "gem 'a'", "gem 'a', '~> 2', require: false", True),
        ("Gemfile", "gem 'a'", 'gem "#{`x`}"', False),
        ("Cargo.toml", "", "[dependencies]\na='1'", True),
        ("Cargo.toml", "", "[package]\nbuild='x.rs'", False),
        ("Makefile", "a:", "b:", False),
    ],
)
def test_a_changed_manifest_is_data_only_if_just_its_dependencies_differ(
    path, before, after, is_data
):
    rest = setup.owner_of(path).besides_dependencies
    assert (rest(path, before) == rest(path, after)) == is_data


@pytest.mark.parametrize(
    ("wanted", "found"),
    [("3.1", None), ("3.10", "3.10.4"), ("3.x", "3.11.2"), (">=3.12", "3.12.0"), ("", "3.11.2"),
     ("3.10.9", "3.10.4"), ("pypy3.10", None), ("3.12t", None), ("lts/*", "3.11.2"),
     (">=3.9,<3.11", "3.10.4"), (">=3.9, <=3.11", "3.11.2")],
)  # fmt: skip
def test_a_runtime_is_chosen_by_its_series(wanted, found, monkeypatch):
    have = [setup.Installation(None, version) for version in ("3.11.2", "3.12.0", "3.10.4")]
    monkeypatch.setattr(setup, "installations", lambda _: have)
    chosen = setup.runtimes()["python"].find(wanted)
    assert (chosen and chosen.version) == found


@pytest.mark.parametrize(
    ("wanted", "used"), [("3.14", "3.12.0"), ("3.8", "3.10.4"), ("", "3.11.2")]
)
def test_the_nearest_version_stands_in_for_an_absent_one(wanted, used, monkeypatch):
    have = [setup.Installation(None, version) for version in ("3.11.2", "3.12.0", "3.10.4")]
    monkeypatch.setattr(setup, "installations", lambda _: have)
    assert setup.runtimes()["python"].nearest(wanted).version == used


@pytest.mark.parametrize(
    ("said", "is_network"),
    [
        (b"ModuleNotFoundError: No module named 'a'", False),
        (b"FileNotFoundError: [Errno 2]", False),
        (b"Error: getaddrinfo ENOTFOUND a.test", True),
        (b"\x1b[31mCould not resolve host", True),
        (b"error: Python downloads are not allowed", True),
        (b"a (from versions: none)", True),
    ],
)
def test_a_missing_file_is_no_missing_network(said, is_network):
    assert setup.lacks_network(said) == is_network


@pytest.mark.parametrize(
    ("named", "logged", "wanted"),
    [
        ("lts/*", "", "24"),
        (">=20", "", "24"),
        ("20", "", "20"),
        ("lts/*", "22.1", "22"),
        ("", "", ""),
    ],
)
def test_an_open_version_is_the_logs_or_else_the_newest(
    tmp_path, monkeypatch, named, logged, wanted
):
    monkeypatch.setenv("HOME", str(tmp_path))
    for version in ("9.0.0", "20.1.0", "24.2.0"):
        (tmp_path / version).touch()
    runtime = setup.Runtime("node", ("no-such-program",), 1, "*")
    job = setup.JobNeeds(None, (("node", named),), frozenset(), {"node": logged}, {}, "", False)
    assert job.wanted(runtime) == wanted


@pytest.mark.parametrize(("wanted", "found"), [("lts/Iron", "20.1.0"), ("lts/hydrogen", None)])
def test_a_named_release_of_node_is_its_series(wanted, found, monkeypatch):
    have = [setup.Installation(None, version) for version in ("24.2.0", "20.1.0")]
    monkeypatch.setattr(setup, "installations", lambda _: have)
    node = setup.runtimes()["node"]
    assert getattr(node.find(wanted), "version", None) == found
    assert node.nearest(wanted).version == "20.1.0"
