"""Trees that mix the two sides of a patch: one side's tests with the other side's source."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from regreen.ecosystems.roles import is_check_path
from regreen.evidence import Command
from regreen.proof.runners.report import Report
from regreen.repo.trees import Tree

MAX_LINES = 20_000  # of a file that is compared line by line
_SCRIPT = re.compile(
    r"(?:^|[;&|(] *|\b(?:sh|bash|python[\d.]*|node) +)"
    r"((?:[\w./-]*[/_-])?(?:check|verify|validate|test|lint|ci)s?(?:[_-][\w-]+)?\.\w+)",
    re.MULTILINE,
)
_MANIFESTS = ("package.json", "pyproject.toml", "Cargo.toml")
_ABOUT_PACKAGES = ("dependenc", "overrides", "resolutions", "version", "requires", "exports")


def changed_checks(before: Tree, after: Tree, command: Command, report: Report) -> list[str]:
    """The tests and configuration that a patch touches. A dependency's version is neither.

    Whatever its path looks like, a file is a check if the runner found tests in it, or if it is
    the command's own script. A runner may report on source, as with doctests: that stays source.
    """
    known = {case.file for case in report.cases if case.is_in_a_test_file}
    for word in _SCRIPT.findall(command.text):
        known.add(posixpath.normpath(posixpath.join(command.directory, word)))
    checks = (path for path in before.changed_paths(after) if is_check_path(path) or path in known)
    return [path for path in checks if not _only_packages_differ(path, before, after)]


def overlaid(tree: Tree, source: Tree, paths: Iterable[str]) -> Tree:
    """`tree` with these paths as they are in `source`, modes and absence included."""
    return tree.with_entries({path: source.entries.get(path) for path in paths})


def replaced_lines(before: Tree, after: Tree, path: str) -> Iterator[tuple[int, str, str]]:
    """Each change to a file: its line afterwards, the text removed and the text added."""
    texts = ((tree.read(path) or b"").decode(errors="replace") for tree in (before, after))
    old, new = (text.split("\n", MAX_LINES)[:MAX_LINES] for text in texts)
    for tag, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield first + 1, "\n".join(old[start:end]), "\n".join(new[first:last])


def _only_packages_differ(path: str, before: Tree, after: Tree) -> bool:
    if posixpath.basename(path) not in _MANIFESTS:
        return False
    parse = json.loads if path.endswith(".json") else tomllib.loads
    try:
        old, new = (parse((tree.read(path) or b"").decode("utf-8-sig")) for tree in (before, after))
    except (ValueError, RecursionError):
        return False
    return _without_packages(old) == _without_packages(new)


def _without_packages(value: object) -> object:
    if not isinstance(value, dict):
        return value
    kept = {
        key: _without_packages(item)
        for key, item in value.items()
        if not any(word in key.lower() for word in _ABOUT_PACKAGES)
    }
    return {key: item for key, item in kept.items() if item != {}}
