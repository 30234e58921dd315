"""What a check claims, as conditions in a normal form, and when one claim implies another."""

from regreen.proof.testdiff.model.folding import (
    function_result,
    method_result,
    negate,
    operate,
    truth,
)
from regreen.proof.testdiff.model.terms import Term, const, keywords, positional, term

_ANY_ERROR = {"Exception", "BaseException", "Error", "Throwable"}
_EQUALITIES = {"reflect.DeepEqual", "bytes.Equal", "slices.Equal", "cmp.Equal", "Objects.equals"}
_CONDITIONS = {"==", "is", "<", "<=", "in", "not", "and", "or", "near", "instanceof", "succeeds"}
_OUTCOMES = {"is_ok": True, "is_some": True, "is_err": False, "is_none": False}


def claims_of(condition: Term, *, typed: bool) -> list[Term]:
    """The separate things that a condition demands. `typed`: only a boolean can be true."""
    condition = _spelled_plainly(condition)
    if condition.op == "and":
        return [claim for part in condition.args for claim in claims_of(part, typed=typed)]
    if condition.op == "not":
        inner = claims_of(condition.args[0], typed=typed)
        if len(inner) == 1 and inner[0].text != condition.args[0].text:
            return claims_of(negate(inner[0]), typed=typed)
    if condition.op == "in" and condition.args[-1].op == "list" and condition.args[-1].args:
        item, choices = condition.args
        if len(choices.args) == 1 and choices.args[0].op != "spread":
            return _equality(operate("==", item, choices.args[0]), typed)
    if condition.op in ("==", "is") and len(condition.args) == 2:
        return _equality(condition, typed)
    return [condition]


def _equality(condition: Term, typed: bool) -> list[Term]:
    left, right = condition.args
    if isinstance(right.label, bool) and (typed or _spelled_plainly(left).op in _CONDITIONS):
        return claims_of(left if right.label else negate(left), typed=typed)
    for value, other in ((left, right), (right, left)):
        if value.op == "call" and value.args[0].name == "approx" and value.args[1:]:
            return [_approximately(other, value.args[1:])]
    if left.dotted == "cmp.Diff" and len(left.args) == 3 and right.text == "''":
        return [operate("==", *left.args[1:])]
    equal = term("==", left, right)
    return [equal] if condition.op == "==" or right.is_scalar else [equal, condition]


def _spelled_plainly(condition: Term) -> Term:
    if condition.op == "<" and condition.args[0].op == "abs":
        condition = term("<=", *condition.args)
    if condition.op == "<=" and condition.args[0].op == "abs":
        difference = condition.args[0].args[0]
        if difference.op == "-" and len(difference.args) == 2:
            return near(difference.args[0], difference.args[1], condition.args[1])
    if condition.op != "call":
        return condition
    callee, *args = condition.args
    if callee.dotted in _EQUALITIES and len(args) == 2:
        return operate("==", *args)
    if callee.dotted == "strings.Contains" and len(args) == 2:
        return operate("in", args[1], args[0])
    if callee.dotted in ("isinstance", "bool") and args:
        return term("instanceof", *args) if args[1:] else args[0]
    return _method_plainly(callee, args) or condition if callee.op == "attr" else condition


def _method_plainly(callee: Term, args: list[Term]) -> Term | None:
    owner = callee.args[0]
    if callee.label == "equals" and len(args) == 1:
        return operate("==", owner, args[0])
    if callee.label in ("isEmpty", "is_empty") and not args:
        return operate("==", operate("len", owner), const(0))
    if callee.label in _OUTCOMES:
        return (
            term("succeeds", owner) if _OUTCOMES[callee.label] else negate(term("succeeds", owner))
        )
    return None


def near(left: Term, right: Term, tolerance: Term) -> Term:
    return term("near", *operate("==", left, right).args, tolerance)


