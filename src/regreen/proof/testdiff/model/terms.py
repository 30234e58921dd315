"""Symbolic values. Two terms mean the same if their texts are the same."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

_LONGEST_TEXT = 240  # past this a digest stands in, or nested substitution would be exponential
_CONTAINERS = frozenset(("list", "map", "pair"))
_CODE = frozenset(("closure", "class", "instance"))
_NAMED = frozenset(("symbol", "product", "module", "namespace"))
_INFIX = frozenset(("and", "or", "in", "is"))
_NO_OBJECTS: frozenset[int] = frozenset()
_identities = itertools.count()


class Term:
    """
    `op` is an operator, or one of: const; symbol (a library's name, or an unknown one); product
    and module (the project's own, with the module as `label`); attr, call, keyword; list, map,
    pair; closure, class, instance, namespace (the tests' own code, held in `label`).
    """

    __slots__ = ("args", "holds_code", "is_concrete", "label", "objects", "op", "text")

    def __init__(
        self, op: str, label: Any = None, args: Sequence["Term"] = (), text: str | None = None
    ) -> None:
        self.op, self.label, self.args = op, label, tuple(args)
        self.text: str = _bounded(text or _render(op, label, self.args))
        self.is_concrete: bool = op in ("const", "undefined") or (
            op in _CONTAINERS and all(arg.is_concrete for arg in args)
        )
        self.holds_code: bool = op in _CODE or any(arg.holds_code for arg in args)
        # The things made during the test that this value is, or was computed from.
        self.objects: frozenset[int] = _NO_OBJECTS.union(*(arg.objects for arg in args))

    def as_new_object(self) -> "Term":
        self.objects = self.objects | {next(_identities)}
        return self

    @property
    def is_scalar(self) -> bool:
        return self.op in ("const", "undefined")

    @property
    def name(self) -> str:
        """The last word of a name or an attribute."""
        if self.op == "attr":
            return str(self.label)
        return self.text.rpartition(".")[2] if self.op in _NAMED else ""

    @property
    def dotted(self) -> str:
        """The words of a chain of attributes and calls, such as `pytest.mark.skip`."""
        if self.op == "attr":
            return f"{self.args[0].dotted}.{self.label}"
        if self.op == "call":
            return self.args[0].dotted
        return self.text if self.op in _NAMED or self.op == "instance" else ""

    def subterms(self) -> Iterator["Term"]:
        seen, pending = set(), [self]
        while pending:
            if id(term := pending.pop()) not in seen:
                seen.add(id(term))
                yield term
                pending.extend(reversed(term.args))


def _render(op: str, label: Any, args: tuple[Term, ...]) -> str:
    texts = [f"({a.text})" if _is_infix(a.op, a.args) else a.text for a in args]
    match op:
        case "const":
            return repr(label)
        case "attr":
            return f"{texts[0]}.{label}"
        case "call":
            return f"{texts[0]}({', '.join(texts[1:])})"
        case "index":
            return f"{texts[0]}[{', '.join(texts[1:])}]"
        case "keyword" | "pair":
            return f"{label}={texts[0]}" if label else ": ".join(texts)
        case "list" | "map":
            ends = "[]" if label == "list" else "()" if label == "tuple" else "{}"
            return ends[0] + ", ".join(texts if ends != "{}" else sorted(texts)) + ends[1]
    if _is_infix(op, args):
        return f" {op} ".join(texts)
    return f"{op}({', '.join(arg.text for arg in args)})" if args else op


def _is_infix(op: str, args: tuple[Term, ...]) -> bool:
    return len(args) > 1 and (op in _INFIX or not op[:1].isalpha())


def _bounded(text: str) -> str:
    if len(text) <= _LONGEST_TEXT:
        return text
    # Cut between words: half a secret would no longer be recognised as one.
    return f"{text[:120].rpartition(' ')[0]} …{digest(text)}"


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=6).hexdigest()


def const(value: object) -> Term:
    return Term("const", value)


NONE, TRUE, FALSE = const(None), const(True), const(False)


def symbol(name: str) -> Term:
    return Term("symbol", text=name or "?")


def term(op: str, *args: Term) -> Term:
    return Term(op, None, args)


def listed(items: Sequence[Term], label: str = "list") -> Term:
    return Term("list", label, items)


def positional(arguments: Sequence[Term]) -> list[Term]:
    return [argument for argument in arguments if argument.op != "keyword"]


def keywords(arguments: Sequence[Term]) -> dict[str, Term]:
    return {argument.label: argument.args[0] for argument in arguments if argument.op == "keyword"}


def entries(mapping: Term) -> dict[Any, Term]:
    """The values of a literal map that have constant keys."""
    pairs = [pair for pair in mapping.args if pair.op == "pair"] if mapping.op == "map" else []
    return {pair.args[0].label: pair.args[1] for pair in pairs if pair.args[0].op == "const"}
