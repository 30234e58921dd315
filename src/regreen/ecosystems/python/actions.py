"""Actions and images that set up Python, or run tools that come from its registry."""

from regreen.ecosystems.actions import Action, Image, Install, VersionFile, setup
from regreen.ecosystems.setup import OWN, SHIMS


def _installed(package: str, version: str = "inputs.version") -> str:
    """An action takes a bare version, a range or `latest`."""
    exact = f"contains({version}, '=') && {version} || format('=={{0}}', {version})"
    wanted = f"{version} && {version} != 'latest' && ({exact}) || ''"
    return f"python -m pip install '{package}${{{{ {wanted} }}}}'"


def _linter(uses: str, package: str, script: str, **defaults: str) -> Action:
    return Action(uses, run=(_installed(package), script), defaults=defaults)


_RUFF = "(inputs.version || versionIn('ruff', inputs.version-file, 'uv.lock', 'pyproject.toml'))"
_UV = "${{ inputs.version || versionIn('uv', inputs.version-file, 'pyproject.toml') }}"
_OLDEST = "${{ versionIn('classifier', 'pyproject.toml') }}"
# A download may put another uv into the environment, and that one cannot read this one's cache.
_KEEP_UV_FIRST = (
    f'mkdir -p ~/{OWN}/uv && cp ~/{SHIMS}/uv ~/{OWN}/uv && echo ~/{OWN}/uv >> "$GITHUB_PATH"'
)

ACTIONS = (
    setup("(?:actions|quansight-labs)/setup-python|deadsnakes/action", "python", ".python-version"),
    Action(
        "astral-sh/setup-uv|hynek/setup-cached-uv|yezz123/setup-uv",
        {"uv": _UV, "python": "${{ inputs.python-version }}"},
        run=(
            (
                "inputs.python-version",
                'echo "UV_PYTHON=${{ inputs.python-version }}" >> "$GITHUB_ENV"',
            ),
            (
                "inputs.activate-environment == 'true' "
                "|| inputs.python-version && startsWith(github.action_ref, 'v5')",
                'uv venv && echo "$PWD/.venv/bin" >> "$GITHUB_PATH" '
                f'&& echo "VIRTUAL_ENV=$PWD/.venv" >> "$GITHUB_ENV" && {_KEEP_UV_FIRST}',
            ),
        ),
    ),
    Action(
        "snok/install-poetry",
        {"poetry": "${{ inputs.version }}"},
        run=(
            'echo "POETRY_VIRTUALENVS_IN_PROJECT=${{ inputs.virtualenvs-in-project }}" '
            '>> "$GITHUB_ENV"',
            (
                "inputs.virtualenvs-create == 'false'",
                'echo POETRY_VIRTUALENVS_CREATE=false >> "$GITHUB_ENV"',
            ),
        ),
        defaults={"virtualenvs-in-project": "false"},
    ),
    setup("abatilo/actions-poetry|gr1n/setup-poetry", "poetry"),
    Action(
        "pdm-project/setup-pdm",
        {"python": "${{ inputs.python-version }}", "pdm": "${{ inputs.version }}"},
    ),
    setup("pypa/hatch", "hatch", input="version"),
    Action("wntrblm/nox|excitedleigh/setup-nox", run=(_installed("nox"),)),
    Action(
        "(?:astral-sh|chartboost)/ruff-action",
        run=(_installed("ruff", _RUFF), "ruff ${{ inputs.args }} ${{ inputs.src }}"),
        defaults={"args": "check", "src": "."},
    ),
    _linter(
        "psf/black",
        "black",
        "black ${{ inputs.options }} ${{ inputs.src }}",
        options="--check --diff",
        src=".",
    ),
    _linter(
        "isort/isort-action",
        "isort",
        "isort ${{ inputs.configuration }} ${{ inputs.sort-paths || '.' }}",
        configuration="--check-only --diff",
    ),
    _linter(
        "py-actions/flake8", "flake8", "flake8 ${{ inputs.args }} ${{ inputs.path }}", path="."
    ),
    _linter("jakebailey/pyright-action", "pyright[nodejs]", "pyright ${{ inputs.extra-args }}"),
    _linter(
        "j178/prek-action",
        "prek",
        "prek run ${{ inputs.extra-args }}",
        **{"extra-args": "--all-files"},
    ),
    Action("crate-ci/typos", run=("python -m pip install typos", "typos ${{ inputs.files }}")),
    _linter(
        "pre-commit/action|tox-dev/action-pre-commit-uv",
        "pre-commit",
        "pre-commit run ${{ inputs.extra_args }}",
        extra_args="--all-files",
    ),
    Action(
        "hynek/build-and-inspect-python-package",
        run=(_installed("build"), "python -m build --outdir dist ${{ inputs.path }}"),
        outputs={"*_json_array": f'["{_OLDEST}"]'},
        uploads={"Packages": "dist"},
    ),
    Action("pypa/gh-action-pypi-publish"),
    Action(
        "bsfishy/meson-build",
        run=(
            f"{_installed('meson', 'inputs.meson-version')} ninja",
            "meson setup ${{ inputs.directory }} ${{ inputs.setup-options }}",
            "meson compile -C ${{ inputs.directory }}",
            (
                "inputs.action == 'test'",
                "meson test -C ${{ inputs.directory }} ${{ inputs.options }}",
            ),
        ),
        defaults={"directory": "build"},
    ),
)
_PYTHON = r"py|python[\d.]*|pip[\d.]*|uv|poetry|pdm|pipenv|venv|pytest|mypy|ruff|flake8|coverage"
_USE_VENV = 'echo "$PWD/.venv/bin" >> "$GITHUB_PATH"'
INSTALLS = (
    Install(_PYTHON, r".*requirements.*\.(?:txt|in)", "python -m pip install -r {}", is_input=True),
    Install(_PYTHON, "uv.lock", f"uv sync --frozen\n{_USE_VENV}"),
    Install(_PYTHON, "poetry.lock", "poetry install"),
    Install(_PYTHON, "pdm.lock", "pdm install"),
    Install(_PYTHON, "Pipfile.lock", "pipenv sync --dev"),
    Install(_PYTHON, "requirements.txt", "python -m pip install -r {}"),
)
VERSION_FILES = (
    VersionFile("python", "pyproject.toml", r"""^(?:requires-)?python *= *["']([^"']+)"""),
    VersionFile("classifier", "pyproject.toml", r"Programming Language :: Python :: (3\.\d+)"),
    VersionFile("python", "Pipfile", r"""^python_(?:full_)?version *= *["']([^"']+)"""),
    VersionFile(
        "uv", "pyproject.toml", r"""^\[tool\.uv\][^[]*^required-version *= *["']([^"']+)"""
    ),
    VersionFile("ruff", "uv.lock", r'^name = "ruff"\nversion = "([\w.]+)"'),
    VersionFile("ruff", "pyproject.toml", r"""["']ruff *([=~<>]=[\w.,=<>]+)"""),
    VersionFile("ruff", "requirements.txt", r"^ruff *([=~<>]=[\w.,=<>]+)"),
)
IMAGES = (
    Image("python", r"(?:python|uv:.*python)(?::?(\d[\d.]*)|:|$)"),
    Image("uv", r"uv(?::(\d[\d.]*)|:|$)"),
)
