"""A command's environment: what toolchains need of the user's, and never a credential."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from regreen.ecosystems.grants import HOME, LOGIN_IN_URL, SECRET_NAME
from regreen.ecosystems.install import toolchains

_GENERAL = r"""PATH LANG LANGUAGE LC_\w+ TZ TERM CI USER LOGNAME SHELL NO_COLOR SOURCE_DATE_EPOCH
    SSL_CERT_(FILE|DIR) CURL_CA_BUNDLE GIT_SSL_CAINFO"""
HARMLESS = re.compile("|".join(f"{_GENERAL} {toolchains().variables}".split()))
_SEARCH_PATHS = ("PATH", *toolchains().search_paths.split())
_OPTIONS = toolchains().option_lists.split()


def inherited() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if HARMLESS.fullmatch(name)
        and not SECRET_NAME.search(name)
        and not LOGIN_IN_URL.search(value)
    }


def private(home: Path, tmp: Path) -> dict[str, str]:
    """Variables that keep a command's files in its run directory."""
    tools = {name: text.format(home=home, tmp=tmp) for name, text in toolchains().private.items()}
    return tools | {"HOME": str(home), "TMPDIR": str(tmp), "GIT_CONFIG_NOSYSTEM": "1"}


def redirected(env: Mapping[str, str], folder: Path, checkout: Path, copy: Path) -> dict[str, str]:
    """Installs that are links lead to the checkout. Hooks in `folder` send them to the copy."""
    return merged(env, *(redirect(folder, checkout, copy) for redirect in toolchains().redirects))


def merged(*layers: Mapping[str, str]) -> dict[str, str]:
    """Later layers win, except that search paths and option lists add up."""
    env: dict[str, str] = {}
    for layer in layers:
        for name, value in layer.items():
            if value and env.get(name) and name in _SEARCH_PATHS:
                parts = f"{value}{os.pathsep}{env[name]}".split(os.pathsep)
                env[name] = os.pathsep.join(dict.fromkeys(parts))
            elif env.get(name) and name in _OPTIONS:
                env[name] = f"{env[name]} {value}"
            else:
                env[name] = value
    return env


def searching(name: str, directories: Iterable[Path]) -> dict[str, str]:
    found = os.pathsep.join(map(str, directories))
    return {name: found} if found else {}


def relocated(text: str, old: Path, new: Path) -> str:
    """`text` with each mention of the directory `old`, or of something in it, moved to `new`."""
    if old == new:
        return text
    return re.sub(rf"(?<![\w.-]){re.escape(str(old))}(?![\w.+@~-])", lambda _: str(new), text)


def placed(text: str, checkout: Path, root: Path, home: Path) -> str:
    """`text` for a command that sees the tree at `root`, and its HOME at `home`."""
    return relocated(relocated(text, checkout, root), HOME, home)
