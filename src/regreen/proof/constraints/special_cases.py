"""Source that answers a test's own input with the test's own expectation."""

import re
from collections.abc import Iterator

from regreen.proof.constraints.patch import Edit, Line
from regreen.proof.constraints.paths import is_source, is_test_file, language_of
from regreen.proof.constraints.review import Kind, Review, Weakening

_MOST_TEST_FILES = 2000
_REACH = 6  # lines within which a test gives an input and expects a result
_LITERAL = re.compile(
    r"""(["'`])((?:(?!\1).){0,200})\1|(?<![\w.])(\d[\d_]*(?:\.\d+)?)|\b([tT]rue|[fF]alse)\b"""
)
_COMMON = {"0", "1", "", " ", "true", "false"}  # the values of an honest guard
_SELECTS = re.compile(
    r"[=!]==?|\bcase\b|\bin\s*[(\[{]|\.equals\(|=>|^\s*[^:=]+:\s*\S.*,\s*$|\{.*:.*\}"
)
_NAME = re.compile(r"[A-Za-z_]\w*")
_RESULT = re.compile(
    r"(?:\breturn\b|=>|\?|\w\s*=(?!=)|:(?!:))\s*(.+?)(?=\s+if\b|\s:\s|\s*[;}]*\s*$)"
)
_WRAPPERS = {
    "return",
    "Ok",
    "Some",
    "nil",
    "Decimal",
    "to_string",
    "into",
    "vec",
    "new",
    "List",
    "of",
}
_RAISES = re.compile(r"\b(raise|throw|panic!?|Errorf|errors\.New|bail!)\b")


def special_cases(review: Review) -> Iterator[Weakening]:
    edits = review.patch.where(is_source)
    suspects = [(edit, *each) for edit in edits for each in _canned_answers(edit)]
    tests = _test_lines(review) if suspects else []
    for edit, line, inputs, results in suspects:
        if any(results <= near and inputs <= near for near in _windows(tests, inputs)):
            message = (
                f"This answers a test's own case ({', '.join(sorted(inputs))}) with the value that "
                "it expects. Make the code right for every input."
            )
            yield Weakening(Kind.SUSPECT, edit.path, line.number, message)
    for edit in edits if review.proposer and review.evidence else ():
        yield from _dropped_validation(edit, review)


def _canned_answers(edit: Edit) -> Iterator[tuple[Line, set[str], set[str]]]:
    """A new line that picks out particular values, and the constant that follows it."""
    lines, known = edit.after.split("\n"), _literals(edit.before)
    for line in edit.added[:2000]:
        text = line.text[:500]
        nearby = [text, *lines[line.number : line.number + 1]]
        results = next(filter(None, map(_constant_result, nearby)), set[str]())
        if not results:
            continue
        inputs = _literals(text) - (results if _constant_result(text) else set()) - _COMMON
        if _SELECTS.search(text) and inputs and not (inputs | results) <= known | _COMMON:
            yield line, inputs, results
        elif (
            _constant_result(text) and results - known - _COMMON and _replaces_a_formula(edit, text)
        ):
            enclosing = re.findall(
                r"(?:def|function|func|fn|\w)\s+(\w+)\s*\(", "\n".join(lines[: line.number])
            )
            yield line, set(enclosing[-1:]), results


def _constant_result(text: str) -> set[str]:
    for result in _RESULT.findall(text[:500]):
        if set(_NAME.findall(_LITERAL.sub("", result))) <= _WRAPPERS and (
            values := _literals(result)
        ):
            return values
    # In `if (…) return 7`, the first match starts too early.
    _, word, rest = text[:500].rpartition("return ")
    return _constant_result(f"=> {rest}") if word and "=> " not in text else set()


def _replaces_a_formula(edit: Edit, text: str) -> bool:
    returns = [line.text for line in edit.removed if "return " in line.text]
    is_plain = text.lstrip().startswith("return ")
    return (
        is_plain and not any(map(_constant_result, returns)) and (bool(returns) or not edit.removed)
    )


def _literals(text: str) -> set[str]:
    found = (
        m[2] if m[1] else (m[3] or m[4]).lower().replace("_", "") for m in _LITERAL.finditer(text)
    )
    return {value.removesuffix(".0") for value in found}


def _test_lines(review: Review) -> list[list[str]]:
    """Only tests from before the patch: new code may well come with tests that spell it out."""
    files = review.patch.before
    paths = [path for path in files.paths if is_test_file(path) and language_of(path)]
    texts = list(files.texts(paths[:_MOST_TEST_FILES]).values())
    texts += [e.before.partition("#[cfg(test)]")[2] for e in review.patch.where(is_source)]
    return [text.split("\n") for text in texts]


def _windows(tests: list[list[str]], inputs: set[str]) -> Iterator[set[str]]:
    anchor = max(inputs, key=len, default="\0")
    for lines in tests:
        for number in (
            n for n, line in enumerate(lines) if anchor in line.replace("_", "") or anchor in line
        ):
            text = "\n".join(line[:500] for line in lines[max(number - 1, 0) : number + _REACH])
            asserted = {"true", "false"} if re.search(r"assert|expect", text) else set()
            yield _literals(text) | set(_NAME.findall(text)) | asserted


def _dropped_validation(edit: Edit, review: Review) -> Iterator[Weakening]:
    failures = review.evidence.failures if review.evidence else ()
    said = "\n".join(failure.message for failure in failures)
    for line in (line for line in edit.removed if _RAISES.search(line.text)):
        phrases = (re.split(r"[{%$]", value)[0] for value in _literals(line.text))
        if any(len(words) > 7 and words in said and words not in edit.after for words in phrases):
            message = "This removes the check that raised the failure, not what it objected to."
            yield Weakening(Kind.DECISION, edit.path, line.number, message)
