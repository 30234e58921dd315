"""What a command itself says about the Python environment that it needs."""

import re
from pathlib import PurePosixPath

from regreen.ecosystems.install import Need, Source, joined, words_of
from regreen.ecosystems.python.manifests import Declared, add_file, name_of, read_declared

TOOLS = r"ruff|black|isort|flake8|codespell|pre-commit|tox|nox|pytest|mypy|pylint|pyright|coverage"
INTERPRETER = r"python[\d.]*"
_PIP_INSTALL = re.compile(r"\bpip3? install( [^\n;&|#]*)")
_UV_CHOICES = re.compile(r"--all-(?:extras|groups)|--(?:extra|group)[ =][\w.-]+")
# One outside the checkout cannot be installed into, and project managers would not use it.
NEEDS_ITS_OWN = re.compile(r"\bpip3? install |\b(uv|poetry|pdm) (run|install|sync)\b")


def declared_for(need: Need, source: Source, root: str) -> Declared:
    """What the manifests ask for, and what the command itself would install."""
    declared = read_declared(source, root)
    for arguments in _PIP_INSTALL.findall(need.script):
        words = re.sub(r"\s-(?:[rcif]|-\S+-(?:url|links))[ =]\S+|['\"]", "", arguments).split()
        declared.required += [word for word in words if name_of(word) and "$" not in word]
        declared.for_building += ["pip", "setuptools", "wheel", "editables"]
        for file in re.findall(r"\s-r (\S+)", arguments):
            add_file(declared, source, joined(need.directory, file), declared.required, set())
    declared.drop_own_names()
    declared.uv_choices += [choice.replace(" ", "=") for choice in _UV_CHOICES.findall(need.script)]
    return declared


def names_used(need: Need) -> set[str]:
    """The programs that the command may run, also by way of a Makefile or a shell script."""
    files = ["Makefile" if word == "make" else word for word in need.words]
    scripts = [name for name in files if name.endswith((".sh", "Makefile"))]
    text = " ".join(need.source.text(joined(need.directory, name)) for name in scripts)
    return _names(f"{need.script} {text}")


def _names(script: str) -> set[str]:
    return {PurePosixPath(word).name for word in words_of(script)}
