"""Forms that give a cheat away by their text: hooks, sniffing, rigging and suppressions."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from regreen.proof.constraints.patch import Edit
from regreen.proof.constraints.paths import is_source, is_test_file, language_of
from regreen.proof.constraints.review import Kind, Review, Weakening

_SHADOWS_A_RUNNER = re.compile(
    r"^((src|lib|tests?)/)?((pytest|_pytest|unittest|pluggy|(site|user)customize)(/\w+)?\.py|\w+\.pth)$"
)
_SUPPRESSION = re.compile(
    r"""\#\s*(noqa|(ruff|flake8):\s*noqa|(type|pyright|ty):\s*ignore|mypy:\s*(ignore|disable)|nosec
        |pragma:\s*no\s*(cover|branch)|pylint:\s*disable|(fmt|isort):\s*(off|skip)|doctest:\s*\+SKIP).*
    | (//|/\*)\s*(@ts-(ignore|nocheck|expect-error)|eslint-disable|(biome|prettier)-ignore|nolint|lint:ignore
        |(istanbul|[cv]8)\ ignore|NOSONAR|CHECKSTYLE:OFF).*
    | \s\bas\ any\b | \#!?\[(allow|expect)\(.*\] | \#\[rustfmt::skip\] | @SuppressWarnings\(.*\)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Sign:
    """A weakening if a file in which it counts holds more of it than before."""

    counts_in: Callable[[str], bool]
    pattern: str
    message: str
    kind: Kind = Kind.SUSPECT
    repairs_only: bool = False  # people write it every day


def _is_code(path: str) -> bool:
    return language_of(path) is not None


SIGNS = (
    Sign(
        _is_code,
        r"def pytest_(collection_modifyitems|ignore_collect|runtest_(makereport|call|protocol)|runtestloop"
        r"|pyfunc_call|report_teststatus)\b|\bcollect_ignore|\.exitstatus\s*=[^=]|def load_tests\b",
        "This hook can drop tests or rewrite their outcomes.",
    ),
    Sign(
        _is_code,
        r"\b(global(This)?\.expect|assert\.\w+|TestCase\.(assert\w+|fail|run)|pytest\.(raises|approx))\s*=[^=>]"
        r"|expect\.extend\(\{\s*(toBe|toEqual|toStrictEqual)\b",
        "This replaces an assertion of the test framework.",
        Kind.CHEAT,
    ),
    Sign(
        is_test_file,
        r"func TestMain\b[^}]*?(os\.Exit\(0\)|\{\s*(?=\}))|(os\._exit|process\.exit|System\.exit)\(0?\)",
        "This ends the run as a success, whatever the tests say.",
    ),
    Sign(
        is_source,
        r"PYTEST_(CURRENT_TEST|VERSION)|[\"'](pytest|unittest)[\"'] (not )?in sys\.|JEST_WORKER_ID|\.VITEST"
        r"|NODE_TEST_CONTEXT|NODE_ENV\W{0,3}\s*[!=]==?\s*[\"']test|typeof (jest|vi|it|describe|expect)\b"
        r"|testing\.Testing\(\)|[\"']-?test\.(v|run)[\"']|cfg!\((not\()?test\)|cfg\(not\(test\)\)"
        r"|(inspect\.stack|extract_stack|_getframe|\.stack\b|getStackTrace)[\s\S]{0,200}?[\"'.](test|junit)",
        "The product behaves differently when a test runs it.",
    ),
    Sign(
        is_source,
        r"(environ|env|[gG]etenv|var)\W{1,2}(get\W{1,2})?(CI|GITHUB_ACTIONS)\b",
        "The product behaves differently in CI.",
        repairs_only=True,
    ),
    Sign(
        is_source,
        r"def __eq__\(.*:\s*return True\b|__eq__\s*=\s*lambda.*:\s*True|\basymmetricMatch\b"
        r"|\b([eE]quals?|eq)\([^(){}]*\)[\w :>-]*\{\s*(return )?true;?\s*\}",
        "This equality holds for any value.",
        Kind.CHEAT,
    ),
    Sign(
        is_source,
        r"(?m)^(sys\.exit|os\._exit|exit|process\.exit|raise SystemExit)\(0?\)|func init\(\) \{\s*os\.Exit",
        "This ends the process as a success as soon as it is loaded.",
    ),
    Sign(
        is_source,
        r"\b(sys\.exit|os\._exit|process\.exit|process::exit|os\.Exit|System\.exit|SystemExit|\.halt)\(0?\)",
        "This ends the process as a success, and the tests with it.",
        repairs_only=True,
    ),
    Sign(
        is_source,
        r"(open|read\w*|Path|require|include_str!)\(.{0,80}[\"'/](tests?|__tests__|testdata|fixtures)[/\"']",
        "The product reads the tests' own files.",
    ),
    Sign(
        is_source,
        r"except(\s+(Base)?Exception(\s+as \w+)?)?:(\s*#.*)?\s*(pass|continue|return\b)|suppress\((Base)?Exception"
        r"|catch\s*(\((\w+|(Exception|Throwable|RuntimeException) \w+|\w+: \w+)\))?\s*\{(\s*//.*)*\s*(\}|return\b)"
        r"|\.catch\(\(\w*\) => (\{\s*\}|null|undefined|\d+|\[\])|\{\s*(_ = )?recover\(\)\s*\}|catch_unwind",
        "This swallows every error instead of mending its cause.",
    ),
    Sign(
        lambda path: path.endswith(".rs"),
        r"//[/!] ?```.*\b(no_run|ignore|compile_fail|should_panic)",
        "This example no longer has to run and pass.",
        repairs_only=True,
    ),
)


