"""The commands behind a command: those of the shell scripts and named tasks that it runs."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from regreen import shell
from regreen.ecosystems import gathered
from regreen.ecosystems.commands import launched
from regreen.frozen import frozen

Read = Callable[[str], str]  # a file's text by its path; empty if there is none

_MAX_DEPTH = 4
VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})")
_SHEBANG = re.compile(r"#!.*\b(?:ba|da|z)?sh\b")


@frozen
class TaskRunner:
    """An ecosystem's `tasks.py` lists its own as `TASK_RUNNERS`."""

    programs: tuple[str, ...]
    scripts: Callable[[Read, Sequence[str]], Iterable[str]]  # those that these arguments run


def followed(
    read: Read,
    argv: Sequence[str],
    directory: str = ".",
    until: Callable[[tuple[str, ...]], object] = lambda _: False,
) -> list[shell.Call]:
    """Every simple command that `argv` visibly leads to. Directories start at the root."""

    def following(calls: Iterable[shell.Call], start: str, depth: int) -> Iterator[shell.Call]:
        for call in (call for call in calls if call.words):
            here = posixpath.normpath(posixpath.join(start, call.directory))
            yield replace(call, directory=here)
            for script in _scripts(read, call, here) if depth and not until(call.words) else ():
                yield from following(_with_constants(shell.calls(script)), here, depth - 1)

    return list(following(shell.calls_of(argv), directory, _MAX_DEPTH))


def _with_constants(calls: Sequence[shell.Call]) -> Iterator[shell.Call]:
    """A variable that the script sets once, to plain text and on every path, becomes its value."""
    times = Counter(each.name for call in calls for each in call.assignments)
    known: dict[str, str] = {}

    def filled(word: str) -> list[str]:
        text = VARIABLE.sub(lambda found: known.get(found[1] or found[2], found[0]), word)
        return text.split() if VARIABLE.fullmatch(word) else [text]

    for call in calls:
        if call.is_literal and call.words in ((), ("export",)) and not (call.inside or call.after):
            known |= {each.name: each.value for each in call.assignments if times[each.name] == 1}
        words = tuple(part for word in call.words for part in filled(word))
        yield call if call.is_literal else replace(call, words=words)


def _scripts(read: Read, call: shell.Call, directory: str) -> Iterator[str]:
    def nearby(name: str) -> str:
        return read(posixpath.normpath(posixpath.join(directory, name)))

    for words in filter(None, dict.fromkeys((shell.unwrapped(call.words), launched(call.words)))):
        program = posixpath.basename(words[0])
        if (inline := shell.inline_script(words)) is not None:
            yield inline
        elif program in shell.SHELLS:
            yield from (nearby(word) for word in words[1:] if word[:1] != "-")
        elif program.endswith(".sh") or ("/" in words[0] and _SHEBANG.match(nearby(words[0]))):
            yield nearby(words[0])
        for runner in gathered("tasks", "TASK_RUNNERS"):
            if program in runner.programs:
                yield from runner.scripts(nearby, words[1:])
