from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from regreen.cli.output import at_a_terminal, json_option, plain, print_json, show_diff
from regreen.errors import InputError
from regreen.evidence import EXIT_CODES
from regreen.trace import open_store

if TYPE_CHECKING:
    from regreen.remote.publish import Publication


def approver(yes: bool) -> Callable[[Publication], bool]:
    """--yes, or a prompt that shows the diff. Without a terminal the answer is no."""

    def approve(publication: Publication) -> bool:
        if yes or not at_a_terminal():
            return yes
        show_diff(publication.patch, err=True)
        to = publication.destination
        kind = "draft request" if publication.draft else "request"
        click.echo(plain(f"{publication.title}\nTree {publication.tree}"), err=True)
        question = f"Push this to {publication.branch} of {to.project.url}, as a {kind} against"
        return click.confirm(plain(f"{question} {to.branch}?"), err=True)

    return approve


@click.command("publish", epilog="Example: regreen publish last")
@click.argument("run_id", metavar="ID")
@click.option("--yes", is_flag=True, help="Approve the patch without being asked.")
@json_option
def command(run_id: str, yes: bool, as_json: bool) -> int:
    """Open the pull request of a patch that `fix --pr` proved, without repeating the work."""
    from regreen.commands.resume import find_run
    from regreen.remote.publish import Published, publish, stored_publication

    store = open_store()
    trace = store.resume(find_run(store, run_id, "publication"))
    publication = stored_publication(trace)
    if publication is None:
        raise InputError(f"run {trace.id} holds no patch to publish: run regreen fix with --pr")
    done = publish(publication, approver(yes), trace=trace)
    if isinstance(done, Published):
        message = "\n".join([f"{done.action.capitalize()}: {done.url}", *done.notes])
        outcome, reason, url, exit_code = "fixed", None, done.url, 0
    else:
        message, url, exit_code = done.message, None, EXIT_CODES[done.outcome]
        outcome, reason = done.outcome, done.reason
    request = {"title": publication.title, "body": publication.body, "url": url}
    result = {
        "run": trace.id,
        "outcome": outcome,
        "reason": reason,
        "message": message,
        "patch": publication.patch,
        "pull_request": request,
    }
    if url:
        earlier = trace.load().result or {}
        trace.finish({key: earlier[key] for key in earlier if key != "error"} | result)
    if as_json:
        print_json(result)
    else:
        click.echo(plain(message))
    return exit_code
