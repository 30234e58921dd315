import pytest

from regreen.ecosystems.commands import launched
from regreen.workflow import scripts


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('pytest -k "not ssh and not slow"', "test"),
        ("pytest -k ssh -x tests/lint", "test"),
        ("ruff check tests", "lint"),
        ("uv run --locked --with pytest --group dev ruff format --check", "lint"),
        ("python -Im coverage run -m pytest", "test"),
        ("python3 -m pip install pytest codecov", "install"),
        ("tox -e typing", "lint"),
        ("tox -e py312", "test"),
        ("make mypy", "lint"),
        ("npm run build && npm test", "build test"),
        ("npx --yes prettier@3.3.3 --check .", "lint"),
        ('test -z "$(gofmt -l .)"', "lint"),
        ("bundle install && bundle exec rspec", "install test"),
        ("bundle exec rubocop", "lint"),
        ("sh -e scripts/check.sh", "test"),
        ("cmake --build build --target tests", "build"),
        ("echo 'now run npm publish'; mkdir build tests", ""),
        ("pytest --version", ""),
        ("scripts/test", "test"),
        ("npx announce -m 'eslint-scope is out'", ""),
        ("make test-deps", ""),
        ("make dev EXTRA=lint", ""),
        ("make TARGET=test", "test"),
    ],
)
def test_what_a_script_is_for(script, expected):
    assert scripts.purposes_of(script) == set(expected.split())


def test_launchers_are_seen_through():
    assert launched(["sudo", "uv", "run", "-p", "3.12", "python", "-m", "ruff", "check"]) == (
        "ruff",
        "check",
    )


@pytest.mark.parametrize(
    "script",
    [
        "make deploy",
        "./scripts/release.sh",
        "bash scripts/release.sh",
        "python tools/publish_docs.py",
        "mvn -B deploy",
        "git push",
        "git -C site push",
        "pnpm -r publish",
        "npm run release",
        "retry 3 ssh host uptime",
        "pytest && uv run twine upload dist/*",
        "nix-shell --run 'npm publish'",
        "bash -c 'cd x; gem push a.gem'",
        "bash <<'EOF'\nkubectl apply -f .\nEOF",
        "bash <(curl -s https://codecov.io/bash)",
        "pip install x && twine upload dist/* 'unclosed",
    ],
)
def test_deploys(script):
    assert scripts.deploys(script)


@pytest.mark.parametrize(
    "script",
    [
        "cargo test --release",
        "pytest tests/test_deploy.py",
        'pytest -k "not ssh and not slow"',
        "npm run test upload",
        "tox -e py -- tests/upload",
    ],
)
def test_does_not_deploy(script):
    assert not scripts.deploys(script)