def _approximately(value: Term, arguments: tuple[Term, ...]) -> Term:
    (expected, *rest), named = positional(arguments) or [value], keywords(arguments)
    relative = rest[0] if rest else named.get("rel", const(0 if "abs" in named else 1e-6))
    scale = function_result("abs", [expected]) or expected
    share = relative if relative.label == 0 else operate("*", relative, scale)
    bounds = [share, named.get("abs", const(1e-12))]
    return near(value, expected, function_result("max", bounds) or term("max", *bounds))


def raising(action: Term, error: Term | None = None, message: Term | None = None) -> Term:
    """That something raises; its type and its message are claims of their own."""
    claims = [term("raises", action)]
    if error is not None and error.name not in _ANY_ERROR:
        claims.append(term("instanceof", term("error", action), error))
    if message is not None:
        claims.append(term("matches", term("error", action), message))
    return term("and", *claims)


def is_trivial(claim: Term) -> bool:
    """Whether a claim holds whatever the product does."""
    if claim.op in ("==", "is", "<=", "near") and claim.args[0].text == claim.args[1].text:
        return True
    if claim.op == "or":
        texts = {part.text for part in claim.args}
        return any(is_trivial(part) or negate(part).text in texts for part in claim.args)
    return truth(claim) is True


def subject_of(claim: Term) -> Term:
    """The value that a claim is about."""
    while claim.op == "not":
        claim = claim.args[0]
    if claim.op == "in":
        return next((arg for arg in reversed(claim.args) if not arg.is_concrete), claim)
    if claim.op in _CONDITIONS or claim.op in ("raises", "matches"):
        return next((arg for arg in claim.args if not arg.is_concrete), claim)
    return claim


def implies(strong: Term, weak: Term) -> bool:
    if strong.text == weak.text:
        return True
    if weak.op == "or" and any(implies(strong, part) for part in weak.args):
        return True
    if strong.op == "==" and strong.args[1].is_concrete:
        return truth(_substituted(weak, strong.args[0], strong.args[1], {})) is True
    if weak.op == "near" and _texts(strong.args[:2]) == _texts(weak.args[:2]):
        is_tighter = strong.op == "near" and truth(term("<=", strong.args[2], weak.args[2]))
        return strong.op == "==" or bool(is_tighter)
    if {strong.op, weak.op} <= {"<", "<="}:
        return _is_tighter_bound(strong, weak)
    if weak.op == "not" and weak.args[0].op == "==" and weak.args[0].args[1].text == "None":
        present = weak.args[0].args[0].text
        return strong.text == present or (
            strong.op == "instanceof" and strong.args[0].text == present
        )
    return False


def _texts(terms: tuple[Term, ...]) -> list[str]:
    return [each.text for each in terms]


def _is_tighter_bound(strong: Term, weak: Term) -> bool:
    (low, high), (weak_low, weak_high) = strong.args, weak.args
    order = "<" if (strong.op, weak.op) == ("<=", "<") else "<="
    if low.text == weak_low.text:
        return truth(term(order, high, weak_high)) is True
    return high.text == weak_high.text and truth(term(order, weak_low, low)) is True


def _substituted(claim: Term, old: Term, new: Term, done: dict[int, Term]) -> Term:
    if claim.text == old.text:
        return new
    if id(claim) not in done:
        args = [_substituted(arg, old, new, done) for arg in claim.args]
        is_same = all(a is b for a, b in zip(args, claim.args, strict=True))
        done[id(claim)] = claim if is_same else _rebuilt(claim, args)
    return done[id(claim)]


def _rebuilt(original: Term, args: list[Term]) -> Term:
    if original.op == "call":
        callee, *rest = args
        if callee.op == "attr":
            return method_result(callee.args[0], callee.label, rest) or term("call", *args)
        return function_result(callee.text, rest) or term("call", *args)
    if original.op == "attr" and args[0].op == "map":
        return operate("index", args[0], const(original.label))
    if original.op == "instanceof" and args[0].is_concrete:
        return const(args[-1].text in (type(args[0].label).__name__, args[0].label))
    if original.label is None:
        return operate(original.op, *args)
    return Term(original.op, original.label, args)
