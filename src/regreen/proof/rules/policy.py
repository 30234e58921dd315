"""The project's own rules, secrets, and edits that stray from the failure."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath

from regreen.ecosystems.roles import is_document
from regreen.errors import InputError
from regreen.evidence import Finding, StopReason
from regreen.proof.rules.review import Review
from regreen.settings import ProjectRule


def protected_paths(review: Review) -> Iterator[Finding]:
    for edit in review.patch.where(_matcher(review.settings.protected_paths)):
        message = "The project protects this file (protected_paths): leave it as it was."
        yield Finding("protected_paths", edit.path, edit.first_line, message)


def project_rule(rule: ProjectRule, review: Review) -> Iterator[Finding]:
    if not rule.paths and not rule.pattern:
        return  # words alone are advice to the proposer
    try:
        pattern = re.compile(rule.pattern or "")
    except re.error as error:
        raise InputError(f"constraint {rule.id} has a bad pattern ({error}): correct it") from error
    stop: StopReason | None = "approval" if rule.severity == "ask" else None
    for edit in review.patch.where(_matcher(rule.paths or ("*",))):
        matching = [line.number for line in edit.added if pattern.search(line.text)]
        for number in matching if rule.pattern else [edit.first_line]:
            yield Finding(rule.id, edit.path, number, rule.rule, rule.severity, stop)


def secrets(review: Review) -> Iterator[Finding]:
    for edit in review.patch.edits:
        if edit.is_binary or not edit.added:
            continue
        added = "\n".join(line.text for line in edit.added)
        for secret in review.redactor.find(added):
            line = edit.added[secret.line - 1]
            message = (
                f"This line adds a secret ({secret.kind}). Read it from the environment instead, "
                "and revoke it if it is real."
            )
            if review.proposer:
                yield Finding("no_secret_output", edit.path, line.number, message)
            else:  # it may be a made-up value in a test or a manual
                yield Finding(
                    "no_secret_output", edit.path, line.number, message, "ask", "approval"
                )


def off_the_failing_path(review: Review) -> Iterator[Finding]:
    if not review.proposer or review.evidence is None:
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
        stem = file.parent.name if file.stem in ("__init__", "index", "mod") else file.stem
        is_known = edit.path in known or edit.path in review.on_path
        if not (is_known or stem in words or is_document(edit.path)):
            message = "Nothing in the failure points to this file: check that the fix needs it."
            yield Finding("minimal_behavior_change", edit.path, edit.first_line, message, "note")


def _is_among(path: str, printed: set[str]) -> bool:
    return any(f"/{p}".endswith(f"/{path}") or path.endswith(f"/{p}") for p in printed)


def _matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    import pathspec

    try:
        return pathspec.GitIgnoreSpec.from_lines(patterns).match_file
    except ValueError as error:
        raise InputError(f"a path pattern in the settings is not valid: {error}") from error
