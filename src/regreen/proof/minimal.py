"""The running half of `minimal_behavior_change`: dropping the hunks that green does not need."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from regreen.ecosystems.roles import is_manifest, is_test_path
from regreen.proof.narrowing import narrowings
from regreen.proof.probes import Probe
from regreen.proof.runs import Allowance, Trial, Trials
from regreen.proof.verdict import Reproduction
from regreen.repo.alignment import NAME, split_lines
from regreen.repo.patch import Patch, spliced
from regreen.repo.trees import Tree
from regreen.settings import Settings

_PURPOSE = "without one hunk"
_SHARE_OF_TIME = 0.1  # of max_seconds
_MAX_GROUPS = 12  # one run each
_MAX_HUNKS = 200
_NEAR = 2  # changes with no more lines than this between them are one hunk
_DEFINED = re.compile(rb"\b(?:def|class|func|fn|function|struct|interface)\s+(?:\(.*?\)\s*)?(\w+)")
_BOUND = re.compile(
    rb"^\s*(?:import|from|use)\b.*|^(?:export |pub |const |let |var )*\w+ *[:=]", re.M
)
_KEYWORDS = frozenset(b"import from use as export pub const let var".split())


@dataclass(frozen=True, eq=False)
class _Hunk:
    path: str
    span: range | None  # the lines it replaces; None for a whole file
    removed: bytes
    added: bytes

    @property
    def is_new_test(self) -> bool:
        return not self.removed and is_test_path(self.path)

    def names(self) -> set[bytes]:
        return {*NAME.findall(self.removed), *NAME.findall(self.added)}

    def lines(self) -> tuple[set[bytes], set[bytes]]:
        """Those that it takes away and those that it brings, if they hold more than a keyword."""
        old, new = (
            {line.strip() for line in side.splitlines() if len(NAME.findall(line)) > 1}
            for side in (self.removed, self.added)
        )
        return old - new, new - old

    def bindings(self) -> set[bytes]:
        """The names that it brings in, takes away or gives a new signature."""
        sides = (self.removed, self.added)
        old, new = (set(NAME.findall(b" ".join(_BOUND.findall(side)))) for side in sides)
        return {name for side in sides for name in _DEFINED.findall(side)} | (old ^ new) - _KEYWORDS


def minimised(
    trials: Trials,
    red: Tree,
    patched: Tree,
    before: Reproduction,
    settings: Settings,
    job: Callable[[Tree], Trial],
) -> Tree:
    """The failing tests alone choose first. The whole job has to agree, or else it chooses."""
    allowance = Allowance(settings.max_seconds * _SHARE_OF_TIME)
    probe = Probe(trials, red, before, _PURPOSE) if narrowings(before.failing) else None

    def passes_alone(tree: Tree) -> bool:
        return probe is None or probe(tree) is False

    if probe:
        tree = smallest(red, patched, passes_alone, lambda: allowance.covers(0))
        if tree.id == patched.id or all(t.is_green for t in (job(tree), *job(tree).others)):
            return tree
    whole = job(patched)

    def is_as_green(tree: Tree) -> bool:
        trial = trials.job(tree, _PURPOSE) if passes_alone(tree) else None
        if not (trial and trial.is_green):
            return False
        return all(
            a.is_green >= b.is_green for a, b in zip(trial.others, whole.others, strict=True)
        )

    if not whole.is_green:
        return patched
    return smallest(red, patched, is_as_green, lambda: allowance.covers(whole.seconds))


def smallest(
    red: Tree, patched: Tree, is_green: Callable[[Tree], bool], has_time: Callable[[], bool]
) -> Tree:
    kept = _hunks(red, patched)
    # Green never needs a new test, nor a lock file in step with its manifest; the project does.
    optional = [hunk for hunk in kept if not (hunk.is_new_test or is_manifest(hunk.path))]
    groups = _grouped(optional) if len(optional) <= _MAX_HUNKS else []
    best = patched
    for group in groups[:_MAX_GROUPS]:
        rest = [hunk for hunk in kept if hunk not in group]
        if has_time() and not all(hunk.is_new_test for hunk in rest):
            candidate = best
            for path in {hunk.path for hunk in group}:
                candidate = _with_only(rest, path, red, candidate)
            if is_green(candidate):
                kept, best = rest, candidate
    return best


def _grouped(hunks: Sequence[_Hunk]) -> list[list[_Hunk]]:
    """A definition or an import goes or stays with its uses: no test may reach some of them.

    So do the halves of a move: one alone would lose the lines, or have them twice.
    """
    facts = {hunk: [(hunk.bindings(), hunk.names()), hunk.lines()] for hunk in hunks}

    def are_tied(one: _Hunk, other: _Hunk) -> bool:
        pairs = zip(facts[one], facts[other], strict=True)
        return any(ours[0] & theirs[1] or theirs[0] & ours[1] for ours, theirs in pairs)

    groups: list[list[_Hunk]] = []
    for hunk in hunks:
        tied = [group for group in groups if any(are_tied(hunk, other) for other in group)]
        groups = [group for group in groups if group not in tied]
        groups.append([hunk, *(other for group in tied for other in group)])
    return groups


def _hunks(red: Tree, patched: Tree) -> list[_Hunk]:
    """A file that is added, deleted, renamed or not read by lines is one hunk."""
    patch = Patch.between(red, patched)
    hunks: list[_Hunk] = []
    for each in patch.hunks(file for file in patch.files if file.status == "modified"):
        lines, removed, added = each.span.old, b"".join(each.removed), b"".join(each.added)
        last = hunks[-1] if hunks and hunks[-1].path == each.path else None
        if last and last.span is not None and lines.start - last.span.stop <= _NEAR:
            between = split_lines(red.read(each.path) or b"")[last.span.stop : lines.start]
            removed = b"".join([last.removed, *between, removed])
            added = b"".join([hunks.pop().added, *between, added])
            lines = range(last.span.start, lines.stop)
        hunks.append(_Hunk(each.path, lines, removed, added))
    whole = sorted(set(patch.paths) - {hunk.path for hunk in hunks})
    before, after = red.read_many(whole), patched.read_many(whole)
    return [*hunks, *(_Hunk(p, None, before.get(p, b""), after.get(p, b"")) for p in whole)]


def _with_only(hunks: Sequence[_Hunk], path: str, red: Tree, current: Tree) -> Tree:
    """`current`, with no change to `path` but these."""
    own = [(h.span, split_lines(h.added)) for h in hunks if h.path == path and h.span is not None]
    if not own:
        return current.overlaid(red, [path])
    return current.with_files({path: spliced(split_lines(red.read(path) or b""), own)})
