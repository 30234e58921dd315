"""A settings file of any format as facts: a dotted key and one value. Order does not count."""

import configparser
import json
import re
import tomllib
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from regreen.ecosystems.roles import is_program

MOST_FACTS = 50_000  # YAML's aliases can multiply a small file
_MOST_YAML = 200_000  # characters; more is read line by line
_INI = (".ini", ".cfg")
_NESTED = (".yml", ".yaml", ".toml", ".json")
_LONGEST = 300  # of a key
_ENTRY = re.compile(r"""\s*+["']?([\w./@-]++)["']?\s*+[:=](.*)|\s*+(exclude\w*+)[ (](.*)""")
_ELEMENT = re.compile(r"<([\w.-]++)>([^<]++)</")
_ATTRIBUTE = re.compile(r'\s([\w.-]++)="([^"]*+)"')
_SECTION = re.compile(r"\s*+\[([\w:. *-]{1,200}+)\]\s*+$")


class Fact(NamedTuple):
    key: str
    value: str


def facts_of(path: str, text: str) -> list[Fact]:
    if path.endswith((".xml", ".xml.dist")):
        pairs = _ELEMENT.findall(text) + _ATTRIBUTE.findall(text)
        return [Fact(key, value.strip()) for key, value in pairs]
    if path.endswith(_INI) or (data := parsed(path, text)) is None:
        return list(_by_line(text, is_ini=not (path.endswith(_NESTED) or is_program(path))))
    facts = list(islice(_flat("", data), MOST_FACTS + 1))
    return facts if len(facts) <= MOST_FACTS else list(_by_line(text, is_ini=False))


def parsed(path: str, text: str) -> Any:
    """None for code, JSON with comments, and broken or huge files."""
    import yaml

    try:
        if path.endswith(".toml"):
            return tomllib.loads(text)
        if path.endswith(_INI):
            ini = configparser.RawConfigParser(strict=False, allow_no_value=True)
            ini.read_string(text)
            return {name: dict(section) for name, section in ini.items()}
        if path.endswith((".yml", ".yaml")) and len(text) <= _MOST_YAML:
            return yaml.load(text, yaml.BaseLoader)  # scalars stay text, so `on` is not True
        return json.loads(text)
    except (ValueError, RecursionError, yaml.YAMLError, configparser.Error):
        return None


def _flat(key: str, value: Any) -> Iterator[Fact]:
    if isinstance(value, dict | list) and not value:
        yield Fact(key, "")
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _flat(f"{key}.{name}".lstrip(".")[:_LONGEST], inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _flat(key, inner)
    else:
        yield Fact(key, str(value).lower() if isinstance(value, bool) else str(value))


def _by_line(text: str, *, is_ini: bool) -> Iterator[Fact]:
    section = key = ""
    for line in text.split("\n"):
        if line.lstrip().startswith(("#", ";", "//")):
            continue
        if header := _SECTION.match(line):
            section, key = f"{header[1]}.", ""
            continue
        continues = is_ini and section and key and line[:1].isspace()
        if not continues and (entry := _ENTRY.match(line)):
            key, line = (entry[1] or entry[3])[:_LONGEST], entry[2] or entry[4] or ""
        for item in line.split(","):
            if value := item.strip(" \t[]{}();'\""):
                yield Fact(section + key, value)
                # A one-line object, such as `global: { lines: 80 }`.
                if (inner := _ENTRY.match(value.rpartition("{")[2])) and inner[1]:
                    yield Fact(f"{section}{key}.{inner[1]:.80}", (inner[2] or "").strip(" '\""))
