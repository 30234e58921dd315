"""Restore: put back the smallest part of the change since green, unless that undoes its purpose."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from regreen.evidence import FileChange, Stop
from regreen.proposers.protocol import Proposal
from regreen.repo import Culprit, definitions, is_document, is_manifest, is_test_path
from regreen.repo.changes import ChangedFile, Span, changed_files, changed_spans
from regreen.repo.culprit import is_source
from regreen.repo.graph import is_comment
from regreen.repo.index import index_of
from regreen.repo.roles import is_tool_config, marks_package
from regreen.repo.symbols import decode, innermost
from regreen.repo.trees import Tree

_CHECK = re.compile(
    r"\b(raise|throw|abort|panic|bail|(debug_|static_)?assert\w*|errors\.New|fmt\.Errorf|Err(?=\()"
    r"|_?(validate|verify|ensure|check|authori[sz]e|require(?=\w))\w*(?=!?\())\b"
)
_GUARD = re.compile(r"\s*(if|unless|guard)\b")
_EXIT = re.compile(r"\b(return|continue|break|exit)\b")
# In a hunk: the `if` stays, and only the exit under it was new.
_EMPTIED_GUARD = re.compile(rf"(?m)^ {_GUARD.pattern}.*\n\+.*{_EXIT.pattern}")
_VERSION = re.compile(r"""([=<>~^!@]=?\s*v?|\sv|["']v?|<version>|\w:)\d+(\.\d|["'])""")
_LITERAL = re.compile(r"""(?<![\w#.])(\d[\d_]*\.?\d+)(?!\w|\.\d)|["']([\w./:-]{3,40})["']""")
_BREAKING = re.compile(r"(?im)^\W*breaking\b|\A\w+(\(.*\))?!:")
_NEARBY = 3  # lines; a comment this close to a change describes it
_WORD = re.compile(r"[A-Za-z_]\w*")
_MAX_COMMITS, _MAX_ALIKE = 50, 50


def restore(red: Tree, culprit: Culprit | None) -> Proposal | Stop | None:
    """The culprit's undoing as a partial revert. It was seen green when the culprit was found."""
    if culprit is None or not culprit.patch:
        return None
    patched = red.apply(culprit.patch)
    changes = red.changes(patched)
    if any(is_test_path(change.path) for change in changes):
        return None
    where = ", ".join(f"{hunk.path}:{hunk.lines[0]}" for hunk in culprit.hunks[:3])
    where = where or ", ".join(change.path for change in changes[:3])
    if purpose := next(_purposes_undone(red, patched, changes, culprit), None):
        return Stop(
            "undoes_change",
            f"Restoring {where} from before {culprit.name} makes the command pass, but would undo "
            f"{purpose}. Should that change be reverted, or the other code and tests follow it?",
        )
    summary = f"Partial revert of {culprit.name}: restore {where}"
    return Proposal("restore", culprit.patch, summary, reverts=culprit.commit)


def _purposes_undone(
    red: Tree, patched: Tree, changes: Sequence[FileChange], culprit: Culprit
) -> Iterator[str]:
    for change in changes:
        if not is_source(red, change.path):
            kind = (
                "a dependency change"
                if _moves_a_dependency(change)
                else "a change of configuration"
            )
            yield f"{kind} in {change.path}"
    yield from (f"the added definition {name}" for name in _definitions_removed(changes))
    yield from (f"a check added to {change.path}" for change in changes if _drops_a_check(change))
    yield from (
        f"a check added to {h.path}" for h in culprit.hunks if _EMPTIED_GUARD.search(h.text)
    )
    guilty = red.repository.tree(culprit.commit) if culprit.commit else red
    for name, before, after in _changes_since_green(red, culprit, [c.path for c in changes]):
        yield from (
            f"part of the added definition {d}" for d in _gutted(before, after, red, patched)
        )
        if after.id == guilty.id and _BREAKING.search(_announcement(before, after)):
            yield f"part of {name}, which declares a breaking change"
        for value in _deliberate_values(before, after, patched, changes):
            yield f"the change to {value}, which {name} announces or also makes elsewhere"
        for old, new in _renames_undone(before.changes(after), changes):
            yield f"part of {name}'s rename of {old} to {new}"
        if not _survives(before, after, patched) and _survives(before, after, red):
            yield f"all the source changes of {name}"


def _lines(content: bytes | None) -> list[str]:
    return [line.strip() for line in decode(content or b"").split("\n") if not is_comment(line)]


def _only_in(one: bytes | None, other: bytes | None) -> list[str]:
    return list((Counter(_lines(one)) - Counter(_lines(other))).elements())


def _moves_a_dependency(change: FileChange) -> bool:
    if not marks_package(change.path.rpartition("/")[2]):
        return is_manifest(change.path) or not is_tool_config(change.path)
    moved = [*_only_in(change.before, change.after), *_only_in(change.after, change.before)]
    return any(map(_VERSION.search, moved))


def _definitions_removed(changes: Sequence[FileChange]) -> list[str]:
    """A definition that only moves back to another file is not lost."""
    before = {d.qualified for c in changes for d in definitions(c.path, c.before or b"")}
    after = {d.qualified for c in changes for d in definitions(c.path, c.after or b"")}
    return sorted(before - after)


def _drops_a_check(change: FileChange) -> bool:
    if is_document(change.path):
        return False
    removed, put_back = _only_in(change.before, change.after), _only_in(change.after, change.before)

    def loses(pattern: re.Pattern[str]) -> bool:
        return sum(map(bool, map(pattern.search, removed))) > sum(
            map(bool, map(pattern.search, put_back))
        )

    return loses(_CHECK) or (loses(_GUARD) and loses(_EXIT))


def _changes_since_green(
    red: Tree, culprit: Culprit, paths: Sequence[str]
) -> Iterator[tuple[str, Tree, Tree]]:
    """Each change that the restore may cut into, with the trees before and after it."""
    repository = red.repository
    if red.commit is None:
        return
    if red.uncommitted:
        yield "the uncommitted work", repository.tree(red.commit), red
    since = culprit.green or f"{culprit.commit or red.commit}^"
    words = ("rev-list", "--no-merges", f"--max-count={_MAX_COMMITS}", f"{since}..{red.commit}")
    later = repository.git(*words, "--", *paths).decode().split()
    for commit in dict.fromkeys(filter(None, [culprit.commit, *later])):
        if parent := repository.resolve(f"{commit}^"):
            yield commit[:12], repository.tree(parent), repository.tree(commit)


def _literals(lines: Sequence[str]) -> Counter[str]:
    return Counter(number or text for line in lines for number, text in _LITERAL.findall(line))


def _values_replaced(changes: Sequence[FileChange]) -> tuple[set[str], set[str]]:
    """The literals that a change takes out, and those that it puts in."""
    old = _literals([line for change in changes for line in _lines(change.before)])
    new = _literals([line for change in changes for line in _lines(change.after)])
    return set(old - new), set(new - old)


def _announcement(before: Tree, after: Tree) -> str:
    """What a change says of itself: its commit message, and the lines that it adds to documents."""
    documents = list(filter(is_document, before.changed_paths(after)))
    old, said = before.read_many(documents), []
    if after.commit and not after.uncommitted:
        said.append(decode(after.repository.git("log", "-1", "--format=%B", after.commit, "--")))
    for path, content in after.read_many(documents).items():
        known = set(decode(old.get(path, b"")).splitlines())
        said += [line for line in decode(content).splitlines() if line not in known]
    return "\n".join(said)


def _deliberate_values(
    before: Tree, after: Tree, patched: Tree, changes: Sequence[FileChange]
) -> list[str]:
    """Values that the restore removes, though their author names them or set them elsewhere too."""
    removed, put_back = _values_replaced(changes)
    made = before.changes(after)
    removed &= _values_replaced([c for c in made if not is_document(c.path)])[1]
    if not removed:
        return []
    text = _announcement(before, after)
    announced = {v for v in removed if re.search(rf"(?<![\w#.]){re.escape(v)}(?!\w|\.\d)", text)}
    paths = {change.path for change in made if is_source(after, change.path)}
    still_out, still_in = _values_replaced([c for c in before.changes(patched) if c.path in paths])
    return sorted(announced | (removed & still_in if put_back & still_out else set()))


def _renames_undone(
    made: Sequence[FileChange], restored: Sequence[FileChange]
) -> list[tuple[str, str]]:
    """Putting an old name back on just enough lines leaves the untested ones broken."""
    swaps: Counter[tuple[str, str]] = Counter()
    for change in made:
        known = set(_WORD.findall(decode(change.before or b"")))
        by_shape = defaultdict(list)
        for line in _only_in(change.after, change.before):
            by_shape[_WORD.sub("_", line)].append(_WORD.findall(line))
        for line in _only_in(change.before, change.after):
            for words in by_shape[_WORD.sub("_", line)][:_MAX_ALIKE]:
                pairs = {(a, b) for a, b in zip(_WORD.findall(line), words, strict=True) if a != b}
                swaps.update(pair for pair in pairs if len(pairs) == 1 and pair[1] not in known)
    had = Counter(word for c in restored for word in _WORD.findall(decode(c.before or b"")))
    has = Counter(word for c in restored for word in _WORD.findall(decode(c.after or b"")))
    renames = (pair for pair, lines in swaps.items() if lines > 1)
    return [(old, new) for old, new in renames if has[old] > had[old] and has[new] < had[new]]


def _gutted(before: Tree, after: Tree, red: Tree, patched: Tree) -> Iterator[str]:
    """New definitions that lose lines and get nothing back: that is deleting, not restoring."""
    old = {d.name for c in before.changes(after) for d in definitions(c.path, c.before or b"")}
    for path, spans in changed_spans(patched, red, changed_files(patched, red)).items():
        added = {d.name for d in index_of(after).definitions(path)} - old
        for span in spans:
            around = innermost(index_of(red).definitions(path), span.new.start + 1)
            if not span.old and around and around.name in added:
                yield around.qualified


def _survives(before: Tree, after: Tree, later: Tree) -> bool:
    """Whether `later` still has any of the source change from `before` to `after`."""
    made = [
        file
        for file in changed_files(before, after)
        if is_source(after, file.path)
        and not is_document(file.path)
        and not file.path.startswith(".")
    ]
    remaining = {file.old_path: file for file in changed_files(before, later)}
    pairs = [(file, remaining[file.old_path]) for file in made if file.old_path in remaining]
    return any(_survives_in(before, after, later, *pair) for pair in pairs)


def _survives_in(
    before: Tree, after: Tree, later: Tree, made: ChangedFile, left: ChangedFile
) -> bool:
    spans = changed_spans(before, after, [made])[made.path]
    if made.status != "modified" or not spans:
        return True
    old = index_of(before).lines(made.old_path)

    def text(span: Span, tree: Tree, path: str) -> list[str]:
        new = index_of(tree).lines(path)[span.new.start : span.new.stop]
        return [line for line in [*old[span.old.start : span.old.stop], *new] if line.strip()]

    code = [span for span in spans if not all(map(is_comment, text(span, after, made.path)))]
    for span in changed_spans(before, later, [left])[left.path]:
        lines = text(span, later, left.path)
        describes_it = all(map(is_comment, lines)) and any(_near(span, c, _NEARBY) for c in code)
        theirs = {
            line for own in spans if _near(span, own, 0) for line in text(own, after, made.path)
        }
        if not describes_it and theirs.intersection(lines):
            return True
    return False


def _near(one: Span, other: Span, reach: int) -> bool:
    return one.old.start <= other.old.stop + reach and other.old.start <= one.old.stop + reach
