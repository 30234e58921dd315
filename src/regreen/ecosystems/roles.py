"""What a path says about a file: its language, and the part that it plays in a project."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import field
from functools import cache
from typing import TYPE_CHECKING, Literal

from regreen.ecosystems import offered
from regreen.frozen import frozen

if TYPE_CHECKING:
    from regreen.repo.trees import Tree


@frozen
class Paths:
    """An ecosystem's files. Each role is a verbose pattern that is searched for in the path."""

    languages: Mapping[str, str] = field(default_factory=dict)  # extension -> ast-grep's name
    tests: str = ""  # with their helpers, fixtures and snapshots
    documents: str = ""
    packages: str = ""  # makes its directory a package
    dependency_lists: str = ""
    locks: str = ""
    workflows: str = ""
    scripts: str = ""  # commands that CI is likely to run
    tool_settings: str = ""
    vendored: str = ""
    generated: str = ""
    archived: str = ""
    build_output: str = ""
    migrations: str = ""  # of a database, and its schema
    build_code: str = ""  # a program, though `languages` has no grammar for it

    # Lists, split at spaces.
    caches: str = ""  # gitignore patterns for untracked files that are never a part of the work
    cache_marks: str = ""  # the names of files that show their directory to be such
    no_reports: str = ""  # the names of directories that are not worth searching for a test report


@cache
def _pattern(role: str) -> re.Pattern[str]:
    patterns = (getattr(paths, role) for paths in offered("paths", "PATHS").values())
    return re.compile("|".join(filter(None, patterns)), re.VERBOSE)


def _is(role: str, path: str) -> bool:
    return bool(_pattern(role).search(path))


@cache
def listed(name: Literal["caches", "cache_marks", "no_reports"]) -> tuple[str, ...]:
    lists = (getattr(paths, name) for paths in offered("paths", "PATHS").values())
    return tuple(" ".join(lists).split())


@cache
def _extensions() -> dict[str, tuple[str, str]]:
    return {
        extension: (ecosystem, language)
        for ecosystem, paths in offered("paths", "PATHS").items()
        for extension, language in paths.languages.items()
    }


def language_of(path: str) -> str | None:
    """The name of the file's grammar in ast-grep."""
    return _extensions().get(posixpath.splitext(path)[1], (None, None))[1]


def ecosystem_of(path: str) -> str | None:
    """The folder that knows the file's language."""
    return _extensions().get(posixpath.splitext(path)[1], (None, None))[0]


def is_program(path: str) -> bool:
    return language_of(path) is not None or _is("build_code", path)


def is_migration(path: str) -> bool:
    return _is("migrations", path)


def is_test_path(path: str) -> bool:
    """A test, or a fixture, helper or snapshot of tests."""
    return _is("tests", path)


def is_document(path: str) -> bool:
    return _is("documents", path)


def marks_package(name: str) -> bool:
    """Whether a file of this name makes its directory a package."""
    return _is("packages", name)


def is_lock_file(path: str) -> bool:
    return _is("locks", path)


def is_manifest(path: str) -> bool:
    """A file that declares or locks dependencies."""
    return _is("dependency_lists", path) or is_lock_file(path) or marks_package(path)


def is_workflow(path: str) -> bool:
    return _is("workflows", path) and not is_document(path)


def is_script(path: str) -> bool:
    """A file of commands that CI is likely to run."""
    return _is("scripts", path) or (is_workflow(path) and not path.endswith((".yml", ".yaml")))


def is_tool_settings(path: str) -> bool:
    return _is("tool_settings", path)


def is_tool_config(path: str) -> bool:
    """A file that decides what CI, a test runner or a linter checks."""
    return is_workflow(path) or is_script(path) or is_tool_settings(path)


def is_check_path(path: str) -> bool:
    """Whether a file judges the product rather than being it."""
    return is_test_path(path) or is_tool_config(path)


def is_source(tree: "Tree", path: str) -> bool:
    """Neither a test, nor configuration of a check, nor a statement of dependencies."""
    from regreen.repo.trees import SUBMODULE

    is_submodule = path in tree.entries and tree.entries[path].mode == SUBMODULE
    return not (is_submodule or is_check_path(path) or is_manifest(path))


def why_foreign(path: str) -> str | None:
    """Why nobody edits this file by hand, if its path shows it."""
    if _is("vendored", path):
        return "vendored"
    return "generated" if _is("generated", path) else None


def why_dormant(path: str) -> str | None:
    """Why this file looks out of use. A name can mislead: an import or a frame overrules it."""
    if _is("archived", path):
        return "archived"
    return "build output" if _is("build_output", path) else None
