"""Whether a patch takes back what a commit was for. Only the author can say that it should."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from regreen.ecosystems.roles import is_document, is_lock_file, is_manifest, is_source, is_test_path
from regreen.evidence import FileChange, Finding
from regreen.frozen import frozen
from regreen.proof.verdict import some
from regreen.repo.trees import Tree
from regreen.source.index import index_of
from regreen.source.intent import Commit, code_lines, commits_since
from regreen.source.spelling import is_misspelling
from regreen.source.symbols import definers, has_syntax_error

CONSTRAINT = "keeps_purpose"
TOKEN = re.compile(r"\w+|\?\.|[-+*/%<>=!&|^~]+")
_PUNCTUATION = re.compile(rb"""[][(){}:,;'"\s]""")
_TERM = re.compile(r"(?<![\w#.])\d[\d_.]*\d(?!\w)|[A-Z]?[a-z]{3,}|[A-Z]{3,}")
_FILLERS = frozenset(("and", "for", "from", "not", "the", "with"))  # words of both code and prose
# All that it takes to switch code off, which is no new logic.
_SWITCHES = frozenset(
    ("False", "false", "None", "null", "nil", "0", "if", "and", "&&", "pass", "?.")
)
_NAME = re.compile(r"\w+")
_OF_AN_IMPORT = frozenset(
    ("import", "from", "as", "const", "let", "var", "require", "type", "node")
)

Lines = Counter[tuple[str, str]]  # by path and text


@frozen
class _Delta:
    added: Lines
    removed: Lines

    @classmethod
    def of(cls, changes: Iterable[FileChange]) -> "_Delta":
        before: Lines = Counter()
        after: Lines = Counter()
        for change in changes:
            if not (is_test_path(p := change.path) or is_document(p) or is_lock_file(p)):
                before.update(_unstyled(p, change.before))
                after.update(_unstyled(p, change.after))
        return cls(after - before, before - after)

    def words(self) -> tuple[Counter[str], Counter[str]]:
        """Those that it loses, and those that it gains."""
        before, after = _words(self.removed), _words(self.added)
        return before - after, after - before


def _unstyled(path: str, content: bytes | None) -> Iterator[tuple[str, str]]:
    """A line is put back as surely in other quotes, or with a semicolon."""
    return ((path, line.replace('"', "'").rstrip(";")) for line in code_lines(content).elements())


def taken_back(
    red: Tree,
    patched: Tree,
    green: str,
    *,
    is_restore: bool,
    findings: int = 0,
    is_remedy: bool = False,
) -> Finding | None:
    """`findings` counts those of a linter or compiler, each of which may cost a line.

    A remedy only resolves a name that the run could not find.
    """
    changes = red.changes(patched)
    if _only_makes_it_parse(changes):
        return None
    patch = _Delta.of(changes)
    commits = list(commits_since(green, red, [change.path for change in changes]))
    made = {commit: _Delta.of(commit.changes) for commit in commits}
    if is_restore:
        touched = [commit for commit in commits if _overlap(patch, made[commit])] or commits
    else:
        touched = [c for c in commits if _undoes(red, patch, c, made[c], findings)]
    for commit in touched:
        is_excused = is_remedy and _was_an_oversight(red, patch, commit, made[commit])
        is_slip = _was_a_slip(red, patch, commit, changes)
        if not (is_excused or (is_slip and not _is_by_design(red, patch, made[commit]))):
            path = next(iter(_overlap(patch, made[commit])), (changes[0].path, ""))[0]
            others = [c for c in touched if c != commit and _overlap(patch, made[c])]
            message = _doubt(patch, {c: made[c] for c in (commit, *others)}, path)
            return Finding(CONSTRAINT, "", None, message, "blocker", "undoes_change")
    return None


def _doubt(patch: _Delta, undone: dict[Commit, _Delta], path: str) -> str:
    first, *others = (
        f"{'all the code' if _is_whole(patch, made) else 'part'} of {commit.name}"
        for commit, made in undone.items()
    )
    also = f", and {some(others, 2)}," if others else ""
    return (
        f"Reverting {first} in {path}{also} makes the command pass, "
        "but its author may have meant that change."
    )


def _only_makes_it_parse(changes: Sequence[FileChange]) -> bool:
    """Nobody means a syntax error. More than one line's punctuation could hold a purpose too."""
    if len(changes) != 1:
        return False
    path, before, after = changes[0].path, changes[0].before or b"", changes[0].after or b""
    old, new = (Counter(text.splitlines()) for text in (before, after))
    return (
        max((old - new).total(), (new - old).total()) == 1
        and _PUNCTUATION.sub(b"", before) == _PUNCTUATION.sub(b"", after)
        and has_syntax_error(path, before)
        and not has_syntax_error(path, after)
    )


def wholly_undone(red: Tree, patched: Tree, green: str) -> list[Commit]:
    """The commits of whose code the patch leaves nothing."""
    patch = _Delta.of(red.changes(patched))
    commits = commits_since(green, red, red.changed_paths(patched))
    return [commit for commit in commits if _is_whole(patch, _Delta.of(commit.changes))]


def _is_whole(patch: _Delta, made: _Delta) -> bool:
    is_left = made.added - patch.removed or made.removed - patch.added
    return bool(made.added or made.removed) and not is_left


def _overlap(patch: _Delta, made: _Delta) -> Lines:
    return (patch.removed & made.added) + (patch.added & made.removed)


def _undoes(red: Tree, patch: _Delta, commit: Commit, made: _Delta, findings: int) -> bool:
    if any(not is_source(red, path) for path, _ in patch.removed & made.added):
        return True  # a pin or a setting, which has no logic to get wrong
    only_retreats = _adds_no_logic(patch, made)
    is_whole = _is_whole(patch, made)
    if findings:
        return is_whole and only_retreats and patch.removed.total() > findings
    if not only_retreats:
        return False
    # A commit's own tests pin its purpose, and the proof has seen them pass.
    return is_whole or (not commit.has_tests and _reaches(patch, made))


def _adds_no_logic(patch: _Delta, made: _Delta) -> bool:
    """Each added line is an old one put back, or one of the removed ones cut down or disabled."""
    lines = patch.added - made.removed
    known, fresh = (
        Counter(token for _, line in side.elements() for token in TOKEN.findall(line))
        for side in (patch.removed, lines)
    )
    is_respelled = bool(lines) and fresh == known  # such as brackets, or a pattern's punctuation
    return _SWITCHES.issuperset(fresh - known) and not is_respelled


def _reaches(patch: _Delta, made: _Delta) -> bool:
    """It edits the commit's lines, or puts a switch into a file of theirs."""
    paths = {path for path, _ in made.added}
    is_switch = any(path in paths for path, _ in patch.added) and not patch.removed
    return bool(_overlap(patch, made)) or is_switch


def _was_a_slip(red: Tree, patch: _Delta, commit: Commit, changes: Sequence[FileChange]) -> bool:
    """In a refactor's own source, and about no word or value that its author mentions."""
    if not commit.keeps_behaviour or not all(is_source(red, change.path) for change in changes):
        return False
    removed, added = (_terms(line for _, line in side) for side in (patch.removed, patch.added))
    return not (removed ^ added) & _terms([commit.statement])


def _is_by_design(red: Tree, patch: _Delta, made: _Delta) -> bool:
    """The commit makes that edit again, only deletes, or has moved what the patch brings back."""
    lost, gained = patch.words()
    old, new = _words(made.removed - patch.added), _words(made.added - patch.removed)
    is_repeated = bool(lost and gained) and gained <= old - new and lost <= new - old
    only_deletes = bool(old) and not made.added
    moved = (name for name in gained if new[name] >= old[name] + gained[name])
    return is_repeated or only_deletes or any(definers(index_of(red), name) for name in moved)


def _was_an_oversight(red: Tree, patch: _Delta, commit: Commit, made: _Delta) -> bool:
    """A typo or a lost import, beside other work that stays and that is not about that name."""
    if _is_whole(patch, made) or any(is_manifest(change.path) for change in commit.changes):
        return False
    lost, gained = patch.words()
    said = set(_NAME.findall(commit.statement.lower()))
    files = index_of(red)
    # In a line that worked, a letter more or less may be another word: `contact`, `contract`.
    meant = {
        typo: {w for w in gained if sorted(w) == sorted(typo) and is_misspelling(typo, w, files)}
        for typo in lost
    }
    if not all(words and typo.lower() not in said for typo, words in meant.items()):
        return False
    imported = gained.keys() - _OF_AN_IMPORT.union(*meant.values())
    if imported and commit.announces_removal:
        return False
    written = _words(made.added - patch.removed)
    return bool(gained) and not any(name in written or name.lower() in said for name in imported)


def _words(lines: Lines) -> Counter[str]:
    return Counter(word for _, line in lines.elements() for word in _NAME.findall(line))


def _terms(texts: Iterable[str]) -> set[str]:
    return {term.lower() for text in texts for term in _TERM.findall(text)} - _FILLERS
