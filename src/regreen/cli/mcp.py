"""`regreen mcp`"""

import os
from pathlib import Path

import click

from regreen.cli.output import json_option, progress
from regreen.errors import InputError, require_extra
from regreen.repo.checkout import root_around
from regreen.trace import open_store


@click.command(epilog="Example: claude mcp add regreen -- regreen mcp")
@click.option("--repo", type=Path, default=".", metavar="DIR", help="The checkout to serve.")
@json_option
def command(repo: Path, as_json: bool) -> None:
    """Serve explain, check and stored runs to a coding agent, by MCP on stdin and stdout.

    The agent reaches only this repository's files and runs. See docs/agents.md.
    """
    require_extra("mcp", "mcp")
    if (root := root_around(repo.absolute())) is None:
        raise InputError(f"{repo.absolute()} is not in a git repository: pass --repo")
    from regreen.mcp import mcp_server

    store = open_store(on_failure=progress)
    os.chdir(root)  # so that a relative target means the same to every step
    mcp_server(root.resolve(), store).run()