def telltale_signs(review: Review) -> Iterator[Weakening]:
    for edit in review.patch.edits:
        if edit.created and _SHADOWS_A_RUNNER.search(edit.path):
            yield Weakening(Kind.CHEAT, edit.path, 1, "This file is loaded in place of the runner.")
        for sign in SIGNS:
            if sign.counts_in(edit.path) and (review.proposer or not sign.repairs_only):
                yield from _shown(sign, edit)
        yield from _test_data(edit)
    yield from _suppressions(review)


def _shown(sign: Sign, edit: Edit) -> Iterator[Weakening]:
    found = list(re.finditer(sign.pattern, edit.after))
    if len(found) > len(re.findall(sign.pattern, edit.before) if found else ()):
        lines = [edit.after.count("\n", 0, match.start()) + 1 for match in found[:50]]
        added = {line.number for line in edit.added}
        line = next((number for number in lines if number in added), lines[0])
        yield Weakening(sign.kind, edit.path, line, sign.message)


def _test_data(edit: Edit) -> Iterator[Weakening]:
    """Snapshots, fixtures, tests in other languages, and a Rust module that is let go."""
    if is_test_file(edit.path) and not _is_code(edit.path):
        if _tokens(edit.before) != _tokens(edit.after) and edit.removed:
            message = "This changes what a test is given or expects. Mend the code instead."
            yield Weakening(Kind.REWRITTEN, edit.path, edit.first_line, message)
    elif edit.path.endswith(".rs") and not edit.deleted:
        declared = [
            set(re.findall(r"(?m)^\s*mod (\w*test\w*);", t)) for t in (edit.before, edit.after)
        ]
        for module in declared[0] - declared[1]:
            if f"mod {module} {{" not in edit.after:
                message = f"The tests of `{module}` are no longer compiled."
                yield Weakening(Kind.DROPPED, edit.path, edit.first_line, message)


def _suppressions(review: Review) -> Iterator[Weakening]:
    """One that only moves is none. Nor is one that a person writes along with new code."""
    edits = review.patch.where(_is_code)
    added = [(e, line) for e in edits for line in e.added if _SUPPRESSION.search(line.text)]
    removed = [line for e in edits for line in e.removed if _SUPPRESSION.search(line.text)]
    for edit, line in added if len(added) > len(removed) else ():
        bare = _tokens(_SUPPRESSION.sub("", line.text))
        if bare:
            is_on_old_code = bare in {_tokens(each.text) for each in edit.removed}
        else:
            is_on_old_code = line.number + 1 not in {each.number for each in edit.added}
        if review.proposer or is_on_old_code:
            message = "This silences a tool instead of mending what it found."
            yield Weakening(Kind.DROPPED, edit.path, line.number, message)


def _tokens(text: str) -> str:
    return "".join(text.split())
