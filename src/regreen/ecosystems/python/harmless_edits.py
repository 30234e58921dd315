"""Which parts of a manifest can change without changing what an install runs."""

import ast
import configparser
import re
import tomllib

from regreen.ecosystems.setup import without_keys

_DEPENDENCY_KEYS = r"""
    project\.(optional-)?dependencies | project\.requires-python | dependency-groups
    | build-system\.requires | tool\.poetry\.(group|(dev-)?dependencies)
    | tool\.(uv|pdm)\.(dev|constraint|override)-dependencies
    | tool\.hatch\.envs\..+\.[\w-]*dependencies
    | tool\.(ruff|mypy|black|isort|pytest|coverage|pyright|pylint) | (tool\.tox\.)?env.*\.deps
    | options\.(install_requires|extras_require) | testenv.*\.(deps|extras) | flake8 | mypy.*
"""


def besides_dependencies(path: str, text: str) -> object:
    try:
        if path.endswith(".toml"):
            return without_keys(tomllib.loads(text), _DEPENDENCY_KEYS)
        if path.endswith((".cfg", ".ini")):
            config = configparser.ConfigParser(interpolation=None, strict=False)
            config.read_string(text)
            return without_keys({name: dict(config[name]) for name in config}, _DEPENDENCY_KEYS)
        if path.endswith(".py"):
            return _without_requirements(ast.parse(text))
    except (ValueError, SyntaxError, configparser.Error):
        return text
    return None  # a list of requirements, or a lock


def _without_requirements(module: ast.Module) -> str:
    for node in ast.walk(module):
        if isinstance(node, ast.keyword) and re.search(r"_requires?$", node.arg or ""):
            ast.literal_eval(node.value)
            node.value = ast.Constant(None)
    return ast.dump(module)
