"""CI's YAML files as plain values, typed as YAML 1.2 has it: `on` is text, and 3.10 is 3.1."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from regreen.errors import InputError
from regreen.workflow.expressions import as_text

_MAX_BYTES, _MAX_DEPTH, _MAX_VALUES = 1024**2, 100, 500_000  # values, with aliases written out
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"[-+]?(?:\d{1,15}(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,2})?")


class Unreadable(InputError):
    """A workflow, or a part of one, that cannot be understood."""


class Reference(list[Any]):
    """GitLab's `!reference [job, key]`."""


@dataclass
class _Open:
    start: Any  # the parser's event
    values_before: int
    items: list[Any] = field(default_factory=list)


@lru_cache(maxsize=256)
def parse_documents(path: str, content: bytes) -> tuple[Any, ...]:
    import yaml

    if len(content) > _MAX_BYTES:
        raise Unreadable(f"{path} is larger than 1 MB")
    stack = [_Open(None, 0)]
    anchors: dict[str | None, tuple[Any, int]] = {}
    values = 0
    try:
        for event in yaml.parse(content, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent):
                stack.append(_Open(event, values))
                values += 1
            if isinstance(event, yaml.ScalarEvent | yaml.CollectionEndEvent):
                done = stack.pop()
                stack[-1].items.append(value := _value(done))
                anchors[done.start.anchor] = (value, values - done.values_before)
            elif isinstance(event, yaml.AliasEvent):
                if event.anchor not in anchors:
                    raise Unreadable(f"{path} uses *{event.anchor}, which it does not define")
                stack[-1].items.append(anchors[event.anchor][0])
                values += anchors[event.anchor][1]
            if len(stack) > _MAX_DEPTH or values > _MAX_VALUES:
                raise Unreadable(f"{path} nests or repeats its parts too often")
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or getattr(error, "reason", "")
        raise Unreadable(f"{path} is not valid YAML{where}: {problem}") from error
    return tuple(stack[0].items)


def parse_mapping(path: str, content: bytes) -> dict[str, Any]:
    return mapping(next(iter(parse_documents(path, content)), None))


def _value(done: _Open) -> Any:
    import yaml

    event, items = done.start, done.items
    if isinstance(event, yaml.SequenceStartEvent):
        return Reference(items) if event.tag == "!reference" else items
    if isinstance(event, yaml.MappingStartEvent):
        own = dict(zip(map(text, items[::2]), items[1::2], strict=True))
        merged = [value for key, value in zip(items[::2], items[1::2], strict=True) if key == "<<"]
        parents = [mapping(parent) for value in merged for parent in reversed(listed(value))]
        return {k: v for level in (*parents, own) for k, v in level.items() if k != "<<"}
    if not event.implicit[0]:  # quoted, a block or tagged
        return event.value
    if _NUMBER.fullmatch(event.value):
        return int(event.value) if event.value.lstrip("+-").isdigit() else float(event.value)
    return _WORDS.get(event.value.lower(), event.value)


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def text(value: object) -> str:
    return "" if isinstance(value, dict | list) else as_text(value)
