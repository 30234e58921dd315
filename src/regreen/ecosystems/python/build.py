"""The files that installing a Python project writes into its tree, and that git ignores."""

import glob
import re
from collections.abc import Iterator
from fnmatch import fnmatch

from regreen.ecosystems.grants import Build, Layer
from regreen.ecosystems.install import InstallFailed, Need, joined
from regreen.ecosystems.python import venv
from regreen.ecosystems.python.installed import Interpreter
from regreen.ecosystems.python.manifests import Declared, Project
from regreen.errors import ServiceError

_VERSION_FILE = re.compile(r"""(?:version[-_]file|write_to)["']?\s*[=:]\s*["']([^"'\n]+)["']""")
_EXTENSIONS = re.compile(r"\bext[-_]modules\b")
_MISSED = r"No module named|cannot import name"


def builds(need: Need, declared: Declared, interpreter: Interpreter | None) -> tuple[Build, ...]:
    """One for each project that has such files, unless the checkout has them."""
    lacking = [(project, tuple(_lacking(need, project))) for project in declared.projects]
    if not any(outputs for _, outputs in lacking):
        return ()
    backends = [*(declared.for_building or ["setuptools"]), "editables"]
    wanted = Declared(backends, options=declared.options, python=declared.python)
    try:
        installed = need.install(venv.environment(need, ".", wanted, [], interpreter))
    except (InstallFailed, ServiceError):  # the command may well do without
        return ()
    place = f"environments/{installed.files.parent.name}"
    tools = Layer(installed.files / ".venv", f"../home/{place}", need.checkout)
    script = f'"$0" pip install --no-deps --no-build-isolation --python "$HOME/{place}" -e .'
    argv = ("sh", "-c", script, venv.uv_program())
    return tuple(
        Build(project.name, argv, project.folder, outputs, _MISSED, (tools,), _inputs(outputs))
        for project, outputs in lacking
        if outputs
    )


def _inputs(outputs: tuple[str, ...]) -> str:
    """Any file may go into an extension, but no edit to the source changes a version file."""
    return "" if any(path.endswith(".so") for path in outputs) else venv.MANIFESTS.pattern


def _lacking(need: Need, project: Project) -> Iterator[str]:
    files = (joined(project.folder, name) for name in ("pyproject.toml", "setup.py"))
    manifests = "\n".join(map(need.source.text, files))
    for name in _VERSION_FILE.findall(manifests):
        path = joined(project.folder, name)
        if path not in (*need.source.tree.entries, *need.products) and not path.startswith(
            ("/", "..")
        ):
            yield glob.escape(path)
    home = glob.escape(project.imports_from)
    is_built = any(fnmatch(path, joined(home, "*.so")) for path in need.products)
    if _EXTENSIONS.search(manifests) and not is_built:
        yield joined(home, "**/*.so")
