"""A settings file of any format as facts: a dotted key and one value. Order does not count."""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

_MOST_FACTS = 50_000  # YAML's aliases can multiply a small file
_ENTRY = re.compile(r"""\s*["']?([\w.-]+)["']?\s*[:=]\s*(.*)|\s*<([\w.-]+)>([^<]*)""")
_SECTION = re.compile(r"\s*\[([\w:. -]+)\]\s*$")


class Fact(NamedTuple):
    key: str
    value: str


def facts_of(path: str, text: str) -> list[Fact]:
    try:
        return [
            fact
            for fact, _ in zip(_flat("", _parsed(path, text)), range(_MOST_FACTS), strict=False)
        ]
    except (ValueError, RecursionError):  # code, INI, XML, JSON with comments, or broken
        return list(_by_line(text))


def _parsed(path: str, text: str) -> Any:
    if path.endswith(".toml"):
        return tomllib.loads(text)
    if not path.endswith((".yml", ".yaml")):
        return json.loads(text)
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)  # every scalar stays text, so `on` is not True
    except yaml.YAMLError as error:
        raise ValueError from error


def _flat(key: str, value: Any) -> Iterator[Fact]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flat(f"{key}.{name}".lstrip("."), inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _flat(key, inner)
    else:
        yield Fact(key, str(value).lower() if isinstance(value, bool) else str(value or ""))


def _by_line(text: str) -> Iterator[Fact]:
    section = key = ""
    for line in text.split("\n"):
        if line.lstrip().startswith(("#", ";", "//")):
            continue
        if header := _SECTION.match(line):
            section, key = f"{header[1]}.", ""
            continue
        if entry := _ENTRY.match(line):
            key, line = entry[1] or entry[3], entry[2] or entry[4] or ""
        for item in line.split(","):
            if value := item.strip(" \t[]{}();'\""):
                yield Fact(section + key, value)
                # A one-line object, such as `global: { lines: 80 }`.
                if inner := _ENTRY.match(value.rpartition("{")[2]):
                    yield Fact(f"{section}{key}.{inner[1]}", (inner[2] or "").strip("'\""))
