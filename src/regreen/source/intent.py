"""What the author of a change said that it is for."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from regreen.ecosystems.roles import is_document, is_test_path
from regreen.evidence import FileChange
from regreen.frozen import frozen
from regreen.repo.trees import Tree
from regreen.source.graph import is_comment
from regreen.source.symbols import decode

_MAX_COMMITS = 50
_TIDYING = (
    r"refactor\w*|tid(?:y|ied|ies)\w*(?:[ -]?up)?|clean(?:ed|s|ing)?[ -]?ups?|simplif\w+"
    r"|restructur\w+|reorgani[sz]\w+|reformat\w*|cosmetic\w*"
)
# As the subject's first word, after any `type(scope):`, `area:` or `[ticket]`.
_OPENS_AS_TIDYING = re.compile(
    rf"(?:style(?:\(.*?\))?:|(?:[\w./-]+(?:\(.*?\))?: *|\[.*?\] *)*"
    rf"(?:(?:small|minor|some|code) )*(?:{_TIDYING})\b)",
    re.IGNORECASE,
)
_PROMISES_NO_CHANGE = re.compile(
    r"\b(?:no|without(?: any)?) (?:(?:functional|behaviou?r(?:al)?|logic) changes?"
    r"|changes? (?:in|to|of) (?:behaviou?r|output|functionality))"
    r"|\bbehaviou?r (?:is |stays )?(?:unchanged|the same)|\bNFC\b",
    re.IGNORECASE,
)
_ANNOUNCES = re.compile(
    r"\b(?:fix|feat|add|allow|accept|support|reject|refus|prevent|stop|rais|lower|increas|reduc"
    r"|chang|switch|enabl|disabl|drop|deprecat|upgrad|bump|updat|correct|handl|requir|ignor|skip"
    r"|escap|saniti[sz]|validat|return|show|hid|default|optimi[sz]|speed|mak)"
    r"(?:e?[sd]?|p?ed)\b"  # an -ing form mostly names a thing, as in "refactor error handling"
    r"|\b(?:fixing|adding|changing|(?:by|while) \w+ing)\b"
    r"|\b(?:now|instead|no longer|also|always|never|new|bug|breaking|secur\w+|faster|perf\w*)\b"
    r"|\A\w+(?:\(.*\))?!:",
    re.IGNORECASE,
)
_SAYS_IT_DIFFERS = re.compile(
    r"\b(?:now|no longer|instead of|rather than|by default|on purpose|deliberately|intentionally"
    r"|breaking[ -]change|from \S*\d\S* to \S*\d\S*)\b|\A\w+(?:\(.*\))?!:",
    re.IGNORECASE,
)
_TAKES_AWAY = re.compile(
    r"(?i)\b(?:stop|remov|drop|delet|disabl|retir|replac|migrat|switch|no longer|without)"
)
_TRAILER = re.compile(r"(?m)^(?:[\w-]+-by|Change-Id): .*")
_LITERAL = re.compile(r"""(?<![\w#.])\d[\d_.]*|"[^"\n]*"|'[^'\n]*'""")


@frozen
class Commit:
    """A commit, or the uncommitted work, which has no message."""

    name: str
    message: str
    before: Tree
    after: Tree

    @cached_property
    def changes(self) -> list[FileChange]:
        return self.before.changes(self.after)

    @property
    def statement(self) -> str:
        """Its message, and the lines that it adds to documents such as a changelog."""
        documents = (change for change in self.changes if is_document(change.path))
        return "\n".join([self.message, *(line for c in documents for line in _gained(c))])

    @property
    def has_tests(self) -> bool:
        return any(is_test_path(change.path) for change in self.changes)

    @property
    def announces_new_behaviour(self) -> bool:
        """Its author says that something differs from before, and not only what was worked on."""
        is_tidying = _OPENS_AS_TIDYING.match(self.message)
        return not is_tidying and bool(_SAYS_IT_DIFFERS.search(self.statement))

    @property
    def keeps_behaviour(self) -> bool:
        """Its author calls it a refactor, and neither its words nor its tests say otherwise."""
        rest = _PROMISES_NO_CHANGE.sub("", _TRAILER.sub("", self.statement))
        is_claimed = _OPENS_AS_TIDYING.match(self.message) or _PROMISES_NO_CHANGE.search(
            self.message
        )
        return bool(is_claimed and not _ANNOUNCES.search(rest) and keeps_test_values(self.changes))

    @property
    def announces_removal(self) -> bool:
        return bool(_TAKES_AWAY.search(self.message))


def commits_since(green: str, red: Tree, paths: Sequence[str]) -> Iterator[Commit]:
    """The changes after `green` that touch these paths, the newest first."""
    repository = red.repository
    if red.commit is None or not paths:
        return
    if red.uncommitted:
        yield Commit("the uncommitted work", "", repository.tree(red.commit), red)
    words = ("log", "-z", "--no-merges", f"--max-count={_MAX_COMMITS}", "--format=%H %P%n%B")
    listed = repository.git(*words, f"{green}..{red.commit}", "--", *paths)
    for entry in decode(listed).split("\0")[:-1]:
        hashes, _, message = entry.partition("\n")
        commit, *parents = hashes.split()
        if parents:
            name = f'{commit[:12]} ("{message.partition(chr(10))[0][:200]}")'
            yield Commit(name, message, repository.tree(parents[0]), repository.tree(commit))


def code_lines(content: bytes | None) -> Counter[str]:
    lines = (line.strip() for line in decode(content or b"").split("\n"))
    return Counter(line for line in lines if line and not is_comment(line))


def _gained(change: FileChange) -> list[str]:
    known = set(decode(change.before or b"").splitlines())
    return [line for line in decode(change.after or b"").splitlines() if line not in known]


def keeps_test_values(changes: Sequence[FileChange]) -> bool:
    """A refactor may move and rename tests, but they go on expecting the same values."""

    def values(content: bytes | None) -> set[str]:
        found = (value for line in code_lines(content) for value in _LITERAL.findall(line))
        return {value.strip("'\"") for value in found}

    tests = [change for change in changes if is_test_path(change.path)]
    before = {value for change in tests for value in values(change.before)}
    return before <= {value for change in tests for value in values(change.after)}
