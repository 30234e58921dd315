"""Prompts and the pull request's description are files in prompts/."""

from functools import cache

import jinja2

from regreen.forges import inert


def render(name: str, **values: object) -> str:
    return _environment().get_template(f"{name}.j2").render(values).strip()


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("regreen.repair", "prompts"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(text=inert.text, code=inert.code, block=inert.block)
    return environment
