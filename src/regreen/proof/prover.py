"""Judging one patch: read it, run it, and let the gate decide."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from regreen.evidence import Evidence, Finding, Stop
from regreen.proof import matrix, minimal, specs
from regreen.proof.reproduce import Reproduction, with_repeats
from regreen.proof.rules import describe_change, read_patch, running_settles
from regreen.proof.runners.report import newly_failing
from regreen.proof.runs import Allowance, Bench, Trial
from regreen.proof.same_failure import causes
from regreen.proof.stability import repeat, unstable
from regreen.proof.verdict import (
    Findings,
    Gate,
    Proof,
    Status,
    completed,
    refusal,
    some,
    stop,
    tidied,
    verdict,
)
from regreen.proof.weakening import Weakening
from regreen.redact import Redactor
from regreen.repo.trees import Tree
from regreen.settings import Settings
from regreen.workflow import JobCheck, scripts
from regreen.workspace import Workspace

_SHARE_FOR_MINIMISING = 0.1  # of max_seconds


def prove(
    workspace: Workspace,
    red: Tree,
    patched: Tree,
    reproduction: Reproduction,
    settings: Settings,
    *,
    redactor: Redactor,
    later: Sequence[JobCheck] = (),
    on_path: Sequence[str] = (),
    minimise: bool = True,
    proposer: bool = True,
) -> Proof:
    """`proposer` holds the patch to the rules of a repair; otherwise it is anyone's change."""
    command = reproduction.command
    checks = [
        *later,
        *(JobCheck(text, scripts.bash(text, command.env)) for text in settings.checks),
    ]
    bench = Bench(workspace, command, redactor, checks)
    prover = _Prover(bench, red, reproduction, settings, redactor, checks, on_path, proposer)
    read = prover.read(patched)
    if minimise and not _ends_at_reading(read) and (smaller := prover.minimised(patched)):
        proof = prover.judge(smaller, prover.read(smaller))
        if proof.verdict != "refused":
            dropped = some(smaller.changed_paths(patched))
            note = f"Dropped hunks that green does not need, in {dropped}."
            return replace(proof, notes=(note, *proof.notes))
    return prover.judge(patched, read)


def _ends_at_reading(read: Findings) -> bool:
    """Nothing that a run shows could save the patch, or running it would install a new package."""
    return read.blocks or any(finding.constraint == "new_package" for finding in read.findings)


