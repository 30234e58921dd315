"""A forge's JSON, checked as it is read. An unexpected form is the service's failure."""

from collections.abc import Iterator
from datetime import datetime
from typing import TypeVar

from regreen.forges.refusals import ForgeError
from regreen.frozen import frozen

T = TypeVar("T")


@frozen
class Json:
    """A missing field reads as null. Null is false, and an error wherever a value is required."""

    value: object
    api_url: str
    path: str

    def __getitem__(self, key: str | int) -> "Json":
        if isinstance(key, int):
            value = next(iter(self._as(list, "list")[key:]), None)
        else:
            value = None if self.value is None else self._as(dict, "object").get(key)
        return Json(value, self.api_url, f"{self.path}.{key}")

    def __iter__(self) -> Iterator["Json"]:
        return (Json(row, self.api_url, f"{self.path}[]") for row in self._as(list, "list"))

    def __bool__(self) -> bool:
        return bool(self.value)

    @property
    def number(self) -> int:
        return self._as(int, "number")

    @property
    def text(self) -> str:
        return self._as(str, "text")

    @property
    def text_or_empty(self) -> str:
        return self.text if self else ""

    @property
    def timestamp(self) -> float:
        try:
            return datetime.fromisoformat(self.text).timestamp()
        except ValueError:
            raise self._unexpected("time") from None

    def _as(self, kind: type[T], name: str) -> T:
        if not isinstance(self.value, kind):
            raise self._unexpected(name)
        return self.value

    def _unexpected(self, wanted: str) -> ForgeError:
        return ForgeError(
            f"{self.api_url} answered in an unexpected form ({self.path} is no {wanted}): "
            "check the server's address, and whether a proxy stands before it"
        )
