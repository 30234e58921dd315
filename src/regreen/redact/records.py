"""Masking every string in a record, at any depth."""

from collections.abc import Collection
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from regreen.redact import Redactor

T = TypeVar("T")


def redacted(value: T, redactor: Redactor, but: Collection[str] = ()) -> T:
    """Fields named in `but` stay as they are. A list becomes a tuple."""

    def masked(part: Any) -> Any:
        match part:
            case str():
                return redactor.redact(part)
            case dict():
                return {key: masked(each) for key, each in part.items()}
            case list() | tuple():
                return tuple(map(masked, part))
        if is_dataclass(part) and not isinstance(part, type):
            names = (each.name for each in fields(part) if each.name not in but)
            return replace(part, **{name: masked(getattr(part, name)) for name in names})
        return part

    return cast(T, masked(value))
