"""Shell text as the simple commands that it holds. Nothing is expanded and nothing is run."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from regreen.frozen import frozen

if TYPE_CHECKING:
    from ast_grep_py import SgNode

SHELLS = ("sh", "bash", "zsh", "dash")
# CI fills `${{ }}` before a shell sees it, and to the grammar it is an error.
_TEMPLATE = re.compile(r"\$\{\{[^\n]{0,1000}?\}\}")
# The grammar takes the `{` or `if` that follows `!` or `time` for the name of a program.
_PREFIX = re.compile(
    r"((?:^|[;&|({]|\b(?:if|then|elif|else|while|until|do) )[ \t]*+)((?:(?:!|time) ++){1,4}+)"
    r"(?=(?:\{|if|for|while|until|case)\s)",
    re.MULTILINE,
)
_COMPOUNDS = {
    "compound_statement", "if_statement", "for_statement", "c_style_for_statement",
    "while_statement", "case_statement",
}  # fmt: skip
_CALLS = {
    "command", "declaration_command", "unset_command", "variable_assignment",
    "variable_assignments", "test_command",
}  # fmt: skip
_EXPANSIONS = {
    "simple_expansion", "expansion", "command_substitution", "process_substitution",
    "arithmetic_expansion",
}  # fmt: skip
_WORDS = {"command_name", "word", "number", "string", "raw_string", "concatenation", *_EXPANSIONS}
_REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
_ENCLOSURES = {
    "negated_command": "not",
    "subshell": "subshell",
    "command_substitution": "substitution",
    "process_substitution": "substitution",
    "function_definition": "function",
    "do_group": "loop",
    "case_item": "branch",
    "else_clause": "branch",
    "ERROR": "error",
}
_OPERATORS = {"&&": "&&", "||": "||", "|": "|", "|&": "|", "&": "&"}
# Programs that run the rest of their words, and those of their options that take a value.
_WRAPPERS = {
    "sudo": ("-u", "-g"), "env": ("-u", "-C"), "time": (), "exec": (), "nohup": (), "builtin": (),
    "nice": ("-n",), "timeout": ("-k", "-s"), "xargs": ("-n", "-I", "-P", "-d", "-L"),
    "xvfb-run": ("-s", "-n", "-e"), "stdbuf": (),
}  # fmt: skip


@frozen
class Assignment:
    name: str
    value: str
    start: int  # of the value, in the script


@frozen
class Call:
    """One simple command. Its words have lost their quotes; `$X` and `$(x)` stay as written."""

    words: tuple[str, ...] = ()  # empty where it only assigns
    assignments: tuple[Assignment, ...] = ()  # in front of the program, or after `export`
    span: tuple[int, int] = (0, 0)
    directory: str = "."  # where the `cd`s before it lead
    after: str = ""  # the `&&`, `||` or `|` that it comes after
    before: tuple[str, ...] = ()  # the `&&`, `||`, `|` and `&` that take its status, nearest first
    otherwise: str = ""  # the text after the nearest of those `||`
    # Of: condition, branch, loop, function, not, subshell, substitution, error (in the syntax).
    inside: frozenset[str] = frozenset()
    is_literal: bool = True  # no expansion and no redirection

    @property
    def text(self) -> str:
        return shlex.join(self.words)

    @property
    def runs(self) -> tuple[str, ...]:
        """The words from the real program on, which is named without its folder."""
        words = unwrapped(self.words)
        return (posixpath.basename(words[0]), *words[1:]) if words else ()


@lru_cache(maxsize=1024)
def calls(script: str) -> tuple[Call, ...]:
    """Every simple command in the order written, at any depth. Broken syntax gives what it can."""
    root = syntax_tree(script)
    found: list[Call] = []
    directories = ["."]  # one for each open subshell
    stack: list[tuple[SgNode, Call] | None] = [(root, Call())]
    while stack:
        if (item := stack.pop()) is None:
            directories.pop()
            continue
        node, place = item
        kind, children = node.kind(), node.children()
        if enclosure := "not" if is_negated_compound(node, script) else _ENCLOSURES.get(kind):
            place = replace(place, inside=place.inside | {enclosure})
        if enclosure in ("subshell", "substitution", "function"):
            directories.append(directories[-1])
            stack.append(None)
        for parts in _commands(node, children, script):
            call = _call(parts, script, replace(place, directory=directories[-1]))
            found.append(call)
            if call.words[:1] in (("cd",), ("pushd",)) and len(call.words) == 2:
                directories[-1] = posixpath.normpath(posixpath.join(call.directory, call.words[1]))
        stack += reversed(list(_placed(kind, children, place, script)))
    return tuple(sorted(found, key=lambda call: call.span))


def syntax_tree(script: str) -> "SgNode":
    """Its offsets are the script's own."""
    from ast_grep_py import SgRoot

    masked = _TEMPLATE.sub(lambda found: "_" * len(found[0]), script).replace("\r", " ")
    masked = masked.replace("\\ \n", " \\\n") if "\r" in script else masked
    masked = _PREFIX.sub(lambda found: found[1] + " " * len(found[2]), masked)
    return SgRoot(masked.encode(errors="replace").decode(), "bash").root()


def is_negated_compound(node: "SgNode", script: str) -> bool:
    """As in `! { a; b; }`. The tree has no node for that `!`."""
    if node.kind() not in _COMPOUNDS:
        return False
    start = _span(node)[0]
    prefix = re.search(r"((!|time) +)*\Z", script[max(0, start - 100) : start])
    return bool(prefix and prefix[0].count("!") % 2)


