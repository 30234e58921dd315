"""A typed command that fails on one of its own words, which no patch to the code would fix."""

import posixpath
import re
from dataclasses import replace

from regreen.evidence import Command, Evidence
from regreen.proof.runs import Trials
from regreen.proof.verdict import Reproduction
from regreen.repo.trees import Tree
from regreen.source.index import index_of

_MOST_TRIED = 3
_LAST_NAME = re.compile(r"[A-Za-z]\w*(?=(?:\.\w{1,4})?\W*$)")  # before any file extension


def mistyped_word(trials: Trials, tree: Tree, found: Reproduction) -> str | None:
    """The argument that the failure quotes, if nonsense in its place fails in the same way."""
    command, layout = found.command, index_of(tree).layout
    frames = (frame for failure in found.evidence.failures for frame in failure.frames)
    if any(layout.resolve(frame.path, (), command.directory) for frame in frames):
        return None
    said = _complaint(found.evidence)
    suspects = [
        (word, last[0])
        for word in dict.fromkeys(" ".join(command.argv).split()[1:])
        if (last := _LAST_NAME.search(word)) and _whole(last[0]).search(said)
        if not _is_in(tree, posixpath.join(command.directory, word))
    ]
    for word, name in suspects[:_MOST_TRIED]:
        nonsense = "q" * len(name)  # of the same length, since a tool may cut a long line
        other = _with_word(command, word, _whole(name).sub(nonsense, word))
        trial = trials.run(tree, "check the command's arguments", command=other)
        if _complaint(trial.evidence) == _whole(name).sub(nonsense, said):
            return word
    return None


def _complaint(evidence: Evidence) -> str:
    """The first failure's message and place, which a tool may print on the next line."""
    if not evidence.failures:
        return ""
    first = evidence.failures[0]
    below = first.excerpt.partition(f"{first.message}\n")[2].partition("\n")[0]
    return " ".join([first.message, below, *(frame.path for frame in first.frames)])


def _whole(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")


def _is_in(tree: Tree, path: str) -> bool:
    path = posixpath.normpath(path)
    return any(f"{each}/".startswith(f"{path}/") for each in tree.entries)


def _with_word(command: Command, old: str, new: str) -> Command:
    def swapped(text: str) -> str:
        return re.sub(rf"(?<!\S){re.escape(old)}(?!\S)", lambda _: new, text)

    script = command.script and swapped(command.script)
    return replace(command, argv=tuple(map(swapped, command.argv)), script=script)
