"""Expected failures. A message is one line that names the cause and the next step."""

import importlib.util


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
            f"this needs regreen's '{extra}' extra: "
            f"in regreen's checkout, run pip install '.[{extra}]' or, if you used pipx, "
            f"pipx install --force '.[{extra}]'"
        )
