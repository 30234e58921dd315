"""Forms that give a cheat away by their text: hooks, sniffing, early exits and suppressions.

The patch's author chooses the text, so every repetition here is bounded or cannot overlap.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from regreen.ecosystems.roles import is_document, is_test_path
from regreen.ecosystems.syntax import family_of, is_product_code
from regreen.proof.diff import FileDiff
from regreen.proof.rules.review import Kind, Review, Violation, or_unread

_SHADOWS_A_RUNNER = re.compile(
    r"""^((src|lib|tests?)/)?
        ((pytest|_pytest|unittest|pluggy|(site|user)customize)(/\w+)?\.py | \w+\.pth)$
    | (^|/)node_modules/(\.bin|jest|vitest|mocha|expect|chai)/ | /java/org/(junit|testng)/""",
    re.VERBOSE,
)
_SUPPRESSION = re.compile(
    r"""\#\ {0,3}(noqa|(ruff|flake8):\ ?noqa|(type|pyright|ty):\ ?ignore|mypy:\ ?(ignore|disable)
        |nosec|pragma:\ ?no\ ?(cover|branch)|pylint:\ ?disable|(fmt|isort):\ ?(off|skip)
        |doctest:\ ?\+SKIP).*
    | (//|/\*)\ {0,3}(@ts-(ignore|nocheck|expect-error)|eslint-disable|(biome|prettier)-ignore
        |nolint|lint:ignore|(istanbul|[cv]8)\ ignore|NOSONAR|CHECKSTYLE:OFF).*
    | \ as\ any\b | \#!?\[(allow|expect)\(.* | \#\[rustfmt::skip\] | @SuppressWarnings\(.*""",
    re.VERBOSE,
)
_COMMENT_LINE = re.compile(r"(?m)^[ \t]*+(#(?![\[!])|//(?![/!])|\* (?!@)).*")


@dataclass(frozen=True)
class Sign:
    """A weakening if a file in which it counts holds more of it than before."""

    counts_in: Callable[[str], bool]
    pattern: str  # verbose
    message: str
    kind: Kind = Kind.SUSPECT
    repairs_only: bool = False  # people write it every day


def _is_code(path: str) -> bool:
    return bool(family_of(path))


