"""Runs in the project's own Python, from 3.8 on: calls watched functions that no test calls.

Arguments follow the annotations, so each version of the source gets the same ones.
"""

from __future__ import annotations

import contextlib
import importlib
import inspect
import itertools
import os
import random
import sys
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from regreen.ecosystems.python import calls_hook as calls
else:
    import _regreen_calls as calls

_CALLS_A_FUNCTION, _DEEPEST = 120, 3
_PLAIN: dict[Any, list[Any]] = {
    int: [1, 2, 3, 7, 10, 45, 150, 999, 1250],
    float: [0.5, 1.0, 2.25, 19.99, 100.0],
    str: ["ada", "Ada King", " two words ", "12", "3.50"],
    bool: [True, False],
    type(None): [None],
}


def made(kind: Any, plan: Mapping[str, Any], chance: random.Random, depth: int = 0) -> Any:
    """A value of this type. Raises for one that it cannot make."""

    def inner(each: Any) -> Any:
        return made(each, plan, chance, depth + 1)

    origin, parts = typing.get_origin(kind) or kind, typing.get_args(kind)
    if depth > _DEEPEST:
        raise TypeError(kind)
    if kind in _PLAIN:
        spelled = plan["words"][:8] if kind is str else []
        return chance.choice([*_PLAIN[kind], *spelled])
    if "Union" in str(origin):
        return inner(chance.choice(parts))
    if origin is dict:
        return {inner(parts[0]): inner(parts[1]) for _ in range(6)}
    if origin is tuple and ... not in parts:
        return tuple(map(inner, parts))
    if parts:
        items = [inner(parts[0]) for _ in range(chance.randint(1, 3))]
        return origin(items) if origin in (set, tuple) else items
    return kind(*arguments(kind, plan, chance, depth + 1))


def arguments(target: Any, plan: Mapping[str, Any], chance: random.Random, depth: int) -> list[Any]:
    """Those that it requires. One with no annotation gets any of the commonest types."""
    hints = typing.get_type_hints(target.__init__ if _is_class(target) else target)
    required = itertools.takewhile(
        lambda each: each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD,
        inspect.signature(target).parameters.values(),
    )
    guesses = (int, int, str, typing.List[int], typing.List[str])  # noqa: UP006
    kinds = [hints.get(each.name, chance.choice(guesses)) for each in required]
    return [made(kind, plan, chance, depth) for kind in kinds]


def _is_class(target: Any) -> bool:
    return isinstance(target, type)


def _module(path: Path) -> Any:
    root = next(each for each in path.parents if not (each / "__init__.py").exists())
    sys.path[:0] = [str(root), str(Path.cwd())]
    name = ".".join(path.relative_to(root).with_suffix("").parts)
    return importlib.import_module(name[: -len(".__init__")] if path.stem == "__init__" else name)


def _call(owner: Any, name: str, plan: Mapping[str, Any]) -> None:
    for seed in range(_CALLS_A_FUNCTION):
        with contextlib.suppress(Exception):
            chance, target = random.Random(seed), owner
            for part in name.split("."):
                receiver = made(target, plan, chance) if _is_class(target) else target
                target = getattr(receiver, part)
            if inspect.isroutine(target):
                target(*arguments(target, plan, chance, 0))


def main() -> None:
    plans = dict(calls.PLANS)
    calls.PLANS.clear()  # so that the hook varies nothing
    for id, plan in plans.items():
        path, _, name = id.rpartition(":")
        with contextlib.suppress(Exception, SystemExit):
            module = _module(Path(path).resolve())
            if child := os.fork():
                os.waitpid(child, 0)
                continue
            try:
                calls.isolate()
                _call(module, name, plan)
            finally:
                os._exit(0)
    os._exit(0)  # the modules may have started threads


if __name__ == "__main__":
    main()
