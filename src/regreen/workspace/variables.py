"""A command's environment: what toolchains need of the user's, and never a credential."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from regreen.workspace.records import RunDir

HARMLESS = re.compile(
    r"PATH|LANG|LANGUAGE|LC_\w+|TZ|TERM|CI|USER|LOGNAME|SHELL|NO_COLOR|SOURCE_DATE_EPOCH"
    r"|PYTHON(?!STARTUP|PYCACHEPREFIX)\w+|PYTEST_(ADDOPTS|PLUGINS|DISABLE_PLUGIN_AUTOLOAD)|MYPYPATH"
    r"|VIRTUAL_ENV|CONDA_PREFIX|PYENV_(ROOT|VERSION)|DJANGO_SETTINGS_MODULE"
    r"|NODE_(ENV|PATH|OPTIONS|EXTRA_CA_CERTS)|NVM_DIR|VOLTA_HOME|PLAYWRIGHT_BROWSERS_PATH"
    r"|COREPACK_(HOME|ENABLE_\w+)|GO(ROOT|FLAGS|TOOLCHAIN|EXPERIMENT|DEBUG)|CGO_\w+"
    r"|RUSTUP_(HOME|TOOLCHAIN|AUTO_INSTALL)|RUST(FLAGS|DOCFLAGS|_BACKTRACE)"
    r"|JAVA_HOME|MAVEN_HOME|DOTNET_ROOT|GEM_(HOME|PATH)|RBENV_(ROOT|VERSION)"
    r"|ASDF_(DIR|DATA_DIR|\w+_VERSION)|MISE_DATA_DIR|DEVELOPER_DIR|SDKROOT|CONDA_BUILD_SYSROOT"
    r"|CC|CXX|(C|CXX|CPP|LD)FLAGS|(LD_|DYLD_)?LIBRARY_PATH|CPATH|PKG_CONFIG_PATH|PERL5LIB"
    r"|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|GIT_SSL_CAINFO|PIP_CERT"
)
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|AUTH|_KEY")
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")
_OPTIONS = (
    "NODE_OPTIONS",
    "GOFLAGS",
    "PYTEST_ADDOPTS",
    "GRADLE_OPTS",
    "MAVEN_OPTS",
    "JAVA_TOOL_OPTIONS",
)
_LOGIN_IN_URL = re.compile(r"://[^/\s]+@")
_LOGIN_SETTING = re.compile(r"(?i)token|secret|passw|passphrase|auth|header|\[env")

# A result that an earlier run computed proves nothing about this tree.
NO_STALE_RESULTS = {
    "GOFLAGS": "-count=1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "TURBO_FORCE": "true",
    "NX_SKIP_NX_CACHE": "true",
    "NX_DAEMON": "false",
    "GRADLE_OPTS": "-Dorg.gradle.caching=false -Dorg.gradle.daemon=false",
}
# Package managers use what is installed, instead of retrying a network that is not there.
OFFLINE = {
    "PIP_NO_INDEX": "1",
    "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards
    "UV_OFFLINE": "1",
    "UV_NO_SYNC": "1",
    "npm_config_offline": "true",
    "GOPROXY": "off",
    "CARGO_NET_OFFLINE": "true",
    "MAVEN_ARGS": "--offline",
    # Without settings.xml, Maven would disown what it once fetched from a mirror.
    "MAVEN_OPTS": "-Daether.enhancedLocalRepository.trackingFilename=none",
}


def inherited() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if HARMLESS.fullmatch(name)
        and not _SECRET_NAME.search(name)
        and not _LOGIN_IN_URL.search(value)
    }


def may_hold_a_login(file: Path) -> bool:
    try:
        text = re.sub(r"(?s)<!--.*?-->", "", file.read_text(errors="replace"))
    except OSError:
        return True
    return bool(_LOGIN_SETTING.search(text) or _LOGIN_IN_URL.search(text))


def private(cell: RunDir) -> dict[str, str]:
    """Variables that keep a command's files in its cell."""
    return {
        "HOME": str(cell.home),
        "TMPDIR": str(cell.tmp),
        "JAVA_TOOL_OPTIONS": f'"-Duser.home={cell.home}" "-Djava.io.tmpdir={cell.tmp}"',
        "GIT_CONFIG_NOSYSTEM": "1",
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "npm_config_update_notifier": "false",
    }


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
