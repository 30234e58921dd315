"""Options that `explain` and `fix` share."""

from collections.abc import Callable
from typing import TypeVar

import click

F = TypeVar("F", bound=Callable[..., object])

_OPTIONS = (
    click.option("--repo", metavar="DIR", help="The checkout. Default: the one around here."),
    click.option("--commit", metavar="SHA", help="The commit that failed."),
    click.option("--baseline", metavar="REF", help="The last commit known to be green."),
    click.option("--green", metavar="LOG", help="A passing run's log, to compare with."),
    click.option(
        "--job",
        metavar="NAME",
        help="The red job to start from; alone, the job to run here. A matrix row: 'test (3.12)'.",
    ),
    click.option("--model", metavar="M", help="A model as provider:name, or local[:PATH]."),
)


def target_options(function: F) -> F:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function
