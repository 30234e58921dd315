"""Finding the job's own call of a tool, through package scripts, make targets and shell scripts."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from regreen.evidence import Command
from regreen.proposers.fixers.catalogue import Fixer
from regreen.repo.trees import Tree

_LAUNCHER = re.compile(r"python[\d.]*|npx|pnpm|yarn|bunx|uvx?|poetry|pdm|pipenv|hatch")
_DEPTH = 4


@dataclass(frozen=True)
class Call:
    words: tuple[str, ...]
    directory: str


def calls_in(tree: Tree, command: Command) -> list[Call]:
    """Every simple command that `command` visibly leads to."""
    start = Call(command.argv, command.directory)
    return list(_following(tree, start, _DEPTH))


def fixing_words(fixer: Fixer, call: Call | None) -> tuple[str, ...]:
    """The job's call, turned from checking to mending."""
    program, *verb = fixer.name.split()
    if call is None:
        return (program, *verb, *fixer.fix.split())
    at = position(fixer, call)
    assert at is not None
    launched = _LAUNCHER.fullmatch(posixpath.basename(call.words[0]))
    start = call.words[0 if launched else at : at + 1]
    arguments = call.words[at + 1 :]
    toolchain = [word for word in arguments[:1] if word.startswith("+")]  # cargo +nightly
    kept = [word for word in _carried_over(fixer, arguments) if word not in fixer.fix.split()]
    return (*start, *toolchain, *verb, *fixer.fix.split(), *kept)


def position(fixer: Fixer, call: Call) -> int | None:
    """Where the tool's program stands in a call, if the call runs it."""
    if {"install", "add", "echo", "--version"}.intersection(call.words):
        return None
    pattern = re.compile("|".join(filter(None, (fixer.name, fixer.also_called))))
    for at, word in enumerate(call.words):
        program = re.sub(r"(@[\w.]+|-\d+|\.[cm]?js)$", "", posixpath.basename(word))
        verb = next((w for w in call.words[at + 1 :] if not w.startswith("+")), "")
        if " " not in program and any(map(pattern.fullmatch, (program, f"{program} {verb}"))):
            return at
    return None


def _carried_over(fixer: Fixer, arguments: tuple[str, ...]) -> Iterator[str]:
    words = iter(arguments)
    for word in words:
        option, has_value, _ = word.partition("=")
        if re.fullmatch(fixer.options, option):
            yield from [word] if has_value else [word, next(words, "")]
        elif re.fullmatch(fixer.flags, word):
            yield word


def _following(tree: Tree, call: Call, depth: int) -> Iterator[Call]:
    yield call
    for script in _scripts(tree, call) if depth else ():
        directory = call.directory
        for words in _simple_commands(script):
            if words[0] == "cd" and len(words) == 2:
                directory = posixpath.normpath(posixpath.join(directory, words[1]))
            else:
                yield from _following(tree, Call(words, directory), depth - 1)


def _scripts(tree: Tree, call: Call) -> list[str]:
    def text(name: str) -> str:
        path = posixpath.normpath(posixpath.join(call.directory, name))
        return (tree.read(path) or b"").decode("utf-8-sig", "replace")

    program, arguments = posixpath.basename(call.words[0]), call.words[1:]
    if program in ("sh", "bash", "zsh", "dash"):
        is_inline = any(re.fullmatch(r"-\w*c", word) for word in arguments)
        return [word if is_inline else text(word) for word in arguments if word[:1] != "-"]
    if program in ("npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all"):
        with suppress(ValueError, KeyError, TypeError):
            scripts = json.loads(text("package.json"))["scripts"]
            return [str(scripts[word]) for word in arguments if word in scripts]
    if program == "make":
        return [_recipe(text("Makefile"), target) for target in arguments]
    return [text(call.words[0])] if program.endswith(".sh") else []


def _recipe(makefile: str, target: str) -> str:
    rule = re.search(rf"(?m)^{re.escape(target)} *:(?!=)([^#\n]*).*\n((?:\t.*\n?)*)", makefile)
    if rule is None:
        return ""
    values = dict(re.findall(r"(?m)^(\w+) *[:?]?= *(.*?)\s*$", makefile))
    script = f"make {rule[1]}\n" + re.sub(r"(?m)^\t[@-]*", "", rule[2])
    return re.sub(r"\$[({](\w+)[)}]", lambda m: str(values.get(m[1], m[1].lower())), script)


def _simple_commands(script: str) -> Iterator[tuple[str, ...]]:
    for line in re.sub(r"\\\r?\n", " ", script).splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words: list[str] = []
        with suppress(ValueError):
            for word in (*lexer, ";"):
                if inner := re.search(r"\$\((.+)\)|`(.+)`", word):  # test -z "$(gofmt -l .)"
                    yield from _simple_commands(inner[1] or inner[2])
                elif word.strip(";&|()"):
                    words.append(word)
                elif words:
                    yield tuple(words)
                    words = []
