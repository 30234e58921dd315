"""Declaring a Python package, and holding one back."""

import re
import sys
from collections.abc import Iterator

from regreen.ecosystems.install import Source, joined
from regreen.ecosystems.packages import Packages
from regreen.ecosystems.python.manifests import LOCKS, PROJECT_FILES, name_of, read_declared
from regreen.ecosystems.roles import is_manifest
from regreen.repo.trees import Tree

_OTHER_NAMES = {
    "attr": "attrs", "bs4": "beautifulsoup4", "Crypto": "pycryptodome", "cv2": "opencv-python",
    "dateutil": "python-dateutil", "dotenv": "python-dotenv", "git": "GitPython", "jwt": "PyJWT",
    "magic": "python-magic", "OpenSSL": "pyOpenSSL", "PIL": "pillow", "serial": "pyserial",
    "pkg_resources": "setuptools", "rest_framework": "djangorestframework", "yaml": "PyYAML",
    "skimage": "scikit-image", "sklearn": "scikit-learn", "zmq": "pyzmq", "_pytest": "pytest",
}  # fmt: skip
_NAMESPACES = ("google", "azure", "zope", "ruamel", "backports", "jaraco")  # many packages each
_FOR_TESTS = ("requirements-test.txt", "requirements-dev.txt", "test-requirements.txt")
_DEPENDENCIES = re.compile(r"(?ms)^\[project\]\s*$(?:(?!^\[).)*?^dependencies *= *\[")


def _providing(module: str) -> str | None:
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names or top in _NAMESPACES or not top.isidentifier():
        return None
    return _OTHER_NAMES.get(top, top.replace("_", "-"))


def _root(source: Source, directory: str) -> str:
    return next(source.holders(directory, (*PROJECT_FILES, "requirements.txt")), ".")


def _declared(tree: Tree, root: str) -> list[str]:
    declared = read_declared(Source(tree), root)
    return declared.required + declared.for_checks


def _added(tree: Tree, directory: str, requirement: str, for_tests: bool) -> Tree:
    source = Source(tree)
    root = _root(source, directory)
    if name_of(requirement) in map(name_of, _declared(tree, root)):
        return tree
    for name in (*(_FOR_TESTS if for_tests else ()), "pyproject.toml", "requirements.txt"):
        path = joined(root, name)
        text = source.text(path)
        if path in tree.entries and name.endswith(".txt"):
            lines = [*text.splitlines(), requirement, ""]
            return tree.with_files({path: ("\r\n" if "\r" in text else "\n").join(lines).encode()})
        if start := _DEPENDENCIES.search(text):
            head, rest = text[: start.end()], text[start.end() :]
            margin = re.match(r"\r?\n[ \t]+", rest)
            item = f'{margin[0]}"{requirement}",' if margin else f'"{requirement}", '
            item = item.rstrip(", ") if rest.lstrip().startswith("]") else item
            return tree.with_files({path: (head + item + rest).encode()})
    return tree


def _capped(tree: Tree, directory: str, name: str, bound: str) -> Tree:
    source = Source(tree)
    root = _root(source, directory)
    if any(joined(root, lock) in tree.entries for lock in LOCKS):
        return tree  # no release gets past a lock
    capped = tree
    for path in (p for p in tree.entries if is_manifest(p) or p == joined(root, "tox.ini")):
        for text in _with_bound(source.text(path), name, bound):
            edited = capped.with_files({path: text.encode()})
            # In code or TOML, the name may also stand as a keyword or a module.
            is_list = path.endswith((".txt", ".in", ".ini"))
            if is_list or _declared(edited, root) != _declared(capped, root):
                capped = edited
                break
    return capped if capped is not tree else _added(tree, directory, name + bound, False)


def _with_bound(text: str, name: str, bound: str) -> Iterator[str]:
    spelled = "[-_.]+".join(map(re.escape, name_of(name).split("-")))
    requirement = rf"""(?im)(?:^[ \t]*|["']|deps *= *){spelled}(?:\[[\w, -]*\])?"""
    for found in re.finditer(
        rf"""{requirement}((?: *,? *[<>!~]=? *[\w.*]+)*)(?= *["';#]|\s*$)""", text
    ):
        yield text[: found.end()] + "," * bool(found[1]) + bound + text[found.end() :]


def _version(name: str) -> tuple[str, ...]:
    code = "import importlib.metadata as m, sys; print(m.version(sys.argv[1]))"
    return "python3", "-c", code, name


PACKAGES = Packages(_providing, _added, _capped, _version)
