"""`regreen trust`"""

import json
from pathlib import Path

import click

from regreen.cli.output import json_option, print_json, say
from regreen.errors import InputError
from regreen.repo.checkout import root_around, settings_source
from regreen.repo.trust import revoke, scripts_of, trust
from regreen.settings import load_trusted_settings, privileged_settings


@click.command(epilog="Example: regreen trust --show")
@click.option("--repo", type=Path, default=".", metavar="DIR", help="The checkout.")
@click.option("--show", is_flag=True, help="Only list what would be trusted.")
@click.option("--revoke", "revoking", is_flag=True, help="Forget all trust in this checkout.")
@json_option
def command(repo: Path, show: bool, revoking: bool, as_json: bool) -> None:
    """Let this checkout's settings name an agent or a model, spend more, or open the sandbox.

    Trust covers those settings as they are now, and the files that the agent's command names.
    When one of them changes, they are ignored until you trust them again.
    """
    if (root := root_around(repo.absolute())) is None:
        raise InputError(f"{repo.absolute()} is not in a git repository: pass --repo")
    if revoking:
        revoke(root)
        print_json({"trusted": False}) if as_json else say(f"Nothing in {root} is trusted now.")
        return
    read = settings_source(root)
    load_trusted_settings(read)  # a mistake in them shows now
    wanted = privileged_settings(read)
    scripts = list(scripts_of(root, wanted))
    if wanted and not show:
        trust(root, wanted)
    if as_json:
        print_json({"trusted": bool(wanted) and not show, "settings": wanted, "files": scripts})
    elif wanted:
        say(f"{'These need your trust' if show else 'Trusted'} in {root}:")
        say(*(f"  {name} = {json.dumps(value)}" for name, value in wanted.items()))
        say(*(f"  the file {name}" for name in scripts))
    else:
        say("The settings hold nothing that needs your trust.")
