"""A fix's result for a terminal, top-down: cause, fix, proof, next step."""

from dataclasses import asdict

import click

from regreen.cli.output import heading, say, show_diff, styled
from regreen.repair.result import FixResult
from regreen.settings import ALLOWABLE

_VERDICTS = {
    "fixed": ("Fixed", "green"),
    "already_green": ("Already green", "green"),
    "retry": ("Run it again", "yellow"),
    "needs_person": ("Needs a person", "yellow"),
    "not_fixed": ("Not fixed", "red"),
}
_STATES = {"passed": "green", "failed": "red", "missing": "yellow"}


def show_fix(result: FixResult) -> None:
    if result.outcome != "already_green" and result.brief:
        show_cause(result)
    for number, option in enumerate(result.options, 1):
        heading(f"Option {number}: {option.label}")
        show_diff(option.patch)
    if result.patch and not result.options:
        show_patch(result)
        show_proof(result)
    if (request := result.pull_request) and not request.url:
        heading("Pull request description")
        click.echo(styled(f"{request.title}\n\n{request.body}", dim=True))
    verdict, colour = _VERDICTS[result.outcome]
    heading(f"{verdict} ({result.reason})" if result.reason else verdict, colour)
    say(result.message, *(f"- {note}" for note in result.notes))
    if result.spent.calls:
        say(result.spent.text)
    say(*_next_steps(result))


def show_cause(result: FixResult) -> None:
    heading(f"Cause, in {result.source}")
    # With a patch to read, the log's own lines are one command away.
    say(result.brief.partition("\n----- ")[0] if result.patch else result.brief)
    if result.culprit:
        say("", result.culprit.partition("\n")[0] if result.patch else result.culprit)


def show_patch(result: FixResult) -> None:
    heading(f"Patch, from {' and '.join(dict.fromkeys(result.proposers))}")
    show_diff(result.patch or "")


def show_proof(result: FixResult) -> None:
    heading("Proof")
    for name, state in asdict(result.gate).items():
        words = styled(state.replace("_", " "), fg=_STATES.get(state))
        click.echo(f"  {name.replace('_', ' '):<12} {words}")
    for finding in result.findings:
        if finding.severity != "note":
            say(f"  {finding.path}:{finding.line or 1}: {finding.constraint}: {finding.message}")
    say(*(f"  job {job.name}: {job.status.replace('_', ' ')}" for job in result.jobs))


def _next_steps(result: FixResult) -> list[str]:
    steps = []
    if result.applied:
        steps.append("The patch is in your checkout, uncommitted.")
    elif result.pull_request and result.pull_request.url:
        steps.append(f"Pull request: {result.pull_request.url}")
    elif result.outcome == "fixed":
        steps.append(f"Nothing was changed. To take it: regreen fix --resume {result.run} --apply")
    elif result.reason in ALLOWABLE and result.patch:
        steps.append(f"To accept it: regreen fix --resume {result.run} --allow {result.reason}")
    for number in range(1, len(result.options) + 1):
        command = f"regreen fix --resume {result.run} --choose {number} --apply"
        steps.append(f"To take option {number}: {command}")
    if result.reason == "undoes_change":
        steps.append(f"To have the rest follow it: regreen fix --resume {result.run} --agent CMD")
    if result.reason in ("spec_conflict", "evidence_conflict", *ALLOWABLE):
        steps.append(f'To answer: regreen fix --resume {result.run} --note "..."')
    return [*steps, f"The whole run: regreen runs show {result.run}"]
