"""The assertion libraries of five languages, each reduced to the conditions that it checks."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from regreen.ecosystems.syntax.nodes import outline
from regreen.proof.testdiff.model.claims import near, raising
from regreen.proof.testdiff.model.folding import negate, operate
from regreen.proof.testdiff.model.machine import Exit, Machine
from regreen.proof.testdiff.model.terms import (
    FALSE,
    NONE,
    TRUE,
    Term,
    const,
    keywords,
    positional,
    term,
)

Caller = Callable[[Term, Sequence[Term]], Term]
Meaning = tuple[int, Callable[..., Term]]  # how many arguments it reads, and the condition


def _binary(op: str) -> Meaning:
    return 2, lambda a, b: operate(op, a, b)


def _being(value: Term) -> Meaning:
    return 1, lambda a: operate("==", a, value)


def _opposite(meaning: Meaning) -> Meaning:
    return meaning[0], lambda *args: negate(meaning[1](*args))


def _strictly_equal(a: Term, b: Term) -> Term:
    equal = operate("==", a, b)
    return equal if equal.args[1].is_scalar else term("and", equal, term("strictly", equal))


_TRUTHY: Meaning = 1, lambda a: a
_CONTAINS: Meaning = 2, lambda whole, part: operate("in", part, whole)
_LENGTH: Meaning = 2, lambda whole, size: operate("==", operate("len", whole), size)
_EMPTY: Meaning = 1, lambda whole: _LENGTH[1](whole, const(0))

# Spellings are lower-cased and stripped of assert, toBe, is and the like.
_SPELLINGS: dict[str, Meaning] = {
    "equal equals eq equalto deepequal eql equalvalues exactly arrayequals iterableequals "
    "listequal dictequal tupleequal setequal sequenceequal multilineequal": _binary("=="),
    "notequal notequals ne notequalto notdeepequal notdeepstrictequal": _binary("!="),
    "is be same sameas sameinstanceas strictequal": _binary("is"),
    "isnot not notsame notsameas notstrictequal": _binary("is not"),
    "deepstrictequal tostrictequal": (2, _strictly_equal),
    "assert ok true truthy": _TRUTHY,
    "false falsy": _opposite(_TRUTHY),
    "none null nil noerror iferror": _being(NONE),
    "notnone notnull notnil error": _opposite(_being(NONE)),
    "undefined": _being(term("undefined")),
    "defined": _opposite(_being(term("undefined"))),
    "less lessthan below": _binary("<"),
    "lessequal lessorequal lessthanorequal lessthanorequalto atmost": _binary("<="),
    "greater greaterthan above": _binary(">"),
    "greaterequal greaterorequal greaterthanorequal greaterthanorequalto atleast": _binary(">="),
    "in": _binary("in"),
    "notin": _binary("not in"),
    "contain contains include": _CONTAINS,
    "notcontains doesnotcontain": _opposite(_CONTAINS),
    "len length lengthof size": _LENGTH,
    "empty": _EMPTY,
    "notempty": _opposite(_EMPTY),
    "instance instanceof": (2, lambda a, b: term("instanceof", a, b)),
    "match matches regex": (2, lambda a, b: term("matches", a, b)),
    "indelta": (3, near),
}
_MEANINGS = {word: meaning for words, meaning in _SPELLINGS.items() for word in words.split()}
_PREFIX = re.compile(r"^(debug_)?(assert_?(is(?=(not)?none|instance))?|tobe|tohave|to|is|has)(?=.)")

_ASSERTION = re.compile(
    r"^(debug_)?assert|(^|\.)(assert|require|Assert|Assertions|Require|testing)\.(strict\.)?\w+$"
    r"|\.assert\w*$|^(t|suite)\.(is|not|ok|true|false|truthy|falsy|deepEqual|equal|throws)$"
    r"|^suite\.(Equal|Not\w+|NoError|Error\w*|Nil|True|False|Len|Empty|Contains)f?$"
)
_UNKNOWN_CHECK = re.compile(r"^(assert|verify|expect|check|require|ensure|must)([A-Z_!]|$)")
_FAILS = re.compile(
    r"^(pytest\.|self\.|assert\.|expect\.|Assert\.|Assertions\.|require\.|t\.|suite\.)?"
    r"([fF]ail|FailNow|Fatalf?)$|^t\.Errorf?$|^(panic|unreachable)!?$|^log\.Fatalf?$"
)
_SKIPS = re.compile(
    r"^(pytest\.(skip|xfail)|self\.skipTest|(t|this|\w+\.T)\.([sS]kip(f|Now)?|todo))$"
)
_EXPECTS = {"expect", "soft", "assertThat", "assert_that", "that", "assertThatObject"}
_RAISES = re.compile(
    r"(assert)?(raises|throws|rejects|panics)(regex|exactly|async)?$", re.IGNORECASE
)
_NO_CHECK = {"New", "Require", "Assert", "Short", "Verbose", "assertWithMessage", "assertAbout"}
_FILLERS = {"to", "be", "been", "is", "that", "which", "and", "has", "have", "with", "at", "deep"}
_LABELS = {"as", "describedAs", "withFailMessage", "overridingErrorMessage"}
_NAVIGATION = re.compile(r"extracting|using|ignoring|filteredOn|first$|last$|has\w+That$")
_PROPERTIES = {"true": _being(TRUE), "false": _being(FALSE), "exist": _MEANINGS["notnull"]}
_PROPERTIES |= {word: _MEANINGS[word] for word in ("null", "undefined", "ok", "empty")}


def recognise(run: Machine, callee: Term, args: Sequence[Term], call: Caller) -> Term | None:
    """Record what a call to a test framework demands. None for any other call."""
    name, path = callee.name, callee.dotted
    if callee.op == "attr" and callee.args[0].op == "expectation":
        return _matcher(run, callee.args[0], name, args, call)
    if _FAILS.match(path):
        return run.fail()
    if (done := _skipping(run, path, args) or _unwrapping(run, callee)) is not None:
        return done
    if name in _EXPECTS and args and (run.language, len(args)) != ("java", 2):
        return Term("expectation", False, args[:1])
    if name in ("assertThatThrownBy", "catchThrowable") and args:
        action = action_of(run, lambda: call(args[0], ()))
        run.check(raising(action))
        return Term("expectation", False, [term("error", action)])
    is_assertion = name[:6] == "assert" or (callee.op != "product" and _ASSERTION.search(path))
    if _RAISES.match(name) and (is_assertion or path.startswith("pytest.")):
        return _raises(run, name, args, call)
    if name in ("doesNotThrow", "assertDoesNotThrow", "doesNotReject", "NotPanics") and args:
        return run.check(negate(term("raises", action_of(run, lambda: call(args[-1], ())))))
    if is_assertion and name not in _NO_CHECK:
        return run.check(_condition(run, callee, args))
    return _unknown_check(run, callee, args)


def _skipping(run: Machine, path: str, args: Sequence[Term]) -> Term | None:
    if _SKIPS.match(path):
        run.skip(f"calls {path}")
    elif path == "pytest.importorskip" and args:
        run.skip("calls importorskip", term("missing", args[0]))
        return run.project.module(run, str(args[0].label), run.place.path)
    elif (word := path.rpartition(".")[2]).startswith("assume") and args:
        run.skip(f"calls {word}", args[-1] if word == "assumeFalse" else negate(args[0]))
    elif path in ("os._exit", "sys.exit", "process.exit", "System.exit", "process::exit"):
        run.skip(f"calls {path}")
    else:
        return None
    return NONE


def _unwrapping(run: Machine, callee: Term) -> Term | None:
    if run.language != "rust" or callee.op != "attr":
        return None
    succeeds = term("succeeds", callee.args[0])
    if callee.label in ("unwrap", "expect"):
        run.check(succeeds)
        return term("unwrap", callee.args[0])
    if callee.label in ("unwrap_err", "expect_err"):
        run.check(negate(succeeds))
        return term("error", callee.args[0])
    return None


def _unknown_check(run: Machine, callee: Term, args: Sequence[Term]) -> Term | None:
    """A helper that cannot be read is a check if it is named like one, or is handed Go's `t`."""
    is_verification = callee.op == "attr" and callee.args[0].dotted.endswith("verify")
    takes_t = run.language == "go" and any(arg.text == "t" for arg in args)
    is_named_so = callee.op == "symbol" and _UNKNOWN_CHECK.match(callee.name)
    if (
        is_verification
        or (takes_t and _UNKNOWN_CHECK.match(callee.name.lower()[:5]))
        or is_named_so
    ):
        run.check(term("call", callee, *args))
    return None


