"""Computing what can be computed: operators and pure library functions on known values."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from regreen.proof.testdiff.model.terms import FALSE, NONE, TRUE, Term, const, listed, term

MAX_ITEMS = 500  # a longer collection is not unrolled

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "neg": operator.neg,
    "slice": slice,
}
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "is": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    "in": lambda item, whole: item in whole,
}
_OPPOSITES = {"!=": "==", "is not": "is", "not in": "in"}
_PURE: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (abs, bool, float, int, max, min, round, sorted, str, sum, set, ord, chr)
} | {f"math.{name}": getattr(math, name) for name in ("prod", "gcd", "sqrt", "floor", "ceil")}
_PURE_METHODS = {
    name: name
    for name in (
        *("lower", "upper", "strip", "lstrip", "rstrip", "title", "capitalize", "split", "join"),
        *("startswith", "endswith", "count", "replace", "splitlines", "isdigit"),
    )
} | {"toLowerCase": "lower", "toUpperCase": "upper", "trim": "strip", "startsWith": "startswith"}
_ALIASES = {"Math.abs": "abs", "math.Abs": "abs", "math.fabs": "abs", "Number": "float"}
_LISTS = {"List.of", "Arrays.asList", "asList", "Stream.of", "Arguments.of", "arguments"}
_SAME_ITEMS = {"iter", "into_iter", "stream", "to_vec", "copied", "cloned", "copy", "collect"}
_SAME_VALUE = {"clone", "to_owned", "as_ref", "as_str", "as_slice"}


class _Unknown(Exception):
    pass


def operate(op: str, *args: Term) -> Term:
    """An operator's result in its one normal form. `truth` decides a comparison."""
    if op in _OPPOSITES:
        return negate(operate(_OPPOSITES[op], *args))
    if op in (">", ">="):
        return operate(op.replace(">", "<"), *reversed(args))
    if op in ("==", "is") and len(args) == 2:
        return term(op, *sorted(map(decided, args), key=lambda a: (a.is_concrete, a.text)))
    if special := _SPECIAL.get(op):
        return (special(*args) if args or op == "format" else None) or term(op, *args)
    if op in _ARITHMETIC and op != "slice" and not _is_costly(op, args):
        return _computed(_ARITHMETIC[op], args) or term(op, *args)
    return term(op, *args)


def negate(value: Term) -> Term:
    if value.op == "not":
        return value.args[0]
    if value.op in ("and", "or"):
        return term("or" if value.op == "and" else "and", *map(negate, value.args))
    if value.op in ("<", "<="):
        return term("<=" if value.op == "<" else "<", *reversed(value.args))
    return const(not value.label) if value.op == "const" else term("not", value)


def truth(value: Term) -> bool | None:
    """Whether a condition holds, where that does not depend on the product."""
    if value.op in ("and", "or"):
        known, decisive = [truth(arg) for arg in value.args[:50]], value.op == "or"
        is_open = None in known or len(value.args) > len(known)
        return decisive if decisive in known else None if is_open else not decisive
    if value.op == "not":
        return None if (inner := truth(value.args[0])) is None else not inner
    if value.op in _COMPARISONS and len(value.args) == 2:
        return _compared(value)
    if value.op == "near":
        close = _computed(lambda a, b, *within: a == b or abs(a - b) <= min(within), value.args)
        return None if close is None else bool(close.label)
    if value.is_scalar or (items_of(value) is not None):
        return bool(value.args or (value.op == "const" and value.label))
    if value.name == "TYPE_CHECKING":
        return False
    return True if value.op in ("closure", "class") else None


def _compared(comparison: Term) -> bool | None:
    left, right = comparison.args
    if right.op == "const" and left.op in ("closure", "class", "list", "map"):
        return False if comparison.op in ("==", "is") else None
    result = _computed(_COMPARISONS[comparison.op], comparison.args)
    return None if result is None else bool(result.label)


def decided(value: Term) -> Term:
    """A comparison of known values as its result."""
    if value.op not in _COMPARISONS and value.op != "not":
        return value
    known = truth(value)
    return value if known is None else TRUE if known else FALSE


