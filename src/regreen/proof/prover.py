"""Judging one patch: read it, run it, and let the gate decide."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from regreen.evidence import Command, Evidence, Finding, Stop, StopReason, left_to_ci
from regreen.frozen import frozen
from regreen.proof import alone, baseline, canary, minimal, online_tests, specs
from regreen.proof.narrowing import narrowings, stand_ins
from regreen.proof.other_jobs import OtherJobs, unmatched
from regreen.proof.other_steps import OtherSteps
from regreen.proof.probes import Probe
from regreen.proof.related import run_related, run_unnamed
from regreen.proof.reproduce import observed, reproduce, with_repeats
from regreen.proof.reverts import taken_back
from regreen.proof.runners.report import newly_failing
from regreen.proof.runs import Allowance, RunCache, Trial, Trials
from regreen.proof.same_failure import causes
from regreen.proof.stability import repeat, repeats, unstable
from regreen.proof.verdict import (
    Findings,
    Gate,
    Proof,
    Reproduction,
    Status,
    completed,
    refusal,
    some,
    some_that,
    stop,
    tidied,
    verdict,
)
from regreen.proof.violations import Mode
from regreen.proof.weakening import Weakening
from regreen.redact import Redactor
from regreen.repo.trees import Tree
from regreen.settings import ALLOWABLE, Settings
from regreen.source.same_syntax import same_syntax
from regreen.workflow import JobCheck, JobPlan, scripts
from regreen.workspace import Workspace, parallel

if TYPE_CHECKING:
    from regreen.proof.behaviour.calls import CallCheck
    from regreen.proof.rules import Reading

_SHARE_FOR_OTHER_JOBS = 0.15  # of max_seconds


@frozen
class Base:
    """What a patch is proved against."""

    tree: Tree
    before: Reproduction
    later: Sequence[JobCheck] = ()  # the job's other steps
    green: str | None = None  # what was committed after this is not to be taken back unasked
    jobs: Sequence[JobPlan] = ()  # the workflow's others
    is_unmatched: bool = False  # the command is no step of any job
    on_path: tuple[str, ...] = ()  # files known to bear on the failure


class Prover:
    def __init__(
        self,
        workspace: Workspace,
        settings: Settings,
        redactor: Redactor,
        log_of: Callable[[Path], str | None] = lambda _: None,
        on_tests_passed: Callable[[Path], None] = lambda _: None,
        progress: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.workspace, self._settings = workspace, settings
        self.cache = RunCache(workspace, redactor, log_of, on_tests_passed, progress)

    def reproduce(self, tree: Tree, plan: JobPlan, seen_in_ci: Evidence | None) -> Reproduction:
        assert plan.command
        return reproduce(Trials(self.cache, plan.command), tree, plan, self._settings, seen_in_ci)

    def run_once(self, tree: Tree, command: Command, purpose: str) -> Reproduction:
        """Red or green, with no repeats. `prove` makes those if it has to."""
        trials = Trials(self.cache, command)
        return replace(observed(trials.run(tree, purpose), None), runs=trials.runs)

    def probe(self, tree: Tree, found: Reproduction) -> Probe:
        return Probe(Trials(self.cache, found.command), tree, found, "find the culprit")

    def prove(
        self,
        base: Base,
        patched: Tree,
        authors: Sequence[str] = (),
        *,
        approved: Sequence[StopReason] = (),
        minimise: bool = True,
    ) -> Proof:
        """With `authors` it is held to the rules of a repair; else it is anyone's change."""
        allowed = tuple(reason for reason in ALLOWABLE if reason in approved)
        settings = replace(self._settings, allow=(*self._settings.allow, *allowed))
        command = base.before.command
        required = (JobCheck(text, scripts.bash(text, command.env)) for text in settings.checks)
        checks = [*base.later, *required]
        base = replace(base, later=checks)
        trials = Trials(self.cache, command, checks)
        # `allow` has rules of its own, under which a skipped or deleted test still counts.
        waived = [reason for reason in approved if reason not in allowed]
        redactor = self.cache.redactor
        proving = _Proving(trials, base, base.before, settings, redactor, authors, waived)
        read = proving.read(patched)
        may_shrink = minimise and set(authors) - {"fixer"} and not _ends_at_reading(read)
        if may_shrink and (smaller := proving.minimised(patched)):
            proof = proving.judge(smaller, proving.read(smaller))
            if proof.verdict != "refused":
                dropped = some(smaller.changed_paths(patched))
                note = f"Dropped from the patch: hunks in {dropped} that green does not need."
                return replace(proof, notes=(note, *proof.notes))
        return proving.judge(patched, read)