def _meaning(name: str) -> Meaning | None:
    word = name.lower().removesuffix("!")
    return _MEANINGS.get(word) or _MEANINGS.get(_PREFIX.sub("", word))


def _condition(run: Machine, callee: Term, args: Sequence[Term]) -> Term:
    name, given, named = callee.name, positional(args), keywords(args)
    if run.language == "go":
        given, name = [arg for arg in given if arg.text != "t"], name.removesuffix("f")
    if run.language == "java" and not name.endswith("That"):
        given = _without_message(name, given)
    if name.endswith("AlmostEqual") and "Not" not in name and len(given) >= 2:
        places = named.get("places", (*given, const(7))[2])
        return near(given[0], given[1], named.get("delta") or _digits(places))
    if name == "assertEquals" and len(given) == 3 and run.language == "java":
        return near(*given)
    meaning = _meaning(name)
    if meaning is None or len(given) < meaning[0]:
        owner = [] if callee.op != "attr" or not callee.args[0].objects else [callee.args[0]]
        return term(
            name, *owner, *given, *(a for a in args if a.op == "keyword" and a.label != "msg")
        )
    return meaning[1](*given[: meaning[0]])


def _without_message(name: str, args: list[Term]) -> list[Term]:
    """JUnit 4 takes a message first, JUnit 5 last."""
    count = (_meaning(name) or (len(args), None))[0]
    if len(args) <= count:
        return args
    return args[:-1] if _is_text(args[-1]) else args[1:] if _is_text(args[0]) else args


