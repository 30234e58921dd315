"""Trees that mix the two sides of a patch: one side's tests with the other side's source."""

import json
import re
import tomllib
from collections.abc import Iterator

from regreen import shell
from regreen.ecosystems.commands import launched, purposes
from regreen.ecosystems.install import joined
from regreen.ecosystems.roles import is_check_path, marks_package
from regreen.ecosystems.setup import without_keys
from regreen.evidence import Command
from regreen.proof.runners.report import Report
from regreen.repo.patch import Patch
from regreen.repo.trees import Tree

_NAMED_A_CHECK = re.compile(r"(.*[/_-])?(check|verify|validate|test|lint|ci)s?([_-][\w-]+)?\.\w+")
_ABOUT_PACKAGES = r"(?i).*(dependenc|overrides|resolutions|version|requires|exports).*"


def changed_checks(before: Tree, after: Tree, command: Command, report: Report) -> list[str]:
    """The tests and configuration that a patch touches. A dependency's version is neither.

    Whatever its path looks like, a file is a check if the runner found tests in it, or if it is
    the command's own script. A runner may report on source, as with doctests: that stays source.
    """
    known = {case.file for case in report.cases if case.is_in_a_test_file}
    for call in shell.calls_of(command.argv):
        known |= {path for path in own_scripts(command, call) if _NAMED_A_CHECK.fullmatch(path)}
    checks = (path for path in before.changed_paths(after) if is_check_path(path) or path in known)
    return [path for path in checks if not _only_packages_differ(path, before, after)]


def own_scripts(command: Command, call: shell.Call) -> set[str]:
    """The program, and the file that it is given unless it is a tool that checks that file."""
    words = launched(call.words)
    own = words[: 1 if purposes(words[:1]) else 2]
    return {joined(command.directory, call.directory, word) for word in own}


def replaced_lines(before: Tree, after: Tree, path: str) -> Iterator[tuple[int, str, str]]:
    """Each change to a file: its line afterwards, the text removed and the text added."""
    patch = Patch.between(before, after)
    for hunk in patch.hunks(filter(None, [patch.file(path)])):
        removed, added = (
            b"".join(lines).decode(errors="replace") for lines in (hunk.removed, hunk.added)
        )
        yield hunk.span.new.start + 1, removed.removesuffix("\n"), added.removesuffix("\n")


def _only_packages_differ(path: str, before: Tree, after: Tree) -> bool:
    if not (marks_package(path) and path.endswith((".json", ".toml"))):
        return False
    parse = json.loads if path.endswith(".json") else tomllib.loads
    try:
        old, new = (parse((tree.read(path) or b"").decode("utf-8-sig")) for tree in (before, after))
    except (ValueError, RecursionError):
        return False
    return without_keys(old, _ABOUT_PACKAGES) == without_keys(new, _ABOUT_PACKAGES)
