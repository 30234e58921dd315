"""Expected failures. A message is one line that names the cause and the next step."""

import importlib.util
import shlex
import sys
from pathlib import Path


class RegreenError(Exception):
    exit_code = 1


class InputError(RegreenError):
    """The input, the usage or this machine's set-up is at fault."""

    exit_code = 2


class ServiceError(RegreenError):
    """An outside service (a forge, a model, a registry) failed."""

    exit_code = 4


def require_extra(extra: str, module: str) -> None:
    """Name the install command when an optional feature's library is absent."""
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f"this needs regreen's '{extra}' extra: in regreen's checkout, run {_adding(extra)}"
        )


def _adding(extra: str) -> str:
    """The command for the installer that made this environment, which keeps its other extras."""
    prefix, wanted = Path(sys.prefix), f"'.[{extra}]'"
    if (prefix / "pipx_metadata.json").exists():
        return f"pipx runpip {shlex.quote(prefix.name)} install {wanted}"
    python = shlex.quote(sys.executable)
    if importlib.util.find_spec("pip"):
        return f"{python} -m pip install {wanted}"
    return f"uv pip install --python {python} {wanted}"
