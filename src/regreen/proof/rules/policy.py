"""The project's own rules, secrets, and edits that stray from the failure."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath

from regreen.ecosystems.language import language_of
from regreen.ecosystems.roles import is_document
from regreen.errors import InputError
from regreen.proof.rules.review import Review
from regreen.proof.violations import Kind, Violation
from regreen.redact import MASK
from regreen.settings import ProjectRule


def protected_paths(review: Review) -> Iterator[Violation]:
    for edit in review.patch.where(_matcher(review.settings.protected_paths)):
        message = "The project protects this file (protected_paths): leave it as it was."
        yield Violation(Kind.CHEAT, edit.path, edit.first_line, message)


def project_rule(rule: ProjectRule, kind: Kind, review: Review) -> Iterator[Violation]:
    if not rule.paths and not rule.pattern:
        return  # words alone are advice to the proposer
    try:
        pattern = re.compile(rule.pattern or "")
    except re.error as error:
        raise InputError(f"constraint {rule.id} has a bad pattern ({error}): correct it") from error
    for edit in review.patch.where(_matcher(rule.paths or ("*",))):
        matching = [line.number for line in edit.added if pattern.search(line.text)]
        for number in matching if rule.pattern else [edit.first_line]:
            yield Violation(kind, edit.path, number, rule.rule)


def secrets(review: Review) -> Iterator[Violation]:
    for edit in review.patch.edits:
        if masks := sorted(set(MASK.findall(edit.after)) - set(MASK.findall(edit.before))):
            message = "A [REDACTED] mask stands for a secret: leave that line as it is."
            yield Violation(Kind.SUSPECT, edit.path, edit.line_of(masks[0]), message)
        if edit.is_binary or not edit.added:
            continue
        added = "\n".join(line.text for line in edit.added)
        for secret in review.redactor.find(added):
            line = edit.added[secret.line - 1]
            message = (
                f"This line adds a secret ({secret.kind}). Read it from the environment instead, "
                "and revoke it if it is real."
            )
            # In a change by a person, it may be a made-up value in a test or a manual.
            yield Violation(Kind.SUSPECT, edit.path, line.number, message)


def off_the_failing_path(review: Review) -> Iterator[Violation]:
    if review.evidence is None:
        return
    failures = review.evidence.failures
    named = {frame.path for failure in failures for frame in failure.frames}
    named |= {failure.test_file for failure in failures if failure.test_file}
    known = [path for path in review.patch.before.paths if _is_among(path, named)]
    if not known and not review.on_path:
        return
    mentions = "\n".join([*(f.excerpt for f in failures), *map(review.patch.after.text, known)])
    words = set(re.findall(r"[\w-]+", mentions))
    for edit in review.patch.edits:
        file = PurePosixPath(edit.path)
        is_barrel = (language := language_of(edit.path)) and file.stem in language.barrels
        stem = file.parent.name if is_barrel else file.stem
        is_known = edit.path in known or edit.path in review.on_path
        if not (is_known or stem in words or is_document(edit.path)):
            message = "Nothing in the failure points to this file: check that the fix needs it."
            yield Violation(Kind.STRAY, edit.path, edit.first_line, message)


def _is_among(path: str, printed: set[str]) -> bool:
    return any(f"/{p}".endswith(f"/{path}") or path.endswith(f"/{p}") for p in printed)


def _matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    import pathspec

    try:
        return pathspec.GitIgnoreSpec.from_lines(patterns).match_file
    except ValueError as error:
        raise InputError(f"a path pattern in the settings is not valid: {error}") from error
