"""Where Python finds its packages, and what it needs in a sandbox."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from regreen.ecosystems.install import Product, Toolchain
from regreen.ecosystems.python.injected import UNCHECKED

# Runs in the project's own Python, of any version, after the .pth files have been read.
_SITECUSTOMIZE = """
import os, sys

def moved(path):
    if isinstance(path, list):
        return [moved(part) for part in path]
    real = os.path.realpath(path) + os.sep
    if os.path.isabs(path) and real.startswith(CHECKOUT) and not real.startswith(COPY):
        return os.path.normpath(COPY + real[len(CHECKOUT):])
    return path

sys.path[:] = [path for path in moved(sys.path) if path != os.path.dirname(__file__)]
for name, module in list(sys.modules.items()):
    tables = []
    if name.startswith("__editable__"):
        tables = [getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {})]
    elif name == "editables.redirector":
        tables = [module.RedirectingFinder._redirections]
    for table in tables:
        table.update({key: moved(value) for key, value in table.items()})

this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # the one that this file stands in front of
except ImportError:
    sys.modules["sitecustomize"] = this
"""


def _redirect(folder: Path, checkout: Path, copy: Path) -> dict[str, str]:
    """Editable installs point at the checkout. A hook makes Python import from the copy."""
    places = f"CHECKOUT, COPY = {f'{checkout}{os.sep}'!a}, {f'{copy}{os.sep}'!a}"
    (folder / "sitecustomize.py").write_text(UNCHECKED + places + _SITECUSTOMIZE)
    return {"PYTHONPATH": str(folder)}


def site_directories(prefix: Path) -> list[Path]:
    return sorted(prefix.glob("lib/python*/site-packages"))


def _leads_to(prefix: Path) -> Iterator[Path]:
    """A virtual environment's interpreter, and the projects that are installed in it by link."""
    if (prefix / "pyvenv.cfg").exists():
        yield prefix / "bin"
        yield prefix / "bin/python"
        yield from map(Path, re.findall(r"(?m)^home *= *(/.*)", _text(prefix / "pyvenv.cfg")))
    for site in site_directories(prefix):
        for file in site.glob("*.pth"):
            yield from map(Path, re.findall(r"(?m)^/.*", _text(file)))
        for file in site.glob("__editable__*.py"):
            for mapped in re.findall(r"['\"](/[^'\"]+)['\"]", _text(file)):
                yield from (Path(mapped), Path(f"{mapped}.py"))


def _text(file: Path) -> str:
    return os.fsdecode(file.read_bytes())


TOOLCHAIN = Toolchain(
    variables=r"""PYTHON(?!STARTUP|PYCACHEPREFIX)\w+ MYPYPATH
        PYTEST_(ADDOPTS|PLUGINS|DISABLE_PLUGIN_AUTOLOAD)
        VIRTUAL_ENV CONDA_(PREFIX|BUILD_SYSROOT) PYENV_(ROOT|VERSION) UV_PYTHON_DOWNLOADS
        DJANGO_SETTINGS_MODULE REQUESTS_CA_BUNDLE PIP_CERT""",
    from_logs="PYTHONHASHSEED PYTHONUTF8",
    search_paths="PYTHONPATH",
    option_lists="PYTEST_ADDOPTS",
    private={"PIP_CONFIG_FILE": os.devnull, "PIP_DISABLE_PIP_VERSION_CHECK": "1"},
    offline={
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards
        "UV_OFFLINE": "1",
        "UV_NO_SYNC": "1",
    },
    no_stale_results={"PYTHONDONTWRITEBYTECODE": "1"},
    system="etc/python3*",
    in_home=".pyenv",
    packages_in_home=".local/lib Library/Python .local/share/uv/python",
    credentials_in_home=".pypirc .pip .condarc .local/share/uv/credentials",
    credentials=".pypirc .condarc pip.conf",
    installation_marks="pyvenv.cfg conda-meta bin/python3-config",
    self_contained="../conda-meta",
    scripts=".py",
    leads_to=(_leads_to,),
    dependency_marks="pyvenv.cfg conda-meta .tox/ .nox/",
    pointers="*.pth *.egg-link direct_url.json pyvenv.cfg __editable__* _editable_impl*",
    redirects=(_redirect,),
    leftovers="""__pycache__/ *.py[co] .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .tox/
        .nox/ .venv/ *.egg-info/ .coverage .coverage.* htmlcov/""",
    source_suffixes=".py .pyi",
    products=(Product(r"(^|/)(_?version\.py|_version\.pyi|[^/]+\.egg-info/)$", r"(?!)"),),
)
