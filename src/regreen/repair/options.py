"""The answers to a question, each a patch that has turned the command green."""

import re
from collections.abc import Sequence

from regreen.proof.prover import Base
from regreen.proposers.protocol import Proposal
from regreen.repair.attempt import Attempt, showable_patch
from regreen.repair.failing import Failing
from regreen.repair.result import Option
from regreen.source.intent import commits_since

_WORD = re.compile(r"[a-z]{4,}|\d{2,}")


def offered(base: Base, failing: Failing, proposal: Proposal) -> Option:
    assert proposal.needs
    patch = showable_patch(base.tree, failing.tree.apply(proposal.patch), failing.run.redactor)
    return Option(proposal.summary, patch, proposal.proposer, proposal.needs)


def takes_back(attempt: Attempt) -> bool:
    return bool(attempt.proof.stop and attempt.proof.stop.reason == "undoes_change")


def answers(held: Attempt, others: Sequence[Option]) -> tuple[Option, ...]:
    """Take the change back, or have the rest follow it. The likelier comes first."""
    if not takes_back(held):
        return ()
    paths = held.base.tree.changed_paths(held.tree)
    label = f"Take the change back in {', '.join(paths[:3])}"
    back = Option(label, held.patch, held.proposals[-1].proposer, "undoes_change")
    return (*others, back) if _is_announced(held, paths) else (back, *others)


def _is_announced(held: Attempt, paths: list[str]) -> bool:
    """Whether the author's words are about the failing test or the lines in question."""
    base = held.base
    tests = (test for failure in base.before.evidence.failures for test in failure.tests)
    lines = (line for line in held.patch.split("\n") if line[:1] in "+-" and line[1:2] not in "+-")
    about = set(_WORD.findall(" ".join([*tests, *lines]).lower())) - {"test", "tests"}
    commits = commits_since(base.green, base.tree, paths) if base.green else ()
    return any(about.intersection(_WORD.findall(c.statement.lower())) for c in commits)
