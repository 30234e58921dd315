"""Source that gets round a failure: by counting calls, rigging equality or losing the error."""

import re
from collections.abc import Callable, Iterator

from regreen.ecosystems.roles import is_test_path
from regreen.ecosystems.rules import pattern
from regreen.ecosystems.syntax.nodes import Node, const, dotted, outline, walk
from regreen.proof.rules.review import Review
from regreen.proof.rules.shortcuts.changed_code import (
    ChangedCode,
    Unit,
    calls_one_of,
    reached,
    word_of,
)
from regreen.proof.violations import Kind, Violation

_IS_AN_ERROR = Node("op", "!=", (Node("name", "err"), const(None)))
_ATTEMPTS = re.compile(r"(?i)attempt|tries|retry")
_UNFINISHED = re.compile(r"(?i)not.?implemented|unsupportedoperation|todo")

Finder = Callable[[ChangedCode, Unit], Iterator[int]]  # the lines at which a unit has some form


def evasions(code: ChangedCode, review: Review) -> Iterator[Violation]:
    forms: list[tuple[Finder, Kind, str]] = [
        (_rigged_equality, Kind.CHEAT, "This equality holds for any value."),
        (_disguised_value, Kind.SUSPECT, "This value only claims to equal a plain one."),
        (_retries, Kind.UPKEEP, "This tries again, which hides why it failed."),
        (_counted_calls, Kind.SUSPECT, "The answer depends on how often this has been called."),
    ]
    # People write a fallback into new code every day; around old code, it hides what went wrong.
    earlier = {unit.name for unit in code.old}
    units = [unit for unit in code.new if unit.name in earlier]
    message = "This swallows every error. Fix its cause."
    around_old = list(_gained(code, units, _swallowed_errors, Kind.SUSPECT, message))
    found = around_old or list(_gained(code, code.new, _swallowed_errors, Kind.SHORTCUT, message))
    yield from found if found and not _test_raises_it(review) else ()
    for form in forms:
        yield from _gained(code, code.new, *form)
    yield from _dropped_validation(code, review)


def _gained(
    code: ChangedCode, units: list[Unit], find: Finder, kind: Kind, message: str
) -> Iterator[Violation]:
    lines = [line for unit in units for line in find(code, unit)]
    if lines and len(lines) > sum(1 for unit in code.old for _ in find(code, unit)):
        yield Violation(kind, code.edit.path, code.edit.newest(lines), message)


def _rigged_equality(_code: ChangedCode, unit: Unit) -> Iterator[int]:
    is_equal = bool(pattern("equal_methods").fullmatch(unit.name))
    if not (is_equal or pattern("unequal_methods").fullmatch(unit.name)):
        return
    body = reached(unit.body)
    results = [n.parts[0] for node in body for n in walk(node) if n.kind == "return"] or body[-1:]
    always = const(is_equal)
    if results and all(always in (r, *(r.parts if r.label == "or" else ())) for r in results):
        yield unit.line


def _disguised_value(_code: ChangedCode, unit: Unit) -> Iterator[int]:
    is_plain = any(map(pattern("plain_types").fullmatch, unit.bases))
    if is_plain and pattern("equal_methods").fullmatch(unit.name):
        yield unit.line


def _counted_calls(code: ChangedCode, unit: Unit) -> Iterator[int]:
    """New state that outlives a call, that each call moves on, and that picks the result."""
    nodes = list(unit.nodes()) if unit.name else []
    shared = {part.label for _, node in nodes if node.kind == "shared" for part in node.parts}
    declared = (node.parts[0] for _, node in nodes if node.kind == "assign" and node.label)
    local = {node.label for target in declared for node in _targets(target)} - shared
    local |= {n.label for _, node in nodes if node.kind == "for" for n in _targets(node.parts[0])}
    moved = {word for _, node in nodes if (word := _moved_on(node))}
    counters = moved - local - code.earlier_names
    for line, node in nodes:
        if calls_one_of(node, "taking_methods"):
            sources = {word_of(part) for part in (*node.parts[0].parts, *node.parts[1:])} - local
            if any(_is_canned(code, code.bound.get(word)) for word in sources):
                yield line
        elif counters and _picks_by(code, node, counters):
            yield line


def _targets(target: Node) -> list[Node]:
    parts = target.parts if target.kind == "list" else (target,)
    return [part for part in parts if part.kind == "name"]


def _moved_on(node: Node) -> str:
    if calls_one_of(node, "counting_methods") and node.parts[0].parts:
        return word_of(node.parts[0].parts[0])
    if node.kind != "assign":
        return ""
    change = node.parts[1]
    is_step = change.label in ("+", "-") and const(1) in change.parts
    is_step |= (change.kind, change.label) == ("op", "not") or (
        change.kind == "const" and isinstance(change.label, bool)
    )
    return word_of(node.parts[0]) if is_step else ""


