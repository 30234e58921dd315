"""From a log file to evidence: outline it in bulk, then read closely only what failed."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from regreen.evidence import Compression, Evidence, Failure, Noise, Step
from regreen.logs import summary
from regreen.logs.analysis import Analysis, analyse
from regreen.logs.brief import CountTokens, dropped_sections, estimate_tokens, write_brief
from regreen.logs.counts import counts_in
from regreen.logs.fingerprint import fingerprint
from regreen.logs.noise import noise_in, rows_also_in
from regreen.logs.origin import commit_in, runtime_in
from regreen.logs.outline import Outline, Part, outline, whole
from regreen.logs.raw import RawLog, open_raw
from regreen.logs.steps import describe_steps
from regreen.logs.view import Redact, read_view
from regreen.logs.windows import spans_to_read

if TYPE_CHECKING:
    from regreen.redact import Redactor

_OTHER_STEPS = 4  # read besides the first failing one
_UNCHECKED = 0.3  # the most confidence that a brief deserves once it has lost a fact


def read_log(
    source: Path,
    *,
    redactor: "Redactor",
    budget: int = 2000,
    green: Path | None = None,
    exit_code: int | None = None,
    command: str | None = None,
    count_tokens: CountTokens = estimate_tokens,
) -> Evidence:
    """Read a CI job's log or, given `exit_code`, a command's own output. Both are plain files."""
    with open_raw(source) as raw:
        total = raw.line_at(raw.size - 1) if raw.size and exit_code is not None else 0
        if exit_code is None:
            job = outline(raw)
            steps = describe_steps(raw, job, redactor.redact)
            total = raw.line_at(raw.size - 1) if raw.size else 0
        else:
            job = _own_output(raw, exit_code)
            text = redactor.redact(command) if command else None
            steps = {0: Step(text or "", (1, max(1, total)), text, exit_code=exit_code)}
            steps[0] = replace(steps[0], status="failed" if exit_code else "passed")
        evidence, cause = _Reading(raw, job, steps, redactor.redact, green).evidence(total)
        return _with_brief(evidence, cause, raw.size, budget, count_tokens)


def _own_output(raw: RawLog, exit_code: int) -> Outline:
    job = whole(raw)
    return replace(job, failed=job.parts) if exit_code else replace(job, passed=True)


class _Reading:
    def __init__(
        self, raw: RawLog, job: Outline, steps: dict[int, Step], redact: Redact, green: Path | None
    ) -> None:
        self._raw, self._job, self._steps = raw, job, steps
        self._redact, self._green = redact, green

    def evidence(self, total_lines: int) -> tuple[Evidence, Analysis]:
        job = self._job
        cause = self._analyse(job.failed[0] if job.red else job.parts[-1])
        failures = [found.failure for found in cause.found]
        if job.red and not failures:
            failures = [_no_output(cause.step)]
        for part in job.failed[1 : _OTHER_STEPS + 1]:
            failures += [replace(f.failure, consequence=True) for f in self._analyse(part).found]
        blocking = {
            row for found in cause.found for rows in (found.rows, *found.repeats) for row in rows
        }
        origin = read_view(self._raw, job.origin, self._redact).joined
        evidence = Evidence(
            category=failures[0].category if failures else "inconclusive",
            retry=cause.retry_reason is not None,
            failures=tuple(failures),
            brief="",
            observation="",
            dialect=job.dialect.name,
            total_lines=total_lines,
            step=cause.step if failures or job.dialect.name == "plain" else None,
            commit=commit_in(origin),
            runtime=runtime_in(origin + cause.view.joined[:4000] + cause.view.joined[-500:]),
            steps=tuple(self._steps.values()),
            passed=job.passed,
            retry_reason=cause.retry_reason,
            counts=counts_in(cause.view),
            noise=(*self._tolerated(), *noise_in(cause.view, blocking, cause.green)),
        )
        return evidence, cause

    def _analyse(self, part: Part) -> Analysis:
        job, step = self._job, self._steps.get(part.start)
        spans = spans_to_read(self._raw, (part.body, part.end))
        view = read_view(self._raw, [*spans, *job.verdict], self._redact)
        if job.passed:
            return Analysis(view, step, [], {}, [], set())
        green = rows_also_in(self._green, view) if self._green else set()
        return analyse(view, step, green, red=job.red)

    def _tolerated(self) -> list[Noise]:
        analyses = map(self._analyse, self._job.tolerated[:_OTHER_STEPS])
        causes = [found.failure for analysis in analyses for found in analysis.found[:1]]
        return [Noise("tolerated step", 1, cause.message, cause.lines[0]) for cause in causes]


def _no_output(step: Step | None) -> Failure:
    code, line = (step.exit_code, step.lines[0]) if step else (None, 1)
    return Failure(
        tool="unknown",
        category="inconclusive",
        message="It failed and printed nothing.",
        lines=(line, line),
        excerpt="",
        fingerprint=fingerprint("no output", str(code)),
        confidence=0.1,
        command=step.command if step else None,
        exit_code=code,
    )


def _with_brief(
    evidence: Evidence, cause: Analysis, raw_bytes: int, budget: int, count: CountTokens
) -> Evidence:
    heading = summary.heading(evidence)
    brief = write_brief(heading, cause, evidence.total_lines, budget, count)
    if brief.lost:
        first, last = evidence.failures[0].lines
        warning = f"Incomplete: read lines {first}-{last} of the log."
        brief = write_brief([warning, *heading], cause, evidence.total_lines, budget, count)
        doubted = (replace(f, confidence=min(f.confidence, _UNCHECKED)) for f in evidence.failures)
        evidence = replace(evidence, failures=tuple(doubted))
    last_line = next((text for text in reversed(cause.view.bare) if text.strip()), "")
    return replace(
        evidence,
        brief=brief.text,
        observation=summary.observation(evidence, last_line),
        compression=Compression(
            raw_bytes=raw_bytes,
            kept_bytes=len(brief.text.encode("utf-8", "replace")),
            shown=brief.shown,
            dropped=dropped_sections(brief.shown, cause, evidence.total_lines),
            must_keep=brief.must_keep,
            lost=brief.lost,
            widened=brief.widened,
        ),
    )