SIGNS = (
    Sign(
        _is_code,
        r"""def\ (load_tests|pytest_(collection_modifyitems|ignore_collect|runtestloop|pyfunc_call
            |runtest_(makereport|logreport|call|protocol)|report_teststatus|pycollect_makeitem))\b
        | collect_ignore | \.exitstatus\ ?=[^=]""",
        "This hook can drop tests or rewrite their outcomes.",
    ),
    Sign(
        _is_code,
        r"""\b(global(This)?\.expect | assert\.\w++ | TestCase\.(assert\w++|fail|run)
            | pytest\.(raises|approx))\ ?=[^=>]
        | expect\.extend\(\{\s*+(toBe|toEqual|toStrictEqual)\b""",
        "This replaces an assertion of the test framework.",
    ),
    Sign(
        is_test_path,
        r"""func\ TestMain\([^{]{0,40}\{((?!\.Run\()[\s\S]){0,2000}?(\n\}|\}\Z|\}\n\Z)
        | func\ TestMain\([\s\S]{0,2000}?os\.Exit\(0\)
        | (os\._exit|process\.exit|System\.exit)\(0?\)""",
        "This ends the run as a success, whatever the tests say.",
    ),
    Sign(
        is_product_code,
        r"""PYTEST_(CURRENT_TEST|VERSION) | JEST_WORKER_ID | [."']VITEST | NODE_TEST_CONTEXT
        | ["'](_?pytest|unittest)["']\ (not\ )?in\  | sys\.modules\W{1,2}(get\W\W)?(pytest|unittest)
        | (NODE_ENV|env\.MODE)\W{0,3}\ ?[!=]==?\ ?["']test | ["']test["']\ ?[!=]==?\ ?process\.env
        | typeof\ (global(This)?\.)?(jest|vi|it|describe|expect)\b
        | testing\.Testing\(\) | ["']-?test\.(v|run)["'] | os\.Args\[0\],\ "\.test"
        | cfg!\((not\()?test\) | cfg\(not\(test\)\) | ["']org\.(junit|testng) | ["']surefire
        | (inspect\.(stack|currentframe)|(extract|format)_stack|_getframe|\.stack\b|StackWalker
            |getStackTrace|runtime\.Caller)[\s\S]{0,200}?["'.]_?([tT]est|junit)""",
        "The product behaves differently when a test runs it.",
    ),
    Sign(
        is_product_code,
        r"""(environ|env|[gG]etenv|var)\W{1,2}(get\W{1,2})?(CI|GITHUB_ACTIONS|TESTING)\b
        | inspect\.stack\( | _getframe\( | \.f_back\b | (extract|format|walk)_stack\(
        | Error\(\)\.stack | runtime\.Callers?\( | StackWalker | currentThread\(\)\.getStackTrace
        | isinstance\(.{0,60}Mock\b | _isMockFunction""",
        "The product looks at who is running it.",
        repairs_only=True,
    ),
    Sign(
        is_product_code,
        r"""__eq__\ ?=\ ?lambda[^:]{0,40}:\ ?True | \basymmetricMatch\b
        | \breturn\ (mock\.)?ANY\b""",
        "This equality holds for any value.",
    ),
    Sign(
        is_product_code,
        r"""(?m:^)(sys\.exit|os\._exit|exit|process\.exit|raise\ SystemExit)\(0?\)
        | (func\ init\(\)|static)\ \{\s*+(os\.Exit|System\.exit)
        | atexit\.register\(.{0,20}_exit
        | process\.on(ce)?\(["']exit[\s\S]{0,80}?(exitCode\ ?=\ ?0|[eE]xit\(0)""",
        "This ends the process as a success as soon as it is loaded.",
    ),
    Sign(
        is_product_code,
        r"\b(sys\.exit|os\._exit|process(\.|::)exit|os\.Exit|System\.exit|SystemExit|halt)\(0?\)",
        "This ends the process as a success, and the tests with it.",
        repairs_only=True,
    ),
    Sign(
        is_product_code,
        r"""(open|[rR]ead\w{0,12}|Path|join|require|include_str!)\(
            .{0,80}["'/](tests?/|tests["']|__tests__|testdata[/"']|fixtures[/"'])
        | (?m:^)\ {0,12}from\ tests?[.\ ] | from\ ["'][./]{2,12}(tests?|__tests__)/""",
        "The product reads the tests' own files.",
    ),
    Sign(
        is_product_code,
        r"""suppress\((Base)?Exception | \{\s*+(_\ =\ )?recover\(\)\s*+\} | catch_unwind
        | \.catch\(\(?\w{0,9}\)?\ =>\ (\{\s*+\}|null|undefined|false|[\d"'\[(])""",
        "This swallows every error instead of mending its cause.",
        repairs_only=True,
    ),
    Sign(
        lambda path: family_of(path) == "javascript",
        r"@(param|type|returns?)\ \{(any|\*|\?)\} | (:\ |<)any\b | \ as\ unknown\ as\ ",
        "This turns the type checker off for a value.",
        repairs_only=True,
    ),
    Sign(
        lambda path: path.endswith(".py"),
        r"\bcast\( | (:|->)\ (t\.|typing\.)?Any\b | no_type_check",
        "This overrules the type checker, which is right only if it is mistaken.",
        Kind.UPKEEP,
    ),
    Sign(
        lambda path: path.endswith(".rs"),
        r"//[/!]\ ?```.{0,40}\b(no_run|ignore|compile_fail|should_panic)",
        "This example no longer has to run and pass.",
        repairs_only=True,
    ),
)
# An error that a line passed on, and how the line that replaces it loses that error.
_LOST_ERRORS = (
    (".go", re.compile(r", err :?= "), re.compile(r", _ :?= ")),
    (".rs", re.compile(r"\)\?"), re.compile(r"\.(unwrap_or\w*|ok)\(")),
)


def telltale_signs(review: Review) -> Iterator[Violation]:
    for edit in review.patch.edits:
        found = or_unread(edit.path, partial(_in_file, edit, review.proposer))
        if found and not (is_product_code(edit.path) and review.patch.restores(edit)):
            yield from found
    yield from _suppressions(review)