def _ends_at_reading(read: Reading) -> bool:
    """Nothing that a run shows could save the patch, or running it would install a new package."""
    return any(f.severity == "blocker" or f.constraint == "new_package" for f in read.findings)


@dataclass
class _Proving:
    """The proof of one patch."""

    trials: Trials
    base: Base
    before: Reproduction  # the base's, with any repeats that were still owed
    settings: Settings
    redactor: Redactor
    authors: Sequence[str]
    waived: Sequence[StopReason]

    @property
    def red(self) -> Tree:
        return self.base.tree

    @property
    def mode(self) -> Mode:
        return Mode.REPAIR if self.authors else Mode.CHANGE

    def read(self, patched: Tree) -> Reading:
        from regreen.proof.rules import read_patch

        evidence = self.before.evidence if self.before.status == "red" else None
        reading = read_patch(
            self.red,
            patched,
            self.settings,
            redactor=self.redactor,
            mode=self.mode,
            evidence=evidence,
            on_path=self.base.on_path,
        )
        if self.mode is Mode.CHANGE or evidence is None:
            return reading
        conflicts = specs.conflicts(self.red, patched, evidence)
        # A linter's own fixer means no harm to a test. If it does any, the original tests show it.
        waived = [*self.waived, "test_change"] if set(self.authors) == {"fixer"} else self.waived
        findings = Findings((*reading.findings, *conflicts)).approving(waived).findings
        return replace(reading, findings=findings)

    def minimised(self, patched: Tree) -> Tree | None:
        given = (self.red, patched, self.before, self.settings)
        tree = minimal.minimised(self.trials, *given, self._full)
        return tree if tree.id != patched.id else None

    def _full(self, patched: Tree) -> Trial:
        """The job. Idle cores meanwhile make the short runs that its green would be followed by."""
        ahead, failing = self.trials.unlisted(), self.before.failing
        extras: list[Callable[[], object]] = []
        extras += baseline.ahead(ahead, self.red, self.before, patched)
        if failing in narrowings(failing) and not any(case.broken for case in failing):
            extras += repeats(ahead, patched, failing, self.settings, "repeat with the patch")
            extras.append(partial(canary.rigged, ahead, self.red, patched, failing))
            extras += calls.ahead(ahead) if (calls := self._calls(patched)) else []
        job = partial(self.trials.job, patched, "full")
        if not extras:
            return job()
        return parallel.meanwhile(job, extras, self.trials.width, lambda full: full.is_green)

    def judge(self, patched: Tree, reading: Reading) -> Proof:
        read = Findings(reading.findings)
        if _ends_at_reading(reading):
            return self._proof(patched, Gate(), read)
        full = self._full(patched)
        self.before = baseline.completed(self.trials, self.red, self.before, patched, full)
        if self.before.status == "not_reproduced" and self.before.stop:
            return self._proof(patched, Gate(), read + _stopping(self.before.stop))
        if not full.is_green:
            return self._offline(patched, full, reading) or self._still_red(patched, full, read)
        weakening = Weakening(self.trials, self.red, patched, self.before, self.settings, self.mode)
        ran, settled = weakening.judge(full, in_doubt=bool(reading.rewritten))
        kept = [each for each in read.findings if not (settled and each in reading.rewritten)]
        shown = Findings(tuple(kept)) + ran
        if self._blocks(shown):
            return self._proof(patched, Gate(targeted="failed"), shown)
        related, of_related = run_related(self.trials, self.red, patched, full)
        steps = OtherSteps(self.trials, self.red, self.base.green, self.settings.checks)
        others = steps.judge(full, self.base.later)
        shown += of_related + others
        if self._blocks(shown):
            return self._proof(patched, Gate("missing", related, others.status), shown)
        targeted, steadiness = self._targeted(patched, full)
        shown += steadiness + self._undone(patched)
        if not self._blocks(shown) and targeted != "failed":
            shown += self._behaviour(patched, full)
        if self.mode is Mode.REPAIR and not self._blocks(shown):
            related, elsewhere = self._elsewhere(patched, full, related)
            shown, others = shown + elsewhere, others + elsewhere
            if self.base.is_unmatched:
                shown += unmatched(self.base.before.command, self.red)
        return self._proof(patched, Gate(targeted, related, others.status), shown)

    def _blocks(self, shown: Findings) -> bool:
        """What a person has approved must not cut the proof short."""
        return shown.approving(self.waived).blocks

    def _offline(self, patched: Tree, full: Trial, reading: Reading) -> Proof | None:
        """The proof without the tests that need the internet."""
        before = replace(self.before, totals_in_ci=self.base.before.totals_in_ci)
        if not (rest := online_tests.left_out(self.trials, self.red, before, patched, full)):
            return None
        trials = self.trials.beside(rest.command, self.base.later)
        proving = replace(self, trials=trials, base=replace(self.base, before=rest), before=rest)
        proof = proving.judge(patched, reading)
        why = "it passed in CI, and without the internet fails here with and without the patch"
        note = self.redactor.redact(left_to_ci(some(list(before.only_here)), why))
        return replace(proof, notes=(*proof.notes, note))

    def _elsewhere(self, patched: Tree, full: Trial, related: Status) -> tuple[Status, Findings]:
        """CI's other jobs, and the changed code's tests if nothing so far has run any."""
        ran_tests = any(step.report.saw_tests for step in (full, *full.others))
        if ran_tests and not self.base.jobs:
            return related, Findings()
        allowance = Allowance(self.settings.max_seconds * _SHARE_FOR_OTHER_JOBS)
        is_layout = same_syntax(self.red, patched)
        jobs = OtherJobs(self.trials, self.red, patched, self.base.green, is_layout, allowance)
        found = jobs.judge(self.base.jobs)
        if ran_tests or jobs.ran_tests or is_layout or found.blocks or not self.before.is_static:
            return related, found
        related, of_related = run_unnamed(self.trials, self.red, patched)
        return related, found + of_related

    @property
    def _is_new(self) -> bool:
        """Only a patch with logic of its own can have a side effect."""
        return bool(set(self.authors) - {"fixer", "restore", "expectation", "drift"})

    def _calls(self, patched: Tree) -> CallCheck | None:
        if self.before.is_static or not self._is_new:
            return None
        from regreen.proof.behaviour.calls import CallCheck

        return CallCheck(self.red, patched, self.base.green, self.before, self.settings)

    def _behaviour(self, patched: Tree, full: Trial) -> Findings:
        found, is_lint_fix = Findings(), self.before.is_static and self.mode is Mode.REPAIR
        if calls := self._calls(patched):
            found = calls.judge(self.trials, full)
        elif is_lint_fix and not same_syntax(self.red, patched):
            from regreen.proof.behaviour.loading import compare_loading
            from regreen.proof.behaviour.quieted import QuietCheck

            found = compare_loading(self.trials.cache.workspace, self.red, patched)
            given = (self.red, patched, self.base.green, self.before, self.settings)
            found += QuietCheck(*given, may_run=self._is_new).ask(self.trials)
        return found.approving(["behavior_change"] * ("behavior_change" in self.settings.allow))

    def _undone(self, patched: Tree) -> Findings:
        """Asked last, so that a person is only ever offered a patch that works."""
        before, green = self.before, self.base.green
        if green is None or set(self.authors) <= {"fixer"}:
            return Findings()
        findings = sum(each.count for each in before.evidence.failures) if before.is_static else 0
        found = taken_back(
            self.red,
            patched,
            green,
            is_restore="restore" in self.authors,
            findings=findings,
            is_remedy=set(self.authors) <= {"remedy", "fixer"},
        )
        return Findings((found,) if found else ())

    def _targeted(self, patched: Tree, full: Trial) -> tuple[Status, Findings]:
        """The failing tests passed in the full run. Do they always, and did they always fail?"""
        if unseen := some(list(self.before.only_in_ci)):
            doubt = f"{unseen} also failed in CI, but does not fail here with or without the patch"
            return "missing", _stopping(Stop("validation_incomplete", doubt))
        if self.before.status == "green" or self.before.is_static:
            return "not_applicable", Findings()
        self.before = with_repeats(self.trials, self.red, self.before, self.settings)
        if self.before.stop:
            return "missing", _stopping(self.before.stop)
        failing = stand_ins(self.before.report.having("failed"), full.report)
        series = repeat(
            self.trials,
            patched,
            failing,
            failure=None,
            seconds=full.seconds,
            settings=self.settings,
            purpose="repeat with the patch",
        )
        if series.flipped:
            return "failed", _stopping(unstable(series, failing, "with the patch"))
        before, green = self.before, self.base.green
        doubts = alone.passes_alone(self.trials, patched, before, failing, green)
        doubts += alone.still_made(self.trials, patched, before, full, green)
        if doubts.findings:
            return doubts.status, doubts
        runs = f"Runs: {self.before.repeats} red without the patch, {series.runs} green with it."
        if full.report.cases:
            return "passed" if failing else "not_applicable", Findings(notes=(runs,)) + doubts
        if full.report.counted:
            return "passed", Findings(notes=(runs, "The runner gave totals only, not each test."))
        return "not_applicable", Findings(
            notes=(runs, "No test report: the exit code is the evidence.")
        )

    def _still_red(self, patched: Tree, full: Trial, read: Findings) -> Proof:
        was, now = self.before.report, full.report
        failed, broke = now.ids("failed"), newly_failing(was, now)
        targets = was.ids("failed") - set(self.before.only_here)
        now_pass = targets & now.ids("passed")
        gate = Gate("failed" if targets & failed else "missing", "missing", "failed")
        said = f"{full.command.title} is red with the patch"
        # Only CI's log, or a person, can say that the remaining failures are another matter.
        is_older = failed and now_pass and failed <= was.ids("failed")
        if is_older and (now_pass == targets or self.mode is Mode.CHANGE):
            older = (
                f"{said}. It fixes {some(sorted(now_pass))}, "
                f"but {some_that(sorted(failed), 'fail')} here with and without it. {full.blocked}"
            ).strip()
            finding = Finding("validation", "", None, older, "ask", "validation_incomplete")
            return self._proof(patched, gate, read + Findings((finding,)))
        was_causes, now_causes = _summary(self.before.evidence), _summary(full.evidence)
        is_changed = not broke and now_causes != was_causes
        if patched.id == self.red.id:
            said = f"Nothing has changed, and {full.command.title} is red"
        elif broke:
            said += f", which breaks {some([case.id for case in broke])}"
        elif self.before.status == "red" and not is_changed:
            said += ", as it is without"
        passes_more = len(now.ids("passed")) > len(was.ids("passed"))
        finds_less = self.before.is_static and now_causes < was_causes
        helped = is_changed and (passes_more or finds_less) and self.mode is Mode.REPAIR
        finding = Finding("validation", "", None, f"{said}: {full.said}")
        if helped:
            finding = replace(finding, stop="validation_incomplete")
        left = (observed(full, None),) if is_changed else ()
        shown = read + Findings((finding,), red_steps=left, helped=helped)
        return replace(self._proof(patched, gate, shown, full.evidence.brief), log=full.log)

    def _proof(self, patched: Tree, gate: Gate, shown: Findings, output: str = "") -> Proof:
        from regreen.proof.rules import describe_change

        findings = tuple(tidied(shown.approving(self.waived).findings, self.redactor))
        gate = completed(gate, findings)
        decided = verdict(gate, findings)
        return Proof(
            decided,
            gate,
            findings,
            self.trials.runs,
            describe_change(self.red, patched),
            stop(decided, findings),
            self.red.diff(patched),
            patched.id,
            refusal(findings, output) if decided == "refused" else "",
            notes=tuple(map(self.redactor.redact, shown.notes)),
            remaining=next(iter(shown.red_steps), None),
            helped=shown.helped and all(f.stop for f in findings if f.severity == "blocker"),
        )


def _stopping(stop: Stop) -> Findings:
    return Findings((Finding("validation", "", None, stop.message, "ask", stop.reason),))


def _summary(evidence: Evidence) -> Counter[str]:
    return sum((Counter({each.fingerprint: each.count}) for each in causes(evidence)), Counter())