def calls_of(argv: Sequence[str]) -> tuple[Call, ...]:
    """What a command runs: itself, or the script that it hands to a shell."""
    script = inline_script(argv)
    return calls(shlex.join(argv) if script is None else script)


def inline_script(words: Sequence[str]) -> str | None:
    """The script of `bash -ec SCRIPT`."""
    if words and posixpath.basename(words[0]) in SHELLS:
        for at, word in enumerate(words[:-1]):
            if re.fullmatch(r"-[a-z]*c[a-z]*", word):
                return words[at + 1]
    return None


def unwrapped(words: Sequence[str]) -> tuple[str, ...]:
    """The words without a leading `sudo`, `env A=1`, `timeout 60` or the like."""
    at = 0
    while at < len(words) and (valued := _WRAPPERS.get(posixpath.basename(words[at]))) is not None:
        at += 1
        while at < len(words) and re.match(r"-|\w+=|[\d.]+[smhd]?$", words[at]):
            at += 2 if words[at] in valued else 1
    return tuple(words[at:])


def shell_options(words: Sequence[str], options: frozenset[str] = frozenset()) -> frozenset[str]:
    """What `set WORDS`, or a shell that is started with them, makes of the options."""
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if re.fullmatch(r"[-+][A-Za-z]+", word):
            named = {"errexit"} if "e" in word else set()
            named |= {following} if word.endswith("o") else set()
            options = options | named if word[0] == "-" else options - named
    return options


def simple_words(script: str) -> list[str] | None:
    """The words of a script that is one program, with no pipe, list or substitution."""
    found = calls(script)
    if len(found) != 1 or not found[0].is_literal or found[0].before or found[0].inside:
        return None
    assigned = [f"{each.name}={each.value}" for each in found[0].assignments]
    return [*(["env"] if assigned else []), *assigned, *found[0].words]


def _placed(
    kind: str, children: list["SgNode"], place: Call, script: str
) -> Iterator[tuple["SgNode", Call]]:
    """Each child that may hold a command, with what surrounds it."""
    kinds = [child.kind() for child in children]
    part = "condition" if kind in ("if_statement", "elif_clause", "while_statement") else ""
    for at, child in enumerate(children):
        if kinds[at] in ("then", "do_group"):
            part = "branch" if kinds[at] == "then" else ""
        if child.is_leaf():
            continue
        if kind in _CALLS and kinds[at] == "variable_assignment":
            yield from ((value, place) for value in child.children() if not value.is_leaf())
            continue
        here = replace(place, inside=place.inside | {part}) if part else place
        if at and kinds[at - 1] in ("&&", "||", "|", "|&"):
            here = replace(here, after=_OPERATORS[kinds[at - 1]])
        if operator := _OPERATORS.get(kinds[at + 1] if at + 1 < len(kinds) else ""):
            here = replace(here, before=tuple(dict.fromkeys((operator, *here.before))))
            if operator == "||":
                here = replace(here, otherwise=_source(children[-1], script))
        if kind == "redirected_statement":
            here = replace(here, is_literal=False)
        yield child, here


def _commands(node: "SgNode", children: list["SgNode"], script: str) -> Iterator[list["SgNode"]]:
    """The parts of each simple command that this very node is."""
    kind = node.kind()
    if kind == "variable_assignment":
        yield [node]
    elif kind == "test_command":
        yield children[:1]
    elif kind in _CALLS or kind == "ERROR":
        parts: list[SgNode] = []
        for child in children:
            is_part = kind != "ERROR" or child.kind() in _WORDS
            gap = script[_span(parts[-1])[1] : _span(child)[0]] if parts else ""
            # The grammar can run one line into the next.
            if parts and (not is_part or re.search(r"(?<![\\\r])\r?\n", gap)):
                yield parts
                parts = []
            parts += [child] if is_part else []
        if parts:
            yield parts


def _call(parts: list["SgNode"], script: str, place: Call) -> Call:
    words, assignments = [], []
    for part in parts:
        if part.kind() == "variable_assignment":
            name, _, *value = part.children()
            start = _span(value[0])[0] if value else _span(part)[1]
            text = "".join(_unquoted(each, script) for each in value)
            assignments.append(Assignment(_source(name, script), text, start))
        elif part.kind() not in _REDIRECTS:
            words.append(_unquoted(part, script))
    span = (_span(parts[0])[0], _span(parts[-1])[1])
    bare = re.sub(r"""\\.|'[^']*'|"[^"$`]*\"""", "", script[slice(*span)], flags=re.S)
    is_literal = place.is_literal and not re.search(r"[$`<>]", bare)
    return replace(
        place, words=tuple(words), assignments=tuple(assignments), span=span, is_literal=is_literal
    )


def _unquoted(node: "SgNode", script: str) -> str:
    kind, text = node.kind(), _source(node, script)
    if kind in ("command_name", "concatenation"):
        return "".join(_unquoted(child, script) for child in node.children())
    if kind == "raw_string":
        return text[1:-1]
    if kind == "string":
        return re.sub(r'\\(?:\n|([$`"\\]))', r"\1", text[1:-1])
    return re.sub(r"\\(?:\n|(.))", r"\1", text) if kind == "word" else text


def _span(node: "SgNode") -> tuple[int, int]:
    where = node.range()
    return where.start.index, where.end.index


def _source(node: "SgNode", script: str) -> str:
    return script[slice(*_span(node))]