@dataclass
class _Prover:
    bench: Bench
    red: Tree
    before: Reproduction
    settings: Settings
    redactor: Redactor
    checks: Sequence[JobCheck]
    on_path: Sequence[str]
    proposer: bool

    def read(self, patched: Tree) -> Findings:
        evidence = self.before.evidence if self.before.status == "red" else None
        findings = read_patch(
            self.red,
            patched,
            self.settings,
            redactor=self.redactor,
            proposer=self.proposer,
            evidence=evidence,
            on_path=self.on_path,
        )
        if self.proposer and evidence:
            findings += specs.conflicts(self.red, patched, evidence)
        return Findings(tuple(findings))

    def minimised(self, patched: Tree) -> Tree | None:
        whole = self.bench.job(patched, "full")
        allowance = Allowance(self.settings.max_seconds * _SHARE_FOR_MINIMISING)

        def is_as_green(tree: Tree) -> bool:
            trial = self.bench.job(tree, "without one hunk")
            others = zip(trial.others, whole.others, strict=True)
            return trial.is_green and all(now.is_green >= was.is_green for now, was in others)

        if not whole.is_green:
            return None
        tree = minimal.smallest(
            self.red, patched, is_as_green, lambda: allowance.covers(whole.seconds)
        )
        return tree if tree.id != patched.id else None

    def judge(self, patched: Tree, read: Findings) -> Proof:
        if _ends_at_reading(read):
            return self._proof(patched, Gate(), read)
        full = self.bench.job(patched, "full")
        if not full.is_green:
            return self._still_red(patched, full, read)
        weakening = Weakening(
            self.bench, self.red, patched, self.before, self.settings, self.proposer
        )
        ran, settled = weakening.judge(full, read.findings)
        kept = [finding for finding in read.findings if not (settled and running_settles(finding))]
        shown = Findings(tuple(kept)) + ran
        if shown.blocks:
            return self._proof(patched, Gate(targeted="failed"), shown)
        related, of_related = matrix.related(self.bench, self.red, patched, full)
        others = matrix.other_checks(self.bench, self.red, full, self.checks, self.settings.checks)
        shown += of_related + others
        if shown.blocks:
            return self._proof(patched, Gate("missing", related, others.status), shown)
        targeted, steadiness = self._targeted(patched, full)
        return self._proof(patched, Gate(targeted, related, others.status), shown + steadiness)

    def _targeted(self, patched: Tree, full: Trial) -> tuple[Status, Findings]:
        """The failing tests passed in the full run. Do they always, and did they always fail?"""
        if unseen := some(list(self.before.only_in_ci)):
            doubt = f"{unseen} also failed in CI, but does not fail here with or without the patch"
            return "missing", _stopping(Stop("validation_incomplete", doubt))
        if self.before.status == "green" or self.before.is_static:
            return "not_applicable", Findings()
        self.before = with_repeats(self.bench, self.red, self.before, self.settings)
        if self.before.stop:
            return "missing", _stopping(self.before.stop)
        failing = self.before.report.having("failed")
        series = repeat(
            self.bench,
            patched,
            failing,
            was_green=True,
            seconds=full.seconds,
            settings=self.settings,
            purpose="repeat with the patch",
        )
        if series.flipped:
            return "failed", _stopping(unstable(series, failing, "with the patch"))
        runs = f"Runs: {self.before.repeats} red without the patch, {series.runs} green with it."
        if full.report.cases:
            return "passed" if failing else "not_applicable", Findings(notes=(runs,))
        if full.report.counted:
            return "passed", Findings(notes=(runs, "The runner gave totals only, not each test."))
        return "not_applicable", Findings(
            notes=(runs, "No test report: the exit code is the evidence.")
        )

    def _still_red(self, patched: Tree, full: Trial, read: Findings) -> Proof:
        was, now = self.before.report, full.report
        failed, broke = now.ids("failed"), newly_failing(was, now)
        targets = was.ids("failed") - set(self.before.only_here)
        mended = targets & now.ids("passed")
        gate = Gate("failed" if targets & failed else "missing", "missing", "failed")
        said = f"`{full.command.text}` is red with the patch"
        # Only CI's log, or a person, can say that the remaining failures are another matter.
        is_older = failed and mended and failed <= was.ids("failed")
        if is_older and (mended == targets or not self.proposer):
            older = (
                f"{said}. It mends {some(sorted(mended))}, "
                f"but {some(sorted(failed))} fails here with and without it"
            )
            finding = Finding("validation", "", None, older, "ask", "validation_incomplete")
            return self._proof(patched, gate, read + Findings((finding,)))
        is_progress = not broke and _summary(full.evidence) != _summary(self.before.evidence)
        if broke:
            said += f", which breaks {some([case.id for case in broke])}"
        elif self.before.status == "red" and not is_progress:
            said += ", as it is without"
        finding = Finding("validation", "", None, f"{said}: {full.said}")
        proof = self._proof(patched, gate, read + Findings((finding,)), full.evidence.brief)
        return replace(proof, remaining=full.evidence) if is_progress else proof

    def _proof(self, patched: Tree, gate: Gate, shown: Findings, output: str = "") -> Proof:
        findings = tuple(tidied(shown.findings, self.redactor))
        gate = completed(gate, findings)
        decided = verdict(gate, findings)
        return Proof(
            decided,
            gate,
            findings,
            tuple(self.bench.runs),
            describe_change(self.red, patched),
            stop(decided, findings),
            self.red.diff(patched),
            patched.id,
            refusal(findings, output) if decided == "refused" else "",
            notes=tuple(map(self.redactor.redact, shown.notes)),
            red_steps=shown.red_steps,
        )


def _stopping(stop: Stop) -> Findings:
    return Findings((Finding("validation", "", None, stop.question, "ask", stop.reason),))


def _summary(evidence: Evidence) -> list[tuple[str, int]]:
    return sorted((failure.fingerprint, failure.count) for failure in causes(evidence))