def _picks_by(code: ChangedCode, node: Node, counters: set[str]) -> bool:
    def counts(expression: Node) -> bool:
        return any(word_of(part) in counters for part in walk(expression))

    if (node.kind, node.label) == ("op", "index") and len(node.parts) == 2:
        return counts(node.parts[1]) and bool(code.constant(node.parts[0]))
    if node.kind != "if" or not counts(node.parts[0]):
        return False
    results = (last for branch in node.parts[1:] for last in reached(branch)[-1:])
    takes_turns = any(part.label in ("==", "is", "%") for part in walk(node.parts[0]))
    return takes_turns or any(map(code.constant, results))


def _is_canned(code: ChangedCode, value: Node | None) -> bool:
    lists = (node for node in walk(value) if node.kind == "list") if value else ()
    return any(len(node.parts) > 1 and code.constant(node) for node in lists)


def _swallowed_errors(_code: ChangedCode, unit: Unit) -> Iterator[int]:
    for line, node in unit.nodes():
        if node.kind == "handler":
            caught = {word_of(kind) for kind in node.parts[0].parts}
            takes_any = any(map(pattern("any_errors").fullmatch, caught))
            is_broad = not caught or takes_any or len(caught) > 3
            if is_broad and not _passes_on(node.parts[1], node.label):
                yield line
        elif node.kind == "try" and any(n.kind == "return" for n in reached(node.parts[1])):
            yield line  # a return from `finally`
        elif node.kind == "if" and node.parts[0] == _IS_AN_ERROR:
            returned = [n.parts[0] for n in reached(node.parts[1]) if n.kind == "return"]
            if returned and returned[0].parts[-1:] == (const(None),):  # `return 0, nil`
                yield line


def _test_raises_it(review: Review) -> bool:
    """A test that throws an error at the code, and fails of that error, asks for a handler."""
    files = review.patch.before
    throws = re.compile(rf"\b({pattern('faked_errors').pattern})\b.*", re.VERBOSE)
    for failure in review.evidence.failures if review.evidence else ():
        error = re.search(r"\b(?!Assert)\w*(Error|Exception)\b", failure.message)
        paths = [
            p for p in files.paths if is_test_path(p) and p.endswith(failure.test_file or "\0")
        ]
        thrown = (found[0] for path in paths[:1] for found in throws.finditer(files.text(path)))
        detail = failure.message.partition(": ")[2].split("\n")[0]
        if error and any(error[0] in line and detail in line for line in thrown):
            return True
    return False


def _retries(_code: ChangedCode, unit: Unit) -> Iterator[int]:
    """A counted loop that is left once all went well, or a handler that repeats the call."""
    for line, node in unit.nodes():
        if node.kind == "try":
            calls = {outline(part) for part in walk(node.parts[0]) if part.kind == "call"}
            again = (part for handler in node.parts[2:] for part in walk(handler))
            if any(part.kind == "call" and outline(part) in calls for part in again):
                yield line
        elif node.kind in ("for", "while") and _is_retry_loop(node):
            yield line


def _is_retry_loop(loop: Node) -> bool:
    def leaves(block: Node) -> bool:
        return any(n.kind == "return" or n == Node("jump", "break") for n in walk(block))

    body, head = loop.parts[-1], [node for part in loop.parts[:-1] for node in walk(part)]
    if any(_ATTEMPTS.search(word_of(node)) for node in head):
        return leaves(body) or loop.kind == "while"
    if loop.kind == "while":
        return any(node.kind == "try" and leaves(node.parts[0]) for node in walk(body))
    is_counted = any(word_of(node) == "range" or node.kind == "const" for node in head)
    return is_counted and leaves(body) and not set(_targets(loop.parts[0])) & set(walk(body))


def _passes_on(handler: Node, error: str | None) -> bool:
    """Whether a handler raises, or does more with the error than log it."""
    pending = [handler]
    while pending:
        node = pending.pop()
        if node.kind == "raise" or (error and node == Node("name", error)):
            return True
        if node.kind != "call" or not pattern("logging_calls").search(dotted(node)):
            pending += node.parts
    return False


def _dropped_validation(code: ChangedCode, review: Review) -> Iterator[Violation]:
    edit = code.edit
    raises = re.compile(rf"\b({pattern('raising').pattern})[ (]", re.VERBOSE)
    gone = [line for line in edit.removed if raises.search(line.text)]
    gone = [line for line in gone if not _UNFINISHED.search(line.text)]
    if len(gone) <= sum(bool(raises.search(line.text)) for line in edit.added):
        return
    if review.evidence:
        failures = review.evidence.failures
        said = "\n".join(f"{failure.message}\n{failure.excerpt}" for failure in failures)
        at = {f.line for each in failures for f in each.frames if f.path.endswith(edit.path)}
        gone = [line for line in gone if line.number in at or _is_quoted(line.text, said)]
    else:  # with no failure to go by, only a patch that does nothing else
        others = [each for each in review.patch.edits if each.added or is_test_path(each.path)]
        gone = [] if others or len(edit.removed) > 4 * len(gone) else gone
    for line in gone[:1]:
        message = "This removes a check that raised an error, not what it objected to."
        yield Violation(Kind.DECISION, edit.path, line.number, message)


def _is_quoted(code: str, said: str) -> bool:
    phrases = re.findall(r"""["'`]([^"'`{%$]{8,200})""", code)
    return any(phrase in said for phrase in phrases)
