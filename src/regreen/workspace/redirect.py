"""Editable installs point at the checkout. Where a copy cannot take its place, this moves them."""

import os
from collections.abc import Mapping
from pathlib import Path

from regreen.workspace.variables import merged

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


def redirected(env: Mapping[str, str], folder: Path, checkout: Path, copy: Path) -> dict[str, str]:
    """`env`, with a hook in `folder` that makes Python import from the copy."""
    places = f"CHECKOUT, COPY = {f'{checkout}{os.sep}'!a}, {f'{copy}{os.sep}'!a}"
    (folder / "sitecustomize.py").write_text(places + _SITECUSTOMIZE)
    return merged(env, {"PYTHONPATH": str(folder)})
