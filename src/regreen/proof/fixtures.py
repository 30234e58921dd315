"""Data that a failing test reads is part of that test, wherever it is kept."""

import posixpath
from collections.abc import Sequence

from regreen.ecosystems.roles import (
    is_check_path,
    is_document,
    is_manifest,
    is_test_path,
    language_of,
)
from regreen.evidence import Failure
from regreen.proof.runners.report import losses
from regreen.proof.runs import Trial, Trials
from regreen.proof.verdict import Reproduction
from regreen.repo.trees import Tree
from regreen.source.graph import resolve_path
from regreen.source.index import index_of


def data_of_tests(
    trials: Trials,
    red: Tree,
    patched: Tree,
    before: Reproduction,
    green: Trial,
    known: Sequence[str],
) -> list[str]:
    """The changed files, other than code and `known` checks, that the tests themselves read."""
    failing = before.report.having("failed")
    changed = [path for path in red.changed_paths(patched) if path in red.entries]
    data = [p for p in changed if not (language_of(p) or is_manifest(p) or is_check_path(p))]
    if not failing or not (data := [path for path in data if path not in known]):
        return []
    index = index_of(red)
    names = {path: posixpath.basename(path) for path in data}
    found = index.search(sorted(set(names.values())), index.code_files())
    homes = {case.file for case in failing}
    named = [p for p in data if p in homes or any(map(is_test_path, found[names[p]]))]
    unnamed = [p for p in data if p not in named and not (found[names[p]] or is_document(p))]
    if unnamed:
        # As with a folder of golden files. Take them away, and see who misses them.
        run = trials.run(patched.with_files(dict.fromkeys(unnamed)), "without the changed data")
        if losses(green.report, run.report) or _is_missed_by_a_test(red, run, unnamed):
            named += unnamed
    return named


def _is_missed_by_a_test(tree: Tree, run: Trial, paths: Sequence[str]) -> bool:
    """An error about one of the files, with no frame in the product; or none at all."""
    if run.is_green:  # a test loops over them, or nothing needs them
        return True
    names = [part for path in paths for part in path.split("/")[-2:]]
    about_them = (f for f in run.evidence.failures if any(name in f.excerpt for name in names))
    return any(arises_in_a_test(tree, failure) for failure in about_them)


def arises_in_a_test(tree: Tree, failure: Failure) -> bool:
    """Whether the project's own code that is nearest to the fault is a test's."""
    printed = (*(frame.path for frame in failure.frames), failure.test_file or "")
    nearest = next(filter(None, (resolve_path(tree, path) for path in printed if path)), None)
    return nearest is not None and is_test_path(nearest)
