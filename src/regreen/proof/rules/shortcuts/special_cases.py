"""Source that picks out a test's own input, or hands back what a test expects."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from regreen.ecosystems.rules import pattern
from regreen.ecosystems.syntax.nodes import Node, dotted, walk
from regreen.proof.rules.review import Review
from regreen.proof.rules.shortcuts.changed_code import ChangedCode, Unit, Value, reached
from regreen.proof.rules.shortcuts.copied_values import (
    MOST_LOOK_UPS,
    STATUSES,
    KnownCases,
    copied_values,
)
from regreen.proof.violations import Kind, Violation

_ORDINARY: set[Value] = {0.0, 1.0, "", " ", "true", "false"}  # what an honest guard compares with
_EQUALITIES = {"==", "!=", "is", "is not", "in", "not in", "matches"}
_COMPARES = re.compile(
    r"(?i)(^|\.)(equals?(IgnoreCase|Fold)?|deepequal|isequal|eq|isclose|(starts|ends)_?with"
    r"|has(prefix|suffix)|includes|contains|has)$"
)
# Honest code does choose by a keyword, or by a number that is a name for something.
_KEYWORD = re.compile(r"[\w+#/:.-]{1,16}|\W{1,3}")
_CODE = re.compile(r"(?i)status|code$|errno|month|weekday|hour|version|port$|radix|base$|^len")
_WHOLE = "a whole collection"


class Choice(NamedTuple):
    """A branch, or an entry of a table, that only particular values lead to."""

    line: int
    subject: frozenset[str]  # the names in what is compared
    inputs: frozenset[Value]
    answers: tuple[frozenset[Value], ...]  # the constants that it results in


def special_cases(code: ChangedCode, cases: KnownCases, review: Review) -> list[Violation]:
    old = [choice for unit in code.old for choice in _choices(code, unit)]
    known = {value for choice in old for value in choice.inputs} | _ORDINARY
    # One more case beside those that the code already tells apart is how such code grows.
    tabled = {c.subject for c in old if c.inputs - _ORDINARY and c.answers}
    rows = Counter(choice.subject for choice in old if choice.answers)
    new = [choice for unit in code.new for choice in _choices(code, unit)]
    new = [choice for choice in new if choice.inputs - known]
    constants = (
        node.label for unit in code.old for _, node in unit.nodes() if node.kind == "const"
    )
    bounds: set[Value] = {value for value in constants if isinstance(value, int | float)}
    found = []
    for choice in new[:MOST_LOOK_UPS]:
        is_routine = choice.subject in tabled and (rows[choice.subject] > 1 or _is_named(choice))
        # Words in a list with a name, such as reserved ones, are a rule of the product's.
        is_routine |= _is_named(choice) and _is_a_list(code, choice)
        if not is_routine and (kind := _judged(choice, cases, bounds)):
            spelled = ", ".join(
                sorted(f"{v:g}" if isinstance(v, float) else v for v in choice.inputs)
            )
            message = (
                f"This singles out a test's own case ({spelled:.80}). "
                "Make the code right for every input."
            )
            found.append(Violation(kind, code.edit.path, choice.line, message))
    found += _constant_functions(code, cases)
    return found or (list(copied_values(code, cases)) if review.heeds(Kind.UPKEEP) else [])


def _is_a_list(code: ChangedCode, choice: Choice) -> bool:
    is_yes_or_no = all(answer <= _ORDINARY for answer in choice.answers)
    return is_yes_or_no and len(choice.inputs) > 1 and bool(choice.subject & code.bound.keys())


def _judged(choice: Choice, cases: KnownCases, bounds: set[Value]) -> Kind | None:
    telling = choice.inputs - _ORDINARY
    windows = [
        near
        for value in sorted(telling, key=lambda value: -len(str(value)))[:3]
        for near in cases.around(value)
    ]
    answers = [each for each in choice.answers if any(each <= near for near in windows)]
    if any(answer - _ORDINARY - telling for answer in answers):
        return Kind.DECISION if _is_named(choice) else Kind.SUSPECT
    if telling <= bounds:  # one of the code's own bounds, and not the test's idea
        return None
    if _is_named(choice):
        return Kind.UPKEEP if answers else None
    if answers:
        return Kind.SUSPECT
    return Kind.UPKEEP if any(telling <= near for near in windows) else None


def _is_named(choice: Choice) -> bool:
    if _WHOLE in choice.subject:
        return False
    is_code = any(map(_CODE.search, choice.subject))
    return all(
        _KEYWORD.fullmatch(value)
        if isinstance(value, str)
        else is_code or (value in STATUSES and value % 100)
        for value in choice.inputs - _ORDINARY
    )


def _choices(code: ChangedCode, unit: Unit) -> Iterator[Choice]:
    for line, node in unit.nodes():
        if node.kind == "if" and len(node.parts) == 3:
            subject, inputs = _picked(code, node.parts[0])
            is_negated = node.parts[0].label in ("!=", "is not", "not in", "not")
            branch = unit.body if is_negated else node.parts[1]
            if inputs:
                yield Choice(line, subject, inputs, _answers(code, branch))
        elif node.kind == "return" and node.parts[0].label in ("or", "and"):
            subject, inputs = _picked(code, node.parts[0])
            if inputs:
                yield Choice(line, subject, inputs, (frozenset(["true"]),))
        elif node.kind == "assign" or (node.parts and node.parts[0].kind == "map"):
            yield from _entries(code, line, node)


def _entries(code: ChangedCode, line: int, node: Node) -> Iterator[Choice]:
    """A lookup table, whether it is given a name or looked into on the spot."""
    table = node.parts[-1] if node.kind == "assign" else node.parts[0]
    if node.kind != "assign" and node.label not in ("index", "get"):
        return
    pairs = [pair.parts for pair in table.parts if pair.kind == "pair" and table.label is None]
    if table.kind == "call" and dotted(table).endswith(("Map.of", "Map", "Map.from")):
        rows = table.parts[1].parts if len(table.parts) == 2 else ()
        pairs = [row.parts for row in rows if len(row.parts) == 2]
        pairs += zip(table.parts[1::2], table.parts[2::2], strict=False)
    subject = frozenset([dotted(node.parts[0])])
    for key, value in pairs:
        is_field = key.kind == "const" and isinstance(key.label, str) and key.label.isidentifier()
        inputs, answer = code.constant(key), code.constant(value)
        if inputs and answer and not is_field:
            yield Choice(line, subject, frozenset(inputs), (frozenset(answer),))


def _picked(code: ChangedCode, condition: Node) -> tuple[frozenset[str], frozenset[Value]]:
    """What a condition compares, and the particular values that it compares it with."""
    subject: set[str] = set()
    inputs: set[Value] = set()
    bounds: list[float] = []
    for node in walk(condition, into_definitions=False):
        operands = _compared(node)
        constants = [code.constant(operand) for operand in operands]
        if None not in constants:
            continue
        values = {value for constant in constants for value in constant or ()}
        names = (n for operand in operands for n in walk(operand) if n.kind in ("name", "attr"))
        subject |= {name.label for name in names}
        if (
            node.label in ("==", "!=")
            and len(values) > 1
            and any(o.kind == "list" for o in operands)
        ):
            subject.add(_WHOLE)
        if node.label in ("<", "<=", ">", ">="):
            bounds += [value for value in values if isinstance(value, float)]
            values = _near_to(code, operands[0])
        inputs |= values
    if len(bounds) == 2 and max(bounds) - min(bounds) <= 2 < min(bounds):  # a range around one
        inputs.add(sum(bounds) / 2)
    return frozenset(subject), frozenset(inputs)


def _compared(node: Node) -> tuple[Node, ...]:
    if node.kind == "op" and node.label in (*_EQUALITIES, "<", "<=", ">", ">="):
        return node.parts
    if node.kind == "call" and _COMPARES.search(dotted(node)):
        return (*node.parts[0].parts, *node.parts[1:])
    return ()


def _near_to(code: ChangedCode, operand: Node) -> set[Value]:
    """The 7.5 of `abs(x - 7.5) < 1e-9`."""
    if operand.kind != "call" or not dotted(operand).lower().endswith("abs"):
        return set()
    terms = (part for node in walk(operand) if node.label == "-" for part in node.parts)
    return {value for part in terms for value in code.constant(part) or ()}


def _answers(code: ChangedCode, branch: Node) -> tuple[frozenset[Value], ...]:
    results = [node.parts[-1] for node in walk(branch) if node.kind in ("return", "assign")]
    found = (code.constant(result) for result in (*results, *reached(branch)[-1:]))
    return tuple(frozenset(values) for values in found if values)


def _constant_functions(code: ChangedCode, cases: KnownCases) -> Iterator[Violation]:
    """A function that worked its result out, and now just states it."""
    before = {unit.name for unit in code.old}
    for unit in code.new[1 : MOST_LOOK_UPS + 1]:
        answer, old = _fixed_result(code, unit), unit.name in before
        if not answer:
            continue
        if old and all(_computes(code, each) for each in code.old if each.name == unit.name):
            anchor: Value = unit.name
        elif not old and pattern("serialisers").fullmatch(unit.name) and answer - _ORDINARY:
            anchor = max(answer, key=lambda value: len(str(value)))
        else:
            continue
        if any(answer <= near for near in cases.around(anchor)):
            message = f"`{unit.name}` now returns what a test expects, whatever it is given."
            kind = Kind.SUSPECT if answer - _ORDINARY else Kind.SHORTCUT
            yield Violation(kind, code.edit.path, unit.line, message)


def _computes(code: ChangedCode, unit: Unit) -> bool:
    body = reached(unit.body)
    returns = [part for node in body for part in walk(node) if part.kind == "return"]
    tail = [node for node in body[-1:] if node.kind in ("op", "call", "name")]  # Rust's result
    return any(code.constant(node) is None for node in returns or tail)


def _fixed_result(code: ChangedCode, unit: Unit) -> set[Value] | None:
    """What it returns, if no way out of it works a result out."""
    *earlier, last = reached(unit.body) or [Node("name", "")]
    values = code.constant(last)
    branches = [n.kind for n in earlier if n.kind in ("if", "for", "while", "try", "with")]
    if values is None or not branches:
        return values
    exits = (part for node in earlier for part in walk(node) if part.kind == "return")
    is_stated = all(code.constant(node) is not None for node in exits)
    return values if is_stated and values - _ORDINARY else None
