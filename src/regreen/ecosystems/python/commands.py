"""What Python's commands are for."""

from regreen.ecosystems.commands import Commands, options

_PYTHON = r"(?:python|pypy|py)[\d.]*t?"
_UV_OPTIONS = options(
    "--with(?:-editable|-requirements)?", "--(?:only-|no-)?group", "--extra", "--python", "-p",
    "--from", "--project", "--directory", "--package", "--env-file", "--resolution", "--index",
    "--exclude-newer", "--prerelease", "--color", "--spec", "-w",
)  # fmt: skip

COMMANDS = Commands(
    launcher=rf"""
        {_PYTHON}{options("-W", "-X")}? -[A-Za-z]*m
        |coverage run{options("--source", "--rcfile", "--include", "--omit")}? -m
        |(?:uv{_UV_OPTIONS} (?:tool )?run|uvx|pipx run){_UV_OPTIONS}
        |(?:poetry|pdm|pipenv|rye|pixi|conda|micromamba) run{options("-e", "-n")}
    """,
    interpreter=_PYTHON,
    tasks=r"tox|nox|hatch run|poe|invoke|inv|doit",
    install=rf"""
        pip[\d.]*{options("--python")} (?:install|uninstall)|pipx (?:install|inject)|pip-sync
        |(?:poetry|pdm|pipenv|flit|rye|pixi){options()} (?:install|sync|add|self add|env use)
        |uv{_UV_OPTIONS} (?:sync|venv|add|(?:pip|python|tool) (?:install|sync|uninstall))
        |venv|virtualenv|ensurepip|hatch env create
        |(?:conda|mamba|micromamba) (?:install|env|create)
        |(?:tox|nox)(?: \S+)*? (?:--notest|--install-only)|pre-commit install(?:-hooks)?
        |(?:source|\.) \S*bin/activate
    """,
    build=r"(?:uv|poetry|hatch|flit|pdm|maturin|mkdocs) build|maturin develop|sphinx-build",
    lint=r"""
        ruff|flake8|black|isort|pylint|mypy|(?:based)?pyright|pyrefly|ty check|pyflakes|yapf
        |pycodestyle|pydocstyle|bandit|vulture|lint-imports|twine check|(?:uv|poetry) lock --check
        |poetry check|hatch fmt|pyupgrade|autoflake|autopep8|docformatter|reorder-python-imports
        |add-trailing-comma|django-upgrade|ufmt|usort|doc8
    """,
    test=r"hatch test|coverage (?:run|report)",
    deploy=r"""
        (?:poetry|uv|hatch|flit|pdm|maturin) (?:\S+ ){0,3}?publish|twine upload|mkdocs gh-deploy
    """,
    plain=r"(?:uv )?pip[\d.]* (?:list|freeze|show|cache|config)|poetry config|uv (?:cache|tree)",
)
