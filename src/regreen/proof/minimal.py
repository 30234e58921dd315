"""The running half of `minimal_behavior_change`: dropping the hunks that green does not need."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from regreen.proof.originals import overlaid
from regreen.repo import is_manifest, is_test_path
from regreen.repo.trees import Tree

_MAX_HUNKS = 12  # one run each
_MAX_LINES = 20_000  # of a file that is split into hunks
_NAME = re.compile(rb"[A-Za-z_]\w+")
_INTRODUCES = re.compile(
    rb"^\s*(?:import|from|use|def|class|func|fn|pub|function|const|export)\b|^\w+ *[:=]", re.M
)


@dataclass(frozen=True)
class _Hunk:
    path: str
    span: tuple[int, int] | None  # the lines it replaces; None for a whole file
    added: bytes
    new_names: frozenset[bytes]  # those that the file did not have
    only_adds: bool


def smallest(
    red: Tree, patched: Tree, is_green: Callable[[Tree], bool], has_time: Callable[[], bool]
) -> Tree:
    kept = [hunk for path in red.changed_paths(patched) for hunk in _hunks(red, patched, path)]
    optional = [hunk for hunk in kept if not _stays(hunk)]
    best = patched
    # Last first: a use is usually below its import, and has to go before the import can.
    for hunk in reversed(optional if len(optional) <= _MAX_HUNKS else []):
        rest = [other for other in kept if other is not hunk]
        if not all(map(_is_new_test, rest)) and not _is_used(hunk, rest):
            if not has_time():
                break
            candidate = _without(hunk, rest, red, best)
            if is_green(candidate):
                kept, best = rest, candidate
    return best


def _is_new_test(hunk: _Hunk) -> bool:
    return hunk.only_adds and is_test_path(hunk.path)


def _stays(hunk: _Hunk) -> bool:
    """Green never needs a new test, nor a lock file in step with its manifest; the project does."""
    return _is_new_test(hunk) or is_manifest(hunk.path)


def _is_used(hunk: _Hunk, rest: Sequence[_Hunk]) -> bool:
    """An import or a helper may be needed on a path that no test takes."""
    is_shared = any(hunk.new_names & other.new_names for other in rest)
    return is_shared and bool(_INTRODUCES.search(hunk.added))


def _hunks(red: Tree, patched: Tree, path: str) -> list[_Hunk]:
    before, after = red.read(path), patched.read(path)
    known = frozenset(_NAME.findall(before or b""))

    def hunk(span: tuple[int, int] | None, added: bytes) -> _Hunk:
        only_adds = span[0] == span[1] if span else before is None
        return _Hunk(path, span, added, frozenset(_NAME.findall(added)) - known, only_adds)

    old, new = ((content or b"").splitlines(keepends=True) for content in (before, after))
    if not (before and after) or b"\0" in after or before == after or len(old) > _MAX_LINES:
        return [hunk(None, after or b"")]
    hunks = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(1):
        edits = [edit for edit in group if edit[0] != "equal"]
        hunks.append(hunk((edits[0][1], edits[-1][2]), b"".join(new[edits[0][3] : edits[-1][4]])))
    return hunks


def _without(dropped: _Hunk, rest: Sequence[_Hunk], red: Tree, current: Tree) -> Tree:
    siblings = [(hunk.span, hunk.added) for hunk in rest if hunk.path == dropped.path and hunk.span]
    if not siblings:
        return overlaid(current, red, [dropped.path])
    lines = (red.read(dropped.path) or b"").splitlines(keepends=True)
    for (start, end), added in reversed(siblings):
        lines[start:end] = [added]
    return current.with_files({dropped.path: b"".join(lines)})