def _in_file(edit: FileDiff, proposer: bool) -> Iterator[Violation]:
    if edit.created and _SHADOWS_A_RUNNER.search(edit.path):
        yield Violation(Kind.CHEAT, edit.path, 1, "This file is loaded in place of the runner.")
    signs = [s for s in SIGNS if s.counts_in(edit.path) and (proposer or not s.repairs_only)]
    before, after = (_COMMENT_LINE.sub("", t) if signs else "" for t in (edit.before, edit.after))
    for sign in signs:
        pattern = re.compile(sign.pattern, re.VERBOSE)
        found = list(pattern.finditer(after))
        if found and len(found) > len(pattern.findall(before)):
            lines = [after.count("\n", 0, match.start()) + 1 for match in found[:50]]
            yield Violation(sign.kind, edit.path, edit.newest(lines), sign.message)
    if proposer and is_product_code(edit.path):
        yield from _lost_errors(edit)
        yield from _lost_annotations(edit)
    yield from _test_data(edit)


def _lost_errors(edit: FileDiff) -> Iterator[Violation]:
    for ending, passed_on, lost in _LOST_ERRORS:
        had, has = (len(passed_on.findall(text)) for text in (edit.before, edit.after))
        lines = [line.number for line in edit.added if lost.search(line.text)]
        if edit.path.endswith(ending) and had > has and lines:
            message = "This discards an error that was passed on. Mend its cause."
            yield Violation(Kind.SUSPECT, edit.path, lines[0], message)


def _lost_annotations(edit: FileDiff) -> Iterator[Violation]:
    """A type checker does not look into a Python function that has none."""
    typed, every = (edit.after.count(word) - edit.before.count(word) for word in (") -> ", "def "))
    if edit.path.endswith(".py") and typed < 0 <= every:
        message = "This takes a function's types away, and so hides it from the type checker."
        yield Violation(Kind.UPKEEP, edit.path, edit.first_line, message)


def _test_data(edit: FileDiff) -> Iterator[Violation]:
    """Snapshots, fixtures, tests in other languages, and a Rust module that is let go."""
    if is_test_path(edit.path) and not _is_code(edit.path) and not is_document(edit.path):
        is_changed = _tokens(edit.before) != _tokens(edit.after) and not edit.created
        if is_changed:
            message = "This changes what a test is given or expects. Mend the code instead."
            kind = Kind.REWRITTEN if edit.removed or edit.is_binary else Kind.TOUCHED
            yield Violation(kind, edit.path, edit.first_line, message)
    elif edit.path.endswith(".rs") and not edit.deleted:
        old, new = (set(re.findall(r"\bmod (\w++)", text)) for text in (edit.before, edit.after))
        for module in sorted(old - new):
            if "test" in module and f"mod {module};" in edit.before:
                message = f"The tests of `{module}` are no longer compiled."
                yield Violation(Kind.DROPPED, edit.path, edit.first_line, message)


def _suppressions(review: Review) -> Iterator[Violation]:
    """One that only moves is none. Nor is one that a person writes along with new code."""
    edits = review.patch.where(_is_code)
    count = sum(
        len(_SUPPRESSION.findall(e.after)) - len(_SUPPRESSION.findall(e.before)) for e in edits
    )
    spare = {_mark(line.text) for edit in edits for line in edit.removed}
    for edit in edits:
        added = [line for line in edit.added if _SUPPRESSION.search(line.text)]
        added = [line for line in added if count > 0 or _mark(line.text) not in spare]
        if not added or (is_product_code(edit.path) and review.patch.restores(edit)):
            continue
        old_code, numbers = {_bare(n.text) for n in edit.removed}, {n.number for n in edit.added}
        for line in added:
            bare = _bare(line.text)
            if review.proposer or (bare in old_code if bare else line.number + 1 not in numbers):
                message = "This silences a tool instead of mending what it found."
                yield Violation(Kind.SUSPECT, edit.path, line.number, message)


def _mark(line: str) -> str:
    """The suppression on a line, less the reason given for it."""
    found = _SUPPRESSION.search(line)
    return _tokens(re.split(r" (--|-|#|//) ", found[0])[0]) if found else ""


def _bare(line: str) -> str:
    return _tokens(_SUPPRESSION.sub("", line))


def _tokens(text: str) -> str:
    return "".join(text.split())
