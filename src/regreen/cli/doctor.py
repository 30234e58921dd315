from pathlib import Path

import click

from regreen.cli.output import json_option, plain, print_json
from regreen.commands.doctor import doctor


@click.command("doctor", epilog="Example: regreen doctor")
@click.option("--repo", type=click.Path(path_type=Path), default=".", help="The repository.")
@json_option
def command(repo: Path, as_json: bool) -> int:
    """Check git, the sandbox, tokens and the model key. Exits 1 if one is broken."""
    checks = []
    for check in doctor(repo):
        checks.append(check)
        if not as_json:
            click.echo(plain(f"{check.status:<7}{check.name:<9}{check.message}"))
    healthy = all(check.status != "failed" for check in checks)
    if as_json:
        print_json({"ok": healthy, "checks": checks})
    return 0 if healthy else 1