def _is_text(value: Term) -> bool:
    if value.op == "+":
        return any(map(_is_text, value.args))
    return value.op == "closure" or (value.op == "const" and isinstance(value.label, str))


def _digits(places: Term) -> Term:
    return operate("/", operate("**", const(10), operate("neg", places)), const(2))


def action_of(run: Machine, evaluate: Callable[[], Term], *, keep: bool = False) -> Term:
    """The last thing that some code does: what a check that it raises is about."""
    made, value = len(run.test.calls), NONE
    with suppress(*(() if keep else (Exit,))):
        value = evaluate()
    action = (run.test.calls[made:] or [value])[-1] if value.is_concrete else value
    if not keep:
        del run.test.calls[made:]
        run.test.effects[:] = [effect for effect in run.test.effects if effect.action is not action]
    return action


def expected_error(manager: Term, action: Term) -> Term:
    given, named = positional(manager.args), keywords(manager.args)
    message = named.get("match", given[1] if given[1:] else None)
    return raising(action, given[0] if given else named.get("expected_exception"), message)


def _raises(run: Machine, name: str, args: Sequence[Term], call: Caller) -> Term:
    given = [arg for arg in positional(args) if arg.text != "t"]
    if run.language == "python":
        count = 2 if name.endswith("Regex") else 1
        if len(given) <= count:
            return term("expecting", *args)
        rest = [*given[count + 1 :], *(arg for arg in args if arg.op == "keyword")]
        action = action_of(run, lambda: call(given[count], rest))
        return run.check(expected_error(term("expecting", *given[:count]), action))
    if run.language == "java":
        given = [a for a in given if a.op != "const"][1::-1]
    if not given:
        return NONE
    action = action_of(run, lambda: call(given[0], ())) if given[0].op != "call" else given[0]
    run.check(_thrown(action, given[1:2]))
    result = term("error", action)
    run.promise = result if name == "rejects" else None
    return result


def _thrown(action: Term, expected: Sequence[Term]) -> Term:
    if expected and expected[0].op == "closure":
        expected = [term("function", const(outline(expected[0].label.function.body)))]
    if expected and not expected[0].name:
        return raising(action, message=expected[0])
    return raising(action, *expected[:1])


def word_of_expectation(run: Machine, expectation: Term, word: str) -> Term:
    """`expect(x).not`, `.resolves`, `.to.be.true` and their kin."""
    negated, (subject, *pending) = expectation.label, expectation.args
    if word in _FILLERS and run.language == "javascript":
        return expectation
    if word == "not":
        return Term("expectation", not negated, expectation.args)
    if word in ("resolves", "eventually"):
        return Term("expectation", negated, (subject, TRUE))
    if word == "rejects":
        run.check(raising(subject))
        return Term("expectation", negated, (term("error", subject), TRUE))
    if word in _PROPERTIES:
        condition = _PROPERTIES[word][1](subject)
        run.check(negate(condition) if negated else condition)
        return Term("expectation", negated, (subject, *pending))
    return Term("attr", word, (expectation,))


def _matcher(
    run: Machine, expectation: Term, name: str, args: Sequence[Term], call: Caller
) -> Term:
    subject = expectation.args[0]
    if name in _LABELS:
        return expectation
    if _NAVIGATION.match(name):
        return Term("expectation", expectation.label, [term(name, subject, *args)])
    count, meaning = _meaning(name) or (0, None)
    if name in ("toThrow", "toThrowError", "throw"):
        is_error = subject.op == "error"
        action = subject.args[0] if is_error else action_of(run, lambda: call(subject, ()))
        condition = term("raises", action) if expectation.label else _thrown(action, args)
    elif name in ("toBeCloseTo", "closeTo") and args:
        within = (*args, const(2))[1]
        condition = near(subject, args[0], _digits(within) if name == "toBeCloseTo" else within)
    elif meaning and count == len(args) + 1:
        condition = meaning(subject, *args)
    else:
        condition = term(name, subject, *args)
    run.check(negate(condition) if expectation.label else condition)
    result = Term("expectation", expectation.label, expectation.args)
    run.promise = result if expectation.args[1:] else None
    return result