def items_of(collection: Term) -> list[Term] | None:
    """The items that a loop would meet, if they are known."""
    if collection.op == "const" and isinstance(collection.label, str):
        return list(map(const, collection.label)) if len(collection.label) <= MAX_ITEMS else None
    if collection.op not in ("list", "map") or len(collection.args) > MAX_ITEMS:
        return None
    if any(item.op == "spread" for item in collection.args):
        return None
    if collection.op == "list":
        return list(collection.args)
    return [pair.args[0] for pair in collection.args if pair.op == "pair"]


def _index(whole: Term, *keys: Term) -> Term | None:
    if len(keys) != 1:
        return None
    if whole.op == "map" and items_of(whole) is not None:
        found = [p.args[1] for p in whole.args if p.op == "pair" and p.args[0].text == keys[0].text]
        return found[-1] if found else None
    if whole.op != "list" or (items := items_of(whole)) is None:
        return _computed(operator.getitem, (whole, *keys))
    try:
        chosen = items[_value(keys[0])]
    except (_Unknown, LookupError, TypeError, ValueError):
        return None
    return listed(chosen, whole.label) if isinstance(chosen, list) else chosen


def _logical(op: str, *operands: Term) -> Term:
    kept: list[Term] = []
    for operand in operands[:-1]:
        if (known := truth(operand)) is (op == "or"):
            return term(op, *kept, operand) if kept else operand
        if known is None:
            kept.append(operand)
    return term(op, *kept, operands[-1]) if kept else operands[-1]


def _format(*pieces: Term) -> Term | None:
    if all(piece.op == "const" for piece in pieces):
        return const("".join(str(piece.label) for piece in pieces)) if _fits(pieces) else None
    return None


def _add(*args: Term) -> Term | None:
    if not _fits(args):
        return None
    if len(args) == 2 and args[0].op == args[1].op == "list":
        return listed(args[0].args + args[1].args, args[0].label)
    return _computed(operator.add, args)


_SPECIAL: dict[str, Callable[..., Term | None]] = {
    "not": lambda value, *_: negate(value),
    "and": lambda *operands: _logical("and", *operands),
    "or": lambda *operands: _logical("or", *operands),
    "index": _index,
    "format": _format,
    "+": _add,
    "..": lambda *bounds: _range(*bounds) if len(bounds) == 2 else None,
    "len": lambda whole, *_: None if (n := items_of(whole)) is None else const(len(n)),
}


def _size(value: Term) -> float:
    if value.op == "const" and isinstance(value.label, int | float):
        return abs(value.label)
    return len(value.label) if value.op == "const" and value.label else len(value.args)


def _fits(args: Sequence[Term]) -> bool:
    return sum(_size(a) for a in args if not isinstance(a.label, int | float)) < 100_000


def _is_costly(op: str, args: Sequence[Term]) -> bool:
    """Whether the result could be too large to hold: the patch's author chooses the operands."""
    are_numbers = all(isinstance(arg.label, int | float) for arg in args)
    if op == "**":
        return any(_size(arg) > 64 for arg in args)
    if op == "*":
        return math.prod(min(_size(a), 1e30) for a in args) > (1e30 if are_numbers else MAX_ITEMS)
    return op == "%" and not are_numbers


def _value(value: Term) -> Any:
    if value.op == "const":
        return value.label
    if value.op == "slice":
        return slice(*map(_value, value.args))
    if value.op == "list" and len(value.args) <= MAX_ITEMS and len(value.text) < 240:
        kind = {"tuple": tuple, "set": set}.get(value.label, list)
        return kind(map(_value, value.args))
    if value.op == "map" and all(pair.op == "pair" for pair in value.args):
        return {_value(pair.args[0]): _value(pair.args[1]) for pair in value.args}
    raise _Unknown


def _lifted(value: Any) -> Term:
    if isinstance(value, list | tuple | set):
        items = sorted(value, key=repr) if isinstance(value, set) else value
        return listed([_lifted(item) for item in items], type(value).__name__)
    if isinstance(value, dict):
        return Term("map", None, [term("pair", _lifted(k), _lifted(v)) for k, v in value.items()])
    return const(value)


