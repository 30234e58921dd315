"""The commit that turned a command red, and the smallest part of the change that did it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from regreen.ecosystems.roles import is_source, is_test_path
from regreen.frozen import frozen
from regreen.locate.baseline import IsRed
from regreen.locate.changes import ShownHunk, hunks_of
from regreen.locate.located import ON_THE_PATH, Located
from regreen.locate.reduce import Probe, bisect, smallest_undoing
from regreen.locate.undo import Undoing
from regreen.repo.patch import ChangedFile, Patch
from regreen.repo.trees import Tree

_STEPS_BACK = (1, 2, 3, 4, 8, 16, 32, 64, 128, 256, 512)
_FIRST_DEEPENING = 32
_STEPS_PAST_UNKNOWN = 4
_RUNS_FOR_CHECKS = 6  # kept for when no change to source is the cause
_MAX_MERGES = 3


@frozen
class Culprit:
    commit: str | None  # None: the uncommitted work
    subject: str
    green: str | None  # the nearest ancestor that was seen green
    certain: bool  # its parent was seen green
    hunks: tuple[ShownHunk, ...] = ()  # from a green tree to the red one
    patch: str = ""  # undoes them, and the failing tests pass with it; tests are its last resort
    runs: int = 0
    with_its_test: bool = False  # it changes the failing test along with the code under test

    @property
    def name(self) -> str:
        return f'{self.commit[:12]} ("{self.subject}")' if self.commit else self.subject

    @property
    def text(self) -> str:
        before = "its parent" if self.commit else "the last commit"
        state = "is green" if self.certain else "fails in another way, or could not be tried"
        rows = [f"The failure begins with {self.name}; {before} {state}."]
        if self.with_its_test and not self.hunks:
            rows.append(
                "It changes the failing test together with the code that the test fails on."
            )
        if self.hunks:
            rows.append("It appears with this part of the change, and not without it:")
        return "\n".join([*rows, *(f"{hunk.path}\n{hunk.text}" for hunk in self.hunks)])


@frozen
class _Boundary:
    first_red: Tree
    parent: Tree
    green: Tree | None


def find_culprit(
    red: Tree,
    known_green: str | None,
    is_red: IsRed,
    max_runs: int,
    located: Located | None = None,
    *,
    to_lines: bool = True,
    seconds: float = math.inf,
) -> Culprit | None:
    """Bisect the commits, then reduce the hunks. None if no ancestor is found to behave better."""
    probe = Probe(is_red, max(1, max_runs * 2 // 3), seconds)
    boundary = _History(red, red, probe).boundary(known_green)
    if boundary is None:
        return None
    widest = boundary.green or boundary.parent
    boundary = _inside_merges(red, boundary, probe)
    without_culprit = red.merged(boundary.first_red, boundary.parent)
    olders = list({tree.id: tree for tree in (without_culprit, widest) if tree}.values())
    located = located or Located()
    # A new test always passes once it is taken away, which says nothing about the new code.
    with_its_test = _changes_test_and_subject(boundary, located)
    restored = _reduce(red, olders, probe, max_runs, located, with_its_test) if to_lines else None
    if restored is None and boundary.green is None:
        return None
    culprit = replace(_described(boundary), runs=probe.runs, with_its_test=with_its_test)
    if restored is None:
        return culprit
    hunks = hunks_of(restored, red, Patch.between(restored, red).files)
    return replace(culprit, hunks=tuple(hunks), patch=red.diff(restored))


def _changes_test_and_subject(boundary: _Boundary, located: Located) -> bool:
    before, after = boundary.parent, boundary.first_red
    reached = {unit.path for unit in located.units}
    hunks = hunks_of(
        before, after, [f for f in Patch.between(before, after).files if f.path in reached]
    )
    on_path = (h for h in hunks if located.nearness(h.path, h.lines, "") >= ON_THE_PATH)
    return {is_test_path(hunk.path) for hunk in on_path} == {True, False}


def _reduce(
    red: Tree,
    olders: Sequence[Tree],
    probe: Probe,
    max_runs: int,
    located: Located,
    spare_tests: bool,
) -> Tree | None:
    def tier(file: ChangedFile) -> int:
        paths = (file.path, file.old_path)
        return (
            2 if any(map(is_test_path, paths)) else int(not all(is_source(red, p) for p in paths))
        )

    changes = [(older, Patch.between(older, red).files) for older in olders]
    tiers = sorted(
        {tier(file) for _, files in changes for file in files} - ({2} if spare_tests else set())
    )
    for number in tiers:
        kept_back = min(_RUNS_FOR_CHECKS, max_runs // 6) if number != tiers[-1] else 0
        probe.limit = max_runs - kept_back // (1 + number)
        chosen = [
            (older, [file for file in files if tier(file) == number]) for older, files in changes
        ]
        undoings = [Undoing(older, red, files, located) for older, files in chosen if files]
        if restored := smallest_undoing(undoings, probe):
            return restored
    return None


def _described(boundary: _Boundary) -> Culprit:
    first_red, green = boundary.first_red, boundary.green
    commit = None if first_red.uncommitted else first_red.commit
    subject = "the uncommitted work"
    if commit:
        said = first_red.repository.git("log", "-1", "--format=%s", commit, "--")
        subject = said.decode(errors="replace").strip()[:200]
    return Culprit(commit, subject, green.commit if green else None, green == boundary.parent)


def _inside_merges(red: Tree, boundary: _Boundary, probe: Probe) -> _Boundary:
    """If the first red commit merges a branch that was red already, go on along that branch."""
    for _ in range(_MAX_MERGES):
        merge = boundary.first_red
        tip = None if merge.uncommitted else red.repository.resolve(f"{merge.commit}^2")
        branch = red.repository.tree(tip) if tip else None
        if branch is None or not (branch.id == red.id or probe(branch)):
            break
        inner = _History(red, branch, probe).boundary(None)
        if inner is None or inner.green is None:
            break
        boundary = inner
    return boundary


class _History:
    """The first parents of a red tree, numbered from 0 at that tree."""

    def __init__(self, red: Tree, start: Tree, probe: Probe) -> None:
        self._red, self._start, self._probe = red, start, probe
        self._commits: list[str] = []  # number 1 comes first
        self._asked = 0

    def boundary(self, known_green: str | None) -> _Boundary | None:
        last_red = 0
        for number in self._steps(known_green):
            if not self._verdict(number):
                break
            last_red = number
        else:
            return None
        number = bisect(lambda n: not self._verdict(n), last_red, number)
        beyond = (n for n in range(number, number + _STEPS_PAST_UNKNOWN + 1) if self._reaches(n))
        known = [self._commits.index(known_green) + 1] if known_green in self._commits else []
        green = next((n for n in [*beyond, *known] if self._verdict(n) is False), None)
        return _Boundary(
            self._tree(number - 1), self._tree(number), self._tree(green) if green else None
        )

    def _steps(self, known_green: str | None) -> Iterator[int]:
        """Ever further back, as far as the commit known to be green or the start of history."""
        for number in _STEPS_BACK:
            self._reaches(number)
            nearer = self._commits[:number]
            if known_green in nearer:
                yield nearer.index(known_green) + 1
                return
            if nearer:
                yield len(nearer)

    def _reaches(self, number: int) -> bool:
        start = self._start
        if start.commit and self._asked < number:
            self._asked = max(number, _FIRST_DEEPENING)
            commits = start.repository.history(start.commit, self._asked + 1)
            self._commits = commits if start.uncommitted else commits[1:]
        return number <= len(self._commits)

    def _tree(self, number: int) -> Tree:
        return self._red.repository.tree(self._commits[number - 1]) if number else self._start

    def _verdict(self, number: int) -> bool | None:
        """Where an ancestor cannot tell, it may lack the failing test: give it today's tests."""
        tree = self._tree(number)
        if tree.id == self._red.id:
            return True
        if (verdict := self._probe(tree)) is not None:
            return verdict
        tests = filter(is_test_path, tree.changed_paths(self._red))
        updated = tree.overlaid(self._red, tests)
        return True if updated.id == self._red.id else self._probe(updated)
