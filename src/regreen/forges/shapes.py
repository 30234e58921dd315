"""Valid JSON of a shape that no adapter expects is the service's failure, not a bug here."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import MISSING, fields, is_dataclass
from typing import Any, TypeVar, cast

from regreen.forges.access import Host
from regreen.forges.refusals import ForgeError

Adapter = TypeVar("Adapter")


def guarded(adapter: Adapter, host: Host) -> Adapter:
    return adapter and cast(Adapter, _Guarded(adapter, host))


class _Guarded:
    def __init__(self, adapter: object, host: Host) -> None:
        self._adapter = adapter
        self._host = host

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._adapter, name)

        def call(*arguments: object, **options: object) -> object:
            with self._reading(name):
                value = _checked(method(*arguments, **options))
            return self._lazily(name, value) if isinstance(value, Iterator) else value

        return call if callable(method) else method

    def _lazily(self, name: str, items: Iterator[object]) -> Iterator[object]:
        with self._reading(name):
            yield from map(_checked, items)

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise ForgeError(
                f"{self._host.api_url} answered in an unexpected form ({name}: {error!r:.100}): "
                "check the server's address, and whether a proxy stands before it"
            ) from error


def _checked(value: object) -> object:
    """A null where a record needs a number or a text would only fail further on."""
    for record in value if isinstance(value, list) else [value]:
        for field in fields(record) if is_dataclass(record) else ():
            is_required = field.default is MISSING and field.type in (int, str)
            if is_required and type(getattr(record, field.name)) is not field.type:
                raise TypeError(f"no {field.name}")
    return value