def _computed(function: Callable[..., Any], args: Sequence[Term]) -> Term | None:
    if not all(arg.is_concrete or arg.op == "slice" for arg in args) or "…" in _texts(args):
        return None
    try:
        return _lifted(function(*map(_value, args)))
    except (_Unknown, ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return None


def _texts(args: Sequence[Term]) -> str:
    return "".join(arg.text for arg in args if arg.op != "const")


def _range(*bounds: Term) -> Term | None:
    def numbers(*values: int) -> list[int]:
        if len(found := range(*values)) > MAX_ITEMS:
            raise _Unknown
        return list(found)

    return _computed(numbers, bounds)


def _pairs(mapping: Term) -> list[Term]:
    return [listed(pair.args, "tuple") for pair in mapping.args]


def _numbered(items: Sequence[Term]) -> list[Term]:
    return [listed((const(number), item), "tuple") for number, item in enumerate(items)]


def indexed(collection: Term) -> list[Term] | None:
    """Each key or position with its value."""
    if (items := items_of(collection)) is None:
        return None
    return _pairs(collection) if collection.op == "map" else _numbered(items)


_OVER_ITEMS: dict[str, Callable[[list[Term]], Term]] = {
    "list": listed,
    "Object.keys": listed,
    "tuple": lambda items: listed(items, "tuple"),
    "reversed": lambda items: listed(items[::-1]),
    "enumerate": lambda items: listed(_numbered(items)),
    "all": lambda items: operate("and", *items) if items else TRUE,
    "any": lambda items: operate("or", *items) if items else FALSE,
}


def function_result(name: str, args: Sequence[Term]) -> Term | None:
    """What a pure library function gives, or None if it is not one or cannot be told."""
    name, known = _ALIASES.get(name, name), [items_of(arg) for arg in args[:8]]
    if name in _LISTS:
        return listed(args)
    if name == "len" and len(args) == 1:
        return operate("len", *args)
    if name == "range":
        return _range(*args)
    if name == "append" and args and args[0].op == "list":
        return listed((*args[0].args, *args[1:]))
    if name == "dict" and all(arg.op == "keyword" for arg in args):
        return Term("map", None, [term("pair", const(a.label), a.args[0]) for a in args])
    if name == "zip" and known and None not in known:
        return listed([listed(row, "tuple") for row in zip(*known, strict=False)])
    if len(args) == 1 and known[0] is not None and name in _OVER_ITEMS:
        return _OVER_ITEMS[name](known[0])
    if len(args) == 1 and name in ("Object.entries", "Object.values"):
        return method_result(args[0], name.removeprefix("Object."), ())
    if name in _PURE and args:
        return _computed(_PURE[name], args) or (term("abs", *args) if name == "abs" else None)
    return None


def method_result(owner: Term, name: str, args: Sequence[Term]) -> Term | None:
    if not args and (name in _SAME_VALUE or (name in _SAME_ITEMS and owner.op in ("list", "map"))):
        return owner
    if not args and name in ("len", "size", "length"):
        return operate("len", owner)
    if owner.op == "const" and name in ("to_string", "into"):
        return owner
    if owner.op == "const" and name in _PURE_METHODS and len(owner.text) < 240:
        method = _PURE_METHODS[name]
        return _computed(lambda text, *rest: getattr(text, method)(*rest), (owner, *args))
    if name in ("includes", "contains") and len(args) == 1:
        return operate("in", args[0], owner)
    return _collection_result(owner, name, args) if owner.op in ("list", "map") else None


def _collection_result(owner: Term, name: str, args: Sequence[Term]) -> Term | None:
    if (items := items_of(owner)) is None:
        return None
    if name == "slice" and len(args) <= 2:
        return _index(owner, term("slice", *args, *[NONE] * (3 - len(args))))
    if name == "get" and owner.op == "map" and args and args[0].is_concrete:
        return _index(owner, args[0]) or (*args, NONE)[1]
    if name in ("items", "entries", "enumerate"):
        return listed(indexed(owner) or [])
    if owner.op == "map" and name in ("keys", "values"):
        return listed(items if name == "keys" else [pair.args[-1] for pair in owner.args])
    return None
