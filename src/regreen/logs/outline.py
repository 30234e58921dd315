"""One pass over the bytes: where a job's steps are, and which of them failed first."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import field, replace

from regreen.frozen import frozen
from regreen.logs.clean import clean_lines
from regreen.logs.dialects import NEXT_JOB, PLAIN, Dialect, detect
from regreen.logs.origin import ORIGIN_MARKS
from regreen.logs.raw import RawLog, Span
from regreen.redact import DECLARATION

RED = 2  # the least `blame` of a job that failed by itself

_END_BYTES = 1 << 16
SET_UP_BYTES = 4 << 20  # how far into a job its checkout and toolchain are looked for
_MOST_STEPS = 60  # described on each side of the failing one
_SILENT_BYTES = 120  # room for the exit code's line, and little more
_MOST_FAILED = 100
_KINDS = ("opens", "fails", "remarks", "verdict", "epilogue", "begins")

# Steps of the sort that run after a failure too, and so do not show that it was allowed.
_AFTERMATH = re.compile(
    r"upload|artifact|report|publish|cov\b|cover|summary|notif|slack|comment|clean|cache|logs?\b"
    r"|junit|result|annotat|stop|down\b|kill|dump|debug|tmate|github-script|always|fail"
    r"|\b(?:echo|cat|ls|rm|tail|df|if|tar|zip|cp|mv|mkdir|find|curl|git)\b|Post-job|Finalize",
    re.I,
)
# Steps that hand a result on. When one fails after another failure, it is for want of that result.
_HAND_OVER = re.compile(
    r"upload|artifact|report|junit|result|cov\b|coveralls|notif|slack|comment|Run exit [1-9]", re.I
)


@frozen
class Part:
    """A step's bytes: what introduces it is `start` to `body`, and its output `body` to `end`."""

    start: int
    body: int
    end: int


@frozen
class Outline:
    dialect: Dialect
    parts: list[Part]
    last: Part  # the last of the job's own steps
    start: int = 0  # of the job
    failed: list[Part] = field(default_factory=list)  # the cause first
    tolerated: list[Part] = field(default_factory=list)
    verdict: list[Span] = field(default_factory=list)  # the job's last word, if outside its steps
    origin: list[Span] = field(default_factory=list)  # lines that may name commit or runtime
    other_jobs: list["Outline"] = field(default_factory=list)  # red ones, in a log of several
    declared: Sequence[int] = ()  # where any job of the log declares a value secret
    passed: bool = False
    cancelled: bool = False


def whole(raw: RawLog, *, failed: bool | None = None) -> Outline:
    """Output without steps. Only its command's exit code can tell whether it `failed`."""
    part = Part(0, 0, raw.size)
    shape = Outline(PLAIN, [part], part, failed=[part] if failed else [], passed=failed is False)
    return replace(shape, declared=raw.search([DECLARATION], (0, raw.size))[0])


def outline(raw: RawLog) -> Outline:
    tail = raw.read(raw.size - _END_BYTES, raw.size)
    dialect = detect(raw.read(0, _END_BYTES) + tail)
    if dialect is PLAIN:
        return whole(raw)
    marks = _Marks(raw, dialect)
    by_job: dict[Span, list[Part]] = {}
    for part in marks.failed_parts():
        by_job.setdefault(marks.job_around(part.end - 1), []).append(part)
    jobs = [_job(raw, marks, dialect, job, failed) for job, failed in by_job.items()]
    if not jobs:
        passed = bool(dialect.success and re.search(dialect.success.encode(), tail))
        return replace(_job(raw, marks, dialect, marks.job_around(raw.size - 1), []), passed=passed)
    first, *others = sorted(jobs, key=blame, reverse=True)
    return replace(first, other_jobs=[job for job in others if not job.cancelled])


def blame(job: Outline) -> int:
    """A job that was cancelled, or that only relays the others' results, is seldom the cause."""
    if job.passed or job.cancelled or not job.failed:
        return 0 if job.passed else 1
    return RED + (job.failed[0].end - job.failed[0].body > _SILENT_BYTES)


def _job(raw: RawLog, marks: "_Marks", dialect: Dialect, job: Span, failed: list[Part]) -> Outline:
    tolerated = marks.tolerated(failed)
    failed = [part for part in failed if part not in tolerated]
    last = marks.last_part(job[1])
    focus = failed[0] if failed else last
    ending = raw.read(max(focus.body, focus.end - 2000), focus.end)
    return Outline(
        dialect,
        parts=marks.parts_around(focus, job),
        last=last,
        start=job[0],
        failed=failed,
        tolerated=tolerated,
        verdict=[
            marks.line(at)
            for at in marks.within("verdict", ((failed or [last])[-1].end, job[1]))[-2:]
        ],
        origin=[
            (raw.line_start(at), raw.line_end(raw.line_end(raw.line_end(at))))
            for at in raw.search([ORIGIN_MARKS], (job[0], min(job[1], job[0] + SET_UP_BYTES)))[0][
                :30
            ]
        ],
        declared=marks.within("declared", (0, raw.size)),
        cancelled=b"The operation was canceled" in ending,
    )


