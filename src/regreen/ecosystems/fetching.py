"""A step that both downloads and checks, as two scripts: one for the network, one for offline."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterable

from regreen import shell
from regreen.ecosystems.commands import launched, purposes
from regreen.ecosystems.setup import Setup, Words, setups
from regreen.ecosystems.tasks import VARIABLE, Read, followed
from regreen.frozen import frozen

# What a download may depend on, and what checks nothing.
_KEPT = {
    "cd", "pushd", "popd", "export", "unset", "source", ".", "test", "[", "[[", "true", "false",
    "echo", "printf", "mkdir", "read", "local", "declare",
}  # fmt: skip
_EXPANSION = r"\$\((?:[^()]|\([^()]*\))*\)|\$\{[^{}]*\}|`[^`]*`"
_WORD = re.compile(rf"""(?:{_EXPANSION}|"(?:{_EXPANSION}|\\.|[^"\\])*+"|'[^']*'|\\.|[^\s\\])+""")
_Edit = tuple[tuple[int, int], str]


@frozen
class Fetch:
    script: str
    installs: bool  # it has an install of its own, which may copy the project


def fetch_of(script: str, read: Read, directory: str) -> Fetch | None:
    """The script with its downloads kept, and every command that may check something taken out."""
    edits: list[_Edit] = []
    found, installs = False, False
    waits = re.search(r"\b(?:while|until)\b", script)  # such a loop might never end
    for call in shell.calls(script):
        if not call.words or call.words[0] in _KEPT:
            edits += [(call.span, "break")] if waits and "loop" in call.inside else []
        elif downloads := _downloads(call, script, read, directory):
            lines = (f"{line} || failed=$?;" for line, _ in downloads)
            edits.append((call.span, f"{{ {' '.join(lines)} }}"))
            found, installs = True, installs or any(is_install for _, is_install in downloads)
        elif "substitution" not in call.inside or purposes(call.words):
            edits.append((call.span, "break" if waits and "loop" in call.inside else ":"))
    return (
        Fetch(f"set +e\n{_edited(script, edits)}\nexit ${{failed:-0}}", installs) if found else None
    )


def for_offline(script: str) -> str:
    rewritten = ((call, offline_words(call.words)) for call in shell.calls(script))
    edits = [(c.span, _spelled(words, c, script)) for c, words in rewritten if words != c.words]
    return _edited(script, edits)


def offline_words(words: Words) -> Words:
    return _rewritten(words, lambda each: each.offline) or words


def _downloads(call: shell.Call, script: str, read: Read, start: str) -> list[tuple[str, bool]]:
    """Shell for the call's own download, or for those in the tasks and scripts that it runs."""
    if words := _download(call.words):
        return [(_spelled(words, call, script), words == call.words)]
    here = posixpath.normpath(posixpath.join(start, call.directory))
    found = [
        (line, words == inner.words)
        for inner in followed(read, call.words, here, until=_download)
        if inner.words[0] not in _KEPT and (words := _download(inner.words))
        if (line := _out_of_its_script(words, inner, here))
    ]
    return list(dict.fromkeys(found))


def _out_of_its_script(words: Words, call: shell.Call, here: str) -> str:
    """It runs if the step has the variables that it names. Empty if it needs more of its script."""
    # `uv run ruff check $(ls)` downloads the same, whatever the script computes.
    open_words = set() if call.is_literal else {*words} & {*call.words}
    if any(re.search(r"[$`*{]", VARIABLE.sub("", word)) for word in open_words):
        return ""
    names = sorted({a or b for word in open_words for a, b in VARIABLE.findall(word)})
    unless = "".join(f'[ -z "${{{name}+set}}" ] || ' for name in names)
    line = " ".join(_expanding(w) if w in open_words else _quoted(w) for w in words)
    return f"{unless}(cd {shlex.quote(posixpath.relpath(call.directory, here))} && {line})"


def _expanding(word: str) -> str:
    parts = re.split(r"(\$\w+|\$\{\w+\})", word)
    return "".join(p if p[:1] in ("$", "") else shlex.quote(p) for p in parts) or "''"


def _quoted(word: str) -> str:
    """A path's `*` still expands."""
    return word if re.fullmatch(r"[\w./*-]+", word) else shlex.quote(word)


def _download(words: Words) -> Words:
    if purposes(words) == {"install"}:
        return words
    return _rewritten(words, lambda each: each.fetch)


def _rewritten(words: Words, rule: Callable[[Setup], Callable[[Words, Words], Words]]) -> Words:
    tool = launched(words)
    launcher = words[: len(words) - len(tool)]
    answers = (rule(each)(launcher, tool) for each in setups() if tool)
    return next(filter(None, answers), ())


def _spelled(words: Words, call: shell.Call, script: str) -> str:
    """Words that the call has are written as it writes them, so that they expand alike."""
    raw = _WORD.findall(script[slice(*call.span)].replace("\\\n", " "))
    assigned = len(call.assignments)
    if len(raw) != assigned + len(call.words):
        return script[slice(*call.span)] if words == call.words else shlex.join(words)
    spelling = dict(zip(call.words, raw[assigned:], strict=True))
    return " ".join([*raw[:assigned], *(spelling.get(word) or shlex.quote(word) for word in words)])


def _edited(script: str, edits: Iterable[_Edit]) -> str:
    parts, at = [], 0
    for (start, end), text in edits:
        if start >= at:  # else it is inside a call that was replaced
            parts += [script[at:start], text]
            at = end
    return "".join([*parts, script[at:]])
