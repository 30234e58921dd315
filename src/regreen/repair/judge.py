"""Prove: every proposal meets the same gate, and leaves its record."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from regreen.evidence import Finding, Stop, StopReason
from regreen.proof.prover import prove
from regreen.proof.reproduce import Reproduction
from regreen.proof.reverts import question, taken_back
from regreen.proof.verdict import Proof, described
from regreen.proposers.protocol import Proposal
from regreen.redact import MASK, Redactor
from regreen.repair.collect import Case
from regreen.repair.meter import Meter
from regreen.repo.trees import Tree
from regreen.trace import Diff
from regreen.workflow import JobCheck
from regreen.workspace import Workspace


@dataclass(frozen=True)
class Judged:
    proposals: tuple[Proposal, ...]  # each on top of the one before
    proof: Proof
    tree: Tree  # the one that was validated
    patch: str  # to that tree, fit to show and store

    @property
    def is_proved(self) -> bool:
        return self.proof.verdict == "passed"

    @property
    def is_refused(self) -> bool:
        return self.proof.verdict == "refused"

    @property
    def is_held(self) -> bool:
        """It works, by undoing what its author may have meant."""
        return bool(self.proof.stop and self.proof.stop.reason == "undoes_change")

    @property
    def reverts(self) -> str | None:
        return next((each.reverts for each in self.proposals if each.reverts), None)


@dataclass(frozen=True)
class Judge:
    case: Case
    meter: Meter
    workspace: Workspace
    red: Tree
    reproduction: Reproduction
    later: Sequence[JobCheck]
    green: str | None = None  # the commit after which the author's changes are protected
    approved: tuple[StopReason, ...] = ()  # by the person who chose this patch

    def __call__(
        self,
        patched: Tree,
        proposals: tuple[Proposal, ...],
        on_path: Sequence[str] = (),
        shown: Sequence[str] = (),
        *,
        minimise: bool = True,
    ) -> Judged:
        recorder, latest = self.case.recorder, proposals[-1]
        redactor, settings = recorder.redactor, self.case.settings
        if "test_change" in self.approved:
            settings = replace(settings, allow=(*settings.allow, "test_change"))
        recorder.step("prove", f"proving the patch from {latest.proposer}")
        proof = prove(
            self.workspace,
            self.red,
            patched,
            self.reproduction,
            settings,
            redactor=redactor,
            later=self.later,
            on_path=on_path,
            minimise=minimise and any(each.proposer != "fixer" for each in proposals),
        )
        tree = Tree(patched.repository, proof.tree, patched.commit)
        if masked := _masks_written(self.red, tree):
            refusal = f"{masked.path}: {masked.message}"
            gate, findings = replace(proof.gate, secrets="failed"), (masked, *proof.findings)
            proof = replace(proof, verdict="refused", refusal=refusal, stop=None, remaining=None)
            proof = replace(proof, gate=gate, findings=findings)
        if proof.verdict != "refused" and (undone := self._undone(tree, proposals)):
            gate, findings = replace(proof.gate, diff_policy="failed"), (undone, *proof.findings)
            stop = Stop("undoes_change", question(undone))
            proof = replace(proof, verdict="refused", refusal=described(undone), stop=stop)
            proof = replace(proof, gate=gate, findings=findings)
        patch = showable_patch(self.red, tree, redactor)
        proposed = showable_patch(self.red, patched, redactor)
        applied = patch if proof.verdict == "passed" else None
        number = len(recorder.run.load().all(Diff)) + 1
        recorder.run.add(
            Diff(latest.proposer, proposed, applied, asdict(proof.gate), proof.findings, number)
        )
        why = proof.refusal or (proof.stop.question if proof.stop else proof.change.summary)
        recorder.decide(proof.verdict, why, _cited(shown, proof.change.files))
        return Judged(proposals, proof, tree, patch)

    def _undone(self, patched: Tree, proposals: Sequence[Proposal]) -> Finding | None:
        authors = {each.proposer for each in proposals}
        if self.green is None or authors == {"fixer"} or "undoes_change" in self.approved:
            return None
        found = self.reproduction
        findings = sum(each.count for each in found.evidence.failures) if found.is_static else 0
        is_restore = "restore" in authors
        return taken_back(self.red, patched, self.green, is_restore=is_restore, findings=findings)


def showable_patch(red: Tree, patched: Tree, redactor: Redactor) -> str:
    """A secret near the change costs the patch some context, not its power to apply."""
    for context in (3, 2, 1, 0):
        patch = red.diff(patched, context)
        if redactor.redact(patch, thorough=True) == patch:
            return patch
        patch = re.sub(r"(?m)^(@@ [^@]+@@).*", r"\1", patch)  # git quotes a line from above
        if redactor.redact(patch, thorough=True) == patch:
            return patch
    return redactor.redact(red.diff(patched), thorough=True)


def _masks_written(red: Tree, patched: Tree) -> Finding | None:
    for change in red.changes(patched):
        before, after = (
            set(MASK.findall((side or b"").decode(errors="replace")))
            for side in (change.before, change.after)
        )
        if after - before:
            message = "a [REDACTED] mask stands for a secret: leave that line as it is"
            return Finding("no_secret_output", change.path, None, message)
    return None


def _cited(shown: Sequence[str], files: Sequence[str]) -> tuple[str, ...]:
    """The failure, and the items that showed the files which the patch changes."""
    about = tuple(f"{kind}:{path}:" for path in files for kind in ("code", "hunk"))
    return tuple(id for id in shown if id in ("failure", "culprit") or id.startswith(about))
