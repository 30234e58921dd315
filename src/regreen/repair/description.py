"""A pull request's title and body, made of the goal, the diff and what really ran."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby

from regreen.forges import inert
from regreen.frozen import frozen
from regreen.proof.verdict import Ran
from regreen.repair.attempt import Attempt
from regreen.repair.run import Run
from regreen.repair.templates import render

_ORIGINS = {
    "fixer": "a fixer",
    "remedy": "what the error names",
    "restore": "restoring earlier lines",
    "expectation": "the test's run",
    "search": "a search of one-token edits",
    "drift": "trying earlier releases",
    "model": "a model",
    "agent": "your agent",
}


@frozen
class Description:
    title: str
    body: str
    url: str | None = None


@frozen
class Runs:
    """Runs in a row that came to the same."""

    purpose: str
    command: str
    exit_code: int
    times: int
    seconds: float


def describe(run: Run, best: Attempt, sandbox: str, notes: Sequence[str]) -> Description:
    before, proof = best.base.before, best.proof
    evidence = before.evidence
    command = before.command.text
    first = evidence.failures[0] if evidence.failures else None
    subject = first.tests[0] if first and first.tests else f"{first.tool} errors" if first else ""
    subject = command if not first or first.tool == "unknown" else subject
    reverts = best.reverts
    verb = "Revert" if best.reverts_all else "Partly revert"
    title = f"{verb} {reverts:.7} to fix {subject}" if reverts else f"Fix {subject}"

    def prose(text: str) -> str:
        return inert.sentence(text, run.remote.project.url) if run.remote else inert.text(text)

    body = render(
        "pull_request",
        command=command,
        url=prose(run.remote.url) if run.remote else None,
        failure=evidence.observation,
        reverts=reverts and reverts[:12],
        reverts_all=best.reverts_all,
        proposals=best.proposals,
        origins=_ORIGINS,
        change=proof.change,
        gate=asdict(proof.gate),
        sandbox="with no sandbox" if sandbox == "none" else f"in a {sandbox} sandbox",
        runs=grouped((*before.runs, *proof.runs)),
        notes=[prose(note) for note in notes],
        tree=proof.tree,
    )
    redact = run.redactor.redact
    return Description(inert.title(redact(title)), redact(body))


def grouped(runs: Sequence[Ran]) -> tuple[Runs, ...]:
    alike = groupby(runs, lambda ran: (ran.purpose, ran.command, ran.exit_code))
    groups = [(key, [ran.seconds for ran in group]) for key, group in alike]
    return tuple(Runs(*key, len(seconds), sum(seconds)) for key, seconds in groups)
