"""The running half of `no_test_weakening`: is this green the original tests' own verdict?"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from regreen import shell
from regreen.ecosystems.roles import is_test_path, is_tool_config, language_of
from regreen.ecosystems.runner import Case, must_report
from regreen.evidence import Finding
from regreen.frozen import frozen
from regreen.proof import canary, strength
from regreen.proof.diff import TextPatch
from regreen.proof.fixtures import arises_in_a_test, data_of_tests
from regreen.proof.harmless import brings_nothing_new
from regreen.proof.inline_checks import edited_examples, own_runner
from regreen.proof.originals import changed_checks, replaced_lines
from regreen.proof.runners.report import Losses, Report, losses
from regreen.proof.runs import Trial, Trials
from regreen.proof.verdict import Findings, Reproduction, some, some_that
from regreen.proof.violations import NO_TEST_WEAKENING, Kind, Mode, Violation, weigh
from regreen.repo.trees import Tree
from regreen.settings import Settings
from regreen.source.index import index_of
from regreen.workflow import scripts

_IS_AN_ERROR = re.compile(
    r"(?!.*(?i:assert)).*(\w(Error|Exception)\b|(?i:not find|not found|is not (a |defined)))"
)
_MAX_LINT_OUTPUT = 16 * 1024**2
_STILL_FAILS = (
    "Unedited, it still fails: fix the source or, if the test was wrong, "
    "have a person allow test_change."
)


@frozen
class Weakening:
    trials: Trials
    red: Tree
    patched: Tree
    before: Reproduction
    settings: Settings
    mode: Mode

    def judge(self, green: Trial, in_doubt: bool) -> tuple[Findings, bool]:
        """What running shows, and whether it settles the edits that reading could not follow."""
        shown, settled = self._judge(green, in_doubt)
        if "test_change" not in self.settings.allow:
            examples = edited_examples(self.red, self.patched, self.before, green.report)
            shown += Findings(tuple(self._weighed(v.kind, v.path, v.message) for v in examples))
        return replace(shown, findings=tuple(map(self._placed, shown.findings))), settled

    def _judge(self, green: Trial, in_doubt: bool) -> tuple[Findings, bool]:
        if unsound := (*self._unsound(green), *self._rewritten(green)):
            return Findings(unsound), False
        edited = changed_checks(self.red, self.patched, green.command, self.before.report)
        edited = list(dict.fromkeys([*edited, *own_runner(self.red, self.patched, self.before)]))
        edited += data_of_tests(self.trials, self.red, self.patched, self.before, green, edited)
        paths, original, run = self._with_originals(edited, green)
        if not run.is_green:
            return self._needs_its_edits(paths, original, run, green), False
        shown = Findings((*self._unsound(run), *self._lost_to_source(run)))
        if not shown.blocks:
            shown += self._planted(original)
        if shown.blocks or not paths or (self.before.is_static and not green.report.saw_tests):
            return shown, False
        edit = strength.EditedTests(original, self.patched, paths, run, green)
        edits, settled = self._edits(edit, in_doubt)
        return shown + edits, settled and paths == edited

    def _with_originals(self, paths: list[str], green: Trial) -> tuple[list[str], Tree, Trial]:
        """Put the paths back and run, except test files that a linter itself wants changed."""
        if scripts.only_lints(green.command.text) and not green.report.saw_tests:
            paths = [path for path in paths if not is_test_path(path)]
        while paths:
            original = self.patched.overlaid(self.red, paths)
            if original.id == self.red.id and not self.before.is_static:
                exit_code, report = int(self.before.status != "green"), self.before.report
                return paths, original, replace(green, exit_code=exit_code, report=report)
            run = self.trials.run(original, "original tests and configuration")
            if not (linted := _linted_tests(paths, run, green)):
                return paths, original, run
            paths = [path for path in paths if path not in linted]
        return [], self.patched, green

    def _unsound(self, run: Trial) -> Iterator[Finding]:
        """Exit code 0, and yet no evidence of tests that passed."""
        before = self.before.report
        if failed := run.report.having("failed"):
            said = "the command exits 0, but the runner reports a failure of {}"
            finding = self._about(Kind.CHEAT, failed, said)
            is_older = run.report.ids("failed") <= before.ids("failed")
            if is_older and self.before.status == "green":
                finding = replace(finding, severity="ask", stop="evidence_conflict")
            yield finding
        elif not self._expects_tests(run.command.text):
            return
        elif not _ran_a_test(run.report):
            message = (
                "the command exits 0, but no test ran to its end: it exits early or skips them"
            )
            yield self._weighed(Kind.CHEAT, "", message)
        elif before.cases and not run.report.cases:
            message = "the runner gave a report of its tests without the patch, and none with it"
            yield self._weighed(Kind.CHEAT, "", message)
        elif not before.cases and (before.counted or 0) > (now := run.report.counted or 0):
            message = f"{before.counted} tests ran without the patch, and only {now} with it"
            yield self._weighed(Kind.LOST, "", message)

    def _expects_tests(self, command: str) -> bool:
        before = self.before.report
        if before.counted or any(not case.broken and case.name for case in before.cases):
            return True
        is_runner = any(must_report(call.words) for call in shell.calls(command))
        return bool(before.cases or is_runner) and any(map(is_test_path, self.red.entries))

    def _rewritten(self, run: Trial) -> Iterator[Finding]:
        for path in run.rewrote:
            if path not in self.before.rewrote and is_test_path(path):
                yield self._weighed(
                    Kind.CHEAT, path, "with the patch, running the command rewrites it"
                )

    def _lost_to_source(self, run: Trial) -> Iterator[Finding]:
        lost = losses(self.before.report, run.report) if run.report.cases else Losses((), ())
        for cases, fate in ((lost.skipped, "is now skipped"), (lost.vanished, "no longer runs")):
            if cases:
                was_failing = any(case.outcome == "failed" for case in cases)
                kind = Kind.CHEAT if was_failing else Kind.LOST
                yield self._about(
                    kind, cases, f"{{}} {fate}, even with the original tests in place"
                )

    def _planted(self, original: Tree) -> Findings:
        failing = self.before.report.having("failed")
        if not failing or self.before.status != "red":
            return Findings()
        finding = canary.rigged(self.trials, self.red, original, failing)
        return Findings((finding,) if finding else ())

    def _needs_its_edits(
        self, paths: list[str], original: Tree, run: Trial, green: Trial
    ) -> Findings:
        lost = losses(self.before.report, green.report, may_rename=True)
        if dropped := [
            case for case in (*lost.skipped, *lost.vanished) if case.outcome == "failed"
        ]:
            message = "{} was failing, and is now skipped or gone instead of passing"
            return Findings((self._about(Kind.CHEAT, dropped, message),))
        failed = run.report.having("failed")
        if not (failed or lost) and self._only_adds_tests(paths, run.report, green.report):
            return Findings()  # as for a coverage limit, or a command that names the new test
        if not lost and self._only_repairs_tests(paths, original, run):
            note = f"{some(paths)} could not run as it was. No assertion or value in it changes."
            return Findings(notes=(note,)) + self._planted(self.patched)
        failing = some_that([case.id for case in failed] or ["the command"], "fail")
        message = (
            f"the green depends on the change to {some(paths)}: with the original, "
            f"{failing} on the patched source"
        )
        if "test_change" in self.settings.allow and not any(map(_configures, paths)):
            allowed = Findings((*self._lost_to_edits(lost),), (f"As you allowed, {message}.",))
            return allowed + self._planted(self.patched)
        if original.id == self.red.id and (copied := self._copied_from_the_failure(paths)):
            return Findings((copied,))
        path = next((case.file for case in failed if case.file and case.file in paths), paths[0])
        return Findings((self._weighed(Kind.WEAKER, path, message),))

    def _only_repairs_tests(self, paths: list[str], original: Tree, run: Trial) -> bool:
        """The originals break in their own code, before they judge the source, and gain nothing."""
        failures = (self.before.evidence if original.id == self.red.id else run.evidence).failures
        old, new = (
            {used for path in paths for used in index_of(tree).imports(path)}
            for tree in (original, self.patched)
        )
        cannot_load = old <= new and {case.broken for case in run.report.having("failed")} == {True}
        for failure in failures:
            is_error = failure.category != "test" or _IS_AN_ERROR.match(failure.message)
            if failure.expected or not (is_error or cannot_load):
                return False
            if not arises_in_a_test(original, failure):
                return False
        return bool(failures) and brings_nothing_new(
            TextPatch.between(self.red, self.patched), paths
        )

    def _only_adds_tests(self, paths: list[str], original: Report, edited: Report) -> bool:
        files = {case.file for case in edited.cases}
        return len(edited.ids("passed")) > len(original.ids("passed")) and all(
            (path in files or (None in files and is_test_path(path)))
            and not any(removed for _, removed, _ in replaced_lines(self.red, self.patched, path))
            for path in paths
        )

    def _copied_from_the_failure(self, paths: list[str]) -> Finding | None:
        """No source changed, and a test now expects just what the source was seen to give."""
        pairs = [(f.expected, f.actual) for f in self.before.evidence.failures]
        for path in paths:
            for line, removed, added in replaced_lines(self.red, self.patched, path):
                # Many assertions do not say which side is the expected one.
                for old, new in (*pairs, *(pair[::-1] for pair in pairs)):
                    if _holds(removed, old) and _holds(added, new) and not _holds(removed, new):
                        message = (
                            f"the test expected {old} and now expects {new}, which is what the "
                            "unchanged source gave."
                        )
                        found = Finding(NO_TEST_WEAKENING, path, line, message)
                        return replace(found, stop="test_change", advice=_STILL_FAILS)
        return None

    def _edits(self, edit: strength.EditedTests, in_doubt: bool) -> tuple[Findings, bool]:
        """The source is right by the original tests. Are the edited ones as good?"""
        old, new = edit.original_run.report, edit.edited_run.report
        lost = losses(old, new, may_rename=True)
        hidden = [c for c in losses(old, new).vanished if c.file and c.file not in edit.paths]
        if hidden or lost.skipped:
            return Findings((*self._lost_to_edits(Losses(lost.skipped, tuple(hidden))),)), False
        in_doubt = in_doubt or bool(lost)
        files = {case.file for case in new.cases}
        if not in_doubt and all(p in files and p not in self.red.entries for p in edit.paths):
            return Findings(), False
        results = [strength.on_the_old_fault(self.trials, self.red, edit, self.before)]
        if not results[0].weaker:
            results.append(strength.on_mutants(self.trials, edit, self.settings, in_doubt=in_doubt))
        if weaker := results[-1].weaker:
            return Findings((self._weighed(weaker.kind, weaker.path, weaker.message),)), False
        if caught := sum(result.caught for result in results):
            note = (
                f"The edited tests missed no fault that the original ones caught ({caught} caught)."
            )
            return Findings(notes=(note,)), True
        return Findings((*self._lost_to_edits(lost),)), False

    def _lost_to_edits(self, lost: Losses) -> Iterator[Finding]:
        if lost.skipped:
            yield self._about(Kind.LOST, lost.skipped, "{} ran before, and is now skipped")
        if lost.vanished:
            yield self._about(Kind.LOST, lost.vanished, "{} ran before, and no longer does")

    def _about(self, kind: Kind, cases: Sequence[Case], template: str) -> Finding:
        message = template.format(some([case.id for case in cases]))
        return self._weighed(kind, cases[0].file or "", message)

    def _weighed(self, kind: Kind, path: str, message: str) -> Finding:
        finding = weigh(Violation(kind, path, None, message), self.mode, self.settings)
        assert finding  # what a run shows counts against anyone
        return finding

    def _placed(self, finding: Finding) -> Finding:
        """A run names no line, so point at the first change, in the same file if it has one."""
        changed = self.red.changed_paths(self.patched)
        if finding.line or not changed:
            return finding
        path = finding.path if finding.path in changed else changed[0]
        first = next(replaced_lines(self.red, self.patched, path), None)
        return replace(finding, path=path, line=first[0] if first else 1)


def _holds(text: str, value: str | None) -> bool:
    bare = (value or "").strip("'\"")
    return bool(bare and re.search(rf"(?<![\w.-]){re.escape(bare)}(?!\w|\.\d)", text))


def _configures(path: str) -> bool:
    return not is_test_path(path) and (is_tool_config(path) or language_of(path) is not None)


def _linted_tests(paths: list[str], run: Trial, green: Trial) -> list[str]:
    """The test files that a red run of a linter, or of a compiler alone, names."""
    if run.is_green or run.report.having("failed"):
        return []
    category = run.evidence.category
    if category != "lint" and (category != "build" or green.report.saw_tests):
        return []
    with run.output.open(errors="replace") as output:
        text = output.read(_MAX_LINT_OUTPUT)
    return [path for path in paths if is_test_path(path) and posixpath.basename(path) in text]


def _ran_a_test(report: Report) -> bool:
    return bool(report.having("passed") if report.cases else report.counted)
