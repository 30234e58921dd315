"""The tests that a patch may bear on, as they were before it and as they are after it."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from regreen.ecosystems.roles import is_test_path, is_tool_settings
from regreen.ecosystems.syntax import family_of, is_readable, parse
from regreen.ecosystems.syntax.nodes import Node, outline, statements
from regreen.proof.diff import FileDiff, TextPatch, renames
from regreen.proof.testdiff.frameworks import tests_in
from regreen.proof.testdiff.model.project import Project
from regreen.proof.testdiff.model.records import Test
from regreen.proof.violations import Kind, Violation, or_unread

_MOST_DEPENDENTS = 40
_MOST_STEPS = 5  # from a helper to the one that uses it
_HOLDS_TESTS = re.compile(r"(^|/)(test_[^/]*|[^/]*[._-](test|spec)s?|[^/]*Tests?)\.\w+$")
_IMPORTS = re.compile(r"\b(import|from|require|mod|use|extends)\b")


@dataclass
class Suites:
    old: list[Test] = field(default_factory=list)
    new: list[Test] = field(default_factory=list)
    untouched: list[Test] = field(default_factory=list)  # on both sides, and not yet evaluated
    unread: list[Violation] = field(default_factory=list)


def suites_of(patch: TextPatch, edits: Sequence[FileDiff]) -> Suites:
    """`edits` are those of the patch that may hold tests."""
    suites = Suites()
    large = [edit for edit in edits if not (is_readable(edit.before) and is_readable(edit.after))]
    for edit in (edit for edit in large if not edit.created):
        message = "This test file is too large to compare. Review it by hand."
        suites.unread.append(Violation(Kind.DECISION, edit.path, edit.first_line, message))
    edits = [edit for edit in edits if edit not in large]
    paths = list(dict.fromkeys([*(edit.path for edit in edits), *_dependents(patch, edits)]))
    if not any(path in patch.before.paths for path in paths):
        return suites
    before, after = Project(patch.before, renames(patch)), Project(patch.after)
    found: dict[str, tuple[list[Test], list[Test]]] = {}

    def collect(path: str) -> Sequence[Violation]:
        found[path] = tests_in(before, path), tests_in(after, path)
        return ()

    for path in paths:
        suites.unread += or_unread(path, partial(collect, path))
    shifted = {path for path, sides in found.items() if _has_shifted(patch, path, *sides)}
    has_new_context = bool(patch.where(is_tool_settings)) or any(map(_is_shared, shifted))
    for path, (old, new) in found.items():
        is_stable = not (has_new_context or path in shifted or _shares_scope(path, shifted))
        same = set(map(_identity, old)) & set(map(_identity, new)) if is_stable else set()
        suites.unread += or_unread(path, partial(_add, suites, old, new, same))
    return suites


def _add(
    suites: Suites, old: list[Test], new: list[Test], same: set[tuple[str, ...]]
) -> Sequence[Violation]:
    earlier, later = (
        [t.evaluated() for t in side if _identity(t) not in same] for side in (old, new)
    )
    suites.old += earlier
    suites.new += later
    suites.untouched += [test for test in new if _identity(test) in same]
    return ()


def _identity(test: Test) -> tuple[str, ...]:
    """What decides a test's meaning, while the code around it stays as it is."""
    inherited = (
        *(skip.how + skip.condition for skip in test.skips),
        *(e.action.text for e in test.effects),
    )
    return (test.name, test.text, *inherited, *(check.claim.text for check in test.checks))


def _has_shifted(patch: TextPatch, path: str, old: list[Test], new: list[Test]) -> bool:
    """Whether a file differs outside its tests. A Rust test's attributes lie outside it."""
    if path.endswith(".rs"):
        return True
    if path not in patch.before.paths and not _is_shared(path):
        return False
    return _around(patch.before.text(path), old) != _around(patch.after.text(path), new)


def _around(text: str, tests: list[Test]) -> str:
    pieces, start = [], 0
    for own in dict.fromkeys(test.text for test in tests if test.text):
        if (at := text.find(own, start)) >= 0:
            pieces.append(text[start:at])
            start = at + len(own)
    return "".join("".join([*pieces, text[start:]]).replace(";", "").split())


def _is_shared(path: str) -> bool:
    return is_test_path(path) and not _HOLDS_TESTS.search(path)


def _shares_scope(path: str, shifted: set[str]) -> bool:
    """Go and Java tests use each other's helpers without an import."""
    return path.endswith((".go", ".java")) and bool(shifted)


def _dependents(patch: TextPatch, edits: Sequence[FileDiff]) -> list[str]:
    """Unchanged tests that a changed helper or conftest may act on."""
    helpers = [edit for edit in edits if _is_helper(edit)]
    tests = [p for p in patch.before.paths if helpers and _HOLDS_TESTS.search(p) and family_of(p)]
    found = [path for helper in helpers for path in _users(patch, helper, tests)]
    return list(dict.fromkeys(found))[:_MOST_DEPENDENTS]


def _is_helper(edit: FileDiff) -> bool:
    if edit.path.endswith("_test.go"):
        return "func Test" not in edit.before and not edit.created
    return _is_shared(edit.path) and (not edit.created or edit.path.endswith("conftest.py"))


def _users(patch: TextPatch, helper: FileDiff, tests: list[str]) -> Iterator[str]:
    directory, name = posixpath.split(helper.path)
    stem = name.partition(".")[0]
    stem = posixpath.basename(directory) if stem in ("__init__", "index", "mod") else stem
    is_implicit = name == "conftest.py" or name.endswith(".go")
    tests = [path for path in tests if family_of(path) == family_of(name)]
    tests = [path for path in tests if path.startswith(directory) or not is_implicit]
    names = _changed_names(helper)
    for path, text in patch.before.texts(tests if names != set() else []).items():
        lines = (line for line in text.split("\n") if stem in line) if stem in text else ()
        sees_it = is_implicit or any(name.endswith(".java") or _IMPORTS.search(n) for n in lines)
        if sees_it and (names is None or any(word in text for word in names)):
            yield path


def _changed_names(helper: FileDiff) -> set[str] | None:
    """What a helper defines anew, and whatever in it uses that. None if any test may notice."""
    try:
        old, new = (
            {outline(node): _defined(node) for _, node in statements(parse(helper.path, text))}
            for text in (helper.before, helper.after)
        )
    except RecursionError:
        return None
    pending, changed = {**old, **new}, old.keys() ^ new.keys()
    names: set[str] = set()
    for _ in range(_MOST_STEPS):
        if any("autouse" in code or pending[code] is None for code in changed):
            return None
        names |= {name for code in changed if (name := pending.pop(code))}
        changed = {code for code in pending if names.intersection(re.findall(r"\w+", code))}
        if not changed:
            return names
    return None


def _defined(statement: Node) -> str | None:
    if statement.kind in ("function", "class"):
        is_aliased = any("keyword:'name'" in outline(mark) for mark in statement.label.decorators)
        return None if is_aliased else str(statement.label.name)
    if statement.kind == "assign" and statement.parts[0].kind == "name":
        return None if statement.parts[0].label == "default" else str(statement.parts[0].label)
    if statement.kind == "import":
        return None if statement.label.name == "*" else str(statement.label.alias)
    return "" if statement.kind == "const" else None
