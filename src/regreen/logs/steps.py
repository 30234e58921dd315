"""Read a step's name, script, shell, environment and exit code from the lines around it."""

import re
from dataclasses import replace
from itertools import pairwise

from regreen.evidence import Step
from regreen.logs.clean import clean_lines
from regreen.logs.dialects import EXIT, PLAIN
from regreen.logs.outline import Outline, Part
from regreen.logs.raw import RawLog
from regreen.logs.view import Redact

_GH_NAME = re.compile(r"[^\t\n]+\t(?!UNKNOWN STEP)([^\t\n]+)\t\ufeff?\d{4}-")
_SETTING = re.compile(r"  ([A-Za-z_][\w.-]*):(?: |$)(.*)")
_PROMPT = re.compile(r"(?:\[(?P<directory>[^\]]+)\] )?[$+] (?P<command>.+)")
_TITLE = re.compile(r"^(?:Starting: |~~~ |\[Pipeline\] )")
_OPENING_BYTES = 2048
_CLOCK = re.compile(rb"^(?:[^\t\n]*\t){0,2}\[?\d{4}-\d\d-\d\dT(\d\d):(\d\d):(\d\d(?:\.\d+)?)", re.M)
_STALL = 60  # seconds


def describe_steps(raw: RawLog, outline: Outline, redact: Redact) -> dict[int, Step]:
    """The job's steps, by the offset at which each starts."""
    if outline.dialect is PLAIN:
        return {}
    parts = {part.start: part for part in [*outline.parts, *outline.tolerated, *outline.failed]}
    openings = [_opening(raw, part, outline.dialect.header) for part in parts.values()]
    redacted = iter(redact("\n".join(line for lines in openings for line in lines)).split("\n"))
    steps = {}
    for part, opening in zip(parts.values(), openings, strict=True):
        name, *lines = [next(redacted) for _ in opening]
        step = Step("", raw.lines((part.start, part.end)))
        if part.body > part.start and lines:
            step = (_from_header if outline.dialect.header else _from_prompt)(step, lines)
        steps[part.start] = _with_result(replace(step, name=name or step.name), raw, part, outline)
    return dict(sorted(steps.items()))


def has_stalled(raw: RawLog, part: Part) -> bool:
    """False if the clocks of the step's last lines show that it kept printing until it ended."""
    clocks = _CLOCK.findall(raw.read(max(part.body, part.end - 4096), part.end))[-4:]
    times = [int(hour) * 3600 + int(minute) * 60 + float(second) for hour, minute, second in clocks]
    return not 0 < max(((b - a + 1) % 86400 - 1 for a, b in pairwise(times)), default=0) < _STALL


def _opening(raw: RawLog, part: Part, has_header: bool) -> list[str]:
    """The name that `gh` puts before each line, if any, then the step's first lines."""
    end = part.body if has_header else min(part.end, raw.line_end(part.body + _OPENING_BYTES))
    data = raw.read(part.start, end)
    named = _GH_NAME.match(data[:600].decode("utf-8", "replace"))
    return [named[1] if named else "", *clean_lines(data)]


def _from_header(step: Step, lines: list[str]) -> Step:
    step = replace(step, name=lines[0])
    lines = lines[:-1]  # the end of the group
    shell = next((i for i, line in enumerate(lines) if re.match(r"shell: .*\{0\}", line)), None)
    if shell is None:
        inputs = _settings(lines, "with:")
        return replace(
            step, env=_settings(lines, "env:"), directory=inputs.get("working-directory")
        )
    return replace(
        step,
        command="\n".join(lines[1:shell]).strip() or lines[0].removeprefix("Run "),
        shell=lines[shell].removeprefix("shell: "),
        env=_settings(lines[shell:], "env:"),
    )


def _settings(lines: list[str], heading: str) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    value: list[str] = []
    for line in lines[lines.index(heading) + 1 :] if heading in lines else []:
        if line == "env:":
            break
        if setting := _SETTING.match(line):
            value = values[setting[1]] = [setting[2]]
        else:
            value.append(line)
    return {name: "\n".join(value).rstrip() for name, value in values.items()}


def _from_prompt(step: Step, lines: list[str]) -> Step:
    title = _TITLE.sub("", lines[0]).strip()
    if title.startswith("#!"):  # CircleCI: the script runs into its output, so take one line
        command = lines[1] if len(lines) > 1 else None
        return replace(step, name=command or title, command=command, shell=title[2:])
    if "Script contents:" in lines[:-1]:  # Azure
        return replace(step, name=title, command=lines[lines.index("Script contents:") + 1])
    prompt = _PROMPT.match(lines[1] if title == "sh" and len(lines) > 1 else title)
    if not prompt:
        return replace(step, name=title)
    command = prompt["command"]
    cut_short = command.endswith("# collapsed multi-line command")
    return replace(
        step, name=command, command=None if cut_short else command, directory=prompt["directory"]
    )


def _with_result(step: Step, raw: RawLog, part: Part, outline: Outline) -> Step:
    if part not in outline.failed and part not in outline.tolerated:
        return replace(step, status="passed" if outline.failed or outline.passed else "unknown")
    spans = [(max(part.start, part.end - 4096), part.end), *outline.verdict]
    lines = [line for span in spans for line in clean_lines(raw.read(*span))[-3:]]
    code = next((int(found["code"]) for line in lines if (found := EXIT.search(line))), None)
    return replace(step, exit_code=code, status="failed" if part in outline.failed else "tolerated")
