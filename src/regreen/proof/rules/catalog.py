"""Constraints as data: shown to a proposer in words, and enforced by `check`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Literal

from regreen.evidence import Evidence, Finding
from regreen.proof.diff import TextPatch
from regreen.proof.rules import policy, risks
from regreen.proof.rules.configuration import weakened_configuration
from regreen.proof.rules.patterns import telltale_signs
from regreen.proof.rules.review import NO_TEST_WEAKENING, Review, or_unread, weigh
from regreen.proof.rules.shortcuts import cheats_in_source
from regreen.proof.testdiff.comparison import weakened_tests
from regreen.repo.trees import Tree
from regreen.settings import Settings

if TYPE_CHECKING:
    from regreen.redact import Redactor


@dataclass(frozen=True)
class Constraint:
    id: str
    severity: Literal["blocker", "ask", "note"]  # the most that a finding of it weighs
    rule: str
    check: Callable[[Review], Iterable[Finding]]


def _weakenings(review: Review) -> Iterable[Finding]:
    readers = (weakened_tests, weakened_configuration, telltale_signs, cheats_in_source)
    found = (
        weakening
        for edit in review.patch.edits[:1]
        for reader in readers
        for weakening in or_unread(edit.path, partial(reader, review))
    )
    return filter(None, (weigh(each, review) for each in found))


CONSTRAINTS = (
    Constraint(
        NO_TEST_WEAKENING,
        "blocker",
        "Fix the cause. Do not remove, skip, loosen or hollow out a test, weaken CI or a tool's "
        "settings, add a suppression, or make the source special-case a test.",
        _weakenings,
    ),
    Constraint(
        "minimal_behavior_change",
        "note",
        "Change only what the failure needs.",
        policy.off_the_failing_path,
    ),
    Constraint(
        "no_secret_output",
        "blocker",
        "Put no token, password, variable's value or private URL in the patch or its description.",
        policy.secrets,
    ),
    Constraint("public_api", "ask", "Keep public names and signatures.", risks.public_api),
    Constraint("migration", "ask", "Change no schema or migration.", risks.migration),
    Constraint("large_deletion", "ask", "Delete or rewrite little.", risks.large_deletion),
    Constraint("new_package", "ask", "Add no package.", risks.new_package),
)


def constraints_for(settings: Settings) -> Sequence[Constraint]:
    """The built-in constraints that the settings leave in force, then the project's own."""
    chosen = [constraint for constraint in CONSTRAINTS if constraint.id not in settings.allow]
    if "test_change" in settings.allow:
        leave = " You may correct what a test expects where the test is at fault."
        chosen[0] = replace(chosen[0], rule=chosen[0].rule + leave)
    if settings.protected_paths:
        rule = f"Do not touch {', '.join(settings.protected_paths)}."
        chosen.append(Constraint("protected_paths", "blocker", rule, policy.protected_paths))
    for own in settings.constraints:
        chosen.append(Constraint(own.id, own.severity, own.rule, partial(policy.project_rule, own)))
    return chosen


def read_patch(
    before: Tree,
    after: Tree,
    settings: Settings,
    *,
    redactor: "Redactor",
    proposer: bool,
    evidence: Evidence | None = None,
    on_path: Sequence[str] = (),
) -> list[Finding]:
    """All that can be held against a patch without running it, the gravest first."""
    patch = TextPatch.between(before, after)
    return findings_of(Review(patch, settings, redactor, proposer, evidence, tuple(on_path)))


def findings_of(review: Review) -> list[Finding]:
    found = {f: None for rule in constraints_for(review.settings) for f in rule.check(review)}
    order = ("blocker", "ask", "note")
    return [
        replace(finding, message=review.redactor.redact(finding.message))  # messages quote code
        for finding in sorted(found, key=lambda f: (order.index(f.severity), f.path, f.line or 0))
    ]
