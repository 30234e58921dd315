"""Packages and their tools, fetched once into a cache outside the repository."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import platformdirs
import uv

from .cases import Files, Package, digest

CACHE = Path(os.environ.get("BENCHMARK_CACHE") or platformdirs.user_cache_path("regreen-benchmark"))
_PYTHON_TOOLS = (
    *("pytest==8.3.4", "freezegun==1.5.1", "mypy==1.14.1", "ruff==0.8.4"),
    *("black==24.10.0", "codespell==2.3.0", "uv==0.14.0", "pip==24.3.1"),
)


@cache
def released_files(package: Package) -> Files:
    archive = CACHE / "archives" / f"{package.name}-{package.version}.tgz"
    if not archive.exists():
        archive.parent.mkdir(parents=True, exist_ok=True)
        (_from_pypi if package.registry == "pypi" else _from_npm)(package, archive)
    content = archive.read_bytes()
    if hashlib.sha256(content).hexdigest() != package.sha256:
        raise ValueError(f"{archive} is not the pinned release: delete it and run again")
    with tarfile.open(fileobj=io.BytesIO(content)) as tar:
        return {
            member.name.partition("/")[2]: file.read()
            for member in tar
            if member.isfile() and ".egg-info" not in member.name
            if (file := tar.extractfile(member))
        }


def _from_pypi(package: Package, archive: Path) -> None:
    source_only = ("--no-deps", "--no-binary", package.name, f"{package.name}=={package.version}")
    _run(python_tools() / "pip", "download", "-q", *source_only, cwd=archive.parent)
    archive.with_suffix(".tar.gz").rename(archive)


def _from_npm(package: Package, archive: Path) -> None:
    _run("npm", "pack", "--silent", f"{package.name}@{package.version}", cwd=archive.parent)


@cache
def python_tools() -> Path:
    """The bin directory of an environment with the runners and linters."""
    root = CACHE / "tools" / digest(_PYTHON_TOOLS)
    if not (root / "ready").exists():
        shutil.rmtree(root, ignore_errors=True)
        _run(uv.find_uv_bin(), "venv", "-q", "-p", sys.executable, root)
        _run(uv.find_uv_bin(), "pip", "install", "-q", "--compile", "-p", root, *_PYTHON_TOOLS)
        (root / "ready").touch()
    return root / "bin"


def with_pinned_tools(manifest: bytes, needs: Sequence[str]) -> bytes:
    """package.json with only the development tools that the case runs."""
    data = json.loads(manifest)
    data["scripts"] = {"test": "tape test/*.js"}
    data["devDependencies"] = dict(each.rsplit("@", 1) for each in sorted(needs))
    return json.dumps(data, indent=2).encode() + b"\n"


def link_node_modules(manifest: bytes, directory: Path) -> None:
    root = CACHE / "tools" / digest(manifest)
    if not (root / "ready").exists():
        root.mkdir(parents=True, exist_ok=True)
        (root / "package.json").write_bytes(manifest)
        _run("npm", "install", "--silent", "--ignore-scripts", "--no-audit", cwd=root)
        (root / "ready").touch()
    modules = root / "node_modules"
    shutil.copytree(modules, directory / "node_modules", symlinks=True, copy_function=os.link)


def _run(*words: str | Path, cwd: Path | None = None) -> None:
    subprocess.run(words, cwd=cwd, check=True, stdout=subprocess.DEVNULL)
