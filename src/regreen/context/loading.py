"""Read YAML and JSON into records, and name the field and the fix when that fails."""

import dataclasses
import difflib
import json
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from regreen.errors import InputError

T = TypeVar("T")
MAX_FILE_BYTES = 64 * 1024**2
_DEEPEST = 50


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES >> 20} MB: split it")
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from error


def parse_json(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON ({error}): correct it") from error


def parse_yaml(text: str, name: str) -> Any:
    """Scalars stay as written, so that `no`, `1.10` and a date do not change on the way."""
    import yaml

    try:
        _refuse_runaways(yaml.parse(text, _loader()), name)
        return yaml.load(text, _loader())
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{name} is not valid YAML: {error.problem}; see line {line}") from error
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{name} is not YAML text: give a YAML or JSON file") from error


def _refuse_runaways(events: Iterable[Any], name: str) -> None:
    """Deep nesting overflows the parser's stack, and aliases can multiply a file's size."""
    import yaml

    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    total = 0
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = total - start
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 1
        total += sizes.get(event.anchor, 0) if isinstance(event, _sized()) else 1
        if len(opened) > _DEEPEST or total > 2 * MAX_FILE_BYTES:
            raise InputError(f"{name} nests or repeats too much: write it out flat")


@cache
def _sized() -> tuple[Any, ...]:
    import yaml

    return yaml.ScalarEvent, yaml.AliasEvent


@cache
def _loader() -> Any:
    import yaml

    base = yaml.CSafeLoader
    resolvers = {
        first: [(tag, pattern) for tag, pattern in entries if tag.endswith((":null", ":merge"))]
        for first, entries in base.yaml_implicit_resolvers.items()
    }
    makers = {
        tag: make
        for tag, make in base.yaml_constructors.items()
        if tag is None or tag.endswith((":str", ":null", ":seq", ":map"))  # None refuses the rest
    }
    tables = {"yaml_implicit_resolvers": resolvers, "yaml_constructors": makers}
    return type("TextLoader", (base,), tables)


def validated(record: type[T], value: Any, where: str = "") -> T:
    from pydantic import ValidationError

    if not isinstance(value, dict):
        raise InputError(f"{where or 'the plan'} must be a mapping of fields, such as `id: ...`")
    try:
        given = {name: inner for name, inner in value.items() if inner is not None}
        result: T = _adapter(record).validate_python(given)  # type: ignore[arg-type]
    except ValidationError as error:
        # A misspelt field also shows as a missing one, and the misspelling says more.
        first = min(error.errors(), key=lambda found: found["type"] == "missing")
        raise InputError(_complaint(first, record, where)) from error
    return result


@cache
def _adapter(record: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(record)


def _complaint(error: Mapping[str, Any], record: Any, where: str) -> str:
    steps = error["loc"][:1] if error["loc"][:1] == ("stop_when",) else error["loc"]
    path = where + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    path = path.removeprefix(".")
    if error["type"] == "missing":
        return f"{path} is missing: add it"
    if error["type"] == "unexpected_keyword_argument":
        known = [field.name for field in dataclasses.fields(record)] + ["items", "documents"]
        close = difflib.get_close_matches(str(steps[-1]), known, n=1)
        fix = f"did you mean {close[0]}?" if close and close != [steps[-1]] else "remove it"
        return f"{path} is not a known field: {fix}"
    if steps == ("stop_when",):
        return "stop_when takes `evidence_conflicts` and `budget_remaining_below: TOKENS`"
    wanted = error["msg"].removeprefix("Input ").replace("valid tuple", "list, such as [a, b]")
    return f"{path} {wanted.replace('valid dictionary', 'mapping, such as {name: value}')}"
