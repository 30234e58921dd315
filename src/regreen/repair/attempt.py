"""A patch that has met the gate, and the record that it leaves."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property

from regreen.evidence import StopReason, source_of_patch
from regreen.frozen import frozen
from regreen.proof.prover import Base, Prover
from regreen.proof.reverts import wholly_undone
from regreen.proof.verdict import Proof
from regreen.proposers.protocol import Proposal
from regreen.redact import Redactor
from regreen.repair.run import Run
from regreen.repo.trees import Tree
from regreen.source.intent import Commit
from regreen.trace import Diff


@frozen
class Attempt:
    base: Base
    proposals: tuple[Proposal, ...]  # each on top of the one before
    proof: Proof
    tree: Tree  # the one that was validated
    patch: str  # from the base to that tree, fit to show and store
    approved: tuple[StopReason, ...] = ()  # by the person who chose this patch

    @property
    def is_proved(self) -> bool:
        return self.proof.verdict == "passed"

    @property
    def is_refused(self) -> bool:
        return self.proof.verdict == "refused"

    @property
    def breaks_a_step(self) -> bool:
        """What is red with it is not the command that it set out to fix."""
        left = self.proof.remaining
        return left is not None and left.command != self.base.before.command

    @property
    def reverts(self) -> str | None:
        return next((each.reverts for each in self.proposals if each.reverts), None)

    @property
    def reverts_all(self) -> bool:
        return bool(self.reverts) and self.reverts in (c.after.commit for c in self.wholly_undone)

    @cached_property
    def wholly_undone(self) -> list[Commit]:
        green = self.base.green
        return wholly_undone(self.base.tree, self.tree, green) if green else []


def attempt(
    run: Run,
    prover: Prover,
    base: Base,
    patched: Tree,
    proposals: tuple[Proposal, ...],
    *,
    approved: tuple[StopReason, ...] = (),
    minimise: bool = True,
) -> Attempt:
    latest = proposals[-1]
    run.step("prove", f"proving the patch from {source_of_patch(latest.proposer)}")
    authors = [each.proposer for each in proposals]
    proof = prover.prove(base, patched, authors, approved=approved, minimise=minimise)
    tree = Tree(patched.repository, proof.tree, patched.commit)
    patch = showable_patch(base.tree, tree, run.redactor)
    proposed = patch if tree.id == patched.id else showable_patch(base.tree, patched, run.redactor)
    applied = patch if proof.verdict == "passed" else None
    number = len(run.trace.load().all(Diff)) + 1
    run.trace.add(
        Diff(latest.proposer, proposed, applied, asdict(proof.gate), proof.findings, number)
    )
    why = proof.refusal or (proof.stop.message if proof.stop else proof.change.summary)
    run.decide(proof.verdict, why, _cited(latest.shown, proof.change.files))
    return Attempt(base, proposals, proof, tree, patch, approved)


def showable_patch(red: Tree, patched: Tree, redactor: Redactor) -> str:
    """A secret near the change costs the patch some context, not its power to apply."""
    for context in (3, 2, 1, 0):
        patch = red.diff(patched, context)
        if redactor.redact(patch) == patch:
            return patch
        patch = re.sub(r"(?m)^(@@ [^@]+@@).*", r"\1", patch)  # git quotes a line from above
        if redactor.redact(patch) == patch:
            return patch
    return redactor.redact(red.diff(patched))


def _cited(shown: Sequence[str], files: Sequence[str]) -> tuple[str, ...]:
    """The failure, and the items that showed the files which the patch changes."""
    about = tuple(f"{kind}:{path}:" for path in files for kind in ("code", "hunk"))
    return tuple(id for id in shown if id in ("failure", "culprit") or id.startswith(about))