class _Marks:
    """Offsets of each kind of marker. Lines are read only around the few that matter."""

    def __init__(self, raw: RawLog, dialect: Dialect) -> None:
        self._raw, self._dialect = raw, dialect
        patterns = {kind: getattr(dialect, kind) for kind in _KINDS}
        patterns["begins"] = "|".join(filter(None, [dialect.begins, NEXT_JOB]))
        patterns["declared"] = DECLARATION
        patterns = {kind: pattern for kind, pattern in patterns.items() if pattern}
        found = raw.search(list(patterns.values()), (0, raw.size))
        self._at: dict[str, Sequence[int]] = dict.fromkeys(_KINDS, ())
        self._at |= zip(patterns, found, strict=True)
        self._jobs = [0]  # where each starts; a mark that no step or error precedes starts none
        for at in self._at["begins"]:
            if any(self._next(kind, self._jobs[-1]) < at for kind in ("opens", "fails", "remarks")):
                self._jobs.append(raw.line_start(at))

    def within(self, kind: str, span: Span) -> Sequence[int]:
        offsets = self._at[kind]
        return offsets[bisect_left(offsets, span[0]) : bisect_left(offsets, span[1])]

    def line(self, offset: int) -> Span:
        return self._raw.line_start(offset), self._raw.line_end(offset)

    def job_around(self, offset: int) -> Span:
        index = bisect_right(self._jobs, max(0, offset))
        return self._jobs[index - 1], [*self._jobs[index : index + 1], self._raw.size][0]

    def failed_parts(self) -> list[Part]:
        parts = {self._cut(part) for part in self._parts_with("fails")}
        parts |= {
            part
            for part in self._parts_with("remarks")
            if not self._is_script(part) and not self._next("fails", part.start) < part.end
        }
        if not parts and self._at["verdict"]:
            return [self.last_part(self._raw.line_end(self._at["verdict"][-1]))]
        return sorted(parts, key=lambda part: part.start)

    def last_part(self, end: int) -> Part:
        epilogue = self._next("epilogue", self.job_around(end - 1)[0])
        if epilogue < end:
            end = self._raw.line_start(epilogue) or end
        part = self._part_at(max(0, end - 1))
        return Part(part.start, min(part.body, end), min(part.end, end))

    def tolerated(self, failed: list[Part]) -> list[Part]:
        """A log does not say so, but it shows: ordinary work succeeded before the next failure."""
        if not self._dialect.tolerates:
            return []
        own = (each.start for each in failed if not _HAND_OVER.search(self._title(each.start)))
        last, failing = max(own, default=0), {each.start for each in failed}

        def is_ordinary(at: int) -> bool:
            start = self._raw.line_start(at)
            is_step = start not in failing and self._body(start) > 0
            return is_step and not _AFTERMATH.search(self._title(at))

        def steps_after(part: Part) -> Sequence[int]:
            return self.within("opens", (part.end, min(last, self._next("epilogue", part.end))))

        return [p for p in failed[:-1] if any(map(is_ordinary, steps_after(p)[:_MOST_STEPS]))]

    def parts_around(self, focus: Part, job: Span) -> list[Part]:
        before = self.within("opens", (job[0], focus.start))[-_MOST_STEPS:]
        after = self.within("opens", (focus.end, job[1]))[:_MOST_STEPS]
        parts = {part.start: part for part in map(self._part_at, [*before, *after])}
        return [part for _, part in sorted((parts | {focus.start: focus}).items())]

    def _title(self, offset: int) -> str:
        return "".join(clean_lines(self._raw.read(*self.line(offset)))[:1])

    def _parts_with(self, kind: str) -> list[Part]:
        parts: list[Part] = []
        offset = self._next(kind, 0)
        while offset < self._raw.size and len(parts) < _MOST_FAILED:
            parts.append(self._part_at(offset))
            offset = self._next(kind, max(parts[-1].end, offset + 1))
        return parts

    def _part_at(self, offset: int) -> Part:
        opens, raw = self._at["opens"], self._raw
        index = bisect_right(opens, offset)
        earlier = map(raw.line_start, reversed(opens[max(0, index - 500) : index]))
        start, body = next(((at, body) for at in earlier if (body := self._body(at))), (0, 0))
        later = (at for at in map(raw.line_start, opens[index : index + 500]) if at > offset)
        end = next((at for at in later if self._body(at)), raw.size)
        epilogue = self._next("epilogue", max(offset, body))
        if epilogue < end and raw.line_start(epilogue) > offset:
            end = raw.line_start(epilogue)
        first, stop = self.job_around(offset)
        start, body = (start, body) if start >= first else (first, first)
        return Part(start, min(body, end, stop), min(end, stop))

    def _body(self, start: int) -> int:
        """Where the output begins; 0 if this is only a group that a script named "Run ..."."""
        first_end = self._raw.line_end(start)
        if not self._dialect.header:
            return first_end
        for reach in (1 << 12, 1 << 18):
            header, closed, _ = self._raw.read(first_end, first_end + reach).partition(b"##[endg")
            if closed:
                own = b"\n" not in header or re.search(rb"\b(?:shell: |with:|env:)", header)
                return self._raw.line_end(first_end + len(header)) if own else 0
        return 0

    def _is_script(self, part: Part) -> bool:
        script = re.search(rb"shell: .*\{0\}", self._raw.read(part.start, part.body))
        return bool(script) and part.end < self._raw.size  # a log cut short has no exit line

    def _cut(self, part: Part) -> Part:
        """What follows a step's last failing mark belongs to the CI system."""
        marks = self.within("fails", (part.start, part.end))
        end = self._raw.line_end(marks[-1]) if marks else part.end
        return Part(part.start, min(part.body, end), end)

    def _next(self, kind: str, offset: int) -> int:
        offsets = self._at[kind]
        index = bisect_left(offsets, offset)
        return offsets[index] if index < len(offsets) else self._raw.size
