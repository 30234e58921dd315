"""`regreen serve`: the viewer, the HTTP API and webhooks, with a worker unless told otherwise."""

import socket
from contextlib import nullcontext, suppress

import click

from regreen.cli.output import json_option, print_json, progress
from regreen.errors import InputError, require_extra
from regreen.trace import open_store


@click.command(epilog="Example: REGREEN_TOKEN=$(openssl rand -hex 24) regreen serve --port 8080")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8080, help="Default: 8080.")
@click.option("--no-worker", is_flag=True, help="Leave the jobs to 'regreen worker'.")
@json_option
def command(host: str, port: int, no_worker: bool, as_json: bool) -> None:
    """Serve the viewer, the HTTP API and webhooks, and work on what they bring.

    It admits nobody until REGREEN_TOKEN or REGREEN_WEBHOOK_SECRET is set, and serves only the
    repositories in REGREEN_REPOSITORIES. See docs/service.md.
    """
    for module in ("dbos", "fastapi", "prometheus_client", "python_multipart", "uvicorn"):
        require_extra("service", module)
    import uvicorn

    from regreen.service.app import service_app
    from regreen.service.config import load_config
    from regreen.service.intake import Intake
    from regreen.service.queue import Queue
    from regreen.service.worker import working

    config, store = load_config(), open_store()
    with _listening(host, port) as listener, suppress(KeyboardInterrupt):
        queue = Queue(config)
        app = service_app(Intake(config, queue), store)
        with nullcontext() if no_worker else working(config, store, queue):
            for name in ("token", "webhook_secret", "repositories"):
                if not getattr(config, name):
                    progress(f"REGREEN_{name.upper()} is not set, so what it opens stays closed")
            url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
            print_json({"url": url}) if as_json else click.echo(f"Serving at {url}")
            options = uvicorn.Config(
                app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=3
            )
            uvicorn.Server(options).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(
            f"cannot listen on port {port} of {host} ({error.strerror}): change --port or --host"
        ) from error
