"""`regreen worker`: one more machine for the service's jobs."""

import threading

import click

from regreen.cli.output import json_option, print_json
from regreen.errors import require_extra
from regreen.trace import open_store


@click.command(epilog="Example: REGREEN_DATABASE_URL=postgresql://db/regreen regreen worker")
@json_option
def command(as_json: bool) -> None:
    """Take jobs from the service's database until stopped.

    Give it the same variables as 'regreen serve'. A job that it leaves unfinished, however it
    ends, is taken over by another worker.
    """
    require_extra("service", "dbos")
    from regreen.service.config import load_config
    from regreen.service.queue import Queue
    from regreen.service.worker import working

    config, store = load_config(), open_store()
    with working(config, store, Queue(config)) as name:
        print_json({"worker": name}) if as_json else click.echo(f"Worker {name} is taking jobs")
        threading.Event().wait()
