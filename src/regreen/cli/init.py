from pathlib import Path

import click

from regreen.cli.output import json_option, plain, print_json
from regreen.commands.init import init


@click.command("init", epilog="Example: regreen init --source acme/regreen@v1")
@click.option("--repo", type=click.Path(path_type=Path), default=".", help="The repository.")
@click.option("--forge", type=click.Choice(["github", "gitlab"]), help="Default: the remote's.")
@click.option(
    "--source",
    metavar="OWNER/REPO@REF",
    help="Where CI gets regreen. Default: where this copy came from.",
)
@click.option("--in-job", is_flag=True, help="Fix inside each red job, by a step added to it.")
@click.option("--force", is_flag=True, help="Replace the workflow. Settings are never replaced.")
@json_option
def command(
    repo: Path, forge: str | None, source: str | None, in_job: bool, force: bool, as_json: bool
) -> None:
    """Write a CI workflow and a commented regreen.toml."""
    result = init(repo, forge, source, force, in_job)
    if as_json:
        print_json(result)
        return
    lines = [f"Wrote {name}" for name in result.written]
    lines += [f"Kept {name} as it is" for name in result.kept]
    lines += ["", "Local use needs nothing more. For CI to run regreen:"]
    lines += [f"  {n}. {step}" for n, step in enumerate(result.next_steps, 1)]
    click.echo(plain("\n".join(lines)))
