"""The answers to a question, each a patch that has turned the command green."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from regreen.evidence import Evidence, Stop, Stopped
from regreen.proof.prover import Base
from regreen.proof.reverts import TOKEN
from regreen.proof.verdict import Reproduction
from regreen.proposers.names import is_crash
from regreen.proposers.protocol import Proposal
from regreen.repair.attempt import Attempt, showable_patch
from regreen.repair.failing import Failing
from regreen.repair.result import Option
from regreen.source.intent import commits_since

_IS_IT_RIGHT = "The command passes with this patch, but that does not show it to be right. Is it?"
_QUESTIONS = {
    "test_change": "The command passes if the test expects what the code now gives. Should it?",
    "dependency_drift": "A new release broke unchanged code. Hold it back for now?",
}
_WORD = re.compile(r"[a-z]{4,}|\d{2,}")


def offered(base: Base, failing: Failing, proposal: Proposal) -> Option:
    assert proposal.needs
    patch = showable_patch(base.tree, failing.tree.apply(proposal.patch), failing.run.redactor)
    label = proposal.summary or f"Take the patch from the {proposal.proposer}"
    return Option(label, patch, proposal.proposer, proposal.needs)


def needs_only_consent(held: Attempt) -> bool:
    """A check that is red, unsteady or not run is no matter of opinion."""
    points = [each for each in held.proof.findings if each.severity != "note"]
    return bool(held.proof.stop and points) and all(f.constraint != "validation" for f in points)


def is_ready(failing: Failing, held: Attempt) -> bool:
    ran = run_if_approved(failing, held)
    return ran is not None and ran.status == "green"


def run_if_approved(failing: Failing, held: Attempt) -> Reproduction | None:
    """Reading may have held it before it ever ran. A new package is not installed unasked."""
    if not needs_only_consent(held) or any(
        f.constraint == "new_package" for f in held.proof.findings
    ):
        return None
    with suppress(Stopped):
        return failing.prover.run_once(held.tree, held.base.before.command, "try an option")
    return None


def answers(held: Attempt | None, others: Sequence[Option]) -> tuple[Option, ...]:
    """The likeliest first."""
    if held is None or held.proof.stop is None or held.proof.stop.reason is None:
        return _distinct(others)
    latest, reason = held.proposals[-1], held.proof.stop.reason
    paths = held.base.tree.changed_paths(held.tree)
    where = ", ".join(paths[:3])
    label = latest.summary or f"Take the {latest.proposer}'s change to {where}"
    if reason == "undoes_change":
        part = "" if held.wholly_undone else "part of "
        label = f"Revert {part}the change in {where}"
    own = Option(label, held.patch, latest.proposer, reason, held.reverts)
    others = [each for each in others if each.patch != own.patch]  # a twin would approve less
    if reason != "undoes_change":
        return _distinct([own, *others])
    slips = [
        each for each in others if each.proposer == "remedy" or _is_a_smaller_revert(each, own)
    ]
    return _distinct(
        [*slips, *others, own] if _looks_meant(held, paths) else [*slips, own, *others]
    )


def with_its_question(stop: Stop, offers: Sequence[Option], evidence: Evidence) -> Stop:
    """The test is named as the other side of a revert only if updating it is seen to work."""
    if stop.reason != "undoes_change":
        return stop
    if any(each.approves == "test_change" for each in offers):
        asked = "Which is right, that change or the check that fails?"
    elif len(offers) > 1:
        asked = "Should it be taken back, or does another option do what was meant?"
    elif any(map(is_crash, evidence.failures)):
        asked = (
            "As it stands, the code crashes. Should the change be taken back? To keep it, "
            "edit the code yourself, or tell an agent."
        )
    else:
        asked = (
            "Should it be taken back? regreen found no other patch. To keep the change, "
            "edit the code or its test yourself, or tell an agent."
        )
    return replace(stop, message=f"{stop.message}\n{asked}")


def question(offers: Sequence[Option], refusal: str) -> Stop | None:
    """`refusal` says what became of the patches of a model or an agent."""
    if not offers:
        return None
    reason = offers[0].approves
    return Stop(reason, f"{_QUESTIONS.get(reason, _IS_IT_RIGHT)}\n{refusal}".strip())


def _distinct(offers: Sequence[Option]) -> tuple[Option, ...]:
    by_patch: dict[str, Option] = {}
    for offer in offers:
        by_patch.setdefault(offer.patch, offer)
    return tuple(by_patch.values())


def _is_a_smaller_revert(option: Option, revert: Option) -> bool:
    """One token that the commit lost is enough, so the rest of its work can stay."""
    gained = _gained(option.patch)
    return option.proposer == "search" and bool(gained) and gained <= _gained(revert.patch)


def _gained(patch: str) -> Counter[str]:
    added, removed = (Counter(TOKEN.findall(_side(patch, mark))) for mark in "+-")
    return added - removed


def _side(patch: str, marks: str) -> str:
    return " ".join(re.findall(rf"(?m)^[{marks}](?![+-])(.*)", patch))


def _looks_meant(held: Attempt, paths: list[str]) -> bool:
    """The author speaks of the test, these lines or new behaviour, or the commit is no more."""
    base = held.base
    tests = (test for failure in base.before.evidence.failures for test in failure.tests)
    about = set(_WORD.findall(" ".join([*tests, _side(held.patch, "+-")]).lower()))
    return any(commit.message for commit in held.wholly_undone) or any(
        (about - {"test", "tests"}).intersection(_WORD.findall(commit.statement.lower()))
        or commit.announces_new_behaviour
        for commit in (commits_since(base.green, base.tree, paths) if base.green else ())
    )
