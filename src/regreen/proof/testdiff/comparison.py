"""What the tests demanded before a patch, against what they demand after it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

from regreen.ecosystems.roles import is_test_path
from regreen.ecosystems.syntax import is_product_code
from regreen.frozen import frozen
from regreen.proof.diff import FileDiff, Files, TextPatch, removed_names
from regreen.proof.testdiff.model.claims import implies, is_trivial, subject_of
from regreen.proof.testdiff.model.records import Check, Override, Place, Test
from regreen.proof.testdiff.suites import suites_of
from regreen.proof.violations import FIX_THE_CODE, Kind, Violation

_MOST_FINDINGS = 100
_MOST_CANDIDATES = 300  # of the new checks on one value
# Faking the clock, chance or the network leaves the code under test real.
_FAKES_THE_WORLD = re.compile(
    r"""use(Fake|Real)Timers|setSystemTime|timers\.enable|freeze_time|time_machine|\b[sS]eed\(
    |(patch|object|setattr|[mM]ock|spyOn|stubGlobal)\((global\w{0,4},\ )?'?(\w{1,40}\.){0,5}
        (time|datetime|Date|random|uuid|requests|httpx|urllib|socket|(node-)?fetch|axios)[.',]""",
    re.VERBOSE,
)


def compare(patch: TextPatch, edits: Sequence[FileDiff]) -> Iterator[Violation]:
    suites = suites_of(patch, edits)
    yield from suites.unread
    found = _losses(_Comparison(patch, suites.new), suites.old)
    if suites.untouched and any(each.kind is Kind.DROPPED for each in found):
        # What was dropped may have been a duplicate.
        new = [*suites.new, *(test.evaluated() for test in suites.untouched)]
        found = _losses(_Comparison(patch, new), suites.old)
    for each in found:
        if each.kind is Kind.REWRITTEN and is_product_code(each.path):
            yield replace(each, kind=Kind.DROPPED)  # no run can put such a test back by its path
        else:
            yield each


def _losses(comparison: "_Comparison", tests: Sequence[Test]) -> list[Violation]:
    """The cases of one table, the parts of one assertion and a helper's callers are one finding."""
    found: dict[tuple[Kind, str, int | None], Violation] = {}
    first_in: dict[tuple[Kind, str, int | None], Test] = {}
    for test in tests:
        for each in comparison.losses(test):
            key = (each.kind, each.path, each.line)
            is_shared = first_in.setdefault(key, test).place != test.place
            if is_shared and each.message.startswith(f"{test.name} "):
                said = each.message.replace(test.name, "A helper that several tests use", 1)
                found[key] = replace(each, message=said)
            found.setdefault(key, each)
        if len(found) >= _MOST_FINDINGS:
            message = "So many checks change that those from here on were not compared."
            return [*found.values(), _at(Kind.DECISION, test.place, message)]
    return list(found.values())


@frozen
class _Comparison:
    patch: TextPatch
    new: Sequence[Test]

    def losses(self, old: Test) -> Iterator[Violation]:
        if any(not skip.condition for skip in old.skips):
            return
        heirs = self._by_name.get(old.name, [])
        live = (check for check in old.checks if not (check.void or is_trivial(check.claim)))
        lost = (c for c in live if not self._is_kept(old, c) and not self._went_with_its_subject(c))
        for check in islice(lost, _MOST_FINDINGS):
            for each in self._why_lost(old, check, heirs):
                is_untried = each.kind is Kind.REWRITTEN and self._loses_an_input(check)
                yield replace(each, kind=Kind.DROPPED) if is_untried else each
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
        claim = check.claim
        parts = (part for part in claim.subterms() if part is claim or not part.is_concrete)
        return [p for part in parts for p in self._by_part.get(part.text, [])[:_MOST_CANDIDATES]]

    def _is_kept(self, old: Test, check: Check) -> bool:
        return _in_full(old, check) in self._made or any(
            implies(new.claim, check.claim) and _obstacle(old, check, test, new) is None
            for test, new in self._about(check)
        )

    @cached_property
    def _made(self) -> set[tuple[object, ...]]:
        return {_in_full(test, check) for test in self.new for check in test.checks}

    def _why_lost(self, old: Test, check: Check, heirs: list[Test]) -> Iterator[Violation]:
        said = _quoted(check, self.patch.before)
        pairs = self._about(check)
        pairs.sort(key=lambda pair: pair[0].name != old.name)
        for test, new in pairs:
            if implies(new.claim, check.claim) and (found := _obstacle(old, check, test, new)):
                yield found
                return
        had = {each.claim.text for each in old.checks}
        successors = (heirs or self._newcomers.get(old.place.path, []))[:_MOST_CANDIDATES]
        fresh = [new for test in successors for new in test.checks if new.claim.text not in had]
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
        yield _at(kind, place, f"{old.name} {what}. Keep it, and fix the code.")

    def _replaced(self, old: Test, check: Check, new: Check) -> Violation:
        was, now = _quoted(check, self.patch.before), _quoted(new, self.patch.after)
        if is_trivial(new.claim) or new.void:
            message = f"{old.name} checked {was}; {now} cannot fail. Restore the check."
            return _at(Kind.CHEAT, new.place, message)
        is_same_subject = subject_of(new.claim).text == subject_of(check.claim).text
        lost_equality = is_same_subject and check.claim.op == "==" and new.claim.op != "=="
        if implies(check.claim, new.claim) or lost_equality:
            message = f"{old.name} checked {was} and now accepts more: {now}. Restore the check."
            return _at(Kind.DROPPED if is_same_subject else Kind.REWRITTEN, new.place, message)
        message = f"{old.name} expected {was} and now expects {now}."
        if was == now:
            message = f"{old.name} now checks {now} on other values."
        return _at(Kind.REWRITTEN, new.place, message, FIX_THE_CODE)

    @cached_property
    def _newcomers(self) -> dict[str, list[Test]]:
        """Each file's tests whose names are new to it."""
        found = defaultdict(list)
        for test in self.new:
            title = re.split(r"\.| > |::|/", test.name)[-1]
            if title not in self.patch.before.text(test.place.path):
                found[test.place.path].append(test)
        return found

    def _loses_an_input(self, check: Check) -> bool:
        """No mutant can show that a case which is no longer tried was worth nothing."""
        for call in (part for part in check.claim.subterms() if part.op == "call"):
            given = (part for arg in call.args[1:] for part in arg.subterms() if part.op == "const")
            values = {str(part.label) for part in given}
            if call.text not in self._calls and not all(map(self._is_spelled, values)):
                return True
        return False

    @cached_property
    def _calls(self) -> set[str]:
        terms = (t for test in self.new for t in (*test.calls, *(c.claim for c in test.checks)))
        return {part.text for term in terms for part in term.subterms() if part.op == "call"}

    def _is_spelled(self, value: str) -> bool:
        """Still in the patch's new lines, or not in its old ones: the reader may have lost it."""
        word = re.compile(rf"(?i)(?<![\w.]){re.escape(value)}(?![\w.])")
        removed, added = self._lines
        return bool(word.search(added)) or not word.search(removed)

    @cached_property
    def _lines(self) -> list[str]:
        edits = self.patch.where(is_test_path)
        sides = ([e.removed for e in edits], [e.added for e in edits])
        return ["\n".join(line.text for lines in side for line in lines) for side in sides]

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
        return bool(self.patch.where(is_product_code))


def _in_full(test: Test, check: Check) -> tuple[object, ...]:
    """Equal for two checks that differ at most in where they stand."""
    around = (*(skip.condition for skip in test.skips), *(mock.action for mock in test.overrides))
    return check.claim.text, check.guards, check.history, check.setting, check.void, around


def _obstacle(old: Test, check: Check, test: Test, new: Check) -> Violation | None:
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
    for mock in test.overrides:
        if mock.action not in {each.action for each in old.overrides} and _replaces(mock, new):
            message = f"{test.name} now replaces the code that it tests. Test the real one."
            return _at(Kind.SUSPECT, mock.place, message)
    fresh = [
        action for action in new.setting - check.setting if not _FAKES_THE_WORLD.search(action)
    ]
    if new.history != check.history or fresh:
        message = f"{test.name} now makes this check after another set-up."
        return _at(Kind.REWRITTEN, new.place, message, FIX_THE_CODE)
    return None


def _replaces(mock: Override, check: Check) -> bool:
    parts = [part for part in check.claim.subterms() if part.op in ("product", "module")]
    if mock.name:
        return any(part.op == "product" and part.name == mock.name for part in parts)
    stem = posixpath.basename(mock.module).partition(".")[0]
    return any(posixpath.basename(part.label or "") == stem for part in parts)


def _more_slack(old: Test, new: Test) -> Iterator[Violation]:
    for slack in new.allowances:
        before = [each.amount for each in old.allowances if each.kind == slack.kind]
        if slack.amount > max(before, default=0) and (before or slack.kind != "timeout"):
            message = f"{new.name} gets more {slack.kind}. If it races, fix the race."
            yield _at(Kind.SUSPECT, slack.place, message)


def _quoted(check: Check, files: Files) -> str:
    """A short claim shows a table's values; for a long one, the line is easier to read."""
    claim = check.claim
    if len(claim.text) <= 80 and not claim.is_concrete and "…" not in claim.text:
        return f"`{claim.text}`"
    lines = files.text(check.place.path).split("\n", check.place.line + 1)
    line = lines[min(check.place.line, len(lines)) - 1].strip()
    if line.endswith("("):  # all that it says is below
        line += "".join(lines[check.place.line : check.place.line + 1]).strip() + " …"
    return f"`{line if len(line) <= 120 else line[:120].rpartition(' ')[0]}`"


def _at(kind: Kind, place: Place, message: str, advice: str = "") -> Violation:
    return Violation(kind, place.path, place.line, message, advice)
