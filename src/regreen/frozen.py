"""Frozen dataclasses that are quick to define.

`dataclass(frozen=True)` compiles six methods for each class, which was a third of the processor
time of a short `fix`. This compiles only `__init__`, when it is first called, and leaves it to mypy
to refuse an assignment.
The records of `regreen.context`, which other people's code builds, use the standard decorator.
"""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

Class = TypeVar("Class", bound=type[Any])


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: Class) -> Class:
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` works out a signature for it
    dataclass(cls, init=False, eq=False, repr=False)
    key = attrgetter("__class__", *(each.name for each in fields(cls) if each.compare))

    def equals(self: object, other: object) -> Any:
        return key(self) == key(other) if type(self) is type(other) else NotImplemented

    def first_init(self: object, /, *values: Any, **named: Any) -> None:
        # `dataclass` has taken the defaults off the class, but a subclass inherits its fields.
        heir = type(cls.__name__, (cls,), {"__doc__": cls.__doc__})
        cls.__init__ = init = vars(dataclass(heir, eq=False, repr=False))["__init__"]
        init(self, *values, **named)

    methods = {
        "__init__": first_init,
        "__eq__": equals,
        "__hash__": lambda self: hash(key(self)),
        "__repr__": _shown,
    }
    for name, method in methods.items():
        if name not in vars(cls):
            setattr(cls, name, method)
    return cls


def _shown(self: Any) -> str:
    values = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(values)})"
