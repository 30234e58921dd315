"""What a forge knows beyond the log: how a job ended, its annotations and its test reports."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from regreen.errors import InputError
from regreen.evidence import Category, Evidence, Failure, Location
from regreen.forges.protocol import Annotation, CiJob
from regreen.logs import read_junit
from regreen.redact import Redactor
from regreen.text import count_tokens

_SAYS_NOTHING = re.compile(r"Process completed with exit code|The (operation|job) was canceled")
_MAX_ADDED = 10


def stated(category: Category, said: str, retry: bool = False, path: str | None = None) -> Evidence:
    """Evidence for a failure that left no log, only the forge's word."""
    fingerprint = hashlib.sha256(re.sub(r"\d+", "", said).encode()).hexdigest()[:16]
    frames = (Location(path),) if path else ()
    failure = Failure("forge", category, said, (1, 1), said, fingerprint, 1.0, frames=frames)
    why = said if retry else None
    return Evidence(category, retry, (failure,), said, said, "forge", 0, retry_reason=why)


def with_opening(evidence: Evidence, sentence: str, budget: int) -> Evidence:
    return replace(evidence, brief=_fitted(f"{sentence}\n\n{evidence.brief}", budget))


def as_retry(evidence: Evidence, why: str, budget: int) -> Evidence:
    return with_opening(replace(evidence, retry=True, retry_reason=why), why, budget)


def with_ending(evidence: Evidence, job: CiJob, redactor: Redactor, budget: int) -> Evidence:
    said = redactor.redact(job.fault or job.timeout)
    if not said:
        return evidence
    if job.timeout and any(failure.tests for failure in evidence.failures):
        return with_opening(evidence, said, budget)  # tests had failed before time ran out
    return as_retry(replace(evidence, category="infra"), said, budget)


def with_reports(
    evidence: Evidence, reports: Iterable[bytes], redactor: Redactor, budget: int
) -> Evidence:
    """Reports are read only where the log names no test: it is sure to be this job's own."""
    first = evidence.failures[0] if evidence.failures else None
    recognised = first and first.tool != "unknown" and first.category != "test"
    if recognised or any(failure.tests for failure in evidence.failures):
        return evidence
    failures: list[Failure] = []
    for report in reports:
        try:
            failures += read_junit(report, redactor=redactor).failures
        except InputError:  # other XML, such as coverage
            continue
    if not failures:
        return evidence
    # They have no lines of their own in the log, so they point at where it shows the failure.
    lines = first.lines if first else (evidence.total_lines, evidence.total_lines)
    added = tuple(replace(failure, lines=lines) for failure in failures[:_MAX_ADDED])
    shown = "\n\n".join(f"{', '.join(f.tests[:3])}\n{f.excerpt}" for f in added)
    evidence = replace(evidence, category="test", failures=(*added, *evidence.failures))
    evidence = replace(evidence, observation=f"{added[0].tests[0]}: {added[0].message}"[:300])
    return with_opening(
        evidence, _fitted(f"From the job's test report:\n{shown}", budget // 2), budget
    )


def with_annotations(
    evidence: Evidence, notes: Sequence[Annotation], redactor: Redactor, budget: int
) -> Evidence:
    useful = [note for note in notes if note.message and not _SAYS_NOTHING.match(note.message)]
    useful = [
        Annotation(redactor.redact(n.message), n.path and redactor.redact(n.path), n.line)
        for n in useful[:_MAX_ADDED]
    ]
    places = tuple(Location(note.path, note.line) for note in useful if note.path)
    if places and evidence.failures and not evidence.failures[0].frames:
        first = replace(evidence.failures[0], frames=places)
        evidence = replace(evidence, failures=(first, *evidence.failures[1:]))
    unseen = [n for n in useful if n.message.strip().partition("\n")[0] not in evidence.brief]
    if not unseen:
        return evidence
    rows = (f"{n.path}:{n.line}: {n.message}" if n.path else n.message for n in unseen)
    brief = "\n".join([evidence.brief.rstrip(), "", "The job's annotations:", *rows])
    return replace(evidence, brief=_fitted(brief, budget))


def _fitted(text: str, budget: int) -> str:
    """A brief puts the cause first, so its end is what gives way."""
    while (tokens := count_tokens(text)) > budget:
        text = text[: len(text) * budget // tokens - 1]
        text = text.rpartition("\n")[0] or text
    return text
