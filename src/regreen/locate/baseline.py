"""Which commit to compare a failure with, and how its branch stands to the base branch."""

from collections.abc import Callable
from typing import Literal

from regreen.evidence import Evidence
from regreen.frozen import frozen
from regreen.git import GitError
from regreen.locate.rank import rank_files
from regreen.repo.repository import Repository
from regreen.repo.trees import Tree

# True: the same failure. False: green. None: cannot tell.
IsRed = Callable[[Tree], bool | None]

_BASE_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_SHALLOW_DEPTH = 200


@frozen
class Baseline:
    commit: str
    assumed: bool  # nothing shows that it was green
    why: str


@frozen
class BaseStanding:
    kind: Literal["already_red", "behind"]
    base: str
    message: str


def choose_baseline(
    tree: Tree, known_green: str | None = None, failure: Evidence | None = None
) -> Baseline | None:
    """The last green commit if it is known, else the best guess at it."""
    repository = tree.repository
    if (
        known_green
        and (green := repository.tree(known_green).commit)
        and repository.has_files(green)
    ):
        return Baseline(green, False, "the last commit known to be green")
    if tree.commit is None:
        return None
    if tree.uncommitted and (failure is None or _leads_to_uncommitted_work(tree, failure)):
        return Baseline(tree.commit, True, "the commit under the uncommitted work")
    base = base_branch(repository)
    fork = merge_base(repository, tree.commit, base) if base else None
    if fork and fork != tree.commit and repository.has_files(fork):
        return Baseline(fork, True, f"the merge base with {base}")
    parents = repository.history(tree.commit, 2)[1:]
    if parents:
        return Baseline(parents[0], True, "the parent commit")
    return Baseline(tree.commit, True, "the only commit") if tree.uncommitted else None


def _leads_to_uncommitted_work(tree: Tree, failure: Evidence) -> bool:
    """A stray file is no sign that the commit under it was green."""
    led_to = {each.path for each in rank_files(tree, failure, None).candidates}
    return not led_to.isdisjoint(tree.repository.tree(tree.commit or "").changed_paths(tree))


def compare_with_base(red: Tree, is_red: IsRed, base: str | None = None) -> BaseStanding | None:
    """Whether the failure is the base branch's rather than this branch's. Two runs at most."""
    repository = red.repository
    name = base or base_branch(repository)
    tip = name and (repository.resolve(f"origin/{name}") or repository.resolve(name))
    if not (name and tip and red.commit) or _is_on(repository, name):
        return None
    fork = merge_base(repository, red.commit, tip)
    if fork is None or tip == red.commit or not all(map(repository.has_files, (fork, tip))):
        return None
    verdict = is_red(repository.tree(tip))
    if verdict:
        message = f"{name} ({tip[:12]}) fails in the same way, so this branch is not the cause"
        return BaseStanding("already_red", name, message)
    if verdict is False and fork != tip:
        updated = red.merged(repository.tree(fork), repository.tree(tip))
        if updated and updated.id != red.id and is_red(updated) is False:
            message = f"the command passes once {name} is merged in: update the branch"
            return BaseStanding("behind", name, message)
    return None


def merge_base(repository: Repository, commit: str, other: str) -> str | None:
    for attempt in range(2 if repository.shallow_file.exists() else 1):
        if attempt:
            for tip in (commit, repository.resolve(other) or commit):
                repository.history(tip, _SHALLOW_DEPTH)
        try:
            return repository.git("merge-base", commit, other).decode().strip()
        except GitError:
            continue
    return None


def base_branch(repository: Repository) -> str | None:
    refs = [
        f"refs/remotes/{name}" if "/" in name else f"refs/heads/{name}" for name in _BASE_BRANCHES
    ]
    listed = repository.git("for-each-ref", "--format=%(refname) %(symref:short)", *refs)
    targets = dict(row.split(" ") for row in listed.decode(errors="replace").splitlines())
    present = (
        targets[r] or name for r, name in zip(refs, _BASE_BRANCHES, strict=True) if r in targets
    )
    return next(present, None)


def _is_on(repository: Repository, branch: str) -> bool:
    current = repository.git("branch", "--show-current").decode(errors="replace").strip()
    return current == branch.removeprefix("origin/")
