"""`regreen ui`: the viewer of stored runs, on loopback."""

import secrets
import socket
import sys
import threading

import click

from regreen.cli.output import json_option, print_json, progress
from regreen.errors import InputError, require_extra
from regreen.trace import open_store


@click.command(epilog="Example: regreen ui last")
@click.argument("name", metavar="[ID]", required=False)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@json_option
def command(name: str | None, port: int, no_browser: bool, as_json: bool) -> None:
    """Open the viewer of stored runs, at the run ID if one is given.

    It listens on 127.0.0.1, and only the address that it prints gets in. Ctrl-C ends it.
    """
    for module in ("fastapi", "python_multipart", "uvicorn"):
        require_extra("ui", module)
    import uvicorn

    from regreen.service.viewer.local import local_app

    store = open_store()
    path = f"/runs/{store.find(name)}" if name else "/"
    with _listening(port) as listener:
        port = listener.getsockname()[1]
        token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
        app = local_app(store, port=port, token=token, ticket=ticket)
        address = f"http://127.0.0.1:{port}{path}?token="
        if as_json:
            print_json({"url": address + token})
        else:
            click.echo(address + token)
            progress("the viewer is at that address until you press Ctrl-C")
        if sys.stdout.isatty() and not (no_browser or as_json):
            threading.Thread(target=click.launch, args=(address + ticket,), daemon=True).start()
        # No access log: it would hold the token.
        config = uvicorn.Config(
            app, log_level="error", access_log=False, ws="none", timeout_graceful_shutdown=2
        )
        uvicorn.Server(config).run([listener])


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"port {port} is taken or not allowed: name another, or leave --port out"
        ) from error
