from dataclasses import asdict

import click

from regreen.cli.output import json_option, plain, print_json
from regreen.commands.feedback import record_feedback, unsettled
from regreen.errors import InputError, ServiceError
from regreen.trace import open_store


@click.command("feedback", epilog="Example: regreen feedback last")
@click.argument("run_id", metavar="[ID]", required=False)
@json_option
def command(run_id: str | None, as_json: bool) -> int:
    """Record whether a pull request's CI went green, and whether it was merged or closed.

    Without an ID: every request of the last 90 days that is not known to be merged.
    """
    store = open_store()
    rows, errors = [], []
    for trace in [store.resume(store.find(run_id))] if run_id else unsettled(store):
        try:
            feedback = record_feedback(trace)
        except ServiceError as error:  # one project's refusal must not hide the others
            if run_id:
                raise
            errors.append(f"run {trace.id}: {error}")
            continue
        if feedback is None:
            raise InputError(f"run {trace.id} opened no pull request: see regreen runs list")
        rows.append({"run": trace.id, **asdict(feedback)})
    if as_json:
        print_json({"feedback": rows, "errors": errors})
    else:
        lines = [
            f"{row['url']}  {row['state']}{', reopened' * row['reopened']}  CI {row['ci']}"
            for row in rows
        ]
        click.echo(plain("\n".join(lines + errors) or "No pull request is waiting for feedback."))
    return ServiceError.exit_code if errors else 0
