"""Say in a few lines what was found: the head of a brief, and an observation."""

import re
from collections.abc import Sequence

from regreen.ecosystems.format import outputs
from regreen.evidence import Counts, Evidence, Failure
from regreen.logs.noise import TOLERATED

_LISTED = 5
# Neither assert_eq! nor a bare `assert` says which side was expected.
_SIDES = re.compile(r"\bleft: .*\n.*\bright: |\nE +assert .* == ")
_SAYS_NOTHING = re.compile(r"(?:AssertionError: )?assert (?:False|None|not True|equals failed)")


def heading(evidence: Evidence, remedy: str | None) -> list[str]:
    own = [failure for failure in evidence.failures if not failure.consequence]
    later = [failure for failure in evidence.failures if failure.consequence and not failure.job]
    lines = [_verdict(evidence)]
    if evidence.retry:
        lines.append(f"Run it again, don't patch: {evidence.retry_reason}.")
    if remedy:
        lines.append(f"Don't patch the code: {remedy}.")
    lines += _listed(own[:1])
    if evidence.step and evidence.step.command and evidence.step.command not in lines[0]:
        script = evidence.step.command.split("\n")
        lines.append("Command: " + _short(" ⏎ ".join(map(str.strip, script)), 240))
    if evidence.counts:
        lines.append(f"Tests: {_counted(evidence.counts)}")
    lines += [f"Also: {_line(failure)}" for failure in own[1:4]]
    if rest := sum(failure.count for failure in own[4:]):
        lines.append(f"Also: {rest} more")
    lines += [f"Later, at line {failure.lines[0]}: {_line(failure)}" for failure in later[:3]]
    lines += _other_jobs(evidence)
    for noise in evidence.noise:
        if noise.kind == TOLERATED:
            lines.append(f"Earlier, not fatal, at line {noise.line}: {_short(noise.sample, 140)}")
    if kinds := [f"{n.kind} {n.count}" for n in evidence.noise if n.kind != TOLERATED]:
        lines.append(f"Non-blocking lines: {', '.join(kinds)}")
    return lines


def _other_jobs(evidence: Evidence) -> list[str]:
    by_cause: dict[str, list[Failure]] = {}
    for failure in (failure for failure in evidence.failures if failure.job):
        by_cause.setdefault(failure.fingerprint, []).append(failure)
    lines = []
    for cause, failures in by_cause.items():
        jobs = ", ".join(f'"{_short(failure.job or "", 60)}"' for failure in failures)
        said = "the same cause" if cause == evidence.failures[0].fingerprint else _line(failures[0])
        lines.append(f"Also red, at line {failures[0].lines[0]}: job {jobs}: {said}")
    return lines


def observation(evidence: Evidence, last_line: str) -> str:
    code = evidence.step.exit_code if evidence.step else None
    state = "passed" if evidence.passed else "failed" if evidence.failures else "no failure found"
    first = state if code is None else f"exit {code}"
    if evidence.counts:
        first += f": {_counted(evidence.counts)}"
    elif not evidence.failures and last_line:
        first += f": {_short(last_line, 100)}"
    return "\n".join([first, *_listed(evidence.failures)])


def _verdict(evidence: Evidence) -> str:
    step = evidence.step
    if evidence.passed:
        return "This run passed: its log shows no failure."
    if not evidence.failures:
        return "No failure found. The run may have passed, or its log may be cut short."
    where = f' in "{_short(step.name, 100)}"' if step and step.name else ""
    where += f' of job "{_short(evidence.job, 60)}"' if where and evidence.job else ""
    code = f" (exit code {step.exit_code})" if step and step.exit_code is not None else ""
    if evidence.category == "inconclusive":
        return f"Inconclusive{code}: no cause found{where}. Its last lines follow."
    return f"{evidence.category.capitalize()} failure{code}{where}"


def _listed(failures: Sequence[Failure]) -> list[str]:
    lines = [f"- {_line(failure)}" for failure in failures[:_LISTED]]
    if rest := sum(failure.count for failure in failures[_LISTED:]):
        lines.append(f"- and {rest} more")
    return lines


def _line(failure: Failure) -> str:
    top = failure.frames[0] if failure.frames else None
    place = "" if top is None else _path(failure, top.path) + (f":{top.line}" if top.line else "")
    message = _short(failure.message, 220)
    if difference := _hidden_difference(failure):
        message = f"the compared values differ: {_short(difference, 140)}"
    elif failure.assertion and _SAYS_NOTHING.fullmatch(message) and failure.assertion[-1] != "(":
        message += f", in `{_short(failure.assertion, 140)}`"
    elif failure.expected and " ".join(failure.expected.split()) not in message:
        values = _short(failure.expected, 40), _short(failure.actual or "", 40)
        is_sided = _SIDES.search(failure.excerpt)
        message += (" (left {1}, right {0})" if is_sided else " (expected {}, got {})").format(
            *values
        )
    text = f"{_short(failure.tests[0], 160)}: {message}" if failure.tests else message
    if place and place.removeprefix("…") not in text:
        text += f" at {place}"
    return text + (f" (and {failure.count - 1} more like it)" if failure.count > 1 else "")


def _hidden_difference(failure: Failure) -> str | None:
    if not failure.expected or failure.expected != failure.actual:
        return None
    return next(filter(None, (read(failure.excerpt) for read in outputs("difference"))), None)


def _path(failure: Failure, path: str) -> str:
    """Enough of an absolute path to know the file by."""
    own = failure.tests[0].partition("::")[0] if failure.tests else ""
    if path[:1] == "/" and "/" in own and path.endswith(f"/{own}"):
        return own
    return (
        "…/" + "/".join(path.split("/")[-3:])
        if path[:1] == "/" and path.count("/") > 4
        else path[-160:]
    )


def _counted(counts: Counts) -> str:
    numbers = {"failed": counts.failed, "passed": counts.passed, "skipped": counts.skipped}
    return ", ".join(f"{n} {word}" for word, n in numbers.items() if n) or "none ran"


def _short(text: str, width: int) -> str:
    text = text.strip().partition("\n")[0]
    return text if len(text) <= width else text[: width - 1] + "…"
