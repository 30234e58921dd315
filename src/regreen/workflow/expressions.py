"""GitHub's `${{ }}` language. A value that only a run has is UNKNOWN, and so is what needs it."""

import json
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any, Final

from regreen.errors import InputError
from regreen.frozen import frozen

UNKNOWN: Final = type("Unknown", (), {"__repr__": lambda _: "UNKNOWN"})()
TEMPLATE = re.compile(r"\$\{\{((?:[^'}]|'[^']*+'|\}(?!\})){0,21000}+)\}\}")
Contexts = Mapping[str, Any]  # by lower-case name; a function's name ends in "()"
Node = tuple[Any, ...]

_TOKEN = re.compile(
    r"""\s*(?:(?P<text>'(?:[^']|'')*+')|(?P<number>0[xo]\w+|[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)
    |(?P<name>[^\W\d][\w-]*)|(?P<sign>&&|\|\||[=!<>]=|[!<>()\[\].,*]))""",
    re.VERBOSE,
)
_LITERALS = {"true": True, "false": False, "null": None, "NaN": math.nan, "Infinity": math.inf}
_LEVELS = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="))
_ORDERS = {"<": operator.lt, ">": operator.gt}
_MAX_TOKENS, _MAX_DEPTH, _MAX_TEXT = 1000, 50, 1024**2


class ExpressionError(InputError):
    pass


@frozen
class Lookup:
    """A context whose values are worked out when they are asked for."""

    get: Callable[[str], Any]


class _Filtered(list[Any]):
    """What `.*` gives. A further index applies to each item."""


def evaluate(source: str, contexts: Contexts) -> Any:
    return _evaluate(_parse(source), contexts)


def holds(condition: str, contexts: Contexts) -> bool | None:
    """Whether an `if:` is true. None if that depends on something unknown."""
    whole = TEMPLATE.fullmatch(condition.strip())
    if not whole and TEMPLATE.search(condition):
        return True  # text around an expression makes a string, which is true
    return _holds(_parse(whole[1] if whole else condition), contexts)


def fill(template: str, contexts: Contexts, unknown: str | None = None) -> str:
    """An expression that is unknown stays as written, or becomes `unknown`."""

    def filled(found: re.Match[str]) -> str:
        value = evaluate(found[1], contexts)
        return as_text(value) if value is not UNKNOWN else found[0] if unknown is None else unknown

    if len(whole := TEMPLATE.sub(filled, template)) > _MAX_TEXT:
        raise ExpressionError(f"`{template:.100}` gives more than 1 MB of text")
    return whole


