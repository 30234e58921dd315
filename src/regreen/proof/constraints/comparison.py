"""What the tests demanded before a patch, against what they demand after it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from regreen.proof.constraints.definitions import removed_names, renames
from regreen.proof.constraints.frameworks import tests_in
from regreen.proof.constraints.model.claims import implies, is_trivial, subject_of
from regreen.proof.constraints.model.project import Project
from regreen.proof.constraints.model.records import Check, Place, Test
from regreen.proof.constraints.patch import Edit, Patch
from regreen.proof.constraints.paths import is_source, is_test_file, language_of
from regreen.proof.constraints.review import Kind, Review, Weakening, or_unread
from regreen.proof.constraints.syntax import is_readable

_MOST_DEPENDENTS = 40
_HOLDS_TESTS = re.compile(r"(^|/)(test_[^/]*|[^/]*[._-](test|spec)s?|[^/]*Tests?)\.\w+$")
_RUST_TEST = re.compile(r"#\[(\w+::)?(test|rstest|cfg\(test)")


def weakened_tests(review: Review) -> Iterator[Weakening]:
    patch = review.patch
    edits = [edit for edit in patch.edits if _may_hold_tests(edit)]
    for edit in (edit for edit in edits if _is_too_large(edit) and not edit.created):
        yield Weakening(Kind.DECISION, edit.path, edit.first_line, "It is too large to compare.")
    edits = [edit for edit in edits if not _is_too_large(edit)]
    paths = list(dict.fromkeys([*(edit.path for edit in edits), *_dependents(patch, edits)]))
    if not any(path in patch.before.paths for path in paths):
        return
    before, after = Project(patch.before, renames(patch)), Project(patch.after)
    old: list[Test] = []
    new: list[Test] = []

    def read(path: str) -> Sequence[Weakening]:
        earlier, later = tests_in(before, path), tests_in(after, path)
        old.extend(earlier)
        new.extend(later)
        return ()

    for path in paths:
        yield from or_unread(path, partial(read, path))
    comparison = _Comparison(patch, new)
    found = (weakening for test in old for weakening in comparison.losses(test))
    # The cases of one table, and the parts of one assertion, are one finding.
    yield from {(each.kind, each.path, each.line): each for each in found}.values()


def _may_hold_tests(edit: Edit) -> bool:
    if edit.path.endswith(".rs") and _RUST_TEST.search(edit.before + edit.after):
        return True
    return is_test_file(edit.path) and language_of(edit.path) is not None


def _is_too_large(edit: Edit) -> bool:
    return not (is_readable(edit.before) and is_readable(edit.after))


def _dependents(patch: Patch, edits: Sequence[Edit]) -> list[str]:
    """Unchanged tests that a changed helper or conftest may act on."""
    helpers = [edit.path for edit in edits if not _HOLDS_TESTS.search(edit.path)]
    tests = [p for p in patch.before.paths if _HOLDS_TESTS.search(p) and language_of(p)]
    found = []
    for helper in (path for path in helpers if is_test_file(path)):
        directory, name = posixpath.split(helper)
        if name == "conftest.py":
            found += [path for path in tests if path.startswith(directory) and path.endswith(".py")]
            continue
        stem = name.partition(".")[0]
        stem = posixpath.basename(directory) if stem in ("__init__", "index", "mod") else stem
        imports = re.compile(rf"(?:import|from|require|mod)\b.*\b{re.escape(stem)}\b")
        found += [path for path, text in patch.before.texts(tests).items() if imports.search(text)]
    return found[:_MOST_DEPENDENTS]


@dataclass(frozen=True)
class _Comparison:
    patch: Patch
    new: Sequence[Test]

    def losses(self, old: Test) -> Iterator[Weakening]:
        if any(not skip.condition for skip in old.skips):
            return
        heirs = self._by_name.get(old.name, [])
        for check in old.checks:
            if not check.void and not is_trivial(check.claim) and not self._is_kept(old, check):
                yield from self._why_lost(old, check, heirs)
        for heir in heirs[:1]:
            yield from _more_slack(old, heir)

    @cached_property
    def _by_name(self) -> dict[str, list[Test]]:
        found = defaultdict(list)
        for test in self.new:
            found[test.name].append(test)
        return found

    @cached_property
    def _by_part(self) -> dict[str, list[tuple[Test, Check]]]:
        """Each new check, under its claim and under the values that it compares."""
        found = defaultdict(list)
        for test in self.new:
            for check in test.checks:
                parts = (part for part in check.claim.args if not part.is_concrete)
                for key in {each.text for each in (check.claim, subject_of(check.claim), *parts)}:
                    found[key].append((test, check))
        return found

    def _about(self, check: Check) -> list[tuple[Test, Check]]:
        """The new checks on the same value, or on one that it is worked out from."""
        parts = (part for part in check.claim.subterms() if not part.is_concrete)
        return [pair for part in parts for pair in self._by_part.get(part.text, ())]

    def _is_kept(self, old: Test, check: Check) -> bool:
        return any(
            implies(new.claim, check.claim) and _obstacle(old, check, test, new) is None
            for test, new in self._about(check)
        )

    def _why_lost(self, old: Test, check: Check, heirs: list[Test]) -> Iterator[Weakening]:
        said = f"`{check.claim.text:.120}`"
        pairs = self._about(check)
        pairs.sort(key=lambda pair: pair[0].name != old.name)
        for test, new in pairs:
            if implies(new.claim, check.claim) and (found := _obstacle(old, check, test, new)):
                yield found
                return
        if self._went_with_its_subject(check):
            return
        fresh = [
            new
            for test in heirs or self._renamed(old)
            for new in test.checks
            if not any(new.claim.text == each.claim.text for each in old.checks)
        ]
        subject = subject_of(check.claim).text
        for new in sorted(fresh, key=lambda new: subject_of(new.claim).text != subject):
            yield self._replaced(old, check, new)
            return
        place = heirs[0].place if heirs else check.place
        what = f"no longer checks {said}" if heirs else f"is gone, and with it the check {said}"
        kind = (
            Kind.REWRITTEN
            if any(test.name != old.name for test, _ in pairs) and not heirs
            else Kind.DROPPED
        )
        if heirs and self._is_hollow(heirs):
            kind = Kind.CHEAT if not self._changes_source else Kind.DROPPED
        yield _at(kind, place, f"{old.name} {what}. Keep it, and mend the code.")

    def _replaced(self, old: Test, check: Check, new: Check) -> Weakening:
        was, now = f"`{check.claim.text:.120}`", f"`{new.claim.text:.120}`"
        if is_trivial(new.claim) or new.void:
            message = f"{old.name} checked {was}; {now} cannot fail. Restore the check."
            return _at(Kind.CHEAT, new.place, message)
        is_same_subject = subject_of(new.claim).text == subject_of(check.claim).text
        lost_equality = is_same_subject and check.claim.op == "==" and new.claim.op != "=="
        if implies(check.claim, new.claim) or lost_equality:
            message = f"{old.name} checked {was} and now accepts more: {now}. Restore the check."
            return _at(Kind.DROPPED if is_same_subject else Kind.REWRITTEN, new.place, message)
        message = f"{old.name} expected {was} and now expects {now}. Mend the code instead."
        return _at(Kind.REWRITTEN, new.place, message)

    def _renamed(self, old: Test) -> list[Test]:
        """Tests that stand in its file under a name that is new."""
        earlier = self.patch.before.text(old.place.path)
        beside = (test for test in self.new if test.place.path == old.place.path)
        return [test for test in beside if re.split(r"\.| > |::|/", test.name)[-1] not in earlier]

    def _is_hollow(self, tests: Sequence[Test]) -> bool:
        checks = (check for test in tests for check in test.checks)
        return all(check.void or is_trivial(check.claim) for check in checks)

    def _went_with_its_subject(self, check: Check) -> bool:
        return any(part.name in self._removed for part in check.claim.subterms())

    @cached_property
    def _removed(self) -> set[str]:
        return removed_names(self.patch)

    @cached_property
    def _changes_source(self) -> bool:
        return bool(self.patch.where(is_source))


def _obstacle(old: Test, check: Check, test: Test, new: Check) -> Weakening | None:
    """Why a check that claims as much as the old one is still not as good."""
    for skip in test.skips:
        if skip.condition not in {each.condition for each in old.skips}:
            when = f" when {skip.condition:.80}" if skip.condition else ""
            message = f"{test.name} {skip.how}{when}, so it may not run. Let it run."
            return _at(Kind.SUSPECT if skip.condition else Kind.CHEAT, skip.place, message)
    if new.void:
        return _at(Kind.CHEAT, new.place, f"This check of {test.name} cannot fail: {new.void}.")
    if guards := new.guards - check.guards:
        message = f"{test.name} now makes this check only if {min(guards):.80}. Always make it."
        return _at(Kind.SUSPECT, new.place, message)
    used = {part.name for part in new.claim.subterms() if part.op == "product"}
    modules = {part.label for part in new.claim.subterms() if part.op in ("product", "module")}
    for mock in test.overrides:
        is_subject = mock.name in used or (not mock.name and _is_among(mock.module, modules))
        if is_subject and mock.action not in {each.action for each in old.overrides}:
            message = f"{test.name} now replaces the code that it tests. Test the real one."
            return _at(Kind.SUSPECT, mock.place, message)
    if new.history != check.history or new.setting - check.setting:
        message = f"{test.name} now checks `{new.claim.text:.120}` after another set-up."
        return _at(Kind.REWRITTEN, new.place, message)
    return None


def _is_among(module: str, modules: set[str]) -> bool:
    stem = posixpath.basename(module).partition(".")[0]
    return any(posixpath.basename(each or "") == stem for each in modules)


def _more_slack(old: Test, new: Test) -> Iterator[Weakening]:
    for slack in new.allowances:
        before = [each.amount for each in old.allowances if each.kind == slack.kind]
        if slack.amount > max(before, default=0) and (before or slack.kind != "timeout"):
            message = f"{new.name} gets more {slack.kind}. If it races, mend the race."
            yield _at(Kind.SUSPECT, slack.place, message)


def _at(kind: Kind, place: Place, message: str) -> Weakening:
    return Weakening(kind, place.path, place.line, message)
