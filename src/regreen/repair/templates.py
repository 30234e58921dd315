"""Prompts and the pull request's description are files in prompts/."""

from functools import cache
from typing import TYPE_CHECKING

from regreen.forges import inert

if TYPE_CHECKING:
    import jinja2


def render(name: str, **values: object) -> str:
    return load(name).render(values).strip()


def load(name: str) -> "jinja2.Template":
    return _environment().get_template(f"{name}.j2")


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("regreen.repair", "prompts"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(text=inert.text, code=inert.code, block=inert.block)
    return environment