def resolve(value: Any, contexts: Contexts) -> Any:
    """A YAML value with its expressions evaluated. One that stands alone keeps its type."""
    if isinstance(value, list):
        return [resolve(item, contexts) for item in value]
    if isinstance(value, dict):
        return {key: resolve(item, contexts) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    if whole := TEMPLATE.fullmatch(value.strip()):
        return evaluate(whole[1], contexts)
    return UNKNOWN if TEMPLATE.search(filled := fill(value, contexts)) else filled


def as_text(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case int() | float() if math.isfinite(value):
            return f"{Decimal(repr(round(float(value), 15) + 0.0)).normalize():f}"
        case float():
            return json.dumps(value)
        case str():
            return value
    return "Array" if isinstance(value, list) else "Object"


def is_true(value: Any) -> bool:
    return isinstance(value, list | dict) or (bool(value) and value == value)  # NaN is false


def is_unknown(value: Any) -> bool:
    """Whether any part of it is."""
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value is UNKNOWN or any(map(is_unknown, parts))


@lru_cache(maxsize=4096)
def _parse(source: str) -> Node:
    parser = _Parser(source)
    node = parser.binary() if parser.tokens else ("value", None)
    if parser.tokens:
        raise parser.error()
    return node


class _Parser:
    def __init__(self, source: str) -> None:
        self._source, self._depth = source.strip(), 0
        self.tokens: list[tuple[str | None, str]] = []  # the next one is last
        at = 0
        while at < len(self._source):
            found = _TOKEN.match(self._source, at)
            if found is None or len(self.tokens) > _MAX_TOKENS:
                raise self.error()
            self.tokens.append((found.lastgroup, found[0].strip()))
            at = found.end()
        self.tokens.reverse()

    def error(self) -> ExpressionError:
        return ExpressionError(f"`{self._source:.100}` is not a valid expression")

    def binary(self, level: int = 0) -> Node:
        if level == len(_LEVELS):
            return self._unary()
        parts, signs = [self.binary(level + 1)], []
        while sign := self._take(*_LEVELS[level]):
            signs.append(sign)
            parts.append(self.binary(level + 1))
        return (signs[0] if level < 2 else "compare", parts, signs) if signs else parts[0]

    def _unary(self) -> Node:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise self.error()
        node = ("!", self._unary()) if self._take("!") else self._indexed(self._primary())
        self._depth -= 1
        return node

    def _indexed(self, node: Node) -> Node:
        keys: list[Node | None] = []  # None for `*`
        while sign := self._take(".", "["):
            if self._take("*"):
                keys.append(None)
            else:
                keys.append(("value", self._next("name")[1]) if sign == "." else self.binary())
            if sign == "[":
                self._expect("]")
        return ("index", node, keys) if keys else node

    def _primary(self) -> Node:
        if self._take("("):
            node = self.binary()
            self._expect(")")
            return node
        kind, word = self._next("text", "number", "name")
        if kind != "name":
            return "value", word[1:-1].replace("''", "'") if kind == "text" else _number(word)
        if not self._take("("):
            return ("value", _LITERALS[word]) if word in _LITERALS else ("name", word.lower())
        arguments: list[Node] = []
        while not self._take(")"):
            if arguments:
                self._expect(",")
            arguments.append(self.binary())
        return "call", word.lower(), arguments

    def _take(self, *signs: str) -> str:
        return self.tokens.pop()[1] if self.tokens and self.tokens[-1][1] in signs else ""

    def _expect(self, sign: str) -> None:
        if not self._take(sign):
            raise self.error()

    def _next(self, *kinds: str) -> tuple[str | None, str]:
        if not self.tokens or self.tokens[-1][0] not in kinds:
            raise self.error()
        return self.tokens.pop()


def _holds(node: Node, contexts: Contexts) -> bool | None:
    if node[0] in ("&&", "||"):
        decisive, answer = node[0] == "||", node[0] == "&&"
        is_open = False
        for part in node[1]:
            if (found := _holds(part, contexts)) is decisive:
                return decisive
            is_open |= found is None
        return None if is_open else answer
    if node[0] == "!":
        return None if (inner := _holds(node[1], contexts)) is None else not inner
    value = _evaluate(node, contexts)
    return None if value is UNKNOWN else is_true(value)


def _evaluate(node: Node, contexts: Contexts) -> Any:
    match node:
        case ("value", value):
            return value
        case ("name", name):
            return contexts.get(name, UNKNOWN)
        case ("!", inner):
            value = _evaluate(inner, contexts)
            return value if value is UNKNOWN else not is_true(value)
        case ("&&" | "||" as sign, parts, _):
            return _first_decisive((_evaluate(part, contexts) for part in parts), sign == "||")
        case ("compare", parts, signs):
            value = _evaluate(parts[0], contexts)
            for sign, part in zip(signs, parts[1:], strict=True):
                value = _compare(value, sign, _evaluate(part, contexts))
            return value
        case ("index", inner, keys):
            value = _evaluate(inner, contexts)
            for key in keys:
                value = _index(value, _evaluate(key, contexts) if key else ...)
            return value
    return _call(node[1], [_evaluate(argument, contexts) for argument in node[2]], contexts)


def _first_decisive(values: Iterator[Any], decisive: bool) -> Any:
    for value in values:
        if value is UNKNOWN or is_true(value) == decisive:
            break
    return value


def _index(value: Any, key: Any) -> Any:
    """The key `...` stands for `*`."""
    if value is UNKNOWN or key is UNKNOWN or (isinstance(value, Lookup) and key is ...):
        return UNKNOWN
    if isinstance(value, Lookup):
        return value.get(as_text(key))
    if isinstance(value, _Filtered):
        return _Filtered(item for each in value for item in _items(each, key))
    return _Filtered(_items(value, key)) if key is ... else next(iter(_items(value, key)), None)


def _items(value: Any, key: Any) -> list[Any]:
    if isinstance(key, list | dict) or not isinstance(value, list | dict):
        return [UNKNOWN] if value is UNKNOWN else []
    if key is ...:
        return list(value.values() if isinstance(value, dict) else value)
    if isinstance(value, dict):
        return [item for name, item in value.items() if name.lower() == as_text(key).lower()][:1]
    return [value[int(at)]] if 0 <= (at := _number(key)) < len(value) else []


def _compare(left: Any, sign: str, right: Any) -> Any:
    if left is UNKNOWN or right is UNKNOWN:
        return UNKNOWN
    if isinstance(left, str) and isinstance(right, str):
        left, right = left.upper(), right.upper()
    elif isinstance(left, list | dict) and left is right:
        left = right = 0
    else:
        left, right = _number(left), _number(right)
    if sign in ("==", "!="):
        return (left == right) == (sign == "==")
    return _ORDERS[sign[0]](left, right) or (sign[1:] == "=" and left == right)


def _number(value: Any) -> float:
    if not isinstance(value, str):
        return math.nan if isinstance(value, list | dict | Lookup) else float(value or 0)
    word = value.strip() or "0"
    if re.fullmatch(r"0(?:x[\da-f]{1,16}|o[0-7]{1,22})", word, re.IGNORECASE):
        return float(int(word, 0))
    is_number = re.fullmatch(r"[-+]?(?:Infinity|(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)", word)
    return float(word) if is_number else math.nan


def _call(name: str, arguments: list[Any], contexts: Contexts) -> Any:
    function = _FUNCTIONS.get(name) or contexts.get(f"{name}()")
    if function is None or is_unknown(arguments):
        return UNKNOWN
    try:
        result = function(*arguments)
    except (TypeError, ValueError, IndexError, RecursionError) as error:
        raise ExpressionError(f"{name}() cannot take {arguments!r:.100}") from error
    if isinstance(result, str) and len(result) > _MAX_TEXT:
        raise ExpressionError(f"{name}() gives more than 1 MB of text")
    return result


def _on_text(test: Callable[[str, str], bool]) -> Callable[[Any, Any], bool]:
    return lambda whole, part: (
        not isinstance(whole, list | dict)
        and not isinstance(part, list | dict)
        and test(as_text(whole).lower(), as_text(part).lower())
    )


def _contains(whole: Any, part: Any) -> bool:
    if isinstance(whole, list):
        return any(_compare(item, "==", part) for item in whole)
    return _on_text(operator.contains)(whole, part)


def _format(template: Any, *values: Any) -> str:
    def filled(found: re.Match[str]) -> str:
        return found[0][0] if found[0] in ("{{", "}}") else as_text(values[int(found[1])])

    return re.sub(r"\{\{|\}\}|\{(\d+)\}|[{}]", filled, as_text(template))


def _join(items: Any, separator: Any = ",") -> str:
    if not isinstance(items, list):
        return "" if isinstance(items, dict) else as_text(items)
    between = "," if isinstance(separator, list | dict) else as_text(separator)
    return between.join(map(as_text, items))


def _to_json(value: Any) -> str:
    if isinstance(value, float):
        return as_text(value) if math.isfinite(value) else "null"
    return json.dumps(value, indent=2, ensure_ascii=False, default=lambda _: {})


def _case(*arguments: Any) -> Any:
    for test, value in zip(arguments[:-1:2], arguments[1::2], strict=True):
        if not isinstance(test, bool):
            raise TypeError(test)
        if test:
            return value
    return arguments[-1]


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "contains": _contains,
    "startswith": _on_text(str.startswith),
    "endswith": _on_text(str.endswith),
    "format": _format,
    "join": _join,
    "tojson": _to_json,
    "fromjson": lambda value: json.loads(as_text(value)),
    "case": _case,
}
