"""Declaring a package in package.json, and holding one back."""

import json
import re

from regreen.ecosystems.install import Source, joined
from regreen.ecosystems.javascript.language import read_json, table
from regreen.ecosystems.packages import Packages
from regreen.ecosystems.roles import is_lock_file
from regreen.repo.trees import Tree

_SECTIONS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")


def _providing(module: str) -> str | None:
    name = re.match(r"(@[a-z\d][\w.-]*/)?[a-z\d][\w.-]*(?=/|$)", module)
    return name[0] if name else None


def _manifest(tree: Tree, directory: str) -> tuple[str, str]:
    source = Source(tree)
    path = joined(next(source.holders(directory, ["package.json"]), "."), "package.json")
    return path, source.text(path)


def _added(tree: Tree, directory: str, name: str, for_tests: bool) -> Tree:
    path, text = _manifest(tree, directory)
    manifest, section = read_json(text), _SECTIONS[for_tests]
    if not manifest or any(name in table(manifest.get(each)) for each in _SECTIONS):
        return tree
    manifest[section] = dict(sorted((table(manifest.get(section)) | {name: "*"}).items()))
    margin = re.search(r'\n([ \t]+)"', text)
    written = json.dumps(manifest, indent=margin[1] if margin else 2, ensure_ascii=False)
    return tree.with_files({path: f"{written}\n".encode()})


def _capped(tree: Tree, directory: str, name: str, bound: str) -> Tree:
    path, text = _manifest(tree, directory)
    if any(is_lock_file(each) and "/" not in each for each in tree.entries):
        return tree
    ranges = (table(read_json(text).get(each)).get(name) for each in _SECTIONS[:2])
    for old in filter(None, ranges):
        if re.match(r"[\^~>*]|latest$", str(old)) and "||" not in old:
            new = bound if old in ("*", "latest") else f"{old} {bound}"
            entry = rf'("{re.escape(name)}"\s*:\s*"){re.escape(old)}"'
            return tree.with_files({path: re.sub(entry, rf'\g<1>{new}"', text).encode()})
    return tree


def _version(name: str) -> tuple[str, ...]:
    return "node", "-p", "require(`./node_modules/${process.argv[1]}/package.json`).version", name


PACKAGES = Packages(_providing, _added, _capped, _version)
