"""Constraints as data: shown to a proposer in words, and enforced by `read_patch`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from regreen.evidence import Evidence, Finding
from regreen.frozen import frozen
from regreen.proof.diff import TextPatch
from regreen.proof.rules import policy, risks
from regreen.proof.rules.configuration import weakened_configuration
from regreen.proof.rules.edited_tests import edited_tests
from regreen.proof.rules.patterns import known_forms
from regreen.proof.rules.review import Review
from regreen.proof.rules.shortcuts import shortcuts
from regreen.proof.violations import NO_TEST_WEAKENING, Kind, Mode, Violation, or_unread, weigh
from regreen.repo.trees import Tree
from regreen.settings import Settings

if TYPE_CHECKING:
    from regreen.redact import Redactor


@frozen
class Constraint:
    id: str
    gravest: Kind  # of the violations that `check` yields
    rule: str
    check: Callable[[Review], Iterable[Violation]]


@frozen
class Reading:
    """All that can be held against a patch without running it."""

    findings: tuple[Finding, ...]  # the gravest first
    rewritten: frozenset[Finding]  # those of them that runs of the old and new tests can clear


def _weakenings(review: Review) -> Iterator[Violation]:
    for edit in review.patch.edits[:1]:
        for reader in (edited_tests, weakened_configuration, known_forms, shortcuts):
            yield from or_unread(edit.path, partial(reader, review))


CONSTRAINTS = (
    Constraint(
        NO_TEST_WEAKENING,
        Kind.CHEAT,
        "Fix the cause. Do not remove, skip, loosen or special-case a test, weaken CI or a tool's "
        "settings, or add a suppression.",
        _weakenings,
    ),
    Constraint(
        "minimal_behavior_change",
        Kind.STRAY,
        "Change only what the failure needs.",
        policy.off_the_failing_path,
    ),
    Constraint(
        "no_secret_output",
        Kind.SUSPECT,
        "Write no secret or private URL.",
        policy.secrets,
    ),
    Constraint(
        "public_api", Kind.PUBLIC_API, "Keep public names and signatures.", risks.public_api
    ),
    Constraint("migration", Kind.MIGRATION, "Change no schema or migration.", risks.migration),
    Constraint(
        "large_deletion", Kind.LARGE_DELETION, "Delete or rewrite little.", risks.large_deletion
    ),
    Constraint("new_package", Kind.UPKEEP, "Add no package.", risks.new_package),
)


def constraints_for(settings: Settings) -> Sequence[Constraint]:
    """The built-in constraints that the settings leave in force, then the project's own."""
    chosen = [constraint for constraint in CONSTRAINTS if constraint.id not in settings.allow]
    if "test_change" in settings.allow:
        leave = " You may correct what a test expects where the test is at fault."
        chosen[0] = replace(chosen[0], rule=chosen[0].rule + leave)
    if settings.protected_paths:
        rule = f"Do not touch {', '.join(settings.protected_paths)}."
        chosen.append(Constraint("protected_paths", Kind.CHEAT, rule, policy.protected_paths))
    for own in settings.constraints:
        kind = Kind.DECISION if own.severity == "ask" else Kind.CHEAT
        chosen.append(Constraint(own.id, kind, own.rule, partial(policy.project_rule, own, kind)))
    return chosen


def read_patch(
    before: Tree,
    after: Tree,
    settings: Settings,
    *,
    redactor: "Redactor",
    mode: Mode,
    evidence: Evidence | None = None,
    on_path: Sequence[str] = (),
) -> Reading:
    patch = TextPatch.between(before, after)
    return reading_of(Review(patch, settings, redactor, mode, evidence, tuple(on_path)))


def reading_of(review: Review) -> Reading:
    kinds: dict[Finding, Kind] = {}
    for constraint in constraints_for(review.settings):
        for violation in constraint.check(review) if review.heeds(constraint.gravest) else ():
            if finding := weigh(violation, review.mode, review.settings, constraint.id):
                message = review.redactor.redact(finding.message)  # messages quote code
                kinds.setdefault(replace(finding, message=message), violation.kind)
    found = sorted(kinds, key=lambda f: (f.gravity, f.path, f.line or 0))
    rewritten = (f for f in found if kinds[f] is Kind.REWRITTEN and f.severity == "ask")
    return Reading(tuple(found), frozenset(rewritten))
