"""From a log file to evidence: outline it in bulk, then read closely only what failed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from regreen.evidence import Compression, Evidence, Failure, Noise, Step, Upgrade
from regreen.frozen import frozen
from regreen.logs import summary
from regreen.logs.analysis import Analysis, analyse
from regreen.logs.brief import dropped_sections, write_brief
from regreen.logs.counts import counts_in, ends_green
from regreen.logs.dialects import PLAIN
from regreen.logs.noise import TOLERATED, noise_in, rows_also_in
from regreen.logs.origin import commit_in, date_in, installed_in, job_in, runtime_in
from regreen.logs.outline import SET_UP_BYTES, Outline, Part, outline, whole
from regreen.logs.raw import RawLog, open_raw
from regreen.logs.steps import describe_steps, has_stalled
from regreen.logs.view import Redact, View, read_view, spans_to_read
from regreen.logs.wording import STRONG
from regreen.redact import Redactor
from regreen.text import CountTokens, count_tokens

_OTHER_STEPS = 3  # read besides the first failing one: as many before it as after
_OTHER_JOBS = 20
_ENDING_BYTES = 1 << 15
_UNCHECKED = 0.3  # the most confidence that a brief deserves once it has lost a fact


@frozen
class _Job:
    raw: RawLog
    outline: Outline
    steps: dict[int, Step]  # by the offset at which each starts
    redact: Redact
    green: Path | None
    checkout: Path | None


def read_log(
    source: Path,
    *,
    redactor: Redactor,
    budget: int = 2000,
    green: Path | None = None,
    exit_code: int | None = None,
    command: str | None = None,
    checkout: Path | None = None,
    count_tokens: CountTokens = count_tokens,
) -> Evidence:
    """Read a CI job's log or, given `exit_code`, a command's own output. Both are plain files.

    With the project's `checkout`, frames in an installed copy of it count as its own.
    """
    redact = redactor.redact
    with open_raw(source) as raw:
        shape = outline(raw) if exit_code is None else whole(raw, failed=exit_code != 0)
        # A value may be declared secret in a part of the log that is never read.
        for at in shape.declared[:1000]:
            redact(raw.read(raw.line_start(at), raw.line_end(at)).decode(errors="replace"))
        if exit_code is None:
            steps = describe_steps(raw, shape, redact)
        else:
            steps = {0: _own_step(raw, redact(command) if command else None, exit_code)}
        job = _Job(raw, shape, steps, redact, green, checkout)
        cause = _cause(job)
        later = [_analyse(job, part) for part in shape.failed[1:][:_OTHER_STEPS]]
        tolerated = [_analyse(job, part) for part in shape.tolerated[:_OTHER_STEPS]]
        earlier = tolerated + _set_up_errors(job)
        evidence = _evidence(job, cause, later, earlier)
        return _with_brief(evidence, [cause, *later, *earlier], raw.size, budget, count_tokens)


def _own_step(raw: RawLog, command: str | None, exit_code: int) -> Step:
    step = Step(command or "", raw.lines((0, raw.size)), command, exit_code=exit_code)
    return replace(step, status="failed" if exit_code else "passed")


def _cause(job: _Job) -> Analysis:
    if job.outline.failed:
        return _analyse(job, job.outline.failed[0])
    last = _analyse(job, job.outline.last)
    if last.found or job.outline.passed or job.outline.dialect is PLAIN:
        return last
    # No step owns up and the job never ends, so the log was cut short: look through all of it.
    return replace(_analyse(job, Part(-1, 0, job.raw.size)), step=None)


def _set_up_errors(job: _Job) -> list[Analysis]:
    """A step can print an error and still pass, leaving the next one to fail for want of it."""
    start = job.outline.failed[0].start if job.outline.failed else 0
    before = [part for part in job.outline.parts if part.end <= start and part.body > part.start]
    for part in reversed(before[-_OTHER_STEPS:]):
        if (step := job.steps[part.start]).status == "passed":
            end = (max(part.body, part.end - _ENDING_BYTES), part.end)
            passed = analyse(read_view(job.raw, [end], job.redact), step, set(), red=False)
            if passed.found and passed.weights.get(passed.found[0].anchor) == STRONG:
                return [passed]
    return []


def _analyse(job: _Job, part: Part) -> Analysis:
    step = job.steps.get(part.start)
    verdict = job.outline.verdict if part in job.outline.failed[-1:] else []
    view = read_view(
        job.raw,
        [*spans_to_read(job.raw, (part.body, part.end)), *verdict],
        job.redact,
        job.checkout,
    )
    view = view or View([step.lines[0] if step else 1], [""])  # silence is evidence too
    if job.outline.passed:
        return Analysis(view, step, [], {}, [], set())
    green = rows_also_in(job.green, view) if job.green else set()
    return analyse(
        view, step, green, red=bool(job.outline.failed), stalled=has_stalled(job.raw, part)
    )


def _upgraded(job: _Job, installed: dict[str, str]) -> Iterator[Upgrade]:
    if job.green and installed:
        with job.green.open("rb") as file:
            before = installed_in(file.read(SET_UP_BYTES), job.redact)
        for name, version in installed.items():
            if before.get(name, version) != version:
                yield Upgrade(name, before[name], version)


def _evidence(
    job: _Job, cause: Analysis, later: Sequence[Analysis], earlier: Sequence[Analysis]
) -> Evidence:
    failures = [found.failure for found in cause.found]
    failures += [replace(f.failure, consequence=True) for step in later for f in step.found]
    failures += [_cause_in(job, other) for other in job.outline.other_jobs[:_OTHER_JOBS]]
    plain = job.outline.dialect is PLAIN
    setting = read_view(job.raw, job.outline.origin, job.redact).joined
    start, end = job.outline.start, [*job.outline.failed, job.outline.last][0].end
    set_up = job.raw.read(start, min(end, start + SET_UP_BYTES))
    installed = installed_in(set_up, job.redact)
    return Evidence(
        category=failures[0].category if failures else "inconclusive",
        retry=cause.retry_reason is not None,
        failures=tuple(failures),
        brief="",
        observation="",
        dialect=job.outline.dialect.name,
        total_lines=job.raw.line_at(job.raw.size - 1) if job.raw.size else 0,
        step=cause.step if failures or plain else None,
        commit=commit_in(setting),
        runtime=runtime_in(setting + cause.view.joined[:4000] + cause.view.joined[-500:]),
        job=job_in(setting),
        date=date_in(set_up[:4096]),
        installed=installed,
        upgraded=tuple(_upgraded(job, installed)),
        steps=tuple(job.steps.values()),
        passed=job.outline.passed or (plain and not failures and ends_green(cause.view)),
        retry_reason=cause.retry_reason,
        counts=counts_in(cause.view),
        noise=tuple(_noise(cause, earlier)),
    )


def _cause_in(job: _Job, other: Outline) -> Failure:
    steps = describe_steps(job.raw, replace(other, parts=[]), job.redact)
    cause = _cause(replace(job, outline=other, steps=steps, green=None))
    name = job_in(read_view(job.raw, other.origin, job.redact).joined)
    return replace(cause.found[0].failure, consequence=True, job=name or "unnamed")


def _noise(cause: Analysis, earlier: Sequence[Analysis]) -> Iterator[Noise]:
    for one in (one for one in earlier if one.found):
        line = one.view.numbers[one.found[0].anchor]
        yield Noise(TOLERATED, 1, one.found[0].failure.message, line)
    blocks = (rows for found in cause.found for rows in (found.rows, *found.repeats))
    yield from noise_in(cause.view, {row for rows in blocks for row in rows}, cause.green)


def _with_brief(
    evidence: Evidence, analyses: list[Analysis], raw_bytes: int, budget: int, count: CountTokens
) -> Evidence:
    cause, total = analyses[0], evidence.total_lines
    heading = summary.heading(evidence, cause.remedy)
    brief = write_brief(heading, analyses, total, budget, count)
    if brief.lost:
        warning = "Incomplete: read lines {}-{} of the log.".format(*evidence.failures[0].lines)
        brief = write_brief([warning, *heading], analyses, total, budget, count)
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
            dropped=tuple(dropped_sections(brief.shown, cause, total)),
            must_keep=brief.must_keep,
            lost=brief.lost,
            widened=brief.widened,
        ),
    )
