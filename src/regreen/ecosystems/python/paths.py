"""The files of a Python project."""

from regreen.ecosystems.roles import Paths

PATHS = Paths(
    languages={".py": "python", ".pyi": "python"},
    tests=r"""(^|/)(test_[^/]*|tests?|conftest)\.py$ | ([._-](unit)?test|_tests)\.py$
        | (^|/)specs?/.*\.py$ | \.ambr$""",
    packages=r"(^|/)(pyproject\.toml|setup\.(py|cfg))$",
    dependency_lists=r"""(^|/)([^/]*(requirements|constraints)[^/]*\.(txt|in)
        |requirements/[^/]+\.(txt|in)|Pipfile|environment\.ya?ml)$""",
    scripts=r"(^|/)noxfile\.py$",
    tool_settings=r"""(^|/)(pyproject\.toml|setup\.cfg|tox\.(ini|toml)|\.?pytest\.(ini|toml)
        |\.coveragerc|\.?mypy\.ini|\.?ruff\.toml|\.flake8|\.?pylintrc|pyrightconfig\.json|\.bandit
        |\.isort\.cfg)$""",
    vendored=r"(^|/)site-packages/",
    generated=r"_pb2(_grpc)?\.pyi?$",
    build_output=r"(^|/)build/lib/",
    migrations=r"(^|/)alembic/",
    caches=""".venv __pycache__/ *.egg-info/ .mypy_cache/ .pytest_cache/ .ruff_cache/ .hypothesis/
        .tox/ .nox/""",
    cache_marks="pyvenv.cfg",
    no_reports=".venv venv .tox .nox",
)
