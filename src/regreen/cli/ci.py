import os
from pathlib import Path

import click

from regreen.cli.output import json_option, plain, print_json, progress
from regreen.cli.publish import approver
from regreen.commands.ci import Report, as_log_lines, first_job, packed, second_job, unpacked


@click.group("ci", epilog="Example: regreen ci fix RUN_URL --handover fix.txt")
def command() -> None:
    """The two jobs of the GitHub Action and the GitLab template.

    Each exits 0 whenever it has a result, so that regreen's own workflow stays green.
    """


@command.command("fix", epilog="Example: regreen ci fix RUN_URL --handover fix.txt")
@click.argument("run")
@click.option(
    "--handover",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="Where to write the result.",
)
@json_option
def fix(run: str, handover: Path, as_json: bool) -> None:
    """Prove a fix and push nothing. Runs the project's code, so give it a read-only token."""
    offer, report = first_job(run, progress)
    handover.parent.mkdir(parents=True, exist_ok=True)
    handover.write_text(text := packed(offer))
    _tell(report, as_json, handover=text)


@command.command(
    "in-job",
    short_help="Prove a fix as the last step of a red job.",
    epilog="Example: regreen ci in-job",
)
@click.option("--matrix", default="", metavar="JSON", help="On GitHub, the job's row.")
def in_job(matrix: str) -> None:
    """As the last step of a red job: prove a fix, and print it for `ci publish --from-logs`."""
    from regreen.commands.in_job import in_job

    offer, report = in_job(matrix, progress)
    _tell(report, as_json=False)
    click.echo("\n".join(as_log_lines(offer)))


@command.command("publish", epilog="Example: regreen ci publish RUN_URL --handover fix.txt --yes")
@click.argument("run")
@click.option(
    "--handover",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="What `ci fix` wrote. An empty file gives only a diagnosis.",
)
@click.option("--from-logs", is_flag=True, help="Take what `ci in-job` printed instead.")
@click.option("--comment/--no-comment", default=True, help="Keep the diagnosis in a comment.")
@click.option("--yes", is_flag=True, help="Approve the patch without being asked.")
@json_option
def publish(
    run: str, handover: Path | None, from_logs: bool, comment: bool, yes: bool, as_json: bool
) -> None:
    """Check the patch again, publish it and comment. Runs none of the project's code."""
    if from_logs == bool(handover):
        raise click.UsageError("Give either --handover FILE or --from-logs.")
    offer = unpacked(handover.read_bytes()) if handover else None
    report = second_job(run, offer, approver(yes), comment, progress, from_logs)
    _tell(report, as_json, url=report.url or "")


def _tell(report: Report, as_json: bool, **outputs: str) -> None:
    rows = (f"{name}={value}" for name, value in {"outcome": report.outcome, **outputs}.items())
    _append("GITHUB_OUTPUT", "\n".join(row for row in rows if row.isprintable()))
    _append("GITHUB_STEP_SUMMARY", report.summary)
    if as_json:
        print_json(report)
    else:
        click.echo(plain(f"{report.outcome}: {report.message}"))


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(f"{text}\n")
