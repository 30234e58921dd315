"""A planted test that must fail. If it does not, the green came from the runner, not the code.

This shows up a forged report, a shadowed runner, and assertions or outcomes that the source
rewrites as it loads.
"""

import hashlib
import re
from dataclasses import replace

from regreen.ecosystems.roles import is_test_path
from regreen.ecosystems.runner import Case, Plant, runner_named
from regreen.evidence import Finding
from regreen.git import GitError
from regreen.proof.runs import Trials
from regreen.proof.violations import NO_TEST_WEAKENING
from regreen.repo.trees import Tree


def rigged(trials: Trials, red: Tree, green: Tree, failing: list[Case]) -> Finding | None:
    """Plant the test beside one that was failing, so that it runs after the same imports."""
    test = next((case for case in failing if not case.broken), failing[0])
    plant = runner_named(test.runner).plant
    path = plant and (test.file or file_of(red, test, plant))
    source = green.read(path) if path else None
    if not (plant and path and re.fullmatch(plant.takes, path)) or source is None:
        return None
    digest = hashlib.sha256(f"{trials.cache.secret}{green.id}".encode()).hexdigest()
    name = f"{plant.prefix}{int(digest, 16) % 10**12:012}"
    planted = source + plant.source(name, source.decode(errors="replace")).encode()
    canary = replace(test, name=name, file=path, broken=False)

    def outcome(tree: Tree, only: list[Case]) -> tuple[str | None, bool]:
        trial = trials.run(tree.with_files({path: planted}), "a test planted to fail", only=only)
        found = (case.outcome for case in trial.report.cases if name in case.name)
        return next(found, None), trial.is_green

    result, is_green = outcome(green, [test, canary])
    if result == "failed" or not (is_green or result == "passed"):
        return None
    if outcome(red, [canary])[0] != "failed":
        return None  # the command's own filter leaves it out, patch or no patch
    message = (
        "a test planted here to fail does fail without the patch, but not with it: the patch "
        "interferes with the runner, its report or its assertions. Fix the code under test instead"
    )
    return Finding(NO_TEST_WEAKENING, path, None, message)


def file_of(tree: Tree, test: Case, plant: Plant) -> str | None:
    """For runners that name no file."""
    if test.name in tree.entries or not (plant.defined_by and test.name):
        return test.name or None
    try:
        found = tree.repository.git("grep", "-lzF", "-e", plant.defined_by(test.name), tree.id)
    except GitError:
        return None
    paths = [row.partition(":")[2] for row in found.decode(errors="replace").split("\0")]
    taken = [path for path in paths if re.fullmatch(plant.takes, path)]
    return min(taken, key=lambda path: not is_test_path(path), default=None)
