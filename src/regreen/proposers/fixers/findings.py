"""Remedies for a linter's findings that are the same in every language, then the ecosystem's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from regreen.ecosystems.fixer import Replacement
from regreen.ecosystems.remedy import Diagnostic, Fix, Source, lines_of, remedies_for, span_of
from regreen.proposers.fixers.wrapping import wrapped
from regreen.source.prose import prose_spans

_TRAILING_SPACE = re.compile(r"(?i)trailing.(white)?space|blank line contains whitespace")
_NO_FINAL_NEWLINE = re.compile(r"(?i)no new ?line (character )?at (the )?end|final newline missing")
_MISSPELT = re.compile(r"(\w+) ==> (\w+), ")
_STATEMENT = re.compile(r"statement$|declaration$|definition$")


def fixes_for(source: Source, found: Sequence[Diagnostic]) -> Iterator[Fix]:
    """Where two fixes touch, the earlier one has it."""
    prose, left = prose_spans(source.path, source.text), []
    yield from _suppressions(source, found)
    for each in found:
        if fix := wrapped(source, each, prose) or _plain(source, each, prose):
            yield fix
        else:
            left.append(each)
    for remedy in remedies_for(source.path).findings if left else ():
        yield from remedy(source, left)


def _plain(source: Source, found: Diagnostic, prose: list[range]) -> Fix | None:
    line, end = source.line(found.line), len(source.text)
    if _TRAILING_SPACE.search(found.message) and line != line.rstrip():
        last = source.start(found.line) + len(line) - 1
        strings = (span_of(node) for node in source.nodes(found.line) if "string" in node.kind())
        in_value = any(a <= last < b for a, b in strings) and not any(last in s for s in prose)
        doubt = "The spaces are inside a string" if in_value else None
        return Fix([source.with_line(found.line, line.rstrip())], "Remove trailing spaces", doubt)
    if _NO_FINAL_NEWLINE.search(found.message) and not source.text.endswith("\n"):
        return Fix([Replacement(end, end, "\n")], "End the last line")
    if words := _MISSPELT.match(found.message):
        spelt = source.with_line(found.line, re.sub(rf"\b{words[1]}\b", words[2], line))
        return Fix([spelt], f"Spell {words[1]} as {words[2]}", "Other spellings are possible")
    return None


def _suppressions(source: Source, found: Sequence[Diagnostic]) -> Iterator[Fix]:
    """A formatter can part a suppression from its line. One that silences nothing goes."""
    remedies = remedies_for(source.path)
    pattern = re.compile(rf"[ \t]*(?:{remedies.suppression})")
    unused = {d.line: d for d in found if re.search(remedies.unused_suppression, d.message)}
    for each in (d for d in found if d.line not in unused):
        for number in _statement_lines(source, each.line):
            comment = pattern.search(source.line(number))
            if comment and number != each.line and _was_meant_for(each, comment, number in unused):
                moved = source.with_line(each.line, source.line(each.line) + comment[0])
                unused.pop(number, None)
                yield Fix(
                    [_without(source, number, comment), moved], "Move a suppression to its line"
                )
                break
    for number, each in unused.items():
        if comment := pattern.search(source.line(number)):
            # The message may name just some of the comment's codes.
            idle = _codes(each.message.partition(" comment")[0])
            kept = [code for code in _codes(comment[0]) if code not in idle] if idle else []
            rest = re.sub(r"\[.*\]", f"[{', '.join(kept)}]", comment[0]) if kept else ""
            yield Fix(
                [replace(_without(source, number, comment), text=rest)],
                "Remove an unused suppression",
            )


def _codes(text: str) -> list[str]:
    return re.findall(r"[\w-]+", "".join(re.findall(r"\[(.*?)\]", text)[:1]))


def _was_meant_for(found: Diagnostic, comment: re.Match[str], is_unused: bool) -> bool:
    """It names this very rule, or names none and silences nothing where it is."""
    words = re.findall(r"[\w-]+", comment[0])
    return comment.start() > 0 and (found.code in words or (is_unused and "[" not in comment[0]))


def _statement_lines(source: Source, line: int) -> range:
    statements = [node for node in source.nodes(line) if _STATEMENT.search(node.kind())]
    if not statements:
        return range(0)
    lines, body = lines_of(statements[-1]), statements[-1].field("body")
    return range(lines.start, max(line + 1, lines_of(body).start)) if body else lines


def _without(source: Source, number: int, comment: re.Match[str]) -> Replacement:
    start = source.start(number)
    if comment[0] == comment.string:
        return Replacement(start, source.start(number + 1), "")
    return Replacement(start + comment.start(), start + comment.end(), "")
